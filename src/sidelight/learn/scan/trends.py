"""How a pattern is spread over the groups, over time, and over the frame."""

import numpy as np

_PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)


def sharing(shares: np.ndarray, lows: np.ndarray, highs: np.ndarray, owner: int) -> np.ndarray:
    """The other groups that clearly have the pattern too, from (groups,) shares and intervals.

    They are a third of the way or more from the poorest group to the owner, beyond doubt above it;
    or they have as much as the owner.
    """
    poorest = shares.argmin()
    also = (shares - shares[poorest] >= (shares[owner] - shares[poorest]) / 3) & (
        lows > highs[poorest]
    )
    also |= shares >= shares[owner]
    also[owner] = False
    return np.flatnonzero(also)


def trend(shares: np.ndarray, cyclic: bool) -> str:
    """Name the course of a unique pattern's prevalence over ordered groups."""
    start, end, peak, low = shares[0], shares[-1], shares.max(), shares.min()
    high = shares - low > (peak - low) / 2
    if cyclic or np.count_nonzero(np.diff(high.astype(int), prepend=0) > 0) > 1:
        return "seasonal"
    if abs(end - start) < (peak - low) / 3:
        return "seasonal"
    return "new" if end > start else "fading"


def position(boxes: np.ndarray) -> str | None:
    """Name the place in the frame where nearly all of (m, 4) boxes sit, if there is one."""
    if len(boxes) < 5 or np.median((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)) > 0.25:
        return None
    x, y = middle = np.median((boxes[:, :2] + boxes[:, 2:]) / 2, axis=0)
    near = (boxes[:, :2] - 0.07 <= middle) & (middle <= boxes[:, 2:] + 0.07)
    return _PLACES[int(3 * y)][int(3 * x)] if near.all(axis=1).mean() >= 0.85 else None
