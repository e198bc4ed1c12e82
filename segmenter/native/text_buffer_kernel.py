"""The arrays that hold one text, which kernels can read and write without the GIL."""

from typing import Any

import cython
from cython.cimports.cython.view import array
from cython.cimports.libc.stdlib import realloc
from cython.cimports.segmenter.native.capi import PyUnicode_AsUCS4
from cython.cimports.segmenter.native.constants_kernel import LOOKAHEAD, PADDING_LENGTH

from segmenter.errors import InputError
from segmenter.native.buffers import allocate_huge_pages

# Offsets are 32-bit, and a text has up to 1.5 symbols per character.
MAX_TEXT_LENGTH = 1_000_000_000
_HUGE_PAGE_BYTES = 2 << 20
_UNSIGNED_FORMATS: Any = {1: "B", 2: "H", 4: "I", 8: "Q"}  # item size -> `struct` format


class TextBuffer:
    """Storage for a text of up to `capacity` characters, its symbols and its token spans.

    `load` and `scan_text` fill `char_count` items of:
        chars                 the code points
        char_classes          the class of each character, such as HAN or DIGIT
        boundary_constraints  the constraint on the gap before each character, and on the last gap

    `encode_text` fills `symbol_count` items of:
        symbols               the model's input
        offsets               the index of the character at which each symbol starts
        symbol_constraints    `boundary_constraints`, restricted to the gaps between symbols

    The decoder fills `span_count` items of:
        starts, ends          the character range of each output token
        tags                  the tag ID of each span; None until a tagger allocates it

    Other attributes:
        separators            the index of each TEXT_SEPARATOR in a batch; None for a single text
        has_clusters          whether any character may extend a grapheme cluster
        has_overflowed        whether more spans were found than `starts` can hold
        scan_step_count       the characters read by the scanner, so that tests can check linearity
        scratch               eight bytes per gap, whose contents no pass may leave for the next

    Classes and constraints are 16-bit rather than 8-bit: C must assume that writing a byte can
    alias any pointer, and the resulting reloads slow every loop.
    """

    def __init__(self, capacity: cython.Py_ssize_t) -> None:
        if capacity > MAX_TEXT_LENGTH:
            raise InputError(
                f"text length must be <= {MAX_TEXT_LENGTH:,} characters, got {capacity:,}; "
                "split the text"
            )
        self.capacity, self.char_count, self.symbol_count = capacity, 0, 0
        self.chars = allocate_array(capacity + LOOKAHEAD, 4)
        self.char_classes = allocate_array(capacity + LOOKAHEAD, 2)
        self.boundary_constraints = allocate_array(capacity + LOOKAHEAD, 2)
        # The worst case is one-character sentences, each followed by a space.
        max_symbol_count = (capacity // 2 + 2) * (1 + PADDING_LENGTH)
        self.symbols = allocate_array(max_symbol_count, 4)
        self.offsets = allocate_array(max_symbol_count, 4)
        self.symbol_constraints = allocate_array(max_symbol_count, 2)
        self.separators = self.tags = None
        self.scratch_memory = allocate_array(capacity + 1, 8)
        self.scratch = cython.address(self.scratch_memory[0])
        self.reserve_span_capacity(capacity + 1)

    def load(self, string: str) -> cython.void:
        """Copy the code points of `string` into `chars`."""
        PyUnicode_AsUCS4(
            string, cython.cast("Py_UCS4*", cython.address(self.chars[0])), self.capacity, False
        )
        self.set_length(len(string))

    def set_length(self, char_count: cython.Py_ssize_t) -> cython.void:
        """Set `char_count`, and append LOOKAHEAD spaces so that rules need no bounds check."""
        self.char_count = char_count
        for i in range(char_count, char_count + LOOKAHEAD):
            self.chars[i] = ord(" ")

    def reserve_span_capacity(self, span_capacity: cython.Py_ssize_t) -> cython.void:
        """Discard the current spans, and allocate storage for `span_capacity` spans."""
        self.starts = allocate_array(span_capacity, 4)
        self.ends = allocate_array(span_capacity, 4)
        self.span_count, self.has_overflowed = 0, False


def allocate_array(item_count: cython.Py_ssize_t, item_size: cython.Py_ssize_t) -> Any:
    """Allocate uninitialised unsigned integers. Pages that are never touched use no memory."""
    if item_count * item_size >= _HUGE_PAGE_BYTES:
        return allocate_huge_pages(item_count * item_size).cast(_UNSIGNED_FORMATS[item_size])
    return array((item_count,), item_size, _UNSIGNED_FORMATS[item_size])


def reallocate(memory: cython.p_void, size: cython.Py_ssize_t) -> cython.p_void:
    """Call `realloc`, and raise `MemoryError` if it fails."""
    memory = realloc(memory, size)
    if not memory:
        raise MemoryError
    return memory
