"""Portmanteau vocabularies (Khan, van de Weijer, Bagdanov and Vanrell 2011)."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar, gen_batches

from sidelight.learn.portmanteau.ditc import closest_clusters, cluster_words
from sidelight.learn.portmanteau.joint import class_frequencies, posteriors, tempered
from sidelight.learn.portmanteau.pyramid import pyramid_histogram
from sidelight.learn.portmanteau.sites import Sites
from sidelight.learn.portmanteau.word_encoder import Setting, WordEncoder

_CLUSTERED_SITES = 30_000
_ITERATIONS = 8
_LARGEST_TABLE = 1 << 20
_LARGEST_JOINT = 1 << 28
_BLOCK = 2048


class Portmanteau(WordEncoder):
    """Bind several cues at each site into compound words, and compress those to a few hundred.

    A site with shape word s and colour word c has the class distribution

        p(R|s, c) ∝ (p(s|R)^α p(c|R)^(1 − α))^β

    and likewise for more cues. DITC clusters these distributions, and an image becomes the
    histogram of its sites' clusters, ready for a χ² SVM. Plain independence is α = 0.5, β = 2.

    The paper clusters the whole product vocabulary. Here DITC runs on the compound words at
    30,000 training sites, weighted by how often they occur, and every other compound joins its
    closest cluster. So the cost does not grow with the product, and more cues can be bound.

    ``X`` is a sequence of images. Each is a dict, or a tuple, with one array for each cue: either
    (sites, d) descriptors, which are quantised by k-means, or (sites,) integer words. Row i of
    every cue describes the same site. For a pyramid, a dict also holds "position": (sites, 2),
    x and y as fractions of the image.

    Parameters
    ----------
    n_words : size of the compound vocabulary; less if there are fewer compound words.
    alpha : "auto", a weight for each cue or, for two cues, the weight of the first.
    beta : "auto", or the inverse temperature. A high one ties each word to one class.
    joint : "independent", or "empirical" to count the compound words directly, in which case
        ``alpha`` and ``beta`` do not apply.
    pyramid : "auto", "none", "quadrants" or "centre".
    vocabulary_size : k-means words for the cues given as descriptors; one number, or one a cue.
    n_jobs : threads.
    random_state : seeds the samples and the held-out third on which "auto" is decided.

    Attributes
    ----------
    classes_ : (classes,) labels.
    alpha_, beta_, pyramid_ : the settings used.
    trials_ : each setting that was tried, with its held-out mean reciprocal rank.
    distributions_ : (words, classes) p(class | word).

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = [{"shape": rng.random((50, 8)), "colour": rng.random((50, 3))} for _ in range(12)]
    >>> Portmanteau(10, vocabulary_size=(20, 5)).fit_transform(X, [0, 1] * 6).shape
    (12, 10)
    """

    _first_beta = 4.0
    _trial_sites = 1024
    _state = ("distributions", "factors", "table")

    def __init__(
        self,
        n_words: int = 500,
        *,
        alpha: float | Sequence[float] | str = "auto",
        beta: float | str = "auto",
        joint: str = "independent",
        pyramid: str = "auto",
        vocabulary_size: int | Sequence[int] = 1000,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_words = n_words
        self.alpha = alpha
        self.beta = beta
        self.joint = joint
        self.pyramid = pyramid
        self.vocabulary_size = vocabulary_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _first_setting(self) -> Setting:
        check_scalar(self.n_words, "n_words", Integral, min_val=1)
        if self.joint not in ("independent", "empirical"):
            raise ValueError(f"joint must be 'independent' or 'empirical'; got {self.joint!r}")
        compounds = math.prod(self.reader_.sizes)
        if self.joint == "empirical" and compounds * len(self.classes_) > _LARGEST_JOINT:
            raise ValueError(
                f"{compounds:,} compound words are too many to count directly; use fewer cues or"
                " words, or joint='independent'"
            )
        return super()._first_setting()

    def _dials(self) -> list[int | None]:
        return [] if self.joint == "empirical" else super()._dials()

    def _learn(
        self, images: Iterable[Sites], labels: np.ndarray, sample: list[Sites], seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        each = -(-_CLUSTERED_SITES // len(sample))
        drawn = np.hstack([s.words[:, rng.integers(len(s.positions), size=each)] for s in sample])
        sizes, exponents = self.reader_.sizes, self.beta_ * np.array(self.alpha_)
        if self.joint == "empirical":  # The compound word is then the one cue.
            images = (image._replace(words=self._compounds(image.words)[None]) for image in images)
            drawn, sizes, exponents = self._compounds(drawn)[None], (math.prod(sizes),), np.ones(1)

        factors = tempered(class_frequencies(images, labels, sizes, self.pyramid_), exponents)
        drawn, counts = np.unique(drawn, axis=1, return_counts=True)
        self.distributions_ = cluster_words(
            posteriors(factors, drawn), counts, self.n_words, rng, iterations=_ITERATIONS
        ).distributions

        # Keep either the cluster of every compound word, or what is needed to work one out.
        self.table_ = np.empty(0, dtype=np.int32)
        self.factors_ = np.empty((0, len(self.classes_)), dtype=np.float32)
        if self.joint == "empirical" or math.prod(sizes) <= _LARGEST_TABLE:
            self.table_ = self._clusters(factors, np.indices(sizes).reshape(len(sizes), -1))
        else:
            self.factors_ = np.concatenate(factors)

    def _encode(self, image: Sites) -> np.ndarray:
        words = self._columns(image)[0]
        return pyramid_histogram(words, len(self.distributions_), image.positions, self.pyramid_)

    def _columns(self, image: Sites) -> np.ndarray:
        if len(self.table_):
            return self.table_[self._compounds(image.words)][None]
        factors = np.split(self.factors_, np.cumsum(self.reader_.sizes[:-1]))
        return self._clusters(factors, image.words)[None]

    def _compounds(self, words: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(words), self.reader_.sizes).astype(np.int32)

    def _clusters(self, factors: list[np.ndarray], words: np.ndarray) -> np.ndarray:
        clusters = np.empty(words.shape[1], dtype=np.int32)
        for sites in gen_batches(len(clusters), _BLOCK):
            block = posteriors(factors, words[:, sites])
            clusters[sites] = closest_clusters(block, self.distributions_)[0]
        return clusters
