"""Maximise Diverse Density from many starts, which advance together and merge as they meet.

Each round is one generalised EM step for every start still moving: `Objective` picks each positive
bag's closest region, then the start takes a limited-memory BFGS step, scaled by the curvature that
an EM update would use. The paper's fixed step diverges once positive bags times w^2 passes 200.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from sidelight.learn.bags import squared_distances
from sidelight.learn.d2c2.density_objective import Evaluation, Objective, region_terms

WEIGHT_BOUNDS = (1e-3, 1e2)
"""For regions of unit total variance. Unbounded, a weight may grow for ever."""

_MEMORY = 6
_LONGEST_STEP = 0.5
_PATIENCE = 3
_MERGE_EVERY = 2
_WEIGHT_GAP = 0.25
_SEED_BLOCK = 128
_SEED_SCALES = np.array([0.5, 1, 2, 4, 8], dtype=np.float32)

_Pair = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each start, BFGS's s (the step), y (the fall in the gradient) and 1 / (s · y)."""


class Solution(NamedTuple):
    """Distinct optima, best first, as rows ``[p, log w]``, and the one each start arrived at."""

    prototypes: np.ndarray
    values: np.ndarray
    destinations: np.ndarray


def choose_starts(objective: Objective, candidates: np.ndarray, count: int) -> np.ndarray:
    """Pick ``count`` of the (n, d) candidate points and give each even weights: (count, 2d).

    A candidate's weights are the best of a few multiples of those that put a quarter of the
    positive bags within d = 1. The highest log Q goes first, but one in the neighbourhood of a
    better candidate waits until the others have had their turn.
    """
    blocks = np.array_split(candidates, -(-len(candidates) // _SEED_BLOCK))
    scored = zip(*(_best_scales(objective, block) for block in blocks), strict=True)
    values, squares = map(np.concatenate, scored)
    chosen = np.argsort(-values, kind="stable")
    if count < len(candidates):
        ranked = candidates[chosen]
        close = squared_distances(ranked, ranked) * squares[chosen, None] < 1
        chosen = chosen[np.argsort(_leaders(close) != np.arange(len(close)), kind="stable")[:count]]
    log_weights = np.log(np.sqrt(squares[chosen, None])).repeat(candidates.shape[1], axis=1)
    return np.hstack([candidates[chosen], log_weights], dtype=np.float32)


def _best_scales(objective: Objective, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    least = objective.positive.minimum(squared_distances(objective.positive.regions, points)).T
    others = squared_distances(points, objective.negative)
    reach = np.maximum(np.quantile(least, 0.25, axis=1, method="higher"), 1e-12)
    squares = np.clip(_SEED_SCALES[:, None] / reach, *np.square(WEIGHT_BOUNDS), dtype=np.float32)
    values = np.array(
        [
            objective.bag_terms(least * square).sum(axis=1) + region_terms(others * -square)[0]
            for square in squares[:, :, None]
        ]
    )
    return values.max(axis=0), squares[values.argmax(axis=0), np.arange(len(points))]


def solve(
    objective: Objective,
    starts: np.ndarray,
    *,
    max_iter: int = 200,
    tol: float = 1e-6,
    merge: float = 0.2,
) -> Solution:
    """Climb from each of the (S, 2d) starts. No start's log Q ever falls.

    A start stops once log Q has changed by less than the fraction ``tol`` for a few rounds. It
    joins a better one once their weights are alike and each point is within d = ``merge`` of the
    other; 0 keeps every start apart.
    """
    prototypes = starts.astype(np.float32)
    here = objective(prototypes)
    values = here.values.copy()
    leaders = np.arange(len(starts))
    moving = np.arange(len(starts))
    steps = np.ones(len(starts), dtype=np.float32)
    stalls = np.zeros(len(starts), dtype=int)
    history: deque[_Pair] = deque(maxlen=_MEMORY)

    deviations = objective.positive.regions.std(axis=0)

    for rounds in range(1, max_iter + 1):
        current = prototypes[moving]
        trial = _propose(current, here, history, steps)
        there = objective(trial)
        history.append(_pair(trial - current, here.gradients - there.gradients))

        gains = there.values - here.values
        better = gains > 0
        prototypes[moving[better]], values[moving[better]] = trial[better], there.values[better]
        for new, old in zip(there, here, strict=True):
            new[~better] = old[~better]
        here = there
        steps = np.where(better, np.minimum(2 * steps, 1), steps / 4)
        slow = np.abs(gains) < tol * np.maximum(np.abs(here.values), 1)
        stalls = np.where(slow, stalls + 1, 0)

        if rounds % _MERGE_EVERY == 0:
            _merge(prototypes, values, leaders, deviations, merge)
        going = (stalls < _PATIENCE) & (steps > 1e-4) & (leaders[moving] == moving)
        if not going.any():
            break
        if not going.all():
            moving, steps, stalls = moving[going], steps[going], stalls[going]
            here = Evaluation(*(part[going] for part in here))
            history = deque(((s[going], y[going], r[going]) for s, y, r in history), _MEMORY)

    _merge(prototypes, values, leaders, deviations, merge)
    distinct = np.unique(leaders)
    distinct = distinct[np.argsort(-values[distinct], kind="stable")]
    places = np.empty(len(starts), dtype=np.intp)
    places[distinct] = np.arange(len(distinct))
    return Solution(prototypes[distinct], values[distinct], places[leaders])


def _propose(
    current: np.ndarray, here: Evaluation, history: deque[_Pair], steps: np.ndarray
) -> np.ndarray:
    """Take the L-BFGS step from each row, keeping the weights within their bounds."""
    weights = np.s_[:, current.shape[1] // 2 :]
    low, high = np.log(WEIGHT_BOUNDS, dtype=np.float32)
    inverse = 1 / here.curvatures
    pinned = np.where(
        here.gradients[weights] > 0, current[weights] >= high, current[weights] <= low
    )
    inverse[weights][pinned] = 0

    direction = here.gradients.copy()
    shares = []
    for moved, change, reciprocal in reversed(history):
        shares.append(reciprocal * _dot(moved, direction))
        direction -= shares[-1] * change
    direction *= inverse
    if history:
        _, change, reciprocal = history[-1]
        stiffness = reciprocal * _dot(change, inverse * change)
        direction /= np.where(stiffness > 0, stiffness, 1)
    for moved, change, reciprocal in history:
        direction += (shares.pop() - reciprocal * _dot(change, direction)) * moved

    direction *= steps[:, None]
    trial = current + np.clip(direction, -_LONGEST_STEP, _LONGEST_STEP, out=direction)
    np.clip(trial[weights], low, high, out=trial[weights])
    return trial


def _pair(moved: np.ndarray, change: np.ndarray) -> _Pair:
    """A BFGS pair. Its third part is 0, which ignores it, where log Q was not concave."""
    product = _dot(moved, change)
    return moved, change, np.divide(1, product, out=np.zeros_like(product), where=product > 1e-9)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.vecdot(first, second)[:, None]


def _merge(
    prototypes: np.ndarray,
    values: np.ndarray,
    leaders: np.ndarray,
    deviations: np.ndarray,
    merge: float,
) -> None:
    """Point ``leaders`` from each prototype to a better one that it has met, in place."""
    alive = np.unique(leaders)
    alive = alive[np.argsort(-values[alive], kind="stable")]
    points, log_weights = np.hsplit(prototypes[alive], 2)
    gaps = squared_distances(points, points, np.exp(log_weights))
    close = np.maximum(gaps, gaps.T) < merge
    widths = np.exp(log_weights) * deviations
    close &= squared_distances(widths, widths) < _WEIGHT_GAP * _dot(widths, widths)
    successors = np.arange(len(leaders))
    successors[alive] = alive[_leaders(close)]
    leaders[:] = successors[leaders]


def _leaders(close: np.ndarray) -> np.ndarray:
    """Going down a ranking, let each item not yet claimed claim the later ones close to it."""
    leaders = np.arange(len(close))
    close = np.triu(close, 1)
    unclaimed = np.ones(len(close), dtype=bool)
    for item in np.flatnonzero(close.any(axis=1)):
        if unclaimed[item]:
            claimed = close[item] & unclaimed
            leaders[claimed], unclaimed[claimed] = item, False
    return leaders
