"""`CompiledModel`, the lazily built tables of a model, and how it is loaded and pickled."""

import copyreg
import functools
import sys
from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from segmenter.bundled import MODEL_0_1_0_FINGERPRINT, MODEL_0_1_0_PATH, TAGGER_PATH
from segmenter.concurrency import LOAD_LOCK, lazy_property
from segmenter.errors import ModelError
from segmenter.files import StrPath
from segmenter.model import prebuilt
from segmenter.model.source import (
    BUNDLED_NAME,
    BundledSource,
    FileSource,
    MemorySource,
    ModelSource,
    PackagedSource,
    compute_sha256,
    get_bundled_fingerprint,
    read_model_file,
)
from segmenter.model.table_kernel import ScoreTable, ScoreTableSections
from segmenter.model.vocabulary import LearnedWords, unpack_learned_words
from segmenter.native.buffers import unpack_sections
from segmenter.pickle_compat import pickle_as_top_level

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from segmenter.model.model import Model
    from segmenter.model.ngrams import Sparse

ModelLike: TypeAlias = "Model | StrPath | CompiledModel | None"
Derived = TypeVar("Derived")

# The modules that pickle the tasks of process pools: Python's, datasets' and joblib's.
_TASK_PICKLER_MODULES = (
    "multiprocessing.reduction",
    "multiprocess.reduction",
    "joblib.externals.loky.backend.reduction",
)
_MAX_UNPICKLED_MODELS = 4


class CompiledModel:
    """The tables of the model that `source` provides. Each is built on first use."""

    def __init__(self, source: ModelSource) -> None:
        self.source = source
        self._derived: dict[object, Any] = {}  # builder function -> its result
        # A model that differs from this one only in its learned words, and lends it its tables.
        self._base: CompiledModel | None = None
        if isinstance(source, MemorySource):
            base = source.model.compiled_base
            if base and source.model.has_same_tables(base.model):
                self._base = base
            self.model = source.model
            self.learned_words = source.model.own_words

    @classmethod
    def load(cls, model: ModelLike) -> "CompiledModel":
        """Return the compiled form of a `Model` or a path; None selects the bundled model."""
        if isinstance(model, CompiledModel):
            return model
        if model is None or model == BUNDLED_NAME:
            return _get_bundled_model()
        if isinstance(model, str | PathLike):
            return cls(FileSource(read_model_file(model), str(model)))
        from segmenter.model.model import Model

        if not isinstance(model, Model):
            raise TypeError(f"model must be a Model or a path, got {type(model).__name__}")
        return cls(MemorySource(model))

    @lazy_property
    def table(self) -> ScoreTable:
        """The scores and the vocabulary, in the form that the decoder reads."""
        return ScoreTable(self._sections)

    @lazy_property
    def learned_words(self) -> LearnedWords:
        """The words that the model keeps whole."""
        return unpack_learned_words(self._sections.learned_words)

    @lazy_property
    def model(self) -> "Model":
        """The parsed model, including its tagger."""
        return self.source.load_model(tags=True)

    @lazy_property
    def log_probabilities(self) -> "Sparse":
        """The score rows of the counted HMM alone, which unlike the weights are normalized."""
        from segmenter.model.smoothing import estimate_log_probabilities

        return estimate_log_probabilities(self.model.counts, self.model.smoothing)

    @lazy_property
    def alphabet(self) -> "NDArray[np.uint32]":
        """The alphabet that encodes text for `model.compute_rows()`; `table` uses symbol IDs."""
        from segmenter.text.alphabet import build_alphabet

        return build_alphabet(self.model.fold)

    def get_or_build(self, build: Callable[["CompiledModel"], Derived]) -> Derived:
        """Return `build(self)`, such as a feature's table, calling each `build` only once."""
        if self._base:
            return self._base.get_or_build(build)
        if build not in self._derived:
            with LOAD_LOCK:
                if build not in self._derived:
                    self._derived[build] = build(self)
        return self._derived[build]

    def load_table_buffer(
        self, table_name: str, compile_table: Callable[[], memoryview], cache_key: str | None = None
    ) -> memoryview:
        """Return the result of `compile_table`, through the cache if `source` allows caching."""
        return self.source.load_table_buffer(table_name, compile_table, cache_key)

    @property
    def name(self) -> str:
        """The name of the model in messages."""
        return self.source.name

    @property
    def data(self) -> bytes:
        """The contents of the model file."""
        return self.source.data

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the model file."""
        return self.source.fingerprint

    @property
    def tagger_data(self) -> bytes | None:
        """The contents of the separate tagger file, if there is one."""
        return self.source.tagger_data

    @property
    def tagger_fingerprint(self) -> str | None:
        """The SHA-256 of the separate tagger file, if there is one."""
        return self.source.tagger_fingerprint

    @property
    def is_bundled(self) -> bool:
        """Whether this is the bundled model."""
        return isinstance(self.source, BundledSource)

    @property
    def is_from_file(self) -> bool:
        """Whether the model was loaded from a file rather than given as a `Model`."""
        return not isinstance(self.source, MemorySource)

    @property
    def has_bundled_tagger(self) -> bool:
        """Whether the tagger is the bundled one."""
        return isinstance(self.source, PackagedSource)

    @property
    def is_prebuilt(self) -> bool:
        """Whether the score table ships with the package."""
        return isinstance(self.source, PackagedSource) and prebuilt.is_usable()

    @lazy_property
    def _sections(self) -> ScoreTableSections:
        """The buffers of the score table: shared, prebuilt, cached or compiled, in that order."""
        if self._base:
            return self._base._sections
        if sections := self.source.load_prebuilt_sections():
            return sections
        buffer = self.source.load_score_table_buffer(self._compile)
        return unpack_sections(ScoreTableSections, buffer)

    def _compile(self) -> memoryview:
        """Compile the score table, without parsing the tagger or retaining the parsed model."""
        from segmenter.model.compiler import compile_table

        return compile_table(self.source.load_model(tags=False))


def load_model_0_1_0() -> CompiledModel:
    """Load the model that release 0.1.0 bundled."""
    with LOAD_LOCK:
        import gzip
        import lzma

    json_text = lzma.decompress(MODEL_0_1_0_PATH.read_bytes())
    # Compress it again, because a new pickle of this model includes these bytes.
    return CompiledModel(FileSource(gzip.compress(json_text, compresslevel=1, mtime=0)))


def restore_compiled_model(data: bytes, tagger_data: bytes | None) -> CompiledModel:
    """Return the model whose `data` and `tagger_data` were stored, by any release."""
    return _unpickle(compute_sha256(data), data, tagger_data)


@functools.cache
def _get_bundled_model() -> CompiledModel:
    """Return the process-wide instance of the bundled model."""
    return CompiledModel(BundledSource())


def _reduce_for_storage(compiled: CompiledModel) -> tuple[Any, ...]:
    """Pickle `compiled` with its files, so that a release with another bundled model can load it.

    Also register `_reduce_for_worker` with the process pools that are in use, for their later
    tasks. That cannot be done at import time, because importing the pools is slow.
    """
    for module_name in _TASK_PICKLER_MODULES:
        if module_name in sys.modules:
            sys.modules[module_name].register(CompiledModel, _reduce_for_worker)
    source = compiled.source
    return _unpickle, (source.fingerprint, source.data, source.tagger_data)


def _reduce_for_worker(compiled: CompiledModel) -> tuple[Any, ...]:
    """Pickle `compiled` for a pool's worker, omitting the bundled files that it already has."""
    source = compiled.source
    if isinstance(source, BundledSource):
        return _unpickle, (source.fingerprint, None, None)
    return _unpickle, (source.fingerprint, source.data, source.tagger_data)


@pickle_as_top_level
def _unpickle(
    fingerprint: str, data: bytes | None, tagger_data: bytes | None = None
) -> CompiledModel:
    """Return the pickled model, reusing a recent instance: a worker receives it with every task."""
    cache_cell = _get_unpickle_cache_cell(fingerprint, tagger_data)
    if not cache_cell:
        cache_cell.append(_resolve_pickled_model(fingerprint, data, tagger_data))
    return cache_cell[0]


@functools.lru_cache(maxsize=_MAX_UNPICKLED_MODELS)
def _get_unpickle_cache_cell(fingerprint: str, tagger_data: bytes | None) -> list[CompiledModel]:
    """Return the cache cell of the model with `fingerprint`: a list that is initially empty."""
    return []


def _resolve_pickled_model(
    fingerprint: str, data: bytes | None, tagger_data: bytes | None
) -> CompiledModel:
    """Return the packaged model that has `fingerprint`, or else the model in `data`.

    `data` is None in the task of a process pool, and in a pickle of release 0.1.0.
    """
    if fingerprint == get_bundled_fingerprint() and (
        tagger_data is None or tagger_data == read_model_file(TAGGER_PATH)
    ):
        return _get_bundled_model()
    if data is None and fingerprint == MODEL_0_1_0_FINGERPRINT:
        return load_model_0_1_0()
    if data is None or fingerprint != compute_sha256(data):
        raise ModelError(
            "this segmenter was pickled with a model that is damaged or not found here; "
            "pickle it again, with the same version of hmmseg on both sides"
        )
    return CompiledModel(FileSource(data, tagger_data=tagger_data))


copyreg.pickle(CompiledModel, _reduce_for_storage)
