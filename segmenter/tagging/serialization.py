"""Conversion between a `Tagger` and the `tagger` field of a model file, with validation."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter.model.schema import compute_content_checksum, decode_json, require_valid
from segmenter.model.serialization import decode_fold, encode_fold
from segmenter.tagging import schema
from segmenter.tagging.schema import TEMPLATE_NAME_PATTERN
from segmenter.tagging.tagger import Features, Lexicon, Tagger
from segmenter.tagging.tagger_kernel import MAX_TEMPLATES, PADDING_WORD, PLACEHOLDER_COUNT


def encode_tagger(tagger: Tagger) -> schema.Tagger:
    """Convert `tagger` to its stored form, including the checksum."""
    lexicon = tagger.lexicon
    fields = {
        "tags": tagger.tags,
        "fold": encode_fold(tagger.fold),
        "transitions": tagger.transitions.ravel().tolist(),
        "words": lexicon.words,
        "classes": lexicon.classes.tolist(),
        "lexicon": {
            "sizes": lexicon.sizes.tolist(),
            "tags": lexicon.tags.tolist(),
            "scores": lexicon.scores.tolist(),
        },
        "features": {name: _encode_features(group) for name, group in tagger.features.items()},
    }
    stored = msgspec.convert(fields, schema.Tagger)
    return msgspec.structs.replace(stored, checksum=compute_content_checksum(stored))


def read_tagger(data: bytes) -> Tagger | None:
    """Decode and validate the tagger in the model file `data`. Return None if it has none."""
    stored = _parse_tagger_field(data)
    return _decode_tagger(stored) if stored else None


def read_stored_tagger(data: bytes) -> schema.Tagger | None:
    """Validate the tagger in the model file `data`, and return its stored form or None."""
    if stored := _parse_tagger_field(data):
        _decode_tagger(stored)  # raises ModelError if it is invalid
    return stored


def _encode_features(features: Features) -> dict[str, object]:
    """Convert `features` to the fields of a `schema.Features`, omitting zero weights."""
    is_nonzero = features.weights != 0
    _, tag_ids = is_nonzero.nonzero()
    return {
        "values": features.values.ravel().tolist(),
        "weights": {
            "sizes": is_nonzero.sum(axis=1).tolist(),
            "tags": tag_ids.tolist(),
            "scores": features.weights[is_nonzero].tolist(),
        },
    }


def _parse_tagger_field(data: bytes) -> schema.Tagger | None:
    """Parse the `tagger` field of the model file `data`, if any, and verify its checksum."""
    stored = decode_json(data, schema.TaggerDocument).tagger
    if stored is not None:
        checksum = compute_content_checksum(stored)
        require_valid(
            stored.checksum in (None, checksum),
            f"tagger.checksum must be {checksum}, got {stored.checksum}",
        )
    return stored


def _decode_tagger(stored: schema.Tagger) -> Tagger:
    """Convert `stored` to a `Tagger`, or raise `ModelError` if it is inconsistent."""
    tag_count = len(stored.tags)
    state_count = tag_count + 1
    require_valid(
        " ".join(stored.tags).split() == stored.tags and len(set(stored.tags)) == tag_count,
        "tagger.tags must be distinct, non-empty and without whitespace",
    )
    require_valid(
        len(stored.transitions) == state_count**2,
        f"tagger.transitions must have {state_count**2} items, got {len(stored.transitions)}",
    )
    require_valid(
        0 < len(stored.features) <= MAX_TEMPLATES,
        f"tagger.features must have 1 to {MAX_TEMPLATES} templates, got {len(stored.features)}",
    )
    for name in stored.features:
        require_valid(
            TEMPLATE_NAME_PATTERN.fullmatch(name),
            f"tagger.features has the invalid template name {name[:40]!r}",
        )
    return Tagger(
        tuple(stored.tags),
        decode_fold(stored.fold),
        np.array(stored.transitions, np.int16).reshape(state_count, state_count),
        _decode_lexicon(stored),
        {name: _decode_features(stored, name) for name in stored.features},
    )


def _decode_lexicon(stored: schema.Tagger) -> Lexicon:
    """Convert the lexicon of `stored` to a `Lexicon`, or raise `ModelError`."""
    sizes, tag_ids, scores = _decode_sparse_scores(stored.lexicon, "tagger.lexicon")
    *words, remainder = stored.words.split(" ")
    require_valid(all(words) and not remainder, "tagger.words must have one space after each word")
    entry_count = PLACEHOLDER_COUNT + len(words)
    require_valid(
        len(sizes) == len(stored.classes) == entry_count,
        f"tagger.words implies {entry_count} entries, but tagger.lexicon has {len(sizes)} "
        f"and tagger.classes has {len(stored.classes)}",
    )
    tag_count = padding_tag = len(stored.tags)
    is_padding = np.arange(entry_count).repeat(sizes) == PADDING_WORD
    require_valid(
        np.where(is_padding, tag_ids == padding_tag, tag_ids < tag_count).all(),
        f"tagger.lexicon.tags must be < {tag_count}, or {padding_tag} for the padding entry",
    )
    require_valid(
        sizes[PADDING_WORD] == 1 and 1 <= sizes.min() <= sizes.max() <= tag_count,
        f"tagger.lexicon.sizes must be 1 to {tag_count}, or 1 for the padding entry",
    )
    return Lexicon(stored.words, np.array(stored.classes, np.uint32), sizes, tag_ids, scores)


def _decode_features(stored: schema.Tagger, template_name: str) -> Features:
    """Convert the features of `template_name` in `stored` to arrays, or raise `ModelError`."""
    features, tag_count = stored.features[template_name], len(stored.tags)
    path = f"tagger.features[{template_name!r}]"
    sizes, tag_ids, scores = _decode_sparse_scores(features.weights, f"{path}.weights")
    feature_count = len(sizes)
    require_valid(
        len(features.values) == 2 * feature_count,
        f"{path}.values must have {2 * feature_count} items, got {len(features.values)}",
    )
    require_valid((tag_ids < tag_count).all(), f"{path}.weights.tags must be < {tag_count}")
    require_valid(
        (scores.astype(np.int8) == scores).all(), f"{path}.weights.scores must be -128 to 127"
    )
    weights = np.zeros((feature_count, tag_count), np.int8)
    weights[np.arange(feature_count).repeat(sizes), tag_ids] = scores
    return Features(np.array(features.values, np.uint32).reshape(-1, 2), weights)


def _decode_sparse_scores(
    matrix: schema.SparseScores, path: str
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.int16]]:
    """Return the sizes, tags and scores of `matrix` as arrays. An error calls it `path`."""
    item_count = sum(matrix.sizes)
    require_valid(
        item_count == len(matrix.tags) == len(matrix.scores),
        f"{path} must have {item_count} tags and scores, "
        f"got {len(matrix.tags)} and {len(matrix.scores)}",
    )
    sizes, tag_ids = np.array(matrix.sizes, np.uint32), np.array(matrix.tags, np.uint32)
    return sizes, tag_ids, np.array(matrix.scores, np.int16)
