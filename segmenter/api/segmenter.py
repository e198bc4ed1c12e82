"""The public `Segmenter` class."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from segmenter.api.engine import Engine
from segmenter.api.methods_kernel import SegmenterBase
from segmenter.api.options import Granularity, Options, normalize_stop_words, require_collection
from segmenter.concurrency import LOAD_LOCK, iter_batches, run_ordered
from segmenter.decode.patterns import Pattern, get_pattern_source
from segmenter.decode.pipeline_kernel import SegmentationPipeline, resolve_mode
from segmenter.errors import NoTagsError
from segmenter.files import StrPath
from segmenter.model.loader import CompiledModel, ModelLike
from segmenter.native.constants_kernel import DEFAULT_MODE
from segmenter.output.objects_kernel import track_lists
from segmenter.output.results import Keyword, ScoredCut, ScoredToken, Tagged, TaggedToken, Token
from segmenter.pickle_compat import pickle_as_top_level
from segmenter.posterior.posterior_kernel import Analysis

if TYPE_CHECKING:
    from segmenter.model.model import Model


@pickle_as_top_level
class Segmenter(SegmenterBase):
    """A word segmenter with one model and one set of rules.

    It is immutable, thread-safe and picklable. Calling it is equivalent to `cut`.

    Parameters
    ----------
    model : Model or path, optional
        The model, or the path of a model file. The default is the bundled model.
    granularity : {"coarse", "fine"}, default "coarse"
        Coarse words are those that a dictionary lists (你好, 人工智能). Fine words are those of the
        model's training corpus (你|好, 人工|智能).
    user_words : iterable of str, mapping or open file, optional
        Words to keep whole, in either script and width, unless one of their ends falls inside
        another vocabulary word. Of overlapping words, the leftmost wins, and then the
        longest. A mapping gives each word a count, a tag, or a `(count, tag)` pair. A count
        is on the scale of jieba's dictionary, and lets its word override words that are ten
        times rarer. A count of 0 blocks the word.
    blocked_words : iterable of str, optional
        Words that are never returned as a token.
    patterns : iterable of str or compiled pattern, optional
        Regular expressions. Each match is one token.
    stop_words : iterable of str or "bundled", optional
        Words to drop from the results. "bundled" selects the bundled list.
    drop_whitespace : bool, default False
        Drop whitespace tokens from the results.
    drop_punctuation : bool, default False
        Drop punctuation tokens from the results.
    split_whitespace : bool, default False
        Return each whitespace character as a token, instead of each run of whitespace.

    Raises
    ------
    ModelError
        If the model file is missing, damaged or in a newer format.
    InputError
        If `granularity` or a pattern is invalid, a word is longer than 256 characters, or a
        word is both a user word and blocked.
    TypeError
        If a word list is a single `str`, or has an item that is not a `str`.

    Examples
    --------
    >>> import segmenter
    >>> custom = segmenter.Segmenter(user_words=["青禾科技"], drop_punctuation=True)
    >>> custom.cut("你好，青禾科技")
    ['你好', '青禾科技']
    """

    __slots__ = ()
    engine: Engine

    def __init__(
        self,
        model: ModelLike = None,
        *,
        granularity: Granularity = "coarse",
        user_words: Iterable[str] = (),
        blocked_words: Iterable[str] = (),
        patterns: Iterable[Pattern] = (),
        stop_words: Iterable[str] = (),
        drop_whitespace: bool = False,
        drop_punctuation: bool = False,
        split_whitespace: bool = False,
    ) -> None:
        pattern_sources = map(get_pattern_source, require_collection(patterns, "patterns"))
        options = Options(
            user_words=[],
            blocked_words=[],
            patterns=sorted(set(pattern_sources)),
            stop_words=normalize_stop_words(stop_words),
            drop_whitespace=bool(drop_whitespace),
            drop_punctuation=bool(drop_punctuation),
            granularity=granularity,
            split_whitespace=bool(split_whitespace),
        )
        self._init_engine(CompiledModel.load(model), options.with_words(user_words, blocked_words))

    def with_words(
        self, user_words: Iterable[str] = (), *, blocked_words: Iterable[str] = ()
    ) -> "Segmenter":
        """Return a new segmenter with additional user words and blocked words.

        The new entries override this segmenter's entries for the same words.

        Parameters
        ----------
        user_words : iterable of str, mapping or open file, optional
            Words to keep whole, in any form that `Segmenter` accepts.
        blocked_words : iterable of str, optional
            Words that are never returned as a token.

        Returns
        -------
        Segmenter
            A segmenter with the same model and other options.

        Raises
        ------
        InputError
            If a word is longer than 256 characters, or is in both arguments.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().with_words(blocked_words=["电视台"]).cut("电视台")
        ['电视', '台']
        """
        options = self.engine.options.with_words(user_words, blocked_words)
        return build_segmenter(self.engine.compiled, options, type(self))

    __call__ = SegmenterBase.cut

    def cut_batch(
        self, texts: Iterable[str], jobs: int = 1, *, search: bool = False, full: bool = False
    ) -> list[list[str]]:
        """Segment each of `texts` into words.

        Parameters
        ----------
        texts : iterable of str
            The texts to process.
        jobs : int, default 1
            The number of threads, or -1 for one per core.
        search : bool, default False
            Return the overlapping words of `cut_for_search`.
        full : bool, default False
            Return the overlapping words of `cut_all`.

        Returns
        -------
        list of list of str
            The words of each text, in input order.

        Raises
        ------
        TypeError
            If `texts` is a single `str`, or has an item that is not a `str`.
        InputError
            If both `search` and `full` are true.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().cut_batch(["研究生命", "你好"], jobs=2)
        [['研究', '生命'], ['你好']]
        """
        mode = resolve_mode(search, full, False)
        return _run_batches(self.engine.pipeline, texts, jobs, mode, with_offsets=False)

    def tokenize_batch(
        self, texts: Iterable[str], jobs: int = 1, *, search: bool = False, full: bool = False
    ) -> list[list[Token]]:
        """Segment each of `texts` into tokens with offsets.

        Parameters
        ----------
        texts : iterable of str
            The texts to process.
        jobs : int, default 1
            The number of threads, or -1 for one per core.
        search : bool, default False
            Return the overlapping words of `cut_for_search`.
        full : bool, default False
            Return the overlapping words of `cut_all`.

        Returns
        -------
        list of list of Token
            The tokens of each text, in input order. Offsets are relative to that text.

        Raises
        ------
        TypeError
            If `texts` is a single `str`, or has an item that is not a `str`.
        InputError
            If both `search` and `full` are true.
        """
        mode = resolve_mode(search, full, False)
        return _run_batches(self.engine.pipeline, texts, jobs, mode, with_offsets=True)

    def cut_arrow(
        self,
        column: Any,
        jobs: int = 1,
        *,
        search: bool = False,
        full: bool = False,
        tags: bool = False,
    ) -> Any:
        """Segment each row of a string column, without creating Python strings. It needs pyarrow.

        Parameters
        ----------
        column : Arrow array, or a pandas, Polars or datasets column
            The texts. Null rows stay null.
        jobs : int, default 1
            The number of threads, or -1 for one per core.
        search : bool, default False
            Return the overlapping words of `cut_for_search`.
        full : bool, default False
            Return the overlapping words of `cut_all`.
        tags : bool, default False
            Return each word as a struct of `word` and `tag`.

        Returns
        -------
        pyarrow.Array or pyarrow.ChunkedArray
            A list of words for each row. The result is chunked unless `column` is an `Array`.

        Raises
        ------
        TypeError
            If `column` has values other than strings and nulls.
        InputError
            If more than one of `search`, `full` and `tags` is true.
        """
        with LOAD_LOCK:
            from segmenter.output.arrow import segment_column

        pipeline = self.engine.tagging_pipeline if tags else self.engine.pipeline
        return segment_column(pipeline, column, jobs, resolve_mode(search, full, tags))

    def tag_batch(self, texts: Iterable[str], jobs: int = 1) -> list[list[Tagged]]:
        """Segment and tag each of `texts`.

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
        ModelError
            If the model has no tagger.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().tag_batch(["重要", "程序员"])
        [[Tagged(word='重要', tag='a')], [Tagged(word='程序员', tag='n')]]
        """
        pipeline = self.engine.tagging_pipeline
        return _run_batches(pipeline, texts, jobs, DEFAULT_MODE, with_offsets=False)

    def tag_tokens(self, texts: Iterable[str], jobs: int = 1) -> list[list[TaggedToken]]:
        """Segment and tag each of `texts`, with offsets.

        Parameters
        ----------
        texts : iterable of str
            The texts to process.
        jobs : int, default 1
            The number of threads, or -1 for one per core.

        Returns
        -------
        list of list of TaggedToken
            The `(word, start, end, tag)` tuples of each text, in input order.

        Raises
        ------
        TypeError
            If `texts` is a single `str`, or has an item that is not a `str`.
        ModelError
            If the model has no tagger.
        """
        pipeline = self.engine.tagging_pipeline
        return _run_batches(pipeline, texts, jobs, DEFAULT_MODE, with_offsets=True)

    def tag_words(self, words: Iterable[str]) -> list[Tagged]:
        """Tag a sentence that is already segmented.

        Parameters
        ----------
        words : iterable of str
            The words of one sentence.

        Returns
        -------
        list of Tagged
            A `(word, tag)` pair for each word.

        Raises
        ------
        InputError
            If a word is empty.
        ModelError
            If the model has no tagger.

        Examples
        --------
        >>> import segmenter
        >>> [tag for _, tag in segmenter.Segmenter().tag_words(["我", "爱", "你"])]
        ['r', 'v', 'r']
        """
        return self.engine.tagging_pipeline.tag_words(list(require_collection(words, "words")))

    def keywords(
        self,
        text: str | Iterable[str],
        top: int | None = 20,
        *,
        tags: Collection[str] | None = None,
        phrases: bool = True,
        idf: Mapping[str, float] | StrPath | None = None,
    ) -> list[Keyword]:
        """Extract the keywords of one document.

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
        >>> found = segmenter.Segmenter().keywords("卷积神经网络常用于图像分类", top=2)
        >>> [keyword.word for keyword in found]
        ['图像分类', '卷积神经网络']
        """
        return self.engine.keyword_ranker.extract_keywords(text, top, tags, phrases, idf)

    def count(
        self,
        texts: Iterable[str],
        jobs: int = 1,
        *,
        tags: Collection[str] | None = None,
        terms: Iterable[str] | None = None,
    ) -> Counter[str]:
        """Count the words, or the given terms, in `texts`.

        If 不 is one of this segmenter's stop words, a negated verb or adjective is counted with its
        negation (不干净), as `keywords` reports it.

        Parameters
        ----------
        texts : iterable of str
            The texts to process.
        jobs : int, default 1
            The number of threads, or -1 for one per core.
        tags : collection of str, optional
            Count only the words that have one of these part-of-speech tags.
        terms : iterable of str or open file, optional
            Count only these terms. A term matches in either script and width, and within a longer
            word (小微企业 in 中小微企业), but not across word boundaries by accident (台中 in
            舞台中间). A file is parsed as `hmmseg count --terms` parses it.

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
        >>> segmenter.Segmenter().count(["研究生命", "研究天气"]).most_common(1)
        [('研究', 2)]
        """
        return self.engine.make_counter(jobs, tags, terms)(texts).counts

    def boundary_probabilities(self, text: str) -> list[float]:
        """Compute the posterior probability of a word boundary between each pair of characters.

        Parameters
        ----------
        text : str
            The text to analyze.

        Returns
        -------
        list of float
            Item `i` is the probability of a boundary between `text[i]` and `text[i + 1]`.

        Raises
        ------
        TypeError
            If `text` is not a `str`.

        Examples
        --------
        >>> import segmenter
        >>> [round(p) for p in segmenter.Segmenter().boundary_probabilities("研究生命")]
        [0, 1, 0]
        """
        return self.engine.run_analysis(text, Analysis.compute_inner_boundary_probabilities)

    def word_probabilities(self, text: str) -> list[ScoredToken]:
        """Segment `text`, and compute the posterior probability of each token.

        Parameters
        ----------
        text : str
            The text to segment.

        Returns
        -------
        list of ScoredToken
            The tokens of `tokenize`, each with the probability that its span is one word.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        """
        return self.engine.run_analysis(text, Analysis.scored_tokens)

    def cut_posterior(self, text: str, threshold: float = 0.5) -> list[str]:
        """Segment `text` at each gap whose boundary probability exceeds `threshold`.

        Parameters
        ----------
        text : str
            The text to segment.
        threshold : float, default 0.5
            A probability from 0 to 1. A higher threshold gives longer words.

        Returns
        -------
        list of str
            The words.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        InputError
            If `threshold` is outside the range from 0 to 1.
        """
        return self.engine.run_analysis(text, lambda analysis: analysis.words(threshold))

    def nbest(self, text: str, n: int = 5) -> list[ScoredCut]:
        """Find the `n` most probable segmentations of `text`.

        Parameters
        ----------
        text : str
            The text to segment.
        n : int, default 5
            The maximum number of segmentations.

        Returns
        -------
        list of ScoredCut
            `(words, probability)` pairs: the result of `cut`, and then the alternatives by
            descending probability.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        InputError
            If `n` is less than 1, or too large for the length of `text`.

        Examples
        --------
        >>> import segmenter
        >>> [cut.words for cut in segmenter.Segmenter().nbest("研究生命", 2)]
        [['研究', '生命'], ['研究生命']]
        """
        return self.engine.run_analysis(text, lambda analysis: analysis.nbest(n))

    def log_likelihood(self, text: str) -> float:
        """Compute the log-probability of `text` under the model's HMM, without its CRF weights.

        Parameters
        ----------
        text : str
            The text to analyze.

        Returns
        -------
        float
            The natural logarithm of the probability, summed over all allowed segmentations.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        """
        return self.engine.run_analysis(text, Analysis.log_likelihood)

    def analyse(self, text: str) -> Analysis:
        """Decode `text` once, so that several probability queries share one forward-backward pass.

        Parameters
        ----------
        text : str
            The text to analyze.

        Returns
        -------
        Analysis
            An object with methods for boundary probabilities, scored tokens and n-best lists.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        """
        pipeline = self.engine.pipeline
        return Analysis(pipeline.analyse(text), pipeline, self.engine.compiled)

    @property
    def model(self) -> "Model":
        """The `Model`, which is parsed on first access."""
        return self.engine.compiled.model

    @property
    def tag_set(self) -> tuple[str, ...]:
        """The model's part-of-speech tags by descending frequency; empty if it has no tagger."""
        from segmenter.tagging.loader import load_tag_table

        try:
            return tuple(load_tag_table(self.engine.compiled).tag_names)
        except NoTagsError:
            return ()

    @property
    def fingerprint(self) -> str:
        """The SHA-256 digest of the model's file, in hexadecimal."""
        return self.engine.compiled.fingerprint

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments that recreate this segmenter from its model."""
        return self.engine.options.to_arguments()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.engine.compiled, self.engine.options.to_json())

    def __copy__(self) -> "Segmenter":
        return self

    def __deepcopy__(self, memo: object) -> "Segmenter":
        return self

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(
            f"cannot change {name!r}: a Segmenter is immutable; create another, or use with_words"
        )

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        model_name, user_words = self.engine.compiled.name, self.engine.options.user_words
        return f"<Segmenter of {model_name}, {len(user_words):,} user words>"

    def _init_engine(self, compiled: CompiledModel, options: Options) -> "Segmenter":
        """Build and store the engine, bypassing the immutability check. Return `self`."""
        object.__setattr__(self, "engine", Engine(compiled, options))
        object.__setattr__(self, "_pipeline", self.engine.pipeline)
        return self


def build_segmenter(
    compiled: CompiledModel, options: Options, subclass: type[Segmenter] = Segmenter
) -> Segmenter:
    """Create an instance of `subclass` with exactly `options`, without calling `__init__`."""
    return SegmenterBase.__new__(subclass)._init_engine(compiled, options)


def _run_batches(
    pipeline: SegmentationPipeline, texts: Iterable[str], jobs: int, mode: int, with_offsets: bool
) -> list[Any]:
    """Segment `texts` in batches on `jobs` threads, and return one result list per text."""
    results: list[Any] = []
    run_ordered(
        iter_batches(texts),
        lambda batch: pipeline.cut_batch(batch, mode, with_offsets),
        results.extend,
        jobs,
    )
    track_lists(results)
    return results


@pickle_as_top_level
def _restore(subclass: type[Segmenter], compiled: CompiledModel, options_json: str) -> Segmenter:
    """Recreate a pickled segmenter. Stored pickles refer to this function by name."""
    return build_segmenter(compiled, Options.from_json(options_json), subclass)
