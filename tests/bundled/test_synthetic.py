"""Generated training phrases, and corrections to the recipe's sources."""

import numpy as np
import pytest

from models.recipes import addresses, shops
from models.recipes.feature_lists import build_feature_lists
from models.recipes.labels import LabelledText
from models.recipes.sources import WordLists
from models.recipes.synthetic import PhraseGenerator

WORD_LISTS = {
    "cedict-simplified": ["前任 1", "温和 1", "锈 1", "擦 1"],
    "hanlp-core": ["温和 9 a", "锈 9 n", "擦 9 v", "工作 9 n"],
    "divisions": ["河北省 1", "保定市 1", "白沟镇 1", "裕华街道 1"],
    "companies-brands": ["华美 0"],
    "jieba": ["曹操 900", "曹操便 9", "曹操传 3"],
    "jieba-pos": ["曹操 900 nr", "曹操便 9 nr", "曹操传 3 nr"],
    "wordfreq": ["曹操传 19"],
}


@pytest.fixture
def word_lists(tmp_path, monkeypatch):
    monkeypatch.setattr("models.recipes.sources.read_gold_corpora", lambda *_: [])
    monkeypatch.setattr(
        "models.recipes.sources.read_rows", lambda _, name: map(str.split, WORD_LISTS.get(name, []))
    )
    return WordLists(tmp_path, {})


def make_labelled_text(*lines):
    tokens = [[token.split("/") for token in line.split()] for line in lines]
    tags = np.array([tag for line in tokens for _, tag in line])
    sentences = [[word for word, _ in line] for line in tokens]
    return LabelledText(sentences, np.where(tags == "NR", "B-PER", "O"), tags)


def test_labelled_text_splits_speech_verb_from_known_speaker():
    known_speaker_lines = ["贾政/NR 来/VV"] * 2
    actual = make_labelled_text(
        *known_speaker_lines, "贾政道/NR ：/PU", "戴安道/NR 来/VV"
    ).split_speech_verbs()
    expected = make_labelled_text(*known_speaker_lines, "贾政/NR 道/VV ：/PU", "戴安道/NR 来/VV")
    assert actual.sentences == expected.sentences
    assert actual.tags.tolist() == expected.tags.tolist()
    assert actual.name_types.tolist() == expected.name_types.tolist()


def test_feature_lists_drop_unconfirmed_name_plus_word_entries(word_lists):
    jieba_counts, *_ = build_feature_lists(word_lists)
    assert set(jieba_counts) == {"曹操", "曹操传"}


def test_generate_overlaps_straddles_dictionary_word_and_limits_repeats(word_lists):
    generator = PhraseGenerator(
        make_labelled_text("此前/NT 去/VV", "今年/NT 任/VV"), word_lists, seed=0
    )
    phrases = generator.generate_overlaps(1000)
    assert {tuple(phrase) for phrase in phrases} == {("此前", "任")}
    assert len(phrases) <= 12


def test_generate_noun_verb_pairs_replaces_words_with_same_tags(word_lists):
    generator = PhraseGenerator(make_labelled_text("水/NN 喝/VV 不/AD 完/VV"), word_lists, seed=0)
    assert generator.generate_noun_verb_pairs(1) == [["锈", "擦", "不", "完"]]


def test_generate_ambiguous_words_replaces_word_with_same_tag(word_lists):
    generator = PhraseGenerator(
        make_labelled_text("你/PN 和/CC 我/PN 安静/VA 一些/AD"), word_lists, seed=0
    )
    assert generator.generate_ambiguous_words("VA", 1) == [["你", "和", "我", "温和", "一些"]]


def test_generate_address_attaches_only_single_char_suffixes(word_lists):
    generator = addresses.AddressGenerator(word_lists, seed=0)
    words = {word for _ in range(200) for word in generator.generate_address()}
    assert {"保定市", "保定", "裕华", "街道"} <= words
    assert "裕华街道" not in words | addresses.collect_place_names(word_lists)


def test_load_product_words_expands_bracketed_alternatives():
    words = shops.load_product_words()
    assert {"长袖", "短袖"} <= words
    assert all(word.isalpha() and len(word) > 1 for word in words)


def test_generate_product_titles_returns_reproducible_multiword_titles(word_lists):
    titles = shops.generate_product_titles(word_lists, 50, seed=0)
    assert titles == shops.generate_product_titles(word_lists, 50, seed=0)
    assert all(len(title) >= 4 for title in titles)
