"""Expansion of `*`, `?` and `~` in file names, which Windows shells leave to the program.

Click's own expansion is disabled, because it applies to every argument, including a delimiter, a
regular expression or the text to explain.
"""

import copy
import glob
from pathlib import Path
from typing import Any

import click

_OFFICE_LOCK_PREFIX = "~$"  # of the hidden lock file that Excel creates beside an open workbook


def add_wildcard_expansion(command: click.Command) -> click.Command:
    """Return a copy of `command` that expands the value of each `click.Path` parameter."""

    def invoke_with_expanded_paths(**values: Any) -> Any:
        for parameter in command.params:
            if isinstance(parameter.type, click.Path) and parameter.name in values:
                values[parameter.name] = _expand_value(parameter, values[parameter.name])
        assert command.callback
        return command.callback(**values)

    expanding_command = copy.copy(command)
    expanding_command.callback = invoke_with_expanded_paths
    return expanding_command


def _expand_value(
    parameter: click.Parameter, value: str | tuple[str, ...] | None
) -> str | tuple[str, ...] | None:
    """Expand the path or paths given for `parameter`.

    A multi-valued parameter receives every match. A single positional argument must not match
    more than one file. In a single-valued option, only `~` is expanded.
    """
    if value is None:
        return None
    if isinstance(value, tuple):
        return tuple(path for pattern in value for path in _expand_pattern(pattern))
    if isinstance(parameter, click.Option):
        # The option may name an output, and a wildcard must never select a file to overwrite.
        return _expand_home(value)
    paths = _expand_pattern(value)
    if len(paths) > 1:
        raise click.BadParameter(f"{value} matches several files; name one", param=parameter)
    return paths[0]


def _expand_pattern(pattern: str) -> list[str]:
    """Return the sorted paths that match `pattern`, or the pattern itself if none does."""
    pattern = _expand_home(pattern)
    if "*" not in pattern and "?" not in pattern:
        return [pattern]
    escaped_pattern = pattern.replace("[", "[[]")  # brackets are literal on Windows
    matches = glob.glob(escaped_pattern, recursive=True)  # noqa: PTH207
    paths = [path for path in matches if not Path(path).name.startswith(_OFFICE_LOCK_PREFIX)]
    return sorted(paths) or [pattern]


def _expand_home(path: str) -> str:
    """Replace a leading `~` component of `path` with the user's home directory."""
    return str(Path(path).expanduser()) if path.startswith(("~/", "~\\")) else path
