"""Agreement with expected words: everyday cases, idioms, person names and user words."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jieba

from benchmarks.harness import Bench, print_table, split_halves
from segmenter import Segmenter, evaluate, read_word_list

SpanFunction = Callable[[str], set[tuple[int, int]]]
AnnotatedText = tuple[str, set[tuple[int, int]]]  # a text and its expected (start, end) spans

_CASES_PATH = Path(__file__).parent.parent / "tests/bundled/language-cases.jsonl"
_PERSON_TYPES = ("NAME", "PER.NAM")
_IDIOM_LENGTH = 4
_NAME_LENGTHS = range(2, 5)


def run_section(bench: Bench) -> None:
    """Print the expected-word and user-word tables."""
    header = ["", "hmmseg", "second half", "jieba", "target"]
    print_table(
        "Expected words, at the default granularity", header, _measure_expected_words(bench)
    )
    header = ["granularity", "without", "with", "second half, without", "with", "target"]
    print_table(
        "Crossings on pku, with all of jieba.tsv as user words", header, _measure_user_words(bench)
    )


def _measure_expected_words(bench: Bench) -> Iterator[list[object]]:
    """Yield how often hmmseg and jieba produce the expected words of cases, idioms and names."""

    def make_span_function(tokenize: Callable[[str], Any]) -> SpanFunction:
        return lambda text: {(start, end) for _, start, end in tokenize(text)}

    hmmseg_spans, jieba_spans = (
        make_span_function(Segmenter().tokenize),
        make_span_function(jieba.tokenize),
    )
    cases = list(map(json.loads, _CASES_PATH.read_bytes().splitlines()))
    passed_counts = [
        sum(_is_case_passed(case, find_spans) for case in cases)
        for find_spans in (hmmseg_spans, jieba_spans)
    ]
    target_cell = bench.check_target("language cases", passed_counts[0], minimum=92)
    yield [
        f"everyday cases that hold, of {len(cases)}",
        passed_counts[0],
        "",
        passed_counts[1],
        target_cell,
    ]

    test_sets = {"idioms kept whole in reviews": (_annotate_idioms(bench), 98.5)}
    for name, minimum in (("resume", 94), ("weibo", 78)):
        test_sets[f"names exact, {name}"] = _read_person_names(bench, name), minimum
    for name, (annotated_texts, minimum) in test_sets.items():
        percentages = [
            _compute_span_recall(texts, find_spans)
            for texts, find_spans in (
                (annotated_texts, hmmseg_spans),
                (split_halves(annotated_texts)[1], hmmseg_spans),
                (annotated_texts, jieba_spans),
            )
        ]
        target_cell = bench.check_target(name, percentages[0], minimum=minimum)
        yield [name, *(f"{percentage:.1f}%" for percentage in percentages), target_cell]


def _is_case_passed(case: dict[str, Any], find_spans: SpanFunction) -> bool:
    """Return whether `find_spans` satisfies `must_keep` and `must_split` of `case`."""
    text = case["text"]
    spans = find_spans(text)
    words, ends = {text[start:end] for start, end in spans}, {end for _, end in spans}
    required_boundaries = {
        text.index(left + right) + len(left) for left, right in case.get("must_split", [])
    }
    return words.issuperset(case.get("must_keep", [])) and required_boundaries <= ends


def _annotate_idioms(bench: Bench) -> list[AnnotatedText]:
    """Return each review with the spans of its four-character THUOCL idioms."""
    idioms = read_word_list(bench.data_directory / "open/words/thuocl-chengyu.tsv.gz")
    annotated_texts = []
    for text in bench.read_reviews():
        spans = ((start, start + _IDIOM_LENGTH) for start in range(len(text) - _IDIOM_LENGTH + 1))
        annotated_texts.append(
            (text, {(start, end) for start, end in spans if text[start:end] in idioms})
        )
    return annotated_texts


def _read_person_names(bench: Bench, name: str) -> list[AnnotatedText]:
    """Return each text of eval/names-`name`.jsonl with the spans of its person names."""
    return [
        (
            record["text"],
            {
                (start, end)
                for start, end, span_type in record["spans"]
                if span_type in _PERSON_TYPES and end - start in _NAME_LENGTHS
            },
        )
        for record in bench.read_records(f"eval/names-{name}.jsonl")
    ]


def _compute_span_recall(annotated_texts: list[AnnotatedText], find_spans: SpanFunction) -> float:
    """Return the percentage of spans in `annotated_texts` that `find_spans` also finds."""
    matched_count = sum(len(spans & find_spans(text)) for text, spans in annotated_texts if spans)
    return 100 * matched_count / sum(len(spans) for _, spans in annotated_texts)


def _measure_user_words(bench: Bench) -> Iterator[list[str]]:
    """Yield the crossings on pku without and with jieba's dictionary as user words."""
    gold, words = (
        bench.read_gold("pku"),
        read_word_list(bench.data_directory / "open/words/jieba.tsv"),
    )
    for granularity in ("coarse", "fine"):
        plain = Segmenter(granularity=granularity)
        segmenters = plain, plain.with_words(words)
        crossings = [
            evaluate(sentences, word_segmenter).crossings_per_1000
            for sentences in (gold, split_halves(gold)[1])
            for word_segmenter in segmenters
        ]
        target_cell = bench.check_target(
            f"user words, {granularity}", crossings[1] - crossings[0], maximum=2
        )
        yield [granularity, *(f"{metric:.1f}" for metric in crossings), f"{target_cell} added"]
