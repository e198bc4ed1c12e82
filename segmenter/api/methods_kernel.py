"""The public methods and functions that are called once per short text.

They are compiled because a Python frame would add a tenth to the time of segmenting a clause.
"""

import cython
from cython.cimports.segmenter.decode.pipeline_kernel import SegmentationPipeline, resolve_mode
from cython.cimports.segmenter.native.constants_kernel import DEFAULT_MODE, FULL_MODE, SEARCH_MODE

from segmenter.concurrency import LOAD_LOCK
from segmenter.output.results import Tagged, Token
from segmenter.pickle_compat import pickle_as_top_level


# With annotation typing, Cython would reject subclasses of str, using its own error message.
@cython.annotation_typing(False)
class SegmenterBase:
    """The compiled base class of `Segmenter`, which sets `engine` and `_pipeline`."""

    def cut(self, text: str) -> list[str]:
        """Segment `text` into words.

        Parameters
        ----------
        text : str
            The text to segment.

        Returns
        -------
        list of str
            The words, punctuation and runs of whitespace. They concatenate to `text`, unless the
            segmenter is configured to drop tokens.

        Raises
        ------
        TypeError
            If `text` is not a `str`.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().cut("我是电视台的程序员")
        ['我', '是', '电视台', '的', '程序员']
        """
        return self._get_pipeline().cut(text, DEFAULT_MODE, False)

    def cut_for_search(self, text: str) -> list[str]:
        """Segment `text` into words, their parts and their compounds.

        Parameters
        ----------
        text : str
            The text to segment.

        Returns
        -------
        list of str
            Overlapping words for a search index, ordered by start offset and then by end offset.

        Raises
        ------
        TypeError
            If `text` is not a `str`.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().cut_for_search("人工智能")
        ['人工', '人工智能', '智能']
        """
        return self._get_pipeline().cut(text, SEARCH_MODE, False)

    def cut_all(self, text: str) -> list[str]:
        """Find every vocabulary word in `text`.

        Parameters
        ----------
        text : str
            The text to segment.

        Returns
        -------
        list of str
            Overlapping words, ordered by start offset, and each character that no word covers.

        Raises
        ------
        TypeError
            If `text` is not a `str`.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().cut_all("研究生命")
        ['研究', '研究生', '生命']
        """
        return self._get_pipeline().cut(text, FULL_MODE, False)

    def search_terms(self, text: str) -> list[str]:
        """Extract the terms under which a search engine indexes a document or looks up a query.

        Parameters
        ----------
        text : str
            A document or a query.

        Returns
        -------
        list of str
            The characters, runs of letters and numbers in order, then the words within words, and
            then the words. All are folded to simplified, half-width and lower case. Punctuation
            and stop words give no term.

        Raises
        ------
        TypeError
            If `text` is not a `str`.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().search_terms("電視機")
        ['电', '视', '机', '电视', '电视机']
        """
        self._get_pipeline()
        return self.engine.index_term_extractor.extract_terms(text)

    def tokenize(self, text: str, *, search: bool = False, full: bool = False) -> list[Token]:
        """Segment `text` into tokens with offsets.

        Parameters
        ----------
        text : str
            The text to segment.
        search : bool, default False
            Return the overlapping words of `cut_for_search`.
        full : bool, default False
            Return the overlapping words of `cut_all`.

        Returns
        -------
        list of Token
            Tokens for which `text[start:end] == word`. Offsets count code points.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        InputError
            If both `search` and `full` are true.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().tokenize("的程序员")
        [Token(word='的', start=0, end=1), Token(word='程序员', start=1, end=4)]
        """
        return self._get_pipeline().cut(text, resolve_mode(search, full, False), True)

    def tag(self, text: str) -> list[Tagged]:
        """Segment `text` and tag each word with its part of speech.

        Parameters
        ----------
        text : str
            The text to segment.

        Returns
        -------
        list of Tagged
            A `(word, tag)` pair for each word of `cut`.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        ModelError
            If the model has no tagger.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().tag("研究很重要")[1:]
        [Tagged(word='很', tag='d'), Tagged(word='重要', tag='a')]
        """
        self._get_pipeline()
        pipeline = cython.cast(SegmentationPipeline, self.engine.tagging_pipeline, typecheck=True)
        return pipeline.cut(text, DEFAULT_MODE, False)

    def cut_joined(
        self,
        text: str,
        delimiter: str = " ",
        *,
        search: bool = False,
        full: bool = False,
        tags: bool = False,
    ) -> str:
        """Segment each line of `text`, and join its words as `hmmseg cut` prints them.

        Parameters
        ----------
        text : str
            One or more lines.
        delimiter : str, default " "
            The separator between words. If it is whitespace, it also replaces the line's own
            whitespace.
        search : bool, default False
            Return the overlapping words of `cut_for_search`.
        full : bool, default False
            Return the overlapping words of `cut_all`.
        tags : bool, default False
            Write each word as `word/tag`.

        Returns
        -------
        str
            One line for each line of `text`.

        Raises
        ------
        TypeError
            If `text` is not a `str`.
        InputError
            If more than one of `search`, `full` and `tags` is true.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Segmenter().cut_joined("研究生命", "|")
        '研究|生命'
        """
        if isinstance(text, list):
            raise TypeError("text must be a str, not a list: join its lines, or use cut_batch")
        self._get_pipeline()
        # Building a writer costs as much as segmenting a line, so the last one is cached. It is
        # stored in one tuple with its arguments, so that another thread cannot separate them.
        arguments = delimiter, search, full, tags
        with cython.critical_section(self):
            cached = self._cached_writer
        if cached is None or cached[0] != arguments:
            write = self.engine.make_writer("text", delimiter, search=search, full=full, tags=tags)
            with cython.critical_section(self):
                self._cached_writer = cached = arguments, write
        return cython.cast(bytes, cached[1](text)).decode("utf-8", "surrogatepass")

    def _get_pipeline(self) -> SegmentationPipeline:
        """Return `_pipeline`, or raise `TypeError` if a subclass has skipped `__init__`."""
        if self._pipeline is None:
            raise TypeError("this segmenter has no model: its class must call Segmenter.__init__")
        return self._pipeline


_default_segmenter = cython.declare(SegmenterBase, None)


@cython.ccall
def get_default_segmenter() -> SegmenterBase:
    """Return the shared `Segmenter` of the bundled model, creating it on the first call."""
    global _default_segmenter
    if _default_segmenter is None:
        with LOAD_LOCK:
            from segmenter.api.segmenter import Segmenter  # deferred, since it imports this module

            if _default_segmenter is None:
                _default_segmenter = Segmenter()
    return _default_segmenter


@pickle_as_top_level
@cython.annotation_typing(False)
def cut(text: str) -> list[str]:
    """Segment `text` into words, using the bundled model.

    Parameters
    ----------
    text : str
        The text to segment.

    Returns
    -------
    list of str
        The words, punctuation and runs of whitespace. They concatenate to `text`.

    Raises
    ------
    TypeError
        If `text` is not a `str`.

    Examples
    --------
    >>> import segmenter
    >>> segmenter.cut("我是电视台的程序员")
    ['我', '是', '电视台', '的', '程序员']
    """
    return _cut_with_default(text, DEFAULT_MODE, False)


@pickle_as_top_level
@cython.annotation_typing(False)
def cut_all(text: str) -> list[str]:
    """Find every vocabulary word in `text`, using the bundled model.

    Parameters
    ----------
    text : str
        The text to segment.

    Returns
    -------
    list of str
        Overlapping words, ordered by start offset, and each character that no word covers.

    Raises
    ------
    TypeError
        If `text` is not a `str`.

    Examples
    --------
    >>> import segmenter
    >>> segmenter.cut_all("研究生命")
    ['研究', '研究生', '生命']
    """
    return _cut_with_default(text, FULL_MODE, False)


@pickle_as_top_level
@cython.annotation_typing(False)
def cut_for_search(text: str) -> list[str]:
    """Segment `text` into words, their parts and their compounds, using the bundled model.

    Parameters
    ----------
    text : str
        The text to segment.

    Returns
    -------
    list of str
        Overlapping words for a search index, ordered by start offset and then by end offset.

    Raises
    ------
    TypeError
        If `text` is not a `str`.

    Examples
    --------
    >>> import segmenter
    >>> segmenter.cut_for_search("人工智能")
    ['人工', '人工智能', '智能']
    """
    return _cut_with_default(text, SEARCH_MODE, False)


@pickle_as_top_level
@cython.annotation_typing(False)
def tokenize(text: str, *, search: bool = False, full: bool = False) -> list[Token]:
    """Segment `text` into tokens with offsets, using the bundled model.

    Parameters
    ----------
    text : str
        The text to segment.
    search : bool, default False
        Return the overlapping words of `cut_for_search`.
    full : bool, default False
        Return the overlapping words of `cut_all`.

    Returns
    -------
    list of Token
        Tokens for which `text[start:end] == word`. Offsets count code points.

    Raises
    ------
    TypeError
        If `text` is not a `str`.
    InputError
        If both `search` and `full` are true.

    Examples
    --------
    >>> import segmenter
    >>> segmenter.tokenize("的程序员")
    [Token(word='的', start=0, end=1), Token(word='程序员', start=1, end=4)]
    """
    return _cut_with_default(text, resolve_mode(search, full, False), True)


@pickle_as_top_level
@cython.annotation_typing(False)
def tag(text: str) -> list[Tagged]:
    """Segment `text` and tag each word with its part of speech, using the bundled model.

    Parameters
    ----------
    text : str
        The text to segment.

    Returns
    -------
    list of Tagged
        A `(word, tag)` pair for each word of `cut`.

    Raises
    ------
    TypeError
        If `text` is not a `str`.

    Examples
    --------
    >>> import segmenter
    >>> segmenter.tag("研究很重要")[1:]
    [Tagged(word='很', tag='d'), Tagged(word='重要', tag='a')]
    """
    return get_default_segmenter().tag(text)


@cython.cfunc
def _cut_with_default(text: object, mode: cython.int, with_offsets: cython.bint) -> list:
    """Segment `text` in `mode` with the default segmenter, through C calls only."""
    return get_default_segmenter()._get_pipeline().cut(text, mode, with_offsets)
