"""The forward, backward, Viterbi and n-best recursions over a lattice.

Call them through `lattice.Lattice`, which documents the array shapes. In short, there are N states
(`state_count`), and state i has D edges (`degree`), to the states `(i * D + d) % N`. Consecutive
edges lead to consecutive states, so the inner loops compile to SIMD.

Each recursion is written once, for any size and semiring. The most common sizes are also called
with constant arguments, from which the C compiler makes a much faster unrolled copy.
"""

import cython
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.math import INFINITY, exp, log, log1p

SUM_SEMIRING = 0  # add probabilities: fast, but an improbable path can underflow
LOG_SUM_SEMIRING = 1  # add in the log domain: never underflows
MAX_SEMIRING = 2  # take the maximum in the log domain: Viterbi

UNDERFLOW_THRESHOLD = 1e-150  # the product of two such probabilities is still a normal double

# In SUM_SEMIRING, a row is rescaled only when its total is outside these bounds, which saves a
# logarithm or a division at most steps. Within them, one more step cannot overflow or underflow.
_MIN_ALPHA_TOTAL = cython.declare(cython.double, 1e-60)
_MAX_ALPHA_TOTAL = cython.declare(cython.double, 1e30)
_MIN_ALPHA_BETA_TOTAL = cython.declare(cython.double, 1e-10)  # alpha * beta, summed over states
_MAX_ALPHA_BETA_TOTAL = cython.declare(cython.double, 1e10)

_CELLS_PER_SIGNAL_CHECK = cython.declare(cython.const[cython.Py_ssize_t], 1 << 22)


@cython.final
@cython.cclass
class LatticeRecursions:
    """The recursions in one `semiring`, over `start`, `edges` and `nodes` weights in its domain.

    `is_mixing` states that every state leads to every other, so the underflow of one is harmless.
    """

    start: cython.const[cython.double][::1]
    edges: cython.const[cython.double][:, :, ::1]
    nodes: cython.const[cython.double][:, ::1]
    is_log: cython.bint
    is_max: cython.bint
    underflow_threshold: cython.double
    is_mixing: cython.bint

    def __init__(
        self, start: object, edges: object, nodes: object, semiring: int, is_mixing: bool = False
    ) -> None:
        self.start, self.edges, self.nodes = start, edges, nodes
        self.is_log, self.is_max = semiring != SUM_SEMIRING, semiring == MAX_SEMIRING
        self.underflow_threshold, self.is_mixing = UNDERFLOW_THRESHOLD, is_mixing

    def run_forward(
        self, observations: cython.const[cython.longlong][::1], alpha: cython.double[:, ::1]
    ) -> float:
        """Fill `alpha`, and return the log of the semiring sum over all paths for `observations`.

        alpha[t + 1, j] = (sum over i of alpha[t, i] * edge[i, j]) * node[observations[t + 1], j]

        `alpha` has one row per step, or two rows that are used alternately. In SUM_SEMIRING, each
        row has an arbitrary scale, and the result is -inf as soon as a path might underflow. So
        -inf proves that there is no path only in the log domain.
        """
        with cython.nogil:
            log_total = self._dispatch_forward(observations, alpha)
        return log_total

    def run_backward(
        self, observations: cython.const[cython.longlong][::1], beta: cython.double[:, ::1]
    ) -> None:
        """Fill `beta` in LOG_SUM_SEMIRING. It needs one row per step, and a last one as scratch.

        beta[t, i] = sum over j of edge[i, j] * node[observations[t + 1], j] * beta[t + 1, j]
        """
        step_count = observations.shape[0]
        state_count, degree = self.edges.shape[1], self.edges.shape[2]
        with cython.nogil:
            beta[step_count - 1, :] = 0.0
            weighted_beta = _get_row(beta, step_count)
            for t in range(step_count - 1, 0, -1):
                for j in range(state_count):
                    weighted_beta[j] = self.nodes[observations[t], j] + beta[t, j]
                edge_weights, previous = self._get_edge_weights(t), _get_row(beta, t - 1)
                _propagate_backward(
                    weighted_beta, edge_weights, previous, state_count, degree, True
                )

    def run_forward_backward(
        self,
        observations: cython.const[cython.longlong][::1],
        offsets: cython.const[cython.longlong][::1],
        alpha: cython.double[:, ::1],
        scratch: cython.double[:, ::1],
        start_counts: cython.double[::1],
        edge_counts: cython.double[:, :, ::1],
        node_counts: cython.double[:, ::1],
    ) -> float:
        """Run forward-backward on each sequence `observations[offsets[k] : offsets[k + 1]]`.

        Add the expected counts to `start_counts`, `edge_counts` and `node_counts`, and leave the
        last sequence's state posteriors in `alpha`. `scratch` has two rows. Return the sum of the
        sequences' log totals, stopping at the first that is -inf.
        """
        state_count, degree = self.edges.shape[1], self.edges.shape[2]
        log_total: cython.double = 0.0
        sequence: cython.const[cython.longlong][::1]
        with cython.nogil:
            for k in range(offsets.shape[0] - 1):
                sequence = observations[offsets[k] : offsets[k + 1]]
                log_total += self._dispatch_forward(sequence, alpha)
                if log_total == -INFINITY:
                    break
                if self.is_log:
                    self._accumulate_counts(
                        sequence,
                        alpha,
                        scratch,
                        edge_counts,
                        node_counts,
                        state_count,
                        degree,
                        True,
                    )
                elif state_count == 4 and degree == 4:
                    self._accumulate_counts(
                        sequence, alpha, scratch, edge_counts, node_counts, 4, 4, False
                    )
                elif state_count == 8 and degree == 2:
                    self._accumulate_counts(
                        sequence, alpha, scratch, edge_counts, node_counts, 8, 2, False
                    )
                else:
                    self._accumulate_counts(
                        sequence,
                        alpha,
                        scratch,
                        edge_counts,
                        node_counts,
                        state_count,
                        degree,
                        False,
                    )
                for i in range(state_count):
                    start_counts[i] += alpha[0, i]
        return log_total

    def trace_best_path(self, delta: cython.double[:, ::1], path: cython.longlong[::1]) -> None:
        """Fill `path` from `delta`, the output of `run_forward` in MAX_SEMIRING.

        Ties go to the lower state.
        """
        state_count, degree = self.edges.shape[1], self.edges.shape[2]
        last_step = path.shape[0] - 1
        stride = state_count // degree  # the distance between the predecessors of one state
        with cython.nogil:
            state: cython.Py_ssize_t = 0
            for i in range(state_count):
                state = i if delta[last_step, i] > delta[last_step, state] else state
            path[last_step] = state
            for t in range(last_step, 0, -1):
                source: cython.Py_ssize_t = state // degree if stride > 1 else 0
                incoming_weights = self._get_edge_weights(t) + (state - source * degree)
                best_score: cython.double = -INFINITY
                for _ in range(degree):
                    score = delta[t - 1, source] + incoming_weights[source * degree]
                    # Select `source` if it is better, without a branch to mispredict.
                    state += (source - state) * cython.cast(cython.int, score > best_score)
                    best_score = max(best_score, score)
                    source += stride
                path[t - 1] = state

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _dispatch_forward(
        self, observations: cython.const[cython.longlong][::1], alpha: cython.double[:, ::1]
    ) -> cython.double:
        """Call `_fill_alpha`, with constant sizes for a four-state HMM or the BMES trellis."""
        state_count, degree = self.edges.shape[1], self.edges.shape[2]
        if state_count == 4 and degree == 4 and self.is_max:
            return self._fill_alpha(observations, alpha, 4, 4, True, True)
        if state_count == 4 and degree == 4 and not self.is_log:
            return self._fill_alpha(observations, alpha, 4, 4, False, False)
        if state_count == 8 and degree == 2 and not self.is_log:
            return self._fill_alpha(observations, alpha, 8, 2, False, False)
        return self._fill_alpha(observations, alpha, state_count, degree, self.is_log, self.is_max)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _fill_alpha(
        self,
        observations: cython.const[cython.longlong][::1],
        alpha: cython.double[:, ::1],
        state_count: cython.Py_ssize_t,
        degree: cython.Py_ssize_t,
        is_log: cython.bint,
        is_max: cython.bint,
    ) -> cython.double:
        """Run the forward recursion into `alpha`, and return the log total; -inf on underflow."""
        alternates_rows: cython.bint = alpha.shape[0] < observations.shape[0]
        log_scale: cython.double = 0.0
        current = _get_row(alpha, 0)
        for j in range(state_count):
            current[j] = self.start[j]
        for t in range(observations.shape[0]):
            node_weights = cython.address(self.nodes[observations[t], 0])
            if t:
                previous, current = current, _get_row(alpha, t & 1 if alternates_rows else t)
                _propagate_forward(
                    previous,
                    self._get_edge_weights(t),
                    current,
                    state_count,
                    degree,
                    is_log,
                    is_max,
                )
            # A state that underflows at this step may be on the only possible path.
            if not (is_log or self.is_mixing):
                for j in range(state_count):
                    if (
                        current[j] * node_weights[j] < self.underflow_threshold
                        and node_weights[j] > 0.0
                        and current[j] > 0.0
                    ):
                        return -INFINITY
            total = _apply_node_weights(node_weights, current, state_count, is_log)
            if is_log:
                continue
            if not _MIN_ALPHA_TOTAL < total < _MAX_ALPHA_TOTAL:
                if total < self.underflow_threshold:
                    return -INFINITY
                log_scale += log(total)
                for j in range(state_count):
                    current[j] *= 1.0 / total
        total = _get_zero(is_log)
        for j in range(state_count):
            total = max(total, current[j]) if is_max else _add_weights(total, current[j], is_log)
        return total if is_log else log_scale + log(total)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _accumulate_counts(
        self,
        observations: cython.const[cython.longlong][::1],
        alpha: cython.double[:, ::1],
        scratch: cython.double[:, ::1],
        edge_counts: cython.double[:, :, ::1],
        node_counts: cython.double[:, ::1],
        state_count: cython.Py_ssize_t,
        degree: cython.Py_ssize_t,
        is_log: cython.bint,
    ) -> cython.void:
        """Run the backward pass, adding xi to `edge_counts` and gamma to `node_counts`.

        gamma[t, i] = alpha[t, i] * beta[t, i] / total
        xi[t, i, j] = alpha[t, i] * edge[i, j] * weighted_beta[t + 1, j] / total
        weighted_beta[t, j] = node[observations[t], j] * beta[t, j]

        `alpha` is overwritten with gamma. `total` is recomputed at each step, so the scale of each
        row does not matter.
        """
        beta, weighted_beta = _get_row(scratch, 0), _get_row(scratch, 1)
        last_step = observations.shape[0] - 1
        for i in range(state_count):
            beta[i] = 0.0 if is_log else 1.0
        for t in range(last_step, -1, -1):
            if t < last_step:
                _propagate_backward(
                    weighted_beta, self._get_edge_weights(t + 1), beta, state_count, degree, is_log
                )
            current = _get_row(alpha, t)
            total = _get_zero(is_log)
            for i in range(state_count):
                total = _add_weights(total, _multiply_weights(current[i], beta[i], is_log), is_log)
            normalizer = -total if is_log else 1.0 / total
            if t < last_step:
                edge_weights = self._get_edge_weights(t + 1)
                counts = cython.address(edge_counts[t if edge_counts.shape[0] > 1 else 0, 0, 0])
                _add_edge_posteriors(
                    current,
                    normalizer,
                    edge_weights,
                    weighted_beta,
                    counts,
                    state_count,
                    degree,
                    is_log,
                )
            node_weights = cython.address(self.nodes[observations[t], 0])
            counts = cython.address(node_counts[observations[t], 0])
            if not (is_log or _MIN_ALPHA_BETA_TOTAL < total < _MAX_ALPHA_BETA_TOTAL):
                for i in range(state_count):
                    beta[i] *= normalizer
                normalizer = 1.0
            for i in range(state_count):
                # Zero the beta of an unreachable state, which is unbounded and could overflow.
                state_beta = beta[i] if current[i] > _get_zero(is_log) else _get_zero(is_log)
                joint = _multiply_weights(current[i], state_beta, is_log)
                posterior = _to_probability(_multiply_weights(joint, normalizer, is_log), is_log)
                weighted_beta[i] = _multiply_weights(node_weights[i], state_beta, is_log)
                current[i] = posterior
                counts[i] += posterior

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _get_edge_weights(self, step: cython.Py_ssize_t) -> cython.p_const_double:
        """Return the N x D weights of the edges into `step`."""
        return cython.address(self.edges[step - 1 if self.edges.shape[0] > 1 else 0, 0, 0])


def find_best_paths(
    start: cython.const[cython.double][::1],
    edges: cython.const[cython.double][:, :, ::1],
    nodes: cython.const[cython.double][:, ::1],
    observations: cython.const[cython.longlong][::1],
    paths: cython.longlong[:, ::1],
) -> int:
    """Fill the K rows of `paths` with the best paths, best first, and return how many exist.

    `start`, `edges` and `nodes` are log weights. The K best paths into a state are merged from the
    sorted lists of its predecessors. For each step, state and rank, `backpointers` holds
    `predecessor * K + rank` of the path that is extended.
    """
    state_count, degree = edges.shape[1], edges.shape[2]
    max_paths, step_count = paths.shape[0], observations.shape[0]
    cells_per_step = state_count * max_paths
    # On a short text, allocating NumPy arrays would take longer than the search.
    score_memory = bytearray(8 * 2 * cells_per_step)
    backpointer_memory = bytearray(4 * cells_per_step * step_count)
    rank_memory = bytearray(4 * state_count * degree)
    previous = cython.cast(cython.p_double, cython.cast(cython.p_char, score_memory))
    backpointers = cython.cast(cython.p_int, cython.cast(cython.p_char, backpointer_memory))
    next_ranks = cython.cast(cython.p_int, cython.cast(cython.p_char, rank_memory))
    current = previous + cells_per_step
    with cython.nogil:
        for cell in range(cells_per_step):
            current[cell] = -INFINITY
        for j in range(state_count):
            current[j * max_paths] = start[j] + nodes[observations[0], j]
        for t in range(1, step_count):
            _check_signals(t, cells_per_step)
            previous, current = current, previous
            node_weights = cython.address(nodes[observations[t], 0])
            edge_weights = cython.address(edges[t - 1 if edges.shape[0] > 1 else 0, 0, 0])
            step_backpointers = backpointers + t * cells_per_step
            if state_count == 8 and degree == 2:  # constants let the C compiler unroll a copy
                _extend_best_paths(
                    previous,
                    edge_weights,
                    node_weights,
                    current,
                    step_backpointers,
                    next_ranks,
                    8,
                    2,
                    max_paths,
                )
            else:
                _extend_best_paths(
                    previous,
                    edge_weights,
                    node_weights,
                    current,
                    step_backpointers,
                    next_ranks,
                    state_count,
                    degree,
                    max_paths,
                )
        path_count = _trace_best_paths(current, backpointers, next_ranks, paths, state_count)
    return path_count


def find_out_of_range(values: cython.const[cython.longlong][::1], limit: cython.longlong) -> int:
    """Return the index of the first of `values` outside `range(limit)`, or -1 if there is none."""
    for i in range(values.shape[0]):
        if not 0 <= values[i] < limit:
            return i
    return -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _propagate_forward(
    previous: cython.p_double,
    edge_weights: cython.p_const_double,
    current: cython.restrict[cython.p_double],
    state_count: cython.Py_ssize_t,
    degree: cython.Py_ssize_t,
    is_log: cython.bint,
    is_max: cython.bint,
) -> cython.void:
    """Set `current[j]` to the semiring sum of `previous[i]` times each edge from i to j."""
    for j in range(state_count):
        current[j] = _get_zero(is_log)
    first_target: cython.Py_ssize_t = 0
    for i in range(state_count):
        source_weight, outgoing = previous[i], edge_weights + i * degree
        if is_max:
            for d in range(degree):
                j = first_target + d
                current[j] = max(current[j], source_weight + outgoing[d])
        else:
            for d in range(degree):
                j = first_target + d
                current[j] = _add_weights(
                    current[j], _multiply_weights(source_weight, outgoing[d], is_log), is_log
                )
        first_target = 0 if first_target + degree == state_count else first_target + degree


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _apply_node_weights(
    node_weights: cython.p_const_double,
    current: cython.restrict[cython.p_double],
    state_count: cython.Py_ssize_t,
    is_log: cython.bint,
) -> cython.double:
    """Multiply `current` by `node_weights`, and return the arithmetic sum of the results."""
    total: cython.double = 0.0
    for j in range(state_count):
        current[j] = _multiply_weights(current[j], node_weights[j], is_log)
    for j in range(state_count):
        total += current[j]
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _propagate_backward(
    weighted_beta: cython.p_double,
    edge_weights: cython.p_const_double,
    beta: cython.restrict[cython.p_double],
    state_count: cython.Py_ssize_t,
    degree: cython.Py_ssize_t,
    is_log: cython.bint,
) -> cython.void:
    """Set `beta[i]` to the semiring sum of each edge from i to j times `weighted_beta[j]`.

    `weighted_beta` is the next step's beta, multiplied by that step's node weights.
    """
    first_target: cython.Py_ssize_t = 0
    for i in range(state_count):
        total = _get_zero(is_log)
        for d in range(degree):
            term = _multiply_weights(
                edge_weights[i * degree + d], weighted_beta[first_target + d], is_log
            )
            total = _add_weights(total, term, is_log)
        beta[i] = total
        first_target = 0 if first_target + degree == state_count else first_target + degree


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_edge_posteriors(
    alpha: cython.p_double,
    normalizer: cython.double,
    edge_weights: cython.p_const_double,
    weighted_beta: cython.p_double,
    counts: cython.restrict[cython.p_double],
    state_count: cython.Py_ssize_t,
    degree: cython.Py_ssize_t,
    is_log: cython.bint,
) -> cython.void:
    """Add the posterior of each edge out of one step to `counts`.

    `normalizer` is the reciprocal of the total weight of all paths. `weighted_beta` is the next
    step's beta, multiplied by that step's node weights.
    """
    first_target: cython.Py_ssize_t = 0
    for i in range(state_count):
        prefix_weight = _multiply_weights(alpha[i], normalizer, is_log)
        for d in range(degree):
            edge = i * degree + d
            suffix_weight = _multiply_weights(
                edge_weights[edge], weighted_beta[first_target + d], is_log
            )
            counts[edge] += _to_probability(
                _multiply_weights(prefix_weight, suffix_weight, is_log), is_log
            )
        first_target = 0 if first_target + degree == state_count else first_target + degree


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_row(matrix: cython.double[:, ::1], index: cython.Py_ssize_t) -> cython.p_double:
    return cython.address(matrix[index, 0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_zero(is_log: cython.bint) -> cython.double:
    """Return the weight of an impossible path, in the log domain if `is_log`."""
    return -INFINITY if is_log else 0.0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_weights(a: cython.double, b: cython.double, is_log: cython.bint) -> cython.double:
    """Add the weights `a` and `b`. They and the result are logarithms if `is_log`."""
    if not is_log:
        return a + b
    low, high = min(a, b), max(a, b)
    return high if low == -INFINITY else high + log1p(exp(low - high))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _multiply_weights(a: cython.double, b: cython.double, is_log: cython.bint) -> cython.double:
    """Multiply the weights `a` and `b`. They and the result are logarithms if `is_log`."""
    return a + b if is_log else a * b


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _to_probability(weight: cython.double, is_log: cython.bint) -> cython.double:
    return exp(weight) if is_log else weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extend_best_paths(
    previous: cython.p_double,
    edge_weights: cython.p_const_double,
    node_weights: cython.p_const_double,
    current: cython.restrict[cython.p_double],
    backpointers: cython.restrict[cython.p_int],
    next_ranks: cython.restrict[cython.p_int],
    state_count: cython.Py_ssize_t,
    degree: cython.Py_ssize_t,
    max_paths: cython.Py_ssize_t,
) -> cython.void:
    """Fill `current` and `backpointers` with each state's best extensions of the `previous` paths.

    All three are indexed by `state * max_paths + rank`. For each edge, `next_ranks` holds the rank
    of the best path that has not been extended along it. The inner loop is over the states, which
    are independent, whereas the ranks of one state must be computed in order.
    """
    stride = state_count // degree  # the distance between the predecessors of one state
    for edge in range(state_count * degree):
        next_ranks[edge] = 0
    for rank in range(max_paths):
        for j in range(state_count):
            best_score: cython.double = -INFINITY
            source: cython.Py_ssize_t = j // degree
            for d in range(degree):
                i = j // degree + d * stride
                edge = i * degree + j % degree
                score = previous[i * max_paths + next_ranks[edge]] + edge_weights[edge]
                # Select `i` if it is better, without a branch to mispredict.
                source += (i - source) * cython.cast(cython.int, score > best_score)
                best_score = max(best_score, score)
            edge = source * degree + j % degree
            current[j * max_paths + rank] = best_score + node_weights[j]
            backpointers[j * max_paths + rank] = source * max_paths + next_ranks[edge]
            next_ranks[edge] += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _trace_best_paths(
    scores: cython.p_const_double,
    backpointers: cython.p_const_int,
    next_ranks: cython.p_int,
    paths: cython.longlong[:, ::1],
    state_count: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """Fill `paths` by following `backpointers` from the best final `scores`. Return their count.

    For each state, `next_ranks` holds the rank of the best path that has not been output.
    """
    max_paths: cython.uint = paths.shape[0]
    for j in range(state_count):
        next_ranks[j] = 0
    for k in range(max_paths):
        _check_signals(k, paths.shape[1])
        best_state: cython.Py_ssize_t = 0
        for j in range(1, state_count):
            best_score = scores[best_state * max_paths + next_ranks[best_state]]
            if scores[j * max_paths + next_ranks[j]] > best_score:
                best_state = j
        cell: cython.uint = best_state * max_paths + next_ranks[best_state]
        if scores[cell] == -INFINITY:
            return k
        next_ranks[best_state] += 1
        for t in range(paths.shape[1] - 1, -1, -1):
            paths[k, t] = cell // max_paths
            cell = backpointers[t * state_count * max_paths + cell]
    return max_paths


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def _check_signals(
    iteration: cython.Py_ssize_t, cells_per_iteration: cython.Py_ssize_t
) -> cython.int:
    """Let Python handle Ctrl-C, once in every _CELLS_PER_SIGNAL_CHECK cells of a loop."""
    if (iteration + 1) * cells_per_iteration % _CELLS_PER_SIGNAL_CHECK < cells_per_iteration:
        with cython.gil:
            PyErr_CheckSignals()
    return 0
