"""Read segmented corpora, and reject unsegmented text, which would train a useless model."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from segmenter.concurrency import reject_data_frame
from segmenter.errors import InputError
from segmenter.files import OnBadLine, StrPath, raise_error
from segmenter.files.corpus_formats import (
    CORPUS_FORMATS,
    CorpusFormat,
    NumberedLines,
    detect_corpus_format,
    parse_word_tag_pairs,
)
from segmenter.files.text import TextFile
from segmenter.files.token_patterns import HAN_CHARACTER, HAN_RANGES

Sentence = str | Sequence[str]  # words, or one string with whitespace between them
TaggedWords = Sequence[tuple[str, str]]  # (word, tag) pairs; an untagged word has the tag ""
TaggedSentence = str | TaggedWords  # a string is in the word/tag format

SAMPLE_SIZE = 500  # the lines or sentences that format detection and validation inspect
_MAX_HEAD_LINES = 100 * SAMPLE_SIZE  # bounds the buffer if nearly all lines are comments or blank
_MAX_EXCERPT_LENGTH = 30  # characters of a line that an error message quotes

# Patterns that distinguish unsegmented text from words.
_MULTIPLE_WORDS = re.compile(f"[{HAN_RANGES}][，。！？；,/|][{HAN_RANGES}]|[{HAN_RANGES}]{{20}}")
_SENTENCE_END = re.compile(f"[{HAN_RANGES}]{{4}}[。！？]")
_LONG_HAN_RUN = re.compile(f"[{HAN_RANGES}]{{7}}")  # a clause, or a term such as 急性淋巴细胞白血病
_SHORT_WORD = re.compile(f"[{HAN_RANGES}]{{1,2}}|[，。、]")  # most words of any segmented text

_MAX_MEAN_WORD_LENGTH = 3  # no published corpus exceeds this
_MAX_UNSEGMENTED_CHARACTERS = 200  # in one section of a file
_MIN_DISTINCT_WORDS = 50  # in real text, this many would include a word of two characters
# Limits on the mean line length of a sample that has one word on each line.
_MIN_LARGE_SAMPLE_SIZE = 20
_MAX_MEAN_LENGTH_IN_LARGE_SAMPLE = 1.5
_MAX_MEAN_LENGTH_IN_SMALL_SAMPLE = 4

_UNSEGMENTED_REMEDY = (
    "put spaces between its words, or learn from raw text "
    "with `hmmseg adapt` or `hmmseg train --unsupervised`"
)


class Corpus:
    r"""An iterable over the sentences of a segmented file, each a list of words.

    The file is streamed, and each iteration reads it again.

    Parameters
    ----------
    path : str or os.PathLike
        The corpus file, which may be gzipped. "-" is standard input.
    encoding : str, optional
        The file's encoding. By default it is detected.
    on_read : callable, optional
        A progress callback that receives the byte count of each read.
    format : str, optional
        One of "words", "tagged", "characters", "jsonl", "conllu", "conllu-upos" and "bmes". By
        default it is detected from the first 500 lines.
    is_gold : bool, default True
        Whether to reject a file that is empty or evidently unsegmented. Pass False to read a
        segmenter's output.
    on_bad_line : callable, optional
        A callback that receives the `InputError` for each undecodable or malformed line. If it
        returns, the line is skipped. By default the error is raised.

    Attributes
    ----------
    name : str
        The name by which messages refer to the file.
    format : str
        A description of the file's format, such as "word/tag". Empty until iteration starts.

    Raises
    ------
    InputError
        If `format` or `encoding` is unknown. During iteration, if the file is undecodable,
        malformed, empty or unsegmented.
    OSError
        During iteration, if the file cannot be read.

    Examples
    --------
    >>> import segmenter
    >>> import pathlib, tempfile
    >>> directory = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(directory.name, "corpus.txt")
    >>> _ = path.write_text("我/r 爱/v 北京/ns\n你/r 好/a\n", encoding="utf-8")
    >>> corpus = segmenter.Corpus(path)
    >>> list(corpus)
    [['我', '爱', '北京'], ['你', '好']]
    >>> corpus.format
    'word/tag'
    >>> directory.cleanup()
    """

    def __init__(
        self,
        path: StrPath,
        encoding: str | None = None,
        on_read: Callable[[int], object] = int,
        *,
        format: str | None = None,
        is_gold: bool = True,
        on_bad_line: OnBadLine = raise_error,
    ) -> None:
        if format is not None and format not in CORPUS_FORMATS:
            raise InputError(
                f"{format!r} is not a corpus format; use one of {', '.join(CORPUS_FORMATS)}"
            )
        self._file = TextFile(path, encoding, on_read, on_bad_line)
        self._requested_format = CORPUS_FORMATS[format] if format else None
        self._is_gold = is_gold
        self._on_bad_line = on_bad_line
        self.name = self._file.name
        self.format = ""

    def __iter__(self) -> Iterator[list[str]]:
        corpus_format, lines = self._open_and_detect_format()
        self.format = corpus_format.description
        numbered_sentences = corpus_format.read_words(lines, self._report_malformed_line)
        if not self._is_gold:
            return (words for _, words in numbered_sentences)
        head = list(islice(numbered_sentences, SAMPLE_SIZE))
        sample = [words for _, words in head]
        check_segmented(sample, self.name)
        if self._requested_format:
            return (words for _, words in chain(head, numbered_sentences))
        _reject_character_segmentation(sample, self.name)
        return _iter_segmented_sentences(chain(head, numbered_sentences), self.name)

    def tagged(self) -> Iterator[TaggedWords]:
        r"""Read the sentences with their part-of-speech tags.

        Returns
        -------
        iterator of list of (str, str)
            The (word, tag) pairs of each sentence. An untagged word has the tag "".

        Raises
        ------
        InputError
            If at most half of the words in the first 500 sentences have tags, or a line is
            undecodable or malformed.

        Examples
        --------
        >>> import segmenter
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "corpus.txt")
        ...     _ = path.write_text("我/r 爱/v 北京/ns\n", encoding="utf-8")
        ...     list(segmenter.Corpus(path).tagged())
        [[('我', 'r'), ('爱', 'v'), ('北京', 'ns')]]
        """
        corpus_format, lines = self._open_and_detect_format()
        if not corpus_format.read_tagged:
            # Detection misses unusual tags, such as 书/名词.
            corpus_format = CORPUS_FORMATS["tagged"]
        assert corpus_format.read_tagged
        self.format = corpus_format.description
        numbered_sentences = corpus_format.read_tagged(lines, self._report_malformed_line)
        return _require_tags((pairs for _, pairs in numbered_sentences), self.name)

    def _open_and_detect_format(self) -> tuple[CorpusFormat, NumberedLines]:
        """Return the requested or detected format, and all the numbered lines of the file."""
        lines = enumerate(self._file, 1)
        head = _read_head(lines)
        corpus_format = self._requested_format or detect_corpus_format(
            [line for _, line in head if line.strip()], self.name
        )
        return corpus_format, chain(head, lines)

    def _report_malformed_line(self, line_number: int, line: str) -> None:
        self._on_bad_line(
            InputError(
                f"{self.name}, line {line_number}: {line[:_MAX_EXCERPT_LENGTH]!r} does not fit "
                f"the file's format ({self.format}); repair or remove it, or give each format a "
                "file of its own"
            )
        )


def iter_word_lists(sentences: Iterable[Sentence]) -> Iterator[Sequence[str]]:
    """Yield the words of each of `sentences`. A string is split at whitespace."""
    _validate_sentences_type(sentences)
    return (sentence.split() if isinstance(sentence, str) else sentence for sentence in sentences)


def iter_tagged_sentences(sentences: Iterable[TaggedSentence] | Corpus) -> Iterator[TaggedWords]:
    """Yield the (word, tag) pairs of each of `sentences`, which must be mostly tagged."""
    _validate_sentences_type(sentences)
    if isinstance(sentences, Corpus):
        return sentences.tagged()
    return _require_tags(map(_to_word_tag_pairs, sentences), "the corpus")


def check_segmented(sample: Sequence[Sequence[str]], name: str) -> None:
    """Raise `InputError` unless `sample`, the first sentences of the corpus `name`, has words.

    The sample must be non-empty, mostly segmented, and separated by whitespace alone.
    """
    words = list(chain.from_iterable(sample))
    if not words:
        raise InputError(f"{name}: is empty; give one sentence a line, with spaces between words")
    char_count = _count_characters(words)
    unsegmented_char_count = sum(map(_count_characters, filter(_is_unsegmented, sample)))
    if (
        _has_one_word_per_line(len(sample), len(words), char_count)
        or 2 * unsegmented_char_count > char_count
    ):
        raise InputError(f"{name}: is not segmented; {_UNSEGMENTED_REMEDY}")
    separator_count = sum(word.endswith(("/", "|", '",')) for word in words)
    if 3 * separator_count > len(words):
        raise InputError(
            f"{name}: has commas, / or | between its words; separate them by spaces alone"
        )


def _to_word_tag_pairs(sentence: TaggedSentence) -> TaggedWords:
    """Parse `sentence` if it is a word/tag string; otherwise check that it holds pairs."""
    if isinstance(sentence, str):
        return parse_word_tag_pairs(sentence)
    if sentence and isinstance(sentence[0], str):
        raise TypeError(f"expected a word and its tag, as ('书', 'n'), not {sentence[0]!r}")
    return sentence


def _require_tags(sentences: Iterator[TaggedWords], name: str) -> Iterator[TaggedWords]:
    """Return `sentences`, after checking that most words at the start of corpus `name` have tags.

    Published corpora leave a few words untagged, so not every word needs one.
    """
    sample = list(islice(sentences, SAMPLE_SIZE))
    tags = [tag for sentence in sample for _, tag in sentence]
    if 2 * sum(map(bool, tags)) <= len(tags):
        raise InputError(f"{name}: has few tags or none; give a corpus of word/tag, or CoNLL-U")
    return chain(sample, sentences)


def _validate_sentences_type(sentences: object) -> None:
    """Raise `TypeError` if `sentences` is one string, a path or a data frame."""
    reject_data_frame(sentences)
    if isinstance(sentences, str | os.PathLike):
        raise TypeError("expected several sentences; for a file, pass segmenter.Corpus(path)")


def _read_head(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    """Read numbered `lines` until `SAMPLE_SIZE` of them are neither blank nor comments."""
    head = []
    content_line_count = 0
    for line_number, line in islice(lines, _MAX_HEAD_LINES):
        head.append((line_number, line))
        if line.strip() and not line.startswith("#"):
            content_line_count += 1
        if content_line_count == SAMPLE_SIZE:
            break
    return head


def _reject_character_segmentation(sample: Sequence[Sequence[str]], name: str) -> None:
    """Raise `InputError` if `sample` is split at every character, as named-entity data often is."""
    chinese_words = set(filter(HAN_CHARACTER.match, chain.from_iterable(sample)))
    word_count = len(chinese_words)
    if word_count >= _MIN_DISTINCT_WORDS and _count_characters(chinese_words) == word_count:
        raise InputError(f"{name}: is cut into characters, not words; give a segmented corpus")


def _iter_segmented_sentences(
    numbered_sentences: Iterable[tuple[int, list[str]]], name: str
) -> Iterator[list[str]]:
    """Yield the words of each sentence, and raise `InputError` at a long unsegmented section.

    Real corpora have isolated unsegmented lines, so those are accepted.
    """
    # Each unsegmented character adds 1, and each segmented character subtracts 0.5.
    unsegmented_excess = 0.0
    section_start = 0  # the line at which the excess became positive
    for line_number, words in numbered_sentences:
        if _is_unsegmented(words):
            if not unsegmented_excess:
                section_start = line_number
            unsegmented_excess += _count_characters(words)
            if unsegmented_excess > _MAX_UNSEGMENTED_CHARACTERS:
                raise InputError(
                    f"{name}, line {section_start}: is not segmented from here; "
                    f"{_UNSEGMENTED_REMEDY}"
                )
        elif unsegmented_excess and len(words) > 1:
            unsegmented_excess = max(0, unsegmented_excess - _count_characters(words) / 2)
        yield words


def _is_unsegmented(words: Sequence[str]) -> bool:
    """Return whether most characters of the sentence `words` are in clauses instead of words."""
    char_count = _count_characters(words)
    if char_count <= _MAX_MEAN_WORD_LENGTH * len(words):
        return False
    if len(words) == 1 and _SENTENCE_END.search(words[0]):
        return True
    if 2 * _count_characters(filter(_MULTIPLE_WORDS.search, words)) > char_count:
        return True
    long_runs = list(filter(_LONG_HAN_RUN.search, words))
    short_words = list(filter(_SHORT_WORD.fullmatch, words))
    return 2 * _count_characters(long_runs) > char_count and len(long_runs) > len(short_words)


def _has_one_word_per_line(sentence_count: int, word_count: int, char_count: int) -> bool:
    """Return whether a sample with these totals is a word list, or short unsegmented sentences."""
    if sentence_count >= _MIN_LARGE_SAMPLE_SIZE:
        max_mean_length = _MAX_MEAN_LENGTH_IN_LARGE_SAMPLE
    else:
        max_mean_length = _MAX_MEAN_LENGTH_IN_SMALL_SAMPLE
    return word_count <= sentence_count and char_count > max_mean_length * word_count


def _count_characters(words: Iterable[str]) -> int:
    return len("".join(words))
