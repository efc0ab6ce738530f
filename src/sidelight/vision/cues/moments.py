"""Grid colour moments (Stricker and Orengo, 1995): how colour is laid out within a region."""

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue
from sidelight.vision.scene import Scene

GRID = 3
SAMPLES = 32
"""A region's box is sampled on a lattice of between one and two times this many points a side."""

_WEIGHTS = np.tile([1.0, 2.0, 2.0], 3 * GRID * GRID)


def grid_moments(scene: Scene) -> np.ndarray:
    """Mean, deviation and skew of L, a and b in each cell of a 3 x 3 grid over the box, (n, 81).

    Only the region's own pixels count, and a cell with none takes the moments of the whole
    region. Skew is the cube root of the third central moment, halved because it is the noisiest.
    """
    regions = scene.regions
    lab = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2Lab)
    moments = np.empty((len(regions), GRID * GRID, 3, 3))
    sums = np.empty((GRID * GRID + 1, 3, 4), np.int64)
    _moments(lab, regions.parts, regions.members, regions.boxes, regions.sizes, sums, moments)
    moments[:, :, 2] = np.cbrt(moments[:, :, 2]) / 2
    return moments.reshape(len(regions), -1) * _WEIGHTS / (128 * GRID)


@compiled()
def _moments(
    lab: np.ndarray,
    parts: np.ndarray,
    members: np.ndarray,
    boxes: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
    moments: np.ndarray,
) -> None:
    """The mean less 128, the deviation and the third central moment, by region, cell and channel.

    `sums` is room for the powers 0 to 3 of each channel, in each cell and then in all.
    """
    for r in range(len(boxes)):
        sums.fill(0)
        for cell in range(GRID * GRID):
            rows = _lattice(boxes[r, 1], boxes[r, 3], sizes[r], cell // GRID)
            columns = _lattice(boxes[r, 0], boxes[r, 2], sizes[r], cell % GRID)
            n = l1 = l2 = l3 = a1 = a2 = a3 = b1 = b2 = b3 = np.int64(0)
            for row in range(rows[0], rows[1], rows[2]):
                for column in range(columns[0], columns[1], columns[2]):
                    y, x = np.uint64(row), np.uint64(column)
                    inside = np.int64(members[r, np.uint32(parts[y, x])])
                    v, a, b = inside * lab[y, x, 0], inside * lab[y, x, 1], inside * lab[y, x, 2]
                    n, l1, a1, b1 = n + inside, l1 + v, a1 + a, b1 + b
                    l2, a2, b2 = l2 + v * v, a2 + a * a, b2 + b * b
                    l3, a3, b3 = l3 + v * v * v, a3 + a * a * a, b3 + b * b * b
            for c, powers in enumerate(((n, l1, l2, l3), (n, a1, a2, a3), (n, b1, b2, b3))):
                for k in range(4):
                    sums[cell, c, k] = powers[k]
                    sums[-1, c, k] += powers[k]
        for cell in range(GRID * GRID):
            at = cell if sums[cell, 0, 0] else -1
            count = max(sums[at, 0, 0], 1)
            for c in range(3):
                mean, second = sums[at, c, 1] / count, sums[at, c, 2] / count
                moments[r, cell, 0, c] = mean - 128
                moments[r, cell, 1, c] = np.sqrt(max(second - mean * mean, 0))
                moments[r, cell, 2, c] = sums[at, c, 3] / count - mean * (
                    3 * second - 2 * mean * mean
                )


@compiled()
def _lattice(start: int, end: int, size: int, cell: int) -> tuple[int, int, int]:
    """Along one side of a region's box, the range of the points that lie in a cell."""
    extent = end - start
    # A thin region in a large box is read in full, since a lattice could miss it altogether.
    stride = max(min(extent, int(np.sqrt(size))) // SAMPLES, 1)
    first, stop = -(-cell * extent // GRID), -(-(cell + 1) * extent // GRID)
    return start + first + -first % stride, start + stop, stride


CUE = Cue("moments", "colour", "region", grid_moments)
