"""SLIC superpixels (Achanta et al., 2012): the pieces that regions are built from."""

from functools import lru_cache

import numpy as np

from sidelight.jit import compiled

ITERATIONS = 3
COMPACTNESS = 35.0
"""The colour difference that weighs as much as one grid step."""

_INVALID, _CLUSTER_0 = -1, -2
_BITS = 21  # hold a sum over a cluster, which has a few hundred pixels


def superpixels(colour: np.ndarray, step: int, valid: np.ndarray) -> tuple[np.ndarray, int]:
    """Split an image into connected patches of even colour, about `step` pixels across.

    Parameters
    ----------
    colour : (3, h, w) whole numbers from 0 to 1023 as float32, in a space where
        Euclidean distance follows perception.
    valid : (h, w) bool, the pixels to label.

    Returns
    -------
    labels : (h, w) int32 from 0 to n - 1, and n where a pixel is not valid.
    n : the number of superpixels.
    """
    height, width = valid.shape
    grid = _grid(height, width, step)
    clusters, centres = grid.copy(), np.empty((grid[-1, -1] + 1, 6), np.float32)
    distances, sums = np.empty((height, width), np.float32), np.empty((len(centres), 2), np.int64)
    for _ in range(ITERATIONS):
        _average(colour, clusters, sums, centres)
        _assign(colour, centres, step, np.float32((COMPACTNESS / step) ** 2), distances, clusters)
    # A border of invalid pixels saves checking for the image's edge.
    state = np.full((height + 2, width + 2), _INVALID, np.int32)
    inner, invalid = state[1:-1, 1:-1], ~valid
    np.subtract(_CLUSTER_0, clusters, out=inner)
    inner[invalid] = _INVALID
    queue, cluster_of = np.empty((2, state.size), np.uint32)
    count = _connect(state.ravel(), width + 2, centres, step * step // 5, queue, cluster_of)
    labels = inner.copy()
    labels[invalid] = count
    return labels, count


@lru_cache(maxsize=8)
def _grid(height: int, width: int, step: int) -> np.ndarray:
    """The clusters to start from, (h, w) int32."""
    rows, columns = max(1, round(height / step)), max(1, round(width / step))
    row = np.arange(height, dtype=np.int32) * rows // height
    column = np.arange(width, dtype=np.int32) * columns // width
    return row[:, None] * columns + column


@compiled()
def _average(
    colour: np.ndarray, clusters: np.ndarray, sums: np.ndarray, centres: np.ndarray
) -> None:
    """Each cluster's mean colour, row and column, and its size.

    Three sums share each word of `sums`, which makes a third as many additions.
    """
    sums.fill(0)
    height, width = clusters.shape
    for y in range(height):
        for x in range(width):
            own = np.uint32(clusters[y, x])
            c0, c1, c2 = int(colour[0, y, x]), int(colour[1, y, x]), int(colour[2, y, x])
            sums[own, 0] += c0 + (c1 << _BITS) + (c2 << 2 * _BITS)
            sums[own, 1] += y + (x << _BITS) + (1 << 2 * _BITS)
    for k in range(len(centres)):
        for c in range(6):
            centres[k, c] = sums[k, c // 3] >> c % 3 * _BITS & (1 << _BITS) - 1
        for c in range(5):
            centres[k, c] /= max(centres[k, 5], np.float32(1))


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
    distances.fill(np.inf)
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
    state: np.ndarray,
    width: int,
    centres: np.ndarray,
    smallest: int,
    queue: np.ndarray,
    cluster_of: np.ndarray,
) -> int:
    """Label the connected parts of the clusters, and return how many there are.

    `state` is the flattened image. A pixel of cluster k holds `_CLUSTER_0` - k until it gets its
    label. A part under `smallest` pixels joins the labelled neighbour that is closest in colour.
    """
    count = 0
    for start in range(len(state)):
        unlabelled = state[start]
        if unlabelled >= _INVALID:
            continue
        k = _CLUSTER_0 - unlabelled
        state[start], queue[0] = count, start
        done, size = 0, 1
        while done < size:
            here = queue[np.uint64(done)]
            done += 1
            for move in (1, width, -1, -width):  # with no branch, since none could be predicted
                there = np.uint64(here + move)
                joins = state[there] == unlabelled
                state[there] += joins * (count - unlabelled)
                queue[np.uint64(size)] = there
                size += joins
        host, closest = count, np.inf
        for i in range(size if size < smallest else 0):
            for move in (1, width, -1, -width):
                label = state[np.uint64(queue[i] + move)]
                if 0 <= label < count and label != host:
                    distance = 0.0
                    for c in range(3):
                        distance += abs(centres[k, c] - centres[cluster_of[label], c])
                    if distance < closest:
                        host, closest = label, distance
        if host == count:
            cluster_of[count] = k
            count += 1
        else:
            for i in range(size):
                state[queue[i]] = host
    return count
