"""Out-of-domain accuracy: addresses, product titles, patients' questions and classical prose."""

import json
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import regex
import rjieba

from benchmarks.accuracy import evaluate_segmenter
from benchmarks.harness import Bench, print_table, split_halves
from benchmarks.peers import CutFunction
from segmenter import Segmenter

TagFunction = Callable[[str], list[tuple[str, str]]]

_CASES_PATH = Path(__file__).parent.parent / "tests/bundled/hard-cases.jsonl"
_MAX_MISSED_BOUNDARY_PERCENTAGES = {"addresses": 1.5, "products": 5.0}
_MAX_CROSSINGS = {"medical": 5.2, "classical": 8.0}
_MIN_PASSED_CASES = 66
_HAN_GAP_PATTERN = regex.compile(r"(?<=\p{Han})(?=\p{Han})")


def run_section(bench: Bench) -> None:
    """Print the out-of-domain tables."""
    header = ["set", "hmmseg", "second half", "rjieba", "target"]
    print_table(
        "Edges missed, in percent, at the default granularity",
        header,
        _measure_missed_boundaries(bench),
    )
    print_table("Fine crossings per 1,000 words", header, _measure_crossings(bench))
    print_table(
        "Hard cases that hold",
        ["kind", "cases", "hmmseg", "rjieba", "target"],
        _measure_hard_cases(bench),
    )


def _measure_missed_boundaries(bench: Bench) -> Iterator[list[str]]:
    """Yield the percentage of span boundaries that hmmseg and rjieba miss in each set."""
    hmmseg_cut = Segmenter().cut
    for name, maximum in _MAX_MISSED_BOUNDARY_PERCENTAGES.items():
        records = bench.read_records(f"eval/{name}.jsonl")
        runs = (hmmseg_cut, records), (hmmseg_cut, split_halves(records)[1]), (rjieba.cut, records)
        percentages = [compute_missed_boundary_percentage(cut, part) for cut, part in runs]
        target_cell = bench.check_target(f"edges missed, {name}", percentages[0], maximum=maximum)
        yield [name, *(f"{percentage:.2f}" for percentage in percentages), target_cell]


def compute_missed_boundary_percentage(cut: CutFunction, records: list[dict[str, Any]]) -> float:
    """Return the percentage of span boundaries in `records` that `cut` leaves inside a token.

    Only boundaries between two Han characters count.
    """
    missed_count = total_count = 0
    for record in records:
        text = record["text"]
        span_boundaries = {offset for start, end, _ in record["spans"] for offset in (start, end)}
        span_boundaries &= {gap.start() for gap in _HAN_GAP_PATTERN.finditer(text)}
        missed_count += len(span_boundaries - _compute_boundaries(cut(text)))
        total_count += len(span_boundaries)
    return 100 * missed_count / total_count


def _measure_crossings(bench: Bench) -> Iterator[list[str]]:
    """Yield the crossings per 1,000 words of hmmseg and rjieba on each set."""
    hmmseg_cut = Segmenter(granularity="fine").cut
    for name, maximum in _MAX_CROSSINGS.items():
        gold = bench.read_gold(name)
        runs = (hmmseg_cut, gold), (hmmseg_cut, split_halves(gold)[1]), (rjieba.cut, gold)
        rates = [evaluate_segmenter(cut, part).crossings_per_1000 for cut, part in runs]
        target_cell = bench.check_target(f"crossings, {name}", rates[0], maximum=maximum)
        yield [name, *(f"{rate:.2f}" for rate in rates), target_cell]


def _measure_hard_cases(bench: Bench) -> Iterator[list[object]]:
    """Yield the number of hard cases that hmmseg and rjieba pass, by category and in total."""
    cases = list(map(json.loads, _CASES_PATH.read_bytes().splitlines()))
    taggers = Segmenter().tag, rjieba.tag

    def count_passed(selected_cases: list[dict[str, Any]]) -> list[int]:
        return [sum(_is_case_passed(case, tag) for case in selected_cases) for tag in taggers]

    for category in dict.fromkeys(case["kind"] for case in cases):
        category_cases = [case for case in cases if case["kind"] == category]
        yield [category.replace("_", " "), len(category_cases), *count_passed(category_cases), ""]
    hmmseg_count, rjieba_count = count_passed(cases)
    yield [
        "all",
        len(cases),
        hmmseg_count,
        rjieba_count,
        bench.check_target("hard cases", hmmseg_count, minimum=_MIN_PASSED_CASES),
    ]


def _is_case_passed(case: dict[str, Any], tag: TagFunction) -> bool:
    """Return whether the output of `tag` satisfies `must_keep`, `must_split` and `tags` of `case`.

    A word under `tags` must have one of its allowed tags only where it is output as a token.
    """
    text, allowed_tags = case["text"], case.get("tags", {})
    tagged_words = tag(text)
    words = [word for word, _ in tagged_words]
    required_boundaries = {
        text.index(left + right) + len(left) for left, right in case.get("must_split", [])
    }
    return (
        set(case.get("must_keep", [])) <= set(words)
        and required_boundaries <= _compute_boundaries(words)
        and all(
            actual_tag in allowed_tags[word]
            for word, actual_tag in tagged_words
            if word in allowed_tags
        )
    )


def _compute_boundaries(words: list[str]) -> set[int]:
    """Return the end offset of each of `words`."""
    return set(accumulate(map(len, words)))
