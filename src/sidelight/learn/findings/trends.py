"""How a pattern is spread over the groups, over time, and over the frame."""

import numpy as np

from sidelight.learn.findings.boxes import box_area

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


def trend(shares: np.ndarray, lows: np.ndarray, highs: np.ndarray, cyclic: bool) -> str | None:
    """Name the course of a pattern's prevalence over ordered groups, if it has a clear one.

    A group has a say only if its interval sets it apart from the richest or the poorest group.
    Only a cycle, such as the months, has seasons. Otherwise the pattern must rise once and stay,
    or fall once for good; a single rich group with doubtful ones beyond it may be a mere spike.
    """
    base, peak = highs.min(), lows.max()
    clear = np.flatnonzero((lows > base) | (highs < peak))
    if peak <= base:
        return None
    if cyclic:
        return "seasonal"
    rich = (lows > base)[clear] & ((highs >= peak) | (shares > (base + peak) / 3))[clear]
    if np.count_nonzero(np.diff(rich)) != 1:
        return None
    end = -1 if rich[-1] else 0
    if rich.sum() == 1 and clear[end] != range(len(shares))[end]:
        return None
    return "new" if rich[-1] else "fading"


def position(boxes: np.ndarray) -> str | None:
    """Name the place in the frame where nearly all of (m, 4) boxes sit, if there is one."""
    if len(boxes) < 5 or box_area(boxes) > 0.25:
        return None
    x, y = middle = np.median((boxes[:, :2] + boxes[:, 2:]) / 2, axis=0)
    near = (boxes[:, :2] - 0.07 <= middle) & (middle <= boxes[:, 2:] + 0.07)
    return _PLACES[int(3 * y)][int(3 * x)] if near.all(axis=1).mean() >= 0.85 else None
