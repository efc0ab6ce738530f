"""One group's Diverse Density prototypes in one cue (D2C2, section 2.1)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.exceptions import InputError
from sidelight.learn.bags import Bags, sample_evenly
from sidelight.learn.d2c2.conventions import check_count, check_real
from sidelight.learn.d2c2.density_objective import Objective
from sidelight.learn.d2c2.density_solver import choose_starts, solve
from sidelight.learn.folds import balanced_sample

_CANDIDATES_PER_START = 8
_LEAST_BAGS = 20


@dataclass(frozen=True)
class Search:
    """How prototypes are sought. `DiverseDensity` describes the fields."""

    n_starts: int
    epsilon: float
    shrinkage: float
    threshold: bool
    standardise: bool
    max_iter: int
    tol: float

    def __post_init__(self) -> None:
        check_count("n_starts", self.n_starts)
        check_count("max_iter", self.max_iter, least=0)
        for name, limit in (("epsilon", 1), ("shrinkage", np.inf), ("tol", np.inf)):
            check_real(name, getattr(self, name), limit)
        for name in ("threshold", "standardise"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be True or False; got {value!r}.")

    @classmethod
    def of(cls, estimator: Any) -> "Search":
        return cls(**{name: getattr(estimator, name) for name in cls.__dataclass_fields__})


@dataclass(frozen=True)
class Prototypes:
    """Points and weights, both (k, d) in the units of the bags, with their log Q, best first."""

    points: np.ndarray
    weights: np.ndarray
    log_density: np.ndarray


def find_prototypes(
    bags: Bags, positive: np.ndarray, search: Search, seed: int | np.random.Generator = 0
) -> Prototypes:
    """Find what the bags in the mask ``positive`` have and the others lack."""
    rng = np.random.default_rng(seed)
    origin, scales = unit_scaling(bags.regions, search.standardise)
    varying = scales > 0
    if not varying.any():
        return Prototypes(origin[None], scales[None], np.zeros(1))
    scaled = Bags((bags.regions - origin)[:, varying] * scales[varying], bags.offsets)
    objective = Objective(
        scaled.select(positive), scaled.select(~positive).regions, search.epsilon, search.shrinkage
    )

    # Drawing from the bags in turn keeps one large bag from supplying all the candidates.
    drawn = balanced_sample(objective.positive.owners, _CANDIDATES_PER_START * search.n_starts, rng)
    starts = choose_starts(objective, objective.positive.regions[drawn], search.n_starts)
    found, values, _ = solve(objective, starts, max_iter=search.max_iter, tol=search.tol)
    if search.threshold:
        kept = values >= min(values.mean(), values[0])
        found, values = found[kept], values[kept]

    points, weights = np.zeros((2, len(found), len(origin)), dtype=np.float32)
    scaled_points, log_weights = np.hsplit(found, 2)
    points[:, varying] = scaled_points / scales[varying]
    weights[:, varying] = np.exp(log_weights) * scales[varying]
    return Prototypes(points + origin, weights, values)


def unit_scaling(regions: np.ndarray, standardise: bool) -> tuple[np.ndarray, np.ndarray]:
    """The origin and factors (d,) that give (n, d) regions zero mean and unit total variance.

    ``standardise`` gives each feature an equal share of it. A constant feature's factor is 0.
    """
    origin = regions.mean(axis=0, dtype=np.float64).astype(np.float32)
    varying = np.ptp(regions, axis=0) > 0
    centred = regions - origin
    variances = np.einsum("nd,nd->d", centred, centred, dtype=np.float64)[varying] / len(regions)
    scales = np.zeros_like(origin)
    if varying.any():
        scales[varying] = 1 / np.sqrt(
            variances * len(variances) if standardise else variances.sum()
        )
    return origin, scales


def sample_sides(
    codes: np.ndarray, group: int, sizes: np.ndarray, max_regions: int, rng: np.random.Generator
) -> np.ndarray:
    """Sorted indices of the group's bags and the others', each with up to half the regions."""
    chosen = []
    for side in (codes == group, codes != group):
        limit = max(_LEAST_BAGS, round(max_regions / 2 / sizes[side].mean()))
        chosen.append(sample_evenly(np.where(side, codes, -1), limit, rng))
    return np.sort(np.concatenate(chosen))
