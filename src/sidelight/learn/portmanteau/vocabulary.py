"""A k-means vocabulary that stays cheap to fit and to search at thousands of words."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from sidelight.jit import compiled
from sidelight.learn.kmeans import cluster_means, kmeans, nearest

_SHORTLIST = 256
_WORDS_PER_CELL = 40
_REFINEMENTS = 4
_PCA_SAMPLE = 20_000
_DIMENSIONS = 62


@dataclass(frozen=True)
class Vocabulary:
    """Visual words, found by projecting a descriptor and searching in two levels.

    A descriptor goes to the nearest of a few coarse cells, then to the nearest of the 256 words
    on that cell's shortlist. The search is exact up to 256 words. At 5,000 SIFT words it needs
    a twentieth of the arithmetic of a full search.

    Attributes
    ----------
    mean, axes : (d,) and (d, p), the projection on to the main principal axes.
    centres : (words, p).
    cells : (cells, p).
    shortlists : (cells, at most 256) indices into ``centres``.
    """

    mean: np.ndarray
    axes: np.ndarray
    centres: np.ndarray
    cells: np.ndarray
    shortlists: np.ndarray

    @classmethod
    def fit(
        cls,
        descriptors: np.ndarray,
        words: int,
        seed: int | np.random.Generator = 0,
        *,
        blocks: Sequence[int] = (),
        balance: float = 1.0,
    ) -> "Vocabulary":
        """Learn up to ``words`` words from (n, d) descriptors.

        If a descriptor joins several cues, ``blocks`` gives their lengths, and each is scaled to
        the same total variance, except that the first gets ``balance`` times as much.
        """
        rng = np.random.default_rng(seed)
        sample = descriptors[:: len(descriptors) // _PCA_SAMPLE + 1]
        mean, axes = _principal_axes(sample, blocks, balance)
        points = np.concatenate(
            [(part - mean) @ axes for part in np.array_split(descriptors, 16)], dtype=np.float32
        )
        if words <= _SHORTLIST:
            centres = kmeans(points, words, rng)
            return cls(mean, axes, centres, centres[:1], np.arange(len(centres))[None])

        cells = kmeans(points, words // _WORDS_PER_CELL, rng)
        cell_of = nearest(points, cells)[0]
        centres = _split_cells(points, cell_of, words, rng)
        for _ in range(_REFINEMENTS):
            targets = _as_targets(cells), _as_targets(centres)
            found = _search(points, *targets, _shortlists(cells, centres))
            means, sizes = cluster_means(points, found, len(centres))
            centres[sizes > 0] = means[sizes > 0]
        return cls(mean, axes, centres, cells, _shortlists(cells, centres))

    def __len__(self) -> int:
        return len(self.centres)

    def assign(self, descriptors: np.ndarray) -> np.ndarray:
        """Map (n, d) descriptors to their words (n,)."""
        points = np.asarray(descriptors, dtype=np.float32) @ self.axes
        points -= self.mean @ self.axes
        return _search(points, *self._targets, self.shortlists)

    @cached_property
    def _targets(self) -> tuple[np.ndarray, np.ndarray]:
        return _as_targets(self.cells), _as_targets(self.centres)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Vocabulary":
        vocabulary = cls(**arrays)
        known = np.isin(vocabulary.shortlists, np.arange(len(vocabulary)))
        if len(known) != len(vocabulary.cells) or not (known.size and known.all()):
            raise ValueError("a vocabulary's shortlists do not match its cells and words")
        return vocabulary


def _principal_axes(
    sample: np.ndarray, blocks: Sequence[int], balance: float
) -> tuple[np.ndarray, np.ndarray]:
    mean = sample.mean(axis=0, dtype=np.float64)
    centred = sample - mean
    scales = np.ones(len(mean))
    if len(blocks) > 1:
        variances = np.add.reduceat(centred.var(axis=0), np.cumsum([0, *blocks[:-1]]))
        scales = np.repeat(1 / np.sqrt(variances + 1e-6), blocks)
        scales[: blocks[0]] *= np.sqrt(balance)
    centred *= scales
    axes = scales[:, None] * np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_DIMENSIONS]
    return mean.astype(np.float32), np.ascontiguousarray(axes, dtype=np.float32)


def _split_cells(
    points: np.ndarray, cell_of: np.ndarray, words: int, rng: np.random.Generator
) -> np.ndarray:
    """Starting centres: k-means inside each cell, with words in proportion to its points."""
    shares = np.diff(np.round(np.cumsum(np.bincount(cell_of)) * words / len(points)), prepend=0)
    return np.concatenate(
        [
            kmeans(points[cell_of == cell], int(share), rng, iterations=4)
            for cell, share in enumerate(shares)
            if share > 0
        ]
    )


def _shortlists(cells: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each cell, the words that lie inside it or least far beyond its walls."""
    distances = (cells**2).sum(axis=1)[:, None] - 2 * cells @ centres.T
    beyond = distances - distances.min(axis=0)
    return np.sort(np.argsort(beyond, axis=1, kind="stable")[:, :_SHORTLIST], axis=1)


def _search(
    points: np.ndarray, cells: np.ndarray, words: np.ndarray, shortlists: np.ndarray
) -> np.ndarray:
    queries = _as_queries(points)
    if len(cells) == 1:
        return _closest(queries, words)
    cell_of = _closest(queries, cells)
    order = np.argsort(cell_of.astype(np.uint16), kind="stable")
    ends = np.cumsum(np.bincount(cell_of, minlength=len(cells)))
    return _search_shortlists(queries, order, ends, words, shortlists)


def _as_queries(points: np.ndarray) -> np.ndarray:
    """Rows (x, |x|², 1), whose products with `_as_targets` are squared distances."""
    norms = np.einsum("nd,nd->n", points, points)
    return np.column_stack([points, norms, np.ones_like(norms)])


def _as_targets(centres: np.ndarray) -> np.ndarray:
    norms = np.einsum("kd,kd->k", centres, centres)
    return np.column_stack([-2 * centres, np.ones_like(norms), norms])


@compiled()
def _search_shortlists(
    queries: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    shortlists: np.ndarray,
) -> np.ndarray:
    found = np.empty(len(queries), dtype=np.int32)
    start = 0
    for cell, end in enumerate(ends):
        if end > start:
            members, shortlist = order[start:end], shortlists[cell]
            closest = _closest(_take_rows(queries, members), _take_rows(words, shortlist))
            for i, member in enumerate(members):
                found[member] = shortlist[closest[i]]
        start = end
    return found


@compiled()
def _take_rows(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = np.empty((len(rows), matrix.shape[1]), dtype=matrix.dtype)
    for i, row in enumerate(rows):
        source, target = matrix[row], taken[i]
        for k in range(len(source)):
            target[k] = source[k]
    return taken


@compiled()
def _closest(queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The arg-minimum of each row of ``queries @ targets.T``.

    Positive floats sort as their bits do. With the column written into the lowest bits, the
    arg-minimum becomes an integer minimum, which vectorises.
    """
    low = np.int32(1)
    while low < len(targets) - 1:
        low = np.int32(2 * low + 1)
    columns = np.arange(len(targets)).astype(np.int32)
    closest = np.empty(len(queries), dtype=np.int32)
    for start in range(0, len(queries), 512):
        bits = np.dot(queries[start : start + 512], targets.T).view(np.int32)
        for i in range(len(bits)):
            row, least = bits[i], np.int32(2**31 - 1)
            for k in range(len(row)):
                least = min(least, np.int32((row[k] & ~low) | columns[k]))
            closest[start + i] = least & low
    return closest
