"""`hmmseg warm`, and the cache status that `hmmseg info` reports."""

import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import TAGGED_SENTENCES, get_cli_output, run_cli, run_cli_subprocess

import segmenter

requires_root = pytest.mark.skipif(
    sys.platform == "win32" or os.geteuid() != 0, reason="only root can share tables"
)
NOBODY_UID = 65534
# Compiling a table needs NumPy and msgspec, so blocking them makes any cache miss fail. The other
# modules are imported before seteuid, because Python itself may be installed in root's home.
CACHE_ONLY_SCRIPT = """import hashlib, os, sys, segmenter
import segmenter.extraction.keywords, segmenter.tagging.loader
sys.modules["numpy"] = sys.modules["msgspec"] = None
if sys.argv[1:]:
    os.seteuid(int(sys.argv[1]))
instance = segmenter.Segmenter("model.json")
instance.tag("他在研究")
instance.log_likelihood("他在研究")
"""


@pytest.fixture
def cache_directory(monkeypatch):
    """A cache path beside model.json. It is outside `tmp_path`, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as directory, monkeypatch.context() as patch:
        Path(directory).chmod(0o755)
        patch.chdir(directory)
        patch.setenv("HMMSEG_CACHE", str(Path(directory, "cache")))
        segmenter.train(TAGGED_SENTENCES, tags=True).save("model.json")
        Path("model.json").chmod(0o644)
        yield Path(directory, "cache")


def run_warm(*options, expected_status=0):
    """Run `hmmseg warm` on model.json, and return the `CompletedProcess`.

    It needs a subprocess: this process may already hold the bundled tables in memory, and would
    not write them to a new $HMMSEG_CACHE.
    """
    result = run_cli_subprocess("warm", "-m", "model.json", *options)
    assert result.returncode == expected_status, result.stderr
    assert len(result.stderr.splitlines()) == (1 if expected_status else 0)
    return result


def get_cache_status():
    lines = get_cli_output("info", "model.json").splitlines()
    [status_line] = [line for line in lines if line.startswith("cached")]
    return status_line.removeprefix("cached").strip()


def can_start_from_cache(uid=None, extra_code=""):
    command = [sys.executable, "-c", CACHE_ONLY_SCRIPT + extra_code]
    if uid is not None:
        command.append(str(uid))
    return subprocess.run(command, capture_output=True).returncode == 0


def test_warm_caches_every_table(cache_directory):
    assert get_cache_status().startswith("no")
    assert not can_start_from_cache()
    assert run_warm().stdout.startswith("5 tables")
    assert len(list(cache_directory.iterdir())) == 5
    assert get_cache_status() == f"yes, in {cache_directory}"
    assert can_start_from_cache(extra_code="instance.keywords('他在研究')")


def test_info_reports_damaged_table(cache_directory):
    segmenter.Segmenter("model.json")
    [table_path] = cache_directory.glob("*-cuts-*")
    table_path.write_bytes(b"not a table")
    assert "damaged" in get_cache_status()


def test_warm_fails_if_cache_directory_cannot_be_created(cache_directory):
    cache_directory.touch()
    assert "cannot store the tables" in run_warm(expected_status=1).stderr


def test_warm_shared_requires_cache_variable(cache_directory, monkeypatch):
    monkeypatch.delenv("HMMSEG_CACHE")
    assert run_cli("warm", "--shared").returncode == 2


@requires_root
def test_warm_shared_exposes_only_requested_tables(cache_directory):
    segmenter.train(["秘密 项目"]).save("private.json")
    segmenter.Segmenter("private.json")
    [private_table] = cache_directory.iterdir()
    run_warm()
    assert not can_start_from_cache(NOBODY_UID)
    run_warm("--shared")
    assert can_start_from_cache(NOBODY_UID)
    assert stat.S_IMODE(private_table.stat().st_mode) == 0o600


@requires_root
def test_warm_shared_rejects_directory_that_protects_other_files(cache_directory):
    cache_directory.mkdir(0o700)
    (cache_directory / "notes.txt").touch()
    (cache_directory / "notes.txt").chmod(0o644)
    assert "keeps other files private" in run_warm("--shared", expected_status=1).stderr
    assert stat.S_IMODE(cache_directory.stat().st_mode) == 0o700


@requires_root
def test_warm_shared_rejects_private_parent_directory(cache_directory):
    cache_directory.parent.chmod(0o700)
    assert "other users cannot enter" in run_warm("--shared", expected_status=1).stderr
