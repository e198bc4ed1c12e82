import os
import subprocess
import sys

from segmenter.bundled import TAGGER_PATH

from segmenter.tagging.compiler import compile_bundled_tagger, compile_tagger
from segmenter.tagging.serialization import read_stored_tagger
from segmenter.tagging.tagger_kernel import deduplicate_rows


def test_compile_bundled_tagger_matches_validated_compilation():
    data = TAGGER_PATH.read_bytes()
    assert bytes(compile_bundled_tagger(data)) == bytes(compile_tagger(read_stored_tagger(data)))


def test_deduplicate_rows_keeps_first_occurrence():
    rows = bytearray(b"aa" b"ab" b"aa" b"ba" b"ab" b"ba")  # fmt: skip
    assert list(deduplicate_rows(rows, 2)) == [0, 1, 0, 2, 1, 2]
    assert rows == b"aaabba"


def test_bundled_tagger_and_idf_table_compile_without_numpy(working_directory):
    """Importing NumPy would push a worker process over its memory target."""
    code = """import sys; sys.modules["numpy"] = None
from segmenter.extraction.keywords import load_bundled_idf_table
from segmenter.model.loader import CompiledModel
from segmenter.tagging.loader import load_tag_table
load_bundled_idf_table(), load_tag_table(CompiledModel.load(None))"""
    subprocess.check_call([sys.executable, "-c", code], env=os.environ | {"HMMSEG_CACHE": "cache"})
    assert len([*working_directory.glob("cache/*")]) == 2
