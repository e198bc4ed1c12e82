"""Expansion of a directory argument into the supported files below it."""

import os
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from segmenter.errors import InputError
from segmenter.files.atomic_write import get_format_suffix
from segmenter.files.text import DOCUMENT_SUFFIXES

_TEXT_SUFFIXES = (".txt", ".md")
_RECORD_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xls", ".ods")
# Hidden files, and the lock file that Office creates beside an open document.
_IGNORED_PREFIXES = (".", "~$")
_MAX_SUFFIXES_SHOWN = 5

FileId = tuple[int, int]  # a device and an inode


def find_supported_files(
    directory: str,
    *,
    has_records: bool,
    excluded_paths: Collection[str | None],
    on_error: Callable[[OSError], object],
) -> tuple[list[Path], str | None]:
    """Return the supported files below `directory`, sorted, and a notice about any others.

    Tables and JSON Lines are supported if `has_records`; otherwise text and documents are.
    `excluded_paths` and the target of standard output are ignored. `on_error` receives the error
    for each unreadable directory. Raise `InputError` if no file is supported.
    """
    excluded_ids = _get_excluded_ids(excluded_paths)
    suffixes = _RECORD_SUFFIXES if has_records else _TEXT_SUFFIXES + DOCUMENT_SUFFIXES
    supported_paths, other_paths = [], []
    for path in _walk_directory(directory, on_error):
        file_id = _get_file_id(path)
        if file_id in excluded_ids:
            continue
        # Opening a pipe would block. A broken link is kept, so that reading it reports an error.
        is_readable = path.is_file() or file_id is None
        if is_readable and get_format_suffix(path) in suffixes:
            supported_paths.append(path)
        else:
            other_paths.append(path)
    if not supported_paths:
        expected = " ".join(suffixes) + ("" if has_records else ", or tables with --field")
        raise InputError(f"{directory}: has no supported files; expected {expected}")
    return sorted(supported_paths), _describe_other_files(directory, other_paths)


def _walk_directory(directory: str, on_error: Callable[[OSError], object]) -> Iterator[Path]:
    """Yield the visible files below `directory`. A linked directory is entered only once."""
    root = Path(directory).resolve()
    visited_paths = {root}
    for parent, child_names, file_names in os.walk(directory, onerror=on_error, followlinks=True):
        unvisited_names = []
        for name in sorted(child_names):
            child = Path(parent, name)
            target = child.resolve()
            # The walk reaches a target below `root` by itself, and one above it is a loop.
            is_redundant_link = child.is_symlink() and (
                target.is_relative_to(root) or root.is_relative_to(target)
            )
            if not (name.startswith(".") or is_redundant_link or target in visited_paths):
                visited_paths.add(target)
                unvisited_names.append(name)
        child_names[:] = unvisited_names
        yield from (
            Path(parent, name) for name in file_names if not name.startswith(_IGNORED_PREFIXES)
        )


def _describe_other_files(directory: str, paths: list[Path]) -> str | None:
    """Return a notice that the unsupported `paths` were skipped, or None if there are none."""
    if not paths:
        return None
    suffixes = sorted({path.suffix.lower() or "no extension" for path in paths})
    if len(suffixes) > _MAX_SUFFIXES_SHOWN:
        suffixes[_MAX_SUFFIXES_SHOWN:] = ["..."]
    subject = "1 other file" if len(paths) == 1 else f"{len(paths):,} other files"
    return f"Skipped {subject} in {directory} ({', '.join(suffixes)})"


def _get_excluded_ids(paths: Collection[str | None]) -> set[FileId]:
    """Return the IDs of the existing `paths` and of standard output."""
    files: list[Path | int] = [Path(path) for path in paths if path]
    if sys.stdout is not None:
        files.append(sys.stdout.fileno())
    return set(filter(None, map(_get_file_id, files)))


def _get_file_id(file: Path | int) -> FileId | None:
    """Return the ID of a path or an open descriptor, or None if it is inaccessible."""
    try:
        status = os.fstat(file) if isinstance(file, int) else file.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
