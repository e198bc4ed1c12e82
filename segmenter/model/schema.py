"""The JSON schema of a model file, and the conversion between its bytes and validated structs.

docs/model-format.md specifies the format. The field names of the structs are its JSON keys.
"""

import gzip
import io
import zlib
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType, msgpack, structs

from segmenter.errors import ModelError
from segmenter.model.source import MAX_MODEL_BYTES, SIZE_LIMIT_MESSAGE

FORMAT_NAME = "hmmseg-model"
FORMAT_VERSION = 3
# Written for a model without learned words, so that release 0.2.0 can open the file.
VERSION_WITHOUT_LEARNED_WORDS = 2
WEIGHT_UNIT = 1 / 16  # in nats; a smaller unit makes larger files and is no more accurate
MAX_WEIGHT = 2000  # in multiples of WEIGHT_UNIT

_REMEDY = "copy or train it again"
_MAX_UNMEASURED_BYTES = 1 << 26  # larger contents are measured before they are held in memory
_FORMAT_NAME_SEARCH_BYTES = 100  # a model file has FORMAT_NAME within this prefix
_GZIP_WBITS = 16 + zlib.MAX_WBITS  # makes zlib expect a gzip header
_GZIP_MAGIC = b"\x1f\x8b"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # a text editor may add one
_JSON_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

Count = Annotated[float, Meta(ge=0, le=1e15)]
WordCount = Annotated[int, Meta(ge=1, le=1 << 62)]
Tag = Literal["B", "M", "E", "S"]
Symbol = Annotated[str, Meta(min_length=1, max_length=1)]
Decoded = TypeVar("Decoded")


class Header(Struct):
    """The fields that distinguish a foreign or newer file from a damaged one."""

    format: Any = None
    version: Any = None


class Events(Struct, forbid_unknown_fields=True):
    """The concatenated n-grams that were observed with one tag sequence, and their counts."""

    ngrams: str
    counts: list[Count]


class Weights(Struct, forbid_unknown_fields=True):
    """Concatenated n-grams of one shape. The next `sizes[k]` n-grams share row k of `scores`.

    Format 1 stores `scores` as a list. Later formats use one character per score, which is much
    faster to read.
    """

    ngrams: str
    sizes: list[Annotated[int, Meta(ge=1, le=1 << 30)]]
    scores: str | list[Annotated[int, Meta(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]]


class Fold(Struct, forbid_unknown_fields=True):
    """A character folding, which maps `old[i]` to `new[i]`."""

    old: str
    new: str


class WordCounts(Struct, forbid_unknown_fields=True):
    """Concatenated words, each followed by a space, and their counts."""

    words: str
    counts: tuple[WordCount, ...]


class Vocabulary(Struct, forbid_unknown_fields=True):
    """The compounds, which are merged at the coarse granularity, and the other known words."""

    joined: WordCounts
    others: WordCounts


class LearnedWord(Struct, forbid_unknown_fields=True):
    """The attributes of a word that the model keeps whole."""

    count: WordCount
    tag: str
    is_compound: bool


class Document(Struct, forbid_unknown_fields=True):
    """The top-level object of a model file."""

    format: str
    version: int
    order: Literal[1, 2, 3]
    smoothing: Count
    hmm_weight: Annotated[float, Meta(ge=0, le=100)]
    temperature: Annotated[float, Meta(ge=0.01, le=100)]
    history: list[dict[str, str | int | float | list[str | int | float]]]
    start: dict[Tag, Count]
    transition: dict[Tag, dict[Tag, Count]]
    emission: dict[Tag, dict[Symbol, Count]]
    events: dict[str, Events]
    weights: dict[str, Weights]
    fold: Fold
    vocabulary: Vocabulary | UnsetType = UNSET  # since format 2
    own_words: dict[str, LearnedWord] | UnsetType = UNSET  # since format 3
    tagger: Raw | UnsetType = UNSET  # parsed separately, on demand
    checksum: int | None = None


def write_document(
    fields: dict[str, Any], tagger: msgspec.Struct | None = None, *, compress: bool
) -> bytes:
    """Serialize `fields` and `tagger` deterministically, adding the header and the checksum."""
    version = FORMAT_VERSION if "own_words" in fields else VERSION_WITHOUT_LEARNED_WORDS
    fields = {"format": FORMAT_NAME, "version": version, **fields}
    fields["checksum"] = compute_content_checksum(msgspec.convert(fields, Document))
    if tagger:
        fields["tagger"] = tagger
    return write_fields(fields, compress=compress)


def write_fields(fields: dict[str, Any], *, compress: bool) -> bytes:
    """Serialize `fields` as JSON, gzipped if `compress`.

    Each top-level field has its own line, so that `head` shows what the file is.
    """
    lines = [
        b'"%s": %s' % (name.encode(), msgspec.json.encode(value)) for name, value in fields.items()
    ]
    json_text = b"{\n" + b",\n".join(lines) + b"\n}\n"
    if len(json_text) > MAX_MODEL_BYTES:
        raise ModelError(
            f"the model is too large to save ({len(json_text) >> 20:,} MiB): {SIZE_LIMIT_MESSAGE}"
        )
    if not compress:
        return json_text
    compressed = io.BytesIO()
    with gzip.GzipFile(fileobj=compressed, mode="wb", compresslevel=4, mtime=0) as file:
        file.write(json_text)
    return compressed.getvalue()


def read_document(data: bytes) -> Document:
    """Parse the model file `data`, and validate its format, version and checksum."""
    document = decode_json(data, Document)
    _validate_header(Header(document.format, document.version))
    require_valid(
        document.checksum in (None, compute_content_checksum(document)), "its checksum is wrong"
    )
    return document


def decode_json(data: bytes, struct_type: type[Decoded]) -> Decoded:
    """Parse the model file `data`, which may be gzipped, as a `struct_type`."""
    json_text = _decompress(data).removeprefix(_BYTE_ORDER_MARK)
    try:
        return msgspec.json.decode(json_text, type=struct_type)
    except _JSON_ERRORS as error:
        _validate_header(_read_header(json_text))
        raise ModelError(f"the model is damaged ({error}); {_REMEDY}") from error


def compute_content_checksum(fields: Struct) -> int:
    """Return the CRC-32 of the values in `fields`, independent of the JSON's layout.

    The `checksum` field is excluded, and so is a `Document`'s tagger, which has its own checksum.
    """
    excluded_fields = {"tagger": UNSET} if isinstance(fields, Document) else {}
    content = structs.replace(fields, checksum=None, **excluded_fields)
    return zlib.crc32(msgpack.encode(content, order="sorted"))


def require_valid(condition: object, reason: str) -> None:
    """Raise a `ModelError` that reports damage because of `reason`, unless `condition` is true."""
    if not condition:
        raise ModelError(f"the model is damaged ({reason}); {_REMEDY}")


def _decompress(data: bytes) -> bytes:
    """Decompress `data` if it is gzipped, enforcing MAX_MODEL_BYTES; otherwise return it as is."""
    if not data.startswith(_GZIP_MAGIC):
        return data
    try:
        decompressor = zlib.decompressobj(wbits=_GZIP_WBITS)
        json_text = decompressor.decompress(data, _MAX_UNMEASURED_BYTES)
        if decompressor.eof and not decompressor.unused_data:
            return json_text
        # Seeking discards what it decompresses, so a gzip bomb is rejected in constant memory.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            if file.seek(MAX_MODEL_BYTES + 1) > MAX_MODEL_BYTES:
                raise ModelError(f"too large: {SIZE_LIMIT_MESSAGE}")
        return gzip.decompress(data)
    except EOFError as error:
        raise ModelError(f"the model is truncated; {_REMEDY}") from error
    except (OSError, zlib.error) as error:
        raise ModelError(f"the model's gzip data is damaged ({error}); {_REMEDY}") from error


def _read_header(json_text: bytes) -> Header:
    """Return the format and version that `json_text`, which failed validation, declares."""
    try:
        return msgspec.json.decode(json_text, type=Header)
    except _JSON_ERRORS as error:
        if json_text and FORMAT_NAME.encode() not in json_text[:_FORMAT_NAME_SEARCH_BYTES]:
            return Header(format=None, version=None)
        raise ModelError(f"the model is truncated or damaged ({error}); {_REMEDY}") from error


def _validate_header(header: Header) -> None:
    """Raise a `ModelError` if `header` has a foreign format or an unsupported version."""
    if header.format != FORMAT_NAME:
        raise ModelError("not an hmmseg model; give a file that `hmmseg train` wrote")
    if type(header.version) is int and not 1 <= header.version <= FORMAT_VERSION:
        raise ModelError(
            f"the model has format version {header.version!r}, and this hmmseg reads "
            f"up to version {FORMAT_VERSION}; upgrade hmmseg"
        )
