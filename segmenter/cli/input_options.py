"""The options that control how a command reads raw text."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click

from segmenter.cli import options


class InputOptions(NamedTuple):
    """The values of the options that `add_input_options` adds."""

    encoding: str | None
    skip_bad_lines: bool
    skip_bad_files: bool = False
    field: str | None = None
    sheets: Sequence[str] = ()
    unwrap: bool | None = None  # None leaves it to the file and the command
    exclude_patterns: Sequence[str] = ()


_unwrap = click.option(
    "--unwrap/--no-unwrap",
    default=None,
    help="Join hard-wrapped lines and remove the single spaces that OCR leaves between Chinese "
    "characters, or keep every line. Default: join the lines of a PDF, and those of any file that "
    "is plainly wrapped at one width; `hmmseg cut` keeps the lines of a text file.",
)
_exclude_patterns = click.option(
    "--exclude-pattern",
    "exclude_patterns",
    multiple=True,
    metavar="REGEX",
    help="Remove each match of this regular expression from each line, such as a sticker or a "
    "speaker's name. No word spans a removed match. Repeatable.",
)
_skip_bad_files = click.option(
    "--skip-bad-files",
    is_flag=True,
    help="Report each file that is damaged, encrypted, scanned or unreadable, and continue "
    "without it, instead of stopping with an error.",
)


def add_input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option to `command` for each field of `InputOptions`.

    `command` receives their values as the one argument `input_options`.
    """

    @options.field
    @options.sheets
    @_unwrap
    @_exclude_patterns
    @options.encoding
    @options.skip_bad_lines
    @_skip_bad_files
    @functools.wraps(command)
    def invoke_command(**values: Any) -> None:
        input_options = InputOptions(*map(values.pop, InputOptions._fields))
        if input_options.sheets and input_options.field is None:
            raise click.UsageError("--sheet requires --field")
        command(input_options=input_options, **values)

    return invoke_command
