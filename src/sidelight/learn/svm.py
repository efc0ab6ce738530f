"""A one-against-the-rest SVM that chooses its own penalty and scales to large collections."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.special import exprel
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC
from sklearn.utils import Tags, check_random_state, check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    check_non_negative,
    validate_data,
)

from sidelight.learn.folds import balanced_sample, stratified_folds
from sidelight.learn.kernels import chi2_distances
from sidelight.learn.metrics import check_weights, mean_reciprocal_rank

_PENALTIES = (10.0, 1.0, 100.0)  # A tie goes to the first.
_MILD_PENALTIES = (0.1, 0.01)
_FOLDS = 4
_BATCH = 1024
_TOLERANCE = 0.01
_HARD = 1e9  # a penalty that stands for a hard margin
_LEAST_RIDGE = 1e-7  # for each sample; single precision cannot resolve less
_STATE = ("basis", "mean", "scale", "weights", "intercept", "C")


class KernelSVM(ClassifierMixin, BaseEstimator):
    """One squared-hinge SVM for each class, all sharing one kernel matrix.

    Each minimises ½‖f‖² + C Σ w max(0, 1 − y f(x))², where w is a sample's weight. The solver
    is scikit-learn's.

    Parameters
    ----------
    kernel : "chi2" (for histograms) or "rbf", exp(−distance / (width × mean distance)); or
        "linear", the product of centred vectors over their mean squared length.
    width : a wider kernel is closer to linear, and needs a higher C.
    C : the penalty, or "auto" to choose among 1, 10 and 100 by cross-validation. With unequal
        weights 0.1 and 0.01 are tried too, since a fit that gets every sample right ignores them.
    max_exact : with more samples than this, f is built on half as many landmarks (the Nyström
        method) and fitted by least squares, so that time grows in proportion to them, and memory
        hardly at all.
    random_state : seeds the folds and the landmarks.

    Attributes
    ----------
    classes_ : (classes,) labels.
    C_ : the penalty used.
    mean_ : (features,) the mean of the training rows or, if there are any, of the landmarks.
    validation_, validation_scores_ : with C="auto", the indices (m,) of the cross-validated
        samples and the scores (m, classes) that they got while held out.
    """

    def __init__(
        self,
        kernel: str = "chi2",
        *,
        width: float = 1.0,
        C: float | str = "auto",
        max_exact: int = 6000,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.C = C
        self.max_exact = max_exact
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> "KernelSVM":
        """Rows that share a value in `groups` stay on one side of the validation of C."""
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        weights = check_weights(sample_weight, len(y))
        if not (kept := weights > 0).all():
            X, y, groups, weights = X[kept], y[kept], _take(groups, kept), weights[kept]
        return self.fit_rows(X.__getitem__, y, groups, weights)

    def fit_rows(
        self, read: Callable[[np.ndarray], np.ndarray], y: np.ndarray, groups: Any, weights: Any
    ) -> "KernelSVM":
        """`fit` for samples that need not fit in memory, and whose values are not checked.

        `read` gives the float32 rows with some sorted indices. It is asked for each row once, and
        for the landmarks once more. The `weights` must be above zero.
        """
        if self.kernel not in ("chi2", "rbf", "linear"):
            raise ValueError(f"kernel must be 'chi2', 'rbf' or 'linear'; got {self.kernel!r}")
        check_scalar(self.width, "width", Real, min_val=0, include_boundaries="neither")
        if self.C != "auto":
            check_scalar(self.C, "C", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.max_exact, "max_exact", Integral, min_val=2)
        costs = np.asarray(weights, np.float32)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("KernelSVM needs two classes or more; got 1 class")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        exact = len(y) <= self.max_exact
        chosen = balanced_sample(labels, len(y) if exact else self.max_exact // 2, rng)
        signs = self._signs(labels[chosen])

        self.basis_ = read(chosen)
        self.mean_, self.n_features_in_ = self.basis_.mean(axis=0), self.basis_.shape[1]
        gram = self._measure(self.basis_, symmetric=True)
        spread = gram.diagonal() if self.kernel == "linear" else self.width * gram.mean(axis=0)
        self.scale_ = float(spread.mean()) or 1.0
        gram = self._as_kernel(gram)
        if self.C == "auto":
            self.validation_ = chosen
            self.C_, self.validation_scores_ = _cross_validate(
                gram, signs, costs[chosen], rng, _take(groups, chosen)
            )
        else:
            self.C_ = float(self.C)

        if exact:
            weights, self.intercept_ = _solve(gram, signs, self.C_ * costs)
        else:
            weights, self.intercept_ = self._solve_on_landmarks(read, gram, labels, costs)
        if self.kernel == "linear":  # The expansion collapses to one vector a class.
            self.basis_ = weights.T @ (self.basis_ - self.mean_) + self.mean_
            self.weights_ = np.eye(len(self.classes_), dtype=np.float32)
            self.intercept_ += weights.sum(axis=0) - 1
        else:
            support = weights.any(axis=1)
            self.basis_, self.weights_ = self.basis_[support], weights[support]
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        """(n, classes) margins: near 1 for a typical member and near −1 for the rest."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, reset=False)
        weights = self.weights_.astype(np.float64)
        batches = (self._as_kernel(self._measure(X[rows])) for rows in gen_batches(len(X), _BATCH))
        return np.concatenate([batch @ weights for batch in batches]) + self.intercept_

    def decision_function(self, X: Any) -> np.ndarray:
        """As `class_scores`, but (n,) for two classes, as scikit-learn expects."""
        scores = self.class_scores(X)
        return scores if scores.shape[1] > 2 else (scores[:, 1] - scores[:, 0]) / 2

    def predict(self, X: Any) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def slopes(self, x: np.ndarray, column: int) -> np.ndarray:
        """(features,) g such that g · (x − m) is x's score for a class less that of m, `mean_`.

        That splits the score exactly among the features. A distance is a sum over them, and each
        term of the score is shared out as its distance is (the rescale rule of DeepLIFT).
        """
        used = self.weights_[:, column] != 0
        basis, weights = self.basis_[used], self.weights_[used, column] / self.scale_
        if self.kernel == "linear":
            return weights @ (basis - self.mean_)
        if self.kernel == "chi2":
            rates = 1 - 4 * basis**2 / ((x + basis) * (self.mean_ + basis) + 1e-30)
        else:
            rates = x + self.mean_ - 2 * basis
        ends = self._measure(np.array([x, self.mean_], dtype=np.float32))[:, used] / self.scale_
        return -(weights * np.exp(-ends.min(axis=0)) * exprel(-np.ptp(ends, axis=0))) @ rates

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The fitted state. Classes are saved as their indices."""
        state = {name: np.asarray(getattr(self, f"{name}_")) for name in _STATE}
        return state | {"kernel": np.array(self.kernel)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "KernelSVM":
        svm = cls(str(arrays["kernel"]))
        for name in _STATE:
            setattr(svm, f"{name}_", arrays[name][()])
        svm.classes_, svm.n_features_in_ = np.arange(len(svm.intercept_)), len(svm.mean_)
        return svm

    def _measure(self, X: np.ndarray, symmetric: bool = False) -> np.ndarray:
        """Distances from the rows of X to the basis or, for the linear kernel, products."""
        if self.kernel == "chi2":
            check_non_negative(X, "KernelSVM with the chi2 kernel")
            return chi2_distances(X, None if symmetric else self.basis_)
        if self.kernel == "rbf":
            return euclidean_distances(X, self.basis_, squared=True)
        centred = np.subtract(X, self.mean_, dtype=np.float64)
        return (centred @ (self.basis_ - self.mean_).T).astype(np.float32)

    def _as_kernel(self, measures: np.ndarray) -> np.ndarray:
        measures /= self.scale_
        if self.kernel != "linear":
            np.exp(np.negative(measures, out=measures), out=measures)
        measures += 1  # Saved weights may count on it for their bias.
        return measures

    def _signs(self, labels: np.ndarray) -> np.ndarray:
        """(classes, n): 1 for a sample's own class, and −1 for the others."""
        return np.where(labels == np.arange(len(self.classes_))[:, None], np.int8(1), np.int8(-1))

    def _solve_on_landmarks(
        self,
        read: Callable[[np.ndarray], np.ndarray],
        gram: np.ndarray,
        labels: np.ndarray,
        costs: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Ridge regression of the signs on k, a sample's kernel values with the landmarks.

        Its normal equations are summed a batch at a time. They are solved in the coordinates that
        whiten the landmarks' own kernel matrix, where ‖f‖ is the length of the coefficients.
        """
        total = costs.sum(dtype=np.float64)
        covariance = np.zeros(gram.shape)
        crossed = np.zeros((len(gram), len(self.classes_)))
        mean_k, mean_sign = np.zeros(len(gram)), 2 * np.bincount(labels, costs) / total - 1
        for batch in gen_batches(len(labels), _BATCH):
            roots = np.sqrt(costs[batch], dtype=np.float64)[:, None]
            k = roots * self._as_kernel(self._measure(read(np.arange(batch.start, batch.stop))))
            covariance += k.T @ k
            crossed += k.T @ (roots * (self._signs(labels[batch]).T - mean_sign))
            mean_k += roots[:, 0] @ k / total
        covariance -= np.outer(total * mean_k, mean_k)

        values, vectors = eigh(gram.astype(np.float64), overwrite_a=True, driver="evr")
        kept = values > 1e-7 * values[-1]
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        covariance = whitening.T @ covariance @ whitening
        covariance[np.diag_indices(kept.sum())] += max(0.5 / self.C_, _LEAST_RIDGE * total)
        weights = (whitening @ np.linalg.solve(covariance, whitening.T @ crossed)).astype(
            np.float32
        )
        return weights, (mean_sign - mean_k @ weights).astype(np.float32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kernel == "chi2"
        return tags


def _take(groups: Any, rows: np.ndarray) -> np.ndarray | None:
    return None if groups is None else np.asarray(groups)[rows]


def _cross_validate(
    gram: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    rng: np.random.Generator,
    units: np.ndarray | None,
) -> tuple[float, np.ndarray]:
    """The best penalty, and the (n, classes) held-out scores that it gives."""
    labels = signs.argmax(axis=0)
    fold_of = stratified_folds(labels, _FOLDS, rng, units)
    penalties = _PENALTIES + (_MILD_PENALTIES if np.ptp(costs) else ())
    scores = {penalty: np.zeros(signs.T.shape, dtype=np.float32) for penalty in penalties}
    for fold in np.unique(fold_of):
        held, rest = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        inner, outer = gram[np.ix_(rest, rest)], gram[np.ix_(held, rest)]
        for penalty in penalties:
            weights, biases = _solve(inner, signs[:, rest], penalty * costs[rest])
            scores[penalty][held] = outer @ weights + biases
    best = max(penalties, key=lambda penalty: mean_reciprocal_rank(labels, scores[penalty], costs))
    return best, scores[best]


def _solve(gram: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, classes) weights and (classes,) biases, for (classes, n) signs and (n,) penalties.

    A squared hinge is a hard margin with 1 / (2 × penalty) added to the kernel's diagonal.
    """
    gram = gram.astype(np.float64)
    gram[np.diag_indices(len(gram))] += 0.5 / costs
    weights, biases = np.zeros(signs.T.shape, np.float32), signs[:, 0].astype(np.float32)
    with config_context(assume_finite=True):
        for column in np.flatnonzero(np.ptp(signs, axis=1)):  # A fold may lack a class.
            svc = SVC(C=_HARD, kernel="precomputed", tol=_TOLERANCE).fit(gram, signs[column])
            weights[svc.support_, column], biases[column] = svc.dual_coef_[0], svc.intercept_[0]
    return weights, biases
