"""The teacher's labels for the open text: one .npz file per source, without the text itself.

These labels are model-labelled. They are stored in the repository, and excluded from the wheel,
so that the bundled model can be rebuilt without PyTorch.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, compress, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError

from .. import sources

LABEL_DIRECTORY = Path(__file__).parent

OUTSIDE = "O"
# Stored files index this tuple. Each B label has an odd index and precedes its I label.
BIO_LABELS = (OUTSIDE, "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "I-ORG")
_SPEECH_VERBS = "道曰说說"


class Span(NamedTuple):
    """An entity's half-open range and its type: PER, LOC or ORG."""

    start: int
    end: int
    entity_type: str


class Labels(NamedTuple):
    """The stored labels of one source. Whitespace is not counted as a character or a word."""

    checksum: NDArray[np.uint8]  # of the selected sentences, to detect a changed source
    is_selected: NDArray[np.bool_]  # per sentence of `sources.read_raw_sentences`
    word_ends: NDArray[np.bool_]  # per character: whether it is the last of a word
    tag_ids: NDArray[np.uint8]  # per word: an index into `tag_set`
    tag_set: NDArray[np.str_]  # Penn Chinese Treebank tags
    entity_label_ids: NDArray[np.uint8]  # per character: an index into `BIO_LABELS`

    @classmethod
    def load(cls, path: Path) -> "Labels":
        """Read a file written by `save`."""
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        """Write the arrays to `path`, whose stem must be the name of the source."""
        np.savez_compressed(path, **self._asdict())


def compute_checksum(sentences: Sequence[str]) -> NDArray[np.uint8]:
    """Compute the SHA-256 digest of `sentences`."""
    return np.frombuffer(hashlib.sha256("\n".join(sentences).encode()).digest(), np.uint8)


def extract_spans(bio_labels: Iterable[str]) -> list[Span]:
    """Convert BIO labels to spans. An I label that continues no entity starts one."""
    spans: list[Span] = []
    for index, label in enumerate(bio_labels):
        if label == OUTSIDE:
            continue
        prefix, entity_type = label.split("-")
        if (
            prefix == "I"
            and spans
            and (spans[-1].end, spans[-1].entity_type) == (index, entity_type)
        ):
            spans[-1] = Span(spans[-1].start, index + 1, entity_type)
        else:
            spans.append(Span(index, index + 1, entity_type))
    return spans


def align_entities(
    entity_label_ids: NDArray[np.uint8], word_offsets: NDArray[np.intp]
) -> NDArray[np.str_]:
    """Convert per-character BIO label IDs to one BIO label per word.

    `word_offsets` holds the start of each word, followed by the character count. A word belongs
    to the entity that covers more than half of its characters, if there is one.
    """
    is_inside = entity_label_ids > 0
    # Entities are numbered from 1, and 0 means outside.
    entity_ids = np.cumsum(entity_label_ids % 2, dtype=np.int32) * is_inside
    starts, lengths = word_offsets[:-1], np.diff(word_offsets)
    # An entity that covers more than half of a word covers its middle character.
    middles = starts + lengths // 2
    is_covered = entity_ids == np.repeat(entity_ids[middles], lengths)
    has_majority = 2 * np.add.reduceat(is_covered, starts, dtype=np.int32) > lengths
    word_entity_ids = entity_ids[middles] * has_majority
    is_first_word = np.diff(word_entity_ids, prepend=0) != 0
    inside_label_ids = entity_label_ids[middles] + entity_label_ids[middles] % 2
    return np.array(BIO_LABELS)[np.where(word_entity_ids > 0, inside_label_ids - is_first_word, 0)]


class LabelledText(NamedTuple):
    """Text labelled by the teacher. Each array has one entry per word, over all sentences."""

    sentences: list[list[str]]  # split at whitespace too, as a model's input is
    entity_labels: NDArray[np.str_]  # elements of `BIO_LABELS`; no entity spans two sentences
    tags: NDArray[np.str_]  # Penn Chinese Treebank tags

    @classmethod
    def read(cls, data: Path, path: Path) -> "LabelledText":
        """Load the labels in `path` and align them with their source's text in `data`."""
        labels, source = Labels.load(path), path.stem
        selected = list(compress(sources.read_raw_sentences(data, source), labels.is_selected))
        if not np.array_equal(compute_checksum(selected), labels.checksum):
            raise InputError(f"{source}: is not the text that was labelled; see corpora/README.md")
        runs = " ".join(selected).split()
        text = "".join(runs)
        word_offsets = np.append(0, np.flatnonzero(labels.word_ends) + 1)
        words = [text[start:end] for start, end in pairwise(word_offsets.tolist())]
        sentence_offsets = np.searchsorted(word_offsets, [0, *accumulate(map(len, runs))])
        entity_labels = align_entities(labels.entity_label_ids, word_offsets)
        # An entity that contains whitespace becomes one entity in each sentence.
        first_words = sentence_offsets[:-1]
        entity_labels[first_words] = np.char.replace(entity_labels[first_words], "I-", "B-")
        return cls(
            sentences=[words[start:end] for start, end in pairwise(sentence_offsets.tolist())],
            entity_labels=entity_labels,
            tags=labels.tag_set[labels.tag_ids],
        ).split_speech_verbs()

    @classmethod
    def concatenate(cls, texts: Sequence["LabelledText"]) -> "LabelledText":
        """Concatenate `texts`."""
        sentences, *arrays = zip(*texts, strict=True)
        return cls(list(chain.from_iterable(sentences)), *map(np.concatenate, arrays))

    @property
    def name_types(self) -> NDArray[np.str_]:
        """The entity type of each word, or `OUTSIDE`. It is computed on each access."""
        entity_types = np.full(len(self.entity_labels), OUTSIDE, "U3")
        for label in BIO_LABELS[1:]:
            entity_types[self.entity_labels == label] = label[2:]
        return entity_types

    def iter_entities(self) -> Iterator[tuple[list[str], list[Span]]]:
        """Yield each sentence's words, and its entities as ranges of word indices."""
        offsets = accumulate(map(len, self.sentences), initial=0)
        for words, (start, end) in zip(self.sentences, pairwise(offsets), strict=True):
            yield words, extract_spans(self.entity_labels[start:end].tolist())

    def split_speech_verbs(self) -> "LabelledText":
        """Split a speech verb from a name that the teacher merged it with: 贾政道 -> 贾政|道.

        A word is split if the part before the verb occurs as a person more often than the word.
        """
        words = list(chain.from_iterable(self.sentences))
        person_counts = Counter(compress(words, (self.name_types == "PER").tolist()))
        merged_words = {
            word
            for word, count in Counter(words).items()
            if len(word) > 2 and word[-1] in _SPEECH_VERBS and person_counts[word[:-1]] > count
        }
        indices = np.flatnonzero([word in merged_words for word in words])
        entity_labels, tags = self.entity_labels.copy(), self.tags.copy()
        entity_labels[indices], tags[indices] = "B-PER", "NR"
        for index in indices[indices + 1 < len(words)]:
            entity_labels[index + 1] = entity_labels[index + 1].replace("I-", "B-")
        sentences = [
            [
                part
                for word in sentence
                for part in ([word[:-1], word[-1]] if word in merged_words else [word])
            ]
            for sentence in self.sentences
        ]
        return LabelledText(
            sentences,
            np.insert(entity_labels, indices + 1, OUTSIDE),
            np.insert(tags, indices + 1, "VV"),
        )
