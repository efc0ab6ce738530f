"""Sums over the pixels that share a label."""

import numpy as np

from sidelight.jit import compiled


def sum_by_label(labels: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """Sum `values` (h, w) or (h, w, d) for each of `count` labels (h, w). Returns (count, d)."""
    if values.shape[:2] != labels.shape:
        raise ValueError(f"expected a value for each of {labels.shape} pixels; got {values.shape}")
    values = np.ascontiguousarray(values, np.float32).reshape(labels.size, -1)
    sums = np.zeros((count, values.shape[1]))
    _add_rows(labels.ravel(), values, sums)
    return sums


def histogram_by_label(
    labels: np.ndarray, count: int, bins: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Count `bins` (h, w) uint8 for each label. Returns (count, 256).

    `weights` (h, w) uint8 says how often each pixel counts.
    """
    if weights is None:
        weights = np.ones(labels.shape, np.uint8)
    if any(a.shape != labels.shape or a.dtype != np.uint8 for a in (bins, weights)):
        raise ValueError(f"bins and weights must be uint8 arrays of shape {labels.shape}")
    counts = np.zeros((count, 256), np.int32)
    _add_counts(labels.ravel(), bins.ravel(), weights.ravel(), counts)
    return counts


def bounds_by_label(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each label's box x0, y0, x1, y1 (count, 4), ends excluded, and its pixel count (count,)."""
    boxes = np.zeros((count, 4), np.int64)
    boxes[:, :2] = labels.shape[::-1]
    sizes = np.zeros(count, np.int64)
    _grow_boxes(labels, boxes, sizes)
    return boxes, sizes


@compiled()
def _add_rows(labels: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    start = 0
    for end in range(1, len(labels) + 1):
        if end == len(labels) or labels[end] != labels[start]:
            for column in range(values.shape[1]):
                total = 0.0
                for i in range(start, end):
                    total += values[np.uint64(i), column]
                sums[labels[start], column] += total
            start = end


@compiled()
def _add_counts(
    labels: np.ndarray, bins: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> None:
    for i in range(len(labels)):
        counts[np.uint32(labels[i]), bins[i]] += weights[i]


@compiled()
def _grow_boxes(labels: np.ndarray, boxes: np.ndarray, sizes: np.ndarray) -> None:
    height, width = labels.shape
    for y in range(height):
        row, start = labels[y], 0
        for end in range(1, width + 1):
            k = np.uint32(row[np.uint64(end - 1)])
            if end == width or row[np.uint64(end)] != k:
                boxes[k, 0], boxes[k, 1] = min(boxes[k, 0], start), min(boxes[k, 1], y)
                boxes[k, 2], boxes[k, 3] = max(boxes[k, 2], end), y + 1
                sizes[k] += end - start
                start = end
