"""Colour auto-correlogram (Huang et al., 1997): whether each colour is solid or scattered."""

import numpy as np

from sidelight.jit import compiled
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
    _count_matches(bins.ravel(), bins.shape[1], matches.ravel())
    together = scene.regions.histogram(bins, COLOURS, matches) / (4 * len(DISTANCES))
    return together / (scene.shared(colour_shares) + RARE)


@compiled()
def _count_matches(bins: np.ndarray, width: int, matches: np.ndarray) -> None:
    """On the flattened image: down the columns all at once, then along each row."""
    for d in DISTANCES:
        for row in range(-1, len(bins) // width):
            start, offset = (0, d * width) if row < 0 else (row * width, d)
            count = (len(bins) if row < 0 else width) - offset
            for shift in (0, offset):
                for i in range(count):
                    same = bins[np.uint64(start + i)] == bins[np.uint64(start + i + offset)]
                    matches[np.uint64(start + i + shift)] += same


CUE = Cue("correlogram", "colour", "region", correlogram)
