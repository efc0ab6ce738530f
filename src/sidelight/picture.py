"""A decoded image: what `collection` hands to `vision` and `report`."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Picture:
    """An upright, uncropped sRGB image, shrunk to the size asked for and never enlarged.

    Attributes
    ----------
    pixels : (h, w, 3) uint8.
    width, height : size of the upright, full-size image.
    conversions : what was done to get here, such as "rotated" or "16-bit".
    regions : (n, h, w) bool, the user's own masks or boxes, if any.
    """

    pixels: np.ndarray
    width: int
    height: int
    conversions: tuple[str, ...] = ()
    regions: np.ndarray | None = None
