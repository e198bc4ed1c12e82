"""Word and tag statistics of the teacher-labelled text."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import chain, pairwise

from .labels import LabelledText
from .sources import WordLists

NOUN_TAGS = ("NN", "NR")


class UsageStatistics:
    """Counts of the folded words of `text`, by Penn Chinese Treebank tag.

    Each of `entries` is also counted where the teacher splits it into two words.
    """

    def __init__(self, text: LabelledText, word_lists: WordLists, entries: Collection[str]) -> None:
        words = word_lists.fold_text(" ".join(chain.from_iterable(text.sentences))).split(" ")
        tags = text.tags.tolist()
        self.word_counts = Counter(words)
        self._tag_counts: dict[str, Counter[str]] = defaultdict(Counter)
        for (word, tag), count in Counter(zip(words, tags, strict=True)).items():
            self._tag_counts[word][tag] = count
        self._split_counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for (first, second), tag_pair in zip(pairwise(words), pairwise(tags), strict=True):
            if first + second in entries:
                self._split_counts[first + second][tag_pair] += 1

    def count_tagged(self, word: str, tags: Collection[str]) -> int:
        """Count the occurrences of `word` as a single word with one of `tags`."""
        return sum(count for tag, count in self._tag_counts.get(word, {}).items() if tag in tags)

    def get_most_common_tag(self, word: str) -> str:
        """Return the most frequent tag of `word`. An unseen word is most likely a noun, NN."""
        if word not in self._tag_counts:
            return "NN"
        [(tag, _)] = self._tag_counts[word].most_common(1)
        return tag

    def count_splits(
        self, entry: str, first_tags: Collection[str] = (), second_tags: Collection[str] = ()
    ) -> int:
        """Count the occurrences of `entry` as two words.

        `first_tags` and `second_tags`, unless empty, restrict the tags of the two words.
        """
        return sum(
            count
            for (first_tag, second_tag), count in self._split_counts.get(entry, {}).items()
            if not first_tags or first_tag in first_tags
            if not second_tags or second_tag in second_tags
        )
