import numpy as np
import pytest
from helpers import enumerate_segmentations

from segmenter.model.ngrams import compute_transitions
from segmenter.native.constants_kernel import FORCED_BOUNDARY, PADDING_LENGTH, TRANSITION_COUNT
from segmenter.training.crf import (
    GRADIENT_PRECONDITIONER,
    MARGIN,
    build_training_set,
    compute_gradient,
)
from segmenter.training.crf_kernel import add_scores, apply_adagrad_update


def test_gradient_matches_finite_differences():
    """The reference objective enumerates every segmentation."""
    corpus = [["研究", "生命", "，", "好"], ["研究生", "3"]]
    training_set = build_training_set(
        corpus, {}, [{"研究": 9, "生命": 2}], [], held_out_part_count=0
    )
    tables = training_set.feature_tables.values()
    features = np.hstack([table.rows[table.row_indices] for table in tables])
    initial_gaps = [FORCED_BOUNDARY] * (PADDING_LENGTH + 1)
    gold_boundaries = np.r_[initial_gaps, training_set.labels] == FORCED_BOUNDARY
    segmentations = enumerate_segmentations(np.r_[initial_gaps, training_set.constraints])

    def compute_scores(weights):
        scores = np.zeros((len(features), TRANSITION_COUNT))
        add_scores(features, weights, scores)
        return scores

    def compute_objective(weights):
        scores = compute_scores(weights)
        gold_score, *path_scores = [
            scores[np.arange(len(scores)), compute_transitions(boundaries)].sum()
            for boundaries in [gold_boundaries, *segmentations]
        ]
        costs = [MARGIN * (boundaries != gold_boundaries).sum() for boundaries in segmentations]
        return gold_score - np.logaddexp.reduce(np.add(path_scores, costs))

    feature_count = training_set.feature_space.feature_count
    weights = np.random.default_rng(0).normal(0, 0.2, (feature_count, TRANSITION_COUNT))
    gradients = compute_gradient(
        compute_scores(weights),
        training_set.constraints,
        training_set.labels,
        training_set.transitions,
    )
    # With accumulators of 1e16 and learning rates of 1e8, AdaGrad's step size is 1.
    squared_norm_sums = np.full(feature_count, 1e16)
    learning_rates = np.full(features.shape[1], 1e8)
    updated_weights = weights.copy()
    apply_adagrad_update(features, gradients, updated_weights, squared_norm_sums, learning_rates)
    updates = updated_weights - weights
    assert np.abs(updates).max() > 0.1

    epsilon = 1e-5
    for feature_id in np.unique(features[features > 0])[::3]:
        for transition in range(0, TRANSITION_COUNT, 3):
            delta = np.zeros_like(weights)
            delta[feature_id] = epsilon * GRADIENT_PRECONDITIONER[transition]
            difference = compute_objective(weights + delta) - compute_objective(weights - delta)
            expected = difference / (2 * epsilon)
            assert updates[feature_id, transition] == pytest.approx(expected, abs=1e-3)
