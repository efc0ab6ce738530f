"""How often each group has a pattern, and what to expect of fresh images."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sidelight.learn.codes import combine
from sidelight.learn.findings.finding import Finding

_Z = 1.959964  # the normal quantile of a 95% interval


class Shares(NamedTuple):
    """A pattern's count in each group.

    Attributes
    ----------
    counts, sizes : (groups,) the images that have it, and all the images.
    units : (groups,) how many independent images would say as much as the group's (Kish 1965).
    """

    counts: np.ndarray
    sizes: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, present: np.ndarray, groups: np.ndarray, units: np.ndarray, count: int) -> "Shares":
        """From an (n,) mask of the images that have it, and their (n,) groups and units."""
        cells, sizes = combine(units, groups), np.bincount(groups, minlength=count)
        squares = np.bincount(groups, np.bincount(cells)[cells], count)
        return cls(
            np.bincount(groups[present], minlength=count), sizes, sizes**2 / np.maximum(squares, 1)
        )

    @property
    def values(self) -> np.ndarray:
        return self.counts / np.maximum(self.sizes, 1)

    def intervals(self, expected: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """95% intervals, widened to hold those of the `expected` shares too."""
        both = np.stack([self.values, self.values if expected is None else expected])
        lows, highs = wilson(both, self.units)
        return lows.min(axis=0), np.where(self.sizes, highs.max(axis=0), 1)


def wilson(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval of a share of `count` observations."""
    count = np.maximum(count, 1)
    centre = (share + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * np.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2) / (1 + _Z**2 / count)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def expected_shares(finding: Finding, shares: Shares, bar: float) -> np.ndarray:
    """The shares less the luck of having been chosen, which fresh images will not repeat.

    A difference that only just passed `bar` is too large by the inverse Mills ratio of its margin,
    in standard errors. Choosing the best of many nearly equal cuts adds about one more, unless
    the list is distinct, and so ends where it must. The groups give that up in proportion to their
    variances, so a share of none or all stays as it is.
    """
    margin = np.sqrt(2 * finding.statistic) - np.sqrt(2 * bar)
    luck = np.exp(-(margin**2) / 2) / np.sqrt(2 * np.pi) / ndtr(margin) + (not finding.distinct)
    values, own = shares.values, np.arange(len(shares.sizes)) == finding.group
    weights = finding.sign * np.where(own, 1, -shares.units / max(shares.units[~own].sum(), 1))
    variances = values * (1 - values) / np.maximum(shares.units, 1)
    error = np.sqrt(weights**2 @ variances) + 1e-12
    return np.clip(values - luck * weights * variances / error, 0, 1)
