"""Inference over all the paths of a lattice, for both `HMM` and the BMES trellis."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmenter.errors import ImpossibleSequenceError
from segmenter.hmm.inference_kernel import (
    LOG_SUM_SEMIRING,
    MAX_SEMIRING,
    SUM_SEMIRING,
    UNDERFLOW_THRESHOLD,
    LatticeRecursions,
    find_best_paths,
)

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]

# If every pair of states has an edge above this, no state's weight falls far below the others.
_MIN_MIXING_LOG_WEIGHT = math.log(1e-20)
_MIN_SCALED_LOG_WEIGHT = math.log(UNDERFLOW_THRESHOLD)
_MAX_SCALED_LOG_WEIGHT = math.log(1e30)  # a greater weight could overflow between two rescalings
_IMPOSSIBLE_MESSAGE = "the model gives this sequence probability zero: no state path can emit it"


class Expectations(NamedTuple):
    """The expected number of uses of each weight, under the posterior over paths."""

    log_total: float  # the log of the sum of all paths' weights
    starts: FloatArray  # (N,)
    edges: FloatArray  # (1, N, D) summed over the steps, or (T - 1, N, D)
    nodes: FloatArray  # (M, N)
    states: FloatArray  # (T, N): the state posteriors of the last sequence


class Lattice:
    """A graph of N states with D edges each. Edge d of state i leads to state `(i * D + d) % N`.

    With D = N, it represents any HMM. With N = D ** k, it is the trellis whose state is the last k
    choices out of D. A path through T observations has the log weight

        start[s0] + sum over t of nodes[observations[t], st] + sum over t > 0 of edges[t - 1, ...]

    where `start` is (N,), `nodes` is (M, N), and `edges` is (T - 1, N, D), or (1, N, D) if every
    step has the same edges. A weight of -inf forbids a path. `observations` must be non-empty,
    with values from 0 to M - 1.
    """

    def __init__(self, start: FloatArray, edges: FloatArray, nodes: FloatArray) -> None:
        self._start = np.ascontiguousarray(start, float)
        self._edges = np.ascontiguousarray(edges, float)
        self._nodes = np.ascontiguousarray(nodes, float)
        _, self._state_count, self._degree = edges.shape

    def compute_log_total(self, observations: IntArray) -> float:
        """Return the log of the sum of all paths' weights for `observations`; -inf if none."""
        alpha = np.empty((2, self._state_count))
        log_total = self._scaled_recursions.run_forward(observations, alpha)
        if log_total > -math.inf:
            return log_total
        # The scaled pass returns -inf both when there is no path and when one may underflow.
        return self._log_recursions.run_forward(observations, alpha)

    def compute_log_forward(self, observations: IntArray) -> FloatArray:
        """Return the (T, N) log weights of all paths from the start to each step and state."""
        alpha = np.empty((len(observations), self._state_count))
        self._log_recursions.run_forward(observations, alpha)
        return alpha

    def compute_log_backward(self, observations: IntArray) -> FloatArray:
        """Return the (T, N) log weights of all paths from each step and state to the end."""
        beta = np.empty((len(observations) + 1, self._state_count))
        self._log_recursions.run_backward(observations, beta)
        return beta[:-1]

    def compute_expectations(
        self,
        observations: IntArray,
        offsets: IntArray | None = None,
        *,
        per_step: bool = False,
        state_buffer: FloatArray | None = None,
    ) -> Expectations:
        """Run forward-backward on `observations`, and return the expected counts.

        With `offsets`, each `observations[offsets[k] : offsets[k + 1]]` is a separate sequence.
        If `per_step`, edge counts are not summed over the steps. `state_buffer` is an array to
        reuse for the state posteriors, which saves repeated calls an allocation.

        Raise `ImpossibleSequenceError` if a sequence has no path.
        """
        if offsets is None:
            max_length = len(observations)
            offsets = np.array([0, max_length], np.int64)
        else:
            max_length = int(np.diff(offsets).max())
        states = np.empty((max_length, self._state_count)) if state_buffer is None else state_buffer
        scratch = np.empty((2, self._state_count))
        for recursions in (self._scaled_recursions, self._log_recursions):
            starts, nodes = np.zeros(self._state_count), np.zeros_like(self._nodes)
            edges = np.zeros((max_length - 1 if per_step else 1, self._state_count, self._degree))
            log_total = recursions.run_forward_backward(
                observations, offsets, states, scratch, starts, edges, nodes
            )
            if math.isfinite(log_total):
                return Expectations(log_total, starts, edges, nodes, states)
        raise ImpossibleSequenceError(_IMPOSSIBLE_MESSAGE)

    def find_best_path(self, observations: IntArray) -> tuple[IntArray, float]:
        """Return the best path for `observations` and its log weight.

        Ties go to the lower state, starting from the last step. Raise `ImpossibleSequenceError`
        if there is no path.
        """
        delta = np.empty((len(observations), self._state_count))
        log_weight = self._max_recursions.run_forward(observations, delta)
        if log_weight == -math.inf:
            raise ImpossibleSequenceError(_IMPOSSIBLE_MESSAGE)
        path = np.empty(len(observations), np.int64)
        self._max_recursions.trace_best_path(delta, path)
        return path, log_weight

    def find_best_paths(self, observations: IntArray, n: int) -> IntArray:
        """Return up to `n` best paths for `observations`, one per row, best first."""
        paths = np.empty((n, len(observations)), np.int64)
        path_count = find_best_paths(self._start, self._edges, self._nodes, observations, paths)
        return paths[:path_count]

    @cached_property
    def _scaled_recursions(self) -> LatticeRecursions:
        """The fast recursions on plain weights, or the log ones if a weight is out of range."""
        is_mixing = bool(
            self._degree == self._state_count
            and self._edges.min(initial=0.0) > _MIN_MIXING_LOG_WEIGHT
        )
        for log_weights in (self._start, self._edges, self._nodes):
            may_underflow = (
                not is_mixing
                and ((log_weights < _MIN_SCALED_LOG_WEIGHT) & (log_weights > -np.inf)).any()
            )
            if may_underflow or log_weights.max(initial=0.0) > _MAX_SCALED_LOG_WEIGHT:
                return self._log_recursions
        return LatticeRecursions(
            np.exp(self._start), np.exp(self._edges), np.exp(self._nodes), SUM_SEMIRING, is_mixing
        )

    @cached_property
    def _log_recursions(self) -> LatticeRecursions:
        return LatticeRecursions(self._start, self._edges, self._nodes, LOG_SUM_SEMIRING)

    @cached_property
    def _max_recursions(self) -> LatticeRecursions:
        return LatticeRecursions(self._start, self._edges, self._nodes, MAX_SEMIRING)


def normalize_rows(counts: FloatArray, fallback: ArrayLike) -> FloatArray:
    """Scale `counts` to sum to 1 on the last axis. A row of zeros is taken from `fallback`."""
    counts = np.where(counts.sum(-1, keepdims=True) > 0, counts, fallback)
    return np.asarray(counts / counts.sum(-1, keepdims=True))
