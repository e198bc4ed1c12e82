"""Compilation of the `tagger` field of a model file into the buffer of a `TagTable`.

A process that has no cache compiles the bundled tagger on first use. To keep that process small,
this module does not import NumPy, and decodes the bundled file one field at a time.
"""

from array import array
from itertools import accumulate
from typing import TypeVar

import msgspec

from segmenter.model.schema import decode_json
from segmenter.native.buffers import pack_sections, release_freed_memory
from segmenter.native.containers_kernel import pack_hash_map
from segmenter.tagging import schema
from segmenter.tagging.schema import Template
from segmenter.tagging.tagger_kernel import (
    ATTRIBUTE_COUNT,
    PLACEHOLDER_COUNT,
    TagSections,
    deduplicate_rows,
    expand_sparse_rows,
    hash_words,
    pack_candidates,
    pack_feature_keys,
)
from segmenter.text.normalization import build_fold_table

_Field = TypeVar("_Field")


class _LazyTagger(schema.Tagger):
    """A stored tagger whose large fields are raw JSON, which is much smaller than Python lists."""

    lexicon: msgspec.Raw  # type: ignore[assignment]
    features: dict[str, msgspec.Raw]  # type: ignore[assignment]


class _BundledDocument(msgspec.Struct):
    tagger: _LazyTagger


def compile_tagger(stored: schema.Tagger) -> memoryview:
    """Compile the validated tagger `stored`, and return the buffer of its `TagTable`."""
    return _pack_table(_build_sections(stored), len(stored.tags))


def compile_bundled_tagger(data: bytes) -> memoryview:
    """Compile `data`, the bundled tagger file, and return the buffer of its `TagTable`.

    The file is not validated here; the test suite validates it.
    """
    stored = decode_json(data, _BundledDocument).tagger
    sections, tag_count = _build_sections(stored), len(stored.tags)
    del stored  # frees the JSON before the hash maps are allocated
    release_freed_memory()
    return _pack_table(sections, tag_count)


def _build_sections(stored: schema.Tagger) -> TagSections:
    """Build the table sections of `stored`, with an array of keys instead of each hash map."""
    fold = build_fold_table(dict(zip(stored.fold.old, stored.fold.new, strict=True)))
    templates = {name: Template.from_name(name) for name in stored.features}
    # Context templates come first, since they are the only ones that a known word needs.
    template_names = sorted(templates, key=lambda name: not templates[name].has_context)
    context_template_count = sum(template.has_context for template in templates.values())
    attribute_offsets = [
        reference.offset * ATTRIBUTE_COUNT + reference.attribute
        for name in template_names
        for reference in templates[name]
    ]
    entries, candidates = _compile_lexicon(stored)
    feature_keys, weights = _compile_features(stored, template_names)
    return TagSections(
        names=" ".join(stored.tags).encode(),
        fold=fold,
        word_ids=hash_words(stored.words, fold),
        entries=entries,
        candidates=candidates,
        templates=array("i", attribute_offsets),
        context_template_count=array("i", [context_template_count]),
        feature_rows=feature_keys,
        weights=weights,
        transitions=array("h", stored.transitions),
    )


def _pack_table(sections: TagSections, tag_count: int) -> memoryview:
    """Replace the arrays of keys in `sections` with hash maps, and pack them into one buffer.

    Features with equal weights share a row, as 40% of the bundled tagger's do.
    """
    word_keys, feature_keys = sections.word_ids, sections.feature_rows
    row_indices = deduplicate_rows(sections.weights, tag_count + 1)[1:]  # row 0 has no key
    word_ids = array("Q", range(PLACEHOLDER_COUNT, PLACEHOLDER_COUNT + len(word_keys)))
    word_map = pack_hash_map(word_keys, word_ids)
    feature_map = pack_hash_map(feature_keys, row_indices)
    return pack_sections(sections._replace(word_ids=word_map, feature_rows=feature_map))


def _compile_lexicon(stored: schema.Tagger) -> tuple["array[int]", bytearray]:
    """Return the `entries` and `candidates` sections for the lexicon of `stored`."""
    lexicon = _decode_if_raw(stored.lexicon, schema.SparseScores)
    # Each row is (class, candidate start). The final row has only the end of the candidates.
    entries = array("I", [0, 0]) * (len(stored.classes) + 1)
    entries[:-2:2] = array("I", stored.classes)
    entries[1::2] = array("I", accumulate(lexicon.sizes, initial=0))
    return entries, pack_candidates(lexicon.tags, lexicon.scores)


def _compile_features(
    stored: schema.Tagger, template_names: list[str]
) -> tuple["array[int]", bytearray]:
    """Return the key of each feature of `template_names`, and their weights after a zero row."""
    row_width = len(stored.tags) + 1
    keys, weights = array("Q"), bytearray(row_width)
    for template_index, name in enumerate(template_names):
        features = _decode_if_raw(stored.features[name], schema.Features)
        keys += pack_feature_keys(template_index, array("I", features.values))
        weights += expand_sparse_rows(
            features.weights.sizes, features.weights.tags, features.weights.scores, row_width
        )
    return keys, weights


def _decode_if_raw(field: _Field, field_type: type[_Field]) -> _Field:
    """Decode `field` as `field_type` if it is raw JSON; otherwise return it unchanged."""
    return msgspec.json.decode(field, type=field_type) if isinstance(field, msgspec.Raw) else field
