"""Integer constants shared by the kernels and by Python code, and the terms that define them.

The values are in constants_kernel.pxd.

gap          The position between two adjacent characters or symbols, or at either end of a text.
             Gap i precedes item i, so N items have N + 1 gaps.
boundary     A gap at which one word ends and the next starts.
symbol       One item of the model's input: a character, or a whole alphanumeric token.
sentence     A maximal run of characters without whitespace.
fine word    A word as the model segments it.
compound     A vocabulary word made of consecutive fine words, which coarse segmentation merges.
"""

# Boundary constraints: what the rules require of a gap, in `TextBuffer.boundary_constraints`.
# Kernels compare them by order. Those above UNCONSTRAINED all forbid a word boundary, with
# increasing strength: a user's rule may override FORBIDDEN_BOUNDARY, but never INSIDE_CLUSTER.
FORCED_BOUNDARY: int  # the gap must be a word boundary
UNCONSTRAINED: int  # the model decides
FORBIDDEN_BOUNDARY: int  # the gap lies between two symbols of one word
FORCED_SUBWORD_BOUNDARY: int  # scored as a boundary by the model, but output as inside one word
INSIDE_SYMBOL: int  # the gap lies inside one symbol, such as a number or a URL
INSIDE_CLUSTER: int  # the gap lies inside one grapheme cluster

# Decoding results: what the decoder chose for a gap, in `Workspace.boundaries`. They are bit flags.
NO_BOUNDARY: int  # the gap lies inside a fine word
WORD_BOUNDARY: int  # the gap separates two output words
SUBWORD_BOUNDARY: int  # the gap separates two fine words inside one output word

# Output modes: which spans a pipeline produces.
DEFAULT_MODE: int  # the words of the best segmentation, as in `cut`
SEARCH_MODE: int  # those words and the shorter words inside them, as in `cut_for_search`
FULL_MODE: int  # every vocabulary word that occurs in the text, as in `cut_all`

# Tries; see `containers_kernel.Trie`.
TRIE_ROOT: int  # the node of the empty prefix; also returned when no word has a given prefix
TRIE_VALUE_BITS: int  # the width of the value stored for a word, and so of a tag ID
MAX_USER_WORD_LENGTH: int  # in characters; bounds the matching cost at each index of a text

# Vocabulary entries; see `containers_kernel.WordMatcher`. An *entry* describes one string: its
# rank in the low bits, and two flags above them. The *packed entries* of a character index hold
# the entries of the strings of 1, 2 and 3 characters that start there, from the lowest bits up.
MAX_RANK: int  # the largest rank, and the bit mask of an entry's rank; rank 0 means "not a word"
RANKS_PER_NAT: int  # rank = min(1 + floor(RANKS_PER_NAT * ln(count)), MAX_RANK)
IS_COMPOUND: int  # entry flag: a run of fine words that equals this string is merged into one word
IS_PREFIX: int  # entry flag: a word in the matcher's trie starts with this string
ENTRY_BITS: int  # the width of one entry
ENTRY_MASK: int  # the bit mask of one entry: (1 << ENTRY_BITS) - 1
MAX_SHORT_WORD_LENGTH: int  # the most characters of a string that has an entry of its own
MAX_MATCHES: int  # the capacity for `WordMatcher.find`: one match per length, and one spare
ANY_COMPOUND: int  # the bit mask of IS_COMPOUND for lengths 2 and 3, in packed entries
ANY_PREFIX: int  # the bit mask of IS_PREFIX for lengths 2 and 3, in packed entries

# Character classes, in `TextBuffer.char_classes`. `text.alphabet` assigns one to each code point.
HAN: int  # a Chinese character
LOWER: int  # a lowercase or uncased letter of a script written with spaces
UPPER: int  # an uppercase or titlecase letter
DIGIT: int  # a decimal digit of any script
CONNECTOR: int  # an underscore
SYLLABLE: int  # a letter of kana, Hangul, Thai or a similar script
SPACE: int  # whitespace, as `str.isspace` defines it
PUNCTUATION: int  # punctuation, except the next three classes, which can be part of a longer token
NAME_DOT: int  # the middle dot of a transliterated name, as in 约翰·史密斯
REPEATABLE: int  # a dash, an ellipsis or a full stop, a run of which may form one token
COLON: int  # an ASCII colon, which may start an IPv6 address, or a ratio sign
SYMBOL: int  # any character of no other class; unrelated to the model's symbols
PICTOGRAPH: int  # an emoji
REGIONAL: int  # a regional indicator, two of which form a flag emoji
MARK: int  # a character in the same grapheme cluster as the preceding one
PREPEND: int  # a character in the same grapheme cluster as the following one
CONTROL: int  # a control or format character that is not whitespace
CHAR_CLASS_COUNT: int  # the number of character classes

# Sets of character classes, as bit masks in which bit k stands for class k.
WHITESPACE_CLASSES: int  # SPACE
ALPHANUMERIC_CLASSES: int  # LOWER, UPPER, DIGIT and CONNECTOR
PUNCTUATION_CLASSES: int  # PUNCTUATION, NAME_DOT, REPEATABLE, COLON and CONNECTOR

# Code points.
CHARACTER_BITS: int  # the width that holds any code point, or TEXT_SEPARATOR
FOLD_TABLE_SIZE: int  # the length of a fold table; higher code points are never folded
TEXT_SEPARATOR: int  # ends each text of a batch; above every code point, so no word matches it

# An *alphabet* is an array that maps each code point to `char_class << SYMBOL_BITS | symbol`.
SYMBOL_BITS: int  # the width of a symbol
SYMBOL_MASK: int  # the bit mask of a symbol: (1 << SYMBOL_BITS) - 1
SENTENCE_PADDING: int  # the symbol that represents whitespace and both ends of a text

# The trellis. Each sentence has PADDING_LENGTH padding symbols (_) on each side, so that every
# other symbol ends a trigram:
#
#     gap      0   1   2   3   4   5   6
#     symbol     _   _   你  好  _   _
#     step               0   1   2   3
#
# Step k scores symbol k + PADDING_LENGTH, and its transition covers gaps k to k + 3. So N symbols
# have N - PADDING_LENGTH steps, and the first PADDING_LENGTH + 1 gaps are always boundaries.
PADDING_LENGTH: int  # the number of SENTENCE_PADDING symbols before and after a sentence
STATE_COUNT: int  # a *state* is the last three gaps as bits, latest lowest, with 1 for a boundary
TRANSITION_COUNT: int  # a *transition* is four gaps: `state << 1 | next gap`
INITIAL_STATE: int  # three boundaries: the gaps around two padding symbols
# The largest absolute value in a score table. The decoder compares 16-bit sums that wrap around.
# Two competing paths differ in at most four rows, so this bound keeps their difference in range.
MAX_SCORE: int

# Buffer and batch sizes.
LOOKAHEAD: int  # the number of spaces after a loaded text, so that rules need no bounds check
BLOCK_SIZE: int  # the number of items looked up together, so that their cache misses overlap
MAX_SHORT_TEXT_LENGTH: int  # in characters; up to this, releasing the GIL costs more than it saves
