"""Choosing a few of many things to look at."""

import numpy as np


def spaced(ranked: np.ndarray, count: int, share: float = 1.0) -> np.ndarray:
    """Up to `count` entries, evenly spaced over the first `share` of a list, or as it takes."""
    reach = min(max(round(share * len(ranked)), count), len(ranked))
    return ranked[np.linspace(0, reach - 1, min(count, reach)).round().astype(int)]
