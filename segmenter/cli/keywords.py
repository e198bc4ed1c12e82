"""The `hmmseg keywords` command."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import click

from segmenter.cli import fields, inputs, options, outputs
from segmenter.cli.input_options import InputOptions, add_input_options
from segmenter.files.table_writers import write_rows
from segmenter.files.text import STANDARD_INPUT, split_block
from segmenter.files.word_list import read_idf
from segmenter.output.results import Keyword

KeywordExtractor = Callable[[str | Iterable[str]], list[Keyword]]

_DEFAULT_TOP = 20
_WEIGHT_SIGNIFICANT_DIGITS = 4


@click.command("keywords")
@click.argument("paths", nargs=-1, type=options.FILE, metavar="[FILE]...")
@click.option(
    "--top",
    type=click.IntRange(1),
    default=_DEFAULT_TOP,
    metavar="N",
    help=f"The maximum number of keywords for each file or record. Default: {_DEFAULT_TOP}.",
)
@options.allowed_tags
@click.option("--single-words", is_flag=True, help="Extract only single words, not phrases.")
@click.option(
    "--idf",
    "idf_path",
    type=options.FILE,
    help="A file with a word and its inverse document frequency on each line. Its values override "
    "the bundled ones.",
)
@options.stop_words
@options.output
# The default is not a space, because a phrase may contain one.
@options.make_delimiter_option(
    ";", "With --field, the string between the keywords in a table cell."
)
@options.add_segmentation_options
@options.adapt
@add_input_options
def run_command(
    paths: Sequence[str],
    top: int,
    allowed_tags: list[str] | None,
    single_words: bool,
    idf_path: str | None,
    stop_word_paths: Sequence[str],
    output_path: str | None,
    delimiter: str,
    adapt: bool,
    input_options: InputOptions,
    **segmentation_options: Any,
) -> None:
    """Extract the keywords of each file or record.

    Treat each FILE, or standard input if there is none, as one document. Each output line has a
    keyword and its weight, separated by a tab, in descending order of weight. With several files
    or a directory, each line starts with the file name.

    A file is plain text, or a .pdf, .docx, .html, .epub, .srt, .ass or .vtt document. A directory
    stands for the supported files below it.

    With --field, treat each record as one document, and copy it with the new column or field
    'keywords'.

    Keywords are mostly nouns, unless --tags selects other parts of speech. The tags are those of
    the bundled tagger, whatever the model.

    \b
    Examples:
      hmmseg keywords input.txt --top 10
      hmmseg keywords reviews.csv --field review --top 5 -o keywords.csv
    """
    paths = paths or [STANDARD_INPUT]
    segmentation_paths = options.get_segmentation_paths(segmentation_options)
    encoding = input_options.encoding
    option_paths = [*segmentation_paths, *stop_word_paths, idf_path]
    with (
        outputs.open_output(output_path, [*paths, *option_paths], is_tabular=True) as output,
        inputs.open_input_files(
            paths, input_options, [*option_paths, output_path], show_progress=not output.isatty()
        ) as input_files,
    ):
        stop_words = options.read_stop_words(stop_word_paths, encoding)
        engine = options.load_engine(
            encoding=encoding, stop_words=stop_words, **segmentation_options
        )
        idf = read_idf(idf_path, encoding) if idf_path else None
        if adapt:
            engine = input_files.adapt_engine(engine)

        def extract_keywords(text: str | Iterable[str]) -> list[Keyword]:
            return engine.keyword_ranker.extract_keywords(
                text, top, allowed_tags, not single_words, idf
            )

        if input_options.field is None:
            header, rows = _build_keyword_table(input_files, extract_keywords)
            write_rows(output, output_path, header, rows, input_files.on_warning, is_word_list=True)
        else:
            result_field = _build_result_field(extract_keywords, delimiter)
            fields.write_records(input_files, result_field, output, output_path)


def _build_keyword_table(
    input_files: inputs.InputFiles, extract_keywords: KeywordExtractor
) -> tuple[list[str], list[Sequence[object]]]:
    """Return a header, and a row for each keyword of each file. Several files add a name column."""
    has_file_column = input_files.is_collection
    header = ["file", "word", "weight"] if has_file_column else ["word", "weight"]
    rows: list[Sequence[object]] = []
    for label, blocks in input_files.iter_files():
        lines = chain.from_iterable(map(split_block, blocks))
        for word, weight in _round_weights(extract_keywords(lines)):
            rows.append((label, word, weight) if has_file_column else (word, weight))
    return header, rows


def _build_result_field(extract_keywords: KeywordExtractor, delimiter: str) -> fields.ResultField:
    """Return the field 'keywords': weighted in JSON, and joined by `delimiter` in a table cell."""

    def to_json_values(texts: list[str]) -> list[list[tuple[str, float]]]:
        return [_round_weights(extract_keywords(text)) for text in texts]

    def to_cells(texts: list[str]) -> list[str]:
        return [delimiter.join(word for word, _ in extract_keywords(text)) for text in texts]

    return fields.ResultField("keywords", to_json_values, to_cells)


def _round_weights(keywords: list[Keyword]) -> list[tuple[str, float]]:
    """Return `keywords` as pairs, with each weight rounded to `_WEIGHT_SIGNIFICANT_DIGITS`."""
    return [(word, float(f"{weight:.{_WEIGHT_SIGNIFICANT_DIGITS}g}")) for word, weight in keywords]
