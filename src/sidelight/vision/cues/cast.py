"""Colour cast: the colour of what ought to be white or grey.

The mean colour says more about the subject than about the light. Here four witnesses each estimate
the cast, as the logarithm of a gain on each channel. Any one is fooled by some scenes, such as a
sunset or a blue sky, so each has a capped vote and only agreement gives an extreme value.

The witnesses are the brightest pixels, how much of each channel is clipped, the commonest colour
of edges, and the commonest colour of pale surfaces.
"""

import cv2
import numpy as np

from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import thumbnail
from sidelight.vision.scene import Scene

AXES = np.array([[1, 0, -1], [2, -1, -1], [-1, 2, -1], [-1, -1, 2]])
MEASURES = (
    Measure("with a cool cast", "with a warm cast", 0.15),
    Measure("with a cyan cast", "with a red cast", 0.15),
    Measure("with a magenta cast", "with a green cast", 0.15),
    Measure("with a yellow cast", "with a blue cast", 0.15),
)

FULL_VOTE = np.array([0.1, 1.0, 0.04, 0.1])
"""For each witness, the estimate at which its vote starts to level off."""

NEARLY_CLIPPED = 243
REACH = 32
"""Log ratios of channels are counted in steps of 1/64, up to this many either side of grey."""


def colour_cast(scene: Scene) -> np.ndarray:
    """The witnesses' mean vote along each of four colour axes, from -1 to 1."""
    image = scene.shared(thumbnail)
    planes = np.ascontiguousarray(image.transpose(2, 0, 1), np.float32)
    colours = planes.reshape(3, -1)
    contrasts = np.abs([cv2.Laplacian(plane, -1).ravel() for plane in planes]) + 1
    whiteness = colours.min(axis=0)
    clipped = np.maximum(colours - NEARLY_CLIPPED, 0) / (255 - NEARLY_CLIPPED)
    usable = 1 - clipped.max(axis=0)

    brightest = whiteness >= np.sort(whiteness)[-1 - len(whiteness) // 1000]
    pale = np.square(np.square(whiteness / 255)) * np.sqrt(contrasts[1])
    witnesses = [
        np.log(colours[:, brightest].mean(axis=1) + 1),
        np.log(clipped.mean(axis=1) + 0.002),
        _commonest_hue(contrasts, contrasts.min(axis=0) * usable, blur=0.03, spread=1.0),
        _commonest_hue(colours + 2, pale * usable, blur=0.02, spread=0.1),
    ]
    along = AXES / np.linalg.norm(AXES, axis=1, keepdims=True) @ np.transpose(witnesses)
    return np.tanh(along / FULL_VOTE).mean(axis=1)


def _commonest_hue(
    colours: np.ndarray, weights: np.ndarray, blur: float, spread: float
) -> np.ndarray:
    """The mode of log(R/G), log(B/G) over `colours` (3, n), as log gains (3,).

    A Gaussian prior of width `spread` favours grey. The mode is soft, a mean under the density's
    fourth power, so that it does not jump between two peaks of nearly one height.
    """
    side = 2 * REACH + 3
    steps = np.rint(64 * np.log(colours[::2] / colours[1])) + (REACH + 1)
    red, blue = np.clip(steps, 0, side - 1).astype(int)
    counts = np.bincount(red * side + blue, weights, side * side).reshape(side, side)
    density = cv2.GaussianBlur(counts[1:-1, 1:-1], (0, 0), 64 * blur)
    u, v = np.ogrid[-REACH : REACH + 1, -REACH : REACH + 1]
    density *= np.exp((u * v - u * u - v * v) / (2 * (64 * spread) ** 2))
    density = np.square(np.square(density))
    return np.array([(density * u).sum(), 0, (density * v).sum()]) / (64 * density.sum() + 1e-30)


CUE = Cue("cast", "colour cast", "image", colour_cast, MEASURES)
