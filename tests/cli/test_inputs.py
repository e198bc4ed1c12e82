"""Reading input: bad lines, warnings, progress bars, and records given without --field."""

import os
import subprocess
import sys
import time

import pytest
from helpers import HMMSEG_COMMAND, get_cli_error, get_cli_output, run_cli, run_cli_subprocess

pytestmark = pytest.mark.usefixtures("working_directory")
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and ptys")

LINE = "我是电视台的程序员\n"
SEGMENTED_LINE = "我 是 电视台 的 程序员\n"


def test_skip_bad_lines_keeps_text_aligned():
    result = run_cli("cut", "--skip-bad-lines", stdin=LINE.encode() + b"\xff\n" + LINE.encode())
    assert (result.returncode, result.stdout) == (0, f"{SEGMENTED_LINE}\n{SEGMENTED_LINE}")
    assert result.stderr.startswith("Skipped 1 bad line: standard input, line 2")


def test_skip_bad_lines_keeps_json_lines_aligned():
    result = run_cli("cut", "--skip-bad-lines", "--field", "a", stdin=b'{\n\xff\n{"a":"b"}\n')
    assert (result.returncode, result.stdout) == (0, '\n\n{"a":["b"]}\n')
    assert result.stderr.startswith("Skipped 2 bad lines")


@pytest.mark.parametrize("command", ["count", "keywords", "discover"])
def test_json_lines_without_field_are_rejected(command):
    message = get_cli_error(command, "-", stdin='\n{"id":1,"body":"房间"}\n')
    assert "--field: 'id', 'body'" in message


def test_json_lines_without_field_only_warn_in_cut():
    result = run_cli("cut", stdin='{"t":"房间"}')
    assert "房间" in result.stdout.split()
    assert "--field: 't'" in result.stderr


def test_csv_without_field_warns(working_directory):
    (working_directory / "table.csv").write_text("id,t\n1,房间\n2,房间\n", "utf-8")
    result = run_cli("count", "table.csv", "--top", 1)
    assert result.stdout == "房间\t2\n"
    assert "name it with --field" in result.stderr


def test_sheet_requires_spreadsheet_and_field(working_directory):
    (working_directory / "table.csv").write_text("t\n房间\n", "utf-8")
    arguments = ["count", "table.csv", "--sheet", "Sheet1"]
    assert "table.csv: is not a spreadsheet" in get_cli_error(*arguments, "--field", "t")
    assert "--sheet requires --field" in run_cli(*arguments).stderr


@pytest.mark.parametrize("options", [[], ["--adapt"]])
def test_skip_bad_files_uses_no_part_of_bad_file(working_directory, options):
    (working_directory / "a.txt").write_bytes("早餐\n".encode() * 50_000 + b"\xff\n")
    (working_directory / "b.txt").write_text("房间\n", "utf-8")
    result = run_cli("count", "a.txt", "missing.txt", "b.txt", "--skip-bad-files", *options)
    assert (result.returncode, result.stdout) == (0, "房间\t1\n")
    first_message, second_message = result.stderr.splitlines()
    assert first_message.startswith("Skipped a.txt, line 50001")
    assert second_message.startswith("Skipped missing.txt")


def test_skip_bad_files_skips_malformed_records(working_directory):
    (working_directory / "a.jsonl").write_text('{"t":"早餐"}\n{\n', "utf-8")
    (working_directory / "b.jsonl").write_text('{"t":"房间"}\n', "utf-8")
    result = run_cli("cut", ".", "--field", "t", "--skip-bad-files")
    assert (result.returncode, result.stdout) == (0, '{"t":["房间"]}\n')


def test_skip_bad_files_fails_if_no_file_remains():
    result = run_cli("count", "missing.txt", "--skip-bad-files")
    assert result.returncode == 1
    assert "Skipped missing.txt" in result.stderr


def test_text_in_braces_is_not_json_lines():
    assert get_cli_output("count", stdin="{房间}\n") == "房间\t1\n"


@requires_posix
def test_encoding_is_detected_from_late_in_pipe():
    text = "# 负荷\n" + "ascii\n" * 50_000 + LINE
    result = run_cli_subprocess("cut", stdin=text.encode("gbk"))
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == text.replace(LINE, SEGMENTED_LINE)


@requires_posix
def test_progress_bar_appears_on_terminal():
    import termios

    controller, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    os.set_blocking(controller, False)
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen([*HMMSEG_COMMAND, "cut"], **streams) as process:
        for _ in range(2):
            process.stdin.write(LINE.encode())
            process.stdin.flush()
            process.stdout.readline()
            time.sleep(0.3)  # longer than the delay before the bar appears
    assert b"reading" in os.read(controller, 9999)
    os.close(controller)
    os.close(terminal)
