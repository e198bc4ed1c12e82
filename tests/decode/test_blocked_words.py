"""Blocked words, in the decoder and in the trellis."""

import pytest
from helpers import randomize_weights, replace_vocabulary
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter import InputError, Segmenter

ALPHABET = "研究生"  # small, so that blocked words often occur and overlap
blocked_word_lists = st.lists(st.text(ALPHABET, min_size=2, max_size=6), min_size=1, max_size=6)


@pytest.fixture(scope="module", params=range(3))
def random_segmenter(request, model):
    return Segmenter(randomize_weights(model, request.param, 2))


@pytest.fixture(scope="module")
def compound_segmenter(model):
    random_model = randomize_weights(model, 0, 2)
    return Segmenter(replace_vocabulary(random_model, ["研究", "生生生"], ["究生"]))


def assert_blocking_matches_enumeration(segmenter, text, blocked_words):
    """Compare blocking with filtering all segmentations. Return the number that remain."""
    allowed = {
        tuple(words): probability
        for words, probability in segmenter.nbest(text, 10_000)
        if not set(words) & set(blocked_words)
    }
    total = sum(allowed.values())
    expected = {words: probability / total for words, probability in allowed.items()}
    blocking_segmenter = segmenter.with_words(blocked_words=blocked_words)
    results = blocking_segmenter.nbest(text, 10_000)
    assert {tuple(words): probability for words, probability in results} == pytest.approx(expected)
    assert results[0].words == blocking_segmenter.cut(text)
    return len(allowed)


@given(st.text(ALPHABET + "，", max_size=9), blocked_word_lists, st.data())
@settings(max_examples=150)
def test_nbest_excludes_exactly_the_blocked_segmentations(
    random_segmenter, text, blocked_words, data
):
    results = random_segmenter.nbest(text, 3)
    probable_words = [word for result in results for word in result.words if len(word) > 1]
    if probable_words:
        blocked_words += data.draw(st.lists(st.sampled_from(probable_words)))
    assert_blocking_matches_enumeration(random_segmenter, text, blocked_words)


def test_nbest_excludes_blocked_words_in_real_text():
    segmenter = Segmenter(granularity="fine")
    assert assert_blocking_matches_enumeration(segmenter, "研究生命的起源", ["研究生"]) == 56
    assert_blocking_matches_enumeration(segmenter, "他是程序员", ["程序员"])
    assert_blocking_matches_enumeration(segmenter, "他说莫名其妙", ["莫名其妙", "他说莫名其"])


def test_nbest_rejects_too_many_overlapping_blocked_words():
    with pytest.raises(InputError, match="too long for the blocked words"):
        Segmenter(blocked_words=["哈" * 200]).nbest("哈" * 5000)


@given(st.text(ALPHABET + "，25 a", max_size=14), blocked_word_lists)
@settings(max_examples=200)
def test_blocked_word_is_absent_in_every_mode(compound_segmenter, text, blocked_words):
    blocked_words += ["25", "aa", "25研"]
    segmenter = compound_segmenter.with_words(blocked_words=blocked_words)
    segmentations = [
        segmenter.cut(text),
        segmenter.cut_posterior(text, 0),
        segmenter.cut_posterior(text, 1),
        *(result.words for result in segmenter.nbest(text, 30)),
    ]
    for words in segmentations:
        assert "".join(words) == text
        assert not set(words) & set(blocked_words)
    assert not {*segmenter.cut_for_search(text), *segmenter.cut_all(text)} & set(blocked_words)


def test_blocked_word_is_split_at_likeliest_gap_only_as_whole_token():
    segmenter = Segmenter(blocked_words=["程序员", "电视", "C++", "iPhone"])
    assert segmenter.cut("电视台的程序员") == ["电视台", "的", "程序", "员"]
    assert segmenter.cut("C++,iPhone,iPhones") == ["C", "++", ",", "iP", "hone", ",", "iPhones"]


def test_blocked_word_applies_at_selected_granularity():
    assert Segmenter(blocked_words=["人工智能"]).cut("人工智能") == ["人工", "智能"]
    assert Segmenter(blocked_words=["人工"]).cut("人工智能") == ["人工智能"]
    assert "人工" not in Segmenter(blocked_words=["人工"], granularity="fine").cut("人工智能")


def test_blocked_word_does_not_affect_other_texts_in_batch():
    texts = ["存在", "最好朋友的生日", "但非金属制品"]
    segmentations = Segmenter(blocked_words=["存在"]).cut_batch(texts)
    assert segmentations == [["存", "在"], *Segmenter().cut_batch(texts[1:])]
