"""Store compiled tables in the user's cache directory, so that later processes only read them.

The cache is optional: if it is missing, unwritable or corrupt, the table is compiled again.
A table reveals its corpus, so only its owner can read it until `share_tables` is called. The
kernels use a table's offsets unchecked, so a table that another user could have written is never
read.
"""

import contextlib
import os
import stat
import sys
import zlib
from collections.abc import Callable, Collection
from functools import partial
from io import BufferedReader
from pathlib import Path

import regex

from segmenter.concurrency import LOAD_LOCK
from segmenter.errors import InputError
from segmenter.native.buffers import allocate_huge_pages, release_freed_memory
from segmenter.version import __version__

TABLE_VERSION = 10  # increment on any change to compiled tables or to the prebuilt files
ROOT_UID = 0  # every user trusts the tables that this user owns
_MAX_CACHED_TABLES = 12  # a table is tens of megabytes, and each retraining adds one
_TABLE_GLOB = "[0-9a-f]" * 64 + "-*.table"  # strict, since the directory may hold unrelated files
_CHECKSUM_BYTES = 4
_PRIVATE_DIRECTORY_MODE = 0o700
_PRIVATE_FILE_MODE = 0o600
_SHARED_FILE_MODE = 0o644
_NON_OWNER_WRITE_BITS = stat.S_IWGRP | stat.S_IWOTH
_NON_OWNER_ACCESS_BITS = stat.S_IRWXG | stat.S_IRWXO


def get_cache_directory() -> Path:
    """Return `HMMSEG_CACHE`, or else the platform's cache directory. It may not exist.

    Raise `InputError` if there is neither, as for a container's user without a home directory.
    """
    if configured_directory := os.environ.get("HMMSEG_CACHE"):
        return Path(configured_directory)
    with LOAD_LOCK:
        import platformdirs  # imported lazily: starting with the prebuilt table does not need it

    # Without a home directory, platformdirs raises, or in older releases leaves "~" unexpanded.
    with contextlib.suppress(RuntimeError):
        return Path(platformdirs.user_cache_dir("hmmseg", appauthor=False)).expanduser()
    raise InputError("this user has no home directory; set HMMSEG_CACHE to a cache directory")


def get_table_path(fingerprint: str, kind: str) -> Path:
    """Return the cache path of a table.

    `fingerprint` is the SHA-256 of its source file, and `kind` is its type, such as "tags".
    """
    # A table stores character classes, which depend on the regex package's Unicode data.
    versions = f"{__version__}-{TABLE_VERSION}-{regex.__version__}"
    return get_cache_directory() / f"{fingerprint}-{kind}-{versions}.table"


def load_or_compile_table(
    fingerprint: str, kind: str, compile_table: Callable[[], memoryview]
) -> memoryview:
    """Return the cached table for `fingerprint` and `kind`, or cache `compile_table()`."""
    with contextlib.suppress(OSError, ValueError):
        return _read_table(get_table_path(fingerprint, kind))
    with LOAD_LOCK:
        table = compile_table()
        release_freed_memory()
    with contextlib.suppress(OSError, InputError):
        path = get_table_path(fingerprint, kind)
        _write_table(path, table)
        _evict_tables(path.parent)
    return table


def diagnose_cached_table(path: Path) -> str | None:
    """Return the reason why this user cannot load the table at `path`, or None if it loads."""
    try:
        _read_table(path)
    except PermissionError:
        return f"this user cannot read the table in {path.parent}"
    except OSError:
        return f"the table is not in {path.parent}"
    except ValueError as error:
        return str(error)
    return None


def share_tables(table_paths: Collection[Path]) -> None:
    """Make the cached tables at `table_paths` readable by every user.

    Raise `InputError` if other users cannot reach the cache directory, or if opening it to them
    would expose any other file.
    """
    directory = get_cache_directory()
    for parent in directory.resolve().parents:
        if not parent.stat().st_mode & stat.S_IXOTH:
            raise InputError(
                f"{parent}: other users cannot enter this directory; "
                "set HMMSEG_CACHE to a directory outside it"
            )
    mode = stat.S_IMODE(directory.stat().st_mode)
    if not mode & stat.S_IXOTH:
        other_paths = set(directory.iterdir()).difference(table_paths)
        if any(path.lstat().st_mode & _NON_OWNER_ACCESS_BITS for path in other_paths):
            raise InputError(
                f"{directory}: this directory keeps other files private; "
                "set HMMSEG_CACHE to a dedicated directory"
            )
        directory.chmod(mode | stat.S_IXGRP | stat.S_IXOTH)
    for path in table_paths:
        with _open_trusted_file(path) as file:
            os.fchmod(file.fileno(), _SHARED_FILE_MODE)


def _read_table(path: Path) -> memoryview:
    """Read the table at `path`. Raise `ValueError` if it is untrusted or fails its checksum.

    The file is not memory-mapped, because truncating a mapped file crashes the process.
    """
    with _open_trusted_file(path) as file:
        buffer = allocate_huge_pages(os.fstat(file.fileno()).st_size)
        file.readinto(buffer)
    table, checksum = buffer[:-_CHECKSUM_BYTES], buffer[-_CHECKSUM_BYTES:]
    if checksum != _compute_checksum(path, table):
        raise ValueError("the cached table is damaged")
    return table


def _open_trusted_file(path: Path) -> BufferedReader:
    """Open `path` for reading. Raise `ValueError` unless only this user or root can write it."""
    if sys.platform == "win32":  # the directory's access control list applies instead
        return path.open("rb")
    # Another user may have created `path` as a symbolic link, or as a FIFO that would block.
    extra_flags = os.O_NOFOLLOW | os.O_NONBLOCK
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | extra_flags))  # noqa: SIM115
    status = os.fstat(file.fileno())
    if status.st_uid not in (os.geteuid(), ROOT_UID) or status.st_mode & _NON_OWNER_WRITE_BITS:
        file.close()
        raise ValueError("another user could have written the cached table")
    return file


def _write_table(path: Path, table: memoryview) -> None:
    """Write `table` and its checksum to `path` atomically, as a private file.

    Unlike `files.atomic_write.open_atomic`, this follows no symbolic link and does not preserve
    the owner of an existing file.
    """
    path.parent.mkdir(mode=_PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
    temporary_path = path.with_name(f".hmmseg-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=_PRIVATE_FILE_MODE)) as file:
            file.write(table)
            file.write(_compute_checksum(path, table))
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _evict_tables(directory: Path) -> None:
    """Delete all but the _MAX_CACHED_TABLES most recently accessed tables in `directory`."""
    paths = sorted(directory.glob(_TABLE_GLOB), key=os.path.getatime, reverse=True)
    for path in paths[_MAX_CACHED_TABLES:]:
        path.unlink()


def _compute_checksum(path: Path, table: memoryview) -> bytes:
    """Return the CRC-32 of the file name and `table`, so that a renamed table also fails."""
    return zlib.crc32(table, zlib.crc32(path.name.encode())).to_bytes(_CHECKSUM_BYTES, "little")
