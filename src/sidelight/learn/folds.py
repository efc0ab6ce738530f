"""Stratified splits that accept classes of any size."""

import numpy as np


def stratified_folds(
    labels: np.ndarray, folds: int, rng: np.random.Generator, units: np.ndarray | None = None
) -> np.ndarray:
    """Deal each class's members, shuffled, to the folds in turn. Returns each one's fold (n,).

    Members that share a code in (n,) `units` are dealt as one, so that none is judged by a model
    that has seen its twin. A class that is a single unit has to be split all the same.
    """
    members = np.arange(len(labels))
    if units is not None:
        units = np.unique(units, return_inverse=True)[1]
        pairs = np.unique(np.column_stack([labels, units]), axis=0)
        whole = np.bincount(pairs[:, 0])[labels] > 1
        heads = np.unique(units, return_index=True)[1]
        members = np.where(whole, heads[units], members)
    dealt, unit_of = np.unique(members, return_inverse=True)
    fold_of = np.empty(len(dealt), dtype=np.intp)
    fold_of[np.lexsort((rng.random(len(dealt)), labels[dealt]))] = np.arange(len(dealt)) % folds
    return fold_of[unit_of]


def balanced_sample(labels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted indices of at most ``size`` members, taken from each class in turn."""
    luck = rng.random(len(labels))
    order = np.lexsort((luck, labels))
    turn = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.lexsort((luck[order], turn))[:size]])
