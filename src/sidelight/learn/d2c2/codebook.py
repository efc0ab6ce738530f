"""Codebooks of region words, and the encoding of images by them (D2C2, section 2.4)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.learn.bags import Bags, in_blocks
from sidelight.learn.d2c2.cue_space import CueSpace, any_cue, check_cues
from sidelight.learn.kmeans import nearest

_BLOCK_REGIONS = 512


@dataclass(frozen=True)
class Codebook:
    """Words, each a bag of exemplar regions.

    Attributes
    ----------
    exemplars : one bag a word, in `space`. A k-means word has one exemplar, its centre.
    shares : (words, cues), the weight of each cue in a word's similarity; rows sum to 1.
    histogram : whether an image is encoded by counting each region's nearest word, rather than by
        the greatest similarity between its regions and each word's exemplars.
    """

    space: CueSpace
    exemplars: Bags
    shares: np.ndarray
    histogram: bool = False

    @classmethod
    def of(
        cls,
        space: CueSpace,
        words: Sequence[np.ndarray],
        shares: np.ndarray | None = None,
        histogram: bool = False,
    ) -> "Codebook":
        """Gather words given as (exemplars, features) arrays; cues count equally by default."""
        shape = len(words), len(space.sizes)
        shares = np.broadcast_to(1 / shape[1] if shares is None else shares, shape)
        return cls(space, Bags.pack(words), shares.astype(np.float32), histogram)

    def __len__(self) -> int:
        return len(self.exemplars)

    def encode(self, cues: Any) -> np.ndarray:
        """Describe each image by its response to each word: (images, words) float32."""
        rows = []
        for bags, responses in self._respond(cues):
            if self.histogram:
                rows.append(np.add.reduceat(responses, bags.offsets[:-1]) / bags.sizes[:, None])
            else:
                rows.append(np.maximum.reduceat(responses, bags.offsets[:-1]))
        return np.concatenate(rows, dtype=np.float32)

    def responses(self, cues: Any) -> np.ndarray:
        """Each region's response, (images, regions, words), for images with equally many."""
        return np.concatenate(
            [np.stack(np.split(part, bags.offsets[1:-1])) for bags, part in self._respond(cues)]
        )

    def _respond(self, cues: Any) -> Iterator[tuple[Bags, np.ndarray]]:
        checked = check_cues(cues, self.space.sizes)
        exemplars = self.exemplars.regions
        shares = self.shares[self.exemplars.owners]
        for block in in_blocks(any_cue(checked), _BLOCK_REGIONS):
            bags = self.space.pack(checked, block)
            if self.histogram:
                closest = nearest(bags.regions, exemplars)[0]
                yield bags, (closest[:, None] == np.arange(len(self))).astype(np.float32)
            else:
                similarity = self.space.similarity(bags.regions, exemplars, shares)
                yield bags, np.maximum.reduceat(similarity, self.exemplars.offsets[:-1], axis=1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "cues": np.array([*self.space.sizes]),
            "sizes": np.array([*self.space.sizes.values()]),
            "scales": self.space.scales,
            "exemplars": self.exemplars.regions,
            "offsets": self.exemplars.offsets,
            "shares": self.shares,
            "histogram": np.array(self.histogram),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Codebook":
        sizes = dict(zip(arrays["cues"].tolist(), arrays["sizes"].tolist(), strict=True))
        return cls(
            CueSpace(sizes, arrays["scales"]),
            Bags(arrays["exemplars"], arrays["offsets"]),
            arrays["shares"],
            bool(arrays["histogram"]),
        )
