"""jieba's `analyse`. Both `TFIDF` and `TextRank` use hmmseg's keyword extraction."""

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar

from segmenter.files import StrPath
from segmenter.jieba import posseg
from segmenter.jieba.tokenizer import Text, dt, read_dictionary_file, read_idf_file, strdecode

with contextlib.suppress(ImportError):  # Whoosh is optional
    from segmenter.jieba.analyse.analyzer import ChineseAnalyzer  # noqa: F401

_TEXTRANK_TAGS = ("ns", "n", "vn", "v")


class KeywordExtractor:
    """The base class of the keyword extractors.

    Attributes
    ----------
    stop_words : set of str
        Stop words in addition to the bundled ones. It may be modified at any time.
    idf_freq : dict of str to float
        IDFs in addition to the bundled ones. It may be modified at any time.
    """

    STOP_WORDS: ClassVar[set[str]] = set()  # the initial `stop_words` of each new extractor

    def __init__(self) -> None:
        self.tokenizer: Any = dt
        self.postokenizer = posseg.dt
        self.stop_words = set(self.STOP_WORDS)
        self.idf_freq: dict[str, float] = {}

    def set_stop_words(self, stop_words_path: StrPath) -> None:
        """Add the words of a file to `stop_words`.

        Parameters
        ----------
        stop_words_path : str or path-like
            A file with one word per line.
        """
        self.stop_words.update(read_dictionary_file(stop_words_path))

    def extract_tags(
        self,
        sentence: Text,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = (),
        withFlag: bool = False,
    ) -> list[Any]:
        """Extract the keywords of a text.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        topK : int or None, default 20
            The maximum number of keywords. None or 0 returns all of them, and -N returns all but
            the last N.
        withWeight : bool, default False
            Whether to return `(keyword, weight)` tuples. The best keyword has weight 1.
        allowPOS : collection of str, optional
            The part-of-speech tags that a keyword may have. By default, hmmseg chooses them.
        withFlag : bool, default False
            Whether each keyword is a `pair`, if `allowPOS` is given. A keyword is then not a
            phrase but a single word, with any negation that precedes it.

        Returns
        -------
        list
            The keywords, in descending order of weight.

        Examples
        --------
        >>> import segmenter.jieba as jieba
        >>> jieba.analyse.extract_tags("酒店房间很大，我喜欢北京", allowPOS=["ns"])
        ['北京']
        """
        text = strdecode(sentence)
        tokenizer = self.postokenizer if allowPOS else self.tokenizer
        segmenter = tokenizer.get_segmenter(text)
        if isinstance(allowPOS, str):
            dictionary = tokenizer.words
            known_tags = {*dictionary.tags.values(), *dictionary.main_tags.values()}
            allowed_tags = _parse_tags(allowPOS, known_tags.union(segmenter.tag_set))
        else:
            allowed_tags = set(allowPOS or ())

        tagged_words = segmenter.tag(text) if allowed_tags else []
        allowed_words = [(word, tag) for word, tag in tagged_words if tag in allowed_tags]
        if allowed_tags and not allowed_words:
            return []
        returns_pairs = bool(allowed_tags and withFlag)
        keywords: list[Any] = segmenter.keywords(
            text,
            topK if topK and topK > 0 else None,
            # Pass only the tags in the text: `keywords` rejects those that exist only in jieba.
            tags={tag for _, tag in allowed_words} or None,
            phrases=not returns_pairs,
            idf=self._get_idf_overrides(),
        )
        if returns_pairs:
            word_tags = dict(allowed_words)
            keywords = [
                (pair, weight) for word, weight in keywords if (pair := _make_pair(word, word_tags))
            ]
        keywords = keywords[: topK or None]
        return [(keyword, weight) if withWeight else keyword for keyword, weight in keywords]

    def _get_idf_overrides(self) -> Mapping[str, float] | None:
        """Return `idf_freq` combined with `stop_words`, or None if both are empty."""
        if self.stop_words:
            return _StopWordIdf(self.idf_freq, self.stop_words)
        return self.idf_freq or None


class TFIDF(KeywordExtractor):
    """A keyword extractor that accepts a custom IDF table.

    Parameters
    ----------
    idf_path : str or path-like, optional
        A file to pass to `set_idf_path`.
    """

    def __init__(self, idf_path: StrPath | None = None) -> None:
        super().__init__()
        if idf_path:
            self.set_idf_path(idf_path)

    def set_idf_path(self, idf_path: StrPath) -> None:
        """Replace `idf_freq` with the IDFs in a file.

        Parameters
        ----------
        idf_path : str or path-like
            A file with a word and its IDF on each line. An IDF <= 0 excludes the word.
        """
        self.idf_freq = read_idf_file(idf_path)


class TextRank(KeywordExtractor):
    """A keyword extractor whose `allowPOS` defaults to the tags of jieba's TextRank."""

    def extract_tags(
        self,
        sentence: Text,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = _TEXTRANK_TAGS,
        withFlag: bool = False,
    ) -> list[Any]:
        """Extract the keywords of a text, by default only its nouns and verbs.

        Parameters
        ----------
        sentence : str or bytes
            The text. Bytes are decoded with `strdecode`.
        topK : int or None, default 20
            The maximum number of keywords. None or 0 returns all of them, and -N returns all but
            the last N.
        withWeight : bool, default False
            Whether to return `(keyword, weight)` tuples. The best keyword has weight 1.
        allowPOS : collection of str, default ("ns", "n", "vn", "v")
            The part-of-speech tags that a keyword may have.
        withFlag : bool, default False
            Whether each keyword is a `pair`, if `allowPOS` is not empty.

        Returns
        -------
        list
            The keywords, in descending order of weight.
        """
        return super().extract_tags(sentence, topK, withWeight, allowPOS, withFlag)

    textrank = extract_tags


default_tfidf = TFIDF()
default_textrank = TextRank()
extract_tags = tfidf = default_tfidf.extract_tags
set_idf_path = default_tfidf.set_idf_path
textrank = default_textrank.textrank


def set_stop_words(stop_words_path: StrPath) -> None:
    """Add the words of a file to the stop words of both `extract_tags` and `textrank`.

    Parameters
    ----------
    stop_words_path : str or path-like
        A file with one word per line.
    """
    default_tfidf.set_stop_words(stop_words_path)
    default_textrank.set_stop_words(stop_words_path)


class _StopWordIdf(Mapping[str, float]):
    """A view of `idf` in which each of `stop_words` has the IDF 0, which excludes it."""

    def __init__(self, idf: Mapping[str, float], stop_words: Collection[str]) -> None:
        self._idf = idf
        self._stop_words = stop_words

    def __getitem__(self, word: str) -> float:
        is_stop_word = word in self._stop_words or word.lower() in self._stop_words
        return 0 if is_stop_word else self._idf[word]

    def __iter__(self) -> Iterator[str]:
        return iter({*self._idf, *self._stop_words})

    def __len__(self) -> int:
        return len({*self._idf, *self._stop_words})


def _make_pair(keyword: str, word_tags: Mapping[str, str]) -> posseg.pair | None:
    """Pair `keyword` with the tag of its longest suffix in `word_tags`; None if there is none.

    For example, 不干净 gets the tag of 干净.
    """
    for start in range(len(keyword)):
        if keyword[start:] in word_tags:
            return posseg.pair(keyword, word_tags[keyword[start:]])
    return None


def _parse_tags(allow_pos: str, known_tags: set[str]) -> set[str]:
    """Return the tags that the string `allow_pos` names.

    jieba iterates over the string, so "nv" means n and v. A name in `known_tags` is kept whole,
    because a program that passes `('ns')` means that single tag.
    """
    tags: set[str] = set()
    for name in re.findall(r"\w+", allow_pos):
        tags.update([name] if name in known_tags else name)
    return tags
