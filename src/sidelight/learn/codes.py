"""Arrays of integer codes, such as each image's group or unit."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def combine(*codes: np.ndarray) -> np.ndarray:
    """One code from 0 for each distinct combination of the (n,) codes, which are -1 or more."""
    joint = np.zeros(len(codes[0]), np.int64)
    for part in codes:
        joint = joint * (int(part.max(initial=0)) + 2) + part + 1
        joint = np.unique(joint, return_inverse=True)[1]
    return joint


def components(count: int, links: np.ndarray) -> np.ndarray:
    """A code for each of `count` nodes, equal for those that (m, 2) `links` connect."""
    graph = sparse.coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def join(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Codes that are equal for entries linked, however indirectly, by either of two (n,) codes."""
    one, other, count = combine(one), combine(other), len(one)
    return combine(components(2 * count, np.column_stack([one, count + other]))[one])


def averager(codes: np.ndarray) -> sparse.csr_array:
    """The matrix that averages (n, ...) values over each code. Negative codes are left out."""
    kept = np.flatnonzero(codes >= 0)
    weights = 1 / np.bincount(codes[kept])[codes[kept]]
    return sparse.csr_array((weights, (codes[kept], kept)), (codes.max(initial=-1) + 1, len(codes)))


def turns(codes: np.ndarray) -> np.ndarray:
    """How many earlier entries have the same code as each."""
    order = np.argsort(codes, kind="stable")
    earlier = np.empty(len(codes), int)
    earlier[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return earlier


def partition(codes: np.ndarray) -> list[np.ndarray]:
    """The indices of the entries that have each code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def representatives(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The index of one random entry of each code, in random order."""
    shuffled = rng.permutation(len(codes))
    return shuffled[turns(codes[shuffled]) == 0]


def deal(units: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(n,) deal the units out to `count` folds, going through the groups in turn."""
    heads = representatives(units, rng)
    heads = heads[np.argsort(groups[heads], kind="stable")]
    folds = np.empty(units.max() + 1, int)
    folds[units[heads]] = np.arange(len(heads)) % count
    return folds[units]
