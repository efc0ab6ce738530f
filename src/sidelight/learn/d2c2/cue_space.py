"""Several cues of the same regions, side by side on a common scale, and their fused similarity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.exceptions import InputError
from sidelight.learn.bags import BagList, Bags, bag_sizes, check_bags, squared_distances
from sidelight.learn.d2c2.prototypes import unit_scaling

Cues = dict[str, BagList]

SOLE_CUE = "features"
"""The name given to bags that come without one."""


def check_cues(X: Any, sizes: Mapping[str, int] | None = None) -> Cues:
    """Accept cue name -> bags, a list with one such mapping an image, or the bags of one cue.

    ``sizes`` gives the cues that must be there, with their numbers of features.
    """
    if isinstance(X, Sequence | np.ndarray) and len(X) and isinstance(X[0], Mapping):
        for index, image in enumerate(X):
            if not isinstance(image, Mapping) or image.keys() != X[0].keys():
                raise InputError(f"Bag {index} of X must have the same cues as bag 0: {[*X[0]]}.")
        X = {name: [image[name] for image in X] for name in X[0]}
    elif not isinstance(X, Mapping):
        X = {SOLE_CUE: X}
    if not X or not all(isinstance(name, str) for name in X):
        raise InputError("X must have at least one cue, and cues must be named by strings.")
    wanted = sizes or dict.fromkeys(X)
    if missing := [name for name in wanted if name not in X]:
        raise InputError(f"X lacks the cues {missing}, which were used in fitting; it has {[*X]}.")
    cues = {name: check_bags(X[name], size, f"cue {name!r}") for name, size in wanted.items()}
    first, *others = cues
    for name in others:
        if not np.array_equal(bag_sizes(cues[name]), bag_sizes(cues[first])):
            raise InputError(
                f"Cues {first!r} and {name!r} must describe the same regions of the same bags, "
                "but their numbers differ."
            )
    return cues


def any_cue(cues: Cues) -> BagList:
    """One cue's bags, for counting bags and regions."""
    return next(iter(cues.values()))


@dataclass(frozen=True)
class CueSpace:
    """The cues' features in one vector, each cue multiplied so that its total variance is 1.

    Attributes
    ----------
    sizes : the number of features of each cue, in order.
    scales : (all features,) the factors.
    """

    sizes: dict[str, int]
    scales: np.ndarray

    @classmethod
    def fit(cls, cues: Cues, sample: np.ndarray, standardise: bool = False) -> "CueSpace":
        """Measure the cues on the bags whose indices are in ``sample``."""
        scales = {
            name: unit_scaling(Bags.pack(bags, sample).regions, standardise)[1]
            for name, bags in cues.items()
        }
        return cls(
            {name: len(part) for name, part in scales.items()}, np.hstack([*scales.values()])
        )

    @property
    def columns(self) -> dict[str, slice]:
        ends = np.cumsum([*self.sizes.values()])
        return {
            name: slice(end - size, end)
            for (name, size), end in zip(self.sizes.items(), ends, strict=True)
        }

    def pack(self, cues: Cues, indices: np.ndarray | range) -> Bags:
        """Read the chosen bags into this space."""
        parts = [Bags.pack(cues[name], indices) for name in self.sizes]
        regions = np.hstack([part.regions for part in parts])
        regions *= self.scales
        return Bags(regions, parts[0].offsets)

    def similarity(self, regions: np.ndarray, others: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """``sum_h v_h exp(-distance in cue h)`` between vectors of this space: (regions, others).

        ``shares`` holds the v_h, as (cues,) or, to differ among the others, as (others, cues).
        """
        fused = np.zeros((len(regions), len(others)), dtype=np.float32)
        for columns, share in zip(self.columns.values(), shares.T, strict=True):
            part = squared_distances(regions[:, columns], others[:, columns])
            np.exp(np.negative(np.sqrt(part, out=part), out=part), out=part)
            part *= share
            fused += part
        return fused
