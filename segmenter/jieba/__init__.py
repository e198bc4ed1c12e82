"""The interface of jieba 0.42.1, backed by hmmseg: `import segmenter.jieba as jieba`.

That interface is built on a mutable global dictionary, so this package, unlike the rest of hmmseg,
holds mutable state. The module-level functions are the methods of the default `Tokenizer`, `dt`.
docs/jieba.md lists the differences from jieba.
"""

import logging
import sys

from segmenter.jieba import analyse, posseg, real_jieba
from segmenter.jieba.tokenizer import Tokenizer, default_logger, dt, strdecode

__all__ = [
    "Tokenizer",
    "add_word",
    "analyse",
    "cut",
    "cut_for_search",
    "default_logger",
    "del_word",
    "disable_parallel",
    "dt",
    "enable_paddle",
    "enable_parallel",
    "get_FREQ",
    "get_dict_file",
    "initialize",
    "install",
    "lcut",
    "lcut_for_search",
    "load_userdict",
    "log_console",
    "logging",  # programs use jieba.logging.INFO
    "posseg",
    "setLogLevel",
    "set_dictionary",
    "strdecode",
    "suggest_freq",
    "tokenize",
]
__version__ = "0.42.1"  # the version of the interface, not of hmmseg
DEFAULT_DICT = None
DEFAULT_DICT_NAME = "dict.txt"  # Sphinx loads this file from the package directory, if it exists
log_console = logging.StreamHandler()  # never attached; programs pass it to removeHandler

add_word = dt.add_word
cut = dt.cut
cut_for_search = dt.cut_for_search
del_word = dt.del_word
get_dict_file = dt.get_dict_file
initialize = dt.initialize
lcut = dt.lcut
lcut_for_search = dt.lcut_for_search
load_userdict = dt.load_userdict
set_dictionary = dt.set_dictionary
suggest_freq = dt.suggest_freq
tokenize = dt.tokenize
user_word_tag_tab = dt.user_word_tag_tab

real_jieba.warn_on_import()


def install() -> None:
    """Make `import jieba` return this package.

    Call it before importing a library that uses jieba. It replaces `jieba` and its submodules in
    `sys.modules`.
    """
    for name in [name for name in sys.modules if name.startswith("jieba.")]:
        del sys.modules[name]
    sys.modules["jieba"] = sys.modules[__name__]
    sys.modules["jieba.posseg"] = posseg
    for name in ("jieba.analyse", "jieba.analyse.tfidf", "jieba.analyse.textrank"):
        sys.modules[name] = analyse


def get_FREQ(k: str, d: int | None = None) -> int | None:
    """Return the count of a word in the default tokenizer's dictionary.

    Parameters
    ----------
    k : str
        The word.
    d : int, optional
        The value to return if the word is unknown.

    Returns
    -------
    int or None
        The user's count, or else the model's count scaled to 60 million words, or else `d`.
    """
    return dt.FREQ.get(k, d)


def setLogLevel(log_level: int | str) -> None:
    """Set the level of `default_logger`, which logs only the invalid lines of dictionary files.

    Parameters
    ----------
    log_level : int or str
        A level of the `logging` module. Invalid lines are logged as warnings.
    """
    default_logger.setLevel(log_level)


def enable_parallel(processnum: int | None = None) -> None:
    """Make the default tokenizer segment the lines of a text on several threads.

    Parameters
    ----------
    processnum : int, optional
        The number of threads. The default is one per CPU core.
    """
    dt.jobs = processnum or -1


def disable_parallel() -> None:
    """Make the default tokenizer segment on a single thread."""
    dt.jobs = 1


def enable_paddle() -> None:
    """Do nothing: the adapter has a single model."""
