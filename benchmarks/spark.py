"""Speed of the Spark UDF, on two executor processes with one core each."""

import os
import pickle
import sys
from functools import partial

import pandas as pd
import pyarrow as pa
import rjieba
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import segmenter
from benchmarks.harness import Bench, print_table, time_interleaved
from segmenter.integrations import spark as distributed


def run_section(bench: Bench) -> None:
    """Start a local Spark cluster and print the Spark table."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ["SPARK_WORKER_DIR"] = str(bench.scratch_directory)
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(
        "spark.log.level", "OFF"
    )
    with (
        builder.config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate() as session
    ):
        _print_measurements(bench, session)


def _print_measurements(bench: Bench, session: SparkSession) -> None:
    """Print the speed and correctness of `cut_udf` in `session`, and the size of `Counts`."""
    path = bench.data_directory / "open/raw/laws.txt"
    frame = session.read.text(str(path)).repartition(2).cache()
    hmmseg_udf = distributed.cut_udf()
    results = frame.select("value", hmmseg_udf("value")).toLocalIterator()
    mismatch_count = sum(words != segmenter.cut(text) for text, words in results)

    @sql.pandas_udf("array<string>")
    def cut_with_rjieba(texts: pd.Series) -> pd.Series:
        return texts.map(rjieba.cut)

    @sql.arrow_udf("array<string>")
    def split_on_spaces(texts: pa.Array) -> pa.Array:
        return pa.compute.split_pattern(texts, " ")

    word_segmenter = segmenter.Segmenter()
    segmented_text = word_segmenter.cut_joined(path.read_text("utf-8"))
    (bench.scratch_directory / "cut.txt").write_text(segmented_text, "utf-8")
    segmented_frame = (
        session.read.text(str(bench.scratch_directory / "cut.txt")).repartition(2).cache()
    )
    queries = {
        "`cut_udf`": frame.select(sql.sum(sql.size(hmmseg_udf("value")))),
        "a pandas UDF over rjieba": frame.select(sql.sum(sql.size(cut_with_rjieba("value")))),
        "Spark's share: an Arrow UDF that splits text already cut": segmented_frame.select(
            sql.sum(sql.size(split_on_spaces("value")))
        ),
    }
    # Collecting the same frame again would reuse its finished stages.
    jobs = {
        name: partial(lambda query: query.select("*").collect(), query)
        for name, query in queries.items()
    }
    jobs["`train`, on the text already cut"] = partial(distributed.train, segmented_frame)
    time_interleaved(jobs, round_count=1)
    timings = time_interleaved(jobs, round_count=5)
    megabytes = path.stat().st_size / 1e6
    rows = [
        [name, f"{timing.median:.2f} s, {megabytes / timing.median / 2:.1f} MB/s a core", ""]
        for name, timing in timings.items()
    ]
    speedup, formatted_speedup = timings["`cut_udf`"].compute_speedup(
        timings["a pandas UDF over rjieba"]
    )
    rows.append(
        [
            "`cut_udf` over the pandas UDF",
            formatted_speedup,
            bench.check_target("Spark", speedup, minimum=2.5),
        ]
    )
    rows.append(
        [
            "lines that differ from `cut`",
            mismatch_count,
            bench.check_target("Spark's words", mismatch_count, maximum=0),
        ]
    )
    corpus = bench.read_gold("pd98-train")
    for part in (corpus[::10], corpus):
        counts = segmenter.train(part).counts
        size = f"{len(counts.events.keys):,} n-grams, {len(pickle.dumps(counts)) / 1e6:.1f} MB"
        rows.append([f"statistics of {counts.word_count:,.0f} words of pd98-train", size, ""])
    print_table("Spark, on laws.txt", ["", "", "target"], rows)
