import io

import pytest
from helpers import get_cli_output
from hypothesis import example, given
from hypothesis import strategies as st

from segmenter import InputError, Segmenter, read_word_list
from segmenter.files.dictionary_entry import remove_invisible
from segmenter.files.table_writers import write_rows
from segmenter.files.word_list import (
    FORMULA_GUARD,
    parse_idf,
    parse_line,
    parse_word_list,
    read_idf,
)

IDF = {"房间": "0", "早餐": "-0.5", "前台": "0.0", "酒店": "-1e-05", "隔音": "2.5", "波音": "7"}
SYNTAX_FRAGMENTS = [
    *"云a10 ,，;/#\"'=+-@.\u200b",
    "计算",
    "nz",
    "word",
    "count",
    "@@",
    "sep=",
    "```",
    "//",
]
any_word = st.one_of(
    st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")),
    st.lists(st.sampled_from(SYNTAX_FRAGMENTS), max_size=5).map("".join),
)


def parse_text(text):
    return parse_word_list(text.split("\n"), "words.txt")


def get_tags(words):
    return {word: count.tag for word, count in words.items() if hasattr(count, "tag")}


@pytest.mark.parametrize(
    ("line", "word", "count", "tag"),
    [
        (" 云计算 ", "云计算", None, None),
        ("云计算\u200b", "云计算", None, None),
        ("云计算 nz", "云计算", None, "nz"),
        ("云计算 ORG", "云计算", None, "ORG"),
        ("云计算\u30005\u3000ORG", "云计算", 5, "ORG"),
        ("云计算 5 nz  # 技术", "云计算", 5, "nz"),
        ("AT&T 3 nz", "AT&T", 3, "nz"),
        ("C# 3 nz", "C#", 3, "nz"),
        ("一不做，二不休 3 i", "一不做，二不休", 3, "i"),
        ("云计算 nz 1024", "云计算", 1024, "nz"),
        ("云计算 n 1024 v 3", "云计算", 1024, "n"),
        ("'yun'ji'suan 云计算", "云计算", None, None),
        ("云计算,nz", "云计算", None, "nz"),
        ("云计算，5", "云计算", 5, None),
        ("云计算; 5; nz", "云计算", 5, "nz"),
        ("云计算;11,73", "云计算", 11.73, None),
        ("云计算\t１１．７３", "云计算", 11.73, None),
        ("云计算,,", "云计算", None, None),
        ("云计算/nz", "云计算", None, "nz"),
        ('"云计算"', "云计算", None, None),
        ('"云,计","1,200"', "云,计", 1200, None),
        ('"iPhone 15" 7', "iPhone 15", 7, None),
        ("iPhone 15\t", "iPhone 15", None, None),
        ("iPhone 15\t7\tnz", "iPhone 15", 7, "nz"),
        ("云计算\tn\t 7 ", "云计算", 7, "n"),
        ("云计算\t7\t名词", "云计算", 7, "名词"),
        ("云计算\t7\t用云计算", "云计算", 7, None),
        ("青禾科技@@ORG", "青禾科技", None, "ORG"),
        ("青禾科技@@5@@品牌", "青禾科技", 5, "品牌"),
        ("A,BRAND", "A", None, "BRAND"),
        ("手,REG", "手", None, "REG"),
        ("云岭，BRAND", "云岭", None, "BRAND"),
        ("iPhone,BRAND", "iPhone", None, "BRAND"),
        ("维生素 C\tDRUG", "维生素 C", None, "DRUG"),
        ("维生素 C 100 nz", "维生素 C", 100, "nz"),
        ("云计算 -0.5", "云计算", None, None),
        ("云计算 0.0", "云计算", None, None),
        ('"云""计算"\t"1,200"', '云"计算', 1200, None),
        ("#\t7", "#", 7, None),
    ],
)
def test_word_list_parses_unambiguous_line(line, word, count, tag):
    words = parse_text(f"\n{line}\n")
    assert (words, get_tags(words)) == ({word: count or 1}, {word: tag} if tag else {})


@pytest.mark.parametrize(
    "line",
    [
        *["维生素 C", "华为 P40", "卡拉 OK", "华为 P40 5", "维生素 C 100", "小米 14 Pro"],
        *["华为 Mate 60", "人民币/USD", "青禾、API", "Washington, DC", "青禾科技,云计算"],
        "word,note\n青禾科技,todo",
    ],
)
def test_word_list_infers_no_tag_from_ambiguous_line(line):
    assert get_tags(parse_text(line)) == {}


def test_word_list_ambiguous_line_keeps_existing_tag():
    product_lines = "".join(f"{character}方 P40\n" for character in "东南西北上下左右前后")
    words = parse_text(f"华为 nt\n{product_lines}华为 P40\n华为 10\n华为、云岭")
    assert get_tags(words) == {"华为": "nt"}


def test_word_list_ambiguous_line_keeps_model_tag():
    assert Segmenter(user_words=parse_text("维生素 C\n华为 P40")).tag("维生素") == [("维生素", "n")]


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("青禾科技 5 品牌", "品牌"),
        ("青禾科技 5 BRAND", "BRAND"),
        ("青禾科技 brand", "brand"),
        ("青禾科技 brand 5", "brand"),
        ("词语,拼音,类别\n青禾科技,qinghe,品牌", "品牌"),
        ("word\t\ttag\n青禾科技\tnz\tBrand", "Brand"),
    ],
)
def test_word_list_accepts_custom_tag(text, tag):
    words = parse_text(text)
    assert get_tags(words) == {"青禾科技": tag}
    assert words.keys() <= {"青禾科技", text}


@pytest.mark.parametrize(
    "line",
    [
        *["Blue Harbor", "machine learning", "iPhone 15 Pro", "#话题#", "#", ",", "，", '"'],
        *["TCP/IP", "元/kg", "1,000", "1,2-二氯乙烷", "5 月", "http://example.com/a"],
    ],
)
def test_word_list_reads_whole_line_as_word(line):
    assert parse_text(line) == {line: 1}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("波音 737", {"波音": 737}),
        ("iPhone 15", {"iPhone": 15}),
        ("卡拉OK 10", {"卡拉OK": 10}),
        ("《红楼梦》 10", {"《红楼梦》": 10}),
        ("云计算 11.73", {"云计算": 11.73}),
        ("阿司匹林 drug", {"阿司匹林": 1}),
        ("小米 14 Pro", {"小米": 1}),
        ("360 安全卫士", {"安全卫士": 1}),
        ("1. 云计算", {"云计算": 1}),
        ("- 云计算", {"云计算": 1}),
        ("一不做，二不休", {"一不做": 1, "二不休": 1}),
        ("青禾、云计算、C++", {"青禾": 1, "云计算": 1}),
        ("青禾 云计算", {"青禾": 1, "云计算": 1}),
    ],
)
def test_word_list_keeps_both_interpretations(line, words):
    assert parse_text(line) == {line: 1} | words


def test_word_list_count_column_resolves_ambiguity():
    counts = {f"{character}方": 3 for character in "东南西北上下左右前后"}
    column = "".join(f"{word} 3\n" for word in counts)
    assert parse_text(column + "iPhone 15") == counts | {"iPhone": 15}
    assert "维生素 C" in parse_text(column + "维生素 C")
    assert "波音 737" in parse_text(column.replace("3", "nz") + "波音 737")
    assert "波音 737" in parse_text("".join(f"波音 7{digit}7\n" for digit in range(10)))


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("很香 0", 0),
        ("很香 0 a", 0),
        ("很香\t0", 1),
        ("很香\t0.0", 1),
        ("很香,0", 1),
        ("很香 a 0", 1),
    ],
)
def test_word_list_blocks_only_jieba_style_zero(line, count):
    assert parse_text(f"很香 很好\n{line}")["很香"] == count


@pytest.mark.parametrize(
    "first_line",
    [
        "word,tag",
        '"词语","词性"',
        "Word\tCount",
        "# updated 2024",
        "#注：见 README",
        "// a",
        "# word count tag",
        "sep=,\n,,\nword,count,note",
        "```csv",
    ],
)
def test_word_list_skips_headers_and_comments(first_line):
    assert parse_text(f"{first_line}\n青禾科技,nz") == {"青禾科技": 1}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0,云计算,5", "before its word"),
        ("0\t云计算", "before its word"),
        ("nz,5,云计算", "before its word"),
        ("\x1b[32m云计算\x1b[0m", "control character"),
        ("类别,词语,词频", "another column"),
        ("的 了 是", "several"),
        ("的、了", "several"),
        ('["云计算"]', "JSON"),
        ("云" * 1001, "too long"),
    ],
)
def test_word_list_rejects_malformed_line(line, cause):
    with pytest.raises(InputError, match=f"^words.txt, line 2: .*{cause}"):
        parse_text(f"北京\n{line}")


def test_word_list_path_matches_open_file(working_directory):
    path = working_directory / "words.txt"
    path.write_bytes("云计算\r\n很香 0\r\n".encode("utf-8-sig"))
    with path.open(encoding="utf-8", newline="") as file:
        assert parse_word_list(file, "") == read_word_list(path) == {"云计算": 1, "很香": 0}


@given(st.text("云计", min_size=1, max_size=3), st.sampled_from(" \t,"), st.data())
def test_word_list_fast_path_matches_parse_line(word, separator, data):
    count = data.draw(st.sampled_from([[], ["0"], ["05"], ["0.5"], ["5"], ["11.73"]]))
    line = separator.join([word, *count, *data.draw(st.sampled_from([[], ["nz"], ["drug"]]))])
    word, number, tag, is_blocked, alternative_words = parse_line(line)
    words = parse_text(f"# a comment\n{line}")
    assert words == {word: 0 if is_blocked else number or 1} | dict.fromkeys(alternative_words, 1)
    assert get_tags(words) == ({word: tag} if tag else {})


@given(st.lists(st.sampled_from([*"云a50 \t,，/#\"'.\r\0\u200b", "计算", "nz"]), max_size=8))
def test_word_list_gives_stripped_words_or_input_error(parts):
    try:
        words = parse_word_list(["".join(parts)], "")
    except InputError:
        return
    assert all(word and word == word.strip() for word in words)


def test_word_list_accepts_rare_ambiguous_phrase(working_directory):
    words = [f"词{chr(0x5000 + index)}" for index in range(200)] + ["石头、剪子、布"]
    (working_directory / "long.txt").write_text("\n".join(words), "utf-8")
    assert list(read_word_list("long.txt")) == words


@pytest.mark.parametrize("name", ["counts.csv", "counts.tsv"])
@given(
    st.dictionaries(
        any_word.map(remove_invisible).map(str.strip).filter(bool), st.integers(1, 10**9)
    )
)
@example({"=": 3, "-": 2, "'": 2, "1": 200, "-1": 1, "@小明": 1, "# a": 1, '"好"': 1, "，": 1})
def test_word_list_round_trips_count_output(name, counts):
    if name == "counts.csv":  # CSV writes both '=a and =a as '=a
        counts = {word: count for word, count in counts.items() if not FORMULA_GUARD.match(word)}
    counts |= {"房间": 1}
    output = io.BytesIO()
    write_rows(output, name, ["word", "count"], list(counts.items()), print, is_word_list=True)
    words = parse_word_list(output.getvalue().decode().split("\n"), name)
    assert (list(words.items()), get_tags(words)) == (list(counts.items()), {})


@pytest.fixture(params=[" ", "\t", ",", ";"])
def idf_path(request, working_directory):
    """A file with the entries of `IDF`, for each separator."""
    path = working_directory / "idf.txt"
    path.write_text("".join(f"{word}{request.param}{idf}\n" for word, idf in IDF.items()), "utf-8")
    return str(path)


def test_read_idf_accepts_zero_and_negative_values(idf_path):
    assert read_idf(idf_path) == {word: float(idf) for word, idf in IDF.items()}


def test_keywords_omit_words_with_nonpositive_idf(idf_path):
    text = "房间，早餐，前台，酒店，隔音"
    assert Segmenter().keywords(text, idf=idf_path) == [("隔音", 1)]
    assert get_cli_output("keywords", "--idf", idf_path, stdin=text) == "隔音\t1.0\n"


def test_parse_idf_rejects_missing_number():
    with pytest.raises(InputError, match="'房间' has no number"):
        parse_idf(["早餐 2.5", "房间 nan"], "idf.txt")
