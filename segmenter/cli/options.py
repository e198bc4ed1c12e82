"""The click options that several commands share, and the functions that load what they name."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, get_args

import click

from segmenter.api.engine import Engine
from segmenter.api.options import Granularity, normalize_stop_words
from segmenter.api.segmenter import Segmenter
from segmenter.files.dictionary_entry import BLOCKED_ENTRY, Entries, merge_entries
from segmenter.model.source import BUNDLED_NAME

CommandFunction = TypeVar("CommandFunction", bound=Callable[..., Any])

# Click does not check the path, because opening the file gives a clearer error.
FILE = click.Path(readable=False)

_MAX_DEFAULT_THREADS = 4  # more threads would mostly wait for input
_IDEOGRAPHIC_SPACE = "\u3000"


def _parse_delimiter(_context: click.Context, _option: click.Parameter, value: str) -> str:
    """Return `value` with each backslash-t replaced by a tab. Reject other control characters."""
    delimiter = value.replace("\\t", "\t")
    if not delimiter.replace("\t", "").replace(_IDEOGRAPHIC_SPACE, "").isprintable():
        raise click.UsageError(f"--delimiter must be printable or a tab, got {delimiter!r}")
    return delimiter


def _parse_tags(
    _context: click.Context, _option: click.Parameter, values: Sequence[str]
) -> list[str] | None:
    """Split every `--tags` value at commas and whitespace. Return None if there is no value."""
    if not values:
        return None
    return " ".join(values).replace(",", " ").replace("，", " ").split()


model = click.option(
    "-m",
    "--model",
    type=FILE,
    default=BUNDLED_NAME,
    envvar="HMMSEG_MODEL",
    help="The model file, or 'bundled' for the bundled model. Default: $HMMSEG_MODEL if it is "
    "set, otherwise 'bundled'.",
)
granularity = click.option(
    "--granularity",
    type=click.Choice(get_args(Granularity)),
    default="coarse",
    help="'coarse' keeps compounds whole, as a dictionary lists them (人工智能); 'fine' follows "
    "the model's training corpus (人工 智能). Default: coarse.",
)
user_words = click.option(
    "-u",
    "--user-words",
    "user_word_paths",
    type=FILE,
    multiple=True,
    help="A dictionary of words to keep whole: one word on each line, with an optional count and "
    "tag. The line 'WORD 0' blocks WORD. Repeatable; later files override earlier ones.",
)
_blocked_words = click.option(
    "--block",
    "blocked_words",
    multiple=True,
    metavar="WORD",
    help="Never output WORD as a token, even if --user-words lists it. Repeatable.",
)
_patterns = click.option(
    "--pattern",
    "patterns",
    multiple=True,
    metavar="REGEX",
    help="Keep each match of this regular expression as one token. Repeatable.",
)
adapt = click.option(
    "--adapt",
    is_flag=True,
    help="Read the input twice: first to learn its person names, new words and terms, as "
    "`hmmseg adapt` does, then to process it. No model is saved.",
)
stop_words = click.option(
    "--stop-words",
    "stop_word_paths",
    type=FILE,
    multiple=True,
    help="Omit the words in this file, or those of the bundled list if PATH is 'bundled'. "
    "Repeatable.",
)
allowed_tags = click.option(
    "--tags",
    "allowed_tags",
    metavar="TAGS",
    multiple=True,
    callback=_parse_tags,
    help="Keep only words with these comma-separated part-of-speech tags, such as n,nr,vn. "
    "Repeatable.",
)
field = click.option(
    "--field",
    metavar="NAME",
    help="Read the text from this column of a CSV, TSV or spreadsheet file, or from this field of "
    "a JSON Lines file. Default: read plain text.",
)
sheets = click.option(
    "--sheet",
    "sheets",
    metavar="NAME",
    multiple=True,
    help="With --field, read only this sheet of a spreadsheet. Repeatable. Default: every visible "
    "sheet that has the column.",
)
encoding = click.option(
    "--encoding",
    metavar="NAME",
    help="The encoding of input files, such as gb18030 or big5. It is ignored for a file that has "
    "a byte-order mark or Chinese text in UTF-8. Default: detected.",
)
skip_bad_lines = click.option(
    "--skip-bad-lines",
    is_flag=True,
    help="Treat undecodable or malformed input lines as empty and report their number, instead of "
    "stopping with an error.",
)
output = click.option(
    "-o",
    "--output",
    "output_path",
    type=FILE,
    help="The output file. The suffix .csv, .tsv, .jsonl or .xlsx selects the format of a list or "
    "table, and .gz compresses it. Default: standard output.",
)
jobs = click.option(
    "-j",
    "--jobs",
    type=int,
    metavar="N",
    help="The number of threads, or -1 for one on each core. Default: the number of cores, up to "
    f"{_MAX_DEFAULT_THREADS}.",
)


def make_delimiter_option(
    default: str, description: str
) -> Callable[[CommandFunction], CommandFunction]:
    """Return a `--delimiter` option whose help opens with the sentence `description`."""
    return click.option(
        "-d",
        "--delimiter",
        default=default,
        callback=_parse_delimiter,
        help=f"{description} Write \\t for a tab. Default: {default!r}.",
    )


def add_segmentation_options(command: CommandFunction) -> CommandFunction:
    """Add -m, --granularity, -u, --block and --pattern to `command`.

    Their parameter names are keyword arguments of `load_engine`.
    """
    return model(granularity(user_words(_blocked_words(_patterns(command)))))


def get_segmentation_paths(segmentation_options: Mapping[str, Any]) -> list[str]:
    """Return the model and dictionary paths among the values of `add_segmentation_options`."""
    return [segmentation_options["model"], *segmentation_options["user_word_paths"]]


def resolve_thread_count(jobs: int | None) -> int:
    """Return the value of `--jobs`, or the default number of threads if `jobs` is None."""
    return min(os.cpu_count() or 1, _MAX_DEFAULT_THREADS) if jobs is None else jobs


def load_segmenter(
    model: str,
    user_word_paths: Sequence[str] = (),
    encoding: str | None = None,
    blocked_words: Sequence[str] = (),
    **segmenter_options: Any,
) -> Segmenter:
    """Return a `Segmenter` for `model`, with the dictionaries at `user_word_paths`.

    Later dictionaries override earlier ones, and `blocked_words` overrides them all. `encoding`
    applies to the dictionaries. `segmenter_options` are passed to `Segmenter`.
    """
    blocked_entries = dict.fromkeys(blocked_words, BLOCKED_ENTRY)
    entries = _read_dictionaries(user_word_paths, encoding)
    user_words = merge_entries(entries.items(), blocked_entries.items())
    return Segmenter(model, user_words=user_words, **segmenter_options)


def load_engine(model: str, **segmentation_options: Any) -> Engine:
    """Return the `Engine` for `model`. The keyword arguments are those of `load_segmenter`."""
    return load_segmenter(model, **segmentation_options).engine


def read_stop_words(paths: Sequence[str], encoding: str | None) -> set[str]:
    """Return the union of the word lists at `paths`, where "bundled" names the bundled list."""
    file_paths = [path for path in paths if path != BUNDLED_NAME]
    words = set(_read_dictionaries(file_paths, encoding))
    if BUNDLED_NAME in paths:
        words.update(normalize_stop_words(BUNDLED_NAME))
    return words


def _read_dictionaries(paths: Sequence[str], encoding: str | None) -> Entries:
    """Merge the word lists at `paths`, of which a later one overrides an earlier one."""
    if not paths:
        return {}
    # Imported lazily, because compiling its regular expressions would slow every short run.
    from segmenter.files.word_list import read_dictionary

    return merge_entries(*(read_dictionary(path, encoding).items() for path in paths))
