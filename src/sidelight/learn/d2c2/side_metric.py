"""What side information says of the distances between encoded images.

Words alone carry little of it: k-means words classify nearly as well as D2C2's. It helps through
two sets of directions in the space of the words.

- Where images of one class differ by group, as a mug does between two cameras, the difference is a
  nuisance. Those directions are removed, which leaves what the groups have in common.
- Where the groups go with the classes, as a coarse or noisy tag does, images without a label show
  which directions matter. Those are added again as features, and so count for more.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import orth
from scipy.stats import chi2_contingency
from sklearn.linear_model import Ridge

from sidelight.learn.codes import averager, combine

_RIDGE = 0.1
_CHANCE = 0.02


@dataclass(frozen=True)
class SideMetric:
    """Maps (n, words) encodings x to [y, y @ added], where y is (x − mean) / spread with the
    orthonormal (words, r) directions ``removed`` projected out."""

    mean: np.ndarray
    spread: np.ndarray
    removed: np.ndarray
    added: np.ndarray

    @classmethod
    def plain(cls, mean: np.ndarray, spread: np.ndarray) -> Self:
        none = np.empty((len(mean), 0), dtype=np.float32)
        return cls(mean, spread, none, none)

    @classmethod
    def standardising(cls, encoded: np.ndarray) -> Self:
        return cls.plain(encoded.mean(axis=0), encoded.std(axis=0) + 1e-6)

    def __call__(self, encoded: np.ndarray) -> np.ndarray:
        kept = self._project((encoded - self.mean) / self.spread)
        return np.hstack([kept, kept @ self.added])

    def word_slopes(self, slopes: np.ndarray) -> np.ndarray:
        """(words,) g such that g · (x − mean) = slopes · self(x)."""
        own, extra = np.split(slopes, [len(self.mean)])
        return self._project(own + self.added @ extra) / self.spread

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        return vectors - vectors @ self.removed @ self.removed.T


def nuisance_directions(
    X: np.ndarray, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(d, r) orthonormal: how the groups shift the rows of X within a class.

    Estimated directions cost some accuracy, so there are none unless the groups go with the
    classes, and the shifts exceed those of groups that are shuffled within each class.
    """
    labels, members = combine(labels), _members(groups)
    confounded = chi2_contingency(_members(labels).T @ members).pvalue < _CHANCE
    order = np.argsort(labels, kind="stable")
    X, members = X[order], (members - (averager(labels) @ members)[labels]).round(9)[order]
    shifts = X.T @ members
    shuffles = (np.argsort(labels[order] + rng.random(len(X))) for _ in range(round(1 / _CHANCE)))
    size = 0.999 * np.linalg.norm(shifts)  # A shuffle that changes nothing must not pass.
    if confounded and all(np.linalg.norm(X.T @ members[rows]) < size for rows in shuffles):
        return orth(shifts, rcond=1e-4).astype(np.float32)
    return np.empty((X.shape[1], 0), dtype=np.float32)


def group_directions(X: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(d, groups): the ridge regression of the groups on standardised X, scaled so that its
    predictions vary as much as X does."""
    slopes = Ridge(_RIDGE * len(X)).fit(X.astype(float), _members(groups)).coef_.T
    variance = (X @ slopes).var(axis=0).sum()
    return (slopes * np.sqrt(X.var(axis=0).sum() / (variance or np.inf))).astype(np.float32)


def tells_groups(X: np.ndarray, groups: np.ndarray, held: np.ndarray) -> bool:
    """Whether the other rows predict the ``held`` rows' groups better than chance."""
    predicted = X[held] @ group_directions(X[~held], groups[~held])
    truth = _members(groups)[held]
    agreement = ((predicted - predicted.mean(axis=0)) * (truth - truth.mean(axis=0))).sum(axis=1)
    return clearly_positive(agreement, errors=2)


def clearly_positive(values: np.ndarray, errors: float) -> bool:
    """Whether the mean is more than so many standard errors above 0."""
    return bool(values.mean() > errors * values.std() / np.sqrt(len(values)))


def _members(groups: np.ndarray) -> np.ndarray:
    """(n, groups) one-hot rows."""
    return (groups[:, None] == np.unique(groups)).astype(float)
