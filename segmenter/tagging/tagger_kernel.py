"""Part-of-speech tagging with a compiled table, and the loops that build that table.

Each word has a few candidates: the tags that the lexicon allows it. Most words have one or two,
out of dozens of tags. Tagging scores the candidates with the features of the word's context, and
runs Viterbi over them. tagger_kernel.pxd defines the constants and the `Candidate` struct.
"""

from array import array
from typing import Any, NamedTuple

import cython
from cython.cimports.cython.view import array as uninitialized_array
from cython.cimports.libc.string import memcmp, memcpy, memmove, memset
from cython.cimports.segmenter.decode.workspace_kernel import SpanTagger, Workspace
from cython.cimports.segmenter.native.capi import prefetch
from cython.cimports.segmenter.native.constants_kernel import (
    BLOCK_SIZE,
    DIGIT,
    HAN,
    LOWER,
    SPACE,
    TEXT_SEPARATOR,
    UPPER,
)
from cython.cimports.segmenter.native.containers_kernel import PerfectHashMap, Trie
from cython.cimports.segmenter.native.folding import fold_char
from cython.cimports.segmenter.native.hashing import reduce_to_range, update_hash
from cython.cimports.segmenter.native.text_buffer_kernel import TextBuffer, allocate_array
from cython.cimports.segmenter.tagging.tagger_kernel import (
    ATTRIBUTE_BITS,
    ATTRIBUTE_COUNT,
    CANDIDATE_COPY_COUNT,
    CONTEXT_RADIUS,
    FIRST_CHAR,
    LAST_CHAR,
    MAX_BLOCK_FEATURES,
    MAX_TEMPLATES,  # noqa: F401 - exported; mypy does not read the .pxd
    NO_ATTRIBUTE,
    PADDING_WORD,
    PENULTIMATE_CHAR,
    PLACEHOLDER_COUNT,  # noqa: F401 - exported
    SECOND_CHAR,
    UNKNOWN_ALPHABETIC,
    UNKNOWN_HAN,
    UNKNOWN_NUMBER,
    UNKNOWN_SYMBOL,
    WORD_CLASS,
    WORD_ID,
    WORD_SHAPE,
    Candidate,
)

from segmenter.native.buffers import unpack_sections

WHITESPACE_TAG = "x"  # used with every tag set, since no corpus tags whitespace

# The columns of `TagTable.entries`.
_CLASS_COLUMN = cython.declare(cython.const[cython.int], 0)
_CANDIDATE_START_COLUMN = cython.declare(cython.const[cython.int], 1)

_MAX_SHAPE_LENGTH = cython.declare(cython.const[cython.int], 7)  # longer words share one length
_EMPTY_SLOT = cython.declare(cython.const[cython.int], -1)

# A text is tagged in chunks of whole lines, so that the arrays stay small. A line of more than
# _MAX_LINE_SPANS spans is treated as several lines.
_MAX_LINE_SPANS = cython.declare(cython.const[cython.int], 10_000)
_TARGET_CHUNK_WORDS = cython.declare(cython.const[cython.int], 1000)
_MAX_CHUNK_WORDS = cython.declare(
    cython.int, _TARGET_CHUNK_WORDS + _MAX_LINE_SPANS + 2 * CONTEXT_RADIUS
)
_BYTES_PER_WORD = 8 + 4 * ATTRIBUTE_COUNT + 4 + 4  # a `_Chunk`'s arrays, other than `candidates`

# The words of consecutive lines, without whitespace, and with padding words around each line.
_Chunk = cython.struct(
    word_count=cython.Py_ssize_t,
    next_span=cython.Py_ssize_t,  # the index of the first span after the chunk
    keys=cython.p_ulonglong,
    attributes=cython.p_uint,
    span_indices=cython.p_uint,  # for a padding word, the text's `span_count`
    candidate_ends=cython.p_uint,  # `decode_tags` overwrites these with the tag IDs
    candidates=cython.pointer[Candidate],
)


class TagSections(NamedTuple):
    """The sections of a `TagTable`'s buffer, in stored order."""

    names: Any
    fold: Any
    word_ids: Any
    entries: Any
    candidates: Any
    templates: Any
    context_template_count: Any
    feature_rows: Any
    weights: Any
    transitions: Any


class TagTable:
    """A read-only view of the buffer that `compiler.compile_tagger` returns.

    Attributes:
        names         the name of each tag
        fold          code point -> folded code point
        word_ids      word key -> word ID, or 0 for an unknown word
        entries       for each word ID, its class and the index of its first candidate; a final
                      row holds the end of the last word's candidates
        candidates    `Candidate` structs with context-free scores, then CANDIDATE_COPY_COUNT
                      empty ones
        templates     for each template, the offsets of its two values from the attributes of the
                      word being scored. The first `context_template_count` templates read other
                      words; the rest read only that word.
        feature_rows  feature key -> row of `weights`
        weights       (rows, tags + 1). Row 0, for unknown features, is all zeros.
        transitions   (tags + 1, tags + 1): the score of the column's tag after the row's. The
                      last ID is the padding tag.
    """

    def __init__(self, buffer: Any) -> None:
        sections = unpack_sections(TagSections, buffer)
        self.tag_names = str(sections.names, "utf-8").split(" ")
        state_count = len(self.tag_names) + 1
        self.fold = sections.fold.cast("I")
        self.word_ids = PerfectHashMap(sections.word_ids)
        self.feature_rows = PerfectHashMap(sections.feature_rows)
        self.entries = _cast_to_matrix(sections.entries, "I", 2)
        self.candidates = sections.candidates.cast("Q")
        self.templates = _cast_to_matrix(sections.templates, "i", 2)
        [self.context_template_count] = sections.context_template_count.cast("i")
        self.weights = _cast_to_matrix(sections.weights, "b", state_count)
        self.transitions = _cast_to_matrix(sections.transitions, "h", state_count)

    def look_up_words(
        self,
        keys: cython.p_const_ulonglong,
        word_count: cython.Py_ssize_t,
        attributes: cython.p_uint,
    ) -> cython.void:
        """Look up `word_count` word `keys`, and set WORD_ID and WORD_CLASS in `attributes`.

        WORD_ID must already hold each word's placeholder, which an unknown word keeps.
        """
        word_ids = cython.declare(cython.uint[BLOCK_SIZE])
        for block in range((word_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
            size: cython.Py_ssize_t = min(BLOCK_SIZE, word_count - block * BLOCK_SIZE)
            self.word_ids.find_values(keys + block * BLOCK_SIZE, size, word_ids)
            for k in range(size):
                # A miss gives 0, and a known word's ID exceeds every placeholder's.
                attributes[WORD_ID] = word_id = max(attributes[WORD_ID], word_ids[k])
                attributes[WORD_CLASS] = self.entries[word_id, _CLASS_COLUMN]
                candidate_start = self.entries[word_id, _CANDIDATE_START_COLUMN]
                prefetch(cython.address(self.candidates[candidate_start]))
                attributes += ATTRIBUTE_COUNT

    def score_candidates(
        self,
        attributes: cython.p_const_uint,
        word_count: cython.Py_ssize_t,
        candidate_ends: cython.p_uint,
        candidates: cython.pointer[Candidate],
    ) -> cython.void:
        """Write the scored `candidates` of `word_count` words, given their `attributes`.

        `candidate_ends[i]` receives the index after word i's last candidate. Only an ambiguous
        word, which has several candidates, needs its features. The features of a block of words
        are looked up together, so that their cache misses overlap.
        """
        feature_keys = cython.declare(cython.ulonglong[MAX_BLOCK_FEATURES])
        block_rows = cython.declare(cython.uint[MAX_BLOCK_FEATURES])
        ambiguous_indices = cython.declare(cython.uint[BLOCK_SIZE])
        templates = cython.address(self.templates[0, 0])
        stored = cython.cast(cython.pointer[Candidate], cython.address(self.candidates[0]))
        candidate_count: cython.Py_ssize_t = 0
        for block in range((word_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
            ambiguous_count: cython.Py_ssize_t = 0
            for i in range(block * BLOCK_SIZE, min(word_count, (block + 1) * BLOCK_SIZE)):
                word_id = attributes[i * ATTRIBUTE_COUNT + WORD_ID]
                start = self.entries[word_id, _CANDIDATE_START_COLUMN]
                end = self.entries[word_id + 1, _CANDIDATE_START_COLUMN]
                # A fixed-size copy, even if it copies too much, avoids a mispredicted branch.
                memcpy(
                    candidates + candidate_count,
                    stored + start,
                    CANDIDATE_COPY_COUNT * cython.sizeof(Candidate),
                )
                for c in range(CANDIDATE_COPY_COUNT, end - start):
                    candidates[candidate_count + c] = stored[start + c]
                candidate_count += end - start
                candidate_ends[i], ambiguous_indices[ambiguous_count] = candidate_count, i
                ambiguous_count += end - start > 1

            key_count: cython.Py_ssize_t = 0
            for n in range(ambiguous_count):
                word_index = cython.cast(cython.Py_ssize_t, ambiguous_indices[n])
                word_attributes = attributes + word_index * ATTRIBUTE_COUNT
                for t in range(self._count_templates(word_attributes[WORD_ID])):
                    first_value = word_attributes[templates[2 * t]]
                    second_value = word_attributes[templates[2 * t + 1]]
                    feature_keys[key_count] = _pack_feature_key(t, first_value, second_value)
                    key_count += 1
            self.feature_rows.find_values(feature_keys, key_count, block_rows)
            for n in range(key_count):
                prefetch(cython.address(self.weights[block_rows[n], 0]))

            word_rows: cython.p_uint = block_rows
            for n in range(ambiguous_count):
                i = ambiguous_indices[n]
                row_count = self._count_templates(attributes[i * ATTRIBUTE_COUNT + WORD_ID])
                for c in range(candidate_ends[i - 1] if i else 0, candidate_ends[i]):
                    feature_score: cython.int = 0
                    for t in range(row_count):
                        feature_score += self.weights[word_rows[t], candidates[c].tag]
                    candidates[c].score += feature_score
                word_rows += row_count

    def _count_templates(self, word_id: cython.uint) -> cython.Py_ssize_t:
        """Return the number of leading templates that apply to the word `word_id`.

        Except for UNKNOWN_HAN, the context-free features are already in the candidates' scores.
        """
        return self.templates.shape[0] if word_id == UNKNOWN_HAN else self.context_template_count


@cython.final
@cython.cclass
class PartOfSpeechTagger(SpanTagger):
    """A tagger of a workspace's spans, which combines a `TagTable` with the user's tags.

    `tag_names` lists the table's tags, then WHITESPACE_TAG, then the tags that only the user has.
    Both tries map a user word to its tag ID plus one. `folded_user_tags` matches either script;
    `exact_user_tags` matches the word as written, so that 後 and 后 can have different tags.

    `alphanumeric_names` has the user words that contain digits but are not numbers, like 歼20.
    Where the model gives one the tag ID `numeral_tag`, it gets `name_tag` instead.
    """

    table: TagTable
    folded_user_tags: Trie
    exact_user_tags: Trie
    alphanumeric_names: Trie
    numeral_tag: cython.uint
    name_tag: cython.uint

    def __init__(
        self,
        table: TagTable,
        tag_names: list,
        folded_user_tags: Trie | None,
        exact_user_tags: Trie | None,
        alphanumeric_names: Trie | None = None,
        numeral_tag: int = 0,
        name_tag: int = 0,
    ) -> None:
        self.table, self.tag_names = table, tag_names
        self.folded_user_tags, self.exact_user_tags = folded_user_tags, exact_user_tags
        self.alphanumeric_names = alphanumeric_names
        self.numeral_tag, self.name_tag = numeral_tag, name_tag

    @cython.cfunc
    def reserve_memory(self, workspace: Workspace) -> cython.void:
        """Allocate `workspace.tags` and `workspace.tagger_memory`, unless they exist."""
        if workspace.tags is None:
            word_bytes = _BYTES_PER_WORD + len(self.table.tag_names) * cython.sizeof(Candidate)
            # The huge pages of `allocate_array` would slow a short text, which uses little of this.
            workspace.tagger_memory = uninitialized_array(
                (_MAX_CHUNK_WORDS * word_bytes // 8 + CANDIDATE_COPY_COUNT,), 8, "Q"
            )
            workspace.tags = allocate_array(workspace.capacity + 1, 2)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def tag_spans(self, workspace: Workspace) -> cython.void:
        """Write the tag ID of each span to `workspace.tags`."""
        transitions = cython.address(self.table.transitions[0, 0])
        state_count = self.table.transitions.shape[0]
        whitespace_tag = state_count - 1
        for n in range(workspace.span_count):
            workspace.tags[n] = whitespace_tag
        first_span: cython.Py_ssize_t = 0
        while first_span < workspace.span_count:
            chunk = self._score_chunk(workspace, first_span)
            decode_tags(
                chunk.candidates, chunk.candidate_ends, chunk.word_count, transitions, state_count
            )
            for i in range(chunk.word_count):
                workspace.tags[chunk.span_indices[i]] = chunk.candidate_ends[i]
            first_span = chunk.next_span
        if self.alphanumeric_names is not None:
            for n in range(workspace.span_count):
                if workspace.tags[n] == self.numeral_tag and self.alphanumeric_names.get_span_value(
                    workspace, workspace.starts[n], workspace.ends[n]
                ):
                    workspace.tags[n] = self.name_tag
        if self.folded_user_tags is not None:
            for n in range(workspace.span_count):
                user_tag = self._find_user_tag(workspace, n)
                workspace.tags[n] = user_tag - 1 if user_tag else workspace.tags[n]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _score_chunk(self, workspace: Workspace, first_span: cython.Py_ssize_t) -> _Chunk:
        """Return the chunk of lines that starts at `first_span`, with its candidates scored."""
        chunk = _make_empty_chunk(workspace, first_span)
        _append_padding(cython.address(chunk), workspace.span_count)
        while chunk.word_count < _TARGET_CHUNK_WORDS and chunk.next_span < workspace.span_count:
            _append_line(cython.address(chunk), workspace, cython.address(self.table.fold[0]))
            _append_padding(cython.address(chunk), workspace.span_count)
        self.table.look_up_words(chunk.keys, chunk.word_count, chunk.attributes)
        self.table.score_candidates(
            chunk.attributes, chunk.word_count, chunk.candidate_ends, chunk.candidates
        )
        if self.folded_user_tags is not None:
            self._force_user_tags(workspace, chunk)
        return chunk

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_user_tag(self, workspace: Workspace, span_index: cython.Py_ssize_t) -> cython.uint:
        """Return the user's tag ID plus one for the span `span_index`, or 0 if it has none."""
        start, end = workspace.starts[span_index], workspace.ends[span_index]
        folded_tag = self.folded_user_tags.get_span_value(workspace, start, end)
        return folded_tag and (
            self.exact_user_tags.get_span_value(workspace, start, end) or folded_tag
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _force_user_tags(self, workspace: Workspace, chunk: _Chunk) -> cython.void:
        """Give every candidate of a user word in `chunk` the user's tag, if the model has it.

        Doing so before decoding lets that tag influence the tags of adjacent words.
        """
        for i in range(1, chunk.word_count):
            span_index = chunk.span_indices[i]
            if span_index == workspace.span_count:  # padding
                continue
            user_tag = self._find_user_tag(workspace, span_index)
            if 0 < user_tag < self.table.transitions.shape[0]:
                for c in range(chunk.candidate_ends[i - 1], chunk.candidate_ends[i]):
                    chunk.candidates[c].tag = user_tag - 1


def decode_tags(
    candidates: cython.pointer[Candidate],
    candidate_ends: cython.p_uint,
    word_count: cython.Py_ssize_t,
    transitions: cython.p_const_short,
    state_count: cython.Py_ssize_t,
) -> cython.void:
    """Run Viterbi, and overwrite `candidate_ends[i]` with word i's tag on the best path.

    Word i's `candidates` run from `candidate_ends[i - 1]` to `candidate_ends[i]`. The first and
    the last of the `word_count` words are padding, with one candidate each. `transitions` is
    (state_count, state_count). Ties go to the earlier candidate. This differs from `hmm.lattice`
    only in that each word has its own subset of the states.
    """
    previous = candidates
    previous_count: cython.Py_ssize_t = 1
    for i in range(1, word_count):
        # Only differences matter, so subtracting a baseline prevents overflow in a long text.
        baseline = previous[0].score
        for c in range(candidate_ends[i - 1], candidate_ends[i]):
            column = transitions + candidates[c].tag
            best_score: cython.int = baseline + column[previous[0].tag * state_count]
            backpointer: cython.Py_ssize_t = 0
            for p in range(1, previous_count):
                score: cython.int = previous[p].score + column[previous[p].tag * state_count]
                backpointer = p if score > best_score else backpointer
                best_score = max(score, best_score)
            candidates[c].score += best_score - baseline
            candidates[c].backpointer = backpointer
        previous = candidates + candidate_ends[i - 1]
        previous_count = candidate_ends[i] - candidate_ends[i - 1]
    best_index: cython.Py_ssize_t = 0
    for i in range(word_count - 1, 0, -1):
        best = candidates[candidate_ends[i - 1] + best_index]
        candidate_ends[i], best_index = best.tag, best.backpointer
    candidate_ends[0] = candidates[0].tag


def fill_spelling_attributes(
    text: TextBuffer,
    word_starts: cython.const[cython.uint][::1],
    fold: cython.const[cython.uint][::1],
    attributes: cython.uint[:, ::1],
) -> None:
    """Fill one row of `attributes` for each space-terminated word of the scanned `text`.

    `word_starts` has the offset of each word, then the text's length. WORD_ID receives the word's
    placeholder, and WORD_CLASS is not set.
    """
    for n in range(attributes.shape[0]):
        start, end = word_starts[n], word_starts[n + 1] - 1
        row = cython.address(attributes[n, 0])
        _extract_attributes(text, start, end, cython.address(fold[0]), row)


def hash_words(words: str, fold: cython.const[cython.uint][::1]) -> Any:
    """Return an array with the lookup key of each of the space-terminated `words`."""
    keys = array("Q")
    key: cython.ulonglong = 0
    for char in words:
        if char == " ":
            keys.append(key)
            key = 0
        else:
            key = update_hash(key, fold_char(ord(char), cython.address(fold[0])))
    return keys


def pack_feature_keys(
    template_index: cython.Py_ssize_t, values: cython.const[cython.uint][::1]
) -> Any:
    """Return an array with the lookup key of each consecutive pair of a template's `values`."""
    keys = array("Q")
    for n in range(values.shape[0] // 2):
        keys.append(_pack_feature_key(template_index, values[2 * n], values[2 * n + 1]))
    return keys


@cython.boundscheck(True)
def pack_candidates(tags: list, scores: list) -> bytearray:
    """Pack `tags` and `scores` as `Candidate` structs, then CANDIDATE_COPY_COUNT empty ones."""
    buffer = bytearray((len(tags) + CANDIDATE_COPY_COUNT) * cython.sizeof(Candidate))
    candidates = cython.cast(cython.pointer[Candidate], cython.cast(cython.p_char, buffer))
    for k in range(len(tags)):
        candidates[k].tag, candidates[k].score = tags[k], scores[k]
    return buffer


@cython.boundscheck(True)
def expand_sparse_rows(
    sizes: list, tags: list, scores: list, row_width: cython.Py_ssize_t
) -> bytearray:
    """Convert sparse rows to dense rows of `row_width` signed bytes.

    Row i takes the next `sizes[i]` items of `scores`, and `tags` gives their columns.
    """
    buffer = bytearray(len(sizes) * row_width)
    weights: cython.schar[::1] = memoryview(buffer).cast("b")
    k: cython.Py_ssize_t = 0
    for row in range(len(sizes)):
        for _ in range(cython.cast(cython.Py_ssize_t, sizes[row])):
            weights[row * row_width + cython.cast(cython.Py_ssize_t, tags[k])] = scores[k]
            k += 1
    return buffer


@cython.boundscheck(True)
def deduplicate_rows(rows: bytearray, row_width: cython.Py_ssize_t) -> Any:
    """Remove repeated `rows` in place, and return an array with each old row's new index."""
    row_count: cython.Py_ssize_t = len(rows) // row_width
    data = cython.cast(cython.p_uchar, cython.cast(cython.p_char, rows))
    new_indices = array("Q")
    # A hash table of the unique rows, with linear probing. It is at most half full.
    slots: cython.int[::1] = array("i", [_EMPTY_SLOT]) * (2 * row_count)
    unique_count: cython.Py_ssize_t = 0
    for old_index in range(row_count):
        row = data + old_index * row_width
        row_hash: cython.ulonglong = 0
        for k in range(row_width):
            row_hash = update_hash(row_hash, row[k])
        slot = reduce_to_range(row_hash, slots.shape[0])
        while slots[slot] != _EMPTY_SLOT and memcmp(data + slots[slot] * row_width, row, row_width):
            slot = (slot + 1) % slots.shape[0]
        if slots[slot] == _EMPTY_SLOT:
            memmove(data + unique_count * row_width, row, row_width)
            slots[slot] = unique_count
            unique_count += 1
        new_indices.append(slots[slot])
    del rows[unique_count * row_width :]
    return new_indices


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _make_empty_chunk(workspace: Workspace, first_span: cython.Py_ssize_t) -> _Chunk:
    """Return an empty chunk at `first_span`, whose arrays are in `workspace.tagger_memory`."""
    chunk = cython.declare(_Chunk)
    chunk.word_count, chunk.next_span = 0, first_span
    chunk.keys = cython.address(workspace.tagger_memory[0])
    chunk.attributes = cython.cast(cython.p_uint, chunk.keys + _MAX_CHUNK_WORDS)
    chunk.span_indices = chunk.attributes + _MAX_CHUNK_WORDS * ATTRIBUTE_COUNT
    chunk.candidate_ends = chunk.span_indices + _MAX_CHUNK_WORDS
    chunk.candidates = cython.cast(
        cython.pointer[Candidate], chunk.candidate_ends + _MAX_CHUNK_WORDS
    )
    return chunk


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _append_line(
    chunk: cython.pointer[_Chunk], workspace: Workspace, fold: cython.p_const_uint
) -> cython.void:
    """Append to `chunk` the words from `chunk.next_span` to the next line break."""
    for n in range(chunk.next_span, min(workspace.span_count, chunk.next_span + _MAX_LINE_SPANS)):
        start, end = workspace.starts[n], workspace.ends[n]
        chunk.next_span = n + 1
        if workspace.char_classes[start] != SPACE and workspace.chars[start] != TEXT_SEPARATOR:
            attributes = chunk.attributes + chunk.word_count * ATTRIBUTE_COUNT
            key = _extract_attributes(workspace, start, end, fold, attributes)
            chunk.keys[chunk.word_count], chunk.span_indices[chunk.word_count] = key, n
            chunk.word_count += 1
        elif _has_line_break(workspace, start, end):
            return


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _append_padding(chunk: cython.pointer[_Chunk], span_count: cython.Py_ssize_t) -> cython.void:
    """Append CONTEXT_RADIUS padding words to `chunk`, with the unused span index `span_count`."""
    for _ in range(CONTEXT_RADIUS):
        attributes = chunk.attributes + chunk.word_count * ATTRIBUTE_COUNT
        memset(attributes, 0, ATTRIBUTE_COUNT * cython.sizeof(cython.uint))
        attributes[WORD_ID] = PADDING_WORD
        chunk.keys[chunk.word_count], chunk.span_indices[chunk.word_count] = 0, span_count
        chunk.word_count += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _has_line_break(
    workspace: Workspace, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.bint:
    """Return whether `workspace.chars[start:end]` contains a newline or a TEXT_SEPARATOR."""
    for i in range(start, end):
        if workspace.chars[i] == TEXT_SEPARATOR or workspace.chars[i] == ord("\n"):
            return True
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _extract_attributes(
    text: TextBuffer,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    fold: cython.p_const_uint,
    attributes: cython.p_uint,
) -> cython.ulonglong:
    """Fill the `attributes` of the word `text.chars[start:end]`, and return its lookup key.

    WORD_ID receives the word's placeholder, and WORD_CLASS is not set.
    """
    key: cython.ulonglong = 0
    class_mask: cython.uint = 0  # one bit for each character class in the word
    first: cython.uint = fold_char(text.chars[start], fold)
    second: cython.uint = fold_char(text.chars[min(start + 1, end - 1)], fold)
    penultimate: cython.uint = 0
    last: cython.uint = 0
    for i in range(start, end):
        penultimate, last = last, fold_char(text.chars[i], fold)
        key = update_hash(key, last)
        class_mask |= 1 << text.char_classes[i]
    has_letters: cython.bint = class_mask & (1 << LOWER | 1 << UPPER) != 0
    has_digits: cython.bint = class_mask & (1 << DIGIT) != 0
    non_han_placeholder: cython.uint = (
        UNKNOWN_ALPHABETIC if has_letters else UNKNOWN_NUMBER if has_digits else UNKNOWN_SYMBOL
    )
    attributes[NO_ATTRIBUTE] = 0
    attributes[WORD_ID] = UNKNOWN_HAN if class_mask & (1 << HAN) else non_han_placeholder
    attributes[FIRST_CHAR], attributes[SECOND_CHAR] = first, second
    attributes[PENULTIMATE_CHAR], attributes[LAST_CHAR] = penultimate, last
    shape_length: cython.Py_ssize_t = min(end - start, _MAX_SHAPE_LENGTH)
    attributes[WORD_SHAPE] = shape_length << 2 | has_letters << 1 | has_digits
    return key


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pack_feature_key(
    template_index: cython.ulonglong, first_value: cython.ulonglong, second_value: cython.ulonglong
) -> cython.ulonglong:
    return (template_index << ATTRIBUTE_BITS | first_value) << ATTRIBUTE_BITS | second_value


def _cast_to_matrix(section: memoryview, item_format: Any, column_count: int) -> memoryview:
    """View the bytes of `section` as rows of `column_count` items of a `struct` format."""
    row_count = len(section.cast(item_format)) // column_count
    return section.cast(item_format, (row_count, column_count))
