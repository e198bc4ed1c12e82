"""The arithmetic of `Counts`."""

import numpy as np

import segmenter


def assert_counts_equal(actual, expected):
    assert np.array_equal(actual.events, expected.events)
    assert np.array_equal(actual.emission.values, expected.emission.values)


def test_sum_of_chunk_counts_equals_corpus_counts(sentences, model):
    total = segmenter.train(sentences[:9]).counts + segmenter.train(sentences[9:]).counts
    assert_counts_equal(total, model.counts)


def test_reduce_order_equals_counting_at_lower_order(sentences, model):
    assert_counts_equal(model.counts.reduce_order(2), segmenter.train(sentences, 2).counts)
