"""The annotations of one image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from sidelight.collection.keys.values import texts

if TYPE_CHECKING:
    from sidelight.collection.annotations.label_maps import LabelMap

OBJECT = "object"
"""The class of what is annotated without one."""


@lru_cache(4096)
def class_label(typed: str | float | None) -> str:
    """A class's name as it is shown, the same whichever format it came from."""
    name = " ".join((texts([typed])[0] or OBJECT).split())
    return f"class {name}" if name.isdecimal() else name


class Shape(NamedTuple):
    """One object. Its corners are NaN if only its class is known.

    Attributes
    ----------
    area : of its outline, or else of its box.
    """

    label: str
    x0: float = math.nan
    y0: float = math.nan
    x1: float = math.nan
    y1: float = math.nan
    area: float = math.nan

    @classmethod
    def of_box(cls, label: str, corners: Sequence[float]) -> Shape:
        """Raises `ValueError`, whose message says what is wrong with the box."""
        x0, y0, x1, y1 = corners
        area = (x1 - x0) * (y1 - y0)
        if not math.isfinite(area):
            raise ValueError("a corner of its box is not a number")
        if x1 < x0 or y1 < y0:
            raise ValueError("its box has a negative width or height")
        return cls(label, x0, y0, x1, y1, area)


@dataclass(frozen=True, slots=True)
class Annotations:
    """An image's objects, which may be none, or its label map. They refer to it upright.

    Attributes
    ----------
    frame : the image's width and height in the units of the shapes; None if those are its pixels.
    """

    shapes: tuple[Shape, ...] = ()
    frame: tuple[float, float] | None = None
    label_map: LabelMap | None = None


FRACTIONS = (1.0, 1.0)


def frame_of(width: object, height: object) -> tuple[float, float] | None:
    """The size that a file declares, if it is a usable one."""
    try:
        size = float(str(width)), float(str(height))
    except ValueError:
        return None
    return size if all(0 < side < math.inf for side in size) else None
