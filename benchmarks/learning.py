"""Unsupervised training. The raw text of a set is its gold file without the spaces."""

from collections.abc import Iterator

import segmenter
from benchmarks.harness import Bench, print_table, split_halves
from segmenter import Model, Segmenter, evaluate


def run_section(bench: Bench) -> None:
    """Print the unsupervised training table."""
    header = ["order", "iterations", "F1", "second half", "target"]
    print_table(
        "`--unsupervised` on raw pd98-train and pku, scored on pku",
        header,
        _measure_unsupervised(bench),
    )


def _compute_f1(model: Model, gold: list[list[str]]) -> tuple[float, float]:
    """Return the F1 of `model`, in percent, on all of `gold` and on its held-out second half."""
    word_segmenter = Segmenter(model, granularity="fine")
    return 100 * evaluate(gold, word_segmenter).f1, 100 * evaluate(
        split_halves(gold)[1], word_segmenter
    ).f1


def _measure_unsupervised(bench: Bench) -> Iterator[list[object]]:
    """Yield the F1 on pku for each combination of model order and iteration count."""
    gold = bench.read_gold("pku")
    raw_lines = list(map("".join, bench.read_gold("pd98-train") + gold))
    for order, iterations in [(1, 5), (2, 1), (2, 5), (2, 15), (3, 5)]:
        full_f1, held_out_f1 = _compute_f1(
            segmenter.train_unsupervised(raw_lines, order, iterations=iterations), gold
        )
        target_cell = bench.check_target("unsupervised", full_f1, minimum=75) if order == 2 else ""
        yield [order, iterations, f"{full_f1:.1f}", f"{held_out_f1:.1f}", target_cell]
