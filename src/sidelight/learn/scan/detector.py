"""A pattern as arrays: the space in which regions are compared, a point in it, and a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sidelight.learn.bags import BagList, Bags, in_blocks, squared_distances

Scale = Literal["image", "region", "spot"]

_FITTED_REGIONS = 20_000


class Source(NamedTuple):
    """One cue's view of n images of R regions. A whole-image cue has one region.

    Attributes
    ----------
    scale : what it describes: whole images, regions, or the tiny spots.
    vectors : (n, R, d), possibly on disk.
    boxes, areas : (n, R, 4) and (n, R), as fractions of the frame.
    """

    name: str
    scale: Scale
    vectors: BagList
    boxes: np.ndarray
    areas: np.ndarray


@dataclass(frozen=True, eq=False)
class Space:
    """Maps a cue's vectors x to ``(x - mean) @ projection``, scaled to length 1 if `unit`.

    The space of a `ball` has a weight for each feature as its `projection`. Regions that cover
    less than `smallest` of the frame are passed over.
    """

    mean: np.ndarray
    projection: np.ndarray
    unit: bool = False
    smallest: float = 0.0

    @classmethod
    def whiten(
        cls, bags: BagList, rows: np.ndarray, dimensions: int, damping: float, unit: bool
    ) -> "Space":
        """Give the principal directions of `bags[rows]` nearly equal variance.

        What is everywhere then counts for little and what is rare for much, which makes a
        region's neighbours those of an exemplar classifier. `damping` is added to each variance,
        in units of their mean, so that noise is not magnified. `rows` must be in random order.
        """
        sample = Bags.pack(bags, np.sort(rows[: _FITTED_REGIONS // bags.shape[1]])).regions
        mean = sample.mean(axis=0)
        sample -= mean
        variances, directions = np.linalg.eigh((sample.T @ sample / len(sample)).astype(float))
        floor = damping * variances.mean() or 1.0
        variances, directions = variances[-dimensions:].clip(0), directions[:, -dimensions:]
        projection = directions / np.sqrt((variances + floor) * len(variances))
        return cls(mean, projection.astype(np.float32), unit)

    def handicap(self, areas: np.ndarray) -> np.ndarray:
        """What to take off the score of each region: more than any can make up, if it is small."""
        return np.where(areas < self.smallest, np.float32(4), np.float32(0))

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        """(..., d) vectors in this space, as float32."""
        flat = np.subtract(vectors, self.mean, dtype=np.float32).reshape(-1, len(self.mean))
        flat = flat @ self.projection
        if self.unit:
            flat /= np.sqrt(np.einsum("nd,nd->n", flat, flat))[:, None] + 1e-12
        return flat.reshape(*vectors.shape[:-1], -1)


@dataclass(frozen=True, eq=False)
class Detector:
    """Finds one pattern. A region belongs to it if its score is above `threshold`.

    The score is ``1 - |z - point|^2 / 2`` for a region z in `space`, which is their cosine in a
    unit space. A whole-image measure has an empty `point`, and its score is z itself.

    Attributes
    ----------
    source : the name of the `Source` that it reads.
    """

    source: str
    space: Space
    point: np.ndarray
    threshold: float


class Detections(NamedTuple):
    """What p detectors see in n images of R regions.

    Attributes
    ----------
    scores : (p, n) that of each image's best region.
    regions : (p, n) the region to show: the largest that scores nearer to the best than to the
        threshold. Among nested regions the very best is often a sliver.
    taken : (n, R) the regions that belong to any of the patterns.
    """

    scores: np.ndarray
    regions: np.ndarray
    taken: np.ndarray


def detect(detectors: Sequence[Detector], source: Source) -> Detections:
    """Run detectors over their source, a block of images at a time."""
    bags, slack = source.vectors, 0.5 if source.scale == "region" else 0.0
    scores = np.empty((len(detectors), len(bags)), np.float32)
    regions = np.empty(scores.shape, np.intp)
    taken = np.zeros(bags.shape[:2], bool)
    thresholds = np.array([detector.threshold for detector in detectors])
    for block in in_blocks(bags):
        rows = slice(block.start, block.stop)
        vectors, areas = np.asarray(bags[rows], np.float32), source.areas[rows]
        each = _scores(detectors, vectors.reshape(-1, vectors.shape[-1])).reshape(-1, *areas.shape)
        each -= [detector.space.handicap(areas) for detector in detectors]
        scores[:, rows] = best = each.max(axis=2)
        good = each >= np.minimum(best, best - slack * (best - thresholds[:, None]))[..., None]
        regions[:, rows] = np.where(good, showable(areas), -1).argmax(axis=2)
        taken[rows] = (each > thresholds[:, None, None]).any(axis=0)
    return Detections(scores, regions, taken)


def _scores(detectors: Sequence[Detector], vectors: np.ndarray) -> np.ndarray:
    """(p, m) scores of (m, d) vectors, with one product for each space and one for all balls."""
    batches: dict[Space | None, list[int]] = {}
    for index, detector in enumerate(detectors):
        is_ball = detector.space.projection.ndim == 1
        batches.setdefault(None if is_ball else detector.space, []).append(index)
    scores = np.empty((len(detectors), len(vectors)), np.float32)
    for space, indices in batches.items():
        some = [detectors[index] for index in indices]
        points = np.stack([detector.point for detector in some])
        if space is None:
            centres = np.stack([detector.space.mean for detector in some])
            weights = np.stack([detector.space.projection for detector in some])
            scores[indices] = 1 - squared_distances(vectors, centres, weights).T / 2
        elif points.size:
            scores[indices] = 1 - squared_distances(space.embed(vectors), points).T / 2
        else:
            scores[indices] = space.embed(vectors).T
    return scores


def showable(areas: np.ndarray) -> np.ndarray:
    """The areas, but with the whole frame counting as small, since it points at nothing."""
    return np.where(areas > 0.98, 0.01, areas)


def to_arrays(detectors: Sequence[Detector]) -> dict[str, np.ndarray]:
    """The detectors as named arrays, with each space stored once."""
    spaces = list(dict.fromkeys(detector.space for detector in detectors))
    arrays = {
        "sources": np.array([detector.source for detector in detectors], str),
        "spaces": np.array([spaces.index(detector.space) for detector in detectors], int),
        "thresholds": np.array([detector.threshold for detector in detectors], float),
        "unit": np.array([space.unit for space in spaces], bool),
        "smallest": np.array([space.smallest for space in spaces], float),
    }
    arrays |= {f"point.{index}": detector.point for index, detector in enumerate(detectors)}
    for index, space in enumerate(spaces):
        arrays |= {f"mean.{index}": space.mean, f"projection.{index}": space.projection}
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> list[Detector]:
    spaces = [
        Space(arrays[f"mean.{index}"], arrays[f"projection.{index}"], bool(unit), float(smallest))
        for index, (unit, smallest) in enumerate(
            zip(arrays["unit"], arrays["smallest"], strict=True)
        )
    ]
    rows = zip(arrays["sources"], arrays["spaces"], arrays["thresholds"], strict=True)
    return [
        Detector(str(source), spaces[space], arrays[f"point.{index}"], float(threshold))
        for index, (source, space, threshold) in enumerate(rows)
    ]


def ball(source: str, centre: np.ndarray, weights: np.ndarray) -> Detector:
    """The detector of the regions x with ``|weights * (x - centre)| < 1``."""
    space = Space(centre.astype(np.float32), np.broadcast_to(weights, centre.shape).astype("f4"))
    return Detector(source, space, np.zeros(len(centre), np.float32), 0.5)
