"""Read-only containers that kernels can query without the GIL.

`PerfectHashMap` maps 64-bit keys to values, `Trie` maps words to values, and `WordMatcher`
combines the two to find a vocabulary's words at every index of a text.
"""

from array import array
from itertools import accumulate
from typing import Any

import cython
from cython.cimports.segmenter.native.capi import prefetch
from cython.cimports.segmenter.native.constants_kernel import (
    ANY_PREFIX,
    BLOCK_SIZE,
    CHARACTER_BITS,
    ENTRY_BITS,
    ENTRY_MASK,
    IS_PREFIX,
    MAX_RANK,
    MAX_SHORT_WORD_LENGTH,
    MAX_USER_WORD_LENGTH,
    SYMBOL_MASK,
    TEXT_SEPARATOR,
    TRIE_ROOT,
    TRIE_VALUE_BITS,
)
from cython.cimports.segmenter.native.containers_kernel import KEYS_PER_BLOCK, TrieNode, WordMatch
from cython.cimports.segmenter.native.folding import fold_char
from cython.cimports.segmenter.native.hashing import (
    compute_fibonacci_hash,
    compute_slot_index,
    extract_slot_value,
    mix_hash,
    reduce_to_range,
)
from cython.cimports.segmenter.native.text_buffer_kernel import TextBuffer

from segmenter.errors import InputError, ModelError
from segmenter.native.buffers import (
    HashMapSections,
    allocate_huge_pages,
    pack_sections,
    unpack_sections,
)

_KEYS_PER_BUCKET = 3
_HASH_MAP_LOAD_FACTOR = 0.92  # fuller tables take much longer to build
_HASH_MAP_EXTRA_SLOTS = 64  # lowers the load factor of a very small table
_PILOT_COUNT = cython.declare(cython.const[cython.int], 1 << 16)  # a pilot has 16 bits
_COLLISION_MESSAGE = (
    "these words or n-grams have more hash collisions than real text produces; "
    "rebuild the word list or model"
)

_SLOT_INDEX_BITS = cython.declare(cython.const[cython.int], 32)  # the low bits of a `TrieNode`
_PREFETCH_DEPTH = cython.declare(cython.const[cython.int], 6)  # in characters
_TRIE_BYTES_PER_SLOT = 9  # eight in `slots`, and one in `prefix_filter`
_TRIE_LOAD_FACTOR = 0.6  # in a fuller table, a miss probes many slots
_TRIE_EXTRA_SLOTS = 1024  # keeps false positives of `prefix_filter` rare in a small trie

_WORDS_PER_FILTER_BLOCK = 4  # a block has 64 bits, so the Bloom filter has 16 bits per word
_EXTRA_FILTER_BLOCKS = 64


class PerfectHashMap:
    """A map from 64-bit keys to positive values, over a buffer from `pack_hash_map`.

    It uses the "hash and displace" method. A key's bucket stores a *pilot*, chosen so that no two
    keys share a slot. A look-up therefore reads one pilot and one slot, and never probes.

    A slot holds the value in its low `value_bits`. The other bits are the key's *fingerprint*, the
    high bits of its hash. Unless the values are very large, that is at least 32 bits, so an
    unknown key matches at most once in four billion look-ups.
    """

    def __init__(self, buffer: Any) -> None:
        sections = unpack_sections(HashMapSections, buffer)
        [self.value_bits] = sections.value_bits.cast("i")
        self.pilots, self.slots = sections.pilots.cast("H"), sections.slots.cast("Q")

    def find_values(
        self, keys: cython.p_const_ulonglong, count: cython.Py_ssize_t, values: cython.p_uint
    ) -> cython.void:
        """Store in `values` the value of each of `count` `keys`, or 0 for an unknown key.

        The first pass prefetches every slot, so that the cache misses overlap.
        """
        pilots, bucket_count = cython.address(self.pilots[0]), self.pilots.shape[0]
        slots, slot_count = cython.address(self.slots[0]), self.slots.shape[0]
        value_bits = self.value_bits
        slot_indices = values  # each index is overwritten by its value in the second pass
        for k in range(count):
            key_hash = compute_fibonacci_hash(keys[k])
            pilot = pilots[reduce_to_range(key_hash, bucket_count)]
            slot_indices[k] = compute_slot_index(key_hash, pilot, slot_count)
            prefetch(slots + slot_indices[k])
        for k in range(count):
            key_hash = compute_fibonacci_hash(keys[k])
            values[k] = extract_slot_value(slots[slot_indices[k]], key_hash, value_bits)


class Trie:
    """A map from words to positive values, over a buffer from `pack_trie`.

    The trie is a hash table of edges. An edge is a parent's slot index and a character, and the
    slot that stores the edge is the child node. From its highest bits down, a 64-bit slot holds:

        the edge   the parent's slot index plus one, then the character
        one bit    whether the node has children
        the value  of the word that ends at the node, or 0

    The root is slot 0, whose edge is never looked up. An empty slot is all zeros.

    A traversal mostly waits for memory, so a node's slot is chosen by the hash of its whole
    prefix, which can be computed from the text and prefetched.

    Attributes:
        prefix_filter  one bit per prefix hash. It is small enough to stay in the CPU cache, and
                       rejects most missing prefixes without reading `slots`.
        alphabet       maps each code point of the text to the one to match, or is None. Code points
                       beyond its end match themselves.
    """

    def __init__(self, buffer: Any, alphabet: Any = None) -> None:
        view = memoryview(buffer)
        slot_count = len(view) // _TRIE_BYTES_PER_SLOT
        self.slots = view[: 8 * slot_count].cast("Q")
        self.prefix_filter = view[8 * slot_count :]
        self.alphabet = alphabet
        self.alphabet_size = 0 if alphabet is None else len(alphabet)

    def get_child(self, node: TrieNode, char: cython.uint) -> TrieNode:
        """Return the child of `node` for `char`, or TRIE_ROOT if there is none."""
        char = self._fold_char(char)
        slot: cython.uint = node
        prefix_hash = _extend_prefix_hash(node >> _SLOT_INDEX_BITS, char)
        # The lowest bit of the shifted slot is its "has children" flag.
        if not (self.slots[slot] >> TRIE_VALUE_BITS & self._may_contain_prefix(prefix_hash)):
            return TRIE_ROOT
        edge = _pack_edge(slot, char)
        slot = _find_slot(cython.address(self.slots[0]), self.slots.shape[0], prefix_hash, edge)
        child = cython.cast(TrieNode, prefix_hash) << _SLOT_INDEX_BITS | slot
        return child if self.slots[slot] else TRIE_ROOT

    def get_value(self, node: TrieNode) -> cython.uint:
        """Return the value of the word that ends at `node`, or 0 if no word does."""
        return self.slots[cython.cast(cython.uint, node)] & (1 << TRIE_VALUE_BITS) - 1

    def get_span_value(
        self, text: TextBuffer, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.uint:
        """Return the value of the word `text.chars[start:end]`, or 0 if it is not in the trie."""
        node: TrieNode = TRIE_ROOT
        for i in range(start, end):
            node = self.get_child(node, text.chars[i])
            if node == TRIE_ROOT:
                break
        return self.get_value(node)

    def prefetch_walk(self, text: TextBuffer, start: cython.Py_ssize_t) -> cython.void:
        """Prefetch the first nodes of a traversal of `text` from index `start`."""
        prefix_hash: cython.uint = 0
        for i in range(start, min(start + _PREFETCH_DEPTH, text.char_count)):
            prefix_hash = _extend_prefix_hash(prefix_hash, self._fold_char(text.chars[i]))
            filter_index = _reduce_prefix_hash(prefix_hash, self.prefix_filter.shape[0])
            slot = _reduce_prefix_hash(prefix_hash, self.slots.shape[0])
            prefetch(cython.address(self.prefix_filter[filter_index]))
            prefetch(cython.address(self.slots[slot]))

    def _fold_char(self, char: cython.uint) -> cython.uint:
        return self.alphabet[char] & SYMBOL_MASK if char < self.alphabet_size else char

    def _may_contain_prefix(self, prefix_hash: cython.uint) -> cython.bint:
        bit_index = _reduce_prefix_hash(prefix_hash, 8 * self.prefix_filter.shape[0])
        return self.prefix_filter[bit_index >> 3] >> (bit_index & 7) & 1


class WordMatcher:
    """A vocabulary of ranked words, to be matched at every index of a text.

    Traversing a trie from each index would be slow, and nearly all words are short. So `look_up`
    hashes the strings of one, two and three characters that start at each index, and stores their
    packed entries (see `constants_kernel`). The other words are in a trie, which is traversed only
    where an entry has IS_PREFIX.

    A model's vocabulary has only `trie`, and needs no `look_up`: its entries are in the slots of
    the score table.

    Attributes:
        trie               the words that have no entry of their own, or None
        short_words        maps the key of a bigram or trigram to its entry
        bloom_filter       a blocked Bloom filter of those keys, which avoids most look-ups. A
                           bigram and the trigrams that start with it share one 64-bit block.
        single_char_ranks  maps the key of a character to its rank; None if no word has length 1
        fold               the fold table that is applied to the words and to the text
    """

    def __init__(self, trie: Trie | None) -> None:
        self.trie: Any = trie
        self.single_char_ranks: Any = None

    def fill_entries(self, text: TextBuffer, entries: cython.p_uint) -> cython.void:
        """Store in `entries` the packed entries for each character index of `text`."""
        # Items 2i and 2i + 1 belong to the bigram and the trigram at index i of a block.
        keys = cython.declare(cython.ulonglong[KEYS_PER_BLOCK])
        passes_filter = cython.declare(cython.uint[KEYS_PER_BLOCK])
        # These two have an item for each key that passes the filter.
        key_indices = cython.declare(cython.uint[KEYS_PER_BLOCK])
        found_entries = cython.declare(cython.uint[KEYS_PER_BLOCK])
        chars, fold = cython.address(text.chars[0]), cython.address(self.fold[0])
        bloom_filter, filter_size = cython.address(self.bloom_filter[0]), self.bloom_filter.shape[0]
        bigram_mask = (cython.cast(cython.ulonglong, 1) << 2 * CHARACTER_BITS) - 1
        for block in range((text.char_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
            first = block * BLOCK_SIZE
            count: cython.Py_ssize_t = min(BLOCK_SIZE, text.char_count - first)
            bigram = _extend_key(_extend_key(0, chars[first], fold), chars[first + 1], fold)
            for i in range(count):
                trigram = _extend_key(bigram, chars[first + i + 2], fold)
                keys[2 * i], keys[2 * i + 1] = bigram, trigram
                prefetch(bloom_filter + _compute_filter_index(bigram, filter_size))
                entries[first + i] = (
                    0
                    if self.single_char_ranks is None
                    else self.single_char_ranks[bigram >> CHARACTER_BITS]
                )
                bigram = trigram & bigram_mask
            for i in range(count):
                unset_bits = ~bloom_filter[_compute_filter_index(keys[2 * i], filter_size)]
                passes_filter[2 * i] = unset_bits & _compute_filter_bits(keys[2 * i]) == 0
                passes_filter[2 * i + 1] = unset_bits & _compute_filter_bits(keys[2 * i + 1]) == 0
            # Move the keys that pass to the front, without a branch.
            candidate_count: cython.Py_ssize_t = 0
            for k in range(2 * count):
                keys[candidate_count], key_indices[candidate_count] = keys[k], k
                candidate_count += passes_filter[k]
            self.short_words.find_values(keys, candidate_count, found_entries)
            for n in range(candidate_count):
                start = first + key_indices[n] // 2
                entries[start] |= found_entries[n] << ENTRY_BITS * (1 + key_indices[n] % 2)
                if found_entries[n] & IS_PREFIX:
                    self.trie.prefetch_walk(text, start)

    def find_matches(
        self,
        text: TextBuffer,
        entries: cython.p_const_uint,
        start: cython.Py_ssize_t,
        matches: cython.pointer[WordMatch],
    ) -> cython.Py_ssize_t:
        """Store in `matches` the words at index `start`, shortest first, and return their count.

        `entries` holds the packed entries of `text`. `matches` must have MAX_MATCHES items: to
        avoid a branch, every candidate is written, and only a word advances the count.
        """
        count: cython.Py_ssize_t = 0
        for entry_index in range(MAX_SHORT_WORD_LENGTH):
            matches[count].end = end = start + entry_index + 1
            matches[count].entry = entry = entries[start] >> ENTRY_BITS * entry_index & ENTRY_MASK
            count += (entry & MAX_RANK != 0) & (end <= text.char_count)
        if entries[start] & ANY_PREFIX:
            node: TrieNode = TRIE_ROOT
            for end in range(start + 1, text.char_count + 1):
                node = self.trie.get_child(node, text.chars[end - 1])
                if node == TRIE_ROOT:
                    break
                matches[count].end, matches[count].entry = end, self.trie.get_value(node)
                count += matches[count].entry != 0
        return count

    def get_rank(
        self,
        text: TextBuffer,
        entries: cython.p_const_uint,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
    ) -> cython.uint:
        """Return the rank of the word `text.chars[start:end]`, or 0 if it is not a word.

        `entries` holds the packed entries of `text`.
        """
        if end - start <= MAX_SHORT_WORD_LENGTH:
            rank = entries[start] >> ENTRY_BITS * (end - start - 1) & MAX_RANK
            if rank:
                return rank
        return (
            self.trie.get_span_value(text, start, end) & MAX_RANK
            if entries[start] & ANY_PREFIX
            else 0
        )


def pack_hash_map(
    keys: cython.const[cython.ulonglong][::1],
    values: cython.const[cython.ulonglong][::1],
    merge: cython.bint = False,
) -> memoryview:
    """Build the buffer of a `PerfectHashMap` from `keys` to `values`.

    A repeated key keeps its first value, or the bitwise OR of its values if `merge` is true.
    """
    slot_count: cython.Py_ssize_t = (
        int(keys.shape[0] / _HASH_MAP_LOAD_FACTOR) + _HASH_MAP_EXTRA_SLOTS
    )
    pilots: cython.ushort[::1] = array("H", [0]) * (keys.shape[0] // _KEYS_PER_BUCKET + 1)
    slots: cython.ulonglong[::1] = array("Q", [0]) * slot_count
    _choose_pilots(keys, pilots, slot_count)
    combined_bits: cython.ulonglong = 0
    for k in range(keys.shape[0]):
        combined_bits |= values[k]
    value_bits: cython.int = int(combined_bits).bit_length()
    for k in range(keys.shape[0]):
        key_hash = compute_fibonacci_hash(keys[k])
        pilot = pilots[reduce_to_range(key_hash, pilots.shape[0])]
        slot = compute_slot_index(key_hash, pilot, slot_count)
        if merge or not slots[slot]:
            fingerprint = key_hash >> value_bits << value_bits
            slots[slot] |= fingerprint | values[k]
    return pack_sections(HashMapSections(array("i", [value_bits]), pilots, slots))


def build_trie(words: list[str], values: list[int] | None = None, fold: Any = None) -> Trie | None:
    """Build a `Trie` from `words` to `values`, which default to 1. Return None if it is empty.

    With `fold`, a table from `build_fold_table`, the words match in either script and width.
    """
    if not words:
        return None
    longest_word = max(words, key=len)
    if len(longest_word) > MAX_USER_WORD_LENGTH:
        raise InputError(
            f"word length must be <= {MAX_USER_WORD_LENGTH} characters, "
            f"got {len(longest_word):,} for {longest_word[:20]!r}"
        )
    ends = array("I", accumulate(map(len, words)))
    chars = _fold_code_points("".join(words), fold)
    return Trie(pack_trie(chars, ends, array("I", values or [1] * len(words))), fold)


def pack_trie(
    chars: cython.const[cython.uint][::1],
    ends: cython.const[cython.uint][::1],
    values: cython.const[cython.uint][::1],
) -> bytearray:
    """Build the buffer of a `Trie` that maps `chars[ends[k - 1] : ends[k]]` to `values[k]`.

    Sorted words give the smallest buffer. A repeated word keeps its greatest value.
    """
    slot_count: cython.Py_ssize_t = (
        int(_compute_max_node_count(chars, ends) / _TRIE_LOAD_FACTOR) + _TRIE_EXTRA_SLOTS
    )
    buffer = bytearray(_TRIE_BYTES_PER_SLOT * slot_count)
    slots: cython.ulonglong[::1] = memoryview(buffer)[: 8 * slot_count].cast("Q")
    prefix_filter: cython.uchar[::1] = memoryview(buffer)[8 * slot_count :]
    has_children_flag: cython.ulonglong = 1 << TRIE_VALUE_BITS
    slots[TRIE_ROOT] = has_children_flag
    start: cython.Py_ssize_t = 0
    for k in range(ends.shape[0]):
        slot: cython.Py_ssize_t = TRIE_ROOT
        prefix_hash: cython.uint = 0
        for i in range(start, ends[k]):
            slots[slot] |= has_children_flag
            prefix_hash = _extend_prefix_hash(prefix_hash, chars[i])
            edge = _pack_edge(slot, chars[i])
            slot = _find_slot(cython.address(slots[0]), slot_count, prefix_hash, edge)
            slots[slot] |= edge << TRIE_VALUE_BITS + 1
            bit_index = _reduce_prefix_hash(prefix_hash, 8 * slot_count)
            prefix_filter[bit_index >> 3] |= 1 << (bit_index & 7)
        edge_and_flag = slots[slot] >> TRIE_VALUE_BITS << TRIE_VALUE_BITS
        slots[slot] = max(slots[slot], edge_and_flag | values[k])
        start = ends[k]
    return buffer


def build_word_matcher(words: list[str], ranks: list[int], fold: Any) -> WordMatcher:
    """Build a `WordMatcher` of `words` and their `ranks`. A repeated word keeps its greatest rank.

    `fold` is a table from `build_fold_table`, so the words match in either script and width.
    """
    long_indices = [k for k in range(len(words)) if len(words[k]) > MAX_SHORT_WORD_LENGTH]
    trie = build_trie([words[k] for k in long_indices], [ranks[k] for k in long_indices], fold)
    matcher = WordMatcher(trie)
    matcher.fold = fold
    filter_size: cython.Py_ssize_t = len(words) // _WORDS_PER_FILTER_BLOCK + _EXTRA_FILTER_BLOCKS
    matcher.bloom_filter = array("Q", [0]) * filter_size
    if 1 in map(len, words):
        # The largest key is TEXT_SEPARATOR + 1. Pages that are never written use no memory.
        matcher.single_char_ranks = allocate_huge_pages(TEXT_SEPARATOR + 2)
    fold_table = cython.address(matcher.fold[0])
    entries: dict = {}
    for k in range(len(words)):
        word: str = words[k]
        rank: cython.uint = ranks[k]
        key = _extend_key(0, word[0], fold_table)
        if len(word) == 1:
            matcher.single_char_ranks[key] = max(matcher.single_char_ranks[key], rank)
            continue
        bigram = _extend_key(key, word[1], fold_table)
        key = bigram if len(word) == 2 else _extend_key(bigram, word[2], fold_table)
        filter_index = _compute_filter_index(bigram, filter_size)
        matcher.bloom_filter[filter_index] |= _compute_filter_bits(key)
        entry: cython.uint = entries.get(key, 0)
        if len(word) > MAX_SHORT_WORD_LENGTH:
            entries[key] = entry | IS_PREFIX
        else:
            entries[key] = max(entry, entry & IS_PREFIX | rank)
    buffer = pack_hash_map(array("Q", entries), array("Q", entries.values()))
    matcher.short_words = PerfectHashMap(buffer)
    return matcher


@cython.cfunc
def _choose_pilots(
    keys: cython.const[cython.ulonglong][::1],
    pilots: cython.ushort[::1],
    slot_count: cython.Py_ssize_t,
) -> cython.void:
    """Fill `pilots` so that distinct `keys` get distinct slots, all below `slot_count`."""
    bucket_count = pilots.shape[0]
    # A counting sort puts the hashes of bucket b at `hashes[starts[b] : starts[b + 1]]`.
    starts: cython.uint[::1] = memoryview(bytearray(4 * bucket_count + 4)).cast("I")
    hashes: cython.ulonglong[::1] = memoryview(bytearray(8 * keys.shape[0] + 8)).cast("Q")
    is_occupied: cython.uchar[::1] = bytearray(slot_count)
    max_bucket_size: cython.uint = 0
    for i in range(keys.shape[0]):
        starts[reduce_to_range(compute_fibonacci_hash(keys[i]), bucket_count)] += 1
    for bucket in range(bucket_count):
        bucket_size: cython.uint = starts[bucket] - (starts[bucket - 1] if bucket else 0)
        max_bucket_size = max(max_bucket_size, bucket_size)
        starts[bucket + 1] += starts[bucket]
    if max_bucket_size > BLOCK_SIZE:
        raise ModelError(_COLLISION_MESSAGE)
    for i in range(keys.shape[0]):
        bucket = reduce_to_range(compute_fibonacci_hash(keys[i]), bucket_count)
        starts[bucket] -= 1
        hashes[starts[bucket]] = compute_fibonacci_hash(keys[i])
    # The largest buckets are the hardest to fit, so they go first, while most slots are free.
    for size in range(max_bucket_size, 0, -1):
        for bucket in range(bucket_count):
            if starts[bucket + 1] - starts[bucket] == size:
                bucket_hashes = cython.address(hashes[starts[bucket]])
                distinct_count = _remove_duplicates(bucket_hashes, size)
                pilots[bucket] = _find_pilot(bucket_hashes, distinct_count, is_occupied)


@cython.cfunc
def _remove_duplicates(hashes: cython.p_ulonglong, count: cython.int) -> cython.int:
    """Move the distinct values among `count` `hashes` to the front, and return their count."""
    distinct_count: cython.int = 0
    for k in range(count):
        for previous in range(distinct_count):
            if hashes[previous] == hashes[k]:
                break
        else:
            hashes[distinct_count] = hashes[k]
            distinct_count += 1
    return distinct_count


@cython.cfunc
def _find_pilot(
    hashes: cython.p_ulonglong, count: cython.int, is_occupied: cython.uchar[::1]
) -> cython.int:
    """Return the first pilot that maps `count` `hashes` to free slots, and occupy those slots."""
    slot_count = is_occupied.shape[0]
    for pilot in range(_PILOT_COUNT):
        has_collision: cython.int = 0
        for k in range(count):  # nearly every pilot fails here, with no branch to mispredict
            has_collision |= is_occupied[compute_slot_index(hashes[k], pilot, slot_count)]
        if has_collision:
            continue
        # The hashes may still collide with each other.
        inserted_count: cython.int = 0
        while inserted_count < count:
            slot = compute_slot_index(hashes[inserted_count], pilot, slot_count)
            if is_occupied[slot]:
                break
            is_occupied[slot] = True
            inserted_count += 1
        if inserted_count == count:
            return pilot
        for k in range(inserted_count):
            is_occupied[compute_slot_index(hashes[k], pilot, slot_count)] = False
    raise ModelError(_COLLISION_MESSAGE)


@cython.cfunc
def _fold_code_points(string: str, fold: Any) -> Any:
    """Return the code points of `string`, mapped through the table `fold` unless it is None."""
    code_points = array("I", [0]) * len(string)
    chars: cython.uint[::1] = code_points
    fold_table: cython.const[cython.uint][::1] = fold
    fold_size: cython.uint = 0 if fold is None else fold_table.shape[0]
    for i in range(len(string)):
        char: cython.uint = string[i]
        chars[i] = fold_table[char] if char < fold_size else char
    return code_points


@cython.cfunc
def _compute_max_node_count(
    chars: cython.const[cython.uint][::1], ends: cython.const[cython.uint][::1]
) -> cython.Py_ssize_t:
    """Return an upper bound on the trie nodes for the words `chars[ends[k - 1] : ends[k]]`.

    Each character counts as a node unless it is in a prefix shared with the preceding word, so
    the bound is exact for sorted words.
    """
    node_count: cython.Py_ssize_t = 1
    previous_start: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t = 0
    for k in range(ends.shape[0]):
        end: cython.Py_ssize_t = ends[k]
        prefix_length: cython.Py_ssize_t = 0
        max_prefix_length = min(start - previous_start, end - start)
        while (
            prefix_length < max_prefix_length
            and chars[previous_start + prefix_length] == chars[start + prefix_length]
        ):
            prefix_length += 1
        node_count += end - start - prefix_length
        previous_start, start = start, end
    return node_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pack_edge(parent_slot: cython.ulonglong, char: cython.uint) -> cython.ulonglong:
    """Return the trie edge from `parent_slot` for `char`. Adding 1 makes every edge non-zero."""
    return (parent_slot + 1) << CHARACTER_BITS | char


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extend_prefix_hash(prefix_hash: cython.ulonglong, char: cython.uint) -> cython.uint:
    """Return the 32-bit hash of a prefix extended by `char`. The empty prefix has hash 0."""
    return compute_fibonacci_hash(_pack_edge(prefix_hash, char)) >> 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _reduce_prefix_hash(
    prefix_hash: cython.ulonglong, count: cython.ulonglong
) -> cython.Py_ssize_t:
    """Map the 32-bit `prefix_hash` to an index below `count`."""
    return reduce_to_range(prefix_hash << 32, count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_slot(
    slots: cython.p_const_ulonglong,
    slot_count: cython.Py_ssize_t,
    prefix_hash: cython.uint,
    edge: cython.ulonglong,
) -> cython.Py_ssize_t:
    """Probe linearly, and return the index of the slot that holds `edge`, or of an empty slot."""
    slot = _reduce_prefix_hash(prefix_hash, slot_count)
    while slots[slot] and slots[slot] >> TRIE_VALUE_BITS + 1 != edge:
        slot = slot + 1 if slot + 1 < slot_count else 0
    return slot


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extend_key(
    key: cython.ulonglong, char: cython.uint, fold: cython.p_const_uint
) -> cython.ulonglong:
    """Append the folded `char` to a short string's `key`. Adding 1 distinguishes NUL from none."""
    return key << CHARACTER_BITS | fold_char(char, fold) + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_filter_index(
    bigram: cython.ulonglong, filter_size: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Return the index of the Bloom filter block for the strings that start with `bigram`."""
    return reduce_to_range(compute_fibonacci_hash(bigram), filter_size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compute_filter_bits(key: cython.ulonglong) -> cython.ulonglong:
    """Return the two bits that `key` sets in its Bloom filter block, by its top 12 hash bits."""
    one: cython.ulonglong = 1
    key_hash = mix_hash(key)
    return one << (key_hash >> 58) | one << (key_hash >> 52 & 63)
