"""Named entities: recall of a book's characters, and F1 by entity type in news."""

import gzip
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from statistics import mean
from typing import Any

import rjieba

from benchmarks.harness import Bench, print_table, split_halves
from segmenter import Segmenter

TagFunction = Callable[[str], Iterable[tuple[str, str]]]

BOOKS = ["shuihu", "xiangzi", "novel"]
_ENTITY_TYPES = {"nr": "PER", "ns": "LOC", "nt": "ORG"}
_MIN_F1 = {"nr": 86, "ns": 79, "nt": 46}
_MIN_NAME_LENGTH = 2


def run_section(bench: Bench) -> None:
    """Print the named entity tables."""
    header = ["hmmseg", "second half", "rjieba", "second half", "target"]
    print_table("Cast recall, without `adapt`", ["book", *header], _measure_cast_recall(bench))
    print_table("Name F1 on names-news", ["tag", *header], _measure_news_f1(bench))


def read_book(bench: Bench, name: str) -> list[str]:
    """Read the lines of the book `name`, one of `BOOKS`."""
    if name == "novel":
        return list(map("".join, bench.read_gold(name)))
    path = bench.data_directory / f"eval/books/{name}.txt.gz"
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def compute_cast_recall(bench: Bench, name: str, lines: list[str], tag: TagFunction) -> float:
    """Return the percentage of a person's mentions in `lines` that are one token tagged nr.

    The result is the mean over the cast of the book `name`, tagged by the function `tag`. A token
    may have a surname before the name.
    """
    cast = json.loads((bench.data_directory / "eval/books/casts.json").read_bytes())[name]
    surnames = ["", *_read_surnames(bench)]
    person_counts = Counter(
        word for line in lines for word, word_tag in tag(line) if word_tag.startswith("nr")
    )
    text = "\n".join(lines)
    return 100 * mean(
        sum(person_counts[surname + person] for surname in surnames) / text.count(person)
        for person in cast
        if person in text
    )


def compute_name_f1(records: Collection[Any], tag: TagFunction, name_tag: str) -> float:
    """Return the F1, in percent, of tokens with `name_tag` against the spans in `records`."""
    entity_type = _ENTITY_TYPES[name_tag]
    expected, actual = set(), set()
    for record_index, record in enumerate(records):
        expected |= {
            (record_index, start, end)
            for start, end, span_type in record["spans"]
            if span_type == entity_type
        }
        start = 0
        for word, word_tag in tag(record["text"]):
            if word_tag.startswith(name_tag):  # jieba also has nrt and nrfg
                actual.add((record_index, start, start + len(word)))
            start += len(word)
    expected, actual = (
        {
            (record_index, start, end)
            for record_index, start, end in spans
            if end - start >= _MIN_NAME_LENGTH
        }
        for spans in (expected, actual)
    )
    return 200 * len(expected & actual) / (len(expected) + len(actual))


def _read_surnames(bench: Bench) -> list[str]:
    """Read the first column of surnames.tsv."""
    rows = gzip.decompress(
        (bench.data_directory / "open/words/surnames.tsv.gz").read_bytes()
    ).decode()
    return [row.split("\t")[0] for row in rows.splitlines()]


def _measure_cast_recall(bench: Bench) -> Iterator[list[str]]:
    """Yield the cast recall of hmmseg and rjieba for each book, and the mean."""
    rows = []
    for name in BOOKS:
        lines = read_book(bench, name)
        parts = (lines, split_halves(lines)[1])
        taggers = (Segmenter().tag, rjieba.tag)
        rows.append(
            [compute_cast_recall(bench, name, part, tag) for tag in taggers for part in parts]
        )
        yield [name, *(f"{metric:.1f}" for metric in rows[-1]), ""]
    means = list(map(mean, zip(*rows, strict=True)))
    target_cell = bench.check_target("cast recall", means[0], minimum=70)
    yield ["mean", *(f"{metric:.1f}" for metric in means), target_cell]


def _measure_news_f1(bench: Bench) -> Iterator[list[str]]:
    """Yield the F1 of hmmseg and rjieba on names-news for each entity tag."""
    records = bench.read_records("eval/names-news.jsonl")
    parts = (records, split_halves(records)[1])
    for name_tag, minimum in _MIN_F1.items():
        taggers = (Segmenter().tag, rjieba.tag)
        metrics = [compute_name_f1(part, tag, name_tag) for tag in taggers for part in parts]
        target_cell = bench.check_target(f"name F1, {name_tag}", metrics[0], minimum=minimum)
        yield [f"`{name_tag}`", *(f"{metric:.1f}" for metric in metrics), target_cell]
