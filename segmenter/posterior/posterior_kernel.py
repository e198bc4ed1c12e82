"""`Analysis`, and forward-backward specialized to the BMES trellis.

A transition is one step of the trellis, which appends a gap with or without a boundary. Both passes
work in place on one array with 16 numbers per step, which initially holds the weight of each
transition. The backward pass multiplies each weight by the total weight of its continuations. The
forward pass then divides the probability of each state between its two transitions in that ratio.

These passes cannot forbid blocked words, and they stop if a path may underflow. `Analysis` then
falls back to `trellis`, which it also uses for n-best search.
"""

from functools import cache
from typing import Any, NamedTuple

import cython
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.math import NAN, isnan, log, rint
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.segmenter.decode.workspace_kernel import Workspace
from cython.cimports.segmenter.model.table_kernel import ScoreTable
from cython.cimports.segmenter.native.capi import prefetch
from cython.cimports.segmenter.native.constants_kernel import (
    BLOCK_SIZE,
    FORBIDDEN_BOUNDARY,
    FORCED_BOUNDARY,
    FORCED_SUBWORD_BOUNDARY,
    INITIAL_STATE,
    PADDING_LENGTH,
    STATE_COUNT,
    SYMBOL_BITS,
    TRANSITION_COUNT,
    UNCONSTRAINED,
    WORD_BOUNDARY,
)
from cython.cimports.segmenter.native.containers_kernel import PerfectHashMap
from cython.cimports.segmenter.native.text_buffer_kernel import reallocate
from cython.cimports.segmenter.output.objects_kernel import (
    build_scored_tokens,
    build_tokens,
    build_words,
)
from cython.cimports.segmenter.text.scanner_kernel import encode_text

from segmenter.concurrency import LOAD_LOCK
from segmenter.errors import InputError
from segmenter.model.loader import CompiledModel
from segmenter.native.buffers import unpack_sections
from segmenter.output.results import ScoredCut

MAX_NBEST_CELLS = 50_000_000  # segmentations times symbol gaps; each cell takes about 50 bytes
# With this many unconstrained gaps, a text has more segmentations than any valid `n`.
_MAX_COUNTED_GAPS = 62
# Above this many characters, the posteriors are freed before scored tokens are allocated.
_MAX_RETAINED_TEXT_LENGTH = 100_000

# Backward weights are rescaled only when their sum leaves this range, which saves logarithms.
_MIN_WEIGHT_SUM = cython.declare(cython.const[cython.double], 1e-30)
_MAX_WEIGHT_SUM = cython.declare(cython.const[cython.double], 1e30)
_UNDERFLOW_THRESHOLD = cython.declare(cython.const[cython.double], 1e-170)


class TransitionPosteriors:
    """A view of the result of forward-backward; `trellis.Posteriors` describes the arrays.

    Given the text, a transition depends only on the state that it leaves, so the chain rule gives
    the probability of any word or path. `successors` is None if there are no tracking states. All
    gaps are symbol gaps.
    """

    def __init__(self, probabilities: Any, successors: Any, constraints: Any) -> None:
        self.owned_arrays = (probabilities, successors, constraints)  # keeps the pointers valid
        probability_view: cython.const[cython.double][:, :, ::1] = probabilities
        constraint_view: cython.const[cython.ushort][::1] = constraints
        self.probabilities = cython.address(probability_view[0, 0, 0])
        self.state_count = probability_view.shape[1]
        self.constraints = cython.address(constraint_view[0])
        if successors is not None:
            successor_view: cython.const[cython.int][:, :, ::1] = successors
            self.successors = cython.address(successor_view[0, 0, 0])

    def compute_boundary_probability(self, gap: cython.Py_ssize_t) -> cython.double:
        """Return the probability of a boundary at `gap`, which must follow the opening padding."""
        step = gap - PADDING_LENGTH - 1
        transitions = self.probabilities + step * self.state_count * 2
        total: cython.double = 0.0
        for state in range(self.state_count):
            total += transitions[2 * state + 1]
        return min(total, 1.0)

    def compute_word_probability(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.double:
        """Return the probability that symbols `start:end` are one word.

        The word begins in one of the four states whose newest gap is a boundary, and exactly one
        path leads from each of them to its end.
        """
        total: cython.double = 0.0
        for older_gaps in range(STATE_COUNT // 2):
            state: cython.Py_ssize_t = older_gaps << 1 | 1
            probability: cython.double = 1.0
            for gap in range(start + 1, end + 1):
                step: cython.Py_ssize_t = gap - PADDING_LENGTH - 1
                is_boundary: cython.int = (
                    gap == end or self.constraints[gap] == FORCED_SUBWORD_BOUNDARY
                )
                transitions = self.probabilities + (step * self.state_count + state) * 2
                probability *= transitions[is_boundary]
                if probability == 0.0:
                    break
                if gap > start + 1:  # each factor after the first is conditional on its state
                    probability /= transitions[0] + transitions[1]
                state = self._get_successor(step, state, is_boundary)
            total += probability
        return min(total, 1.0)

    def compute_path_probability(
        self, boundaries: cython.p_const_uchar, gap_count: cython.Py_ssize_t
    ) -> cython.double:
        """Return the probability of the segmentation given by `gap_count` flags in `boundaries`."""
        state: cython.Py_ssize_t = INITIAL_STATE
        probability: cython.double = 1.0
        for step in range(gap_count - PADDING_LENGTH - 1):
            is_boundary: cython.int = boundaries[step + PADDING_LENGTH + 1]
            transitions = self.probabilities + (step * self.state_count + state) * 2
            if transitions[is_boundary] == 0.0:
                return 0.0
            probability *= transitions[is_boundary] / (transitions[0] + transitions[1])
            state = self._get_successor(step, state, is_boundary)
        return probability

    def _get_successor(
        self, step: cython.Py_ssize_t, state: cython.Py_ssize_t, is_boundary: cython.int
    ) -> cython.Py_ssize_t:
        """Return the state that follows `state` at `step` if the next gap is `is_boundary`."""
        if self.successors:
            return self.successors[(step * self.state_count + state) * 2 + is_boundary]
        return (state << 1 | is_boundary) & STATE_COUNT - 1


@cython.final
@cython.cclass
class Analysis:
    """The probability distribution over the segmentations of one text.

    `Segmenter.analyse` creates it, and its methods share one forward-backward pass. No segmentation
    contains a blocked word, or splits a compound or user word of the best segmentation.

    Examples
    --------
    >>> import segmenter
    >>> analysis = segmenter.Segmenter().analyse("研究生命")
    >>> analysis.boundary_probabilities.round(2).tolist()
    [1.0, 0.0, 0.97, 0.01, 1.0]
    >>> analysis.nbest(2)[1].words
    ['研究生命']
    """

    workspace = cython.declare(Workspace, visibility="readonly")
    pipeline: Any  # the `SegmentationPipeline` whose `analyse` filled `workspace`
    compiled: Any
    table: ScoreTable
    forbidden_spans: list  # the symbol gaps at which each blocked word would start and end
    best_boundaries: cython.p_ushort  # a copy, because queries overwrite `workspace.boundaries`
    weight_buffer: cython.p_double  # the array on which the backward and forward passes run
    posteriors: TransitionPosteriors | None  # None until needed

    def __init__(self, workspace: Workspace, pipeline: Any, compiled: Any) -> None:
        self.workspace, self.pipeline = workspace, pipeline
        self.compiled, self.table = compiled, compiled.table
        encode_text(workspace, self.table.symbol_ids)
        self.forbidden_spans = [
            (self._find_start_gap(start), self._find_end_gap(end))
            for start, end in pipeline.decoder.find_blocked_spans(workspace)
        ]
        byte_count = (workspace.char_count + 1) * cython.sizeof(cython.ushort)
        self.best_boundaries = cython.cast(cython.p_ushort, reallocate(cython.NULL, byte_count))
        memcpy(self.best_boundaries, cython.address(workspace.boundaries[0]), byte_count)

    def __dealloc__(self) -> None:
        free(self.best_boundaries)
        free(self.weight_buffer)

    @property
    def boundary_probabilities(self) -> Any:
        """The probability of a boundary before each character, and at the end of the text.

        Returns
        -------
        numpy.ndarray
            `len(text) + 1` floats, of which the first and the last are 1.
        """
        import numpy as np

        return np.array(
            [1.0, *self.compute_inner_boundary_probabilities(), 1.0][
                : self.workspace.char_count + 1
            ]
        )

    def compute_inner_boundary_probabilities(self, decimals: int | None = None) -> list[float]:
        """Compute the probability of a boundary between each pair of adjacent characters.

        Parameters
        ----------
        decimals : int or None, default None
            The number of decimal places to round to. None does not round.

        Returns
        -------
        list of float
            Item i is the probability of a boundary between `text[i]` and `text[i + 1]`.
        """
        workspace, posteriors = self.workspace, self._get_posteriors()
        scale: cython.double = 0 if decimals is None else 10**decimals
        probabilities: list = [
            1.0 if workspace.boundary_constraints[i] == FORCED_BOUNDARY else 0.0
            for i in range(1, workspace.char_count)
        ]
        for gap in range(workspace.symbol_count):
            if workspace.symbol_constraints[gap] == UNCONSTRAINED:
                probability = posteriors.compute_boundary_probability(gap)
                if scale:
                    probability = rint(probability * scale) / scale
                probabilities[workspace.offsets[gap] - 1] = probability
        return probabilities

    def words(self, threshold: float | None = None) -> list[str]:
        """Segment the text into words.

        Parameters
        ----------
        threshold : float or None, default None
            Split at each unconstrained gap whose boundary probability exceeds this value. None
            selects the best segmentation.

        Returns
        -------
        list of str
            The words, in text order.

        Raises
        ------
        InputError
            If `threshold` is not between 0 and 1.
        """
        workspace = self.workspace
        self._find_spans(threshold, 0)
        return build_words(workspace, workspace.string_cache, 0, workspace.span_count, None)

    def tokens(self, threshold: float | None = None) -> list:
        """Segment the text into tokens with character offsets.

        Parameters
        ----------
        threshold : float or None, default None
            Split at each unconstrained gap whose boundary probability exceeds this value. None
            selects the best segmentation.

        Returns
        -------
        list of Token
            The tokens, in text order.

        Raises
        ------
        InputError
            If `threshold` is not between 0 and 1.

        Examples
        --------
        >>> import segmenter
        >>> analysis = segmenter.Segmenter().analyse("研究生命")
        >>> analysis.tokens()
        [Token(word='研究', start=0, end=2), Token(word='生命', start=2, end=4)]
        >>> analysis.tokens(threshold=0.99)
        [Token(word='研究生命', start=0, end=4)]
        """
        workspace = self.workspace
        self._find_spans(threshold, 0)
        return build_tokens(workspace, workspace.string_cache, 0, workspace.span_count, 0, None)

    def scored_tokens(self, threshold: float | None = None) -> list:
        """Segment the text into tokens, each with the probability that its span is one word.

        Parameters
        ----------
        threshold : float or None, default None
            Split at each unconstrained gap whose boundary probability exceeds this value. None
            selects the best segmentation.

        Returns
        -------
        list of ScoredToken
            The tokens, in text order.

        Raises
        ------
        InputError
            If `threshold` is not between 0 and 1.

        Examples
        --------
        >>> import segmenter
        >>> analysis = segmenter.Segmenter().analyse("研究生命")
        >>> [(token.word, round(token.probability, 2)) for token in analysis.scored_tokens()]
        [('研究', 0.97), ('生命', 0.97)]
        """
        workspace = self.workspace
        self._find_spans(threshold, 0)
        probabilities = cython.cast(cython.p_double, workspace.scratch)
        for i in range(workspace.span_count):
            probabilities[i] = self.compute_span_probability(workspace.starts[i], workspace.ends[i])
        if workspace.char_count > _MAX_RETAINED_TEXT_LENGTH:
            self._free_posteriors()
        return build_scored_tokens(workspace, workspace.string_cache, probabilities)

    @cython.ccall
    def compute_span_probability(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.double:
        """Compute the probability that `text[start:end]` is one word.

        Parameters
        ----------
        start : int
            The index of the span's first character.
        end : int
            The index after the span's last character.

        Returns
        -------
        float
            The probability of a boundary at both ends of the span, and of none inside it.

        Raises
        ------
        IndexError
            If the span is empty or extends outside the text.
        """
        if not 0 <= start < end <= self.workspace.char_count:
            raise IndexError(
                f"the span must satisfy 0 <= start < end <= {self.workspace.char_count}, "
                f"got start={start}, end={end}"
            )
        constraints = cython.address(self.workspace.boundary_constraints[0])
        if constraints[start] > UNCONSTRAINED or constraints[end] > UNCONSTRAINED:
            return 0.0
        for gap in range(start, end + 1):
            if constraints[gap] == UNCONSTRAINED:
                return self._get_posteriors().compute_word_probability(
                    self._find_start_gap(start), self._find_end_gap(end)
                )
        return 1.0

    def nbest(self, n: int) -> list:
        """Find the `n` most probable segmentations.

        Parameters
        ----------
        n : int
            The maximum number of segmentations.

        Returns
        -------
        list of ScoredCut
            The result of `Segmenter.cut`, then the other segmentations by decreasing probability.
            There are fewer than `n` if the rules allow fewer.

        Raises
        ------
        InputError
            If `n` is less than 1, or the number of segmentations to return times the length of
            the text exceeds about 50,000,000.

        Examples
        --------
        >>> import segmenter
        >>> analysis = segmenter.Segmenter().analyse("研究生命")
        >>> [(words, round(probability, 2)) for words, probability in analysis.nbest(2)]
        [(['研究', '生命'], 0.97), (['研究生命'], 0.02)]
        """
        if n < 1:
            raise InputError(f"n, the number of segmentations, must be >= 1, got {n}")
        workspace = self.workspace
        gap_count: cython.Py_ssize_t = workspace.symbol_count + 1
        best_path: cython.uchar[::1] = bytearray(gap_count)
        unconstrained_count: cython.Py_ssize_t = 0
        for gap in range(gap_count):
            constraint = workspace.symbol_constraints[gap]
            if constraint == UNCONSTRAINED:
                best_path[gap] = self.best_boundaries[workspace.offsets[gap]] == WORD_BOUNDARY
                unconstrained_count += 1
            else:
                best_path[gap] = constraint != FORBIDDEN_BOUNDARY
        result_count = min(n, 2 ** min(unconstrained_count, _MAX_COUNTED_GAPS))
        max_result_count = MAX_NBEST_CELLS // gap_count
        if result_count > max_result_count:
            raise InputError(
                f"n, the number of segmentations, must be <= {max_result_count:,} for a text of "
                f"{workspace.char_count:,} characters, got {n:,}; reduce it or split the text"
            )

        # The trellis's best path may differ from the decoder's. Its floats may break a tie the
        # other way, and it may attach a blocked word to a neighbor where the decoder splits it.
        results = [self._build_scored_cut(cython.address(best_path[0]))]
        trellis = _import_trellis().build_trellis(workspace, self.compiled, self.forbidden_spans)
        paths: cython.uchar[:, ::1] = trellis.find_nbest(result_count)
        for i in range(paths.shape[0]):
            PyErr_CheckSignals()
            path = cython.address(paths[i, 0])
            is_best_path: cython.bint = memcmp(path, cython.address(best_path[0]), gap_count) == 0
            if len(results) < result_count and not is_best_path:
                results.append(self._build_scored_cut(path))
        return results

    def log_likelihood(self) -> float:
        """Compute the log-probability of the text, summed over all allowed segmentations.

        It uses only the model's count-based HMM. CRF weights rank the segmentations of one text,
        but define no distribution over texts.

        Returns
        -------
        float
            The natural logarithm of the probability.

        Examples
        --------
        >>> import segmenter
        >>> analyse = segmenter.Segmenter().analyse
        >>> analyse("我们今天去学校").log_likelihood() > analyse("校今我去们学天").log_likelihood()
        True
        """
        workspace = self.workspace
        likelihood_table: LikelihoodTable = self.compiled.get_or_build(load_likelihood_table)
        self._free_posteriors()  # their buffer is about to be overwritten
        encode_text(workspace, likelihood_table.alphabet)
        try:
            if not self.forbidden_spans:
                step_count, weights = self._count_steps(), self._reserve_weight_buffer()
                symbols = cython.address(workspace.symbols[0])
                constraints = cython.address(workspace.symbol_constraints[0])
                likelihood_table.compute_weights(symbols, step_count, weights)
                log_total = _run_backward_pass(weights, constraints, step_count)
                if not isnan(log_total):
                    return log_total
            return _import_trellis().compute_log_likelihood(
                workspace, self.compiled, self.forbidden_spans
            )
        finally:
            encode_text(workspace, self.table.symbol_ids)

    def run_with_callback(
        self, threshold: float | None, dropped_classes: int, callback: Any
    ) -> Any:
        """Fill the workspace's spans without allocating word strings, and pass it to `callback`.

        Parameters
        ----------
        threshold : float or None
            Split at each unconstrained gap whose boundary probability exceeds this value. None
            selects the best segmentation.
        dropped_classes : int
            One bit per character class. Tokens that have only these classes are omitted.
        callback : callable
            A function of the `Workspace`.

        Returns
        -------
        object
            The result of `callback`.
        """
        self._find_spans(threshold, dropped_classes)
        return callback(self.workspace)

    @cython.cfunc
    def _get_posteriors(self) -> TransitionPosteriors:
        """Return the transition posteriors, and run forward-backward first if necessary."""
        if self.posteriors is None and not self.forbidden_spans:
            step_count, weights = self._count_steps(), self._reserve_weight_buffer()
            symbols = cython.address(self.workspace.symbols[0])
            constraints = cython.address(self.workspace.symbol_constraints[0])
            self.table.compute_weights(symbols, step_count, weights)
            if not isnan(_run_backward_pass(weights, constraints, step_count)):
                _run_forward_pass(weights, step_count)
                # Skip `__init__`, which takes array objects rather than pointers.
                posteriors: TransitionPosteriors = TransitionPosteriors.__new__(
                    TransitionPosteriors
                )
                posteriors.probabilities, posteriors.constraints = weights, constraints
                posteriors.state_count = STATE_COUNT
                self.posteriors = posteriors
        if self.posteriors is None:
            self._free_posteriors()
            self.posteriors = _import_trellis().compute_transition_posteriors(
                self.workspace, self.compiled, self.forbidden_spans
            )
        return self.posteriors

    @cython.cfunc
    def _reserve_weight_buffer(self) -> cython.p_double:
        """Resize `weight_buffer` to hold every transition of every step, and return it."""
        byte_count = (self._count_steps() + 1) * TRANSITION_COUNT * cython.sizeof(cython.double)
        self.weight_buffer = cython.cast(
            cython.p_double, reallocate(self.weight_buffer, byte_count)
        )
        return self.weight_buffer

    @cython.cfunc
    def _free_posteriors(self) -> cython.void:
        """Discard the posteriors, and free the buffer that they may point into."""
        free(self.weight_buffer)
        self.weight_buffer, self.posteriors = cython.NULL, None

    @cython.cfunc
    @cython.inline
    def _count_steps(self) -> cython.Py_ssize_t:
        return self.workspace.symbol_count - PADDING_LENGTH

    @cython.cfunc
    def _restore_best_boundaries(self) -> cython.void:
        byte_count = (self.workspace.char_count + 1) * cython.sizeof(cython.ushort)
        memcpy(cython.address(self.workspace.boundaries[0]), self.best_boundaries, byte_count)

    @cython.cfunc
    def _find_spans(self, threshold: Any, dropped_classes: cython.uint) -> cython.void:
        """Fill the spans with the best segmentation, or with the boundaries above `threshold`."""
        workspace = self.workspace
        self._restore_best_boundaries()
        if threshold is not None:
            if not 0 <= threshold <= 1:
                raise InputError(f"threshold must be a probability from 0 to 1, got {threshold}")
            min_probability: cython.double = threshold
            posteriors = self._get_posteriors()
            for gap in range(workspace.symbol_count):
                if workspace.symbol_constraints[gap] == UNCONSTRAINED:
                    probability = posteriors.compute_boundary_probability(gap)
                    workspace.boundaries[workspace.offsets[gap]] = WORD_BOUNDARY * (
                        probability > min_probability
                    )
            # The gaps were decided independently, so together they may form a blocked word.
            self.pipeline.decoder.split_blocked_tokens(workspace)
        self.pipeline.rebuild_spans(workspace, dropped_classes)

    @cython.cfunc
    def _build_scored_cut(self, path: cython.p_const_uchar) -> object:
        """Return the `ScoredCut` for `path`, which has a boundary flag for each symbol gap."""
        workspace = self.workspace
        self._restore_best_boundaries()
        for gap in range(workspace.symbol_count):
            if workspace.symbol_constraints[gap] == UNCONSTRAINED:
                workspace.boundaries[workspace.offsets[gap]] = WORD_BOUNDARY * path[gap]
        self.pipeline.rebuild_spans(workspace)
        gap_count = workspace.symbol_count + 1
        probability = self._get_posteriors().compute_path_probability(path, gap_count)
        words = build_words(workspace, workspace.string_cache, 0, workspace.span_count, None)
        return tuple.__new__(ScoredCut, (words, probability))

    @cython.cfunc
    @cython.inline
    def _find_start_gap(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Return the symbol gap at which a span that starts at character `start` begins.

        Padding symbols have the offset of the whitespace that they replace, or 0 at the start of
        the text. So a span starts at the last symbol with its offset, and ends at the first.
        """
        return self._find_end_gap(start + 1) - 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _find_end_gap(self, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Return the index of the first symbol whose offset is >= `end`, by binary search."""
        offsets = cython.address(self.workspace.offsets[0])
        low: cython.Py_ssize_t = 0
        size: cython.Py_ssize_t = self.workspace.symbol_count
        while size > 1:
            half = size >> 1
            low, size = low + half * (offsets[low + half - 1] < end), size - half
        return low + (offsets[low] < end)


class LikelihoodSections(NamedTuple):
    """The sections of a `LikelihoodTable`'s buffer."""

    alphabet: Any
    shapes: Any
    index: Any
    rows: Any


class LikelihoodTable:
    """The compiled count-based HMM. Unlike a `ScoreTable`, it defines a distribution over texts.

    alphabet  the argument for `encode_text`; its symbols are code points
    shapes    for each n-gram shape that has rows, the bit mask that extracts it from a trigram key
    index     the map from an n-gram key to its row index
    rows      for each n-gram, one probability factor per transition; row 0 is all ones
    """

    def __init__(self, buffer: Any) -> None:
        sections = unpack_sections(LikelihoodSections, buffer)
        self.alphabet, self.shapes = sections.alphabet.cast("I"), sections.shapes.cast("Q")
        self.index = PerfectHashMap(sections.index)
        row_count = len(sections.rows.cast("f")) // TRANSITION_COUNT
        self.rows = sections.rows.cast("f", (row_count, TRANSITION_COUNT))

    def compute_weights(
        self, symbols: cython.p_const_uint, step_count: cython.Py_ssize_t, weights: cython.p_double
    ) -> cython.void:
        """Fill `weights` with the probability of each transition and its symbol, at each step."""
        keys = cython.declare(cython.ulonglong[BLOCK_SIZE])
        row_indices = cython.declare(cython.uint[BLOCK_SIZE])
        for i in range(TRANSITION_COUNT * step_count):
            weights[i] = 1.0
        for block in range((step_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
            block_length: cython.Py_ssize_t = min(BLOCK_SIZE, step_count - block * BLOCK_SIZE)
            for shape_index in range(self.shapes.shape[0]):
                for i in range(block_length):
                    key: cython.ulonglong = symbols[i]
                    key = (key << SYMBOL_BITS | symbols[i + 1]) << SYMBOL_BITS | symbols[i + 2]
                    keys[i] = key & self.shapes[shape_index]
                self.index.find_values(keys, block_length, row_indices)
                for i in range(block_length):
                    prefetch(cython.address(self.rows[row_indices[i], 0]))
                for i in range(block_length):
                    row = cython.address(self.rows[row_indices[i], 0])
                    transition: cython.long
                    for transition in range(TRANSITION_COUNT):
                        weights[TRANSITION_COUNT * i + transition] *= row[transition]
            symbols += BLOCK_SIZE
            weights += TRANSITION_COUNT * BLOCK_SIZE


def load_likelihood_table(compiled: CompiledModel) -> LikelihoodTable:
    """Return the likelihood table of `compiled`, and compile it first if it is not cached."""
    buffer = compiled.load_table_buffer("likelihood", lambda: _compile_likelihood_table(compiled))
    return LikelihoodTable(buffer)


def _compile_likelihood_table(compiled: CompiledModel) -> memoryview:
    """Return the packed `LikelihoodSections` of the count-based HMM of `compiled`."""
    import numpy as np  # imported lazily, because a cached table does not need it

    from segmenter.model.ngrams import compute_shapes
    from segmenter.native.buffers import pack_sections
    from segmenter.native.containers_kernel import pack_hash_map

    keys, log_probabilities = compiled.log_probabilities
    log_rows = np.pad(log_probabilities, ((1, 0), (0, 0)))  # row 0 is for unknown n-grams
    with np.errstate(over="ignore", under="ignore"):
        rows = np.exp(log_rows).astype(np.float32)
    # A factor that would underflow becomes NaN, which triggers the fallback to `trellis`.
    rows[rows < np.finfo(np.float32).tiny] = np.nan
    index = pack_hash_map(keys.astype(np.uint64), np.arange(1, len(keys) + 1, dtype=np.uint64))
    shapes = np.unique(compute_shapes(keys))
    return pack_sections(LikelihoodSections(compiled.alphabet, shapes, index, rows))


def _run_backward_pass(
    weights: cython.p_double, constraints: cython.p_const_ushort, step_count: cython.Py_ssize_t
) -> cython.double:
    """Multiply each transition in `weights` by the total weight of its allowed continuations.

    Return the log of the summed weight of the segmentations that satisfy `constraints`, or NaN if
    a path may underflow.
    """
    backward = cython.declare(cython.double[STATE_COUNT])  # the weight that follows each state
    is_allowed = cython.declare(cython.double[2])  # for no boundary, and for a boundary
    for state in range(STATE_COUNT):
        backward[state] = 1.0
    log_scale: cython.double = 0.0
    for step in range(step_count - 1, -1, -1):
        row = weights + TRANSITION_COUNT * step
        constraint = constraints[step + PADDING_LENGTH + 1]
        # As two separate assignments, these stop GCC from vectorizing the loop below.
        is_allowed[0], is_allowed[1] = (
            (constraint == UNCONSTRAINED) | (constraint == FORBIDDEN_BOUNDARY),
            constraint != FORBIDDEN_BOUNDARY,
        )
        for transition in range(2 * STATE_COUNT):
            row[transition] *= backward[transition & STATE_COUNT - 1] * is_allowed[transition & 1]
        total: cython.double = 0.0
        min_weight: cython.double = _MAX_WEIGHT_SUM
        for state in range(STATE_COUNT):
            backward[state] = row[2 * state] + row[2 * state + 1]
            total, min_weight = total + backward[state], min(min_weight, backward[state])
        # The comparisons are negated so that NaN also takes the branch.
        if not min_weight > _UNDERFLOW_THRESHOLD * max(total, 1.0):
            return NAN
        if not _MIN_WEIGHT_SUM < total < _MAX_WEIGHT_SUM:
            log_scale += log(total)
            for state in range(STATE_COUNT):
                backward[state] /= total
    return log_scale + log(backward[INITIAL_STATE])


def _run_forward_pass(weights: cython.p_double, step_count: cython.Py_ssize_t) -> cython.void:
    """Convert the `weights` left by `_run_backward_pass` into transition probabilities."""
    state_probabilities = cython.declare(cython.double[STATE_COUNT])
    for state in range(STATE_COUNT):
        state_probabilities[state] = state == INITIAL_STATE
    for step in range(step_count):
        row = weights + TRANSITION_COUNT * step
        for state in range(STATE_COUNT):
            scale = state_probabilities[state] / (row[2 * state] + row[2 * state + 1])
            row[2 * state] *= scale
            row[2 * state + 1] *= scale
        for state in range(STATE_COUNT):
            state_probabilities[state] = row[state] + row[state + STATE_COUNT]


@cache
def _import_trellis() -> Any:
    """Return the `trellis` module. It is imported lazily, because importing NumPy is slow."""
    with LOAD_LOCK:
        from segmenter.posterior import trellis

    return trellis
