"""Segmentation accuracy of the bundled model."""

import json
from pathlib import Path

import pytest

from segmenter import Corpus, Segmenter, bundled, cut, evaluate, train

FIXTURE_DIRECTORY = Path(__file__).parent


def test_bundled_model_meets_held_out_accuracy_thresholds():
    gold = list(Corpus(FIXTURE_DIRECTORY / "gcdt-test-slice.txt"))
    fine_scores = evaluate(gold, Segmenter(granularity="fine"))
    assert fine_scores.f1 > 0.95
    assert fine_scores.crossings_per_1000 < 4
    assert evaluate(gold, Segmenter()).crossings_per_1000 < 5


def passes_case(case, segmenter):
    """Return whether the result has every `must_keep` word and `must_split` boundary."""
    tokens = segmenter.tokenize(case["text"])
    required_boundaries = {
        case["text"].index(left + right) + len(left) for left, right in case.get("must_split", [])
    }
    has_required_words = set(case.get("must_keep", [])) <= {token.word for token in tokens}
    return has_required_words and required_boundaries <= {token.end for token in tokens}


def test_bundled_model_passes_most_language_cases():
    cases = list(
        map(json.loads, (FIXTURE_DIRECTORY / "language-cases.jsonl").read_bytes().splitlines())
    )
    failed_texts = [case["text"] for case in cases if not passes_case(case, Segmenter())]
    assert len(failed_texts) <= 8, failed_texts


@pytest.mark.parametrize(
    "expected",
    [
        "你好",
        "清华大学|的|人工智能|和|区块链",
        "他|一如既往|地|买|A股",
        "神经网络",
        "小明|来|了",
        "中华人民共和国",
        "今天|天气|很|好",
        "努力|才|能|成功",
        pytest.param(
            "他|很|有|才能", marks=pytest.mark.xfail(reason="a known weakness", strict=True)
        ),
        "佢哋|喺|邊度",
    ],
)
def test_cut_returns_expected_words(expected):
    assert cut(expected.replace("|", "")) == expected.split("|")


def test_train_uses_bundled_fold_table(sentences):
    assert train(sentences).fold == Segmenter(bundled.MODEL_PATH).model.fold
