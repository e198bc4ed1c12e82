"""Chinese word segmentation with a BMES hidden Markov model.

>>> import segmenter
>>> segmenter.cut("我是电视台的程序员")
['我', '是', '电视台', '的', '程序员']
"""

import importlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from segmenter import build_check  # noqa: F401 - it must run before any kernel is imported
from segmenter.api import methods_kernel as _methods
from segmenter.api.methods_kernel import cut, cut_all, cut_for_search, tag, tokenize
from segmenter.api.segmenter import Segmenter
from segmenter.concurrency import LOAD_LOCK
from segmenter.errors import ImpossibleSequenceError, InputError, ModelError
from segmenter.files import StrPath
from segmenter.output.results import Keyword, ScoredCut, ScoredToken, Tagged, TaggedToken, Token
from segmenter.pickle_compat import PICKLED_NAMES, redirect_moved_modules
from segmenter.posterior.posterior_kernel import Analysis
from segmenter.version import __version__

if TYPE_CHECKING:
    from segmenter.evaluation.metrics import Scores, TagScores, evaluate, evaluate_tags
    from segmenter.files.corpus import Corpus
    from segmenter.files.documents import read_document
    from segmenter.files.word_list import read_word_list
    from segmenter.hmm.discrete import HMM, Fit
    from segmenter.model.model import Model
    from segmenter.training.train import train
    from segmenter.training.unsupervised import train_unsupervised
    from segmenter.training.word_discovery import NewWord, adapt, discover

__all__ = [
    "HMM",
    "Analysis",
    "Corpus",
    "Fit",
    "ImpossibleSequenceError",
    "InputError",
    "Keyword",
    "Model",
    "ModelError",
    "NewWord",
    "ScoredCut",
    "ScoredToken",
    "Scores",
    "Segmenter",
    "TagScores",
    "Tagged",
    "TaggedToken",
    "Token",
    "__version__",
    "adapt",
    "count",
    "cut",
    "cut_all",
    "cut_for_search",
    "discover",
    "evaluate",
    "evaluate_tags",
    "keywords",
    "read_document",
    "read_word_list",
    "tag",
    "tag_batch",
    "tokenize",
    "train",
    "train_unsupervised",
]

# Names that are imported on first use, and the module of each. Most need NumPy, which takes longer
# to import than everything that `cut` needs.
_LAZY_MODULES = {
    "Corpus": "files.corpus",
    "Fit": "hmm.discrete",
    "HMM": "hmm.discrete",
    "Model": "model.model",
    "NewWord": "training.word_discovery",
    "Scores": "evaluation.metrics",
    "TagScores": "evaluation.metrics",
    "adapt": "training.word_discovery",
    "discover": "training.word_discovery",
    "evaluate": "evaluation.metrics",
    "evaluate_tags": "evaluation.metrics",
    "read_document": "files.documents",
    "read_word_list": "files.word_list",
    "train": "training.train",
    "train_unsupervised": "training.unsupervised",
    **PICKLED_NAMES,
}
redirect_moved_modules()


def tag_batch(texts: Iterable[str], jobs: int = 1) -> list[list[Tagged]]:
    """Segment and tag each of `texts`, using the bundled model.

    Parameters
    ----------
    texts : iterable of str
        The texts to process.
    jobs : int, default 1
        The number of threads, or -1 for one per core.

    Returns
    -------
    list of list of Tagged
        The result of `tag` for each text, in input order.

    Raises
    ------
    TypeError
        If `texts` is a single `str`, or has an item that is not a `str`.

    Examples
    --------
    >>> import segmenter
    >>> segmenter.tag_batch(["重要", "程序员"])
    [[Tagged(word='重要', tag='a')], [Tagged(word='程序员', tag='n')]]
    """
    return _methods.get_default_segmenter().tag_batch(texts, jobs)


def keywords(
    text: str | Iterable[str],
    top: int | None = 20,
    *,
    tags: Collection[str] | None = None,
    phrases: bool = True,
    idf: Mapping[str, float] | StrPath | None = None,
) -> list[Keyword]:
    """Extract the keywords of one document, using the bundled model.

    Parameters
    ----------
    text : str or iterable of str
        The document, or its lines, such as an open file.
    top : int or None, default 20
        The maximum number of keywords, or None for all.
    tags : collection of str, optional
        The part-of-speech tags to keep, from the bundled tagger's tag set. The default keeps
        mostly nouns.
    phrases : bool, default True
        Allow keywords of several words.
    idf : mapping of str to float, or path, optional
        Inverse document frequencies that override the bundled table.

    Returns
    -------
    list of Keyword
        `(word, weight)` pairs by descending weight. The first has weight 1.

    Raises
    ------
    InputError
        If `top` is negative, or `tags` has an unknown tag.

    Examples
    --------
    >>> import segmenter
    >>> [word for word, _ in segmenter.keywords("卷积神经网络常用于图像分类", top=2)]
    ['图像分类', '卷积神经网络']
    """
    return _methods.get_default_segmenter().keywords(text, top, tags=tags, phrases=phrases, idf=idf)


def count(
    texts: Iterable[str],
    jobs: int = 1,
    *,
    tags: Collection[str] | None = None,
    terms: Iterable[str] | None = None,
) -> Counter[str]:
    """Count the words, or the given terms, in `texts`, using the bundled model.

    Parameters
    ----------
    texts : iterable of str
        The texts to process.
    jobs : int, default 1
        The number of threads, or -1 for one per core.
    tags : collection of str, optional
        Count only the words that have one of these part-of-speech tags.
    terms : iterable of str, optional
        Count only these terms. A term matches in either script and width, and within a longer
        word (小微企业 in 中小微企业),
        but not across word boundaries by accident (台中 in 舞台中间).

    Returns
    -------
    collections.Counter
        Words by descending count, without whitespace; or `terms` in their own order,
        including those with a count of 0.

    Raises
    ------
    TypeError
        If `texts` is a single `str`, a data frame or a mapping.
    InputError
        If both `tags` and `terms` are given, or `tags` has an unknown tag.

    Examples
    --------
    >>> import segmenter
    >>> segmenter.count(["研究生命", "研究天气"]).most_common(1)
    [('研究', 2)]
    """
    return _methods.get_default_segmenter().count(texts, jobs, tags=tags, terms=terms)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'segmenter' has no attribute {name!r}")
        with LOAD_LOCK:
            return getattr(importlib.import_module(f"segmenter.{_LAZY_MODULES[name]}"), name)
