"""The images' stacked records, seen as one source of vectors for each cue."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sidelight.learn.scan.detector import Source
from sidelight.vision.cues import Cue, get_cue

DEEP, SPOTS = "cue.deep", "spots"


def cue_of(source: str) -> Cue:
    return get_cue("deep" if source == SPOTS else source.removeprefix("cue."))


@dataclass(frozen=True)
class Views:
    """A `Source` is named "spots", or "cue." and a cue's name.

    Attributes
    ----------
    arrays : each array of the records, stacked over the n images; see `Describer`.
    cues : those to search.
    spots : whether to search the deep cue's spots too.
    """

    arrays: Mapping[str, Any]
    cues: tuple[str, ...]
    spots: bool
    _made: dict[str, Source] = field(default_factory=dict, repr=False)

    def source(self, name: str) -> Source:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def searched(self) -> list[Source]:
        return [
            self.source(name) for name in [SPOTS] * self.spots + [f"cue.{cue}" for cue in self.cues]
        ]

    def scenes(self, rows: np.ndarray) -> np.ndarray | None:
        """What each of these images shows as a whole, as a centred unit vector."""
        if "embedding" not in self.arrays:
            return None
        scenes = np.asarray(self.arrays["embedding"])[rows].astype(np.float32)
        scenes -= scenes.mean(axis=0)
        return scenes / (np.linalg.norm(scenes, axis=1, keepdims=True) + 1e-12)

    def _make(self, name: str) -> Source:
        vectors = self.arrays[name]
        if name == SPOTS:
            boxes = np.asarray(self.arrays["spot_boxes"])
            return Source(name, "spot", vectors, boxes, (boxes[..., 2:] - boxes[..., :2]).prod(-1))
        if cue_of(name).scope == "image":
            frames = np.broadcast_to(np.array([0, 0, 1, 1], np.float32), (len(vectors), 1, 4))
            return Source(name, "image", vectors, frames, frames[..., 3])
        boxes, areas = (np.asarray(self.arrays[part]) for part in ("boxes", "areas"))
        return Source(name, "region", vectors, boxes, areas)
