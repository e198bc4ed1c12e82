"""The tag lexicon: each word's tag counts in jieba's tag set, merged from the open word lists."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from .. import sources
from ..sources import WordLists
from ..vocabulary import MIN_IDIOM_LENGTH, collect_idioms
from .proper_nouns import ProperNouns, collect_proper_nouns

MIN_SURNAME_COUNT = 10  # for a common surname, in the list of surnames

_CORRECTIONS_PATH = Path(__file__).with_name("corrections.txt")

# HanLP and jieba both use ICTCLAS tags, but HanLP's are finer. A tag that is not in this map is
# truncated to two letters if those are in _TWO_LETTER_TAGS, and otherwise to one.
_TAG_MAP = {
    **dict.fromkeys(["g", "gb", "gc", "gg", "gi", "gm", "gp", "nx"], "n"),
    **dict.fromkeys(["al", "bl", "dl", "vl"], "l"),
    **{"ude1": "uj", "ude2": "uv", "ude3": "ud", "ule": "ul", "uzhe": "uz", "uguo": "ug"},
    **dict.fromkeys(["udeng", "udh", "ulian", "uls", "usuo", "uyy", "uzhi"], "u"),
    "w": "x",
}
_TWO_LETTER_TAGS = ("ad", "an", "nr", "ns", "nt", "nz", "vd", "vn")
# HanLP assigns nz to any word that it has no tag for, and jieba assigns nr and zg. Half of HanLP's
# company names, ntc, are also common words.
_UNRELIABLE_TAGS = {
    "hanlp-core": ("nz", "j", "x", "ntc"),
    "jieba-pos": ("nr", "nrt", "nrfg", "zg", "g", "x", "j", "m", "l", "nz", "nt", "ns", "b"),
}
_DEMONSTRATIVES = "这那哪每各某"
_HSK_TAG_MAP = {"N": "n", "V": "v", "Adj": "a", "Adv": "d", "M": "q", "Pron": "r", "Prep": "p"}
# The finer HanLP tags that each HSK tag includes.
_HSK_SUBTAGS = {"n": ("vn", "an", "t", "s", "f", "r", "ns"), "a": ("b", "z"), "d": ("c", "ad")}
_HSK_COUNT_FRACTION = 0.5  # an HSK tag's count, relative to the word's most frequent HanLP tag
_GLOSSARIES = ("thuocl-food", "thuocl-medical", "thuocl-animal")
_MIN_GIVEN_NAME_CHAR_COUNT = 2000  # for a common character, in the list of given-name characters
_MIN_FALLBACK_WORD_LENGTH = 2

# Pseudocounts, for lists that have no counts.
_DEFAULT_PSEUDOCOUNT = 2
_GLOSSARY_PSEUDOCOUNT = 3
_MAX_PERSON_PSEUDOCOUNT = 10
_TRUSTED_PSEUDOCOUNT = 50
_NOUN_PSEUDOCOUNTS = {"n": 3}
_NOUN_OR_PERSON_PSEUDOCOUNTS = {"n": 2, "nr": 1}

TaggedSentence = list[tuple[str, str]]  # (word, tag) pairs
TagCounts = dict[str, Counter[str]]  # by word, the count of each tag


class TagLexicon(NamedTuple):
    """The possible tags of folded words."""

    tag_counts: TagCounts
    restricted_words: set[str]  # limited to their tags in `tag_counts`, whatever the teacher's tag


def build_tag_lexicon(word_lists: WordLists) -> TagLexicon:
    """Build the lexicon from HanLP's counts, the other word lists and corrections.txt."""
    tag_counts: TagCounts = defaultdict(Counter)
    for word, count, tag in _read_tagged_entries(word_lists, "hanlp-core"):
        # A noun or name with a count of 1 was probably tagged automatically.
        if count > 1 or tag not in ("n", "nr", "ns"):
            tag_counts[word][tag] += count
    for word in collect_idioms(word_lists):
        tag_counts[word]["i"] += _TRUSTED_PSEUDOCOUNT
    _add_hsk_tags(tag_counts, word_lists)
    proper_nouns = collect_proper_nouns(word_lists)
    _add_alternative_noun_tags(tag_counts, word_lists, proper_nouns)
    for word, counts in _iter_fallback_entries(word_lists, proper_nouns):
        if word not in tag_counts and len(word) >= _MIN_FALLBACK_WORD_LENGTH:
            tag_counts[word].update(counts)

    overrides = {word: ["nt"] for word in proper_nouns.organizations}
    overrides.update(_iter_corrections(word_lists))
    # Descending digits are a date (五四, 六一). Ascending ones are an approximate number (三四).
    overrides |= {month + day: ["t"] for day, month in combinations("一二三四五六七八九", 2)}
    for word, tags in overrides.items():
        tag_counts[word] = Counter(dict.fromkeys(tags, _TRUSTED_PSEUDOCOUNT))
    return TagLexicon(dict(tag_counts), set(overrides))


def _add_hsk_tags(tag_counts: TagCounts, word_lists: WordLists) -> None:
    """Add the HSK list's tags to the words already in `tag_counts`.

    HanLP usually gives a word one tag, so it lacks 门 as a measure word. HSK gives all of them.
    """
    for word, _, hsk_tags in sources.read_rows(word_lists.data_directory, "hsk30-pos"):
        if counts := tag_counts.get(word_lists.fold_text(word)):
            for tag in filter(None, map(_HSK_TAG_MAP.get, hsk_tags.split("/"))):
                if counts.keys().isdisjoint([tag, *_HSK_SUBTAGS.get(tag, ())]):
                    scaled_count = round(_HSK_COUNT_FRACTION * max(counts.values()))
                    counts[tag] = max(_DEFAULT_PSEUDOCOUNT, scaled_count)


def _add_alternative_noun_tags(
    tag_counts: TagCounts, word_lists: WordLists, proper_nouns: ProperNouns
) -> None:
    """Add the tags that HanLP's automatic name tagging missed to `tag_counts`."""
    # People tagged as places.
    for word in proper_nouns.foreign_people & tag_counts.keys():
        counts = tag_counts[word]
        if counts["ns"]:
            counts["nr"] = max(counts["nr"], min(counts["ns"], _MAX_PERSON_PSEUDOCOUNT))
    # People tagged as common nouns.
    for word in word_lists.read_counts("thuocl-lishimingren").keys() & tag_counts.keys():
        counts = tag_counts[word]
        if set(counts) == {"n"}:
            counts["nr"] = counts["n"]
    # Common nouns tagged as people: 披萨.
    for glossary in _GLOSSARIES:
        for word in word_lists.read_counts(glossary).keys() & tag_counts.keys():
            counts = tag_counts[word]
            if set(counts) == {"nr"}:
                counts["n"] = counts["nr"] + _GLOSSARY_PSEUDOCOUNT


def _iter_fallback_entries(
    word_lists: WordLists, proper_nouns: ProperNouns
) -> Iterator[tuple[str, dict[str, int]]]:
    """Yield (word, tag counts) pairs, from the most reliable source to the least."""
    pseudocount = _DEFAULT_PSEUDOCOUNT
    yield from ((word, {"ns": pseudocount}) for word in proper_nouns.places)
    yield from ((word, {"nt": pseudocount}) for word in proper_nouns.likely_organizations)
    yield from ((word, {"nr": pseudocount}) for word in proper_nouns.known_people)
    for word, _, tag in _read_tagged_entries(word_lists, "jieba-pos"):
        yield word, {tag: pseudocount}
    for glossary in _GLOSSARIES:
        yield from ((word, {"n": pseudocount}) for word in word_lists.read_counts(glossary))
    yield from (
        (word, {"nr": pseudocount}) for word in proper_nouns.foreign_people if len(word) > 2
    )
    # A dictionary entry is seldom a person, even if it starts with a surname: 黄毛, 冷锋.
    surnames = word_lists.read_counts("surnames")
    char_counts = word_lists.read_counts("given-name-characters")
    for word in word_lists.read_dictionary_words().union(
        word_lists.read_counts("titles-wiktionary")
    ):
        if len(word) <= 3 and surnames[word[0]] >= MIN_SURNAME_COUNT:
            can_be_name = all(char_counts[char] >= _MIN_GIVEN_NAME_CHAR_COUNT for char in word[1:])
            yield word, _NOUN_OR_PERSON_PSEUDOCOUNTS if can_be_name else _NOUN_PSEUDOCOUNTS
    for word, _, tag in _read_tagged_entries(word_lists, "hanlp-core"):
        yield word, {tag: 1}
    yield from ((word, {"nr": pseudocount}) for word in word_lists.read_counts("hanlp-persons"))


def _iter_corrections(word_lists: WordLists) -> Iterator[tuple[str, list[str]]]:
    """Yield each folded word of corrections.txt with its allowed tags."""
    for line in _CORRECTIONS_PATH.read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            tags, words = line.split(":")
            yield from ((word, tags.split()) for word in word_lists.fold_text(words).split())


def _read_tagged_entries(word_lists: WordLists, name: str) -> list[tuple[str, int, str]]:
    """Read the list `name` as (folded word, count, jieba tag), skipping unreliable tags."""
    return [
        (word_lists.fold_text(word), int(count), _normalize_tag(tag.lower(), word))
        for word, count, tag in sources.read_rows(word_lists.data_directory, name)
        if tag not in _UNRELIABLE_TAGS[name]
    ]


def _normalize_tag(tag: str, word: str) -> str:
    """Map a word list's `tag` for `word` to jieba's tag set."""
    tag = _TAG_MAP.get(tag) or (tag[:2] if tag[:2] in _TWO_LETTER_TAGS else tag[0])
    if tag in ("i", "l"):  # the lists disagree on which fixed expressions are idioms
        return "i" if len(word) >= MIN_IDIOM_LENGTH else "l"
    if tag == "m" and word[0] in _DEMONSTRATIVES:  # 这件 and 每个 are not numerals
        return "r"
    return tag
