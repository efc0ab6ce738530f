"""From one example to the whole list of its kind (query expansion), and where that list ends."""

import numpy as np

from sidelight.learn.queries.pool import Pool, unit
from sidelight.learn.scan.detectors import Prototype

_ANCHOR = 0.3
"""The example's weight against that of all the members. It keeps the list from drifting."""

_GROWTH = 1.2
_NEIGHBOURS = 5
_LONGEST = 0.7
"""A share of the pool. The space is centred, so what nearly all images have is lost in it."""


def expand(pool: Pool, example: np.ndarray) -> Prototype:
    """The detector of the images that are of a kind with a (d,) example in the pool's space.

    The point moves to the mean of ever more of its best images. Of these lists, the one kept has
    the largest product of its members' lead in score over as many images after them, the share of
    their nearest neighbours that are members too, and their likeness to the example.
    A few images stand apart by chance far more often than many do, so the root of the length
    counts too. Each member is scored by a point that leaves it out, as a new image would be.
    """
    scores, _, vectors = pool.best(example)
    background, length = np.median(scores), 2
    best = -np.inf, example, scores, 1
    while length <= _LONGEST * len(scores):
        taught = np.argsort(-scores, kind="stable")[:length]
        members = vectors[taught]
        total = max(1, _ANCHOR * length) * example + members.sum(axis=0)
        scores, _, vectors = pool.best(point := unit(total))
        fair = scores.copy()
        fair[taught] = (unit(total - members) * members).sum(axis=1)
        order = np.argsort(-fair, kind="stable")
        inside = order[:length]
        lead = fair[inside].mean() - fair[order[length : 2 * length]].mean()
        likeness = max((vectors[inside] @ example).mean() - background, 0)
        merit = lead * _closedness(vectors, inside) * likeness * length**0.5
        if merit > best[0]:
            best = merit, point, scores, length
        length = max(length + 1, round(length * _GROWTH))
    return pool.detector(best[1], _widest_gap(*best[2:]))


def _closedness(vectors: np.ndarray, inside: np.ndarray) -> float:
    """The share of the nearest neighbours of the vectors `inside` that are inside too."""
    likeness = vectors[inside] @ vectors.T
    likeness[np.arange(len(inside)), inside] = -np.inf
    count = min(_NEIGHBOURS, len(vectors) - 1)
    return float(np.isin(np.argpartition(-likeness, count - 1)[:, :count], inside).mean())


def _widest_gap(scores: np.ndarray, length: int) -> float:
    """The middle of the widest gap between scores within a step of the rank `length`."""
    first, last = int(length / _GROWTH), int(length * _GROWTH) + 1
    ranked = np.r_[-np.sort(-scores), scores.min() - 1e-3][max(first - 1, 0) : last + 1]
    at = int(np.diff(ranked).argmin())
    return float(ranked[at : at + 2].mean())
