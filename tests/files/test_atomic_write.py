import errno
import os
import re
import sys
from pathlib import Path

import pytest

from segmenter.files.atomic_write import open_atomic


def test_open_atomic_keeps_existing_file_on_failure(working_directory):
    path = working_directory / "out"
    path.write_text("old")

    def write_and_interrupt():
        with open_atomic(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert [(p, p.read_text()) for p in working_directory.iterdir()] == [(path, "old")]


def test_open_atomic_keeps_output_when_rename_is_denied(working_directory, monkeypatch):
    def deny_replace(source, _target):
        raise PermissionError(errno.EACCES, "Access is denied", str(source))

    monkeypatch.setattr(Path, "replace", deny_replace)
    with pytest.raises(PermissionError) as error_info, open_atomic("out.csv") as file:
        file.write(b"new")
    [fallback_path] = working_directory.iterdir()
    assert (fallback_path.suffix, fallback_path.read_text()) == (".csv", "new")
    assert re.search(f"the result is in .*{fallback_path.name}", error_info.value.strerror)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and permissions")
def test_open_atomic_preserves_symlink_and_mode(working_directory):
    path, link = working_directory / "out", working_directory / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with open_atomic(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can chown")
def test_open_atomic_preserves_owner(working_directory):
    path = working_directory / "out"
    path.touch()
    os.chown(path, 1234, 5678)
    with open_atomic(path) as file:
        file.write(b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
