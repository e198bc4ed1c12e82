"""Human-readable descriptions of a model, for the command line."""

from segmenter.model.model import Model
from segmenter.model.ngrams import TAGS, FloatArray
from segmenter.model.smoothing import estimate_first_order_hmm


def summarize_model(model: Model) -> str:
    """Return a one-line summary of the size of `model`."""
    summary = (
        f"{_describe_counts(model)}, {len(model.weights.keys):,} rows of weights, "
        f"{model.vocabulary.size:,} vocabulary words"
    )
    return f"{summary}, {len(model.tagger.tags)} tags" if model.tagger else summary


def describe_model(model: Model) -> str:
    """Return a report of the contents, training history and first-order HMM of `model`."""
    lines = [
        f"scores       {_describe_scores(model)}",
        f"counts       {_describe_counts(model)}",
        f"vocabulary   {model.vocabulary.size:,} words, of which "
        f"{len(model.vocabulary.joined.counts):,} are compounds, merged at the coarse granularity",
        f"learned      {len(model.own_words):,} words, which are kept whole",
        f"tags         {_describe_tagger(model)}",
        f"settings     smoothing {model.smoothing:g}, temperature {model.temperature:g}, "
        f"{len(model.fold):,} characters folded",
    ]
    for step_number, step in enumerate(model.history, 1):
        details = "; ".join(f"{name}: {value}" for name, value in step.items())
        lines.append(f"step {step_number:<7} {_remove_unprintable(details)}")

    hmm = estimate_first_order_hmm(model.counts, model.smoothing)
    lines += [
        "",
        "The first-order HMM of the counts alone:",
        "     " + "".join(f"{tag:>8}" for tag in "BMES"),
        _format_row("start", hmm.start),
        *(_format_row(f"{tag} ->", hmm.transition[TAGS.index(tag)]) for tag in "BMES"),
        "",
        "A 0 without decimals marks an invalid tag sequence.",
    ]
    return "\n".join(lines)


def _describe_counts(model: Model) -> str:
    counts = model.counts
    return (
        f"order {model.order}, {counts.word_count:,.0f} words, "
        f"{len(counts.emission.keys):,} symbols, "
        f"{len(counts.events.keys):,} tagged n-grams"
    )


def _describe_tagger(model: Model) -> str:
    tagger = model.tagger
    return _remove_unprintable(f"{tagger.summary}: {' '.join(tagger.tags)}") if tagger else "none"


def _describe_scores(model: Model) -> str:
    """Describe how the counted HMM and the weights contribute to the scores of `model`."""
    weights = f"{len(model.weights.keys):,} rows of weights"
    if not model.hmm_weight:
        return f"{weights}, which include the counted HMM's scores"
    if not len(model.weights.keys):
        return "the counted HMM only"
    return f"{model.hmm_weight:g} times the counted HMM's, plus {weights}"


def _format_row(label: str, probabilities: FloatArray) -> str:
    """Format `probabilities`, indexed as in TAGS, as a table row in BMES order."""
    values = (probabilities[TAGS.index(tag)] for tag in "BMES")
    return f"{label:<5}" + "".join(f"{value:8.4f}" if value else f"{0:8}" for value in values)


def _remove_unprintable(text: str) -> str:
    """Remove unprintable characters, so that a model file cannot send terminal control codes."""
    return "".join(filter(str.isprintable, text))
