"""The two inner loops of CRF training: summing feature weights, and updating them by AdaGrad.

Each row of weights, scores or gradients has 16 columns, one per transition.
"""

import cython
from cython.cimports.libc.math import sqrt

# Most steps are already predicted correctly. A gradient with a smaller squared norm is skipped.
_MIN_SQUARED_NORM = cython.declare(cython.double, 1e-6)


def add_scores(
    features: cython.const[cython.int][:, ::1],
    weights: cython.const[cython.double][:, ::1],
    scores: cython.double[:, ::1],
) -> None:
    """Add to each row of `scores` the `weights` of the IDs in the same row of `features`.

    Feature ID 0 means no feature, and is skipped.
    """
    total = cython.declare(cython.double[16])
    with cython.nogil:
        for row in range(features.shape[0]):
            for transition in range(16):
                total[transition] = scores[row, transition]
            for column in range(features.shape[1]):
                feature_id = features[row, column]
                if feature_id:
                    for transition in range(16):
                        total[transition] += weights[feature_id, transition]
            for transition in range(16):
                scores[row, transition] = total[transition]


def apply_adagrad_update(
    features: cython.const[cython.int][:, ::1],
    gradients: cython.const[cython.double][:, ::1],
    weights: cython.double[:, ::1],
    squared_norm_sums: cython.double[::1],
    learning_rates: cython.const[cython.double][::1],
) -> None:
    """Move the `weights` of the IDs in each row of `features` along that row of `gradients`.

    `squared_norm_sums` holds AdaGrad's accumulator for each feature ID, and is updated in place.
    `learning_rates` has one entry per column of `features`. Feature ID 0 is skipped.
    """
    gradient = cython.declare(cython.double[16])
    with cython.nogil:
        for row in range(features.shape[0]):
            squared_norm: cython.double = 0.0
            for transition in range(16):
                gradient[transition] = gradients[row, transition]
                squared_norm += gradient[transition] * gradient[transition]
            if squared_norm < _MIN_SQUARED_NORM:
                continue
            for column in range(features.shape[1]):
                feature_id = features[row, column]
                if feature_id:
                    squared_norm_sums[feature_id] += squared_norm
                    step_size = learning_rates[column] / sqrt(squared_norm_sums[feature_id])
                    for transition in range(16):
                        weights[feature_id, transition] += step_size * gradient[transition]
