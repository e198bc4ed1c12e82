"""Speed of library calls within one process."""

import inspect
import pickle
import random
import re
import textwrap
from collections.abc import Iterator
from functools import partial

import jieba
import pyarrow as pa
import rjieba

import segmenter
from benchmarks import peers
from benchmarks.harness import (
    COMPARISON_HEADER,
    Bench,
    make_loop_job,
    print_table,
    time_interleaved,
)
from segmenter import Model, Segmenter

_MIN_CUT_SPEEDUPS = {"clauses": 2.3, "simplified": 2.7, "one large string": 3.2}
_DEFAULT_MIN_CUT_SPEEDUP = 2


def run_section(bench: Bench) -> None:
    """Print the library speed tables."""
    texts = load_text_samples(bench)
    header = [
        "text",
        "characters a call",
        "hmmseg",
        "jieba",
        *peers.FAST_SEGMENTERS,
        "over the fastest",
        "target",
    ]
    print_table("`cut`, million characters a second", header, _measure_cut(bench, texts))
    header = ["text", "`tokenize`", "target", "`cut_for_search`", "target", "`cut_all`", "target"]
    print_table("Over rjieba's own", header, _measure_other_modes(bench, texts))
    print_table("Batches and columns", COMPARISON_HEADER, _measure_batches(bench))
    print_table(
        "As a share of the speed of rjieba's `cut`",
        COMPARISON_HEADER,
        _measure_posterior_methods(bench, texts),
    )
    print_table("Other calls", COMPARISON_HEADER, _measure_other_calls(bench, texts))


def load_text_samples(bench: Bench) -> dict[str, list[str]]:
    """Return the inputs of the speed benchmarks: a list of texts for each type of text."""
    wiki, dialogue = bench.read_raw_lines("wiki-simplified"), bench.read_raw_lines("dialogue")
    modules = [inspect, pickle, random, textwrap]
    english = textwrap.wrap(" ".join(" ".join(map(inspect.getsource, modules)).split()), 80) * 3
    emoji = ["😄", "👍🏽", "❤️", "👩‍💻", "🇨🇳", "😂😂😂"]
    generator = random.Random(0)
    return {
        "clauses": [clause for line in wiki for clause in re.findall("[^，。]+[，。]?", line)],
        "simplified": wiki,
        "one large string": ["".join(wiki)],
        "traditional": bench.read_raw_lines("wiki-traditional"),
        "dialogue": dialogue,
        "laws": bench.read_raw_lines("laws")[::6],
        "novel": list(map("".join, bench.read_gold("novel"))),
        "technical": bench.read_raw_lines("technical"),
        "mostly ASCII": [line + generator.choice(dialogue)[:6] for line in english],
        "emoji-heavy": [
            re.sub(".{6}", lambda match: match[0] + generator.choice(emoji), line)
            for line in dialogue
        ],
        "no punctuation": [re.sub(r"\W", "", line) for line in wiki],
    }


def _measure_cut(bench: Bench, texts: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yield the throughput of `cut` in hmmseg and each peer on each of `texts`."""
    systems = {"hmmseg": segmenter.cut, **peers.FAST_SEGMENTERS}
    for cut in [peers.cut_with_jieba, *systems.values()]:
        cut("预热")
    for name, lines in texts.items():
        char_count = sum(map(len, lines))
        timings = time_interleaved(
            {system: make_loop_job(cut, lines) for system, cut in systems.items()}
        )
        jieba_timings = time_interleaved(
            {"jieba": make_loop_job(peers.cut_with_jieba, lines)}, round_count=1
        )["jieba"]
        hmmseg_timings = timings.pop("hmmseg")
        speedup, formatted_speedup = hmmseg_timings.compute_speedup(
            min(timings.values(), key=lambda timing: timing.median)
        )
        speeds = [
            f"{char_count / timing.median / 1e6:.1f}"
            for timing in (hmmseg_timings, jieba_timings, *timings.values())
        ]
        yield [
            name,
            f"{char_count // len(lines):,}",
            *speeds,
            formatted_speedup,
            bench.check_target(
                f"cut, {name}",
                speedup,
                minimum=_MIN_CUT_SPEEDUPS.get(name, _DEFAULT_MIN_CUT_SPEEDUP),
            ),
        ]


def _measure_other_modes(bench: Bench, texts: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yield the speedups of `tokenize`, `cut_for_search` and `cut_all` over rjieba on `texts`."""
    for name, lines in texts.items():
        row = [name]
        for method_name, min_speedup in (
            ("tokenize", 2),
            ("cut_for_search", 2.2),
            ("cut_all", 1.5),
        ):
            hmmseg_job, peer_job = (
                make_loop_job(getattr(segmenter, method_name), lines),
                make_loop_job(getattr(rjieba, method_name), lines),
            )
            timings = time_interleaved({"hmmseg": hmmseg_job, "peer": peer_job})
            speedup, formatted_speedup = timings["hmmseg"].compute_speedup(timings["peer"])
            row += [
                formatted_speedup,
                bench.check_target(f"{method_name}, {name}", speedup, minimum=min_speedup),
            ]
        yield row


def sample_dictionary_words(bench: Bench) -> list[str]:
    """Sample 100,000 words of CC-CEDICT, which cover most words of any text."""
    dictionary_words = segmenter.read_word_list(
        bench.data_directory / "open/words/cedict-simplified.tsv"
    )
    return random.Random(0).sample([word for word in dictionary_words if " " not in word], 100_000)


def _measure_batches(bench: Bench) -> Iterator[list[str]]:
    """Yield rows that compare `cut_batch` and `cut_arrow` with loops over rjieba."""

    def cut_with_rjieba(texts: list[str]) -> list[list[str]]:
        return [rjieba.cut(text) for text in texts]

    def cut_column_with_rjieba(column: pa.Array) -> pa.Array:
        return pa.array(cut_with_rjieba(column.to_pylist()), pa.list_(pa.string()))

    word_segmenter = Segmenter()
    for name in ("wiki-simplified", "dialogue"):
        lines = bench.read_raw_lines(name)
        hmmseg_job, peer_job = (
            partial(word_segmenter.cut_batch, lines, jobs=2),
            partial(cut_with_rjieba, lines),
        )
        yield bench.compare_speed(
            f"`cut_batch`, 2 jobs, {name}; a loop over rjieba", hmmseg_job, peer_job, 4
        )
        column = pa.array(lines)
        for jobs, min_speedup in ((1, 6), (2, 11)):
            hmmseg_job, peer_job = (
                partial(word_segmenter.cut_arrow, column, jobs),
                partial(cut_column_with_rjieba, column),
            )
            label = f"`cut_arrow`, jobs={jobs}, {name}; rjieba from and to Arrow"
            yield bench.compare_speed(label, hmmseg_job, peer_job, min_speedup)


def _measure_posterior_methods(bench: Bench, texts: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yield rows that compare the posterior methods with rjieba's `cut` on `texts`."""
    word_segmenter = Segmenter()
    for name in ("clauses", "simplified"):
        lines = texts[name][::3]
        for method_name, min_speedup in (
            ("word_probabilities", 1 / 3),
            ("cut_posterior", 1 / 3),
            ("nbest", 1 / 7),
        ):
            hmmseg_job, peer_job = (
                make_loop_job(getattr(word_segmenter, method_name), lines),
                make_loop_job(rjieba.cut, lines),
            )
            yield bench.compare_speed(f"`{method_name}`, {name}", hmmseg_job, peer_job, min_speedup)


def _measure_other_calls(bench: Bench, texts: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yield speed rows for joined output, patterns, `tag_words`, user words and unpickling."""
    word_segmenter = Segmenter()
    lines = bench.read_raw_lines("wiki-simplified")
    segmented_lines = [" ".join(word_segmenter.cut(line)) for line in lines]
    name = "`cut`; its floor, `str.split` of the words already cut"
    yield bench.compare_speed(
        name,
        make_loop_job(word_segmenter.cut, lines),
        make_loop_job(str.split, segmented_lines),
        None,
    )

    with_pattern = Segmenter(patterns=["《[^《》]+》"])
    for name in ("clauses", "simplified"):
        samples = texts[name]
        hmmseg_job, peer_job = (
            make_loop_job(word_segmenter.cut_joined, samples),
            make_loop_job(lambda text: " ".join(rjieba.cut(text)), samples),
        )
        yield bench.compare_speed(
            f"`cut_joined`, {name}; `join` over rjieba", hmmseg_job, peer_job, 2
        )
        hmmseg_job, peer_job = (
            make_loop_job(with_pattern.cut, samples),
            make_loop_job(rjieba.cut, samples),
        )
        yield bench.compare_speed(
            f"`cut` with a pattern, {name}; rjieba without", hmmseg_job, peer_job, 2
        )
    hmmseg_job, peer_job = (
        make_loop_job(word_segmenter.tag_words, word_segmenter.cut_batch(lines)),
        make_loop_job(rjieba.tag, lines),
    )
    yield bench.compare_speed(
        "`tag_words`; `rjieba.tag` of the uncut lines", hmmseg_job, peer_job, 2
    )

    words = sample_dictionary_words(bench)
    path = bench.scratch_directory / "words.txt"
    path.write_text("\n".join(words), "utf-8")
    unused_tokenizers = [jieba.Tokenizer() for _ in range(8)]
    for tokenizer in unused_tokenizers:
        tokenizer.initialize()
    yield bench.compare_speed(
        "loading 100,000 user words; jieba's `load_userdict`",
        lambda: Segmenter(user_words=segmenter.read_word_list(path)),
        lambda: unused_tokenizers.pop().load_userdict(str(path)),
        2,
    )
    domains = ("it", "medical", "animal", "diming", "food", "law")
    paths = [
        next(bench.data_directory.glob(f"open/words/thuocl-{domain}.tsv*")) for domain in domains
    ]
    terms = [word for path in paths for word in segmenter.read_word_list(path)]
    for name, user_words, min_speedup in (
        ("CC-CEDICT's", words, 1.8),
        ("THUOCL's", terms[:100_000], 2.2),
    ):
        tokenizer_with_words = rjieba.Jieba()
        for word in user_words:
            tokenizer_with_words.add_word(word, None, None)
        hmmseg_job = make_loop_job(Segmenter(user_words=user_words).cut, lines)
        label = f"`cut` with {len(user_words):,} of {name}; rjieba with them"
        yield bench.compare_speed(
            label, hmmseg_job, make_loop_job(tokenizer_with_words.cut, lines), min_speedup
        )

    path = bench.scratch_directory / "pd98.json"
    segmenter.train(bench.read_gold("pd98-train")).save(path)
    pickled = pickle.dumps(Segmenter(path))
    pickle.loads(pickled)
    name = "a second unpickle; `Model.load` of its JSON"
    yield bench.compare_speed(name, lambda: pickle.loads(pickled), lambda: Model.load(path), 10)
