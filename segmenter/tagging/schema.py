"""The `tagger` field of a model file as msgspec types, and the syntax of its template names."""

import re
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from segmenter.model.schema import Fold
from segmenter.tagging.tagger_kernel import (
    ATTRIBUTE_BITS,
    CONTEXT_RADIUS,
    FIRST_CHAR,
    LAST_CHAR,
    NO_ATTRIBUTE,
    PENULTIMATE_CHAR,
    SECOND_CHAR,
    WORD_CLASS,
    WORD_ID,
    WORD_SHAPE,
)

MAX_TAGS = 254
MAX_TAG_SCORE = 10_000

_ATTRIBUTE_BY_NAME = {
    "word": WORD_ID,
    "class": WORD_CLASS,
    "first": FIRST_CHAR,
    "second": SECOND_CHAR,
    "penultimate": PENULTIMATE_CHAR,
    "last": LAST_CHAR,
    "shape": WORD_SHAPE,
}
_REFERENCE_PATTERN = rf"({'|'.join(_ATTRIBUTE_BY_NAME)})([-+][1-{CONTEXT_RADIUS}])?"
TEMPLATE_NAME_PATTERN = re.compile(f"{_REFERENCE_PATTERN}( {_REFERENCE_PATTERN})?")

TagInteger = Annotated[int, Meta(ge=0, le=MAX_TAGS)]  # a tag ID or a number of tags
TagScore = Annotated[int, Meta(ge=-MAX_TAG_SCORE, le=MAX_TAG_SCORE)]
AttributeValue = Annotated[int, Meta(ge=0, lt=1 << ATTRIBUTE_BITS)]


class SparseScores(Struct, forbid_unknown_fields=True):
    """A sparse matrix with one column per tag.

    Row i consists of the next `sizes[i]` items of `tags` and of `scores`.
    """

    sizes: list[TagInteger]
    tags: list[TagInteger]
    scores: list[TagScore]


class Features(Struct, forbid_unknown_fields=True):
    """The features of one template. Each has two consecutive `values` and a row of `weights`."""

    values: list[AttributeValue]
    weights: SparseScores


class Tagger(Struct, forbid_unknown_fields=True):
    """A stored tagger. It has its own `checksum`, because it is read only if tags are requested."""

    tags: Annotated[list[str], Meta(min_length=1, max_length=MAX_TAGS)]
    fold: Fold
    transitions: list[TagScore]
    words: str
    classes: list[AttributeValue]
    lexicon: SparseScores
    features: dict[str, Features]
    checksum: int | None = None


class TaggerDocument(Struct):
    """A model file, of which only the `tagger` field is decoded."""

    tagger: Tagger | None = None


class AttributeReference(NamedTuple):
    """One `attribute` of the word that is `offset` positions after the word being tagged."""

    attribute: int = NO_ATTRIBUTE
    offset: int = 0


class Template(NamedTuple):
    """A feature template: the one or two attributes whose values form a feature."""

    first: AttributeReference
    second: AttributeReference = AttributeReference()

    @classmethod
    def from_name(cls, name: str) -> "Template":
        """Parse a `name` that matches `TEMPLATE_NAME_PATTERN`, such as "word-1 class"."""
        references = [
            AttributeReference(_ATTRIBUTE_BY_NAME[attribute_name], int(offset or 0))
            for attribute_name, offset in re.findall(_REFERENCE_PATTERN, name)
        ]
        return cls(*references)

    @property
    def has_context(self) -> bool:
        """Whether the template reads any word other than the one being tagged."""
        return bool(self.first.offset or self.second.offset)
