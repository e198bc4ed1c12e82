"""Accuracy gains and speed of `adapt`. The raw text of a gold set is its words without spaces."""

import sys
from collections.abc import Iterator
from statistics import mean

import segmenter
from benchmarks.domains import compute_missed_boundary_percentage
from benchmarks.harness import (
    COMPARISON_HEADER,
    HMMSEG_COMMAND,
    TEST_SETS,
    Bench,
    make_process_job,
    print_table,
    split_halves,
)
from benchmarks.names import BOOKS, compute_cast_recall, read_book
from segmenter import Model, Segmenter, evaluate

_POSSEG_SCRIPT = """import collections, sys, jieba.posseg
counts = collections.Counter()
for line in open(sys.argv[1], encoding="utf-8"):
    counts.update(word for word, tag in jieba.posseg.cut(line) if tag.startswith("nr"))
print(counts.most_common(30))"""

_LIBRARY_SCRIPT = """import sys, segmenter
lines = open(sys.argv[1], encoding="utf-8").readlines()
print(segmenter.Segmenter(segmenter.adapt(lines)).count(lines, tags=["nr"]).most_common(30))"""

_OTHER_SETS = ["medical", "weibo", "classical", "cantonese"]
_MIN_BUNDLED_GAINS = {"novel": 0.8}  # in points of F1
_DEFAULT_MIN_GAIN = -0.1


def run_section(bench: Bench) -> None:
    """Print the adaptation tables."""
    header = ["book", "before", "after", "target", "the top 30 by `--tags nr`, to be read"]
    print_table("Cast recall after `adapt`", header, _measure_cast_recall(bench))
    header = ["model", "set", "fine F1", "gain", "second half", "target", "coarse crossings"]
    print_table("F1 after `adapt`", header, _measure_f1_gains(bench))
    print_table(
        "Edges missed, in percent", ["set", "before", "after"], _measure_missed_boundaries(bench)
    )
    print_table("A book's cast", COMPARISON_HEADER, _measure_speed(bench))


def _measure_cast_recall(bench: Bench) -> Iterator[list[str]]:
    """Yield each book's cast recall before and after `adapt`, and its most frequent names."""
    rows = []
    for name in BOOKS:
        lines = read_book(bench, name)
        adapted = Segmenter(segmenter.adapt(lines))
        rows.append(
            [
                compute_cast_recall(bench, name, lines, word_segmenter.tag)
                for word_segmenter in (Segmenter(), adapted)
            ]
        )
        top_names = " ".join(word for word, _ in adapted.count(lines, tags=["nr"]).most_common(30))
        yield [name, *(f"{metric:.1f}" for metric in rows[-1]), "", top_names]
    before, after = map(mean, zip(*rows, strict=True))
    target_cell = bench.check_target("cast recall after adapt", after, minimum=88)
    yield ["mean", f"{before:.1f}", f"{after:.1f}", target_cell, ""]


def _measure_f1_gains(bench: Bench) -> Iterator[list[str]]:
    """Yield the change in F1 and crossings from adapting a model to each test set."""
    pd98_model = segmenter.train(bench.read_gold("pd98-train"))
    runs: list[tuple[Model | None, str]] = [(None, name) for name in TEST_SETS + _OTHER_SETS]
    runs += [(pd98_model, name) for name in ("pku", "novel", "patent")]
    for model, name in runs:
        gold, trained_on = bench.read_gold(name), "pd98-train" if model else "bundled"
        base_and_adapted = model, segmenter.adapt(map("".join, gold), model)
        fine_segmenters = [Segmenter(variant, granularity="fine") for variant in base_and_adapted]
        before, after = (
            100 * evaluate(gold, word_segmenter).f1 for word_segmenter in fine_segmenters
        )
        held_out_before, held_out_after = (
            100 * evaluate(split_halves(gold)[1], word_segmenter).f1
            for word_segmenter in fine_segmenters
        )
        minimum = _DEFAULT_MIN_GAIN if model else _MIN_BUNDLED_GAINS.get(name, _DEFAULT_MIN_GAIN)
        target_cell = bench.check_target(
            f"adapt {trained_on} on {name}", after - before, minimum=minimum
        )
        gains = f"{after - before:+.2f}", f"{held_out_after - held_out_before:+.2f}"
        crossings = (
            f"{evaluate(gold, Segmenter(variant)).crossings_per_1000:.2f}"
            for variant in base_and_adapted
        )
        yield [trained_on, name, f"{before:.1f}", *gains, target_cell, "→".join(crossings)]


def _measure_missed_boundaries(bench: Bench) -> Iterator[list[str]]:
    """Yield the percentage of span boundaries missed before and after `adapt`."""
    for name in ("products", "addresses"):
        records = bench.read_records(f"eval/{name}.jsonl")
        models = None, segmenter.adapt(record["text"] for record in records)
        yield [
            name,
            *(
                f"{compute_missed_boundary_percentage(Segmenter(model).cut, records):.2f}"
                for model in models
            ),
        ]


def _measure_speed(bench: Bench) -> Iterator[list[str]]:
    """Yield rows that compare the time to list a book's characters with `jieba.posseg`."""
    for name in ("shuihu", "xiangzi"):
        path = bench.scratch_directory / f"{name}.txt"
        path.write_text("\n".join(read_book(bench, name)), "utf-8")
        peer_job = make_process_job(sys.executable, "-c", _POSSEG_SCRIPT, path)
        hmmseg_job = make_process_job(*HMMSEG_COMMAND, "count", path, "--adapt", "--tags", "nr")
        label = f"`count --adapt --tags nr`, {name}; a script over `jieba.posseg`"
        yield bench.compare_speed(label, hmmseg_job, peer_job, 5, round_count=3)
        hmmseg_job = make_process_job(sys.executable, "-c", _LIBRARY_SCRIPT, path)
        yield bench.compare_speed(
            f"`adapt` and `count` in Python, {name}", hmmseg_job, peer_job, 2, round_count=3
        )
