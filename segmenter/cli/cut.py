"""The `hmmseg cut` command and its output formats."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import click

from segmenter.api.engine import Engine, Texts
from segmenter.cli import inputs, options, outputs
from segmenter.cli.input_options import InputOptions, add_input_options
from segmenter.concurrency import iter_batches, run_ordered
from segmenter.decode.pipeline_kernel import resolve_mode
from segmenter.errors import InputError, NoTagsError
from segmenter.files.text import STANDARD_INPUT, split_block
from segmenter.output.writers_kernel import CELL_END
from segmenter.posterior.posterior_kernel import Analysis

if TYPE_CHECKING:
    from segmenter.cli.fields import ResultField

OutputFormat = Literal["text", "jsonl", "bmes", "conllu"]
# The output suffixes that promise a format and that each format satisfies.
_SUFFIXES_BY_FORMAT = {
    "text": [".tsv"],
    "jsonl": [".jsonl"],
    "bmes": [".tsv"],
    "conllu": [".conllu"],
}

_PROBABILITY_DECIMALS = 6  # for boundary probabilities


class OutputOptions(NamedTuple):
    """The options of `hmmseg cut` that select what is written. `full` is `--all`."""

    format: OutputFormat = "text"
    delimiter: str = " "
    tags: bool = False
    search: bool = False
    full: bool = False
    threshold: float | None = None
    probabilities: bool = False
    nbest: int | None = None

    @property
    def needs_posterior(self) -> bool:
        """Whether the output requires the forward-backward algorithm."""
        return bool(self.probabilities or self.nbest or self.threshold is not None)


class Formatter:
    """A converter from input text to the output of `hmmseg cut`, for one `engine` and `style`."""

    def __init__(self, engine: Engine, style: OutputOptions) -> None:
        self._engine = engine
        self._style = style
        self._mode = resolve_mode(style.search, style.full, style.tags)
        # Loading the tagger here makes a model without tags fail before any input is awaited.
        self._pipeline = engine.tagging_pipeline if style.tags else engine.pipeline

    def format_block(self, block: str) -> bytes:
        """Segment `block`, a string of whole lines, and return the output in UTF-8."""
        if self._style.format == "jsonl" and self._style.needs_posterior:
            from segmenter.files.json_lines import encode_lines

            return encode_lines(self._build_records(split_block(block)))
        return self._line_writer(block)

    def build_result_field(self) -> "ResultField":
        """Return the result for `--field`: a table column, or a replacement for the JSON text."""
        from segmenter.cli.fields import ResultField

        if self._style.format == "jsonl":
            return ResultField("words", self._build_records, to_cells=None, replaces_text=True)
        return ResultField("words", self._build_word_lists, self._build_cells, replaces_text=True)

    @cached_property
    def _line_writer(self) -> Callable[[Texts], bytes]:
        return self._make_writer(self._style.format)

    @cached_property
    def _cell_writer(self) -> Callable[[Texts], bytes]:
        return self._make_writer("cells")

    def _make_writer(self, format: str) -> Callable[[Texts], bytes]:
        """Return a function that segments texts and serializes the words in `format`."""
        style = self._style
        tags = style.tags or (format == "conllu" and _has_tagger(self._engine))
        return self._engine.make_writer(
            format,
            style.delimiter,
            style.threshold,
            search=style.search,
            full=style.full,
            tags=tags,
        )

    def _build_cells(self, texts: list[str]) -> list[bytes]:
        """Return the delimited words of each text, in UTF-8."""
        if not texts:
            return []
        return self._cell_writer(texts).split(CELL_END)[:-1]

    def _build_word_lists(self, texts: list[str]) -> list[list[Any]]:
        """Return the words of each text; with `--tags`, pairs of a word and its tag."""
        threshold = self._style.threshold
        if threshold is None:
            return self._segment_texts(texts, with_offsets=False)
        return [
            self._engine.run_analysis(text, lambda analysis: analysis.words(threshold))
            for text in texts
        ]

    def _build_records(self, texts: list[str]) -> Iterable[dict[str, Any]]:
        """Return the `--format jsonl` object for each text."""
        if self._style.needs_posterior:
            # A generator frees each record's many small objects while they are in the CPU cache.
            return (self._engine.run_analysis(text, self._build_posterior_record) for text in texts)
        return [{"tokens": tokens} for tokens in self._segment_texts(texts, with_offsets=True)]

    def _build_posterior_record(self, analysis: Analysis) -> dict[str, Any]:
        """Return one text's JSON object for `--threshold`, `--probabilities` or `--nbest`."""
        style = self._style
        record: dict[str, Any] = {}
        if style.probabilities:
            record["tokens"] = analysis.scored_tokens(style.threshold)
            record["boundaries"] = analysis.compute_inner_boundary_probabilities(
                _PROBABILITY_DECIMALS
            )
            record["log_likelihood"] = analysis.log_likelihood()
        else:
            record["tokens"] = analysis.tokens(style.threshold)
        if style.nbest:
            segmentations = analysis.nbest(style.nbest)
            record["nbest"] = [segmentation._asdict() for segmentation in segmentations]
        return record

    def _segment_texts(self, texts: list[str], *, with_offsets: bool) -> list[list[Any]]:
        """Return the Viterbi segmentation of each text, as tokens if `with_offsets`.

        The garbage collector does not track the inner lists. They are only serialized, so they
        never become part of a reference cycle.
        """
        segmentations = []
        for batch in iter_batches(texts):
            segmentations += self._pipeline.cut_batch(batch, self._mode, with_offsets)
        return segmentations


@click.command("cut")
@click.argument("paths", nargs=-1, type=options.FILE, metavar="[FILE]...")
@options.add_segmentation_options
@options.adapt
@options.output
@options.make_delimiter_option(
    " ", "The string between words. A whitespace delimiter also replaces the text's own whitespace."
)
@options.jobs
@options.stop_words
@click.option("--drop-whitespace", is_flag=True, help="Omit whitespace tokens.")
@click.option("--drop-punctuation", is_flag=True, help="Omit punctuation tokens.")
@click.option(
    "--tags",
    is_flag=True,
    help="Add each word's part-of-speech tag; in text output, as word/tag. The model must have a "
    "tagger.",
)
@click.option(
    "--search",
    is_flag=True,
    help="Also output the parts and compounds of words, for a search index. Words may overlap.",
)
@click.option(
    "--all",
    "full",
    is_flag=True,
    help="Output every vocabulary word that occurs in the text. Words may overlap.",
)
@click.option(
    "--format",
    type=click.Choice(get_args(OutputFormat)),
    help="The output format: delimited words (text), JSON Lines with character offsets (jsonl), "
    "one character and its BMES tag on each line (bmes), or CoNLL-U (conllu). Default: text, or "
    "jsonl with --probabilities or --nbest.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Split wherever the boundary probability exceeds P, instead of choosing the most probable "
    "segmentation. A higher value gives longer words.",
)
@click.option(
    "--probabilities",
    is_flag=True,
    help="Output JSON Lines with the probability of each word and each boundary, and the "
    "log-likelihood of the line.",
)
@click.option(
    "--nbest",
    type=click.IntRange(1),
    metavar="N",
    help="Output JSON Lines with the N best segmentations of each line and their probabilities.",
)
@add_input_options
def run_command(
    paths: Sequence[str],
    adapt: bool,
    output_path: str | None,
    jobs: int | None,
    stop_word_paths: Sequence[str],
    input_options: InputOptions,
    **other_options: Any,
) -> None:
    """Segment text into words.

    Read each FILE, or standard input if there is none. The text and jsonl formats write one line
    for each input line as soon as it is read, so the command can run as a co-process.

    A file is plain text, or a .pdf, .docx, .html, .epub, .srt, .ass or .vtt document. A directory
    stands for the supported files below it. A document gives one line for each paragraph.

    With --field, copy each record: a table gains the column 'words', and in JSON Lines the words
    replace the text.

    --search and --all cannot be combined with each other, with --tags, or with the bmes and conllu
    formats. --threshold, --probabilities and --nbest cannot be combined with --search, --all,
    --tags or the conllu format.

    \b
    Examples:
      echo 我是电视台的程序员 | hmmseg cut --tags
      hmmseg cut input.txt -m model.json -u words.txt -o output.txt
      hmmseg cut reviews.csv --field review -o words.csv
    """
    paths = paths or [STANDARD_INPUT]
    style_options = {name: other_options.pop(name) for name in OutputOptions._fields}
    if style_options["format"] is None:
        needs_json = style_options["probabilities"] or style_options["nbest"]
        style_options["format"] = "jsonl" if needs_json else "text"
    style = OutputOptions(**style_options)
    has_field, encoding = input_options.field is not None, input_options.encoding
    _validate_style(style, has_field=has_field)
    thread_count = options.resolve_thread_count(jobs)
    if jobs is None and style.needs_posterior:
        thread_count = 1  # forward-backward holds the GIL, so more threads would only wait

    option_paths = [*options.get_segmentation_paths(other_options), *stop_word_paths]
    with (
        outputs.open_output(
            output_path,
            [*paths, *option_paths],
            is_tabular=has_field,
            text_suffixes=_SUFFIXES_BY_FORMAT[style.format],
        ) as output,
        inputs.open_input_files(
            paths,
            input_options,
            [*option_paths, output_path],
            jobs=jobs,
            preserves_lines=True,
            show_progress=not output.isatty(),
        ) as input_files,
    ):
        stop_words = options.read_stop_words(stop_word_paths, encoding)
        engine = options.load_engine(encoding=encoding, stop_words=stop_words, **other_options)
        if adapt:
            engine = input_files.adapt_engine(engine)
        formatter = Formatter(engine, style)
        if has_field:
            from segmenter.cli.fields import write_records

            result_field = formatter.build_result_field()
            write_records(input_files, result_field, output, output_path, thread_count)
        else:
            # None tells `run_ordered` that the next read may wait for a pipe.
            blocks = (block or None for block in input_files.iter_texts())
            write_output = partial(outputs.write_and_flush, output)
            run_ordered(blocks, formatter.format_block, write_output, thread_count)


def _has_tagger(engine: Engine) -> bool:
    """Return whether the model of `engine` has a part-of-speech tagger."""
    from segmenter.tagging.loader import load_tag_table

    try:
        load_tag_table(engine.compiled)
    except NoTagsError:
        return False
    return True


def _validate_style(style: OutputOptions, *, has_field: bool) -> None:
    """Raise `click.UsageError` if options in `style` conflict with each other or with --field."""
    has_overlapping_words = style.search or style.full
    has_tags = style.tags or style.format == "conllu"
    if (style.probabilities or style.nbest) and style.format != "jsonl":
        raise click.UsageError(
            f"--probabilities and --nbest require --format jsonl, got --format {style.format}"
        )
    try:
        resolve_mode(style.search, style.full, has_tags)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    if has_overlapping_words and style.needs_posterior:
        raise click.UsageError(
            "--search and --all cannot be combined with --threshold, --probabilities or --nbest, "
            "because overlapping words have no probabilities"
        )
    if style.format in ("bmes", "conllu") and (has_overlapping_words or has_field):
        raise click.UsageError(
            f"--format {style.format} cannot be combined with --search, --all or --field"
        )
    if style.tags and style.format == "bmes":
        raise click.UsageError("--format bmes cannot be combined with --tags; use --format conllu")
    if has_tags and style.needs_posterior:
        raise click.UsageError(
            "--tags and --format conllu cannot be combined with --threshold, --probabilities or "
            "--nbest, because only the default segmentation is tagged"
        )
