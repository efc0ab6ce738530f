"""Candidate patterns: images ranked by a score, and the places where a ranking may be cut."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sidelight.learn.scan.detector import Detector, Scale, Source, Space, ball, detect

_GROWTH = 1.07
_TIE = 1e-4
_MODES = 8


@dataclass(frozen=True, eq=False)
class Candidates:
    """C rankings in one space. The first `cuts[c, j]` images of ranking c are one hypothesis.

    Nothing here may depend on the groups of the images that are ranked.

    Attributes
    ----------
    source, space, points : as in `Detector`, with a point for each ranking.
    members, regions, scores : (C, K) the best images, as positions among those searched, and the
        index and score of the best region of each.
    cuts : (C, J) rising lengths; 0 where there is no cut.
    penalties : (C,) minus the log of each ranking's prior weight in the test.
    narrow : whether these are the source's shortest rankings.
    """

    source: str
    space: Space
    points: np.ndarray
    members: np.ndarray
    regions: np.ndarray
    scores: np.ndarray
    cuts: np.ndarray
    penalties: np.ndarray
    scale: Scale
    narrow: bool = False

    def clarity(self) -> np.ndarray:
        """(C, J) each cut's gap, over the fall in score from its middle member: near 1 if clean."""
        cuts = np.maximum(self.cuts, 1)
        middle, last, after = (
            np.take_along_axis(self.scores, np.minimum(at, self.scores.shape[1] - 1), axis=1)
            for at in ((cuts - 1) // 2, cuts - 1, cuts)
        )
        return (last - after) / (middle - after + _TIE)

    def detector(self, ranking: int, length: int) -> Detector:
        threshold = self.scores[ranking, length - 1 : length + 1].mean(dtype=float)
        return Detector(self.source, self.space, self.points[ranking], float(threshold))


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
        cuts[:, column] = np.where(nearby.max(axis=1) > _TIE, start + nearby.argmax(axis=1), 0)
    return cuts


def single_ranking(
    detector: Detector,
    scores: np.ndarray,
    regions: np.ndarray | None,
    among: np.ndarray,
    penalty: float,
) -> Candidates:
    """Rank the images at positions `among` by one detector's (n,) `scores`, of any threshold."""
    members = among[np.argsort(-scores[among], kind="stable")][None].astype(np.int32)
    return Candidates(
        detector.source,
        detector.space,
        detector.point[None],
        members,
        np.zeros(members.shape, np.uint8) if regions is None else regions[members].astype(np.uint8),
        scores[members],
        cut_points(scores[members], 2),
        np.array([penalty]),
        "image" if regions is None else "region",
    )


def tail(
    source: str,
    values: np.ndarray,
    column: int,
    sign: int,
    resolution: float,
    most: float,
    penalty: float,
) -> Candidates:
    """Rank images by one of (n, d) whole-image measures: upwards if `sign` is -1.

    A cut is allowed only where the typical image before it and the typical image after it differ
    by `resolution`, so that a shift too small to see, as from saving again, is never a finding.
    No cut takes more than the share `most` of the images.
    """
    count, columns = values.shape
    projection = np.zeros((columns, 1), np.float32)
    projection[column] = sign
    space = Space(np.zeros(columns, np.float32), projection)
    scores = space.embed(values)[:, 0]
    detector = Detector(source, space, np.empty(0, np.float32), 0.0)
    found = single_ranking(detector, scores, None, np.arange(count), penalty)
    ranked, cuts = found.scores[0], found.cuts[0]
    cuts[ranked[cuts // 2] - ranked[(cuts + count) // 2] < resolution] = 0
    cuts[cuts > most * count] = 0
    return found


def modes(
    source: Source, rows: np.ndarray, resolutions: np.ndarray, penalty: float
) -> Iterator[Candidates]:
    """The images `rows` at each of the commonest exact values of a measure, such as one size.

    No tail holds these when other images lie on both sides. A column whose resolution is infinite
    is not looked at.
    """
    values = np.asarray(source.vectors)[rows, 0]
    distinct, counts = np.unique(values * np.isfinite(resolutions), axis=0, return_counts=True)
    for rank, index in enumerate(np.argsort(-counts, kind="stable")[:_MODES]):
        detector = ball(source.name, distinct[index], 4 / resolutions)
        scores = detect([detector], source).scores[0, rows]
        found = single_ranking(detector, scores, None, np.arange(len(values)), penalty + rank / 4)
        found.cuts[:] = 0
        if 1 < (inside := np.count_nonzero(scores > detector.threshold)) < len(values):
            found.cuts[0, 0] = inside
            yield replace(found, scores=np.maximum(found.scores, 0))
