"""Fine-tuning with `train --base bundled`: side effects of one correction, and gains from many."""

import random
from collections.abc import Iterator
from itertools import accumulate, islice
from statistics import median
from typing import Any

import segmenter
from benchmarks.harness import Bench, print_table, split_halves
from segmenter import Corpus, Model, Segmenter, evaluate, evaluate_tags
from segmenter.model.loader import CompiledModel

_DOMAINS = ["novel", "patent", "medical", "weibo", "cityu"]
_SENTENCE_COUNTS = [20, 100, 300, 500]
_TRIAL_COUNT = 6  # sentences of each domain, each used as a separate correction
_MAX_CHANGED_PERCENTAGE = 0.5  # percent of unrelated sentences
_COMMON_WORD_CORRECTIONS = [
    "这 件 事 很 重 要 。",
    "我的 朋友 很好 。",
    "他 在 电视 台 工作 。",
    "我 们 今 天 去 北京 。",
    "这是 一 个 问题 。",
    "中 国 的 经济发展 很 快 。",
]
_MIXED_SCRIPT_CORRECTIONS = [
    "患者 使用 PD-1抑制剂 治疗 。",
    "缺乏 维生素B12 会 导致 贫血 。",
    "5-氟尿嘧啶 是 化疗 药物 。",
]


def run_section(bench: Bench) -> None:
    """Print the fine-tuning tables."""
    header = ["correction", "reproduced", "fine", "coarse", "unrelated", "at most", "target"]
    print_table(
        "Sentences of pku that one correction changes, median / most",
        header,
        _measure_side_effects(bench),
    )
    header = [
        "set",
        "bundled",
        *(f"{sentence_count} sentences" for sentence_count in _SENTENCE_COUNTS),
        "500 from scratch",
    ]
    print_table(
        "Fine F1 / crossings on half of a shuffled set", header, _measure_domain_gains(bench)
    )
    header = ["pd98-train", "words", "F1", "second half", "target"]
    print_table(
        "Taking on another standard, scored on pku", header, _measure_standard_transfer(bench)
    )
    print_table(
        "Continuing the tagger",
        ["corpus", "scored on", "before", "after", "target"],
        _measure_tagger_gains(bench),
    )


def _finetune_bundled(corpus: list[Any], *, tags: bool = False) -> Model:
    """Fine-tune the bundled model on `corpus`, including its tagger if `tags`."""
    return segmenter.train(corpus, base="bundled", tags=tags)


def _split_shuffled(bench: Bench, name: str) -> tuple[list[list[str]], list[list[str]]]:
    """Shuffle the gold set `name` and return its two halves.

    A set's documents differ in their conventions, so corrections are sampled across them.
    """
    gold = bench.read_gold(name)
    random.Random(0).shuffle(gold)
    return split_halves(gold)


def _locate_words(words: list[str]) -> set[tuple[int, str]]:
    """Return the (end offset, word) pair of each of `words`."""
    return set(zip(accumulate(map(len, words)), words, strict=True))


def _measure_side_effects(bench: Bench) -> Iterator[list[object]]:
    """Yield, for each category of correction, how many sentences of pku one correction changes.

    A sentence is unrelated unless it contains a word that the correction splits or creates.
    """
    texts = list(map("".join, bench.read_gold("pku")))
    coarse, fine = Segmenter(), Segmenter(granularity="fine")
    coarse_baseline, fine_baseline = coarse.cut_batch(texts), fine.cut_batch(texts)
    fold = str.maketrans(dict(coarse.model.fold))
    samples = [_split_shuffled(bench, name)[1] for name in _DOMAINS]

    def sample_sentences(*, is_correct: bool, count_per_domain: int) -> Iterator[list[str]]:
        for gold in samples:
            matching = (
                words for words in gold if (coarse.cut("".join(words)) == words) == is_correct
            )
            yield from islice(matching, count_per_domain)

    def find_changed_texts(word_segmenter: Segmenter, baseline: list[list[str]]) -> list[str]:
        compared = zip(texts, baseline, word_segmenter.cut_batch(texts), strict=True)
        return [text for text, before, after in compared if before != after]

    for category, corrections in [
        ("already right", list(sample_sentences(is_correct=True, count_per_domain=1))),
        (
            "cut wrongly, from five sets",
            list(sample_sentences(is_correct=False, count_per_domain=_TRIAL_COUNT)),
        ),
        ("recuts common words", list(map(str.split, _COMMON_WORD_CORRECTIONS))),
        ("joins letters and Han", list(map(str.split, _MIXED_SCRIPT_CORRECTIONS))),
    ]:
        reproduced_count, unrelated_counts, coarse_counts, fine_counts = 0, [], [], []
        for words in corrections:
            model = CompiledModel.load(_finetune_bundled([words]))
            reproduced_count += Segmenter(model).cut("".join(words)) == words
            changed_words = _locate_words(words) ^ _locate_words(coarse.cut("".join(words)))
            multichar_words = [word.translate(fold) for _, word in changed_words if len(word) > 1]
            changed_texts = find_changed_texts(Segmenter(model), coarse_baseline)
            unrelated_counts.append(
                sum(not any(word in text for word in multichar_words) for text in changed_texts)
            )
            coarse_counts.append(len(changed_texts))
            fine_counts.append(
                len(find_changed_texts(Segmenter(model, granularity="fine"), fine_baseline))
            )
        percentage = 100 * max(unrelated_counts) / len(texts)
        target_cell = bench.check_target(
            f"one correction, {category}", percentage, maximum=_MAX_CHANGED_PERCENTAGE
        )
        cells = [
            f"{median(counts):g} / {max(counts)}"
            for counts in (fine_counts, coarse_counts, unrelated_counts)
        ]
        yield [
            category,
            f"{reproduced_count} of {len(corrections)}",
            *cells,
            f"{percentage:.2f}%",
            target_cell,
        ]


def _measure_domain_gains(bench: Bench) -> Iterator[list[str]]:
    """Yield each domain's scores after fine-tuning on increasing numbers of sentences."""
    for name in _DOMAINS:
        corpus, gold = _split_shuffled(bench, name)
        models = [
            None,
            *(_finetune_bundled(corpus[:sentence_count]) for sentence_count in _SENTENCE_COUNTS),
        ]
        models.append(segmenter.train(corpus[: _SENTENCE_COUNTS[-1]], refine=True))
        scores = [evaluate(gold, Segmenter(model, granularity="fine")) for model in models]
        yield [
            name,
            *(f"{100 * score.f1:.1f} / {score.crossings_per_1000:.1f}" for score in scores),
        ]


def _measure_standard_transfer(bench: Bench) -> Iterator[list[str]]:
    """Yield the F1 on pku after fine-tuning on part or all of pd98-train."""
    full_corpus, gold = bench.read_gold("pd98-train"), bench.read_gold("pku")
    for name, corpus, minimum in [
        ("every 55th sentence", full_corpus[::55], 94.4),
        ("all", full_corpus, 96.5),
    ]:
        word_segmenter = Segmenter(_finetune_bundled(corpus), granularity="fine")
        f1, held_out_f1 = (
            100 * evaluate(part, word_segmenter).f1 for part in (gold, split_halves(gold)[1])
        )
        target_cell = bench.check_target(f"--base on pd98-train, {name}", f1, minimum=minimum)
        yield [name, f"{sum(map(len, corpus)):,}", f"{f1:.2f}", f"{held_out_f1:.2f}", target_cell]


def _measure_tagger_gains(bench: Bench) -> Iterator[list[str]]:
    """Yield the tag accuracy, in percent, before and after fine-tuning the tagger."""
    bundled = Segmenter()
    self_tagged = [bundled.tag("".join(words)) for words in bench.read_gold("novel")]
    after = (
        100
        * evaluate_tags(
            self_tagged[30:], Segmenter(_finetune_bundled(self_tagged[:30], tags=True))
        ).accuracy
    )
    target_cell = bench.check_target("continued tagger", after, minimum=98)
    yield [
        "30 sentences of its own output",
        "the rest of novel",
        "100",
        f"{after:.1f}",
        target_cell,
    ]

    # This corpus names some of the bundled tags differently, and has its own conventions.
    news = [
        [(word, _convert_to_bundled_tag(word, tag)) for word, tag in pairs]
        for pairs in Corpus(bench.data_directory / "eval/tagged/pd98-test.txt").tagged()
    ]
    random.Random(0).shuffle(news)
    corpus, gold = split_halves(news)
    before = 100 * evaluate_tags(gold, bundled).accuracy
    for sentence_count in _SENTENCE_COUNTS:
        word_segmenter = Segmenter(_finetune_bundled(corpus[:sentence_count], tags=True))
        after = 100 * evaluate_tags(gold, word_segmenter).accuracy
        yield [
            f"{sentence_count} of pd98-test",
            "its other half",
            f"{before:.1f}",
            f"{after:.1f}",
            "",
        ]


def _convert_to_bundled_tag(word: str, tag: str) -> str:
    """Convert the People's Daily `tag` of `word` to the bundled tag set."""
    particle_tags = {"的": "uj", "地": "uv", "得": "ud", "了": "ul", "着": "uz", "过": "ug"}
    if tag == "u":
        return particle_tags.get(word, tag)
    return "x" if tag == "w" else tag
