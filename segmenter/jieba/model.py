"""The adapter's model, and its words in the form of jieba's dictionary.

The model is the bundled one, with jieba's common two-character words added as compounds. Programs
written for jieba look up words such as 两个 and 不敢, and fail without them.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from segmenter.api.segmenter import Segmenter
from segmenter.bundled import JIEBA_WORDS_PATH
from segmenter.files.dictionary_entry import JIEBA_TOTAL_COUNT
from segmenter.model.loader import CompiledModel
from segmenter.model.source import (
    SCORE_TABLE_NAME,
    BundledSource,
    PackagedSource,
    compute_sha256,
    get_bundled_fingerprint,
)

if TYPE_CHECKING:
    from segmenter.model.model import Model

_VOCABULARY_TOTAL_COUNT = 10**9  # the bundled vocabulary's counts are per billion words


class JiebaSource(PackagedSource):
    """The bundled model combined with jieba's common words. It has no file of its own."""

    name = "the adapter's model"
    prebuilt_variant: str = "jieba"

    def load_model(self, *, tags: bool) -> "Model":
        """Parse the bundled model, with its tagger if `tags`, and add jieba's words to it."""
        return add_jieba_words(BundledSource().load_model(tags=tags))

    def load_score_table_buffer(self, compile_table: Callable[[], memoryview]) -> memoryview:
        """Return the score table from the cache, calling `compile_table` on a miss.

        The cache key is that of the two input files: `fingerprint` would parse the whole model.
        """
        inputs = get_bundled_fingerprint().encode() + JIEBA_WORDS_PATH.read_bytes()
        return self.load_table_buffer(SCORE_TABLE_NAME, compile_table, compute_sha256(inputs))

    def _read_data(self) -> bytes:
        return self.load_model(tags=False).to_bytes()


def add_jieba_words(model: "Model") -> "Model":
    """Return a copy of `model` that has jieba's common words as compounds."""
    from dataclasses import replace

    from segmenter.model.vocabulary import Vocabulary

    rows = map(str.split, JIEBA_WORDS_PATH.read_text("utf-8").splitlines())
    jieba_counts = {word: int(count) for word, count in rows}
    compounds = model.vocabulary.joined.as_dict() | jieba_counts
    counts = jieba_counts | model.vocabulary.get_counts()  # the model's counts take precedence
    return replace(model, vocabulary=Vocabulary.from_counts(counts, model.fold, compounds))


@functools.cache
def get_jieba_model() -> CompiledModel:
    """Return the process-wide instance of the adapter's model."""
    return CompiledModel(JiebaSource())


@functools.cache
def get_model_word_counts() -> dict[str, int]:
    """Return the count of each word of the adapter's model, scaled to JIEBA_TOTAL_COUNT.

    A vocabulary has no single characters, so their counts are the emission counts of the tag S.
    """
    from segmenter.model.ngrams import TAGS

    model = get_jieba_model().model
    symbols, counts_by_tag = model.counts.emission
    char_frequencies = (counts_by_tag[:, TAGS.index("S")] / model.counts.word_count).tolist()
    frequencies = {
        chr(symbol): frequency
        for symbol, frequency in zip(symbols.tolist(), char_frequencies, strict=True)
        if frequency
    }
    for word, count in model.vocabulary.get_counts().items():
        frequencies[word] = count / _VOCABULARY_TOTAL_COUNT
    return {
        word: max(round(frequency * JIEBA_TOTAL_COUNT), 1)
        for word, frequency in frequencies.items()
    }


@functools.cache
def get_model_word_tags() -> dict[str, str]:
    """Return the tag of each word of the adapter's model, when it is tagged in isolation."""
    tag_words = Segmenter(get_jieba_model()).tag_words
    return {word: tag_words([word])[0].tag for word in get_model_word_counts()}
