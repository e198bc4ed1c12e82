"""Conversion between the parts of a `Model` and the JSON fields of its file."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from msgspec import UnsetType
from msgspec.structs import astuple
from numpy.typing import NDArray

from segmenter.model import schema
from segmenter.model.counts import Counts, pack_events, unpack_events
from segmenter.model.ngrams import (
    CAN_FOLLOW,
    CAN_START,
    CURRENT,
    SHAPES,
    SUFFIXES,
    TAG_COUNT,
    TAGS,
    FloatArray,
    Keys,
    Sparse,
    compute_shapes,
    make_empty_rows,
    pack_ngrams,
    unpack_ngrams,
)
from segmenter.model.schema import require_valid
from segmenter.model.vocabulary import (
    EMPTY_VOCABULARY,
    MAX_WORD_LENGTH,
    LearnedWord,
    LearnedWords,
    Vocabulary,
    WordCounts,
)
from segmenter.native.constants_kernel import MAX_USER_WORD_LENGTH, SYMBOL_BITS, TRANSITION_COUNT
from segmenter.text.alphabet import SYMBOL_RANGE

_TAG_INDICES = {tag: TAGS.index(tag) for tag in "BMES"}  # files use the conventional order
_ZERO_SCORE_CODE_POINT = ord("0")
# A row of 16-bit scores as one opaque value, so that NumPy can sort and compare whole rows.
_ROW_DTYPE = np.dtype(f"V{2 * TRANSITION_COUNT}")
_MAX_QUOTED_KEY_LENGTH = 9  # in error messages


def encode_fold(fold: Mapping[str, str]) -> dict[str, str]:
    """Encode the character mapping `fold` as the JSON field `fold`."""
    return {"old": "".join(fold), "new": "".join(fold.values())}


def decode_fold(fold: schema.Fold) -> dict[str, str]:
    """Validate the JSON field `fold`, and return it as a character mapping."""
    require_valid(
        len(fold.old) == len(fold.new),
        f"fold.old has {len(fold.old)} characters and fold.new has {len(fold.new)}",
    )
    _decode_symbols(fold.new)  # only to validate them
    return dict(zip(fold.old, fold.new, strict=True))


def has_quantization_step(history: Iterable[Mapping[str, Any]]) -> bool:
    """Return whether `history` has the step by which a model file marks quantized weights."""
    return any(step.get("step") == "quantise" for step in history)


def encode_vocabulary(vocabulary: Vocabulary) -> dict[str, object]:
    """Encode `vocabulary` as the JSON field `vocabulary`."""
    return {name: group._asdict() for name, group in vocabulary._asdict().items()}


def decode_vocabulary(vocabulary: schema.Vocabulary | UnsetType) -> Vocabulary:
    """Validate and decode the optional JSON field `vocabulary`."""
    if isinstance(vocabulary, UnsetType):
        return EMPTY_VOCABULARY
    return Vocabulary(
        _decode_word_counts(vocabulary.joined), _decode_word_counts(vocabulary.others)
    )


def encode_learned_words(words: LearnedWords) -> dict[str, object]:
    """Encode the learned `words` as the JSON field `own_words`."""
    return {word: words[word]._asdict() for word in sorted(words)}


def decode_learned_words(words: Mapping[str, schema.LearnedWord] | UnsetType) -> LearnedWords:
    """Validate and decode `words`, the optional JSON field `own_words`."""
    if isinstance(words, UnsetType):
        return {}
    require_valid(
        all(0 < len(word) <= MAX_USER_WORD_LENGTH for word in words),
        f"each word of own_words must have 1 to {MAX_USER_WORD_LENGTH} characters",
    )
    return {word: LearnedWord(*astuple(fields)) for word, fields in words.items()}


def encode_counts(counts: Counts) -> dict[str, object]:
    """Encode `counts` as the JSON fields `start`, `transition`, `emission` and `events`."""
    symbols = _encode_ngrams(counts.emission.keys, CURRENT)
    transition, emission = {}, {}
    for tag, tag_index in _TAG_INDICES.items():
        transition[tag] = _encode_tag_counts(counts.transition[tag_index], CAN_FOLLOW[tag_index])
        symbol_counts = _to_json_numbers(counts.emission.values[:, tag_index])
        emission[tag] = {
            symbol: count for symbol, count in zip(symbols, symbol_counts, strict=True) if count
        }
    return {
        "start": _encode_tag_counts(counts.start, CAN_START),
        "transition": transition,
        "emission": emission,
        "events": _encode_events(counts),
    }


def decode_counts(document: schema.Document) -> Counts:
    """Validate and decode the `start`, `transition`, `emission` and `events` of `document`."""
    start = _decode_tag_counts(document.start)
    transition = np.zeros((TAG_COUNT, TAG_COUNT))
    for tag, next_tag_counts in document.transition.items():
        transition[TAGS.index(tag)] = _decode_tag_counts(next_tag_counts)
    require_valid(
        not (start[~CAN_START].any() or transition[~CAN_FOLLOW].any()),
        "start or transition counts an impossible tag sequence",
    )
    emission = _decode_emission(document.emission)
    events = _decode_events(document.events, document.order)
    return Counts(document.order, start, transition, emission, events)


def encode_weights(weights: Sparse) -> dict[str, object]:
    """Encode `weights` as the JSON field `weights`, storing each distinct row of a shape once."""
    shapes = compute_shapes(weights.keys)
    groups: dict[str, object] = {}
    for shape_name, shape in SHAPES.items():
        keys, values = weights.select(shapes == shape)
        if not len(keys):
            continue
        integer_rows = np.rint(values / schema.WEIGHT_UNIT).astype("<i2")
        distinct_rows, row_indices, sizes = np.unique(
            integer_rows.view(_ROW_DTYPE).ravel(), return_inverse=True, return_counts=True
        )
        groups[shape_name] = {
            "ngrams": _encode_ngrams(keys[np.argsort(row_indices, kind="stable")], shape),
            "sizes": sizes.tolist(),
            "scores": _encode_scores(distinct_rows.view("<i2")),
        }
    return groups


def decode_weights(groups: Mapping[str, schema.Weights]) -> Sparse:
    """Validate and decode `groups`, the JSON field `weights`."""
    if not groups:
        return make_empty_rows()
    group_keys, group_sizes, group_scores = [], [], []
    for shape_name, group in groups.items():
        require_valid(
            shape_name in SHAPES,
            f"weights has the unknown shape {shape_name[:_MAX_QUOTED_KEY_LENGTH]!r}",
        )
        keys = _decode_ngrams(group.ngrams, SHAPES[shape_name])
        row_count = len(group.sizes)
        require_valid(
            sum(group.sizes) == len(keys) and len(group.scores) == TRANSITION_COUNT * row_count,
            f"the {shape_name} weights do not match their n-grams",
        )
        group_keys.append(keys)
        group_sizes.append(np.fromiter(group.sizes, np.intp, row_count))
        group_scores.append(_decode_scores(group.scores))

    unsorted_keys = np.concatenate(group_keys)
    order = np.argsort(unsorted_keys)
    sorted_keys = unsorted_keys[order]
    require_valid(np.diff(sorted_keys).all(), "an n-gram has two rows of weights")
    distinct_rows = np.concatenate(group_scores).view(_ROW_DTYPE)
    row_indices = np.arange(len(distinct_rows)).repeat(np.concatenate(group_sizes))[order]
    integer_scores = distinct_rows[row_indices].view(np.int16)
    scores = np.multiply(integer_scores, schema.WEIGHT_UNIT, dtype=np.float32)
    return Sparse(sorted_keys, scores.reshape(-1, TRANSITION_COUNT))


def _decode_word_counts(group: schema.WordCounts) -> WordCounts:
    """Validate and decode one `group` of the vocabulary."""
    word_ends = np.flatnonzero(_decode_symbols(group.words) == ord(" "))
    lengths = np.diff(word_ends, prepend=-1) - 1
    is_terminated = lengths.sum() + len(word_ends) == len(group.words)
    require_valid(
        len(word_ends) == len(group.counts) and is_terminated,
        "the vocabulary's counts do not match its words",
    )
    require_valid(
        ((lengths > 1) & (lengths <= MAX_WORD_LENGTH)).all(),
        f"each vocabulary word must have 2 to {MAX_WORD_LENGTH} characters",
    )
    return WordCounts(group.words, group.counts)


def _decode_emission(emission: Mapping[schema.Tag, Mapping[str, float]]) -> Sparse:
    """Convert the JSON field `emission` to a table from each symbol to its count per tag."""
    tables = [Sparse(np.empty(0, np.int64), np.empty((0, TAG_COUNT)))]
    for tag, symbol_counts in emission.items():
        one_hot_tag = np.arange(TAG_COUNT) == TAGS.index(tag)
        rows = np.outer(list(symbol_counts.values()), one_hot_tag)
        tables.append(Sparse(_decode_ngrams("".join(symbol_counts), CURRENT), rows))
    return Sparse.sum(tables)


def _encode_events(counts: Counts) -> dict[str, object]:
    """Encode `counts.events` as the JSON field `events`, grouped by tag sequence."""
    ngrams, transitions = unpack_events(counts.events.keys)
    groups: dict[str, object] = {}
    for tag_sequence, transition in _enumerate_tag_sequences(counts.order).items():
        is_in_group = transitions == transition
        if is_in_group.any():
            groups[tag_sequence] = {
                "ngrams": _encode_ngrams(ngrams[is_in_group], SUFFIXES[counts.order]),
                "counts": _to_json_numbers(counts.events.values[is_in_group]),
            }
    return groups


def _decode_events(groups: Mapping[str, schema.Events], order: int) -> Sparse:
    """Validate and decode `groups`, the JSON field `events` of a model of `order`."""
    tables = [Sparse(np.empty(0, np.int64), np.empty(0))]
    transitions = _enumerate_tag_sequences(order)
    for tag_sequence, group in groups.items():
        require_valid(
            tag_sequence in transitions,
            f"no n-gram of order {order} has the tags {tag_sequence[:_MAX_QUOTED_KEY_LENGTH]!r}",
        )
        ngrams = _decode_ngrams(group.ngrams, SUFFIXES[order])
        counts = np.array(group.counts, float)
        require_valid(
            len(ngrams) == len(counts) and counts.all(),
            f"the {tag_sequence} events must have one nonzero count per n-gram",
        )
        tables.append(Sparse(pack_events(ngrams, transitions[tag_sequence]), counts))
    return Sparse.sum(tables)


def _enumerate_tag_sequences(order: int) -> dict[str, int]:
    """Map each valid sequence of `order` tags, such as "BME", to its transition."""
    if order == 1:  # such a model has no events
        return {}
    shifts = range(order - 1, -1, -1)
    return {
        "".join(TAGS[transition >> shift & 0b11] for shift in shifts): transition
        for transition in range(1 << (order + 1))
    }


def _encode_scores(scores: NDArray[np.int16]) -> str:
    """Zigzag-encode `scores`: 0, -1, 1, -2, 2... become consecutive characters from "0"."""
    zigzag = scores << 1 ^ scores >> 15
    return (_ZERO_SCORE_CODE_POINT + zigzag).astype("<u2").tobytes().decode("utf-16-le")


def _decode_scores(scores: str | list[int]) -> NDArray[np.int16]:
    """Decode `scores` from a zigzag-encoded string, or from the list that format 1 has."""
    if isinstance(scores, list):
        return np.fromiter(scores, np.int16, len(scores))
    codes = np.frombuffer(scores.encode("utf-16-le"), "<u2") - np.uint16(_ZERO_SCORE_CODE_POINT)
    require_valid(codes.max(initial=0) <= 2 * schema.MAX_WEIGHT, "a score is invalid")
    zigzag = codes.view(np.int16)
    return zigzag >> 1 ^ -(zigzag & 1)


def _encode_ngrams(keys: Keys, shape: int) -> str:
    """Concatenate the symbols of `keys`, all of `shape`, into one string."""
    return unpack_ngrams(keys, shape).astype("<u4").tobytes().decode("utf-32-le")


def _decode_ngrams(text: str, shape: int) -> Keys:
    """Split `text` into n-grams of `shape`, and return their keys."""
    symbols = _decode_symbols(text)
    ngram_length = shape.bit_count() // SYMBOL_BITS
    # The bias is a single key that has no symbols.
    ngram_count = len(symbols) // ngram_length if ngram_length else 1
    require_valid(ngram_count * ngram_length == len(symbols), "an n-gram is incomplete")
    return pack_ngrams(symbols.reshape(ngram_count, ngram_length), shape)


def _decode_symbols(text: str) -> NDArray[np.uint32]:
    """Return the code points of `text`, validating that each is in SYMBOL_RANGE."""
    symbols = np.frombuffer(text.encode("utf-32-le"), "<u4")
    require_valid(
        ((symbols >= SYMBOL_RANGE.start) & (symbols < SYMBOL_RANGE.stop)).all(),
        "a symbol is invalid",
    )
    return symbols


def _encode_tag_counts(counts: FloatArray, is_allowed: NDArray[np.bool_]) -> dict[str, float]:
    """Map each tag that `is_allowed` to its item of `counts`. Both are indexed as in TAGS."""
    numbers = _to_json_numbers(counts)
    return {tag: numbers[index] for tag, index in _TAG_INDICES.items() if is_allowed[index]}


def _decode_tag_counts(counts: Mapping[Any, float]) -> FloatArray:
    """Convert `counts`, by tag name, to an array indexed as in TAGS."""
    return np.array([counts.get(tag, 0.0) for tag in TAGS])


def _to_json_numbers(counts: FloatArray) -> list[Any]:
    """Convert `counts` to a list: of `int` if all are integers, and otherwise of `float`."""
    integer_counts = counts.astype(np.int64)
    return (integer_counts if (integer_counts == counts).all() else counts).tolist()
