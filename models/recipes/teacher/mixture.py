"""Selection of the open sentences that the teacher labels."""

import gzip
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

import regex

from .. import sources

MAX_SENTENCE_LENGTH = 250  # characters

# The maximum character count of each source, so that the large sources do not dominate.
# The thuocl sources and medical-diagnoses are word lists, which supply rare terms.
# The held-out sources of people.py are omitted: the bundled model must not be trained on them.
QUOTAS = {
    "tatoeba": 250_000,
    "dialogue": 350_000,
    "news-ntrex": 170_000,
    "wiki-simplified": 1_300_000,
    "luxun": 600_000,
    "cantonese": 700_000,
    "meetings-traditional": 1_000_000,
    "wiki-extra": 750_000,
    "laws": 600_000,
    "technical": 250_000,
    "recipes": 150_000,
    "dialogue-crosswoz": 100_000,
    "wiki-traditional": 900_000,
    "oi-wiki": 250_000,
    "vernacular-ming-qing": 330_000,
    "vernacular-hongloumeng": 200_000,
    "vernacular-sanguo": 200_000,
    "fiction-xiaohong": 120_000,
    "fiction-xudishan": 110_000,
    "classical-prose": 100_000,
    "wiki-sentences": 320_000,
    "people-business-taiwan": 200_000,
    "workplace-jargon": 140_000,
    "game-cataclysm": 220_000,
    "game-liferestart": 30_000,
    "everyday-traditional": 90_000,
    "everyday-commonvoice": 30_000,
    "everyday-xcopa": 18_000,
    "gov-work-reports": 120_000,
    "medical-mtf-wiki": 100_000,
    "medical-tico19": 80_000,
    "medical-diagnoses": 70_000,
    "thuocl-it": 80_000,
    "thuocl-medical": 80_000,
    "thuocl-food": 40_000,
    "thuocl-car": 10_000,
    "wikipedia-organisations": 6_000_000,
    "wikipedia-people": 4_000_000,
    "wikipedia-places": 2_300_000,
    "wikipedia-general": 3_400_000,
    "wiki-more": 650_000,
    "industry-open-source-reports": 330_000,
    "finance-pboc": 600_000,
    "gov-provincial-reports": 500_000,
    "blog-vonng": 700_000,
    "fiction-scp": 350_000,
    "news-travel-flores": 45_000,
    "informal-guides": 100_000,
    "classical-shiji": 150_000,
}
_MIN_HAN_RATIO = 0.6  # excludes code, formulas and tables
_MIN_NEW_TRIGRAM_RATIO = 0.35  # excludes near-duplicates within a source
# A large source soon contains most common trigrams, so it needs a lower threshold.
_LARGE_QUOTA, _MIN_NEW_TRIGRAM_RATIO_IF_LARGE = 2_000_000, 0.2
_OVERLAP_LENGTH = 9  # unrelated texts rarely share this many consecutive Han characters
_NON_HAN = regex.compile(r"\P{Han}+")


class OverlapScreen:
    """Detects text from the evaluation sets, which must not reach the training data.

    The raw Cantonese, for example, contains most of the Cantonese test set.
    """

    def __init__(self, data: Path, fold: Mapping[str, str]) -> None:
        self._fold_table = str.maketrans(dict(fold))
        self._keys = {key for text in _read_test_texts(data) for key in self._iter_keys(text)}

    def has_overlap(self, sentence: str) -> bool:
        """Return whether `sentence` equals a test sentence or shares a long n-gram with one."""
        return not self._keys.isdisjoint(self._iter_keys(sentence))

    def _iter_keys(self, text: str) -> Iterator[str]:
        for sentence in sources.split_sentences(text):
            han = _NON_HAN.sub("", sentence).translate(self._fold_table)
            yield from _list_ngrams(han, _OVERLAP_LENGTH) or [han]


def select_sentences(sentences: Sequence[str], quota: int, screen: OverlapScreen) -> list[int]:
    """Return the sorted indices of a filtered random sample of at most `quota` characters."""
    is_large = quota >= _LARGE_QUOTA
    min_new_ratio = _MIN_NEW_TRIGRAM_RATIO_IF_LARGE if is_large else _MIN_NEW_TRIGRAM_RATIO
    seen_trigrams: set[str] = set()
    indices = []
    for index in Random(0).sample(range(len(sentences)), len(sentences)):
        sentence = sentences[index]
        if len(sentence) > min(MAX_SENTENCE_LENGTH, quota):
            continue
        han = _NON_HAN.sub("", sentence)
        trigrams = set(_list_ngrams(han, 3))
        if (
            trigrams
            and len(han) >= _MIN_HAN_RATIO * len(sentence)
            and len(trigrams - seen_trigrams) >= min_new_ratio * len(trigrams)
            and not screen.has_overlap(sentence)
        ):
            indices.append(index)
            seen_trigrams |= trigrams
            quota -= len(sentence)
    return sorted(indices)


def _read_test_texts(data: Path) -> Iterator[str]:
    """Yield the text of every set in eval/, except word lists and copies in other encodings."""
    yield sources.read_text(data, "gold/gcdt-test.txt")
    for path in sorted((data / "eval").rglob("*.*")):
        if "as-saved" in path.parts or path.name in ("pku-training-words.txt", "casts.json"):
            continue
        content = path.read_bytes()
        text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
        if path.suffix != ".jsonl":
            yield text
            continue
        for record in map(json.loads, content.splitlines()):
            yield from (value for value in record.values() if isinstance(value, str))


def _list_ngrams(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(len(text) - length + 1)]
