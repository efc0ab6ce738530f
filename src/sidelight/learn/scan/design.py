"""Which relabellings of the images chance could have produced.

A *cell* is the images of one unit in one group. Labels move between whole cells, and only within
a *stratum* of cells that are alike but for their group:

- they share the level of the control;
- they bring the same number of images to the test, so that a group of large units does not hold
  more of everything;
- if a unit spans groups (before and after; a leaked copy), its cells are a stratum by themselves.

If the content does not depend on the group within strata, every such relabelling is as likely as
the true one, and the test is exact.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from sidelight.learn.codes import averager, combine, partition, turns

FEWEST_UNITS = 5
_FEWEST_ARRANGEMENTS = 3000
_INFORMATION_KEPT = 0.8


class Statistic(NamedTuple):
    """What the scan adds up over a set of images, for the truth and for each permutation of it.

    Attributes
    ----------
    labels : (n, 1 + permutations) int16, the true column first; -1 for an image that is left out.
    steps : 0 if the labels are groups, each of which is counted. Otherwise they are values from 0
        to 1, in so many steps, and are summed.
    tested, sums : the groups to test, and (groups,) each one's count or sum over all the images.
    total : how many images there are.
    precision : the variance of a yes or no with the values' mean, over the values' own.
    lacking_from : a set of this many images or more is also tested for too low a sum.
    clustered : whether images come in cells.
    """

    labels: np.ndarray
    steps: int
    tested: np.ndarray
    sums: np.ndarray
    total: float
    precision: float
    lacking_from: float
    clustered: bool


@dataclass(frozen=True)
class Design:
    """The part that each of n images plays in the test.

    Attributes
    ----------
    cells : (n,) each image's cell, or -1 if it is left out.
    groups, strata : (cells,) codes.
    testable : (groups,) whether a group has enough units for any pattern to pass.
    tested : False if it is only `descriptive`.
    """

    cells: np.ndarray
    groups: np.ndarray
    strata: np.ndarray
    testable: np.ndarray
    tested: bool = True

    @classmethod
    def plan(
        cls, groups: np.ndarray, units: np.ndarray, controls: np.ndarray, count: int
    ) -> "Design":
        """Plan the test from (n,) codes of images in random order, with `count` groups.

        An image whose group is negative is left out. So is one that is not at its unit's first
        level of the control, for a unit moves as a whole.
        """
        used = at_first_level(np.flatnonzero(groups >= 0), units, controls)
        cell = combine(units[used], groups[used])
        heads = used[np.unique(cell, return_index=True)[1]]
        group, unit = groups[heads], combine(units[heads])

        doublings = np.full(len(heads), 62)
        np.minimum.at(doublings, unit, np.log2(np.bincount(cell)).astype(int))
        spanning = np.where(np.bincount(unit)[unit] > 1, unit, -1)
        alike = combine(controls[heads], spanning)
        doublings = _cap(doublings[unit], alike, group, count)
        strata = combine(alike, doublings)

        table = _table(strata, group, count)
        informative = np.bincount(table.row, minlength=table.shape[0])[strata] > 1
        kept = informative[cell] & (turns(cell) < 2 ** doublings[cell])
        cells = np.full(len(groups), -1)
        cells[used[kept]] = (np.cumsum(informative) - 1)[cell[kept]]
        group, strata = group[informative], combine(strata[informative])
        return cls(cells, group, strata, _testable(_table(strata, group, count)))

    @classmethod
    def descriptive(
        cls, groups: np.ndarray, count: int, controls: np.ndarray | None = None
    ) -> "Design":
        """Treat every image as independent: good for describing patterns, but not for p-values."""
        strata = np.zeros_like(groups) if controls is None else combine(controls)
        return cls(np.arange(len(groups)), groups, strata, np.ones(count, bool), False)

    @property
    def clustered(self) -> bool:
        """Whether any cell has several images."""
        return int(np.count_nonzero(self.cells >= 0)) > len(self.groups)

    @cached_property
    def observed(self) -> np.ndarray:
        """(n,) each image's group, or -1 if it is left out."""
        return np.append(self.groups, -1)[self.cells]

    def placed(self, rows: np.ndarray, count: int) -> "Design":
        """The same design over `count` images, among which its own are at `rows`."""
        cells = np.full(count, -1)
        cells[rows] = self.cells
        return replace(self, cells=cells)

    @property
    def precision(self) -> float:
        """See `Statistic`."""
        return 1.0

    def target(self, group: int) -> np.ndarray:
        """(n,) from 0 to 1, what a pattern of this group goes with; 0 for an image left out."""
        return (self.observed == group) * 1.0

    def expected(self, group: int) -> np.ndarray:
        """(n,) the mean of each image's `target` over the relabellings."""
        means = self._stratum_averager @ self.cell_means(self.target(group))
        return np.append(means[self.strata], 0)[self.cells]

    def contrast(self, group: int) -> np.ndarray:
        """(n,) weights that give the group's mean less the others' (Mantel-Haenszel)."""
        surplus = self.target(group) - self.expected(group)
        return surplus / max(surplus @ surplus, 1e-9)

    def difference(self, values: np.ndarray, group: int) -> float:
        """The `contrast` of (n,) values."""
        return float(self.contrast(group) @ values)

    def cell_means(self, values: np.ndarray) -> np.ndarray:
        """(cells, ...) the mean of (n, ...) values over each cell."""
        return self._cell_averager @ values

    def centred(self, values: np.ndarray) -> np.ndarray:
        """The `cell_means` of (n, ...) values, less the mean of their stratum."""
        means = self.cell_means(values)
        return means - (self._stratum_averager @ means)[self.strata]

    @cached_property
    def _cell_averager(self) -> sparse.csr_array:
        return averager(self.cells)

    @cached_property
    def _stratum_averager(self) -> sparse.csr_array:
        return averager(self.strata)

    def relabel(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(n, 1 + count) groups: the true ones, then `count` that chance could give."""
        kind = np.int16 if self.groups.max(initial=0) < 2**15 else np.int32
        labels = np.full((len(self.groups) + 1, 1 + count), -1, kind)
        labels[:-1] = self.groups[:, None]
        for stratum in partition(self.strata):
            labels[stratum, 1:] = rng.permuted(labels[stratum, 1:].T.copy(), axis=1).T
        return labels[self.cells]

    def statistic(self, permutations: int, rng: np.random.Generator) -> Statistic:
        """Count each group. Of more than two, one may also be found to lack a pattern."""
        sums = np.bincount(self.observed[self.observed >= 0], minlength=len(self.testable)) * 1.0
        return Statistic(
            labels=self.relabel(permutations, rng),
            steps=0,
            tested=np.flatnonzero(self.testable).astype(np.int16),
            sums=sums,
            total=sums.sum(),
            precision=self.precision,
            lacking_from=0.0 if np.count_nonzero(sums) > 2 else np.inf,
            clustered=self.clustered,
        )


def at_first_level(rows: np.ndarray, units: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """Those of the rows that are at the same level of the control as the first of their unit."""
    _, first, unit = np.unique(units[rows], return_index=True, return_inverse=True)
    return rows[controls[rows] == controls[rows[first]][unit]]


def _table(strata: np.ndarray, groups: np.ndarray, count: int) -> sparse.coo_array:
    """How many cells each stratum has of each group."""
    shape = (strata.max(initial=0) + 1, count)
    return sparse.csr_array((np.ones(len(strata)), (strata, groups)), shape=shape).tocoo()


def _cap(doublings: np.ndarray, alike: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Use as many images of each cell as leaves most cells others of their size to swap with."""

    def information(cap: int) -> np.ndarray:
        table = _table(combine(alike, np.minimum(doublings, cap)), groups, count)
        others = 1 - table.data / table.sum(axis=1)[table.row]
        return np.bincount(table.col, table.data * others, count)

    wanted = _INFORMATION_KEPT * information(0)
    caps = range(doublings.max(initial=0), -1, -1)
    return np.minimum(doublings, next(cap for cap in caps if (information(cap) >= wanted).all()))


def _testable(table: sparse.coo_array) -> np.ndarray:
    own, count = table.data, table.shape[1]
    others = table.sum(axis=1)[table.row] - own
    arrangements = gammaln(own + others + 1) - gammaln(own + 1) - gammaln(others + 1)
    return (
        (np.bincount(table.col, own, count) >= FEWEST_UNITS)
        & (np.bincount(table.col, others, count) >= FEWEST_UNITS)
        & (np.bincount(table.col, arrangements, count) >= np.log(_FEWEST_ARRANGEMENTS))
    )
