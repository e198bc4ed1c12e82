"""Run time and peak memory of whole processes, mostly `hmmseg cut`."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from segmenter.bundled import MODEL_PATH

from benchmarks.harness import (
    COMPARISON_HEADER,
    HMMSEG_COMMAND,
    Bench,
    make_process_job,
    measure_peak_megabytes,
    print_table,
    time_interleaved,
)

_LINE_LOOP_TEMPLATE = (
    "import sys, {0}\nfor line in open(sys.argv[1], encoding='utf-8'): {0}.{1}(line)"
)
_RJIEBA_CUT_SCRIPT = """import sys, rjieba
for line in open(sys.argv[1], encoding="utf-8"):
    sys.stdout.write(" ".join(rjieba.cut(line.rstrip("\\n"))) + "\\n")"""

_RJIEBA_COUNT_SCRIPT = """import collections, sys, rjieba
counts = collections.Counter()
for line in open(sys.argv[1], encoding="utf-8"):
    counts.update(rjieba.cut(line))
sys.stdout.writelines(f"{word}\\t{count}\\n" for word, count in counts.most_common())"""

_RJIEBA_CSV_SCRIPT = """import csv, sys, rjieba
rows = csv.reader(open(sys.argv[1], encoding="utf-8", newline=""))
csv.writer(sys.stdout).writerows([*row, " ".join(rjieba.cut(row[-1]))] for row in rows)"""

_RJIEBA_TAG_SCRIPT = """import csv, sys, rjieba
file = open(sys.argv[1], encoding="utf-8", newline="")
rows = filter(None, csv.reader(file, quoting=csv.QUOTE_NONE))
tagged = ([*row, " ".join(map("/".join, rjieba.tag(row[-1])))] for row in rows)
csv.writer(sys.stdout).writerows(tagged)"""


def run_section(bench: Bench) -> None:
    """Print the run time and memory tables."""
    print_table("Whole processes", COMPARISON_HEADER, _measure_run_times(bench))
    print_table("Size", ["", "MB", "target"], _measure_memory(bench))


def _measure_run_times(bench: Bench) -> Iterator[list[str]]:
    """Yield rows that compare `hmmseg` commands with equivalent scripts over jieba or rjieba."""
    make_python_job = partial(make_process_job, sys.executable, "-c")
    line_path, laws_path = (
        bench.scratch_directory / "line.txt",
        bench.data_directory / "open/raw/laws.txt",
    )
    line_path.write_text("我是电视台的程序员\n", "utf-8")
    peer_job = make_process_job(sys.executable, "-m", "jieba", line_path)
    yield bench.compare_speed(
        "`hmmseg cut`, one line; `python -m jieba`",
        make_process_job(*HMMSEG_COMMAND, "cut", line_path),
        peer_job,
        3,
    )
    peer_job = make_python_job(_RJIEBA_CUT_SCRIPT, laws_path, PYTHONUNBUFFERED="")
    yield bench.compare_speed(
        "`hmmseg cut`, 25 MB; a script over rjieba",
        make_process_job(*HMMSEG_COMMAND, "cut", laws_path),
        peer_job,
        5,
    )
    yield bench.compare_speed(
        "the same, with `-j 1`",
        make_process_job(*HMMSEG_COMMAND, "cut", laws_path, "-j", 1),
        peer_job,
        5,
    )
    for option in (["--threshold", "0.5"], ["--probabilities"]):
        hmmseg_job = make_process_job(*HMMSEG_COMMAND, "cut", laws_path, *option)
        yield bench.compare_speed(
            f"`{option[0]}`, 25 MB; the same script", hmmseg_job, peer_job, 1 / 3, round_count=3
        )
    for output_format in ("jsonl", "bmes"):
        hmmseg_job, plain_job = (
            make_process_job(*HMMSEG_COMMAND, "cut", laws_path, "--format", output_format),
            make_process_job(*HMMSEG_COMMAND, "cut", laws_path),
        )
        yield bench.compare_speed(
            f"`--format {output_format}`, 25 MB; plain `hmmseg cut`", hmmseg_job, plain_job, 1 / 3
        )
    peer_job = make_python_job(_RJIEBA_COUNT_SCRIPT, laws_path, PYTHONUNBUFFERED="")
    yield bench.compare_speed(
        "`hmmseg count`, 25 MB; `Counter` over rjieba",
        make_process_job(*HMMSEG_COMMAND, "count", laws_path),
        peer_job,
        5,
    )
    header, _, rows = (bench.data_directory / "eval/reviews.csv").read_bytes().partition(b"\n")
    csv_path = bench.scratch_directory / "reviews.csv"
    csv_path.write_bytes(header + b"\n" + rows * 16)
    hmmseg_job = make_process_job(*HMMSEG_COMMAND, "cut", csv_path, "--field", "review")
    peer_job = make_python_job(_RJIEBA_CSV_SCRIPT, csv_path, PYTHONUNBUFFERED="")
    yield bench.compare_speed(
        "`hmmseg cut --field`, 24 MB of CSV; a script over rjieba", hmmseg_job, peer_job, 3
    )
    short_rows = "".join(
        f"{row_id},{clause[:20]}\n"
        for row_id, clause in zip(range(10**6), cycle(_read_dialogue_clauses(bench)), strict=False)
    )
    csv_path.write_text("id,review\n" + short_rows, "utf-8")
    hmmseg_job = make_process_job(*HMMSEG_COMMAND, "cut", csv_path, "--field", "review", "--tags")
    peer_job = make_python_job(_RJIEBA_TAG_SCRIPT, csv_path, PYTHONUNBUFFERED="")
    yield bench.compare_speed(
        "`--field --tags`, a million rows; `rjieba.tag`", hmmseg_job, peer_job, 2, round_count=3
    )
    hmmseg_job = make_process_job(*HMMSEG_COMMAND, "cut", laws_path, "--format", "conllu")
    peer_job = make_python_job(_RJIEBA_TAG_SCRIPT, laws_path, PYTHONUNBUFFERED="")
    yield bench.compare_speed(
        "`--format conllu`, 25 MB; that script", hmmseg_job, peer_job, 2, round_count=3
    )


def _read_dialogue_clauses(bench: Bench) -> list[str]:
    """Return the runs of word characters in the dialogue corpus."""
    return re.findall(r"\w+", "\n".join(bench.read_raw_lines("dialogue")))


def _measure_memory(bench: Bench) -> Iterator[list[str]]:
    """Yield rows with the bundled model's file size and the peak memory of several workloads."""
    model_megabytes = MODEL_PATH.stat().st_size / 1e6
    yield ["the bundled model's file", f"{model_megabytes:.1f}", ""]
    small_path = bench.scratch_directory / "1MB.txt"
    small_path.write_text("\n".join(bench.read_raw_lines("wiki-simplified")[:6000]), "utf-8")
    for module in ("segmenter", "rjieba"):
        peak = measure_peak_megabytes(_LINE_LOOP_TEMPLATE.format(module, "cut"), small_path)
        target_cell = (
            bench.check_target("memory", peak, maximum=44) if module == "segmenter" else ""
        )
        yield [f"peak memory, `{module}.cut` on 1 MB line by line", f"{peak:.0f}", target_cell]
    line_path = bench.scratch_directory / "line.txt"
    line_path.write_text("".join(bench.read_raw_lines("wiki-simplified"))[:1_000_000], "utf-8")
    peak = measure_peak_megabytes(
        _LINE_LOOP_TEMPLATE.format("segmenter", "Segmenter().word_probabilities"), line_path
    )
    target_cell = bench.check_target("memory for probabilities", peak, maximum=250)
    yield [
        "peak memory, `word_probabilities` on a line of a million characters",
        f"{peak:.0f}",
        target_cell,
    ]
    laws_path, large_path = (
        bench.data_directory / "open/raw/laws.txt",
        bench.scratch_directory / "250MB.txt",
    )
    large_path.write_bytes(laws_path.read_bytes() * 10)
    peaks: list[float] = []
    for name, path in (("25 MB", laws_path), ("250 MB", large_path)):
        measure_peak = partial(
            measure_peak_megabytes, "from segmenter.cli import main; main()", "cut", path
        )
        jobs = {name: lambda measure_peak=measure_peak: peaks.append(measure_peak())}
        seconds = time_interleaved(jobs, round_count=3)[name].median
        target_cell = (
            bench.check_target("streaming", peaks[-1], maximum=round(1.1 * peaks[0]))
            if path == large_path
            else ""
        )
        yield [
            f"peak memory, `hmmseg cut` on {name}, in {seconds:.2f} s",
            f"{peaks[-1]:.0f}",
            target_cell,
        ]
    large_path.unlink()
