from collections import Counter

import pytest

import segmenter
from segmenter import Segmenter


@pytest.fixture(scope="module")
def filtered():
    return Segmenter(stop_words="bundled", drop_punctuation=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("房间不干净，服务不好，不满意", "房间 不干净 服务 不好 不满意"),
        ("房間不乾淨，沒有解決", "房間 不乾淨 沒有解決"),
        ("不是很干净，不太喜欢，不是特别满意", "不是很干净 不太喜欢 不是特别满意"),
        ("不算贵，不大喜欢，无法使用", "不算贵 不大喜欢 无法使用"),
        ("房间不大，不会再购买", "房间 不大 不会再购买"),
        ("没有早餐，不是北京", "早餐 北京"),
        ("不错，不可以", "不错"),
        ("不，干净\n不\n满意", "干净 满意"),
        ("不得不接受", "不得不 接受"),
    ],
)
def test_count_keeps_negation_that_is_stop_word(filtered, text, expected):
    assert filtered.count([text]) == Counter(expected.split())


def test_count_without_stop_words_counts_negation_as_word():
    assert segmenter.count(["不干净"]) == {"不": 1, "干净": 1}


def test_count_filters_negated_word_by_its_own_tag(filtered):
    assert filtered.count(["房间不干净，不推荐"], tags=["a"]) == {"不干净": 1}


def test_count_does_not_merge_blocked_word():
    instance = Segmenter(stop_words="bundled", blocked_words=["不干净"])
    assert instance.count(["不干净"]) == {"干净": 1}


def test_count_merges_negations_on_every_thread(filtered):
    counts = filtered.count(["房间不干净，很干净"] * 20_000, jobs=2)
    assert counts == dict.fromkeys(["房间", "不干净", "干净"], 20_000)


def test_keywords_keep_negation_that_is_stop_word(filtered):
    assert {word for word, _ in filtered.keywords("不推荐，不干净")} == {"不推荐", "不干净"}
