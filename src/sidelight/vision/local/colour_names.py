"""How likely people are to give a colour each of the eleven basic English names.

The table is fitted to the public-domain xkcd colour survey that Matplotlib ships, since the
table that the Portmanteau paper used has no licence.
"""

from functools import cache

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

NAMES = (
    "black", "blue", "brown", "grey", "green", "orange", "pink", "purple", "red", "white", "yellow"
)  # fmt: skip
_LEVELS = 32
_BANDWIDTH = 14.0
"""Width of the Parzen window in CIELAB units. It is wide so that shades of one name differ."""


def colour_names(pixels: np.ndarray) -> np.ndarray:
    """Map (..., 3) uint8 sRGB to (..., 11) float32 probabilities, in the order of `NAMES`."""
    levels = (pixels // (256 // _LEVELS)).astype(np.uint16)
    index = (levels[..., 0] * _LEVELS + levels[..., 1]) * _LEVELS + levels[..., 2]
    return _table().take(index, axis=0)


@cache
def _table() -> np.ndarray:
    """A Parzen estimate of p(name | colour) in CIELAB, with every name equally likely."""
    colours, votes = _survey()
    steps = (np.arange(_LEVELS) + 0.5) / _LEVELS
    cube = np.stack(np.meshgrid(steps, steps, steps, indexing="ij"), axis=-1).reshape(-1, 3)
    votes /= votes.sum(axis=0)
    slabs = []
    for slab in np.split(_lab(cube), _LEVELS):
        nearness = softmax(cdist(slab, _lab(colours), "sqeuclidean") / (-2 * _BANDWIDTH**2), axis=1)
        slabs.append(nearness @ votes)
    table = np.concatenate(slabs) + 1e-12
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


def _survey() -> tuple[np.ndarray, np.ndarray]:
    """The surveyed colours (n, 3) that end in a basic name, and their votes (n, 11).

    "Greenish blue" gives a whole vote to blue and half a vote to green.
    """
    from matplotlib.colors import XKCD_COLORS, to_rgb

    colours, votes = [], []
    for label, colour in sorted(XKCD_COLORS.items()):
        *modifiers, head = label.removeprefix("xkcd:").replace("/", " ").split()
        if head in NAMES:
            hinted = [any(word.startswith(name[:5]) for word in modifiers) for name in NAMES]
            colours.append(to_rgb(colour))
            votes.append(0.5 * np.array(hinted) + (np.array(NAMES) == head))
    return np.array(colours), np.array(votes)


def _lab(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours[None].astype(np.float32), cv2.COLOR_RGB2Lab)[0]
