"""Bags of regions: checking them, sampling them, and packing them for matrix products."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sidelight.exceptions import InputError
from sidelight.learn.folds import balanced_sample

BagList = Any
"""n arrays of shape (R_i, d), or one (n, R, d) array: anything with a shape whose rows can be
picked by sorted indices, so it may be on disk."""

_EXPECTED = "one (bags, regions, features) array or a list of (regions, features) arrays"


@dataclass(frozen=True)
class Bags:
    """Bags end to end: bag i is ``regions[offsets[i]:offsets[i + 1]]``, in single precision."""

    regions: np.ndarray
    offsets: np.ndarray

    @classmethod
    def pack(cls, bags: BagList, indices: np.ndarray | range | None = None) -> "Bags":
        """Read the chosen bags, by default all of them, into memory."""
        indices = np.arange(len(bags)) if indices is None else np.asarray(indices)
        chosen = np.asarray(bags[indices]) if _is_stack(bags) else [bags[i] for i in indices]
        regions = np.concatenate(chosen, dtype=np.float32)
        if not np.isfinite(regions).all():
            raise InputError("The bags contain NaN or infinity; impute or remove those values.")
        return cls(regions, np.cumsum([0, *map(len, chosen)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The bag of each region."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def select(self, kept: np.ndarray) -> "Bags":
        """The bags for which the mask ``kept`` is true."""
        sizes = self.sizes
        return Bags(self.regions[np.repeat(kept, sizes)], np.cumsum([0, *sizes[kept]]))

    def minimum(self, values: np.ndarray) -> np.ndarray:
        """Reduce (regions, k) values to each bag's least, (bags, k)."""
        return np.minimum.reduceat(values, self.offsets[:-1])


def check_bags(bags: Any, features: int | None = None, name: str = "X") -> BagList:
    """Validate shapes and types without reading the values, which `Bags.pack` checks."""
    if isinstance(bags, str | Mapping) or sparse.issparse(bags) or not hasattr(bags, "__len__"):
        raise InputError(f"{name} must be {_EXPECTED}; got {type(bags).__name__}.")
    if len(bags) == 0:
        raise InputError(f"{name} has no bags.")
    if _is_stack(bags):
        checked, distinct = bags, [*np.asarray(bags[:1])]
    else:
        checked = distinct = [np.asarray(bag) for bag in bags]
    for index, bag in enumerate(distinct):
        if bag.ndim != 2:
            raise InputError(f"{name} must be {_EXPECTED}; bag {index} has shape {bag.shape}.")
        if bag.size == 0:
            raise InputError(f"Bag {index} of {name} is empty; remove it.")
        if bag.dtype.kind not in "biuf":
            raise InputError(f"Bag {index} of {name} must hold real numbers; got {bag.dtype}.")
        features = features or bag.shape[1]
        if bag.shape[1] != features:
            raise InputError(
                f"Bag {index} of {name} has {bag.shape[1]} features; expected {features}."
            )
    return checked


def _is_stack(bags: BagList) -> bool:
    return len(getattr(bags, "shape", ())) == 3


def bag_sizes(bags: BagList) -> np.ndarray:
    """The number of regions in each bag."""
    if _is_stack(bags):
        return np.full(len(bags), bags.shape[1])
    return np.array([len(bag) for bag in bags])


def in_blocks(bags: BagList, regions: int = 4096) -> Iterator[range]:
    """Split the bags into consecutive runs of about so many regions."""
    blocks = (np.cumsum(bag_sizes(bags)) - 1) // regions
    edges = [0, *(np.flatnonzero(np.diff(blocks)) + 1), len(bags)]
    yield from map(range, edges[:-1], edges[1:])


def sample_evenly(groups: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted indices of at most ``limit`` bags, taken from the groups in turn.

    Every group gets at least one, whatever the limit. Bags with a negative code are left out.
    """
    known = np.flatnonzero(groups >= 0)
    return known[balanced_sample(groups[known], max(limit, len(np.unique(groups[known]))), rng)]


def squared_distances(
    regions: np.ndarray, points: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """``sum_i w_i^2 (x_i - p_i)^2`` for (n, d) regions and (k, d) points and weights: (n, k)."""
    # The expansion into products loses precision unless the data lies around the origin.
    origin = points.mean(axis=0, dtype=np.float32) if len(points) else 0
    regions = np.subtract(regions, origin, dtype=np.float32)
    points = np.subtract(points, origin, dtype=np.float32)
    if weights is None:
        pulls = points
        distances = regions @ (-2 * points).T
        distances += np.einsum("nd,nd->n", regions, regions)[:, None]
    else:
        squares = np.square(weights, dtype=np.float32)
        pulls = squares * points
        distances = regions @ (-2 * pulls).T
        distances += np.square(regions) @ squares.T
    distances += np.einsum("kd,kd->k", pulls, points)
    return np.maximum(distances, 0, out=distances)
