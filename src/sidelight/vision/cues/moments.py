"""Grid colour moments (Stricker and Orengo, 1995): how colour is laid out within a region."""

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue
from sidelight.vision.scene import Scene

GRID = 3
SAMPLES = 32
"""A region's box is sampled on a lattice of between one and two times this many points a side."""


def grid_moments(scene: Scene) -> np.ndarray:
    """Mean, deviation and skew of L, a and b in each cell of a 3 x 3 grid over the box, (n, 81).

    Only the region's own pixels count, and a cell with none takes the moments of the whole
    region. Skew is the cube root of the third central moment, halved because it is the noisiest.
    """
    regions = scene.regions
    lab = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2Lab)
    # A thin region in a large box is read in full, since a lattice could miss it altogether.
    extents = regions.boxes[:, 2:] - regions.boxes[:, :2]
    strides = np.maximum(np.minimum(extents, np.sqrt(regions.sizes)[:, None]) // SAMPLES, 1)
    sums = np.zeros((len(regions), GRID * GRID, 4, 3))
    _power_sums(lab, regions.parts, regions.members, regions.boxes, strides.astype(int), sums)
    sums = np.where(sums[:, :, :1] > 0, sums, sums.sum(axis=1, keepdims=True))
    mean, second, third = np.moveaxis(sums[:, :, 1:] / np.maximum(sums[:, :, :1], 1), 2, 0)
    deviation = np.sqrt(np.maximum(second - mean * mean, 0))
    skew = np.cbrt(third - mean * (3 * second - 2 * mean * mean))
    moments = np.stack([mean - 128, deviation, skew / 2], axis=2) * (1, 2, 2)
    return moments.reshape(len(regions), -1) / (128 * GRID)


@compiled()
def _power_sums(
    lab: np.ndarray,
    parts: np.ndarray,
    members: np.ndarray,
    boxes: np.ndarray,
    strides: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum the powers 0 to 3 of each channel, for each region and cell."""
    for r in range(len(boxes)):
        x0, y0, x1, y1 = boxes[r, 0], boxes[r, 1], boxes[r, 2], boxes[r, 3]
        for y in range(y0, y1, strides[r, 1]):
            row = (y - y0) * GRID // (y1 - y0)
            for x in range(x0, x1, strides[r, 0]):
                if members[r, parts[y, x]]:
                    cell = row * GRID + (x - x0) * GRID // (x1 - x0)
                    for channel in range(3):
                        value = np.float64(lab[y, x, channel])
                        sums[r, cell, 0, channel] += 1
                        sums[r, cell, 1, channel] += value
                        sums[r, cell, 2, channel] += value * value
                        sums[r, cell, 3, channel] += value * value * value


CUE = Cue("moments", "colour", "region", grid_moments)
