"""Read lines of text from a file, a pipe or a terminal.

`read_chunks` yields the bytes, decompressed if they are gzipped. `TextFile` detects their encoding
and groups the decoded lines into blocks. Both yield an empty item before they block on an idle
pipe, so that the caller can flush its output first.
"""

import contextlib
import gzip
import io
import os
import re
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import cast

from segmenter.errors import InputError
from segmenter.files import OnBadLine, StrPath, raise_error
from segmenter.files.atomic_write import get_format_suffix
from segmenter.files.encoding import (
    BOM,
    UNDECODABLE,
    Decoder,
    choose_codec,
    is_utf8_chinese,
    resolve_codec,
)

STANDARD_INPUT = "-"
SUBTITLE_SUFFIXES = (".srt", ".ass", ".vtt")
# The formats that `files.documents` parses. That module is too slow to import for plain text.
DOCUMENT_SUFFIXES = (".pdf", ".docx", ".html", ".htm", ".epub", *SUBTITLE_SUFFIXES)
MAX_LINE_LENGTH = 20_000_000  # characters; a line is buffered and segmented as a whole

_CHUNK_SIZE = 100_000  # bytes; a block of lines then fits the buffers that the decoder reuses
_IDLE_MARKER = b""  # yielded between chunks when no more input has arrived yet
_IDLE_TIMEOUT_SECONDS = 0.05
# A Windows pipe holds only 4 KB, too little for one thread's batch, so the reader waits briefly
# for the writer to refill it.
_REFILL_TIMEOUT_SECONDS = 0.001 if sys.platform == "win32" else 0

# Sizes of the sample from which the encoding is detected.
_TARGET_NON_ASCII_BYTES = 1000  # sampling stops here
_MIN_NON_ASCII_BYTES = 40  # enough for detection in nearly every case
_MAX_SAMPLE_BYTES = 20_000_000
_ASCII_BYTES = bytes(range(128))

_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # .xls and .doc
_SPREADSHEET_SIGNATURES = (_ZIP_SIGNATURE, _OLE_SIGNATURE)
_TAR_SIGNATURE = re.compile(rb".{257}ustar[\0 ]", re.DOTALL)
# The magic numbers of the file types that are most often mistaken for text.
_BINARY_SIGNATURES = {
    "a PDF": (b"%PDF-",),
    "an Excel spreadsheet, Word document or zip archive": (_ZIP_SIGNATURE,),
    "an Excel spreadsheet or Word document": (_OLE_SIGNATURE,),
    "an RTF document": (b"{\\rtf1",),
    "a Parquet table": (b"PAR1\x15",),
    "an SQLite database": (b"SQLite format 3\0",),
    "a Sogou cell dictionary": (b"\x40\x15\0\0",),
    "an image": (b"\x89PNG\r\n", b"\xff\xd8\xff"),
    "a bzip2, xz, Zstandard, 7z or RAR archive": (
        b"BZh91AY",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf",
        b"Rar!\x1a",
    ),
}


class TextFile:
    """An iterable over the lines of a file, without line endings. The path "-" is standard input.

    `encoding` is detected if it is None. `on_read` receives the byte count of each read.
    `on_bad_line` receives the error for each undecodable line; if it returns, the line is read as
    empty.
    """

    def __init__(
        self,
        path: StrPath,
        encoding: str | None = None,
        on_read: Callable[[int], object] = int,
        on_bad_line: OnBadLine = raise_error,
    ) -> None:
        self.path = path
        self.name = get_display_name(path)
        self._requested_codec = resolve_codec(encoding) if encoding else None
        self._codec = self._requested_codec  # updated by detection; None while unknown
        self._on_read = on_read
        self._on_bad_line = on_bad_line

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(split_block(block) for _, block in self.iter_blocks())

    def iter_blocks(self) -> Iterator[tuple[int, str]]:
        """Yield `(first_line_number, block)`, where `block` is the complete lines read so far.

        Each line ends in a newline. An empty block precedes each wait on an idle pipe.
        """
        for first_line_number, block in self._iter_checked_blocks(translate_newlines=True):
            yield first_line_number, normalize_block(block)

    def iter_raw_blocks(self) -> Iterator[tuple[int, str]]:
        """Yield `(first_line_number, block)` with the original line endings.

        A bad line is reported but stays in the block, marked by `UNDECODABLE`. CSV needs this,
        because a quoted cell may contain line endings and may span a bad line.
        """
        return self._iter_checked_blocks(translate_newlines=False)

    def _iter_checked_blocks(self, *, translate_newlines: bool) -> Iterator[tuple[int, str]]:
        """Yield numbered blocks without byte-order marks, and report each undecodable line."""
        for first_line_number, block in self._iter_line_blocks(translate_newlines):
            if BOM in block:  # concatenated files have several byte-order marks
                block = block.removeprefix(BOM).replace("\n" + BOM, "\n")
            if UNDECODABLE in block:
                lines = io.StringIO(block, newline="")
                for line_number, line in enumerate(lines, first_line_number):
                    if UNDECODABLE in line:
                        self._report_undecodable_line(line_number)
            yield first_line_number, block

    def _iter_line_blocks(self, translate_newlines: bool) -> Iterator[tuple[int, str]]:
        """Regroup the decoded chunks into numbered blocks that end at a line ending."""
        pending_parts: list[str] = []  # of the current, incomplete line
        pending_length = 0
        line_number = 1
        for text in self._iter_decoded_chunks(translate_newlines):
            complete_lines, newline, remainder = text.rpartition("\n" if "\n" in text else "\r")
            first_line_length = text.index(newline) if newline else len(text)
            if pending_length + first_line_length > MAX_LINE_LENGTH:
                raise InputError(
                    f"{self.name}, line {line_number}: longer than the limit of "
                    f"{MAX_LINE_LENGTH:,} "
                    "characters; break it into lines"
                )
            if newline:
                yield line_number, "".join([*pending_parts, complete_lines, newline])
                line_number += text.count(newline)
                pending_parts, pending_length = [], 0
            elif not text:  # the pipe is idle
                yield line_number, ""
            pending_parts.append(remainder)
            pending_length += len(remainder)
        if last_line := "".join(pending_parts).removeprefix(BOM):
            yield line_number, last_line + "\n"

    def _iter_decoded_chunks(self, translate_newlines: bool) -> Iterator[str]:
        """Decode the file's chunks. The codec is chosen at the first non-ASCII or NUL byte."""
        newline_decoder = io.IncrementalNewlineDecoder(None, translate_newlines)
        chunks = read_chunks(self.path, self._on_read)
        decoder = Decoder(self._requested_codec or "utf-8")
        try:
            for chunk in chunks:
                if not chunk.isascii() or b"\0" in chunk:
                    sample_chunks = _read_encoding_sample(chunk, chunks)
                    self._codec = choose_codec(_trim_sample(sample_chunks), self._requested_codec)
                    if self._codec is None or self._codec != self._requested_codec:
                        # An ambiguous file fails at its first non-ASCII line.
                        decoder = Decoder(self._codec or "ascii")
                    chunks = chain(sample_chunks, chunks)
                    break
                yield newline_decoder.decode(decoder.decode(chunk))
            for chunk in chunks:
                yield newline_decoder.decode(decoder.decode(chunk))
            if remainder := newline_decoder.decode(decoder.decode(b"", final=True), final=True):
                yield remainder
        except UnicodeError as error:  # such as requested UTF-16 without a byte-order mark
            raise InputError(f"{self.name}: not {self._codec} ({error})") from error

    def _report_undecodable_line(self, line_number: int) -> None:
        """Pass an error to `on_bad_line`, or raise it if the encoding is unknown."""
        location = f"{self.name}, line {line_number}"
        remedy = "name the file's encoding, as in --encoding gb18030 or --encoding big5"
        if self._codec is None:  # skipping would drop every line that contains Chinese
            raise InputError(f"{location}: not clearly GBK, Big5 or UTF-8; {remedy}")
        self._on_bad_line(
            InputError(f"{location}: not valid {self._codec}; repair it, or {remedy}")
        )


def split_block(block: str) -> list[str]:
    """Split `block`, in which every line ends in a newline, into lines without endings."""
    return block.split("\n")[:-1]


def normalize_block(raw_block: str) -> str:
    """Return `raw_block` with each line ending as a newline, and each undecodable line empty."""
    if "\r" not in raw_block and UNDECODABLE not in raw_block:
        return raw_block
    lines = io.StringIO(raw_block, newline=None)
    return "".join("\n" if UNDECODABLE in line else line for line in lines)


def get_display_name(path: StrPath) -> str:
    """Return the name by which messages refer to `path`."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def is_document(path: StrPath) -> bool:
    """Return whether `path` ends in one of `DOCUMENT_SUFFIXES`, in any case, or in that and .gz."""
    return get_format_suffix(path) in DOCUMENT_SUFFIXES


def is_spreadsheet(path: StrPath) -> bool:
    """Return whether `path` is a regular file with an Excel or LibreOffice signature."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_ZIP_SIGNATURE)) in _SPREADSHEET_SIGNATURES


def read_chunks(path: StrPath, on_read: Callable[[int], object]) -> Iterator[bytes]:
    """Yield the decompressed bytes of `path` as they arrive, and reject known binary formats.

    An empty chunk precedes each wait on an idle pipe. `on_read` receives the byte count of each
    read.
    """
    name = get_display_name(path)
    try:
        with _open_binary(path) as file:
            is_first_chunk = True
            for chunk in _iter_decompressed_chunks(file, on_read):
                if chunk and is_first_chunk:
                    _reject_binary_format(chunk, name)
                    is_first_chunk = False
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: damaged gzip data ({error}); copy it again") from error
    except OSError as error:
        error.filename = error.filename or name
        raise


def is_pipe_idle(pipe: BufferedReader) -> bool:
    """Return whether `pipe` stays empty and open for the idle timeout, so a read may block."""
    return not _wait_until_readable(pipe, _IDLE_TIMEOUT_SECONDS)


def read_available_bytes(pipe: BufferedReader, max_size: int) -> bytes:
    """Block until `pipe` has data, and return all that is available, up to `max_size` bytes."""
    data = bytearray(pipe.read1(max_size))
    # A terminal signals end of file only once, so this loop must not consume that signal.
    while (
        0 < len(data) < max_size
        and _wait_until_readable(pipe, _REFILL_TIMEOUT_SECONDS)
        and not pipe.isatty()
    ):
        if not (chunk := pipe.read1(max_size - len(data))):
            break
        data += chunk
    return bytes(data)


if sys.platform == "win32":
    import _winapi
    import msvcrt

    def _wait_until_readable(pipe: BufferedReader, timeout: float) -> bool:
        """Return whether `pipe` has data or ends within `timeout` seconds.

        Windows cannot wait on a pipe with a timeout, so this polls the pipe's byte count.
        """
        handle = msvcrt.get_osfhandle(pipe.fileno())
        start_time = time.perf_counter()
        try:
            while not _winapi.PeekNamedPipe(handle)[0]:
                elapsed = time.perf_counter() - start_time
                if elapsed >= timeout:
                    return False
                # Spin at first: the shortest real sleep is far longer than a busy writer needs.
                time.sleep(0 if elapsed < _REFILL_TIMEOUT_SECONDS else _REFILL_TIMEOUT_SECONDS)
        except OSError as error:  # either the pipe has ended, or the handle is a console
            return isinstance(error, BrokenPipeError)
        return True

else:
    import select

    def _wait_until_readable(pipe: BufferedReader, timeout: float) -> bool:
        """Return whether `pipe` has data or ends within `timeout` seconds."""
        poll = select.poll()
        poll.register(pipe, select.POLLIN)
        return bool(poll.poll(1000 * timeout))


def _open_binary(path: StrPath) -> contextlib.AbstractContextManager[BufferedReader]:
    """Open `path` for binary reading. Standard input stays open on exit."""
    if path == STANDARD_INPUT:
        if sys.stdin is None:
            raise InputError("standard input is closed; name a file, or pipe text in")
        return contextlib.nullcontext(cast(BufferedReader, sys.stdin.buffer))
    if Path(path).is_dir():
        raise InputError(f"{path}: is a directory, not a file; name the files in it")
    return Path(path).open("rb")


def _iter_decompressed_chunks(
    file: BufferedReader, on_read: Callable[[int], object]
) -> Iterator[bytes]:
    """Yield the chunks of `file`, gunzipped if needed, with `_IDLE_MARKER` before each wait."""
    is_regular_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    if not is_regular_file and is_pipe_idle(file):
        yield _IDLE_MARKER
    is_gzipped = file.peek(len(_GZIP_SIGNATURE)).startswith(_GZIP_SIGNATURE)
    read_chunk: Callable[[int], bytes]
    if is_gzipped:
        stream = gzip.GzipFile(fileobj=file)
        # On a pipe, `read` would block until a full chunk has arrived.
        read_chunk = stream.read if is_regular_file else stream.read1
    else:
        read_chunk = file.read if is_regular_file else partial(read_available_bytes, file)
    reported_offset = 0
    while chunk := read_chunk(_CHUNK_SIZE):
        offset = file.tell() if is_regular_file else reported_offset + len(chunk)
        on_read(offset - reported_offset)
        reported_offset = offset
        yield chunk
        if not is_regular_file and is_pipe_idle(file):
            yield _IDLE_MARKER


def _reject_binary_format(first_chunk: bytes, name: str) -> None:
    """Raise `InputError` for the file `name` if `first_chunk` has a binary format's signature."""
    file_types = [
        file_type
        for file_type, signatures in _BINARY_SIGNATURES.items()
        if first_chunk.startswith(signatures)
    ]
    if _TAR_SIGNATURE.match(first_chunk):
        file_types.append("a tar archive")
    if file_types:
        remedy = "save or unpack it as plain text"
        if first_chunk.startswith(_SPREADSHEET_SIGNATURES):
            remedy += ", or give a spreadsheet by its path, not a pipe, and its column by --field"
        raise InputError(f"{name}: is {file_types[0]}, not text; {remedy}")


def _read_encoding_sample(first_chunk: bytes, later_chunks: Iterable[bytes]) -> list[bytes]:
    """Return `first_chunk` and enough of `later_chunks` to detect the encoding.

    Sampling stops early if a pipe is idle after a complete line, since its writer may be waiting
    for that line's output.
    """
    if is_utf8_chinese(first_chunk):
        return [first_chunk]
    sample_chunks = []
    byte_count = non_ascii_count = 0
    is_line_complete = False
    for chunk in chain([first_chunk], later_chunks):
        sample_chunks.append(chunk)
        if chunk != _IDLE_MARKER:
            byte_count += len(chunk)
            non_ascii_count += _count_non_ascii_bytes(chunk)
            is_line_complete = chunk.rstrip(b"\0").endswith((b"\n", b"\r"))
        is_sufficient = non_ascii_count >= _TARGET_NON_ASCII_BYTES and (
            b"\n" in chunk or b"\r" in chunk
        )
        is_writer_waiting = chunk == _IDLE_MARKER and is_line_complete
        if is_sufficient or is_writer_waiting or byte_count >= _MAX_SAMPLE_BYTES:
            break
    return sample_chunks


def _trim_sample(sample_chunks: list[bytes]) -> bytes:
    """Join `sample_chunks`, and drop an incomplete last line if enough non-ASCII bytes remain.

    That line may end in the middle of a character, which would mislead encoding detection.
    """
    sample = b"".join(sample_chunks)
    last_line_start = max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1
    complete_lines = sample[:last_line_start]
    if _count_non_ascii_bytes(complete_lines) >= _MIN_NON_ASCII_BYTES:
        return complete_lines
    return sample


def _count_non_ascii_bytes(data: bytes) -> int:
    """Return the number of bytes in `data` that are above 127."""
    return len(data.translate(None, delete=_ASCII_BYTES))
