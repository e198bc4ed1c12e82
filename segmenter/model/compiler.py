"""Compilation of a `Model` to the sections of its `ScoreTable`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.model.ngrams import BIAS, BIGRAM, CURRENT, SYMBOL_SHIFTS, Keys, Sparse
from segmenter.model.schema import WEIGHT_UNIT
from segmenter.model.table_kernel import ScoreTableSections, compute_max_abs_score, round_row_sums
from segmenter.model.vocabulary import Vocabulary, pack_learned_words
from segmenter.native.buffers import pack_sections
from segmenter.native.constants_kernel import (
    ENTRY_BITS,
    HAN,
    IS_COMPOUND,
    IS_PREFIX,
    MAX_RANK,
    MAX_SCORE,
    MAX_SHORT_WORD_LENGTH,
    RANKS_PER_NAT,
    SENTENCE_PADDING,
    SYMBOL_BITS,
    SYMBOL_MASK,
    TEXT_SEPARATOR,
    TRANSITION_COUNT,
)
from segmenter.native.containers_kernel import pack_hash_map, pack_trie
from segmenter.text.alphabet import build_alphabet, encode_string, to_code_points
from segmenter.text.normalization import (
    add_radicals,
    build_fold_table,
    make_fold_function,
    replace_radicals,
)

if TYPE_CHECKING:
    from segmenter.model.model import Model

IntegerRows = NDArray[np.int16]

# A score of at least this magnitude gets the weight NaN, which selects the general lattice.
_MAX_WEIGHT_NATS = 200
_WILDCARD_SYMBOL_ID = 0
_UNKNOWN_SYMBOL_ID = 1
_NO_ROW = -1  # a term that adds nothing to a row sum


class _SymbolMap(NamedTuple):
    """Dense IDs for the symbols that a model knows, so that they can index small arrays."""

    symbols: Keys  # symbol ID -> symbol
    ids: NDArray[np.uint32]  # symbol -> symbol ID


class _RoundedScores(NamedTuple):
    """A model's score rows as integers."""

    unit: float  # nats per integer score
    ngram_rows: IntegerRows  # one for each bigram and trigram
    symbol_rows: IntegerRows  # in the layout of `ScoreTable.symbol_rows`


def compile_table(model: "Model") -> memoryview:
    """Return the buffer of a `ScoreTable` whose scores equal those of `model`, up to rounding."""
    sections, _ = compile_sections(model)
    return pack_sections(sections)


def compile_sections(model: "Model") -> tuple[ScoreTableSections, Sparse]:
    """Return the sections of `model`'s score table, and the keys and values of its `index`."""
    rows = model.compute_rows()
    compounds, other_words = model.vocabulary
    words = _fold_radicals(compounds.words + other_words.words, model.fold)
    is_ngram = (rows.keys > CURRENT) & (rows.keys & CURRENT != 0)  # a bigram or a trigram
    symbol_map = _build_symbol_map(rows.keys, words)
    id_alphabet = _build_id_alphabet(model.fold, symbol_map)
    is_quantized = model.has_quantized_weights and not model.hmm_weight
    scores = _round_scores(rows, np.flatnonzero(is_ngram), symbol_map, is_quantized)
    table_rows, row_indices = _index_rows(scores.ngram_rows, deduplicate=is_quantized)
    vocabulary_entries, trie = _compile_vocabulary(model.vocabulary, words, id_alphabet)
    id_ngrams = _convert_to_symbol_ids(rows.keys[is_ngram], symbol_map)
    index_items = Sparse.sum([Sparse(id_ngrams, row_indices << ENTRY_BITS), vocabulary_entries])
    total_word_count = sum(compounds.counts) + sum(other_words.counts)
    sections = ScoreTableSections(
        scales=_build_scales(scores.unit / model.temperature),
        symbol_ids=id_alphabet,
        fold=build_fold_table(model.fold),
        index=pack_hash_map(index_items.keys.view(np.uint64), index_items.values.view(np.uint64)),
        rows=table_rows,
        symbol_rows=scores.symbol_rows,
        trie=trie,
        vocabulary=np.array([total_word_count, bool(compounds.counts)], float),
        # `decode.fallback_vocabulary` derives words from these if there is no vocabulary.
        ngrams=b"" if total_word_count else id_ngrams.tobytes(),
        learned_words=pack_learned_words(model.own_words),
    )
    return sections, index_items


def _fold_radicals(words: str, fold: Mapping[str, str]) -> str:
    """Fold any radicals in `words`, a stored vocabulary to which `fold` is already applied."""
    has_radicals = replace_radicals(words) != words
    return make_fold_function(add_radicals(fold))(words) if has_radicals else words


def _build_symbol_map(ngrams: Keys, words: str) -> _SymbolMap:
    """Assign IDs, in ascending order, to the symbols of `ngrams` and the characters of `words`."""
    is_known = np.zeros(SYMBOL_MASK + 1, bool)
    # The two reserved IDs are also the two lowest symbols, so each maps to itself.
    is_known[[_WILDCARD_SYMBOL_ID, _UNKNOWN_SYMBOL_ID, SENTENCE_PADDING]] = True
    is_known[to_code_points(words)] = True
    for shift in SYMBOL_SHIFTS:
        is_known[ngrams >> shift & SYMBOL_MASK] = True
    symbols = np.flatnonzero(is_known)
    ids = np.full(len(is_known), _UNKNOWN_SYMBOL_ID, np.uint32)
    ids[symbols] = np.arange(len(symbols))
    return _SymbolMap(symbols, ids)


def _build_id_alphabet(fold: Mapping[str, str], symbol_map: _SymbolMap) -> NDArray[np.uint32]:
    """Return the alphabet for `fold`, with each symbol replaced by its ID."""
    alphabet = build_alphabet(fold)
    # TEXT_SEPARATOR is one past the last code point, and is encoded like whitespace.
    alphabet = np.insert(alphabet, TEXT_SEPARATOR, alphabet[SENTENCE_PADDING])
    char_class_bits = alphabet & ~np.uint32(SYMBOL_MASK)
    return char_class_bits | symbol_map.ids.take(alphabet & SYMBOL_MASK)


def _convert_to_symbol_ids(ngrams: Keys, symbol_map: _SymbolMap) -> Keys:
    """Return `ngrams` with each symbol replaced by its ID."""
    id_ngrams = np.zeros_like(ngrams)
    for shift in SYMBOL_SHIFTS:
        id_ngrams |= symbol_map.ids.take(ngrams >> shift & SYMBOL_MASK).astype(np.int64) << shift
    return id_ngrams


def _round_scores(
    rows: Sparse, ngram_indices: Keys, symbol_map: _SymbolMap, is_quantized: bool
) -> _RoundedScores:
    """Round `rows` to the smallest unit in which every step's score is within MAX_SCORE.

    `ngram_indices` selects the bigrams and trigrams of `rows`. Rounding each row separately would
    accumulate four errors per step. An n-gram's row is therefore the rounded sum of its own row and
    its suffixes' rows, minus the rounded sum of the suffixes' rows. If `is_quantized`, the scores
    are multiples of WEIGHT_UNIT, so equal rows remain equal in that unit.
    """
    values = np.ascontiguousarray(rows.values, np.float32)

    def find_row_indices(keys: Keys) -> Keys:
        indices, is_found = rows.find(keys)
        return np.where(is_found & (keys != BIAS), indices, _NO_ROW)

    def stack_terms(*row_indices: Keys | int) -> NDArray[np.intc]:
        return np.stack(np.broadcast_arrays(*row_indices), axis=1, dtype=np.intc)

    def round_sums(terms: NDArray[np.intc]) -> IntegerRows:
        rounded = np.empty((len(terms), TRANSITION_COUNT), np.int16)
        round_row_sums(values, terms, unit, rounded)
        return rounded

    ngrams = rows.keys[ngram_indices]
    bias_index = 0 if BIAS in rows.keys[:1] else _NO_ROW
    unigram_indices = find_row_indices(symbol_map.symbols)
    is_trigram = ngrams > BIGRAM
    bigram_suffix_indices = find_row_indices(np.where(is_trigram, ngrams & BIGRAM, BIAS))
    unigram_suffix_indices = unigram_indices[symbol_map.ids[ngrams & CURRENT]]
    suffix_indices = bigram_suffix_indices, unigram_suffix_indices, bias_index

    ngram_terms = stack_terms(ngram_indices, *suffix_indices)
    suffix_terms = stack_terms(*suffix_indices)
    current_terms = stack_terms(unigram_indices, bias_index)
    previous_terms = stack_terms(find_row_indices(symbol_map.symbols << SYMBOL_BITS))

    max_step_score = max(
        compute_max_abs_score(values, ngram_terms), compute_max_abs_score(values, current_terms)
    )
    max_step_score += compute_max_abs_score(values, previous_terms)
    unit = max(max_step_score, 1.0) / MAX_SCORE
    if is_quantized:
        unit = max(unit, WEIGHT_UNIT)
    ngram_rows = round_sums(ngram_terms)
    ngram_rows -= round_sums(suffix_terms)
    symbol_rows = np.hstack([round_sums(current_terms), round_sums(previous_terms)])
    return _RoundedScores(unit, ngram_rows, symbol_rows)


def _index_rows(rows: IntegerRows, *, deduplicate: bool) -> tuple[IntegerRows, Keys]:
    """Return the table's rows, of which row 0 is all zeros, and the index of each of `rows`."""
    row_indices = np.arange(len(rows))
    if deduplicate:
        # Sorting a hash of each row is five times as fast as sorting the rows.
        multipliers = np.random.default_rng(0).integers(1 << 63, size=TRANSITION_COUNT)
        hashes = np.einsum("rt,t->r", rows, multipliers)
        _, first_indices, row_indices = np.unique(hashes, return_index=True, return_inverse=True)
        # Small indices for the most shared rows make the prebuilt table compress better.
        order = np.argsort(-np.bincount(row_indices), kind="stable")
        rows = rows[first_indices[order]]
        row_indices = np.argsort(order)[row_indices]
    return np.pad(rows, ((1, 0), (0, 0))), row_indices.astype(np.int64) + 1


def _build_scales(unit: float) -> NDArray[np.float64]:
    """Return `ScoreTable.scales` for `unit` nats per integer score."""
    max_score = MAX_SCORE + 1  # a step adds two rounded sums, which can exceed the bound by 1
    nats = np.arange(-max_score, max_score + 1) * unit
    is_in_range = abs(nats) < _MAX_WEIGHT_NATS
    return np.stack([nats, np.exp(np.where(is_in_range, nats, np.nan))])


def _compile_vocabulary(
    vocabulary: Vocabulary, words: str, id_alphabet: NDArray[np.uint32]
) -> tuple[Sparse, bytearray]:
    """Return the vocabulary entries by n-gram of symbol IDs, and a trie of the remaining words.

    A short word of Han characters is an n-gram. Letters and numbers share symbols, so a word such
    as A股 is in the trie with the long words, and its leading n-gram is only marked IS_PREFIX.
    `words` holds the folded words of `vocabulary`, compounds first, each followed by a space.
    """
    compounds, other_words = vocabulary
    ranks = 1 + RANKS_PER_NAT * np.log(np.array(compounds.counts + other_words.counts, float))
    entries = ranks.clip(1, MAX_RANK).astype(np.int64)
    entries[: len(compounds.counts)] |= IS_COMPOUND

    chars = to_code_points(words)
    ends = np.flatnonzero(chars == ord(" "))
    lengths = np.diff(ends, prepend=-1) - 1
    starts = ends - lengths
    cumulative_han_counts = np.r_[0, (id_alphabet[chars] >> SYMBOL_BITS == HAN).cumsum()]
    is_all_han = cumulative_han_counts[ends] - cumulative_han_counts[starts] == lengths
    is_short = (lengths <= MAX_SHORT_WORD_LENGTH) & is_all_han

    leading_ngrams = _compute_leading_ngrams(words, starts, ends, id_alphabet)
    short_ngrams, first_indices = np.unique(leading_ngrams[is_short], return_index=True)
    short_entries = Sparse(short_ngrams, entries[is_short][first_indices])
    prefix_ngrams = np.unique(leading_ngrams[~is_short])
    prefix_entries = Sparse(prefix_ngrams, np.full_like(prefix_ngrams, IS_PREFIX))

    is_trie_char = np.repeat(~is_short, lengths + 1) & (chars != ord(" "))
    trie = pack_trie(
        chars[is_trie_char].astype(np.uint32),
        lengths[~is_short].cumsum().astype(np.uint32),
        entries[~is_short].astype(np.uint32),
    )
    return Sparse.sum([short_entries, prefix_entries]), trie


def _compute_leading_ngrams(
    words: str, starts: Keys, ends: Keys, id_alphabet: NDArray[np.uint32]
) -> Keys:
    """Return the first trigram of each `words[start:end]`, or its bigram if it has two symbols."""
    encoded = encode_string(words, id_alphabet)
    symbol_starts = np.searchsorted(encoded.offsets, starts, side="right") - 1
    first, second, third = (
        encoded.symbols[symbol_starts + offset].astype(np.int64)
        for offset in range(MAX_SHORT_WORD_LENGTH)
    )
    bigrams = first << SYMBOL_BITS | second
    has_third_symbol = encoded.offsets[symbol_starts + 2] < ends
    return np.where(has_third_symbol, bigrams << SYMBOL_BITS | third, bigrams)
