"""The `hmmseg discover` command."""

from collections.abc import Sequence

import click

from segmenter.cli import inputs, options, outputs
from segmenter.cli.input_options import InputOptions, add_input_options
from segmenter.cli.reporting import track_progress
from segmenter.files.table_writers import write_rows
from segmenter.training.word_discovery import discover


@click.command("discover")
@click.argument("paths", nargs=-1, required=True, type=options.FILE, metavar="RAW...")
@options.model
@options.output
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="List only the first N words. Default: all."
)
@add_input_options
def run_command(
    paths: Sequence[str],
    model: str,
    output_path: str | None,
    top: int | None,
    input_options: InputOptions,
) -> None:
    """List the person names, new words and terms in a text.

    RAW is unsegmented text, or - for standard input. The words are those that `hmmseg adapt` would
    learn, in descending order of expected count.

    A file is plain text, or a .pdf, .docx, .html, .epub, .srt, .ass or .vtt document. A directory
    stands for the supported files below it.

    Each output line has four tab-separated columns: the word, its count, an example of its use,
    and its part-of-speech tag, which is nr for a person. The output is a valid dictionary for
    --user-words.

    \b
    Example:
      hmmseg discover input.txt --top 100 -o new-words.tsv
    """
    with (
        outputs.open_output(output_path, [*paths, model], is_tabular=True) as output,
        inputs.open_input_files(paths, input_options, [output_path]) as input_files,
    ):
        new_words = discover(input_files.iter_training_lines(), model, progress=track_progress)
        header = ["word", "count", "example", "tag"]
        rows = [
            (new_word.word, new_word.occurrences, new_word.example, new_word.tag)
            for new_word in new_words[:top]
        ]
        write_rows(output, output_path, header, rows, input_files.on_warning, is_word_list=True)
