"""How strongly a key goes with the content, and with another key, beyond what chance gives."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from sidelight.learn.codes import representatives
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.permutation import ALPHA, Scan

_TANGLED = 0.1
_TANGLE_UNITS = 2000
_BATCH = 100


class Association(NamedTuple):
    """What the scan says of one key.

    Attributes
    ----------
    p_value : corrected for the search within this key only.
    strength : from 0 to 1; see `association`.
    family, group : the candidates and the value that give the best hypothesis.
    """

    p_value: float
    strength: float
    family: int
    group: int


def association(scan: Scan, design: Design) -> Association:
    """Sum up a scan so that keys with different numbers of values can be compared.

    A pattern's evidence is n times its mutual information with having the value g. The strength is
    the share of the uncertainty about each value that its best pattern removes, after taking off
    the bar that chance reaches::

        sum_g max(0, best_g - bar) / sum_g n H(n_g / n)
    """
    best = np.zeros((max(len(scan.observed), 1), len(design.testable)))
    for row, seen, penalties in zip(best, scan.observed, scan.penalties, strict=False):
        np.maximum.at(row, seen.group.ravel(), (seen.evidence - penalties[:, None]).ravel())
    sizes = np.bincount(design.groups, minlength=len(design.testable))
    shares = sizes[design.testable] / sizes.sum()
    uncertainty = sizes.sum() * (entr(shares) + entr(1 - shares)).sum()
    explained = np.maximum(best.max(axis=0) - scan.bar, 0).sum()
    family, group = np.unravel_index(best.argmax(), best.shape)
    p_value = scan.p_values(scan.maxima[:1])[0]
    return Association(float(p_value), min(explained / uncertainty, 1.0), int(family), int(group))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Correct p-values for one another, whatever their dependence (Holm 1979)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def same_groups(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two (n,) codes, -1 where unknown, differ only in what they call their values."""
    pairs = np.unique(np.column_stack([one, other]), axis=0)
    distinct = len(pairs) == len(np.unique(one)) == len(np.unique(other))
    return distinct and np.array_equal(one < 0, other < 0)


def tangles(
    keys: Sequence[np.ndarray], units: np.ndarray, rng: np.random.Generator
) -> list[tuple[int, int, float]]:
    """The pairs of keys that go together, as (index, index, strength), the strongest first.

    `keys` are (n,) codes, -1 where unknown. One image of each unit counts. The strength is the
    adjusted mutual information, over the entropy of the simpler key: 0 by chance, 1 if either key
    decides the other. A pair needs a strength of 0.1, and a permutation test that is corrected
    for all pairs.
    """
    pairs = list(combinations(range(len(keys)), 2))
    chosen = representatives(units, rng)
    found = []
    for i, j in pairs:
        rows = chosen[(keys[i][chosen] >= 0) & (keys[j][chosen] >= 0)][:_TANGLE_UNITS]
        if strength := _tangle(keys[i][rows], keys[j][rows], ALPHA / len(pairs), rng):
            found.append((i, j, strength))
    return sorted(found, key=lambda tangle: -tangle[2])


def _tangle(one: np.ndarray, other: np.ndarray, level: float, rng: np.random.Generator) -> float:
    """The strength, or 0 unless it is enough and beats as many shuffles as `level` calls for."""
    one, other = (np.unique(codes, return_inverse=True)[1] for codes in (one, other))
    if not (one.any() and other.any()):
        return 0.0
    width = one.max() + 1

    def shuffled() -> np.ndarray:
        return _entropies(rng.permuted(np.tile(other, (_BATCH, 1)), axis=1) * width + one)

    # The mutual information is the sum of the two entropies less the joint one.
    *apart, joint = _entropies(np.stack([one, other, other * width + one]))
    chance = shuffled().mean()
    strength = (chance - joint) / max(chance - max(apart), 1e-9)
    if strength < _TANGLED:
        return 0.0
    beaten = any((shuffled() <= joint + 1e-9).any() for _ in range(0, round(1 / level), _BATCH))
    return 0.0 if beaten else min(float(strength), 1.0)


def _entropies(codes: np.ndarray) -> np.ndarray:
    """The entropy of each row of (m, n) codes."""
    ordered = np.sort(codes.astype(np.int32), axis=1)
    starts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-1))
    shares = np.diff(starts, append=codes.size) / codes.shape[1]
    return np.bincount(starts // codes.shape[1], entr(shares))
