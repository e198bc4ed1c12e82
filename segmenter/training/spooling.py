"""Spooling to a temporary file, so that several passes need neither memory nor a second read."""

import contextlib
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, Generic, TypeVar

from segmenter.concurrency import iter_batches
from segmenter.errors import InputError

Item = TypeVar("Item")
ChunkReader = Callable[[], Iterable[str]]  # each call returns the same chunks

EMPTY_TEXTS_MESSAGE = "texts is empty or only whitespace; give some Chinese to learn from"

# In characters. Forward-backward needs about a kilobyte of memory per character of a chunk.
_TARGET_CHUNK_LENGTH = 1 << 16
_MAX_CHUNK_LENGTH = 2 * _TARGET_CHUNK_LENGTH


class Spool(Generic[Item]):
    """An append-only sequence that is stored in `file`. Its length gives a progress bar a total."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: list[int] = []

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Item]:
        for offset in self._offsets:
            self._file.seek(offset)
            yield pickle.load(self._file)

    def append(self, item: Item) -> None:
        """Write `item` to the end of the file."""
        self._offsets.append(self._file.seek(0, os.SEEK_END))
        pickle.dump(item, self._file)

    def append_each(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield each of `items` after appending it."""
        for item in items:
            self.append(item)
            yield item


def iter_chunks(texts: Iterable[str]) -> Iterator[str]:
    """Join `texts` with newlines, and yield the result in chunks of bounded length."""
    if isinstance(texts, str | os.PathLike):
        raise TypeError(
            f"texts must be an iterable of strings, got one {type(texts).__name__}; "
            "pass a list, or an open file"
        )
    for batch in iter_batches(texts, _TARGET_CHUNK_LENGTH):
        joined = "\n".join(batch)
        for start in range(0, len(joined), _MAX_CHUNK_LENGTH):
            yield joined[start : start + _MAX_CHUNK_LENGTH]


@contextlib.contextmanager
def open_spool() -> Iterator[Spool[Any]]:
    """Yield an empty `Spool`, whose file is deleted on exit."""
    with tempfile.TemporaryFile() as file:
        yield Spool(file)


@contextlib.contextmanager
def spool_texts(texts: Iterable[str]) -> Iterator[ChunkReader]:
    """Read `texts` once into a temporary file, and yield a function that returns its chunks."""
    with open_spool() as spool:
        for chunk in iter_chunks(texts):
            if not chunk.isspace():
                spool.append(chunk)
        if not spool:
            raise InputError(EMPTY_TEXTS_MESSAGE)
        yield lambda: spool
