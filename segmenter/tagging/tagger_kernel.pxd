cimport cython
from segmenter.native.constants_kernel cimport BLOCK_SIZE
from segmenter.native.containers_kernel cimport PerfectHashMap
from segmenter.native.text_buffer_kernel cimport TextBuffer

# The attributes of a word. A feature is two attribute values at fixed offsets from a word.
cpdef enum:
    NO_ATTRIBUTE  # always 0; the second value of a feature that needs only one
    WORD_ID  # the index of the word's entry in the lexicon
    WORD_CLASS  # shared by the words that usually have the same tags
    FIRST_CHAR, SECOND_CHAR, PENULTIMATE_CHAR, LAST_CHAR  # folded code points
    WORD_SHAPE  # the word's length, and whether it has letters or digits
    ATTRIBUTE_COUNT

# The IDs of the placeholders: the first entries of a lexicon, which represent what it lacks.
cpdef enum:
    UNKNOWN_HAN  # an unknown word with Han characters
    PADDING_WORD  # the padding around each sentence
    UNKNOWN_ALPHABETIC
    UNKNOWN_NUMBER
    UNKNOWN_SYMBOL  # punctuation, emoji and everything else
    PLACEHOLDER_COUNT

cpdef enum:
    # The largest offset in a template, and so the number of padding words between sentences.
    CONTEXT_RADIUS = 2
    # The number of candidates that are copied unconditionally; most words have no more.
    CANDIDATE_COPY_COUNT = 4
    MAX_TEMPLATES = 32
    MAX_BLOCK_FEATURES = BLOCK_SIZE * MAX_TEMPLATES
    ATTRIBUTE_BITS = 24

# One possible tag of a word. Viterbi sets `backpointer` to the index of the best predecessor
# among the previous word's candidates.
ctypedef struct Candidate:
    int score
    unsigned short tag, backpointer

@cython.final
cdef class TagTable:
    cdef readonly list tag_names
    cdef const unsigned int[::1] fold
    cdef PerfectHashMap word_ids, feature_rows
    cdef const unsigned int[:, ::1] entries
    cdef const unsigned long long[::1] candidates
    cdef const signed char[:, ::1] weights
    cdef const int[:, ::1] templates
    cdef Py_ssize_t context_template_count
    cdef readonly const short[:, ::1] transitions

    cdef void look_up_words(
        self, const unsigned long long* keys, Py_ssize_t word_count, unsigned int* attributes
    ) noexcept nogil
    cdef void score_candidates(
        self,
        const unsigned int* attributes,
        Py_ssize_t word_count,
        unsigned int* candidate_ends,
        Candidate* candidates,
    ) noexcept nogil
    cdef Py_ssize_t _count_templates(self, unsigned int word_id) noexcept nogil

cdef void decode_tags(
    Candidate* candidates,
    unsigned int* candidate_ends,
    Py_ssize_t word_count,
    const short* transitions,
    Py_ssize_t state_count,
) noexcept nogil
