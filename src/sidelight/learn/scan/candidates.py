"""Candidate patterns: images ranked by a score, and the places where a ranking may be cut."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sidelight.learn.scan.detectors import Ball, Detection, Detector, Tail, detect
from sidelight.learn.scan.view import View

TIE = 1e-4
"""Scores this close count as equal: rounding could put them in either order."""

_GROWTH = 1.07
_MODES = 8


@dataclass(frozen=True, eq=False)
class Candidates:
    """C rankings in one view. The first `cuts[c, j]` images of ranking c are one hypothesis.

    Nothing here may depend on the groups of the images that are ranked.

    Attributes
    ----------
    detectors : what scores each ranking. Their thresholds are not yet set.
    members, regions, scores : (C, K) the best images, as positions among those searched, and the
        index and score of the best region of each.
    cuts : (C, J) rising lengths; 0 where there is no cut.
    penalties : (C,) minus the log of each ranking's prior weight in the test.
    """

    detectors: Sequence[Detector]
    members: np.ndarray
    regions: np.ndarray
    scores: np.ndarray
    cuts: np.ndarray
    penalties: np.ndarray

    @property
    def view(self) -> str:
        return self.detectors[0].view

    def detector(self, ranking: int, length: int) -> Detector:
        """The detector whose members are the first `length` images of a ranking."""
        threshold = self.scores[ranking, length - 1 : length + 1].mean(dtype=float)
        return replace(self.detectors[ranking], threshold=float(threshold))

    def among(self, images: np.ndarray, fewest: int) -> "Candidates | None":
        """The rankings of the images in a mask, cut where they were; None if too few are left."""
        inside = images[self.members]
        lengths = np.take_along_axis(inside.cumsum(axis=1), np.maximum(self.cuts - 1, 0), axis=1)
        lengths *= (self.cuts > 0) & (lengths >= fewest) & (lengths < images.sum())
        lengths[:, 1:] *= lengths[:, 1:] > np.maximum.accumulate(lengths, axis=1)[:, :-1]
        if not len(kept := np.flatnonzero(lengths.any(axis=1))):
            return None
        order = np.argsort(~inside[kept], axis=1, kind="stable")[:, : lengths.max() + 1]
        members, regions, scores = (
            np.take_along_axis(part[kept], order, axis=1)
            for part in (self.members, self.regions, self.scores)
        )
        # Past a ranking's last image of the mask, all that is known is the ranking's own end.
        scores = np.where(images[members], scores, self.scores[kept, -1:])
        detectors = [self.detectors[ranking] for ranking in kept.tolist()]
        cuts = lengths[kept].astype(np.int32)
        return Candidates(detectors, members, regions, scores, cuts, self.penalties[kept])


def cut_points(scores: np.ndarray, shortest: int) -> np.ndarray:
    """Cut (C, K) falling scores about every 7% of their length, at the widest gap nearby.

    Tied images are never parted, since no threshold could do that to new images.
    """
    length = scores.shape[1]
    edges = [min(shortest, length)]
    while edges[-1] < length:
        edges.append(min(length, max(edges[-1] + 1, round(edges[-1] * _GROWTH))))
    gaps = -np.diff(scores, axis=1)
    cuts = np.zeros((len(scores), max(1, len(edges) - 1)), np.int32)
    for column, (start, stop) in enumerate(pairwise(edges)):
        nearby = gaps[:, start - 1 : stop - 1]
        cuts[:, column] = np.where(nearby.max(axis=1) > TIE, start + nearby.argmax(axis=1), 0)
    return cuts


def single_ranking(
    detection: Detection, rows: np.ndarray, penalty: float, among: np.ndarray | None = None
) -> Candidates:
    """Rank the images `rows` by one detection, or only those of them in the mask `among`."""
    scores, regions = detection.scores[rows], detection.regions[rows]
    members = np.argsort(-scores, kind="stable").astype(np.int32)
    members = (members if among is None else members[among[members]])[None]
    cuts = cut_points(scores[members], 2)
    return Candidates(
        [detection.detector], members, regions[members], scores[members], cuts, np.array([penalty])
    )


def tail(
    view: View, rows: np.ndarray, column: int, sign: int, resolution: float, penalty: float
) -> Candidates:
    """Rank the images `rows` by one of a view's measures: upwards if `sign` is -1.

    A cut is allowed only where the typical image before it and the typical image after it differ
    by `resolution`, so that a shift too small to see, as from saving again, is never a finding.
    """
    (detection,) = detect([Tail(view.name, 0.0, column, sign)], view)
    found = single_ranking(detection, rows, penalty)
    ranked, cuts = found.scores[0], found.cuts[0]
    cuts[ranked[cuts // 2] - ranked[(cuts + len(rows)) // 2] < resolution] = 0
    return found


def modes(
    view: View, rows: np.ndarray, resolutions: np.ndarray, penalty: float
) -> Iterator[Candidates]:
    """The images `rows` at each of the commonest exact values of a measure, such as one size.

    No tail holds these when other images lie on both sides. A column whose resolution is infinite
    is not looked at.
    """
    values = np.asarray(view.vectors)[rows, 0]
    distinct, counts = np.unique(values * np.isfinite(resolutions), axis=0, return_counts=True)
    for rank, index in enumerate(np.argsort(-counts, kind="stable")[:_MODES]):
        (detection,) = detect([Ball.around(view.name, distinct[index], 4 / resolutions)], view)
        found = single_ranking(detection, rows, penalty + rank / 4)
        found.cuts[:] = 0
        if 1 < (inside := np.count_nonzero(detection.present[rows])) < len(values):
            found.cuts[0, 0] = inside
            yield replace(found, scores=np.maximum(found.scores, 0))
