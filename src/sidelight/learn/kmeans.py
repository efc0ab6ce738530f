"""Seeded k-means and nearest-centre assignment, as blocked single-precision matrix products."""

import numpy as np
from scipy import sparse

_BLOCK_VALUES = 1 << 20
_SEEDING_ROUNDS = 16


def nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each point's closest centre.

    ``points`` is (n, d), of any real type and possibly on disk, and ``centres`` is (k, d).
    Returns the centres' indices (n,) and the squared distances (n,).
    """
    # Distances are differences of large products unless the data lies around the origin.
    origin = np.mean(centres, axis=0, dtype=np.float32)
    centres = np.asarray(centres, dtype=np.float32) - origin
    half_norms = 0.5 * np.einsum("kd,kd->k", centres, centres)
    indices = np.empty(len(points), dtype=np.intp)
    distances = np.empty(len(points), dtype=np.float32)
    step = max(256, _BLOCK_VALUES // max(centres.shape))
    for start in range(0, len(points), step):
        rows = slice(start, start + step)
        block = np.subtract(points[rows], origin, dtype=np.float32)
        closeness = block @ centres.T
        closeness -= half_norms
        indices[rows] = closeness.argmax(axis=1)
        block -= centres[indices[rows]]
        distances[rows] = np.einsum("nd,nd->n", block, block)
    return indices, distances


def kmeans(
    points: np.ndarray,
    k: int,
    seed: int | np.random.Generator = 0,
    *,
    iterations: int = 20,
    tolerance: float = 1e-3,
    points_per_centre: int = 256,
) -> np.ndarray:
    """Cluster (n, d) points by Lloyd's algorithm and return (k, d) float32 centres.

    Fewer than ``k`` centres come back if there are fewer distinct points. At most
    ``k * points_per_centre`` points are used, so the cost does not grow with n. Iteration stops
    once the sum of squared distances falls by less than the fraction ``tolerance``.
    """
    if k < 1 or len(points) == 0:
        raise ValueError(f"k-means needs points and k >= 1; got {len(points)} points and k={k}")
    rng = np.random.default_rng(seed)
    if len(points) > k * points_per_centre:
        points = points[np.sort(rng.choice(len(points), k * points_per_centre, replace=False))]
    points = np.asarray(points, dtype=np.float32)

    centres = _seed_centres(points, k, rng)
    previous = np.inf
    for _ in range(iterations):
        indices, distances = nearest(points, centres)
        centres, sizes = cluster_means(points, indices, len(centres))
        empty = np.flatnonzero(sizes == 0)
        if len(empty):
            centres[empty] = points[np.argsort(-distances, kind="stable")[: len(empty)]]
        inertia = distances.sum(dtype=np.float64)
        if inertia >= previous * (1 - tolerance):
            break
        previous = inertia
    return centres


def cluster_means(points: np.ndarray, indices: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The (k, d) mean and (k,) number of each cluster's points. An empty one's mean is zero."""
    members = sparse.csr_array(
        (np.ones(len(points), dtype=np.float32), (indices, np.arange(len(points)))),
        shape=(k, len(points)),
    )
    sizes = np.bincount(indices, minlength=k)
    return (members @ points) / np.maximum(sizes, 1).astype(np.float32)[:, None], sizes


def _seed_centres(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++, drawing several centres a round so that it costs one Lloyd iteration."""
    centres = points[rng.integers(len(points), size=1)]
    distances = nearest(points, centres)[1]
    while len(centres) < k and (available := int(np.count_nonzero(distances))):
        wanted = min(k - len(centres), len(centres), -(-k // _SEEDING_ROUNDS), available)
        chances = distances / distances.sum(dtype=np.float64)
        drawn = rng.choice(len(points), wanted, replace=False, p=chances)
        fresh = np.unique(points[drawn], axis=0)
        indices, fresh_distances = nearest(points, fresh)
        fresh_distances[(points == fresh[indices]).all(axis=1)] = 0
        distances = np.minimum(distances, fresh_distances)
        centres = np.concatenate([centres, fresh])
    return centres
