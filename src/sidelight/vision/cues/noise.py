"""Noise: the grain that is left in an image's smoothest parts."""

import cv2
import numpy as np

from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import full_grey
from sidelight.vision.scene import Scene

MEASURES = (Measure(None, "noisy", 0.3),)

BLOCK = 8
INVISIBLE = 1.5
"""Noise with a lower deviation, in grey levels, counts as none."""


def noise(scene: Scene) -> np.ndarray:
    """log2 of the noise's deviation over `INVISIBLE`, and at least 0.

    Immerkær's estimate (1996) is made in each block, and the block at the 2nd percentile speaks
    for the image, since texture only adds to it. Nearly black or white blocks, where noise is
    clipped, have no say.
    """
    luma = scene.shared(full_grey)
    rows, columns = (side // BLOCK for side in luma.shape)
    luma = luma[: rows * BLOCK, : columns * BLOCK]
    second = np.array([1, -2, 1], np.float32)
    residual = cv2.convertScaleAbs(cv2.sepFilter2D(luma, cv2.CV_16S, second, second))
    level, grain = (
        cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA)
        for plane in (luma, residual)
    )
    grain = grain[(level > 16) & (level < 240)]
    deviation = np.sort(grain)[grain.size // 50] * np.sqrt(np.pi / 2) / 6 if grain.size else 0
    return np.log2([max(deviation / INVISIBLE, 1)])


CUE = Cue("noise", "noise", "image", noise, MEASURES)
