"""The scan with a loss as its statistic."""

import numpy as np
import pytest
from scipy.special import xlogy

from sidelight.learn.scan.candidates import single_ranking
from sidelight.learn.scan.detectors import Tail, detect
from sidelight.learn.scan.losses import LossDesign, grade, scan_losses
from sidelight.learn.scan.view import View

N = 240
ROWS = np.arange(N)


def serial(function, tasks, shared):
    return (function(shared, task) for task in tasks)


def scopes_of(values, losses, classes, units, seed=0):
    view = View.of_images("measure", "measure", values.astype(np.float32))
    detections = detect([Tail("measure", 0, i, 1) for i in range(values.shape[1])], view)
    families = [single_ranking(one, ROWS, 0.0) for one in detections]
    design = LossDesign.of(losses, 1 * (losses <= np.median(losses)), units, classes, ROWS)
    return scan_losses(families, design, ROWS, classes, np.random.default_rng(seed), serial)


def test_grades_follow_the_ranks_and_two_values_become_a_yes_or_no():
    losses = np.random.default_rng(0).normal(size=N)
    assert np.array_equal(grade(losses), grade(np.exp(9 * losses)))
    assert (np.diff(grade(np.sort(losses))) >= 0).all()
    assert grade(np.array([3.0, 7, 3, 3])).tolist() == [0, 1, 0, 0]


def test_the_evidence_is_the_quasi_likelihood_ratio():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(N, 1))
    losses = values[:, 0] + rng.normal(size=N)
    (scope,) = scopes_of(values, losses, 0 * ROWS, ROWS)
    grades, (family,) = grade(losses), scope.families

    def fit(part):
        return xlogy(part, part.mean()).sum() + xlogy(1 - part, 1 - part.mean()).sum()

    dispersion = grades.var() / (grades.mean() * (1 - grades.mean()))
    for column in (20, 30, 40):
        inside, outside = np.split(grades[family.members[0]], [family.cuts[0, column]])
        naive = (fit(inside) + fit(outside) - fit(grades)) / dispersion
        assert scope.outcome.observed[0].evidence[0, column] == pytest.approx(naive, rel=0.05)


def test_losses_that_follow_classes_and_units_alone_pass_one_time_in_twenty():
    classes, units, alarms = ROWS // 80, ROWS // 4, 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        values = (
            rng.normal(size=(N // 4, 4))[units] + classes[:, None] + rng.normal(size=(N, 4)) / 3
        )
        losses = rng.normal(size=N // 4)[units] + classes + rng.normal(size=N) / 3
        outcome = scopes_of(values, losses, classes, units, seed)[0].outcome
        alarms += outcome.maxima[0] > outcome.bar
    assert alarms <= 9


def test_opposite_slices_of_two_classes_are_found_only_within_them():
    rng, classes = np.random.default_rng(2), ROWS % 2
    values = rng.normal(size=(N, 1))
    losses = 1.0 * (np.where(classes, 1, -1) * values[:, 0] + rng.normal(size=N) / 2 > 0.3)
    passed = {}
    for label, _, _, outcome in scopes_of(values, losses, classes, ROWS):
        seen = outcome.observed[0]
        passed[label] = set(
            np.sign(seen.excess[seen.evidence - outcome.penalties[0] > outcome.bar])
        )
    assert passed == {None: set(), 0: {-1}, 1: {1}}
