"""Writing a command's results to standard output, to a file, or as a model."""

import contextlib
import gzip
import re
import shlex
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import click

from segmenter.bundled import MODEL_PATH
from segmenter.errors import InputError
from segmenter.files.atomic_write import check_not_input, get_format_suffix, is_gzip, open_atomic
from segmenter.files.text import STANDARD_INPUT
from segmenter.model.source import BUNDLED_NAME

if TYPE_CHECKING:
    from segmenter.model.model import Model

STANDARD_OUTPUT = "-"
HTML_SUFFIXES = (".html", ".htm")

_STDIN_DESCRIPTOR = 0
_STDOUT_DESCRIPTOR = 1
_GZIP_LEVEL = 6  # the gzip program's default; Python's 9 is much slower and saves little
_TABULAR_SUFFIXES = (".csv", ".tsv", ".jsonl", ".xlsx")
_MODEL_SUFFIXES = (".json",)
# The suffixes that promise a file format. Any other, such as .txt or .seg, suits every output.
_FORMAT_SUFFIX = re.compile(
    r"""\.(?:
      [ct]sv | json[l5]? | ndjson | conllu | x?html? | xml | ya?ml | toml             # text
    | xl[st][xmb]? | f?od[stp] | et | numbers                                         # workbooks
    | doc[xm]? | pptx? | wps | pages | rtf | pdf | epub                               # documents
    | parquet | pq | arrow | feather | ipc | orc | avro | h5 | hdf5? | np[yz] | mat   # data
    | pkl | pickle | joblib | msgpack | bson | dta | sav | sas7bdat | rds | rdata
    | db | sqlite3? | duckdb | sql | dbf | mdb | accdb                                # databases
    | onnx | pth? | safetensors                                                       # models
    | png | jpe?g | gif | svg | webp | bmp | tiff?                                    # images
    | zip | 7z | rar | tar | t?gz | bz2 | xz | lzma | zstd? | lz4 | br                # archives
    )""",
    re.VERBOSE,
)


def print_result(text: str) -> None:
    """Print `text` to standard output, or raise `InputError` if that is closed."""
    _require_open_stdout()
    click.echo(text)


def write_and_flush(output: BinaryIO, data: bytes) -> None:
    """Write `data` to `output` at once, because a co-process may wait for it to send more input."""
    output.write(data)
    output.flush()


@contextlib.contextmanager
def open_output(
    path: str | None,
    input_paths: Iterable[str | None],
    *,
    is_tabular: bool = False,
    text_suffixes: Collection[str] = (),
) -> Iterator[BinaryIO]:
    """Yield a binary stream to `path`, or to standard output if `path` is None or "-".

    A path that ends in .gz is compressed. The output must not be one of `input_paths`. If its
    suffix promises a format, that must be a table format if `is_tabular`, and otherwise one of
    `text_suffixes`. Call this before long work, so that an unwritable path fails immediately.
    """
    _validate_output_format(path or "", _TABULAR_SUFFIXES if is_tabular else text_suffixes)
    with _open_uncompressed(path or STANDARD_OUTPUT, input_paths) as file:
        if path and is_gzip(path):
            # Omitting the name and time from the gzip header makes the bytes reproducible.
            with gzip.GzipFile(
                filename="", mode="wb", compresslevel=_GZIP_LEVEL, fileobj=file, mtime=0
            ) as gzip_file:
                yield cast(BinaryIO, gzip_file)
        else:
            yield file


@contextlib.contextmanager
def open_model_output(
    path: str, input_paths: Iterable[str | None]
) -> Iterator[Callable[["Model"], None]]:
    """Yield a function that saves a model to `path`, which must not be one of `input_paths`.

    On exit, print a summary of the model and the command that uses it.
    """
    from segmenter.model.description import summarize_model

    if path == STANDARD_OUTPUT:
        raise click.UsageError(f"--output must name a file for the model, got {path!r}")
    _validate_output_format(path, _MODEL_SUFFIXES)
    summary = ""

    def save_model(model: "Model") -> None:
        nonlocal summary
        file.write(model.to_bytes(compress=is_gzip(path)))
        summary = summarize_model(model)

    with _open_uncompressed(path, input_paths) as file:
        yield save_model
    # `-m bundled` would select the bundled model, not a file of that name.
    model_argument = _quote_path(f"./{path}" if path == BUNDLED_NAME else path)
    click.echo(f"Saved {path}: {summary}.")
    click.echo(f"Cut with it:\n  {_get_program_command()} cut -m {model_argument}")


@contextlib.contextmanager
def _open_uncompressed(path: str, input_paths: Iterable[str | None]) -> Iterator[BinaryIO]:
    """Validate `path`, and yield standard output or a file that replaces `path` atomically."""
    reserved_names: dict[str, Path | int] = {
        STANDARD_INPUT: _STDIN_DESCRIPTOR,
        BUNDLED_NAME: MODEL_PATH,
    }
    sources = [reserved_names.get(name, name) for name in input_paths if name]
    if path == STANDARD_OUTPUT:
        _require_open_stdout()
        check_not_input(_STDOUT_DESCRIPTOR, sources)  # `hmmseg cut a >> a` would never end
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        check_not_input(path, sources)
        with open_atomic(path) as file:
            yield file


def _validate_output_format(path: str, allowed_suffixes: Collection[str]) -> None:
    """Raise `InputError` if the suffix of `path` promises a format not in `allowed_suffixes`."""
    suffix = get_format_suffix(path)
    if suffix == ".xlsx" and is_gzip(path):
        raise InputError(f"{path}: cannot write that format; .xlsx is already compressed, omit .gz")
    if suffix in allowed_suffixes or not _FORMAT_SUFFIX.fullmatch(suffix):
        return
    if allowed_suffixes == _MODEL_SUFFIXES:
        remedy = "a model is JSON, so use the suffix .json or .json.gz"
    else:
        remedy = f"use the suffix {' or '.join(['.txt', *allowed_suffixes])}"
        if suffix in _TABULAR_SUFFIXES:
            remedy += f"; {suffix} is for lists and for records read with --field"
    raise InputError(f"{path}: cannot write that format; {remedy}")


def _require_open_stdout() -> None:
    if sys.stdout is None:
        raise InputError("standard output is closed; redirect it to a file or a pipe")


def _quote_path(path: str) -> str:
    """Quote `path` for this platform's shell."""
    if sys.platform == "win32":
        # No escaping is needed, because a Windows file name cannot contain a quotation mark.
        return path if re.fullmatch(r"[\w.:\\/-]+", path) else f'"{path}"'
    return shlex.quote(path)


def _get_program_command() -> str:
    """Return the shell command that starts this program, even if `hmmseg` is not on PATH."""
    import shutil

    program_path = Path(sys.argv[0])
    if shutil.which("hmmseg") and program_path.stem == "hmmseg":
        return "hmmseg"
    if program_path.name == "__main__.py":
        return f"{_quote_path(sys.executable)} -m segmenter"
    return _quote_path(sys.argv[0])
