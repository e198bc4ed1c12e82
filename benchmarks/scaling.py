"""Scaling of the remaining operations: run time on one input and on ten times that input."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import segmenter
from benchmarks.harness import Bench, print_table, time_interleaved
from segmenter import Corpus, Model, Segmenter
from segmenter.cli.cut import Formatter, OutputOptions

Sentences = list[list[str]]

_LINES_PER_BLOCK = 500


def run_section(bench: Bench) -> None:
    """Print the scaling table."""
    corpus = bench.read_gold("pd98-train")[:10_000]
    small_corpus = corpus[::10]
    char_count = sum(len(word) for words in corpus for word in words)
    rows = []
    for (name, small_job), (_, large_job) in zip(
        _make_jobs(bench, small_corpus), _make_jobs(bench, corpus), strict=True
    ):
        timings = time_interleaved({"small": small_job, "large": large_job}, round_count=5)
        time_ratio, formatted_ratio = timings["small"].compute_speedup(timings["large"])
        speed = f"{char_count / timings['large'].median / 1e6:.1f}"
        rows.append(
            [
                name,
                speed,
                formatted_ratio,
                bench.check_target(f"scaling of {name}", time_ratio, maximum=12),
            ]
        )
    header = ["", "million characters a second", "time for ten times the input", "target"]
    print_table("Scaling", header, rows)


def _make_jobs(bench: Bench, gold: Sentences) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield a (name, job) pair for each operation, with the sentences `gold` as its input."""
    word_segmenter, lines = Segmenter(), list(map("".join, gold))

    def make_format_job(**style_options: Any) -> Callable[[], object]:
        blocks = [
            "\n".join(lines[start : start + _LINES_PER_BLOCK]) + "\n"
            for start in range(0, len(lines), _LINES_PER_BLOCK)
        ]
        formatter = Formatter(word_segmenter.engine, OutputOptions(**style_options))
        return lambda: list(map(formatter.format_block, blocks))

    yield "`--threshold`", make_format_job(threshold=0.5)
    yield "`--probabilities`", make_format_job(format="jsonl", probabilities=True)
    yield "`--nbest 5`", make_format_job(format="jsonl", nbest=5)
    yield "`evaluate`", partial(segmenter.evaluate, gold, word_segmenter)
    yield "`adapt`", partial(segmenter.adapt, lines)
    yield "`discover`", partial(segmenter.discover, lines)
    bmes = (
        Formatter(word_segmenter.engine, OutputOptions("bmes"))
        .format_block("\n".join(lines) + "\n")
        .decode()
    )
    for name, text in {
        "spaces": "".join(" ".join(words) + "\n" for words in gold),
        "word/tag": "".join("/n  ".join(words) + "/w\n" for words in gold),
        "CoNLL-U": "\n".join(_format_conllu(words) for words in gold),
        "BMES": bmes,
    }.items():
        path = bench.scratch_directory / f"corpus-{len(gold)}.txt"
        path.write_text(text, "utf-8")
        yield f"reading {name}", partial(lambda path: sum(map(len, Corpus(path))), path)
    model, path = segmenter.train(gold), bench.scratch_directory / f"model-{len(gold)}.json"
    yield "`Model.save`", partial(model.save, path)
    yield "`Model.load`", partial(Model.load, path)


def _format_conllu(words: list[str]) -> str:
    """Format `words` as one CoNLL-U sentence."""
    return "".join(f"{word_id}\t{word}" + "\t_" * 8 + "\n" for word_id, word in enumerate(words, 1))
