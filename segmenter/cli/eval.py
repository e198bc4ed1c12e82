"""The `hmmseg eval` command."""

import contextlib
import json
from collections.abc import Iterable, Sequence

import click
from click.core import ParameterSource

from segmenter.cli import options, outputs, reporting
from segmenter.evaluation.html_report import ErrorCollector, render_scores_page
from segmenter.evaluation.metrics import align_sentences, evaluate_tags, score_alignment
from segmenter.files.corpus import Corpus
from segmenter.files.corpus_formats import CORPUS_FORMATS
from segmenter.files.word_list import read_word_list

# Any other report key is labelled by replacing its underscores with spaces.
_LABELS = {"f1": "F1", "tagged_f1": "tagged F1", "oov_rate": "OOV rate", "oov_recall": "OOV recall"}
_LABEL_WIDTH = 20


@click.command("eval")
@click.argument("gold_path", type=options.FILE, metavar="GOLD")
@options.model
@options.granularity
@options.user_words
@click.option(
    "--predicted",
    "predicted_path",
    type=options.FILE,
    help="Score this segmented file instead of a model. Sentences whose characters differ from "
    "GOLD's are skipped and counted. Cannot be combined with --model, --granularity, --user-words "
    "or --tags.",
)
@click.option(
    "--training-words",
    "training_words_path",
    type=options.FILE,
    help="A list of the words in the training corpus. Adds the out-of-vocabulary (OOV) rate and "
    "OOV recall to the report.",
)
@click.option(
    "--format",
    "gold_format",
    type=click.Choice(list(CORPUS_FORMATS)),
    help="The corpus format of GOLD; see `hmmseg train --help`. Default: detected.",
)
@click.option(
    "--tags",
    is_flag=True,
    help="Also score the model's part-of-speech tags against those in GOLD.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
@click.option(
    "--html",
    "html_path",
    type=options.FILE,
    help="Also write an HTML page with the scores and the segmentation errors to this file.",
)
@options.encoding
@click.pass_context
def run_command(
    context: click.Context,
    gold_path: str,
    model: str,
    granularity: str,
    user_word_paths: Sequence[str],
    predicted_path: str | None,
    training_words_path: str | None,
    gold_format: str | None,
    tags: bool,
    as_json: bool,
    html_path: str | None,
    encoding: str | None,
) -> None:
    """Score a segmentation against a gold-standard corpus.

    Segment the text of the corpus GOLD with the model, or read another segmenter's output from
    --predicted. Report word precision, recall and F1, where a word is correct if GOLD has exactly
    its span. Also report crossings: output words that both span a gold boundary and split a gold
    word.

    \b
    Examples:
      hmmseg eval gold.txt -m model.json
      hmmseg eval gold.txt --predicted output.txt --training-words words.txt --json
    """
    if predicted_path:
        _reject_model_options(context)
    training_words = read_word_list(training_words_path, encoding) if training_words_path else None
    input_paths = [gold_path, model, predicted_path, training_words_path, *user_word_paths]
    with contextlib.ExitStack() as stack:
        html_file = None
        if html_path:
            html_file = stack.enter_context(
                outputs.open_output(html_path, input_paths, text_suffixes=outputs.HTML_SUFFIXES)
            )
        on_read = stack.enter_context(reporting.track_bytes_read([gold_path]))
        gold = Corpus(gold_path, encoding, on_read, format=gold_format)
        tag_metrics: dict[str, float] = {}
        if predicted_path:
            predicted = Corpus(predicted_path, encoding, is_gold=False)
            sentence_pairs = align_sentences(gold, predicted)
        else:
            segmenter = options.load_segmenter(
                model, user_word_paths, encoding, granularity=granularity
            )
            gold_sentences: Iterable[Sequence[str]] = gold
            if tags:
                tagged_sentences = list(gold.tagged())
                tag_scores = evaluate_tags(tagged_sentences, segmenter)
                tag_metrics = {"tag_accuracy": tag_scores.accuracy, "tagged_f1": tag_scores.f1}
                gold_sentences = ([word for word, _ in sentence] for sentence in tagged_sentences)
            sentence_pairs = align_sentences(gold_sentences, segmenter)
        errors = ErrorCollector()
        scores = score_alignment(
            errors.record_pairs(sentence_pairs) if html_file else sentence_pairs, training_words
        )

        # A corpus's format is known only after it has been read.
        report: dict[str, str | float] = {"gold": gold.name, "gold_format": gold.format}
        if predicted_path:
            report["predicted"] = predicted.name
            report["predicted_format"] = predicted.format
            report["sentences_left_out"] = scores.sentences_left_out
        else:
            report["model"] = model
            report["fingerprint"] = segmenter.fingerprint
            report["granularity"] = granularity
        report.update(scores.to_dict(oov=training_words is not None))
        report.update(tag_metrics)
        formatted_report = _format_report(report)
        if html_file:
            page = render_scores_page(formatted_report, errors)
            html_file.write(page.encode(errors="backslashreplace"))

    if as_json:
        outputs.print_result(json.dumps(report, ensure_ascii=False))
    else:
        lines = [f"{label:<{_LABEL_WIDTH}}{value}" for label, value in formatted_report.items()]
        outputs.print_result("\n".join(lines))


def _reject_model_options(context: click.Context) -> None:
    """Raise `click.UsageError` if the command line has an option that `--predicted` excludes."""
    for name in ("model", "granularity", "user_word_paths"):
        if context.get_parameter_source(name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(
                "--predicted is already segmented, so it cannot be combined with --model, "
                "--user-words or --granularity"
            )
    if context.params["tags"]:
        raise click.UsageError("--tags scores a model, so it cannot be combined with --predicted")


def _format_report(report: dict[str, str | float]) -> dict[str, str]:
    """Return `report` with display labels as keys, and with floats formatted to four decimals."""
    formatted_report = {}
    for key, value in report.items():
        label = _LABELS.get(key, key.replace("_", " "))
        formatted_report[label] = f"{value:.4f}" if isinstance(value, float) else str(value)
    return formatted_report
