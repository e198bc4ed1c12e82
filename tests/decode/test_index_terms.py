"""The index terms that `Segmenter.search_terms` returns."""

import pickle
import unicodedata

import pytest
from helpers import any_text
from hypothesis import given

from segmenter import Segmenter


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("電視台的，程序員！", "电 视 台 的 程 序 员 电视 程序 电视台 程序员"),
        ("约翰·史密斯", "约 翰 史 密 斯 约翰 史密斯 密斯 约翰·史密斯"),
        ("V300r200", "v 300 r 200 v300 v300r v300r200"),
        ("ＧＰＴ-４o", "gpt 4 o 4o gpt-4o"),
        ("getHTTPResponse iPhone", "gethttpresponse iphone get http response phone"),
        ("C++11 C# a+b@c.cn", "c++ 11 c# a b c cn c++11 a+b@c.cn"),
        ("3.14 1,284 3-5", "3.14 1,284 3 5"),
        ("ÉCOLE e\u0301cole Straße", "école école strasse"),
        ("① Ⅲ ⾨", "1 iii 门"),
        ("ｶﾞｷ", "ガ キ ガキ"),
        ("…… _ 😄\n—— ·", ""),
        ("", ""),
    ],
)
def test_search_terms_are_parts_then_words(bundled, text, expected):
    assert bundled.search_terms(text) == expected.split()


@pytest.mark.parametrize(
    ("query", "document"),
    [
        ("男鞋", "春季新款男鞋透气"),
        ("48口", "企业级48口交换机"),
        ("V300", "版本V300r200c20"),
        ("瞭解 回覆 衞生", "了解 回复 卫生"),
        ("葛\U000e0100", "葛 葛\U000e0100"),
    ],
)
def test_search_terms_of_query_are_subset_of_document(bundled, query, document):
    assert set() < set(bundled.search_terms(query)) <= set(bundled.search_terms(document))


@pytest.mark.parametrize(
    "options", [{}, {"granularity": "fine"}, {"patterns": ["新款电视机", "中华人民共和国"]}]
)
@pytest.mark.parametrize(
    ("query", "document"),
    [
        ("电视", "新款电视机"),
        ("電視", "他在电视台工作"),
        ("人民共和国", "中华人民共和国"),
        ("史密斯", "约翰·史密斯说"),
        ("疗法", "接受CAR-T疗法"),
        ("CAR-T", "接受CAR-T疗法"),
        ("云岭", "云岭青禾科技"),
        ("青禾科技", "云岭青禾科技"),
        ("iPhone15", "买新iPhone15壳"),
    ],
)
def test_search_terms_include_terms_of_subwords(options, query, document):
    user_words = ["CAR-T疗法", "云岭", "青禾科技", "云岭青禾科技", "新iPhone15壳"]
    segmenter = Segmenter(user_words=user_words, **options)
    assert set(segmenter.search_terms(query)) <= set(segmenter.search_terms(document))


def test_search_terms_omit_subwords_across_words(bundled):
    assert bundled.search_terms("研究生命") == ["研", "究", "生", "命", "研究", "生命"]


def test_search_terms_omit_stop_words_and_blocked_words_among_subwords():
    segmenter = Segmenter(stop_words=["電視"], blocked_words=["程序"])
    assert segmenter.search_terms("电视台程序员")[6:] == ["电视台", "程序员"]


def test_search_terms_grow_capacity_for_many_subwords():
    word, repeat_count = "哈" * 20, 2000
    segmenter = Segmenter(user_words=[word[:length] for length in range(2, 21)])
    terms = segmenter.search_terms(word)
    assert len(terms) == 20 * 21 // 2
    assert sorted(segmenter.search_terms(f"{word}，" * repeat_count)) == sorted(
        terms * repeat_count
    )


def test_search_terms_match_user_words_before_lowercasing():
    segmenter = Segmenter(user_words=["PD-1抑制剂"])
    expected = "pd 1 抑 制 剂 pd-1 抑制 抑制剂 制剂 pd-1抑制剂"
    assert segmenter.search_terms("PD-1抑制劑") == expected.split()


def test_search_terms_omit_stop_words_in_any_script_or_case():
    segmenter = Segmenter(stop_words=["我们", "這個", "的", "The"])
    assert segmenter.search_terms("我們的目的 the 这个") == ["目", "的", "目的"]


def test_search_terms_limit_prefix_length(bundled):
    terms = bundled.search_terms("a1" * 500)
    assert sum(map(len, terms)) < 2200


def test_search_terms_have_capacity_for_worst_case(bundled):
    word, repeat_count = "AbCd1AbCd1 ", 20_000
    expected = bundled.search_terms(word) * repeat_count
    assert sorted(bundled.search_terms(word * repeat_count)) == sorted(expected)


def test_search_terms_method_pickles_with_user_words(model):
    search_terms = pickle.loads(pickle.dumps(Segmenter(model, user_words=["青禾K"]).search_terms))
    assert search_terms("青禾K") == ["青", "禾", "k", "青禾", "青禾k"]


def test_search_terms_reject_non_string(bundled):
    with pytest.raises(TypeError, match="must be a str"):
        bundled.search_terms(None)


@given(any_text)
def test_search_terms_are_normalized(bundled, text):
    for term in bundled.search_terms(text):
        assert term.strip()
        assert term == term.casefold()
        assert not all(unicodedata.category(char).startswith("P") for char in term)


@given(any_text)
def test_search_terms_do_not_affect_later_segmentation(bundled, text):
    expected = bundled.cut(text)
    bundled.search_terms(text)  # modifies the pooled workspace in place
    assert bundled.cut(text) == expected
