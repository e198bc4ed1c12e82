"""Callbacks that pass warnings and bad lines to the caller, since the library never prints."""

from collections.abc import Callable
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.files import OnBadLine


class InputWarning(NamedTuple):
    """A non-fatal problem in a file."""

    name: str  # the file's display name
    message: str  # identical for every affected line, so that the caller can count repetitions
    line_number: int | None = None  # 1-based; None if the warning applies to the whole file


OnWarning = Callable[[InputWarning], None]


class Reporter(NamedTuple):
    """The caller's callbacks, bound to the display name of one file or sheet."""

    name: str
    on_bad_line: OnBadLine
    on_warning: OnWarning

    def report_bad_line(self, line_number: int, message: str) -> None:
        """Pass an `InputError` for `line_number` to `on_bad_line`, which may raise it."""
        self.on_bad_line(InputError(f"{self.name}, line {line_number}: {message}"))

    def report_warning(self, line_number: int | None, message: str) -> None:
        """Pass a warning about `line_number` to `on_warning`. None stands for the whole file."""
        self.on_warning(InputWarning(self.name, message, line_number))
