"""The older ways of fusing cues that Portmanteau is compared with.

Early fusion needs no class of its own: it is one vocabulary of joined descriptors.
"""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from sidelight.learn.portmanteau.ditc import cluster_words, sum_by_cluster
from sidelight.learn.portmanteau.joint import class_frequencies, posteriors, tempered
from sidelight.learn.portmanteau.pyramid import (
    PYRAMIDS,
    pyramid_histogram,
    site_weights,
    word_values,
)
from sidelight.learn.portmanteau.search import Coordinate, Setting
from sidelight.learn.portmanteau.sites import Sites
from sidelight.learn.portmanteau.word_encoder import WordEncoder

_LONGEST_ATTENTION = 25_000


class LateFusion(WordEncoder):
    """One histogram for each cue, weighted by ``alpha`` and set side by side.

    With one cue, this is the plain bag of words. Input and parameters are `Portmanteau`'s.
    """

    beta = 1.0

    def __init__(
        self,
        *,
        alpha: float | Sequence[float] | str = "auto",
        pyramid: str = "auto",
        vocabulary_size: int | Sequence[int] = 1000,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.alpha = alpha
        self.pyramid = pyramid
        self.vocabulary_size = vocabulary_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learn(
        self, images: Iterable[Sites], labels: np.ndarray, sample: list[Sites], seed: int
    ) -> None:
        """There is nothing to learn beyond the setting."""

    def _encode(self, image: Sites) -> np.ndarray:
        cues = zip(image.words, self.reader_.sizes, self.alpha_, strict=True)
        return np.concatenate(
            [
                weight * pyramid_histogram(words, size, image.positions, self.pyramid_)
                for words, size, weight in cues
            ]
        )

    def _columns(self, image: Sites) -> np.ndarray:
        return image.words + self._starts[:, None]

    def _values(self, image: Sites, slopes: np.ndarray) -> np.ndarray:
        cues = zip(image.words, np.split(slopes, self._starts[1:]), self.alpha_, strict=True)
        return np.array(
            [
                weight * word_values(words, part, image.positions, self.pyramid_)
                for words, part, weight in cues
            ]
        )

    @property
    def _starts(self) -> np.ndarray:
        return len(PYRAMIDS[self.pyramid_]) * np.cumsum([0, *self.reader_.sizes[:-1]])


class ColourAttention(WordEncoder):
    """Top-down colour attention (Khan, van de Weijer and Vanrell 2009).

    There is a histogram of the first cue's words for every class R, in which a site counts as
    much as the other cues suggest that class: n(s|R) = Σ_sites p(R|c)^β [site has word s].

    The length is words × classes, so DITC first merges the first cue's words to ``n_words``, or
    to fewer if the length would pass 25,000. For the same reason there are no pyramid cells;
    "centre" only weighs the middle of the image more. Input and parameters are `Portmanteau`'s.
    """

    alpha = "auto"
    _state = ("merged", "factors")

    def __init__(
        self,
        n_words: int = 500,
        *,
        beta: float | str = "auto",
        pyramid: str = "auto",
        vocabulary_size: int | Sequence[int] = 1000,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_words = n_words
        self.beta = beta
        self.pyramid = pyramid
        self.vocabulary_size = vocabulary_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _first_setting(self) -> Setting:
        check_scalar(self.n_words, "n_words", Integral, min_val=1)
        if len(self.reader_.cues) < 2:
            raise ValueError("colour attention needs two cues or more, with shape first")
        return super()._first_setting()

    def _coordinates(self) -> list[Coordinate]:
        return [one for one in super()._coordinates() if one in ("beta", "pyramid")]

    def _learn(
        self, images: Iterable[Sites], labels: np.ndarray, sample: list[Sites], seed: int
    ) -> None:
        shape, *others = class_frequencies(images, labels, self.reader_.sizes, self.pyramid_)
        words = max(1, min(self.n_words, _LONGEST_ATTENTION // len(self.classes_)))
        priors = shape.sum(axis=1)
        chances = np.divide(shape, priors[:, None], order="C")
        self.merged_ = cluster_words(chances, priors, words, np.random.default_rng(seed)).labels
        self.factors_ = np.concatenate(tempered(others, [self.beta_] * len(others)))

    def _encode(self, image: Sites) -> np.ndarray:
        weights = site_weights(image.positions, self.pyramid_)
        shapes, words = self.merged_[image.words[0]], self.merged_.max() + 1
        counts = sum_by_cluster(self._attention(image), weights, shapes, words)
        return (counts / counts.sum()).ravel().astype(np.float32)

    def _columns(self, image: Sites) -> np.ndarray:
        strongest = self._attention(image).argmax(axis=1)
        return (self.merged_[image.words[0]] * self.factors_.shape[1] + strongest)[None]

    def _values(self, image: Sites, slopes: np.ndarray) -> np.ndarray:
        weights = site_weights(image.positions, self.pyramid_)
        slopes = slopes.reshape(-1, self.factors_.shape[1])[self.merged_[image.words[0]]]
        return ((slopes * self._attention(image)).sum(axis=1) * weights / weights.sum())[None]

    def _attention(self, image: Sites) -> np.ndarray:
        factors = np.split(self.factors_, np.cumsum(self.reader_.sizes[1:-1], dtype=int))
        return posteriors(factors, image.words[1:])
