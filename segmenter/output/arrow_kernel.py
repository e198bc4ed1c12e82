"""Load Arrow's UTF-8 rows and return their words as Arrow buffers, creating no Python strings."""

from typing import Any

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.segmenter.native.constants_kernel import TEXT_SEPARATOR
from cython.cimports.segmenter.native.text_buffer_kernel import TextBuffer, allocate_array

# Every bit is set, so a bitwise OR of code points equals this if any of them does.
_INVALID_CHAR = cython.declare(cython.const[cython.uint], 0xFFFFFFFF)


@cython.final
@cython.cclass
class Utf8Rows:
    """A batch of texts in which row k is `data[offsets[k] : offsets[k + 1]]`, as in Arrow.

    `capacity` is the `TextBuffer` capacity that holds every row, each followed by a separator.
    """

    data: cython.const[cython.uchar][::1]
    offsets: cython.const[cython.longlong][::1]
    row_count: cython.Py_ssize_t
    capacity = cython.declare(cython.Py_ssize_t, visibility="readonly")

    def __init__(self, data: Any, offsets: Any) -> None:
        self.data, self.offsets, self.row_count = data, offsets, len(offsets) - 1
        self.capacity = offsets[self.row_count] - offsets[0] + self.row_count

    def load(self, text: TextBuffer) -> None:
        """Decode the rows into `text`. Raise `UnicodeError` if a row is not valid UTF-8.

        A newline follows each row, and `text.separators` lists the indices of those newlines.
        """
        separators: cython.uint[::1] = allocate_array(self.row_count, 4)
        chars = cython.address(text.chars[0])
        char_count: cython.Py_ssize_t = 0
        combined_bits: cython.uint = 0
        with cython.nogil:
            for row in range(self.row_count):
                offset, end = self.offsets[row], self.offsets[row + 1]
                while offset < end:
                    char = _decode_char(cython.address(self.data[offset]), end - offset)
                    chars[char_count] = char
                    char_count += 1
                    offset += _count_utf8_bytes(char)
                    combined_bits |= char
                chars[char_count], separators[row] = ord("\n"), char_count
                char_count += 1
        if combined_bits == _INVALID_CHAR:
            raise UnicodeError
        text.set_length(char_count)
        text.separators = separators

    def build_word_buffers(self, text: TextBuffer) -> tuple:
        """Return the spans of the loaded and segmented `text` as the buffers of a `list<string>`.

        The result has four items:
            list_offsets  the index of each row's first word, then the word count
            word_offsets  the byte offset of each word in `word_data`, then the byte count
            word_data     the words' bytes; None if the words are contiguous, so that the rows'
                          own bytes can be used
            tag_ids       the tag ID of each word; None if `text` is not tagged

        Raise `OverflowError` if the words have 2 GiB or more.
        """
        list_offsets: cython.uint[::1] = allocate_array(self.row_count + 1, 4)
        word_offsets: cython.uint[::1] = allocate_array(text.span_count + 1, 4)
        tag_ids: cython.ushort[::1] = (
            None if text.tags is None else allocate_array(text.span_count, 2)
        )
        byte_offsets = cython.cast(cython.p_uint, text.scratch)
        word_count: cython.Py_ssize_t = 0
        row: cython.Py_ssize_t = 0
        byte_count: cython.Py_ssize_t = 0
        is_contiguous: cython.bint = True
        with cython.nogil:
            _compute_byte_offsets(text, byte_offsets)
            list_offsets[0] = word_offsets[0] = 0
            for n in range(text.span_count):
                start, end = byte_offsets[text.starts[n]], byte_offsets[text.ends[n]]
                is_contiguous &= start == byte_count
                byte_count += end - start
                word_offsets[word_count + 1] = byte_count
                if tag_ids is not None:
                    tag_ids[word_count] = text.tags[n]
                # A separator's span has no bytes. It is not a word, and it ends the current row.
                word_count += end > start
                list_offsets[row + 1] = word_count
                row += end == start
        if byte_count >> 31:
            raise OverflowError
        word_data = None if is_contiguous else self._copy_words(text, byte_offsets, byte_count)
        tag_buffer: object = None if tag_ids is None else tag_ids
        return list_offsets, word_offsets[: word_count + 1], word_data, tag_buffer

    @cython.cfunc
    def _copy_words(
        self, text: TextBuffer, byte_offsets: cython.p_uint, byte_count: cython.Py_ssize_t
    ) -> object:
        """Concatenate the bytes of the spans of `text`, which total `byte_count`."""
        word_data: cython.uchar[::1] = bytearray(byte_count + 1)
        written_count: cython.Py_ssize_t = 0
        with cython.nogil:
            for n in range(text.span_count):
                start, end = byte_offsets[text.starts[n]], byte_offsets[text.ends[n]]
                if end > start:
                    word = cython.address(self.data[self.offsets[0] + start])
                    memcpy(cython.address(word_data[written_count]), word, end - start)
                    written_count += end - start
        return word_data


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_byte_offsets(text: TextBuffer, byte_offsets: cython.p_uint) -> cython.void:
    """Store in `byte_offsets` the UTF-8 offset of each gap of `text`. Separators have no bytes."""
    offset: cython.uint = 0
    for i in range(text.char_count):
        byte_offsets[i] = offset
        offset += 0 if text.chars[i] == TEXT_SEPARATOR else _count_utf8_bytes(text.chars[i])
    byte_offsets[text.char_count] = offset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _count_utf8_bytes(char: cython.uint) -> cython.uint:
    return 1 + (char >= 0x80) + (char >= 0x800) + (char >= 0x10000)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _decode_char(data: cython.p_const_uchar, available_bytes: cython.Py_ssize_t) -> cython.uint:
    """Return the first code point of the UTF-8 `data`, or _INVALID_CHAR if it is malformed.

    At most `available_bytes` are read. Python's own decoder would need the GIL.
    """
    char: cython.uint = data[0]
    if char < 0x80:
        return char
    # Nearly every Chinese character has three bytes, so that case has no loop.
    if char >> 4 == 0b1110 and available_bytes >= 3:
        char = (char & 0xF) << 12 | (data[1] & 0x3F) << 6 | data[2] & 0x3F
        has_continuations: cython.bint = (data[1] >> 6 == 0b10) & (data[2] >> 6 == 0b10)
        is_surrogate: cython.bint = char >> 11 == 0xD800 >> 11
        return char if has_continuations and char >= 0x800 and not is_surrogate else _INVALID_CHAR
    length: cython.uint
    if char >> 5 == 0b110:
        length = 2
    elif char >> 3 == 0b11110:
        length = 4
    else:
        return _INVALID_CHAR
    if length > available_bytes:
        return _INVALID_CHAR
    char &= 0x7F >> length
    for i in range(1, length):
        if data[i] >> 6 != 0b10:
            return _INVALID_CHAR
        char = char << 6 | data[i] & 0x3F
    # Reject overlong encodings, and values beyond Unicode.
    return char if _count_utf8_bytes(char) == length and char < TEXT_SEPARATOR else _INVALID_CHAR
