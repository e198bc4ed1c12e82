"""Explain a segmentation, for `hmmseg explain`.

An explanation has each character's tag probabilities and the n-best segmentations. For a counted
first-order HMM, it also has the Viterbi trace, as tables that can be checked by hand.
"""

import textwrap
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from wcwidth import wcswidth

from segmenter.api.engine import Engine
from segmenter.hmm.lattice import FloatArray, IntArray
from segmenter.model.first_order import STATE_NAMES, FirstOrderModel, Sentence
from segmenter.native.constants_kernel import DEFAULT_MODE, FORBIDDEN_BOUNDARY, FORCED_BOUNDARY
from segmenter.output.results import ScoredCut, to_bmes_tags
from segmenter.posterior.posterior_kernel import Analysis

_STATE_BEGINS_WORD = np.array([state in "BS" for state in STATE_NAMES])
_STATE_ENDS_WORD = np.array([state in "ES" for state in STATE_NAMES])

# Widths in terminal columns.
_CAPTION_WIDTH = 80
_MIN_LABEL_WIDTH = 10  # aligns the columns of consecutive tables
_MAX_BAR_WIDTH = 10

_TRANSITION_CAPTION = (
    "Every number below is the natural logarithm of a probability, so they add up, to within "
    "rounding. A dash stands for a probability of zero."
)
_EMISSION_CAPTION = (
    "The emissions are log P(symbol | tag). A number or an alphanumeric token is one symbol."
)
_VITERBI_CAPTION = (
    "In Viterbi's table, a cell is the largest sum of a cell in the row above and the transition "
    "from there, plus the emission. Its letter names that cell above. The first row is the start "
    "plus the emission. An x is a tag that the rules forbid, as B and M are at the end. "
    "Stars mark the best path, traced back from the best cell of the last row."
)
_NEXT_SENTENCE_CAPTION = "Viterbi restarts after whitespace."
_NO_PATH_NOTE = (
    "Here every path has probability zero, so the decoder replaces each zero with a tiny "
    "number. To avoid zeros, train with --smoothing above 0."
)
_PATH_MISMATCH_NOTE = (
    "The segmentation above differs from this path. Either the two tie, to within rounding, or a "
    "user word or a compound changed the segmentation."
)


class Cell(NamedTuple):
    """One cell of a trace table."""

    value: str
    backpointer: str = ""  # in the Viterbi table, the previous tag on the best path to this cell
    is_on_best_path: bool = False

    @property
    def annotation(self) -> str:
        """The text after the value: the backpointer, and a star on the best path."""
        return self.backpointer + ("*" if self.is_on_best_path else "")


class Row(NamedTuple):
    """One row of a trace table."""

    label: str
    cells: list[Cell]  # one for each of STATE_NAMES
    note: str = ""


class Table(NamedTuple):
    """A captioned trace table, with one column for each of `STATE_NAMES`."""

    name: str
    caption: str
    rows: list[Row]


class TrellisColumn(NamedTuple):
    """The posterior probabilities of one character."""

    label: str  # the character, escaped for display
    best_tag: str
    tag_probabilities: dict[str, float]
    boundary_probability: float  # of a word boundary after the character


class Explanation(NamedTuple):
    """A text's trellis, its n-best segmentations and, for a first-order HMM, its Viterbi trace."""

    columns: list[TrellisColumn]
    segmentations: list[ScoredCut]
    tables: list[Table]

    @classmethod
    def from_text(cls, text: str, engine: Engine, nbest_count: int) -> "Explanation":
        """Explain `text`, with `nbest_count` segmentations. `engine` must drop no tokens."""
        pipeline = engine.pipeline
        analysis = Analysis(pipeline.analyse(text), pipeline, engine.compiled)
        boundary_probabilities = analysis.boundary_probabilities.tolist()
        tags = to_bmes_tags(pipeline.cut(text, DEFAULT_MODE, False))
        columns = []
        for index, (character, tag) in enumerate(zip(text, tags, strict=True)):
            before, after = boundary_probabilities[index : index + 2]
            single = analysis.compute_span_probability(index, index + 1)
            tag_probabilities = _compute_tag_probabilities(before, after, single)
            columns.append(TrellisColumn(_escape_text(character), tag, tag_probabilities, after))
        segmentations = [
            ScoredCut(list(map(_escape_text, words)), probability)
            for words, probability in analysis.nbest(nbest_count)
        ]
        return cls(columns, segmentations, _build_display_tables(text, engine, tags))

    def format_text(self) -> str:
        """Format the explanation for a terminal, where a Chinese character is two columns wide."""
        labels = [_add_base_character(column.label) for column in self.columns]
        width = max([len("char"), *map(wcswidth, labels)])
        lines = ["char".ljust(width) + "  tag     B     M     E     S   boundary after"]
        for label, column in zip(labels, self.columns, strict=True):
            probabilities = "".join(f"{value:6.2f}" for value in column.tag_probabilities.values())
            bar = "#" * round(_MAX_BAR_WIDTH * column.boundary_probability)
            lines.append(
                f"{_pad_label(label, width)}   {column.best_tag} {probabilities}   "
                f"{column.boundary_probability:.3f} {bar}".rstrip()
            )
        lines += ["", "probability  segmentation"]
        for words, probability in self.segmentations:
            lines.append(f"{probability:11.3f}  {' '.join(words)}")
        for table in self.tables:
            lines += ["", *textwrap.wrap(table.caption, _CAPTION_WIDTH), "", *_format_table(table)]
        return "\n".join(lines)


class _ViterbiResult(NamedTuple):
    """The Viterbi table of one sentence. Each array has a row per step and a column per state."""

    is_allowed: NDArray[np.bool_]  # whether the boundary constraints allow the state
    scores: FloatArray  # log δ
    backpointers: IntArray  # the first row is unused
    path: list[int]  # the best state at each step; empty if every path has probability zero


def build_viterbi_trace(model: FirstOrderModel, text: str, decoded_tags: str) -> list[Table]:
    """Return the transition table, the emission table of `text`, and a Viterbi table per sentence.

    `decoded_tags` has the BMES tag that `cut` gave each character. A Viterbi table's caption says
    if its path differs from those tags.
    """
    sentences = model.encode_sentences(text)
    if not sentences:
        return []
    with np.errstate(divide="ignore"):
        log_start = np.log(model.hmm.start)
        log_transition = np.log(model.hmm.transition)
        log_emission = np.log(model.hmm.emission).T
    transition_rows = [Row("start", _make_cells(log_start))]
    for state_name, log_probabilities in zip(STATE_NAMES, log_transition, strict=True):
        transition_rows.append(Row(f"{state_name} ->", _make_cells(log_probabilities)))
    emission_rows = []
    for sentence in sentences:
        for unit, symbol in zip(sentence.units, sentence.observations, strict=True):
            symbol_name = model.symbol_names[symbol]
            note = "" if unit == symbol_name else f"read as {symbol_name}"
            emission_rows.append(Row(unit, _make_cells(log_emission[symbol]), note))
    tables = [
        Table("transition", _TRANSITION_CAPTION, transition_rows),
        Table("emission", _EMISSION_CAPTION, emission_rows),
    ]

    end = 0  # the offset in `text` of the previous sentence's end
    for sentence in sentences:
        log_emissions = log_emission[sentence.observations]
        result = _run_viterbi(log_start, log_transition, log_emissions, sentence.constraints)
        caption_parts = [_NEXT_SENTENCE_CAPTION if end else _VITERBI_CAPTION]
        sentence_text = "".join(sentence.units)
        start = text.index(sentence_text, end)
        end = start + len(sentence_text)
        if not result.path:
            caption_parts.append(_NO_PATH_NOTE)
        elif _to_character_tags(sentence, result.path) != decoded_tags[start:end]:
            caption_parts.append(_PATH_MISMATCH_NOTE)
        rows = [
            Row(unit, _make_viterbi_cells(result, step)) for step, unit in enumerate(sentence.units)
        ]
        tables.append(Table("Viterbi", " ".join(caption_parts), rows))
    return tables


def _run_viterbi(
    log_start: FloatArray,
    log_transition: FloatArray,
    log_emissions: FloatArray,
    constraints: NDArray[np.uint8],
) -> _ViterbiResult:
    """Run the Viterbi algorithm over the states that the boundary `constraints` allow.

    `log_emissions` has a row for each step. `constraints` has an item for the gap before each
    step, and one for the gap after the last.
    """
    is_allowed = _find_allowed_states(constraints[:-1], _STATE_BEGINS_WORD)
    is_allowed &= _find_allowed_states(constraints[1:], _STATE_ENDS_WORD)
    scores = np.where(is_allowed, log_emissions, -np.inf)
    backpointers = np.zeros(scores.shape, np.int64)
    scores[0] += log_start
    for step in range(1, len(scores)):
        candidate_scores = scores[step - 1, :, None] + log_transition
        backpointers[step] = candidate_scores.argmax(0)
        scores[step] += candidate_scores.max(0)
    if np.isneginf(scores[-1]).all():
        return _ViterbiResult(is_allowed, scores, backpointers, [])
    path = [int(scores[-1].argmax())]
    for step_backpointers in backpointers[:0:-1]:
        path.append(int(step_backpointers[path[-1]]))
    return _ViterbiResult(is_allowed, scores, backpointers, path[::-1])


def _find_allowed_states(
    constraints: NDArray[np.uint8], has_boundary: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return, for each gap and state, whether the state satisfies the gap's item of `constraints`.

    `has_boundary` says, for each state, whether it puts a word boundary in the gap.
    """
    allows_boundary = constraints[:, None] != FORBIDDEN_BOUNDARY
    allows_no_boundary = constraints[:, None] != FORCED_BOUNDARY
    return np.where(has_boundary, allows_boundary, allows_no_boundary)


def _to_character_tags(sentence: Sentence, path: list[int]) -> str:
    """Convert `path`, with one state for each unit of `sentence`, to one BMES tag per character."""
    spaced_units = (
        unit + " " if _STATE_ENDS_WORD[state] else unit
        for unit, state in zip(sentence.units, path, strict=True)
    )
    return to_bmes_tags("".join(spaced_units).split())


def _make_viterbi_cells(result: _ViterbiResult, step: int) -> list[Cell]:
    """Return the cells of row `step` of the Viterbi table. A forbidden state shows "x"."""
    cells = []
    for state, score in enumerate(result.scores[step]):
        value = _format_log_probability(score) if result.is_allowed[step, state] else "x"
        has_backpointer = step > 0 and np.isfinite(score)
        backpointer = STATE_NAMES[result.backpointers[step, state]] if has_backpointer else ""
        is_on_best_path = bool(result.path) and result.path[step] == state
        cells.append(Cell(value, backpointer, is_on_best_path))
    return cells


def _make_cells(log_probabilities: Iterable[float]) -> list[Cell]:
    return [Cell(_format_log_probability(value)) for value in log_probabilities]


def _format_log_probability(value: float) -> str:
    return f"{value:.3f}" if np.isfinite(value) else "-"


def _build_display_tables(text: str, engine: Engine, decoded_tags: str) -> list[Table]:
    """Return the escaped Viterbi trace of `text`, or [] unless the model is a first-order HMM."""
    # The bundled model is not one, and parsing it just to find that out would be slow.
    if engine.compiled.is_bundled or not engine.compiled.model.is_plain_first_order:
        return []
    return [
        table._replace(rows=list(map(_escape_row, table.rows)))
        for table in build_viterbi_trace(engine.compiled.model.first_order, text, decoded_tags)
    ]


def _format_table(table: Table) -> list[str]:
    """Return the text lines of `table`, with the decimal points of each column aligned."""
    rows = [Row(table.name, list(map(Cell, STATE_NAMES))), *table.rows]
    labels = [_add_base_character(row.label) for row in rows]
    width = max(_MIN_LABEL_WIDTH, *map(wcswidth, labels))
    lines = []
    for label, row in zip(labels, rows, strict=True):
        cells = "".join(f"{cell.value:>10} {cell.annotation:<2}" for cell in row.cells)
        lines.append(f"{_pad_label(label, width)}{cells}{row.note}".rstrip())
    return lines


def _compute_tag_probabilities(before: float, after: float, single: float) -> dict[str, float]:
    """Return the probability of each BMES tag for one character.

    The arguments are the probabilities of a boundary `before` it, of one `after` it, and of both,
    which make it a `single`-character word.
    """
    unclipped = {"B": before - single, "M": 1 - before - after + single, "E": after - single}
    return {tag: min(max(value, 0.0), 1.0) for tag, value in unclipped.items()} | {"S": single}


def _escape_text(text: str) -> str:
    """Show each space in `text` as ␣, and escape its unprintable characters."""
    return _escape_unprintable(text.replace(" ", "␣"))


def _escape_row(row: Row) -> Row:
    return Row(_escape_unprintable(row.label), row.cells, _escape_unprintable(row.note))


def _escape_unprintable(text: str) -> str:
    """Backslash-escape the unprintable characters of `text`, which could control a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _add_base_character(label: str) -> str:
    """Prefix a dotted circle to `label` if it has no width, as a lone combining mark does."""
    return "◌" + label if wcswidth(label) < 1 else label


def _pad_label(label: str, width: int) -> str:
    """Pad `label` with spaces to `width` terminal columns."""
    return label + " " * (width - wcswidth(label))
