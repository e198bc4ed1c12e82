"""Write a file atomically, so that a failure leaves the existing file intact."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from segmenter.errors import InputError
from segmenter.files import StrPath

_DESCRIPTOR_DIRECTORY = "/dev/fd"  # has an entry for each file descriptor of this process
_UNCHANGED_ID = -1  # tells `os.chown` to keep the owner or the group
_ERROR_SHARING_VIOLATION = 32  # Windows' error code for a file that another process has open


@contextlib.contextmanager
def open_atomic(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a temporary file in the directory of `path`, and rename it to `path` on success.

    An existing file's owner and permissions are preserved, and a symbolic link is followed.
    Devices, pipes and open descriptors are written directly. The data is flushed to disk before
    the rename, and is kept under another name if the rename is denied.
    """
    # `Path` would drop the trailing separator, and so name a file.
    if os.path.split(path)[1] in ("", os.curdir, os.pardir):
        raise IsADirectoryError(errno.EISDIR, "names a directory; add a file name", str(path))
    existing_status = Path(path).stat() if Path(path).exists() else None
    if existing_status and (stream := _open_direct_stream(Path(path), existing_status)):
        with stream:
            yield stream
        return
    target_path = Path(os.path.realpath(path))
    if existing_status and sys.platform == "win32":
        _check_replaceable(path, target_path)
    temporary_path = target_path.with_name(f".hmmseg-{os.urandom(6).hex()}.tmp")
    try:
        with temporary_path.open("xb") as file:
            if existing_status:
                _copy_owner_and_mode(existing_status, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            temporary_path.replace(target_path)
        except PermissionError as error:
            fallback_path = target_path.with_name(f"new-{os.urandom(3).hex()}-{target_path.name}")
            temporary_path.rename(fallback_path)
            reason = (
                f"cannot be replaced, and may be open elsewhere; the result is in {fallback_path}"
            )
            raise PermissionError(errno.EACCES, reason, str(path)) from error
    except OSError as error:
        if error.filename in (None, str(temporary_path)):
            error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary_path.unlink()


def is_gzip(path: StrPath) -> bool:
    """Return whether the suffix of `path` requests gzip compression."""
    return Path(path).suffix.lower() == ".gz"


def get_format_suffix(path: StrPath) -> str:
    """Return the lowercase suffix of `path`, ignoring .gz: ".csv" for a.CSV and for a.csv.gz."""
    return Path(Path(path).stem if is_gzip(path) else path).suffix.lower()


def check_not_input(output: StrPath | int, inputs: Iterable[StrPath | int]) -> None:
    """Raise `InputError` if `output` is the same file as one of `inputs`, under any name.

    Each file is given as a path or as an open descriptor.
    """
    output_id = _get_file_id(output)
    if output_id and output_id in map(_get_file_id, inputs):
        name = "standard output" if isinstance(output, int) else output
        raise InputError(f"{name}: is also an input; write to another file")


def _check_replaceable(path: StrPath, target_path: Path) -> None:
    """Raise `PermissionError` for `path` if its resolved `target_path` is read-only or open.

    Windows cannot replace such a file, and failing early saves computing the output.
    """
    if not os.access(target_path, os.W_OK):
        raise PermissionError(errno.EACCES, "is read-only; write to another file", str(path))
    try:
        target_path.rename(target_path)  # a no-op that needs the same access as a replacement
    except PermissionError as error:
        if getattr(error, "winerror", None) == _ERROR_SHARING_VIOLATION:
            reason = "is open in another program, such as Excel; close it, or write to another file"
            raise PermissionError(errno.EACCES, reason, str(path)) from error
        raise


def _open_direct_stream(path: Path, status: os.stat_result) -> BinaryIO | None:
    """Open `path` if it is a device, a pipe or an open descriptor, which cannot be replaced.

    Return None for a regular file. `status` is the result of `path.stat()`.
    """
    if (descriptor := _resolve_descriptor(path)) is not None:
        # Reopening the path would truncate a log that the shell had opened with >>.
        return os.fdopen(os.dup(descriptor), "wb")
    return None if stat.S_ISREG(status.st_mode) else path.open("wb")


def _resolve_descriptor(path: Path) -> int | None:
    """Return the descriptor that an existing `path` such as /dev/stdout links to, or None."""
    while os.path.realpath(path.parent) != os.path.realpath(_DESCRIPTOR_DIRECTORY):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.name.isdecimal() else None


def _copy_owner_and_mode(status: os.stat_result, path: Path) -> None:
    """Give `path` the mode in `status` and, where permitted, its group and owner."""
    if sys.platform != "win32":
        # The group comes first: any of its members may set it, but only root may set the owner.
        with contextlib.suppress(OSError):
            os.chown(path, _UNCHANGED_ID, status.st_gid)
            os.chown(path, status.st_uid, _UNCHANGED_ID)
    path.chmod(stat.S_IMODE(status.st_mode))


def _get_file_id(file: StrPath | int) -> tuple[int, int] | None:
    """Return the device and inode of a path or descriptor, or None unless it is a regular file."""
    try:
        status = os.fstat(file) if isinstance(file, int) else Path(file).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
