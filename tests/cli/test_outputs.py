"""Writing output: protecting existing files, and choosing the format from the file name."""

import gzip
import json
import subprocess
import sys

import openpyxl
import pytest
from helpers import HMMSEG_COMMAND, get_cli_error, get_cli_output

pytestmark = pytest.mark.usefixtures("working_directory")
requires_posix = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX devices and limits"
)

LINE = "我是电视台的程序员\n"
SEGMENTED_LINE = "我 是 电视台 的 程序员\n"


def test_output_cannot_be_an_input_file(working_directory):
    path = working_directory / "a.txt"
    path.write_text(LINE, "utf-8")
    (working_directory / "link").hardlink_to(path)
    assert "also an input" in get_cli_error("cut", "a.txt", "-o", "link")
    assert "also an input" in get_cli_error("cut", "-u", "a.txt", "-o", "a.txt")
    assert path.read_text("utf-8") == LINE


def test_output_cannot_be_an_input_through_redirection(working_directory):
    path = working_directory / "a.txt"
    path.write_text(LINE, "utf-8")
    with path.open("rb") as stdin, path.open("ab") as stdout:
        assert subprocess.run([*HMMSEG_COMMAND, "cut", "-o", "a.txt"], stdin=stdin).returncode == 1
        assert subprocess.run([*HMMSEG_COMMAND, "cut", "a.txt"], stdout=stdout).returncode == 1
    assert path.read_text("utf-8") == LINE


def test_input_error_preserves_existing_output(working_directory):
    (working_directory / "out.txt").write_text("old")
    invalid_input = LINE.encode() * 50_000 + b"\xff"
    assert "line 50001" in get_cli_error("cut", "-o", "out.txt", stdin=invalid_input)
    assert "missing.txt: No such file" in get_cli_error("cut", "missing.txt", "-o", "out.txt")
    assert [path.read_text() for path in working_directory.iterdir()] == ["old"]


def test_output_in_missing_directory_is_an_error(working_directory):
    assert "missing/out.txt: No such file" in get_cli_error("cut", "-o", "missing/out.txt")
    assert not list(working_directory.iterdir())


@requires_posix
@pytest.mark.usefixtures("bundled")  # caches the table, which the size limit would prevent
def test_write_error_preserves_existing_output(working_directory):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (working_directory / "out.txt").write_text("old")
    message = get_cli_error("cut", "-o", "out.txt", stdin=LINE * 999, preexec_fn=limit_file_size)
    assert "out.txt: File too large" in message
    assert [path.read_text() for path in working_directory.iterdir()] == ["old"]


@requires_posix
@pytest.mark.parametrize("device_path", ["/dev/stdout", "/dev/fd/1"])
def test_output_to_stdout_device_appends(working_directory, device_path):
    log_path = working_directory / "log"
    log_path.write_text("old\n")
    with log_path.open("ab") as stdout:
        command = [*HMMSEG_COMMAND, "cut", "-o", device_path]
        subprocess.run(command, input=LINE.encode(), stdout=stdout, check=True)
    assert log_path.read_text("utf-8") == "old\n" + SEGMENTED_LINE


def test_gz_suffix_compresses_output(working_directory):
    get_cli_output("cut", "-o", "out.txt.gz", stdin=LINE)
    data = gzip.decompress((working_directory / "out.txt.gz").read_bytes())
    assert data.decode() == SEGMENTED_LINE


@pytest.mark.parametrize("command", ["count", "keywords"])
def test_gz_suffix_keeps_format_of_inner_suffix(working_directory, command):
    for name in ("list.csv", "list.CSV.gz"):
        get_cli_output(command, "-o", name, stdin="房间很干净，房间很安静\n")
    data = gzip.decompress((working_directory / "list.CSV.gz").read_bytes())
    assert data == (working_directory / "list.csv").read_bytes()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cut", "out.xz"),
        ("cut", "out.docx"),
        ("cut", "out.csv"),
        ("cut", "out.tar.gz"),
        ("count", "list.xlsx.gz"),
        ("count", "list.JSON"),
        ("count", "list.html"),
        ("keywords", "list.parquet"),
        ("discover", "list.xls"),
        ("train", "model.pkl"),
    ],
)
def test_unsupported_suffix_is_rejected_before_reading(working_directory, command, name):
    assert "cannot write that format" in get_cli_error(command, "missing.txt", "-o", name)
    assert not list(working_directory.iterdir())


def test_unsupported_suffix_error_names_formats():
    assert ".csv or .tsv or .jsonl or .xlsx" in get_cli_error("count", "-o", "a.json", stdin=LINE)


@pytest.mark.parametrize("name", ["out", "out.seg", "out.2024"])
def test_unknown_suffix_gets_text(working_directory, name):
    get_cli_output("cut", "-o", name, stdin=LINE)
    assert (working_directory / name).read_text("utf-8") == SEGMENTED_LINE


@pytest.mark.parametrize("name", ["new/", "new/.", "old/"])
def test_output_with_trailing_separator_is_an_error(working_directory, name):
    (working_directory / "old").write_text("old")
    assert f"{name}: names a directory" in get_cli_error("cut", "-o", name, stdin=LINE)
    assert [path.read_text() for path in working_directory.iterdir()] == ["old"]


def test_xlsx_suffix_is_rejected_for_plain_text():
    assert "read with --field" in get_cli_error("cut", "-o", "a.xlsx", stdin="好")


@pytest.mark.parametrize(
    ("command", "expected"),
    [("count", {"word": "房间", "count": 2}), ("keywords", {"word": "房间", "weight": 1})],
)
def test_list_format_follows_suffix(working_directory, command, expected):
    for name in ("list.xlsx", "list.jsonl"):
        get_cli_output(command, "-o", name, stdin="房间，房间")
    assert json.loads((working_directory / "list.jsonl").read_bytes()) == expected
    rows = list(openpyxl.load_workbook("list.xlsx").active.values)
    assert rows == [tuple(expected), tuple(expected.values())]
