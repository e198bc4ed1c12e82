"""The `hmmseg warm` command."""

import contextlib
import os
import sys
from pathlib import Path

import click

from segmenter.api.engine import Engine
from segmenter.bundled import IDF_PATH, TAGGER_PATH
from segmenter.cli import options, outputs
from segmenter.errors import InputError, NoTagsError
from segmenter.model.source import compute_sha256
from segmenter.native import cache
from segmenter.posterior.posterior_kernel import Analysis
from segmenter.tagging.loader import load_tag_table

_SAMPLE_TEXT = "词"  # processing any Chinese text loads the tables


@click.command("warm")
@options.model
@click.option(
    "--shared",
    is_flag=True,
    help="Make the tables readable by every user, although they reveal the model's training "
    "corpus. Requires root, and $HMMSEG_CACHE set to a directory that every user can reach. Not "
    "available on Windows.",
)
def run_command(model: str, shared: bool) -> None:
    """Compile a model's tables into the cache.

    Tables are otherwise compiled on first use. Run this at deployment, so that later runs start
    quickly. The cache directory is $HMMSEG_CACHE if it is set, otherwise the user's cache
    directory.

    \b
    Example:
      hmmseg warm -m model.json
    """
    if shared:
        _check_sharing_requirements()
    table_paths = _compile_tables(options.load_engine(model))
    cache_directory = cache.get_cache_directory()
    if any(map(cache.diagnose_cached_table, table_paths)):
        raise InputError(
            f"{cache_directory}: cannot store the tables; check its permissions and free space"
        )
    if shared:
        cache.share_tables(table_paths)
    readers = "every user" if shared else "this user"
    outputs.print_result(f"{len(table_paths)} tables are in {cache_directory}, for {readers}")


def _check_sharing_requirements() -> None:
    """Raise `click.UsageError` unless this is POSIX, $HMMSEG_CACHE is set and the user is root."""
    if sys.platform == "win32":
        raise click.UsageError(
            "--shared is not available on Windows; set the cache directory's permissions instead"
        )
    if not os.environ.get("HMMSEG_CACHE"):
        raise click.UsageError("--shared requires HMMSEG_CACHE to name a directory for all users")
    if os.geteuid() != cache.ROOT_UID:
        raise click.UsageError(
            "--shared requires root, because a user loads only their own tables and root's"
        )


def _compile_tables(engine: Engine) -> set[Path]:
    """Load every table that `engine` can use, which caches it. Return the tables' cache paths."""
    compiled = engine.compiled
    engine.keyword_ranker.extract_keywords(
        _SAMPLE_TEXT, top=None, tags=None, phrases=True, idf=None
    )
    engine.run_analysis(_SAMPLE_TEXT, Analysis.log_likelihood)
    cache_keys = {
        # Keyword extraction uses the bundled tagger and IDF table with every model.
        (compute_sha256(TAGGER_PATH.read_bytes()), "tags"),
        (compute_sha256(IDF_PATH.read_bytes()), "idf"),
        (compiled.fingerprint, "likelihood"),
    }
    if not compiled.is_prebuilt:
        cache_keys.add((compiled.fingerprint, "cuts"))
    if not compiled.is_bundled:
        with contextlib.suppress(NoTagsError):  # a model without a tagger has no tag table
            load_tag_table(compiled)
            cache_keys.add((compiled.fingerprint, "tags"))
    return {cache.get_table_path(fingerprint, table_type) for fingerprint, table_type in cache_keys}
