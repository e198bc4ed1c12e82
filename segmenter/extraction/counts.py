"""Word and term counts over many texts, and the argument checks shared with keyword extraction."""

import functools
import io
import re
import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from segmenter.concurrency import iter_batches, reject_data_frame, run_ordered
from segmenter.decode.pipeline_kernel import SegmentationPipeline
from segmenter.errors import InputError
from segmenter.extraction.counter_kernel import HashCounter, TermCounter, WordCounter
from segmenter.extraction.negation import NegationRule
from segmenter.files.dictionary_entry import normalize_word
from segmenter.native.constants_kernel import (
    CONTROL,
    MAX_USER_WORD_LENGTH,
    WHITESPACE_CLASSES,
)
from segmenter.native.containers_kernel import Trie, pack_trie
from segmenter.text.normalization import build_fold_table, load_default_fold, replace_word_radicals

# A bit mask of the character classes whose tokens are never counted.
NON_WORD_CLASSES = WHITESPACE_CLASSES | 1 << CONTROL

_HAN_UNITS = "十百千万萬亿億"
_HAN_DIGITS = "一二两兩三四五六七八九"
# Two consecutive digits (五一, 十四五) or a leading unit (万一) indicate a word, not a number.
_NOT_A_WORD = rf"(?![百千万萬亿億].)(?!.*[{_HAN_DIGITS}]{{2}})"
_HAN_NUMBER = rf"{_NOT_A_WORD}[{_HAN_DIGITS}{_HAN_UNITS}][{_HAN_DIGITS}{_HAN_UNITS}零多]*"
_NUMBER_FORMS = [
    # 3.5万, 50%, 12:30, 第3, 2008年, 120例; but not 5G or 80后.
    rf"第?\W?\d[\d\W{_HAN_UNITS}多余餘]*(?![后後])[一-鿿]?",
    # 三百, 第一, 三月.
    rf"第?{_HAN_NUMBER}[年月日]?",
    # 百分之五点一, 三分之一.
    rf"[{_HAN_DIGITS}{_HAN_UNITS}]+分之.+",
    # 二〇〇八年.
    rf"[{_HAN_DIGITS}〇○零]{{4}}年",
    # List markers.
    "[①-⒛㈠-㈩Ⅰ-ⅻ]",
]
_NUMBER_PATTERN = re.compile("|".join(_NUMBER_FORMS))


class CountResult(NamedTuple):
    """The result of `count_words` or `count_terms`."""

    counts: Counter[str]
    token_count: int  # all words in the texts, whether or not they are in `counts`


class TermList:
    """The user's terms, indexed so that they match in either script and either width.

    With `ignore_case`, they also match in either case.
    """

    def __init__(self, terms: Iterable[str], ignore_case: bool) -> None:
        self._fold = _load_fold_table(ignore_case)
        self._folded_by_term = {
            term: term.translate(self._fold) for term in _normalize_terms(terms)
        }
        folded_terms = sorted(set(self._folded_by_term.values()))
        chars = array("I", map(ord, "".join(folded_terms)))
        ends = array("I", accumulate(map(len, folded_terms)))
        self._trie = Trie(pack_trie(chars, ends, array("I", [1]) * len(folded_terms)))
        self._term_count, self._char_count = len(folded_terms), len(chars)

    def __iter__(self) -> Iterator[str]:
        return iter(self._folded_by_term)

    def make_counter(self) -> TermCounter:
        """Return an empty counter of these terms."""
        return TermCounter(self._trie, self._fold, self._term_count, self._char_count)

    def align_counts(self, match_counts: Mapping[str, int]) -> Counter[str]:
        """Return the count of every term, in the list's order and spelling.

        `match_counts` is keyed by the spellings in the text, and omits terms that did not occur.
        """
        counts = {match.translate(self._fold): count for match, count in match_counts.items()}
        return Counter(
            {term: counts.get(folded, 0) for term, folded in self._folded_by_term.items()}
        )


def count_words(
    pipeline: SegmentationPipeline,
    texts: Iterable[str],
    jobs: int,
    tags: Collection[str] | None,
    negation_rule: NegationRule | None,
) -> CountResult:
    """Count the words of `texts` on `jobs` threads. The result is in descending order of count.

    If `tags` is given, only words with those tags are counted, and `pipeline` must have a tagger.
    If `negation_rule` is given, a negated word is counted with its negation, as in 不干净.
    """
    allowed_tags = None if tags is None else bytes(build_tag_flags(tags, pipeline.tag_names))
    total = _run_counters(pipeline, texts, jobs, lambda: WordCounter(allowed_tags, negation_rule))
    return CountResult(_merge_radical_spellings(Counter(total.to_sorted_dict())), total.token_count)


def count_terms(
    pipeline: SegmentationPipeline, texts: Iterable[str], jobs: int, terms: TermList
) -> CountResult:
    """Count `terms` in `texts` on `jobs` threads. The result has every term, in list order."""
    total = _run_counters(pipeline, texts, jobs, terms.make_counter)
    return CountResult(terms.align_counts(total.to_sorted_dict()), total.token_count)


def is_number(word: str) -> bool:
    """Return whether `word` is spelled as a number, an ordinal, an amount or part of a date."""
    return _NUMBER_PATTERN.fullmatch(word) is not None


def build_tag_flags(tags: Collection[str], tag_names: Sequence[str]) -> list[bool]:
    """Return, for each of `tag_names`, whether it is in `tags`.

    Raise `InputError` if `tags` is empty or has a tag that is not in `tag_names`.
    """
    if isinstance(tags, str):
        raise TypeError("tags must be a list or other collection, such as ['n', 'vn'], not a str")
    allowed_tags = set(tags)
    unknown_tags = sorted(map(repr, allowed_tags.difference(tag_names)))
    remedy = f"choose from {' '.join(sorted(set(tag_names)))}"
    if unknown_tags:
        raise InputError(f"tags: the tag set lacks the tag {' and '.join(unknown_tags)}; {remedy}")
    if not allowed_tags:
        raise InputError(f"tags must not be empty; {remedy}")
    return [name in allowed_tags for name in tag_names]


def _run_counters(
    pipeline: SegmentationPipeline,
    texts: Iterable[str],
    jobs: int,
    make_counter: Callable[[], WordCounter | TermCounter],
) -> HashCounter:
    """Segment `texts` on `jobs` threads, each with its own counter, and return the merged total."""
    counter_by_thread: dict[int, WordCounter | TermCounter] = defaultdict(make_counter)

    def count_batch(batch: list[str]) -> None:
        counter = counter_by_thread[threading.get_ident()]
        pipeline.run_with_callback(batch, NON_WORD_CLASSES, counter.count_text)

    run_ordered(iter_batches(texts), count_batch, lambda _: None, jobs)
    total = HashCounter()
    for counter in counter_by_thread.values():
        total.merge_counts(counter)
    return total


def _normalize_terms(terms: Iterable[str]) -> list[str]:
    """Validate `terms`, strip them and drop blank ones. An open file is parsed as a term list."""
    if isinstance(terms, io.TextIOBase):
        from segmenter.files.word_list import parse_term_list

        terms = parse_term_list(terms, str(getattr(terms, "name", "terms")))
    if isinstance(terms, str) or not isinstance(terms, Iterable):
        raise TypeError(
            f"terms must be a list or other collection, got {type(terms).__name__}; "
            "for a file, pass open(path, encoding='utf-8')"
        )
    if not isinstance(terms, Mapping):  # `read_word_list` returns a mapping whose keys are terms
        reject_data_frame(terms)
    stripped_terms = []
    for term in terms:
        if not isinstance(term, str):
            raise TypeError(f"terms must contain only strings, got {term!r}")
        if len(term) > MAX_USER_WORD_LENGTH:
            raise InputError(
                f"terms must each have <= {MAX_USER_WORD_LENGTH} characters, "
                f"got {len(term):,} in the term that starts with {term[:20]!r}"
            )
        if stripped := normalize_word(term).strip():
            stripped_terms.append(stripped)
    return stripped_terms


@functools.cache
def _load_fold_table(ignore_case: bool) -> memoryview:
    """Return the folded form of each of the first `FOLD_TABLE_SIZE` code points."""
    spaces = dict.fromkeys("\N{IDEOGRAPHIC SPACE}\N{NO-BREAK SPACE}", " ")
    table = build_fold_table(load_default_fold() | spaces)
    if ignore_case:
        # The lowercase form of İ has two code points, of which the first is i.
        table = array("I", [ord(chr(code_point).lower()[0]) for code_point in table])
    return memoryview(table).toreadonly()


def _merge_radical_spellings(counts: Counter[str]) -> Counter[str]:
    """Count a word that has radicals, such as ⽅案, as its identical-looking standard spelling."""
    words = list(counts)
    standard_words = replace_word_radicals(words)
    if standard_words is words:
        return counts
    merged: Counter[str] = Counter()
    for word, count in zip(standard_words, counts.values(), strict=True):
        merged[word] += count
    return Counter(dict(sorted(merged.items(), key=lambda item: (-item[1], item[0]))))
