"""The kinds of detector, and what they see in a collection.

A detector gives each region of an image a score. The image has the pattern if its best score is
above the detector's threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sidelight.learn.bags import in_blocks, squared_distances
from sidelight.learn.scan.view import Space, View


@dataclass(frozen=True, eq=False)
class Detector:
    """`view` is the name of the `View` that it reads."""

    view: str
    threshold: float


@dataclass(frozen=True, eq=False)
class Prototype(Detector):
    """Scores ``1 - |z - point|^2 / 2`` for a region z in `space`."""

    space: Space
    point: np.ndarray


@dataclass(frozen=True, eq=False)
class Ball(Detector):
    """Scores ``1 - |weights * (x - centre)|^2 / 2`` for a region's own vector x."""

    centre: np.ndarray
    weights: np.ndarray

    @classmethod
    def around(cls, view: str, centre: np.ndarray, weights: np.ndarray) -> "Ball":
        """The detector of the regions with ``|weights * (x - centre)| < 1``."""
        weights = np.broadcast_to(weights, centre.shape).astype(np.float32)
        return cls(view, 0.5, centre.astype(np.float32), weights)


@dataclass(frozen=True, eq=False)
class Tail(Detector):
    """Scores one column of a whole-image cue, times a `sign` of 1 or -1."""

    column: int
    sign: int


@dataclass(frozen=True, eq=False)
class Template(Detector):
    """Scores the pixels themselves against a mark; see `sidelight.vision.templates`.

    Attributes
    ----------
    detail, sizes : the mark's (h, w, 3) fine detail, and the (k,) factors at which it is sought.
    """

    detail: np.ndarray
    sizes: np.ndarray


@dataclass(frozen=True, eq=False)
class Absence(Detector):
    """Scores the negative of what another detector does, so that it lists the other images."""

    of: Detector


@dataclass(frozen=True, eq=False)
class Detection:
    """What one detector sees in n images.

    Attributes
    ----------
    scores : (n,) that of each image's best region.
    regions : (n,) the index of the region to show. It is the largest that scores nearer to the
        best than to the threshold, since among nested regions the very best is often a sliver.
    unmasked : (n,) the scores of all the images, if `only` some are listed.
    places : (n, 5) the `boxes` and `areas`, if the view is too large to look them up in.
    """

    detector: Detector
    view: View
    scores: np.ndarray
    regions: np.ndarray
    unmasked: np.ndarray | None = None
    places: np.ndarray | None = None

    @property
    def boxes(self) -> np.ndarray:
        """(n, 4) where each image's region is, in fractions of the frame."""
        if self.places is not None:
            return self.places[:, :4]
        return self.view.boxes[np.arange(len(self.regions)), self.regions]

    @property
    def areas(self) -> np.ndarray:
        if self.places is not None:
            return self.places[:, 4]
        return self.view.areas[np.arange(len(self.regions)), self.regions]

    @cached_property
    def present(self) -> np.ndarray:
        """(n,) whether each image has the pattern."""
        return self.scores > np.float64(self.detector.threshold)

    @property
    def local(self) -> bool:
        """Whether it is about a part of the image."""
        return self.view.scale in ("region", "spot")

    def ranked(self, among: np.ndarray) -> np.ndarray:
        """The images in an (n,) mask, best first."""
        rows = np.flatnonzero(among)
        return rows[np.argsort(-self.scores[rows], kind="stable")]

    def cut_at(self, threshold: float) -> "Detection":
        """The same scores and regions under another threshold."""
        return replace(self, detector=replace(self.detector, threshold=threshold))

    def absence(self) -> "Detection":
        """The images that lack the pattern, as a pattern of whole images."""
        detector = Absence(self.view.name, -self.detector.threshold, self.detector)
        view = View.of_images(self.view.name, "scene", self.every_score[:, None])
        return Detection(detector, view, -self.every_score, np.zeros_like(self.regions))

    def only(self, images: np.ndarray) -> "Detection":
        """The same, but that no image outside an (n,) mask is listed, or even near the list."""
        scores = np.where(images, self.scores, -np.inf).astype(np.float32)
        return replace(self, scores=scores, unmasked=self.every_score)

    @property
    def every_score(self) -> np.ndarray:
        return self.scores if self.unmasked is None else self.unmasked


def detect(
    detectors: Sequence[Detector], view: View, taken: np.ndarray | None = None
) -> list[Detection]:
    """Run detectors over their view, a block of images at a time.

    In `taken`, an (n, R) mask, the regions that belong to any of the patterns are set.
    """
    bags = view.vectors
    scores = np.empty((len(detectors), len(bags)), np.float32)
    regions = np.empty(scores.shape, np.uint8)
    thresholds = np.array([detector.threshold for detector in detectors], np.float32)
    for block in in_blocks(bags):
        rows = slice(block.start, block.stop)
        areas = view.areas[rows]
        each = _scores(detectors, view, rows)
        best = each.max(axis=1, keepdims=True)
        good = np.minimum(best, (best + thresholds) / 2) if view.scale == "region" else best
        showable = np.where(areas > 0.98, 0.01, areas)  # the whole frame points at nothing
        scores[:, rows] = best[:, 0].T
        regions[:, rows] = np.where(each >= good, showable[..., None], -1).argmax(axis=1).T
        if taken is not None:
            taken[rows] |= (each > thresholds).any(axis=2)
    parts = zip(detectors, scores, regions, strict=True)
    return [Detection(detector, view, own, at) for detector, own, at in parts]


def _scores(detectors: Sequence[Detector], view: View, rows: slice) -> np.ndarray:
    """(m, R, p) scores of some images' regions, with one product for each space and all balls."""
    areas = view.areas[rows]
    scores = np.empty((areas.size, len(detectors)), np.float32)
    if not all(isinstance(detector, Prototype) for detector in detectors):
        vectors = np.asarray(view.vectors[rows], np.float32).reshape(areas.size, -1)
    points: dict[Space, dict[int, np.ndarray]] = {}
    balls: dict[int, Ball] = {}
    for index, detector in enumerate(detectors):
        if isinstance(detector, Prototype):
            points.setdefault(detector.space, {})[index] = detector.point
        elif isinstance(detector, Ball):
            balls[index] = detector
        else:
            assert isinstance(detector, Tail)
            scores[:, index] = detector.sign * vectors[:, detector.column]
    for space, some in points.items():
        regions = view.embedded(space, rows).reshape(areas.size, -1)
        centres = np.stack(list(some.values()))
        products = regions @ centres.T + (1 - np.square(centres).sum(axis=1) / 2)
        offsets = np.einsum("md,md->m", regions, regions) / 2 + space.handicap(areas).ravel()
        scores[:, list(some)] = products - offsets[:, None]
    if balls:
        centres = np.stack([ball.centre for ball in balls.values()])
        weights = np.stack([ball.weights for ball in balls.values()])
        scores[:, list(balls)] = 1 - squared_distances(vectors, centres, weights) / 2
    return scores.reshape(*areas.shape, -1)
