"""Start-up time and memory with no writable directory, as in a read-only container.

The memory measurements require Linux.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    COMPARISON_HEADER,
    Bench,
    make_process_job,
    measure_peak_megabytes,
    print_table,
)
from segmenter.model import prebuilt

_UNWRITABLE_DIRECTORY = str(Path(os.devnull, "cache"))  # not even root can create it
_DISABLE_CACHE_CODE = f"import os; os.environ['HMMSEG_CACHE'] = {_UNWRITABLE_DIRECTORY!r}\n"
_FIRST_CUT_TEMPLATE = "import {0}; list({0}.cut('我是电视台的程序员'))"
_CUT_CODE, _ADAPTER_CODE = (
    _FIRST_CUT_TEMPLATE.format("segmenter"),
    _FIRST_CUT_TEMPLATE.format("segmenter.jieba"),
)
_ALL_FEATURES_CODE = (
    _CUT_CODE + "; segmenter.tag('电视台的程序员'); segmenter.keywords('电视台的程序员')"
)
_WORKER_COUNT = 4


def run_section(bench: Bench) -> None:
    """Print the start-up tables. Exit if the prebuilt table is unusable."""
    if not prebuilt.is_usable():
        raise SystemExit("The prebuilt table is missing or stale; run `pip install -e .` again.")
    print_table("Starting with no writable directory", COMPARISON_HEADER, _measure_startup(bench))
    print_table("Memory with no writable directory", ["", "MB", "target"], _measure_memory(bench))


def _measure_startup(bench: Bench) -> Iterator[list[str]]:
    """Yield rows that compare the time to import and make a first call with rjieba's."""
    make_python_job = partial(
        make_process_job, sys.executable, "-c", HMMSEG_CACHE=_UNWRITABLE_DIRECTORY
    )
    rjieba_job = make_python_job(_FIRST_CUT_TEMPLATE.format("rjieba"))
    yield bench.compare_speed(
        "import and first `cut`; rjieba", make_python_job(_CUT_CODE), rjieba_job, 1, round_count=21
    )
    yield bench.compare_speed(
        "the same, by the jieba adapter",
        make_python_job(_ADAPTER_CODE),
        rjieba_job,
        1,
        round_count=21,
    )
    yield bench.compare_speed(
        "`tag` and `keywords` too; rjieba's `cut`",
        make_python_job(_ALL_FEATURES_CODE),
        rjieba_job,
        None,
    )


def _measure_memory(bench: Bench) -> Iterator[list[str]]:
    """Yield each workload's memory, in one process and in `_WORKER_COUNT` processes."""
    workloads = {
        "`cut`": _CUT_CODE,
        "the adapter's `cut`": _ADAPTER_CODE,
        "`tag` and `keywords` too": _ALL_FEATURES_CODE,
    }
    for workload, code in workloads.items():
        for name, megabytes, maximum in (
            (
                f"peak of one process, {workload}",
                measure_peak_megabytes(_DISABLE_CACHE_CODE + code),
                100,
            ),
            (
                f"four workers together, {workload}",
                _measure_worker_megabytes(_DISABLE_CACHE_CODE + code),
                200,
            ),
        ):
            yield [name, f"{megabytes:.0f}", bench.check_target(name, megabytes, maximum=maximum)]


def _measure_worker_megabytes(code: str) -> float:
    """Return the total PSS of `_WORKER_COUNT` processes after `code`. Shared pages count once."""
    command = [sys.executable, "-c", f"{code}\nprint(flush=True); import sys; sys.stdin.read()"]
    start_worker = partial(subprocess.Popen, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with ExitStack() as stack:
        workers = [stack.enter_context(start_worker()) for _ in range(_WORKER_COUNT)]
        if not all(worker.stdout.readline() for worker in workers):
            raise RuntimeError(f"a worker exited before it finished running {code!r}")
        memory_reports = [
            Path(f"/proc/{worker.pid}/smaps_rollup").read_text() for worker in workers
        ]
    return sum(int(report.partition("Pss:")[2].split()[0]) for report in memory_reports) / 1024
