"""The options that several commands share."""

import json
import os

import pytest
from helpers import get_cli_error, get_cli_output, run_cli

import segmenter

pytestmark = pytest.mark.usefixtures("working_directory")

LINE = "我是电视台的程序员\n"
SEGMENTED_LINE = "我 是 电视台 的 程序员\n"


def test_model_option_overrides_environment_variable():
    segmenter.train(["我是 电视 台的 程序 员"]).save("m.json")
    environment = os.environ | {"HMMSEG_MODEL": "m.json"}
    assert get_cli_output("cut", stdin=LINE, env=environment) == "我是 电视 台的 程序 员\n"
    assert get_cli_output("cut", "-m", "bundled", stdin=LINE, env=environment) == SEGMENTED_LINE


def test_model_option_reports_missing_file():
    assert "missing.json: cannot read the model" in get_cli_error("cut", "-m", "missing.json")


@pytest.mark.parametrize(
    ("options", "expected_words", "expected_f1"),
    [([], "人工智能", 4 / 7), (["--granularity", "fine"], "人工 智能", 1)],
)
def test_granularity_applies_to_cut_explain_and_eval(
    working_directory, options, expected_words, expected_f1
):
    (working_directory / "gold.txt").write_text("人工 智能 很 好\n", "utf-8")
    assert get_cli_output("cut", *options, stdin="人工智能") == expected_words + "\n"
    explanation = get_cli_output("explain", "人工智能", "--nbest", "1", *options)
    assert f"  {expected_words}\n" in explanation
    report = json.loads(get_cli_output("eval", "gold.txt", "--json", *options))
    assert report["f1"] == pytest.approx(expected_f1)


def test_segmentation_options_combine(working_directory):
    (working_directory / "one.txt").write_text("我是\n电视台 0\n的程\n", "utf-8")
    (working_directory / "two.txt").write_text("的程 0\n", "utf-8")
    (working_directory / "stop.txt").write_text("的\n", "utf-8")
    options = "-u one.txt -u two.txt --block 程序员 --pattern #.*# --stop-words stop.txt -d |"
    options += " --drop-whitespace --drop-punctuation"
    output = get_cli_output("cut", *options.split(), stdin="我是电视台的程序员， #你好#")
    assert output == "我是|电视|台|程序|员|#你好#\n"


def test_user_words_keep_tag_from_earlier_dictionary(working_directory):
    (working_directory / "tagged.txt").write_text("青禾科技 5 BRAND\n", "utf-8")
    (working_directory / "plain.txt").write_text("青禾科技\n", "utf-8")
    options = ["--tags", "-u", "tagged.txt", "-u", "plain.txt"]
    assert get_cli_output("cut", *options, stdin="青禾科技") == "青禾科技/BRAND\n"


def test_encoding_is_ignored_for_utf8_dictionary(working_directory):
    (working_directory / "words.txt").write_text("的程序员\n", "utf-8")
    options = ["-u", "words.txt", "--encoding", "gb18030"]
    assert get_cli_output("cut", *options, stdin=LINE.encode("gbk")) == "我 是 电视台 的程序员\n"


def test_delimiter_keeps_whitespace_tokens():
    assert get_cli_output("cut", "-d", "/", stdin="的程序员 a") == "的/程序员/ /a\n"


def test_delimiter_accepts_escaped_tab():
    assert get_cli_output("cut", "-d", "\\t", stdin=LINE) == SEGMENTED_LINE.replace(" ", "\t")


def test_delimiter_rejects_line_break():
    result = run_cli("cut", "-d", "\n")
    assert result.returncode == 2
    assert "--delimiter must be printable or a tab, got '\\n'" in result.stderr


@pytest.mark.parametrize("command", ["count", "keywords"])
def test_tags_option_rejects_unknown_tag(command):
    assert "the tag 'noun'; choose from" in get_cli_error(command, "--tags", "n,noun", stdin="房间")
