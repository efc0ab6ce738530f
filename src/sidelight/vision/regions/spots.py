"""Spots: the few patches that look like nothing else in their image.

Segmentation cannot isolate thin text or a scratch, but the backbone's patches on such a mark
stand apart from the rest. Its middle blocks are used, as they describe a patch more by its own
look and less by the scene around it than the last block does.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

PATCHES_PER_SPOT = 16
_REACH = 2
"""Patches this close may lie on the same mark, so their likeness does not count against it."""


def find_spots(
    layers: Sequence[np.ndarray], valid: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pick the `count` patches that are least like distant patches, oddest first.

    `layers` are (rows, columns, d) patch grids, and `valid` (h, w) is false in ignored areas.
    Returns vectors (count, d) int8 of length 127, and boxes (count, 4) in fractions of the frame
    that also take in the adjacent patches that resemble the spot.
    """
    rows, columns, _ = layers[0].shape
    patches = _unit(np.sum([_unit(layer.reshape(rows * columns, -1)) for layer in layers], axis=0))
    likeness = patches @ patches.T
    steps = _steps(rows, columns)
    elsewhere = np.sort(np.where(steps > _REACH, likeness, -1), axis=1)[:, -min(3, len(patches))]

    cover = cv2.resize(valid.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    usable = cover.ravel() >= 0.9 * cover.max()
    oddest = np.flatnonzero(usable)[np.argsort(elsewhere[usable], kind="stable")]
    chosen = np.resize(oddest, count)

    bar = elsewhere[chosen, None] + 0.4 * (1 - elsewhere[chosen, None])
    akin = usable & (steps[chosen] <= _REACH) & (likeness[chosen] > bar) | (steps[chosen] == 0)
    akin = akin.reshape(count, rows, columns)
    (x0, x1), (y0, y1) = _extent(akin.any(axis=1)), _extent(akin.any(axis=2))
    boxes = np.stack([x0, y0, x1, y1], axis=1).astype(np.float32)
    return np.rint(127 * patches[chosen]).astype(np.int8), boxes


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


@lru_cache(maxsize=16)
def _steps(rows: int, columns: int) -> np.ndarray:
    """King's moves between every two patches of a grid."""
    y, x = np.divmod(np.arange(rows * columns, dtype=np.int16), columns)
    return np.maximum(abs(y[:, None] - y), abs(x[:, None] - x))


def _extent(taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the true values of each row start and end, as fractions of its length."""
    length = taken.shape[1]
    return taken.argmax(axis=1) / length, 1 - taken[:, ::-1].argmax(axis=1) / length
