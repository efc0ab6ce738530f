"""Saturation, from monochrome to vivid."""

import cv2
import numpy as np

from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import quantiles, thumbnail
from sidelight.vision.scene import Scene

MEASURES = (
    Measure("grey or faded in colour", "vivid in colour", 0.04),
    Measure("monochrome or tinted", None, 0.25),
)


def saturation(scene: Scene) -> np.ndarray:
    """The chroma (0 to 1) that 5% of the pixels exceed, and log2 of the variety of hues.

    Variety is the spread of the chroma that a quadratic in luma does not explain, so sepia is as
    monochrome as grey. It levels off at 2 grey levels, which is what JPEG's rounding leaves.
    """
    image = scene.shared(thumbnail)
    red, green, blue = cv2.split(image)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    planes = cv2.cvtColor(image[::2, ::2], cv2.COLOR_RGB2YCrCb).reshape(-1, 3) - 128.0
    basis = np.vander(planes[:, 0] / 128, 3)
    residual = planes[:, 1:] - basis @ np.linalg.lstsq(basis, planes[:, 1:])[0]
    variety = np.sqrt(np.mean(residual**2))
    return np.array([quantiles(chroma, (0.95,))[0] / 255, np.log2(max(variety / 2, 1))])


CUE = Cue("saturation", "saturation", "image", saturation, MEASURES)
