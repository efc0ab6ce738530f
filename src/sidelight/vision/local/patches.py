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


def patch_descriptors(record: dict[str, np.ndarray]) -> np.ndarray:
    """(rows * columns, d) vectors of unit length."""
    patches = record["patches"]
    return _unit(patches.reshape(-1, patches.shape[2]).astype(np.float32))


def image_descriptor(record: dict[str, np.ndarray]) -> np.ndarray:
    """(2d,): the embedding and the mean patch, the usual input of a linear probe."""
    embedding = _unit(record["embedding"].astype(np.float32))
    return np.concatenate([embedding, patch_descriptors(record).mean(axis=0)])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
