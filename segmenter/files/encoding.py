"""Choose the encoding of a file, and decode GBK and Big5 as Windows and Hong Kong write them."""

import codecs
import locale
import math
import re

from segmenter.errors import InputError

BOM = "\ufeff"  # the byte-order mark
UNDECODABLE = "\udcff"  # replaces invalid bytes; decoded text never contains a surrogate

# UTF-32 comes first, since UTF-16's little-endian byte-order mark is a prefix of UTF-32's.
_WIDE_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_GBK = "gb18030"
_BIG5 = "big5hkscs"  # Python's big5 and cp950 have ①② and kana at other codes than real files
_SUPERSET_CODECS = {"gb2312": _GBK, "gbk": _GBK, "cp936": _GBK, "big5": _BIG5, "cp950": _BIG5}
_FOREIGN_CODECS = ("cp932", "cp949")  # Japanese and Korean, which also decode as GBK
# The symbols that `_BIG5` decodes differently from Windows.
_WINDOWS_BIG5_SYMBOLS = dict(zip("•､‾∼♁☉¥¢£￭", "‧﹑¯～⊕⊙￥￠￡▓", strict=True))
_WINDOWS_EURO = {_GBK: b"\x80", _BIG5: b"\xa3\xe1"}  # Python's codecs reject these
_ERROR_HANDLER_NAME = "hmmseg.decode"

_UTF8_CHINESE = re.compile(rb"[\xe3-\xe9\xef][\x80-\xbf]{2}")  # one character or punctuation mark
_UTF8_PHRASE = re.compile(rb"(?:%b){4}" % _UTF8_CHINESE.pattern)  # too long to be a coincidence
# Some GBK and Big5 words are valid UTF-8: 学习 decodes as ѧϰ. Unlike real accented letters, they
# are not adjacent to ASCII letters. A single Latin-1 or Greek symbol, such as ° or β, is common.
_CHINESE_VALID_AS_UTF8 = re.compile(
    rb"(?<![A-Za-z])(?:(?:[\xc2-\xdf][\xa1-\xbf]){2,}|[\xc4-\xcd\xcf-\xdf][\xa1-\xbf])(?![A-Za-z])"
)
# Captures a run of double-byte characters other than punctuation, which misleads the detector.
_DOUBLE_BYTE_RUN = re.compile(rb"[\xa1-\xa3][\x30-\xfe]|((?:[\x81-\xa0\xa4-\xfe][\x30-\xfe])+)")
# The most common characters of each encoding: level 1 of GB 2312, and level 1 of Big5.
_COMMON_GBK_TEXT = re.compile(rb"(?:[\xb0-\xd7][\xa1-\xfe]){2,}")
_COMMON_BIG5_TEXT = re.compile(rb"(?:[\xa4-\xc6][\x40-\xfe])+")
_MAX_DETECTOR_RUNS = 100
_MAX_CHAOS = 0.2  # charset-normalizer's default limit on its measure of mojibake
_CHAOS_MARGIN = 2  # a codec is excluded if its chaos exceeds the best by this / the byte count


class Decoder:
    """An incremental decoder for `codec` that replaces invalid bytes with `UNDECODABLE`."""

    def __init__(self, codec: str) -> None:
        self._decoder = codecs.getincrementaldecoder(codec)(_ERROR_HANDLER_NAME)
        self._replacements = _WINDOWS_BIG5_SYMBOLS if codec == _BIG5 else {}

    def decode(self, data: bytes, *, final: bool = False) -> str:
        """Return the text of `data`. Unless `final`, an incomplete last character is buffered."""
        text = self._decoder.decode(data, final)
        for symbol, replacement in self._replacements.items():
            text = text.replace(symbol, replacement)
        return text


def resolve_codec(encoding: str) -> str:
    """Return the Python codec for a user-supplied `encoding`; for GBK and Big5, their superset."""
    try:
        "a".encode(encoding)  # unlike `codecs.lookup`, this rejects non-text codecs such as hex
    except (LookupError, ValueError) as error:
        raise InputError(f"{encoding!r} is not an encoding; try gb18030 or big5") from error
    codec = codecs.lookup(encoding).name
    return _SUPERSET_CODECS.get(codec, codec)


def is_utf8_chinese(sample: bytes) -> bool:
    """Return whether `sample` is valid UTF-8 that contains Chinese, which excludes other codecs."""
    return bool(_UTF8_CHINESE.search(sample)) and UNDECODABLE not in Decoder("utf-8").decode(sample)


def choose_codec(sample: bytes, requested_codec: str | None) -> str | None:
    """Return the codec of `sample`, a file's first non-ASCII lines, or None if it is ambiguous.

    Unambiguous Unicode overrides `requested_codec`, which may be meant for only one of a command's
    files.
    """
    for codec in ("utf-8", *_WIDE_CODECS):
        if sample.startswith(BOM.encode(codec)):
            return codec
    if is_utf8_chinese(sample):
        return "utf-8"
    if requested_codec:
        return requested_codec
    if b"\0" in sample:
        return next((codec for codec in _WIDE_CODECS if _is_valid_text(sample, codec)), "utf-8")
    return "utf-8" if _is_utf8(sample) else _detect_gbk_or_big5(sample)


def _is_valid_text(sample: bytes, codec: str) -> bool:
    """Return whether `codec` decodes `sample` to text with a line ending, no NUL and no error."""
    text = Decoder(codec).decode(sample)
    return ("\n" in text or "\r" in text) and "\0" not in text and UNDECODABLE not in text


def _is_utf8(sample: bytes) -> bool:
    """Return whether `sample` is UTF-8, even with damage, which could otherwise pass for GBK."""
    if _CHINESE_VALID_AS_UTF8.sub(b"", sample).isascii():
        return False
    if not _DOUBLE_BYTE_RUN.search(sample):
        return True  # ASCII, apart from stray bytes
    error_count = Decoder("utf-8").decode(sample).count(UNDECODABLE)
    chinese_count = len(_UTF8_CHINESE.findall(sample))
    return 2 * error_count <= chinese_count or bool(_UTF8_PHRASE.search(sample))


def _detect_gbk_or_big5(sample: bytes) -> str | None:
    """Return the only plausible Chinese codec for `sample`, or else the system's if plausible."""
    # ASCII is left out, or JSON and logs would be scored by their English.
    runs = list(filter(None, _DOUBLE_BYTE_RUN.findall(sample)))[:_MAX_DETECTOR_RUNS]
    candidates = _find_plausible_codecs(b" ".join(runs)) if runs else {_GBK, _BIG5}
    chars = b"".join(runs)
    if _COMMON_GBK_TEXT.fullmatch(chars) and not _COMMON_BIG5_TEXT.fullmatch(chars):
        candidates.discard(_BIG5)
    # If every second byte is ASCII, the text may be Western: it’s in cp1252 is it抯 in GBK.
    if len(candidates) == 1 and not chars[1::2].isascii():
        return candidates.pop()
    system_encoding = locale.getencoding().lower()
    system_codec = _SUPERSET_CODECS.get(system_encoding, system_encoding)
    return system_codec if system_codec in candidates else None


def _find_plausible_codecs(data: bytes) -> set[str]:
    """Return the Chinese codecs that charset-normalizer ranks at or near the top for `data`."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data,
        steps=1,
        chunk_size=len(data),
        threshold=math.inf,
        cp_isolation=[_GBK, _BIG5, *_FOREIGN_CODECS],
    )
    max_chaos = min([_MAX_CHAOS, *(match.chaos for match in matches)])
    max_chaos += _CHAOS_MARGIN / len(data)
    return {_GBK, _BIG5}.intersection(
        codec
        for match in matches
        if match.chaos <= max_chaos
        for codec in match.could_be_from_charset
    )


def _handle_decode_error(error: UnicodeError) -> tuple[str, int]:
    """Return € or `UNDECODABLE` for the bytes of `error`, and the offset at which to resume."""
    assert isinstance(error, UnicodeDecodeError)
    euro = _WINDOWS_EURO.get(error.encoding)
    if not euro or not error.object.startswith(euro, error.start):
        return UNDECODABLE, error.end
    # At the end of a file, the error covers all the remaining bytes.
    euro_end = error.start + len(euro)
    remainder = error.object[euro_end : error.end].decode(error.encoding, _ERROR_HANDLER_NAME)
    return "€" + remainder, max(euro_end, error.end)


codecs.register_error(_ERROR_HANDLER_NAME, _handle_decode_error)
