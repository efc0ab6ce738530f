"""Files that hold no usable picture of their own: unreadable, blank and repeated ones."""

from itertools import pairwise

import numpy as np

from sidelight.features.dataset import Dataset
from sidelight.learn.bags import in_blocks
from sidelight.learn.codes import partition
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
    thumbnails = dataset.views.arrays["fingerprint"]
    spreads = []
    for block in in_blocks(dataset.views.arrays["boxes"]):
        rows = np.asarray(thumbnails[block.start : block.stop])
        # Reducing over the rows first is many times faster than over both axes at once.
        spreads.append((rows.max(axis=1).max(axis=1) - rows.min(axis=1).min(axis=1)).max(axis=1))
    return np.concatenate(spreads) < _LEVELS


def _repeated(dataset: Dataset) -> np.ndarray:
    """The copies that another matches pixel for pixel, so not crops, flips or shots of a burst."""
    thumbnails, copies = dataset.views.arrays["fingerprint"], dataset.units.copies
    repeated = np.zeros(len(copies), bool)
    several = np.flatnonzero(np.bincount(copies)[copies] > 1)
    for some in partition(copies[several]):
        # Like versions have like sums, so in that order each lies next to its twin.
        rows = sorted(several[some], key=lambda row: int(thumbnails[row][:24, :24].sum()))
        for pair in pairwise(rows):
            one, other = (thumbnails[row].astype(np.int16) for row in pair)
            repeated[list(pair)] |= abs(one - other).max() < 2 * _LEVELS
    return repeated
