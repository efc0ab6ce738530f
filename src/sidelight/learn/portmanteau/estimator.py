"""Portmanteau vocabularies (Khan, van de Weijer, Bagdanov and Vanrell 2011)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar, gen_batches

from sidelight.learn.portmanteau.ditc import closest_clusters, cluster_words, memberships
from sidelight.learn.portmanteau.joint import (
    burst_weights,
    class_frequencies,
    posteriors,
    tempered,
    tempered_logits,
)
from sidelight.learn.portmanteau.pyramid import cell_shares, pyramid_histogram, word_values
from sidelight.learn.portmanteau.search import Coordinate, Setting
from sidelight.learn.portmanteau.sites import Sites
from sidelight.learn.portmanteau.word_encoder import WordEncoder

_CLUSTERED_SITES = 30_000
_ITERATIONS = 8
_LARGEST_TABLE = 1 << 20
_LARGEST_JOINT = 1 << 28
_BLOCK = 2048
_LEAST_TEMPERATURE = 1e-3
_LEAST_DEEP_TEMPERATURE = 0.5  # over the number of classes


class Portmanteau(WordEncoder):
    """Bind several cues at each site into compound words, and compress those to a few hundred.

    A site with shape word s and colour word c has the class distribution

        p(R|s, c) ∝ (p(s|R)^α p(c|R)^(1 − α))^β

    and likewise for more cues. DITC clusters these distributions, and an image becomes the
    histogram of its sites' clusters, ready for a χ² SVM. Plain independence is α = 0.5, β = 2.

    The paper clusters the whole product vocabulary. Here DITC runs on the compound words at
    30,000 training sites, weighted by how often they occur, and every other compound joins its
    closest cluster. So the cost does not grow with the product, and more cues can be bound.

    The paper gives a site to its closest cluster alone. Here it is shared among the clusters in
    proportion to exp(−KL / T), where T is ``softness`` times the mean KL in clustering. That makes
    histograms less noisy, and keeps classes apart when they outnumber the words. A site then
    also counts less if its words are frequent in its image.

    With few classes the clusters are so fine that T is next to 0. A deep patch sees its whole
    image, so even one of sky leans a little towards the right class; it would get a word of that
    class, and count as much as a patch of the subject. So with a deep cue T is at least
    0.5 / classes, and patches that say little share the same words in every class.

    ``X`` is a sequence of images. Each is a dict, or a tuple, with one array for each cue: either
    (sites, d) descriptors, which are quantised by k-means, or (sites,) integer words. Row i of
    every cue describes the same site. For a pyramid, a dict also holds "position": (sites, 2),
    x and y as fractions of the image. In a dict, a cue may also be a backbone's `Patches`, whose
    p(R|patch) comes from a `Discriminant`.

    Parameters
    ----------
    n_words : size of the compound vocabulary; less if there are fewer compound words.
    alpha : "auto", a weight for each cue or, for two cues, the weight of the first.
    beta : "auto", or the inverse temperature. A high one ties each word to one class. With a deep
        cue, "auto" is 4.
    softness : "auto", or how widely a site is shared among the words; 0 is the paper's rule.
    joint : "independent", or "empirical" to count the compound words directly, in which case
        ``alpha``, ``beta`` and ``softness`` do not apply.
    pyramid : "auto", "none", "quadrants" or "centre".
    vocabulary_size : k-means words for the cues given as descriptors; one number, or one a cue.
    n_jobs : threads.
    random_state : seeds the samples and the held-out third on which "auto" is decided.

    Attributes
    ----------
    classes_ : (classes,) labels.
    alpha_, beta_, softness_, pyramid_ : the settings used.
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
    _state = ("distributions", "factors", "table", "temperature")

    def __init__(
        self,
        n_words: int = 500,
        *,
        alpha: float | Sequence[float] | str = "auto",
        beta: float | str = "auto",
        softness: float | str = "auto",
        joint: str = "independent",
        pyramid: str = "auto",
        vocabulary_size: int | Sequence[int] = 1000,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_words = n_words
        self.alpha = alpha
        self.beta = beta
        self.softness = softness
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
        setting = super()._first_setting()
        return setting._replace(softness=0.0) if self.joint == "empirical" else setting

    def _first_softness(self) -> float:
        return 1.0 if self.reader_.discriminants else 0.25

    def _coordinates(self) -> list[Coordinate]:
        coordinates = super()._coordinates()
        if self.joint == "empirical":
            return [one for one in coordinates if one == "pyramid"]
        # A deep cue gains nothing from a higher β, which makes all its telling sites look alike.
        return [one for one in coordinates if one != "beta" or not self.reader_.discriminants]

    def _learn(
        self, images: Iterable[Sites], labels: np.ndarray, sample: list[Sites], seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        each = -(-_CLUSTERED_SITES // len(sample))
        drawn = [image.take(rng.integers(len(image.positions), size=each)) for image in sample]
        sizes, exponents = self.reader_.sizes, self._exponents
        if self.joint == "empirical":  # The compound word is then the one cue.
            images, drawn = map(self._as_one_cue, images), list(map(self._as_one_cue, drawn))
            sizes, exponents = (math.prod(sizes),), np.ones(1)

        factors = tempered(class_frequencies(images, labels, sizes, self.pyramid_), exponents)
        continuous = bool(drawn[0].evidence)
        if continuous:
            chances = np.concatenate([posteriors(*self._tables(factors, part)) for part in drawn])
            counts: np.ndarray = np.ones(len(chances))
        else:
            words = np.hstack([part.words for part in drawn])
            words, counts = np.unique(words, axis=1, return_counts=True)
            chances = posteriors(factors, words)
        found = cluster_words(chances, counts, self.n_words, rng, iterations=_ITERATIONS)
        self.distributions_ = found.distributions
        least = _LEAST_DEEP_TEMPERATURE / len(self.classes_) if continuous else 0
        self.temperature_ = max(self.softness_ * found.losses[-1], least, _LEAST_TEMPERATURE)

        # Keep either the cluster of every compound word, or what is needed to work one out.
        self.table_ = np.empty(0, dtype=np.int32)
        self.factors_ = np.empty((0, len(self.classes_)), dtype=np.float32)
        small = self.joint == "empirical" or math.prod(sizes) <= _LARGEST_TABLE
        if small and not (continuous or self.softness_):
            self.table_ = self._clusters(factors, np.indices(sizes).reshape(len(sizes), -1))
        else:
            self.factors_ = np.concatenate(factors)

    def _encode(self, image: Sites) -> np.ndarray:
        if not self.softness_:
            words, size = self._columns(image)[0], len(self.distributions_)
            return pyramid_histogram(words, size, image.positions, self.pyramid_)
        distinct, compound_of = self._distinct(image)
        cells = np.array(
            [np.bincount(compound_of, cell) for cell in self._cells(image)], np.float32
        )
        parts = [cells[:, rows] @ shares for rows, shares in self._memberships(distinct)]
        return np.sum(parts, axis=0).ravel()

    def _columns(self, image: Sites) -> np.ndarray:
        if len(self.table_):
            return self.table_[self._as_one_cue(image).words]
        return self._clusters(*self._tables(self._factors, image))[None]

    def _values(self, image: Sites, slopes: np.ndarray) -> np.ndarray:
        if not self.softness_:
            words = self._columns(image)[0]
            return word_values(words, slopes, image.positions, self.pyramid_)[None]
        cells = self._cells(image)
        slopes = slopes.reshape(len(cells), -1)
        by_cell = np.hstack([slopes @ shares.T for _, shares in self._memberships(image)])
        return (cells * by_cell).sum(axis=0, keepdims=True)

    @property
    def _exponents(self) -> np.ndarray:
        return self.beta_ * np.array(self.alpha_)

    @property
    def _factors(self) -> list[np.ndarray]:
        return np.split(self.factors_, np.cumsum(self.reader_.sizes[:-1]))

    def _tables(
        self, factors: list[np.ndarray], image: Sites
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The arguments of `posteriors`. A deep cue brings its own table, with a row a patch."""
        factors, words = list(factors), image.words.copy()
        for row, evidence in image.evidence.items():
            logits, words[row] = evidence.logits()
            factors[row] = tempered_logits(logits, self._exponents[row], len(factors))
        return factors, words

    def _distinct(self, image: Sites) -> tuple[Sites, np.ndarray]:
        """One site for each compound word in the image, and which of them stands for each site.

        Sites seldom share a compound word if there are very many, so then all are kept.
        """
        words, sizes = image.words.copy(), list(self.reader_.sizes)
        for row, evidence in image.evidence.items():
            words[row], sizes[row] = evidence.patches.sites, len(evidence.shares)
        if math.prod(sizes) > _LARGEST_TABLE:
            return image, np.arange(len(image.positions))
        compounds = np.ravel_multi_index(tuple(words), sizes)
        distinct, compound_of = np.unique(compounds, return_inverse=True)
        sites = np.empty(len(distinct), np.intp)
        sites[compound_of] = np.arange(len(compounds))
        return image.take(sites), compound_of

    def _cells(self, image: Sites) -> np.ndarray:
        return cell_shares(image.positions, self.pyramid_, burst_weights(image))

    def _memberships(self, image: Sites) -> Iterator[tuple[slice, np.ndarray]]:
        chances = posteriors(*self._tables(self._factors, image))
        return memberships(chances, self.distributions_, float(self.temperature_))

    def _as_one_cue(self, image: Sites) -> Sites:
        compounds = np.ravel_multi_index(tuple(image.words), self.reader_.sizes)
        return image._replace(words=compounds.astype(np.int32)[None], evidence={})

    def _clusters(self, factors: list[np.ndarray], words: np.ndarray) -> np.ndarray:
        clusters = np.empty(words.shape[1], dtype=np.int32)
        for sites in gen_batches(len(clusters), _BLOCK):
            block = posteriors(factors, words[:, sites])
            clusters[sites] = closest_clusters(block, self.distributions_)[0]
        return clusters
