"""`hmmseg count`."""

import json

import openpyxl
import pytest
from helpers import get_cli_error, get_cli_output, run_cli

import segmenter

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def terms_arguments(working_directory):
    """Arguments that count the terms of terms.txt in three files, one named like a formula."""
    contents = {
        "terms.txt": "区块链\n小微企业\n我们\n2020年\n",
        "a.txt": "我们，小微企业。\n2020年\n",
        "=b.txt": "中小微企业\n",
        "empty.txt": "",
    }
    for name, text in contents.items():
        (working_directory / name).write_text(text, "utf-8")
    return ["a.txt", "=b.txt", "empty.txt", "--terms", "terms.txt"]


def get_counts(*arguments, stdin=b""):
    """Run `hmmseg count`, and return its (word, count) pairs in order."""
    lines = get_cli_output("count", *arguments, stdin=stdin).splitlines()
    return [(word, int(count)) for word, count in (line.split("\t") for line in lines)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "房间 3 大 1 好 1 酒店 1"),
        ("--top 1", "房间 3"),
        ("--tags a", "大 1 好 1"),
        ("--tags n,v --stop-words stop.txt", "房间 3"),
        ("--min-length 2", "房间 3 酒店 1"),
        ("--keep-stop-words --top 2", "房间 3 很 2"),
        ("--keep-punctuation --tags x", "！ 1 ， 1"),
    ],
)
def test_count_filters_words(working_directory, options, expected):
    (working_directory / "stop.txt").write_text("酒店\n", "utf-8")
    output = get_cli_output("count", *options.split(), stdin="酒店的房间，房间很好！\n房间 很大\n")
    assert output.split() == expected.split()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"房间", "5G"}),
        ("--keep-numbers", {"2008年", "房间", "996", "5G", "三百"}),
        ("--tags m", {"996", "三百"}),
        ("-u words.txt", {"房间", "996", "5G"}),
    ],
)
def test_count_omits_numbers_unless_requested(working_directory, options, expected):
    (working_directory / "words.txt").write_text("996\n", "utf-8")
    counts = get_counts(*options.split(), stdin="2008年，房间，996，5G，三百")
    assert {word for word, _ in counts} == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "不好 不干净 不满意 房间 服务"),
        ("--tags a", "不好 不干净"),
        ("--keep-stop-words", "不 可以 好 干净 房间 服务 满意"),
    ],
)
def test_count_keeps_negation(options, expected):
    counts = get_counts(*options.split(), stdin="房间不干净，服务不好，不满意，不可以")
    assert sorted(word for word, _ in counts) == sorted(expected.split())


def test_count_terms_has_exactly_the_terms_of_every_file(working_directory):
    (working_directory / "a.txt").write_text("AI,ML,VR\n人工智能,AI\n", "utf-8")
    (working_directory / "b.txt").write_text("iPhone 15\n工业 4.0\nML\n", "utf-8")
    counts = get_counts("--terms", "a.txt", "--terms", "b.txt", stdin="VR和iPhone 15，工业")
    expected = {"AI": 0, "ML": 0, "VR": 1, "人工智能": 0, "iPhone 15": 1, "工业 4.0": 0}
    assert counts == list(expected.items())


def test_count_ignore_case_uses_most_frequent_spelling():
    text = "ai，AI，AI，房间，房间，The，IT，it"
    assert get_counts("--ignore-case", stdin=text) == [("AI", 3), ("房间", 2), ("IT", 1)]
    assert get_counts("--ignore-case", "--top", 1, stdin=text) == [("AI", 3)]


def test_count_ignore_case_applies_to_terms_and_stop_words(working_directory):
    (working_directory / "list.txt").write_text("Ai\n", "utf-8")
    text = "ai，AI，ＡＩ，房间"
    assert get_counts("--ignore-case", "--terms", "list.txt", stdin=text) == [("Ai", 3)]
    assert get_counts("--ignore-case", "--stop-words", "list.txt", stdin=text) == [("房间", 1)]


def test_count_ignore_case_uses_one_spelling_for_all_files(working_directory):
    (working_directory / "a.txt").write_text("AI，AI", "utf-8")
    (working_directory / "b.txt").write_text("ai", "utf-8")
    output = get_cli_output("count", "a.txt", "b.txt", "--per-file", "--ignore-case")
    assert output == "file\twords\tAI\na.txt\t2\t2\nb.txt\t1\t1\n"


def test_count_stop_words_match_either_script(working_directory):
    (working_directory / "stop.txt").write_text("程序员\n", "utf-8")
    assert get_counts("--stop-words", "stop.txt", stdin="程序員，房间") == [("房间", 1)]


def test_count_output_is_valid_dictionary():
    text = '# 1,000 "房间" 0 C++ 2031-04-17 =， 😄\0 http://a.cn/' + "a" * 2000
    get_cli_output("count", "--keep-punctuation", "--keep-numbers", "-o", "counts.tsv", stdin=text)
    single_words = ["#", "1,000", "房间", "0", "C++", "2031-04-17", "=", "，", "😄"]
    assert segmenter.read_word_list("counts.tsv") == dict.fromkeys(single_words, 1) | {'"': 2}


def test_count_terms_keeps_order_and_zero_counts(terms_arguments):
    expected = [("区块链", 0), ("小微企业", 2), ("我们", 1), ("2020年", 1)]
    assert get_counts(*terms_arguments) == expected


def test_count_terms_with_top_sorts_by_count(terms_arguments):
    assert get_counts(*terms_arguments, "--top", 1) == [("小微企业", 2)]


@pytest.mark.usefixtures("terms_arguments")
def test_count_terms_rejects_empty_list():
    assert "has no terms" in get_cli_error("count", "a.txt", "--terms", "empty.txt")


def test_count_terms_rejects_tags(terms_arguments):
    assert "omit --tags" in run_cli("count", *terms_arguments, "--tags", "n").stderr


def test_count_terms_file_cannot_be_output(terms_arguments):
    assert "terms.txt" in get_cli_error("count", *terms_arguments, "-o", "terms.txt")


def test_count_per_file_writes_one_row_per_file(terms_arguments, working_directory):
    def count_tokens(name):
        text = (working_directory / name).read_text("utf-8")
        return segmenter.Segmenter(drop_punctuation=True).count([text]).total()

    expected_rows = [
        ["file", "words", "区块链", "小微企业", "我们", "2020年"],
        ["a.txt", count_tokens("a.txt"), 0, 1, 1, 1],
        ["=b.txt", count_tokens("=b.txt"), 0, 1, 0, 0],
        ["empty.txt", 0, 0, 0, 0, 0],
    ]
    output = get_cli_output("count", *terms_arguments, "--per-file")
    assert output.splitlines() == ["\t".join(map(str, row)) for row in expected_rows]

    get_cli_output("count", *terms_arguments, "--per-file", "-o", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert list(map(list, sheet.values)) == expected_rows
    assert sheet["A3"].data_type == "s"  # a string, not a formula


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_count_per_file_escapes_formula(terms_arguments, working_directory, name, separator):
    output = get_cli_output("count", *terms_arguments, "--per-file")
    assert "apostrophe" in run_cli("count", *terms_arguments, "--per-file", "-o", name).stderr
    expected = output.replace("=b", "'=b").replace("\t", separator)
    assert (working_directory / name).read_text("utf-8-sig") == expected


def test_count_per_file_columns_are_most_frequent_words(working_directory):
    (working_directory / "a.txt").write_text("房间，房间，早餐，的", "utf-8")
    (working_directory / "b.txt").write_text("早餐，早餐，电梯", "utf-8")
    output = get_cli_output("count", "a.txt", "b.txt", "--per-file", "--top", 2, "--tags", "n")
    assert output == "file\twords\t早餐\t房间\na.txt\t4\t1\t2\nb.txt\t3\t2\t0\n"


def test_count_per_file_renames_column_that_collides_with_word(working_directory):
    (working_directory / "a.txt").write_text("file file", "utf-8")
    get_cli_output("count", "a.txt", "--per-file", "-o", "out.jsonl")
    record = json.loads((working_directory / "out.jsonl").read_bytes())
    assert record == {"file_2": "a.txt", "words": 2, "file": 2}


def test_count_merges_radicals_with_their_ideographs():
    output = get_cli_output("count", stdin="\u2f45案，方案，\u2f45案，\u2ed3江，长江\n")
    assert output == "方案\t3\n长江\t2\n"
