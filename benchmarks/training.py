"""Training time of `hmmseg train` against LTP's Rust perceptron."""

import sys

from benchmarks.harness import (
    HMMSEG_COMMAND,
    Bench,
    make_process_job,
    print_table,
    time_interleaved,
)

_LTP_SCRIPT = """import sys
from ltp_extension.perceptron import CWSTrainer
trainer = CWSTrainer()
trainer.epoch, trainer.verbose = 10, False
trainer.load_train_data(sys.argv[1])
trainer.train().save(sys.argv[2])"""


def run_section(bench: Bench) -> None:
    """Print the training time table."""
    corpus_path = bench.data_directory / "eval/pd98-train.txt"
    train_command = [
        *HMMSEG_COMMAND,
        "train",
        corpus_path,
        "-o",
        bench.scratch_directory / "trained.json",
    ]
    make_process_job(*train_command)()
    jobs = {
        "LTP's CWSTrainer, 10 epochs": make_process_job(
            sys.executable, "-c", _LTP_SCRIPT, corpus_path, bench.scratch_directory / "ltp.bin"
        ),
        "`hmmseg train`": make_process_job(*train_command),
        "`--refine`": make_process_job(*train_command, "--refine"),
        "`--lexicon jieba.tsv`": make_process_job(
            *train_command, "--lexicon", bench.data_directory / "open/words/jieba.tsv"
        ),
    }
    timings = time_interleaved(jobs, round_count=3)
    ltp_timings = next(iter(timings.values()))
    rows = []
    for (name, job_timings), min_speedup in zip(timings.items(), [None, 10, 2, None], strict=True):
        speedup, formatted_speedup = job_timings.compute_speedup(ltp_timings)
        target_cell = (
            bench.check_target(f"time of {name}", speedup, minimum=min_speedup)
            if min_speedup
            else ""
        )
        rows.append(
            [
                name,
                f"{job_timings.median:.1f}",
                "" if job_timings is ltp_timings else formatted_speedup,
                target_cell,
            ]
        )
    print_table(
        "Training on pd98-train, whole command", ["", "seconds", "over LTP", "target"], rows
    )
