"""`hmmseg adapt`, `hmmseg discover` and the `--adapt` option."""

import csv
import gzip
import json

import pytest
from helpers import generate_story, get_cli_output, run_cli, run_cli_subprocess

import segmenter

PERSON_NAMES = ["时迁", "吴用", "袭人", "小舞"]
BOOK = "\n".join(generate_story(PERSON_NAMES)) + "\n"


@pytest.fixture(autouse=True)
def book_files(working_directory):
    """Write `BOOK` as book.txt in GBK, and as the column "text" of book.csv."""
    (working_directory / "book.txt").write_bytes(BOOK.encode("gbk"))
    with (working_directory / "book.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(BOOK.splitlines())])


def parse_counts(output):
    return {word: int(count) for word, count in map(str.split, output.splitlines())}


def test_count_adapt_finds_person_names():
    expected = {name: BOOK.count(name) for name in PERSON_NAMES}
    assert parse_counts(get_cli_output("count", "book.txt", "--tags", "nr")) != expected
    assert parse_counts(get_cli_output("count", "book.txt", "--adapt", "--tags", "nr")) == expected


def test_count_adapt_reads_csv_field(working_directory):
    options = ["--adapt", "--tags", "nr"]
    expected = get_cli_output("count", "book.txt", *options)
    assert get_cli_output("count", "book.csv", "--field", "text", *options) == expected
    stdin = (working_directory / "book.csv").read_bytes()
    assert get_cli_output("count", "--field", "text", *options, stdin=stdin) == expected


def test_adapt_option_matches_adapted_model():
    assert "new words" in get_cli_output("adapt", "book.txt", "-o", "adapted.json")
    for command in (["cut", "--tags"], ["count"], ["keywords"], ["cut", "--granularity", "fine"]):
        expected = get_cli_output(*command, "book.txt", "-m", "adapted.json")
        assert get_cli_output(*command, "book.txt", "--adapt") == expected


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_cut_adapt_reads_pipe_twice(compress):
    expected = get_cli_output("cut", "book.txt", "--adapt", "--tags")
    result = run_cli_subprocess("cut", "--adapt", "--tags", stdin=compress(BOOK.encode()))
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == expected


def test_cut_adapt_reports_bad_line_once():
    stdin = BOOK.encode() + b"\xff\n"
    result = run_cli("cut", "--adapt", "--skip-bad-lines", stdin=stdin)
    assert result.stderr.startswith("Skipped 1 bad line: standard input")
    assert "standard input, line 401" in run_cli("cut", "--adapt", stdin=stdin).stderr


@pytest.mark.parametrize("text", ["", "\n \n", "abc\n", "吴用笑道。\n"])
def test_cut_adapt_has_no_effect_on_short_input(text):
    assert get_cli_output("cut", "--adapt", stdin=text) == get_cli_output("cut", stdin=text)


def test_adapt_reads_csv_field(working_directory, model):
    model.save("base.json")
    get_cli_output("adapt", "book.csv", "--field", "text", "-m", "base.json", "-o", "csv.json")
    get_cli_output("adapt", "book.txt", "-m", "base.json", "-o", "text.json")
    expected = (working_directory / "text.json").read_bytes()
    assert (working_directory / "csv.json").read_bytes() == expected


def test_discover_reads_csv_field():
    expected = get_cli_output("discover", "book.txt")
    assert get_cli_output("discover", "book.csv", "--field", "text") == expected


@pytest.mark.parametrize("name", ["new.tsv", "new.csv"])
def test_discover_output_is_tagged_dictionary(name):
    get_cli_output("discover", "book.txt", "-o", name)
    assert get_cli_output("cut", "--tags", "-u", name, stdin="花气袭人").split()[-1] == "袭人/nr"


def test_discover_output_formats_agree(working_directory):
    rows = [line.split("\t") for line in get_cli_output("discover", "book.txt").splitlines()]
    assert rows
    get_cli_output("discover", "book.txt", "-o", "new.jsonl")
    lines = (working_directory / "new.jsonl").read_text("utf-8").splitlines()
    assert list(map(json.loads, lines)) == [
        {"word": word, "count": int(count), "example": example, "tag": tag}
        for word, count, example, tag in rows
    ]
    get_cli_output("discover", "book.txt", "-o", "new.csv")
    assert segmenter.read_word_list("new.csv") == {word: int(count) for word, count, *_ in rows}
