"""Format token spans directly as UTF-8, in the output formats of `hmmseg cut`.

The text is encoded once, and each word is then copied from those bytes. Every function that takes
the pointer `out` writes there, and returns the pointer after its last byte.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.stdio import sprintf
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memcpy, strlen
from cython.cimports.segmenter.native.constants_kernel import (
    MAX_SHORT_TEXT_LENGTH,
    SPACE,
    TEXT_SEPARATOR,
)
from cython.cimports.segmenter.native.text_buffer_kernel import (
    TextBuffer,
    allocate_array,
    reallocate,
)
from cython.cimports.segmenter.output.writers_kernel import PackedStrings

CELL_END = b"\xff"  # never occurs in UTF-8, so it can terminate a text that contains line breaks

# A copy of this fixed size is one instruction with no branch. It may overrun a shorter string, so
# every source and destination buffer has this many spare bytes.
_FIXED_COPY_BYTES = cython.declare(cython.const[cython.int], 16)
_MAX_BYTES_PER_CHAR = cython.declare(cython.const[cython.int], 6)  # the longest JSON escape
# The most bytes of a token besides its word and tag: ,["",start,end] with ten-digit offsets.
_JSON_TOKEN_OVERHEAD = cython.declare(cython.const[cython.int], 27)
# The most bytes of a CoNLL-U word besides its form and tag columns: ID, tab, space and MISC.
_CONLLU_ROW_OVERHEAD = cython.declare(cython.const[cython.int], 26)

# The first literals of `_ConlluWriter`, and their indices. Its tag columns follow them.
_CONLLU_LITERALS = ["# text = ", " ", "\t", "\n", "_\n", "SpaceAfter=No\n"]
_TEXT_COMMENT_LITERAL = cython.declare(cython.const[cython.int], 0)
_SPACE_LITERAL = cython.declare(cython.const[cython.int], 1)
_TAB_LITERAL = cython.declare(cython.const[cython.int], 2)
_NEWLINE_LITERAL = cython.declare(cython.const[cython.int], 3)
_SPACE_AFTER_LITERAL = cython.declare(cython.const[cython.int], 4)
_NO_SPACE_AFTER_LITERAL = cython.declare(cython.const[cython.int], 5)
_FIRST_TAG_COLUMNS_LITERAL = cython.declare(cython.const[cython.int], 6)


class Writer:
    """The base class of the formats. A subclass overrides `compute_capacity` and `write_spans`.

    Attributes:
        literals          the strings that the format writes besides the words, such as tags
        max_literal_size  the byte size of the longest of those
        escape_json       whether to escape the words for use in JSON strings
    """

    def __init__(self, literals: list[str]) -> None:
        encoded = [literal.encode(errors="surrogatepass") for literal in literals]
        self._literal_data = b"".join(encoded) + bytes(_FIXED_COPY_BYTES)
        self._literal_offsets = offsets = allocate_array(len(encoded) + 1, 4)
        offsets[0] = 0
        for k in range(len(encoded)):
            offsets[k + 1] = offsets[k] + len(encoded[k])
        self.literals = PackedStrings(self._literal_data, cython.address(self._literal_offsets[0]))
        self.max_literal_size = max(map(len, encoded), default=0)

    def write(self, text: TextBuffer) -> bytes:
        """Return the formatted spans of `text`, in which each TEXT_SEPARATOR ends a line."""
        if text.char_count * _MAX_BYTES_PER_CHAR >> 32:  # byte offsets have 32 bits
            raise MemoryError
        data = reallocate(cython.NULL, text.char_count * _MAX_BYTES_PER_CHAR + _FIXED_COPY_BYTES)
        byte_offsets = cython.cast(cython.p_uint, text.scratch)
        utf8 = PackedStrings(cython.cast(cython.p_uchar, data), byte_offsets)
        out: cython.p_uchar = cython.NULL
        # For a short text, reacquiring the GIL could take longer than the formatting.
        is_short: cython.bint = text.char_count <= MAX_SHORT_TEXT_LENGTH
        try:
            if is_short:
                word_bytes = _encode_utf8(text, utf8, self.escape_json)
            else:
                with cython.nogil:
                    word_bytes = _encode_utf8(text, utf8, self.escape_json)
            capacity = self.compute_capacity(text, word_bytes) + _FIXED_COPY_BYTES
            out = cython.cast(cython.p_uchar, reallocate(out, capacity))
            if is_short:
                out_end = self.write_spans(text, utf8, out)
            else:
                with cython.nogil:
                    out_end = self.write_spans(text, utf8, out)
            return out[: out_end - out]
        finally:
            free(data)
            free(out)

    def compute_capacity(
        self, text: TextBuffer, word_bytes: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """Return the most bytes that `write_spans` writes if the spans total `word_bytes`."""
        return 0

    def write_spans(
        self, text: TextBuffer, utf8: PackedStrings, out: cython.p_uchar
    ) -> cython.p_uchar:
        """Write the spans of `text` to `out`. `utf8` has one string per character of `text`."""
        return out


@cython.final
@cython.cclass
class TextWriter(Writer):
    """A writer of words separated by `delimiter`, as word/tag if `tag_names` is not None.

    The single byte `line_end` terminates each line.
    """

    line_end: cython.uchar
    has_tags: cython.bint

    def __init__(self, delimiter: str, tag_names: Any, line_end: bytes) -> None:
        # Literal 0 is the delimiter, and literal k + 1 is the suffix of tag k.
        super().__init__([delimiter, *["/" + name for name in tag_names or ()]])
        self.line_end, self.has_tags = ord(line_end), tag_names is not None

    @cython.cfunc
    @cython.exceptval(check=False)
    def compute_capacity(
        self, text: TextBuffer, word_bytes: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        return word_bytes + text.span_count * 2 * self.max_literal_size

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_spans(
        self, text: TextBuffer, utf8: PackedStrings, out: cython.p_uchar
    ) -> cython.p_uchar:
        is_line_start: cython.bint = True
        literals, has_tags = self.literals, self.has_tags
        for n in range(text.span_count):
            start, end = text.starts[n], text.ends[n]
            if text.chars[start] == TEXT_SEPARATOR:
                out[0] = self.line_end
                out += 1
                is_line_start = True
                continue
            if not is_line_start:
                out = _copy_string(out, literals, 0)
            out = copy_strings(out, utf8, start, end)
            if has_tags:
                out = _copy_string(out, literals, text.tags[n] + 1)
            is_line_start = False
        return out


@cython.final
@cython.cclass
class BmesWriter(Writer):
    """A writer of one character and its BMES tag per line, and an empty line after each text.

    Whitespace is omitted.
    """

    def __init__(self) -> None:
        # The index of a tag is 2 * is_word_start + is_word_end.
        super().__init__([f"\t{tag}\n" for tag in "MEBS"])

    @cython.cfunc
    @cython.exceptval(check=False)
    def compute_capacity(
        self, text: TextBuffer, word_bytes: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        return word_bytes + text.char_count * self.max_literal_size

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_spans(
        self, text: TextBuffer, utf8: PackedStrings, out: cython.p_uchar
    ) -> cython.p_uchar:
        for n in range(text.span_count):
            start, end = text.starts[n], text.ends[n]
            if text.chars[start] == TEXT_SEPARATOR:
                out = _write_ascii(out, b"\n")
                continue
            for i in range(start, end):
                if text.char_classes[i] != SPACE:
                    is_word_start: cython.int = i == start or text.char_classes[i - 1] == SPACE
                    is_word_end: cython.int = (i + 1 == end) | (text.char_classes[i + 1] == SPACE)
                    out = _copy_string(out, utf8, i)
                    out = _copy_string(out, self.literals, 2 * is_word_start + is_word_end)
        return out


@cython.final
@cython.cclass
class JsonWriter(Writer):
    """A writer of {"tokens":[[word,start,end],...]} for each line.

    If `tag_names` is not None, each token has its tag as a fourth item.
    """

    has_tags: cython.bint

    def __init__(self, tag_names: Any) -> None:
        import json  # imported lazily, since it would slow every start-up

        super().__init__(["," + json.dumps(name, ensure_ascii=False) for name in tag_names or ()])
        self.escape_json, self.has_tags = True, tag_names is not None

    @cython.cfunc
    @cython.exceptval(check=False)
    def compute_capacity(
        self, text: TextBuffer, word_bytes: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        return word_bytes + text.span_count * (_JSON_TOKEN_OVERHEAD + self.max_literal_size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_spans(
        self, text: TextBuffer, utf8: PackedStrings, out: cython.p_uchar
    ) -> cython.p_uchar:
        is_line_start: cython.bint = True
        line_offset: cython.uint = 0
        for n in range(text.span_count):
            start, end = text.starts[n], text.ends[n]
            if is_line_start:
                out = _write_ascii(out, b'{"tokens":[')
            if text.chars[start] == TEXT_SEPARATOR:
                out = _write_ascii(out, b"]}\n")
                is_line_start, line_offset = True, end
                continue
            out = _write_ascii(out, b'["') if is_line_start else _write_ascii(out, b',["')
            out = copy_strings(out, utf8, start, end)
            out = _write_ascii(out, b'",')
            out = write_decimal(out, start - line_offset)
            out = _write_ascii(out, b",")
            out = write_decimal(out, end - line_offset)
            if self.has_tags:
                out = _copy_string(out, self.literals, text.tags[n])
            out = _write_ascii(out, b"]")
            is_line_start = False
        return out


def write_conllu(text: TextBuffer, names: Any, universal_tag: Callable[[str, str], Any]) -> bytes:
    """Return one CoNLL-U sentence for each line of `text` that has words.

    `names` lists the tag names, or is None for untagged output. `universal_tag(first_char, tag)`
    returns a word's UPOS. Whitespace is recorded only in `SpaceAfter`. This overwrites `text.tags`.
    """
    if names is None:
        return _ConlluWriter([_format_tag_columns(None, None)]).write(text)
    # For a word that starts with a letter, the columns depend only on the tag, so the tag ID is
    # also their index. Any other first character, such as punctuation, may need different ones.
    tag_columns = [_format_tag_columns(universal_tag("a", name), name) for name in names]
    index_by_key: dict = {}
    # Each tag ID is replaced in place by an index into `tag_columns`.
    column_indices: cython.ushort[::1] = text.tags
    for n in range(text.span_count):
        first_char: cython.Py_UCS4 = text.chars[text.starts[n]]
        if first_char != TEXT_SEPARATOR and not first_char.isalpha():
            tag_id: cython.ulonglong = text.tags[n]
            key: object = tag_id << 32 | ord(first_char)
            if key not in index_by_key:
                name = names[tag_id]
                columns = _format_tag_columns(universal_tag(first_char, name), name)
                if columns not in tag_columns:
                    tag_columns.append(columns)
                index_by_key[key] = tag_columns.index(columns)
            column_indices[n] = index_by_key[key]
    return _ConlluWriter(tag_columns).write(text)


def copy_strings(
    out: cython.p_uchar, strings: PackedStrings, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.p_uchar:
    """Write items `start` to `end` of `strings` to `out`, and return the end of the output."""
    source = strings.data + strings.offsets[start]
    size = strings.offsets[end] - strings.offsets[start]
    memcpy(out, source, _FIXED_COPY_BYTES)
    if size > _FIXED_COPY_BYTES:
        memcpy(out, source, size)
    return out + size


def write_decimal(out: cython.p_uchar, value: cython.uint) -> cython.p_uchar:
    """Write the decimal digits of `value` to `out`, and return the end of the output."""
    if value >= 10:
        out = write_decimal(out, value // 10)
    out[0] = ord("0") + value % 10
    return out + 1


@cython.final
@cython.cclass
class _ConlluWriter(Writer):
    """A writer of CoNLL-U. `tag_columns` lists the results of `_format_tag_columns`.

    `text.tags` holds each span's index into `tag_columns`. It is not read if there is only one.
    """

    has_tags: cython.bint

    def __init__(self, tag_columns: list[str]) -> None:
        super().__init__(_CONLLU_LITERALS + tag_columns)
        self.has_tags = len(tag_columns) > 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def compute_capacity(
        self, text: TextBuffer, word_bytes: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        # Each word appears twice: in the comment, and in its row.
        return 2 * word_bytes + text.span_count * (_CONLLU_ROW_OVERHEAD + self.max_literal_size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_spans(
        self, text: TextBuffer, utf8: PackedStrings, out: cython.p_uchar
    ) -> cython.p_uchar:
        first_word = _skip_whitespace_spans(text, 0)
        for n in range(text.span_count):
            if text.chars[text.starts[n]] == TEXT_SEPARATOR:
                if first_word < n:
                    out = self._write_text_comment(text, utf8, out, first_word, n)
                    out = self._write_rows(text, utf8, out, first_word, n)
                first_word = _skip_whitespace_spans(text, n + 1)
        return out

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_text_comment(
        self,
        text: TextBuffer,
        utf8: PackedStrings,
        out: cython.p_uchar,
        start_span: cython.Py_ssize_t,
        end_span: cython.Py_ssize_t,
    ) -> cython.p_uchar:
        """Write the "# text = " line for the spans from `start_span` to `end_span`."""
        out = _copy_string(out, self.literals, _TEXT_COMMENT_LITERAL)
        span = start_span
        while span < end_span:
            out = self._write_form(text, utf8, out, span)
            next_span = _skip_whitespace_spans(text, span + 1)
            if next_span < end_span and text.starts[next_span] > text.ends[span]:
                out = _copy_string(out, self.literals, _SPACE_LITERAL)
            span = next_span
        return _copy_string(out, self.literals, _NEWLINE_LITERAL)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_rows(
        self,
        text: TextBuffer,
        utf8: PackedStrings,
        out: cython.p_uchar,
        start_span: cython.Py_ssize_t,
        end_span: cython.Py_ssize_t,
    ) -> cython.p_uchar:
        """Write a row for each word from `start_span` to `end_span`, and then an empty line."""
        word_id: cython.uint = 1
        span = start_span
        while span < end_span:
            out = write_decimal(out, word_id)
            out = _copy_string(out, self.literals, _TAB_LITERAL)
            out = self._write_form(text, utf8, out, span)
            column_index: cython.Py_ssize_t = text.tags[span] if self.has_tags else 0
            out = _copy_string(out, self.literals, _FIRST_TAG_COLUMNS_LITERAL + column_index)
            next_span = _skip_whitespace_spans(text, span + 1)
            has_space_after: cython.bint = (
                next_span == end_span or text.starts[next_span] > text.ends[span]
            )
            misc_literal: cython.Py_ssize_t = (
                _SPACE_AFTER_LITERAL if has_space_after else _NO_SPACE_AFTER_LITERAL
            )
            out = _copy_string(out, self.literals, misc_literal)
            span = next_span
            word_id += 1
        return _copy_string(out, self.literals, _NEWLINE_LITERAL)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _write_form(
        self, text: TextBuffer, utf8: PackedStrings, out: cython.p_uchar, span: cython.Py_ssize_t
    ) -> cython.p_uchar:
        """Write the word of `span`, trimmed, with one space for each inner run of whitespace.

        A user's pattern may match a tab, which would otherwise start a new column.
        """
        form_start = out
        start, end = text.starts[span], text.ends[span]
        while start < end:
            run_end = start
            while run_end < end and text.char_classes[run_end] != SPACE:
                run_end += 1
            if run_end > start:
                if out != form_start:
                    out = _copy_string(out, self.literals, _SPACE_LITERAL)
                out = copy_strings(out, utf8, start, run_end)
            start = run_end + 1
        return out


@cython.cfunc
def _format_tag_columns(universal_tag: str | None, tag: str | None) -> str:
    """Return the CoNLL-U columns between FORM and MISC, with the tabs on both sides."""
    return f"\t_\t{universal_tag or '_'}\t{tag or '_'}\t_\t_\t_\t_\t"


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _skip_whitespace_spans(text: TextBuffer, span: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Return the index of the first word or separator from `span` on, or `text.span_count`."""
    while span < text.span_count:
        for i in range(text.starts[span], text.ends[span]):
            if text.char_classes[i] != SPACE or text.chars[i] == TEXT_SEPARATOR:
                return span
        span += 1
    return span


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_string(
    out: cython.p_uchar, strings: PackedStrings, index: cython.Py_ssize_t
) -> cython.p_uchar:
    return copy_strings(out, strings, index, index + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_ascii(out: cython.p_uchar, string: cython.p_const_char) -> cython.p_uchar:
    memcpy(out, string, strlen(string))
    return out + strlen(string)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _encode_utf8(
    text: TextBuffer, utf8: PackedStrings, escape_json: cython.bint
) -> cython.Py_ssize_t:
    """Store one string per character of `text` in `utf8`, and return the spans' total byte count.

    Python's own encoder would need the GIL, and does not report the offset of each character.
    """
    out = utf8.data
    chars, char_count = cython.address(text.chars[0]), text.char_count
    for i in range(char_count):
        utf8.offsets[i], char = out - utf8.data, chars[i]
        if escape_json and _needs_json_escape(char):
            out = _write_json_escape(out, char)
        elif 0x800 <= char < 0x10000:
            out[0] = 0xE0 | char >> 12
            out[1], out[2] = _to_continuation_byte(char >> 6), _to_continuation_byte(char)
            out += 3
        elif char < 0x80:
            out[0] = char
            out += 1
        elif char < 0x800:
            out[0], out[1] = 0xC0 | char >> 6, _to_continuation_byte(char)
            out += 2
        else:
            out[0], out[1] = 0xF0 | char >> 18, _to_continuation_byte(char >> 12)
            out[2], out[3] = _to_continuation_byte(char >> 6), _to_continuation_byte(char)
            out += 4
    utf8.offsets[char_count] = out - utf8.data
    word_bytes: cython.Py_ssize_t = 0
    for n in range(text.span_count):
        word_bytes += utf8.offsets[text.ends[n]] - utf8.offsets[text.starts[n]]
    return word_bytes


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _to_continuation_byte(bits: cython.uint) -> cython.uchar:
    return 0x80 | bits & 0x3F


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _needs_json_escape(char: cython.uint) -> cython.bint:
    # U+0085, U+2028 and U+2029 are legal in a JSON string, but some readers split lines at them.
    return char < ord(" ") or char in (ord('"'), ord("\\"), 0x85, 0x2028, 0x2029)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_json_escape(out: cython.p_uchar, char: cython.uint) -> cython.p_uchar:
    """Write the JSON escape of `char` to `out`, in its two-character form if it has one."""
    short_form_chars: cython.p_const_uchar = b'"\\\b\f\n\r\t'
    escape_letters: cython.p_const_uchar = b'"\\bfnrt'
    for k in range(strlen(cython.cast(cython.p_const_char, short_form_chars))):
        if char == short_form_chars[k]:
            out[0], out[1] = ord("\\"), escape_letters[k]
            return out + 2
    return out + sprintf(cython.cast(cython.p_char, out), b"\\u%04x", char)
