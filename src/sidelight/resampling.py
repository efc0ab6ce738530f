"""Shrinking 8-bit pictures with the filters of Pillow and OpenCV, several times as fast.

Both libraries go along the rows a pixel at a time. A sum of whole rows can be vectorised, so here
the picture is transposed and its columns are summed as rows. The results are theirs, but that a
value half-way between two levels may round the other way.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from sidelight.jit import compiled


class _Taps(NamedTuple):
    """For each of n output lines, (n,) its first input line and (n, k) the weights from there."""

    starts: np.ndarray
    weights: np.ndarray


def bicubic(
    pixels: np.ndarray, size: tuple[int, int], box: tuple[float, float, float, float]
) -> np.ndarray:
    """Pillow's bicubic `resize` of (h, w) or (h, w, 3) uint8 pixels, to a (width, height).

    Rows are shrunk first and columns second, with 8 bits between.
    """
    height, width = pixels.shape[:2]
    across = _cubic_taps(width, size[0], box[0], box[2])
    down = _cubic_taps(height, size[1], box[1], box[3])
    narrow = _summed(cv2.transpose(pixels), across, np.uint8)
    return _summed(cv2.transpose(narrow), down, np.uint8)


def by_area(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """OpenCV's `INTER_AREA` to a (width, height). The cases that it does quickly are left to it."""
    height, width = pixels.shape[:2]
    enlarges = size[0] > width or size[1] > height
    in_blocks = width % size[0] == height % size[1] == 0
    if enlarges or in_blocks or pixels.dtype != np.uint8:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    low = _summed(pixels, _area_taps(height, size[1]), np.float32)
    return cv2.transpose(_summed(cv2.transpose(low), _area_taps(width, size[0]), np.uint8))


def _summed(lines: np.ndarray, taps: _Taps, dtype: type) -> np.ndarray:
    result: np.ndarray = np.empty((len(taps.starts), *lines.shape[1:]), dtype)
    flat = result.reshape(len(result), -1)
    half, sums = np.float32(0.5 * (dtype is np.uint8)), np.empty(flat.shape[1], np.float32)
    lines = np.ascontiguousarray(lines).reshape(len(lines), -1)
    lines.flags.writeable = False  # always, or Numba would compile a version for each
    _sum_lines(lines, *taps, half, sums, flat)
    return result


@compiled(fastmath={"nnan", "nsz"})
def _sum_lines(
    lines: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    half: np.float32,
    sums: np.ndarray,
    result: np.ndarray,
) -> None:
    """A weight past the last line is 0. `half` makes the cast to an integer `result` round."""
    for y in range(len(result)):
        sums.fill(half)
        for k in range(weights.shape[1]):
            weight = weights[y, k]
            if weight != 0:
                line = lines[starts[y] + k]
                for x in range(len(sums)):
                    sums[x] += weight * line[x]
        row = result[y]
        for x in range(len(sums)):
            row[x] = min(max(sums[x], np.float32(0)), np.float32(255))


@lru_cache(maxsize=512)
def _cubic_taps(length: int, count: int, start: float, stop: float) -> _Taps:
    step = (stop - start) / count
    scale = max(step, 1.0)
    centres = start + (np.arange(count) + 0.5) * step
    starts = np.maximum((centres - 2 * scale + 0.5).astype(int), 0)
    stops = np.minimum((centres + 2 * scale + 0.5).astype(int), length)
    lines = starts[:, None] + np.arange((stops - starts).max())
    x = np.abs((lines - centres[:, None] + 0.5) * (1 / scale))
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5)
    weights *= (x < 2) & (lines < stops[:, None])
    return _Taps(starts, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))


@lru_cache(maxsize=512)
def _area_taps(length: int, count: int) -> _Taps:
    edges = np.arange(count + 1)[:, None] * length  # in units of 1 / count of a line
    lines = edges[:-1] // count + np.arange(length // count + 2)
    shared = np.minimum(edges[1:], (lines + 1) * count) - np.maximum(edges[:-1], lines * count)
    return _Taps(lines[:, 0].copy(), (np.maximum(shared, 0) / length).astype(np.float32))
