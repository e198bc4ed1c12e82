"""The `hmmseg count` command."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, BinaryIO

import click

from segmenter.api.engine import Engine
from segmenter.cli import inputs, options, outputs
from segmenter.cli.input_options import InputOptions, add_input_options
from segmenter.errors import InputError
from segmenter.extraction.counts import CountResult, is_number
from segmenter.files.atomic_write import get_format_suffix
from segmenter.files.diagnostics import OnWarning
from segmenter.files.table_writers import TABLE_SUFFIXES, write_rows
from segmenter.files.text import STANDARD_INPUT
from segmenter.model.source import BUNDLED_NAME
from segmenter.native.constants_kernel import MAX_USER_WORD_LENGTH

_NUMERAL_TAG = "m"  # requesting this tag implies --keep-numbers
_DEFAULT_PER_FILE_WORD_COUNT = 100  # word columns of --per-file, without --terms or --top


@click.command("count")
@click.argument("paths", nargs=-1, type=options.FILE, metavar="[FILE]...")
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="List only the N most frequent words or terms. Default: all, or "
    f"{_DEFAULT_PER_FILE_WORD_COUNT} words with --per-file.",
)
@click.option(
    "--terms",
    "terms_paths",
    type=options.FILE,
    multiple=True,
    help="Count only the terms in this file, one on each line, including occurrences inside longer "
    "words. Terms with a count of 0 are listed too, and without --top they keep the file's order. "
    "Repeatable. Cannot be combined with --tags, --stop-words or --min-length.",
)
@click.option(
    "--per-file",
    is_flag=True,
    help="Output a table with a header and one row for each file: its name, its total number of "
    "words, and the count of each word or term.",
)
@options.allowed_tags
@click.option(
    "--min-length",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Omit words of fewer than N characters. Default: 1.",
)
@click.option(
    "--ignore-case",
    is_flag=True,
    help="Count words that differ only in case as one word, in its most frequent spelling. Terms "
    "and --stop-words then match in any case.",
)
@options.stop_words
@click.option(
    "--keep-stop-words",
    is_flag=True,
    help="Also count the bundled stop words. A negation is then counted separately from its word.",
)
@click.option("--keep-punctuation", is_flag=True, help="Also count punctuation.")
@click.option(
    "--keep-numbers",
    is_flag=True,
    help=f"Also count numbers and dates. Implied if --tags includes {_NUMERAL_TAG}.",
)
@options.output
@options.jobs
@options.add_segmentation_options
@options.adapt
@add_input_options
def run_command(
    paths: Sequence[str],
    top: int | None,
    terms_paths: Sequence[str],
    per_file: bool,
    allowed_tags: list[str] | None,
    min_length: int,
    ignore_case: bool,
    stop_word_paths: Sequence[str],
    keep_stop_words: bool,
    keep_punctuation: bool,
    keep_numbers: bool,
    output_path: str | None,
    jobs: int | None,
    adapt: bool,
    input_options: InputOptions,
    **segmentation_options: Any,
) -> None:
    """Count word frequencies.

    Read each FILE, or standard input if there is none. Each output line has a word and its count,
    separated by a tab, in descending order of count. This list is a valid dictionary for
    --user-words.

    A file is plain text, or a .pdf, .docx, .html, .epub, .srt, .ass or .vtt document. A directory
    stands for the supported files below it.

    By default, punctuation, numbers, dates and the bundled stop words are omitted. A negated verb
    or adjective is counted with its negation, as in 不干净.

    \b
    Examples:
      hmmseg count input.txt --adapt --tags nr --top 20
      hmmseg count reviews.csv --field review --tags n,vn -o counts.tsv
      hmmseg count input.txt --terms words.txt --per-file -o counts.xlsx
    """
    if terms_paths and (allowed_tags is not None or stop_word_paths or min_length > 1):
        raise click.UsageError(
            "--terms counts every term: omit --tags, --stop-words and --min-length"
        )
    paths = paths or [STANDARD_INPUT]
    segmentation_paths = options.get_segmentation_paths(segmentation_options)
    option_paths = [*segmentation_paths, *stop_word_paths, *terms_paths]
    encoding = input_options.encoding
    with (
        outputs.open_output(output_path, [*paths, *option_paths], is_tabular=True) as output,
        inputs.open_input_files(
            paths, input_options, [*option_paths, output_path], jobs=jobs
        ) as input_files,
        contextlib.ExitStack() as stack,
    ):
        engine = options.load_engine(
            encoding=encoding, drop_punctuation=not keep_punctuation, **segmentation_options
        )
        terms = _read_terms(terms_paths, encoding) if terms_paths else None
        user_paths = [path for path in stop_word_paths if path != BUNDLED_NAME]
        user_stop_words = options.read_stop_words(user_paths, encoding)
        stop_words = set(user_stop_words)
        if BUNDLED_NAME in stop_word_paths or not (keep_stop_words or terms):
            stop_words |= options.read_stop_words([BUNDLED_NAME], encoding)
        if adapt:
            engine = input_files.adapt_engine(engine)
        count_texts = engine.make_counter(
            options.resolve_thread_count(jobs), allowed_tags, terms, stop_words, ignore_case
        )
        if per_file:
            from segmenter.training.spooling import open_spool

            # The counts of thousands of files would not fit in memory.
            file_results = stack.enter_context(open_spool())
            counts: Counter[str] = Counter()
            for label, texts in input_files.iter_files():
                result = count_texts(texts)
                counts.update(result.counts)  # unlike `+`, this keeps a count of 0
                file_results.append((label, result))
        else:
            counts = count_texts(input_files.iter_texts()).counts

        if terms is not None:
            words = [term for term, _ in counts.most_common(top)] if top else list(counts)
            spellings_by_word = {word: [word] for word in words}
        else:
            # Filtering the distinct words afterwards is much faster than filtering every token.
            excluded_words = stop_words | _find_variants(
                user_stop_words, counts, engine, ignore_case
            )
            if not keep_numbers and _NUMERAL_TAG not in (allowed_tags or ()):
                numbers = set(filter(is_number, counts))
                excluded_words |= numbers.difference(engine.options.user_words)
            if per_file and top is None:
                top = _DEFAULT_PER_FILE_WORD_COUNT
            words = _select_words(counts, excluded_words, min_length)
            if ignore_case:
                spellings_by_word = dict(islice(_group_by_case(words, counts).items(), top))
            else:
                spellings_by_word = {word: [word] for word in words[:top]}

        on_warning = input_files.on_warning
        if per_file:
            _write_per_file_table(output, output_path, on_warning, file_results, spellings_by_word)
        else:
            rows = list(
                zip(spellings_by_word, _sum_spellings(counts, spellings_by_word), strict=True)
            )
            write_rows(output, output_path, ["word", "count"], rows, on_warning, is_word_list=True)


def _read_terms(paths: Sequence[str], encoding: str | None) -> list[str]:
    """Return the terms of the files at `paths`, in order. Raise `InputError` if one has none."""
    from segmenter.files.word_list import read_term_list

    terms = []
    for path in paths:
        file_terms = read_term_list(path, encoding)
        if not file_terms:
            raise InputError(f"{path}: has no terms; put one on each line")
        terms += file_terms
    return terms


def _find_variants(
    listed_words: Collection[str], words: Iterable[str], engine: Engine, ignore_case: bool
) -> set[str]:
    """Return the `words` that are in `listed_words` in some script, width or, if ignored, case."""
    if not listed_words:
        return set()
    fold = engine.compiled.table.fold

    def fold_word(word: str) -> str:
        return (word.lower() if ignore_case else word).translate(fold)

    folded_words = set(map(fold_word, listed_words))
    return {word for word in words if fold_word(word) in folded_words}


def _group_by_case(words: Sequence[str], counts: Counter[str]) -> dict[str, list[str]]:
    """Group the `words`, which are in descending order of count, that differ only in case.

    Each group is keyed by its most frequent spelling. The largest total count comes first.
    """
    groups = defaultdict(list)
    for word in words:
        groups[word.lower()].append(word)
    ordered_groups = sorted(groups.values(), key=lambda group: -sum(map(counts.__getitem__, group)))
    return {group[0]: group for group in ordered_groups}


def _sum_spellings(counts: Counter[str], spellings_by_word: Mapping[str, list[str]]) -> list[int]:
    """Return the total count of the spellings of each word."""
    return [sum(map(counts.__getitem__, spellings)) for spellings in spellings_by_word.values()]


def _select_words(
    counts: Counter[str], excluded_words: Collection[str], min_length: int
) -> list[str]:
    """Return the words of `counts`, most frequent first, except excluded and short ones.

    Words longer than `MAX_USER_WORD_LENGTH` are omitted too, so that the output is a valid
    dictionary.
    """
    return [
        word
        for word, _ in counts.most_common()
        if min_length <= len(word) <= MAX_USER_WORD_LENGTH and word not in excluded_words
    ]


def _write_per_file_table(
    output: BinaryIO,
    output_path: str | None,
    on_warning: OnWarning,
    file_results: Iterable[tuple[str, CountResult]],
    words: Mapping[str, list[str]],
) -> None:
    """Write a row for each input file: its label, its token count and its count of each word.

    `words` maps each word to its spellings.
    """
    from segmenter.files.records import make_unique_name

    header = [make_unique_name("file", words), make_unique_name("words", words), *words]
    rows = [
        [label, result.token_count, *_sum_spellings(result.counts, words)]
        for label, result in file_results
    ]
    if get_format_suffix(output_path or "") in (*TABLE_SUFFIXES, ".jsonl"):
        write_rows(output, output_path, header, rows, on_warning)
    else:
        # The tab-separated list format has no header, so pass the header as the first row.
        write_rows(output, output_path, header, [header, *rows], on_warning, is_word_list=True)
