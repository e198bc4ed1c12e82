"""Classifying a text's repeated strings as person names, by logistic regression and by rules.

`models/recipes/people.py` fits the classifier's weights on openly licensed text.
"""

import functools
import json
from itertools import compress
from typing import NamedTuple

import numpy as np
import regex

from segmenter.bundled import PERSON_CLASSIFIER_PATH
from segmenter.model.ngrams import FloatArray
from segmenter.training.candidate_statistics import LEFT, MAJORITY, RIGHT, BoolArray, Candidates

# The classifier scores only the candidates within these limits.
MIN_LOG_FREQUENCY_RATIO = 1.0  # nats
_MIN_POSTERIOR = 0.003
_MAX_NAME_LENGTH = 8  # characters; allows for transliterated names

_MAX_TYPICAL_NAME_LENGTH = 3  # characters
# 贾府 and 众仙 occur where person names do, but are groups. No name starts with a demonstrative.
_GROUP_PATTERN = regex.compile(r".+[府宅家们]|[众那这].+|[群诸].")
_ARMY_SUFFIX_SYNONYMS = {"兵": "军", "军": "兵"}
_TITLES = (
    "先生|太太|小姐|女士|夫人|娘子|姑娘|丫头|少爷|老爷|公子|奶奶|爷爷|姥姥|婆婆|妈妈|姨妈|姨娘|"
    "大爷|大娘|大妈|大叔|大婶|大哥|大姐|大嫂|叔叔|阿姨|哥哥|姐姐|妹妹|兄弟|师傅|师父|师兄|师姐|"
    "师弟|师妹|大侠|老师|教授|博士|医生|大夫|律师|老板|掌柜|经理|主任|书记|队长|局长|校长|院长|"
    "大人|将军|太尉|太守|员外|长老|道长|教头|[二三四五六七八九][爷娘叔婶哥姐嫂]"
)
_TITLED_NAME_PATTERN = regex.compile(rf"(?P<name>.{{1,2}}?)[大老小二三四五六七八九]?(?:{_TITLES})")


class PersonClassifier(NamedTuple):
    """A logistic regression over candidates. The field names are the keys of people.json."""

    weights: dict[str, float]  # keyed by the feature names of `extract_features`
    surnames: list[str]
    name_characters: dict[str, float]  # the log of each character's scaled count in given names

    def predict_probabilities(self, candidates: Candidates) -> FloatArray:
        """Return the probability that each of `candidates` is a person name.

        A candidate that `select_name_candidates` rejects has probability 0.
        """
        features = self.extract_features(candidates)
        log_odds = sum(weight * features[name] for name, weight in self.weights.items())
        return np.where(select_name_candidates(candidates), compute_sigmoid(log_odds), 0)

    def extract_features(self, candidates: Candidates) -> dict[str, FloatArray]:
        """Return each feature's values for `candidates`, keyed by its name in people.json.

        The constant added inside each logarithm keeps it finite at zero.
        """
        features, strings = candidates.features, candidates.folded_strings
        name_likeness = candidates.neighbors.name_likeness
        surnames = set(self.surnames)
        log_person_fraction = np.log(candidates.person_fraction + 0.005)
        has_surname = [string[:1] in surnames or string[:2] in surnames for string in strings]
        first_char_scores = [self.name_characters.get(string[0], 0) for string in strings]
        return {
            "bias": np.ones(len(strings)),
            "share of people in the text": np.full(len(strings), log_person_fraction),
            "surprise": candidates.log_frequency_ratio,
            "name-like left neighbours": name_likeness[:, LEFT],
            "name-like right neighbours": name_likeness[:, RIGHT],
            "branching entropy": candidates.neighbors.entropy.min(1),
            "name-like where not tagged": name_likeness.sum(1) * (1 - features.tagged_as_person),
            "log tagged as a person": np.log(features.tagged_as_person + 0.02),
            "posterior": features.reference_posterior,
            "log posterior": np.log(features.reference_posterior + 0.01),
            "share of its rarer part": candidates.substring_ratio,
            "starts as a verb": features.starts_as_verb,
            "ends as a noun": features.ends_as_noun,
            "ends as a place": features.ends_as_place,
            "before a locative": features.before_locative,
            "surname": np.array(has_surname),
            "first character": np.array(first_char_scores),
            "long": candidates.lengths > _MAX_TYPICAL_NAME_LENGTH,
        }


@functools.cache
def load_person_classifier() -> PersonClassifier:
    """Load the bundled classifier from people.json."""
    return PersonClassifier(**json.loads(PERSON_CLASSIFIER_PATH.read_bytes()))


def compute_sigmoid(log_odds: FloatArray | float) -> FloatArray:
    """Convert `log_odds` to probabilities. Unlike `exp`, `tanh` cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2


def select_name_candidates(candidates: Candidates) -> BoolArray:
    """Return a mask of the `candidates` to classify. It includes nearly every person name."""
    is_possible_word = candidates.features.reference_posterior > _MIN_POSTERIOR
    is_short = candidates.lengths <= _MAX_NAME_LENGTH
    is_overrepresented = candidates.log_frequency_ratio > MIN_LOG_FREQUENCY_RATIO
    return is_possible_word & is_short & is_overrepresented & ~_detect_groups(candidates)


def detect_titled_names(candidates: Candidates) -> BoolArray:
    """Return a mask of the `candidates` that are a short name plus a title.

    The name is a surname, as in 曹先生, or one character of a given name, as in 宝二爷.
    """
    surnames = set(load_person_classifier().surnames)
    features = candidates.features
    matches = map(_TITLED_NAME_PATTERN.fullmatch, candidates.folded_strings)
    names = [match["name"] if match else "" for match in matches]
    is_surname = np.array([name in surnames for name in names], bool)
    is_surname &= features.starts_as_verb < MAJORITY  # 和 and 向 are also surnames
    is_name_char = np.array([len(name) == 1 for name in names], bool)
    is_name_char &= features.starts_as_person > MAJORITY
    return (is_surname | is_name_char) & (features.aligned > MAJORITY)


def detect_names_with_context(candidates: Candidates, is_person: BoolArray) -> BoolArray:
    """Return a mask of the `candidates` that are a name plus a frequent neighbor of names.

    `is_person` marks the names. 贾政道 is an example. A surname before a given name does not count
    as such a neighbor, and nor does the 丰 of 张三丰, which seldom follows other names.
    """
    names = set(compress(candidates.folded_strings, is_person))
    surnames = set(load_person_classifier().surnames)
    get_neighbor_count = candidates.get_person_neighbor_count

    def is_name_with_context(string: str, occurrences: float, verb_fraction: float) -> bool:
        for offset in range(1, len(string)):
            prefix, suffix = string[:offset], string[offset:]
            if prefix in names and get_neighbor_count(RIGHT, suffix[0]) > occurrences:
                return True
            is_surname = prefix in surnames and verb_fraction < MAJORITY
            is_prefixed_name = suffix in names and not is_surname
            if is_prefixed_name and get_neighbor_count(LEFT, prefix[-1]) > occurrences:
                return True
        return False

    flags = map(
        is_name_with_context,
        candidates.folded_strings,
        candidates.occurrences,
        candidates.features.starts_as_verb,
    )
    return np.fromiter(flags, bool)


def _detect_groups(candidates: Candidates) -> BoolArray:
    """Return a mask of the `candidates` that denote a group of people, such as a family or an army.

    李军 may be a person name, but is an army if the text also repeats 李兵, as with 曹军 and 曹兵.
    """
    repeated_strings = set(candidates.statistics.folded_strings)

    def is_group(string: str) -> bool:
        synonym = _ARMY_SUFFIX_SYNONYMS.get(string[-1])
        is_army = synonym is not None and string[:-1] + synonym in repeated_strings
        return is_army or bool(_GROUP_PATTERN.fullmatch(string))

    return np.fromiter(map(is_group, candidates.folded_strings), bool)
