"""The tiny picture by which copies of an image are recognised."""

import cv2
import numpy as np

SIDE = 48
_HAAR = np.array([[1, 1, 1], [-1, 1, -1], [1, -1, -1], [-1, -1, 1]]) / 4


def fingerprint(pixels: np.ndarray) -> np.ndarray:
    """Squash (h, w, 3) uint8 pixels to (48, 48, 6) uint8, for `sidelight.learn.copies.finder`.

    It is a thumbnail and not a hash, because two thumbnails can be laid over one another and
    compared after a shift, a crop or a turn, each of which scrambles a hash.

    The first three channels are RGB. The other three are the Haar wavelet details of the luma
    within each pixel (across, down and diagonal) plus 128. They double the resolution, which it
    takes to tell two forms apart by their entries.
    """
    pixels = np.ascontiguousarray(pixels)
    colour = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    luma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    fine = cv2.resize(luma, (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_AREA)
    quarters = fine.reshape(SIDE, 2, SIDE, 2).swapaxes(1, 2).reshape(SIDE, SIDE, 4)
    details = np.clip(np.rint(quarters @ _HAAR) + 128, 0, 255).astype(np.uint8)
    return np.concatenate([colour, details], axis=2)
