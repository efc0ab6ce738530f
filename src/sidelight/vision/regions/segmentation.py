"""Choose an image's regions: superpixels, merged into a tree, of which a few nodes are kept.

The D2C2 paper segments "by colour and texture coherence" and names no method. One partition
cannot hold both a sky and a logo, so the regions here are nested and of several sizes.
"""

import math
from functools import cache

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.regions.hierarchy import Tree, neighbours, ward_tree
from sidelight.vision.regions.label_sums import bounds_by_label
from sidelight.vision.regions.masks import Regions
from sidelight.vision.regions.superpixels import superpixels

STEP = 8
"""Width of a superpixel, in pixels."""

COLOUR_WEIGHTS = (1, 2, 2)
TEXTURE_WEIGHTS = (5, 20, 20)
"""For 8-bit L, a and b. Fine detail in colour is rare in nature, and common in overlaid text."""

DEEP_WEIGHT = 6.0
DEEP_DIMENSIONS = 28

LARGE_SHARE = 0.4
"""The share of the regions that are the image's main parts. The rest are small and stand out."""

SMALL_AREA = 0.04
"""The largest share of the image that a small region covers."""

SAME_REGION = 0.6
"""A node that covers this share of one that holds it is the same region over again."""

DESCENT = 4
"""How many levels below a node its cleaner version is looked for."""

_LOOKS = len(COLOUR_WEIGHTS + TEXTURE_WEIGHTS)
_LEAST_COVARIANCE = 16 * np.eye(_LOOKS)


def segment(
    pixels: np.ndarray, valid: np.ndarray, count: int, patches: np.ndarray | None = None
) -> Regions:
    """Find up to `count` regions, the image's main parts first. Together they cover `valid`.

    Parameters
    ----------
    pixels : (h, w, 3) uint8 RGB.
    valid : (h, w) bool, the pixels that may belong to a region.
    patches : (rows, columns, d) deep features on a grid over the whole image, if any.
    """
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
    colour = np.array(cv2.split(cv2.GaussianBlur(lab, (3, 3), 0.7)), np.float32)
    colour *= np.array(COLOUR_WEIGHTS, np.float32)[:, None, None]
    step = min(max(math.isqrt(valid.size) // 16, 2), STEP)
    labels, leaves = superpixels(colour, step, valid)

    boxes, sizes = (column[:leaves] for column in bounds_by_label(labels, leaves + 1))
    # A median keeps the edges between objects, so what it removes is grain and thin strokes.
    roughness = cv2.blur(cv2.absdiff(lab, cv2.medianBlur(lab, 5)), (5, 5))
    sums = np.zeros((leaves + 1, 6), np.int64)
    _add_looks(labels.ravel(), lab.ravel(), roughness.ravel(), sums)
    looks = sums[:leaves] / sizes[:, None] * (*COLOUR_WEIGHTS, *TEXTURE_WEIGHTS)
    content = np.empty((leaves, 0))
    if patches is not None:
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 / labels.shape[::-1]
        content = DEEP_WEIGHT * _sample(patches, centres)

    tree = ward_tree(looks, content, sizes, neighbours(labels, leaves))
    return _regions_of(tree, _choose(tree, leaves, count), labels, leaves)


@compiled()
def _add_looks(
    labels: np.ndarray, lab: np.ndarray, roughness: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(labels)):
        label = np.uint32(labels[i])
        for c in range(3):
            sums[label, c] += lab[np.uint64(3 * i + c)]
            sums[label, 3 + c] += roughness[np.uint64(3 * i + c)]


@cache
def _projection(dimensions: int) -> np.ndarray:
    """A fixed random map to a few dimensions, which keeps distances roughly as they are."""
    signs = np.random.default_rng(0).choice([-1, 1], (dimensions, DEEP_DIMENSIONS))
    return (signs / np.sqrt(DEEP_DIMENSIONS)).astype(np.float32)


def _sample(patches: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Shortened unit patch features, interpolated at `points` (n, 2): x and y as fractions."""
    rows, columns, dimensions = patches.shape
    flat = patches.reshape(-1, dimensions)
    short = flat @ _projection(dimensions) / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-12)
    last = np.array([columns - 1, rows - 1])
    position = np.clip(points * (columns, rows) - 0.5, 0, last)
    low = position.astype(int)
    (x0, y0), (x1, y1) = low.T, np.minimum(low + 1, last).T
    across, down = (position - low).astype(np.float32).T[..., None]
    grid = short.reshape(rows, columns, -1)
    upper = grid[y0, x0] * (1 - across) + grid[y0, x1] * across
    lower = grid[y1, x0] * (1 - across) + grid[y1, x1] * across
    return upper * (1 - down) + lower * down


def _salience(tree: Tree, leaves: int) -> np.ndarray:
    """How much each node stands out, from the neighbour most like it and from the whole image."""
    mean, covariance = np.zeros(_LOOKS), _LEAST_COVARIANCE.copy()
    _add_spread(tree.means[:leaves], tree.sizes[:leaves], mean, covariance)
    precision = cv2.invert(covariance, flags=cv2.DECOMP_CHOLESKY)[1]
    salience = np.empty(len(tree.sizes), np.float32)
    _stand_out(tree.parents, tree.sizes, tree.costs, tree.means, mean, precision, salience)
    return salience


@compiled()
def _add_spread(
    looks: np.ndarray, sizes: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> None:
    """Add the mean and the covariance of the leaves' looks, weighted by their sizes."""
    total = 0.0
    for leaf in range(len(sizes)):
        total += sizes[leaf]
    for leaf in range(len(sizes)):
        for i in range(_LOOKS):
            mean[i] += sizes[leaf] / total * looks[leaf, i]
    for leaf in range(len(sizes)):
        for i in range(_LOOKS):
            weighted = sizes[leaf] / total * (looks[leaf, i] - mean[i])
            for j in range(_LOOKS):
                covariance[i, j] += weighted * (looks[leaf, j] - mean[j])


@compiled()
def _stand_out(
    parents: np.ndarray,
    sizes: np.ndarray,
    costs: np.ndarray,
    looks: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    salience: np.ndarray,
) -> None:
    for node in range(len(sizes)):
        size, parent_size = sizes[node], sizes[parents[node]]
        contrast = costs[node] * parent_size / (size * max(parent_size - size, 1))
        # The Mahalanobis distance from the image's mean is large for a look that it seldom has.
        rarity = 0.0
        for i in range(_LOOKS):
            along = 0.0
            for j in range(_LOOKS):
                along += precision[i, j] * (looks[node, j] - mean[j])
            rarity += along * (looks[node, i] - mean[i])
        salience[node] = contrast * np.sqrt(size) * (1 + rarity)


def _cleanest(tree: Tree) -> np.ndarray:
    """For each node, the cleanest node that is nearly the same: a sky without the wall it took in.

    A node is clean if merging it away costs many times what forming it did.
    """
    main_child, best = np.arange(len(tree.parents)), np.arange(len(tree.parents))
    _descend(tree.parents, tree.sizes, tree.costs, np.zeros(len(best)), main_child, best)
    return best


@compiled()
def _descend(
    parents: np.ndarray,
    sizes: np.ndarray,
    costs: np.ndarray,
    cleanness: np.ndarray,
    main_child: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill in the last three. A node's children come before it, so it has what it needs."""
    for node in range(len(parents)):
        parent, below = parents[node], node
        if parent < 0:
            continue
        cleanness[parent] = np.float64(costs[parent]) / costs[node]
        if 2 * sizes[node] > sizes[parent]:
            main_child[parent] = node
        for _ in range(DESCENT):
            below = main_child[below]
            same = sizes[below] >= np.float32(SAME_REGION) * sizes[node]
            if same and cleanness[below] > cleanness[best[node]]:
                best[node] = below


def _choose(tree: Tree, leaves: int, count: int) -> np.ndarray:
    """The nodes to keep: the costliest to merge away, then the small ones that stand out most."""
    roots = tree.parents < 0
    by_size = _descending(tree.sizes)
    costs = np.where(roots, np.float32(np.inf), tree.costs)
    large = _cleanest(tree)[by_size[_descending(costs[by_size])]]
    salience = _salience(tree, leaves)
    small = np.flatnonzero(tree.sizes <= SMALL_AREA * tree.sizes[roots].sum())
    small = small[_descending(salience[small])]
    chosen, blocked = np.empty(count, np.int64), np.zeros(len(roots), bool)
    taken = 0
    for order, quota in ((large, round(LARGE_SHARE * count)), (small, count), (large, count)):
        taken = _take(order, tree.parents, tree.sizes, blocked, chosen[:quota], taken)
    return chosen[:taken]


def _descending(values: np.ndarray) -> np.ndarray:
    """A stable argsort of float32 values of 0 or more, largest first.

    Their bits sort as they do, and with the index below them NumPy's vectorised sort will serve.
    """
    keys = np.arange(len(values)) - (values.view(np.int32).astype(np.int64) << 32)
    return np.sort(keys) & 2**32 - 1


@compiled()
def _take(
    order: np.ndarray,
    parents: np.ndarray,
    sizes: np.ndarray,
    blocked: np.ndarray,
    chosen: np.ndarray,
    taken: int,
) -> int:
    """Fill `chosen` from position `taken`, passing over nodes that nearly repeat a chosen one."""
    for node in order:
        if taken == len(chosen):
            break
        repeats = blocked[node]
        above = parents[node]
        while above >= 0 and parents[above] >= 0 and sizes[node] >= SAME_REGION * sizes[above]:
            for i in range(taken):
                repeats |= chosen[i] == above
            above = parents[above]
        if repeats:
            continue
        chosen[taken] = above = node
        taken += 1
        while above >= 0 and sizes[node] >= SAME_REGION * sizes[above]:
            blocked[above] = True
            above = parents[above]
    return taken


def _regions_of(tree: Tree, chosen: np.ndarray, labels: np.ndarray, leaves: int) -> Regions:
    """Turn nodes into regions. A pixel's part is the smallest chosen node that holds it."""
    count = len(chosen)
    part = np.full(len(tree.parents) + 1, count, np.int32)  # the last is for "in no region"
    members = np.zeros((count, count + 1), bool)
    _nest(tree.parents, chosen, part, members)
    part[leaves] = count
    return Regions(part.take(labels), members)


@compiled()
def _nest(parents: np.ndarray, chosen: np.ndarray, part: np.ndarray, members: np.ndarray) -> None:
    count = len(chosen)
    for region in range(count):
        part[chosen[region]] = region
    for node in range(len(parents) - 1, -1, -1):
        if part[node] == count:
            part[node] = part[parents[node]]
    for inner in range(count):
        region = inner
        while region < count:
            members[region, inner] = True
            region = part[parents[chosen[region]]]
