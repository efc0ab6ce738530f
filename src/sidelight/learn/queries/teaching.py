"""A detector from images that are known to have a thing, or not."""

import numpy as np

from sidelight.learn.queries.pool import Pool, unit
from sidelight.learn.scan.detectors import Prototype

_ROUNDS = 3
"""The regions that are picked hardly change after this many."""

_RIDGE = 0.3
"""Added to the weighted scatter's diagonal, in units of its mean."""

_SHARES = (0.6, 0.5, 0.7, 0.4, 0.3, 0.2, 0.1)
"""The first wins a tie, as when too few images have the thing to vote."""


def teach(pool: Pool, having: np.ndarray, weights: np.ndarray, start: np.ndarray) -> Prototype:
    """Alternate between picking each image's best region and a ridge regression on those.

    Parameters
    ----------
    having, weights : (m,) whether each of the pool's images has the thing, and how much that
        counts. Both kinds must be present.
    start : (m, d) the vector of the region of each image to begin with.
    """
    vectors = start
    for _ in range(_ROUNDS if pool.vectors.shape[1] > 1 else 1):
        centred = vectors - np.average(vectors, axis=0, weights=weights).astype(np.float32)
        weighted = centred.T * weights.astype(np.float32)
        scatter = weighted @ centred
        scatter += (_RIDGE * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
        point = unit(np.linalg.solve(scatter, weighted @ having))
        scores, _, vectors = pool.best(point)
    return pool.detector(point, best_threshold(scores, having, weights))


def consistent_labels(vectors: np.ndarray, leads: np.ndarray) -> tuple[np.ndarray, float]:
    """Cut a teacher's (m,) scores where (m, d) unit vectors agree most with the labels.

    Where a phrase stops being true depends on how general it is. So a few shares of the best score
    are tried, and each is judged by the F1 of a vote among every image's three nearest neighbours.
    Returns the labels and that F1. The best score must be positive.
    """
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -np.inf)
    count = min(3, len(vectors))
    nearest = np.argpartition(-likeness, count - 1)[:, :count]
    labellings = [leads >= share * leads.max() for share in _SHARES]
    agreements = [f1(labels[nearest].mean(axis=1) > 0.5, labels) for labels in labellings]
    return labellings[int(np.argmax(agreements))], max(agreements)


def f1(one: np.ndarray, other: np.ndarray) -> float:
    """How far two masks agree, from 0 to 1."""
    return 2 * np.count_nonzero(one & other) / max(int(one.sum() + other.sum()), 1)


def best_threshold(scores: np.ndarray, having: np.ndarray, weights: np.ndarray) -> float:
    """The threshold with the best weighted F1 on (m,) labels. It never parts equal scores."""
    order = np.argsort(-scores, kind="stable")
    ranked = np.r_[scores[order].astype(float), scores.min() - 1e-3]
    right, listed = (weights * having)[order].cumsum(), weights[order].cumsum()
    at = int((right / (listed + right[-1]) * (np.diff(ranked) < 0)).argmax())
    return float(ranked[at : at + 2].mean())


def threshold_after(scores: np.ndarray, rank: int) -> float:
    """The threshold that keeps the first `rank` of (n,) scores, and any that tie with the last."""
    ranked = -np.sort(-scores[np.isfinite(scores)].astype(float))
    last = ranked[min(rank, len(ranked)) - 1]
    lower = ranked[ranked < last]
    return float((last + lower[0]) / 2 if len(lower) else last - 1e-3)
