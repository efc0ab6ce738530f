"""SLIC superpixels (Achanta et al., 2012): the pieces that regions are built from."""

import numpy as np

from sidelight.jit import compiled

ITERATIONS = 3
COMPACTNESS = 35.0
"""The colour difference that weighs as much as one grid step."""


def superpixels(colour: np.ndarray, step: int, valid: np.ndarray) -> tuple[np.ndarray, int]:
    """Split an image into connected patches of even colour, about `step` pixels across.

    Parameters
    ----------
    colour : (3, h, w) float32, in a space where Euclidean distance follows perception.
    valid : (h, w) bool, the pixels to label.

    Returns
    -------
    labels : (h, w) int32 from 0 to n - 1, and n where a pixel is not valid.
    n : the number of superpixels.
    """
    height, width = valid.shape
    rows, columns = max(1, round(height / step)), max(1, round(width / step))
    row = np.arange(height, dtype=np.int32) * rows // height
    column = np.arange(width, dtype=np.int32) * columns // width
    clusters = row[:, None] * columns + column
    centres = np.empty((rows * columns, 6), np.float32)
    distances = np.empty((height, width), np.float32)
    for _ in range(ITERATIONS):
        centres.fill(0)
        _accumulate(colour, clusters, centres)
        centres[:, :5] /= np.maximum(centres[:, 5:], 1)
        distances.fill(np.inf)
        _assign(colour, centres, step, np.float32((COMPACTNESS / step) ** 2), distances, clusters)
    clusters[~valid] = -1
    labels = np.full((height, width), -1, np.int32)
    queue = np.empty((height * width, 2), np.int32)
    count = _connect(clusters, centres, step * step // 5, labels, queue, np.empty_like(queue[:, 0]))
    labels[~valid] = count
    return labels, count


@compiled()
def _accumulate(colour: np.ndarray, clusters: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel's colour, row, column and a count of one to its cluster."""
    for y in range(clusters.shape[0]):
        for x in range(clusters.shape[1]):
            k = np.uint32(clusters[y, x])
            sums[k, 0] += colour[0, y, x]
            sums[k, 1] += colour[1, y, x]
            sums[k, 2] += colour[2, y, x]
            sums[k, 3] += np.float32(y)
            sums[k, 4] += np.float32(x)
            sums[k, 5] += np.float32(1)


@compiled()
def _assign(
    colour: np.ndarray,
    centres: np.ndarray,
    step: int,
    weight: np.float32,
    distances: np.ndarray,
    clusters: np.ndarray,
) -> None:
    """Give each pixel to the nearest centre within `step`, by |colour|² + weight · |position|²."""
    height, width = clusters.shape
    for k in range(len(centres)):
        if centres[k, 5] == 0:
            continue
        c0, c1, c2 = centres[k, 0], centres[k, 1], centres[k, 2]
        cy, cx = centres[k, 3], centres[k, 4]
        top, left = max(int(cy) + 1 - step, 0), max(int(cx) + 1 - step, 0)
        for y in range(top, min(top + 2 * step, height)):
            dy = np.float32(y) - cy
            for i in range(min(2 * step, width - left)):
                # An unsigned index needs no wrap-around check, which lets the loop be vectorised.
                x = np.uint64(left + i)
                d0, d1, d2 = colour[0, y, x] - c0, colour[1, y, x] - c1, colour[2, y, x] - c2
                dx = np.float32(np.int32(x)) - cx
                distance = d0 * d0 + d1 * d1 + d2 * d2 + weight * (dx * dx + dy * dy)
                best = distances[y, x]
                clusters[y, x] = np.int32(k) if distance < best else clusters[y, x]
                distances[y, x] = min(distance, best)


@compiled()
def _connect(
    clusters: np.ndarray,
    centres: np.ndarray,
    smallest: int,
    labels: np.ndarray,
    queue: np.ndarray,
    cluster_of: np.ndarray,
) -> int:
    """Label the connected parts of the clusters, and return how many there are.

    A part under `smallest` pixels joins the labelled neighbour that is closest in colour.
    """
    height, width = clusters.shape
    count = 0
    for row in range(height):
        for column in range(width):
            k = clusters[row, column]
            if k < 0 or labels[row, column] >= 0:
                continue
            labels[row, column] = count
            queue[0, 0], queue[0, 1] = row, column
            done, size = 0, 1
            while done < size:
                y, x = np.int64(queue[done, 0]), np.int64(queue[done, 1])
                done += 1
                for v, u in ((y, x + 1), (y + 1, x), (y, x - 1), (y - 1, x)):
                    if v < 0 or u < 0 or v >= height or u >= width:
                        continue
                    if clusters[v, u] == k and labels[v, u] < 0:
                        labels[v, u] = count
                        queue[size, 0], queue[size, 1] = v, u
                        size += 1
            host, closest = count, np.inf
            for i in range(size if size < smallest else 0):
                y, x = np.int64(queue[i, 0]), np.int64(queue[i, 1])
                for v, u in ((y, x + 1), (y + 1, x), (y, x - 1), (y - 1, x)):
                    if v < 0 or u < 0 or v >= height or u >= width or not 0 <= labels[v, u] < count:
                        continue
                    other, distance = cluster_of[labels[v, u]], 0.0
                    for c in range(3):
                        distance += abs(centres[k, c] - centres[other, c])
                    if distance < closest:
                        host, closest = labels[v, u], distance
            if host == count:
                cluster_of[count] = k
                count += 1
            else:
                for i in range(size):
                    labels[queue[i, 0], queue[i, 1]] = host
    return count
