"""Check `explain` on a first-order HMM, by recomputing its tables from the printed numbers."""

import html
import math
import re
from typing import NamedTuple

import numpy as np
import pytest
from helpers import any_text, get_cli_output
from hypothesis import given

import segmenter
from segmenter.evaluation.explanation import Explanation

TOLERANCE = 0.0021  # a cell and its three terms are each printed to within 0.0005
CELL_PATTERN = r" +(-?\d+\.\d{3}|-|x)(?: ([BMES]?)(\*?))?"
TEXT = "我們用Python寫了2031年。 我爱程序员"


class PrintedCell(NamedTuple):
    value: str
    backpointer: str
    star: str

    @property
    def score(self):
        return -math.inf if self.value in ("-", "x") else float(self.value)


@pytest.fixture(scope="module")
def first_order(sentences):
    return segmenter.Segmenter(segmenter.train(sentences, order=1))


@pytest.fixture
def cli_output(first_order, working_directory):
    """The output of `hmmseg explain` for `TEXT`. The command also writes page.html."""
    first_order.model.save("hmm.json")
    return get_cli_output("explain", TEXT, "-m", "hmm.json", "--html", "page.html")


def explain_text(text, text_segmenter):
    return Explanation.from_text(text, text_segmenter.engine, 1).format_text()


def parse_row(line):
    """Return the label of a table's `line`, and its `PrintedCell` for each tag."""
    label, *fields = re.match(r"(\S+(?: ->)?)" + CELL_PATTERN * 4, line).groups("")
    cells = map(PrintedCell, fields[0::3], fields[1::3], fields[2::3])
    return label, dict(zip("BMES", cells, strict=True))


def parse_tables(output, name):
    """Return the parsed rows of each table called `name` in `output`."""
    bodies = re.findall(rf"^{name} +B +M +E +S\n((?:.+\n?)+)", output, re.M)
    return [list(map(parse_row, body.splitlines())) for body in bodies]


def verify_viterbi_tables(output):
    """Recompute every Viterbi cell in `output`, and return each sentence's starred tags."""
    [transitions] = map(dict, parse_tables(output, "transition"))
    [emission_rows] = map(iter, parse_tables(output, "emission"))
    paths = []
    for table in parse_tables(output, "Viterbi"):
        previous_scores = {"start": 0.0}  # by the transition table's row labels
        for label, cells in table:
            emission_label, emissions = next(emission_rows)
            assert emission_label == label
            for tag, cell in cells.items():
                candidates = {
                    source: score + transitions[source][tag].score
                    for source, score in previous_scores.items()
                }
                best_score = max(candidates.values())
                if cell.value != "x":
                    expected = best_score + emissions[tag].score
                    assert cell.score == pytest.approx(expected, abs=TOLERANCE)
                if cell.backpointer:
                    chosen_score = candidates[f"{cell.backpointer} ->"]
                    assert chosen_score == pytest.approx(best_score, abs=TOLERANCE)
            previous_scores = {f"{tag} ->": cell.score for tag, cell in cells.items()}
        path = "".join(tag for _, cells in table for tag, cell in cells.items() if cell.star)
        assert previous_scores[f"{path[-1]} ->"] == max(previous_scores.values())
        backpointers = [cells[tag].backpointer for (_, cells), tag in zip(table, path, strict=True)]
        assert backpointers == ["", *path[:-1]]
        paths.append(path)
    assert next(emission_rows, None) is None
    return paths


def extract_trace(output):
    """Return `output` from the first table's caption onward, without whitespace."""
    return "".join(output[output.index("Every number below") :].split())


def test_explain_prints_consistent_viterbi_tables(cli_output):
    assert verify_viterbi_tables(cli_output) == ["BESSSSBES", "SSBME"]
    assert "differs" not in cli_output


def test_explain_names_normalized_symbols(cli_output):
    assert re.search(r"^們 .* read as 们\n.*\nPython .* read as <spelled word>$", cli_output, re.M)


def test_explain_numbers_match_model(first_order, cli_output):
    model = first_order.model
    [emission_rows] = parse_tables(cli_output, "emission")
    symbols = np.concatenate([model.symbols(sentence) for sentence in TEXT.split()])
    printed = np.array([[cell.score for cell in cells.values()] for _, cells in emission_rows])
    assert printed == pytest.approx(np.log(model.hmm().emission.T[symbols]), abs=0.0005)
    _, log_probability = model.hmm().viterbi(model.symbols("我爱程序员"))
    assert f"{log_probability:.3f} M*" in cli_output.splitlines()[-1]


def test_explain_html_trace_matches_terminal_trace(cli_output, working_directory):
    page = (working_directory / "page.html").read_text("utf-8")
    page_text = html.unescape(re.sub("<[^>]*>", "", page))
    assert extract_trace(page_text) == extract_trace(cli_output)


@given(any_text.filter(str.strip))
def test_explanation_is_consistent_for_any_text(first_order, text):
    output = explain_text(text, first_order)
    assert len(verify_viterbi_tables(output)) == len(text.split())
    assert output.replace("\n", "").isprintable()
    if "differs" in output:  # without user words, the only possible cause is a tie
        best, second_best = first_order.nbest(text, 2)
        assert best.probability == pytest.approx(second_best.probability, rel=0.01)


def test_explanation_notes_path_overridden_by_user_word(first_order):
    output = explain_text("我们 我爱程序员", first_order.with_words(["我爱"]))
    assert verify_viterbi_tables(output) == ["BE", "SSBME"]
    first_sentence, _, second_sentence = " ".join(output.split()).partition("after whitespace")
    assert "The segmentation above differs" not in first_sentence
    assert "The segmentation above differs" in second_sentence


def test_explanation_notes_zero_probability(sentences):
    output = explain_text("我龘", segmenter.Segmenter(segmenter.train(sentences, 1, smoothing=0)))
    assert "every path has probability zero" in " ".join(output.split())
    assert output.splitlines()[-1].split() == ["龘", "x", "x", "-", "-"]


def test_explanation_omits_trace_for_other_models(model, sentences):
    refined = segmenter.train(sentences, order=1, refine=True)
    for other_model in (model, refined):
        assert "Viterbi" not in explain_text("我们", segmenter.Segmenter(other_model))


@pytest.mark.parametrize("text", ["", " \n"])
def test_explanation_omits_trace_for_blank_text(first_order, text):
    assert "Viterbi" not in explain_text(text, first_order)
