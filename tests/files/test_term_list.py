"""Term lists, which yield exactly the user's terms."""

import pytest

from segmenter.errors import InputError
from segmenter.files.table_writers import write_rows
from segmenter.files.word_list import parse_term_list, read_term_list, read_word_list


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("AI,ML,VR", ["AI", "ML", "VR"]),
        ("AI, ML, VR,", ["AI", "ML", "VR"]),
        ("人工智能,AI", ["人工智能", "AI"]),
        ("人工智能\tAI", ["人工智能", "AI"]),
        ("阿尔茨海默病，AD", ["阿尔茨海默病", "AD"]),
        ("税、费；iPhone 15", ["税", "费", "iPhone 15"]),
        ("人工智能 大数据 税", ["人工智能", "大数据", "税"]),
        ('"石头、剪子、布","Washington, DC"', ["石头、剪子、布", "Washington, DC"]),
        ("\ufeff云\u200b计算 \r\n", ["云计算"]),
        ("云计算  # 2024", ["云计算"]),
        ("# a comment", []),
        ("", []),
    ],
)
def test_parse_term_list_splits_line(line, expected):
    assert parse_term_list([line], "terms") == expected


def test_parse_term_list_keeps_names_whole():
    terms = ["iPhone 15", "工业 4.0", "波音 737", "维生素 C", "小米 14 Pro", "华为 mate"]
    terms += ["TCP/IP", "km/h", "元/kg", "Type c", "1,000元", "C++", "#话题#", "3:2"]
    assert parse_term_list(terms, "terms") == terms
    for term in terms:
        assert parse_term_list([term], "terms") == [term]


@pytest.mark.parametrize(
    "line",
    ["云计算 5 n", "云计算 nz", "云计算 nz 9", "云计算,5", "云计算,,n", "云计算/nz", "云计算@@5"],
)
def test_parse_term_list_drops_labels(line):
    assert parse_term_list(["税", line, "费"], "terms") == ["税", "云计算", "费"]


def test_parse_term_list_reads_jieba_dictionary():
    lines = ["云计算 5", "李小福 2 nr", "easy_install 3 eng", "台中", "Edu Trust认证 2000"]
    expected = ["云计算", "李小福", "easy_install", "台中", "Edu Trust认证"]
    assert parse_term_list(lines, "terms") == expected


def test_parse_term_list_reads_first_column_under_header():
    assert parse_term_list(["词语,英文", "人工智能,AI", "税,tax"], "terms") == ["人工智能", "税"]


def test_parse_term_list_rejects_json():
    with pytest.raises(InputError, match=r"terms, line 1: .* is JSON"):
        parse_term_list(['["税", "费"]'], "terms")


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx"])
@pytest.mark.parametrize("column_count", [2, 4], ids=["count", "discover"])
def test_word_list_readers_accept_command_output(tmp_path, suffix, column_count):
    header = ["word", "count", "example", "tag"][:column_count]
    rows = [("吴用", 120, "军师，吴用道", "nr"), ("华为P40", 100, '"华为P40",好', "nz")]
    path = tmp_path / f"words{suffix}"
    with path.open("wb") as file:
        rows = [row[:column_count] for row in rows]
        write_rows(file, str(path), header, rows, print, is_word_list=True)
    assert read_term_list(path) == ["吴用", "华为P40"]
    words = read_word_list(path)
    assert words == {"吴用": 120, "华为P40": 100}
    assert getattr(words["吴用"], "tag", None) == ("nr" if "tag" in header else None)
