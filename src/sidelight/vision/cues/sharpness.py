"""Sharpness: blur, enlargement from a smaller picture, and sharpening."""

import cv2
import numpy as np

from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import full_grey
from sidelight.vision.ignoring import MARGIN, outside
from sidelight.vision.scene import Scene

MEASURES = (
    Measure("blurred", "unusually sharp", 0.25),
    Measure("blurred in one direction", None, 0.25),
)


def sharpness(scene: Scene) -> np.ndarray:
    """log2 of the finest detail over detail three times as coarse; and its least over x and y.

    Detail is the L4 norm of the second difference. The ratio cancels the scene's contrast, and the
    fourth power lets the strongest edges decide, so a sharp subject on a soft background is sharp.
    Each axis' ratio is taken after smoothing along the other, which removes most noise.
    """
    luma = scene.shared(full_grey)
    # Painting over an ignored area leaves a crease, which would pass for a sharp edge.
    valid = outside(scene.ignored, luma.shape, MARGIN + 2)
    ratios = [_detail_ratio(luma, valid), _detail_ratio(cv2.transpose(luma), valid.T)]
    return np.array([np.mean(ratios), min(ratios) - max(ratios)])


def _detail_ratio(luma: np.ndarray, valid: np.ndarray) -> float:
    """The ratio along the rows, on sums of three rows."""
    height = len(luma) // 3 * 3
    rows = (luma[0:height:3].astype(np.int16) + luma[1:height:3] + luma[2:height:3]).astype("f4")
    fine = cv2.filter2D(rows, -1, np.array([[1, -2, 1]], np.float32))
    coarse = cv2.filter2D(rows, -1, np.array([[1, 1, 1, -2, -2, -2, 1, 1, 1]], np.float32) / 3)
    mask = np.ascontiguousarray(valid[1:height:3]).view(np.uint8)
    norms = [cv2.norm(np.square(detail), cv2.NORM_L2, mask) + 1 for detail in (fine, coarse)]
    return np.log2(norms[0] / norms[1]) / 2


CUE = Cue("sharpness", "sharpness", "image", sharpness, MEASURES)
