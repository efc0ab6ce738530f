"""Colour histogram: which colours a region has."""

import numpy as np

from sidelight.vision.cues.cue import Cue
from sidelight.vision.cues.planes import COLOURS, colour_bins
from sidelight.vision.scene import Scene


def colour_shares(scene: Scene) -> np.ndarray:
    """The share of each region in each HSV bin, (n, 166)."""
    return scene.regions.histogram(scene.shared(colour_bins), COLOURS)


def colour_histogram(scene: Scene) -> np.ndarray:
    """Square roots of the shares, (n, 166), so that Euclidean distance is Hellinger's."""
    return np.sqrt(scene.shared(colour_shares))


CUE = Cue("histogram", "colour", "region", colour_histogram)
