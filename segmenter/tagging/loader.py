"""Loading of a model's tag table, and construction of the kernel that tags with it."""

import re
from collections.abc import Iterable, Mapping

from segmenter.bundled import TAGGER_PATH
from segmenter.errors import InputError, NoTagsError
from segmenter.model.loader import CompiledModel
from segmenter.model.source import prefix_model_errors, read_model_file
from segmenter.native.constants_kernel import TRIE_VALUE_BITS
from segmenter.native.containers_kernel import build_trie
from segmenter.tagging.tagger_kernel import WHITESPACE_TAG, PartOfSpeechTagger, TagTable

_MAX_TAG_NAMES = (1 << TRIE_VALUE_BITS) - 1  # a trie value is a tag ID plus one
# The tags of a numeral and of a name, in jieba's tag set, Universal Dependencies and the Chinese
# Treebank.
_NUMERAL_AND_NAME_TAGS = (("m", "nz"), ("NUM", "PROPN"), ("CD", "NR"))
# A number, ordinal, ratio or date, such as 3.5万, 第5 or 5月1, and a unit of up to two characters.
_NUMBER_PATTERN = (
    r"[第约約负負]?[\d\W〇零一二两兩三四五六七八九十百千万萬亿億多余餘点點分之比年月日时時]+\D{0,2}"
)


def load_tag_table(compiled: CompiledModel) -> TagTable:
    """Return the tag table of `compiled`, which is loaded or compiled on the first call.

    Raise `NoTagsError` if the model has no tagger.
    """
    return compiled.get_or_build(_load_or_compile_tag_table)


def build_span_tagger(
    compiled: CompiledModel,
    user_tags: Mapping[str, str],
    fold: object,
    user_words: Iterable[str] = (),
) -> PartOfSpeechTagger:
    """Build a kernel that tags with the tagger of `compiled`, overridden by `user_tags`.

    `user_tags` has the tags of some of `user_words`. The others are tagged as numerals only if they
    are numbers. `fold` is the fold table that user words are matched with.
    """
    table = load_tag_table(compiled)
    custom_tags = sorted(set(user_tags.values()).difference(table.tag_names))
    tag_names = [*table.tag_names, WHITESPACE_TAG, *custom_tags]
    if len(tag_names) > _MAX_TAG_NAMES:
        max_custom_tags = _MAX_TAG_NAMES - len(table.tag_names) - 1
        raise InputError(
            f"user_words must have <= {max_custom_tags:,} distinct tags that the model lacks, "
            f"got {len(custom_tags):,}"
        )
    # WHITESPACE_TAG may be listed twice; its first ID is the one that the model knows.
    value_by_tag: dict[str, int] = {}
    for tag_id, name in enumerate(tag_names):
        value_by_tag.setdefault(name, tag_id + 1)
    words, values = list(user_tags), [value_by_tag[tag] for tag in user_tags.values()]
    user_tag_tries = build_trie(words, values, fold), build_trie(words, values)
    for numeral_tag, name_tag in _NUMERAL_AND_NAME_TAGS:
        if numeral_tag in table.tag_names and name_tag in table.tag_names:
            names = build_trie(list(filter(_is_alphanumeric_name, user_words)), fold=fold)
            tag_ids = tag_names.index(numeral_tag), tag_names.index(name_tag)
            return PartOfSpeechTagger(table, tag_names, *user_tag_tries, names, *tag_ids)
    return PartOfSpeechTagger(table, tag_names, *user_tag_tries)


def _is_alphanumeric_name(word: str) -> bool:
    """Return whether `word` has a digit but is not a number, like 歼20 or 华为P40."""
    has_digit = not word.isalpha() and any(map(str.isdecimal, word))
    return has_digit and not re.fullmatch(_NUMBER_PATTERN, word)


def _load_or_compile_tag_table(compiled: CompiledModel) -> TagTable:
    buffer = compiled.load_table_buffer(
        "tags", lambda: _compile_tag_table(compiled), compiled.tagger_fingerprint
    )
    return TagTable(buffer)


def _compile_tag_table(compiled: CompiledModel) -> memoryview:
    """Compile the tagger of `compiled` into a table buffer, or raise `NoTagsError`."""
    # The imports are deferred because a cache hit needs neither msgspec nor NumPy, and the
    # bundled tagger does not need NumPy.
    from segmenter.tagging.compiler import compile_bundled_tagger, compile_tagger

    if compiled.has_bundled_tagger:
        return compile_bundled_tagger(read_model_file(TAGGER_PATH))
    from segmenter.tagging.serialization import encode_tagger, read_stored_tagger

    if compiled.is_from_file:
        with prefix_model_errors(compiled.name):
            stored = read_stored_tagger(compiled.tagger_data or compiled.data)
    else:
        stored = encode_tagger(compiled.model.tagger) if compiled.model.tagger else None
    if stored is None:
        raise NoTagsError(
            f"{compiled.name}: has no part-of-speech tags; use the bundled model, "
            "or train one on a tagged corpus with `hmmseg train --tags`"
        )
    return compile_tagger(stored)
