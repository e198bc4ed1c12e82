"""Data augmentation: replacing frequent words with generated names, addresses and rare nouns.

A tagger that sees 宝玉 a thousand times learns nothing after the first few. With a different name
each time, it learns the contexts of names. Sentences are modified rather than copied, because a
copy would make their rare nouns known words, and leave names as the only unknown words.
"""

from collections import Counter
from itertools import chain
from random import Random

from ..names import NameGenerator
from ..sources import WordLists
from .addresses import generate_tagged_addresses
from .lexicon import MIN_SURNAME_COUNT, TaggedSentence, TagLexicon

# A word with a higher count keeps the geometric mean of its count and this threshold. Its other
# occurrences are surplus.
_SUBSAMPLING_THRESHOLD = 4
# By tag, the fraction of surplus occurrences that are replaced.
_REPLACEMENT_RATES = {"nr": 1, "r": 0.1, "ns": 0.2, "n": 0.04, "t": 0.2}
# For these tags, only these words are replaced.
_REPLACEABLE_WORDS = {"r": ("他", "她"), "t": ("今天", "明天", "昨天")}
_ADDRESS_TRIGGERS = ("在", "到", "去", "于", "位于", "是", "往", "从", "至", ":")
_ADDRESS_PROBABILITY = 0.8  # of replacing a place name after a trigger with a full address
_MAX_NAME_LIKE_LENGTH = 3


def substitute_frequent_words(
    sentences: list[TaggedSentence], word_lists: WordLists, lexicon: TagLexicon
) -> None:
    """Replace random occurrences of frequent names, pronouns, nouns and dates in `sentences`."""
    random = Random(0)
    name_generator = NameGenerator(word_lists, seed=0)
    addresses = generate_tagged_addresses(word_lists, seed=0)
    gazetteer = word_lists.read_counts("thuocl-diming")
    rare_place_names = sorted(gazetteer.keys() - word_lists.read_counts("wordfreq").keys())
    nouns = _find_name_like_nouns(word_lists, lexicon)

    def generate_person_name() -> str:
        """Generate a name that `lexicon` either lacks or allows to be a person."""
        while True:
            name = name_generator.generate_name()
            if name not in lexicon.tag_counts or lexicon.tag_counts[name]["nr"]:
                return name

    def generate_replacement(tag: str, previous_word: str) -> TaggedSentence:
        if tag == "n":
            return [(random.choice(nouns), "n")]
        if tag == "t":  # outside an address, 5号 must remain a day of the month
            return [(f"{random.randint(1, 31)}号", "t")]
        if tag != "ns":
            return [(generate_person_name(), "nr")]
        if previous_word in _ADDRESS_TRIGGERS and random.random() < _ADDRESS_PROBABILITY:
            return next(addresses)
        return [(random.choice(rare_place_names), "ns")]

    probabilities = _compute_replacement_probabilities(Counter(chain.from_iterable(sentences)))
    for sentence in sentences:
        # In reverse, because inserting an address shifts the words after it.
        for index in reversed(range(len(sentence))):
            _, tag = token = sentence[index]
            if token in probabilities and random.random() < probabilities[token]:
                # The start of a sentence counts as an address trigger.
                previous_word = sentence[index - 1][0] if index else ":"
                sentence[index : index + 1] = generate_replacement(tag, previous_word)


def _compute_replacement_probabilities(
    token_counts: Counter[tuple[str, str]],
) -> dict[tuple[str, str], float]:
    """Map each replaceable (word, tag) in `token_counts` to its probability of replacement."""
    return {
        (word, tag): _REPLACEMENT_RATES[tag] * (1 - (_SUBSAMPLING_THRESHOLD / count) ** 0.5)
        for (word, tag), count in token_counts.items()
        if tag in _REPLACEMENT_RATES and count > _SUBSAMPLING_THRESHOLD
        if (word in _REPLACEABLE_WORDS[tag] if tag in _REPLACEABLE_WORDS else len(word) > 1)
    }


def _find_name_like_nouns(word_lists: WordLists, lexicon: TagLexicon) -> list[str]:
    """Return short nouns that start with a surname (黄瓜, 钱包) or end with a nickname suffix."""
    surnames = word_lists.read_counts("surnames")
    return sorted(
        word
        for word, counts in lexicon.tag_counts.items()
        if 1 < len(word) <= _MAX_NAME_LIKE_LENGTH and set(counts) == {"n"}
        if surnames[word[0]] >= MIN_SURNAME_COUNT or word[-1] in "子儿"
    )
