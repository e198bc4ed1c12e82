"""Model sources: where a model's bytes come from, and how its tables are identified and cached.

This module does not import NumPy, so that a start with a prebuilt or cached table is fast.
"""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from segmenter.bundled import MODEL_PATH, TAGGER_PATH
from segmenter.concurrency import LOAD_LOCK, lazy_property
from segmenter.errors import ModelError
from segmenter.files import StrPath
from segmenter.model import prebuilt
from segmenter.model.table_kernel import ScoreTableSections
from segmenter.native.cache import load_or_compile_table

if TYPE_CHECKING:
    from segmenter.model.model import Model

BUNDLED_NAME = "bundled"  # accepted wherever the path of a model is
DEFAULT_MODEL_NAME = "the model"  # in error messages, for a model without a path
SCORE_TABLE_NAME = "cuts"  # part of the name of its cache file
MAX_MODEL_BYTES = 1 << 30  # before or after decompression; about forty million n-grams
SIZE_LIMIT_MESSAGE = (
    f"uncompressed model size must be <= {MAX_MODEL_BYTES >> 20:,} MiB; "
    "train with --max-rows for a smaller model"
)


class ModelSource(ABC):
    """The origin of a model: its name, its files and their fingerprints."""

    name = DEFAULT_MODEL_NAME  # the prefix of error messages

    @lazy_property
    def data(self) -> bytes:
        """The contents of the model file."""
        return self._read_data()

    @lazy_property
    def fingerprint(self) -> str:
        """The SHA-256 of `data`."""
        return compute_sha256(self.data)

    @property
    def tagger_data(self) -> bytes | None:
        """The contents of a separate tagger file; None if any tagger is part of `data`."""
        return None

    @property
    def tagger_fingerprint(self) -> str | None:
        """The SHA-256 of `tagger_data`; None if there is no separate tagger file."""
        return compute_sha256(data) if (data := self.tagger_data) else None

    def load_model(self, *, tags: bool) -> "Model":
        """Parse and return the model. If `tags` is false, its tagger may be omitted."""
        from segmenter.model.model import Model

        return Model.from_bytes(self.data, self.name, tags=tags, tagger_data=self.tagger_data)

    def load_prebuilt_sections(self) -> ScoreTableSections | None:
        """Return the score table that the package ships for this model, or None if it has none."""
        return None

    def load_table_buffer(
        self, table_name: str, compile_table: Callable[[], memoryview], cache_key: str | None = None
    ) -> memoryview:
        """Return the table `table_name` from the cache, calling `compile_table` on a miss.

        `cache_key` is the SHA-256 of the table's inputs, and defaults to `fingerprint`.
        """
        return load_or_compile_table(cache_key or self.fingerprint, table_name, compile_table)

    def load_score_table_buffer(self, compile_table: Callable[[], memoryview]) -> memoryview:
        """Return the score table from the cache, calling `compile_table` on a miss."""
        return self.load_table_buffer(SCORE_TABLE_NAME, compile_table)

    @abstractmethod
    def _read_data(self) -> bytes:
        """Read or generate the contents of the model file."""


class FileSource(ModelSource):
    """The contents of a model file, and of its tagger file if that is separate."""

    def __init__(
        self, data: bytes, name: str = DEFAULT_MODEL_NAME, tagger_data: bytes | None = None
    ) -> None:
        self.name = name
        self._data = data
        self._tagger_data = tagger_data

    @property
    def tagger_data(self) -> bytes | None:
        """The contents of the tagger file, if one was given."""
        return self._tagger_data

    def _read_data(self) -> bytes:
        return self._data


class MemorySource(ModelSource):
    """A `Model` object. It is serialized only on demand, and its tables are never cached."""

    def __init__(self, model: "Model") -> None:
        self.model = model

    def load_model(self, *, tags: bool) -> "Model":
        """Return the `Model` itself, regardless of `tags`."""
        return self.model

    def load_table_buffer(
        self, table_name: str, compile_table: Callable[[], memoryview], cache_key: str | None = None
    ) -> memoryview:
        """Return `compile_table()`, bypassing the cache."""
        return compile_table()

    def _read_data(self) -> bytes:
        return self.model.to_bytes()


class PackagedSource(ModelSource):
    """A model that ships in the package, with the bundled tagger and a prebuilt score table."""

    prebuilt_variant: str | None = None  # the argument of `prebuilt.load_sections`

    @property
    def tagger_data(self) -> bytes:
        """The contents of the bundled tagger file, read on each access to save memory."""
        return read_model_file(TAGGER_PATH)

    def load_prebuilt_sections(self) -> ScoreTableSections | None:
        """Return the prebuilt score table, or None if its files are missing or stale."""
        return prebuilt.load_sections(self.prebuilt_variant) if prebuilt.is_usable() else None


class BundledSource(PackagedSource):
    """The bundled model. Most processes never read its file, which is several megabytes."""

    name = BUNDLED_NAME

    @lazy_property
    def fingerprint(self) -> str:
        """The SHA-256 of the bundled model file, computed without retaining `data`."""
        return get_bundled_fingerprint()

    def _read_data(self) -> bytes:
        return read_model_file(BUNDLED_NAME)


def read_model_file(path: StrPath) -> bytes:
    """Return the undecoded contents of the file at `path`, which may be BUNDLED_NAME."""
    file: Path = MODEL_PATH if path == BUNDLED_NAME else Path(path)
    try:
        # A character device, such as /dev/zero, reports size 0 and may never end.
        if file.stat().st_size > MAX_MODEL_BYTES or file.is_char_device():
            raise ModelError(f"{path}: too large: {SIZE_LIMIT_MESSAGE}")
        return file.read_bytes()
    except OSError as error:
        raise ModelError(
            f"{path}: cannot read the model ({error.strerror}); "
            "check the path, or make one with `hmmseg train`"
        ) from error


@contextlib.contextmanager
def prefix_model_errors(name: str) -> Iterator[None]:
    """Prefix `name` to the message of any `ModelError` raised in the `with` block."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from error.__cause__


def compute_sha256(data: bytes) -> str:
    """Return the SHA-256 of `data` in hexadecimal, as `sha256sum` prints it."""
    with LOAD_LOCK:
        import hashlib  # slow to import, and a start with the prebuilt table does not need it

    return hashlib.sha256(data).hexdigest()


@functools.cache
def get_bundled_fingerprint() -> str:
    """Return the SHA-256 of the bundled model file."""
    return compute_sha256(MODEL_PATH.read_bytes())
