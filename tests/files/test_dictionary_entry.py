"""The normalization, validation and merging of dictionary entries."""

import math
from decimal import Decimal

import numpy as np
import pytest

from segmenter import InputError
from segmenter.files.dictionary_entry import (
    DictionaryEntry,
    merge_entries,
    normalize_word,
    parse_entries,
)
from segmenter.files.word_list import TaggedCount


@pytest.mark.parametrize(
    "word",
    [
        "\ufeff云岭",
        "云岭 ",
        "\u3000云岭\r\n",
        "云\u200b岭",
        "\u200e 云岭\xa0\u2060",
        "云\u200d岭\u200c",
    ],
)
def test_normalize_word_removes_invisible_characters(word):
    assert normalize_word(word) == "云岭"


@pytest.mark.parametrize(
    "word", ["", " ", "\n", "\u200b", "Blue Harbor", "👩\u200d💻", "می\u200cشود"]
)
def test_normalize_word_keeps_meaningful_characters(word):
    assert normalize_word(word) == word


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, (None, None)),
        (1, (None, None)),
        (math.nan, (None, None)),
        (0, (0, None)),
        (np.int64(5), (5, None)),
        (Decimal(5), (5, None)),
        ("nz\n", (None, "nz")),
        ("", (None, None)),
        ((5, "nz"), (5, "nz")),
        ([None, "nz"], (None, "nz")),
        ((5, math.nan), (5, None)),
        (TaggedCount(5, "nz"), (5, "nz")),
    ],
)
def test_parse_entries_reads_value(value, expected):
    assert parse_entries({"云岭": value}, "user_words") == {"云岭": expected}


@pytest.mark.parametrize(
    "value", [("nz", 5), ("5", "nz"), (5, 5), (5,), (5, "nz", 1), ["nz"], {"tag": "nz"}, b"nz", 1j]
)
def test_parse_entries_rejects_malformed_value(value):
    with pytest.raises(TypeError, match=r"user_words\['云岭'\] must be .* \(count, tag\) pair"):
        parse_entries({"云岭": value}, "user_words")


def test_parse_entries_rejects_negative_count():
    with pytest.raises(InputError, match="must be >= 0, got -5"):
        parse_entries({"云岭": (-5, "nz")}, "user_words")


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ((5, "nz"), (None, None), (5, "nz")),
        ((5, "nz"), (1, None), (1, "nz")),
        ((5, "nz"), (None, "ns"), (5, "ns")),
        ((5, None), (0, None), (0, None)),
        ((0, None), (None, None), (None, None)),
    ],
)
def test_merge_entries_overrides_given_fields(earlier, later, expected):
    pairs = [("云岭", DictionaryEntry(*fields)) for fields in (earlier, later)]
    assert merge_entries(pairs) == {"云岭": expected}
