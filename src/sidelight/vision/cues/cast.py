"""Colour cast: the colour of what ought to be white or grey.

The mean colour says more about the subject than about the light. Here four witnesses each estimate
the cast, as the logarithm of a gain on each channel. Any one is fooled by some scenes, such as a
sunset or a blue sky, so each has a capped vote and only agreement gives an extreme value.

The witnesses are the brightest pixels, how much of each channel is clipped, the commonest colour
of edges, and the commonest colour of pale surfaces.
"""

from functools import cache

import cv2
import numpy as np

from sidelight.jit import compiled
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

_UNIT_AXES = AXES / np.linalg.norm(AXES, axis=1, keepdims=True)


def colour_cast(scene: Scene) -> np.ndarray:
    """The witnesses' mean vote along each of four colour axes, from -1 to 1."""
    image = scene.shared(thumbnail)
    colours = _by_channel(image)
    contrasts = np.abs(_by_channel(cv2.Laplacian(image, cv2.CV_16S))) + 1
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
    return np.tanh(_UNIT_AXES @ np.transpose(witnesses) / FULL_VOTE).mean(axis=1)


def _by_channel(image: np.ndarray) -> np.ndarray:
    return np.array(cv2.split(image), np.float32).reshape(3, -1)


def _commonest_hue(
    colours: np.ndarray, weights: np.ndarray, blur: float, spread: float
) -> tuple[float, float, float]:
    """The mode of log(R/G), log(B/G) over `colours` (3, n), as three log gains.

    A Gaussian prior of width `spread` favours grey. The mode is soft, a mean under the density's
    fourth power, so that it does not jump between two peaks of nearly one height.
    """
    counts = np.zeros((2 * REACH + 1, 2 * REACH + 1))
    _count_hues(np.rint(64 * np.log(colours[::2] / colours[1])), weights, counts)
    red, blue = _soft_mode(cv2.GaussianBlur(counts, (0, 0), 64 * blur), _prior(spread))
    return red / 64, 0, blue / 64


@cache
def _prior(spread: float) -> np.ndarray:
    u, v = np.ogrid[-REACH : REACH + 1, -REACH : REACH + 1]
    return np.exp((u * v - u * u - v * v) / (2 * (64 * spread) ** 2))


@compiled()
def _count_hues(steps: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(weights)):
        red, blue = int(steps[0, i]), int(steps[1, i])
        if max(abs(red), abs(blue)) <= REACH:
            counts[np.uint64(red + REACH), np.uint64(blue + REACH)] += weights[i]


@compiled(fastmath={"reassoc"})
def _soft_mode(density: np.ndarray, prior: np.ndarray) -> tuple[float, float]:
    total = red = blue = 0.0
    for u in range(2 * REACH + 1):
        for v in range(2 * REACH + 1):
            weight = (density[u, v] * prior[u, v]) ** 4
            total, red, blue = (
                total + weight,
                red + weight * (u - REACH),
                blue + weight * (v - REACH),
            )
    return red / (total + 1e-30 / 64), blue / (total + 1e-30 / 64)


CUE = Cue("cast", "colour cast", "image", colour_cast, MEASURES)
