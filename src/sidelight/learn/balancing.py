"""Weights, and a subset, under which patterns no longer go with the groups."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import expit, logit

from sidelight.learn.codes import averager, partition

TOLERANCE = 0.02
"""A gap between two groups' shares that counts as none."""

_STIFFNESS = 1e5, 1e3
"""The penalties on a group's departure from the common share, in `present` and in `chance`."""

_NEGLIGIBLE = 0.005
"""A weight below this would be 0 if the penalties were infinite, and is made so."""

_ROUNDS = 50


class Evidence(NamedTuple):
    """What is known of one pattern.

    Attributes
    ----------
    present : (n,) whether each image is listed as a member.
    chance : (n,) the probability that it really has the pattern, listed or not.
    """

    present: np.ndarray
    chance: np.ndarray


def evidence(scores: np.ndarray, present: np.ndarray, groups: np.ndarray) -> Evidence:
    """Fit two normal distributions to the scores, mixed in each group's own proportion, by EM.

    A list misses some images, and those keep a shortcut alive. They are told by a score just
    short of the list in a group where the pattern is common. The two share one variance, so that
    the chance rises with the score.
    """
    chance, means = present * 1.0, averager(groups)
    scores = scores.astype(float) if np.isfinite(scores).all() else chance
    if present.all() or not present.any():
        return Evidence(present, chance)
    for _ in range(_ROUNDS):
        high, low = (np.average(scores, weights=w + 1e-12) for w in (chance, 1 - chance))
        variance = np.mean(chance * (scores - high) ** 2 + (1 - chance) * (scores - low) ** 2)
        ratios = (high - low) * (scores - (high + low) / 2) / (variance + 1e-9 * (high - low) ** 2)
        chance = expit(ratios + logit((means @ chance).clip(1e-6, 1 - 1e-6))[groups])
    return Evidence(present, chance)


def stable_weights(patterns: list[Evidence], groups: np.ndarray) -> np.ndarray:
    """The most even (n,) weights that give all groups the same share of each pattern.

    They minimise the sum of squares (Zubizarreta 2015), so they cost the least effective sample
    size. Each group keeps its total, and the common share is free. By duality the weights are
    ``max(0, a_g + b_g . x)``, where the slopes b sum to 0 over the images.
    """
    if not patterns:
        return np.ones(len(groups))
    columns = np.column_stack([np.ones(len(groups)), *(part for one in patterns for part in one)])
    shares, means = np.bincount(groups) / len(groups), averager(groups)
    slack = np.r_[0, np.tile(np.reciprocal(_STIFFNESS), len(patterns))]

    def weights(free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes = free.reshape(len(shares), -1) / np.sqrt(shares)[:, None]
        slopes[:, 1:] -= shares @ slopes[:, 1:]
        return np.einsum("nd,nd->n", columns, slopes[groups]).clip(0), slopes

    def dual(free: np.ndarray) -> tuple[float, np.ndarray]:
        found, slopes = weights(free)
        value = np.mean(found**2) / 2 + shares @ (slopes**2 @ slack / 2 - slopes[:, 0])
        gradient = means @ (found[:, None] * columns) + slack * slopes
        gradient[:, 0] -= 1
        gradient[:, 1:] -= shares @ gradient[:, 1:]
        return value, (gradient * np.sqrt(shares)[:, None]).ravel()

    start = np.outer(np.sqrt(shares), np.arange(columns.shape[1]) == 0).ravel()
    options = {"maxiter": 2000, "ftol": 0, "gtol": 1e-7}
    found = weights(minimize(dual, start, jac=True, method="L-BFGS-B", options=options).x)[0]
    found[found < _NEGLIGIBLE] = 0
    return found / (means @ found).clip(1e-12)[groups]


def gap(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> float:
    """The range of the groups' weighted means of (n,) values."""
    return float(np.ptp(group_means(values, weights, groups)))


def group_means(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, weights * values) / np.bincount(groups, weights).clip(1e-12)


def effective_sizes(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups,) how many equally weighted images would say as much (Kish 1965)."""
    return np.bincount(groups, weights) ** 2 / np.bincount(groups, weights**2).clip(1e-12)


def largest_subset(
    patterns: list[Evidence], weights: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """An (n,) mask of images among which all groups have the same share of each pattern.

    That share is the weights' own, or else the least or the greatest of any group: whichever
    leaves most of the group that loses most. Each group's part is a linear programme.
    """
    if not patterns:
        return np.ones(len(groups), bool)
    columns = np.column_stack([part for one in patterns for part in one]) * 1.0
    allowed = np.tile([0, TOLERANCE], len(patterns))
    means = averager(groups)
    plain = means @ columns
    goals = [means @ (weights[:, None] * columns), plain.min(axis=0), plain.max(axis=0)]
    worth, subsets = 1 + 1e-3 * rng.random(len(groups)), []  # the noise breaks ties
    for goal in (np.broadcast_to(goal, plain.shape) for goal in goals):
        keep = np.zeros(len(groups), bool)
        for group, rows in enumerate(partition(groups)):
            excess = (columns[rows] - goal[group]).T
            limits = np.vstack([excess, -excess]) - np.tile(allowed + 1e-3, 2)[:, None]
            solved = linprog(-worth[rows], limits, np.zeros(len(limits)), bounds=(0, 1))
            keep[rows] = solved.x > 0.5
        subsets.append(keep)
    return max(subsets, key=lambda keep: ((means @ keep).min(), keep.sum()))
