"""The discrete hidden Markov model (Rabiner 1989), and a generic expectation-maximization loop."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from segmenter.hmm.inference_kernel import find_out_of_range
from segmenter.hmm.lattice import FloatArray, IntArray, Lattice, normalize_rows
from segmenter.pickle_compat import pickle_as_top_level

Parameters = TypeVar("Parameters")
Seed = int | np.random.Generator

_SUM_TOLERANCE = 1e-6  # for a sum of probabilities; accepts single-precision input
_PARAMETER_NAMES = ("start", "transition", "emission")


@pickle_as_top_level
class Fit(NamedTuple, Generic[Parameters]):
    """The result of Baum-Welch training.

    Attributes
    ----------
    model : HMM
        The model after the last iteration.
    log_likelihoods : list of float
        For each iteration, the log-likelihood of the data under the model before that iteration.
    converged : bool
        True if training reached the tolerance, and False if it reached the iteration limit.
    """

    model: Parameters
    log_likelihoods: list[float]
    converged: bool


@pickle_as_top_level
class HMM:
    """An immutable hidden Markov model with N states and M discrete symbols, numbered from 0.

    Each `obs` argument is one sequence of T symbols. If its probability is zero, `log_likelihood`
    returns -inf, and the methods that condition on it raise `ImpossibleSequenceError`.

    Parameters
    ----------
    start : array_like of shape (N,)
        The probability of each first state.
    transition : array_like of shape (N, N)
        `transition[i, j]` is the probability that state j follows state i.
    emission : array_like of shape (N, M)
        `emission[i, k]` is the probability that state i emits symbol k.

    Raises
    ------
    ValueError
        If the shapes are inconsistent, or a row is not a probability distribution.

    Examples
    --------
    >>> import segmenter
    >>> hmm = segmenter.HMM(
    ...     start=[0.6, 0.4],
    ...     transition=[[0.7, 0.3], [0.4, 0.6]],
    ...     emission=[[0.9, 0.1], [0.2, 0.8]],
    ... )
    >>> round(hmm.log_likelihood([0, 1, 1]), 3)
    -2.302
    >>> path, log_probability = hmm.viterbi([0, 1, 1])
    >>> path.tolist()
    [0, 1, 1]
    """

    def __init__(self, start: ArrayLike, transition: ArrayLike, emission: ArrayLike) -> None:
        self._start = _validate_distributions(start, "start", ndim=1)
        self._transition = _validate_distributions(transition, "transition", ndim=2)
        self._emission = _validate_distributions(emission, "emission", ndim=2)
        self._state_count = state_count = len(self._start)
        self._symbol_count = self._emission.shape[1]
        if self._transition.shape != (state_count, state_count):
            raise ValueError(
                f"transition must have shape ({state_count}, {state_count}) to match start, "
                f"got {self._transition.shape}"
            )
        if len(self._emission) != state_count:
            raise ValueError(
                f"emission must have {state_count} rows to match start, got {len(self._emission)}"
            )
        with np.errstate(divide="ignore"):
            self._lattice = Lattice(
                start=np.log(self._start),
                edges=np.log(self._transition)[np.newaxis],
                nodes=np.log(self._emission).T,
            )

    @property
    def start(self) -> FloatArray:
        """The read-only start probabilities π, of shape (N,)."""
        return self._start

    @property
    def transition(self) -> FloatArray:
        """The read-only transition probabilities A, of shape (N, N)."""
        return self._transition

    @property
    def emission(self) -> FloatArray:
        """The read-only emission probabilities B, of shape (N, M)."""
        return self._emission

    def log_likelihood(self, obs: ArrayLike) -> float:
        """Compute the log probability of a sequence, summed over all state paths.

        Parameters
        ----------
        obs : array_like of shape (T,)
            The observed symbols.

        Returns
        -------
        float
            The natural logarithm of P(obs): -inf if `obs` is impossible, and 0 if it is empty.

        Raises
        ------
        ValueError
            If `obs` is not one sequence of integers from 0 to M - 1.
        """
        observations = self._validate_obs(obs)
        return self._lattice.compute_log_total(observations) if len(observations) else 0.0

    def log_forward(self, obs: ArrayLike) -> FloatArray:
        """Compute the log forward probabilities of a sequence.

        Parameters
        ----------
        obs : array_like of shape (T,)
            The observed symbols.

        Returns
        -------
        ndarray of shape (T, N)
            log α, where α[t, i] = P(obs[: t + 1], state i at step t).

        Raises
        ------
        ValueError
            If `obs` is not one sequence of integers from 0 to M - 1.
        """
        observations = self._validate_obs(obs)
        if not len(observations):
            return np.empty((0, self._state_count))
        return self._lattice.compute_log_forward(observations)

    def log_backward(self, obs: ArrayLike) -> FloatArray:
        """Compute the log backward probabilities of a sequence.

        Parameters
        ----------
        obs : array_like of shape (T,)
            The observed symbols.

        Returns
        -------
        ndarray of shape (T, N)
            log β, where β[t, i] = P(obs[t + 1 :] | state i at step t).

        Raises
        ------
        ValueError
            If `obs` is not one sequence of integers from 0 to M - 1.
        """
        observations = self._validate_obs(obs)
        if not len(observations):
            return np.empty((0, self._state_count))
        return self._lattice.compute_log_backward(observations)

    def posteriors(self, obs: ArrayLike) -> FloatArray:
        """Compute the posterior probability of each state at each step.

        Parameters
        ----------
        obs : array_like of shape (T,)
            The observed symbols.

        Returns
        -------
        ndarray of shape (T, N)
            γ, where γ[t, i] = P(state i at step t | obs).

        Raises
        ------
        ValueError
            If `obs` is not one sequence of integers from 0 to M - 1.
        ImpossibleSequenceError
            If `obs` has probability zero.
        """
        observations = self._validate_obs(obs)
        if not len(observations):
            return np.empty((0, self._state_count))
        return self._lattice.compute_expectations(observations).states

    def pair_posteriors(self, obs: ArrayLike) -> FloatArray:
        """Compute the posterior probability of each pair of consecutive states.

        Parameters
        ----------
        obs : array_like of shape (T,)
            The observed symbols.

        Returns
        -------
        ndarray of shape (T - 1, N, N)
            ξ, where ξ[t, i, j] = P(state i at step t, state j at step t + 1 | obs).

        Raises
        ------
        ValueError
            If `obs` is not one sequence of integers from 0 to M - 1.
        ImpossibleSequenceError
            If `obs` has probability zero.
        """
        observations = self._validate_obs(obs)
        if not len(observations):
            return np.empty((0, self._state_count, self._state_count))
        return self._lattice.compute_expectations(observations, per_step=True).edges

    def viterbi(self, obs: ArrayLike) -> tuple[IntArray, float]:
        """Find the most probable state path for a sequence.

        Ties go to the lower state, starting from the last step.

        Parameters
        ----------
        obs : array_like of shape (T,)
            The observed symbols.

        Returns
        -------
        path : ndarray of shape (T,)
            The state at each step.
        log_probability : float
            The natural logarithm of P(path, obs).

        Raises
        ------
        ValueError
            If `obs` is not one sequence of integers from 0 to M - 1.
        ImpossibleSequenceError
            If `obs` has probability zero.

        Examples
        --------
        >>> import segmenter
        >>> hmm = segmenter.HMM([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.9, 0.1], [0.2, 0.8]])
        >>> path, log_probability = hmm.viterbi([0, 1, 1])
        >>> path.tolist(), round(log_probability, 3)
        ([0, 1, 1], -2.777)
        """
        observations = self._validate_obs(obs)
        if not len(observations):
            return np.empty(0, np.int64), 0.0
        return self._lattice.find_best_path(observations)

    def posterior_decode(self, obs: ArrayLike) -> IntArray:
        """Find the most probable state at each step, independently of the other steps.

        Unlike the path from `viterbi`, the result may use a transition of probability zero.

        Parameters
        ----------
        obs : array_like of shape (T,)
            The observed symbols.

        Returns
        -------
        ndarray of shape (T,)
            The state with the greatest posterior at each step.

        Raises
        ------
        ValueError
            If `obs` is not one sequence of integers from 0 to M - 1.
        ImpossibleSequenceError
            If `obs` has probability zero.
        """
        return np.asarray(self.posteriors(obs).argmax(axis=1))

    @classmethod
    def from_labelled(
        cls,
        sequences: Iterable[tuple[ArrayLike, ArrayLike]],
        states: int,
        symbols: int,
        smoothing: float = 0.0,
    ) -> "HMM":
        """Estimate a model by maximum likelihood from sequences with known states.

        Parameters
        ----------
        sequences : iterable of (array_like, array_like)
            Pairs `(obs, path)` of a symbol sequence and its state sequence, of equal length.
        states : int
            The number of states, N.
        symbols : int
            The number of symbols, M.
        smoothing : float, default 0.0
            The pseudo-count added to every count.

        Returns
        -------
        HMM
            The normalized counts. A row that has no counts is uniform.

        Raises
        ------
        ValueError
            If `smoothing` is negative, the lengths of a pair differ, or a symbol or a state is out
            of range.

        Examples
        --------
        >>> import segmenter
        >>> hmm = segmenter.HMM.from_labelled([([0, 0, 1], [0, 0, 1])], states=2, symbols=2)
        >>> hmm.emission.tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        _validate_smoothing(smoothing)
        start_counts = np.full(states, float(smoothing))
        transition_counts = np.full((states, states), float(smoothing))
        emission_counts = np.full((states, symbols), float(smoothing))
        for obs, labels in sequences:
            observations = _validate_sequence(obs, "obs", "symbol", symbols)
            path = _validate_sequence(labels, "path", "state", states)
            if len(observations) != len(path):
                raise ValueError(
                    f"obs and path must have equal lengths, got {len(observations)} and {len(path)}"
                )
            start_counts[path[:1]] += 1
            np.add.at(transition_counts, (path[:-1], path[1:]), 1)
            np.add.at(emission_counts, (path, observations), 1)
        return cls(
            normalize_rows(start_counts, fallback=1.0),
            normalize_rows(transition_counts, fallback=1.0),
            normalize_rows(emission_counts, fallback=1.0),
        )

    @classmethod
    def random(cls, states: int, symbols: int, seed: Seed = 0) -> "HMM":
        """Create a model with random parameters, such as an initial model for `baum_welch`.

        Parameters
        ----------
        states : int
            The number of states, N.
        symbols : int
            The number of symbols, M.
        seed : int or numpy.random.Generator, default 0
            The random seed or generator.

        Returns
        -------
        HMM
            A model in which each row is drawn uniformly from all probability distributions.
        """
        rng = np.random.default_rng(seed)
        start = rng.dirichlet(np.ones(states))
        transition = rng.dirichlet(np.ones(states), size=states)
        emission = rng.dirichlet(np.ones(symbols), size=states)
        return cls(start, transition, emission)

    def baum_welch(
        self,
        sequences: Iterable[ArrayLike],
        iterations: int = 100,
        tolerance: float = 1e-4,
        *,
        smoothing: float = 0.0,
        fixed: Collection[str] = (),
    ) -> "Fit[HMM]":
        """Train a new model on unlabelled sequences by Baum-Welch, starting from this model.

        A start or transition probability of zero stays zero. Without `smoothing`, so does an
        emission probability, and a state that is never visited keeps its rows.

        Parameters
        ----------
        sequences : iterable of array_like
            The symbol sequences. Empty ones are ignored.
        iterations : int, default 100
            The maximum number of iterations.
        tolerance : float, default 1e-4
            Stop when an iteration increases the log-likelihood by at most this many nats. With
            `smoothing`, the test adds the log prior, since the log-likelihood alone may decrease.
        smoothing : float, default 0.0
            The pseudo-count added to each expected count, so that no symbol becomes impossible.
        fixed : collection of {"start", "transition", "emission"}, optional
            The parameters that keep their values.

        Returns
        -------
        Fit
            The trained model, the log-likelihood at each iteration, and whether it converged.

        Raises
        ------
        ValueError
            If every sequence is empty, a symbol is not an integer from 0 to M - 1, `sequences` is
            a column of shape (n, 1), `smoothing` is negative, or `fixed` has another name.
        ImpossibleSequenceError
            If a sequence has probability zero under this model.

        Examples
        --------
        >>> import segmenter
        >>> hmm = segmenter.HMM([0.5, 0.5], [[0.5, 0.5], [0.5, 0.5]], [[0.7, 0.3], [0.3, 0.7]])
        >>> fit = hmm.baum_welch([[0, 1] * 20])
        >>> fit.converged
        True
        >>> fit.model.transition.round(2).tolist()
        [[0.0, 1.0], [1.0, 0.0]]
        """
        _validate_smoothing(smoothing)
        if isinstance(fixed, str) or not (fixed_names := set(fixed)) <= set(_PARAMETER_NAMES):
            raise ValueError(
                f"fixed must be a collection of names from {_PARAMETER_NAMES}, got {fixed!r}"
            )
        arrays = [array for array in map(self._validate_obs, sequences) if len(array)]
        if not arrays:
            raise ValueError("sequences must contain at least one non-empty sequence")
        lengths = [len(array) for array in arrays]
        if len(arrays) > 1 and max(lengths) == 1:
            raise ValueError(
                f"sequences has shape ({len(arrays)}, 1), so it contains no transition; for "
                "hmmlearn's column X, pass [np.ravel(X)], or for several sequences "
                "np.split(np.ravel(X), np.cumsum(lengths)[:-1])"
            )
        observations = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        offsets = np.cumsum([0, *lengths])
        state_buffer = np.empty((max(lengths), self._state_count))

        # Zeros in `start` and `transition` define the topology, so they get no pseudo-count.
        pseudo_counts = {
            "start": smoothing * (self._start > 0),
            "transition": smoothing * (self._transition > 0),
            "emission": np.full(self._emission.shape, smoothing),
        }
        free_names = [name for name in _PARAMETER_NAMES if name not in fixed_names]

        def reestimate_model(model: HMM) -> tuple[float, HMM]:
            expected = model._lattice.compute_expectations(
                observations, offsets, state_buffer=state_buffer
            )
            counts = {
                "start": expected.starts,
                "transition": expected.edges[0],
                "emission": expected.nodes.T,
            }
            parameters = {name: getattr(model, name) for name in _PARAMETER_NAMES}
            for name in free_names:
                smoothed_counts = counts[name] + pseudo_counts[name]
                parameters[name] = normalize_rows(smoothed_counts, fallback=parameters[name])
            return expected.log_total, HMM(**parameters)

        def compute_log_prior(model: HMM) -> float:
            """Return the log density of the pseudo-counts' Dirichlet prior, up to a constant."""
            smoothed = (getattr(model, name)[pseudo_counts[name] > 0] for name in free_names)
            with np.errstate(divide="ignore"):
                return smoothing * float(sum(np.log(values).sum() for values in smoothed))

        return run_em(self, reestimate_model, range(iterations), tolerance, compute_log_prior)

    def sample(self, length: int, seed: Seed = 0) -> tuple[IntArray, IntArray]:
        """Draw a random symbol sequence, and the state path that emitted it.

        Parameters
        ----------
        length : int
            The number of steps.
        seed : int or numpy.random.Generator, default 0
            The random seed or generator.

        Returns
        -------
        obs : ndarray of shape (length,)
            The symbol at each step.
        path : ndarray of shape (length,)
            The state at each step.
        """
        transition_draws, emission_draws = np.random.default_rng(seed).random((2, length))
        # The start distribution is appended as the row of an extra, initial state.
        transition_cdfs = _compute_cdfs(np.vstack([self._transition, self._start])).tolist()
        state = self._state_count
        states = []
        for draw in transition_draws.tolist():
            state = bisect_right(transition_cdfs[state], draw)
            states.append(state)
        path = np.array(states, np.int64)
        observations = np.empty(length, np.int64)
        for state, cdf in enumerate(_compute_cdfs(self._emission)):
            is_state = path == state
            observations[is_state] = np.searchsorted(cdf, emission_draws[is_state], side="right")
        return observations, path

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._start.tolist(), self._transition.tolist(), self._emission.tolist()
        return type(self), arguments

    def __repr__(self) -> str:
        return f"<HMM of {self._state_count} states and {self._symbol_count} symbols>"

    def _validate_obs(self, obs: ArrayLike) -> IntArray:
        return _validate_sequence(obs, "obs", "symbol", self._symbol_count)


def run_em(
    model: Parameters,
    reestimate_model: Callable[[Parameters], tuple[float, Parameters]],
    iterations: Iterable[int],
    tolerance: float,
    compute_log_prior: Callable[[Parameters], float] = lambda _: 0.0,
) -> Fit[Parameters]:
    """Run expectation-maximization from `model`, at most once for each item of `iterations`.

    `reestimate_model(model)` returns the log-likelihood of `model` and an improved model. Stop
    early when the objective, which is the log-likelihood plus `compute_log_prior(model)`, increases
    by at most `tolerance` nats.
    """
    log_likelihoods: list[float] = []
    objectives: list[float] = []
    for _ in iterations:
        log_prior = compute_log_prior(model)
        log_likelihood, model = reestimate_model(model)
        log_likelihoods.append(log_likelihood)
        objectives.append(log_likelihood + log_prior)
        if len(objectives) > 1 and objectives[-1] - objectives[-2] <= tolerance:
            return Fit(model, log_likelihoods, converged=True)
    return Fit(model, log_likelihoods, converged=False)


def _compute_cdfs(distributions: FloatArray) -> FloatArray:
    """Return the cumulative sums of each row, scaled to end at exactly 1, which no draw reaches."""
    sums = distributions.cumsum(axis=1)
    return np.asarray(sums / sums[:, -1:])


def _validate_distributions(values: ArrayLike, name: str, ndim: int) -> FloatArray:
    """Return a read-only copy of `values`, the argument called `name`.

    Raise `ValueError` unless it has `ndim` dimensions, and probability distributions on its last.
    """
    try:
        array = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers") from error
    if array.ndim != ndim or not array.size:
        raise ValueError(
            f"{name} must be {ndim}-dimensional and not empty, got shape {array.shape}"
        )
    is_valid = array >= 0  # false for NaN
    if not is_valid.all():
        raise ValueError(f"{name} must hold probabilities >= 0, got {array[~is_valid][0]}")
    row_sums = np.atleast_1d(array.sum(axis=-1))
    worst_row = int(np.argmax(np.abs(row_sums - 1)))
    if not abs(row_sums[worst_row] - 1) <= _SUM_TOLERANCE:
        subject = name if ndim == 1 else f"row {worst_row} of {name}"
        raise ValueError(f"{subject} must sum to 1, got {row_sums[worst_row]:.7g}")
    array.flags.writeable = False
    return array


def _validate_smoothing(smoothing: float) -> None:
    """Raise `ValueError` unless `smoothing` is a finite number >= 0."""
    if not 0 <= smoothing < math.inf:  # also rejects NaN
        raise ValueError(f"smoothing must be >= 0 and finite, got {smoothing}")


def _validate_sequence(values: ArrayLike, name: str, item_name: str, limit: int) -> IntArray:
    """Return `values` as a contiguous array; raise `ValueError` unless all are in `range(limit)`.

    The error message calls the sequence `name`, and each value an `item_name`.
    """
    array = np.asarray(values)
    if array.ndim != 1 or (array.dtype.kind not in "iub" and array.size):
        remedy = f"; for a column, pass np.ravel({name})" if array.shape[1:] == (1,) else ""
        raise ValueError(
            f"{name} must be one sequence of integer {item_name}s, "
            f"got {array.dtype} of shape {array.shape}{remedy}"
        )
    array = np.ascontiguousarray(array, np.int64)
    step = find_out_of_range(array, limit)
    if step >= 0:
        raise ValueError(
            f"{name} must hold {item_name}s from 0 to {limit - 1}, "
            f"got {item_name} {array[step]} at step {step}"
        )
    return array
