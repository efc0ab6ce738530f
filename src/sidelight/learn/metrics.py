"""How well scores pick out classes."""

from dataclasses import dataclass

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


def mean_reciprocal_rank(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean of 1 / (the true class's rank), with every class weighing the same.

    It follows mean class accuracy but is less noisy, so settings are chosen by it.
    """
    ranks = (scores >= scores[np.arange(len(truth)), truth, None]).sum(axis=1)
    return float(np.average(1 / ranks, weights=1 / np.bincount(truth)[truth]))
