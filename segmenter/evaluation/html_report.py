"""Render self-contained HTML pages: the trellis of one text, and the errors of an evaluation."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import jinja2

from segmenter.evaluation.explanation import Explanation
from segmenter.evaluation.metrics import SentencePair

_MAX_SENTENCES_SHOWN = 200
_MAX_ERRORS_SHOWN = 50


class AlignedSpan(NamedTuple):
    """The gold and predicted words between two consecutive boundaries that both sides share."""

    gold: tuple[str, ...]
    predicted: tuple[str, ...]


class ErrorCollector:
    """A collector of the segmentation errors in a stream of sentence pairs."""

    def __init__(self) -> None:
        self.error_counts: Counter[AlignedSpan] = Counter()
        # The number and the spans of each of the first sentences that have errors.
        self.sentences: list[tuple[int, list[AlignedSpan]]] = []

    def record_pairs(self, pairs: Iterable[SentencePair | None]) -> Iterator[SentencePair | None]:
        """Yield the (gold, predicted) `pairs` unchanged, and record their errors."""
        for sentence_number, pair in enumerate(pairs, 1):
            if pair:
                self._record_errors(sentence_number, *pair)
            yield pair

    def _record_errors(
        self, sentence_number: int, gold: Sequence[str], predicted: Sequence[str]
    ) -> None:
        if gold != predicted:
            spans = list(_iter_aligned_spans(gold, predicted))
            self.error_counts.update(span for span in spans if span.gold != span.predicted)
            if len(self.sentences) < _MAX_SENTENCES_SHOWN:
                self.sentences.append((sentence_number, spans))


def render_trellis_page(explanation: Explanation) -> str:
    """Return an HTML page of the BMES trellis in `explanation`, with the best path highlighted."""
    return _render_template("trellis.html", **explanation._asdict())


def render_scores_page(metrics: dict[str, str], collector: ErrorCollector) -> str:
    """Return an HTML page of the formatted `metrics` and of the errors in `collector`."""
    return _render_template(
        "scores.html",
        metrics=metrics,
        errors=collector.error_counts.most_common(_MAX_ERRORS_SHOWN),
        sentences=collector.sentences,
    )


def _iter_aligned_spans(gold: Sequence[str], predicted: Sequence[str]) -> Iterator[AlignedSpan]:
    """Split `gold` and `predicted`, two segmentations of one text, at their shared boundaries."""
    predicted_end_by_offset = {
        offset: end for end, offset in enumerate(accumulate(map(len, predicted)), 1)
    }
    gold_start = predicted_start = 0  # word indices
    for gold_end, offset in enumerate(accumulate(map(len, gold)), 1):
        if predicted_end := predicted_end_by_offset.get(offset):
            yield AlignedSpan(
                tuple(gold[gold_start:gold_end]), tuple(predicted[predicted_start:predicted_end])
            )
            gold_start, predicted_start = gold_end, predicted_end


def _render_template(template_name: str, **values: object) -> str:
    """Render a template of this package with `values`, which are all HTML-escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template_name).render(values)
