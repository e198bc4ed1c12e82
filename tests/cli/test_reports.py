"""The commands that print a report: `hmmseg eval`, `hmmseg explain` and `hmmseg info`."""

import json
from html.parser import HTMLParser

import pytest
from helpers import SAMPLE_CORPUS, TAGGED_SENTENCES, get_cli_error, get_cli_output, run_cli
from wcwidth import wcswidth

import segmenter

pytestmark = pytest.mark.usefixtures("working_directory")

SCRIPT_ELEMENT = "<script>alert(1)</script>"


@pytest.fixture
def predicted_arguments(working_directory):
    """Arguments of `hmmseg eval` that score a file in which one word of three is correct."""
    (working_directory / "gold.txt").write_text(f"和 尚未 {SCRIPT_ELEMENT}\n", "utf-8")
    (working_directory / "predicted.txt").write_text(f"和尚 未 {SCRIPT_ELEMENT}\n", "utf-8")
    return ["eval", "gold.txt", "--predicted", "predicted.txt"]


@pytest.fixture
def first_order_model(working_directory):
    segmenter.train(["我 爱 程序员 。"], 1, smoothing=0).save("m.json")
    return "m.json"


def parse_html(path):
    """Return the set of element names in the HTML file at `path`, and its text."""
    element_names = set()
    text_nodes = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, _attributes: element_names.add(name)
    parser.handle_data = text_nodes.append
    parser.feed(path.read_text("utf-8"))
    return element_names, "".join(text_nodes)


def test_eval_predicted_reports_f1_and_oov(predicted_arguments, working_directory):
    (working_directory / "words.txt").write_text("和\n", "utf-8")
    output = get_cli_output(*predicted_arguments, "--training-words", "words.txt", "--json")
    report = json.loads(output)
    assert (report["f1"], report["oov_rate"], report["oov_recall"]) == (1 / 3, 2 / 3, 1 / 2)


def test_eval_html_escapes_text(predicted_arguments, working_directory):
    get_cli_output(*predicted_arguments, "--html", "page.html")
    element_names, text = parse_html(working_directory / "page.html")
    assert "script" not in element_names
    assert SCRIPT_ELEMENT in text


@pytest.mark.parametrize("options", ["-m bundled", "-u gold.txt", "--granularity fine", "--tags"])
def test_eval_predicted_rejects_model_options(predicted_arguments, options):
    assert run_cli(*predicted_arguments, *options.split()).returncode == 2


@pytest.mark.usefixtures("predicted_arguments")
def test_eval_predicted_rejects_different_text():
    message = get_cli_error("eval", SAMPLE_CORPUS, "--predicted", "predicted.txt")
    assert "predicted.txt: sentence 1 differs" in message


def test_eval_predicted_counts_skipped_sentences(working_directory):
    text = "多" + SAMPLE_CORPUS.read_text("utf-8")
    (working_directory / "predicted.txt").write_text(text, "utf-8")
    output = get_cli_output("eval", SAMPLE_CORPUS, "--predicted", "predicted.txt", "--json")
    report = json.loads(output)
    assert (report["sentences_left_out"], report["f1"]) == (1, 1)


def test_eval_reports_model_fingerprint(bundled):
    assert bundled.fingerprint in get_cli_output("eval", SAMPLE_CORPUS)


def test_eval_tags_scores_tagger(working_directory):
    segmenter.train(TAGGED_SENTENCES * 5, tags=True).save("model.json")
    (working_directory / "gold.txt").write_text("\n".join(TAGGED_SENTENCES * 5), "utf-8")
    report = json.loads(get_cli_output("eval", "gold.txt", "--tags", "-m", "model.json", "--json"))
    assert (report["f1"], report["tag_accuracy"], report["tagged_f1"]) == (1, 1, 1)


def test_explain_aligns_columns_and_escapes_control_characters(working_directory):
    (working_directory / "words.txt").write_text(SCRIPT_ELEMENT)
    text = f"研究生命e\u0301\x1b😄{SCRIPT_ELEMENT}"
    output = get_cli_output("explain", text, "-u", "words.txt")
    char_table, _, _ = output.partition("\n\n")
    _header, *rows = char_table.splitlines()
    assert [row.split()[1] for row in rows[:4]] == list("BEBE")
    assert len({wcswidth(row.rstrip("# ")) for row in rows}) == 1
    assert "\x1b" not in output


def test_explain_html_draws_trellis_and_escapes_text(working_directory):
    (working_directory / "words.txt").write_text(SCRIPT_ELEMENT)
    text = f"研究生命e\u0301\x1b😄{SCRIPT_ELEMENT}"
    get_cli_output("explain", text, "-u", "words.txt", "--html", "page.html")
    element_names, page_text = parse_html(working_directory / "page.html")
    assert "svg" in element_names
    assert "script" not in element_names
    assert SCRIPT_ELEMENT in page_text


def test_info_shows_fingerprint_and_transitions(first_order_model):
    rows = [line.split() for line in get_cli_output("info", first_order_model).splitlines()]
    assert ["fingerprint", segmenter.Segmenter(first_order_model).fingerprint] in rows
    assert ["S", "->", "0.5000", "0", "0", "0.5000"] in rows


def test_info_describes_bundled_model_by_default():
    output = get_cli_output("info")
    assert "rows of weights, which include the counted HMM's scores" in output
    assert "CC BY-SA" in output


def test_info_accepts_model_as_option_or_argument(first_order_model):
    expected = get_cli_output("info", first_order_model)
    assert get_cli_output("info", "-m", first_order_model) == expected
    assert run_cli("info", first_order_model, "-m", "bundled").returncode == 2
