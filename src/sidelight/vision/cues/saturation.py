"""Saturation, from monochrome to vivid."""

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import quantiles, thumbnail
from sidelight.vision.scene import Scene

MEASURES = (
    Measure("grey or faded in colour", "vivid in colour", 0.04),
    Measure("monochrome or tinted", None, 0.25, fragile=True),
)


def saturation(scene: Scene) -> np.ndarray:
    """The chroma (0 to 1) that 5% of the pixels exceed, and log2 of the variety of hues.

    Variety is the spread of the chroma that a quadratic in luma does not explain, so sepia is as
    monochrome as grey. It levels off at 2 grey levels, which is what JPEG's rounding leaves.
    """
    image = scene.shared(thumbnail)
    red, green, blue = cv2.split(image)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    planes = cv2.cvtColor(image[::2, ::2], cv2.COLOR_RGB2YCrCb).reshape(-1, 3)
    variety = _unexplained(planes, np.zeros((5, 5)))
    return np.array([quantiles(chroma, (0.95,))[0] / 255, np.log2(max(variety / 2, 1))])


@compiled()
def _unexplained(planes: np.ndarray, products: np.ndarray) -> float:
    """The root mean square of the residuals of Cr and Cb on 1, Y and Y².

    Eliminating these three from the sums of `products` of all five leaves the squared residuals.
    """
    for pixel in range(len(planes)):
        luma = np.float64(planes[pixel, 0]) - planes[0, 0]
        terms = 1.0, luma, luma * luma, planes[pixel, 1] - 128.0, planes[pixel, 2] - 128.0
        for i in range(5):
            for j in range(5):
                products[i, j] += terms[i] * terms[j]
    for k in range(3):
        if products[k, k] > 1e-3:  # or else there are too few grey levels for this term
            for i in range(k + 1, 5):
                for j in range(k + 1, 5):
                    products[i, j] -= products[i, k] * products[k, j] / products[k, k]
    return np.sqrt(max(products[3, 3] + products[4, 4], 0) / (2 * len(planes)))


CUE = Cue("saturation", "saturation", "image", saturation, MEASURES)
