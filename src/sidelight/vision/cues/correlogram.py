"""Colour auto-correlogram (Huang et al., 1997): whether each colour is solid or scattered."""

import numpy as np

from sidelight.vision.cues.cue import Cue
from sidelight.vision.cues.histogram import colour_shares
from sidelight.vision.cues.planes import COLOURS, colour_bins
from sidelight.vision.scene import Scene

DISTANCES = (1, 3, 5, 7)
RARE = 0.05


def correlogram(scene: Scene) -> np.ndarray:
    """For each colour, the chance that a pixel near one of that colour has it too, (n, 166).

    Near means 1, 3, 5 or 7 pixels away along a row or column, in the region or not. The chance
    is damped by share / (share + 0.05), or a few stray pixels would count as much as the main
    colour.
    """
    bins = scene.shared(colour_bins)
    matches = np.zeros(bins.shape, np.uint8)
    for d in DISTANCES:
        same = (bins[d:] == bins[:-d]).view(np.uint8)
        matches[d:] += same
        matches[:-d] += same
        same = (bins[:, d:] == bins[:, :-d]).view(np.uint8)
        matches[:, d:] += same
        matches[:, :-d] += same
    together = scene.regions.histogram(bins, COLOURS, matches) / (4 * len(DISTANCES))
    return together / (scene.shared(colour_shares) + RARE)


CUE = Cue("correlogram", "colour", "region", correlogram)
