"""Stratified splits that accept classes of any size."""

import numpy as np


def stratified_folds(labels: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Deal each class's members, shuffled, to the folds in turn. Returns each one's fold (n,)."""
    fold_of = np.empty(len(labels), dtype=np.intp)
    fold_of[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % folds
    return fold_of


def balanced_sample(labels: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted indices of at most ``size`` members, taken from each class in turn."""
    luck = rng.random(len(labels))
    order = np.lexsort((luck, labels))
    turn = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.lexsort((luck[order], turn))[:size]])
