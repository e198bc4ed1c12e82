"""Reading a command's raw text from files, documents and directories.

This also implements `--adapt`, which reads the input once before the command processes it.
"""

import contextlib
import copy
import csv
import json
import os
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from segmenter.api.engine import Engine
from segmenter.cli.directories import find_supported_files
from segmenter.cli.input_options import InputOptions
from segmenter.cli.reporting import (
    collect_warnings,
    get_file_size,
    handle_bad_lines,
    ignore_report,
    is_stream,
    track_bytes_read,
    track_progress,
)
from segmenter.cli.text_filters import (
    PatternRemover,
    join_into_blocks,
    unwrap_blocks,
    unwrap_blocks_if_wrapped,
    unwrap_text,
)
from segmenter.errors import InputError
from segmenter.files import StrPath, raise_error
from segmenter.files.atomic_write import get_format_suffix
from segmenter.files.diagnostics import InputWarning
from segmenter.files.encoding import resolve_codec
from segmenter.files.text import (
    MAX_LINE_LENGTH,
    STANDARD_INPUT,
    TextFile,
    get_display_name,
    is_document,
    is_spreadsheet,
    normalize_block,
    read_chunks,
)

if TYPE_CHECKING:
    from segmenter.cli.document_pool import DocumentResult
    from segmenter.files.records import Batch

_MAX_FIELD_NAMES_SHOWN = 20


class InputFile(NamedTuple):
    """One file that a command reads."""

    path: str
    name: str  # for messages; `path` may be that of a temporary copy
    label: str  # for results; relative to the directory that was given


class InputFiles:
    """A command's input files. `open_input_files` creates it, and documents the parameters.

    Attributes
    ----------
    is_collection : bool
        Whether there are several `paths` or a directory, so that results need file names.
    on_warning : callable
        Receives warnings, which are printed when the command ends.
    """

    def __init__(
        self,
        paths: Sequence[str],
        options: InputOptions,
        stack: contextlib.ExitStack,
        excluded_paths: Collection[str | None],
        jobs: int | None,
        preserves_lines: bool,
        show_progress: bool,
    ) -> None:
        if options.encoding:
            resolve_codec(options.encoding)  # an unknown name is no fault of any one file
        self._options, self._stack, self._jobs = options, stack, jobs
        self._preserves_lines, self._show_progress = preserves_lines, show_progress
        self._paths = paths
        self._on_bad_line = stack.enter_context(handle_bad_lines(skip=options.skip_bad_lines))
        self.on_warning = stack.enter_context(collect_warnings())
        self._remover = PatternRemover(options.exclude_patterns, keeps_offsets=preserves_lines)
        self._error_by_skipped_name: dict[str, str] = {}
        self._width_by_unwrapped_name: dict[str, str] = {}
        self._directory_notices: list[str] = []
        stack.callback(self._print_skipped_files)
        self.is_collection = len(paths) > 1 or any(map(_is_directory, paths))
        self._files = list(self._expand_paths(paths, excluded_paths))
        self._documents: Iterable[DocumentResult] | None = None

    def iter_files(self) -> Iterator[tuple[str, Iterator[str]]]:
        """Yield each file's label and its texts, which must be consumed before the next file.

        A text is a record's field, or else a block of whole lines. An empty block precedes each
        wait for a pipe.
        """
        for file, items in self._start_pass():
            if self._options.field is not None:
                texts = chain.from_iterable(batch.texts for batch in items if batch)
                yield file.label, map(self.filter_field, texts) if self.has_filter else texts
            elif self._options.exclude_patterns:
                yield file.label, map(self._remover.remove_matches, items)
            else:
                yield file.label, items

    def iter_texts(self) -> Iterator[str]:
        """Yield the texts of `iter_files` for all files."""
        return chain.from_iterable(texts for _, texts in self.iter_files())

    def iter_record_batches(self) -> "Iterator[Batch | None]":
        """Yield the unfiltered records of all files in batches, and None before each pipe wait."""
        return chain.from_iterable(batches for _, batches in self._start_pass())

    def iter_training_lines(self) -> Iterator[str]:
        """Yield all lines from the first non-blank one. Raise `InputError` if there is none."""
        lines = chain.from_iterable(map(_split_lines, filter(None, self.iter_texts())))
        first_line = next(filter(str.strip, lines), None)
        if first_line is None:
            names = ", ".join(self._paths)
            raise InputError(f"{names}: is empty; provide Chinese text to learn from")
        yield first_line
        yield from lines

    @property
    def has_filter(self) -> bool:
        """Whether `filter_field` may change a text."""
        return bool(self._options.unwrap or self._options.exclude_patterns)

    def filter_field(self, text: str) -> str:
        """Apply `--unwrap` and `--exclude-pattern` to the `text` of one record."""
        text = unwrap_text(text) if self._options.unwrap else normalize_block(text)
        return self._remover.remove_matches(text)

    def adapt_engine(self, engine: Engine) -> Engine:
        """Return an engine that adds the words learned from these files to those of `engine`.

        It segments like a model from `hmmseg adapt`, but no model is built. The files can be read
        again afterwards. This pass ignores warnings and skipped lines, which the next one reports.
        """
        from segmenter.training.spooling import open_spool
        from segmenter.training.word_discovery import learn_words

        self._files = [self._copy_if_stream(file) for file in self._files]
        # Parsing a document takes far longer than reading its text back.
        spool = self._stack.enter_context(open_spool())
        first_pass = self._make_silent_copy()
        first_pass._documents = spool.append_each(self._load_documents())
        first_pass._preserves_lines, first_pass._show_progress = False, True
        self._documents = spool
        texts = filter(str.strip, first_pass.iter_texts())
        first_text = next(texts, None)
        if first_text is None:
            return engine
        learned_words = learn_words(chain([first_text], texts), engine.compiled, track_progress)
        return Engine(engine.compiled, engine.options.merge_learned_words(learned_words))

    def print_unwrap_notice(self) -> None:
        """Print which files were unwrapped although `--unwrap` was not given."""
        if not self._width_by_unwrapped_name:
            return
        name, width = next(iter(self._width_by_unwrapped_name.items()))
        file_count = len(self._width_by_unwrapped_name)
        subject = name if file_count == 1 else f"{file_count:,} files, such as {name}"
        click.echo(
            f"Note: joined the lines of {subject}, wrapped at {width}; --no-unwrap keeps them",
            err=True,
        )

    def _expand_paths(
        self, paths: Sequence[str], excluded_paths: Collection[str | None]
    ) -> Iterator[InputFile]:
        """Yield the file at each of `paths`, or the supported files below it."""
        for path in paths:
            if not _is_directory(path):
                name = get_display_name(path)
                yield InputFile(path, name, _escape_undecodable_bytes(name))
                continue
            file_paths, notice = find_supported_files(
                path,
                has_records=self._options.field is not None,
                excluded_paths=excluded_paths,
                on_error=lambda error: self._skip_file(error.filename, error),
            )
            self._directory_notices += [notice] if notice else []
            for file_path in file_paths:
                # Several directories may have files of the same name.
                label = file_path.relative_to(path) if len(paths) == 1 else file_path
                name = str(file_path)
                yield InputFile(name, name, _escape_undecodable_bytes(label.as_posix()))

    def _start_pass(self) -> Iterator[tuple[InputFile, Iterator[Any]]]:
        """Return `_iter_readable_files`. Its progress bar is closed even if the command fails."""
        return self._stack.enter_context(contextlib.closing(self._iter_readable_files()))

    def _iter_readable_files(self) -> Generator[tuple[InputFile, Iterator[Any]], None, None]:
        """Yield each file that is not skipped, with its batches of records or blocks of lines."""
        documents = iter(self._load_documents() if self._documents is None else self._documents)
        paths = [file.path for file in self._files]
        with track_bytes_read(paths, show_progress=self._show_progress) as on_read:
            for file in self._files:
                if self._is_document(file):
                    result = next(documents)
                    on_read(get_file_size(file.path))
                    if isinstance(result, Exception):
                        self._skip_file(file.name, result)
                    else:
                        yield file, join_into_blocks(result)
                elif self._is_readable(file):
                    yield file, self._apply_unwrap(file, self._read_file(file, on_read))
        next(documents, None)  # ends the worker processes
        if all(file.name in self._error_by_skipped_name for file in self._files):
            raise InputError("no input file could be read")

    def _is_document(self, file: InputFile) -> bool:
        return self._options.field is None and is_document(file.path)

    def _load_documents(self) -> "Iterator[DocumentResult]":
        """Return the result for each file that is a document, in order."""
        paths = [file.path for file in self._files if self._is_document(file)]
        if not paths:
            return iter(())
        from segmenter.cli.document_pool import load_documents

        results = load_documents(paths, self._options.encoding, self._options.unwrap, self._jobs)
        return self._stack.enter_context(contextlib.closing(results))

    def _is_readable(self, file: InputFile) -> bool:
        """Return False if `--skip-bad-files` skips the text or records of `file`.

        The file is read through first, so that the part before an error is not used either.
        """
        if not self._options.skip_bad_files or is_stream(file.path):
            return True
        try:
            items = self._make_silent_copy()._read_file(file, ignore_report)
            if self._options.field is not None:
                items = (batch.texts for batch in items)  # JSON is parsed only on use
            deque(items, maxlen=0)
        except (InputError, OSError) as error:
            self._skip_file(file.name, error)
            return False
        return True

    def _skip_file(self, name: str, error: InputError | OSError) -> None:
        """Record `error` for the file `name`, or raise it without `--skip-bad-files`."""
        if not self._options.skip_bad_files:
            if self.is_collection and isinstance(error, InputError):
                raise InputError(f"{error}, or pass --skip-bad-files") from error
            raise error
        message = f"{name}: {error.strerror}" if isinstance(error, OSError) else str(error)
        self._error_by_skipped_name[name] = message

    def _print_skipped_files(self) -> None:
        for notice in self._directory_notices:
            click.echo(notice, err=True)
        for message in self._error_by_skipped_name.values():
            click.echo(f"Skipped {message}", err=True)

    def _read_file(self, file: InputFile, on_read: Callable[[int], object]) -> Iterator[Any]:
        """Yield the batches of records in `file` with `--field`, or else its blocks of lines."""
        reader = TextFile(file.path, self._options.encoding, on_read, self._on_bad_line)
        reader.name = file.name
        field, sheets = self._options.field, self._options.sheets
        if field is None:
            yield from self._iter_blocks(reader)
            return
        from segmenter.files.records import read_batches

        if sheets and all(_is_text_file(other.path) for other in self._files):
            raise InputError(
                f"{file.name}: is not a spreadsheet, so it has no sheets; omit --sheet"
            )
        csv.field_size_limit(MAX_LINE_LENGTH)
        yield from read_batches([reader], field, sheets, self._on_bad_line, self.on_warning)
        if is_spreadsheet(file.path):  # which is not read through `reader`
            on_read(get_file_size(file.path))

    def _iter_blocks(self, reader: TextFile) -> Iterator[str]:
        """Yield the blocks of a plain-text file, after checking the first for records."""
        blocks = (block for _, block in reader.iter_blocks())
        for block in blocks:
            is_blank = not block.strip()
            if not is_blank:
                self._check_for_records(reader, block)
            yield block
            if not is_blank:
                break
        yield from blocks

    def _check_for_records(self, reader: TextFile, first_block: str) -> None:
        """Suggest `--field` if `first_block` is JSON Lines, or the file is named like a table."""
        if field_names := _find_json_field_names(first_block):
            shown_names = ", ".join(map(repr, field_names[:_MAX_FIELD_NAMES_SHOWN]))
            message = f"is JSON Lines; choose one of its fields with --field: {shown_names}"
            # Where the lines are output, the mistake is obvious, so a warning is enough.
            if not self._preserves_lines:
                raise InputError(f"{reader.name}: {message}")
            self.on_warning(InputWarning(reader.name, message))
        elif _has_table_suffix(reader.path):
            message = "is read as plain text; to read one column, name it with --field"
            self.on_warning(InputWarning(reader.name, message))

    def _apply_unwrap(self, file: InputFile, blocks: Iterator[Any]) -> Iterator[Any]:
        """Join the wrapped lines in the `blocks` of `file`, if it is plain text that needs it."""
        if self._options.field is not None or self._options.unwrap is False:
            return blocks
        if self._options.unwrap:
            return unwrap_blocks(blocks)
        if self._preserves_lines:
            return blocks
        on_unwrap = partial(self._width_by_unwrapped_name.__setitem__, file.name)
        return unwrap_blocks_if_wrapped(blocks, on_unwrap)

    def _make_silent_copy(self) -> "InputFiles":
        """Return a reader of the same files that reports no warnings, skipped lines or notices."""
        reader = copy.copy(self)
        reader._on_bad_line = ignore_report if self._options.skip_bad_lines else raise_error
        reader.on_warning = ignore_report
        reader._width_by_unwrapped_name = {}
        return reader

    def _copy_if_stream(self, file: InputFile) -> InputFile:
        """Return `file`, or for a stream, a private copy that lasts until the command ends."""
        if not is_stream(file.path):
            return file
        directory = self._stack.enter_context(tempfile.TemporaryDirectory())
        copy_path = Path(directory, Path(file.path).name)
        with copy_path.open("wb") as copy_file:
            copy_file.writelines(read_chunks(file.path, ignore_report))
        return file._replace(path=str(copy_path))


@contextlib.contextmanager
def open_input_files(
    paths: Sequence[str],
    options: InputOptions,
    excluded_paths: Collection[str | None] = (),
    *,
    jobs: int | None = None,
    preserves_lines: bool = False,
    show_progress: bool = True,
) -> Iterator[InputFiles]:
    """Yield the files at or below `paths`. On exit, print their warnings and what was skipped.

    `excluded_paths`, the command's output and word lists, are not read from a directory. `jobs`
    limits the processes that parse documents. `preserves_lines` keeps the lines and offsets of a
    text file, unless `options.unwrap` is true.
    """
    with contextlib.ExitStack() as stack:
        input_files = InputFiles(
            paths,
            options,
            stack,
            excluded_paths,
            jobs,
            preserves_lines,
            show_progress,
        )
        yield input_files
    input_files.print_unwrap_notice()


def _split_lines(text: str) -> list[str]:
    """Split a block or a table cell into lines. A cell may have any kind of line ending."""
    return normalize_block(text).removesuffix("\n").split("\n")


def _is_directory(path: str) -> bool:
    return path != STANDARD_INPUT and Path(path).is_dir()


def _is_text_file(path: str) -> bool:
    return is_stream(path) or (Path(path).exists() and not is_spreadsheet(path))


def _escape_undecodable_bytes(name: str) -> str:
    """Return the file name `name` as valid Unicode. An unpacked archive may have names in GBK."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _find_json_field_names(block: str) -> list[str]:
    """Return the field names of the first record if `block` is JSON Lines, or else no names."""
    if not block.lstrip().startswith("{"):
        return []
    lines = [line.strip() for line in block.split("\n") if line.strip()]
    if not all(line.startswith("{") for line in lines):
        return []
    try:
        return list(json.loads(lines[0]))
    except (ValueError, RecursionError):
        return []


def _has_table_suffix(path: StrPath) -> bool:
    """Return whether `path` has the suffix of a CSV or TSV file."""
    # The content cannot identify a table, because any text may contain commas.
    return get_format_suffix(path) in (".csv", ".tsv")
