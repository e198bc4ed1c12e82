"""Score the teacher and its student: `python -m benchmarks.teacher DATA CHECKPOINT`.

It also requires the `teacher` extra. It scores the second half of each set, since the teacher's
hyperparameters were selected on the first.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.harness import TEST_SETS, Bench, print_table, split_halves
from benchmarks.tags import compute_five_class_accuracy, read_tagged_corpus
from models.recipes import sources
from models.recipes.labels import BIO_LABELS, Span, align_entities, extract_spans
from models.recipes.sources import WordLists
from models.recipes.tagging.conversion import TeacherToken, convert_tag
from models.recipes.tagging.lexicon import build_tag_lexicon
from models.recipes.teacher.examples import TREEBANK_TAGS
from models.recipes.teacher.label import Prediction, predict_labels
from models.recipes.teacher.mixture import MAX_SENTENCE_LENGTH
from models.recipes.teacher.network import Teacher
from segmenter import Segmenter, evaluate

ENTITY_TYPES = ("PER", "LOC", "ORG")
# For each entity set, its labels that are scored and the entity type of each.
ENTITY_SETS = {
    "names-news": {"PER": "PER", "LOC": "LOC", "ORG": "ORG"},
    "names-resume": {"NAME": "PER", "ORG": "ORG"},
    "names-finance": {"ORG": "ORG"},
    "names-weibo": {"PER.NAM": "PER", "LOC.NAM": "LOC", "GPE.NAM": "LOC", "ORG.NAM": "ORG"},
}
MIN_ENTITY_LENGTH = 2


class TeacherPipeline:
    """Runs the teacher on texts of any length, converting its tags as the student's recipe does."""

    def __init__(self, data: Path, teacher: Teacher) -> None:
        self._teacher = teacher
        self._word_lists = WordLists(data, teacher.fold)
        self._listed_tags = build_tag_lexicon(self._word_lists)

    def tag_batch(self, texts: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
        """Map each of `texts`, which must have no whitespace, to its (word, tag) pairs."""
        return {
            text: list(self._convert_tags(text, prediction))
            for text, prediction in zip(texts, self._predict_labels(texts), strict=True)
        }

    def find_entities_batch(self, texts: Sequence[str]) -> Iterator[list[Span]]:
        """Yield the entities of each of `texts`, as character offsets."""
        for text, prediction in zip(texts, self._predict_labels(texts), strict=True):
            offsets = [index for index, character in enumerate(text) if not character.isspace()]
            spans = extract_spans(BIO_LABELS[label_id] for label_id in prediction.entity_label_ids)
            yield [Span(offsets[start], offsets[end - 1] + 1, label) for start, end, label in spans]

    def _predict_labels(self, texts: Sequence[str]) -> Iterator[Prediction]:
        chunk_lists = [[chunk for chunk in split_chunks(text) if chunk.strip()] for text in texts]
        all_chunks = [chunk for chunks in chunk_lists for chunk in chunks]
        predictions = iter(predict_labels(self._teacher, all_chunks))
        for chunks in chunk_lists:
            columns = zip(*(next(predictions) for _ in chunks), strict=True)
            yield Prediction(*map(np.concatenate, columns))

    def _convert_tags(self, text: str, prediction: Prediction) -> Iterator[tuple[str, str]]:
        tag_set = self._teacher.heads[TREEBANK_TAGS]
        word_offsets = np.append(0, np.flatnonzero(prediction.word_ends) + 1)
        entity_labels = align_entities(prediction.entity_label_ids, word_offsets)
        for (start, end), tag_id, entity_label in zip(
            pairwise(word_offsets), prediction.tag_ids, entity_labels, strict=True
        ):
            word, entity_type = text[start:end], entity_label.rpartition("-")[2]
            evidence = TeacherToken(
                self._word_lists.fold_text(word), (tag_set[tag_id],), entity_type
            )
            yield word, convert_tag(evidence, self._listed_tags)


def split_chunks(text: str) -> Iterator[str]:
    """Partition `text` into sentences of at most `MAX_SENTENCE_LENGTH` characters."""
    start = 0
    for sentence in [*sources.split_sentences(text)[:-1], ""]:
        end = text.index(sentence, start) + len(sentence) if sentence else len(text)
        for offset in range(start, end, MAX_SENTENCE_LENGTH):
            yield text[offset : min(offset + MAX_SENTENCE_LENGTH, end)]
        start = end


def compute_entity_f1(
    expected: Iterable[list[Span]], predicted: Iterable[list[Span]]
) -> dict[str, float]:
    """Return the exact-match F1 of each entity type, in percent, given the spans of each text."""
    match_counts: Counter[str] = Counter()
    total_counts: Counter[str] = Counter()
    for span_lists in zip(expected, predicted, strict=True):
        expected_spans, predicted_spans = (
            {span for span in spans if span.end - span.start >= MIN_ENTITY_LENGTH}
            for spans in span_lists
        )
        match_counts.update(span.entity_type for span in expected_spans & predicted_spans)
        total_counts.update(span.entity_type for span in [*expected_spans, *predicted_spans])
    return {label: 200 * match_counts[label] / count for label, count in total_counts.items()}


def _score_words(bench: Bench, pipeline: TeacherPipeline) -> Iterator[list[str]]:
    student = Segmenter(granularity="fine")
    for name in [*TEST_SETS, "weibo", "cantonese"]:
        gold = split_halves(bench.read_gold(name))[1]
        pairs_by_text = pipeline.tag_batch(list(map("".join, gold)))
        predicted = [[word for word, _ in pairs_by_text["".join(words)]] for words in gold]
        scores = evaluate(gold, predicted), evaluate(gold, student)
        yield [name, *(f"{100 * s.f1:.1f} / {s.crossings_per_1000:.1f}" for s in scores)]
    for name in ("news", "pd98-test"):
        gold = split_halves(read_tagged_corpus(bench, f"{name}.txt"))[1]
        pairs_by_text = pipeline.tag_batch(["".join(word for word, _ in pairs) for pairs in gold])
        taggers = (pairs_by_text.__getitem__, student.tag)
        yield [
            f"tags, {name}",
            *(f"{compute_five_class_accuracy(gold, tag):.1f}" for tag in taggers),
        ]


def _score_entities(bench: Bench, pipeline: TeacherPipeline) -> Iterator[list[str]]:
    for name, types in ENTITY_SETS.items():
        records = split_halves(bench.read_records(f"eval/{name}.jsonl"))[1]
        expected = [
            [Span(start, end, types[label]) for start, end, label in spans if label in types]
            for spans in (record["spans"] for record in records)
        ]
        predicted = pipeline.find_entities_batch([record["text"] for record in records])
        f1 = compute_entity_f1(expected, predicted)
        cells = [f"{f1[label]:.1f}" if label in types.values() else "" for label in ENTITY_TYPES]
        yield [name, *cells]


def print_scores(data: Path, teacher: Teacher) -> None:
    """Print the tables of segmentation, tagging and entity scores."""
    bench, pipeline = Bench(data, Path()), TeacherPipeline(data, teacher)
    header = ["", "teacher", "student"]
    print_table("Second halves, at the fine granularity", header, _score_words(bench, pipeline))
    header = ["", *ENTITY_TYPES]
    print_table("The teacher's entity F1, second halves", header, _score_entities(bench, pipeline))


if __name__ == "__main__":
    data_directory, checkpoint = map(Path, sys.argv[1:])
    print_scores(data_directory, Teacher.load(checkpoint))
