"""Accuracy and speed of part-of-speech tagging."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

import jieba.posseg
import rjieba

import segmenter
from benchmarks.harness import (
    HMMSEG_COMMAND,
    Bench,
    make_loop_job,
    make_process_job,
    print_table,
    split_halves,
    time_interleaved,
)
from benchmarks.library import load_text_samples
from segmenter import Corpus, Segmenter, evaluate_tags

TaggedSentence = list[tuple[str, str]]

# Five coarse classes. Penn Chinese Treebank tags are upper case; the tags of jieba and People's
# Daily are lower case.
_TAGS_BY_CLASS = {
    "noun": "NN NT n vn an t s eng",
    "name": "NR nr ns nt nz",
    "verb": "VV VC VE v",
    "adjective": "VA JJ a b",
    "other": "ad",
}
_CLASS_BY_TAG = {tag: name for name, tags in _TAGS_BY_CLASS.items() for tag in tags.split()}
_PUNCTUATION_TAGS = ("PU", "w")


def run_section(bench: Bench) -> None:
    """Print the tagging tables."""
    header = ["set", "hmmseg", "second half", "jieba", "second half", "target"]
    print_table("Five-class accuracy of the bundled tagger", header, _measure_bundled_tagger(bench))
    header = ["accuracy on gold words", "second half", "target", "tagged F1", "seconds", "target"]
    print_table("`train --tags` on pd98-train", header, [_measure_trained_tagger(bench)])
    header = ["text", "`tag`", "`rjieba.tag`", "ratio", "target"]
    print_table("Tagging, million characters a second", header, _measure_speed(bench))


def read_tagged_corpus(bench: Bench, filename: str) -> list[TaggedSentence]:
    """Read the tagged corpus eval/tagged/`filename`."""
    return list(Corpus(bench.data_directory / "eval/tagged" / filename).tagged())


def compute_five_class_accuracy(
    gold: list[TaggedSentence], tag: Callable[[str], Iterable[tuple[str, str]]]
) -> float:
    """Return the five-class accuracy of the function `tag` on `gold`, in percent.

    Only correctly segmented words count, and punctuation is excluded.
    """
    agreements = []
    for sentence in gold:
        text = "".join(word for word, _ in sentence)
        actual_tags = _index_tags_by_span([(word, word_tag) for word, word_tag in tag(text)])
        agreements += [
            _get_tag_class(expected_tag) == _get_tag_class(actual_tags[span])
            for span, expected_tag in _index_tags_by_span(sentence).items()
            if span in actual_tags and expected_tag not in _PUNCTUATION_TAGS
        ]
    return 100 * sum(agreements) / len(agreements)


def _index_tags_by_span(pairs: TaggedSentence) -> dict[tuple[int, str], str]:
    """Map the (end offset, word) of each of `pairs` to its tag."""
    ends = accumulate(len(word) for word, _ in pairs)
    return {(end, word): tag for end, (word, tag) in zip(ends, pairs, strict=True)}


def _get_tag_class(tag: str) -> str:
    """Look up the class of `tag`, its first two letters or its first letter; default to "other"."""
    tag = tag if tag.isupper() else tag.lower()  # People's Daily writes Ng where jieba has ng
    return next(
        (_CLASS_BY_TAG[key] for key in (tag, tag[:2], tag[0]) if key in _CLASS_BY_TAG), "other"
    )


def _measure_bundled_tagger(bench: Bench) -> Iterator[list[str]]:
    """Yield the five-class accuracy of hmmseg and jieba on each tagged set."""
    for name, minimum in (("news", 93.8), ("pd98-test", 92)):
        gold = read_tagged_corpus(bench, f"{name}.txt")
        metrics = [
            compute_five_class_accuracy(sentences, tag)
            for tag in (Segmenter().tag, jieba.posseg.cut)
            for sentences in (gold, split_halves(gold)[1])
        ]
        target_cell = bench.check_target(f"tags, {name}", metrics[0], minimum=minimum)
        yield [name, *(f"{metric:.1f}" for metric in metrics), target_cell]


def _measure_trained_tagger(bench: Bench) -> list[str]:
    """Run `hmmseg train --tags` on pd98-train and return a row with its accuracy and run time."""
    corpus_path, model_path = (
        bench.data_directory / "eval/tagged/pd98-train.txt.gz",
        bench.scratch_directory / "tags.json",
    )
    start = time.perf_counter()
    make_process_job(*HMMSEG_COMMAND, "train", "--tags", corpus_path, "-o", model_path)()
    seconds = time.perf_counter() - start
    gold = read_tagged_corpus(bench, "pd98-test.txt")
    full_scores, held_out_scores = (
        evaluate_tags(part, Segmenter(model_path)) for part in (gold, split_halves(gold)[1])
    )
    return [
        f"{100 * full_scores.accuracy:.2f}",
        f"{100 * held_out_scores.accuracy:.2f}",
        bench.check_target("train --tags", 100 * full_scores.accuracy, minimum=95.5),
        f"{100 * full_scores.f1:.2f}",
        f"{seconds:.1f}",
        bench.check_target("train --tags, time", seconds, maximum=60),
    ]


def _measure_speed(bench: Bench) -> Iterator[list[str]]:
    """Yield the tagging throughput of hmmseg and rjieba on each type of text."""
    for name, lines in load_text_samples(bench).items():
        timings = time_interleaved(
            {
                "hmmseg": make_loop_job(segmenter.tag, lines),
                "peer": make_loop_job(rjieba.tag, lines),
            }
        )
        speedup, formatted_speedup = timings["hmmseg"].compute_speedup(timings["peer"])
        speeds = [
            f"{sum(map(len, lines)) / timing.median / 1e6:.1f}" for timing in timings.values()
        ]
        yield [
            name,
            *speeds,
            formatted_speedup,
            bench.check_target(f"tag, {name}", speedup, minimum=1.7),
        ]
