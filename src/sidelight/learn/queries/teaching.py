"""A detector from images that are known to have a thing, or not."""

import numpy as np

from sidelight.learn.queries.pool import Pool, unit
from sidelight.learn.scan.detectors import Prototype

_ROUNDS = 3
"""The regions that are picked hardly change after this many."""

_RIDGE = 0.3
"""Added to the weighted scatter's diagonal, in units of its mean."""

_NEIGHBOURS = 5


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


def consistent_labels(vectors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Cut a teacher's (m,) scores where (m, d) unit vectors agree most with the labels.

    Each score is first averaged with its nearest neighbours'. Where a phrase stops being true
    depends on how general it is, so cuts are tried down to 0, or to halfway from the best score to
    the median if that is lower. A list's merit is the product of its lead over the rest, and the
    F1 of a vote among every image's three nearest neighbours. A few images agree by chance more
    often than many do, so its length counts a little.
    """
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -np.inf)
    count = min(_NEIGHBOURS, len(vectors))
    nearest = np.argpartition(-likeness, range(count))[:, :count]
    smooth = (scores + scores[nearest].mean(axis=1)) / 2
    ranked, usual = -np.sort(-smooth), np.median(scores)
    longest = max(int(np.count_nonzero(smooth > min(0, (scores.max() + usual) / 2))), 1)

    def merit(labels: np.ndarray) -> float:
        agreement = f1(labels[nearest[:, :3]].mean(axis=1) > 0.5, labels)
        lead = smooth[labels].mean() - (usual if labels.all() else smooth[~labels].mean())
        return float(agreement * lead * labels.sum() ** 0.125)

    lengths = np.unique(np.geomspace(1, longest, 60).round().astype(int))[::-1]
    return max((smooth >= ranked[length - 1] for length in lengths), key=merit)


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
