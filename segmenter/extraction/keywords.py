"""Keyword extraction: the word class of each tag, the word lists, and the ranker's driver."""

import functools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from segmenter.bundled import IDF_PATH
from segmenter.concurrency import BATCH_CHAR_COUNT, iter_batches, reject_data_frame
from segmenter.decode.pipeline_kernel import SegmentationPipeline
from segmenter.errors import InputError
from segmenter.extraction.counts import NON_WORD_CLASSES, build_tag_flags
from segmenter.extraction.negation import ADJECTIVE_TAGS, VERB_TAG, load_reversed_negations
from segmenter.extraction.ranker_kernel import (
    ADJECTIVE,
    EXCLUDED,
    FUNCTION_WORD,
    MODIFIER,
    NAME,
    NOUN,
    TIME_OR_NUMBER,
    VERB,
    VERBAL_NOUN,
    CandidateCounter,
    IdfTable,
    WordAnalyzer,
)
from segmenter.files import StrPath
from segmenter.model.source import compute_sha256
from segmenter.native.cache import load_or_compile_table
from segmenter.native.containers_kernel import build_trie
from segmenter.output.results import Keyword

_CLASS_BY_TAG = {
    **dict.fromkeys(["n", "an", "eng"], NOUN),
    **dict.fromkeys(["nr", "ns", "nt", "nz"], NAME),
    **dict.fromkeys(["b", "s"], MODIFIER),
    **dict.fromkeys(ADJECTIVE_TAGS, ADJECTIVE),
    **dict.fromkeys(["t", "m"], TIME_OR_NUMBER),
    VERB_TAG: VERB,
    "vn": VERBAL_NOUN,
}

# Festivals are tagged as times or numbers, like 昨天 and 三百, but can be the topic of a text.
# A time that ends in 节 is recognised by that suffix, and need not be listed.
_FESTIVALS = """
    元旦 新年 小年 除夕 元宵 清明 端午 七夕 中秋 重阳 重陽 腊八 臘八 立春 春分 夏至 立秋 秋分 冬至
    五一 五四 六一 国庆 國慶 圣诞 聖誕 平安夜 黄金周 黃金週 寒假 暑假
    双十一 雙十一 双11 雙11 双十二 雙十二 双12 雙12 618 黑五
"""


class KeywordRanker:
    """A keyword extractor over a `pipeline` that tags with the bundled tagger.

    `bundled_tags` is that tagger's tag set, without the tags that the user has added.
    """

    def __init__(self, pipeline: SegmentationPipeline, bundled_tags: Collection[str]) -> None:
        self._pipeline = pipeline
        self._idf_table = load_bundled_idf_table()
        self._reversed_negations = load_reversed_negations()
        self._festivals = build_trie(_FESTIVALS.split())
        self._default_classes = _classify_tags(pipeline.tag_names, bundled_tags)

    def extract_keywords(
        self,
        text: str | Iterable[str],
        top: int | None,
        tags: Collection[str] | None,
        phrases: bool,
        idf: Mapping[str, float] | StrPath | None,
    ) -> list[Keyword]:
        """Return the `top` keywords of `text`, or all if `top` is None, by descending weight.

        `text` is a string or its lines. `tags` restricts the words that may be used, and `phrases`
        allows keywords of several words. `idf` is a mapping or a file that overrides bundled IDFs.
        """
        if top is not None and top < 0:
            raise InputError(f"top must be >= 0 or None, got {top}")
        if isinstance(idf, str | os.PathLike):
            from segmenter.files.word_list import read_idf

            idf = read_idf(idf)
        pipeline = self._pipeline
        if tags is None:
            class_by_tag = self._default_classes
        else:
            class_by_tag = _classify_allowed_tags(pipeline.tag_names, tags)
        analyzer = WordAnalyzer(
            self._idf_table,
            class_by_tag,
            idf,
            pipeline.decoder,
            self._reversed_negations,
            self._festivals,
        )
        counter = CandidateCounter(analyzer, phrases, pipeline)
        for chunk in _iter_chunks(text):
            pipeline.run_with_callback(chunk, NON_WORD_CLASSES, counter.count_text)
        return counter.select_keywords(-1 if top is None else top)


@functools.cache
def load_bundled_idf_table() -> IdfTable:
    """Load the bundled IDF table from the cache directory, or compile it."""

    def compile_table() -> memoryview:
        from segmenter.extraction.idf_compiler import compile_idf_table

        return compile_idf_table(IDF_PATH.read_bytes())

    fingerprint = compute_sha256(IDF_PATH.read_bytes())
    return IdfTable(load_or_compile_table(fingerprint, "idf", compile_table))


def _classify_tags(tag_names: Sequence[str], bundled_tags: Collection[str]) -> bytes:
    """Return the word class of each of `tag_names`. A tag not in `bundled_tags` is a noun."""
    return bytes(
        _CLASS_BY_TAG.get(tag, FUNCTION_WORD) if tag in bundled_tags else NOUN for tag in tag_names
    )


def _classify_allowed_tags(tag_names: Sequence[str], allowed_tags: Collection[str]) -> bytes:
    """Return the word class of each of `tag_names`, or EXCLUDED if it is not in `allowed_tags`.

    An allowed tag of function words, times or numbers counts as a noun, so that its words become
    candidates.
    """
    classes = bytearray()
    for tag, is_allowed in zip(tag_names, build_tag_flags(allowed_tags, tag_names), strict=True):
        word_class = _CLASS_BY_TAG.get(tag, NOUN) if is_allowed else EXCLUDED
        classes.append(NOUN if word_class == TIME_OR_NUMBER else word_class)
    return bytes(classes)


def _iter_chunks(text: str | Iterable[str]) -> Iterator[object]:
    """Split a long `text` into batches of lines, so that memory grows only with the candidates."""
    if isinstance(text, str) and len(text) > BATCH_CHAR_COUNT:
        text = text.split("\n")
    reject_data_frame(text)  # a Polars LazyFrame is not iterable
    if isinstance(text, str | bytes) or not isinstance(text, Iterable):
        return iter([text])  # the pipeline raises TypeError for anything but a string
    return iter_batches(text)
