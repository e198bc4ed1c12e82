"""Vector quantization of a pruned model's score rows, by weighted k-means.

N-grams share the rows of a small codebook, so each costs only its slot in the hash table, and the
rows stay in the CPU cache. All values are rounded to integers, so that every machine computes the
same distances and the same model.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.model.model import Model
from segmenter.model.ngrams import (
    BIGRAM,
    TRIGRAM,
    FloatArray,
    Sparse,
    compute_shapes,
    score_trigrams,
)
from segmenter.model.schema import WEIGHT_UNIT

_ITERATION_COUNT = 6
_COARSE_CLUSTER_COUNT = 128  # clusters of the first level, each of which is clustered again
_FREQUENCY_SCALE = 1e9  # converts a relative frequency to a count per billion
# Other domains have other frequent n-grams, so a row's weight is sublinear in its frequency.
_FREQUENCY_EXPONENT = 0.6
# A score's weight decays by a factor of e for every so many nats below the n-gram's best score.
_WEIGHT_DECAY_NATS = 3.5
_MAX_SCORE_WEIGHT = 64
_BATCH_ROW_COUNT = 512  # keeps a batch's distance matrix in the CPU cache


class _Points(NamedTuple):
    """The rows to cluster, and the weights of their quantization errors."""

    rows: FloatArray  # (N, 16), in units of WEIGHT_UNIT
    score_weights: FloatArray  # (N, 16)
    row_weights: FloatArray  # (N,)

    def select_rows(self, selection: NDArray[np.bool_] | slice) -> "_Points":
        """Return the points selected by `selection`, a mask or a slice."""
        return _Points(*(array[selection] for array in self))


def quantize_model(model: Model, frequencies: Sparse, codebook_size: int) -> Model:
    """Return `model` with about `codebook_size` distinct rows for its bigrams and trigrams.

    All of `model`'s scores must be in its weights, as they are after pruning. N-grams with higher
    `frequencies` get smaller quantization errors.
    """
    keys = model.weights.keys
    rows = model.weights.values.astype(float) / WEIGHT_UNIT
    row_weights = np.ceil((_FREQUENCY_SCALE * frequencies.get_values(keys)) ** _FREQUENCY_EXPONENT)

    def quantize_rows(mask: NDArray[np.bool_]) -> FloatArray:
        scores = score_trigrams(model.weights, keys[mask]).astype(float)
        margins = scores.max(1, keepdims=True) - scores
        score_weights = np.ceil(_MAX_SCORE_WEIGHT * np.exp(-margins / _WEIGHT_DECAY_NATS))
        points = _Points(rows[mask], score_weights, row_weights[mask])
        return _quantize_points(points, codebook_size // 2)

    shapes = compute_shapes(keys)
    is_bigram, is_trigram = shapes == BIGRAM, shapes == TRIGRAM
    bigram_rows = quantize_rows(is_bigram)
    # A trigram's row is always added to its bigram's, so it can compensate for that row's error.
    bigram_errors = Sparse(keys[is_bigram], rows[is_bigram] - bigram_rows)
    rows[is_trigram] += bigram_errors.get_values(keys[is_trigram] & BIGRAM)
    rows[is_trigram] = quantize_rows(is_trigram)
    rows[is_bigram] = bigram_rows
    history_entry = {"step": "quantise", "rows": codebook_size}
    return model.with_weights(
        Sparse(keys, rows * WEIGHT_UNIT), history_entry, has_quantized_weights=True
    )


def _quantize_points(points: _Points, centroid_count: int) -> FloatArray:
    """Return the centroid of each row, using about `centroid_count` centroids.

    Clustering has two levels. Each coarse cluster gets centroids in proportion to its error.
    """
    if len(points.rows) <= centroid_count:
        return points.rows
    row_means = _compute_row_means(points.rows, points.score_weights)
    points = points._replace(rows=points.rows - row_means)
    centroids, cluster_ids = _run_k_means(points, min(_COARSE_CLUSTER_COUNT, centroid_count))
    residuals = _align_rows(points, centroids[cluster_ids]) - centroids[cluster_ids]
    row_errors = points.row_weights * (points.score_weights * residuals**2).sum(1)
    cluster_errors = np.bincount(cluster_ids, row_errors) + 1
    quantized_rows = np.empty_like(points.rows)
    for cluster_id in np.unique(cluster_ids):
        in_cluster = cluster_ids == cluster_id
        quota = int(centroid_count * cluster_errors[cluster_id] / cluster_errors.sum()) + 1
        centroids, assignments = _run_k_means(points.select_rows(in_cluster), quota)
        quantized_rows[in_cluster] = centroids[assignments]
    return quantized_rows


def _run_k_means(points: _Points, max_centroid_count: int) -> tuple[FloatArray, NDArray[np.intp]]:
    """Run Lloyd's algorithm, and return the centroids and each row's centroid index."""
    centroid_count = min(max_centroid_count, len(points.rows))
    probabilities = points.row_weights / points.row_weights.sum()
    random = np.random.default_rng(0)
    centroids = random.choice(points.rows, centroid_count, replace=False, p=probabilities)
    weights = points.score_weights * points.row_weights[:, None]
    for _ in range(_ITERATION_COUNT):
        assignments = _find_nearest_centroids(points, centroids)
        weighted_rows = weights * _align_rows(points, centroids[assignments])
        row_sums = _sum_by_cluster(weighted_rows, assignments, centroid_count)
        weight_sums = _sum_by_cluster(weights, assignments, centroid_count)
        centroids = np.where(weight_sums > 0, np.rint(row_sums / weight_sums.clip(1)), centroids)
    return centroids, _find_nearest_centroids(points, centroids)


def _sum_by_cluster(
    rows: FloatArray, assignments: NDArray[np.intp], cluster_count: int
) -> FloatArray:
    """Return one row for each cluster: the sum of the `rows` that `assignments` puts in it."""
    return np.stack([np.bincount(assignments, column, cluster_count) for column in rows.T], axis=1)


def _find_nearest_centroids(points: _Points, centroids: FloatArray) -> NDArray[np.intp]:
    """Return the index of the centroid c that minimizes the variance of c - x, for each row x.

    The variance, weighted by the score weights w, is used because only differences within a row
    matter. Without the terms that are equal for all centroids, it is
    Σw(c² - 2xc) - (Σw(c - x))² / Σw.
    """
    centroid_terms = np.vstack([centroids.T**2, -2 * centroids.T])
    assignments = []
    for start in range(0, len(points.rows), _BATCH_ROW_COUNT):
        x, w, _ = points.select_rows(slice(start, start + _BATCH_ROW_COUNT))
        offsets = w @ centroids.T - (w * x).sum(1, keepdims=True)
        distances = np.hstack([w, w * x]) @ centroid_terms - offsets**2 / w.sum(1, keepdims=True)
        assignments.append(distances.argmin(1))
    return np.concatenate(assignments)


def _align_rows(points: _Points, centroids: FloatArray) -> FloatArray:
    """Shift each row by the constant that minimizes its distance to its row of `centroids`."""
    return points.rows + _compute_row_means(centroids - points.rows, points.score_weights)


def _compute_row_means(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted mean of each of `rows`, rounded to an integer, with shape (N, 1)."""
    return np.rint((rows * weights).sum(1, keepdims=True) / weights.sum(1, keepdims=True))
