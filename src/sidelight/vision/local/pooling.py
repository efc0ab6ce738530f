"""Triangular windows, evaluated only at the rows and columns that are wanted."""

import numpy as np

from sidelight.jit import compiled


@compiled(fastmath=True)
def pool(planes: np.ndarray, ys: np.ndarray, xs: np.ndarray, radius: int) -> np.ndarray:
    """Average (h, channels, w) float32 planes around each (y, x): (len(xs), len(ys), channels).

    The weights fall linearly to zero at ``radius`` pixels, and the border continues outwards.
    Both passes run down whole rows, which vectorises; hence the transposed result.
    """
    height, channels, width = planes.shape
    down = _pool_rows(planes.reshape(height, channels * width), ys, radius)
    turned = np.ascontiguousarray(down.reshape(len(ys) * channels, width).T)
    return _pool_rows(turned, xs, radius).reshape(len(xs), len(ys), channels)


@compiled(fastmath=True)
def _pool_rows(rows: np.ndarray, centres: np.ndarray, radius: int) -> np.ndarray:
    last = len(rows) - 1
    pooled = np.empty((len(centres), rows.shape[1]), dtype=np.float32)
    for i, centre in enumerate(centres):
        total, middle = pooled[i], rows[min(max(centre, 0), last)]
        weight = np.float32(1 / radius)
        for x in range(len(total)):
            total[x] = weight * middle[x]
        for offset in range(1, radius):
            above = rows[min(max(centre - offset, 0), last)]
            below = rows[min(max(centre + offset, 0), last)]
            weight = np.float32((radius - offset) / radius**2)
            for x in range(len(total)):
                total[x] += weight * (above[x] + below[x])
    return pooled
