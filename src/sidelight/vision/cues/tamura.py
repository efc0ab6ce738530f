"""Tamura texture (Tamura, Mori and Yamawaki, 1978): coarseness, contrast and directionality."""

import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue
from sidelight.vision.cues.planes import LEVELS, directions, gradient, grey, haar_details
from sidelight.vision.scene import Scene

STRONG = 48
"""The least |dx| + |dy| of Sobel's derivatives for a pixel's direction to count."""


def tamura_texture(scene: Scene) -> np.ndarray:
    """Coarseness, contrast and directionality, (n, 3), each from 0 to about 1."""
    return np.column_stack([_coarseness(scene), _contrast(scene), _directionality(scene)])


def _coarseness(scene: Scene) -> np.ndarray:
    """Mean over the pixels of the level at which neighbouring windows differ most.

    Tamura averages the window's side, 2^level; the level keeps fine textures apart as well.
    """
    details = scene.shared(haar_details)
    best = np.empty(details.shape[:2], np.uint8)
    _strongest_level(details.reshape(-1, LEVELS, 3), best.ravel())
    return scene.regions.histogram(best, LEVELS) @ np.linspace(0, 1, LEVELS)


def _contrast(scene: Scene) -> np.ndarray:
    """σ / kurtosis^¼ of the grey levels, which is σ² / μ₄^¼."""
    shares = scene.regions.histogram(scene.shared(grey), 256)
    levels = np.arange(256.0)
    squares = (levels - (shares @ levels)[:, None]) ** 2
    variance, fourth = (shares * squares).sum(axis=1), (shares * squares * squares).sum(axis=1)
    return variance / np.maximum(fourth**0.25, 1e-6) / 64


def _directionality(scene: Scene) -> np.ndarray:
    """How tightly strong gradients gather at one orientation: |mean of exp(2iθ)|.

    This stands in for Tamura's spread about the histogram's peaks, whose number is unstable in a
    small region. A twentieth of the region is added to the count, so a flat one scores 0.
    """
    dx, dy = scene.shared(gradient)
    strong = (np.abs(dx) + np.abs(dy) >= STRONG).view(np.uint8)
    shares = scene.regions.histogram(scene.shared(directions), 72, strong)
    doubled = np.radians(10 * np.arange(72))
    resultant = np.hypot(shares @ np.cos(doubled), shares @ np.sin(doubled))
    return resultant / (shares.sum(axis=1) + 0.05)


@compiled()
def _strongest_level(details: np.ndarray, best: np.ndarray) -> None:
    """Ties go to the coarser level, so that a flat area is as coarse as can be."""
    for i in range(len(best)):
        strongest, choice = np.float32(0), 0
        for level in range(LEVELS):
            difference = max(details[i, level, 0], details[i, level, 1])
            choice = level if difference >= strongest else choice
            strongest = max(strongest, difference)
        best[i] = choice


CUE = Cue("tamura", "texture", "region", tamura_texture)
