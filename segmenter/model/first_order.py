"""Conversion of a counted model of order 1 to a plain `HMM`, and of text to its observations."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.hmm.discrete import HMM
from segmenter.hmm.lattice import IntArray
from segmenter.model.counts import Counts
from segmenter.model.ngrams import TAGS
from segmenter.model.smoothing import estimate_first_order_hmm
from segmenter.native.constants_kernel import SENTENCE_PADDING
from segmenter.text.alphabet import OTHER_SYMBOL, build_alphabet, encode_string

STATE_NAMES = "BMES"

_UNSEEN_SYMBOL_NAME = "<unseen>"
# The names of the placeholder symbols, each of which `text.scanner_kernel` assigns to a class of
# strings.
_PLACEHOLDER_NAMES = {
    "1": "<1 digit>",
    "2": "<2 digits>",
    "3": "<3 digits>",
    "4": "<4 digits>",
    "5": "<5 or more digits>",
    "0": "<other number>",
    "A": "<1 or 2 letters>",
    "a": "<spelled word>",
    chr(OTHER_SYMBOL): "<control or invalid>",
}


class Sentence(NamedTuple):
    """A run of text between whitespace, encoded as T observations."""

    units: list[str]  # the text of each observation: a character, number or alphanumeric token
    observations: IntArray
    constraints: NDArray[
        np.uint8
    ]  # (T + 1,): the default rules' constraint on each gap, ends included


class FirstOrderModel:
    """An `hmm` with the states STATE_NAMES, and the `symbol_names` of its observations.

    The counted symbols get observation IDs in code point order. All other symbols share the last
    ID, whose probability comes only from smoothing.
    """

    def __init__(self, counts: Counts, smoothing: float, fold: Mapping[str, str]) -> None:
        start, transition, emission, unseen = estimate_first_order_hmm(counts, smoothing)
        tag_indices = [TAGS.index(state) for state in STATE_NAMES]
        self.hmm = HMM(
            start[tag_indices],
            transition[np.ix_(tag_indices, tag_indices)],
            np.vstack([emission.values, unseen]).T[tag_indices],
        )
        counted_symbols = map(chr, emission.keys.tolist())
        names = [_PLACEHOLDER_NAMES.get(symbol, symbol) for symbol in counted_symbols]
        self.symbol_names = (*names, _UNSEEN_SYMBOL_NAME)
        self._emission = emission
        self._alphabet = build_alphabet(fold)

    def encode_sentence(self, text: str) -> IntArray:
        """Return the observations of `text`, which may have whitespace only at its ends."""
        sentences = self.encode_sentences(text)
        if len(sentences) > 1:
            raise InputError(
                f"text must be one sentence, got {len(sentences)} sentences separated by "
                "whitespace; call symbols on each part of text.split()"
            )
        return sentences[0].observations if sentences else np.empty(0, np.int64)

    def encode_sentences(self, text: str) -> list[Sentence]:
        """Split `text` at whitespace, and encode each sentence as the decoder does."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, got {type(text).__name__}")
        symbols, offsets, constraints, _ = encode_string(text, self._alphabet)
        indices, is_counted = self._emission.find(symbols.astype(np.int64))
        unseen_id = len(self.symbol_names) - 1
        observations = np.where(is_counted, indices, unseen_id).astype(np.int64)
        # Padding surrounds every sentence, so the changes alternate between starts and ends.
        sentence_bounds = np.flatnonzero(np.diff(symbols == SENTENCE_PADDING)) + 1
        return [
            Sentence(
                [text[offsets[index] : offsets[index + 1]] for index in range(start, end)],
                observations[start:end],
                constraints[start : end + 1],
            )
            for start, end in sentence_bounds.reshape(-1, 2)
        ]
