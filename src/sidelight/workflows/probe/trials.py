"""Which images are edited to probe a pattern, and the edit and the placebo of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sidelight.collection import Item, read_picture
from sidelight.exceptions import UnreadableError
from sidelight.learn.codes import turns
from sidelight.learn.sampling import spaced
from sidelight.learn.scan.detectors import Absence, Tail
from sidelight.picture import Picture
from sidelight.results.members import Members
from sidelight.results.pattern import Pattern
from sidelight.vision import retouching
from sidelight.vision.backbone.base import resize
from sidelight.vision.editing import EDITS
from sidelight.vision.settings import DETAILS, VisionSettings
from sidelight.workflows.probe.images import lost

_TRIALS = 40
"""Images edited in each direction. The interval is then about a fifth of a typical change wide."""

_WHOLE = 0.8
"""A region that covers more of the frame leaves no subject, and any model would follow it."""

_FULL_SIZE = 2**15  # pixels, so that no picture is shrunk


class Trial(NamedTuple):
    """The image `row` gains the pattern (`sign` 1) or loses it (-1).

    The edit copies from the image `donor`, which has the pattern if it is to be gained and lacks
    it otherwise. The placebo may copy from `foil`, which is like `row` in that respect.
    """

    row: int
    sign: int
    donor: int
    foil: int


class Versions(NamedTuple):
    """One image as it is, edited, and with its placebo; and the masks of the edit and the
    placebo, if they are local."""

    pictures: tuple[Picture, Picture, Picture]
    masks: tuple[np.ndarray, np.ndarray] | None = None


def why_not(pattern: Pattern, members: Members) -> str | None:
    """The reason why no edit can add or remove a pattern, if there is one."""
    if isinstance(pattern.recipe.detectors()[0], Absence):
        return "it is the lack of something; probe the thing itself, from a diff"
    if pattern.scope == "region":
        rows = spaced(np.flatnonzero(members.listed), _TRIALS).tolist()
        areas = [retouching.region(*members.region(row)).mean() for row in rows]
        if areas and np.quantile(areas, 0.75) > _WHOLE:
            return "it often fills the picture, so an edit would replace all else too"
        return None
    if pattern.cue in EDITS:
        return None
    if pattern.cue == "deep":
        return "it is the whole scene, and no edit can change that alone"
    return "no edit can add it or take it away"


def plan(
    pattern: Pattern,
    members: Members,
    own: np.ndarray,
    marked: np.ndarray,
    rng: np.random.Generator,
) -> list[Trial]:
    """Draw images evenly from the units, and from the pattern's `own` class and the others.

    An edit that only does damage moves those two kinds of image opposite ways, and so cancels.
    A donor comes from the half of the members, or of the others, whose scores are clearest; and
    from the `own` class if the edited image does, as far as there are any.
    Blur can also hide a logo, so images that are `marked` by other patterns are spared if enough
    are left.
    """
    scores, present = members.scores, members.present
    # By sign: the images that can lose the pattern, and those that can gain it.
    kinds = {-1: members.listed, 1: ~present & np.isfinite(scores)}
    if not all(kind.any() for kind in kinds.values()):
        return []
    clear = {s: k & (s * (scores - np.median(scores[k])) <= 0) for s, k in kinds.items()}

    def draw(among: np.ndarray, side: bool) -> int:
        same = among & (own == side)
        return int(rng.choice(np.flatnonzero(same if same.any() else among)))

    trials = []
    for sign in _directions(pattern):
        free = kinds[sign] & ~marked
        rows = rng.permutation(np.flatnonzero(free if free.sum() >= _TRIALS / 2 else kinds[sign]))
        rows = rows[np.argsort(turns(members.units[rows]), kind="stable")]
        for row in rows[np.argsort(turns(own[rows]), kind="stable")][:_TRIALS].tolist():
            donor = draw(clear[-sign], own[row])
            trials.append(Trial(row, sign, donor, draw(clear[sign], own[donor])))
    return trials


def _directions(pattern: Pattern) -> list[int]:
    """Lost colour or detail cannot be put back, so some edits go one way only."""
    detector = pattern.recipe.detectors()[0]
    way = EDITS[pattern.cue].direction * detector.sign if isinstance(detector, Tail) else 0
    return [way] if way else [-1, 1]


@dataclass(frozen=True)
class Editor:
    """Makes the pictures of one pattern's trials. Thread-safe."""

    pattern: Pattern
    members: Members
    items: Sequence[Item]
    vision: VisionSettings
    seed: int

    def __call__(self, trial: Trial) -> Versions:
        return self._local(trial) if self.pattern.scope == "region" else self._whole(trial)

    def _local(self, trial: Trial) -> Versions:
        """A region is painted over, or copied from a member. The placebo is the same elsewhere.

        A region that leaves no room for that is swapped: for a donor's, or for the foil's.
        """
        picture = self._read(trial.row)
        read = partial(self._read, size=max(picture.pixels.shape))
        mask = retouching.region(*self.members.region(trial.row if trial.sign < 0 else trial.donor))
        pixels, other, shift = picture.pixels, mask, retouching.elsewhere(mask)
        if shift is None:
            donors = [read(row).pixels for row in (trial.donor, trial.foil)]
            edits = [retouching.transplant(pixels, donor, mask) for donor in donors]
        elif trial.sign < 0:
            other = retouching.shifted(mask, shift)
            edits = [retouching.erase(pixels, where) for where in (mask, other)]
        else:
            donor = read(trial.donor).pixels
            donors = [donor, retouching.shifted(donor, (-shift[0], -shift[1]))]
            edits = [retouching.transplant(pixels, one, mask) for one in donors]
        edited, placebo = (replace(picture, pixels=edit) for edit in edits)
        return Versions((picture, edited, placebo), (mask, other))

    def _whole(self, trial: Trial) -> Versions:
        """The edit is made at the size at which it was measured, and all three are enlarged."""
        size = DETAILS[self.vision.detail].decoded
        picture, donor = (self._read(row, size) for row in (trial.row, trial.donor))
        edited = EDITS[self.pattern.cue].apply(picture, donor)
        rng = np.random.default_rng([self.seed, trial.row])
        placebo = replace(picture, pixels=retouching.scrambled(picture.pixels, edited.pixels, rng))
        return Versions((_enlarged(picture), _enlarged(edited), _enlarged(placebo)))

    def _read(self, row: int, size: int = _FULL_SIZE) -> Picture:
        try:
            return read_picture(self.items[row], size)
        except UnreadableError as error:
            raise lost(f"{self.items[row].path} cannot be used: {error}") from error


def _enlarged(picture: Picture) -> Picture:
    return replace(picture, pixels=resize(picture.pixels, picture.height, picture.width))
