import random

import numpy as np
import pytest

from segmenter import InputError, Model, Segmenter, evaluate, train, train_unsupervised
from segmenter.hmm.lattice import Lattice
from segmenter.model.ngrams import TAGS
from segmenter.model.smoothing import estimate_first_order_hmm


@pytest.fixture(scope="module")
def gold_corpus():
    """Sentences sampled from a vocabulary of random one- and two-character words."""
    rng = random.Random(0)
    chars = [chr(0x5000 + offset) for offset in range(300)]
    words = ["".join(rng.sample(chars, rng.choice([1, 2, 2]))) for _ in range(150)]
    return [rng.choices(words, k=8) for _ in range(1500)]


def test_train_unsupervised_recovers_synthetic_words(gold_corpus):
    model = train_unsupervised(map("".join, gold_corpus))
    assert evaluate(gold_corpus, Segmenter(model)).f1 > 0.9


def test_on_iteration_receives_each_log_likelihood(gold_corpus):
    calls = []
    texts = map("".join, gold_corpus[:200])
    model = train_unsupervised(texts, on_iteration=lambda *arguments: calls.append(arguments))
    assert len(calls) > 1
    assert calls == list(enumerate(model.history[-1]["log_likelihoods"], 1))


def test_order_one_likelihood_never_decreases(gold_corpus):
    model = train_unsupervised(map("".join, gold_corpus[:200]), 1, iterations=30)
    log_likelihoods = model.history[-1]["log_likelihoods"]
    assert len(log_likelihoods) > 5
    assert np.diff(log_likelihoods).min() > -1e-6


def test_likelihood_increases_from_base_that_lacks_most_symbols(gold_corpus):
    base = train(["我 爱 程序员", "程序 爱 我"], 1)
    model = train_unsupervised(map("".join, gold_corpus[:200]), 1, base=base, iterations=4)
    assert model.history[-1]["stopped"] == "iteration limit"
    assert np.diff(model.history[-1]["log_likelihoods"]).min() > 0


def test_train_unsupervised_reports_progress_with_totals():
    totals = []

    def record_total(items, _description):
        totals.append((len(items), len(list(items))))
        return items

    train_unsupervised(["我爱程序员" * 20] * 1000, 1, iterations=1, progress=record_total)
    assert set(totals) == {(2, 2)}


def test_order_one_matches_textbook_baum_welch():
    """The reference is a general HMM with a fifth state, which emits only an end symbol."""
    base = train(["我 爱 程序员", "程序 爱 我"], 1)
    texts = ["我爱程序", "程序员爱我爱"]
    start, transition, emission, _ = estimate_first_order_hmm(base.counts, base.smoothing)
    symbols = [chr(key) for key in emission.keys]
    end_state, unseen_symbol, end_symbol = len(TAGS), len(symbols), len(symbols) + 1
    tag_states, seen_symbols = slice(end_state), slice(unseen_symbol)

    transition_matrix = np.eye(end_state + 1)
    transition_matrix[tag_states, tag_states] = transition
    transition_matrix[tag_states, end_state] = np.isin(list(TAGS), ["E", "S"])
    emission_matrix = np.zeros((end_state + 1, end_symbol + 1))
    emission_matrix[tag_states, seen_symbols] = emission.values.T
    emission_matrix[tag_states, unseen_symbol] = 1 - emission_matrix[tag_states].sum(1)
    emission_matrix[end_state, end_symbol] = 1
    with np.errstate(divide="ignore"):
        lattice = Lattice(
            np.log([*start, 0]), np.log(transition_matrix)[None], np.log(emission_matrix).T
        )
    results = [
        lattice.compute_expectations(np.array([*map(symbols.index, text), end_symbol]))
        for text in texts
    ]
    log_likelihood = sum(result.log_total for result in results)
    start_counts = sum(result.starts for result in results)
    transition_counts = sum(result.edges[0] for result in results)
    emission_counts = sum(result.nodes for result in results)

    model = train_unsupervised(texts, 1, base=base, iterations=1)
    assert model.history[-1]["log_likelihoods"] == [pytest.approx(log_likelihood)]
    assert model.counts.start == pytest.approx(start_counts[tag_states])
    assert model.counts.transition == pytest.approx(transition_counts[tag_states, tag_states])
    assert model.counts.emission.values == pytest.approx(emission_counts[seen_symbols, tag_states])


@pytest.mark.parametrize("texts", [["好"], ["abc 123"], ["\ud800𫟼𫟼\0"] * 5])
def test_train_unsupervised_handles_degenerate_text(texts):
    reloaded = Model.from_bytes(train_unsupervised(texts).to_bytes())
    assert "".join(Segmenter(reloaded).cut("你好")) == "你好"


@pytest.mark.parametrize("texts", [[], [""], ["", " "]])
def test_train_unsupervised_rejects_empty_text(texts):
    with pytest.raises(InputError, match="empty"):
        train_unsupervised(texts)


def test_train_unsupervised_rejects_zero_iterations():
    with pytest.raises(InputError, match="iterations must be >= 1, got 0"):
        train_unsupervised(["你好"], iterations=0)


def test_train_unsupervised_rejects_base_above_order_one(model):
    with pytest.raises(InputError, match=r"order must be 1 .* got 2; .* use adapt"):
        train_unsupervised(["你好"], base=model)
