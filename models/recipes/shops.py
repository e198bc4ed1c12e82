"""Generated product titles for online shops, which no open text contains.

A title is a sequence of nouns and adjectives without syntax, so a model trained only on sentences
finds spurious verbs and particles in it. The words come from shop-words.txt.
"""

from collections import defaultdict
from itertools import product
from pathlib import Path
from random import Random

import regex

from .sources import WordLists

_SHOP_WORDS_PATH = Path(__file__).with_name("shop-words.txt")
_GENERAL_DEPARTMENT = "all"
_CHAR_OPTIONS_PATTERN = regex.compile(r"\[(\w+)\]|(\w)")
_TITLE_WORD_COUNTS = range(4, 10)
_BRAND_PROBABILITY = 0.4
_MIN_NOUN_COUNT = 3  # in HanLP's newspaper text; its rarer entries are often fragments

Department = dict[str, list[str]]  # words by category: "goods", "features" and "heads"


def load_product_words() -> set[str]:
    """Return the goods and features of every department in shop-words.txt."""
    return {
        word
        for department in _read_departments().values()
        for word in department["goods"] + department["features"]
    }


def generate_product_titles(word_lists: WordLists, count: int, seed: int) -> list[list[str]]:
    """Generate `count` titles such as 新款|长袖|衬衫|纯棉|百搭|外套. Some start with a brand."""
    random = Random(seed)
    departments = _read_departments()
    general_features = departments.pop(_GENERAL_DEPARTMENT)["features"]
    brands = [name for name in word_lists.read_counts("companies-brands") if len(name) in (2, 3)]
    noun_counts = word_lists.read_counts("hanlp-core", tags=["n", "nf", "vn", "b"])
    nouns = [
        noun for noun in noun_counts if len(noun) == 2 and noun_counts[noun] >= _MIN_NOUN_COUNT
    ]

    def generate_product_name(department: Department) -> str:
        feature = random.choice([word for word in department["features"] if len(word) == 2])
        return feature + random.choice(department["heads"])

    sampler_weights = {
        lambda department: random.choice(department["goods"]): 32,
        lambda department: random.choice(department["features"]): 36,
        lambda _: random.choice(general_features): 15,
        # No list covers every product, so some words must come from outside shop-words.txt.
        lambda _: random.choice(nouns): 10,
        generate_product_name: 7,
    }
    titles = []
    for department in random.choices(list(departments.values()), k=count):
        prefix = [random.choice(brands)] if random.random() < _BRAND_PROBABILITY else []
        word_count = random.choice(_TITLE_WORD_COUNTS)
        samplers = random.choices(
            list(sampler_weights), list(sampler_weights.values()), k=word_count
        )
        titles.append(prefix + [sample_word(department) for sample_word in samplers])
    return titles


def _read_departments() -> dict[str, Department]:
    """Parse shop-words.txt, in which `== name` starts a department of `category: entries` lines."""
    departments: dict[str, Department] = {}
    for line in _SHOP_WORDS_PATH.read_text("utf-8").splitlines():
        if line.startswith("== "):
            department = departments[line.removeprefix("== ")] = defaultdict(list)
        elif line and not line.startswith("#"):
            category, entries = line.split(": ")
            department[category] = [
                word for entry in entries.split() for word in _expand_entry(entry)
            ]
    return departments


def _expand_entry(entry: str) -> list[str]:
    """Expand the bracketed alternatives in `entry`: [长短]袖 gives 长袖 and 短袖."""
    options = [bracketed or char for bracketed, char in _CHAR_OPTIONS_PATTERN.findall(entry)]
    return ["".join(chars) for chars in product(*options)]
