"""Vector quantization of score rows."""

import numpy as np
import pytest
from helpers import CHINESE_CHARS

import segmenter
from models.recipes.quantization import quantize_model
from segmenter import Model, Segmenter, evaluate
from segmenter.model.loader import CompiledModel
from segmenter.model.ngrams import (
    BIGRAM,
    TRIGRAM,
    Sparse,
    compute_shapes,
    compute_trigram_keys,
    score_trigrams,
)
from segmenter.posterior.trellis import compute_table_scores
from segmenter.text.alphabet import encode_string
from segmenter.training.pruning import estimate_ngram_frequencies, prune_model


@pytest.fixture(scope="module")
def models(sentences):
    """Return a pruned model and its quantized version."""
    full_model = segmenter.train(sentences, refine=True)
    pruned = prune_model(full_model, 600)
    keys = pruned.weights.keys
    frequencies = Sparse(keys, estimate_ngram_frequencies(keys, full_model))
    return pruned, quantize_model(pruned, frequencies, codebook_size=60)


def test_quantize_model_reduces_rows_and_preserves_accuracy(models, sentences):
    pruned, quantized = models
    keys, rows = quantized.weights
    assert len(np.unique(rows[np.isin(compute_shapes(keys), [BIGRAM, TRIGRAM])], axis=0)) <= 120
    assert (
        evaluate(sentences, Segmenter(quantized)).f1
        > evaluate(sentences, Segmenter(pruned)).f1 - 0.02
    )


def test_compiled_table_reproduces_quantized_scores(models, sentences):
    _, quantized = models
    compiled = CompiledModel.load(Model.from_bytes(quantized.to_bytes()))
    text = CHINESE_CHARS + "".join(map("".join, sentences))
    expected = score_trigrams(
        compiled.model.compute_rows(),
        compute_trigram_keys(encode_string(text, compiled.alphabet).symbols),
    )
    actual = compute_table_scores(
        compiled.table, encode_string(text, compiled.table.symbol_ids).symbols
    )
    assert np.allclose(
        actual * compiled.model.temperature, expected - expected[:, 15:], rtol=0, atol=1e-9
    )
