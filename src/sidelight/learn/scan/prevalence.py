"""How often each group has a pattern, with intervals, and without the luck of its selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sidelight.learn.codes import combine
from sidelight.learn.scan.choice import Choice
from sidelight.learn.scan.design import Design

_Z = 1.959964
_RESAMPLES = 200
_RIVALS = 24


def wilson(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval of a share of `count` observations."""
    count = np.maximum(count, 1)
    centre = (share + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * np.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2) / (1 + _Z**2 / count)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


@dataclass(frozen=True)
class Census:
    """Counts patterns so that each unit has one vote in its group.

    Attributes
    ----------
    groups, weights : (n,) each image's group, and its share of its unit's vote.
    units : (groups,) how many units each has.
    """

    groups: np.ndarray
    weights: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, units: np.ndarray, count: int, among: np.ndarray) -> "Census":
        """A census of the images in the (n,) mask `among`."""
        cells = combine(units, groups)
        weights = among / np.maximum(np.bincount(cells, among), 1)[cells]
        return cls(groups, weights, np.rint(np.bincount(groups, weights, count)))

    def shares(self, present: np.ndarray) -> np.ndarray:
        """Each group's prevalence, from the (n,) mask of the images that have the pattern."""
        votes = np.bincount(self.groups, self.weights * present, len(self.units))
        return np.minimum(votes / np.maximum(self.units, 1), 1)


class Optimism:
    """Estimates by the bootstrap how much a pattern's selection has flattered it.

    In each resample of the cells, the best of the pattern and its runners-up is chosen again, if it
    passes. Its prevalence there less its prevalence in the real sample is what choosing adds.
    """

    def __init__(self, design: Design, bar: float, rng: np.random.Generator) -> None:
        self.design, self.bar = design, bar
        self.groups = design.observed
        draws = rng.poisson(size=(len(design.groups) + 1, 1 + _RESAMPLES)).astype(np.float32)
        draws[:, 0], draws[-1] = 1, 0
        self.weights = draws[design.cells]

    def expected(self, group: int) -> np.ndarray:
        """(n,) the chance that a relabelling puts each image in the group."""
        strata = self.design.strata
        shares = np.bincount(strata, self.design.groups == group) / np.bincount(strata)
        return np.append(shares[strata], 0)[self.design.cells].astype(np.float32)

    def effect(self, choice: Choice) -> float:
        """The Mantel-Haenszel difference in prevalence between the choice's group and the rest."""
        expected = self.expected(choice.group)
        surplus = ((self.groups == choice.group) - expected)[choice.members].sum()
        return float(surplus / (expected * (1 - expected)).sum())

    def of(self, choice: Choice, rivals: Sequence[Choice]) -> tuple[float, float]:
        """By how much the prevalence is too high in the choice's group, and in the rest."""
        own, expected = self.groups == choice.group, self.expected(choice.group)
        kinds = np.stack([own, ~own, expected]).astype(np.float32)
        totals = kinds @ self.weights
        sums, penalties = [], []
        for rival in _runners_up(choice, rivals):
            family = rival.candidates
            cuts = family.cuts[rival.ranking]
            cuts = cuts[(cuts > 0) & (cuts <= 2 * rival.length)]
            if rival is choice:
                itself = int(np.searchsorted(cuts, choice.length))
            parts = np.split(family.members[rival.ranking, : cuts[-1]], cuts[:-1])
            sums.append(np.cumsum([kinds[:, part] @ self.weights[part] for part in parts], axis=0))
            penalties += [rival.evidence - rival.statistic] * len(cuts)
        inside, outside, due = np.concatenate(sums).transpose(1, 0, 2)

        size, total = inside + outside + 1e-6, totals[0] + totals[1] + 1e-6
        surplus = inside - due - size * (totals[0] - totals[2]) / total
        spread = np.maximum(due * (1 - due / size) * (1 - size / total), 1e-6)
        strength = np.square(np.maximum(surplus * np.sign(choice.excess), 0)) / spread
        strength *= choice.evidence / max(strength[itself, 0], 1e-6)
        strength -= np.array(penalties)[:, None]
        resamples = 1 + np.flatnonzero(strength[:, 1:].max(axis=0) > self.bar)
        if not len(resamples):
            return 0.0, 0.0
        winners = strength[:, resamples].argmax(axis=0)
        here, elsewhere = inside / np.maximum(totals[0], 1), outside / np.maximum(totals[1], 1)
        # Centring each rival on its own mean takes out the noise of the resampling itself.
        here, elsewhere = (s - s[:, 1:].mean(axis=1, keepdims=True) for s in (here, elsewhere))
        flattery = np.array([share[winners, resamples].mean() for share in (here, elsewhere)])
        flattery *= 1 - choice.clarity  # a clean cut was not placed by luck
        flattery[abs(flattery) * totals[:2, 0] < 0.5] = 0  # under half an image: keep the count
        return float(flattery[0]), float(flattery[1])


def _runners_up(choice: Choice, passed: Sequence[Choice]) -> list[Choice]:
    """The choice, then the best of those that could have taken its place."""
    rivals = (
        rival
        for rival in passed
        if rival is not choice
        and (rival.group, rival.kind) == (choice.group, choice.kind)
        and 0.5 * choice.statistic < rival.statistic <= choice.statistic
    )
    return [choice, *islice(rivals, _RIVALS)]
