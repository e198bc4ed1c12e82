import io
import json
import pickle
import re

import pytest
import regex
from helpers import any_text
from hypothesis import given

from segmenter import InputError, Segmenter, cut
from segmenter.model.vocabulary import LearnedWord


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocked_words": ["的"]}, "one character"),
        ({"blocked_words": ["很香"], "user_words": ["很香"]}, "both"),
        ({"user_words": ["长" * 257]}, "256"),
        ({"granularity": "medium"}, "coarse"),
        ({"patterns": ["("]}, "regular expression"),
    ],
)
def test_segmenter_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        Segmenter(**options)


def test_with_words_does_not_modify_original():
    first = Segmenter(user_words=["台的"], blocked_words=["电视台"])
    second = first.with_words(["电视台"], blocked_words=["台的"])
    assert second.cut("电视台的程序员") == cut("电视台的程序员") == ["电视台", "的", "程序员"]
    assert first.cut("电视台的程序员") == ["电视", "台的", "程序员"]
    first.options["user_words"].clear()
    assert first.options["user_words"] == ["台的"]


def test_user_words_with_zero_count_are_blocked():
    words = {"台的": 5, "电视台": 0}
    for custom in (Segmenter(user_words=words), Segmenter().with_words(words)):
        assert custom.cut("电视台的程序员") == ["电视", "台的", "程序员"]


def test_word_list_arguments_parse_open_file(working_directory):
    path = working_directory / "words.txt"
    path.write_text("青禾科技 5 nz\n电视台 0\n\n云岭\n", "utf-8")
    with path.open(encoding="utf-8") as first, path.open(encoding="utf-8") as second:
        options = Segmenter(user_words=first, stop_words=second).options
    assert options["user_words"] == {"云岭": 1, "青禾科技": [5, "nz"]}
    assert options["blocked_words"] == ["电视台"]
    assert options["stop_words"] == ["云岭", "电视台", "青禾科技"]
    assert Segmenter(stop_words=["的\r\n", "\n"]).options["stop_words"] == ["\n", "的"]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (regex.compile(r"[\p{Han}--[的]]{3}", regex.V1), "的甲乙丙的"),
        (regex.compile("号strasse", regex.I | regex.FULLCASE), "甲号Straße"),
        (regex.compile("甲|甲乙，丙", regex.POSIX), "甲乙，丙"),
        (regex.compile("，，", regex.REVERSE), "，，，"),
        (regex.compile(r"，\w+", regex.ASCII), "，ab甲"),
        (re.compile(r"，\w+", re.ASCII), "，ab甲"),
        (re.compile("甲 . 乙  # any one between", re.VERBOSE | re.DOTALL), "甲\n乙"),
    ],
)
def test_patterns_keep_compiled_flags(pattern, text):
    match = pattern.search(text)
    assert (match[0], *match.span()) in Segmenter(patterns=[pattern]).tokenize(text)


def test_patterns_match_as_single_tokens():
    patterns = [
        "《[^《》]+》",
        re.compile("no. ?\\d+", re.I),
        regex.compile(r"\p{Han}号"),
        "x*",
        "e",
    ]
    words = Segmenter(patterns=patterns).cut("读《红楼梦》NO. 5甲号e\u0301")
    assert words == ["读", "《红楼梦》", "NO. 5", "甲号", "e\u0301"]


@given(any_text)
def test_drop_options_do_not_change_remaining_tokens(bundled, text):
    custom = Segmenter(drop_whitespace=True, stop_words=["的"])
    expected = [t for t in bundled.tokenize(text) if not t.word.isspace() and t.word != "的"]
    assert custom.tokenize(text) == expected


def test_drop_punctuation_keeps_symbols_and_emoji():
    tokens = Segmenter(drop_punctuation=True).tokenize("“C++”，好……😄~")
    assert tokens == [("C++", 1, 4), ("好", 6, 7), ("😄", 9, 10)]


@pytest.mark.parametrize("template", ["\ufeff{}", "{} ", " {}\r\n", "{}\u200b", "\u3000{}\xa0"])
def test_word_lists_ignore_invisible_characters(template):
    custom = Segmenter(
        user_words={template.format("青禾科技"): "X"},
        blocked_words=[template.format("程序员")],
        stop_words=[template.format("的")],
    )
    assert custom.cut("青禾科技的程序员") == ["青禾科技", "程序", "员"]
    assert custom.tag("青禾科技") == [("青禾科技", "X")]


@pytest.mark.parametrize("word", ["程序员", "程序員"])
def test_blocked_words_and_stop_words_match_either_script(word):
    blocking, dropping = Segmenter(blocked_words=[word]), Segmenter(stop_words=[word])
    for text in ("程序员", "程序員"):
        for custom in (blocking, pickle.loads(pickle.dumps(blocking))):
            assert custom.cut(text) == [text[:2], text[2]]
            assert text not in custom.cut_for_search(text) + custom.cut_all(text)
        assert dropping.cut(text) == dropping.keywords(text) == []


def test_blocked_words_and_stop_words_match_either_width():
    assert Segmenter(blocked_words=["C++"]).cut("Ｃ＋＋") == ["Ｃ", "＋＋"]
    assert Segmenter(stop_words=["ＡＩ", ","]).cut("AI，你好") == ["你好"]


def test_segmenter_rejects_user_word_blocked_in_other_script():
    with pytest.raises(InputError, match=r"'程序員' is both a user word and blocked \(as '程序员'"):
        Segmenter(user_words=["程序員"], blocked_words=["程序员"])


def test_later_entry_overrides_other_script():
    blocking = Segmenter(user_words={"程序員": "JOB"}).with_words(blocked_words=["程序员"])
    assert (blocking.options["user_words"], blocking.cut("程序員")) == ([], ["程序", "員"])
    assert blocking.with_words(["程序員"]).cut("程序员") == ["程序员"]
    lines = io.StringIO("程序员\n程序員\n程序员 0\n")
    assert Segmenter(user_words=lines).cut("程序員") == ["程序", "員"]


def test_blocked_word_overrides_learned_word_in_other_script():
    options = Segmenter(blocked_words=["時遷"]).engine.options
    learned_words = {"时迁": LearnedWord(5, "nr"), "吴用": LearnedWord(5, "nr")}
    assert options.merge_learned_words(learned_words).user_words == ["吴用"]


def test_stored_options_keep_exact_matching(bundled):
    stored = json.loads(bundled.engine.options.to_json())
    del stored["folds_word_lists"]
    stored |= {"user_words": ["程序員", "台的 "], "blocked_words": ["程序员"], "stop_words": ["们"]}
    restore, (subclass, compiled, _) = bundled.__reduce__()
    restored = restore(subclass, compiled, json.dumps(stored))
    for custom in (restored, pickle.loads(pickle.dumps(restored)), restored.with_words(["云岭"])):
        assert custom.cut_batch(["程序員", "們", "们"]) == [["程序員"], ["們"], []]
        assert "台的 " in custom.options["user_words"]
