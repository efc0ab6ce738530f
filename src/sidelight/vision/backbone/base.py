"""What every backbone offers, and how an image is fitted to a grid of patches."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

T = TypeVar("T")

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

_loaded: dict[str, Any] = {}
_loading = threading.RLock()


class Layers(NamedTuple):
    """What one pass through a network gives, all float32.

    Attributes
    ----------
    embedding : (d,) for the whole image: the class token, or else the mean of the patches.
    last : (rows, cols, d) final patch features.
    middle : the raw (rows, cols, d') states half and three quarters of the way through, which
        know less of objects and keep more of small marks.
    """

    embedding: np.ndarray
    last: np.ndarray
    middle: tuple[np.ndarray, ...]


class Backbone(ABC):
    """A network that sees the whole, uncropped image. Picklable and thread-safe.

    Attributes
    ----------
    key : changes whenever the features would.
    """

    key: str

    @abstractmethod
    def layers(self, pixels: np.ndarray, tokens: int = 256) -> Layers:
        """Features of (h, w, 3) uint8 pixels, on a grid of about `tokens` nearly square patches."""

    def embed(self, pixels: np.ndarray, tokens: int = 256) -> tuple[np.ndarray, np.ndarray]:
        """The (d,) embedding and the (rows, cols, d) final patch features."""
        return self.layers(pixels, tokens)[:2]

    def patches(self, pixels: np.ndarray, tokens: int = 256) -> np.ndarray:
        """The (rows, cols, d) float32 final patch features."""
        return self.layers(pixels, tokens).last


def middle_depths(depth: int) -> tuple[int, int]:
    """After how many of `depth` blocks the two middle layers are taken."""
    return max(1, depth // 2), max(1, 3 * depth // 4)


def patch_grid(height: int, width: int, tokens: int) -> tuple[int, int]:
    """Rows and columns of about `tokens` nearly square patches that cover an image."""
    short, long = sorted((height, width))
    across = max(1, round(math.sqrt(tokens * short / long)))
    along = max(1, round(tokens / across))
    return (across, along) if height <= width else (along, across)


def resize(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resample (h, w, 3) uint8 pixels: by area when shrinking, so that thin marks do not alias."""
    shrinking = height * width < pixels.shape[0] * pixels.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return cv2.resize(np.ascontiguousarray(pixels), (width, height), interpolation=method)


def load_once(key: str, load: Callable[[], T]) -> T:
    """Keep one copy of a model in each process, however often its backbone is unpickled."""
    if key not in _loaded:
        with _loading:
            if key not in _loaded:
                _loaded[key] = load()
    return _loaded[key]
