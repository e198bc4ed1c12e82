import random
from typing import NamedTuple

import pytest
from helpers import TAGGED_SENTENCES

from segmenter import InputError, Segmenter, evaluate, train
from segmenter.training import counting

TINY_CORPUS = ["我 爱 程序员 。", "我 是 祖国 的 花朵 。"]


class SyntheticLanguage(NamedTuple):
    words: list
    train_corpus: list
    test_corpus: list


@pytest.fixture(scope="module")
def language():
    """Random words with Zipfian frequencies, and two corpora sampled from them."""
    rng = random.Random(0)
    chars = [chr(0x5000 + offset) for offset in range(150)]
    words = ["".join(rng.choices(chars, k=rng.choice([1, 2, 2, 2, 3]))) for _ in range(1500)]
    weights = [1 / rank for rank in range(5, len(words) + 5)]
    corpus = [rng.choices(words, weights, k=10) for _ in range(700)]
    return SyntheticLanguage(words, corpus[:400], corpus[400:])


def compute_f1(model, gold_corpus):
    return evaluate(gold_corpus, Segmenter(model)).f1


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_train_reproduces_tiny_corpus(order, refine):
    assert compute_f1(train(TINY_CORPUS, order, refine=refine), TINY_CORPUS) == 1


@pytest.mark.parametrize("order", [1, 3])
def test_train_without_smoothing_handles_unseen_characters(order):
    model = train(TINY_CORPUS, order, smoothing=0)
    assert "".join(Segmenter(model).cut("员龘程")) == "员龘程"


def test_train_f1_increases_with_order_refinement_and_lexicon(language):
    models = [
        train(language.train_corpus, 1),
        train(language.train_corpus),
        train(language.train_corpus, refine=True),
        train(language.train_corpus, lexicons=[language.words]),
    ]
    f1_scores = [compute_f1(model, language.test_corpus) for model in models]
    assert f1_scores == sorted(set(f1_scores))


def test_refine_improves_f1_on_single_line_corpus(language):
    corpus = [[word for sentence in language.train_corpus for word in sentence]]
    counted_f1 = compute_f1(train(corpus), language.test_corpus)
    assert compute_f1(train(corpus, refine=True), language.test_corpus) > counted_f1


def test_refine_result_is_determined_by_seed(sentences):
    first, same_seed, other_seed = (
        train(sentences * 9, refine=True, seed=seed) for seed in (1, 1, 2)
    )
    assert first.to_bytes() == same_seed.to_bytes()
    assert first.weights.values.tolist() != other_seed.weights.values.tolist()


@pytest.mark.parametrize("has_base", [False, True])
def test_train_reports_progress_with_totals(has_base):
    base = train(TAGGED_SENTENCES, tags=True) if has_base else None
    totals = {}

    def record_progress(items, description):
        totals[description] = len(items)
        return items

    options = {"refine": True, "tags": True, "max_rows": 5, "on_miss": id}
    train(TAGGED_SENTENCES, base=base, progress=record_progress, **options)
    if has_base:
        expected = {
            "loading the base",
            "fine-tuning",
            "fine-tuning the tagger",
            "verifying corrections",
        }
    else:
        expected = {"extracting features", "training the CRF", "training the tagger"}
    assert expected | {"counting n-grams", "pruning"} <= totals.keys()


def test_counting_is_independent_of_batch_size_and_sentence_order(sentences, model, monkeypatch):
    monkeypatch.setattr(counting, "_WORDS_PER_BATCH", 20)
    assert train(reversed(sentences)).to_bytes() == model.to_bytes()


def test_lexicon_path_iterator_and_mapping_are_equivalent(working_directory):
    (working_directory / "words.txt").write_text("花朵\n祖国\n", "utf-8")
    lexicons = ["words.txt", iter(["花朵", "祖国"]), {"花朵": 1, "祖国": 1, "我爱": 0, "a b": 1}]
    assert len({train(TINY_CORPUS, lexicons=[lexicon]).to_bytes() for lexicon in lexicons}) == 1


def test_lexicon_may_be_empty():
    assert compute_f1(train(TINY_CORPUS, lexicons=[[]]), TINY_CORPUS) == 1


def test_lexicon_word_split_by_corpus_is_only_a_search_term():
    corpus = ["人工 智能 很 好 。", "你 好 。"] * 3
    segmenter = Segmenter(train(corpus, lexicons=[["人工智能", "你好"]]))
    expected = ["人工", "智能", "很", "好", "。", "你", "好", "。"]
    assert segmenter.cut("人工智能很好。你好。") == expected
    assert "人工智能" in segmenter.cut_for_search("人工智能很好。")


def test_max_rows_trades_accuracy_for_size(language):
    models = [train(language.train_corpus, max_rows=max_rows) for max_rows in (0, 500, 5000)]
    f1_scores = [compute_f1(model, language.test_corpus) for model in models]
    byte_counts = [len(model.to_bytes()) for model in models]
    assert f1_scores[0] < f1_scores[1] < f1_scores[2]
    assert byte_counts[0] < byte_counts[1] < byte_counts[2]
    assert f1_scores[2] > compute_f1(train(language.train_corpus), language.test_corpus) - 0.02


def test_max_rows_above_row_count_leaves_model_unchanged(language):
    corpus = language.train_corpus
    assert train(corpus, max_rows=10**6).to_bytes() == train(corpus).to_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sentences": []}, "empty"),
        ({"sentences": ["", " "]}, "empty"),
        ({"sentences": ["我爱程序员。", "我是祖国的花朵。"]}, "not segmented"),
        ({"sentences": TINY_CORPUS, "order": 4}, "order must be 1, 2 or 3, got 4"),
        ({"sentences": TINY_CORPUS, "smoothing": float("nan")}, "smoothing must be .* got nan"),
        ({"sentences": TINY_CORPUS, "max_rows": -1}, "max_rows must be >= 0 or None, got -1"),
    ],
)
def test_train_rejects_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        train(**arguments)


def test_train_rejects_mapping_of_columns():
    with pytest.raises(TypeError, match="not a whole dict"):
        train({"text": ["我 爱 你"]})
