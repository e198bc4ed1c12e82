"""The open gold corpora, converted to per-character labels for the teacher's output heads."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from segmenter.output.results import to_bmes_tags

from .. import sources
from ..labels import OUTSIDE, Span

# The corpora's annotation standards conflict, so each standard has its own head.
TREEBANK, GSD, PUD, CANTONESE = "treebank", "gsd", "pud", "cantonese"
TREEBANK_TAGS, UNIVERSAL_TAGS, CANTONESE_TAGS = "treebank_tags", "universal_tags", "cantonese_tags"
# Universal NER annotates 山东省聊城市 as one location; AISHELL-NER annotates it as two.
AISHELL_ENTITIES, UNIVERSAL_ENTITIES = "aishell_entities", "universal_entities"

_FORM, _UPOS, _XPOS = 1, 3, 4  # CoNLL-U column indices
# Corpus name -> (segmentation head, tag head, tag column). gcdt-test is held out for calibration.
_TREEBANKS = {
    "gcdt-auto-train": (TREEBANK, TREEBANK_TAGS, _XPOS),
    "gcdt-auto-dev": (TREEBANK, TREEBANK_TAGS, _XPOS),
    "ud-hk": (TREEBANK, UNIVERSAL_TAGS, _UPOS),
    "ud-cfl": (TREEBANK, UNIVERSAL_TAGS, _UPOS),
    "gsdsimp-train": (GSD, UNIVERSAL_TAGS, _UPOS),
    "gsdsimp-dev": (GSD, UNIVERSAL_TAGS, _UPOS),
    "gsdsimp-test": (GSD, UNIVERSAL_TAGS, _UPOS),
    "ud-pud": (PUD, UNIVERSAL_TAGS, _UPOS),
    "hkcancor": (CANTONESE, CANTONESE_TAGS, _XPOS),
}


class Example(NamedTuple):
    """A sentence without whitespace, and one label per character for each head that it trains."""

    text: str
    labels: dict[str, list[str]]


class Segment(NamedTuple):
    """An entity, or the text between two entities, whose `entity_type` is `OUTSIDE`."""

    text: str
    entity_type: str = OUTSIDE


def read_treebank_examples(data: Path) -> Iterator[Example]:
    """Yield every treebank sentence, with labels for segmentation and part-of-speech tags."""
    for corpus, (segmentation_head, tag_head, tag_column) in _TREEBANKS.items():
        for rows in _parse_conllu(sources.read_text(data, f"tagged/{corpus}.conllu")):
            words = ["".join(sources.unescape_word(row[_FORM]).split()) for row in rows]
            tags = [row[tag_column] for row in rows]
            labels = {
                segmentation_head: list(to_bmes_tags([word for word in words if word])),
                tag_head: [tag for word, tag in zip(words, tags, strict=True) for _ in word],
            }
            yield Example("".join(words), labels)


def read_entity_corpus(data: Path, corpus: str) -> list[list[Segment]]:
    """Read the sentences of tagged/names-`corpus`.jsonl as segments without whitespace."""
    records = map(json.loads, sources.read_text(data, f"tagged/names-{corpus}.jsonl").splitlines())
    return [_split_at_spans(record["text"], map(Span._make, record["spans"])) for record in records]


def build_entity_example(segments: Iterable[Segment], head: str) -> Example:
    """Concatenate `segments` into an example with BIO labels for `head`."""
    text = ""
    labels: list[str] = []
    for segment in segments:
        text += segment.text
        if segment.entity_type == OUTSIDE:
            labels += [OUTSIDE] * len(segment.text)
        else:
            labels.append(f"B-{segment.entity_type}")
            labels += [f"I-{segment.entity_type}"] * (len(segment.text) - 1)
    return Example(text, {head: labels})


def _split_at_spans(text: str, spans: Iterable[Span]) -> list[Segment]:
    parts = []
    offset = 0
    for start, end, entity_type in sorted(spans):
        parts += [(text[offset:start], OUTSIDE), (text[start:end], entity_type)]
        offset = end
    parts.append((text[offset:], OUTSIDE))
    return [Segment("".join(part.split()), label) for part, label in parts if part.strip()]


def _parse_conllu(conllu: str) -> Iterator[list[list[str]]]:
    for block in conllu.split("\n\n"):
        rows = [line.split("\t") for line in block.splitlines()]
        if word_rows := [row for row in rows if row[0].isdigit()]:
            yield word_rows
