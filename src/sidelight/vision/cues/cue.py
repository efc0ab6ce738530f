"""What a cue is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sidelight.vision.scene import Scene


class Measure(NamedTuple):
    """One column of a whole-image cue.

    Attributes
    ----------
    low, high : words for an image in each tail, such as "blurred"; None if it means nothing.
    resolution : the smallest difference that a person would care about.
    fragile : whether one small mark can move it from one end to the other.
    """

    low: str | None
    high: str | None
    resolution: float
    fragile: bool = False


@dataclass(frozen=True)
class Cue:
    """One way to describe a region or an image, as a vector compared by Euclidean distance.

    Attributes
    ----------
    carrier : what it sees, in a word for the report, such as "colour" or "texture".
    compute : gives a row for each of the scene's regions, or one row if the scope is "image".
    measures : what each column of a whole-image cue means.
    version : part of the cache key; it changes whenever the values would. Stored patterns of
        another version are refused, so columns that are only added raise `describe.VERSION`.
    """

    name: str
    carrier: str
    scope: Literal["region", "image"]
    compute: Callable[[Scene], np.ndarray]
    measures: tuple[Measure, ...] = ()
    version: str = "1"

    @property
    def key(self) -> str:
        return f"{self.name}/{self.scope}/{self.version}"
