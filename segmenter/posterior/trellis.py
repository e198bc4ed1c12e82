"""The BMES trellis as a general `Lattice`, for n-best search, training and numerical fallback.

A state is the last three gaps, with 1 for a boundary, and a transition appends one more gap. Two
tags that disagree about the gap between them (B then S) have no transition, so smoothing cannot
give them any probability. The boundary constraints act as observations: a state can emit only a
constraint that its newest gap satisfies. `PADDING_LENGTH` in `constants_kernel` shows how symbols,
gaps and steps are numbered.

Unlike the fast passes of `posterior_kernel`, this trellis cannot underflow, and it can exclude
exactly the segmentations in which a given span is a word. A transition contains all the gaps of a
word of up to three symbols, so such a word is forbidden by removing transitions. Inside a longer
word, a state does not show where the word began. So the paths that begin a word at the span's start
are routed through an extra *tracking state*, whose transition to a boundary at the span's end is
removed.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.decode.workspace_kernel import Workspace
from segmenter.errors import InputError
from segmenter.hmm.lattice import FloatArray, Lattice
from segmenter.model.loader import CompiledModel
from segmenter.model.ngrams import compute_trigram_keys, score_trigrams
from segmenter.model.table_kernel import ScoreTable
from segmenter.native.constants_kernel import (
    FORBIDDEN_BOUNDARY,
    FORCED_BOUNDARY,
    FORCED_SUBWORD_BOUNDARY,
    INITIAL_STATE,
    PADDING_LENGTH,
    STATE_COUNT,
    TRANSITION_COUNT,
)
from segmenter.posterior.posterior_kernel import TransitionPosteriors

Span = tuple[int, int]  # the symbol gaps at which a word starts and ends

# With tracking states, each step has an edge between every pair of states.
MAX_EDGE_COUNT = 100_000_000
_MAX_SHORT_SPAN_LENGTH = 3  # the symbols of the longest word whose gaps fit in one transition
_GAP_VALUES = np.arange(2)  # no boundary, boundary

_START_SCORES = np.where(np.arange(STATE_COUNT) == INITIAL_STATE, 0.0, -np.inf)
_ENDS_IN_BOUNDARY = np.arange(STATE_COUNT) & 1 == 1
# (constraints, states): 0 if the state's newest gap satisfies the constraint, and -inf otherwise.
_CONSTRAINT_SCORES = np.zeros((FORCED_SUBWORD_BOUNDARY + 1, STATE_COUNT))
_CONSTRAINT_SCORES[FORCED_BOUNDARY, ~_ENDS_IN_BOUNDARY] = -np.inf
_CONSTRAINT_SCORES[FORCED_SUBWORD_BOUNDARY, ~_ENDS_IN_BOUNDARY] = -np.inf
_CONSTRAINT_SCORES[FORBIDDEN_BOUNDARY, _ENDS_IN_BOUNDARY] = -np.inf


class Posteriors(NamedTuple):
    """The result of forward-backward. There are 8 states, plus any tracking states.

    log_total      the log of the summed weight of all allowed segmentations
    probabilities  (steps, states, 2): the joint probability of the state and the next gap's value
    successors     (steps, states, 2): the state that each transition enters; None for 8 states
    constraints    the constraint on each symbol gap
    """

    log_total: float
    probabilities: FloatArray
    successors: NDArray[np.intc] | None
    constraints: NDArray[np.integer]

    @property
    def transition_probabilities(self) -> FloatArray:
        """The (steps, 16) transition probabilities. There must be no tracking states."""
        return self.probabilities.reshape(len(self.probabilities), TRANSITION_COUNT)


class Trellis:
    """The segmentations that satisfy `constraints` and have none of `forbidden_spans` as a word.

    `scores` holds the (steps, 16) log-weights of the transitions, and `constraints` has one item
    for each symbol gap.
    """

    def __init__(
        self,
        scores: FloatArray,
        constraints: NDArray[np.integer],
        forbidden_spans: Sequence[Span] = (),
    ) -> None:
        self._constraints = constraints
        self._observations = constraints[PADDING_LENGTH:].astype(np.int64)
        # Shifting all 16 scores of a step equally changes no ratio, and keeps exp() in range.
        self._score_shifts = scores[:, -1:].copy()
        scores = scores - self._score_shifts
        self._graph = _forbid_spans(scores, constraints, forbidden_spans)
        if self._graph:
            self._lattice = self._graph.build_lattice(scores)
        else:
            edge_scores = scores.reshape(-1, STATE_COUNT, 2)
            self._lattice = Lattice(_START_SCORES, edge_scores, _CONSTRAINT_SCORES)

    def compute_log_total(self) -> float:
        """Return the log of the summed weight of all the segmentations."""
        return self._lattice.compute_log_total(self._observations) + float(self._score_shifts.sum())

    def compute_posteriors(self) -> Posteriors:
        """Run forward-backward, and return the probability of each transition at each step."""
        expectations = self._lattice.compute_expectations(self._observations, per_step=True)
        probabilities, successors = expectations.edges, None
        if self._graph:
            successors = self._graph.successors
            probabilities = np.take_along_axis(probabilities, successors, axis=2)
        log_total = expectations.log_total + float(self._score_shifts.sum())
        return Posteriors(log_total, probabilities, successors, self._constraints)

    def find_nbest(self, n: int) -> NDArray[np.uint8]:
        """Return the boundary flags of up to `n` best segmentations, one row each, best first."""
        paths = self._lattice.find_best_paths(self._observations, n)
        if self._graph:
            paths[:] = self._graph.base_states[np.arange(paths.shape[1]), paths]
        boundaries = np.empty((len(paths), len(self._constraints)), np.uint8)
        boundaries[:, :PADDING_LENGTH] = 1
        boundaries[:, PADDING_LENGTH:] = paths & 1
        return boundaries


def compute_table_scores(table: ScoreTable, symbols: Any) -> FloatArray:
    """Return the (steps, 16) scores, in nats, of `symbols` encoded with `table.symbol_ids`."""
    scores = np.empty((len(symbols) - PADDING_LENGTH, TRANSITION_COUNT))
    table.compute_scores(symbols, scores)
    return scores


def build_trellis(
    workspace: Workspace, compiled: CompiledModel, forbidden_spans: list[Span]
) -> Trellis:
    """Return the trellis of `workspace`, which must be encoded with `compiled.table.symbol_ids`."""
    scores = compute_table_scores(compiled.table, workspace.symbols[: workspace.symbol_count])
    return Trellis(scores, _get_symbol_constraints(workspace), forbidden_spans)


def compute_transition_posteriors(
    workspace: Workspace, compiled: CompiledModel, forbidden_spans: list[Span]
) -> TransitionPosteriors:
    """Run forward-backward on the trellis of `workspace`, and wrap the result for the kernel."""
    posteriors = build_trellis(workspace, compiled, forbidden_spans).compute_posteriors()
    constraints = posteriors.constraints.astype(np.uint16)
    return TransitionPosteriors(posteriors.probabilities, posteriors.successors, constraints)


def compute_log_likelihood(
    workspace: Workspace, compiled: CompiledModel, forbidden_spans: list[Span]
) -> float:
    """Return the count-based HMM's log-likelihood of `workspace`, encoded as code points."""
    keys = compute_trigram_keys(np.asarray(workspace.symbols)[: workspace.symbol_count])
    scores = score_trigrams(compiled.log_probabilities, keys)
    return Trellis(scores, _get_symbol_constraints(workspace), forbidden_spans).compute_log_total()


class _TrackingGraph(NamedTuple):
    """The topology of a trellis whose 8 base states are followed by tracking states.

    base_states      (steps + 1, states): the last three gaps that each state represents
    successors       (steps, states, 2): the state that each transition enters
    forbidden_exits  each (step, tracking state) whose transition to a boundary is removed
    """

    base_states: NDArray[np.intc]
    successors: NDArray[np.intc]
    forbidden_exits: list[tuple[int, int]]

    def build_lattice(self, scores: FloatArray) -> Lattice:
        """Return the lattice of this graph, weighted by the base trellis's (steps, 16) `scores`."""
        step_count, state_count, _ = self.successors.shape
        base_transitions = self.base_states[:-1, :, None] << 1 | _GAP_VALUES
        transition_scores = scores[np.arange(step_count)[:, None, None], base_transitions]
        for step, tracking_state in self.forbidden_exits:
            transition_scores[step, tracking_state, 1] = -np.inf
        edge_scores = np.full((step_count, state_count, state_count), -np.inf)
        np.put_along_axis(edge_scores, self.successors, transition_scores, axis=2)

        tracking_count = state_count - STATE_COUNT
        start_scores = np.concatenate([_START_SCORES, np.full(tracking_count, -np.inf)])
        # Tracking states satisfy the constraints by construction, so they can emit any of them.
        constraint_scores = np.pad(_CONSTRAINT_SCORES, ((0, 0), (0, tracking_count)))
        return Lattice(start_scores, edge_scores, constraint_scores)


def _forbid_spans(
    scores: FloatArray, constraints: NDArray[np.integer], spans: Sequence[Span]
) -> _TrackingGraph | None:
    """Forbid the short `spans` by editing `scores`. Return a graph that forbids any long ones."""
    ends_by_start = defaultdict(list)
    for start, end in sorted(spans):
        if end - start <= _MAX_SHORT_SPAN_LENGTH:
            # Remove every transition whose low bits are the word's gaps, including both ends.
            word_gaps = _pack_word_gaps(constraints, start, end) << 1 | 1
            stride = 2 << end - start
            scores[_gap_to_step(end), word_gaps::stride] = -np.inf
        else:
            ends_by_start[start].append(end)
    if not ends_by_start:
        return None
    return _build_tracking_graph(len(scores), constraints, ends_by_start)


def _build_tracking_graph(
    step_count: int, constraints: NDArray[np.integer], ends_by_start: dict[int, list[int]]
) -> _TrackingGraph:
    """Return a graph that forbids a word from each key of `ends_by_start` to each of its ends."""
    tracking_states = _assign_tracking_states(ends_by_start)
    state_count = max(tracking_states.values()) + 1
    edge_count = step_count * state_count * state_count
    if edge_count > MAX_EDGE_COUNT:
        raise InputError(
            f"text is too long for the blocked words in it: its lattice must have "
            f"<= {MAX_EDGE_COUNT:,} edges, got {edge_count:,}; split the text"
        )
    base_states = np.tile(np.arange(state_count, dtype=np.intc) % STATE_COUNT, (step_count + 1, 1))
    successors = np.empty((step_count, state_count, 2), np.intc)
    successors[:] = (base_states[0, :, None] << 1 | _GAP_VALUES) % STATE_COUNT
    forbidden_exits = []
    for start, tracking_state in tracking_states.items():
        ends = ends_by_start[start]
        first_tracked_gap = start + _MAX_SHORT_SPAN_LENGTH
        state = base_state = _pack_word_gaps(constraints, start, first_tracked_gap)
        for gap in range(first_tracked_gap, ends[-1]):
            step = _gap_to_step(gap)
            gap_value = int(constraints[gap] == FORCED_SUBWORD_BOUNDARY)
            successors[step, state, gap_value] = tracking_state
            state = tracking_state
            base_state = (base_state << 1 | gap_value) % STATE_COUNT
            base_states[step + 1, state] = base_state
            # Return to the base states, unless the next iteration redirects a transition.
            successors[step + 1, state] = (base_state << 1 | _GAP_VALUES) % STATE_COUNT
        forbidden_exits += [(_gap_to_step(end), tracking_state) for end in ends]
    return _TrackingGraph(base_states, successors, forbidden_exits)


def _assign_tracking_states(ends_by_start: dict[int, list[int]]) -> dict[int, int]:
    """Map each start in the sorted `ends_by_start` to a state. Disjoint spans may share one."""
    tracking_states = {}
    busy_until: list[int] = []  # for each tracking state, the end of its latest span
    for start, ends in ends_by_start.items():
        idle_indices = [index for index, end in enumerate(busy_until) if end <= start]
        if idle_indices:
            index = idle_indices[0]
            busy_until[index] = ends[-1]
        else:
            index = len(busy_until)
            busy_until.append(ends[-1])
        tracking_states[start] = STATE_COUNT + index
    return tracking_states


def _pack_word_gaps(constraints: NDArray[np.integer], start: int, end: int) -> int:
    """Return gaps `start:end` of a word that begins at `start` as bits, the oldest highest.

    A subword boundary is a 1, because the trellis scores it as a boundary.
    """
    gap_bits = 1
    for gap in range(start + 1, end):
        gap_bits = gap_bits << 1 | int(constraints[gap] == FORCED_SUBWORD_BOUNDARY)
    return gap_bits


def _gap_to_step(gap: int) -> int:
    """Return the index of the step whose transition appends `gap`."""
    return gap - PADDING_LENGTH - 1


def _get_symbol_constraints(workspace: Workspace) -> np.ndarray:
    return np.asarray(workspace.symbol_constraints)[: workspace.symbol_count + 1]
