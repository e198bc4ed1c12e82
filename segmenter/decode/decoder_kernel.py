"""The decoder, which finds the word boundaries of a loaded text.

It applies the default rules, runs Viterbi to find the fine words, and then handles:

- Compounds. A run of fine words that spells a compound of the vocabulary becomes one coarse word.
- User words and patterns, which become boundary constraints. A user word's characters are often
  adjacent by coincidence, as 台中 is in 平台中. So the text is decoded first, and a match that
  splits a vocabulary word is rejected, unless its count or its length makes coincidence unlikely.
- Blocked words, which are split only where they are whole tokens, because one may be part of a
  longer word. The value of each blocked word in its trie is the offset at which to split it.

When a rule changes a constraint, only the surrounding text is decoded again.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import cython
from cython.cimports.libc.math import log
from cython.cimports.segmenter.decode.decoder_kernel import Span
from cython.cimports.segmenter.decode.viterbi_kernel import process_ngrams, trace_best_path
from cython.cimports.segmenter.decode.workspace_kernel import Workspace
from cython.cimports.segmenter.model.table_kernel import ScoreTable
from cython.cimports.segmenter.native.constants_kernel import (
    ANY_COMPOUND,
    ANY_PREFIX,
    DIGIT,
    ENTRY_BITS,
    FORBIDDEN_BOUNDARY,
    FORCED_BOUNDARY,
    FORCED_SUBWORD_BOUNDARY,
    INSIDE_CLUSTER,
    INSIDE_SYMBOL,
    IS_COMPOUND,
    MAX_MATCHES,
    MAX_RANK,
    MAX_USER_WORD_LENGTH,
    NO_BOUNDARY,
    PADDING_LENGTH,
    RANKS_PER_NAT,
    SPACE,
    SUBWORD_BOUNDARY,
    TEXT_SEPARATOR,
    TRIE_ROOT,
    UNCONSTRAINED,
    WORD_BOUNDARY,
)
from cython.cimports.segmenter.native.containers_kernel import (
    Trie,
    TrieNode,
    WordMatch,
    WordMatcher,
)
from cython.cimports.segmenter.text.scanner_kernel import encode_span, scan_text, split_whitespace

from segmenter.files.dictionary_entry import JIEBA_MULTI_CHAR_TOTAL_COUNT
from segmenter.native.containers_kernel import build_word_matcher

_MIN_MODEL_TOTAL_COUNT = 0.5e6  # corresponds to a training corpus of a million words
_MIN_KNOWN_WORD_COUNT = 3  # the count assumed for any known word, on jieba's scale
_DEFAULT_RANK = 1  # of a user word without a count
# The difference in rank that corresponds to ten times the frequency.
_DOMINANT_RANK_MARGIN = cython.declare(cython.const[cython.uint], 23)
# A match of this many characters is assumed not to be a coincidence.
_MIN_RELIABLE_MATCH_LENGTH = cython.declare(cython.const[cython.int], 4)
# The characters that may follow a number within one word, such as the 万余 of 3.5万余.
_MAX_UNIT_LENGTH = cython.declare(cython.const[cython.int], 2)


class Decoder:
    """A score table, and the user's rules that affect word boundaries.

    `user_counts` has the counts of some of `user_words`. If `is_coarse`, compounds are merged. If
    `splits_whitespace`, each whitespace character is a separate token.
    """

    def __init__(
        self,
        table: ScoreTable,
        user_words: Sequence[str] = (),
        user_counts: Mapping[str, float] | None = None,
        blocked_words: Trie | None = None,
        is_coarse: bool = False,
        splits_whitespace: bool = False,
    ) -> None:
        self.table, self.blocked_words = table, blocked_words
        self.user_rules = UserRules(list(user_words), user_counts or {}, table, blocked_words)
        self.user_words = self.user_rules.user_words
        self.is_coarse = is_coarse and table.has_compounds
        self.splits_whitespace = splits_whitespace

    def apply_default_rules(self, workspace: Workspace) -> cython.void:
        """Fill the character classes, default constraints and `user_word_matches` of `workspace`.

        Each separator of a batch becomes a TEXT_SEPARATOR with a forced boundary on both sides.
        """
        scan_text(workspace, self.table.symbol_ids)
        if self.splits_whitespace:
            split_whitespace(workspace)
        if workspace.separators is not None:
            for i in workspace.separators:
                workspace.chars[i] = TEXT_SEPARATOR
                workspace.boundary_constraints[i] = FORCED_BOUNDARY
                workspace.boundary_constraints[i + 1] = FORCED_BOUNDARY
        if self.user_words is not None:
            self.user_words.fill_entries(workspace, cython.address(workspace.user_word_matches[0]))

    def find_boundaries(self, workspace: Workspace, match_vocabulary: cython.bint) -> cython.void:
        """Fill `workspace.boundaries` under every rule except the blocked words.

        If `match_vocabulary`, also fill `workspace.vocabulary_matches`.
        """
        self.apply_default_rules(workspace)
        if self.user_words is not None and self.table.vocabulary is not None:
            # Whether a user word is rejected depends on the surrounding words, so decode first.
            self._decode_range(
                workspace, 0, workspace.char_count, match_vocabulary=True, skip_constrained=True
            )
            self.user_rules.apply_user_constraints(workspace, include_words=True, is_decoded=True)
            self._redecode_dirty_spans(workspace, forbid_blocked=False)
            return
        has_user_rules: cython.bint = (
            self.user_words is not None or workspace.pattern_matches is not None
        )
        if has_user_rules:
            self.user_rules.apply_user_constraints(workspace, include_words=True, is_decoded=False)
        # User rules may constrain every gap of a sentence that still contains vocabulary words.
        skip_constrained: cython.bint = not (has_user_rules and match_vocabulary)
        self._decode_range(
            workspace, 0, workspace.char_count, match_vocabulary or self.is_coarse, skip_constrained
        )

    def match_vocabulary(self, workspace: Workspace) -> cython.void:
        """Fill the constraints and `vocabulary_matches` of `workspace` without running Viterbi."""
        self.apply_default_rules(workspace)
        if workspace.pattern_matches is not None:
            self.user_rules.apply_user_constraints(workspace, include_words=False, is_decoded=False)
        symbol_ids = cython.address(self.table.symbol_ids[0])
        encode_span(workspace, symbol_ids, 0, workspace.char_count, False)
        process_ngrams(workspace, self.table, run_viterbi=False, match_vocabulary=True)

    def apply_blocked_words(self, workspace: Workspace) -> cython.void:
        """Split each blocked token of the decoded `workspace`, and re-decode the text around it."""
        if self.blocked_words is None:
            return
        if self.is_coarse:
            constrain_compounds(workspace)
        _split_blocked_tokens(workspace, self.blocked_words, update_constraints=True)
        self._redecode_dirty_spans(workspace, forbid_blocked=True)

    def is_user_word(
        self, workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.bint:
        """Return whether characters `start:end` of `workspace` spell a user word."""
        if self.user_words is None:
            return False
        user_word_matches = cython.address(workspace.user_word_matches[0])
        return self.user_words.get_rank(workspace, user_word_matches, start, end) != 0

    def compute_boundaries(self, string: str) -> object:
        """Decode `string`, ignoring blocked words, and return its `Workspace.boundaries`."""
        workspace = Workspace(len(string))
        workspace.load(string)
        self.find_boundaries(workspace, match_vocabulary=False)
        return workspace.boundaries

    def split_blocked_tokens(self, workspace: Workspace) -> None:
        """Split each blocked token in `workspace.boundaries`, without re-decoding."""
        if self.blocked_words is not None:
            _split_blocked_tokens(workspace, self.blocked_words, update_constraints=False)

    def find_blocked_spans(self, workspace: Workspace) -> list[tuple[int, int]]:
        """Return the (start, end) of each blocked word that the constraints allow as a token."""
        spans: list = []
        if self.blocked_words is None:
            return spans
        constraints = cython.address(workspace.boundary_constraints[0])
        for start in range(workspace.char_count):
            if constraints[start] > UNCONSTRAINED:
                continue
            node: TrieNode = TRIE_ROOT
            for end in range(start + 1, workspace.char_count + 1):
                node = self.blocked_words.get_child(node, workspace.chars[end - 1])
                if self.blocked_words.get_value(node) and constraints[end] <= UNCONSTRAINED:
                    spans.append((start, end))
                if node == TRIE_ROOT or constraints[end] == FORCED_BOUNDARY:
                    break
        return spans

    def _redecode_dirty_spans(
        self, workspace: Workspace, forbid_blocked: cython.bint
    ) -> cython.void:
        """Decode every range that `workspace.dirty_spans` can affect, and clear those spans.

        If `forbid_blocked`, first constrain each range so that it cannot yield a blocked word.
        """
        dirty_spans = cython.address(workspace.dirty_spans[0])
        index: cython.Py_ssize_t = 0
        while index < workspace.dirty_span_count:
            start = _find_redecode_boundary(workspace, dirty_spans[2 * index], direction=-1)
            end: cython.Py_ssize_t = -1
            # Extend the range over each later span that starts within it.
            while index < workspace.dirty_span_count and (end < 0 or dirty_spans[2 * index] < end):
                dirty_end = dirty_spans[2 * index + 1]
                if dirty_end + PADDING_LENGTH >= end:
                    end = _find_redecode_boundary(workspace, dirty_end, direction=1)
                index += 1
            if forbid_blocked:
                _forbid_blocked_words(workspace, self.blocked_words, start, end)
            self._decode_range(workspace, start, end, match_vocabulary=False, skip_constrained=True)
        workspace.dirty_span_count = 0

    def _decode_range(
        self,
        workspace: Workspace,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        match_vocabulary: cython.bint,
        skip_constrained: cython.bint,
    ) -> cython.void:
        """Fill `workspace.boundaries` for characters `start:end` with the best allowed path.

        If `match_vocabulary`, also fill `vocabulary_matches`. If `skip_constrained`, sentences
        without an unconstrained gap are not encoded or looked up.
        """
        symbol_ids = cython.address(self.table.symbol_ids[0])
        encode_span(workspace, symbol_ids, start, end, skip_constrained)
        process_ngrams(workspace, self.table, run_viterbi=True, match_vocabulary=match_vocabulary)
        trace_best_path(workspace, start, end)
        if self.is_coarse:
            _merge_compounds(workspace, self.table.vocabulary, self.blocked_words, start, end)


class UserRules:
    """The precedence rules that turn user words and pattern matches into boundary constraints.

    user_words          the user's words with their frequency ranks; None if there are none
    vocabulary          the model's words with their frequency ranks
    blocked_words       the blocked words, which never cause a rejection as fine words; or None
    min_rank            the lowest rank assumed for a known word
    has_frequent_words  whether any user word has a rank that can dominate another word
    """

    def __init__(
        self,
        words: list[str],
        counts: Mapping[str, float],
        table: ScoreTable,
        blocked_words: Trie | None,
    ) -> None:
        # A vocabulary has no single characters, so neither total includes them.
        scale = max(table.total_word_count, _MIN_MODEL_TOTAL_COUNT) / JIEBA_MULTI_CHAR_TOTAL_COUNT
        ranks = [
            _compute_rank(counts[word] * scale) if word in counts else _DEFAULT_RANK
            for word in words
        ]
        self.user_words: Any = build_word_matcher(words, ranks, table.fold) if words else None
        self.vocabulary = table.vocabulary
        self.blocked_words = blocked_words
        self.min_rank = _compute_rank(_MIN_KNOWN_WORD_COUNT * scale)
        self.has_frequent_words = max(ranks, default=0) >= self.min_rank + _DOMINANT_RANK_MARGIN

    def apply_user_constraints(
        self, workspace: Workspace, include_words: cython.bint, is_decoded: cython.bint
    ) -> cython.void:
        """Constrain each pattern match, and each user word if `include_words`, to be one token.

        Of overlapping matches the leftmost wins, and then the longest. A user word cannot start or
        end inside an alphanumeric token. A pattern can, because it can use `\\b` to prevent that.
        Neither splits a grapheme cluster.

        If `is_decoded`, `workspace.boundaries` is filled: a user word may then be rejected, and a
        match that disagrees with those boundaries is marked dirty.
        """
        user_word_matches = cython.address(workspace.user_word_matches[0])
        constraints = cython.address(workspace.boundary_constraints[0])
        has_words: cython.bint = include_words and self.user_words is not None
        match_count: cython.Py_ssize_t = (
            0 if workspace.pattern_matches is None else workspace.pattern_matches.shape[0] // 2
        )
        match_index: cython.Py_ssize_t = 0
        start: cython.Py_ssize_t = 0
        while start < workspace.char_count:
            next_match_start = (
                workspace.pattern_matches[2 * match_index]
                if match_index < match_count
                else workspace.char_count
            )
            while start < next_match_start and not (has_words and user_word_matches[start]):
                start += 1

            end = start
            if has_words and start < workspace.char_count and constraints[start] < INSIDE_SYMBOL:
                end = self._find_word_end(workspace, start, is_decoded)
            while match_index < match_count and workspace.pattern_matches[2 * match_index] <= start:
                match_end: cython.Py_ssize_t = workspace.pattern_matches[2 * match_index + 1]
                if (
                    workspace.pattern_matches[2 * match_index] == start
                    and constraints[start] != INSIDE_CLUSTER
                    and constraints[match_end] != INSIDE_CLUSTER
                ):
                    end = max(end, match_end)
                match_index += 1
            if end == start:
                start += 1
                continue

            if (
                is_decoded
                and workspace.boundaries[start] == workspace.boundaries[end] == WORD_BOUNDARY
            ):
                _constrain_span(workspace, start, end)
            else:
                for gap in range(start + 1, end):
                    constraints[gap] = max(constraints[gap], FORBIDDEN_BOUNDARY)
                if is_decoded:
                    workspace.mark_dirty(start, end)
            constraints[start] = constraints[end] = FORCED_BOUNDARY
            start = end

    def _find_word_end(
        self, workspace: Workspace, start: cython.Py_ssize_t, is_decoded: cython.bint
    ) -> cython.Py_ssize_t:
        """Return the end of the longest accepted user word at `start`, or `start` if none."""
        matches = cython.declare(WordMatch[MAX_MATCHES])
        user_word_matches = cython.address(workspace.user_word_matches[0])
        match_count = self.user_words.find_matches(workspace, user_word_matches, start, matches)
        for i in range(match_count - 1, -1, -1):
            word = Span(start, matches[i].end)
            if workspace.boundary_constraints[word.end] >= INSIDE_SYMBOL:
                continue
            if not is_decoded:
                return word.end
            rank = matches[i].entry & MAX_RANK
            if self._is_rejected(workspace, word, rank):
                continue
            if not (self.has_frequent_words and self._has_dominant_overlap(workspace, word)):
                return word.end
        return start

    def _is_rejected(self, workspace: Workspace, word: Span, rank: cython.uint) -> cython.bint:
        """Return whether the user word `word`, of `rank`, starts or ends at a protected gap."""
        if workspace.boundaries[word.start] & workspace.boundaries[word.end] == WORD_BOUNDARY:
            return False
        if self._is_gap_protected(workspace, word.start, word, rank):
            return True
        return self._is_gap_protected(workspace, word.end, word, rank)

    def _is_gap_protected(
        self, workspace: Workspace, gap: cython.Py_ssize_t, word: Span, rank: cython.uint
    ) -> cython.bint:
        """Return whether the decoded word that contains `gap` takes precedence over a user word.

        `word` is the span of that user word, which starts or ends at `gap`, and `rank` its rank.
        """
        if (
            workspace.boundaries[gap] == WORD_BOUNDARY
            or workspace.boundary_constraints[gap] == FORCED_BOUNDARY
        ):
            return False
        coarse = _find_enclosing_word(workspace, gap, WORD_BOUNDARY)
        if workspace.boundaries[gap] == SUBWORD_BOUNDARY:
            # A compound takes precedence over a part of itself, and over a two-character word,
            # which may be a coincidence. A longer word may split it, as 青禾科技 splits 科技园区.
            is_part: cython.bint = coarse.start <= word.start and word.end <= coarse.end
            is_short: cython.bint = word.end - word.start <= 2
            return (is_part or is_short) and not self._is_dominant(workspace, rank, coarse)
        fine = _find_enclosing_word(workspace, gap, WORD_BOUNDARY | SUBWORD_BOUNDARY)
        if fine.end - fine.start < coarse.end - coarse.start:
            return not (
                self._is_dominant(workspace, rank, coarse)
                and self._is_dominant(workspace, rank, fine)
            )
        # No vocabulary can list every number with its unit, such as 31日 or 3.5万余.
        digit_index = max(fine.end - _MAX_UNIT_LENGTH - 1, fine.start)
        if workspace.char_classes[fine.start] == workspace.char_classes[digit_index] == DIGIT:
            return True
        if word.end - word.start >= _MIN_RELIABLE_MATCH_LENGTH:
            return False
        vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
        if not self.vocabulary.get_rank(workspace, vocabulary_matches, fine.start, fine.end):
            return False
        if self.blocked_words is not None and self.blocked_words.get_span_value(
            workspace, fine.start, fine.end
        ):
            return False
        return not self._is_dominant(workspace, rank, fine)

    def _has_dominant_overlap(self, workspace: Workspace, word: Span) -> cython.bint:
        """Return whether a far more frequent user word starts inside `word` and ends after it."""
        matches = cython.declare(WordMatch[MAX_MATCHES])
        user_word_matches = cython.address(workspace.user_word_matches[0])
        for start in range(word.start + 1, word.end):
            if workspace.boundary_constraints[start] >= INSIDE_SYMBOL:
                continue
            for i in range(
                self.user_words.find_matches(workspace, user_word_matches, start, matches)
            ):
                other, other_rank = Span(start, matches[i].end), matches[i].entry & MAX_RANK
                if (
                    other.end > word.end
                    and workspace.boundary_constraints[other.end] < INSIDE_SYMBOL
                    and self._is_dominant(workspace, other_rank, word)
                    and not self._is_rejected(workspace, other, other_rank)
                ):
                    return True
        return False

    def _is_dominant(self, workspace: Workspace, rank: cython.uint, other: Span) -> cython.bint:
        """Return whether `rank` means at least ten times the frequency of the word at `other`.

        That word's rank is the highest of its vocabulary rank, its user rank and `min_rank`.
        """
        if rank < self.min_rank + _DOMINANT_RANK_MARGIN:
            return False
        vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
        user_word_matches = cython.address(workspace.user_word_matches[0])
        vocabulary_rank = self.vocabulary.get_rank(
            workspace, vocabulary_matches, other.start, other.end
        )
        user_rank = self.user_words.get_rank(workspace, user_word_matches, other.start, other.end)
        return rank >= max(vocabulary_rank, user_rank) + _DOMINANT_RANK_MARGIN


def constrain_compounds(workspace: Workspace) -> cython.void:
    """Constrain the inner gaps of each decoded compound, so that no later decoding splits it."""
    start: cython.Py_ssize_t = 0
    is_compound: cython.bint = False
    for gap in range(1, workspace.char_count + 1):
        is_compound |= workspace.boundaries[gap] == SUBWORD_BOUNDARY
        if workspace.boundaries[gap] == WORD_BOUNDARY:
            if is_compound:
                _constrain_span(workspace, start, gap)
            start, is_compound = gap, False


def _constrain_span(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Merge the words in characters `start:end` into one, and constrain its inner gaps.

    Inner boundaries become subword boundaries, which the model still scores as boundaries, so the
    best path stays optimal and needs no re-decoding.
    """
    constraints = cython.address(workspace.boundary_constraints[0])
    for gap in range(start + 1, end):
        if workspace.boundaries[gap] == NO_BOUNDARY:
            constraints[gap] = max(constraints[gap], FORBIDDEN_BOUNDARY)
        else:
            constraints[gap] = FORCED_SUBWORD_BOUNDARY
            workspace.boundaries[gap] = SUBWORD_BOUNDARY


def _merge_compounds(
    workspace: Workspace,
    vocabulary: WordMatcher,
    blocked_words: Trie,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
) -> cython.void:
    """Turn the boundaries inside each compound in characters `start:end` into subword boundaries.

    Where compounds overlap, as 和尚 and 尚未 do in 和|尚|未, dynamic programming selects the set
    that removes the most word boundaries, and breaks ties by frequency. No compound in
    `blocked_words`, which may be None, is selected.
    """
    boundaries = cython.address(workspace.boundaries[0])
    vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
    # No token spans exist yet, so their arrays are reused for the candidates: the few word starts
    # at which a compound may begin, and the end of the best compound at each.
    candidate_starts = cython.address(workspace.starts[0])
    candidate_ends = cython.address(workspace.ends[0])
    candidate_count: cython.Py_ssize_t = 0
    for i in range(start, end):
        # Always write, and advance only at a candidate: a branch would often be mispredicted.
        candidate_starts[candidate_count] = i
        candidate_count += (
            (vocabulary_matches[i] & (ANY_COMPOUND | ANY_PREFIX) != 0)
            & boundaries[i]
            & WORD_BOUNDARY
        )
    candidate_count = _filter_compound_candidates(workspace, candidate_count)

    best_scores = cython.cast(cython.p_ulonglong, workspace.scratch)
    best_scores[candidate_count] = 0
    for index in range(candidate_count - 1, -1, -1):
        _select_compound(workspace, vocabulary, blocked_words, index, candidate_count)

    merged_end: cython.Py_ssize_t = 0
    for index in range(candidate_count):
        if merged_end <= candidate_starts[index] < candidate_ends[index]:
            merged_end = candidate_ends[index]
            for i in range(candidate_starts[index] + 1, merged_end):
                boundaries[i] = SUBWORD_BOUNDARY if boundaries[i] else NO_BOUNDARY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _filter_compound_candidates(
    workspace: Workspace, candidate_count: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Remove the compound candidates that cannot merge any words, and return how many remain.

    The candidates are stored in `workspace.starts`. Most of them match only a short compound that
    is already one word, or that ends inside a word.
    """
    candidate_starts = cython.address(workspace.starts[0])
    kept_count: cython.Py_ssize_t = 0
    for index in range(candidate_count):
        candidate_starts[kept_count] = start = candidate_starts[index]
        entries = workspace.vocabulary_matches[start]
        gaps = cython.address(workspace.boundaries[start])  # indexed relative to `start`
        has_bigram: cython.uint = entries >> ENTRY_BITS & IS_COMPOUND != 0
        has_trigram: cython.uint = entries >> 2 * ENTRY_BITS & IS_COMPOUND != 0
        can_merge = has_bigram & gaps[1] & gaps[2] | has_trigram & (gaps[1] | gaps[2]) & gaps[3]
        kept_count += can_merge & WORD_BOUNDARY | (entries & ANY_PREFIX != 0)
    return kept_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _select_compound(
    workspace: Workspace,
    vocabulary: WordMatcher,
    blocked_words: Trie,
    index: cython.Py_ssize_t,
    candidate_count: cython.Py_ssize_t,
) -> cython.void:
    """Select the best compound at candidate `index`. All later candidates must be done.

    Set `candidate_ends[index]` to its end, or to 0 if merging nothing there is best, and
    `best_scores[index]` to the best total score of the candidates from `index` on.
    """
    matches = cython.declare(WordMatch[MAX_MATCHES])
    # These arrays hold compound candidates here, not token spans.
    candidate_starts = cython.address(workspace.starts[0])
    candidate_ends = cython.address(workspace.ends[0])
    best_scores = cython.cast(cython.p_ulonglong, workspace.scratch)
    start: cython.Py_ssize_t = candidate_starts[index]
    best_scores[index], candidate_ends[index] = best_scores[index + 1], 0
    next_index = index + 1  # the first candidate after the compound
    gap = start + 1
    merged_count: cython.Py_ssize_t = 0  # word boundaries inside the compound
    vocabulary_matches = cython.address(workspace.vocabulary_matches[0])
    for i in range(vocabulary.find_matches(workspace, vocabulary_matches, start, matches)):
        end: cython.Py_ssize_t = matches[i].end
        while gap < end:
            is_boundary: cython.bint = workspace.boundaries[gap] == WORD_BOUNDARY
            if is_boundary & (workspace.boundary_constraints[gap] != UNCONSTRAINED):
                return  # every remaining match is longer, so it also crosses this forced boundary
            gap, merged_count = gap + 1, merged_count + is_boundary
        can_merge: cython.bint = (merged_count > 0) & (workspace.boundaries[end] == WORD_BOUNDARY)
        if not (can_merge & (matches[i].entry & IS_COMPOUND != 0)):
            continue
        if blocked_words is None or not blocked_words.get_span_value(workspace, start, end):
            while next_index < candidate_count and candidate_starts[next_index] < end:
                next_index += 1
            rank = matches[i].entry & MAX_RANK
            score = best_scores[next_index] + merged_count * (MAX_RANK + 1) + rank
            if score > best_scores[index]:
                best_scores[index], candidate_ends[index] = score, end


def _split_blocked_tokens(
    workspace: Workspace, blocked_words: Trie, update_constraints: cython.bint
) -> cython.void:
    """Split each token in `blocked_words` at its stored offset, until no token is blocked.

    If `update_constraints`, also force each new boundary, and mark the original token dirty.
    """
    start: cython.Py_ssize_t = 0
    dirty_end: cython.Py_ssize_t = 0
    while start < workspace.char_count:
        end = start + 1
        while workspace.boundaries[end] != WORD_BOUNDARY:
            end += 1
        split_offset = blocked_words.get_span_value(workspace, start, end)
        if not split_offset:
            start = end
            continue
        # `start` does not advance, because the first part may be blocked too.
        workspace.boundaries[start + split_offset] = WORD_BOUNDARY
        if update_constraints:
            workspace.boundary_constraints[start + split_offset] = FORCED_BOUNDARY
            if start >= dirty_end:
                workspace.mark_dirty(start, end)
                dirty_end = end


def _forbid_blocked_words(
    workspace: Workspace, blocked_words: Trie, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Constrain characters `start:end` so that re-decoding cannot yield any of `blocked_words`.

    The current segmentation must contain no blocked word.
    """
    for word_start in range(start, end):
        node: TrieNode = TRIE_ROOT
        for word_end in range(word_start + 1, end + 1):
            node = blocked_words.get_child(node, workspace.chars[word_end - 1])
            if node == TRIE_ROOT:
                break
            if blocked_words.get_value(node):
                _forbid_token(workspace, word_start, word_end)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _forbid_token(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    """Ensure that a constraint prevents characters `start:end` from becoming a token.

    They are not a token in the current segmentation, because of a boundary inside them or a missing
    boundary at either end. Unless one of those gaps is already constrained, constrain one to its
    current value, preferring the last inner boundary.
    """
    selected_gap: cython.Py_ssize_t = -1
    for gap in range(start, end + 1):
        is_inner: cython.bint = start < gap < end
        is_boundary: cython.bint = workspace.boundaries[gap] == WORD_BOUNDARY
        if is_boundary == is_inner:
            if workspace.boundary_constraints[gap] != UNCONSTRAINED:
                return
            if is_inner or selected_gap < 0:
                selected_gap = gap
    is_boundary = workspace.boundaries[selected_gap] == WORD_BOUNDARY
    workspace.boundary_constraints[selected_gap] = (
        FORCED_BOUNDARY if is_boundary else FORBIDDEN_BOUNDARY
    )


@cython.cfunc
def _compute_rank(count: cython.double) -> cython.uint:
    """Return the frequency rank, from 1 to MAX_RANK, of a `count` on the model's scale."""
    return cython.cast(cython.uint, min(1 + RANKS_PER_NAT * log(max(count, 1.0)), MAX_RANK))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_enclosing_word(
    workspace: Workspace, gap: cython.Py_ssize_t, boundary_mask: cython.uint
) -> Span:
    """Return the span between the nearest boundaries in `boundary_mask` on both sides of `gap`.

    The search stops after MAX_USER_WORD_LENGTH characters in each direction.
    """
    boundaries = cython.address(workspace.boundaries[0])
    word = Span(gap - 1, gap + 1)
    while not boundaries[word.start] & boundary_mask and gap - word.start < MAX_USER_WORD_LENGTH:
        word.start -= 1
    while not boundaries[word.end] & boundary_mask and word.end - gap < MAX_USER_WORD_LENGTH:
        word.end += 1
    return word


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_redecode_boundary(
    workspace: Workspace, changed_gap: cython.Py_ssize_t, direction: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the nearest gap in `direction` (-1 or 1) beyond which `changed_gap` has no effect.

    That is a sentence boundary, or a forced boundary with two constrained gaps on each side: no
    transition then has unconstrained gaps on both sides of it. None of those five gaps may be
    `changed_gap`.
    """
    gap = changed_gap
    while not _is_sentence_boundary(workspace, gap):
        distance = (gap - changed_gap) * direction
        if distance > PADDING_LENGTH and _has_constrained_context(workspace, gap):
            break
        gap += direction
    return gap


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_sentence_boundary(workspace: Workspace, gap: cython.Py_ssize_t) -> cython.bint:
    """Return whether `gap` is an end of the text, or a forced boundary next to whitespace."""
    if gap == 0 or gap == workspace.char_count:
        return True
    return workspace.boundary_constraints[gap] == FORCED_BOUNDARY and SPACE in (
        workspace.char_classes[gap - 1],
        workspace.char_classes[gap],
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_constrained_context(workspace: Workspace, gap: cython.Py_ssize_t) -> cython.bint:
    """Return whether `gap` is a forced boundary with PADDING_LENGTH constrained gaps on each side.

    A gap inside a symbol does not qualify, because the trellis does not see it.
    """
    if workspace.boundary_constraints[gap] != FORCED_BOUNDARY:
        return False
    first_gap = max(gap - PADDING_LENGTH, 0)
    last_gap = min(gap + PADDING_LENGTH, workspace.char_count)
    is_constrained: cython.bint = True
    for i in range(first_gap, last_gap + 1):
        constraint = workspace.boundary_constraints[i]
        is_constrained &= (constraint != UNCONSTRAINED) & (constraint < INSIDE_SYMBOL)
    return is_constrained
