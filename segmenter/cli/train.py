"""The `hmmseg train` command."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from segmenter.cli import inputs, options, outputs, reporting
from segmenter.cli.input_options import InputOptions, add_input_options
from segmenter.errors import InputError
from segmenter.files.corpus import Corpus
from segmenter.files.corpus_formats import CORPUS_FORMATS
from segmenter.files.word_list import read_word_list
from segmenter.model.model import Model
from segmenter.progress import Item
from segmenter.training.counting import DEFAULT_SMOOTHING
from segmenter.training.finetune import Mismatch
from segmenter.training.progress import track_steps
from segmenter.training.train import TrainingResult, run_training
from segmenter.training.unsupervised import DEFAULT_ITERATIONS, DEFAULT_ORDER, train_unsupervised

_DEFAULT_OUTPUT_PATH = "model.json"
_DEFAULT_SUPERVISED_ORDER = 3
# Below this corpus size, starting from the bundled model gains points of F1.
_MIN_STANDALONE_WORD_COUNT = 200_000
_MAX_MISMATCHES_SHOWN = 100
_CONTEXT_WORD_COUNT = 3  # shown on each side of a difference
_UNUSED_LEXICON_WARNING = (
    "Warning: the corpus corrects too few words to estimate the weight of a word list, so "
    "--lexicon changes no segmentation. To keep its words whole, use cut -u."
)


@click.command("train")
@click.argument("corpus_paths", nargs=-1, required=True, type=options.FILE, metavar="CORPUS...")
@click.option(
    "-o",
    "--output",
    "output_path",
    type=options.FILE,
    help=f"The file for the model. The suffix .gz compresses it. Default: {_DEFAULT_OUTPUT_PATH}, "
    "which must not exist yet.",
)
@click.option(
    "--format",
    "corpus_format",
    type=click.Choice(list(CORPUS_FORMATS)),
    help="The corpus format: words separated by spaces (words), word/tag (tagged), character/BMES "
    "tag (characters), a JSON list of words on each line (jsonl), CoNLL-U (conllu), CoNLL-U with "
    "its universal tags (conllu-upos), or one character and its BMES tag on each line (bmes). "
    "Default: detected.",
)
@click.option(
    "--order",
    type=click.IntRange(1, 3),
    metavar="N",
    help="The order of the HMM; 1 is the standard first-order model. Default: "
    f"{_DEFAULT_SUPERVISED_ORDER}, or {DEFAULT_ORDER} with --unsupervised.",
)
@click.option(
    "--smoothing",
    type=float,
    help=f"The pseudocount that is added to each count. Default: {DEFAULT_SMOOTHING}.",
)
@click.option(
    "--tags",
    is_flag=True,
    help="Also train a part-of-speech tagger. The corpus must be word/tag or CoNLL-U.",
)
@click.option(
    "--refine",
    is_flag=True,
    help="Add discriminative (CRF) weights to the counted HMM. The model is more accurate, but "
    "training is slower and holds the corpus in memory.",
)
@click.option(
    "--lexicon",
    "lexicon_paths",
    type=options.FILE,
    multiple=True,
    help="A word list to use as a training feature; its words are favored, but not always kept "
    "whole. Repeatable. Implies --refine.",
)
@click.option(
    "--base",
    "base_path",
    type=options.FILE,
    help="Fine-tune this model file, or 'bundled', which is best for a small corpus. Unless "
    "--unsupervised is given, this implies --refine and keeps the base's order and smoothing.",
)
@click.option(
    "--max-rows",
    type=click.IntRange(0),
    metavar="N",
    help="Prune the model to at most N n-grams. Default: no pruning.",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="The random seed for the order of training examples in --refine and --tags. Default: 0.",
)
@click.option(
    "--unsupervised",
    is_flag=True,
    help="Train on unsegmented text with the Baum-Welch algorithm. Cannot be combined with "
    "--format, --tags, --refine, --lexicon or --max-rows.",
)
@click.option(
    "--iterations",
    type=click.IntRange(1),
    metavar="N",
    help="The maximum number of Baum-Welch iterations. Requires --unsupervised. Default: "
    f"{DEFAULT_ITERATIONS}.",
)
@add_input_options
def run_command(
    corpus_paths: Sequence[str],
    output_path: str | None,
    corpus_format: str | None,
    order: int | None,
    smoothing: float | None,
    tags: bool,
    refine: bool,
    lexicon_paths: Sequence[str],
    base_path: str | None,
    max_rows: int | None,
    seed: int,
    unsupervised: bool,
    iterations: int | None,
    input_options: InputOptions,
) -> None:
    """Train a model on a corpus, and save it.

    Each CORPUS is a file of segmented sentences in one of the formats of --format, or - for
    standard input. With --unsupervised, it is unsegmented text, a document or a directory.

    To correct a model's errors, write the corrected sentences to a file, and train on it with
    --base. Any sentence that the new model still segments differently is listed.

    \b
    Examples:
      hmmseg train corrections.txt --base bundled -o mine.json.gz
      hmmseg train corpus.txt
      hmmseg train corpus.txt --lexicon words.txt -o refined.json.gz
      hmmseg train tagged.txt --tags -o tagger.json.gz
    """
    if unsupervised and (corpus_format or tags or refine or lexicon_paths or max_rows is not None):
        raise click.UsageError(
            "--format, --tags, --refine, --lexicon and --max-rows require a segmented corpus, so "
            "they cannot be combined with --unsupervised"
        )
    if not unsupervised and iterations:
        raise click.UsageError("--iterations requires --unsupervised")
    encoding, skip_bad_lines = input_options.encoding, input_options.skip_bad_lines
    if not unsupervised and input_options != InputOptions(encoding, skip_bad_lines):
        raise click.UsageError(
            "--field, --sheet, --unwrap, --no-unwrap, --exclude-pattern and --skip-bad-files apply "
            "to unsegmented text, so they require --unsupervised"
        )
    if not unsupervised and base_path and (order or smoothing is not None):
        raise click.UsageError(
            "--order and --smoothing cannot be combined with --base, whose own values are kept"
        )
    if output_path is None and Path(_DEFAULT_OUTPUT_PATH).exists():
        raise InputError(f"{_DEFAULT_OUTPUT_PATH}: already exists; name the model's file with -o")
    output_path = output_path or _DEFAULT_OUTPUT_PATH
    smoothing = DEFAULT_SMOOTHING if smoothing is None else smoothing

    input_paths = [*corpus_paths, *lexicon_paths, base_path]
    with outputs.open_model_output(output_path, input_paths) as save_model:
        if unsupervised:
            with inputs.open_input_files(corpus_paths, input_options, [output_path]) as input_files:
                model = train_unsupervised(
                    input_files.iter_training_lines(),
                    order or DEFAULT_ORDER,
                    smoothing=smoothing,
                    base=base_path,
                    iterations=iterations or DEFAULT_ITERATIONS,
                    progress=reporting.track_progress,
                    on_iteration=_print_iteration,
                )
            _print_unsupervised_notes(model, has_base=bool(base_path))
        else:
            mismatches: list[Mismatch] = []
            result = run_training(
                _iter_sentences(corpus_paths, encoding, corpus_format, skip_bad_lines, tags),
                order or _DEFAULT_SUPERVISED_ORDER,
                tags=tags,
                smoothing=smoothing,
                refine=refine,
                lexicons=[read_word_list(path, encoding) for path in lexicon_paths],
                base=base_path,
                max_rows=max_rows,
                seed=seed,
                progress=_track_progress,
                on_miss=mismatches.append,
            )
            model = result.model
            if base_path:
                _print_mismatches(mismatches)
                _print_tagger_outcome(result)
                if lexicon_paths and not result.generalization_strength:
                    click.echo(_UNUSED_LEXICON_WARNING, err=True)
            else:
                _suggest_base_for_small_corpus(model)
        with track_steps(_track_progress, "saving the model"):
            save_model(model)


def _track_progress(items: Iterable[Item], /, desc: str) -> Iterable[Item]:
    """Wrap `items` in a progress bar labelled `desc`, if standard error is a terminal.

    The bar appears at once. A delayed bar is drawn only after its first item, which can be slow.
    """
    return tqdm(items, desc, leave=False) if sys.stderr.isatty() else items


def _iter_sentences(
    paths: Sequence[str],
    encoding: str | None,
    corpus_format: str | None,
    skip_bad_lines: bool,
    with_tags: bool,
) -> Iterator[Any]:
    """Yield the sentences of the corpora at `paths`, then print the format of each corpus.

    A sentence is a list of words, or of (word, tag) pairs if `with_tags`.
    """
    with (
        reporting.handle_bad_lines(skip=skip_bad_lines) as on_bad_line,
        reporting.track_bytes_read(paths) as on_read,
    ):
        corpora = [
            Corpus(path, encoding, on_read, format=corpus_format, on_bad_line=on_bad_line)
            for path in paths
        ]
        for corpus in corpora:
            yield from corpus.tagged() if with_tags else corpus
    for corpus in corpora:
        click.echo(f"Read {corpus.name}: {corpus.format}.")


def _print_iteration(iteration: int, log_likelihood: float) -> None:
    click.echo(f"Iteration {iteration}: log-likelihood {log_likelihood:.3f}")


def _print_unsupervised_notes(model: Model, *, has_base: bool) -> None:
    """Print why Baum-Welch stopped and, if it started from a base model, the risk of that."""
    click.echo(f"Stopped: {model.history[-1]['stopped']}.")
    if has_base:
        click.echo(
            "Likelihood is not accuracy: Baum-Welch usually makes a trained model less accurate. "
            "To fit a model to a domain, use `hmmseg adapt`."
        )


def _print_mismatches(mismatches: Sequence[Mismatch]) -> None:
    """Print where the model's output differs from the corpus, with a few words of context."""
    if not mismatches:
        return
    subject = "1 sentence" if len(mismatches) == 1 else f"{len(mismatches):,} sentences"
    lines = [
        f"Warning: the model does not reproduce {subject}. Usually the corpus segments the same "
        "text in two ways, or splits a run of letters or digits, which requires a space."
    ]
    for sentence_number, expected_words, actual_words in mismatches[:_MAX_MISMATCHES_SHOWN]:
        matcher = SequenceMatcher(None, expected_words, actual_words, autojunk=False)
        for opcodes in matcher.get_grouped_opcodes(_CONTEXT_WORD_COUNT):
            _, expected_start, _, actual_start, _ = opcodes[0]
            _, _, expected_end, _, actual_end = opcodes[-1]
            expected = " ".join(expected_words[expected_start:expected_end])
            actual = " ".join(actual_words[actual_start:actual_end])
            lines.append(f"  sentence {sentence_number}: {expected}  ->  {actual}")
    omitted_count = len(mismatches) - _MAX_MISMATCHES_SHOWN
    if omitted_count > 0:
        lines.append(f"  and {omitted_count:,} more; `hmmseg eval` scores them all")
    click.echo("\n".join(lines), err=True)


def _print_tagger_outcome(result: TrainingResult) -> None:
    """Print whether training fine-tuned or replaced the base model's tagger, if it did either."""
    tagger = result.model.tagger
    if result.base_tagger_status == "continued":
        click.echo("Fine-tuned the base's tagger.")
    elif result.base_tagger_status == "replaced" and tagger:
        click.echo(
            "Warning: the corpus uses a different tag set, so the base's tagger is replaced by "
            f"one trained only on this corpus and its {len(tagger.tags)} tags. To keep the base's "
            "tagger, use the tags that `hmmseg cut --tags` outputs, or omit --tags.",
            err=True,
        )


def _suggest_base_for_small_corpus(model: Model) -> None:
    """Recommend `--base bundled` if `model` was trained on a small corpus."""
    word_count = model.counts.word_count
    if word_count < _MIN_STANDALONE_WORD_COUNT:
        click.echo(
            f"Note: {word_count:,.0f} words is a small training corpus. Unless "
            "you need a model of only this corpus, `train --base bundled` is more accurate."
        )
