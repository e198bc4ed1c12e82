"""The `hmmseg info` command."""

import click
from click.core import ParameterSource

from segmenter.cli import options, outputs
from segmenter.errors import InputError
from segmenter.model import prebuilt
from segmenter.model.description import describe_model
from segmenter.model.model import Model
from segmenter.model.source import BUNDLED_NAME, compute_sha256, read_model_file
from segmenter.native import cache


@click.command("info")
@click.argument("model_argument", type=options.FILE, required=False, metavar="[MODEL]")
@options.model
@click.pass_context
def run_command(context: click.Context, model_argument: str | None, model: str) -> None:
    """Describe a model.

    Print the model's file size, fingerprint (the SHA-256 of its file), cache status, settings,
    training history, start probabilities and transition matrix.

    MODEL is a model file, or 'bundled'. It is an alternative to --model; do not give both.

    \b
    Example:
      hmmseg info model.json
    """
    if model_argument and context.get_parameter_source("model") == ParameterSource.COMMANDLINE:
        raise click.UsageError(
            f"give either MODEL or --model, got both {model_argument!r} and {model!r}"
        )
    model_path = model_argument or model
    data = read_model_file(model_path)
    fingerprint = compute_sha256(data)
    if model_path == BUNDLED_NAME:
        description = describe_model(Model.load(model_path))
    else:
        description = describe_model(Model.from_bytes(data, model_path))
    outputs.print_result(f"model        {model_path}, {len(data):,} bytes")
    outputs.print_result(f"fingerprint  {fingerprint}")
    outputs.print_result(f"cached       {_describe_cache_status(model_path, fingerprint)}")
    outputs.print_result(description)


def _describe_cache_status(model_path: str, fingerprint: str) -> str:
    """Say whether this user can load the model's score table without compiling it, or why not."""
    if model_path == BUNDLED_NAME and prebuilt.is_usable():
        return "yes, in the package"
    try:
        table_path = cache.get_table_path(fingerprint, "cuts")
    except InputError as error:
        return f"no: {error}"
    if reason := cache.diagnose_cached_table(table_path):
        return f"no: {reason}; see `hmmseg warm --help`"
    return f"yes, in {cache.get_cache_directory()}"
