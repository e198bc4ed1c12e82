"""Speed of `segmenter.jieba`, and its agreement with jieba on frequent words."""

import gzip
import random
from collections import Counter
from collections.abc import Iterator
from types import ModuleType

import jieba
import jieba.posseg
import regex
import rjieba

import segmenter.jieba as adapter
from benchmarks.harness import (
    COMPARISON_HEADER,
    Bench,
    Job,
    make_loop_job,
    print_table,
    split_halves,
)
from benchmarks.library import load_text_samples, sample_dictionary_words

_ROUND_COUNT = 3
_FREQUENT_WORD_COUNT = 300
_HAN_PATTERN = regex.compile(r"\p{Han}")


def run_section(bench: Bench) -> None:
    """Print the adapter's speed and agreement tables."""
    print_table("Through the jieba adapter", COMPARISON_HEADER, _measure_speed(bench))
    title = f"Of jieba's {_FREQUENT_WORD_COUNT} commonest words, those given under a third as often"
    header = ["text", "words", "second half", "in jieba's dictionary, and no lone character"]
    print_table(title, [*header, "target"], _measure_frequent_words(bench))


def _measure_frequent_words(bench: Bench) -> Iterator[list[object]]:
    """Yield, for each text, how many of jieba's frequent words the adapter rarely produces.

    A program that looks up a word in its counts fails if the adapter never produces that word.
    """

    def read_gzipped_lines(name: str) -> list[str]:
        return (
            gzip.decompress((bench.data_directory / f"{name}.txt.gz").read_bytes())
            .decode()
            .splitlines()
        )

    texts = {
        "水浒传": read_gzipped_lines("eval/books/shuihu"),
        "骆驼祥子": read_gzipped_lines("eval/books/xiangzi"),
        "web novel": list(map("".join, bench.read_gold("novel"))),
        "reviews": bench.read_reviews(),
        "news": list(map("".join, bench.read_gold("pku"))),
        "reports": read_gzipped_lines("open/raw/gov-work-reports"),
    }
    for name, lines in texts.items():
        missing, missing_in_second_half = (
            _find_underproduced_words(lines),
            _find_underproduced_words(split_halves(lines)[1]),
        )
        missing_dictionary_words = [
            word for word in missing if len(word) > 1 and jieba.get_FREQ(word)
        ]
        target_cell = bench.check_target(f"jieba's common words, {name}", len(missing), maximum=8)
        yield [
            name,
            len(missing),
            len(missing_in_second_half),
            len(missing_dictionary_words),
            target_cell,
        ]


def _find_underproduced_words(lines: list[str]) -> list[str]:
    """Return jieba's frequent words in `lines` that the adapter produces under a third as often."""
    adapter_counts = Counter(word for line in lines for word in adapter.cut(line))
    jieba_counts = Counter(
        word for line in lines for word in jieba.cut(line) if _HAN_PATTERN.search(word)
    )
    return [
        word
        for word, count in jieba_counts.most_common(_FREQUENT_WORD_COUNT)
        if 3 * adapter_counts[word] < count
    ]


def _measure_speed(bench: Bench) -> Iterator[list[str]]:
    """Yield rows that compare the speed of the adapter's functions with rjieba or jieba."""
    texts = load_text_samples(bench)
    for name in ("clauses", "simplified", "one large string"):
        hmmseg_job, peer_job = (
            make_loop_job(adapter.lcut, texts[name]),
            make_loop_job(rjieba.cut, texts[name]),
        )
        yield bench.compare_speed(f"`lcut`, {name}; rjieba", hmmseg_job, peer_job, 2.2)
    for name in ("clauses", "simplified"):
        hmmseg_job = make_loop_job(lambda text: list(adapter.cut(text)), texts[name])
        label = f"`cut`, the iterator, {name}; rjieba, which gives a list"
        yield bench.compare_speed(label, hmmseg_job, make_loop_job(rjieba.cut, texts[name]), 1.7)
    lines = random.Random(0).sample(texts["simplified"], 1000)
    hmmseg_job, peer_job = (
        make_loop_job(adapter.posseg.lcut, lines),
        make_loop_job(jieba.posseg.lcut, lines),
    )
    yield bench.compare_speed(
        "`posseg.lcut`; jieba's", hmmseg_job, peer_job, 30, round_count=_ROUND_COUNT
    )

    def make_add_word_job(module: ModuleType, words: list[str], *, should_cut: bool) -> Job:
        """Return a job that adds `words` to a new tokenizer, cutting after each if `should_cut`."""
        unused_tokenizers = [module.Tokenizer() for _ in range(_ROUND_COUNT + 1)]
        for tokenizer in unused_tokenizers:
            tokenizer.initialize()

        def job() -> None:
            tokenizer = unused_tokenizers.pop()
            for word in words:
                tokenizer.add_word(word)
                if should_cut:
                    tokenizer.lcut(f"这是{word}的意思")
            tokenizer.initialize()  # hmmseg compiles added words lazily

        return job

    words = sample_dictionary_words(bench)
    for word_count, should_cut, min_speedup in [
        (100_000, False, 1),
        (3000, True, None),
        (30_000, True, None),
    ]:
        name = f"{word_count:,} calls of `add_word`{', each with an `lcut`' * should_cut}; jieba's"
        hmmseg_job = make_add_word_job(adapter, words[:word_count], should_cut=should_cut)
        peer_job = make_add_word_job(jieba, words[:word_count], should_cut=should_cut)
        yield bench.compare_speed(name, hmmseg_job, peer_job, min_speedup, round_count=_ROUND_COUNT)
