"""The small things that recur in a collection, found without a query or any groups."""

import numpy as np

from sidelight.learn.queries.pool import unit

_NEIGHBOURS = 6
"""A thing recurs if so many other images have it."""

_AT_ONCE = 512


def recurring(vectors: np.ndarray, count: int) -> np.ndarray:
    """(k, d) unit points of up to `count` kinds among the (m, R, d) unit vectors of m images.

    A vector's density is its mean likeness to its best match in each of the nearest other images.
    The densest one and those matches give a point. What resembles the point half as much as they do
    is of its kind, and is passed over from then on.
    """
    images, regions, width = vectors.shape
    flat, near = vectors.reshape(-1, width), min(_NEIGHBOURS + 1, images)
    density = np.empty(len(flat))
    by_region = np.ascontiguousarray(vectors.swapaxes(0, 1))
    for start in range(0, len(flat), _AT_ONCE):
        likeness = (by_region @ flat[start : start + _AT_ONCE].T).max(axis=0)
        density[start : start + _AT_ONCE] = np.partition(likeness, -near, 0)[-near:].mean(axis=0)
    points: list[np.ndarray] = []
    while len(points) < count and np.isfinite(density[seed := int(density.argmax())]):
        likeness = (flat @ flat[seed]).reshape(images, regions)
        nearest = np.argsort(-likeness.max(axis=1), kind="stable")[:near]
        members = vectors[nearest, likeness[nearest].argmax(axis=1)]
        points.append(point := unit(members.sum(axis=0)))
        density[flat @ point > (members @ point).mean() / 2] = density[seed] = -np.inf
    return np.array(points)
