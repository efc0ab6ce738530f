"""How much of the frame a pattern's boxes cover."""

import numpy as np

SMALL = 0.06
"""A mark's box covers less of the frame than this. Nine patches of 256 take 0.035."""


def box_area(boxes: np.ndarray) -> float:
    """The share of the frame that the typical one of (m, 4) boxes covers."""
    return float(np.median((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)))
