"""Parse one field of JSON Lines, and encode records as JSON Lines.

msgspec does the work, since it is fast. It rejects NaN, Infinity and lone surrogates, which
Python's `json` writes, so the few lines that contain those fall back to `json`.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from msgspec import Raw

from segmenter.errors import InputError
from segmenter.files import OnBadLine

_ENCODER = msgspec.json.Encoder()
# Values stay as raw bytes, so that no number is rounded and no escape sequence is rewritten.
_RECORD_DECODER = msgspec.json.Decoder(dict[str, Raw])
_TEXT_DECODER = msgspec.json.Decoder(str | None)
_BLANK_LINE = Raw(b"")
_NAN = Raw(b"NaN")  # the value of an empty pandas cell
_DELIMITER = re.compile(r"\s*[{:,]\s*")  # precedes each name and value in an object
_MAX_FIELDS_SHOWN = 20  # in an error message
_UNICODE_LINE_BREAKS = "\x85\u2028\u2029"  # legal in JSON, but some readers end a line there
_LINE_BREAK_ESCAPES = {char.encode(): b"\\u%04x" % ord(char) for char in _UNICODE_LINE_BREAKS}


class Records(NamedTuple):
    """Parsed JSON Lines, which can be modified in place and encoded again."""

    lines: list[dict[str, object] | Raw]  # one for each input line; a blank line is `Raw`
    text_records: list[dict[str, object]]  # the items of `lines` whose text is not null
    texts: list[str]  # one for each of `text_records`
    field: str  # the name of the text's field


def encode_lines(records: Iterable[object]) -> bytes:
    """Encode each of `records` as one line of UTF-8 JSON, ending in a newline."""
    return b"\n".join([*map(_escape_line_breaks, map(_encode_record, records)), b""])


def parse_json_lines(
    lines: list[str], field: str, name: str, first_line_number: int, on_bad_line: OnBadLine
) -> Records:
    """Parse `lines` of the file `name`, and extract the text in each record's `field`.

    A blank line or a null value has no text. A bad line that `on_bad_line` skips becomes blank.
    """
    records: list[dict[str, object] | Raw] = []
    text_records, texts = [], []
    for line_number, line in enumerate(lines, first_line_number):
        if not line.strip():
            records.append(_BLANK_LINE)
            continue
        try:
            fields = _decode_record(line)
            text = _decode_text(fields[field])
        except (KeyError, ValueError, RecursionError) as error:
            cause = _describe_missing_field(fields) if isinstance(error, KeyError) else error
            on_bad_line(
                InputError(
                    f"{name}, line {line_number}: cannot read the field {field!r} ({cause}); "
                    "each line must be a JSON object with a string or null there"
                )
            )
            records.append(_BLANK_LINE)
            continue
        record: dict[str, object] = dict(fields)
        records.append(record)
        if text is not None:
            text_records.append(record)
            texts.append(text)
    return Records(records, text_records, texts, field)


def _describe_missing_field(fields: Mapping[str, Raw]) -> str:
    """Return the cause for a missing-field error, which lists the record's actual `fields`."""
    names = ", ".join(map(repr, list(fields)[:_MAX_FIELDS_SHOWN]))
    return f"it has no such field, only {names}" if names else "it has no such field"


def _decode_record(line: str) -> dict[str, Raw]:
    """Return the raw values of the JSON object in `line`, or raise `ValueError`."""
    try:
        return _RECORD_DECODER.decode(line)
    except msgspec.DecodeError:
        return _decode_record_with_stdlib(line)


def _decode_record_with_stdlib(line: str) -> dict[str, Raw]:
    """Return the raw values of the object in `line`, which may have NaN or lone surrogates."""
    try:
        is_object = isinstance(json.loads(line), dict)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON, at character {error.pos + 1}") from error
    if not is_object:
        raise ValueError("it is not an object")
    # The line is a valid object, so its names and values alternate.
    decode_value = json.JSONDecoder().raw_decode
    fields, offset = {}, 0
    while name_delimiter := _DELIMITER.match(line, offset):
        name, offset = decode_value(line, name_delimiter.end())
        value_delimiter = _DELIMITER.match(line, offset)
        assert value_delimiter
        _, offset = decode_value(line, value_delimiter.end())
        fields[name] = Raw(line[value_delimiter.end() : offset].encode())
    return fields


def _decode_text(value: Raw) -> str | None:
    """Decode `value` as a string; return None for null or NaN, and else raise `ValueError`."""
    try:
        return _TEXT_DECODER.decode(value)
    except msgspec.DecodeError:
        if value == _NAN:
            return None
        text = json.loads(bytes(value))
        if not isinstance(text, str):
            raise ValueError("it is not a string") from None
        return text


def _escape_line_breaks(data: bytes) -> bytes:
    """Replace U+0085, U+2028 and U+2029 in the encoded JSON `data` with escape sequences."""
    for line_break, escape in _LINE_BREAK_ESCAPES.items():
        if line_break[0] in data:  # searching for one byte is many times faster than for three
            data = data.replace(line_break, escape)
    return data


def _encode_record(record: object) -> bytes:
    try:
        return _ENCODER.encode(record)
    except UnicodeEncodeError:
        return _encode_with_stdlib(record)


def _encode_with_stdlib(value: object) -> bytes:
    """Encode `value` as compact JSON, with lone surrogates escaped and `Raw` values unchanged."""
    if isinstance(value, Raw):
        return bytes(value)
    if isinstance(value, Mapping):
        fields = (b":".join(map(_encode_with_stdlib, item)) for item in value.items())
        return b"{" + b",".join(fields) + b"}"
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # Python escapes a surrogate as JSON does: \ud83d
