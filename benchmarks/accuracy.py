"""Segmentation accuracy of the bundled model, its peers, and models trained on People's Daily."""

from collections.abc import Iterator
from statistics import mean
from typing import NamedTuple

import numpy as np

import segmenter
from benchmarks import peers
from benchmarks.harness import TEST_SETS, Bench, print_table, split_halves
from segmenter import Corpus, Scores, Segmenter, evaluate
from segmenter.native.constants_kernel import UNCONSTRAINED

_OTHER_SETS = ["weibo", "cantonese"]
_COLUMNS = [*TEST_SETS, "mean", *_OTHER_SETS]
# pd98 has full-width digits.
_TO_HALFWIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# Precision, recall, F1 and OOV rate that the bakeoff published for maximum matching on pku.
_PUBLISHED_BASELINE = [0.843, 0.907, 0.874, 0.058]
_CALIBRATION_BIN_COUNT = 10
# For each system: (column, metric, kind of limit, limit).
_TARGETS = {
    "hmmseg, fine": [
        ("mean", "f1", "minimum", 92.2),
        ("mean", "crossings", "maximum", 1.4),
        ("weibo", "f1", "minimum", 93.2),
        ("cantonese", "f1", "minimum", 94.5),
    ],
    "hmmseg, coarse": [("mean", "crossings", "maximum", 2.0)],
}


class _Metrics(NamedTuple):
    f1: float
    crossings: float


def run_section(bench: Bench) -> None:
    """Print the accuracy and calibration tables."""
    header = ["system", *_COLUMNS, "target"]
    print_table("F1 / crossings per 1,000 words", header, _measure_bundled_model(bench))
    header = ["training", "F1", "second half", "OOV recall", "target"]
    print_table("Trained on pd98-train, scored on pku", header, _measure_trained_models(bench))
    print_table("Calibration of the bundled model", ["set", "error"], _measure_calibration(bench))


def evaluate_segmenter(cut: peers.CutFunction, gold: list[list[str]]) -> Scores:
    """Score the function `cut` against the sentences `gold`."""
    return evaluate(gold, (cut("".join(words)) for words in gold))


def _measure_bundled_model(bench: Bench) -> Iterator[list[str]]:
    """Yield two rows per system: its metrics on each full test set, and on the second halves."""
    fine, coarse = Segmenter(granularity="fine"), Segmenter()
    han_fold = {
        source: folded for source, folded in fine.model.fold.items() if "㐀" <= source < "\uf900"
    }
    systems = {"hmmseg, fine": fine.cut, "hmmseg, coarse": coarse.cut}
    for name, cut in (("jieba", peers.cut_with_jieba), ("THULAC", peers.load_thulac())):
        systems[name] = cut
        systems[f"{name}, input folded"] = peers.wrap_with_folding(cut, han_fold)
    gold_sets = {name: bench.read_gold(name) for name in TEST_SETS + _OTHER_SETS}
    for name, cut in systems.items():
        full_metrics = {
            set_name: _compute_metrics(cut, gold) for set_name, gold in gold_sets.items()
        }
        full_metrics["mean"] = _Metrics(
            *map(mean, zip(*(full_metrics[set_name] for set_name in TEST_SETS), strict=True))
        )
        held_out_metrics = {
            set_name: _compute_metrics(cut, split_halves(gold)[1])
            for set_name, gold in gold_sets.items()
        }
        held_out_metrics["mean"] = _Metrics(
            *map(mean, zip(*(held_out_metrics[set_name] for set_name in TEST_SETS), strict=True))
        )
        target_cells = [
            bench.check_target(
                f"{name}, {set_name}, {metric_name}",
                getattr(full_metrics[set_name], metric_name),
                **{limit_kind: limit},
            )
            for set_name, metric_name, limit_kind, limit in _TARGETS.get(name, [])
        ]
        for label, row_metrics in (
            (name, full_metrics),
            (f"{name}, second halves", held_out_metrics),
        ):
            cells = [
                f"{row_metrics[set_name].f1:.1f} / {row_metrics[set_name].crossings:.1f}"
                for set_name in _COLUMNS
            ]
            yield [label, *cells, ", ".join(target_cells) if row_metrics is full_metrics else ""]


def _compute_metrics(cut: peers.CutFunction, gold: list[list[str]]) -> _Metrics:
    """Return the F1 in percent and the crossings per 1,000 words of `cut` on `gold`."""
    scores = evaluate_segmenter(cut, gold)
    return _Metrics(100 * scores.f1, scores.crossings_per_1000)


def _measure_trained_models(bench: Bench) -> Iterator[list[str]]:
    """Yield rows of scores on pku, for two baselines and for models trained on pd98-train."""
    corpus, gold = bench.read_gold("pd98-train"), bench.read_gold("pku")
    training_words = set(
        segmenter.read_word_list(bench.data_directory / "eval/pku-training-words.txt")
    )
    baseline = evaluate(
        gold, map(peers.build_maximum_matcher(training_words), map("".join, gold)), training_words
    )
    metrics = [baseline.precision, baseline.recall, baseline.f1, baseline.oov_rate]
    error = np.abs(np.subtract(metrics, _PUBLISHED_BASELINE)).max()
    name = "maximum matching: P {:.3f}, R {:.3f}, F {:.3f}, OOV rate {:.3f}".format(*metrics)
    target_cell = bench.check_target("baseline", error, maximum=0.001)
    yield [name, "", "", "", f"off the published by {target_cell}"]
    jieba_scores = evaluate_segmenter(peers.cut_with_jieba, gold)
    yield ["jieba, untrained", f"{100 * jieba_scores.f1:.1f}", "", "", ""]
    jieba_words = [bench.data_directory / "open/words/jieba.tsv"]
    vocabulary = {word.translate(_TO_HALFWIDTH) for words in corpus for word in words}
    vocabulary |= {
        word for words in gold for word in words if word.translate(_TO_HALFWIDTH) in vocabulary
    }
    for name, sentences, options, minimum in [
        ("`--order 1`", corpus, {"order": 1}, 82.0),
        ("`--order 2`", corpus, {"order": 2}, None),
        ("`--order 3`", corpus, {}, 94.9),
        ("`--refine`", corpus, {"refine": True}, 95.4),
        ("`--lexicon jieba.tsv`", corpus, {"lexicons": jieba_words}, 96.0),
        ("2,000 sentences", corpus[:2000], {}, None),
        ("2,000 sentences, `--refine`", corpus[:2000], {"refine": True}, None),
    ]:
        word_segmenter = Segmenter(segmenter.train(sentences, **options))
        scores = evaluate(gold, word_segmenter, vocabulary)
        held_out_scores = evaluate(split_halves(gold)[1], word_segmenter)
        target_cell = bench.check_target(name, 100 * scores.f1, minimum=minimum) if minimum else ""
        recall = f"{100 * scores.oov_recall:.1f}" if sentences is corpus else ""
        yield [
            name,
            f"{100 * scores.f1:.2f}",
            f"{100 * held_out_scores.f1:.2f}",
            recall,
            target_cell,
        ]


def _measure_calibration(bench: Bench) -> Iterator[list[str]]:
    """Yield each set's expected calibration error over unconstrained gaps, in equal-width bins."""
    word_segmenter = Segmenter(granularity="fine")
    gold_sets = {"gcdt-test": list(Corpus(bench.data_directory / "open/gold/gcdt-test.txt"))}
    for name, gold in (gold_sets | {name: bench.read_gold(name) for name in TEST_SETS}).items():
        text = "".join("".join(words) + "\n" for words in gold)
        is_boundary = np.zeros(len(text) + 1)
        is_boundary[np.cumsum([len(word) for words in gold for word in [*words, "\n"]])] = 1
        analysis = word_segmenter.analyse(text)
        is_unconstrained = (
            np.asarray(analysis.workspace.boundary_constraints)[: len(text) + 1] == UNCONSTRAINED
        )
        probabilities = analysis.boundary_probabilities[is_unconstrained]
        bin_indices = (probabilities * _CALIBRATION_BIN_COUNT).astype(int)
        bin_indices = bin_indices.clip(0, _CALIBRATION_BIN_COUNT - 1)
        bin_errors = np.bincount(bin_indices, probabilities - is_boundary[is_unconstrained])
        yield [name, f"{100 * np.abs(bin_errors).sum() / len(probabilities):.1f}%"]
