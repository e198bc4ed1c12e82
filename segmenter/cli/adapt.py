"""The `hmmseg adapt` command."""

from collections.abc import Sequence

import click

from segmenter.cli import inputs, options, outputs
from segmenter.cli.input_options import InputOptions, add_input_options
from segmenter.cli.reporting import track_progress
from segmenter.model.loader import CompiledModel
from segmenter.training.word_discovery import adapt


@click.command("adapt")
@click.argument("paths", nargs=-1, required=True, type=options.FILE, metavar="RAW...")
@options.model
@click.option(
    "-o",
    "--output",
    "output_path",
    type=options.FILE,
    required=True,
    help="The file for the adapted model. The suffix .gz compresses it.",
)
@add_input_options
def run_command(
    paths: Sequence[str],
    model: str,
    output_path: str,
    input_options: InputOptions,
) -> None:
    """Adapt a model to unsegmented text, and save it.

    Find the person names, new words and terms in the RAW files, and save a copy of --model that
    has learned them. RAW is unsegmented text, or - for standard input.

    A file is plain text, or a .pdf, .docx, .html, .epub, .srt, .ass or .vtt document. A directory
    stands for the supported files below it.

    To review the words first, use `hmmseg discover`. To adapt without saving a model, pass --adapt
    to `hmmseg cut`, `hmmseg count` or `hmmseg keywords`.

    \b
    Example:
      hmmseg adapt input.txt -o adapted.json.gz
    """
    with outputs.open_model_output(output_path, [*paths, model]) as save_model:
        base = CompiledModel.load(model)
        with inputs.open_input_files(paths, input_options, [output_path]) as input_files:
            adapted_model = adapt(input_files.iter_training_lines(), base, progress=track_progress)
        new_word_count = len(adapted_model.own_words) - len(base.learned_words)
        click.echo(f"Learned {new_word_count:,} new words.")
        save_model(adapted_model)
