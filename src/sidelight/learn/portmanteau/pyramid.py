"""Spatial pyramids: a histogram for the whole image, followed by one for each of a few cells."""

import numpy as np

PYRAMIDS = {
    "none": np.ones((1, 1)),
    "quadrants": np.vstack([np.ones(4), np.eye(4)]),
    "centre": np.tri(3)[::-1],
}
"""For each layout, which disjoint parts (columns) make up each cell (rows).

"quadrants" is the usual 2 x 2 split. "centre" is two discs, for photographs of one subject.
"""

_RADII = (0.2, 0.38)
_FOCUS = 0.25


def pyramid_histogram(
    words: np.ndarray, size: int, positions: np.ndarray, pyramid: str
) -> np.ndarray:
    """(cells * size,) word frequencies. Each cell sums to 1, or to 0 if it has no sites.

    ``words`` is (sites,), and ``positions`` is (sites, 2): x and y as fractions of the image.
    """
    cells = PYRAMIDS[pyramid]
    parts = _parts(positions, pyramid)
    counts = np.bincount(parts * size + words, minlength=cells.shape[1] * size)
    counts = cells @ counts.reshape(-1, size)
    return (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).ravel().astype(np.float32)


def cell_shares(positions: np.ndarray, pyramid: str, weights: np.ndarray | float = 1) -> np.ndarray:
    """(cells, sites) float32: the share of each cell's histogram that each site gives."""
    inside = PYRAMIDS[pyramid][:, _parts(positions, pyramid)] * weights
    return (inside / (inside.sum(axis=1, keepdims=True) + 1e-12)).astype(np.float32)


def word_values(
    words: np.ndarray, slopes: np.ndarray, positions: np.ndarray, pyramid: str
) -> np.ndarray:
    """(sites,): what each site adds to ``slopes @ pyramid_histogram(words, ...)``."""
    shares = cell_shares(positions, pyramid)
    return (shares * slopes.reshape(len(shares), -1)[:, words]).sum(axis=0)


def site_weights(positions: np.ndarray, pyramid: str) -> np.ndarray:
    """How much each site says of its image's class: under "centre", the edges say less."""
    if pyramid == "centre":
        return np.exp(_squared_radii(positions) / np.float32(-2 * _FOCUS**2))
    return np.ones(len(positions), dtype=np.float32)


def _parts(positions: np.ndarray, pyramid: str) -> np.ndarray:
    parts = np.zeros(len(positions), dtype=np.intp)
    if pyramid == "quadrants":
        parts += 2 * (positions[:, 1] > 0.5) + (positions[:, 0] > 0.5)
    elif pyramid == "centre":
        squared = _squared_radii(positions)
        for radius in _RADII:
            parts += squared > radius**2
    return parts


def _squared_radii(positions: np.ndarray) -> np.ndarray:
    return (positions[:, 0] - 0.5) ** 2 + (positions[:, 1] - 0.5) ** 2
