"""What a cue is given to look at."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from sidelight.picture import Picture
from sidelight.vision.backbone.base import Layers
from sidelight.vision.ignoring import Box
from sidelight.vision.regions.masks import Regions

T = TypeVar("T")


@dataclass(frozen=True)
class Scene:
    """One image and its regions. Ignored areas are painted over in all of it.

    Attributes
    ----------
    pixels : (h, w, 3) uint8 RGB, at the working size.
    regions : on the same grid as `pixels`.
    picture : the image as decoded, which is larger, for cues that need fine detail.
    ignored : the boxes that were painted over.
    layers : the backbone's features, if the deep cue is on.
    """

    pixels: np.ndarray
    regions: Regions
    picture: Picture
    layers: Layers | None = None
    ignored: tuple[Box, ...] = ()
    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict, repr=False)

    def shared(self, function: Callable[["Scene"], T]) -> T:
        """``function(self)``, computed once however many cues ask for it."""
        if function not in self._shared:
            self._shared[function] = function(self)
        return self._shared[function]
