"""jieba's `Tokenizer`.

The `HMM` and `use_paddle` arguments are ignored: a single model finds both known and new words.
"""

import io
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from segmenter.api.segmenter import Segmenter
from segmenter.files import OnBadLine, StrPath
from segmenter.files.dictionary_entry import BLOCKED, JIEBA_TOTAL_COUNT, DictionaryEntry, Entries
from segmenter.jieba.dictionary import Dictionary
from segmenter.jieba.model import get_model_word_counts, get_model_word_tags

Result = TypeVar("Result")
Text = str | bytes
DictionaryFile = StrPath | Iterable[str] | Iterable[bytes]  # a path or an open file

# Far above the count of every known word of two or more characters.
_OVERRIDING_COUNT = 10**7

default_logger = logging.getLogger("jieba")


def strdecode(sentence: Any) -> str:
    """Decode bytes as jieba does: as UTF-8, or if that fails, as GBK.

    Parameters
    ----------
    sentence : str or bytes
        The text. Any type but bytes or bytearray is returned as is, for `Segmenter` to validate.

    Returns
    -------
    str
        The decoded text. Bytes that are invalid in GB 18030, a superset of GBK, become U+FFFD.
    """
    if not isinstance(sentence, bytes | bytearray):
        return sentence
    try:
        return sentence.decode()
    except UnicodeDecodeError:
        return sentence.decode("gb18030", "replace")


def read_dictionary_file(file: DictionaryFile) -> Entries:
    """Read the entries of a dictionary file. As in jieba, an invalid line is logged and skipped.

    Parameters
    ----------
    file : str, path-like or file object
        The dictionary.

    Returns
    -------
    dict of str to DictionaryEntry
        The count and tag of each word.
    """
    from segmenter.files.word_list import parse_dictionary  # slow to import

    return _parse_file(file, parse_dictionary)


def read_idf_file(file: DictionaryFile) -> dict[str, float]:
    """Read an IDF table. As in jieba, an invalid line is logged and skipped.

    Parameters
    ----------
    file : str, path-like or file object
        The table.

    Returns
    -------
    dict of str to float
        The IDF of each word.
    """
    from segmenter.files.word_list import parse_idf  # slow to import

    return _parse_file(file, parse_idf)


def _parse_file(
    file: DictionaryFile, parse_lines: Callable[[Iterable[str], str, OnBadLine], Result]
) -> Result:
    """Return `parse_lines(lines, name, on_bad_line)` for `file`, and log its invalid lines."""
    from segmenter.files.text import TextFile  # slow to import

    if isinstance(file, str | os.PathLike):
        return parse_lines(TextFile(Path(file)), str(file), default_logger.warning)
    file_name = str(getattr(file, "name", "the dictionary"))
    return parse_lines(map(strdecode, file), file_name, default_logger.warning)


class Tokenizer:
    """A segmenter with jieba's interface and its own mutable dictionary.

    The methods that are generators in jieba return iterators over lists, which are much faster.

    Parameters
    ----------
    dictionary : str or path-like, optional
        A main dictionary file to pass to `set_dictionary`.

    Attributes
    ----------
    total : int
        The model's total count, 60 million, plus the counts of the added words. It may be
        assigned, but does not affect segmentation.

    Examples
    --------
    >>> import segmenter.jieba as jieba
    >>> tokenizer = jieba.Tokenizer()
    >>> tokenizer.add_word("青禾科技")
    >>> tokenizer.lcut("青禾科技的程序员")
    ['青禾科技', '的', '程序员']
    """

    tmp_dir = cache_file = None  # the location of jieba's cache; setting them has no effect

    def __init__(self, dictionary: StrPath | None = None) -> None:
        # Stored pickles contain the names of these attributes.
        self.dictionary: str | None = None
        self.initialized = False
        self.jobs = 1
        self.total = JIEBA_TOTAL_COUNT
        self._words = Dictionary()
        if dictionary is not None:
            self.set_dictionary(dictionary)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore `state`, computing the `total` that release 0.3.0 did not store."""
        vars(self).update(state)
        if "total" not in state:
            self._reset_total()

    def __repr__(self) -> str:
        return f"<Tokenizer dictionary={self.dictionary!r}>"

    def lcut(
        self, sentence: Text, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> list[str]:
        """Segment a text into a list of words.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        cut_all : bool, default False
            Whether to use full mode, which returns every vocabulary word in the text.
        HMM : bool, default True
            Ignored.
        use_paddle : bool, default False
            Ignored.

        Returns
        -------
        list of str
            The words, in order.

        Examples
        --------
        >>> import segmenter.jieba as jieba
        >>> jieba.lcut("我是电视台的程序员")
        ['我', '是', '电视台', '的', '程序员']
        """
        segmenter = self._words.whole
        if segmenter is not None and type(sentence) is str and self.jobs == 1 and not cut_all:
            return segmenter.cut(sentence)
        text = strdecode(sentence)
        segmenter = self.get_segmenter(text)
        if self.jobs != 1:
            return self._cut_in_parallel(segmenter, text, full=cut_all)
        return segmenter.cut_all(text) if cut_all else segmenter.cut(text)

    def cut(
        self, sentence: Text, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[str]:
        """Segment a text immediately, and return an iterator over its words.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        cut_all : bool, default False
            Whether to use full mode, which returns every vocabulary word in the text.
        HMM : bool, default True
            Ignored.
        use_paddle : bool, default False
            Ignored.

        Returns
        -------
        iterator of str
            The words, in order.

        Examples
        --------
        >>> import segmenter.jieba as jieba
        >>> "/".join(jieba.cut("我是电视台的程序员"))
        '我/是/电视台/的/程序员'
        """
        segmenter = self._words.whole  # the fast path of `lcut`, inlined to save a call
        if segmenter is not None and type(sentence) is str and self.jobs == 1 and not cut_all:
            return iter(segmenter.cut(sentence))
        return iter(self.lcut(sentence, cut_all))

    def lcut_for_search(self, sentence: Text, HMM: bool = True) -> list[str]:
        """Segment a text in search mode, into a list of terms.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        HMM : bool, default True
            Ignored.

        Returns
        -------
        list of str
            The words with their subwords and compounds, in order of start offset.
        """
        text = strdecode(sentence)
        if self.jobs != 1:
            return self._cut_in_parallel(self.get_segmenter(text), text, search=True)
        return self.get_segmenter(text).cut_for_search(text)

    def cut_for_search(self, sentence: Text, HMM: bool = True) -> Iterator[str]:
        """Segment a text immediately in search mode, and return an iterator over its terms.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        HMM : bool, default True
            Ignored.

        Returns
        -------
        iterator of str
            The words with their subwords and compounds, in order of start offset.
        """
        return iter(self.lcut_for_search(sentence))

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[Any, ...]]:
        """Segment a text into words with their character offsets.

        Parameters
        ----------
        unicode_sentence : str
            The text.
        mode : str, default "default"
            Any value but "default" selects search mode.
        HMM : bool, default True
            Ignored.

        Returns
        -------
        iterator of tuple
            A `(word, start, end)` tuple for each word.

        Raises
        ------
        ValueError
            If `unicode_sentence` is not a str.

        Examples
        --------
        >>> import segmenter.jieba as jieba
        >>> list(jieba.tokenize("电视台的程序员"))
        [('电视台', 0, 3), ('的', 3, 4), ('程序员', 4, 7)]
        """
        if not isinstance(unicode_sentence, str):
            raise ValueError(
                f"unicode_sentence must be a str, got {type(unicode_sentence).__name__}; "
                "offsets are in characters"
            )
        segmenter = self._words.whole or self.get_segmenter(unicode_sentence)
        if mode == "default":
            return map(tuple, segmenter.tokenize(unicode_sentence))
        return map(tuple, segmenter.tokenize(unicode_sentence, search=True))

    def add_word(self, word: Text, freq: int | str | None = None, tag: str | None = None) -> None:
        """Add a user word, which is kept whole unless that would split a known word.

        Parameters
        ----------
        word : str or bytes
            The word.
        freq : int or str, optional
            Its count per 60 million words. The word also overrides known words that are much
            rarer than this. 0 blocks the word. By default, an earlier nonzero count is kept.
        tag : str, optional
            Its part-of-speech tag.

        Raises
        ------
        InputError
            If `word` exceeds the maximum length of a user word.
        TypeError
            If `word` is neither str nor bytes.
        """
        self._add_entry(strdecode(word), DictionaryEntry(None if freq is None else int(freq), tag))

    def del_word(self, word: Text) -> None:
        """Block a word, so that segmentation does not return it.

        Parameters
        ----------
        word : str or bytes
            The word. A single character, or a word without Han characters, is not affected.
        """
        self.add_word(word, BLOCKED)

    def suggest_freq(self, segment: Text | Iterable[Text], tune: bool = False) -> int:
        """Return the count that keeps a word whole, or that splits it into given parts.

        Parameters
        ----------
        segment : str, bytes or iterable of them
            A word to keep whole, or the parts into which to split their concatenation.
        tune : bool, default False
            Whether to also apply the count to the dictionary.

        Returns
        -------
        int
            For a word, a count that overrides every known word. For parts, 0.
        """
        if isinstance(segment, str | bytes):
            count = max(self._words.own.get(strdecode(segment), 0), _OVERRIDING_COUNT)
            if tune:
                self.add_word(segment, count)
            return count
        if tune:
            parts = list(map(strdecode, segment))
            self.del_word("".join(parts))
            for part in parts:
                self.add_word(part)
        return BLOCKED

    def load_userdict(self, f: DictionaryFile) -> None:
        """Add the words of a user dictionary, with their counts and tags.

        Parameters
        ----------
        f : str, path-like or file object
            The dictionary. An invalid line is logged and skipped.

        Raises
        ------
        OSError
            If the file cannot be read.
        """
        for word, entry in read_dictionary_file(f).items():
            self._add_entry(word, entry)

    def set_dictionary(self, dictionary_path: StrPath, *, with_tags: bool = False) -> None:
        """Replace the main dictionary, whose words are kept whole.

        The user words remain, and the model still finds words that are in no dictionary.

        Parameters
        ----------
        dictionary_path : str or path-like
            The dictionary file.
        with_tags : bool, default False
            Whether to use the file's part-of-speech tags instead of the model's.

        Raises
        ------
        OSError
            If the file cannot be read.
        """
        self._words.set_main_dictionary(read_dictionary_file(dictionary_path), with_tags=with_tags)
        self._reset_total()
        self.dictionary = str(Path(dictionary_path).absolute())

    def initialize(self, dictionary: StrPath | None = None) -> None:
        """Load the model immediately, rather than on first use.

        Parameters
        ----------
        dictionary : str or path-like, optional
            A main dictionary file to pass to `set_dictionary`.
        """
        if dictionary:
            self.set_dictionary(dictionary)
        self._words.get_segmenter(None)
        self.initialized = True

    check_initialized = initialize

    def get_dict_file(self) -> BinaryIO:
        """Open the main dictionary for reading.

        Returns
        -------
        binary file object
            The main dictionary file. Without one, a `word count tag` line for each model word.
        """
        if self.dictionary:
            return Path(self.dictionary).open("rb")
        tags = get_model_word_tags()
        counts = get_model_word_counts()
        lines = (f"{word} {count} {tags[word]}\n" for word, count in counts.items())
        return io.BytesIO("".join(lines).encode())

    def get_segmenter(self, text: str) -> Segmenter:
        """Return a `Segmenter` that applies this tokenizer's dictionary to a text.

        Parameters
        ----------
        text : str
            The text that will be segmented.

        Returns
        -------
        Segmenter
            A segmenter that may lack the dictionary words that do not occur in `text`.
        """
        self.initialized = True
        return self._words.whole or self._words.get_segmenter(text)

    @property
    def words(self) -> Dictionary:
        """A mutable mapping from the dictionary's and the model's words to their counts.

        Assigning a mapping replaces the dictionary's words. The model's words remain.
        """
        return self._words

    @words.setter
    def words(self, counts: Mapping[str, int]) -> None:
        self._words = counts if isinstance(counts, Dictionary) else self._words.with_counts(counts)

    FREQ = words

    @property
    def user_word_tag_tab(self) -> Mapping[str, str]:
        """A mapping from each tagged user word to its tag."""
        return self._words.tags

    def _add_entry(self, word: str, entry: DictionaryEntry) -> None:
        """Add the user word `word`, and add the count of its `entry` to `total`."""
        self._words.add_word(word, entry)
        self.total += int(entry.count or 0)
        self.initialized = True

    def _reset_total(self) -> None:
        """Set `total` to the model's total count plus the counts of the dictionary's words."""
        counts = chain(self._words.own.values(), self._words.main.values())
        self.total = JIEBA_TOTAL_COUNT + sum(counts)

    def _cut_in_parallel(self, segmenter: Segmenter, text: str, **mode: bool) -> list[str]:
        """Segment the lines of `text` on `self.jobs` threads, passing `mode` to `cut_batch`."""
        # An invalid `text` is passed on, so that `cut_batch` raises the usual error.
        lines = text.splitlines(keepends=True) if isinstance(text, str) else [text]
        return list(chain.from_iterable(segmenter.cut_batch(lines, self.jobs, **mode)))


dt = Tokenizer()  # the default tokenizer
