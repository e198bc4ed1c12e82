"""`--unwrap`, `--no-unwrap` and `--exclude-pattern`."""

from pathlib import Path

import pytest
from helpers import get_cli_error, get_cli_output, run_cli

pytestmark = pytest.mark.usefixtures("working_directory")

WRAPPED_TEXT = """\
过去一年，合作社在三个村庄试行了节水灌
溉，并把省下的钱投入仓库改造。明年的节
水灌溉面积还将扩大，社员们也同意继续投
入人力。
"""
OCR_TEXT = "仓 库 的 消防 设 备 已 经 检 查 完 毕 ， 设 备 全 部 合 格"
STICKER = r"\[[^]]+\]"


@pytest.mark.parametrize(
    ("options", "expected_counts", "has_notice"),
    [
        ("", (2, 2), True),
        ("--adapt", (2, 2), True),
        ("--unwrap", (2, 2), False),
        ("--no-unwrap", (0, 1), False),
    ],
)
def test_count_joins_wrapped_lines(options, expected_counts, has_notice):
    Path("terms.txt").write_text("节水灌溉\n投入\n", "utf-8")
    result = run_cli("count", "--terms", "terms.txt", *options.split(), stdin=WRAPPED_TEXT)
    assert result.stdout == "节水灌溉\t{}\n投入\t{}\n".format(*expected_counts)
    assert result.stderr.count("wrapped at 19 characters; --no-unwrap") == has_notice


def test_unwrap_notice_summarizes_files():
    for name in ("a.txt", "b.txt"):
        Path(name).write_text(WRAPPED_TEXT, "utf-8")
    result = run_cli("keywords", ".", "--top", 1)
    assert result.stdout == "a.txt\t节水灌溉\t1.0\nb.txt\t节水灌溉\t1.0\n"
    assert result.stderr.startswith("Note: joined the lines of 2 files, such as a.txt")


@pytest.mark.parametrize(("options", "line_count"), [("", 4), ("--adapt", 4), ("--unwrap", 1)])
def test_cut_joins_lines_only_on_request(options, line_count):
    assert get_cli_output("cut", *options.split(), stdin=WRAPPED_TEXT).count("\n") == line_count


@pytest.mark.parametrize(("options", "text"), [("", OCR_TEXT), ("--field t", f"t\n{OCR_TEXT}")])
def test_unwrap_removes_ocr_spaces(options, text):
    output = get_cli_output("count", "--unwrap", "--top", 1, *options.split(), stdin=text)
    assert output == "设备\t2\n"


@pytest.mark.parametrize(
    ("patterns", "text", "expected"),
    [
        ([STICKER, r"^\d\d:\d\d .*"], "09:10 小鹿\r\n爬山[呲牙]\r\n09:11 小鹿\r\n", "爬山"),
        ([STICKER], "海[呲牙]南", "南 海"),
        ([STICKER], "[房间\n早餐]", "房间 早餐"),
        (["x*"], "房间", "房间"),
        ([STICKER, "^房间"], "[呲牙]房间", "房间"),
        (["房间早餐", "早餐电梯", "早"], "房间早餐电梯酒店", "酒店"),
    ],
)
def test_exclude_pattern_removes_matches_within_lines(patterns, text, expected):
    options = [f"--exclude-pattern={pattern}" for pattern in patterns]
    assert get_cli_output("count", *options, stdin=text).split()[::2] == expected.split()


def test_exclude_pattern_forms_no_term_with_space():
    Path("terms.txt").write_text("big data\n", "utf-8")
    arguments = ["count", "--terms", "terms.txt", "--exclude-pattern", "#"]
    assert get_cli_output(*arguments, stdin="big#data") == "big data\t0\n"


def test_exclude_pattern_keeps_lines_and_offsets_in_cut():
    arguments = ["cut", "--exclude-pattern", STICKER, "--format", "jsonl", "--drop-whitespace"]
    output = get_cli_output(*arguments, stdin="[图片]\n[呲牙]爬山\n")
    assert output == '{"tokens":[]}\n{"tokens":[["爬山",4,6]]}\n'


def test_exclude_pattern_leaves_copied_record_unchanged():
    arguments = ["keywords", "--field", "t", "--exclude-pattern", STICKER]
    assert get_cli_output(*arguments, stdin="t\n[图片]房间\n").split()[-1] == "[图片]房间,房间"


def test_exclude_pattern_rejects_invalid_expression():
    assert "--exclude-pattern must be" in get_cli_error("count", "--exclude-pattern", "[")
