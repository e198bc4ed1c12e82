"""Readers for the data directory that corpora/README.md describes."""

import gzip
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import regex

from segmenter.text.normalization import make_fold_function

# A sentence ends after its terminal punctuation and any closing quotes, or at the end of its line.
_SENTENCE_PATTERN = regex.compile(r"[^。！？!?；\n]+[。！？!?；]*[”’」』）]*")
# GCDT escapes square brackets as the Penn Treebank does.
_TREEBANK_ESCAPES = {"-LSB-": "[", "-RSB-": "]"}


class WordLists:
    """A cache of the open word lists, with every word folded by the model's character map."""

    def __init__(self, data_directory: Path, fold: Mapping[str, str]) -> None:
        self.data_directory = data_directory
        self._fold_text = make_fold_function(fold)
        self._counts_cache: dict[tuple[str, ...], Counter[str]] = {}

    def fold_text(self, text: str) -> str:
        """Return `text` with traditional and full-width characters folded."""
        return self._fold_text(text)

    def read_counts(self, name: str, tags: Collection[str] = ()) -> Counter[str]:
        """Return the word counts of the list `name`, restricted to `tags` if any are given.

        A count of 0 in the file is read as 1. The result is cached, so do not modify it.
        """
        cache_key = (name, *tags)
        if cache_key not in self._counts_cache:
            counts = self._counts_cache[cache_key] = Counter()
            for word, count, *tag_fields in read_rows(self.data_directory, name):
                if not tags or tag_fields[0] in tags:
                    counts[self.fold_text(word)] += max(int(count), 1)
        return self._counts_cache[cache_key]

    def read_dictionary_words(self) -> set[str]:
        """Return CC-CEDICT's simplified and traditional headwords."""
        return {*self.read_counts("cedict-simplified"), *self.read_counts("cedict-traditional")}

    def count_cantonese_words(self) -> Counter[str]:
        """Count the words of the HKCanCor corpus. The word lists have almost no Cantonese."""
        sentences = read_gold_corpora(self.data_directory, "hkcancor")
        return Counter(self.fold_text(word) for sentence in sentences for word in sentence)


def read_gold_corpora(data_directory: Path, *names: str) -> list[list[str]]:
    """Read the gold corpora `names`, and return each sentence as a list of words."""
    return [
        [unescape_word(word) for word in line.split()]
        for name in names
        for line in read_text(data_directory, f"gold/{name}.txt").splitlines()
    ]


def read_text(data_directory: Path, name: str) -> str:
    """Read the text of `open/<name>`, or of `open/<name>.gz` if that file does not exist."""
    path = data_directory / "open" / name
    if path.exists():
        return path.read_text("utf-8")
    return gzip.decompress(path.with_name(f"{path.name}.gz").read_bytes()).decode()


def read_rows(data_directory: Path, name: str) -> list[list[str]]:
    """Read the word list `name` as rows of a word, a count and an optional tag."""
    return [
        line.split("\t") for line in read_text(data_directory, f"words/{name}.tsv").splitlines()
    ]


def unescape_word(word: str) -> str:
    """Return the bracket for a treebank escape such as -LSB-, and any other `word` unchanged."""
    return _TREEBANK_ESCAPES.get(word, word)


def read_simplification_table(data_directory: Path) -> dict[str, str]:
    """Read OpenCC's map from each traditional character to its first simplified form."""
    lines = read_text(data_directory, "words/opencc-TSCharacters.txt").splitlines()
    # An entry is one character, a tab and the simplified forms. Other lines are comments.
    return {line[0]: line[2] for line in lines if line[1:2] == "\t"}


def read_raw_sentences(data_directory: Path, source: str) -> list[str]:
    """Read the words of the word list `source` if it exists, or else its raw text's sentences."""
    if any((data_directory / "open/words").glob(f"{source}.tsv*")):
        return [word for word, *_ in read_rows(data_directory, source)]
    return split_sentences(read_text(data_directory, f"raw/{source}.txt"))


def split_sentences(text: str) -> list[str]:
    """Split `text` into stripped sentences, at terminal punctuation and line breaks."""
    return [sentence.strip() for sentence in _SENTENCE_PATTERN.findall(text)]
