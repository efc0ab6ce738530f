"""A pattern that goes with a group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sidelight.learn.findings.boxes import SMALL, box_area
from sidelight.learn.findings.cuts import apartness, best_cut, gap
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.detectors import Detection, Template

Kind = Literal["processing", "annotation", "overlay", "content"]

MOST = 0.5
"""The share from which one list repeats another, or findings account for a difference."""

AS_WELL = 0.8
"""Two figures that are within this ratio are too close to call."""

_ODDEST = 0.25
"""A mark is typically among this share of an image's spots. Parts of its subject come later."""

_APART = 2.2
"""Cutting the tail off one hump of scores gives an `apartness` of 1.1 to 2."""


@dataclass(frozen=True, eq=False)
class Finding:
    """A pattern that one group has more of than the rest or, if `sign` is -1, less of.

    Attributes
    ----------
    detection, design : over all n images.
    statistic : that of the hypothesis which passed; it decides the p-value.
    merit : see `merit`.
    slack : the share of its difference that it could lose and still pass.
    appearance : whether its cue sees plain colour or texture, as opposed to things or processing.
    fragile : whether it is a measure that one small mark can tip.
    parent : the leading finding that accounts for this one; None if it leads.
    held_out : (n,) which images have the pattern by a detector that was not fitted to their
        group; None if the detector itself never saw a group.
    average : (h, w, 3) uint8, the mean picture of a mark that its members repeat.
    """

    detection: Detection
    design: Design
    group: int
    sign: int
    statistic: float
    merit: float
    slack: float = 1.0
    appearance: bool = False
    fragile: bool = False
    parent: "Finding | None" = None
    held_out: np.ndarray | None = None
    average: np.ndarray | None = None

    @cached_property
    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the tested images on the side that is rich in the pattern, and on the other."""
        groups = self.design.observed
        own, rest = groups == self.group, (groups >= 0) & (groups != self.group)
        return (own, rest) if self.sign > 0 else (rest, own)

    @cached_property
    def members(self) -> np.ndarray:
        """The images on the rich side that have the pattern, best first."""
        return self.detection.ranked(self.detection.present & self.sides[0])

    @cached_property
    def contrast(self) -> np.ndarray:
        """(n,) weights that are positive on the rich side; see `Design.contrast`."""
        return self.sign * self.design.contrast(self.group)

    def difference(self, values: np.ndarray) -> float:
        """The mean of (n,) values on the rich side less that on the other, within the strata."""
        return float(self.contrast @ values)

    @cached_property
    def centred(self) -> np.ndarray:
        """(cells, 2) its yes or no and its score as unit columns; see `Design.centred`."""
        columns = self.design.centred(
            np.column_stack([self.detection.present, self.detection.scores])
        )
        return columns / (np.linalg.norm(columns, axis=0) + 1e-9)

    def recut(self, detection: Detection) -> "Finding":
        """The finding with another detection, under its best threshold if that has any merit."""
        threshold, merit = best_cut(detection.scores, self.design, self.group, self.sign)
        return replace(self, detection=detection.cut_at(threshold), merit=merit) if merit else self

    @cached_property
    def small(self) -> bool:
        """Whether its regions are small enough to be marks."""
        return box_area(self.detection.boxes[self.members]) < SMALL

    @cached_property
    def gap(self) -> float:
        """The step in score at the end of its list; see `gap`."""
        tested = self.design.cells >= 0
        ranked = -np.sort(-self.detection.scores[tested])
        length = np.count_nonzero(self.detection.present[tested])
        return gap(ranked[None], np.array([[length]])).item()

    @cached_property
    def distinct(self) -> bool:
        """Whether images either have it or do not, as opposed to having more or less of it."""
        scores, present = self.detection.scores, self.detection.present
        # A few stragglers on one side say nothing of how the images without it are spread.
        others = [scores[side & ~present] for side in self.sides if present[side].mean() < AS_WELL]
        apart = (apartness(scores[self.members], some) > _APART for some in others)
        clean = not self.detection.local and self.gap > MOST
        return self.design.tested and ((bool(others) and all(apart)) or clean)

    @property
    def enough(self) -> float:
        """The share of its difference that the leaders must account for, to fold it.

        Only a distinct pattern is believed when what is left of it would not have passed the test.
        """
        return MOST if self.distinct else min(MOST, self.slack)

    @property
    def exact(self) -> bool:
        """Whether a template lists it. A longer list at the same places holds another mark too."""
        return isinstance(self.detection.detector, Template)

    @property
    def technical(self) -> bool:
        """Whether it is a measure, such as size or compression, that no subject can bring."""
        return self.kind == "processing" and not self.appearance

    @cached_property
    def vague(self) -> bool:
        """Whether it is just more or less of a colour or a texture, which anything can bring."""
        return self.appearance and not (self.distinct and self.kind != "content")

    @cached_property
    def kind(self) -> Kind:
        if self.detection.view.scale == "measure":
            return "processing"
        if self.detection.view.scale == "annotation":
            return "annotation"
        # Hand-made cues cannot tell a mark from any other small thing, so any of those counts.
        mark = self.overlaid or (self.appearance and self.small and self.distinct)
        return "overlay" if mark else "content"

    @cached_property
    def overlaid(self) -> bool:
        """Whether it repeats pixel for pixel, or is distinct and among an image's oddest spots."""
        view, ranks = self.detection.view, self.detection.regions[self.members]
        odd = view.scale == "spot" and np.median(ranks) < _ODDEST * view.areas.shape[1]
        return self.average is not None or bool(odd and self.distinct)
