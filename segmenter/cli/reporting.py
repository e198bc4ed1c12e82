"""What a command reports on standard error while it reads: progress, warnings and bad lines."""

import contextlib
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from segmenter.errors import InputError
from segmenter.files import OnBadLine, raise_error
from segmenter.files.diagnostics import InputWarning, OnWarning
from segmenter.files.text import STANDARD_INPUT

Item = TypeVar("Item")

_PROGRESS_BAR_DELAY_SECONDS = 0.2  # shorter work shows no bar


def ignore_report(_report: object) -> None:
    """Discard a warning, an error or a byte count."""


def get_file_size(path: str) -> int:
    """Return the size in bytes of the regular file at `path`, or 0 if there is none."""
    return Path(path).stat().st_size if Path(path).is_file() else 0


def is_stream(path: str) -> bool:
    """Return whether `path` is standard input, a pipe or a device, which can be read only once."""
    return path == STANDARD_INPUT or (Path(path).exists() and not Path(path).is_file())


@contextlib.contextmanager
def handle_bad_lines(*, skip: bool) -> Iterator[OnBadLine]:
    """Yield a callback for the error of each bad line.

    With `skip`, it counts the errors, and the count is printed on exit with the first error.
    Otherwise it raises the error.
    """
    lock = threading.Lock()  # `cut` parses records on several threads
    error_count = 0
    first_error: InputError | None = None

    def record_error(error: InputError) -> None:
        nonlocal error_count, first_error
        with lock:
            error_count += 1
            first_error = first_error or error

    try:
        yield record_error if skip else raise_error
    finally:
        if error_count:
            summary = "1 bad line:" if error_count == 1 else f"{error_count:,} bad lines, such as"
            click.echo(f"Skipped {summary} {first_error}", err=True)


@contextlib.contextmanager
def collect_warnings() -> Iterator[OnWarning]:
    """Yield a callback for warnings. On exit, print each distinct one once, with its count."""
    # Both are keyed by the file name and the message.
    counts = Counter[tuple[str, str]]()
    first_line_numbers: dict[tuple[str, str], int | None] = {}

    def record_warning(warning: InputWarning) -> None:
        file_name, message, line_number = warning
        counts[file_name, message] += 1
        first_line_numbers.setdefault((file_name, message), line_number)

    yield record_warning
    for (file_name, message), line_number in first_line_numbers.items():
        location = file_name
        if line_number:
            location += f", line {line_number}"
            if repeat_count := counts[file_name, message] - 1:
                location += f" (and {repeat_count:,} more)"
        click.echo(f"Warning: {location}: {message}", err=True)


@contextlib.contextmanager
def track_bytes_read(
    paths: Sequence[str], *, show_progress: bool = True
) -> Iterator[Callable[[int], object]]:
    """Yield a callback that advances a progress bar by a number of bytes read from `paths`.

    The bar is shown only if `show_progress` is true, standard error is a terminal, and the user
    is not typing the input.
    """
    is_interactive = STANDARD_INPUT in paths and sys.stdin is not None and sys.stdin.isatty()
    if not show_progress or not sys.stderr.isatty() or is_interactive:
        yield ignore_report
        return
    total_size = None if any(map(is_stream, paths)) else sum(map(get_file_size, paths))
    with _make_progress_bar(total=total_size, desc="reading", unit="B", unit_scale=True) as bar:
        yield bar.update


def track_progress(items: Iterable[Item], /, desc: str) -> Iterable[Item]:
    """Wrap `items` in a progress bar labelled `desc`, if standard error is a terminal."""
    return _make_progress_bar(iterable=items, desc=desc) if sys.stderr.isatty() else items


def _make_progress_bar(**tqdm_options: Any) -> Any:
    """Return a tqdm bar that appears only after a delay, and is erased when it finishes."""
    from tqdm import tqdm

    return tqdm(delay=_PROGRESS_BAR_DELAY_SECONDS, leave=False, **tqdm_options)
