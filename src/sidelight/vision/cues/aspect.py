"""Aspect ratio of the upright image."""

import numpy as np

from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.scene import Scene

MEASURES = (
    Measure("tall", "wide", 0.05),
    Measure("nearly square", "elongated", 0.05),
)


def aspect(scene: Scene) -> np.ndarray:
    """log2 of width over height, and its magnitude."""
    ratio = np.log2(scene.picture.width / scene.picture.height)
    return np.array([ratio, abs(ratio)])


CUE = Cue("aspect", "aspect ratio", "image", aspect, MEASURES)
