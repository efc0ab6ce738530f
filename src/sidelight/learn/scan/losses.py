"""The scan with a model's loss as its statistic.

If the loss does not depend on the content within a class, two units of that class and of the same
size could as well have had each other's losses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sidelight.execution.runtime import Mapper
from sidelight.learn.codes import combine, turns
from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.design import FEWEST_UNITS, Design, Statistic, at_first_level
from sidelight.learn.scan.permutation import PERMUTATIONS, Scan, penalties_of, scan_by

WRONG, RIGHT = 0, 1

MOST_CLASSES = 100
"""So many classes are scanned one by one. Each costs a pass over the candidates."""

_STEPS = 63
"""Graded losses are summed as whole numbers up to this. A step is an eighth of their deviation."""


def grade(losses: np.ndarray) -> np.ndarray:
    """(n,) losses as Savage's scores, scaled to run from 0 to 1.

    Each loss is replaced by what an exponential variable of its rank would be. So the test is the
    same for any rising function of the loss, one outlier cannot carry it, and the worst images
    still weigh most. Losses of two values become 0 and 1.
    """
    scores = np.empty(len(losses))
    scores[np.argsort(losses)] = np.cumsum(1 / np.arange(len(losses), 0, -1))
    ties = np.unique(losses, return_inverse=True)[1]
    scores = (np.bincount(ties, scores) / np.bincount(ties))[ties]
    return np.rint(_STEPS * (scores - scores.min()) / (np.ptp(scores) or 1)) / _STEPS


@dataclass(frozen=True, kw_only=True)
class LossDesign(Design):
    """A design whose cells are units, and whose patterns go with the loss in place of a group.

    Attributes
    ----------
    grades : (n,) see `grade`.
    outcomes : (n,) `WRONG` or `RIGHT`. They give a finding its two sides, but the test does not
        use them.
    """

    grades: np.ndarray = field(repr=False)
    outcomes: np.ndarray = field(repr=False)

    @classmethod
    def of(
        cls,
        losses: np.ndarray,
        outcomes: np.ndarray,
        units: np.ndarray,
        classes: np.ndarray,
        rows: np.ndarray,
    ) -> "LossDesign":
        """Plan the test of the images `rows`, in random order, from (n,) values and codes.

        A unit brings a power of two of its images, so that it has others to swap with.
        """
        rows = at_first_level(rows, units, classes)
        cell = combine(units[rows])
        doublings = np.log2(np.bincount(cell)).astype(int)
        strata = combine(classes[rows[np.unique(cell, return_index=True)[1]]], doublings)
        cells, kept = np.full(len(losses), -1), turns(cell) < 2 ** doublings[cell]
        cells[rows[kept]] = cell[kept]
        groups, testable = np.zeros_like(strata), np.array([True, False])
        whole = cls(cells, groups, strata, testable, grades=grade(losses), outcomes=outcomes)
        return whole.among(np.append(np.bincount(strata)[strata] > 1, False)[cells])

    def among(self, images: np.ndarray) -> "LossDesign":
        """The design of the cells in an (n,) mask alone."""
        used = images & (self.cells >= 0)
        kept, cells = np.unique(self.cells[used]), np.full(len(used), -1)
        cells[used] = np.searchsorted(kept, self.cells[used])
        units = (len(np.unique(cells[used & (self.outcomes == side)])) for side in (WRONG, RIGHT))
        testable = np.array([min(units) >= FEWEST_UNITS, False])
        strata = combine(self.strata[kept])
        return replace(self, cells=cells, groups=0 * strata, strata=strata, testable=testable)

    @cached_property
    def observed(self) -> np.ndarray:
        return np.where(self.cells >= 0, self.outcomes, -1)

    @cached_property
    def precision(self) -> float:
        grades = self.grades[self.cells >= 0]
        return float(grades.mean() * (1 - grades.mean()) / (grades.var() or np.inf))

    def target(self, group: int) -> np.ndarray:
        return self.grades * (self.cells >= 0)

    def statistic(self, permutations: int, rng: np.random.Generator) -> Statistic:
        """Sum the grades. A set of most of the images may also do too well: the rest is a slice."""
        used = np.flatnonzero(self.cells >= 0)
        used = used[np.argsort(self.cells[used], kind="stable")]
        cells = Design(self.cells[used], np.arange(len(self.strata)), self.strata, self.testable)
        starts = np.searchsorted(cells.cells, cells.groups).astype(np.int32)
        donors = starts[cells.relabel(permutations, rng)] + turns(cells.cells)[:, None].astype("i4")
        steps = _STEPS if (self.grades % 1).any() else 1
        labels = np.full((len(self.cells), 1 + permutations), -1, np.int16)
        labels[used] = np.rint(steps * self.grades[used]).astype(np.int16)[donors]
        return self.summing(labels, steps)

    def summing(self, labels: np.ndarray, steps: int) -> Statistic:
        """The statistic of this design's images, under the permutations of a larger design's."""
        total = float(np.count_nonzero(self.cells >= 0))
        tested, sums = np.array([WRONG], np.int16), np.array([self.target(WRONG).sum()])
        return Statistic(
            labels, steps, tested, sums, total, self.precision, total / 2, self.clustered
        )


class Scope(NamedTuple):
    """The test of the candidates in one class, or across all of them if `label` is None."""

    label: int | None
    design: LossDesign
    families: Sequence[Candidates]
    outcome: Scan


def scan_losses(
    families: Sequence[Candidates],
    design: LossDesign,
    rows: np.ndarray,
    classes: np.ndarray,
    rng: np.random.Generator,
    mapper: Mapper,
) -> list[Scope]:
    """Test the candidates across the (n,) classes and within each, all under one maximum.

    The candidates' members are positions in `rows`. The classes together weigh as much as the
    scope across them.
    """
    statistic, penalties = design.statistic(PERMUTATIONS, rng), penalties_of(families)
    statistic = statistic._replace(labels=statistic.labels[rows])
    scopes = [Scope(None, design, families, scan_by(statistic, families, penalties, mapper))]
    errors = np.bincount(classes, design.observed == WRONG)
    worst = np.argsort(-errors, kind="stable")[:MOST_CLASSES].tolist() if len(errors) > 1 else []
    designs = {c: one for c in worst if (one := design.among(classes == c)).testable.any()}
    families = [replace(one, penalties=own) for one, own in zip(families, penalties, strict=True)]
    for label, within in designs.items():
        images = within.cells[rows] >= 0
        some = list(filter(None, (family.among(images, FEWEST_UNITS) for family in families)))
        penalties = [one.penalties + np.log(len(designs)) for one in some]
        own = within.summing(statistic.labels, statistic.steps)
        scopes.append(Scope(label, within, some, scan_by(own, some, penalties, mapper)))
    maxima = np.max([scope.outcome.maxima for scope in scopes], axis=0)
    return [scope._replace(outcome=scope.outcome.joined(maxima)) for scope in scopes]
