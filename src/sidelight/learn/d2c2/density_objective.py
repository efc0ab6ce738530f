"""The Diverse Density objective and its gradient, for many prototypes at once (D2C2, eq. 3).

A prototype is a point p with weights w, and a region x lies at ``d = sum_i w_i^2 (x_i - p_i)^2``::

    log Q = sum over positive bags    of log(epsilon + (1 - epsilon) exp(-least d in the bag))
          + sum over negative regions of log(1 - exp(-d))
          - shrinkage / 2 * sum_i (log w_i - mean log w)^2

With ``epsilon = shrinkage = 0`` this is the paper's objective. As d is linear in ``[x, x^2]``, all
the distances are one matrix product, and the sums in the gradient are another.
"""

from typing import NamedTuple

import numpy as np

from sidelight.jit import compiled
from sidelight.learn.bags import Bags

NEAREST = 1e-5
"""A negative region counts as no closer than this, which keeps log(1 - exp(-d)) finite."""

_FARTHEST = 40.0  # Beyond it exp(-d) adds nothing, and soon turns into slow denormal numbers.
_RUN = 48  # So many factors of NEAREST or more cannot underflow, and share one logarithm.
_BLOCK_VALUES = 1 << 18
_LEAST_BLOCK = 96


class Evaluation(NamedTuple):
    """For S prototypes: log Q (S,), its gradient (S, 2d), and a positive diagonal curvature."""

    values: np.ndarray
    gradients: np.ndarray
    curvatures: np.ndarray


class Objective:
    """log Q over fixed bags. Prototypes are float32 rows ``[p, log w]`` of length 2d.

    The bags should be centred and of about unit size, since sums run in single precision.
    """

    def __init__(
        self, positive: Bags, negative: np.ndarray, epsilon: float = 0.0, shrinkage: float = 0.0
    ) -> None:
        self.positive, self.negative = positive, negative
        self.epsilon, self.shrinkage = float(epsilon), float(shrinkage)
        self._positive_terms = _terms(positive.regions)
        self._negative_terms = _terms(negative)

    def __call__(self, prototypes: np.ndarray) -> Evaluation:
        size = max(_LEAST_BLOCK, _BLOCK_VALUES // len(self.negative))
        blocks = np.array_split(prototypes, -(-len(prototypes) // size))
        return Evaluation(*map(np.concatenate, zip(*map(self._evaluate, blocks), strict=True)))

    def bag_terms(self, distances: np.ndarray) -> np.ndarray:
        """What positive bags add to log Q, given the distances of their closest regions."""
        if self.epsilon == 0:
            return -distances
        closeness = np.exp(-np.minimum(distances, _FARTHEST))
        return np.log(self.epsilon + (1 - self.epsilon) * closeness)

    def _evaluate(self, prototypes: np.ndarray) -> Evaluation:
        points, log_weights = np.hsplit(prototypes, 2)
        squares = np.exp(2 * log_weights)
        pulls = squares * points
        constants = np.einsum("sd,sd->s", pulls, points)[:, None]
        coefficients = np.hstack([-2 * pulls, squares, constants])

        # E step: each positive bag's closest region, and the chance that it is the pattern.
        witnesses, least = _closest(coefficients @ self._positive_terms.T, self.positive.offsets)
        gains = self.bag_terms(least)
        responsibilities = np.exp(np.maximum(-least - gains, -_FARTHEST)) * (1 - self.epsilon)
        attraction = _weighted_sums(self._positive_terms, witnesses, responsibilities)

        costs, pressures = region_terms(-coefficients @ self._negative_terms.T)
        repulsion = pressures @ self._negative_terms

        unevenness = log_weights - log_weights.mean(axis=1, keepdims=True)
        values = gains.sum(axis=1, dtype=np.float64) + costs
        values -= self.shrinkage / 2 * np.einsum("sd,sd->s", unevenness, unevenness)

        # The paper prints the weights' gradient with the two spreads added; they must be opposed.
        mass, shift, spread = _moments(attraction, points)
        other_mass, other_shift, other_spread = _moments(repulsion, points)
        squares *= 2
        gradients = np.hstack(
            [
                squares * (shift - other_shift),
                squares * (other_spread - spread) - self.shrinkage * unevenness,
            ]
        )
        curvatures = np.hstack(
            [squares * (mass + other_mass), squares * (spread + other_spread) + self.shrinkage]
        )
        return Evaluation(values, gradients, curvatures + 1e-6)


def region_terms(exponents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Given -d for (S, negative regions), the row sums of log(1 - exp(-d)) and its derivatives.

    The derivatives, with respect to d, overwrite ``exponents``.
    """
    closeness = np.exp(np.maximum(exponents, -_FARTHEST, out=exponents), out=exponents)
    return _log_misses(closeness), closeness


def _terms(regions: np.ndarray) -> np.ndarray:
    return np.hstack([regions, np.square(regions), np.ones((len(regions), 1))], dtype=np.float32)


def _moments(sums: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn weighted sums of ``[x, x^2, 1]`` into those of 1, ``x - p`` and ``(x - p)^2``."""
    first, second = np.hsplit(sums[:, :-1], 2)
    mass = sums[:, -1:]
    shift = first - mass * points
    return mass, shift, np.maximum(second - points * (first + shift), 0)


@compiled(fastmath=True, error_model="numpy")
def _log_misses(closeness: np.ndarray) -> np.ndarray:
    """Sum log(1 - c) along each row, and replace each c with c / (1 - c)."""
    sums = np.zeros(len(closeness))
    floor = np.float32(NEAREST)
    for start, row in enumerate(closeness):
        for first in range(0, len(row), _RUN):
            run = row[first : first + _RUN]
            product = np.float64(1)
            for region in range(len(run)):
                miss = max(np.float32(1) - run[region], floor)
                product *= miss
                run[region] = run[region] / miss if miss > floor else np.float32(0)
            sums[start] += np.log(product)
    return sums


@compiled()
def _closest(distances: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (S, regions) distances, each bag's closest region and its distance, both (S, bags)."""
    witnesses = np.empty((len(distances), len(offsets) - 1), dtype=np.intp)
    least = np.empty(witnesses.shape, dtype=np.float32)
    for start, row in enumerate(distances):
        for bag in range(len(offsets) - 1):
            witness, distance = offsets[bag], row[offsets[bag]]
            for region in range(offsets[bag] + 1, offsets[bag + 1]):
                if row[region] < distance:
                    witness, distance = region, row[region]
            witnesses[start, bag], least[start, bag] = witness, max(distance, 0)
    return witnesses, least


@compiled()
def _weighted_sums(terms: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``sum_b weights[s, b] * terms[rows[s, b]]`` for each s."""
    sums = np.zeros((len(rows), terms.shape[1]), dtype=np.float32)
    for bag in range(rows.shape[1]):
        for start in range(len(rows)):
            total, term, weight = sums[start], terms[rows[start, bag]], weights[start, bag]
            for column in range(len(total)):
                total[column] += weight * term[column]
    return sums
