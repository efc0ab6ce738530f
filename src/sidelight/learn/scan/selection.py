"""From the many hypotheses that pass, keep the few that say different things."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.detector import Source, showable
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

    @property
    def regions(self) -> np.ndarray:
        return self.candidates.regions[self.ranking, : self.length]


def prominence(areas: np.ndarray) -> float:
    """A factor a little below 1, by which the larger of two equally telling regions goes first."""
    return float((showable(areas[:50]).mean() + 1e-6) ** 0.03)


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
    choices: Sequence[Choice],
    groups: np.ndarray,
    source_of: Callable[[str], Source],
    rows: np.ndarray,
) -> list[Choice]:
    """Go down the choices and keep each that those already kept do not account for.

    `rows` (n,) are the images that were searched, and `groups` (n,) is -1 outside the test.
    """

    def priority(choice: Choice) -> tuple[bool, float]:
        """A measure such as blur explains more than a region; a minority, than its mirror."""
        areas = source_of(choice.candidates.source).areas[rows[choice.members], choice.regions]
        weight = prominence(areas) if choice.local else 1.2
        weight *= 0.6 if choice.length > 0.6 * len(rows) else 1
        return choice.excess < 0, -choice.statistic * weight

    rare = [choice for choice in choices if choice.kind == "spot" and choice.candidates.narrow]
    offers: list[tuple[Choice, Kind]] = [(c, c.kind) for c in sorted(choices, key=priority)]
    offers += [(choice, "rare") for choice in sorted(rare, key=lambda choice: choice.ranking)]
    kept: list[_Laid] = []
    used: Counter[tuple[int, Kind]] = Counter()
    examined: Counter[tuple[int, Kind]] = Counter()
    for choice, kind in offers:
        place = choice.group, kind
        if used[place] >= _QUOTAS[kind] or examined[place] >= _EXAMINED:
            continue
        examined[place] += 1
        entry = _Laid.out(choice, groups, source_of(choice.candidates.source), rows)
        if not (_same_regions(entry, kept) or any(_follows(entry, k, groups) for k in kept)):
            kept.append(entry)
            used[place] += 1
    return [entry.choice for entry in kept]


@dataclass(frozen=True)
class _Laid:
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
    def out(cls, choice: Choice, groups: np.ndarray, source: Source, rows: np.ndarray) -> "_Laid":
        members = choice.members
        inside = np.zeros(len(groups), bool)
        inside[members] = True
        boxes = np.zeros((len(groups), 4), np.float32)
        boxes[members] = source.boxes[rows[members], choice.regions]
        rich = (groups[members] >= 0) & ((groups[members] == choice.group) == (choice.excess > 0))
        return cls(choice, inside, members[rich], boxes)


def _same_regions(entry: _Laid, kept: Sequence[_Laid]) -> bool:
    """Whether kept patterns already show the same thing in many of this one's images."""
    choice, rows = entry.choice, entry.telling
    covered = np.zeros(len(rows), bool)
    for other in kept:
        if not other.inside[rows].any():
            continue
        if choice.local and other.choice.local:
            covered |= _coincide(entry.boxes[rows], other.boxes[rows], _SIMILAR_AREAS)
        elif choice.candidates.source == other.choice.candidates.source:
            covered |= other.inside[rows]
    return bool(covered.sum() >= 0.4 * len(rows))


def _coincide(one: np.ndarray, other: np.ndarray, ratio: float) -> np.ndarray:
    """Whether each pair of (m, 4) boxes overlaps well, and has areas within `ratio`."""
    sides = np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])
    areas = [(box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1]) for box in (one, other)]
    small, large = np.minimum(*areas), np.maximum(*areas)
    return (sides.clip(0).prod(axis=1) > 0.3 * small) & (large < ratio * small)


def _follows(entry: _Laid, other: _Laid, groups: np.ndarray) -> bool:
    """Whether a pattern is a side effect of another, as smooth regions are of blur.

    It is if the groups hardly differ in it once the images with the other pattern are set aside.
    Two regions of one group may well share their images, so they must also overlap. A group's
    lack of something follows from its having about as much of something else.
    """
    choice, together = entry.choice, entry.choice.group == other.choice.group
    if choice.excess < 0:
        return together and other.choice.excess > -0.7 * choice.excess
    if together and choice.local and other.choice.local:
        rows = entry.telling[other.inside[entry.telling]]
        if _coincide(entry.boxes[rows], other.boxes[rows], 1e6).sum() <= 0.4 * len(rows):
            return False
    sides = groups == choice.group, (groups >= 0) & (groups != choice.group)
    before, after = [], []
    for side in sides:
        left = side & ~other.inside
        size, size_left = np.count_nonzero(side), np.count_nonzero(left)
        if size_left < max(10, 0.2 * size):
            return False
        before.append(np.count_nonzero(entry.inside & side) / size)
        after.append(np.count_nonzero(entry.inside & left) / size_left)
    return after[0] - after[1] < 0.3 * (before[0] - before[1])
