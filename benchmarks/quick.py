"""Compare hmmseg's speed with rjieba's on text in the repository: `python -m benchmarks.quick`.

This takes a few seconds, and needs no data directory and no peer other than rjieba. It checks no
targets, because its input is too repetitive to represent real text.
"""

import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import rjieba

import segmenter
from benchmarks.harness import make_loop_job, print_table, time_interleaved

_STORY_PATH = Path(__file__).parent.parent / "corpora/story.txt"
_REPEAT_COUNT = 40
_CLAUSE_PATTERN = re.compile("[^，。]+[，。]?")


def main() -> None:
    """Print the throughput of `cut`, `tokenize` and `tag` in hmmseg and in rjieba."""
    lines = _STORY_PATH.read_text("utf-8").splitlines() * _REPEAT_COUNT
    print(f"hmmseg {version('hmmseg')}, rjieba {version('rjieba')}")
    print(
        f"Input: corpora/{_STORY_PATH.name} repeated {_REPEAT_COUNT} times, "
        f"{sum(map(len, lines)):,} characters.\n"
        "Repeated text flatters caches, so expect lower throughput and other ratios on real text.\n"
        "docs/benchmarks.md has measurements on real corpora."
    )
    header = ["call", "hmmseg", "rjieba", "speedup (range)"]
    print_table("Million characters a second", header, _measure_speed(lines))


def _measure_speed(lines: list[str]) -> Iterator[list[str]]:
    """Yield the throughput of both segmenters on `lines`, and the speedup, for each call."""
    clauses = [clause for line in lines for clause in _CLAUSE_PATTERN.findall(line)]
    for label, hmmseg_function, rjieba_function, texts in [
        ("`cut`, lines", segmenter.cut, rjieba.cut, lines),
        ("`cut`, clauses", segmenter.cut, rjieba.cut, clauses),
        ("`tokenize`, lines", segmenter.tokenize, rjieba.tokenize, lines),
        ("`tag`, lines", segmenter.tag, rjieba.tag, lines),
    ]:
        jobs = {
            "hmmseg": make_loop_job(hmmseg_function, texts),
            "rjieba": make_loop_job(rjieba_function, texts),
        }
        time_interleaved(jobs, round_count=1)  # loads the models before the timed rounds
        timings = time_interleaved(jobs)
        _, formatted_speedup = timings["hmmseg"].compute_speedup(timings["rjieba"])
        char_count = sum(map(len, texts))
        speeds = [f"{char_count / timing.median / 1e6:.1f}" for timing in timings.values()]
        yield [label, *speeds, formatted_speedup]


if __name__ == "__main__":
    main()
