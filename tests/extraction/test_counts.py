from collections import Counter
from itertools import chain

import pytest
import regex
from helpers import any_text
from hypothesis import given
from hypothesis import strategies as st

from segmenter import InputError
from segmenter.extraction.counts import is_number


@given(st.lists(any_text, max_size=5))
def test_count_matches_cut(bundled, texts):
    tokens = chain.from_iterable(map(bundled.cut, texts))
    is_word = regex.compile(r"[^\s\p{GCB=Control}]").search
    assert bundled.count(texts) == Counter(filter(is_word, tokens))


def test_count_is_consistent_across_threads_and_tag_filters(bundled, sentences):
    lines = [f"{''.join(words)}第{n}号" for n, words in enumerate(sentences * 300)]
    tagged = list(chain.from_iterable(bundled.tag_batch(lines)))
    counts = bundled.count(lines, jobs=2)
    assert counts == Counter(word for word, _ in tagged)
    assert counts.most_common() == bundled.count(lines).most_common()
    assert bundled.count(lines, 2, tags=["n", "v"]) == Counter(
        word for word, tag in tagged if tag in ("n", "v")
    )


@pytest.mark.parametrize("method", ["count", "keywords"])
def test_tag_filter_rejects_unknown_tag(bundled, method):
    with pytest.raises(InputError, match="tag set lacks the tag 'noun'; choose from a ad"):
        getattr(bundled, method)(["房间"], tags=["n", "noun"])


@pytest.mark.parametrize("method", ["count", "keywords"])
def test_tag_filter_rejects_empty_list(bundled, method):
    with pytest.raises(InputError, match="tags must not be empty"):
        getattr(bundled, method)(["房间"], tags=[])


def test_is_number_separates_numbers_from_words():
    numbers = "1 ２ -3 1,000 3.5万 50% 12:30 600多万 第3 2008年 120例 一 三百 兩萬 第一 三月"
    numbers += " 二十多 一百零三 二〇〇八年 百分之五点一 三分之一 ① Ⅱ"
    non_numbers = "5G 3D 80后 985高校 B12 万一 五一 十四五 一起 十分 第三方 三国 百年大计 多 年 %"
    assert list(filter(is_number, f"{numbers} {non_numbers}".split())) == numbers.split()
