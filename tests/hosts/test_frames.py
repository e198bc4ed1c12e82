import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import segmenter
from segmenter import Segmenter

TEXTS = ["我是电视台的程序员 😄", None, "", "研究生命\né"]


def cut_rows(custom):
    return [text if text is None else custom.cut(text) for text in TEXTS]


def test_cut_arrow_accepts_view_and_dictionary_arrays(bundled):
    for column in (pa.array(TEXTS, pa.string_view()), pa.array(TEXTS).dictionary_encode()):
        assert bundled.cut_arrow(column).to_pylist() == cut_rows(bundled)


@pytest.mark.parametrize(
    "build_column",
    [
        pd.Series,
        lambda texts: pd.Series(texts, dtype=object),
        lambda texts: pd.Series(texts, dtype="category"),
        pl.Series,
        lambda texts: pl.Series(texts, dtype=pl.Categorical),
        lambda texts: datasets.Dataset.from_dict({"t": texts}).with_format("arrow")["t"],
        lambda texts: datasets.Dataset.from_dict({"t": texts})["t"],
        list,
    ],
)
def test_cut_arrow_accepts_data_frame_columns(bundled, build_column):
    assert bundled.cut_arrow(build_column(TEXTS)).to_pylist() == cut_rows(bundled)


def test_datasets_cache_is_reused_until_model_changes(sentences, working_directory):
    datasets.Dataset.from_dict({"text": [TEXTS[0]] * 4}).save_to_disk("data")

    def get_cache_files(corpus):
        custom = Segmenter(segmenter.train(corpus), user_words=["青禾科技"])
        data = datasets.load_from_disk("data")
        data = data.map(lambda row: {"words": custom(row["text"])}, num_proc=2)
        assert data[3]["words"] == custom(TEXTS[0])
        return {file["filename"] for file in data.cache_files}

    assert (
        get_cache_files(sentences) == get_cache_files(sentences) != get_cache_files(sentences[:5])
    )
