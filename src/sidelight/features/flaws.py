"""Files that hold no usable picture of their own: unreadable, blank and repeated ones."""

from collections.abc import Iterator

import numpy as np

from sidelight.features.dataset import Dataset
from sidelight.learn.scan.detectors import Tail
from sidelight.learn.scan.view import View

UNREADABLE, BLANK, REPEATED = "unreadable", "blank", "repeated"

FLAWS = {
    UNREADABLE: "files that cannot be read",
    BLANK: "blank images",
    REPEATED: "the same picture, repeated",
}
"""The name of each flaw's view, and its description."""

_LEVELS = 12
"""Sensor noise and saving again move a thumbnail's pixels by fewer grey levels than this."""

_BATCH = 512


def flaw_detector(name: str) -> Tail:
    return Tail(name, 0.5, 0, 1)


def flaw_view(name: str, dataset: Dataset) -> View:
    """1 for each image that has the flaw, and else 0.

    The view of `UNREADABLE` goes on past the dataset's images, over its unreadable files.
    """
    if name == UNREADABLE:
        flags = np.repeat([False, True], [len(dataset.groups), len(dataset.unreadable)])
    elif name == BLANK:
        flags = _blank(dataset)
    else:
        flags = _repeated(dataset) & ~_blank(dataset)
    return View.of_images(name, "measure", flags[:, None].astype(np.float32))


def _blank(dataset: Dataset) -> np.ndarray:
    return dataset.likeness.spans < _LEVELS


def _repeated(dataset: Dataset) -> np.ndarray:
    """The copies that another matches pixel for pixel, so not crops, flips or shots of a burst."""
    thumbnails, copies = dataset.views.arrays["fingerprint"], dataset.units.copies
    repeated = np.zeros(len(copies), bool)
    several = np.flatnonzero(np.bincount(copies)[copies] > 1)
    sums = np.zeros(len(several), int)
    for batch in _batches(len(several)):
        sums[batch] = thumbnails[several[batch]][:, :24, :24].sum(axis=(1, 2, 3))
    # Like versions have like sums, so in that order each lies next to its twin.
    rows = several[np.lexsort((sums, copies[several]))]
    pairs = np.column_stack([rows[:-1], rows[1:]])[np.diff(copies[rows]) == 0]
    for batch in _batches(len(pairs)):
        gaps = np.ptp(thumbnails[pairs[batch]], axis=1).max(axis=(1, 2, 3))
        repeated[pairs[batch][gaps < 2 * _LEVELS]] = True
    return repeated


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH) for start in range(0, count, _BATCH))
