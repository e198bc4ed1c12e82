import json
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
import regex
from helpers import EDGE_CASE_STRINGS, any_text
from hypothesis import example, given, settings
from hypothesis import strategies as st

import segmenter
from segmenter.model.ngrams import TRANSITIONS, Sparse
from segmenter.text.alphabet import build_alphabet, scan_string

CASES = Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()


@pytest.fixture(scope="module", params=["always split", "never split"])
def biased_segmenter(request, model):
    """Return a segmenter whose model always or never splits. The rules must hold with both."""
    sign = 1 if request.param == "always split" else -1
    bias = Sparse(np.array([0]), sign * 20.0 * (TRANSITIONS & 1)[None])
    return segmenter.Segmenter(model.with_weights(bias, {}, hmm_weight=0.0))


@pytest.fixture(scope="module")
def alphabet():
    return build_alphabet({})


@pytest.fixture(scope="module")
def char_pattern_segmenter(model):
    return segmenter.Segmenter(model, patterns=["(?s)."])


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["kind"])
def test_tokenize_handles_edge_cases(case):
    text = case["text"]
    options = {name: case.get(name, []) for name in ("user_words", "blocked_words")}
    tokens = segmenter.Segmenter(**options).tokenize(text)
    assert "".join(token.word for token in tokens) == text
    assert set(case.get("must_keep", [])) <= {token.word for token in tokens}
    for left, right in case.get("must_split", []):
        assert text.index(left + right) + len(left) in {token.end for token in tokens}


@pytest.mark.parametrize(
    "word",
    """
    café re\u0301sume\u0301 спасибо Ελλάδα مرحبا नमस्ते สวัสดี 안녕하세요 さくら コーヒー ＷＩＦＩ don't
    O’Brien Wi-Fi AT&T H₂O 97.5% ９７．５％ 3‰ 1.5e+10 1e-5 2031-04-17 2031/4/17 2031.04.17 2031-04
    08:45 08：45 23:59:59.5 8:30am 2031-04-17T08:45:00Z 1/2 010-12345678 138-0000-0000 v2.1.0-rc.1
    1.2.3 192.0.2.17 192.0.2.0/24 192.0.2.1:8080 2001:db8::1 ::1 fe80::1 00:1A:2B:3C:4D:5E
    https://example.com/a_(b)?c=1&d=%20#e HTTP://EXAMPLE.COM/ www.example.com/a example.org/docs
    ftp://user@example.com:21/a,b localhost:8080 first.last+tag@mail.example.com 123.456@example.cn
    max_retry_count __init__ os.path.join self._cache std::vector C++ C++17 C# KN95 COVID-19 5G
    😄 👍🏽 👨‍👩‍👧 ❤️ 🇨🇳 1️⃣ 🏴\U000e0067\U000e0062\U000e007f
    """.split(),  # noqa: SIM905
)
@pytest.mark.parametrize("following_text", ["很好", "，好", "。", ". ", ", ", ")", "）", "”", ""])
def test_scanner_keeps_token_whole_and_excludes_following_text(
    biased_segmenter, word, following_text
):
    assert word in biased_segmenter.cut("请看" + word + following_text)


@pytest.mark.parametrize(
    "number", ["42", "2.718", "1,284,500", "３０８６", "１，２８４", "٣٤", "1,000.5"]
)
def test_scanner_keeps_number_whole(biased_segmenter, number):
    assert biased_segmenter.cut(f"（{number}.") == ["（", number, "."]
    assert any(number in word for word in biased_segmenter.cut(f"共{number}万"))


@pytest.mark.parametrize(
    "expected",
    [
        "100|，|200|，|300",
        "1|,|2|,|3",
        "3|-|5",
        "1998|-|2000",
        "08:00|-|09:30",
        "1|.|Introduction",
        "#|tag|#",
        "Java|/|Python",
        "(|https://example.com/a|)|.",
        "http://a.com|,|http://b.com",
        "🇨🇳|🇯🇵|😄|😄",
        "1️⃣|2️⃣",
        "a| \t\r\n|b",
        " |\u0301",
    ],
)
def test_scanner_forces_boundaries(biased_segmenter, expected):
    assert biased_segmenter.cut(expected.replace("|", "")) == expected.split("|")


def test_scanner_leaves_rare_han_characters_unconstrained():
    words = ["𫟼𫟼", "㐀𠀀", "二〇○々", "葛\U000e0100城"]
    instance = segmenter.Segmenter(segmenter.train([words] * 3))
    assert instance.cut("".join(words)) == words


def test_fold_segments_traditional_and_fullwidth_text_identically(bundled):
    simplified = bundled.cut("电视台的程序员在2031年开发软件,很厉害")
    traditional = bundled.cut("電視臺的程序員在２０３１年開發軟件，很厲害")
    assert list(map(len, traditional)) == list(map(len, simplified))


@given(any_text)
@settings(max_examples=500)
def test_scanner_never_splits_grapheme_cluster(biased_segmenter, text):
    cluster_ends = set(accumulate(map(len, regex.findall(r"\X", text))))
    for end in set(accumulate(map(len, biased_segmenter.cut(text)))) - cluster_ends:
        assert text[end - 1].isspace() or text[end].isspace()  # whitespace is a separate token


TOKEN_PREFIXES = [
    "www.",
    "http://",
    "a.com/",
    "a",
    "1",
    "a@",
    "::",
    "的",
    "\u0301",
    "🇨",
    "\u1100",
    "さ",
]
repeated_fragments = st.lists(
    st.sampled_from([*TOKEN_PREFIXES, *"[]().,:;-+/@%'·_ 0Af"]), min_size=1, max_size=4
)


def count_scan_steps(string, alphabet):
    return scan_string(string, alphabet).scan_step_count


@given(st.sampled_from(["", *TOKEN_PREFIXES]), repeated_fragments.map("".join))
@example("", "www.[")
@example("", "http://[")
@example("http://a", "(")
@settings(max_examples=1000)
def test_scanner_runs_in_linear_time(alphabet, prefix, fragment):
    # Four times the text takes four times the steps. A quadratic rule would take sixteen times.
    short_steps, long_steps = (
        count_scan_steps(prefix + fragment * repeats, alphabet) for repeats in (500, 2000)
    )
    assert long_steps <= 5 * short_steps


@pytest.mark.parametrize("fragment", [*TOKEN_PREFIXES, "www.[", "a.", "aA", "·的"])
def test_cut_handles_long_repetition(bundled, fragment):
    text = fragment * 200_000
    assert "".join(bundled.cut(text)) == text
    assert bundled.cut_for_search(text)
    assert bundled.cut_all(text)


@given(
    st.lists(st.sampled_from([*EDGE_CASE_STRINGS, *"\r\u1100\ua960\u11a8क्ष"]), max_size=12).map(
        "".join
    )
)
@example("\u1100\u1100한क्ष\r\n")
@settings(max_examples=300)
def test_user_pattern_never_splits_grapheme_cluster(char_pattern_segmenter, text):
    cluster_ends = set(accumulate(map(len, regex.findall(r"\X", text))))
    for end in set(accumulate(map(len, char_pattern_segmenter.cut(text)))) - cluster_ends:
        assert text[end - 1].isspace() != text[end].isspace()
