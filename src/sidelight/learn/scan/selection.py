"""From the many hypotheses that pass, keep the few that say different things."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.permutation import Scan

Kind = Literal["image", "region", "spot", "rare", "lack"]

_QUOTAS: dict[Kind, int] = {"image": 3, "region": 4, "spot": 2, "rare": 3, "lack": 1}
"""Patterns for each group. Each kind has its own places, or broad differences would hide marks."""

_EXAMINED = 300
_SIMILAR_AREAS = 12


@dataclass(frozen=True, eq=False)
class Choice:
    """One hypothesis: the first `length` images of a ranking, and a group.

    Attributes
    ----------
    excess : see `Observed`.
    statistic : its evidence less its penalty.
    """

    candidates: Candidates
    ranking: int
    length: int
    group: int
    excess: float
    evidence: float
    statistic: float

    @property
    def members(self) -> np.ndarray:
        return self.candidates.members[self.ranking, : self.length]

    @property
    def local(self) -> bool:
        """Whether it is about a part of the image."""
        return self.candidates.scale != "image"

    @property
    def kind(self) -> Kind:
        return "lack" if self.excess < 0 else self.candidates.scale

    def boxes(self, boxes: Mapping[str, np.ndarray]) -> np.ndarray:
        """(length, 4) the boxes of its members' regions."""
        if not self.local:
            return np.tile([0.0, 0.0, 1.0, 1.0], (self.length, 1))
        regions = self.candidates.regions[self.ranking, : self.length]
        return boxes[self.candidates.source][self.members, regions]


def prominence(boxes: np.ndarray) -> float:
    """A factor a little below 1, by which the larger of two equally telling regions goes first."""
    typical = boxes[:50]
    return float(((typical[:, 2:] - typical[:, :2]).prod(axis=1).mean() + 1e-6) ** 0.03)


def passing(families: Sequence[Candidates], scan: Scan, bar: float) -> list[Choice]:
    """The best cut of each ranking among those whose statistic is above `bar`, best first."""
    choices = []
    for family, seen, penalties in zip(families, scan.observed, scan.penalties, strict=True):
        columns = seen.evidence.argmax(axis=1)
        statistics = seen.evidence.max(axis=1) - penalties
        for ranking in np.flatnonzero((statistics > bar + 1e-8) & (seen.evidence.max(axis=1) > 0)):
            at = ranking, columns[ranking]
            choices.append(
                Choice(
                    family,
                    int(ranking),
                    int(family.cuts[at]),
                    int(seen.group[at]),
                    float(seen.excess[at]),
                    float(seen.evidence[at]),
                    float(statistics[ranking]),
                )
            )
    return sorted(choices, key=lambda choice: -choice.statistic)


def distinct(
    choices: Sequence[Choice], groups: np.ndarray, boxes: Mapping[str, np.ndarray]
) -> list[Choice]:
    """Go down the choices and keep each that those already kept do not account for.

    `groups` (n,) is -1 for images outside the test. `boxes` gives the (n, R, 4) boxes of each
    source that has regions.
    """
    kept: list[_Kept] = []
    used: Counter[tuple[int, Kind]] = Counter()
    examined: Counter[tuple[int, Kind]] = Counter()
    choices = sorted(
        choices, key=lambda c: (c.excess < 0, -c.statistic * prominence(c.boxes(boxes)))
    )
    rare = [choice for choice in choices if choice.kind == "spot" and choice.candidates.narrow]
    offers: list[tuple[Choice, Kind]] = [(choice, choice.kind) for choice in choices]
    offers += [(choice, "rare") for choice in sorted(rare, key=lambda choice: choice.ranking)]
    for choice, kind in offers:
        place = choice.group, kind
        if used[place] >= _QUOTAS[kind] or examined[place] >= _EXAMINED:
            continue
        examined[place] += 1
        entry = _Kept.of(choice, groups, boxes)
        if not (_same_regions(entry, kept) or any(_follows(entry, k, groups) for k in kept)):
            kept.append(entry)
            used[place] += 1
    return [entry.choice for entry in kept]


@dataclass(frozen=True)
class _Kept:
    """A choice, laid out over all n images.

    Attributes
    ----------
    telling : the members on the side that has more of the pattern.
    boxes : (n, 4), empty for an image that is not a member.
    """

    choice: Choice
    inside: np.ndarray
    telling: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(cls, choice: Choice, groups: np.ndarray, boxes: Mapping[str, np.ndarray]) -> "_Kept":
        members = choice.members
        inside = np.zeros(len(groups), bool)
        inside[members] = True
        laid_out = np.zeros((len(groups), 4), np.float32)
        laid_out[members] = choice.boxes(boxes)
        rich = (groups >= 0) & ((groups == choice.group) == (choice.excess > 0))
        return cls(choice, inside, members[rich[members]], laid_out)


def _same_regions(entry: _Kept, kept: Sequence[_Kept]) -> bool:
    """Whether kept patterns already show the same thing in most of this one's images."""
    choice, rows = entry.choice, entry.telling
    covered = np.zeros(len(rows), bool)
    for other in kept:
        if choice.local and other.choice.local:
            covered |= _coincide(entry.boxes[rows], other.boxes[rows])
        elif choice.candidates.source == other.choice.candidates.source:
            covered |= other.inside[rows]
    return bool(covered.sum() >= 0.4 * len(rows))


def _coincide(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether each pair of (m, 4) boxes is about the same size and mostly overlaps."""
    sides = np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])
    areas = np.stack([(box[:, 2:] - box[:, :2]).prod(axis=1) for box in (one, other)])
    small, large = areas.min(axis=0), areas.max(axis=0)
    return (sides.clip(0).prod(axis=1) > 0.3 * small) & (large < _SIMILAR_AREAS * small)


def _follows(entry: _Kept, other: _Kept, groups: np.ndarray) -> bool:
    """Whether a pattern is a side effect of another, as smooth regions are of blur.

    It is if the groups hardly differ in it once the images with the other pattern are set aside.
    Two region patterns may well share their images, and so never follow. A group's lack of
    something follows from its having about as much of something else.
    """
    choice = entry.choice
    if choice.excess < 0:
        return choice.group == other.choice.group and other.choice.excess > -0.7 * choice.excess
    if choice.local and other.choice.local:
        return False
    sides = groups == choice.group, (groups >= 0) & (groups != choice.group)
    remaining = [side & ~other.inside for side in sides]
    if any(
        left.sum() < max(10, 0.2 * side.sum()) for left, side in zip(remaining, sides, strict=True)
    ):
        return False
    before, after = (entry.inside[a].mean() - entry.inside[b].mean() for a, b in (sides, remaining))
    return bool(after < 0.3 * before)
