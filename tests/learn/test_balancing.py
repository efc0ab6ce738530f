import numpy as np
import pytest
from scipy.optimize import minimize

from sidelight.learn.balancing import (
    Evidence,
    effective_sizes,
    evidence,
    gap,
    largest_subset,
    stable_weights,
)


def drawn(shares, size, seed):
    groups = np.repeat(np.arange(len(shares)), size)
    return groups, np.random.default_rng(seed).random(len(groups)) < np.array(shares)[groups]


def sure(present):
    return Evidence(present, present * 1.0)


def test_the_weights_are_those_of_a_general_solver():
    groups, one = drawn([0.7, 0.2, 0.4], 14, 0)
    other = drawn([0.3, 0.6, 0.5], 14, 1)[1]
    member = np.eye(3)[groups].T

    def constraints(weights):
        shares = [np.diff(member @ (weights * part)) for part in (one, other)]
        return np.concatenate([member @ weights - 14, *shares])

    naive = minimize(
        lambda w: w @ w,
        np.ones(42),
        bounds=[(0, None)] * 42,
        constraints={"type": "eq", "fun": constraints},
    )
    assert stable_weights([sure(one), sure(other)], groups) == pytest.approx(naive.x, abs=0.01)


def test_one_stray_counter_example_gets_no_great_weight():
    groups, present = drawn([0.6, 0], 100, 0)
    present[-1] = True
    weights = stable_weights([sure(present)], groups)
    assert gap(present, weights, groups) < 0.002 and weights.max() < 5
    assert effective_sizes(weights, groups)[1] > 90


def test_the_scores_close_the_gap_that_an_imperfect_list_leaves():
    groups, truth = drawn([0.7, 0.1], 1000, 2)
    scores = 2.6 * truth + np.random.default_rng(3).normal(size=len(truth))
    present = scores > 1.6
    by_list = stable_weights([sure(present)], groups)
    weights = stable_weights([evidence(scores, present, groups)], groups)
    assert gap(truth, by_list, groups) > 0.2
    assert gap(truth, weights, groups) < 0.06 and gap(present, weights, groups) < 0.002


@pytest.mark.parametrize(("shares", "least"), [([0.9, 0.1], 0.17), ([0.6, 0.05], 0.38)])
def test_the_subset_is_balanced_and_starves_no_group(shares, least):
    groups, present = drawn(shares, 1000, 4)
    patterns = [sure(present)]
    keep = largest_subset(
        patterns, stable_weights(patterns, groups), groups, np.random.default_rng(0)
    )
    assert gap(present, keep * 1.0, groups) < 0.01
    assert np.bincount(groups, keep).min() > 1000 * least
