"""Search mode and full mode, which yield overlapping spans sorted by start and then by end.

Search mode yields each word of the segmentation, and the terms that a query for part of it may
contain: its fine words, the parts of a name or an alphanumeric token, and aligned vocabulary words.
A word is *aligned* if it lies within one fine word or is a run of whole fine words.

Full mode yields every vocabulary word in the text, and needs no segmentation.

A *length mask* is a set of spans with a common start: bit n - 1 is set for the span of length n.
"""

import cython
from cython.cimports.segmenter.decode.workspace_kernel import Workspace, insert_span
from cython.cimports.segmenter.native.constants_kernel import (
    ANY_PREFIX,
    DIGIT,
    ENTRY_BITS,
    FORCED_BOUNDARY,
    HAN,
    INSIDE_CLUSTER,
    INSIDE_SYMBOL,
    LOOKAHEAD,
    LOWER,
    MAX_MATCHES,
    MAX_RANK,
    MAX_SHORT_WORD_LENGTH,
    NAME_DOT,
    NO_BOUNDARY,
    PUNCTUATION_CLASSES,
    SUBWORD_BOUNDARY,
    UNCONSTRAINED,
    UPPER,
    WHITESPACE_CLASSES,
    WORD_BOUNDARY,
)
from cython.cimports.segmenter.native.containers_kernel import Trie, WordMatch, WordMatcher
from cython.cimports.segmenter.text.scanner_kernel import is_alphanumeric, to_halfwidth

# A flag in a length mask: the word that starts here needs `_add_word_terms`.
_NEEDS_SLOW_PATH = cython.declare(cython.const[cython.int], 0x80)
# A *gap code* is the gap's value in `Workspace.boundaries`, or this for a forced boundary.
_FORCED_GAP_CODE = cython.declare(cython.const[cython.int], 3)
# What four consecutive gap codes imply about the short strings that start at the first gap.
_WindowInfo = cython.struct(
    word_lengths=cython.uchar,  # the length mask of the fine and coarse words
    aligned_lengths=cython.uchar,  # the length mask of the aligned strings
    token_length=cython.uchar,  # of the token there, capped at MAX_SHORT_WORD_LENGTH + 1; or 0
)


def _compute_window_info(window: int) -> dict[str, int]:
    """Return the `_WindowInfo` fields for `window`: four 2-bit gap codes, the first one lowest."""
    gap_count = MAX_SHORT_WORD_LENGTH + 1
    codes = [window >> 2 * gap & 0b11 for gap in range(gap_count)]
    word_boundaries = [gap for gap, code in enumerate(codes) if code & WORD_BOUNDARY] + [gap_count]
    token_length = word_boundaries[1] if word_boundaries[0] == 0 else 0
    word_lengths = aligned_lengths = 0
    for length in range(1, MAX_SHORT_WORD_LENGTH + 1):
        inner_codes = codes[1:length]
        is_word_run, is_unsplit = bool(codes[0] and codes[length]), not any(inner_codes)
        is_word = (is_word_run and is_unsplit) or length == token_length
        is_aligned = is_unsplit or (is_word_run and _FORCED_GAP_CODE not in inner_codes)
        word_lengths |= is_word << length - 1
        aligned_lengths |= is_aligned << length - 1
    return {
        "word_lengths": word_lengths,
        "aligned_lengths": aligned_lengths,
        "token_length": token_length,
    }


_WINDOW_INFO = cython.declare(
    _WindowInfo[256], [_compute_window_info(window) for window in range(256)]
)


def find_search_spans(
    workspace: Workspace, vocabulary: WordMatcher, user_words: WordMatcher
) -> cython.void:
    """Fill the spans of the decoded `workspace` for search mode. `user_words` may be None.

    Nearly all words are one to three Han characters. Their terms come from a lookup table, which
    avoids mispredicted branches.
    """
    length_masks = _compute_length_masks(workspace, user_words is not None)
    vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
    workspace.span_count = 0
    start: cython.Py_ssize_t = 0
    while start < workspace.char_count:
        if length_masks[start] & _NEEDS_SLOW_PATH:
            start = _add_word_terms(workspace, vocabulary, user_words, start)
            continue
        _add_short_spans(workspace, start, length_masks[start])
        if vocabulary_matches[start] & ANY_PREFIX:
            _add_aligned_matches(workspace, vocabulary, vocabulary_matches, start)
        start += 1


def find_full_mode_spans(
    workspace: Workspace, vocabulary: WordMatcher, user_words: WordMatcher, blocked_words: Trie
) -> cython.void:
    """Fill the spans of `workspace` with every match of `vocabulary` and `user_words`.

    Matches in `blocked_words` are skipped; it and `user_words` may be None. Text that no match
    covers is split at every gap that allows a boundary.
    """
    constraints = cython.address(workspace.boundary_constraints[0])
    vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
    has_user_rules: cython.bint = user_words is not None or blocked_words is not None
    workspace.span_count = 0
    covered_end: cython.Py_ssize_t = 0  # the largest end of any match so far
    for start in range(workspace.char_count):
        may_have_long_match: cython.bint = vocabulary_matches[start] & ANY_PREFIX != 0
        if not (
            has_user_rules
            | may_have_long_match
            | (constraints[start] > UNCONSTRAINED)
            | (constraints[start + 1] > UNCONSTRAINED)
        ):
            length_mask = _get_match_lengths(vocabulary_matches[start])
            max_length = max(length_mask & 2, 3 * (length_mask >> 2))  # 0, 2 or 3
            covered_end = max(covered_end, start + max_length)
            # Include the single character only if no match covers it.
            _add_short_spans(workspace, start, length_mask | (covered_end == start))
            continue
        if constraints[start] >= INSIDE_SYMBOL:
            continue
        if vocabulary_matches[start]:
            end = _add_all_matches(workspace, vocabulary, vocabulary_matches, blocked_words, start)
            covered_end = max(covered_end, end)
        if user_words is not None:
            user_word_matches = cython.address(workspace.user_word_matches[0])
            end = _add_all_matches(workspace, user_words, user_word_matches, blocked_words, start)
            covered_end = max(covered_end, end)
        if constraints[start] <= UNCONSTRAINED:
            end = start + 1
            while constraints[end] > UNCONSTRAINED:
                end += 1
            if end > covered_end or end > start + 1:
                insert_span(workspace, start, end)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compute_length_masks(workspace: Workspace, has_user_words: cython.bint) -> cython.p_ushort:
    """Return the length mask of the short search terms at each character, in `workspace.scratch`.

    A mask has _NEEDS_SLOW_PATH if a word of several characters starts there that is long, is not
    all Han, or may contain a user word.
    """
    boundaries = cython.address(workspace.boundaries[0])
    constraints = cython.address(workspace.boundary_constraints[0])
    char_classes = cython.address(workspace.char_classes[0])
    vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
    # Both names refer to one array: each gap code is read before a length mask overwrites it.
    gap_codes = cython.cast(cython.p_ushort, workspace.scratch)
    length_masks = gap_codes
    for i in range(workspace.char_count + 1):
        gap_codes[i] = boundaries[i] | _FORCED_GAP_CODE * (constraints[i] == FORCED_BOUNDARY)
    for i in range(workspace.char_count + 1, workspace.char_count + LOOKAHEAD):
        gap_codes[i] = _FORCED_GAP_CODE
    max_fast_length: cython.Py_ssize_t = 1 if has_user_words else MAX_SHORT_WORD_LENGTH
    window: cython.uint = gap_codes[0] << 2 | gap_codes[1] << 4 | gap_codes[2] << 6
    for i in range(workspace.char_count):
        window = window >> 2 | gap_codes[i + MAX_SHORT_WORD_LENGTH] << 6
        info = _WINDOW_INFO[window]
        last_index: cython.Py_ssize_t = i + 1 + (info.token_length > 2)
        # HAN is 0, so the union equals HAN only if all three classes do.
        is_han: cython.bint = (
            char_classes[i] | char_classes[i + 1] | char_classes[last_index] == HAN
        )
        needs_slow_path: cython.bint = (info.token_length > max_fast_length) | (
            (info.token_length > 1) & (is_han ^ 1)
        )
        length_masks[i] = (
            info.word_lengths
            | info.aligned_lengths & _get_match_lengths(vocabulary_matches[i])
            | _NEEDS_SLOW_PATH * needs_slow_path
        )
    return length_masks


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _get_match_lengths(entries: cython.uint) -> cython.uint:
    """Return the length mask of the words in one character's packed vocabulary `entries`.

    The vocabulary has no one-character words.
    """
    has_bigram: cython.uint = entries >> ENTRY_BITS & MAX_RANK != 0
    has_trigram: cython.uint = entries >> 2 * ENTRY_BITS & MAX_RANK != 0
    return has_bigram << 1 | has_trigram << 2


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_short_spans(
    workspace: Workspace, start: cython.uint, length_mask: cython.uint
) -> cython.void:
    """Append a span at `start` for each length in `length_mask`. None may exist there yet."""
    span_count = workspace.span_count
    if span_count + MAX_SHORT_WORD_LENGTH > workspace.starts.shape[0]:
        workspace.has_overflowed = True
        return
    for bit in range(MAX_SHORT_WORD_LENGTH):
        workspace.starts[span_count], workspace.ends[span_count] = start, start + bit + 1
        span_count += length_mask >> bit & 1
    workspace.span_count = span_count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_all_matches(
    workspace: Workspace,
    matcher: WordMatcher,
    entries: cython.p_uint,
    blocked_words: Trie,
    start: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """Add each unblocked word of `matcher` at `start`. Return the largest end, or `start` if none.

    `entries` has the packed entries of `matcher` for each character.
    """
    matches = cython.declare(WordMatch[MAX_MATCHES])
    max_end = start
    for i in range(matcher.find_matches(workspace, entries, start, matches)):
        end = matches[i].end
        if workspace.boundary_constraints[end] < INSIDE_SYMBOL and (
            blocked_words is None or not blocked_words.get_span_value(workspace, start, end)
        ):
            insert_span(workspace, start, end)
            max_end = end
    return max_end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_word_terms(
    workspace: Workspace, vocabulary: WordMatcher, user_words: WordMatcher, start: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Add the word at `start` and every search term that starts inside it. Return its end."""
    vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
    end = start + 1
    tail_classes: cython.uint = 0  # one bit per class of the characters after the first
    is_compound: cython.bint = False
    while workspace.boundaries[end] != WORD_BOUNDARY:
        tail_classes |= 1 << workspace.char_classes[end]
        is_compound |= workspace.boundaries[end] == SUBWORD_BOUNDARY
        end += 1
    insert_span(workspace, start, end)

    first_class = workspace.char_classes[start]
    is_han_pair: cython.bint = first_class == HAN and tail_classes == 1 << HAN and end - start == 2
    is_plain_latin: cython.bint = first_class in (LOWER, UPPER) and tail_classes == 1 << LOWER
    if not is_compound and (is_han_pair or is_plain_latin):
        # The word has no parts, but a longer vocabulary word may begin with it.
        if vocabulary_matches[start]:
            _add_aligned_matches(workspace, vocabulary, vocabulary_matches, start)
        return end

    for i in range(start, end):
        if workspace.boundary_constraints[i] == INSIDE_CLUSTER:
            continue
        if (1 << workspace.char_classes[i]) & (WHITESPACE_CLASSES | PUNCTUATION_CLASSES):
            continue
        if workspace.boundaries[i] != NO_BOUNDARY:
            _add_fine_word(workspace, i)
        if workspace.char_classes[i] == HAN and (
            i == start or workspace.char_classes[i - 1] == NAME_DOT
        ):
            _add_name_part(workspace, start, end, i)
        elif (i == start or not _is_inner_lowercase(workspace, i)) and is_alphanumeric(
            workspace, i
        ):
            _add_alphanumeric_parts(workspace, start, end, i)
        if workspace.boundary_constraints[i] >= INSIDE_SYMBOL:
            continue
        if user_words is not None:
            user_word_matches = cython.address(workspace.user_word_matches[0])
            _add_aligned_matches(workspace, user_words, user_word_matches, i)
        if vocabulary_matches[i]:
            _add_aligned_matches(workspace, vocabulary, vocabulary_matches, i)
    return end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_fine_word(workspace: Workspace, start: cython.Py_ssize_t) -> cython.void:
    """Add the span from `start` to the next word boundary or subword boundary."""
    end = start + 1
    while workspace.boundaries[end] == NO_BOUNDARY:
        end += 1
    insert_span(workspace, start, end)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_aligned_matches(
    workspace: Workspace, matcher: WordMatcher, entries: cython.p_uint, start: cython.Py_ssize_t
) -> cython.void:
    """Add each word of `matcher` at `start` that is within a fine word or is a run of fine words.

    `entries` has the packed entries of `matcher` for each character. No added word crosses a forced
    boundary.
    """
    matches = cython.declare(WordMatch[MAX_MATCHES])
    crosses_boundary: cython.bint = False
    gap = start + 1
    for i in range(matcher.find_matches(workspace, entries, start, matches)):
        end: cython.Py_ssize_t = matches[i].end
        while gap < end:
            is_boundary: cython.bint = workspace.boundaries[gap] != NO_BOUNDARY
            if is_boundary & (
                (workspace.boundaries[start] == NO_BOUNDARY)
                | (workspace.boundary_constraints[gap] == FORCED_BOUNDARY)
            ):
                return
            gap, crosses_boundary = gap + 1, crosses_boundary | is_boundary
        if workspace.boundary_constraints[end] < INSIDE_SYMBOL and (
            workspace.boundaries[end] != NO_BOUNDARY or not crosses_boundary
        ):
            insert_span(workspace, start, end)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_name_part(
    workspace: Workspace,
    word_start: cython.Py_ssize_t,
    word_end: cython.Py_ssize_t,
    start: cython.Py_ssize_t,
) -> cython.void:
    """Add the run of Han characters at `start` if it adjoins a name dot, as in 约翰·史密斯.

    `start` must be `word_start` or follow a name dot.
    """
    end = start + 1
    while end < word_end and (
        workspace.char_classes[end] == HAN or workspace.boundary_constraints[end] == INSIDE_CLUSTER
    ):
        end += 1
    if start > word_start or (end < word_end and workspace.char_classes[end] == NAME_DOT):
        insert_span(workspace, start, end)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_inner_lowercase(workspace: Workspace, index: cython.Py_ssize_t) -> cython.bint:
    """Return whether character `index` is a lowercase letter after a letter.

    No term starts at such a character, and most characters of a Latin word are of this type.
    """
    if workspace.char_classes[index] != LOWER:
        return False
    return workspace.char_classes[index - 1] in (LOWER, UPPER)


def _add_alphanumeric_parts(
    workspace: Workspace,
    word_start: cython.Py_ssize_t,
    word_end: cython.Py_ssize_t,
    start: cython.Py_ssize_t,
) -> cython.void:
    """Add the terms that begin at `start` in the alphanumeric token `word_start:word_end`.

    They are a camel-case part or a number, a run of letters, and a run of letters and digits. For
    iPhone15, all the calls together add Phone, 15, iPhone and iPhone15.
    """
    if start == word_start or _is_part_boundary(workspace, start):
        end = start + 1
        while end < word_end and not _is_part_boundary(workspace, end):
            end += 1
        # Skip a single letter that another letter follows, such as the i of iPhone.
        if end > start + 1 or not _is_letter(workspace, start) or not _is_letter(workspace, end):
            insert_span(workspace, start, end)
    if _is_letter(workspace, start) and (
        start == word_start or not _is_letter(workspace, start - 1)
    ):
        end = start + 1
        while end < word_end and _is_letter(workspace, end):
            end += 1
        insert_span(workspace, start, end)
        if (
            end + 2 < word_end
            and to_halfwidth(workspace, end) == "+"
            and to_halfwidth(workspace, end + 1) == "+"
        ):
            insert_span(workspace, start, end + 2)  # the C++ of C++11
    if start == word_start or not _is_in_alphanumeric_run(workspace, start - 1):
        end = start + 1
        while end < word_end and _is_in_alphanumeric_run(workspace, end):
            end += 1
        insert_span(workspace, start, end)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_letter(workspace: Workspace, index: cython.Py_ssize_t) -> cython.bint:
    """Return whether character `index` is a letter, or extends a cluster as an accent does."""
    return (
        workspace.char_classes[index] in (LOWER, UPPER)
        or workspace.boundary_constraints[index] == INSIDE_CLUSTER
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_in_alphanumeric_run(workspace: Workspace, index: cython.Py_ssize_t) -> cython.bint:
    """Return whether character `index` is a letter, digit or accent, or a . or , in a number."""
    if is_alphanumeric(workspace, index) or workspace.boundary_constraints[index] == INSIDE_CLUSTER:
        return True
    return (
        index > 0
        and to_halfwidth(workspace, index) in ".,"
        and workspace.char_classes[index - 1] == workspace.char_classes[index + 1] == DIGIT
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_part_boundary(workspace: Workspace, gap: cython.Py_ssize_t) -> cython.bint:
    """Return whether `gap` separates two parts of an identifier, as in get|HTTP|Response|2|_."""
    if not (
        _is_in_alphanumeric_run(workspace, gap - 1) and _is_in_alphanumeric_run(workspace, gap)
    ):
        return True
    if workspace.boundary_constraints[gap] == INSIDE_CLUSTER or not (
        is_alphanumeric(workspace, gap - 1) and is_alphanumeric(workspace, gap)
    ):
        return False
    left_class, right_class = workspace.char_classes[gap - 1], workspace.char_classes[gap]
    if left_class == UPPER and right_class == UPPER:
        return workspace.char_classes[gap + 1] == LOWER
    return left_class != right_class and not (left_class == UPPER and right_class == LOWER)
