"""The hand-made local cues. Each maps a `Grid` to (sites, d) float32 descriptors."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from sidelight.vision.local.colour_names import colour_names
from sidelight.vision.local.grid import Grid
from sidelight.vision.local.sift import fold

VERSION = 1
"""Part of the cache key and of saved models. Raise it whenever a descriptor or the grid changes."""


@dataclass(frozen=True)
class LocalCue:
    """How a cue is computed, and the size of its vocabulary."""

    describe: Callable[[Grid], np.ndarray]
    words: int


def _sift(grid: Grid) -> np.ndarray:
    return grid.intensity_sift


def _folded_sift(grid: Grid) -> np.ndarray:
    return fold(grid.intensity_sift)


def _opponent_sift(grid: Grid) -> np.ndarray:
    """SIFT on each opponent channel (van de Sande, Gevers and Snoek 2010)."""
    return grid.opponent_sift


def _folded_opponent_sift(grid: Grid) -> np.ndarray:
    return fold(grid.opponent_sift)


def _c_sift(grid: Grid) -> np.ndarray:
    """As opponent SIFT, with the colour channels divided by intensity to discount shading."""
    chroma = grid.opponent[1:] / (grid.opponent[0] + 0.02)
    return np.hstack([grid.intensity_sift, *map(grid.sift, chroma)])


def _colour_names(grid: Grid) -> np.ndarray:
    """The square root of the patch's mean probability of each name."""
    return np.sqrt(grid.means(colour_names(grid.pixels), reach=1.5))


def _colour_moments(grid: Grid) -> np.ndarray:
    """CIELAB mean and spread, at the site and around it, under a signed square root.

    The root spends more words on dull colours, where most pixels lie. Lightness counts half.
    """
    lab = cv2.cvtColor(grid.pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lab = lab * np.array([0.005, 0.01, 0.01], dtype=np.float32)
    powers = np.dstack([lab, lab * lab])
    parts = []
    for reach in (0.75, 2):
        mean, square = np.hsplit(grid.means(powers, reach), 2)
        parts += [mean, 2 * np.sqrt(np.maximum(square - mean * mean, 0))]
    moments = np.hstack(parts)
    return np.copysign(np.sqrt(np.abs(moments)), moments)


LOCAL_CUES = {
    "sift": LocalCue(_sift, 5000),
    "folded-sift": LocalCue(_folded_sift, 5000),
    "opponent-sift": LocalCue(_opponent_sift, 5000),
    "folded-opponent-sift": LocalCue(_folded_opponent_sift, 5000),
    "c-sift": LocalCue(_c_sift, 5000),
    "colour-names": LocalCue(_colour_names, 100),
    "colour-moments": LocalCue(_colour_moments, 2000),
}
DEEP = "deep"
CLASSIC = ("folded-opponent-sift", "folded-sift", "c-sift", "colour-moments")
PAPER = ("sift", "colour-names")
