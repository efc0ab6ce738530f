"""Shortlist the pairs of thumbnails that may be copies, without comparing all pairs."""

import numpy as np
from scipy.linalg import eigh

from sidelight.learn.copies.alignment import LUMA, detail, grey, resample, smooth
from sidelight.learn.copies.reading import Map, Thumbnails

_DIMENSIONS = 48
_IMPRINT = 128
_LESSONS = 512  # jittered thumbnails from which the metric is learnt
_LEAF = 1024
_TREES = 8
_BATCH = 256


def sketches(pictures: Thumbnails, rng: np.random.Generator) -> np.ndarray:
    """Summarise the pictures as (m, 48) vectors that jitter and mirroring barely move.

    A sample is shifted, cropped, turned and brightened, and Fisher's discriminant keeps the
    directions in which different pictures differ most, relative to versions of one picture.
    """
    sample = pictures[np.sort(np.resize(rng.permutation(len(pictures)), _LESSONS))][..., :3]
    one, other = (_summaries(_jitter(sample, rng)) for _ in range(2))
    within = np.cov(one - other, rowvar=False)
    within += np.diag(0.1 * np.diag(within) + 1e-6)
    directions = eigh(np.cov(one + other, rowvar=False), within)[1][:, -_DIMENSIONS:]
    centre = one.mean(axis=0)
    return pictures.each(lambda b: [((_summaries(b) - centre) @ directions).astype(np.float32)])[0]


def imprints(pictures: Thumbnails, rng: np.random.Generator) -> np.ndarray:
    """Summarise the pictures as (m, 128) unit vectors of their detail, just where it lies.

    A random projection keeps the correlations. Unlike a sketch, it is blind to colour and light,
    and tells the forms of one template apart.
    """
    side = pictures.stack.shape[1]
    directions = rng.standard_normal((side * side, _IMPRINT), np.float32)

    def project(batch: np.ndarray) -> list[np.ndarray]:
        vectors = detail(grey(batch), side).reshape(len(batch), -1).astype(np.float32) @ directions
        return [vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1)]

    return pictures.each(project)[0]


def _jitter(thumbnails: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n, side = thumbnails.shape[:2]
    scales = rng.uniform(0.8, 0.96, (n, 1)) + rng.uniform(-0.02, 0.02, (n, 2))
    warps = np.zeros((n, 2, 3))
    warps[:, [0, 1], [0, 1]] = scales
    warps[:, [0, 1], [1, 0]] = rng.normal(0, 0.025, (n, 1)) * [1, -1]
    warps[:, :, 2] = rng.uniform(-1, 1, (n, 2)) * (1 - scales)
    margin = 3
    planes = np.moveaxis(thumbnails, 3, 1).reshape(-1, side, side)
    planes = np.pad(planes, ((0, 0), (margin, margin), (margin, margin)), mode="edge")
    planes = (planes.astype(np.int16) - 128).astype(np.int8)
    moved = resample(planes, np.arange(3 * n), np.repeat(warps, 3, axis=0))[0] + 128
    moved = moved[:, margin:-margin, margin:-margin].reshape(n, 3, side, side)
    gains = rng.uniform(0.8, 1.2, (n, 1, 1, 1)) * rng.normal(1, 0.015, (n, 3, 1, 1))
    lit = moved * gains.astype(np.float32)
    lit += rng.normal(0, 5, (n, 1, 1, 1)).astype(np.float32)
    return np.moveaxis(np.clip(lit, 0, 255, out=lit), 1, 3)


def _summaries(thumbnails: np.ndarray) -> np.ndarray:
    """Tone, colour and oriented contrast at two scales, pooled over a soft 4 x 3 grid."""
    planes = np.ascontiguousarray(np.moveaxis(thumbnails, 3, 1)[:, :3], np.float32)
    colour, luma = smooth(planes, 16, 0.5), np.einsum("ncij,c->nij", planes, LUMA)
    luma -= luma.mean(axis=(1, 2), keepdims=True)
    luma /= luma.std(axis=(1, 2), keepdims=True) + 2
    red, green, blue = np.moveaxis(colour / (colour.mean(axis=1, keepdims=True) + 30), 1, 0)
    tone = smooth(luma, 16, 0.5)
    even = [tone, np.abs(tone), red - green, np.abs(red - green), blue - green]
    even += [np.abs(blue - green), tone * (red - green), tone * (blue - green)]
    odd = []
    for plane in (tone, smooth(luma, 24, 0.5)):
        dy, dx = np.gradient(plane, axis=(1, 2))
        size = np.sqrt(dx * dx + dy * dy) + 0.05
        even += [dy / size, (dx * dx - dy * dy) / size**1.5, np.sqrt(size)]
        odd += [dx / size, dx * dy / size**1.5]
    grids = np.stack([smooth(plane, 4, 0.6) for plane in even + odd], axis=1)
    mirrored = grids[..., ::-1].copy()
    mirrored[:, len(even) :] *= -1
    alike, opposed = (grids + mirrored)[..., :2], (grids - mirrored)[..., :2].sum(axis=3)
    parts = [alike, np.abs(opposed)]
    return np.concatenate([part.reshape(len(grids), -1) for part in parts], axis=1)


def near_pairs(
    vectors: np.ndarray, count: int, rng: np.random.Generator, map: Map = map
) -> np.ndarray:
    """Pair each of (m, d) vectors with about its `count` nearest; (p, 2), the smaller index first.

    Exact for a small collection. A large one is searched within the leaves of random trees.
    """
    m = len(vectors)
    count = min(count, m - 1)
    nearest = np.full((m, count), -1)
    distances = np.full((m, count), np.inf, np.float32)
    squares = np.einsum("ij,ij->i", vectors, vectors)
    # Each vector's leaf in the present tree, and its place there. The last entry stands for none.
    homes, places = np.full((2, m + 1), -1)

    def search(leaf: np.ndarray) -> None:
        others = -2 * vectors[leaf].T
        for rows in np.split(leaf, range(_BATCH, len(leaf), _BATCH)):
            gaps, each = vectors[rows] @ others, np.arange(len(rows))
            gaps += squares[leaf]
            gaps[each, places[rows]] = np.inf
            known = homes[nearest[rows]] == homes[leaf[0]]
            gaps[np.nonzero(known)[0], places[nearest[rows][known]]] = np.inf
            found = np.empty((len(rows), count), int)
            found_gaps = np.empty((len(rows), count), np.float32)
            for k in range(count):
                best = gaps.argmin(axis=1)
                found[:, k], found_gaps[:, k] = leaf[best], gaps[each, best]
                gaps[each, best] = np.inf
            both = np.hstack([distances[rows], found_gaps])
            keep = np.argsort(both, axis=1, kind="stable")[:, :count]
            nearest[rows] = np.take_along_axis(np.hstack([nearest[rows], found]), keep, axis=1)
            distances[rows] = np.take_along_axis(both, keep, axis=1)

    trees = [[np.arange(m)]] if m <= 4 * _LEAF else (_leaves(vectors, rng) for _ in range(_TREES))
    for leaves in trees:
        for number, leaf in enumerate(leaves):
            homes[leaf], places[leaf] = number, np.arange(len(leaf))
        list(map(search, leaves))
    own = np.arange(m)[:, None]
    codes = np.unique(np.minimum(own, nearest) * m + np.maximum(own, nearest))
    return np.column_stack(np.divmod(codes, m))


def _leaves(vectors: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Halve the vectors again and again, each time along the line between two of them."""
    parts = [np.arange(len(vectors))]
    while len(parts[0]) > _LEAF:
        halves = []
        for part in parts:
            one, other = vectors[rng.choice(part, 2, replace=False)]
            halves += np.array_split(part[np.argsort(vectors[part] @ (one - other))], 2)
        parts = halves
    return parts
