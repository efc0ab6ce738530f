"""Tamura texture (Tamura, Mori and Yamawaki, 1978): coarseness, contrast and directionality."""

import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue
from sidelight.vision.cues.planes import LEVELS, directions, gradient, grey, haar
from sidelight.vision.scene import Scene

STRONG = 48
"""The least |dx| + |dy| of Sobel's derivatives for a pixel's direction to count."""

_COARSENESS = np.linspace(0, 1, LEVELS)
_DOUBLED = np.array([wave(np.radians(10 * np.arange(72))) for wave in (np.cos, np.sin)])


def tamura_texture(scene: Scene) -> np.ndarray:
    """Coarseness, contrast and directionality, (n, 3), each from 0 to about 1."""
    return np.column_stack([_coarseness(scene), _contrast(scene), _directionality(scene)])


def _coarseness(scene: Scene) -> np.ndarray:
    """Mean over the pixels of the level at which neighbouring windows differ most.

    Tamura averages the window's side, 2^level; the level keeps fine textures apart as well.
    """
    return scene.regions.histogram(scene.shared(haar).strongest, LEVELS) @ _COARSENESS


def _contrast(scene: Scene) -> np.ndarray:
    """σ / kurtosis^¼ of the grey levels, which is σ² / μ₄^¼."""
    shares = scene.regions.histogram(scene.shared(grey), 256)
    contrasts = np.empty(len(shares))
    _contrasts(shares, contrasts)
    return contrasts / 64


def _directionality(scene: Scene) -> np.ndarray:
    """How tightly strong gradients gather at one orientation: |mean of exp(2iθ)|.

    This stands in for Tamura's spread about the histogram's peaks, whose number is unstable in a
    small region. A twentieth of the region is added to the count, so a flat one scores 0.
    """
    dx, dy = scene.shared(gradient)
    strong = (np.abs(dx) + np.abs(dy) >= STRONG).view(np.uint8)
    shares = scene.regions.histogram(scene.shared(directions), 72, strong)
    return np.hypot(*_DOUBLED @ shares.T) / (shares.sum(axis=1) + 0.05)


@compiled(fastmath={"reassoc"})
def _contrasts(shares: np.ndarray, contrasts: np.ndarray) -> None:
    for region in range(len(shares)):
        mean = variance = fourth = 0.0
        for level in range(256):
            mean += shares[region, level] * level
        for level in range(256):
            square = (level - mean) * (level - mean)
            variance += shares[region, level] * square
            fourth += shares[region, level] * square * square
        contrasts[region] = variance / max(fourth**0.25, 1e-6)


CUE = Cue("tamura", "texture", "region", tamura_texture)
