"""Windows-specific behavior. Most tests simulate Windows; the others run only on it."""

import errno
import io
import locale
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import HMMSEG_COMMAND, get_cli_error, get_cli_output, run_cli, run_cli_subprocess

from segmenter.cli import hmmseg
from segmenter.files.atomic_write import open_atomic
from segmenter.files.text import read_chunks

pytestmark = pytest.mark.usefixtures("working_directory")
requires_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.fixture
def simulated_windows(monkeypatch):
    # Import the commands first, because some modules choose their imports by platform.
    for name in ("cut", "eval", "train"):
        hmmseg.get_command(None, name)
    monkeypatch.setattr("segmenter.cli.outputs._get_program_command", lambda: "hmmseg")
    monkeypatch.setattr(sys, "platform", "win32")


@pytest.fixture
def text_files(working_directory):
    """Two text files, an Office lock file, and a text file in a directory with brackets."""
    Path("[1]").mkdir()
    contents = {"b.txt": "你好", "a.txt": "我是", "~$a.txt": "锁", "[1]/c.txt": "他"}
    for name, text in contents.items():
        Path(name).write_text(text, "utf-8")


@pytest.mark.usefixtures("simulated_windows")
def test_read_chunks_does_not_block_on_seekable_pipe(monkeypatch):
    class SeekablePipe(io.BufferedReader):
        """A pipe that reports itself as seekable, as pipes do on Windows."""

        def seekable(self):
            return True

    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, b"one line\n")
    with io.TextIOWrapper(SeekablePipe(os.fdopen(read_descriptor, "rb", 0)), "utf-8") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert next(filter(None, read_chunks("-", int))) == b"one line\n"
    os.close(write_descriptor)


@pytest.mark.usefixtures("simulated_windows")
@pytest.mark.parametrize(("filename", "expected_status"), [(None, 0), ("a?.txt", 1)])
def test_einval_without_filename_means_closed_pipe(monkeypatch, filename, expected_status):
    def raise_einval(*_arguments, **_options):
        raise OSError(errno.EINVAL, "Invalid argument", filename)

    monkeypatch.setattr("segmenter.cli.outputs.open_output", raise_einval)
    assert run_cli("cut").returncode == expected_status


@pytest.mark.usefixtures("simulated_windows")
@pytest.mark.parametrize(
    ("name", "expected"), [("a\\b.json", "a\\b.json"), ("a & b.json", '"a & b.json"')]
)
def test_train_prints_command_with_windows_quoting(name, expected):
    Path("a").mkdir()
    Path("corpus.txt").write_text("我 爱 程序员\n", "utf-8")
    assert get_cli_output("train", "corpus.txt", "-o", name).endswith(f"hmmseg cut -m {expected}\n")


@pytest.mark.usefixtures("simulated_windows", "text_files")
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["*.txt"], "我 是\n你好\n"),
        (["?.txt", "-d", "*"], "我*是\n你好\n"),
        (["[1]/*.txt", "[1]/c.txt"], "他\n他\n"),
        (["**/c.txt"], "他\n"),
        (["~/b.txt"], "你好\n"),
        (["a.txt", "b.txt", "-u", "*.txt"], "我是\n你好\n"),
    ],
)
def test_wildcards_expand_in_input_paths(monkeypatch, working_directory, arguments, expected):
    monkeypatch.setenv("HOME", str(working_directory))
    monkeypatch.setenv("USERPROFILE", str(working_directory))
    assert get_cli_output("cut", *arguments) == expected


@pytest.mark.usefixtures("simulated_windows", "text_files")
def test_wildcard_without_match_is_reported():
    assert "Error: *.csv: " in get_cli_error("cut", "*.csv")


@pytest.mark.usefixtures("simulated_windows", "text_files")
def test_wildcard_in_single_argument_must_match_one_file():
    Path("gold.txt").write_text("我 爱 程序员\n", "utf-8")
    assert "*.txt matches several files" in run_cli("eval", "*.txt").stderr
    assert get_cli_output("eval", "g*.txt") == get_cli_output("eval", "gold.txt")


@pytest.mark.usefixtures("simulated_windows", "text_files")
def test_wildcard_in_output_path_is_not_expanded():
    run_cli("cut", "a.txt", "-o", "b*.txt")
    assert Path("b.txt").read_text("utf-8") == "你好"


@pytest.mark.usefixtures("text_files")
@pytest.mark.parametrize("delimiter", ["*", "~", "%PATH%"])
def test_delimiter_is_not_expanded(delimiter):
    # Click expands only the arguments that it takes from the process's own command line.
    assert run_cli_subprocess("cut", "a.txt", "-d", delimiter).stdout == f"我{delimiter}是\n"


@requires_windows
@pytest.mark.skipif(locale.getencoding() != "cp936", reason="needs code page 936")
def test_short_input_is_decoded_with_system_code_page():
    Path("words.txt").write_text("好负\n", "gbk")
    command = f"echo 他好负| {subprocess.list2cmdline(HMMSEG_COMMAND)} cut -u words.txt"
    assert subprocess.check_output(command, shell=True, input=b"").decode() == "他 好负\n"


@requires_windows
@pytest.mark.parametrize("command", ["cut", "count", "keywords", "train"])
def test_locked_output_fails_before_input_is_read(working_directory, command):
    with Path("out.txt").open("w"):
        message = get_cli_error(command, "missing.txt", "-o", "out.txt")
    assert "out.txt: is open in another program" in message
    assert [path.name for path in working_directory.iterdir()] == ["out.txt"]


@requires_windows
def test_read_only_output_fails_before_input_is_read():
    Path("out.txt").touch()
    Path("out.txt").chmod(stat.S_IREAD)
    assert "out.txt: is read-only" in get_cli_error("cut", "missing.txt", "-o", "out.txt")


@requires_windows
def test_open_atomic_keeps_result_if_target_becomes_locked(working_directory):
    locking_files = []

    def write_and_lock_target():
        with open_atomic("out.csv") as file:
            file.write(b"new")
            locking_files.append(Path("out.csv").open("w"))  # noqa: SIM115

    with pytest.raises(PermissionError, match="the result is in"):
        write_and_lock_target()
    locking_files[0].close()
    assert [path.read_text() for path in working_directory.glob("new-*-out.csv")] == ["new"]
