"""The images' stacked records, seen as one `View` for each cue."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sidelight.features.annotations import PREFIX, Annotated, annotation_cue, for_search
from sidelight.learn.bags import in_blocks
from sidelight.learn.scan.view import Space, View
from sidelight.store.stack import derived
from sidelight.vision.cues import Cue, get_cue

DEEP, SPOTS, SCENES = "cue.deep", "spots", "embedding"

_CONTENT_DIMENSIONS = 128
_CONTENT_DAMPING = 10.0


def cue_of(view: str) -> Cue:
    if view.startswith(PREFIX):
        return annotation_cue(view)
    return get_cue("deep" if view in (SPOTS, SCENES) else view.removeprefix("cue."))


def arrays_of(view: str) -> tuple[str, ...]:
    """The arrays of the records that a view of spots, scenes or regions is made of."""
    return {SPOTS: (SPOTS, "spot_boxes"), SCENES: (SCENES,)}.get(view, (view, "boxes", "areas"))


@dataclass(frozen=True)
class Views:
    """A view is named after its array: `SPOTS`, `SCENES`, or "cue." and a cue's name.

    That of an annotated class is named "annotation." and the class.

    Attributes
    ----------
    arrays : each array of the records, stacked over the n images; see `Describer`.
    cues : those to search.
    own_regions : whether the user gave the regions. Nothing outside them is then searched.
    annotated : the images' annotations. Without any, every measure of every class is NaN.
    """

    arrays: Mapping[str, Any]
    cues: tuple[str, ...]
    own_regions: bool = False
    annotated: Annotated | None = None
    _made: dict[str, View] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> View:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    @property
    def deep(self) -> bool:
        """Whether the backbone's spots and scenes are searched."""
        return "deep" in self.cues and not self.own_regions

    def searched(self) -> list[View]:
        classes = self.annotated.tested if self.annotated else ()
        return [*self._of_pixels(), *(for_search(self[PREFIX + label]) for label in classes)]

    def _of_pixels(self) -> list[View]:
        return [
            self[name] for name in [SPOTS, SCENES] * self.deep + [f"cue.{c}" for c in self.cues]
        ]

    def embeddings(self, rows: np.ndarray) -> np.ndarray | None:
        """What each of these images shows as a whole, as a centred unit vector."""
        if SCENES not in self.arrays:
            return None
        vectors = self[SCENES].vectors[rows, 0].astype(np.float32)
        vectors -= vectors.mean(axis=0)
        return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)

    def content(self, rows: np.ndarray) -> np.ndarray:
        """(n, d) vectors of what the images show, on axes fitted to `rows`, in random order.

        They are the backbone's, or else each region cue's mean; failing both, d is 0.
        """
        parts = [
            _pooled(view)
            for view in self._of_pixels()
            if view.scale == ("scene" if self.deep else "region")
        ]
        if not parts:
            return np.empty((len(self.arrays["size"]), 0), np.float32)
        vectors = np.hstack([part / np.sqrt(part.var(axis=0).sum() + 1e-12) for part in parts])
        space = Space.whiten(vectors[:, None], rows, _CONTENT_DIMENSIONS, _CONTENT_DAMPING, True)
        return space.embed(vectors)

    def _make(self, name: str) -> View:
        if name.startswith(PREFIX):
            shape = len(self.arrays["size"]), len(cue_of(name).measures)
            unknown = View.of_images(name, "annotation", np.full(shape, np.nan, np.float32))
            return self.annotated.view(name) if self.annotated else unknown
        vectors = self.arrays[name]
        if name == SPOTS:
            boxes = self.arrays["spot_boxes"]
            areas = derived(boxes, lambda some: (some[..., 2:] - some[..., :2]).prod(-1))
            return View(name, "spot", vectors, boxes, areas)
        if name == SCENES:
            frames = View.of_images(name, "scene", np.empty((len(vectors), 0)))
            return replace(frames, vectors=derived(vectors, lambda some: some[:, None]))
        if cue_of(name).scope == "image":
            return View.of_images(name, "measure", np.asarray(vectors)[:, 0])
        return View(name, "region", vectors, self.arrays["boxes"], self.arrays["areas"])


def _pooled(view: View) -> np.ndarray:
    """(n, d) the mean of each image's regions, weighted by their areas."""
    areas = np.asarray(view.areas)
    weights = areas / areas.sum(axis=1, keepdims=True)
    blocks = (slice(block.start, block.stop) for block in in_blocks(view.vectors))
    return np.vstack(
        [(weights[b, None] @ np.asarray(view.vectors[b], np.float32))[:, 0] for b in blocks]
    )
