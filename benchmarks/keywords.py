"""Keyword extraction: F1 against authors' keywords, speed, and top words beside jieba's."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import jieba.analyse
import jieba_fast_dat.analyse
import jieba_next.analyse

import segmenter
from benchmarks.harness import Bench, make_loop_job, print_table, split_halves, time_interleaved

_JIEBA_PORTS = {"jieba-fast-dat": jieba_fast_dat.analyse, "jieba-next": jieba_next.analyse}
_EVALUATED_KEYWORD_COUNT, _DISPLAYED_WORD_COUNT = 5, 20


def run_section(bench: Bench) -> None:
    """Print the keyword tables."""
    papers = bench.read_records("eval/keywords.jsonl")
    print_table(
        "Keywords, F1 at 5", ["", "all", "second half", "target"], _measure_accuracy(bench, papers)
    )
    long_texts = {"reviews": "\n".join(bench.read_reviews())}
    long_texts |= {name: "\n".join(bench.read_raw_lines(name)) for name in ("laws", "technical")}
    texts = {"abstracts": [paper["abstract"] for paper in papers], "reviews": bench.read_reviews()}
    texts["a book"] = [long_texts["technical"]]
    header = ["text", "hmmseg", *_JIEBA_PORTS, "over the fastest", "target"]
    print_table("Keywords, million characters a second", header, _measure_speed(bench, texts))
    print_table("The top 20", ["text", "by", "words"], _list_top_words(long_texts))


def _measure_accuracy(bench: Bench, papers: list[Any]) -> Iterator[list[str]]:
    """Yield each extractor's F1, in percent, against the authors' keywords of `papers`."""

    def compute_f1(extract: Callable[[str], list[str]], papers: list[Any]) -> float:
        pairs = [(extract(paper["abstract"]), paper["keywords"]) for paper in papers]
        hit_count = sum(len(set(actual) & set(expected)) for actual, expected in pairs)
        return (
            200 * hit_count / sum(_EVALUATED_KEYWORD_COUNT + len(expected) for _, expected in pairs)
        )

    systems = {
        "hmmseg": lambda text: [
            word for word, _ in segmenter.keywords(text, _EVALUATED_KEYWORD_COUNT)
        ],
        "hmmseg, single words": lambda text: [
            word for word, _ in segmenter.keywords(text, _EVALUATED_KEYWORD_COUNT, phrases=False)
        ],
        "jieba, TF-IDF": lambda text: jieba.analyse.extract_tags(text, _EVALUATED_KEYWORD_COUNT),
        "jieba, TextRank": lambda text: jieba.analyse.textrank(text, _EVALUATED_KEYWORD_COUNT),
    }
    for name, extract in systems.items():
        full_f1, held_out_f1 = (
            compute_f1(extract, papers),
            compute_f1(extract, split_halves(papers)[1]),
        )
        target_cell = (
            bench.check_target("keywords", held_out_f1, minimum=24) if name == "hmmseg" else ""
        )
        yield [name, f"{full_f1:.1f}", f"{held_out_f1:.1f}", target_cell]


def _measure_speed(bench: Bench, texts: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yield the throughput of hmmseg and the jieba ports on each of `texts`."""
    systems = {"hmmseg": segmenter.keywords} | {
        name: port.extract_tags for name, port in _JIEBA_PORTS.items()
    }
    for name, documents in texts.items():
        timings = time_interleaved(
            {system: make_loop_job(extract, documents) for system, extract in systems.items()}
        )
        speeds = [
            f"{sum(map(len, documents)) / timing.median / 1e6:.1f}" for timing in timings.values()
        ]
        speedup, formatted_speedup = timings.pop("hmmseg").compute_speedup(
            min(timings.values(), key=lambda timing: timing.median)
        )
        yield [
            name,
            *speeds,
            formatted_speedup,
            bench.check_target(f"keywords, {name}", speedup, minimum=2),
        ]


def _list_top_words(texts: dict[str, str]) -> Iterator[list[str]]:
    """Yield the top keywords and most frequent words of each of `texts`, by hmmseg and jieba.

    jieba's counts exclude single-character words, as its users' scripts do.
    """
    word_segmenter = segmenter.Segmenter(stop_words="bundled", drop_punctuation=True)
    for name, text in texts.items():
        jieba_counts = Counter(word for word in jieba.cut(text) if len(word.strip()) > 1)
        rankings = {
            "`keywords`": segmenter.keywords(text, _DISPLAYED_WORD_COUNT),
            "jieba's `extract_tags`": jieba.analyse.extract_tags(
                text, _DISPLAYED_WORD_COUNT, withWeight=True
            ),
            "`count`": word_segmenter.count([text]).most_common(_DISPLAYED_WORD_COUNT),
            "`Counter` over jieba": jieba_counts.most_common(_DISPLAYED_WORD_COUNT),
        }
        for system, pairs in rankings.items():
            yield [name, system, " ".join(word for word, _ in pairs)]
