"""Exposure and contrast."""

import numpy as np

from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import grey, quantiles
from sidelight.vision.scene import Scene

MEASURES = (
    Measure("dark", "bright", 0.04),
    Measure(None, "washed out, with no true black", 0.04),
    Measure("dim, with no true white", None, 0.04),
)


def exposure(scene: Scene) -> np.ndarray:
    """Mean luma, and the levels of the darkest and brightest 0.2% of the pixels, from 0 to 1.

    Most photos reach nearly black and nearly white whatever they show, so the last two notice a
    change of exposure or contrast that the mean cannot tell from a change of subject.
    """
    luma = scene.shared(grey)
    return np.array([luma.mean(), *quantiles(luma, (0.002, 0.998))]) / 255


CUE = Cue("exposure", "exposure", "image", exposure, MEASURES)
