"""Choosing an encoder's settings by coordinate ascent on a validation score."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sidelight.execution.runtime import Progress
from sidelight.learn.portmanteau.pyramid import PYRAMIDS

Coordinate = int | str
"""What the search may change: a cue's weight, by its index, or a `Setting` field, by its name."""

_MOST_DOUBLINGS = 3
_PYRAMID_GAIN = 0.005  # Less is noise, and not worth a histogram several times as long.


class Setting(NamedTuple):
    """A pyramid's name, each cue's weight (they sum to 1), and `Portmanteau`'s β and softness."""

    pyramid: str
    alpha: tuple[float, ...]
    beta: float
    softness: float


def best_setting(
    start: Setting,
    coordinates: Sequence[Coordinate],
    merit: Callable[[Setting], float],
    progress: Progress,
) -> Setting:
    """Improve one coordinate at a time, beginning with "pyramid" if that is one of them."""
    numeric = [coordinate for coordinate in coordinates if coordinate != "pyramid"]
    if len(numeric) > 1:  # The best weights depend on β and on one another.
        numeric *= 2
    best, steps = start, len(numeric) + 1
    progress("Choosing settings", 0, steps)
    if "pyramid" in coordinates:
        finer = max((best._replace(pyramid=name) for name in PYRAMIDS), key=merit)
        best = finer if merit(finer) > merit(best) + _PYRAMID_GAIN else best
    for done, coordinate in enumerate(numeric, start=1):
        progress("Choosing settings", done, steps)
        best = _climb(best, coordinate, merit)
    progress("Choosing settings", steps, steps)
    return best


def normalised(weights: np.ndarray) -> tuple[float, ...]:
    return tuple((weights / weights.sum()).tolist())


def _climb(start: Setting, coordinate: Coordinate, merit: Callable[[Setting], float]) -> Setting:
    """Double a coordinate for as long as that helps; or else halve it."""
    for factor in (2.0, 0.5):
        best = start
        for _ in range(_MOST_DOUBLINGS):
            if isinstance(coordinate, str):
                moved = best._replace(**{coordinate: getattr(best, coordinate) * factor})
            else:
                scale = np.where(np.arange(len(best.alpha)) == coordinate, factor, 1)
                moved = best._replace(alpha=normalised(scale * best.alpha))
            if merit(best) >= merit(moved):
                break
            best = moved
        if best != start:
            break
    return best
