"""The images that a query's detector is learnt from."""

from dataclasses import dataclass, replace

import numpy as np

from sidelight.learn.scan.detectors import Prototype
from sidelight.learn.scan.view import Space, View

# Dimensions and damping, as in `Space.whiten`. A mark is what is rare, and a subject is not.
_WHITENING = {"spot": (256, 0.2), "region": (128, 2.0), "scene": (192, 10.0)}
_SMALLEST_REGION = 0.015
"""Spots look after small things; a deep region below this size only echoes its surroundings."""

_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Pool:
    """Some images of a view, as unit vectors whose products are a `Prototype`'s scores.

    Attributes
    ----------
    rows : (m,) their places in the view.
    vectors, areas : (m, R, d) and (m, R). Regions that the space passes over are never `best`.
    """

    view: View
    rows: np.ndarray
    space: Space
    vectors: np.ndarray
    areas: np.ndarray

    @classmethod
    def of(cls, view: View, rows: np.ndarray, small_regions: bool = True) -> "Pool":
        """The images `rows`, which are in random order, in a space fitted to them."""
        space = Space.whiten(view.vectors, rows, *_WHITENING[view.scale], unit=True)
        if view.scale == "region" and not small_regions:
            space = replace(space, smallest=_SMALLEST_REGION)
        vectors = np.empty((len(rows), view.vectors.shape[1], space.projection.shape[1]), "f4")
        for start in range(0, len(rows), _AT_ONCE):
            block = slice(start, start + _AT_ONCE)
            vectors[block] = space.embed(np.asarray(view.vectors[rows[block]]))
        return cls(view, rows, space, vectors, np.asarray(view.areas[rows]))

    def best(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each image's best region for a (d,) point: its score, its index and its vector."""
        scores = (self.vectors.reshape(-1, len(point)) @ point).reshape(self.vectors.shape[:2])
        scores -= self.space.handicap(self.areas)
        at = np.arange(len(scores)), scores.argmax(axis=1)
        return scores[at], at[1], self.vectors[at]

    def detector(self, point: np.ndarray, threshold: float) -> Prototype:
        return Prototype(self.view.name, float(threshold), self.space, point)


def plain(view: View, vector: np.ndarray, threshold: float) -> Prototype:
    """The detector whose score is the cosine to a (d,) vector, whatever the collection is like."""
    space = Space(np.zeros(len(vector), np.float32), np.eye(len(vector), dtype=np.float32), True)
    return Prototype(view.name, threshold, space, unit(vector))


def unit(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
