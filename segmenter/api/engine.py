"""The engine, which assembles the kernels for one model and one set of options."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from segmenter.api.options import Granularity, Options
from segmenter.concurrency import LOAD_LOCK, lazy_property
from segmenter.decode.decoder_kernel import Decoder
from segmenter.decode.patterns import PatternMatcher
from segmenter.decode.pipeline_kernel import SegmentationPipeline, resolve_mode
from segmenter.errors import InputError
from segmenter.model.loader import CompiledModel
from segmenter.native.constants_kernel import PUNCTUATION_CLASSES, WHITESPACE_CLASSES
from segmenter.native.containers_kernel import build_trie
from segmenter.output.writers_kernel import CELL_END, BmesWriter, JsonWriter, TextWriter
from segmenter.posterior.posterior_kernel import Analysis
from segmenter.posterior.split_offsets import find_split_offsets

if TYPE_CHECKING:
    from segmenter.decode.index_terms_kernel import IndexTermExtractor
    from segmenter.extraction.counts import CountResult
    from segmenter.extraction.keywords import KeywordRanker

Result = TypeVar("Result")
Texts = str | list[str]  # one string of lines, or a list of texts that may contain line breaks


class Engine:
    """The internal interface behind `Segmenter`, which the commands and integrations also use.

    Each feature's kernel is imported and built on first use.
    """

    def __init__(self, compiled: CompiledModel, options: Options) -> None:
        self.compiled, self.options = compiled, options
        self._merged_options = options.merge_learned_words(compiled.learned_words)
        self.pipeline = _build_pipeline(compiled, self._merged_options)

    @lazy_property
    def tagging_pipeline(self) -> SegmentationPipeline:
        """The pipeline that also tags each word, with the model's tagger."""
        return self._build_tagging_pipeline(self.compiled)

    @lazy_property
    def index_term_extractor(self) -> "IndexTermExtractor":
        """The extractor of search terms from documents and queries."""
        from segmenter.decode.index_terms_kernel import IndexTermExtractor

        return IndexTermExtractor(self.pipeline, self.options.stop_words)

    @lazy_property
    def keyword_ranker(self) -> "KeywordRanker":
        """The keyword ranker. Its rules name the bundled tags, so it always uses that tagger."""
        from segmenter.extraction.keywords import KeywordRanker
        from segmenter.tagging.loader import load_tag_table

        bundled = CompiledModel.load(None)
        return KeywordRanker(
            self._build_tagging_pipeline(bundled), load_tag_table(bundled).tag_names
        )

    def make_counter(
        self,
        jobs: int,
        tags: Collection[str] | None,
        terms: Iterable[str] | None,
        omitted_words: Collection[str] = (),
        ignore_case: bool = False,
    ) -> Callable[[Iterable[str]], "CountResult"]:
        """Return a function that counts `terms` in some texts, or else their words with `tags`.

        `omitted_words` are stop words that the caller removes from the result. If 不 is a stop
        word, a negated word is counted with its negation, which would otherwise be lost.
        `ignore_case` applies to `terms`.
        """
        with LOAD_LOCK:
            from segmenter.extraction.counts import TermList, count_terms, count_words
            from segmenter.extraction.negation import COMMONEST_NEGATION, NegationRule

        if terms is None:
            pipeline = self.pipeline if tags is None else self.tagging_pipeline
            rule = None
            if COMMONEST_NEGATION in omitted_words or COMMONEST_NEGATION in self.options.stop_words:
                blocked_words = set(self.options.blocked_words)
                rule = NegationRule(lambda: self._negation_pipeline, omitted_words, blocked_words)
            return partial(count_words, pipeline, jobs=jobs, tags=tags, negation_rule=rule)
        if tags is not None:
            raise InputError("a term may be part of a word, so it has no tag; give terms or tags")
        return partial(count_terms, self.pipeline, jobs=jobs, terms=TermList(terms, ignore_case))

    def run_analysis(
        self, text: Texts, callback: Callable[[Analysis], Result], as_lines: bool = False
    ) -> Result:
        """Analyze `text` and return `callback(analysis)`.

        The analysis uses a pooled workspace, so it is valid only during the callback. With
        `as_lines`, each line or list item of `text` is decoded separately.
        """
        pipeline, compiled = self.pipeline, self.compiled
        return pipeline.analyse(
            text, lambda workspace: callback(Analysis(workspace, pipeline, compiled)), as_lines
        )

    def make_writer(
        self,
        format: str,
        delimiter: str,
        threshold: float | None = None,
        *,
        search: bool,
        full: bool,
        tags: bool,
    ) -> Callable[[Texts], bytes]:
        """Return a function that segments lines and encodes them in a `format` of `hmmseg cut`.

        The additional format "cells" is "text" with CELL_END in place of each newline. With a
        `threshold`, the boundaries are those whose posterior probability exceeds it.
        """
        pipeline = self.tagging_pipeline if tags else self.pipeline
        mode = resolve_mode(search, full, tags)
        write = _select_writer(format, delimiter, pipeline.tag_names)
        drops_whitespace = format in ("text", "cells") and delimiter.isspace()
        dropped_classes = WHITESPACE_CLASSES if drops_whitespace else 0
        if threshold is None:
            return lambda lines: pipeline.run_with_callback(lines, dropped_classes, write, mode)
        return lambda lines: self.run_analysis(
            lines,
            lambda analysis: analysis.run_with_callback(threshold, dropped_classes, write),
            as_lines=True,
        )

    @lazy_property
    def _negation_pipeline(self) -> SegmentationPipeline:
        """The pipeline that tags negated words: it has the bundled tagger, and drops no word."""
        from segmenter.tagging.loader import build_span_tagger

        tagger = build_span_tagger(CompiledModel.load(None), {}, self.compiled.table.fold)
        return SegmentationPipeline(self.pipeline.decoder).with_tagger(tagger)

    def _build_tagging_pipeline(self, tagger_model: CompiledModel) -> SegmentationPipeline:
        """Combine this engine's segmentation and user tags with the tagger of `tagger_model`."""
        from segmenter.tagging.loader import build_span_tagger

        options, fold = self._merged_options, self.compiled.table.fold
        tagger = build_span_tagger(tagger_model, options.user_tags, fold, options.user_words)
        return self.pipeline.with_tagger(tagger)


def _select_writer(
    format: str, delimiter: str, tag_names: list[str] | None
) -> Callable[[Any], bytes]:
    """Return the function that encodes the spans of a workspace in `format`."""
    if format == "conllu":
        from segmenter.output.writers_kernel import write_conllu
        from segmenter.tagging.universal_tags import to_universal_tag

        return lambda workspace: write_conllu(workspace, tag_names, to_universal_tag)
    if format == "jsonl":
        return JsonWriter(tag_names).write
    if format == "bmes":
        return BmesWriter().write
    return TextWriter(delimiter, tag_names, CELL_END if format == "cells" else b"\n").write


def _build_pipeline(compiled: CompiledModel, options: Options) -> SegmentationPipeline:
    """Validate `options`, and build the pipeline that segments with them and `compiled`."""
    if options.granularity not in get_args(Granularity):
        raise InputError(f"granularity must be 'coarse' or 'fine', got {options.granularity!r}")
    fold = compiled.table.fold if options.folds_word_lists else None
    blocked_words = None
    if options.blocked_words:
        split_offsets = find_split_offsets(options.blocked_words, compiled)
        blocked_words = build_trie(options.blocked_words, split_offsets, fold)
    decoder = Decoder(
        compiled.table,
        options.user_words,
        options.user_counts,
        blocked_words,
        options.granularity == "coarse",
        options.split_whitespace,
    )
    find_matches = PatternMatcher(options.patterns).find_matches if options.patterns else None
    dropped_classes = WHITESPACE_CLASSES if options.drop_whitespace else 0
    dropped_classes |= PUNCTUATION_CLASSES if options.drop_punctuation else 0
    stop_words = build_trie(options.stop_words, fold=fold)
    return SegmentationPipeline(decoder, find_matches, stop_words, dropped_classes)
