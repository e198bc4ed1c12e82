"""Merging fine words into compounds."""

import pytest
from helpers import replace_vocabulary, train_to_reproduce
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter import Segmenter


def count_min_words(fine_words, compounds):
    """Return the minimum number of words that merging `fine_words` into `compounds` can leave."""
    if not fine_words:
        return 0
    run_lengths = [
        length
        for length in range(1, len(fine_words) + 1)
        if length == 1 or "".join(fine_words[:length]) in compounds
    ]
    return 1 + min(count_min_words(fine_words[length:], compounds) for length in run_lengths)


@pytest.fixture(scope="module")
def compound_model():
    model = train_to_reproduce("电视|台|A|股|，|好")
    return replace_vocabulary(model, ["电视台", "A股", "股,好"])


@given(st.text("研究生生，", max_size=12))
@settings(max_examples=300)
def test_compounds_are_runs_of_fine_words_and_minimize_word_count(random_segmenters, text):
    coarse_tokens = random_segmenters.coarse.tokenize(text)
    fine_tokens = random_segmenters.fine.tokenize(text)
    compounds = random_segmenters.compounds
    assert {token.end for token in coarse_tokens} <= {token.end for token in fine_tokens}
    assert all(token in fine_tokens or token.word in compounds for token in coarse_tokens)
    assert len(coarse_tokens) == count_min_words([token.word for token in fine_tokens], compounds)


@pytest.mark.parametrize(
    ("compounds_by_frequency", "expected"), [("尚未 和尚", "和|尚未"), ("和尚 尚未", "和尚|未")]
)
def test_compound_overlap_is_resolved_by_frequency(compounds_by_frequency, expected):
    model = replace_vocabulary(train_to_reproduce("和|尚|未"), compounds_by_frequency.split())
    assert Segmenter(model).cut("和尚未") == expected.split("|")


def test_compound_matches_folded_text_but_not_across_punctuation(compound_model):
    assert Segmenter(compound_model).cut("電視臺Ａ股，好") == ["電視臺", "Ａ股", "，", "好"]


def test_compound_does_not_absorb_pattern_match(compound_model):
    assert Segmenter(compound_model, patterns=["台"]).cut("电视台") == ["电视", "台"]
