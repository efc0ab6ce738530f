"""Edge direction histogram (Jain and Vailaya, 1996): which way a region's edges run."""

import cv2
import numpy as np

from sidelight.vision.cues.cue import Cue
from sidelight.vision.cues.planes import directions, gradient
from sidelight.vision.scene import Scene

THRESHOLDS = (80, 160)

_BLEND = sum(np.roll(np.eye(72), shift, axis=1) for shift in (-1, 0, 0, 1)) / 4


def edge_directions(scene: Scene) -> np.ndarray:
    """Square roots of the shares of Canny edge pixels in 72 directions and of the rest, (n, 73).

    Each direction is blended with its neighbours, since a small region has few edge pixels.
    """
    edges = np.minimum(cv2.Canny(*scene.shared(gradient), *THRESHOLDS), 1)
    shares = scene.regions.histogram(scene.shared(directions), 72, edges) @ _BLEND
    return np.sqrt(np.column_stack([shares, np.maximum(1 - shares.sum(axis=1), 0)]))


CUE = Cue("edges", "edges", "region", edge_directions)
