"""Benchmark hmmseg against other segmenters and print Markdown tables.

DATA is the data directory. SECTIONS selects the sections to run; the default is all of them. The
exit status is 1 if a metric misses its target.
"""

import compileall
import importlib
import logging
import os
import platform
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import click
import jieba

import segmenter
from benchmarks.harness import Bench

# Each section is a module of this package with a function `run(bench)`.
SECTIONS = [
    "accuracy",
    "domains",
    "words",
    "tags",
    "names",
    "keywords",
    "adaptation",
    "learning",
    "corrections",
    "search",
    "retrieval",
    "pruning",
    "library",
    "adapter",
    "commands",
    "documents",
    "deployment",
    "training",
    "scaling",
    "hmm",
    "spark",
    "chart",
]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
def main(data: Path, sections: tuple[str, ...]) -> None:
    jieba.setLogLevel(logging.ERROR)
    versions = ", ".join(f"{name} {version(name)}" for name in ("hmmseg", "jieba", "rjieba"))
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}; {versions}"
    )
    # pip compiles bytecode on install. A checkout may have none, which would slow start-up.
    compileall.compile_dir(Path(segmenter.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch_directory:
        os.environ["HMMSEG_CACHE"] = str(Path(scratch_directory, "cache"))
        bench = Bench(data.resolve(), Path(scratch_directory))
        for section in sections or SECTIONS:
            importlib.import_module(f"benchmarks.{section}").run_section(bench)
    print(
        "\nMissed: " + "; ".join(bench.missed_targets)
        if bench.missed_targets
        else "\nEvery target was met."
    )
    sys.exit(bool(bench.missed_targets))


main()
