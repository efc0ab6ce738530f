"""How well scores pick out classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score


@dataclass(frozen=True)
class ClassScores:
    """Results for each class. One with no images has NaN, and is left out of the means.

    Attributes
    ----------
    confusion : (classes, classes) counts; rows are true classes and columns predicted ones.
    average_precision : (classes,) area under each class's precision-recall curve.
    """

    confusion: np.ndarray
    average_precision: np.ndarray

    @property
    def images(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def class_accuracy(self) -> np.ndarray:
        return self.confusion.diagonal() / np.where(self.images > 0, self.images, np.nan)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def mean_class_accuracy(self) -> float:
        return float(np.nanmean(self.class_accuracy))

    @property
    def map(self) -> float:
        return float(np.nanmean(self.average_precision))


def score_classes(truth: np.ndarray, scores: np.ndarray) -> ClassScores:
    """Judge (n, classes) scores against (n,) true class indices. The highest score predicts."""
    classes = scores.shape[1]
    confusion = np.zeros((classes, classes), dtype=np.int64)
    np.add.at(confusion, (truth, scores.argmax(axis=1)), 1)
    precision = np.full(classes, np.nan)
    for label in np.unique(truth):
        precision[label] = average_precision_score(truth == label, scores[:, label])
    return ClassScores(confusion, precision)


def mean_reciprocal_rank(
    truth: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The mean of 1 / (the true class's rank), with every class weighing the same.

    It follows mean class accuracy but is less noisy, so settings are chosen by it. Positive
    (n,) ``weights`` say how much each sample counts within its class.
    """
    weights = np.ones(len(truth)) if weights is None else weights
    ranks = reciprocal_ranks(truth, scores)
    return float(np.average(ranks, weights=balancing_weights(truth, weights)))


def reciprocal_ranks(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(n,): 1 / the rank of the true class among (n, classes) scores. A tie counts against it."""
    return 1 / (scores >= scores[np.arange(len(truth)), truth, None]).sum(axis=1)


def balancing_weights(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The positive (n,) weights, scaled to sum to 1 within each code."""
    return weights / np.bincount(codes, weights)[codes]


def check_weights(sample_weight: Any, count: int) -> np.ndarray:
    """An estimator's ``sample_weight`` as (count,) floats, all 1 for None."""
    weights = np.ones(count) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must be {count} finite numbers, none below zero")
    if not weights.any():
        raise ValueError("sample_weight must have a weight above zero")
    return weights
