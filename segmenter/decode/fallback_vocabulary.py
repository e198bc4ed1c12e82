"""A vocabulary for search mode and full mode, inferred for a model that has none.

Baum-Welch learns no vocabulary, and a model file of format 1 stores none. Such a model still has
bigrams and trigrams, and those that it does not split in isolation are treated as words.
"""

import numpy as np

from segmenter.decode.decoder_kernel import Decoder
from segmenter.model.ngrams import unpack_ngrams
from segmenter.model.table_kernel import ScoreTable
from segmenter.native.constants_kernel import HAN, NO_BOUNDARY, SYMBOL_BITS, SYMBOL_MASK
from segmenter.native.containers_kernel import WordMatcher, build_word_matcher

_ROW_WIDTH = 4  # characters per n-gram in the decoded text: up to three, padded with spaces
_SPACE = ord(" ")


def infer_vocabulary(table: ScoreTable) -> WordMatcher:
    """Return a matcher for the Han n-grams of `table` that its model decodes as one word."""
    symbol_ids = np.asarray(table.symbol_ids)
    han_code_points = np.flatnonzero(symbol_ids >> SYMBOL_BITS == HAN)
    # For each symbol ID, a Han character that has it, or a space if none does.
    symbol_chars = np.full(SYMBOL_MASK + 1, _SPACE, "<u4")
    symbol_chars[symbol_ids[han_code_points] & SYMBOL_MASK] = han_code_points

    ngrams = unpack_ngrams(np.frombuffer(table.ngrams, np.int64))
    is_present = ngrams > 0  # a bigram's first symbol is 0
    is_han = symbol_chars[ngrams] != _SPACE
    ngrams = ngrams[(is_han == is_present).all(axis=1)]
    rows = np.full((len(ngrams), _ROW_WIDTH), _SPACE, "<u4")
    rows[:, :-1] = symbol_chars[ngrams]

    boundaries = Decoder(table).compute_boundaries(rows.tobytes().decode("utf-32-le"))
    is_inside_word = np.asarray(boundaries)[: rows.size].reshape(-1, _ROW_WIDTH) == NO_BOUNDARY
    is_bigram = ngrams[:, 0] == 0
    is_word = (is_bigram | is_inside_word[:, 1]) & is_inside_word[:, 2]
    words = rows[is_word].tobytes().decode("utf-32-le").split()
    ranks = [1] * len(words)
    return build_word_matcher(words, ranks, table.fold)
