"""How well the groups can be told apart on held-out units, and how much the findings add up to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidelight.learn.findings.finding import Finding
from sidelight.learn.findings.shares import wilson
from sidelight.learn.scan.design import Design


class Accuracy(NamedTuple):
    """Balanced accuracies, in which every group counts alike within each stratum.

    Attributes
    ----------
    accuracy, low, high : from the content and the findings together, with its 95% interval.
    findings : from the findings alone.
    chance : of guessing.
    """

    accuracy: float
    low: float
    high: float
    findings: float
    chance: float


def held_out_accuracy(
    content: np.ndarray, leaders: Sequence[Finding], design: Design, folds: np.ndarray
) -> Accuracy:
    """Cross-validate a ridge classifier of the tested images, each unit staying in one fold.

    `content` is (n, d), of length 1 or less. A finding is given as its yes or no: 1 or 0.
    """
    rows = np.flatnonzero(design.cells >= 0)
    cells, folds = design.cells[rows], folds[rows]
    groups, strata = design.groups[cells], design.strata[cells]
    table = np.zeros((design.strata.max() + 1, len(design.testable)))
    np.add.at(table, (design.strata, design.groups), 1)
    kinds = np.count_nonzero(table, axis=1)[strata]
    weights = table.sum(axis=1)[strata] / (
        kinds * table[strata, groups] * np.bincount(cells)[cells]
    )
    # Only the groups that an image's stratum holds are candidates for it.
    possible = table[strata] > 0
    targets = (groups[:, None] == np.arange(table.shape[1])) - possible / kinds[:, None]

    def accuracy(features: np.ndarray) -> float:
        features = np.column_stack([features, np.ones(len(rows))])
        weighted, right = features * weights[:, None], np.zeros(len(rows), bool)
        gram, moments = weighted.T @ features + np.eye(features.shape[1]), weighted.T @ targets
        for out in (folds == fold for fold in np.unique(folds)):
            own = weighted[out].T
            slopes = np.linalg.solve(gram - own @ features[out], moments - own @ targets[out])
            guesses = np.where(possible[out], features[out] @ slopes, -np.inf).argmax(axis=1)
            right[out] = guesses == groups[out]
        return float(np.average(right, weights=weights))

    chance = float(np.average(1 / kinds, weights=weights))
    answers = [one.detection.present if one.held_out is None else one.held_out for one in leaders]
    found = np.reshape(answers, (len(leaders), len(content))).T[rows]
    by_findings = max(accuracy(found), chance) if leaders else chance
    best = max(accuracy(np.hstack([content[rows], found])), by_findings if leaders else 0)
    by_cell = np.bincount(cells, weights)
    low, high = wilson(np.array(best), by_cell.sum() ** 2 / (by_cell @ by_cell))
    return Accuracy(best, float(low), float(high), by_findings, chance)
