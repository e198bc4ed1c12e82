import os
import subprocess
import sys

import numpy as np
import pyspark
import pytest
from pyspark import TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

import segmenter
from segmenter.integrations import spark as distributed


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ["SPARK_WORKER_DIR"] = str(tmp_path_factory.mktemp("spark"))
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .getOrCreate()
    )
    yield session
    session.stop()


def inject_task_failure(rows, marker):
    """Make the first attempt at partition 1 fail, after it has yielded all its rows."""

    def iter_then_fail(partition):
        yield from partition
        context = TaskContext.get()
        if context.partitionId() == 1 and context.attemptNumber() == 0:
            marker.touch()
            raise RuntimeError("a planned failure")

    return rows.mapPartitions(iter_then_fail)


def test_cut_udf_equals_cut(spark, model):
    custom = segmenter.Segmenter(model, user_words=["的程"])
    texts = ["我是电视台的程序员 😄", None, "", "研究生命"] * 3
    frame = spark.createDataFrame([(text,) for text in texts], "text string")
    cut = frame.select(distributed.cut_udf(custom)("text").alias("words"))
    assert cut.dtypes == [("words", "array<string>")]
    assert [row.words for row in cut.collect()] == [t if t is None else custom(t) for t in texts]


def test_cut_udf_replaces_invalid_utf8(spark):
    frame = spark.createDataFrame([(b"\xff" + "你好".encode(),), ("你好".encode(),)], "data binary")
    cut = frame.select(distributed.cut_udf()(frame.data.cast("string")))
    assert [row[0] for row in cut.collect()] == [["\ufffd", "你好"], ["你好"]]


@pytest.mark.parametrize("ansi_enabled", ["false", "true"])
def test_cut_udf_segments_text_of_non_string_column(spark, ansi_enabled):
    original_setting = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", ansi_enabled)
    try:
        frame = spark.sql("SELECT 12345, 7L, 1.5D, true, X'E4BDA0FF', CAST(NULL AS INT), NULL")
        frame = frame.toDF(*"abcdefg")
        [row] = frame.select(*map(distributed.cut_udf(), frame.columns)).collect()
        assert list(row) == [["12345"], ["7"], ["1.5"], ["true"], ["你", "\ufffd"], None, None]
        with pytest.raises(AnalysisException, match="ARRAY<STRING>"):
            spark.sql("SELECT array('你好') AS words").select(distributed.cut_udf()("words"))
    finally:
        spark.conf.set("spark.sql.ansi.enabled", original_setting)


def test_tag_udf_equals_tag(spark):
    frame = spark.createDataFrame([("这项研究",), (None,)], "text string")
    tagged, null = frame.select(distributed.tag_udf()("text").alias("tags")).collect()
    assert [(item.word, item.tag) for item in tagged.tags] == segmenter.tag("这项研究")
    assert null.tags is None


def test_tag_udf_rejects_model_without_tagger(spark, model):
    with pytest.raises(segmenter.ModelError, match="no part-of-speech tags"):
        distributed.tag_udf(segmenter.Segmenter(model))


@pytest.mark.skipif(pyspark.__version__ < "4", reason="the Connect server is a separate download")
def test_udfs_work_with_spark_connect(spark, tmp_path):
    """This runs in a subprocess, since one process cannot have both types of Spark session."""
    code = """
import segmenter
from pyspark.sql import SparkSession
from segmenter.integrations.spark import cut_udf, tag_udf, train
builder = SparkSession.builder.remote("local[1]").config("spark.ui.enabled", "false")
session = builder.config("spark.connect.grpc.binding.address", "127.0.0.1").getOrCreate()
session.conf.set("spark.sql.ansi.enabled", "false")
frame = session.createDataFrame([("青禾科技的", 12345)], "text string, number int")
cut = cut_udf(segmenter.Segmenter(user_words=["青禾科技"]))
[(words, digits, tags)] = frame.select(cut("text"), cut("number"), tag_udf()(frame.text)).collect()
try:
    train(frame.select("text"))
except segmenter.InputError as error:
    print(words, digits, tags[-1].tag, "classic session" in str(error))"""
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code], cwd=tmp_path)
    assert printed.decode().endswith("['青禾科技', '的'] ['12345'] uj True\n")


def test_train_is_byte_identical_after_task_retry(spark, sentences, tmp_path):
    corpus = sentences * 40
    rows = spark.sparkContext.parallelize([*corpus, None], 2)
    rows = inject_task_failure(rows, tmp_path / "failed").union(
        spark.sparkContext.parallelize([], 1)
    )
    assert distributed.train(rows).to_bytes() == segmenter.train(corpus).to_bytes()
    assert (tmp_path / "failed").exists()
    frame = spark.createDataFrame([(" ".join(words),) for words in sentences], "line string")
    assert distributed.train(frame, 1).to_bytes() == segmenter.train(sentences, 1).to_bytes()


@pytest.mark.parametrize("order", [1, 2])
def test_train_unsupervised_matches_local_training(spark, sentences, tmp_path, order):
    texts = list(map("".join, sentences))
    rows = inject_task_failure(spark.sparkContext.parallelize(texts, 3), tmp_path / "failed")
    cluster_model = distributed.train_unsupervised(rows, order, iterations=2)
    local_model = segmenter.train_unsupervised(texts, order, iterations=2)
    assert (tmp_path / "failed").exists()
    assert cluster_model.history[0]["log_likelihoods"] == pytest.approx(
        local_model.history[0]["log_likelihoods"]
    )
    assert np.allclose(cluster_model.compute_rows().values, local_model.compute_rows().values)
