"""jieba's analyzer for the search library Whoosh."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from whoosh import analysis
from whoosh.lang.porter import stem

from segmenter.jieba.tokenizer import dt

STOP_WORDS = analysis.STOP_WORDS | {"的", "了", "和"}


class ChineseTokenizer(analysis.Tokenizer):
    """A Whoosh tokenizer that uses search mode for documents and the default mode for queries."""

    def __call__(self, text: str, mode: str = "", **_: Any) -> Iterator[Any]:
        """Yield the tokens of `text`, except punctuation and single ASCII characters."""
        token = analysis.Token(mode=mode)  # Whoosh's convention is to reuse one instance
        for word, start, end in dt.tokenize(text, "default" if mode == "query" else "search"):
            is_single_ascii_char = len(word) == 1 and word.isascii()
            if any(map(str.isalnum, word)) and not is_single_ascii_char:
                token.text = token.original = word
                token.pos, token.startchar, token.endchar = start, start, end
                yield token


def ChineseAnalyzer(
    stoplist: Collection[str] = STOP_WORDS,
    minsize: int = 1,
    stemfn: Callable[[str], str] = stem,
    cachesize: int = 50_000,
) -> Any:
    """Create a Whoosh analyzer that segments Chinese, and lowercases and stems English.

    Parameters
    ----------
    stoplist : collection of str, default STOP_WORDS
        The words to drop.
    minsize : int, default 1
        The minimum token length, in characters.
    stemfn : callable, default Whoosh's Porter stemmer
        A function from a word to its stem.
    cachesize : int, default 50000
        The maximum number of stems to cache.

    Returns
    -------
    whoosh.analysis.CompositeAnalyzer
        The analyzer, for a field of a Whoosh schema.
    """
    return (
        ChineseTokenizer()
        | analysis.LowercaseFilter()
        | analysis.StopFilter(stoplist, minsize)
        | analysis.StemFilter(stemfn, cachesize=cachesize)
    )
