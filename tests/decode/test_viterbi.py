"""The optimized Viterbi kernel, compared with exhaustive search and with the general lattice."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from helpers import CHINESE_CHARS, any_text, enumerate_segmentations, randomize_weights
from hypothesis import given
from hypothesis import strategies as st

import segmenter
from segmenter.decode.decoder_kernel import Decoder
from segmenter.decode.pipeline_kernel import SegmentationPipeline
from segmenter.model.loader import CompiledModel
from segmenter.model.ngrams import Sparse, compute_transitions, compute_trigram_keys, score_trigrams
from segmenter.native.constants_kernel import (
    FORCED_BOUNDARY,
    FORCED_SUBWORD_BOUNDARY,
    UNCONSTRAINED,
)
from segmenter.posterior.trellis import Trellis, compute_table_scores
from segmenter.text.alphabet import EncodedText, encode_string


class DecodingResult(NamedTuple):
    """The kernel's boundary flag for each symbol gap, and the inputs that it used."""

    boundaries: np.ndarray
    constraints: np.ndarray
    integer_scores: np.ndarray


@pytest.fixture(
    scope="module", params=["order 1", "order 2", "order 3", "ties", "extreme", "quantized"]
)
def compiled(request, sentences, model):
    if request.param.startswith("order"):
        return CompiledModel.load(segmenter.train(sentences, int(request.param[-1])))
    if request.param == "quantized":
        random_model = randomize_weights(model, 0, 3)
        keys, rows = random_model.weights
        weights = Sparse(keys, rows[np.arange(len(keys)) % 20])
        return CompiledModel.load(
            replace(random_model, weights=weights, has_quantized_weights=True)
        )
    return CompiledModel.load(randomize_weights(model, 0, 1 if request.param == "ties" else 60))


def decode_text(compiled, text, user_words=()):
    table = compiled.table
    workspace = SegmentationPipeline(Decoder(table, user_words)).analyse(text)
    encoded = EncodedText.from_buffer(workspace, table.symbol_ids)
    boundaries = np.isin(encoded.constraints, [FORCED_BOUNDARY, FORCED_SUBWORD_BOUNDARY])
    is_unconstrained = encoded.constraints == UNCONSTRAINED
    char_offsets = encoded.offsets[np.flatnonzero(is_unconstrained)]
    boundaries[is_unconstrained] = np.asarray(workspace.boundaries)[char_offsets]
    integer_scores = np.rint(compute_table_scores(table, encoded.symbols) / table.unit)
    return DecodingResult(boundaries, encoded.constraints, integer_scores)


@given(
    st.text(CHINESE_CHARS + "，1 龘", max_size=10),
    st.lists(st.text(CHINESE_CHARS, min_size=1, max_size=2)),
)
def test_viterbi_matches_exhaustive_search_including_ties(compiled, text, user_words):
    boundaries, constraints, scores = decode_text(compiled, text, user_words)

    def get_sort_key(path):
        """Order by descending score, then prefer no boundary at the last differing gap."""
        score = scores[np.arange(len(scores)), compute_transitions(path)].sum()
        return -score, path[::-1].tolist()

    expected = min(enumerate_segmentations(constraints), key=get_sort_key)
    assert boundaries.tolist() == expected.tolist()


@given(any_text, st.integers(1, 30))
def test_viterbi_matches_general_lattice(compiled, text, repeat_count):
    boundaries, constraints, scores = decode_text(compiled, (text + CHINESE_CHARS) * repeat_count)
    assert boundaries.tolist() == Trellis(scores, constraints).find_nbest(1)[0].tolist()


@given(any_text)
def test_table_scores_match_model_within_one_unit(compiled, text):
    unit = compiled.table.unit
    table_scores = decode_text(compiled, text).integer_scores * unit
    keys = compute_trigram_keys(encode_string(text, compiled.alphabet).symbols)
    exact_scores = score_trigrams(compiled.model.compute_rows(), keys)
    # The table stores each score relative to the last transition of its row.
    assert np.allclose(table_scores, exact_scores - exact_scores[:, -1:], rtol=0, atol=1.01 * unit)
