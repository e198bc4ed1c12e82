"""The estimation of probabilities from counts."""

import numpy as np
import pytest

import segmenter
from segmenter.model.counts import unpack_events
from segmenter.model.ngrams import (
    BIGRAM,
    FIRST_TWO_TAGS,
    LAST_TWO_TAGS,
    PADDING_BIGRAM,
    TAGS,
    pack_ngrams,
    score_trigrams,
)
from segmenter.model.smoothing import _discount_events, estimate_first_order_hmm
from segmenter.native.constants_kernel import SYMBOL_BITS

B, M, E, S = map(TAGS.index, "BMES")


def test_first_order_hmm_equals_smoothed_counts():
    model = segmenter.train(["我 爱 程序员 。", "我 是 祖国 的 花朵 。"], 1)
    hmm = estimate_first_order_hmm(model.counts, 1)
    assert hmm.start[[B, M, E, S]] == pytest.approx([1 / 4, 0, 0, 3 / 4])
    assert hmm.transition[B, [B, M, E, S]] == pytest.approx([0, 2 / 5, 3 / 5, 0])
    # 2 of the 7 S tags are 我. Smoothing adds 13: one per symbol, and one for all unseen symbols.
    assert hmm.emission.get_values(np.array([ord("我")]))[0, S] == pytest.approx((2 + 1) / (7 + 13))
    assert hmm.unseen[S] == pytest.approx(1 / 20)


def test_order_1_log_likelihood_matches_forward_algorithm(sentences):
    model = segmenter.train(sentences, 1, smoothing=0.1)
    start, transition, emission, unseen = estimate_first_order_hmm(model.counts, 0.1)
    hmm = segmenter.HMM(start, transition, np.vstack([emission.values, unseen]).T)
    text = "我们研究龘的生命"
    indices, is_found = emission.find(np.array(list(map(ord, text))))
    log_alpha = hmm.log_forward(np.where(is_found, indices, len(emission.keys)))
    expected = np.logaddexp(log_alpha[-1, E], log_alpha[-1, S])  # the paths that end a word
    assert segmenter.Segmenter(model).log_likelihood(text) == pytest.approx(expected)


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("context", ["  ", " 我", "我们", "程序", "的我", "龘的", "的龘"])
def test_kneser_ney_is_normalized_in_every_context(sentences, order, context):
    model = segmenter.train(sentences, order)
    symbols = [*model.counts.emission.keys, ord(" "), ord("靐")]  # with padding, and one unseen
    trigrams = pack_ngrams(np.array([[*map(ord, context), symbol] for symbol in symbols]))
    scores = score_trigrams(model.compute_rows(), trigrams)
    if order == 3:  # a bigram's back-off weight is added one step early, so move it back
        ngrams, _ = unpack_events(model.counts.events.keys)
        trigram_events = model.counts.events.select(ngrams >> SYMBOL_BITS != PADDING_BIGRAM)
        log_backoff = _discount_events(trigram_events).log_backoff
        scores += log_backoff.get_values(trigrams >> SYMBOL_BITS)[:, FIRST_TWO_TAGS]
        scores -= log_backoff.get_values(trigrams & BIGRAM)[:, LAST_TWO_TAGS]
    probabilities = np.exp(scores)
    if context == "  ":
        probabilities = probabilities[np.array(symbols) != ord(" ")]  # no sentence is empty
        # After padding, the first three gaps of a transition are boundaries.
        assert 0.9 < probabilities[:, 0b1110:].sum() < 1
    else:
        # The axes are the symbol, the first three gaps and the last gap.
        assert probabilities.reshape(-1, 8, 2).sum((0, 2)) == pytest.approx(np.ones(8))
