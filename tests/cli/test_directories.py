"""Directories as input."""

import gzip
import os
import sys
from pathlib import Path

import pytest
from helpers import get_cli_error, get_cli_output, run_cli

pytestmark = pytest.mark.usefixtures("working_directory")


def write_files(*names, text="房间\n"):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def get_labels(output):
    return [line.split("\t")[0] for line in output.splitlines()[1:]]


def test_gzipped_document_is_parsed():
    pytest.importorskip("selectolax")
    Path("a.html.gz").write_bytes(gzip.compress("<p class='note'>喜<b>欢</b></p>".encode()))
    assert get_cli_output("cut", "a.html.gz") == "喜欢\n"


def test_directory_yields_supported_files_in_sorted_order():
    pytest.importorskip("selectolax")
    write_files("in/c.txt", "in/b/z.html", "in/a.TXT", "in/old.doc", "in/table.csv")
    write_files("in/.hidden.txt", "in/.git/notes.txt", "in/~$report.docx")
    result = run_cli("count", "in", "--per-file")
    assert get_labels(result.stdout) == ["a.TXT", "b/z.html", "c.txt"]
    assert result.stderr == "Skipped 2 other files in in (.csv, .doc)\n"


def test_directory_labels_are_distinct_across_directories():
    write_files("2030/a.txt", "2031/a.txt")
    output = get_cli_output("count", "2031", "2030", "--per-file")
    assert get_labels(output) == ["2031/a.txt", "2030/a.txt"]


def test_directory_with_one_file_gives_keywords_file_column():
    write_files("in/a.txt")
    assert get_cli_output("keywords", "in") == "a.txt\t房间\t1.0\n"


def test_directory_excludes_output_and_word_lists():
    write_files("a.txt", "terms.txt")
    for _ in range(2):
        get_cli_output("count", ".", "--terms", "terms.txt", "-o", "out.txt")
        assert Path("out.txt").read_text("utf-8") == "房间\t1\n"


def test_directory_with_field_yields_tables():
    write_files("in/a.csv", "in/b.tsv", "in/notes.txt", text="t\n房间\n")
    assert run_cli("count", "in", "--field", "t").stdout == "房间\t2\n"


def test_directory_without_supported_files_is_error():
    write_files("in/a.doc")
    assert "in: has no supported files" in get_cli_error("count", "in")


@pytest.mark.parametrize("command", ["adapt", "train --unsupervised"])
def test_directory_is_training_input(command):
    pytest.importorskip("selectolax")
    write_files("in/a.html", text="<p>我们喜欢音乐</p>" * 5)
    assert "Saved model.json" in get_cli_output(*command.split(), "in", "-o", "model.json")


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and named pipes")
def test_directory_links_are_followed_once():
    write_files("in/z/a.txt", "other/b.txt")
    links = {"in/loop": ".", "in/up": "..", "in/alias": "z", "in/out": "../other"}
    for link, target in (links | {"other/back": "../in", "other/loop": "."}).items():
        Path(link).symlink_to(target)
    os.mkfifo("in/pipe.txt")
    assert get_labels(run_cli("count", "in", "--per-file").stdout) == ["out/b.txt", "z/a.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not Unicode")
def test_directory_label_escapes_undecodable_name():
    write_files(os.fsdecode("in/表.txt".encode("gbk")))
    assert get_labels(get_cli_output("count", "in", "--per-file")) == [r"\xb1\xed.txt"]
