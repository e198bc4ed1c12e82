"""The in-memory tagger: a linear-chain model over words, whose states are tags.

The score of a tag sequence is the sum of its transitions, each word's lexicon score for its tag,
and the weights of that word's features for that tag.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.tagging.schema import MAX_TAG_SCORE
from segmenter.tagging.tagger_kernel import PLACEHOLDER_COUNT


class Features(NamedTuple):
    """The features of one template: two attribute `values` and a row of `weights` for each."""

    values: NDArray[np.uint32]  # (features, 2)
    weights: NDArray[np.int8]  # (features, tags)


class Lexicon(NamedTuple):
    """The known words and their candidate tags.

    A word ID is the index of an entry. The first PLACEHOLDER_COUNT entries are placeholders for
    unknown words and for sentence padding.
    """

    words: str  # folded and space-terminated, without the placeholders
    classes: NDArray[np.uint32]  # the word class of each entry
    sizes: NDArray[np.uint32]  # the number of candidates of each entry
    tags: NDArray[np.uint32]  # the tag ID of each candidate, entry by entry
    scores: NDArray[np.int16]  # the score of each candidate

    @classmethod
    def from_matrix(
        cls, words: str, classes: NDArray[np.uint32], scores: NDArray[np.float32]
    ) -> "Lexicon":
        """Build a lexicon from `scores`, which is (entries, tags + 1), -inf for a non-candidate."""
        is_candidate = np.isfinite(scores)
        sizes = is_candidate.sum(axis=1).astype(np.uint32)
        _, tag_ids = is_candidate.nonzero()
        candidate_scores = round_scores(scores[is_candidate])
        return cls(words, classes, sizes, tag_ids.astype(np.uint32), candidate_scores)

    def to_matrix(self, state_count: int, extra_rows: int = 0) -> NDArray[np.float32]:
        """Return the scores as (entries + extra_rows, state_count), -inf for a non-candidate."""
        scores = np.full((len(self.sizes) + extra_rows, state_count), -np.inf, np.float32)
        scores[self.compute_candidate_word_ids(), self.tags] = self.scores
        return scores

    def build_word_index(self) -> dict[str, int]:
        """Return a new mapping from each known word to its word ID."""
        return {word: word_id for word_id, word in enumerate(self.words.split(), PLACEHOLDER_COUNT)}

    def compute_candidate_word_ids(self) -> NDArray[np.intp]:
        """Return the word ID that each item of `tags` and `scores` belongs to."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def compute_best_tags(self) -> NDArray[np.uint32]:
        """Return the ID of the highest-scoring tag of each entry."""
        order = np.lexsort((self.scores, self.compute_candidate_word_ids()))
        return self.tags[order[self.sizes.cumsum() - 1]]


@dataclass(frozen=True, eq=False, repr=False)
class Tagger:
    """A part-of-speech tagger.

    A tag ID is an index into `tags`, and `len(tags)` is the ID of the padding tag. Context-free
    features are applied only to unknown words; a known word's lexicon scores already include them.
    """

    tags: tuple[str, ...]
    fold: Mapping[str, str]
    transitions: NDArray[np.int16]  # (tags + 1, tags + 1): from the row's tag to the column's
    lexicon: Lexicon
    features: Mapping[str, Features]  # by template name

    @property
    def summary(self) -> str:
        """The numbers of words, features and tags, as text."""
        feature_count = sum(len(group.values) for group in self.features.values())
        word_count = len(self.lexicon.sizes) - PLACEHOLDER_COUNT
        return f"{word_count:,} words, {feature_count:,} features, {len(self.tags)} tags"

    def compute_default_tags(self) -> dict[str, str]:
        """Map each known word to its best tag without context, most frequent word first."""
        tag_ids = self.lexicon.compute_best_tags()[PLACEHOLDER_COUNT:].tolist()
        words = self.lexicon.words.split()
        return {word: self.tags[tag_id] for word, tag_id in zip(words, tag_ids, strict=True)}

    def __repr__(self) -> str:
        return f"<Tagger of {self.summary}>"


def round_scores(scores: NDArray[np.float32]) -> NDArray[np.int16]:
    """Round `scores` to integers, and clip them to the range that a model file allows."""
    return np.rint(scores).clip(-MAX_TAG_SCORE, MAX_TAG_SCORE).astype(np.int16)
