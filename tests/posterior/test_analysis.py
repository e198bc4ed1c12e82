"""Probabilities, n-best segmentations and likelihoods."""

import dataclasses
from collections import defaultdict
from itertools import accumulate, pairwise, product

import numpy as np
import pytest
from helpers import (
    CHINESE_CHARS,
    any_text,
    enumerate_segmentations,
    randomize_weights,
    replace_vocabulary,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter import InputError, Segmenter, cut, train
from segmenter.model.loader import load_model_0_1_0
from segmenter.model.ngrams import compute_transitions, compute_trigram_keys, score_trigrams
from segmenter.native.constants_kernel import PADDING_LENGTH, UNCONSTRAINED
from segmenter.posterior.trellis import Trellis, build_trellis
from segmenter.text.alphabet import build_alphabet, encode_string

fragments = st.sampled_from([*CHINESE_CHARS, *"，12 的的", "研究", "研究生命", "我们的"])
short_texts = st.lists(fragments, max_size=8).map(lambda drawn: "".join(drawn)[:9])


@pytest.fixture(scope="module", params=["user words", "compounds", "blocked words"])
def random_segmenter(request, model):
    random_model = randomize_weights(model, 1, 1)
    if request.param == "user words":
        return Segmenter(random_model, user_words=["研究", "的 我"])
    compound_model = replace_vocabulary(random_model, ["研究", "我们的", "究生命的"], ["生命"])
    if request.param == "compounds":
        return Segmenter(compound_model, user_words=["的我"])
    return Segmenter(compound_model, blocked_words=["的的", "研究生命", "的研究的的"])


@pytest.fixture(scope="module")
def segmenter_with_ties(model):
    return Segmenter(randomize_weights(model, 2, 1))


@pytest.fixture(scope="module")
def hmm_segmenter(model):
    return Segmenter(model)


@pytest.fixture(scope="module", params=list(product([1, 30, 120], [0.01, 1])), ids=str)
def scaled_segmenter(request, model):
    """Return a random segmenter. Large weights at a low temperature trigger the fallback."""
    scale, temperature = request.param
    random_model = randomize_weights(model, 3, scale)
    return Segmenter(dataclasses.replace(random_model, temperature=temperature))


def compute_hmm_scores(model, text):
    """Return the (steps, 16) transition scores of `text` under `model`, and its constraints."""
    encoded = encode_string(text, build_alphabet(model.fold))
    return score_trigrams(
        model.compute_rows(), compute_trigram_keys(encoded.symbols)
    ), encoded.constraints


@given(short_texts)
def test_nbest_enumerates_sorted_distribution(random_segmenter, text):
    results = random_segmenter.nbest(text, 1000)
    probabilities = [result.probability for result in results]
    assert results[0].words == random_segmenter.cut(text)
    assert sum(probabilities) == pytest.approx(1)
    assert len({tuple(result.words) for result in results}) == len(results)
    # With blocked words, the decoder's result need not be the most probable segmentation.
    ranked = probabilities[1:] if random_segmenter.options["blocked_words"] else probabilities
    assert ranked == pytest.approx(sorted(ranked, reverse=True))


@given(short_texts)
@settings(max_examples=300)
def test_probabilities_are_sums_over_all_segmentations(random_segmenter, text):
    expected_by_gap, expected_by_span = np.zeros(len(text) + 1), defaultdict(float)
    for words, probability in random_segmenter.nbest(text, 1000):
        boundaries = [0, *accumulate(map(len, words))]
        expected_by_gap[boundaries] += probability
        for span in pairwise(boundaries):
            expected_by_span[span] += probability
    assert random_segmenter.boundary_probabilities(text) == pytest.approx(expected_by_gap[1:-1])
    analysis = random_segmenter.analyse(text)
    for threshold in (None, 0.2, 0.8, 1):
        for _, start, end, probability in analysis.scored_tokens(threshold):
            assert probability == pytest.approx(expected_by_span[start, end])
    for i in range(len(text)):
        assert analysis.compute_span_probability(i, i + 1) == pytest.approx(
            expected_by_span[i, i + 1]
        )


@given(any_text)
def test_analysis_accepts_any_text(bundled, text):
    scored_tokens = bundled.word_probabilities(text)
    assert [(word, start, end) for word, start, end, _ in scored_tokens] == bundled.tokenize(text)
    assert all(0 < token.probability <= 1 for token in scored_tokens)
    assert -np.inf < bundled.log_likelihood(text) <= 1e-9


@given(short_texts)
@settings(max_examples=30)
def test_boundary_probabilities_match_general_lattice(scaled_segmenter, text):
    analysis = scaled_segmenter.analyse(text)
    workspace = analysis.workspace
    posteriors = build_trellis(workspace, scaled_segmenter.engine.compiled, []).compute_posteriors()
    # Step k appends gap k + PADDING_LENGTH + 1. The last step's gap has no symbol after it.
    expected = posteriors.probabilities[:-1, :, 1].sum(axis=1)
    gaps = slice(PADDING_LENGTH + 1, workspace.symbol_count)
    offsets = np.asarray(workspace.offsets)[gaps]
    is_unconstrained = np.asarray(workspace.symbol_constraints)[gaps] == UNCONSTRAINED
    actual = analysis.boundary_probabilities[offsets[is_unconstrained]]
    assert actual == pytest.approx(expected[is_unconstrained], abs=1e-9)


def test_analysis_does_not_underflow_on_long_text(bundled):
    text = "研究生命的起源" * 20_000
    assert min(token.probability for token in bundled.word_probabilities(text)) > 0.3
    assert bundled.nbest(text, 2)[0].words == cut(text)


@given(short_texts)
def test_log_likelihood_is_sum_over_all_segmentations(model, hmm_segmenter, text):
    scores, constraints = compute_hmm_scores(model, text)
    path_scores = [
        scores[np.arange(len(scores)), compute_transitions(path)].sum()
        for path in enumerate_segmentations(constraints)
    ]
    assert hmm_segmenter.log_likelihood(text) == pytest.approx(np.logaddexp.reduce(path_scores))


def test_log_likelihood_supports_unsmoothed_model(sentences):
    model = train(sentences, 1, smoothing=0)
    for text in ("我们的研究", "鑫犇淼"):
        expected = Trellis(*compute_hmm_scores(model, text)).compute_log_total()
        assert Segmenter(model).log_likelihood(text) == pytest.approx(expected)


def test_log_likelihood_prefers_real_text_to_shuffled(bundled):
    assert bundled.log_likelihood("我们今天去学校") > bundled.log_likelihood("校今我去们学天") + 10


@given(st.text(CHINESE_CHARS, max_size=30), st.integers(1, 3))
def test_nbest_starts_with_cut_result_despite_ties(segmenter_with_ties, text, n):
    best, *alternatives = (result.words for result in segmenter_with_ties.nbest(text, n))
    assert best == segmenter_with_ties.cut(text)
    assert best not in alternatives


def test_nbest_starts_with_cut_result_for_tie_in_real_text():
    text = "可以，地址是北京市密云县石城乡南石城村。"
    segmenter = Segmenter(load_model_0_1_0())
    first, second = segmenter.nbest(text, 2)
    assert first.probability == pytest.approx(second.probability)
    assert first.words == segmenter.cut(text) != second.words


@pytest.mark.parametrize(
    ("n", "message"), [(0, "must be >= 1, got 0"), (10**9, "must be <= .* got 1,000,000,000")]
)
def test_nbest_rejects_n_out_of_range(bundled, n, message):
    with pytest.raises(InputError, match=message):
        bundled.nbest("研究生命" * 20, n)


def test_cut_posterior_only_removes_boundaries_as_threshold_rises(bundled):
    text = "他说的确实在理，乒乓球拍卖完了"
    segmentations = [bundled.cut_posterior(text, threshold) for threshold in (0, 0.5, 0.99, 1)]
    boundary_sets = [set(accumulate(map(len, words))) for words in segmentations]
    assert all(coarse < fine for fine, coarse in pairwise(boundary_sets))
    assert segmentations[-1] == ["他说的确实在理", "，", "乒乓球拍卖完了"]


def test_cut_posterior_rejects_nan_threshold(bundled):
    with pytest.raises(InputError, match=r"threshold must be .* got nan"):
        bundled.cut_posterior("你好", float("nan"))


@pytest.mark.parametrize(("start", "end"), [(-1, 1), (1, 1), (0, 3)])
def test_span_probability_rejects_invalid_span(bundled, start, end):
    with pytest.raises(IndexError, match=f"end <= 2, got start={start}, end={end}"):
        bundled.analyse("你好").compute_span_probability(start, end)
