"""Converting word lists to n-gram statistics, the only form that a score table can use."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from segmenter.model.ngrams import SUFFIXES, TAGS, Sparse, compute_trigram_keys
from segmenter.native.constants_kernel import PADDING_LENGTH, SENTENCE_PADDING
from segmenter.text.alphabet import encode_words
from segmenter.text.normalization import make_fold_function

WordList = Mapping[str, float] | Iterable[str]

# Columns of the table that `count_ngram_positions` returns.
WHOLE_WORD_COLUMN = TAGS.index("S")  # the count of the n-gram as a word by itself
TOKEN_COUNT_COLUMNS = slice(len(TAGS))  # the columns that weight each word by its count


def merge_word_lists(word_lists: Iterable[WordList]) -> Counter[str]:
    """Sum the word counts of `word_lists`, and drop the words whose total is not positive.

    Each word of a list without counts has a count of 1.
    """
    total: Counter[str] = Counter()
    for words in word_lists:
        total.update(words if isinstance(words, Mapping) else dict.fromkeys(words, 1))
    return +total


def count_ngram_positions(
    words: WordList, fold: Mapping[str, str], alphabet: NDArray[np.uint32]
) -> Sparse:
    """Count how often each n-gram is the middle, end, beginning or whole of one of `words`.

    Those positions are the tags M, E, B and S that the n-gram would have as a single character.
    In the result, columns 0 to 3 weight each word by its count, and columns 4 to 7 count each
    word once. Words that contain whitespace are ignored.
    """
    fold_text = make_fold_function(fold)
    word_counts: Counter[str] = Counter()
    for word, count in merge_word_lists([words]).items():
        if word.split() == [word]:
            word_counts[fold_text(word)] += count

    # Each word is encoded as a sentence, so padding marks its boundaries.
    symbols = encode_words([[word] for word in word_counts], alphabet).symbols
    trigram_keys = compute_trigram_keys(symbols)
    is_padding = symbols == SENTENCE_PADDING
    last_indices = np.flatnonzero(~is_padding)  # of the last symbol of each n-gram
    word_ids = np.cumsum(is_padding[last_indices - 1]) - 1
    weights = np.fromiter(word_counts.values(), float, len(word_counts))[word_ids]

    tables = []
    for length in (1, 2, 3):
        starts_word = is_padding[last_indices - length]
        ends_word = is_padding[last_indices + 1]
        tag_ids = 2 * starts_word + ends_word
        keys, row_indices = np.unique(
            trigram_keys[last_indices - PADDING_LENGTH] & SUFFIXES[length], return_inverse=True
        )
        cell_indices = row_indices * len(TAGS) + tag_ids
        cell_count = len(TAGS) * len(keys)
        token_counts = np.bincount(cell_indices, weights, cell_count).reshape(-1, len(TAGS))
        type_counts = np.bincount(cell_indices, None, cell_count).reshape(-1, len(TAGS))
        tables.append(Sparse(keys, np.hstack([token_counts, type_counts]).astype(np.float32)))
        # Keep the n-grams that can grow leftward without leaving their word.
        last_indices, weights = last_indices[~starts_word], weights[~starts_word]
    return Sparse.sum(tables)
