import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers import TAGGED_SENTENCES, any_text
from hypothesis import given
from hypothesis import strategies as st

import segmenter
from segmenter import InputError, Model, ModelError, Segmenter, Tagged
from segmenter.hmm.lattice import Lattice
from segmenter.tagging.schema import Template
from segmenter.tagging.tagger_kernel import (
    CONTEXT_RADIUS,
    FIRST_CHAR,
    LAST_CHAR,
    PADDING_WORD,
    PENULTIMATE_CHAR,
    PLACEHOLDER_COUNT,
    SECOND_CHAR,
    UNKNOWN_HAN,
    WORD_CLASS,
    WORD_ID,
    WORD_SHAPE,
)

CONFIGURED_SEGMENTER = Segmenter(
    granularity="fine",
    user_words={"研究生命": "nz", "a b": "mine", "公园": 3},
    blocked_words=["天气"],
    patterns=["我们的?"],
    stop_words=["的"],
    drop_punctuation=True,
)


def format_pairs(pairs):
    return " ".join(f"{word}/{tag}" for word, tag in pairs)


@pytest.mark.parametrize(
    "expected",
    [
        "我/r 爱/v 北京/ns 天安门/ns",
        "这项/r 研究/vn 很/d 重要/a",
        "這項/r 研究/vn 很/d 重要/a",
        "我/r 花/v 了/ul 三百/m 元/q 买/v 了/ul 一/m 束/q 花/n",
        "他/r 的/uj 帮助/vn",
        "他/r 帮助/v 了/ul 我/r",
        "王晓萌/nr 昨天/t 去/v 了/ul 清华大学/nt",
        "他/r 一如既往/i 地/uv 喜欢/v Python/eng 😄/x ，/x 3.5/m",
    ],
)
def test_tag_depends_on_context(expected):
    text = "".join(token.rpartition("/")[0] for token in expected.split())
    assert format_pairs(segmenter.tag(text)) == expected


def test_tag_distinguishes_verb_from_verbal_noun():
    assert segmenter.tag("他在研究")[1:] == [Tagged("在", "d"), Tagged("研究", "v")]
    assert segmenter.tag("这项研究")[-1].tag == "vn"


@pytest.mark.parametrize(
    ("text", "word", "tag"),
    [
        ("我在清华大学研究人工智能", "研究", "v"),
        ("政府发展经济", "发展", "v"),
        ("我们用Python分析数据", "分析", "v"),
        ("记者采访市长。", "采访", "v"),
        ("他在研究中发现", "研究", "vn"),
        ("天气预测模型", "预测", "vn"),
    ],
)
def test_tag_finds_verb_in_short_sentence_but_not_in_compound(text, word, tag):
    assert Tagged(word, tag) in segmenter.tag(text)


@pytest.mark.parametrize(
    ("sentence", "tag"),
    [("我 见 了 钱芷珊", "nr"), ("我 去 了 枫杨坪镇", "ns"), ("一 台 榨藕机", "n")],
)
def test_tag_words_predicts_tags_of_unknown_words(bundled, sentence, tag):
    assert sentence.split()[-1] not in bundled.model.tagger.lexicon.words.split()
    assert bundled.tag_words(sentence.split())[-1].tag == tag


@given(st.lists(any_text, max_size=4), st.booleans())
def test_tag_methods_return_same_words_as_cut(bundled, texts, is_configured):
    instance = CONFIGURED_SEGMENTER if is_configured else bundled
    expected_pairs = list(map(instance.tag, texts))
    assert [[word for word, _ in pairs] for pairs in expected_pairs] == list(
        map(instance.cut, texts)
    )
    assert instance.tag_batch(texts) == expected_pairs
    assert instance.tag_tokens(texts) == [
        [(*token, tag) for token, (_, tag) in zip(instance.tokenize(text), pairs, strict=True)]
        for text, pairs in zip(texts, expected_pairs, strict=True)
    ]


def test_tag_is_consistent_across_threads_and_long_texts(bundled, sentences):
    lines = list(map("".join, sentences)) * 150
    expected_pairs = list(map(bundled.tag, lines))
    assert bundled.tag_batch(lines, jobs=2) == expected_pairs
    assert bundled.cut_joined("\n".join(lines), tags=True) == "\n".join(
        map(format_pairs, expected_pairs)
    )
    one_line = bundled.tag("".join(lines))
    assert [word for word, _ in one_line] == bundled.cut("".join(lines))
    assert {tag for word, tag in one_line if word == "。"} == {"x"}


def test_tag_context_skips_whitespace():
    assert format_pairs(segmenter.tag("这项 研究")[::2]) == format_pairs(segmenter.tag("这项研究"))


def test_tag_context_includes_dropped_stop_words():
    assert format_pairs(Segmenter(stop_words="bundled").tag("他的帮助")) == "帮助/vn"


def test_user_word_tags_override_model(working_directory):
    (working_directory / "words.txt").write_text(
        "青禾科技 nt\n云岭 5 BRAND\n学习,3,n\n程序员\n", "utf-8"
    )
    words = segmenter.read_word_list("words.txt")
    instance = Segmenter(user_words={**pickle.loads(pickle.dumps(words))})
    expected = "青禾科技/nt 的/uj 程序员/n 在/p 云岭/BRAND 学习/n"
    for copy in (instance, pickle.loads(pickle.dumps(instance)), Segmenter(**instance.options)):
        assert format_pairs(copy.tag("青禾科技的程序员在云岭学习")) == expected
    assert instance.with_words(["云岭"]).tag("云岭") == [("云岭", "BRAND")]
    assert instance.with_words({"云岭": "ns"}).tag("云岭") == [("云岭", "ns")]


def test_user_word_tag_influences_adjacent_tags():
    model = segmenter.train(["甲/A 丙/X", "甲/B 丙/Y", "乙/A 丙/X", "丁/B 丙/Y"] * 20, tags=True)
    for user_tag, next_tag in ("AX", "BY"):
        instance = Segmenter(model, user_words={"甲": user_tag})
        assert format_pairs(instance.tag("甲丙")) == f"甲/{user_tag} 丙/{next_tag}"


def randomize_scores(tagger, seed):
    """Return a copy of `tagger` with random transitions, lexicon scores and feature weights."""
    rng = np.random.default_rng(seed)

    def draw_like(array):
        return rng.integers(-40, 41, array.shape).astype(array.dtype)

    return dataclasses.replace(
        tagger,
        transitions=draw_like(tagger.transitions),
        lexicon=tagger.lexicon._replace(scores=draw_like(tagger.lexicon.scores)),
        features={
            name: features._replace(weights=draw_like(features.weights))
            for name, features in tagger.features.items()
        },
    )


def compute_reference_scores(tagger, words):
    """Return (padded words, tags + 1): the scores of the Han `words`, without the kernel."""
    lexicon = tagger.lexicon
    id_by_word = {word: i for i, word in enumerate(lexicon.words.split(), PLACEHOLDER_COUNT)}
    padding = [{WORD_ID: PADDING_WORD}] * CONTEXT_RADIUS
    word_attributes = [
        {
            WORD_ID: id_by_word.get(word, UNKNOWN_HAN),
            FIRST_CHAR: ord(word[0]),
            SECOND_CHAR: ord(word[:2][-1]),
            PENULTIMATE_CHAR: ord(word[-2]) if word[1:] else 0,
            LAST_CHAR: ord(word[-1]),
            WORD_SHAPE: len(word) << 2,
        }
        for word in words
    ]
    tokens = [
        {**token, WORD_CLASS: lexicon.classes[token[WORD_ID]]}
        for token in padding + word_attributes + padding
    ]
    scores = np.full((len(tokens), len(tagger.tags) + 1), -np.inf)
    candidate_word_ids = np.arange(len(lexicon.sizes)).repeat(lexicon.sizes)
    for i, token in enumerate(tokens):
        is_candidate = candidate_word_ids == token[WORD_ID]
        scores[i, lexicon.tags[is_candidate]] = lexicon.scores[is_candidate]
        if is_candidate.sum() == 1:
            continue
        for name, features in tagger.features.items():
            template = Template.from_name(name)
            if template.has_context or token[WORD_ID] == UNKNOWN_HAN:
                values = [tokens[i + offset].get(attribute, 0) for attribute, offset in template]
                scores[i, :-1] += features.weights[(features.values == values).all(1)].sum(0)
    return scores


@pytest.mark.parametrize("seed", range(5))
def test_decode_tags_matches_general_lattice(seed):
    model = segmenter.train(TAGGED_SENTENCES * 3 + ["新/a 词/n", "生/v 字/q"], tags=True)
    tagger = randomize_scores(model.tagger, seed)
    instance = Segmenter(dataclasses.replace(model, tagger=tagger))
    rng = np.random.default_rng(seed)
    vocabulary = ["研究", "这", "项", "在", "他", "花", "生词", "怪", "研究所"]
    padding = [len(tagger.tags)] * CONTEXT_RADIUS
    observed_tag_ids = set()
    for _ in range(30):
        words = rng.choice(vocabulary, rng.integers(1, 80)).tolist()
        scores = compute_reference_scores(tagger, words)
        lattice = Lattice(np.zeros(scores.shape[1]), tagger.transitions[None], scores)
        _, expected_score = lattice.find_best_path(np.arange(len(scores)))
        path = padding + [tagger.tags.index(tag) for _, tag in instance.tag_words(words)] + padding
        emission_score = scores[np.arange(len(path)), path].sum()
        assert emission_score + tagger.transitions[path[:-1], path[1:]].sum() == expected_score
        observed_tag_ids.update(path)
    assert len(observed_tag_ids) > 4


def test_tag_rejects_model_without_tagger(model, working_directory):
    model.save("plain.json")
    for instance in (Segmenter(model), Segmenter("plain.json")):
        assert instance.tag_set == ()
        with pytest.raises(ModelError, match=r"no part-of-speech tags.*train --tags"):
            instance.tag("研究")


def test_tag_rejects_non_string(bundled):
    with pytest.raises(TypeError, match="must be a str"):
        bundled.tag(None)


def test_tag_words_rejects_empty_word(bundled):
    with pytest.raises(InputError, match="empty"):
        bundled.tag_words(["研究", ""])


def test_cut_joined_rejects_tags_in_search_mode(bundled):
    with pytest.raises(InputError, match="no tags"):
        bundled.cut_joined("研究", search=True, tags=True)


def test_bundled_tagger_is_loaded_with_bundled_model(bundled):
    assert Segmenter(Model.load("bundled")).tag("这项研究") == bundled.tag("这项研究")


def test_pickled_segmenter_keeps_tagger_when_bundled_model_changes(bundled, monkeypatch):
    expected = bundled.tag("这项研究")
    stored = pickle.dumps(bundled)
    # Simulate a later release with a different bundled model.
    monkeypatch.setattr("segmenter.model.loader.get_bundled_fingerprint", lambda: "0" * 64)
    monkeypatch.setattr("segmenter.model.loader._get_unpickle_cache_cell", lambda *_: [])
    restored = pickle.loads(stored)
    assert restored.engine.compiled is not bundled.engine.compiled
    assert restored.tag("这项研究") == expected
    assert restored.model.tagger.tags == bundled.tag_set


def test_cut_does_not_load_tagger():
    code = """import re, sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
import segmenter
segmenter.cut("研究")
pattern = re.compile("segmenter.tagging|tagger.json|-tags-")
print([name for name in [*opened, *sys.modules] if pattern.search(name)])"""
    segmenter.cut("研究")  # warms the cache
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    "word", ["歼20", "歼-20", "歼２０", "小米14", "华为P40", "一加12", "工业4.0", "360安全卫士"]
)
def test_user_word_with_digits_is_not_tagged_as_numeral(word):
    instance = Segmenter(user_words=[word])
    assert instance.tag(word) == [(word, "nz")]
    for template in ("我买了{}。", "{}的性能很好", "一架{}起飞了"):
        assert dict(instance.tag(template.format(word)))[word] in ("n", "nz")
    assert instance.with_words({word: "m"}).tag(word) == [(word, "m")]


@pytest.mark.parametrize("word", ["12306", "第5", "3.5万", "100元", "7-11", "三百"])
def test_user_word_that_is_number_is_tagged_as_numeral(word):
    assert Segmenter(user_words=[word, "歼20"]).tag(word) == [(word, "m")]
