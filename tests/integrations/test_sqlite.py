import json
import random
import re
import sqlite3
from contextlib import closing, contextmanager

import pytest
from helpers import ROOT, any_text
from hypothesis import given
from segmenter.bundled import FOLD_PATH

from segmenter import Segmenter
from segmenter.integrations.sqlite import index_terms, match_query

DOCS = ["他是电视台的程序员", "cats NOT dogs", "学C++", "学C#", "是3.14", "第3-14页", "装MySQL8"]
DOCS += [
    "１９９８年的電腦軟體",
    "请修改服务器的ip地址。",
    "AA制",
    "见https://example.com/a",
    "用getHTTPResponse",
    "春季新款男鞋透气",
    "男孩的鞋",
    "企业级48口交换机",
    "版本V300r200c20",
]


@contextmanager
def open_search_index(texts, segmenter, detail="full"):
    """Index `texts`, and yield a function from a query to the matching row IDs by rank."""
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE VIRTUAL TABLE docs USING fts5(terms, detail={detail})")
    database.executemany(
        "INSERT INTO docs VALUES (?)", [[index_terms(t, segmenter)] for t in texts]
    )

    def search(query, **options):
        sql = "SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY rank"
        return [row for (row,) in database.execute(sql, [match_query(query, segmenter, **options)])]

    yield search
    database.close()


@pytest.fixture(scope="module")
def search(bundled):
    with open_search_index(DOCS, bundled) as search:
        yield search


def test_match_query_escapes_fts5_syntax(search):
    assert search("电视，程序") == search('"程序员*') == [1]
    assert search("cats NOT dogs") == [2]
    assert search("电视 OR cats") == search("terms:cats") == search("") == []


@given(any_text)
def test_match_query_never_causes_syntax_error(search, query):
    assert search("zebra " + query) == []
    assert 2 in search("cats " + query, any_word=True)


@given(any_text)
def test_match_query_finds_document_by_its_own_text(bundled, text):
    with open_search_index([text], bundled) as search:
        assert search(text) == ([1] if bundled.search_terms(text) else [])


def test_match_query_any_word_matches_partial_query(search):
    assert search("电视台的程序员是谁？") == []
    assert search("电视台的程序员是谁？", any_word=True)[0] == 1
    assert search("电话", any_word=True) == search("？", any_word=True) == []


def test_match_query_ranks_word_above_accidental_match(bundled):
    with open_search_index(["平台中有人", "他们去台中", "台上", "中间", "别的"], bundled) as search:
        assert search("台中") == [2, 1]


@pytest.mark.parametrize("gap", ["、", "，", " ", "\u3000", "\n", "-", "·", "……", "😄", "” “"])
@pytest.mark.parametrize(
    ("query", "left", "right"), [("海南", "上海", "南京"), ("京东", "北京", "东西很多")]
)
def test_match_query_does_not_match_across_gap(bundled, query, left, right, gap):
    with open_search_index([left + gap + right, f"去{query}", left + right], bundled) as search:
        assert search(query) == [2, 3]


def test_match_query_does_not_match_across_stop_word_or_beside_letters():
    texts = ["男的鞋", "方案A，股东", "A\n股", "a，é", "A股"]
    with open_search_index(texts, Segmenter(stop_words=["的"], user_words=["aé"])) as search:
        assert search("男鞋") == search("aé") == []
        assert search("A股") == [5]


@pytest.mark.parametrize(
    ("query", "document"),
    [
        ("iPhone15", "iPhone 15"),
        ("gpt4", "GPT-4"),
        ("1998年", "1998 年"),
        ("葛洲坝", "葛\U000e0100洲\u200b坝"),
        ("约翰·史密斯", "约翰史密斯"),
        ("约翰·史密斯", "约翰 史密斯"),
    ],
)
def test_match_query_matches_across_optional_gap(bundled, query, document):
    with open_search_index([document], bundled) as search:
        assert search(query) == [1]


@pytest.mark.parametrize("any_word", [False, True])
@pytest.mark.parametrize(
    ("query", "scattered", "adjacent"),
    [("两票", "两张车票", "两票管理"), ("红色汽车", "汽车旁的红色", "红色汽车停在路边")],
)
def test_match_query_ranks_adjacent_words_first(bundled, query, scattered, adjacent, any_word):
    with open_search_index([scattered, adjacent, "甲", "乙", "丙"], bundled) as search:
        assert search(query, any_word=any_word) == [2, 1]


@pytest.mark.parametrize("detail", ["none", "column"])
def test_match_query_without_phrases_supports_reduced_detail(bundled, detail):
    texts = ["上海、南京", "海南的電視機", "用GPT-4写a_b.py", "学C++"]
    with open_search_index(texts, bundled, detail) as search:
        for query, row in [("海南", 2), ("电视", 2), ("gpt-4 a_b", 3), ("c++", 4)]:
            assert search(query, phrases=False) == [row]


@given(any_text)
def test_match_query_without_phrases_finds_document_by_its_own_text(bundled, text):
    with open_search_index([text], bundled, "none") as search:
        assert search(text, phrases=False) == ([1] if bundled.search_terms(text) else [])


def test_match_query_finds_user_word_case_insensitively():
    with open_search_index(
        ["用PD-1抑制剂", "用pd-1抑制剂"], Segmenter(user_words=["PD-1抑制剂"])
    ) as search:
        assert {*search("PD-1抑制剂")} == {*search("pd-1抑制剂")} == {*search("抑制剂")} == {1, 2}


@pytest.mark.parametrize("traditional_side", ["neither", "queries", "documents"])
def test_match_query_finds_sentence_by_any_word_sequence(bundled, traditional_side):
    lines = (ROOT / "tests/bundled/gcdt-test-slice.txt").read_text("utf-8").splitlines()
    to_traditional = {ord(new): old for old, new in json.loads(FOLD_PATH.read_bytes()).items()}
    to_traditional = {new: old for new, old in to_traditional.items() if old.isalpha()}

    def join_in_script(words, side):
        return "".join(words).translate(to_traditional if side == traditional_side else {})

    # Latin words keep the space between them, as they would in a text.
    sentences = [[w + " " * w[-1].isascii() for w in line.split()] for line in lines]
    generator = random.Random(0)
    texts = [join_in_script(words, "documents") for words in sentences]
    with open_search_index(texts, bundled) as search:
        for row, words in enumerate(sentences, 1):
            for start in range(len(words)):
                query = join_in_script(words[start : start + generator.randint(1, 5)], "queries")
                if any(map(str.isalnum, query)):
                    assert row in search(query), query
                    assert {*bundled.search_terms(query)} & {*bundled.search_terms(texts[row - 1])}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("C++", "学C++"),
        ("ｃ＃", "学C#"),
        ("3.14", "是3.14"),
        ("3-14", "第3-14页"),
        ("mysql", "装MySQL8"),
        ("1998", "１９９８年的電腦軟體"),
        ("1998年电脑", "１９９８年的電腦軟體"),
        ("IP地址", "请修改服务器的ip地址。"),
        ("aa制", "AA制"),
        ("example.com", "见https://example.com/a"),
        ("response", "用getHTTPResponse"),
        ("男鞋", "春季新款男鞋透气"),
        ("款男", "春季新款男鞋透气"),
        ("48口", "企业级48口交换机"),
        ("v300", "版本V300r200c20"),
        ("R200", "版本V300r200c20"),
        ("電視台", "他是电视台的程序员"),
    ],
)
def test_match_query_finds_only_expected_document(search, query, expected):
    assert search(query) == [DOCS.index(expected) + 1]


@given(any_text)
def test_index_terms_equal_escaped_search_terms(bundled, text):
    stored = index_terms(text, bundled).replace("\ue001", "")
    stored = re.sub("\ue000(.+?)\ue000", lambda match: chr(int(match[1], 16)), stored)
    assert stored.split() == " ".join(bundled.search_terms(text)).split()


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("電視台 程序", "他 是 电视 电视台 的 程序 程序员"),
        ("C++", "学 c\ue0002b\ue000\ue0002b\ue000"),
        ("3.14", "是 3\ue0002e\ue00014"),
        ("example.com", "见 https example com a"),
        # 0.3.0 stored the parts and then the words, with no separators.
        ("电视 程序", "电 视 台 的 程 序 员 电视台 程序员"),
        ("约翰·史密斯", "约 翰 史 密 斯 说"),
    ],
)
def test_match_query_matches_index_from_earlier_release(bundled, query, terms):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE docs USING fts5(terms)")
        database.execute("INSERT INTO docs VALUES (?)", [terms])
        sql = "SELECT rowid FROM docs WHERE docs MATCH ?"
        assert database.execute(sql, [match_query(query, bundled)]).fetchall() == [(1,)]
