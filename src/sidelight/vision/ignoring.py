"""Keep the areas that the user wants ignored away from every cue, and out of every picture."""

from functools import lru_cache
from math import ceil, floor

import numpy as np

from sidelight.picture import Picture

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 as fractions of the frame."""

MARGIN = 3
"""Pixels added around an ignored box, since shrinking an image smears the box's content."""

_JPEG_BLOCK = 16
"""Compression spreads an edge across its block, whose side is at most this in the full image."""

COVER = (128, 128, 128)


def outside(boxes: tuple[Box, ...], shape: tuple[int, ...], margin: int = 0) -> np.ndarray:
    """The pixels (h, w) bool that no box touches."""
    height, width = shape[:2]
    valid = np.ones((height, width), bool)
    for x0, y0, x1, y1 in boxes:
        rows = slice(max(floor(y0 * height) - margin, 0), ceil(y1 * height) + margin)
        columns = slice(max(floor(x0 * width) - margin, 0), ceil(x1 * width) + margin)
        valid[rows, columns] = False
    return valid


def covered(picture: Picture, boxes: tuple[Box, ...]) -> np.ndarray:
    """The pixels (h, w) bool in which anything from inside the boxes can show."""
    scale = picture.pixels.shape[1] / picture.width
    return ~outside(boxes, picture.pixels.shape, MARGIN + ceil(_JPEG_BLOCK * scale))


def cover(picture: Picture, boxes: tuple[Box, ...]) -> np.ndarray:
    """The pixels for people or another model to see, with flat grey over the boxes."""
    if not boxes:
        return picture.pixels
    pixels = picture.pixels.copy()
    pixels[covered(picture, boxes)] = COVER
    return pixels


def paint_over(pixels: np.ndarray, boxes: tuple[Box, ...]) -> np.ndarray:
    """Replace what is in the boxes by a mirror image of what is around them.

    A flat fill would add sharp edges and a border, which the whole-image cues would measure.
    """
    targets, sources = _mirror(boxes, pixels.shape[:2])
    painted = pixels.reshape(-1, 3).copy()
    painted[targets] = painted[sources]
    return painted.reshape(pixels.shape)


@lru_cache(maxsize=16)
def _mirror(boxes: tuple[Box, ...], shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices of the ignored pixels, and of the valid pixel that each is copied from."""
    from scipy.ndimage import distance_transform_edt

    ignored = ~outside(boxes, shape, MARGIN)
    targets = np.array(np.nonzero(ignored))
    nearest = distance_transform_edt(ignored, return_distances=False, return_indices=True)
    nearest = nearest[:, ignored]
    mirrored = np.ravel_multi_index(tuple(2 * nearest - targets), shape, mode="clip")
    beside = np.ravel_multi_index(tuple(nearest), shape)
    return np.flatnonzero(ignored), np.where(ignored.ravel()[mirrored], beside, mirrored)
