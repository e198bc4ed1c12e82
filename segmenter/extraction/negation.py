"""Negations, which counts and keywords keep with the verb or adjective that they negate.

不 is a stop word, so without this a complaint (不干净) would be reported as praise (干净).
"""

import functools
from collections.abc import Callable, Container

from segmenter.decode.pipeline_kernel import SegmentationPipeline
from segmenter.native.constants_kernel import DEFAULT_MODE
from segmenter.native.containers_kernel import Trie, build_trie

# Negations are merged if this is a stop word. Otherwise they are counted like any other word.
COMMONEST_NEGATION = "不"

# The bundled tagger's tags for the words that can be negated.
ADJECTIVE_TAGS = ("a", "i")
VERB_TAG = "v"

# A negation is a negator, optionally followed by an adverb of degree.
_NEGATORS = """
    不 并不 毫不 从不 绝不 不是 并不是 不算 不会 不能 不再 不要 不用
    没 并没 从没 没有 并没有 没法 无法 未 并未 从未 尚未
"""
_DEGREE_ADVERBS = "很 太 大 够 怎么 那么 这么 特别 十分 非常 再"
_TO_TRADITIONAL = str.maketrans("并从绝会没无够么这别", "並從絕會沒無夠麼這別")

_ENDING_FLAG_COUNT = 1 << 12  # a power of two


class NegationRule:
    """The decision whether a word after a negation is counted together with that negation.

    It is if it is a verb or an adjective, and not in `stop_words`, and the result is not in
    `blocked_words`. `load_pipeline` returns a pipeline that tags with the bundled tagger and drops
    no words. Only each distinct phrase is tagged, since tagging the whole text is slow.

    `ending_flags` is a filter that is much faster than the trie `reversed_negations`. It is indexed
    by the low bits of a code point, and is nonzero if a negation may end with that character.
    """

    def __init__(
        self,
        load_pipeline: Callable[[], SegmentationPipeline],
        stop_words: Container[str],
        blocked_words: Container[str],
    ) -> None:
        self.reversed_negations = load_reversed_negations()
        self.ending_flags = bytearray(_ENDING_FLAG_COUNT)
        for negation in _list_negations():
            self.ending_flags[ord(negation[-1]) % _ENDING_FLAG_COUNT] = 1
        self._load_pipeline = load_pipeline
        self._stop_words, self._blocked_words = stop_words, blocked_words
        self._decision_by_phrase: dict[tuple[str, int], bool] = {}

    def is_negated_word(self, phrase: str, negation_length: int) -> bool:
        """Return whether `phrase`, a negation and the next word, is counted as one word."""
        key = phrase, negation_length
        if key not in self._decision_by_phrase:
            negation, word = phrase[:negation_length], phrase[negation_length:]
            is_excluded = word in self._stop_words or phrase in self._blocked_words
            self._decision_by_phrase[key] = not is_excluded and self._is_predicate(negation, word)
        return self._decision_by_phrase[key]

    def _is_predicate(self, negation: str, word: str) -> bool:
        """Return whether `word` is tagged as a verb or an adjective after `negation`."""
        pipeline = self._load_pipeline()
        negation_words = [part for part, _ in pipeline.cut(negation, DEFAULT_MODE, False)]
        _, tag = pipeline.tag_words([*negation_words, word])[-1]
        return tag == VERB_TAG or tag in ADJECTIVE_TAGS


@functools.cache
def load_reversed_negations() -> Trie:
    """Return a trie of every negation spelled backward, for `find_negation_start`."""
    trie = build_trie(sorted(negation[::-1] for negation in _list_negations()))
    assert trie is not None
    return trie


def _list_negations() -> set[str]:
    """Return every negation, in simplified and in traditional characters."""
    adverbs = ["", *_DEGREE_ADVERBS.split()]
    negations = {negator + adverb for negator in _NEGATORS.split() for adverb in adverbs}
    return negations | {negation.translate(_TO_TRADITIONAL) for negation in negations}
