"""Diverse Density as a scikit-learn transformer over bags of regions."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sidelight.learn.bags import Bags, bag_sizes, check_bags, in_blocks, squared_distances
from sidelight.learn.d2c2.conventions import (
    bag_tags,
    check_count,
    check_real,
    encode_groups,
    generator,
    run_tasks,
)
from sidelight.learn.d2c2.prototypes import Prototypes, Search, find_prototypes, sample_sides


class DiverseDensity(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn prototypes that each class's bags have and the other bags lack.

    ``X`` is a list of (regions, features) arrays or one (bags, regions, features) array.
    `transform` describes a bag by how close it comes to each prototype, ready for any classifier.
    `sidelight.learn.d2c2.density_objective` states the objective; ``epsilon=0, shrinkage=0`` is
    that of Jiang, Xie and Chang, "Visual saliency with side information".

    Parameters
    ----------
    n_starts : starts for each class, the most promising of eight times as many of its regions.
    epsilon : the chance that a bag of the class lacks the pattern. At 0 every one must have it.
    shrinkage : how strongly a prototype's weights are drawn towards one another.
    threshold : whether to drop the prototypes whose log Q is below their class's mean, as
        the paper does.
    min_separation : drop the prototypes that separate their class by less than this fraction of
        what its best one does, or with two classes the best of either. Separation is the gap
        between the two sides' mean distances, in standard deviations. 0 keeps them all.
    standardise : whether features start out, and shrink towards, counting equally. Turn it off
        when Euclidean distance already means something, as between embeddings.
    max_regions : each class is fitted to a sample of whole bags with about this many regions at
        most, half its own and half the others'.
    max_iter, tol : a start stops after so many steps, or when log Q changes by a smaller fraction.
    n_jobs : threads, one class each. The result does not depend on it.
    random_state : seeds the sampling.

    Attributes
    ----------
    classes_ : (classes,) the labels.
    points_, weights_ : (prototypes, features), class by class and best first, in the units of X.
    prototype_classes_ : (prototypes,) the label that each belongs to.
    log_density_ : (prototypes,) the objective that each reached.
    """

    def __init__(
        self,
        n_starts: int = 128,
        *,
        epsilon: float = 0.05,
        shrinkage: float = 0.1,
        threshold: bool = False,
        min_separation: float = 0.4,
        standardise: bool = True,
        max_regions: int = 24_000,
        max_iter: int = 30,
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_starts = n_starts
        self.epsilon = epsilon
        self.shrinkage = shrinkage
        self.threshold = threshold
        self.min_separation = min_separation
        self.standardise = standardise
        self.max_regions = max_regions
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the prototypes of each class in ``y`` against all the others."""
        search = Search.of(self)
        check_count("max_regions", self.max_regions)
        check_real("min_separation", self.min_separation, 1)
        bags = check_bags(X)
        classes, codes = encode_groups(y, len(bags), "y")
        sizes = bag_sizes(bags)

        def fit_class(code: int, rng: np.random.Generator) -> tuple[Prototypes, np.ndarray]:
            indices = sample_sides(codes, code, sizes, self.max_regions, rng)
            sample, positive = Bags.pack(bags, indices), codes[indices] == code
            found = find_prototypes(sample, positive, search, rng)
            return found, _separation(_distances(sample, found.points, found.weights), positive)

        streams = generator(self.random_state).spawn(len(classes))
        found, separations = zip(
            *run_tasks(fit_class, enumerate(streams), self.n_jobs), strict=True
        )
        owners = np.repeat(np.arange(len(classes)), [len(part) for part in separations])
        best = np.array([part.max() for part in separations])
        if len(classes) == 2:
            best[:] = best.max()
        kept = np.concatenate(separations) >= self.min_separation * best[owners]

        self.classes_, self.prototype_classes_ = classes, classes[owners[kept]]
        self.points_ = np.concatenate([part.points for part in found])[kept]
        self.weights_ = np.concatenate([part.weights for part in found])[kept]
        self.log_density_ = np.concatenate([part.log_density for part in found])[kept]
        self._n_features_out, self.n_features_in_ = self.points_.shape
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The least weighted distance from each bag to each prototype: (bags, prototypes)."""
        check_is_fitted(self)
        bags = check_bags(X, self.n_features_in_)
        blocks = (Bags.pack(bags, block) for block in in_blocks(bags))
        return np.concatenate([_distances(block, self.points_, self.weights_) for block in blocks])

    def __sklearn_tags__(self) -> Tags:
        return bag_tags(super().__sklearn_tags__())


def _distances(bags: Bags, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(bags.minimum(squared_distances(bags.regions, points, weights)))


def _separation(distances: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """How much closer the positive bags are in each column, in pooled standard deviations."""
    own, others = distances[positive], distances[~positive]
    gaps = np.maximum(others.mean(axis=0) - own.mean(axis=0), 0)
    return gaps / np.sqrt((own.var(axis=0) + others.var(axis=0)) / 2 + 1e-6)
