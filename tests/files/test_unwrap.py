"""Tests of the detection and joining of hard-wrapped lines."""

import itertools
import random
import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segmenter.files.unwrap import (
    MAX_PARAGRAPH_LENGTH,
    MAX_SAMPLE_LINES,
    WrapWidth,
    detect_wrap_width,
    join_wrapped_lines,
    remove_ocr_spaces,
    unwrap_lines,
)

PARAGRAPHS = [
    "过去一年，合作社在三个村庄试行了节水灌溉，并把省下的钱投入仓库改造。"
    "明年的节水灌溉面积还将扩大，社员们也同意继续投入人力。",
    "仓库建在村口的高地上，离公路不到200米，收购商的卡车可以直接开到门前装货，"
    "雨季也不必再担心粮食受潮，损耗比往年少了许多，大家都很满意。",
    "理事会在年底公布了全部账目，又请县里的会计逐项核对，没有发现任何差错，"
    "于是决定把结余的三成拿出来分红，其余留作明年的周转资金。",
]
VERSE = [
    "风急天高猿啸哀，渚清沙白鸟飞回。",
    "无边落木萧萧下，不尽长江滚滚来。",
    "万里悲秋常作客，百年多病独登台。",
    "艰难苦恨繁霜鬓，潦倒新停浊酒杯。",
]


def slice_text(text, width):
    return [text[start : start + width] for start in range(0, len(text), width)]


def wrap_in_columns(text, width):
    lines, used_width = [""], 0
    for character in text:
        size = 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if used_width + size > width:
            lines.append("")
            used_width = 0
        lines[-1] += character
        used_width += size
    return lines


def wrap_with_hanging_punctuation(text, width):
    lines = []
    while text:
        end = width + (text[width : width + 1] in ("，", "。"))
        lines.append(text[:end])
        text = text[end:]
    return lines


def wrap_paragraphs(paragraphs, width=19, wrap=slice_text):
    return [line for paragraph in paragraphs for line in wrap(paragraph, width)]


def unwrap(lines, mode=None):
    return list(unwrap_lines(lines, mode)[1])


@pytest.mark.parametrize("indent", ["", "\u3000\u3000", "    "])
@pytest.mark.parametrize(
    ("wrap", "width"),
    [
        (slice_text, 19),
        (slice_text, 27),
        (textwrap.wrap, 27),
        (wrap_in_columns, 54),
        (wrap_in_columns, 55),
        (wrap_with_hanging_punctuation, 26),
    ],
)
def test_unwrap_lines_restores_paragraphs(wrap, width, indent):
    paragraphs = [indent + paragraph for paragraph in PARAGRAPHS]
    assert unwrap(wrap_paragraphs(paragraphs, width, wrap)) == paragraphs


def test_detect_wrap_width_needs_only_one_paragraph():
    assert str(detect_wrap_width(slice_text(PARAGRAPHS[0], 19))) == "19 characters"


def test_detect_wrap_width_reads_bounded_sample():
    lines = iter(wrap_paragraphs(PARAGRAPHS) * 1000)
    line_count = len(wrap_paragraphs(PARAGRAPHS)) * 1000
    assert detect_wrap_width(lines).size == 19
    assert len(list(lines)) == line_count - MAX_SAMPLE_LINES


def test_unwrap_lines_joins_first_lines_whose_indent_was_stripped():
    lines = wrap_paragraphs(["\u3000\u3000" + paragraph for paragraph in PARAGRAPHS], 27)
    lines += wrap_paragraphs(PARAGRAPHS, 27)
    assert unwrap([line.strip() for line in lines]) == 2 * PARAGRAPHS


def test_unwrap_lines_joins_double_spaced_text():
    lines = [item for line in wrap_paragraphs(PARAGRAPHS) for item in (line, "")]
    assert unwrap(lines) == [item for paragraph in PARAGRAPHS for item in (paragraph, "")]


def test_join_wrapped_lines_follows_change_of_width():
    lines = wrap_paragraphs(PARAGRAPHS, 27) + wrap_paragraphs(PARAGRAPHS, 23)
    assert list(join_wrapped_lines(lines, WrapWidth(27))) == 2 * PARAGRAPHS


def test_unwrap_lines_joins_latin_words_with_space():
    text = (
        "The cooperative tried drip irrigation in three villages, and spent what it saved on the "
        "warehouse. Next year, the irrigated area will grow again, as the members have agreed."
    )
    assert unwrap(textwrap.wrap(text, 40), True) == [text]


@pytest.mark.parametrize(
    ("line", "next_line", "separator"),
    [
        ("今年，社里用了 machine", "learning 来估产。", " "),
        ("今年，社里的会计学会了 Excel", "和记账。", ""),
        ("今年，社里全部粮食的总产量是12", "34吨。", ""),
    ],
)
def test_join_wrapped_lines_chooses_separator(line, next_line, separator):
    paragraphs = join_wrapped_lines([line, next_line], WrapWidth(len(line)))
    assert list(paragraphs) == [line + separator + next_line]


def test_unwrap_lines_restores_latin_words_that_slicing_split():
    paragraphs = [f"{text[:16]}Python{text[16:]}" for text in PARAGRAPHS]
    assert unwrap(wrap_paragraphs(paragraphs)) == paragraphs


@pytest.mark.parametrize(
    "block",
    [
        ["第二章 仓库"],
        VERSE,
        [
            "一、扩大节水灌溉的面积并且修缮全部仓库",
            "二、在年底公布账目并且请会计来逐项核对",
            "三、分红",
        ],
        ["- 扩大节水灌溉的面积，修缮全部的仓库", "- 公布账目"],
        ["节水灌溉设备改造工程\t三个村庄\t已完成", "仓库改造\t一座\t未完成"],
        ["", ""],
    ],
)
def test_unwrap_lines_keeps_other_blocks_in_wrapped_text(block):
    lines = wrap_paragraphs(PARAGRAPHS[:2]) + block + wrap_paragraphs(PARAGRAPHS[2:])
    assert unwrap(lines) == PARAGRAPHS[:2] + block + PARAGRAPHS[2:]


@pytest.mark.parametrize("mode", [None, True])
@pytest.mark.parametrize(
    "lines",
    [
        [],
        VERSE,
        [line[start : start + 7] for line in VERSE for start in (0, 8)],
        ["守株待兔", "刻舟求剑", "亡羊补牢", "画蛇添足"],
        PARAGRAPHS,
    ],
)
def test_unwrap_lines_keeps_verse_lists_and_paragraphs(lines, mode):
    assert unwrap(lines, mode) == lines


def test_detect_wrap_width_rejects_log_of_equal_records():
    lines = [f"2031-03-{day:02} {PARAGRAPHS[0][day : day + 20]}" for day in range(1, 29)]
    assert detect_wrap_width(lines) is None


@pytest.mark.parametrize("mode", [None, True])
def test_unwrap_lines_keeps_records_truncated_to_one_length(mode):
    text = "".join(PARAGRAPHS)
    starts = random.Random(0).choices(range(len(text) - 20), k=200)
    records = [text[start : start + 20] for start in starts]
    assert unwrap(records, mode) == records


def test_unwrap_lines_false_changes_nothing():
    lines = [*wrap_paragraphs(PARAGRAPHS), "仓 库"]
    assert unwrap(lines, False) == lines


def test_unwrap_lines_removes_ocr_spaces_only_if_forced():
    lines = [" ".join(line) for line in slice_text(PARAGRAPHS[0], 19)]
    assert unwrap(lines, True) == PARAGRAPHS[:1]
    assert unwrap(lines[:1]) == lines[:1]


def test_remove_ocr_spaces_keeps_other_spaces():
    assert remove_ocr_spaces("设 备 ， 合 格  完 毕 OK then 好") == "设备，合格  完毕 OK then 好"


def test_join_wrapped_lines_bounds_endless_paragraph():
    lines = itertools.repeat("节水灌溉" * 5)
    paragraph = next(join_wrapped_lines(lines, WrapWidth(20)))
    assert len(paragraph) == 2 * MAX_PARAGRAPH_LENGTH


@given(
    st.lists(st.text("水灌，。“”a1- \u3000\t", max_size=14), max_size=20),
    st.sampled_from([None, True]),
)
def test_unwrap_lines_changes_only_whitespace(lines, mode):
    assert "".join("".join(unwrap(lines, mode)).split()) == "".join("".join(lines).split())
