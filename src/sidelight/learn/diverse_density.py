"""Diverse Density as a scikit-learn transformer over bags of regions."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sidelight.learn.bags import Bags, bag_sizes, check_bags, in_blocks, squared_distances
from sidelight.learn.prototypes import (
    Prototypes,
    Search,
    check_count,
    encode_groups,
    find_prototypes,
    generator,
    run_tasks,
    sample_sides,
)


class DiverseDensity(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn prototypes that each class's bags have and the other bags lack.

    ``X`` is a list of (regions, features) arrays or one (bags, regions, features) array.
    `transform` describes a bag by how close it comes to each prototype, ready for any classifier.
    `sidelight.learn.density_objective` states the objective; ``epsilon=0, shrinkage=0`` is that
    of Jiang, Xie and Chang, "Visual saliency with side information".

    Parameters
    ----------
    n_starts : starts for each class, the most promising of eight times as many of its regions.
    epsilon : the chance that a bag of the class lacks the pattern. At 0 every one must have it.
    shrinkage : how strongly a prototype's weights are drawn towards one another.
    threshold : whether to drop the prototypes whose log Q is below their class's mean, as
        the paper does. A classifier usually does better with them all.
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
        bags = check_bags(X)
        classes, codes = encode_groups(y, len(bags), "y")
        sizes = bag_sizes(bags)

        def fit_class(code: int, rng: np.random.Generator) -> Prototypes:
            sample = sample_sides(codes, code, sizes, self.max_regions, rng)
            return find_prototypes(Bags.pack(bags, sample), codes[sample] == code, search, rng)

        streams = generator(self.random_state).spawn(len(classes))
        found = run_tasks(fit_class, enumerate(streams), self.n_jobs)
        self.classes_ = classes
        self.points_ = np.concatenate([part.points for part in found])
        self.weights_ = np.concatenate([part.weights for part in found])
        self.log_density_ = np.concatenate([part.log_density for part in found])
        self.prototype_classes_ = np.repeat(classes, [len(part.points) for part in found])
        self._n_features_out, self.n_features_in_ = self.points_.shape
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The weighted distance from each bag's closest region to each prototype.

        The result is (bags, prototypes), and its columns are best standardised.
        """
        check_is_fitted(self)
        bags = check_bags(X, self.n_features_in_)
        blocks = (Bags.pack(bags, block) for block in in_blocks(bags))
        least = [
            block.minimum(squared_distances(block.regions, self.points_, self.weights_))
            for block in blocks
        ]
        return np.sqrt(np.concatenate(least))

    def __sklearn_tags__(self) -> Tags:
        return bag_tags(super().__sklearn_tags__())


def bag_tags(tags: Tags) -> Tags:
    """Declare that a transformer takes bags and labels, and gives single precision."""
    tags.input_tags.two_d_array = False
    tags.input_tags.three_d_array = True
    tags.target_tags.required = True
    tags.transformer_tags.preserves_dtype = ["float32"]
    return tags
