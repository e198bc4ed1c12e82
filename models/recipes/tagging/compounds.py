"""Tags for the model's compounds that no word list tags, inferred from the tags of their parts.

Otherwise a long compound is an unknown word: it is tagged from its characters, often as a name.
"""

from collections import Counter

from segmenter import Model, Segmenter

from .lexicon import TagCounts, TagLexicon
from .proper_nouns import ORGANIZATION_SUFFIXES, PLACE_SUFFIXES

_NOUN_TAGS = ("n", "vn", "an", "s", "k")
_INFERRED_PSEUDOCOUNT = 2


def infer_compound_tags(model: Model, lexicon: TagLexicon) -> TagCounts:
    """Return tag counts for the compounds of `model` that `lexicon` lacks, where a rule applies."""
    compounds = sorted(model.vocabulary.joined.as_dict().keys() - lexicon.tag_counts.keys())
    segmentations = Segmenter(model, granularity="fine").cut_batch(compounds)
    tag_counts = {}
    for compound, parts in zip(compounds, segmentations, strict=True):
        first_tag = _get_most_common_tag(parts[0], lexicon)
        last_tag = _get_most_common_tag(parts[-1], lexicon)
        if len(parts) > 1 and (tag := _infer_tag(compound, first_tag, last_tag)):
            tag_counts[compound] = Counter({tag: _INFERRED_PSEUDOCOUNT})
    return tag_counts


def _get_most_common_tag(word: str, lexicon: TagLexicon) -> str:
    """Return the most frequent tag of `word` in `lexicon`, or "" if it has none."""
    counts = lexicon.tag_counts.get(word, Counter())
    return max(counts, key=counts.__getitem__, default="")


def _infer_tag(compound: str, first_tag: str, last_tag: str) -> str | None:
    """Infer the tag of `compound` from those of its first and last parts, or return None."""
    if first_tag in ("ns", "nt") and compound.endswith(ORGANIZATION_SUFFIXES):
        return "nt"
    if first_tag == "ns" and compound.endswith(PLACE_SUFFIXES):
        return "ns"
    if first_tag == "v" and (last_tag not in ("", *_NOUN_TAGS) or len(compound) == 2):
        return "v"
    return "n" if last_tag in _NOUN_TAGS else None
