"""The deep local cue: a backbone's patch features, small enough to cache as they are."""

import numpy as np

from sidelight.picture import Picture
from sidelight.vision.backbone import Backbone
from sidelight.vision.local.grid import DECODE_SIZE

_TOKENS = 256


class PatchExtractor:
    """Gives "patches", (rows, columns, d) int8 directions, and the whole image's "embedding"."""

    size = DECODE_SIZE

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.key = f"patches-1 {_TOKENS} {backbone.key}"

    def __call__(self, picture: Picture) -> dict[str, np.ndarray]:
        embedding, patches = self.backbone.embed(picture.pixels, _TOKENS)
        peaks = np.abs(patches).max(axis=2, keepdims=True) + 1e-12
        return {
            "patches": np.rint(patches * (127 / peaks)).astype(np.int8),
            "embedding": embedding.astype(np.float16),
        }
