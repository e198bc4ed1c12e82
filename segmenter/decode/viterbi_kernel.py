"""Viterbi specialized to the BMES trellis. `hmm.lattice` has the general algorithm.

A state is the last three gaps, and a transition is a state plus the next gap. Transition t leaves
state t >> 1 and enters state t & 7, so the two transitions into a state differ only in the oldest
gap. Each step decides that gap for all eight states at once, in fixed-length loops over 16-bit
integers that the compiler turns into a few SSE2 or NEON instructions.

It differs from the textbook algorithm in three ways:

- Scores are not renormalized. The sums wrap around, but only differences are compared, and the
  table's scale keeps those within 16 bits.
- There is no minus infinity. A constraint overrides the comparison when its gap is decided.
- A backpointer is not a state index but one bit, the value of the oldest gap.

Of two segmentations with equal scores, the one with no boundary at the last differing gap wins.
"""

import cython
from cython.cimports.libc.limits import SHRT_MAX, SHRT_MIN
from cython.cimports.libc.string import memset
from cython.cimports.segmenter.decode.workspace_kernel import Workspace
from cython.cimports.segmenter.model.table_kernel import NgramSlots, ScoreTable
from cython.cimports.segmenter.native.constants_kernel import (
    ANY_PREFIX,
    BLOCK_SIZE,
    ENTRY_BITS,
    ENTRY_MASK,
    FORBIDDEN_BOUNDARY,
    FORCED_BOUNDARY,
    FORCED_SUBWORD_BOUNDARY,
    INITIAL_STATE,
    INSIDE_SYMBOL,
    MARK,
    PADDING_LENGTH,
    STATE_COUNT,
    SUBWORD_BOUNDARY,
    TRANSITION_COUNT,
    UNCONSTRAINED,
    WORD_BOUNDARY,
)


def process_ngrams(
    workspace: Workspace, table: ScoreTable, run_viterbi: cython.bint, match_vocabulary: cython.bint
) -> cython.void:
    """Look up each n-gram of `workspace.symbols` in `table`, one block at a time.

    If `run_viterbi`, run the forward pass, which fills `workspace.backpointers`. If
    `match_vocabulary`, fill `workspace.vocabulary_matches`. One lookup serves both.
    """
    slots = cython.declare(NgramSlots[BLOCK_SIZE])
    path_scores = cython.declare(cython.short[STATE_COUNT])  # of the best path into each state
    for state in range(STATE_COUNT):
        path_scores[state] = 0
    vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
    offsets = cython.address(workspace.offsets[0])
    if match_vocabulary:
        memset(vocabulary_matches, 0, workspace.char_count * cython.sizeof(cython.uint))
    bigram_entry: cython.uint = 0  # of the bigram that starts where the next trigram does
    step_count: cython.Py_ssize_t = workspace.symbol_count - PADDING_LENGTH
    for block in range((step_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
        first_step = block * BLOCK_SIZE
        block_length: cython.Py_ssize_t = min(BLOCK_SIZE, step_count - first_step)
        table.look_up_ngrams(cython.address(workspace.symbols[first_step]), block_length, slots)
        if match_vocabulary:
            for i in range(block_length):
                trigram_entry: cython.uint = slots[i].trigram & ENTRY_MASK
                entries = (trigram_entry << ENTRY_BITS | bigram_entry) << ENTRY_BITS
                vocabulary_matches[offsets[first_step + i]] = entries
                bigram_entry = slots[i].bigram & ENTRY_MASK
        if run_viterbi:
            _run_forward_pass(workspace, table, slots, first_step, block_length, path_scores)
    if match_vocabulary and workspace.has_clusters:
        _clear_matches_with_marks(workspace)


def trace_best_path(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Fill `workspace.boundaries` for characters `start:end`, after their forward pass."""
    constraints = cython.address(workspace.boundary_constraints[0])
    boundaries = cython.address(workspace.boundaries[0])
    for gap in range(start, end + 1):
        boundaries[gap] = WORD_BOUNDARY * (constraints[gap] == FORCED_BOUNDARY) + (
            SUBWORD_BOUNDARY * (constraints[gap] == FORCED_SUBWORD_BOUNDARY)
        )
    state: cython.uint = INITIAL_STATE  # the closing padding also ends in this state
    for step in range(workspace.symbol_count - PADDING_LENGTH - 1, -1, -1):
        is_boundary: cython.uint = workspace.backpointers[step] >> state & 1
        state = is_boundary << 2 | state >> 1
        boundaries[workspace.offsets[step]] |= WORD_BOUNDARY * (
            is_boundary & (workspace.symbol_constraints[step] == UNCONSTRAINED)
        )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _run_forward_pass(
    workspace: Workspace,
    table: ScoreTable,
    slots: cython.pointer[NgramSlots],
    first_step: cython.Py_ssize_t,
    step_count: cython.Py_ssize_t,
    path_scores: cython.p_short,
) -> cython.void:
    """Run `step_count` Viterbi steps from `first_step`, and update `path_scores` in place.

    `slots` holds the n-grams of those steps. Step k adds gap k + 3 and decides gap k; see
    `PADDING_LENGTH` in `constants_kernel` for the numbering.
    """
    # A local copy of `path_scores`, which the compiler can keep in a register.
    scores = cython.declare(cython.short[STATE_COUNT])
    source_scores = cython.declare(cython.short[TRANSITION_COUNT])  # of each transition's source
    state_bits = cython.declare(cython.short[STATE_COUNT])
    # For each constraint, the margin that a boundary's score must exceed. INSIDE_SYMBOL and above
    # never apply to a gap between symbols.
    constraint_biases = cython.declare(cython.short[INSIDE_SYMBOL])
    constraint_biases[FORCED_BOUNDARY] = SHRT_MIN
    constraint_biases[UNCONSTRAINED] = 0
    constraint_biases[FORBIDDEN_BOUNDARY] = SHRT_MAX
    constraint_biases[FORCED_SUBWORD_BOUNDARY] = SHRT_MIN
    state: cython.long
    for state in range(STATE_COUNT):
        scores[state], state_bits[state] = path_scores[state], 1 << state
    rows, symbol_rows = cython.address(table.rows[0]), cython.address(table.symbol_rows[0])
    symbols = cython.address(workspace.symbols[first_step])
    constraints = cython.address(workspace.symbol_constraints[first_step])
    backpointers = cython.address(workspace.backpointers[first_step])
    for step in range(step_count):
        # The four rows whose sum scores each transition. Every symbol has two rows: one as the
        # current symbol, and one as the previous symbol.
        trigram = rows + TRANSITION_COUNT * (slots[step].trigram >> ENTRY_BITS)
        bigram = rows + TRANSITION_COUNT * (slots[step].bigram >> ENTRY_BITS)
        current = symbol_rows + 2 * TRANSITION_COUNT * symbols[step + 2]
        previous = symbol_rows + 2 * TRANSITION_COUNT * symbols[step + 1] + TRANSITION_COUNT
        constraint_bias = constraint_biases[constraints[step]]
        for state in range(STATE_COUNT):
            source_scores[2 * state] = source_scores[2 * state + 1] = scores[state]
        backpointer_bits: cython.short = 0
        for state in range(STATE_COUNT):
            # Transition `state` enters this state with no boundary at the oldest gap, and
            # transition `split` enters it with one.
            split = state + STATE_COUNT
            join_score: cython.short = (
                trigram[state] + bigram[state] + current[state] + previous[state]
            )
            split_score: cython.short = (
                trigram[split] + bigram[split] + current[split] + previous[split]
            )
            join_score = join_score + source_scores[state]
            split_score = split_score + source_scores[split]
            score_difference: cython.short = split_score - join_score
            split_mask: cython.short = -1 if score_difference > constraint_bias else 0
            scores[state] = join_score + (score_difference & split_mask)
            backpointer_bits |= state_bits[state] & split_mask
        backpointers[step] = backpointer_bits
    for state in range(STATE_COUNT):
        path_scores[state] = scores[state]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _clear_matches_with_marks(workspace: Workspace) -> cython.void:
    """Clear the vocabulary entries of the n-grams that include a combining mark.

    An entry's length in symbols is read as a length in characters, and a mark makes them differ.
    """
    for i in range(workspace.char_count):
        if workspace.char_classes[i + 1] == MARK:
            workspace.vocabulary_matches[i] &= ANY_PREFIX
        elif workspace.char_classes[i + 2] == MARK or workspace.char_classes[i + 3] == MARK:
            bigram_mask = ENTRY_MASK << ENTRY_BITS if workspace.char_classes[i + 2] != MARK else 0
            workspace.vocabulary_matches[i] &= ANY_PREFIX | bigram_mask
