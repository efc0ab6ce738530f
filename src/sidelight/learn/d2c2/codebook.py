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
        the similarity between its regions and each word's exemplars.
    decay : an image's similarity is a mean over its regions, in which each counts so many times
        as much as the next more similar one. At 0, as in the paper, it is the greatest.
    """

    space: CueSpace
    exemplars: Bags
    shares: np.ndarray
    histogram: bool = False
    decay: float = 0.0

    @classmethod
    def of(
        cls,
        space: CueSpace,
        words: Sequence[np.ndarray],
        shares: np.ndarray | None = None,
        histogram: bool = False,
        decay: float = 0.0,
    ) -> "Codebook":
        """Gather words given as (exemplars, features) arrays; cues count equally by default."""
        shape = len(words), len(space.sizes)
        shares = np.broadcast_to(1 / shape[1] if shares is None else shares, shape)
        return cls(space, Bags.pack(words), shares.astype(np.float32), histogram, decay)

    def __len__(self) -> int:
        return len(self.exemplars)

    def encode(self, cues: Any) -> np.ndarray:
        """Describe each image by its response to each word: (images, words) float32."""
        return np.array([terms.sum(axis=0) for terms in self.terms(cues)], dtype=np.float32)

    def terms(self, cues: Any) -> Iterator[np.ndarray]:
        """For each image, what each region adds to its encoding: (regions, words)."""
        for responses in self._respond(cues):
            if self.histogram:
                yield responses / len(responses)
                continue
            weights, by_rank = np.empty_like(responses), self.decay ** np.arange(len(responses))
            order = np.argsort(-responses, axis=0)
            np.put_along_axis(weights, order, by_rank[:, None] / by_rank.sum(), axis=0)
            yield weights * responses

    def _respond(self, cues: Any) -> Iterator[np.ndarray]:
        """For each image, each region's response to each word."""
        checked = check_cues(cues, self.space.sizes)
        exemplars = self.exemplars.regions
        shares = self.shares[self.exemplars.owners]
        for block in in_blocks(any_cue(checked), _BLOCK_REGIONS):
            bags = self.space.pack(checked, block)
            if self.histogram:
                closest = nearest(bags.regions, exemplars)[0]
                responses = (closest[:, None] == np.arange(len(self))).astype(np.float32)
            else:
                similarity = self.space.similarity(bags.regions, exemplars, shares)
                responses = np.maximum.reduceat(similarity, self.exemplars.offsets[:-1], axis=1)
            yield from np.split(responses, bags.offsets[1:-1])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "cues": np.array([*self.space.sizes]),
            "sizes": np.array([*self.space.sizes.values()]),
            "scales": self.space.scales,
            "exemplars": self.exemplars.regions,
            "offsets": self.exemplars.offsets,
            "shares": self.shares,
            "histogram": np.array(self.histogram),
            "decay": np.array(self.decay),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Codebook":
        sizes = dict(zip(arrays["cues"].tolist(), arrays["sizes"].tolist(), strict=True))
        return cls(
            CueSpace(sizes, arrays["scales"]),
            Bags(arrays["exemplars"], arrays["offsets"]),
            arrays["shares"],
            bool(arrays["histogram"]),
            float(arrays.get("decay", 0)),
        )


def leaning_shares(leads: np.ndarray, cues: int) -> np.ndarray:
    """(words, cues): each word gives half its weight to its lead, by index, and spreads the rest.

    Words that lean on different cues are less redundant than words that weigh all cues alike.
    """
    return (np.eye(cues)[leads % cues] + 1 / cues) / 2
