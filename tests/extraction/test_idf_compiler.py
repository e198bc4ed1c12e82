"""Compatibility of cached IDF tables, which any code with the same `TABLE_VERSION` reads.

idf-table.xz is the compiled form of `IDF_FIELDS`. If the test fails, raise `TABLE_VERSION`, and
then run this file as a script to replace the stored table.
"""

import gzip
import json
import lzma
import subprocess
import sys
from pathlib import Path

from segmenter.extraction.idf_compiler import compile_idf_table

STORED_TABLE_PATH = Path(__file__).with_name("idf-table.xz")
IDF_FIELDS = {
    "idf": {2.4: "房间 gpu ", 9.0: "早餐 "},
    "terms": "早餐 电梯隔音 ",
    "stop_words": "前台 ",
}
KEYWORDS_SCRIPT = """import sys, segmenter
from segmenter.extraction import keywords
from segmenter.extraction.ranker_kernel import IdfTable
keywords.load_bundled_idf_table = lambda: IdfTable(memoryview(bytearray(sys.stdin.buffer.read())))
print(ascii(segmenter.keywords("房間，早餐，GPU，前台，电梯隔音，花园")))
"""


def compile_table(fields):
    return bytes(compile_idf_table(gzip.compress(json.dumps(fields).encode())))


def extract_with_table(table):
    """Extract keywords with `table` in a subprocess, since a wrong layout may crash it."""
    return subprocess.check_output([sys.executable, "-c", KEYWORDS_SCRIPT], input=table)


def test_stored_idf_table_matches_fresh_compilation():
    expected = extract_with_table(compile_table(IDF_FIELDS))
    assert extract_with_table(lzma.decompress(STORED_TABLE_PATH.read_bytes())) == expected, (
        "raise TABLE_VERSION"
    )
    # A different table must change the output, or the subprocess is not using `table`.
    assert extract_with_table(compile_table(IDF_FIELDS | {"terms": "早餐 "})) != expected


if __name__ == "__main__":
    STORED_TABLE_PATH.write_bytes(lzma.compress(compile_table(IDF_FIELDS)))
