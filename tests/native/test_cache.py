import os
import random
import stat
import subprocess
import sys

import pytest
import regex
from helpers import HMMSEG_COMMAND, get_cli_output

import segmenter
from segmenter import Segmenter
from segmenter.model.loader import CompiledModel
from segmenter.native.cache import get_cache_directory

TEXT = "研究生在电视台研究生命的起源。"
NOBODY_UID = 65534

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX permissions")


@pytest.fixture
def cache_directory(model, working_directory, monkeypatch):
    model.save("model.json")
    monkeypatch.setenv("HMMSEG_CACHE", str(working_directory / "cache"))
    return working_directory / "cache"


def flip_bit(data, offset):
    """Return a copy of `data` with one bit inverted in the byte at `offset`."""
    damaged = bytearray(data)
    damaged[offset] ^= 1 << (offset % 8)
    return damaged


def test_cached_table_is_loaded_without_compiling(cache_directory, monkeypatch):
    expected = Segmenter("model.json").cut(TEXT)
    monkeypatch.setattr(CompiledModel, "_compile", None)
    monkeypatch.delattr(CompiledModel, "model")
    assert Segmenter("model.json").cut(TEXT) == expected


def test_damaged_table_is_recompiled(cache_directory):
    expected = Segmenter("model.json").nbest(TEXT)
    [path] = cache_directory.iterdir()
    intact, rng = path.read_bytes(), random.Random(0)
    offsets = [*range(0, 64, 8), *(rng.randrange(len(intact)) for _ in range(20))]
    flipped = (flip_bit(intact, offset) for offset in offsets)
    for damaged in [b"", intact[:-1], intact[:99], bytes(len(intact)), intact + b"\0", *flipped]:
        path.write_bytes(damaged)
        assert Segmenter("model.json").nbest(TEXT) == expected
        assert path.read_bytes() == intact


def test_table_of_another_model_is_rejected(cache_directory):
    other = segmenter.train(["研 究 生 在 电 视 台"])
    other.save("other.json")
    expected = Segmenter("model.json").cut(TEXT)
    [model_table] = cache_directory.iterdir()
    assert Segmenter("other.json").cut(TEXT) != expected
    [other_table] = set(cache_directory.iterdir()) - {model_table}
    other_table.replace(model_table)
    assert Segmenter("model.json").cut(TEXT) == expected


def test_cache_evicts_tables_beyond_limit(cache_directory):
    for sentence_count in range(1, 16):
        segmenter.train(["我 爱 你"] * sentence_count).save("model.json")
        Segmenter("model.json")
    assert len(list(cache_directory.iterdir())) == 12


def test_cache_is_optional_when_home_is_unwritable(cache_directory, model):
    # HOME is set to a regular file, because permissions would not stop root.
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment["HOME"] = environment["LOCALAPPDATA"] = str(cache_directory.with_name("model.json"))
    words = get_cli_output("cut", "-m", "model.json", stdin=TEXT, env=environment).split()
    assert words == Segmenter(model).cut(TEXT)


def test_cache_supports_concurrent_first_starts(cache_directory, model):
    cache_directory.with_name("in.txt").write_text(TEXT, "utf-8")
    command = [*HMMSEG_COMMAND, "cut", "-m", "model.json", "in.txt"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(8)]
    expected = Segmenter(model).cut(TEXT)
    for process in processes:
        assert process.communicate()[0].decode().split() == expected
    assert len(list(cache_directory.iterdir())) == 1


def test_cache_eviction_ignores_unrelated_files(cache_directory):
    cache_directory.mkdir()
    unrelated_paths = [cache_directory / f"prices-{n}.table" for n in range(20)]
    for path in unrelated_paths:
        path.touch()
    Segmenter("model.json")
    assert all(path.exists() for path in unrelated_paths)


def test_table_is_recompiled_after_regex_upgrade(cache_directory, monkeypatch):
    Segmenter("model.json")
    monkeypatch.setattr(regex, "__version__", "3000.1.1")
    Segmenter("model.json")
    assert len(list(cache_directory.iterdir())) == 2


def test_loaded_table_survives_file_truncation(cache_directory, model):
    Segmenter("model.json")
    [path] = cache_directory.iterdir()
    code = "import os, sys, segmenter; instance = segmenter.Segmenter('model.json');"
    code += f"os.truncate(sys.argv[1], 0); print(len(instance.cut({TEXT!a})))"
    word_count = subprocess.check_output([sys.executable, "-c", code, path])
    assert int(word_count) == len(Segmenter(model).cut(TEXT))


@posix_only
def test_table_is_private_in_world_readable_directory(cache_directory):
    cache_directory.mkdir(0o755)
    Segmenter("model.json")
    [path] = cache_directory.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix_only
@pytest.mark.parametrize("fault", ["group-writable", "world-writable", "owner", "symlink", "fifo"])
def test_untrusted_table_is_replaced(cache_directory, fault):
    Segmenter("model.json")
    [path], original_link = cache_directory.iterdir(), cache_directory.with_name("original_link")
    os.link(path, original_link)  # identifies the original file after a replacement
    if fault == "owner":
        if os.geteuid() != 0:
            pytest.skip("only root can change a file's owner")
        os.chown(path, NOBODY_UID, -1)
    elif fault == "symlink":
        path.unlink()
        path.symlink_to(original_link)
    elif fault == "fifo":
        path.unlink()
        os.mkfifo(path)
    else:
        path.chmod(0o664 if fault == "group-writable" else 0o646)
    Segmenter("model.json")
    assert not path.samefile(original_link)
    assert (path.lstat().st_uid, path.lstat().st_mode) == (os.geteuid(), stat.S_IFREG | 0o600)


@posix_only
def test_tables_are_compiled_without_home_directory(model, working_directory, monkeypatch):
    model.save("model.json")
    for name in ("HMMSEG_CACHE", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)  # no user has an entry
    assert Segmenter("model.json").cut(TEXT) == Segmenter(model).cut(TEXT)
    assert [path.name for path in working_directory.iterdir()] == ["model.json"]
    with pytest.raises(segmenter.InputError, match="no home directory; set HMMSEG_CACHE"):
        get_cache_directory()
