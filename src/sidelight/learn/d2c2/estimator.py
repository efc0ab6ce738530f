"""Diverse-Density Contextual Clustering as a scikit-learn transformer."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sidelight.exceptions import InputError
from sidelight.learn.bags import Bags, bag_sizes, sample_evenly
from sidelight.learn.d2c2.codebook import Codebook, leaning_shares
from sidelight.learn.d2c2.common import CommonPatterns, Order, common_patterns
from sidelight.learn.d2c2.conventions import (
    bag_tags,
    check_count,
    check_real,
    encode_groups,
    generator,
    run_tasks,
)
from sidelight.learn.d2c2.cue_space import Cues, CueSpace, any_cue, check_cues
from sidelight.learn.d2c2.prototypes import Search, find_prototypes, sample_sides
from sidelight.learn.d2c2.unique import UniquePattern, unique_patterns

_LEAST_REGIONS = 6_000


class D2C2(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Find the patterns unique to each group and common to all, and encode bags by them.

    This is sections 2.1 to 2.4 of Jiang, Xie and Chang, "Visual saliency with side information".
    ``X`` is the bags of one cue, as for `DiverseDensity`; a mapping from cue names to such bags;
    or, so that cross-validation can split it, a list with a mapping from cue names to (regions,
    features) arrays for each bag. All cues describe the same regions in the same order.

    Parameters
    ----------
    n_unique : at most so many unique patterns for each group.
    n_common : at most so many common patterns; may be 0.
    codebook : which patterns `transform` uses: "unique", "common" or "both".
    exemplars : what regions are compared with in a unique word: its members' "mean", or all its
        "members", as in the paper.
    cue_weights : each cue's weight in the fused similarity. By default, clustering weighs a cue by
        how well it tells the group; a unique word gives half its weight to the cue that it was
        found in and spreads the rest; and the common words lean so on each cue in turn.
    decay : from 0 to below 1; how far a bag's less similar regions count. See `Codebook`.
    common_order : "consistency", or the paper's "kmeans"; see `common_patterns`.
    max_regions : about how many regions are sampled for two groups. More groups get smaller
        samples each, down to a floor.
    n_starts, epsilon, shrinkage, threshold, standardise, max_iter, tol : as for `DiverseDensity`,
        for each group and cue.
    n_jobs : threads. The result does not depend on it.
    random_state : seeds the sampling and the clustering.

    Attributes
    ----------
    groups_ : (groups,) the values of the side information.
    unique_patterns_ : list of `UniquePattern`, group by group and best first.
    common_patterns_ : `CommonPatterns`, whose centres lie in ``space_``.
    space_ : the `CueSpace` that puts the cues side by side.
    codebook_ : the `Codebook` behind `transform`, unique words before common ones.
    """

    def __init__(
        self,
        n_unique: int = 10,
        n_common: int = 20,
        *,
        codebook: Literal["unique", "common", "both"] = "both",
        exemplars: Literal["mean", "members"] = "mean",
        cue_weights: Mapping[str, float] | None = None,
        decay: float = 0.0,
        common_order: Order = "consistency",
        n_starts: int = 24,
        epsilon: float = 0.05,
        shrinkage: float = 0.1,
        threshold: bool = True,
        standardise: bool = False,
        max_regions: int = 24_000,
        max_iter: int = 30,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_unique = n_unique
        self.n_common = n_common
        self.codebook = codebook
        self.exemplars = exemplars
        self.cue_weights = cue_weights
        self.decay = decay
        self.common_order = common_order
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

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the patterns. ``groups`` is each bag's side information; without it, ``y`` is."""
        search = Search.of(self)
        self._check_parameters()
        cues = check_cues(X)
        shares = self._shares(cues)
        sizes = bag_sizes(any_cue(cues))
        side, name = (y, "y") if groups is None else (groups, "groups")
        names, codes = encode_groups(side, len(sizes), name)

        rng = generator(self.random_state)
        sample = sample_evenly(codes, int(self.max_regions / sizes.mean()), rng)
        space = CueSpace.fit(cues, sample, self.standardise)
        regions = max(2 * self.max_regions // len(names), min(self.max_regions, _LEAST_REGIONS))

        def fit_group(code: int, rng: np.random.Generator) -> list[UniquePattern]:
            indices = sample_sides(codes, code, sizes, regions, rng)
            bags, positive = space.pack(cues, indices), codes[indices] == code
            prototypes = {
                cue: find_prototypes(
                    Bags(bags.regions[:, columns], bags.offsets), positive, search, rng
                )
                for cue, columns in space.columns.items()
            }
            return unique_patterns(
                code, prototypes, space, bags, indices, positive, self.n_unique, shares, rng
            )

        found = run_tasks(fit_group, enumerate(rng.spawn(len(names))), self.n_jobs)
        self.groups_, self.space_ = names, space
        self.unique_patterns_ = [pattern for patterns in found for pattern in patterns]
        self.common_patterns_ = self._find_common(cues, sample, codes[sample], rng)
        self.codebook_ = self._gather_words(shares)
        self._n_features_out = len(self.codebook_)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The fused similarity of each bag's regions to each pattern: (bags, words)."""
        check_is_fitted(self)
        return self.codebook_.encode(X)

    def __sklearn_tags__(self) -> Tags:
        return bag_tags(super().__sklearn_tags__())

    def _check_parameters(self) -> None:
        for name, least in (("n_unique", 1), ("n_common", 0), ("max_regions", 1)):
            check_count(name, getattr(self, name), least)
        check_real("decay", self.decay, 1)
        for name, allowed in (
            ("codebook", ("unique", "common", "both")),
            ("exemplars", ("mean", "members")),
            ("common_order", ("consistency", "kmeans")),
        ):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {allowed}; got {getattr(self, name)!r}.")

    def _shares(self, cues: Cues) -> np.ndarray | None:
        if self.cue_weights is None:
            return None
        if isinstance(self.cue_weights, Mapping) and self.cue_weights.keys() == cues.keys():
            shares = np.array([self.cue_weights[name] for name in cues], dtype=float)
            if (shares >= 0).all() and 0 < shares.sum() < np.inf:
                return shares / shares.sum()
        raise InputError(
            f"cue_weights must map each of {[*cues]} to a weight of 0 or more, not all 0; "
            f"got {self.cue_weights!r}."
        )

    def _find_common(
        self, cues: Cues, sample: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> CommonPatterns:
        """Cluster the sampled regions that lie within no unique pattern of their own group."""
        bags = self.space_.pack(cues, sample)
        free = np.ones(len(bags.regions), dtype=bool)
        for code in range(len(self.groups_)):
            rows = np.flatnonzero(codes[bags.owners] == code)
            own = {cue: Bags.pack(cues[cue], sample[codes == code]).regions for cue in cues}
            for pattern in self.unique_patterns_:
                if pattern.group == code:
                    free[rows[pattern.distances(own[pattern.cue]) < pattern.radius]] = False
        cuts = bags.offsets[1:-1]
        return common_patterns(
            np.split(bags.regions, cuts),
            codes,
            np.split(free, cuts),
            count=self.n_common,
            order=self.common_order,
            seed=rng,
        )

    def _gather_words(self, shares: np.ndarray | None) -> Codebook:
        names = [*self.space_.sizes]
        words, leads = [], []
        for pattern in self.unique_patterns_ if self.codebook != "common" else []:
            regions = pattern.regions
            words.append(
                regions.mean(axis=0, keepdims=True) if self.exemplars == "mean" else regions
            )
            leads.append(names.index(pattern.cue))
        if self.codebook != "unique":
            words += list(self.common_patterns_.centres[:, None])
            leads += range(len(self.common_patterns_.centres))
        if not words:
            raise InputError('There is no common pattern to encode by; use codebook="both".')
        if shares is None:
            shares = leaning_shares(np.array(leads), len(names))
        return Codebook.of(self.space_, words, shares, decay=float(self.decay))
