from segmenter.decode.workspace_kernel cimport Workspace
from segmenter.model.table_kernel cimport ScoreTable

cdef void process_ngrams(
    Workspace workspace, ScoreTable table, bint run_viterbi, bint match_vocabulary
) noexcept nogil
cdef void trace_best_path(Workspace workspace, Py_ssize_t start, Py_ssize_t end) noexcept nogil
