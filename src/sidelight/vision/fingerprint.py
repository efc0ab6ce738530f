"""The tiny picture by which copies of an image are recognised."""

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.resampling import by_area

SIDE = 48


def fingerprint(pixels: np.ndarray) -> np.ndarray:
    """Squash (h, w, 3) uint8 pixels to (48, 48, 6) uint8, for `sidelight.learn.copies.finder`.

    It is a thumbnail and not a hash, because two thumbnails can be laid over one another and
    compared after a shift, a crop or a turn, each of which scrambles a hash.

    The first three channels are RGB. The other three are the Haar wavelet details of the luma
    within each pixel (across, down and diagonal) plus 128. They double the resolution, which it
    takes to tell two forms apart by their entries.
    """
    pixels = np.ascontiguousarray(pixels)
    colour = by_area(pixels, (SIDE, SIDE))
    luma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    fine = by_area(luma, (2 * SIDE, 2 * SIDE))
    thumbnail = np.empty((SIDE, SIDE, 6), np.uint8)
    _interleave(colour, fine, thumbnail)
    return thumbnail


@compiled()
def _interleave(colour: np.ndarray, fine: np.ndarray, thumbnail: np.ndarray) -> None:
    for y in range(SIDE):
        for x in range(SIDE):
            a, b = np.int32(fine[2 * y, 2 * x]), np.int32(fine[2 * y, 2 * x + 1])
            c, d = np.int32(fine[2 * y + 1, 2 * x]), np.int32(fine[2 * y + 1, 2 * x + 1])
            for k, detail in enumerate((a - b + c - d, a + b - c - d, a - b - c + d)):
                thumbnail[y, x, k] = colour[y, x, k]
                thumbnail[y, x, 3 + k] = min(np.rint(detail / 4) + 128, 255)
