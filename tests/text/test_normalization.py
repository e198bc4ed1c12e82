import unicodedata
from dataclasses import replace

import pytest
from helpers import generate_story

import segmenter
from segmenter import Model, Segmenter
from segmenter.model.vocabulary import Vocabulary
from segmenter.tagging.train import TaggerSettings, train_tagger
from segmenter.text.normalization import (
    add_radicals,
    build_fold_table,
    load_default_fold,
    replace_radicals,
)

# Escapes, because each radical looks the same as its unified ideograph.
TO_RADICALS = str.maketrans(
    "方文行长门马生大周", "\u2f45\u2f42\u2f8f\u2ed3\u2ed4\u2fba\u2f63\u2f24\U0002f83f"
)
TEXT = "校长马文生说，这个方案下周交给银行和有关部门，大家都说方案很好。"
RADICAL_TEXT = TEXT.translate(TO_RADICALS)


@pytest.mark.parametrize(
    ("radical", "ideograph", "folded"),
    [
        ("\u2f45", "方", "方"),
        ("\u2fa7", "長", "长"),
        ("\u2ed1", "長", "长"),
        ("\u2ed3", "长", "长"),
        ("\u2ee2", "马", "马"),
        ("\uf902", "車", "车"),
        ("\U0002f83f", "周", "周"),
        ("\ufa11", "\ufa11", "\ufa11"),  # a unified ideograph in a compatibility block
    ],
)
def test_radical_folds_as_its_unified_ideograph(radical, ideograph, folded):
    assert replace_radicals(f"１{radical}們") == f"１{ideograph}們"
    assert radical.translate(build_fold_table(load_default_fold())) == folded


def test_add_radicals_covers_every_radical_with_an_equivalent():
    assigned = {char for char in map(chr, range(0x2E80, 0x2FE0)) if unicodedata.name(char, "")}
    fold = add_radicals({})
    assert assigned - fold.keys() == {"\u2e80"}  # the repetition mark
    assert all(unicodedata.name(char).startswith("CJK UNIFIED") for char in fold.values())


@pytest.mark.parametrize("method", ["cut", "cut_for_search", "cut_all"])
def test_segmentation_folds_radicals_and_keeps_spelling(bundled, method):
    cut = getattr(bundled, method)
    assert cut(RADICAL_TEXT) == [word.translate(TO_RADICALS) for word in cut(TEXT)]


def test_tag_folds_radicals(bundled):
    expected = [(word.translate(TO_RADICALS), tag) for word, tag in bundled.tag(TEXT)]
    assert bundled.tag(RADICAL_TEXT) == expected


def test_keywords_fold_radicals(bundled):
    expected = [(word.translate(TO_RADICALS), weight) for word, weight in bundled.keywords(TEXT)]
    assert bundled.keywords(RADICAL_TEXT) == expected


def test_search_terms_fold_radicals(bundled):
    assert bundled.search_terms(RADICAL_TEXT) == bundled.search_terms(TEXT)


def test_count_terms_folds_radicals(bundled):
    assert bundled.count([TEXT, RADICAL_TEXT], terms=["方案", "部门"]) == {"方案": 4, "部门": 2}


@pytest.mark.parametrize("user_word", ["马文生说", "马文生说".translate(TO_RADICALS)])
@pytest.mark.parametrize("text", [TEXT, RADICAL_TEXT])
def test_user_words_fold_radicals(user_word, text):
    assert text[2:6] in Segmenter(user_words=[user_word]).cut(text)


def test_discover_merges_spellings_with_radicals():
    lines = generate_story(["方青禾", "云岭", "蓝银草"])
    mixed_lines = lines[:200] + [line.translate(TO_RADICALS) for line in lines[200:]]
    expected = [(word.word, word.occurrences) for word in segmenter.discover(lines)]
    assert "方青禾" in dict(expected)
    assert [(word.word, word.occurrences) for word in segmenter.discover(mixed_lines)] == expected


def test_train_folds_radicals():
    def train_on(sentence, word):
        return segmenter.train([sentence], tags=True, lexicons=[[word]]).to_bytes()

    inputs = "校长/n 说/v 方案/n 好/a", "部门"
    assert train_on(*(text.translate(TO_RADICALS) for text in inputs)) == train_on(*inputs)


def test_stored_words_with_radicals_match_either_spelling(model):
    word = "方案文本"
    spellings = [word, word.translate(TO_RADICALS)]
    sentence = [(spellings[1], "TERM"), ("好", "a"), ("长", "a"), ("\u2ed3", "a")]
    stored = replace(
        model,
        vocabulary=Vocabulary.from_counts({spellings[1]: 9}, model.fold, spellings),
        tagger=train_tagger([sentence] * 20, model.fold, TaggerSettings()),
    )
    loaded = Segmenter(Model.from_bytes(stored.to_bytes()))
    for spelling in spellings:
        assert loaded.tag(spelling) == [(spelling, "TERM")]
