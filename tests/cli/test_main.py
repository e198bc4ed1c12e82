"""The `hmmseg` group: help, version, completion, start-up, and the handling of process state."""

import csv
import os
import signal
import subprocess
import sys

import click
import pytest
from helpers import HMMSEG_COMMAND, get_cli_error, get_cli_output, run_cli, run_cli_subprocess

import segmenter
from segmenter.cli import hmmseg

pytestmark = pytest.mark.usefixtures("working_directory")
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX processes")

COMMAND_NAMES = hmmseg.list_commands(None)
LINE = "我是电视台的程序员\n"
SEGMENTED_LINE = "我 是 电视台 的 程序员\n"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
# Writing this many lines fills a pipe, so the write returns only after the command has started.
PIPE_FILLING_LINE_COUNT = 50_000


@pytest.mark.parametrize("name", ["", *COMMAND_NAMES])
def test_help_has_example(name):
    _, _, examples = get_cli_output(*name.split(), "--help").partition("Example")
    assert f"hmmseg {name}" in examples


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_help_describes_every_option(name):
    for parameter in hmmseg.get_command(None, name).params:
        if isinstance(parameter, click.Option):
            assert (parameter.help or "").endswith("."), parameter.name


def test_help_lists_commands_without_truncation():
    _, _, command_list = get_cli_output("--help").partition("Commands:")
    assert [line.split()[0] for line in command_list.strip().splitlines()] == COMMAND_NAMES
    assert "..." not in command_list


def test_version_prints_package_version():
    assert segmenter.__version__ in get_cli_output("--version")


def test_completion_suggests_command():
    variables = {
        "_HMMSEG_COMPLETE": "bash_complete",
        "COMP_WORDS": "hmmseg tr",
        "COMP_CWORD": "1",
    }
    assert get_cli_output(env=os.environ | variables).split() == ["plain,train"]


def test_run_cli_matches_subprocess():
    arguments = ["cut", "--field", "t", "--skip-bad-lines"]
    stdin = "id,t\n1,房间很好\n2,".encode() + b"\xff\n"
    expected = run_cli_subprocess(*arguments, stdin=stdin)
    result = run_cli(*arguments, stdin=stdin)
    assert result.returncode == expected.returncode
    assert result.stdout == expected.stdout
    assert result.stderr == expected.stderr


def test_run_cli_restores_process_state():
    def get_state():
        streams = [sys.stdin, sys.stdout, sys.stderr]
        return [*streams, sys.argv, csv.field_size_limit(), signal.getsignal(signal.SIGTERM)]

    expected = get_state()
    get_cli_error("cut", "--field", "missing", stdin="t\n好\n")
    assert get_state() == expected


def test_cut_starts_without_slow_imports():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    get_cli_output("cut", stdin=LINE, env=os.environ)  # caches the table if none is prebuilt
    result = run_cli_subprocess("cut", stdin=LINE, env=environment)
    assert result.stdout == SEGMENTED_LINE
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "msgspec", "xlsxwriter", "jinja2", "tqdm"}


def test_output_is_utf8_in_ascii_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    assert get_cli_output("cut", stdin=LINE, env=environment) == SEGMENTED_LINE
    assert "程序员" in get_cli_output("--help", env=environment)


def test_closed_pipe_exits_silently(working_directory):
    (working_directory / "a.txt").write_text(LINE * 200_000, "utf-8")
    with subprocess.Popen([*HMMSEG_COMMAND, "cut", "a.txt"], **PIPES) as process:
        process.stdout.read(500_000)
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == 0


@requires_posix
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_signal_preserves_existing_output(working_directory, signal_name):
    def reset_signal_handlers():
        # The test runner may ignore these signals, and the child would inherit that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    (working_directory / "out.txt").write_text("old")
    command = [*HMMSEG_COMMAND, "cut", "-o", "out.txt"]
    with subprocess.Popen(command, preexec_fn=reset_signal_handlers, **PIPES) as process:
        process.stdin.write(LINE.encode() * PIPE_FILLING_LINE_COUNT)
        process.send_signal(getattr(signal, signal_name))
        assert process.wait() != 0
        assert b"Traceback" not in process.stderr.read()
        process.stdin = None  # closing it would flush to the broken pipe
    assert (working_directory / "out.txt").read_text() == "old"
    if signal_name != "SIGKILL":  # which leaves no chance to remove the temporary file
        assert [path.name for path in working_directory.iterdir()] == ["out.txt"]


@requires_posix
def test_ignored_sighup_stays_ignored(working_directory):
    def ignore_sighup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    command = [*HMMSEG_COMMAND, "cut", "-o", "out.txt"]
    with subprocess.Popen(command, preexec_fn=ignore_sighup, **PIPES) as process:
        process.stdin.write(LINE.encode() * PIPE_FILLING_LINE_COUNT)
        process.send_signal(signal.SIGHUP)
    output = (working_directory / "out.txt").read_text("utf-8")
    assert output == SEGMENTED_LINE * PIPE_FILLING_LINE_COUNT


@requires_posix
def test_closed_stdin_is_an_error():
    assert "standard input is closed" in get_cli_error("cut", preexec_fn=lambda: os.close(0))


@requires_posix
@pytest.mark.parametrize("arguments", [["cut"], ["explain", "你好"]])
def test_closed_stdout_is_an_error(arguments):
    assert "standard output is closed" in get_cli_error(*arguments, preexec_fn=lambda: os.close(1))


@requires_posix
def test_closed_stdout_is_allowed_with_output_file(working_directory):
    get_cli_output("cut", "-o", "out.txt", stdin=LINE, preexec_fn=lambda: os.close(1))
    assert (working_directory / "out.txt").read_text("utf-8") == SEGMENTED_LINE


@requires_posix
def test_closed_stderr_is_allowed():
    assert get_cli_output("cut", stdin=LINE, preexec_fn=lambda: os.close(2)) == SEGMENTED_LINE
