"""Conversion of the teacher's labels to the bundled tagger's training corpus."""

from collections import Counter

import numpy as np
import pytest

from models.recipes.labels import LabelledText
from models.recipes.sources import WordLists
from models.recipes.tagging.addresses import retag_address_numbers
from models.recipes.tagging.conversion import TeacherToken, convert_tag
from models.recipes.tagging.corpus import build_tagged_sentences
from models.recipes.tagging.lexicon import TagLexicon
from segmenter import Segmenter


def parse_tokens(text):
    return [tuple(token.split("/")) for token in text.split()]


@pytest.mark.parametrize(
    ("teacher_tokens", "expected"),
    [
        ("三月/t 8号/t", "三月/t 8号/t"),
        ("二十九号/t", "二十九号/t"),
        ("金钟路/ns 8号/t", "金钟路/ns 8号/m"),
        ("请/v 46号/t", "请/v 46号/m"),
        ("6号院/t 九楼/t", "6号院/n 九楼/n"),
    ],
)
def test_retag_address_numbers_keeps_time_tag_only_for_dates(teacher_tokens, expected):
    assert retag_address_numbers(parse_tokens(teacher_tokens)) == parse_tokens(expected)


def test_convert_limits_restricted_word_to_lexicon_tags():
    counts = {"好像": Counter(v=50, d=50)}
    tags = [
        convert_tag(TeacherToken("好像", (treebank_tag,), "O"), TagLexicon(counts, {"好像"}))
        for treebank_tag in ("AD", "VV", "P")
    ]
    assert tags == ["d", "v", "v"]
    assert convert_tag(TeacherToken("好像", ("P",), "O"), TagLexicon(counts, set())) == "p"


@pytest.mark.parametrize(("name_count", "expected"), [(3, {"nr": 5}), (1, {"nr": 1, "v": 2})])
def test_build_tagged_sentences_propagates_majority_name_type(tmp_path, name_count, expected):
    tags, name_types = ["NR"] * name_count + ["VV"] * 2, ["B-PER"] * name_count + ["O"] * 2
    text = LabelledText([["翼德"]] * len(tags), np.array(name_types), np.array(tags))
    segmenters = [Segmenter(user_words=["翼德"])]
    sentences = build_tagged_sentences(
        text, segmenters, WordLists(tmp_path, {}), TagLexicon({}, set())
    )
    assert Counter(tag for sentence in sentences for _, tag in sentence) == expected
