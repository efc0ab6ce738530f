"""Correct a pattern's list: by images that it should or should not hold, or by a rank."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np

from sidelight.exceptions import InputError
from sidelight.features.dataset import Dataset
from sidelight.learn.queries.pool import Pool, unit
from sidelight.learn.queries.teaching import best_threshold, f1, teach, threshold_after
from sidelight.learn.scan.detectors import Absence, Detection, Prototype, Template
from sidelight.workflows.find.pools import MOST_IMAGES, Pools

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None

_WEIGHTS = (4, 16, 64, 256)
"""How many of the list's own verdicts a named image outweighs. Each is tried."""

_SURE = 3
"""So many of the first members are taken to be right, unless the user says otherwise."""


@dataclass(frozen=True)
class Correction:
    """What the user knows. Build it with `parse`."""

    right: tuple[str, ...]
    wrong: tuple[str, ...]
    top: int | None

    @classmethod
    def parse(cls, right: Files, wrong: Files, top: int | None) -> "Correction":
        if top is not None and not (isinstance(top, Integral) and top >= 1):
            raise InputError(f"top is the rank of the last image to keep, from 1; got {top!r}")
        return cls(_names(right), _names(wrong), None if top is None else int(top))

    def __bool__(self) -> bool:
        return bool(self.right or self.wrong or self.top)

    def apply(self, detection: Detection, pools: Pools) -> tuple[Detection, list[str]]:
        """The corrected detection, and a note if it still disagrees with the user.

        The cut comes first, since its rank is one that the user read in the list as it was.
        """
        if self.top:
            detection = detection.cut_at(threshold_after(detection.scores, self.top))
        if not (self.right or self.wrong):
            return detection, []
        right, wrong = (_rows(pools.dataset, names) for names in (self.right, self.wrong))
        if len(both := np.intersect1d(right, wrong)):
            raise InputError(
                f"{pools.dataset.features.items[both[0]].path} is both right and wrong"
            )
        named, having = np.r_[right, wrong], detection.present.copy()
        having[right], having[wrong] = True, False
        if having.all() or not having.any():
            raise InputError(
                "a correction must leave some images with the pattern and some without"
            )
        corrected = _fit(detection, pools, having, named)
        missed = np.count_nonzero(corrected.present[named] != having[named])
        note = (
            f"The corrected pattern still disagrees with {missed} of the {len(named)} images named:"
            " its cue cannot tell them from the others."
        )
        return corrected, [note] * bool(missed)


def _fit(detection: Detection, pools: Pools, having: np.ndarray, named: np.ndarray) -> Detection:
    """Learn the list again with the `named` images put right, which matter as much as the rest.

    A measure, a template or an absence has nothing to learn, so only its threshold moves.
    """
    view = detection.view
    fixed = isinstance(detection.detector, Absence | Template)
    if fixed or view.scale in ("measure", "annotation"):
        known = np.isfinite(detection.scores)
        weights = np.where(np.isin(np.arange(len(having)), named), len(having), 1)
        threshold = best_threshold(detection.scores[known], having[known], weights[known])
        return detection.cut_at(threshold)
    members = detection.ranked(having)
    pool = pools.including(view.name, np.union1d(named, members[: MOST_IMAGES // 3]))
    start = pool.vectors[np.arange(len(pool.rows)), detection.regions[pool.rows]]
    labels, is_named = having[pool.rows], np.isin(pool.rows, named)
    counted = np.ones(len(labels))
    for image in np.flatnonzero(labels & ~detection.present[pool.rows]).tolist():
        start[image] = _telling_region(pool, image, unit(start[labels].mean(axis=0)), ~labels)
        # What is much like a missed image may have been missed too, so it counts for neither side.
        likeness = pool.best(start[image])[0]
        counted[~labels & (likeness > (1 + np.median(likeness[~labels])) / 2)] = 0
    kept = _carried(start, labels, is_named, detection.scores[pool.rows])
    labels = np.where(is_named, labels, kept)

    def merit(fitted: Prototype) -> float:
        listed, sure = pool.best(fitted.point)[0] > fitted.threshold, is_named | (counted > 0)
        return float((listed == labels)[is_named].mean()) + f1(listed[sure], labels[sure])

    weighings = (np.where(is_named, weight, counted) for weight in _WEIGHTS)
    return pools.run(max((teach(pool, labels, one, start) for one in weighings), key=merit))


def _telling_region(pool: Pool, image: int, members: np.ndarray, without: np.ndarray) -> np.ndarray:
    """The region of a missed image that is most like the members and least like the rest."""
    regions = pool.vectors[image]
    usual = np.median((pool.vectors @ regions.T).max(axis=1)[without], axis=0)
    return regions[np.argmax(regions @ members - usual)]


def _carried(
    vectors: np.ndarray, labels: np.ndarray, named: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """The labels, less the members that are more like the wrong images than like the surest."""
    right, wrong = named & labels, named & ~labels
    if not wrong.any():
        return labels
    right[np.argsort(np.where(labels, -scores, np.inf))[:_SURE]] = True
    direction = unit(vectors[right & labels].mean(axis=0)) - unit(vectors[wrong].mean(axis=0))
    return labels & (vectors @ direction > 0)


def _names(files: Files) -> tuple[str, ...]:
    listed = [files] if isinstance(files, str | os.PathLike) else files or ()
    return tuple(os.fspath(one) for one in listed)


def _rows(dataset: Dataset, names: Sequence[str]) -> np.ndarray:
    """The images with these paths, or ends of paths. A frame is named like "clip.mp4#t=12.040"."""
    paths = [
        item.path.replace(os.sep, "/") + ("" if item.time is None else f"#t={item.time:.3f}")
        for item in dataset.features.items
    ]
    rows = []
    for name in names:
        whole, end = Path(name).expanduser().absolute().as_posix(), name.replace(os.sep, "/")
        found = [row for row, path in enumerate(paths) if path in (whole, end)]
        found = found or [row for row, path in enumerate(paths) if path.endswith(f"/{end}")]
        if not found:
            raise InputError(
                f"{name} is not among the images; give its path as the result lists it"
            )
        if len({paths[row] for row in found}) > 1:
            raise InputError(f"{name} could be any of {len(found)} images; give more of its path")
        rows += found
    return np.array(rows, int)
