"""The regions from which the search starts."""

import numpy as np

from sidelight.execution.runtime import Mapper
from sidelight.learn.codes import partition
from sidelight.learn.kmeans import kmeans, nearest

_CELL = 1024
_NEAR, _FAR = 6, 192


def random_seeds(
    vectors: np.ndarray, chances: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw up to `count` of the (n, R, d) vectors, in proportion to their (n, R) `chances`."""
    count = min(count, int(np.count_nonzero(chances)))
    chosen = rng.choice(chances.size, count, replace=False, p=chances.ravel() / chances.sum())
    return vectors.reshape(-1, vectors.shape[-1])[chosen].astype(np.float32)


def rarity(norms: np.ndarray) -> np.ndarray:
    """Chances that favour regions far from the mean, where a mark of an unusual colour lies."""
    ranks = np.empty(norms.size)
    ranks[np.argsort(-norms, axis=None, kind="stable")] = np.arange(norms.size)
    return 1 / (ranks.reshape(norms.shape) + 0.02 * norms.size)


def dense_seeds(
    vectors: np.ndarray,
    units: np.ndarray,
    count: int,
    rng: np.random.Generator,
    mapper: Mapper,
) -> np.ndarray:
    """About `count` of the (n, R, d) unit vectors, each with unusually close neighbours.

    A mark on one image in a thousand would escape random seeds. So the vectors are cut into
    cells of similar ones, and each cell offers those that lie in its tightest clumps.
    """
    flat = vectors.reshape(-1, vectors.shape[-1])
    centres = kmeans(flat, -(-len(flat) // _CELL), rng, iterations=4, points_per_centre=64)
    cells = nearest(flat, centres)[0]
    pieces = [
        piece
        for cell in partition(cells)
        for piece in np.array_split(cell, -(-len(cell) // (3 * _CELL)))
    ]
    tasks = ((piece, max(2, count * len(piece) // len(flat))) for piece in pieces)
    shared = (flat, np.repeat(units, vectors.shape[1]))
    chosen, clumping = map(np.concatenate, zip(*mapper(_clumps, tasks, shared=shared), strict=True))
    return flat[chosen[np.argsort(-clumping, kind="stable")[: 2 * count]]].astype(np.float32)


def _clumps(
    shared: tuple[np.ndarray, np.ndarray], task: tuple[np.ndarray, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The vectors of a cell whose near neighbours most outdo its far ones, and by how much."""
    (flat, units), (cell, count) = shared, task
    block = flat[cell].astype(np.float32)
    likeness = block @ block.T
    likeness[units[cell, None] == units[cell]] = 0
    ranked = np.sort(likeness, axis=1)
    near = ranked[:, -min(_NEAR, len(cell))]
    clumping = near - ranked[:, -min(_FAR, len(cell))]
    chosen: list[int] = []
    left = clumping.copy()
    while len(chosen) < count and left.max() > -np.inf:
        chosen.append(best := int(left.argmax()))
        left[likeness[best] >= near[best]] = left[best] = -np.inf
    return cell[chosen], clumping[chosen]
