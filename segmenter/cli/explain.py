"""The `hmmseg explain` command."""

from collections.abc import Sequence

import click

from segmenter.cli import options, outputs
from segmenter.evaluation.explanation import Explanation
from segmenter.evaluation.html_report import render_trellis_page

_DEFAULT_NBEST = 5


@click.command("explain")
@click.argument("text")
@options.model
@options.granularity
@options.user_words
@click.option(
    "--nbest",
    type=click.IntRange(1),
    default=_DEFAULT_NBEST,
    metavar="N",
    help=f"The number of segmentations to list. Default: {_DEFAULT_NBEST}.",
)
@click.option(
    "--html",
    "html_path",
    type=options.FILE,
    help="Also write an HTML page with a drawing of the trellis to this file.",
)
@options.encoding
def run_command(
    text: str,
    model: str,
    granularity: str,
    user_word_paths: Sequence[str],
    nbest: int,
    html_path: str | None,
    encoding: str | None,
) -> None:
    """Show the probabilities behind the segmentation of TEXT.

    For each character, print its BMES tag, the probability of each of the four tags, and the
    probability of a word boundary after it. Then list the best segmentations and their
    probabilities.

    For a model from `hmmseg train --order 1`, also print the transition probabilities, the
    emission probabilities and the Viterbi table, so that the result can be checked by hand.

    \b
    Example:
      hmmseg explain 研究生命的起源 --html trellis.html
    """
    engine = options.load_engine(
        model, user_word_paths=user_word_paths, encoding=encoding, granularity=granularity
    )
    explanation = Explanation.from_text(text, engine, nbest)
    if html_path:
        with outputs.open_output(
            html_path, [model, *user_word_paths], text_suffixes=outputs.HTML_SUFFIXES
        ) as html_file:
            html_file.write(render_trellis_page(explanation).encode())
    outputs.print_result(explanation.format_text())
