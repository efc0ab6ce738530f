"""What one cue sees of a collection, and the space in which its vectors are compared."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from sidelight.learn.bags import BagList, Bags, in_blocks

Scale = Literal["measure", "annotation", "scene", "region", "spot"]
"""What vectors hold: measures of an image or its labels, its content, a region or a patch."""

_FITTED_REGIONS = 20_000
_KEPT_VALUES = 12_000_000


@dataclass(frozen=True, eq=False)
class View:
    """One cue's vectors for n images of R regions. A view of whole images has one region.

    Attributes
    ----------
    vectors : (n, R, d), possibly on disk.
    boxes, areas : (n, R, 4) and (n, R), as fractions of the frame; on disk only if n is large.
    """

    name: str
    scale: Scale
    vectors: BagList
    boxes: np.ndarray
    areas: np.ndarray
    _embedded: dict["Space", np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def of_images(cls, name: str, scale: Scale, vectors: np.ndarray) -> "View":
        """The view of (n, d) vectors that each describe a whole image."""
        frames = np.broadcast_to(np.array([0, 0, 1, 1], np.float32), (len(vectors), 1, 4))
        return cls(name, scale, vectors[:, None], frames, frames[..., 3])

    def embedded(self, space: "Space", rows: np.ndarray | slice) -> np.ndarray:
        """The vectors of some images in a space. A small view keeps those of its first space."""
        if not self._embedded and self.areas.size * space.projection.shape[1] <= _KEPT_VALUES:
            blocks = [self.vectors[block.start : block.stop] for block in in_blocks(self.vectors)]
            self._embedded[space] = np.concatenate([space.embed(np.asarray(b)) for b in blocks])
        if space in self._embedded:
            return self._embedded[space][rows]
        return space.embed(np.asarray(self.vectors[rows]))


@dataclass(frozen=True, eq=False)
class Space:
    """Maps a cue's vectors x to ``(x - mean) @ projection``, scaled to length 1 if `unit`.

    Regions that cover less than `smallest` of the frame are passed over.
    """

    mean: np.ndarray
    projection: np.ndarray
    unit: bool = False
    smallest: float = 0.0

    @classmethod
    def whiten(
        cls, bags: BagList, rows: np.ndarray, dimensions: int, damping: float, unit: bool
    ) -> "Space":
        """Give the principal directions of `bags[rows]` nearly equal variance.

        What is everywhere then counts for little and what is rare for much, which makes a
        region's neighbours those of an exemplar classifier. `damping` is added to each variance,
        in units of their mean, so that noise is not magnified; a large one leaves the vectors
        merely centred. `rows` must be in random order.
        """
        sample = Bags.pack(bags, np.sort(rows[: _FITTED_REGIONS // bags.shape[1]])).regions
        mean = sample.mean(axis=0)
        sample -= mean
        variances, directions = np.linalg.eigh((sample.T @ sample / len(sample)).astype(float))
        floor = damping * variances.mean() or 1.0
        variances, directions = variances[-dimensions:].clip(0), directions[:, -dimensions:]
        projection = directions / np.sqrt((variances + floor) * len(variances))
        return cls(mean, projection.astype(np.float32), unit)

    def handicap(self, areas: np.ndarray) -> np.ndarray:
        """What to take off the score of each region: more than any can make up, if it is small."""
        return np.where(areas < self.smallest, np.float32(4), np.float32(0))

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        """(..., d) vectors in this space, as float32."""
        flat = np.subtract(vectors, self.mean, dtype=np.float32).reshape(-1, len(self.mean))
        flat = flat @ self.projection
        if self.unit:
            flat /= np.sqrt(np.einsum("nd,nd->n", flat, flat))[:, None] + 1e-12
        return flat.reshape(*vectors.shape[:-1], -1)
