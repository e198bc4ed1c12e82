"""The timing, table printing and target checking that all sections share."""

import csv
import gc
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from segmenter import Corpus

HMMSEG_COMMAND = [sys.executable, "-m", "segmenter"]
TEST_SETS = ["pku", "cityu", "novel", "patent"]
COMPARISON_HEADER = ["", "hmmseg", "peer", "ratio", "target"]

Job = Callable[[], object]


@dataclass
class Bench:
    """The directories of a benchmark run, and the names of the targets that it has missed."""

    data_directory: Path
    scratch_directory: Path
    missed_targets: list[str] = field(default_factory=list)

    def read_gold(self, name: str) -> list[list[str]]:
        """Read the gold segmentation eval/`name`.txt as one list of words per sentence."""
        return list(Corpus(self.data_directory / "eval" / f"{name}.txt"))

    def read_raw_lines(self, name: str) -> list[str]:
        """Read the lines of the unsegmented text open/raw/`name`.txt."""
        return (self.data_directory / "open/raw" / f"{name}.txt").read_text("utf-8").splitlines()

    def read_reviews(self) -> list[str]:
        """Read the text of each review in eval/reviews.csv."""
        with (self.data_directory / "eval/reviews.csv").open(encoding="utf-8", newline="") as file:
            return [row["review"] for row in csv.DictReader(file)]

    def read_records(self, relative_path: str) -> list[Any]:
        """Read the JSON Lines file at `relative_path` in the data directory."""
        return list(
            map(json.loads, (self.data_directory / relative_path).read_bytes().splitlines())
        )

    def compare_speed(
        self,
        name: str,
        hmmseg_job: Job,
        peer_job: Job,
        min_speedup: float | None,
        round_count: int = 7,
    ) -> list[str]:
        """Time `hmmseg_job` against `peer_job` and return a row for `COMPARISON_HEADER`.

        Each job runs once to warm up, then `round_count` times. The row is labelled `name`, and has
        no target if `min_speedup` is None.
        """
        hmmseg_job()
        peer_job()
        timings = time_interleaved({"hmmseg": hmmseg_job, "peer": peer_job}, round_count)
        speedup, formatted_speedup = timings["hmmseg"].compute_speedup(timings["peer"])
        milliseconds = [f"{1000 * timing.median:,.1f} ms" for timing in timings.values()]
        target_cell = self.check_target(name, speedup, minimum=min_speedup) if min_speedup else ""
        return [name, *milliseconds, formatted_speedup, target_cell]

    def check_target(
        self, name: str, value: float, *, minimum: float | None = None, maximum: float | None = None
    ) -> str:
        """Check `value` against `minimum` or `maximum` and return the target column's cell.

        If the target is missed, `name` is appended to `missed_targets`.
        """
        is_met = (minimum is None or value >= minimum) and (maximum is None or value <= maximum)
        if not is_met:
            self.missed_targets.append(name)
        limit = f"≥ {minimum:.3g}" if minimum is not None else f"≤ {maximum:g}"
        return limit if is_met else f"{limit} missed"


def split_halves(items: list[Any]) -> tuple[list[Any], list[Any]]:
    """Split `items` into its first and second half.

    Hyperparameters are tuned on the first half of a test set, so only the second is held out.
    """
    return items[: len(items) // 2], items[len(items) // 2 :]


class Timings(list[float]):
    """The durations of one job in seconds, one per round."""

    @property
    def median(self) -> float:
        return statistics.median(self)

    def compute_speedup(self, peer: "Timings") -> tuple[float, str]:
        """Return the median per-round speedup over `peer`, and its text with the range appended."""
        ratios = [peer_seconds / seconds for seconds, peer_seconds in zip(self, peer, strict=True)]
        median = statistics.median(ratios)
        digits = 1 if median >= 1 else 2
        return median, f"{median:.{digits}f}x ({min(ratios):.{digits}f}–{max(ratios):.{digits}f})"


def time_interleaved(jobs: Mapping[str, Job], round_count: int = 7) -> dict[str, Timings]:
    """Time each of `jobs` once per round and return the timings by job name.

    Interleaving spreads a temporary slowdown of the machine over all the jobs.
    """
    timings = {name: Timings() for name in jobs}
    for _ in range(round_count):
        for name, job in jobs.items():
            gc.collect()
            start = time.perf_counter()
            job()
            timings[name].append(time.perf_counter() - start)
    return timings


def make_loop_job(function: Callable[[Any], object], texts: list[Any]) -> Job:
    """Return a job that calls `function` on each of `texts`, allocating and freeing each result."""

    def job() -> None:
        for text in texts:
            function(text)

    return job


def make_process_job(*command: object, **environment: str) -> Job:
    """Return a job that runs `command` with `environment` added, and discards its output."""

    def job() -> None:
        subprocess.run(
            list(map(str, command)),
            check=True,
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    return job


def measure_peak_megabytes(code: str, *arguments: object) -> float:
    """Run `code` with `arguments` in a new interpreter and return its peak RSS (Linux only)."""
    exit_hook = "import atexit, os\n"
    exit_hook += "atexit.register(lambda: os.write(2, open('/proc/self/status', 'rb').read()))"
    command = [sys.executable, "-c", f"{exit_hook}\n{code}", *map(str, arguments)]
    result = subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(result.stderr.partition(b"VmHWM:")[2].split()[0]) / 1024


def print_table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table, flushing each of `rows` as soon as it is measured."""
    header = list(header)
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
