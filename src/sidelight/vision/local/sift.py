"""Dense SIFT (Lowe 2004) with the flat window and the layout of VLFeat's fast ``dsift``."""

from functools import cache

import numpy as np

from sidelight.jit import compiled
from sidelight.vision.local.pooling import pool

CELLS = 4
ORIENTATIONS = 8
LENGTH = CELLS * CELLS * ORIENTATIONS
_CLIP = np.float32(0.2)
_TINY = np.float32(1e-20)


def dense_sift(
    image: np.ndarray, ys: np.ndarray, xs: np.ndarray, cell: int, *, min_contrast: float = 0.0
) -> np.ndarray:
    """Describe an (h, w) image around every (y, x): (len(ys) * len(xs), 128) float32.

    A descriptor is 4 x 4 cells of ``cell`` pixels (an even number), each with 8 orientations,
    ordered by cell row, cell column and orientation. It is scaled to unit length, clipped at 0.2
    and scaled again. Where the gradient is weaker than ``min_contrast`` a pixel, the descriptor
    shrinks in proportion, so that noise in flat areas does not pass for structure.
    """
    offsets = cell * np.arange(CELLS) - cell * (CELLS - 1) // 2
    rows, row_of = np.unique(ys[:, None] + offsets, return_inverse=True)
    columns, column_of = np.unique(xs[:, None] + offsets, return_inverse=True)
    planes = _orientation_planes(np.ascontiguousarray(image, dtype=np.float32))
    return _assemble(
        pool(planes, rows, columns, cell),
        row_of.reshape(-1, CELLS),
        column_of.reshape(-1, CELLS),
        _cell_weights(cell),
        np.float32(min_contrast),
    )


@compiled(fastmath=True, error_model="numpy")
def root(descriptors: np.ndarray) -> np.ndarray:
    """Apply RootSIFT (Arandjelović and Zisserman 2012) in place, keeping each row's length."""
    for i in range(len(descriptors)):
        row = descriptors[i]
        total, energy = _TINY, np.float32(0)
        for k in range(len(row)):
            total += row[k]
            energy += row[k] * row[k]
        scale = energy / total
        for k in range(len(row)):
            row[k] = np.sqrt(row[k] * scale)
    return descriptors


def fold(descriptors: np.ndarray) -> np.ndarray:
    """Turn and mirror (n, 128 * channels) descriptors to a standard pose.

    The square's eight symmetries only permute a descriptor. Each row gets the one that brings
    its first channel's strongest pair of orientations to 0 and 45 degrees, so a patch, its
    mirror image and their quarter turns all share one word.
    """
    return _fold(descriptors, _symmetries())


@compiled(fastmath=True)
def _fold(descriptors: np.ndarray, symmetries: np.ndarray) -> np.ndarray:
    folded = np.empty_like(descriptors)
    for i in range(len(descriptors)):
        row = descriptors[i]
        pose, strongest = 0, np.float32(-1)
        first = previous = np.float32(0)
        for turn in range(ORIENTATIONS + 1):
            strength = first
            if turn < ORIENTATIONS:
                strength = np.float32(0)
                for cell in range(CELLS * CELLS):
                    strength += row[np.uint64(cell * ORIENTATIONS + turn)]
            if turn == 0:
                first = strength
            elif previous + strength > strongest:
                pose, strongest = turn - 1, previous + strength
            previous = strength
        order = symmetries[pose]
        for start in range(0, len(row), LENGTH):
            source, target = row[start : start + LENGTH], folded[i, start : start + LENGTH]
            for k in range(LENGTH):
                target[k] = source[order[k]]
    return folded


@cache
def _symmetries() -> np.ndarray:
    """(8, 128): row t is the permutation that takes orientations t and t + 1 to 0 and 1."""
    turns = np.arange(ORIENTATIONS)
    order = np.arange(LENGTH, dtype=np.uint8).reshape(CELLS, CELLS, ORIENTATIONS)
    table = np.empty((ORIENTATIONS, LENGTH), dtype=np.uint8)
    for quarter in range(4):
        table[2 * quarter] = order.ravel()
        table[2 * quarter - 1] = order[::-1][:, :, -turns].ravel()
        order = np.rot90(order)[:, :, (turns + 2) % ORIENTATIONS]
    return table


@cache
def _cell_weights(cell: int) -> np.ndarray:
    """(4, 4): the mean over each cell of a Gaussian window whose deviation is two cells."""
    centres = cell * (np.arange(CELLS) - (CELLS - 1) / 2)
    offsets = np.arange(1 - cell, cell) - centres[:, None]
    means = np.exp(-0.5 * (offsets / (2 * cell)) ** 2).mean(axis=1)
    return np.outer(means, means).astype(np.float32)


@compiled(fastmath=True, error_model="numpy")
def _orientation_planes(image: np.ndarray) -> np.ndarray:
    """(h, 8, w): each gradient's length, shared between its two nearest orientations."""
    height, width = image.shape
    planes = np.empty((height, ORIENTATIONS, width), dtype=np.float32)
    across = np.zeros(width, dtype=np.float32)
    lengths, angles = np.empty_like(across), np.empty_like(across)
    zero, one, half_turn = np.float32(0), np.float32(1), np.float32(ORIENTATIONS / 2)
    for y in range(height):
        row, above, below = image[y], image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        spacing = np.float32(0.5 if 0 < y < height - 1 else 1)
        for x in range(width - 2):
            across[x + 1] = np.float32(0.5) * (row[x + 2] - row[x])
        if width > 1:
            across[0], across[-1] = row[1] - row[0], row[-1] - row[-2]
        for x in range(width):
            dx, dy = across[x], spacing * (below[x] - above[x])
            lengths[x] = np.sqrt(dx * dx + dy * dy)
            angles[x] = _eighth_turns(dy, dx)
        for orientation in range(ORIENTATIONS):
            plane, centre = planes[y, orientation], np.float32(orientation)
            for x in range(width):
                gap = half_turn - abs(half_turn - abs(angles[x] - centre))
                plane[x] = lengths[x] * max(zero, one - gap)
    return planes


@compiled(inline="always", fastmath=True, error_model="numpy")
def _eighth_turns(dy: np.float32, dx: np.float32) -> np.float32:
    """The angle of (dx, dy) from 0 to 8, to 0.001, by a polynomial that vectorises."""
    ratio = (abs(dy) - abs(dx)) / (abs(dy) + abs(dx) + _TINY)
    square = ratio * ratio
    angle = np.float32(1) + ratio * (
        np.float32(1.2669) + square * (np.float32(-0.3654) + square * np.float32(0.0985))
    )
    angle = np.float32(4) - angle if dx < 0 else angle
    return np.float32(8) - angle if dy < 0 else angle


@compiled(fastmath=True, error_model="numpy")
def _assemble(
    pooled: np.ndarray,
    row_of: np.ndarray,
    column_of: np.ndarray,
    weights: np.ndarray,
    min_contrast: np.float32,
) -> np.ndarray:
    descriptors = np.empty((len(row_of) * len(column_of), LENGTH), dtype=np.float32)
    window = np.repeat(weights.ravel(), ORIENTATIONS)
    faint = min_contrast * weights.sum() + _TINY
    for j in range(len(column_of)):
        for i in range(len(row_of)):
            row = descriptors[i * len(column_of) + j]
            for cell in range(CELLS * CELLS):
                source = pooled[column_of[j, cell % CELLS], row_of[i, cell // CELLS]]
                for k in range(ORIENTATIONS):
                    row[np.uint64(cell * ORIENTATIONS + k)] = source[k]
            mass, energy = np.float32(0), _TINY
            for k in range(len(row)):
                row[k] *= window[k]
                mass += row[k]
                energy += row[k] * row[k]
            limit, energy = _CLIP * np.sqrt(energy), _TINY
            for k in range(len(row)):
                row[k] = min(row[k], limit)
                energy += row[k] * row[k]
            scale = min(np.float32(1), mass / faint) / np.sqrt(energy)
            for k in range(len(row)):
                row[k] *= scale
    return descriptors
