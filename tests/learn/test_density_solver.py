from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize

from sidelight.learn.bags import Bags
from sidelight.learn.d2c2.density_objective import Objective
from sidelight.learn.d2c2.density_solver import WEIGHT_BOUNDS, choose_starts, solve

CONCEPT = np.array([1.0, -1.0])
SETTINGS = [(0, 0), (0.3, 0), (0.05, 2)]


def planted(bags=15, seed=0):
    """Each positive bag has one region at CONCEPT in two features. The other two are noise."""
    rng = np.random.default_rng(seed)
    positive = [rng.normal(0, 0.5, size=(rng.integers(1, 6), 4)) for _ in range(bags)]
    for bag in positive:
        bag[rng.integers(len(bag)), :2] = rng.normal(CONCEPT, 0.2)
    return positive, rng.normal(0, 0.5, size=(4 * bags, 4))


def build(positive, negative, *settings):
    return Objective(Bags.pack(positive), negative.astype(np.float32), *settings)


def naive(prototype, positive, negative, epsilon=0, shrinkage=0):
    """Equation 3 of the paper, a bag at a time, with the two optional terms."""
    point, log_weights = np.split(np.asarray(prototype, dtype=float), 2)

    def closeness(regions):
        return np.exp(-(((regions - point) * np.exp(log_weights)) ** 2).sum(axis=1))

    value = sum(np.log(epsilon + (1 - epsilon) * closeness(bag).max()) for bag in positive)
    value += np.log(1 - closeness(negative)).sum()
    return value - shrinkage / 2 * len(point) * log_weights.var()


@pytest.mark.parametrize("settings", SETTINGS)
def test_values_and_gradients_match_the_definition(settings):
    data = planted()
    prototypes = np.random.default_rng(1).normal(0, 0.4, size=(5, 8)).astype(np.float32)
    values, gradients, curvatures = build(*data, *settings)(prototypes)
    assert (curvatures > 0).all()
    for prototype, value, gradient in zip(prototypes, values, gradients, strict=True):
        assert value == pytest.approx(naive(prototype, *data, *settings), rel=1e-4)
        differences = [
            naive(prototype + step, *data, *settings) - naive(prototype - step, *data, *settings)
            for step in 1e-6 * np.eye(8)
        ]
        np.testing.assert_allclose(gradient, np.divide(differences, 2e-6), rtol=2e-3, atol=2e-3)


def test_blocks_do_not_change_the_values():
    objective = build(*planted(bags=800))
    prototypes = np.random.default_rng(1).normal(0, 0.4, size=(200, 8)).astype(np.float32)
    singly = [objective(prototype[None]).values[0] for prototype in prototypes]
    np.testing.assert_allclose(objective(prototypes).values, singly, rtol=1e-4)


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_objective_never_gets_worse(settings):
    data = planted()
    objective = build(*data, *settings)
    starts = choose_starts(objective, objective.positive.regions, 12)
    trace = []
    for rounds in range(25):
        solution = solve(objective, starts, max_iter=rounds, merge=0)
        reached = solution.prototypes[solution.destinations]
        trace.append(np.array([naive(prototype, *data, *settings) for prototype in reached]))
    assert all((later >= earlier - 1e-3).all() for earlier, later in pairwise(trace))
    assert (trace[-1] > trace[0] + 1).all()


def test_it_reaches_what_one_run_a_start_reaches():
    data = planted()
    objective = build(*data)
    starts = choose_starts(objective, objective.positive.regions, 4)
    bounds = [(-3, 3)] * 4 + [(np.log(WEIGHT_BOUNDS[0]), 1.5)] * 4
    runs = [minimize(lambda x: -naive(x, *data), s.astype(float), bounds=bounds) for s in starts]
    best = solve(objective, starts).prototypes[0]
    assert naive(best, *data) == pytest.approx(-min(run.fun for run in runs), abs=0.01)


def test_starts_merge_on_the_concept_and_ignore_the_noise():
    objective = build(*planted(bags=60))
    starts = choose_starts(objective, objective.positive.regions, 100)
    merged, apart = solve(objective, starts), solve(objective, starts, merge=0)
    assert len(merged.values) < 10
    assert len(apart.values) == 100
    assert merged.values[0] == pytest.approx(apart.values[0], abs=0.01)
    point, log_weights = np.split(merged.prototypes[0], 2)
    np.testing.assert_allclose(point[:2], CONCEPT, atol=0.4)
    assert log_weights[:2].min() > log_weights[2:].max() + 1


def test_many_positive_bags_do_not_diverge():
    objective = build(*planted(bags=1000))
    solution = solve(objective, choose_starts(objective, objective.positive.regions[:40], 4))
    np.testing.assert_allclose(solution.prototypes[0, :2], CONCEPT, atol=0.4)


def test_coinciding_regions_stay_finite_and_weights_bounded():
    negative = np.array([[0.0, 0.0], [0.5, 0.001]])
    for shared in negative[0], [0.5, 0.0]:
        objective = build([np.array([shared])] * 5, negative)
        solution = solve(objective, choose_starts(objective, objective.positive.regions, 2))
        assert np.isfinite(solution.values).all()
        assert np.exp(solution.prototypes[:, 2:]).max() <= WEIGHT_BOUNDS[1] * 1.001
