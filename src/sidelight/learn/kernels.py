"""Distances between histograms."""

import numpy as np

from sidelight.jit import compiled

_TINY = np.float32(1e-15)
_BLOCK_VALUES = 1 << 16


def chi2_distances(a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
    """Σ (a − b)² / (a + b) between the rows of (n, d) and (m, d): (n, m) float32.

    Values must not be negative. Without ``b``, half of the symmetric result is computed.
    """
    a = np.ascontiguousarray(a, dtype=np.float32)
    if b is not None:
        return _chi2(a, np.ascontiguousarray(b, dtype=np.float32), False)
    lower = np.tril(_chi2(a, a, True), -1)
    return lower + lower.T


@compiled(fastmath=True, error_model="numpy")
def _chi2(a: np.ndarray, b: np.ndarray, lower_only: bool) -> np.ndarray:
    distances = np.zeros((len(a), len(b)), dtype=np.float32)
    half = a.shape[1] // 2
    step = max(1, _BLOCK_VALUES // max(1, a.shape[1]))
    for start in range(0, len(b), step):  # A block of b stays in the processor's cache.
        for i in range(start if lower_only else 0, len(a)):
            left, right = a[i, :half], a[i, half:]
            for j in range(start, min(start + step, len(b))):
                other_left, other_right = b[j, :half], b[j, half:]
                total = np.float32(0)
                for k in range(half):  # Two fractions over one denominator halve the divisions.
                    gap, mass = left[k] - other_left[k], left[k] + other_left[k] + _TINY
                    gap2, mass2 = right[k] - other_right[k], right[k] + other_right[k] + _TINY
                    total += (gap * gap * mass2 + gap2 * gap2 * mass) / (mass * mass2)
                if len(right) > half:
                    gap = right[half] - other_right[half]
                    total += gap * gap / (right[half] + other_right[half] + _TINY)
                distances[i, j] = total
    return distances
