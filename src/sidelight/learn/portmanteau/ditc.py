"""Divisive information-theoretic clustering of words (Dhillon, Mallela and Kumar 2003).

Words w with priors p(w) and class distributions p(R|w) are put into clusters W_j so as to lose
the least information about the class R:

    I(R; W) − I(R; clusters) = Σ_j Σ_{w in W_j} p(w) KL(p(R|w) ‖ p(R|W_j))

where p(R|W_j) = Σ_{w in W_j} p(w) p(R|w) / p(W_j). The Portmanteau poster omits the division by
p(W_j); without it every word moves to the heaviest cluster.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_random_state, check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from sidelight.jit import compiled

_BLOCK = 512
_FLOOR = 1e-30
_LEAST_EXPONENT = np.float32(-20)  # Smaller shares add nothing, and subnormal numbers are slow.


@dataclass(frozen=True)
class WordClusters:
    """Each word's cluster (words,), p(R|W_j) (clusters, classes), and the information lost, in
    nats, at the start and after each iteration."""

    labels: np.ndarray
    distributions: np.ndarray
    losses: list[float]


def cluster_words(
    posteriors: np.ndarray,
    priors: np.ndarray,
    clusters: int,
    rng: np.random.Generator,
    *,
    iterations: int = 20,
    tolerance: float = 1e-3,
) -> WordClusters:
    """Cluster words, given (words, classes) float32 p(R|w) and positive (words,) weights.

    No cluster is empty, and there are ``min(clusters, words)`` of them. Iteration stops once the
    loss falls by less than the fraction ``tolerance``.
    """
    clusters = min(clusters, len(priors))
    priors = priors / priors.sum(dtype=np.float64)
    entropies = np.concatenate(
        [_entropies(posteriors[rows]) for rows in gen_batches(len(priors), _BLOCK)]
    )
    labels = _initial_clusters(posteriors, clusters, rng)
    costs = priors * entropies
    losses: list[float] = []
    while True:
        _fill_empty_clusters(labels, costs, clusters)
        joint = sum_by_cluster(posteriors, priors, labels, clusters)
        masses = joint.sum(axis=1)
        distributions = joint / masses[:, None]
        losses.append(max(0.0, float(masses @ _entropies(distributions) - priors @ entropies)))
        if len(losses) > iterations or (
            len(losses) > 1 and losses[-1] >= losses[-2] * (1 - tolerance)
        ):
            return WordClusters(labels, distributions.astype(np.float32), losses)
        labels, cross_entropies = closest_clusters(posteriors, distributions)
        costs = priors * (cross_entropies - entropies)


def closest_clusters(
    posteriors: np.ndarray, distributions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row p, the cluster q with the least KL(p ‖ q), and the cross-entropy −Σ p log q.

    The entropy of p is the same for every q, so this is one matrix product; and the cluster is
    the same if p is not normalised.
    """
    surprises = _surprises(distributions)
    labels = np.empty(len(posteriors), dtype=np.intp)
    least = np.empty(len(posteriors), dtype=np.float32)
    for start in range(0, len(posteriors), _BLOCK):
        rows = slice(start, start + _BLOCK)
        cross_entropies = posteriors[rows] @ surprises
        labels[rows] = cross_entropies.argmin(axis=1)
        least[rows] = cross_entropies[np.arange(len(cross_entropies)), labels[rows]]
    return labels, least


def memberships(
    posteriors: np.ndarray, distributions: np.ndarray, temperature: float
) -> Iterator[tuple[slice, np.ndarray]]:
    """Share each row p among the clusters q in proportion to exp(−KL(p ‖ q) / temperature).

    Yields a few rows at a time, with their (rows, clusters) shares.
    """
    slopes = _surprises(distributions) / np.float32(-temperature)
    for rows in gen_batches(len(posteriors), _BLOCK // 2):
        shares = posteriors[rows] @ slopes
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, _LEAST_EXPONENT, out=shares), out=shares)
        shares *= 1 / np.einsum("sw->s", shares)[:, None]
        yield rows, shares


def _surprises(distributions: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(distributions, _FLOOR)).astype(np.float32).T


def _entropies(distributions: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(distributions, _FLOOR))
    return -np.einsum("wr,wr->w", distributions, logs).astype(np.float64)


def _initial_clusters(
    posteriors: np.ndarray, clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Start each word in its most probable class, then merge or split to the wanted count.

    The paper splits a class arbitrarily. Splitting by how sure the words are starts closer.
    """
    _, classes, sizes = np.unique(
        posteriors.argmax(axis=1), return_inverse=True, return_counts=True
    )
    if len(sizes) >= clusters:
        return rng.permutation(len(sizes))[classes] % clusters
    spare = np.cumsum(sizes - 1) * (clusters - len(sizes)) // max(1, (sizes - 1).sum())
    parts = 1 + np.diff(spare, prepend=0)
    order = np.lexsort((posteriors.max(axis=1), classes))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (np.cumsum(parts) - parts)[classes] + rank * parts[classes] // sizes[classes]


def _fill_empty_clusters(labels: np.ndarray, costs: np.ndarray, clusters: int) -> None:
    """Give each empty cluster the costliest word that can be spared. That cannot add loss."""
    sizes = np.bincount(labels, minlength=clusters)
    empty = list(np.flatnonzero(sizes == 0))
    if not empty:
        return
    for word in np.argsort(-costs):
        if sizes[labels[word]] > 1:
            sizes[labels[word]] -= 1
            labels[word] = empty.pop()
            if not empty:
                return


@compiled(fastmath=True)
def sum_by_cluster(
    posteriors: np.ndarray, priors: np.ndarray, labels: np.ndarray, clusters: int
) -> np.ndarray:
    """(clusters, classes): the sum of p(w) p(R|w) over each cluster's words."""
    joint = np.zeros((clusters, posteriors.shape[1]))
    for word, label in enumerate(labels):
        total, row, prior = joint[label], posteriors[word], priors[word]
        for r in range(len(row)):
            total[r] += prior * row[r]
    return joint


class DITC(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Merge the columns of a count matrix into clusters that keep the most class information.

    The counts may be of visual words or of text, dense or sparse. `transform` adds up each
    cluster's columns. Words never seen in `fit` join the cluster closest to the class prior.

    Parameters
    ----------
    n_clusters : columns to produce; fewer if fewer words were seen.
    smoothing : counts added to each word, spread over the classes by their prior.
    max_iter : most iterations.
    tol : stop once the loss falls by less than this fraction.
    random_state : decides which classes start together when they outnumber the clusters.

    Attributes
    ----------
    classes_ : (classes,) labels.
    labels_ : (words,) each word's cluster.
    distributions_ : (clusters, classes) p(class | cluster).
    losses_ : the information lost, in nats, at the start and after each iteration.
    n_iter_ : iterations run.

    Examples
    --------
    >>> counts = [[5, 4, 0, 0], [3, 6, 0, 1], [0, 0, 7, 2], [1, 0, 4, 5]]
    >>> DITC(2).fit_transform(counts, ["cat", "cat", "dog", "dog"])
    array([[9., 0.],
           [9., 1.],
           [0., 9.],
           [1., 9.]])
    """

    def __init__(
        self,
        n_clusters: int = 500,
        *,
        smoothing: float = 1.0,
        max_iter: int = 20,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "DITC":
        """Cluster the columns of (n, words) counts by the (n,) classes of the rows."""
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        check_scalar(self.smoothing, "smoothing", Real, min_val=0)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        X, y = validate_data(self, X, y, accept_sparse=("csr", "csc"))
        check_non_negative(X, "DITC")
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        counts = sparse.csr_array(X.T @ _one_hot(classes, len(self.classes_), np.float32))
        totals = counts.sum(axis=1, dtype=np.float64)
        seen = np.flatnonzero(totals)
        if not len(seen):
            raise ValueError("DITC needs some counts above zero, and X has none")

        prior = (counts.sum(axis=0) / totals.sum()).astype(np.float32)
        posteriors = np.empty((len(seen), len(prior)), dtype=np.float32)
        for rows in gen_batches(len(seen), 16 * _BLOCK):
            posteriors[rows] = counts[seen[rows]].toarray() + self.smoothing * prior
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        found = cluster_words(
            posteriors,
            totals[seen],
            self.n_clusters,
            rng,
            iterations=self.max_iter,
            tolerance=self.tol,
        )

        self.distributions_, self.losses_ = found.distributions, np.array(found.losses)
        self.labels_ = np.repeat(closest_clusters(prior[None], self.distributions_)[0], X.shape[1])
        self.labels_[seen] = found.labels
        self.n_iter_ = len(found.losses) - 1
        self._n_features_out = len(self.distributions_)
        return self

    def transform(self, X: Any) -> Any:
        """(n, clusters) counts, sparse if X is."""
        check_is_fitted(self)
        X = validate_data(
            self, X, accept_sparse=("csr", "csc"), dtype=(np.float64, np.float32), reset=False
        )
        check_non_negative(X, "DITC")
        return X @ _one_hot(self.labels_, len(self.distributions_), X.dtype)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _one_hot(labels: np.ndarray, size: int, dtype: Any) -> sparse.csr_array:
    rows = np.arange(len(labels) + 1, dtype=np.int32)
    return sparse.csr_array(
        (np.ones(len(labels), dtype=dtype), labels.astype(np.int32), rows), (len(labels), size)
    )
