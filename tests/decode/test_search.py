"""Search mode and full mode."""

from itertools import accumulate, combinations, pairwise

import pytest
from helpers import any_text
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter import InputError, Segmenter, cut_all, cut_for_search

short_texts = st.text("研究生生，", max_size=12)


def get_boundaries(words):
    return [0, *accumulate(map(len, words))]


def get_spans(tokens):
    return [(token.start, token.end) for token in tokens]


@given(short_texts)
@settings(max_examples=300)
def test_search_mode_yields_words_and_aligned_vocabulary_words(random_segmenters, text):
    coarse_boundaries = get_boundaries(random_segmenters.coarse.cut(text))
    fine_boundaries = get_boundaries(random_segmenters.fine.cut(text))
    expected = {*pairwise(coarse_boundaries), *pairwise(fine_boundaries)}
    for start, end in combinations(range(len(text) + 1), 2):
        is_word_run = start in fine_boundaries and end in fine_boundaries
        is_within_word = not any(start < boundary < end for boundary in fine_boundaries)
        if (is_word_run or is_within_word) and text[start:end] in random_segmenters.vocabulary:
            expected.add((start, end))
    assert get_spans(random_segmenters.coarse.tokenize(text, search=True)) == sorted(expected)


@pytest.mark.parametrize(
    ("document", "expected_terms", "excluded_terms"),
    [
        ("他是电视台的程序员", "电视 电视台 程序 程序员", "视台 序员"),
        ("中华人民共和国", "中华 人民 共和 共和国 中华人民共和国", "华人 民共"),
        ("阿尔伯特·爱因斯坦说", "阿尔伯特 爱因斯坦 阿尔伯特·爱因斯坦", "尔伯 因斯"),
        ("清华大学的人工智能", "清华 大学 清华大学 人工 智能 人工智能", "华大"),
        ("学C++11", "C++ 11 C++11", ""),
        ("买了iPhone15", "iPhone 15 iPhone15", ""),
        ("调用getHTTPResponse_v2", "get HTTP Response getHTTPResponse v2", ""),
        ("见https://example.com/docs", "example docs", ""),
        ("2031年增长3.5万", "2031 3.5", ""),
    ],
)
def test_search_mode_yields_parts_of_real_words(document, expected_terms, excluded_terms):
    terms = set(cut_for_search(document))
    assert set(expected_terms.split()) <= terms
    assert not terms & set(excluded_terms.split())


@given(short_texts)
def test_full_mode_yields_all_matches_and_uncovered_characters(random_segmenters, text):
    user_word = "生，"
    match_spans = [
        (start, end)
        for start, end in combinations(range(len(text) + 1), 2)
        if text[start:end] in [*random_segmenters.vocabulary, user_word]
    ]
    uncovered_spans = [
        (i, i + 1)
        for i in range(len(text))
        if not any(start <= i < end for start, end in match_spans)
    ]
    tokens = random_segmenters.coarse.with_words([user_word]).tokenize(text, full=True)
    assert get_spans(tokens) == sorted(match_spans + uncovered_spans)


def test_full_mode_segments_real_text():
    words = cut_all("我来到北京清华大学，用Python 3")
    assert words[:5] == ["我", "来到", "北京", "清华", "清华大学"]
    assert words[-6:] == ["大学", "，", "用", "Python", " ", "3"]


def test_full_mode_grows_span_capacity(model):
    segmenter = Segmenter(model, user_words=["哈" * length for length in range(1, 21)])
    assert len(segmenter.cut_all("哈" * 150_000)) == 20 * 150_000 - sum(range(20))


@given(any_text, st.sampled_from(["search", "full"]))
@settings(max_examples=400)
def test_overlapping_tokens_are_sorted_and_cover_text(bundled, text, mode):
    tokens = bundled.tokenize(text, **{mode: True})
    spans = get_spans(tokens)
    assert spans == sorted(set(spans))
    assert all(word == text[start:end] != "" for word, start, end in tokens)
    assert {i for start, end in spans for i in range(start, end)} == set(range(len(text)))
    assert mode == "full" or set(bundled.tokenize(text)) <= set(tokens)
    assert bundled.tokenize_batch([text, text], **{mode: True}) == [tokens, tokens]


def test_tokenize_rejects_search_with_full(bundled):
    with pytest.raises(InputError, match="choose one"):
        bundled.tokenize("你好", search=True, full=True)
