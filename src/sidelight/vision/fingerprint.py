"""The tiny picture by which copies of an image are recognised."""

import cv2
import numpy as np

SIDE = 48


def fingerprint(pixels: np.ndarray) -> np.ndarray:
    """Squash (h, w, 3) uint8 pixels to (48, 48, 3) uint8, for `sidelight.learn.copies.finder`.

    It is a thumbnail and not a hash, because two thumbnails can be laid over one another and
    compared after a shift, a crop or a turn, each of which scrambles a hash.
    """
    return cv2.resize(np.ascontiguousarray(pixels), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
