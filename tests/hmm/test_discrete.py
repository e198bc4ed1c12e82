import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from segmenter import HMM, ImpossibleSequenceError

BOX_AND_BALL_HMM = HMM(
    [0.2, 0.4, 0.4],
    [[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]],
    [[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]],
)


def make_sparse_hmm(rng, state_count, symbol_count):
    """Return an HMM whose weights are 0 or 1 before normalization, so zeros and ties are common."""

    def draw_distributions(*shape):
        weights = rng.integers(0, 2, shape).astype(float)
        weights[..., 0] += weights.sum(-1) == 0
        return weights / weights.sum(-1, keepdims=True)

    return HMM(
        draw_distributions(state_count),
        draw_distributions(state_count, state_count),
        draw_distributions(state_count, symbol_count),
    )


def test_hmm_matches_box_and_ball_example():
    obs = [0, 1, 0]
    assert_allclose(
        np.exp(BOX_AND_BALL_HMM.log_forward(obs))[:2], [[0.1, 0.16, 0.28], [0.077, 0.1104, 0.0606]]
    )
    assert_allclose(np.exp(BOX_AND_BALL_HMM.log_backward(obs))[0], [0.2451, 0.2622, 0.2277])
    assert np.exp(BOX_AND_BALL_HMM.log_likelihood(obs)) == pytest.approx(0.130218)
    path, log_probability = BOX_AND_BALL_HMM.viterbi(obs)
    assert (path.tolist(), np.exp(log_probability)) == ([2, 2, 2], pytest.approx(0.0147))
    assert BOX_AND_BALL_HMM.posterior_decode(obs).tolist() == [2, 1, 2]


@pytest.mark.parametrize("seed", range(120))
def test_inference_matches_exhaustive_enumeration(seed):
    rng = np.random.default_rng(seed)
    state_count, step_count = rng.integers(1, 5), rng.integers(1, 6)
    hmm = make_sparse_hmm(rng, state_count, 3) if seed % 4 else HMM.random(state_count, 3, seed)
    obs = rng.integers(0, 3, step_count)
    paths = np.array(list(itertools.product(range(state_count), repeat=step_count)))
    joint = hmm.start[paths[:, 0]] * hmm.emission[paths, obs].prod(1)
    joint *= hmm.transition[paths[:, :-1], paths[:, 1:]].prod(1)
    assert np.exp(hmm.log_likelihood(obs)) == pytest.approx(joint.sum())
    alpha_beta = np.exp(hmm.log_forward(obs) + hmm.log_backward(obs))
    is_in_state = paths[:, :, None] == np.arange(state_count)
    assert_allclose(alpha_beta, np.einsum("p,pti->ti", joint, is_in_state), atol=1e-15)
    if not joint.any():
        for method in (hmm.posteriors, hmm.pair_posteriors, hmm.viterbi, hmm.posterior_decode):
            with pytest.raises(ImpossibleSequenceError):
                method(obs)
        return
    assert_allclose(hmm.posteriors(obs), alpha_beta / joint.sum(), atol=1e-12)
    expected_pairs = np.einsum(
        "p,pti,ptj->tij", joint / joint.sum(), is_in_state[:, :-1], is_in_state[:, 1:]
    )
    assert_allclose(hmm.pair_posteriors(obs), expected_pairs, atol=1e-12)
    path, log_probability = hmm.viterbi(obs)
    assert np.exp(log_probability) == pytest.approx(joint.max())
    assert joint[(paths == path).all(1)] == pytest.approx(joint.max())


def test_viterbi_breaks_ties_toward_lower_state():
    alternating_hmm = HMM([0.5, 0.5], [[0, 1], [1, 0]], [[1], [1]])
    assert alternating_hmm.viterbi([0, 0, 0, 0])[0].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("seed", range(10))
def test_baum_welch_is_monotonic_and_preserves_zeros(seed):
    initial = make_sparse_hmm(np.random.default_rng(seed), 4, 3)
    sequences = [initial.sample(length, seed + length)[0] for length in (0, 1, 30, 200)]
    fit = initial.baum_welch(sequences, iterations=60, tolerance=-1)
    assert np.diff(fit.log_likelihoods).min() > -1e-9
    assert not fit.model.transition[initial.transition == 0].any()
    assert not fit.model.emission[initial.emission == 0].any()


def test_baum_welch_distinguishes_convergence_from_iteration_limit():
    sequences = [BOX_AND_BALL_HMM.sample(50)[0]]
    assert not HMM.random(2, 2).baum_welch(sequences, iterations=2).converged
    fit = HMM.random(2, 2).baum_welch(sequences, iterations=10_000)
    assert fit.converged
    assert len(fit.log_likelihoods) < 10_000


def test_inference_is_stable_over_a_million_steps():
    obs, _ = BOX_AND_BALL_HMM.sample(1_000_000)
    likelihood = BOX_AND_BALL_HMM.log_likelihood(obs)
    assert likelihood == pytest.approx(np.logaddexp.reduce(BOX_AND_BALL_HMM.log_forward(obs)[-1]))
    assert -np.inf < BOX_AND_BALL_HMM.viterbi(obs)[1] < likelihood
    assert_allclose(BOX_AND_BALL_HMM.posteriors(obs).sum(1), 1)


def test_inference_keeps_path_that_underflows_when_scaled():
    hmm = HMM([0.5, 0.5], np.eye(2), [[0.99, 0.01], [0.01, 0.99]])
    obs = [0] * 1000 + [1] * 2000
    assert hmm.log_likelihood(obs) == pytest.approx(np.log([0.5, 0.01, 0.99]) @ [1, 1000, 2000])
    assert_allclose(hmm.posteriors(obs)[:, 1], 1)


def test_posteriors_do_not_overflow_for_unreachable_state():
    hmm = HMM([1, 0], np.eye(2), [[1e-9, 1 - 1e-9], [1, 0]])
    assert_allclose(hmm.posteriors([0] * 1000), [[1, 0]] * 1000)


def test_from_labelled_recovers_sampled_parameters():
    learned = HMM.from_labelled([BOX_AND_BALL_HMM.sample(20, seed) for seed in range(3000)], 3, 2)
    for name in ("start", "transition", "emission"):
        assert_allclose(getattr(learned, name), getattr(BOX_AND_BALL_HMM, name), atol=0.03)


def test_from_labelled_adds_smoothing_to_every_count():
    smoothed = HMM.from_labelled([([0, 1], [0, 0])], 2, 2, smoothing=1)
    assert_allclose(smoothed.transition, [[2 / 3, 1 / 3], [0.5, 0.5]])


def test_inference_accepts_empty_sequence():
    assert BOX_AND_BALL_HMM.log_likelihood([]) == BOX_AND_BALL_HMM.viterbi([])[1] == 0
    assert BOX_AND_BALL_HMM.posteriors([]).shape == (0, 3)
    assert (
        BOX_AND_BALL_HMM.pair_posteriors([]).shape
        == BOX_AND_BALL_HMM.pair_posteriors([1]).shape
        == (0, 3, 3)
    )


def test_hmm_pickle_round_trip():
    assert pickle.loads(pickle.dumps(BOX_AND_BALL_HMM)).log_likelihood(
        [0]
    ) == BOX_AND_BALL_HMM.log_likelihood([0])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (([0.5, 0.4], np.eye(2), np.eye(2)), "start must sum to 1"),
        (([1, 0], [[1, 0], [1, 1]], np.eye(2)), "row 1 of transition"),
        (([1, 0], np.eye(2), [[2, -1], [0, 1]]), "emission must hold probabilities"),
        (([1, np.nan], np.eye(2), np.eye(2)), "got nan"),
        (([1, 0], np.eye(3), np.eye(2)), r"shape \(2, 2\)"),
        (([1, 0], np.eye(2), np.eye(3)), "emission must have 2 rows"),
        (([1, 0], [[1], [0, 1]], np.eye(2)), "rectangular"),
        (([], [], []), "not empty"),
    ],
)
def test_hmm_rejects_malformed_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        HMM(*parameters)


@pytest.mark.parametrize(
    ("obs", "message"),
    [
        ([0, 2], "symbol 2 at step 1"),
        ([-1], "symbol -1"),
        ([0.5], "integer"),
        ([[0]], "one sequence"),
    ],
)
def test_log_likelihood_rejects_invalid_obs(obs, message):
    with pytest.raises(ValueError, match=message):
        BOX_AND_BALL_HMM.log_likelihood(obs)


@pytest.mark.parametrize("convert", [np.array, list, iter])
def test_baum_welch_rejects_column(convert):
    with pytest.raises(ValueError, match=r"shape \(3, 1\).*\[np.ravel\(X\)\]"):
        BOX_AND_BALL_HMM.baum_welch(convert([[0], [1], [0]]))


def test_methods_suggest_ravel_for_column():
    hmm, column = BOX_AND_BALL_HMM, np.array([[0], [1], [0]])
    for method in (hmm.log_likelihood, hmm.posteriors, hmm.viterbi):
        with pytest.raises(ValueError, match=r"np.ravel\(obs\)"):
            method(column)
    with pytest.raises(ValueError, match=r"np.ravel\(obs\)"):
        hmm.baum_welch([column])
    with pytest.raises(ValueError, match=r"np.ravel\(path\)"):
        HMM.from_labelled([([0, 1, 0], column)], 2, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"smoothing": -1},
        {"smoothing": np.nan},
        {"smoothing": np.inf},
        {"fixed": ["transitions"]},
        {"fixed": "start"},
    ],
)
def test_baum_welch_rejects_invalid_option(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        BOX_AND_BALL_HMM.baum_welch([[0, 1]], **options)


def test_baum_welch_smoothing_equals_from_labelled_when_states_are_observed():
    obs = [0, 0, 1, 0, 1, 1, 1]
    hmm = HMM([0.5, 0.5], [[0.5, 0.5], [0.5, 0.5]], np.eye(2, 3))
    actual = hmm.baum_welch([obs], iterations=1, smoothing=0.5).model
    expected = HMM.from_labelled([(obs, obs)], 2, 3, smoothing=0.5)
    for name in ("start", "transition", "emission"):
        assert_allclose(getattr(actual, name), getattr(expected, name))


def test_baum_welch_smoothing_allows_unseen_symbol_and_keeps_topology():
    hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.6, 0.4, 0], [0.3, 0.7, 0]])
    fit = hmm.baum_welch([[0, 0, 0, 1, 1]], smoothing=0.1)
    assert fit.converged
    assert np.isfinite(fit.model.log_likelihood([2]))
    assert fit.model.start[1] == fit.model.transition[1, 0] == 0


@pytest.mark.parametrize("fixed", [(), ("start",)])
def test_baum_welch_smoothing_converges_although_likelihood_decreases(fixed):
    obs = [0, 1] * 10
    hmm = HMM([0.9, 0.1], [[0.1, 0.9], [0.9, 0.1]], [[0.99, 0.01], [0.01, 0.99]])
    fit = hmm.baum_welch([obs], 1000, 1e-12, smoothing=3, fixed=fixed)
    assert fit.converged
    assert fit.log_likelihoods[1] < fit.log_likelihoods[0] == pytest.approx(hmm.log_likelihood(obs))
    assert fit.log_likelihoods[-1] == pytest.approx(fit.model.log_likelihood(obs))
    next_model = fit.model.baum_welch([obs], 1, smoothing=3, fixed=fixed).model
    assert_allclose(next_model.emission, fit.model.emission, atol=1e-5)


@pytest.mark.parametrize("smoothing", [0, 0.5])
@pytest.mark.parametrize(
    "fixed", [["start"], {"transition"}, ("start", "emission"), ["start", "transition", "emission"]]
)
def test_baum_welch_changes_only_free_parameters(fixed, smoothing):
    hmm, sequences = HMM.random(3, 2, seed=1), [BOX_AND_BALL_HMM.sample(50)[0]]
    fit = hmm.baum_welch(sequences, 5000, smoothing=smoothing, fixed=fixed)
    assert fit.converged
    for name in ("start", "transition", "emission"):
        assert np.array_equal(getattr(fit.model, name), getattr(hmm, name)) == (name in fixed)
