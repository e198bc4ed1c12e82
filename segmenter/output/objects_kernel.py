"""Build Python strings and named tuples from token spans. This dominates the time of `cut`."""

import cython
from cython.cimports.cpython.list import PyList_New, PyList_SET_ITEM
from cython.cimports.cpython.object import PyObject, PyTypeObject
from cython.cimports.cpython.ref import Py_INCREF, Py_XDECREF, Py_XINCREF
from cython.cimports.cpython.sequence import PySequence_Fast_ITEMS
from cython.cimports.libc.string import memcpy
from cython.cimports.segmenter.native.capi import (
    Py_SET_TYPE,
    PyObject_GC_Track,
    PyObject_GC_UnTrack,
    PyUnicode_DATA,
    PyUnicode_New,
    prefetch,
)
from cython.cimports.segmenter.native.constants_kernel import (
    BLOCK_SIZE,
    CHARACTER_BITS,
    TEXT_SEPARATOR,
    TRIE_VALUE_BITS,
)
from cython.cimports.segmenter.native.hashing import compute_fibonacci_hash
from cython.cimports.segmenter.native.text_buffer_kernel import TextBuffer

from segmenter.output.results import ScoredToken, Tagged, TaggedToken, Token

# Both larger and smaller caches measure slower.
_CACHE_BITS = cython.declare(cython.const[cython.int], 13)
# An extra slot after the cache's own. It holds None, and is read on a miss.
_MISS_SLOT = cython.declare(cython.const[cython.uint], 1 << 13)
_MAX_CACHED_LENGTH = cython.declare(cython.const[cython.uint], 2)
_TOKEN = cython.declare(type, Token)
_SCORED_TOKEN = cython.declare(type, ScoredToken)
_TAGGED = cython.declare(type, Tagged)
_TAGGED_TOKEN = cython.declare(type, TaggedToken)


class StringCache:
    """A direct-mapped cache of words of one or two characters, and of their `Tagged` pairs.

    Most words are that short and recur, and a look-up is faster than allocating and freeing a
    string. The cache has no lock: it belongs to a workspace, which one thread holds at a time.
    """

    def __init__(self) -> None:
        self.values: list = [None] * (_MISS_SLOT + 1)
        self.keys = memoryview(bytearray(8 << _CACHE_BITS)).cast("Q")

    def fill_block(
        self,
        text: TextBuffer,
        first: cython.Py_ssize_t,
        count: cython.Py_ssize_t,
        tag_names: list | None,
        out: cython.pointer[cython.pointer[PyObject]],
    ) -> cython.int:
        """Store in `out` a new reference to the word of each of `count` spans from index `first`.

        `count` is at most BLOCK_SIZE. A branch on each cache hit would be mispredicted, so the
        first pass prefetches every slot, the second reads the slots without branching, and the
        last replaces the misses.
        """
        keys = cython.declare(cython.ulonglong[BLOCK_SIZE])
        slots = cython.declare(cython.uint[BLOCK_SIZE])
        misses = cython.declare(cython.uint[BLOCK_SIZE])  # flags, then compacted to indices
        cached_values = PySequence_Fast_ITEMS(self.values)
        cached_keys = cython.address(self.keys[0])
        with_tags: cython.bint = tag_names is not None
        for k in range(count):
            keys[k] = _compute_cache_key(text, first + k, with_tags)
            slots[k] = compute_fibonacci_hash(keys[k]) >> 64 - _CACHE_BITS
            prefetch(cached_values + slots[k])
            prefetch(cached_keys + slots[k])
        for k in range(count):
            is_hit: cython.uint = cached_keys[slots[k]] == keys[k]
            misses[k] = is_hit ^ 1
            out[k] = cached_values[slots[k] & -is_hit | _MISS_SLOT & is_hit - 1]
            prefetch(cached_values[slots[k]])  # its reference count changes on a hit or a miss
        miss_count: cython.Py_ssize_t = 0
        for k in range(count):
            Py_XINCREF(out[k])
            is_miss = misses[k]
            misses[miss_count] = k
            miss_count += is_miss
        for k in misses[:miss_count]:
            if text.ends[first + k] - text.starts[first + k] > _MAX_CACHED_LENGTH:
                word = _build_word(text, first + k, tag_names)
            elif cached_keys[slots[k]] == keys[k]:  # inserted earlier in this block
                word = self.values[slots[k]]
            else:
                self.values[slots[k]] = word = _build_word(text, first + k, tag_names)
                cached_keys[slots[k]] = keys[k]
            Py_XDECREF(out[k])
            Py_INCREF(word)
            out[k] = cython.cast(cython.pointer[PyObject], word)
        return 0


def build_words(
    text: TextBuffer,
    cache: StringCache | None,
    first: cython.Py_ssize_t,
    last: cython.Py_ssize_t,
    tag_names: list | None,
) -> list:
    """Return the words of spans `first` to `last`; as `Tagged` pairs if `tag_names` is given."""
    words: list = PyList_New(last - first)
    if cache is None:
        for n in range(first, last):
            word = _build_word(text, n, tag_names)
            Py_INCREF(word)  # PyList_SET_ITEM steals a reference
            PyList_SET_ITEM(words, n - first, word)
        return words
    for block in range((last - first + BLOCK_SIZE - 1) // BLOCK_SIZE):
        start = first + block * BLOCK_SIZE
        out = PySequence_Fast_ITEMS(words) + block * BLOCK_SIZE
        cache.fill_block(text, start, min(BLOCK_SIZE, last - start), tag_names, out)
    return words


def build_tokens(
    text: TextBuffer,
    cache: StringCache | None,
    first: cython.Py_ssize_t,
    last: cython.Py_ssize_t,
    origin: cython.Py_ssize_t,
    tag_names: list | None,
) -> list:
    """Return spans `first` to `last` as `Token`s; as `TaggedToken`s if `tag_names` is given.

    Offsets are relative to the character index `origin`.
    """
    tokens = build_words(text, cache, first, last, None)
    end: object = None
    for n in range(first, last):
        # Adjacent tokens share one int object for the offset between them.
        is_adjacent: cython.bint = n > first and text.starts[n] == text.ends[n - 1]
        start: object = end if is_adjacent else text.starts[n] - origin
        end, word = text.ends[n] - origin, tokens[n - first]
        if tag_names is None:
            tokens[n - first] = _to_named_tuple((word, start, end), _TOKEN)
        else:
            tag = tag_names[text.tags[n]]
            tokens[n - first] = _to_named_tuple((word, start, end, tag), _TAGGED_TOKEN)
    return tokens


def build_scored_tokens(
    text: TextBuffer, cache: StringCache | None, probabilities: cython.p_const_double
) -> list:
    """Return every span as a `ScoredToken`. `probabilities` has one item per span."""
    tokens = build_words(text, cache, 0, text.span_count, None)
    end: object = None
    for n in range(text.span_count):
        start: object = end if n and text.starts[n] == text.ends[n - 1] else text.starts[n]
        end = text.ends[n]
        tokens[n] = _to_named_tuple((tokens[n], start, end, probabilities[n]), _SCORED_TOKEN)
    return tokens


def build_batch_results(
    text: TextBuffer, cache: StringCache | None, with_offsets: cython.bint, tag_names: list | None
) -> list:
    """Return one list of words, or of tokens if `with_offsets`, for each text of a batch.

    The lists are untracked, or the garbage collector would traverse every word repeatedly as the
    results accumulate. The caller must pass them to `track_lists`.
    """
    results = []
    first: cython.Py_ssize_t = 0
    origin: cython.Py_ssize_t = 0
    for n in range(text.span_count):
        if text.chars[text.starts[n]] == TEXT_SEPARATOR:
            if with_offsets:
                result = build_tokens(text, cache, first, n, origin, tag_names)
            else:
                result = build_words(text, cache, first, n, tag_names)
            PyObject_GC_UnTrack(cython.cast(cython.p_void, result))
            results.append(result)
            first, origin = n + 1, text.ends[n]
    return results


def track_lists(lists: list) -> None:
    """Return the lists from `build_batch_results` to the garbage collector. Call it only once."""
    for words in lists:
        PyObject_GC_Track(cython.cast(cython.p_void, words))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _compute_cache_key(
    text: TextBuffer, span_index: cython.Py_ssize_t, with_tag: cython.bint
) -> cython.ulonglong:
    """Pack a span's length, first and last characters, and optionally its tag ID, into a key.

    The key is unique for a cacheable word, and never 0, which marks an empty slot. The key of a
    longer word is never stored, so it always misses.
    """
    start, end = text.starts[span_index], text.ends[span_index]
    key: cython.ulonglong = min(end - start, _MAX_CACHED_LENGTH + 1)
    key = key << CHARACTER_BITS | text.chars[start]
    key = key << CHARACTER_BITS | text.chars[end - 1]
    return key << TRIE_VALUE_BITS | text.tags[span_index] if with_tag else key


@cython.cfunc
def _build_word(text: TextBuffer, span_index: cython.Py_ssize_t, tag_names: list | None) -> object:
    """Allocate the string of one span, or its `Tagged` pair if `tag_names` is given."""
    start = text.starts[span_index]
    word = _build_string(cython.address(text.chars[start]), text.ends[span_index] - start)
    if tag_names is None:
        return word
    return _to_named_tuple((word, tag_names[text.tags[span_index]]), _TAGGED)


@cython.cfunc
@cython.inline
def _to_named_tuple(fields: tuple, tuple_type: type) -> object:
    """Convert the newly allocated tuple `fields` to `tuple_type`, in place.

    A named tuple differs from a tuple only in its type, and setting that is much faster than
    calling the constructor. The fields cannot form a cycle, so the tuple is also untracked.
    """
    Py_INCREF(tuple_type)
    Py_SET_TYPE(
        cython.cast(cython.pointer[PyObject], fields),
        cython.cast(cython.pointer[PyTypeObject], tuple_type),
    )
    PyObject_GC_UnTrack(cython.cast(cython.p_void, fields))
    return fields


@cython.cfunc
def _build_string(chars: cython.p_uint, length: cython.Py_ssize_t) -> object:
    """Allocate a string of the narrowest width that fits, which `str` equality requires."""
    combined_bits: cython.uint = chars[0] | chars[length - 1]
    for i in range(1, length - 1):
        combined_bits |= chars[i]
    word = PyUnicode_New(length, min(combined_bits, 0x10FFFF))
    if combined_bits > 0xFFFF:
        memcpy(PyUnicode_DATA(word), chars, 4 * length)
    elif combined_bits > 0xFF:
        ucs2 = cython.cast(cython.p_ushort, PyUnicode_DATA(word))
        ucs2[0], ucs2[length - 1] = chars[0], chars[length - 1]  # most words need no loop
        for i in range(1, length - 1):
            ucs2[i] = chars[i]
    else:
        ucs1 = cython.cast(cython.p_uchar, PyUnicode_DATA(word))
        for i in range(length):
            ucs1[i] = chars[i]
    return word
