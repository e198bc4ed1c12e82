"""Conversion of the teacher's Penn Chinese Treebank tags to jieba's tags.

The treebank tag gives a word's function in its sentence, and the lexicon gives the tags that jieba
users expect for that word. Each candidate tag is scored by both, and the highest score wins.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import regex

from .lexicon import TagLexicon

NO_NAME = "O"

# The rule for each treebank tag: `default: entry entry ...`. `default` is the tag for a word not in
# the lexicon. An entry is `lexicon_tag[>output_tag][:weight]`: a compatible lexicon tag, the tag to
# output for it (by default the same), and its weight (by default 1).
_RULE_SPECS = {
    "NN": "n: n vn an s t r nt v>vn:.3 a>an:.3 f>s:.5 i:.5 m:.3 nr:.1 q:.05 k:.1",
    "NR": "nz: nr ns nt t:.5 s:.1",
    "NT": "t: t f:.1 r:.5 d:.1",
    "VV": "v: v i l vn>v vd>v a:.05 z:.2",
    "VC": "v: v",
    "VE": "v: v",
    "VA": "a: a z i b r an>a ad>a v:.2",
    "JJ": "b: a b z r i an>a ad>a h m:.5 f:.5 t:.5 s:.5 n:.1 vn:.1",
    "AD": "d: d c ad vd r i z a>ad:.5 t:.5 m:.5 f:.5 b>d:.5 v>d:.1",
    "CD": "m: m r:.3",
    "OD": "m: m",
    "M": "q: q m:.5",
    "P": "p: p c:.3",
    "BA": "p: p",
    "SB": "p: p",
    "LB": "p: p",
    "CC": "c: c p:.05",
    "CS": "c: c",
    "PN": "r: r f:.5 n:.3",
    "DT": "r: r m:.5 b f a:.5 d:.3",
    "LC": "f: f u",
    "MSP": "u: u c v:.5 p:.5",
    "SP": "y: y u uj",
    "IJ": "e: e o l",
    "ON": "o: o",
    "AS": "u: ul uz ug",
    "DEC": "u: uj",
    "DEG": "u: uj",
    "DEV": "u: uv uj",
    "DER": "u: ud uj",
    "ETC": "u: u",
}
_DEFAULT_TAG_SCORE = 0.03
# The weight of a lexicon tag that the rule omits. It is positive because the teacher makes errors.
_INCOMPATIBLE_WEIGHT = 0.02
# A merged token has no single treebank tag, so the lexicon gets more weight.
_MERGED_INCOMPATIBLE_WEIGHT = 0.3
# Scores for the teacher's name type. nt is lower because 中国 in 中国银行 is labelled ORG too.
_NAME_SCORES = {"nr": 0.7, "ns": 0.7, "nt": 0.4}
# The score and minimum length of a name that ends in a common noun: 清华大学, 长江路.
_COMPOUND_NAME_SCORE = 0.1
_MIN_COMPOUND_NAME_LENGTH = 3
_SMOOTHING_COUNT = 3  # added to a word's total count, to discount the tags of rare words
_TAG_BY_NAME_TYPE = {"PER": "nr", "LOC": "ns", "ORG": "nt"}
_NOUN_TAGS = ("NN", "NR")
_MODIFIER_SUFFIXES = tuple("级性型式制用")

_HAN_PATTERN = regex.compile(r"[\p{Han}○]")
_LETTER_PATTERN = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}]")
_DIGIT_PATTERN = regex.compile(r"\d")


class TeacherToken(NamedTuple):
    """The teacher's labels for one token: a word, or several that the model merges into one."""

    word: str
    tags: tuple[str, ...]  # one treebank tag for each of the teacher's words
    name_type: str  # of the last of those words
    is_complete_name: bool = False  # false for part of a longer name


class _WeightedTag(NamedTuple):
    tag: str
    weight: float


class _Rule(NamedTuple):
    """The conversion of one treebank tag."""

    default_tag: str
    outputs: dict[str, _WeightedTag]  # by lexicon tag


def _parse_rule(spec: str) -> _Rule:
    """Parse `spec`, a value of `_RULE_SPECS`."""
    default_tag, *entries = spec.split()
    outputs = {}
    for entry in entries:
        tags, _, weight = entry.partition(":")
        lexicon_tag, _, output_tag = tags.partition(">")
        outputs[lexicon_tag] = _WeightedTag(output_tag or lexicon_tag, float(weight or 1))
    return _Rule(default_tag.rstrip(":"), outputs)


_RULES = {treebank_tag: _parse_rule(spec) for treebank_tag, spec in _RULE_SPECS.items()}


def convert_tag(token: TeacherToken, lexicon: TagLexicon) -> str:
    """Return jieba's tag for `token`, whose word must be folded."""
    word = token.word
    if not _HAN_PATTERN.search(word):
        if _LETTER_PATTERN.search(word):
            return "eng"
        return "m" if _DIGIT_PATTERN.search(word) else "x"

    treebank_tag = _merge_treebank_tags(token.tags)
    rule = _RULES.get(treebank_tag, _RULES["NN"])
    scores = defaultdict(float, {rule.default_tag: _DEFAULT_TAG_SCORE})
    if name_tag := _get_name_tag(token, treebank_tag):
        scores[name_tag] += _NAME_SCORES[name_tag] if treebank_tag == "NR" else _COMPOUND_NAME_SCORE

    is_reliable = treebank_tag == "NT" or (len(token.tags) == 1 and treebank_tag in _RULES)
    incompatible_weight = _INCOMPATIBLE_WEIGHT if is_reliable else _MERGED_INCOMPATIBLE_WEIGHT
    counts = lexicon.tag_counts.get(word, Counter())
    for lexicon_tag, count in counts.items():
        output = rule.outputs.get(lexicon_tag, _WeightedTag(lexicon_tag, incompatible_weight))
        score = output.weight * count / (counts.total() + _SMOOTHING_COUNT)
        scores[_adjust_tag(output.tag, word, treebank_tag)] += score
    candidates = counts if word in lexicon.restricted_words else scores
    return max(candidates, key=scores.__getitem__)


def _adjust_tag(tag: str, word: str, treebank_tag: str) -> str:
    """Return `tag`, or the tag that the form of `word` requires instead."""
    if (treebank_tag, tag) == ("JJ", "n") and word.endswith(_MODIFIER_SUFFIXES):
        return "b"  # 省级 is only a modifier
    if len(word) == 1 and tag in ("vn", "an"):
        return "n"  # 题 and 值 are plain nouns
    if tag == "s" and "期" in word:
        return "t"  # 期间 and 早期 are times, not locations
    return tag


def _merge_treebank_tags(tags: tuple[str, ...]) -> str:
    """Return the treebank tag of the compound whose words have `tags`."""
    first, last = tags[0], tags[-1]
    if len(tags) == 1:
        return last
    if last == "M":
        return first if first in ("DT", "CD", "OD") else "NN"
    if first in ("VV", "VC", "VE") and (last not in _NOUN_TAGS or len(tags) == 2):
        return "VV"
    return "NN" if last == "LC" else last


def _get_name_tag(token: TeacherToken, treebank_tag: str) -> str | None:
    """Return nr, ns or nt if `token` is a name or a compound name, and otherwise None."""
    is_compound_name = (
        treebank_tag == "NN" and len(token.word) >= _MIN_COMPOUND_NAME_LENGTH and "NR" in token.tags
    )
    if treebank_tag == "NR" or is_compound_name:
        return _TAG_BY_NAME_TYPE.get(token.name_type)
    return None
