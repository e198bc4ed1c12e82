"""The precedence of user words and patterns, and re-decoding around them."""

import pickle
import re

import pytest
from helpers import ROOT, replace_vocabulary, train_to_reproduce
from hypothesis import given, settings
from hypothesis import strategies as st

from segmenter import Segmenter, cut

CORPUS_PATH = ROOT / "tests/bundled/gcdt-test-slice.txt"
SENTENCES = [line.replace(" ", "") for line in CORPUS_PATH.read_text("utf-8").splitlines()]
SENTENCES += ["最好朋友的生日", "存在", "但非金属制品", "春秋战国时期的", "在C++里"]


@pytest.fixture(scope="module")
def base_segmenter(model):
    """Return a segmenter whose vocabulary is empty."""
    return Segmenter(replace_vocabulary(model, [], []))


@st.composite
def draw_segmenter_and_texts(draw):
    """Draw texts, and a segmenter whose rules are substrings of them, so that they often match."""
    texts = draw(st.lists(st.sampled_from(SENTENCES), min_size=2, max_size=5))
    words = [word for text in texts for word in cut(text) if len(word) > 1] or ["存在"]
    full_text = "".join(texts)
    substrings = st.builds(
        lambda start, length: full_text[start : start + length],
        st.integers(0, len(full_text) - 1),
        st.integers(1, 5),
    )
    blocked_words = draw(st.sets(st.sampled_from(words), max_size=3))
    counts = draw(st.dictionaries(substrings, st.sampled_from([1, 1, 50, 10**7]), max_size=12))
    segmenter = Segmenter(
        user_words={word: count for word, count in counts.items() if word not in blocked_words},
        blocked_words=blocked_words,
        patterns=draw(st.sets(st.sampled_from(["[0-9]", "的.", "^..", "“[^“”]+”"]), max_size=1)),
        stop_words=draw(st.sets(st.sampled_from(words), max_size=1)),
        granularity=draw(st.sampled_from(["coarse", "coarse", "fine"])),
        drop_punctuation=draw(st.booleans()),
    )
    return segmenter, texts


@pytest.mark.parametrize("granularity", ["coarse", "fine"])
@pytest.mark.parametrize(
    ("user_words", "expected"),
    [
        (["台中"], "平台|中"),
        (["台中"], "去|台中|玩"),
        (["复检", "用药"], "反复|检查|，|服用|药物"),
        (["复检", "用药"], "复检|后|用药"),
        (["电视"], "电视台"),
        (["日电"], "3月|31日|电"),
        (["研究", "研究生"], "研究|生命|的|起源"),  # the longer match is rejected
        (["青禾科技"], "青禾科技|园区"),
        (["龘靐齉", "靐齉爩"], "龘靐齉|爩"),  # the leftmost match wins
        (["我", "我的", "我的书"], "我的书|呢"),  # then the longest
        (["sword", "pass"], "password"),
        (["5元"], "3.5|元"),
        (["👩"], "👩\u200d💻"),
        (["New York", "New Yorker x"], "New York| |x"),
        (["さくら"], "の|さくら|が"),
        (["𫟼 ?\0"], "𫟼 ?\0|。"),
    ],
)
def test_user_word_precedence_depends_on_context(user_words, expected, granularity):
    segmenter = Segmenter(user_words=user_words, granularity=granularity)
    assert segmenter.cut(expected.replace("|", "")) == expected.split("|")


@pytest.mark.parametrize("granularity", ["coarse", "fine"])
@pytest.mark.parametrize(
    ("user_words", "text", "expected_word"),
    [
        ({"现金红利": 10**6}, "本次派发现金红利后", "现金红利"),
        (["现金红利"], "本次派发现金红利后", "现金红利"),
        ({"现金红利": 10**6, "发现": 1}, "本次派发现金红利后", "现金红利"),
        ({"本行": 10**6}, "本行经批准", "本行"),
        ({"小微企业": 10**6}, "支持中小微企业发展", "小微企业"),
        ({"人工": 10**7}, "人工智能", "人工"),
        ({"台中": 10**7}, "平台中", "台中"),
        (["台中"], "平台中", "平台"),
        ({"台中": 500}, "平台中", "平台"),
        ({"台中": 10**7, "平台": 10**7}, "平台中", "平台"),
        ({"日电": 10**7}, "3月31日电", "31日"),
    ],
)
def test_user_word_precedence_depends_on_count_and_length(
    user_words, text, expected_word, granularity
):
    assert expected_word in Segmenter(user_words=user_words, granularity=granularity).cut(text)


def test_user_word_count_uses_jieba_scale_for_any_model():
    model = replace_vocabulary(train_to_reproduce("平台|中"), [], ["平台"])
    assert Segmenter(model, user_words={"台中": 100}).cut("平台中") == ["平台", "中"]
    assert Segmenter(model, user_words={"台中": 10**5}).cut("平台中") == ["平", "台中"]


def test_user_word_does_not_split_compound():
    assert Segmenter(user_words=["人工", "和尚"]).cut("人工智能和尚未") == cut("人工智能和尚未")


def test_pattern_match_splits_vocabulary_word():
    assert Segmenter(patterns=["台中"], user_words=["青禾"]).cut("平台中") == ["平", "台中"]


@given(st.lists(st.text("一二𫟼츀", min_size=1, max_size=5), min_size=1, max_size=8), st.data())
def test_user_words_always_match_with_empty_vocabulary(base_segmenter, user_words, data):
    text = "".join(data.draw(st.lists(st.sampled_from([*user_words, "一", "三"]), max_size=60)))
    longest_first_pattern = "|".join(sorted(user_words, key=len, reverse=True))
    segmenter = base_segmenter.with_words(user_words)
    spans = {(start, end) for _, start, end in segmenter.tokenize(text)}
    assert spans >= {match.span() for match in re.finditer(longest_first_pattern, text)}


@given(st.text("研究生生，", max_size=12), st.text("研究生", min_size=1, max_size=4))
@settings(max_examples=300)
def test_user_word_is_rejected_only_if_it_splits_vocabulary_word(
    random_segmenters, text, user_word
):
    for segmenter in (random_segmenters.coarse, random_segmenters.fine):
        vocabulary_tokens = [
            token
            for token in segmenter.tokenize(text)
            if token.word in random_segmenters.vocabulary
        ]
        user_tokens = [
            token
            for token in segmenter.with_words([user_word]).tokenize(text)
            if token.word == user_word
        ]
        for start in range(len(text)):
            end = start + len(user_word)
            if text[start:end] != user_word:
                continue
            splits_vocabulary_word = any(
                token.start < gap < token.end for token in vocabulary_tokens for gap in (start, end)
            )
            is_covered = any(token.start <= start < token.end for token in user_tokens)
            assert splits_vocabulary_word or is_covered


def test_user_word_counts_and_tags_survive_pickle_and_options():
    user_words = {"台中": (10**7, "CITY"), "青禾": 5, "云岭": "ORG", "本行\n": 9}
    segmenter = Segmenter(user_words=user_words)
    for restored in (pickle.loads(pickle.dumps(segmenter)), Segmenter(**segmenter.options)):
        assert restored.options == segmenter.options
        assert restored.with_words(["台中"]).tag("平台中")[-1] == ("台中", "CITY")
    assert segmenter.options["user_words"]["本行"] == 9


@pytest.mark.parametrize(
    ("user_word", "variant"),
    [
        ("苔藓样变", "苔蘚樣變"),
        ("苔蘚樣變", "苔藓样变"),
        ("样变", "樣變"),
        ("PD-1抑制剂", "ＰＤ－１抑制劑"),
    ],
)
def test_user_word_matches_either_script_and_width(user_word, variant):
    segmenter = Segmenter(user_words={user_word: "TERM"})
    assert (variant, "TERM") in segmenter.tag(f"有{variant}吗")
    assert variant in segmenter.cut_all(f"有{variant}吗")


def test_user_word_is_case_sensitive():
    assert "pd-1抑制剂" not in Segmenter(user_words=["PD-1抑制剂"]).cut("pd-1抑制剂")


def test_user_word_variants_keep_separate_tags():
    segmenter = Segmenter(user_words={"后": "QUEEN", "後": "AFTER"})
    assert [tag for _, tag in segmenter.tag("后，後")] == ["QUEEN", "x", "AFTER"]


@given(draw_segmenter_and_texts())
@settings(max_examples=200)
def test_batch_results_equal_single_text_results(segmenter_and_texts):
    segmenter, texts = segmenter_and_texts
    for mode in ({}, {"search": True}, {"full": True}):
        expected = [segmenter.tokenize(text, **mode) for text in texts]
        assert segmenter.tokenize_batch(texts, **mode) == expected
    assert segmenter.tag_batch(texts) == list(map(segmenter.tag, texts))
    assert segmenter.cut_joined("\n".join(texts)) == "\n".join(map(segmenter.cut_joined, texts))


@given(draw_segmenter_and_texts())
@settings(max_examples=100)
def test_partial_redecoding_finds_best_segmentation(segmenter_and_texts):
    drawn_segmenter, texts = segmenter_and_texts
    options, text = drawn_segmenter.options, "".join(texts)
    segmenter = Segmenter(user_words=options["user_words"], patterns=options["patterns"])
    best, *alternatives = segmenter.nbest(text, 2)
    assert best.words == segmenter.cut(text)
    assert sum(map(len, best.words)) == len(text)
    assert all(best.probability >= other.probability * (1 - 1e-9) for other in alternatives)
