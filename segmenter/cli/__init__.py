"""The `hmmseg` command.

Each subcommand is the click command `run_command` in the module of the same name. It only parses
arguments, calls the library and prints. The command reference is generated from the docstrings
and option help of these commands.
"""

import atexit
import errno
import gc
import importlib
import io
import os
import signal
import sys
from typing import Any, NoReturn

import click

from segmenter.cli.wildcards import add_wildcard_expansion
from segmenter.errors import InputError
from segmenter.version import __version__

_COMMAND_NAMES = (
    "cut",
    "keywords",
    "count",
    "train",
    "eval",
    "info",
    "explain",
    "adapt",
    "discover",
    "warm",
)
_SIGNAL_EXIT_STATUS_BASE = 128  # shells report termination by signal N as status 128 + N


class _LazyCommandGroup(click.Group):
    """A group that imports only the requested subcommand, and reports errors in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of the subcommands, in the order that `--help` lists them."""
        return list(_COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return the subcommand `cmd_name`, or return None if there is none."""
        if cmd_name not in _COMMAND_NAMES:
            return None
        command = importlib.import_module(f"{__name__}.{cmd_name}").run_command
        return add_wildcard_expansion(command) if sys.platform == "win32" else command

    def invoke(self, ctx: click.Context) -> Any:
        """Run the subcommand, converting input, I/O and memory errors to `ClickException`."""
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            # Errors on named files carry a filename, so one without it comes from standard output.
            if error.filename is None and sys.stdout is not None:
                _discard_stdout()
            if _is_closed_pipe(error):
                ctx.exit(0)  # the reader has stopped early, as `head` does
            raise click.ClickException(f"{error.filename or 'output'}: {error.strerror}") from error
        except MemoryError as error:
            raise click.ClickException("out of memory; try a smaller input or model") from error


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hmmseg")
def hmmseg() -> None:
    """Segment Chinese text into words, with a trainable hidden Markov model.

    Input files may be UTF-8, UTF-16, UTF-32, GBK, GB18030 or Big5, and may be gzipped. The file
    name - means standard input. Output is UTF-8.

    The exit status is 0 on success, 1 for invalid input or an I/O error, and 2 for invalid usage.

    \b
    Examples:
      echo 我是电视台的程序员 | hmmseg cut
      hmmseg cut --help
    """


def main() -> None:
    """Configure the standard streams and signal handlers, then run `hmmseg` on `sys.argv`."""
    if sys.stderr is None:  # standard error is closed, so discard the messages
        sys.stderr = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Text reports use LF on Windows too, like the output that is written as bytes.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    _install_signal_handlers()
    atexit.register(gc.freeze)  # a garbage collection at exit would take 10% of a short run
    hmmseg(prog_name="hmmseg", windows_expand_args=False)


def _discard_stdout() -> None:
    """Redirect a failed standard output to the null device, so that the flush at exit succeeds."""
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, sys.stdout.fileno())
    os.close(null_descriptor)


def _is_closed_pipe(error: OSError) -> bool:
    """Return whether `error` is a write to a closed pipe, which Windows reports as EINVAL."""
    is_invalid_write = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid_write)


def _install_signal_handlers() -> None:
    """Make SIGTERM and SIGHUP raise `SystemExit`, so that a partly written file is removed."""
    for name in ("SIGTERM", "SIGHUP"):
        signal_number = getattr(signal, name, None)  # Windows has no SIGHUP
        # An ignored signal, such as SIGHUP under nohup, must stay ignored.
        if signal_number and signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, _exit_on_signal)


def _exit_on_signal(signal_number: int, _frame: object) -> NoReturn:
    sys.exit(_SIGNAL_EXIT_STATUS_BASE + signal_number)
