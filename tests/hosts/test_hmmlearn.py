import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose

from segmenter import HMM


@pytest.mark.parametrize("state_count", [2, 4, 7])
def test_hmm_matches_hmmlearn_at_each_baum_welch_iteration(state_count):
    hmm = HMM.random(state_count, 5, 1)
    sequences = [HMM.random(3, 5, 2).sample(length, seed=length)[0] for length in (1, 40, 7, 900)]
    longest = max(sequences, key=len)
    column, lengths = np.concatenate(sequences)[:, None], list(map(len, sequences))
    reference = CategoricalHMM(state_count, n_features=5, init_params="", n_iter=1)
    reference.startprob_, reference.transmat_, reference.emissionprob_ = (
        hmm.start,
        hmm.transition,
        hmm.emission,
    )
    for _ in range(5):
        assert_allclose(hmm.posteriors(longest), reference.predict_proba(longest[:, None]))
        assert hmm.viterbi(longest)[1] == pytest.approx(reference.decode(longest[:, None])[0])
        hmm, [log_likelihood], _ = hmm.baum_welch(sequences, iterations=1)
        assert log_likelihood == pytest.approx(reference.score(column, lengths))
        reference.fit(column, lengths)
        assert_allclose(hmm.start, reference.startprob_)
        assert_allclose(hmm.transition, reference.transmat_)
        assert_allclose(hmm.emission, reference.emissionprob_)


def test_baum_welch_smoothing_and_fixed_match_hmmlearn():
    hmm, obs = HMM.random(3, 5, 1), HMM.random(3, 4, 2).sample(200)[0]
    priors = {"transmat_prior": 1.5, "emissionprob_prior": 1.5}
    reference = CategoricalHMM(
        3, n_features=5, init_params="", params="te", n_iter=5, tol=-np.inf, **priors
    )
    reference.startprob_ = hmm.start
    reference.transmat_, reference.emissionprob_ = hmm.transition, hmm.emission
    reference.fit(obs[:, None])
    fit = hmm.baum_welch([obs], iterations=5, smoothing=0.5, fixed=["start"])
    assert_allclose(fit.log_likelihoods, reference.monitor_.history)
    assert_allclose(fit.model.transition, reference.transmat_)
    assert_allclose(fit.model.emission, reference.emissionprob_)
