"""Segmentation and training on Apache Spark, with the same code as on one machine.

Statistics are computed per partition and returned as task results, which Spark collects
exactly once. Accumulators would count a retried task twice.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.utils import is_remote

from segmenter.api.segmenter import Segmenter
from segmenter.errors import InputError
from segmenter.files import StrPath
from segmenter.files.corpus import SAMPLE_SIZE, Sentence, check_segmented, iter_word_lists
from segmenter.model.model import Model
from segmenter.text.normalization import load_default_fold, replace_word_radicals
from segmenter.training import counting, unsupervised
from segmenter.training.spooling import iter_chunks

if TYPE_CHECKING:
    from pyspark import RDD  # which a client of Spark Connect may lack

Statistics = TypeVar("Statistics")
ColumnFunction = Callable[[Column | str], Column]


def cut_udf(segmenter: Segmenter | None = None, *, search: bool = False) -> ColumnFunction:
    """Create a Spark column function that segments text.

    Parameters
    ----------
    segmenter : Segmenter, optional
        The segmenter to send to the executors. The default uses the bundled model.
    search : bool, default False
        Return the overlapping words of `Segmenter.cut_for_search`.

    Returns
    -------
    callable
        A function from a string column, or its name, to an `array<string>` column. Null stays
        null, and a number or a date is segmented as its text.
    """
    return _build_column_function(segmenter, "array<string>", search=search)


def tag_udf(segmenter: Segmenter | None = None) -> ColumnFunction:
    """Create a Spark column function that segments and tags text.

    Parameters
    ----------
    segmenter : Segmenter, optional
        The segmenter to send to the executors. The default uses the bundled model.

    Returns
    -------
    callable
        A function from a string column, or its name, to an `array<struct<word, tag>>` column.
        Null stays null.

    Raises
    ------
    ModelError
        If the model has no tagger.
    """
    (segmenter or Segmenter()).tag("")  # a model without tags fails here, not in a task
    return _build_column_function(segmenter, "array<struct<word: string, tag: string>>", tags=True)


def _build_column_function(
    segmenter: Segmenter | None, result_type: str, **options: bool
) -> ColumnFunction:
    """Wrap `segmenter.cut_arrow(..., **options)` in a vectorized UDF of `result_type`."""
    shared = _broadcast_segmenter(segmenter)

    def segment_array(texts: pa.Array) -> pa.Array:
        return (shared.value or Segmenter()).cut_arrow(texts, **options)

    def segment_series(texts: pd.Series) -> pd.Series:
        return segment_array(pa.array(texts, pa.binary())).to_pandas()

    udfs: Any = functions  # its stubs lack the form that it recommends, which reads the type hints
    if hasattr(udfs, "arrow_udf"):  # from Spark 4.1
        udf = udfs.arrow_udf(segment_array, result_type)
    else:
        udf = udfs.pandas_udf(segment_series, result_type)

    def apply_udf(column: Column | str) -> Column:
        # `concat` converts a number or a date to its text, and leaves strings and bytes unchanged.
        # Unlike a cast to string, it does not turn an array or a struct into text.
        texts = functions.concat(column)
        # As strings, one row of invalid UTF-8 would fail on its way into Python.
        return udf(texts.cast("binary"))

    return apply_udf


class _InlineValue(NamedTuple):
    """A substitute for a broadcast variable, which Spark Connect lacks. The UDF pickles it."""

    value: Segmenter | None


def _broadcast_segmenter(segmenter: Segmenter | None) -> Any:
    """Return a holder whose `value` on the executors is `segmenter`. None needs no broadcast."""
    if segmenter is None or is_remote():
        return _InlineValue(segmenter)
    return SparkSession.active().sparkContext.broadcast(segmenter)


def train(
    sentences: "DataFrame | RDD[Any]",
    order: int = 3,
    *,
    smoothing: float = counting.DEFAULT_SMOOTHING,
) -> Model:
    """Train a model by counting a distributed corpus.

    Parameters
    ----------
    sentences : DataFrame or RDD
        One column, in which each row is a list of words or a string of words separated by
        spaces. Nulls are skipped.
    order : int, default 3
        The number of symbols in the longest n-gram: 1, 2 or 3.
    smoothing : float, default 0.5
        The pseudo-count for additive smoothing.

    Returns
    -------
    Model
        A model that is byte-identical to the result of `segmenter.train`.

    Raises
    ------
    InputError
        If an argument is out of range, or the session uses Spark Connect.
    ValueError
        If a data frame has more than one column.
    """
    counting.validate_settings(order, smoothing)
    rows, fold = _to_rdd(sentences), load_default_fold()
    check_segmented(
        rows.mapPartitions(iter_word_lists).filter(lambda words: len(words) > 0).take(SAMPLE_SIZE),
        "the corpus",
    )

    def count_partition(
        partition: Iterable[Sentence], fold: dict[str, str]
    ) -> counting.CorpusCounts:
        word_lists = map(replace_word_radicals, iter_word_lists(partition))
        return counting.count_corpus(word_lists, order, fold)

    return counting.build_counted_model(
        _map_reduce(rows, count_partition, fold, counting.CorpusCounts.merge), fold, smoothing
    )


def train_unsupervised(
    texts: "DataFrame | RDD[str]",
    order: int = unsupervised.DEFAULT_ORDER,
    *,
    smoothing: float = counting.DEFAULT_SMOOTHING,
    base: Model | StrPath | None = None,
    iterations: int = unsupervised.DEFAULT_ITERATIONS,
) -> Model:
    """Train a model on distributed unlabelled text, with Baum-Welch.

    Parameters
    ----------
    texts : DataFrame or RDD
        One column of strings, which each iteration reads once. Nulls are skipped.
    order : int, default 2
        The number of symbols in the longest n-gram: 1, 2 or 3.
    smoothing : float, default 0.5
        The pseudo-count for additive smoothing.
    base : Model or path, optional
        The model to start from.
    iterations : int, default 5
        The maximum number of iterations.

    Returns
    -------
    Model
        The result of `segmenter.train_unsupervised`, up to floating-point rounding.

    Raises
    ------
    InputError
        If an argument is out of range, or the session uses Spark Connect.
    ValueError
        If a data frame has more than one column.
    """
    run_pass = partial(_map_reduce, _to_rdd(texts).mapPartitions(iter_chunks))
    return unsupervised.run_baum_welch(run_pass, order, smoothing, base, iterations)


def _to_rdd(data: "DataFrame | RDD[Any]") -> "RDD[Any]":
    """Return the non-null values of `data` as an RDD with at least one partition."""
    if is_remote():
        raise InputError("training needs RDDs, which Spark Connect lacks; use a classic session")
    if isinstance(data, DataFrame):
        if len(data.columns) != 1:
            raise ValueError(f"the data frame must have one column; select it from {data.columns}")
        data = data.rdd.map(lambda row: row[0])
    rows = data.filter(lambda row: row is not None)
    return rows if rows.getNumPartitions() else rows.repartition(1)


def _map_reduce(
    rows: "RDD[Any]",
    map_partition: Callable[[Iterable[Any], Any], Statistics],
    shared: Any,
    merge: Callable[[Statistics, Statistics], Statistics],
) -> Statistics:
    """Apply `map_partition(partition, shared)` to `rows`, and reduce the results with `merge`."""
    broadcast = rows.context.broadcast(shared)
    try:
        results = rows.mapPartitions(lambda partition: [map_partition(partition, broadcast.value)])
        return results.treeReduce(merge, depth=3)
    finally:
        broadcast.destroy()
