"""Whether a pattern only repeats others: the same regions again, or a side effect of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidelight.learn.scan.choice import Choice
from sidelight.learn.scan.detector import Source
from sidelight.learn.scan.permutation import evidence

_SIMILAR_AREAS = 12
_MARGIN = np.array([-0.02, -0.02, 0.02, 0.02])
_CAUSES = 3
_FEWEST_LEFT = 6
_PURE, _DILUTED, _DOUBTED = (0.7, 3.0), (0.7, 7.0), (0.85, 10.0)
"""If less than this share of a difference is left, it needs this much evidence of its own. Chance
reaches 3 in one test in a hundred, and 10 somewhere in a search."""


@dataclass(frozen=True, eq=False)
class Laid:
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
    def out(cls, choice: Choice, groups: np.ndarray, source: Source, rows: np.ndarray) -> "Laid":
        members = choice.members
        inside = np.zeros(len(groups), bool)
        inside[members] = True
        boxes = np.zeros((len(groups), 4), np.float32)
        boxes[members] = source.boxes[rows[members], choice.regions] + _MARGIN
        rich = (groups[members] >= 0) & ((groups[members] == choice.group) == (choice.excess > 0))
        return cls(choice, inside, members[rich], boxes)


def same_regions(entry: Laid, kept: Sequence[Laid]) -> bool:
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


def vague(choice: Choice) -> bool:
    """Whether it is an unclear cut in a hand-made cue of regions, which many things set off."""
    return choice.local and not choice.candidates.space.unit and not choice.clean


def follows(entry: Laid, kept: Sequence[Laid], groups: np.ndarray) -> bool:
    """Whether a pattern is a side effect of others, as smooth regions are of blur.

    It is if the groups hardly differ in it once the images with another pattern are set aside. A
    vague one beside any other, or an unclear one beside a clean one, must also stay convincing
    without the images of a few others. A group's lack of something follows from its having
    something else as telling.
    """
    choice = entry.choice
    fellows = [other.choice for other in kept if other.choice.group == choice.group]
    if choice.excess < 0:
        return any(other.evidence > 0.7 * choice.evidence for other in fellows)
    sides = np.stack([groups == choice.group, (groups >= 0) & (groups != choice.group)])
    before = _difference(sides, choice.members)
    fewest = np.maximum(_FEWEST_LEFT / max(before, 1e-3), 0.2 * sides.sum(axis=1))
    causes = [other.inside for other in kept if _could_cause(other, entry)]
    could_be_mark = choice.clean or (choice.kind == "spot" and choice.purity > 0.85)
    outshone = choice.local and not could_be_mark and any(other.clean for other in fellows)
    doubted = outshone or (vague(choice) and bool(fellows))
    for _ in range(_CAUSES if doubted else 1):
        options = [
            left for cause in causes if ((left := sides & ~cause).sum(axis=1) >= fewest).all()
        ]
        sides = min(options, key=lambda left: _difference(left, choice.members), default=sides)
        after = _difference(sides, choice.members)
        if after < 0.35 * before:
            return True
        share, needed = _DOUBTED if doubted else _PURE if choice.purity > 0.7 else _DILUTED
        if after < share * before and _evidence(sides, choice.members) < needed:
            return True
    return False


def _difference(sides: np.ndarray, members: np.ndarray) -> float:
    """The share of the first of (2, n) masks that is members, less that of the second."""
    own, rest = sides[:, members].sum(axis=1) / np.maximum(np.count_nonzero(sides, axis=1), 1)
    return float(own - rest)


def _evidence(sides: np.ndarray, members: np.ndarray) -> float:
    counts, sizes = sides[:, members].sum(axis=1, dtype=float), sides.sum(axis=1, dtype=float)
    due = counts.sum() * sizes[0] / sizes.sum()
    return evidence(counts[0], due, counts.sum(), sizes[0], sizes.sum())


def _could_cause(other: Laid, entry: Laid) -> bool:
    """Two regions of one group may well just share their images, unless they also overlap."""
    if other.choice.group != entry.choice.group or not (entry.choice.local and other.choice.local):
        return True
    rows = entry.telling[other.inside[entry.telling]]
    return bool(_coincide(entry.boxes[rows], other.boxes[rows], 1e6).sum() > 0.25 * len(rows))
