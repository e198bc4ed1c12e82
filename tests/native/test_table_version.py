"""Check that `TABLE_VERSION` is incremented whenever the format of compiled tables changes.

The directory tables-N holds tables that version N compiled. After incrementing the version, run
this file as a script to regenerate that directory.
"""

import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from segmenter.native.cache import TABLE_VERSION, load_or_compile_table

TEST_DIRECTORY = Path(__file__).parent
STORED_DIRECTORY = TEST_DIRECTORY / f"tables-{TABLE_VERSION}"
MODEL_PATHS = [
    TEST_DIRECTORY.parent / f"model/format-2/{name}.json.gz" for name in ("tagged", "joined")
]
SCRIPT_USING_EVERY_TABLE = """import sys, segmenter
text = "我喜欢咖啡，研究生在电视台研究生命的起源，2031年的程序员在公园散步。"
for path in sys.argv[1:]:
    instance = segmenter.Segmenter(path, user_words=["视台研"])
    print(ascii([instance.cut(text), instance.cut_for_search(text), instance.cut_all(text)]))
    print(ascii(instance.tag_set and instance.tag(text)), round(instance.log_likelihood(text), 2))
    print([round(probability, 3) for probability in instance.boundary_probabilities(text)])
"""


def run_script(cache_directory):
    """Return the script's output. It runs in a subprocess: an incompatible table may crash."""
    command = [sys.executable, "-c", SCRIPT_USING_EVERY_TABLE, *MODEL_PATHS]
    return subprocess.check_output(command, env=os.environ | {"HMMSEG_CACHE": str(cache_directory)})


def test_stored_tables_match_current_table_version(tmp_path, monkeypatch):
    assert STORED_DIRECTORY.exists(), __doc__
    monkeypatch.setenv("HMMSEG_CACHE", str(tmp_path / "stored"))
    for path in STORED_DIRECTORY.iterdir():
        table = lzma.decompress(path.read_bytes())
        fingerprint, kind = path.stem.split("-")
        load_or_compile_table(fingerprint, kind, lambda table=table: table)
    assert run_script(tmp_path / "stored") == run_script(tmp_path / "new"), (
        "increment TABLE_VERSION"
    )
    # The script must have used the stored tables, and compiled no others.
    assert len([*tmp_path.glob("stored/*")]) == len([*STORED_DIRECTORY.iterdir()])


if __name__ == "__main__":
    for directory in TEST_DIRECTORY.glob("tables-*"):
        shutil.rmtree(directory)
    STORED_DIRECTORY.mkdir()
    with tempfile.TemporaryDirectory() as cache_directory:
        run_script(cache_directory)
        for path in Path(cache_directory).iterdir():
            fingerprint, kind, *_ = path.name.split("-")
            table = path.read_bytes()[:-4]  # without its checksum
            (STORED_DIRECTORY / f"{fingerprint}-{kind}.xz").write_bytes(lzma.compress(table))
