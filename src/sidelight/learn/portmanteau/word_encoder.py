"""What the ways of fusing cues share: their input, and choosing settings on held-out images."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from sidelight.execution.runtime import Progress, silent
from sidelight.learn.folds import balanced_sample, stratified_folds
from sidelight.learn.metrics import check_weights, mean_reciprocal_rank
from sidelight.learn.portmanteau.discriminant import Discriminant
from sidelight.learn.portmanteau.pyramid import PYRAMIDS
from sidelight.learn.portmanteau.search import Coordinate, Setting, best_setting, normalised
from sidelight.learn.portmanteau.sites import SiteReader, Sites, summarise_patches
from sidelight.learn.svm import KernelSVM

_SEARCH_IMAGES = 3000
_BATCH = 32


def histogram_svm(seed: int) -> KernelSVM:
    """The χ² SVM for histograms of words.

    C is fixed: the words are fitted to the training labels, so cross-validating it on those same
    images would mislead.
    """
    return KernelSVM(width=3, C=100, random_state=seed)


class Validation(NamedTuple):
    """Indices of the images that a trial was fitted on and judged on, and the latter's scores."""

    fitted: np.ndarray
    held_out: np.ndarray
    scores: np.ndarray


class WordEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """Turns images, each a set of sites with several cues, into histograms.

    `Portmanteau` describes the input and the shared parameters.
    """

    alpha: Any
    beta: Any
    softness: Any = 0.0
    pyramid: str
    vocabulary_size: Any
    n_jobs: int | None
    random_state: Any

    _first_beta = 1.0
    _trial_sites = 1 << 30  # of an image, that are encoded while settings are tried
    _state: tuple[str, ...] = ()  # what `_learn` sets, without the trailing underscores

    @abstractmethod
    def _learn(
        self, images: Iterable[Sites], labels: np.ndarray, sample: list[Sites], seed: int
    ) -> None:
        """Fit under ``self.setting_``. ``images`` can be read once; ``sample`` is some of them."""

    @abstractmethod
    def _encode(self, image: Sites) -> np.ndarray:
        """One image's float32 histogram."""

    @abstractmethod
    def _columns(self, image: Sites) -> np.ndarray:
        """(m, sites): the columns of the whole-image histogram that each site adds most to."""

    @abstractmethod
    def _values(self, image: Sites, slopes: np.ndarray) -> np.ndarray:
        """(m, sites): see `site_values`."""

    def fit(
        self,
        X: Sequence[Any],
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        progress: Progress = silent,
    ) -> Self:
        """Learn from a sequence of images, which may be read lazily, and their classes.

        Images that share a value in `groups`, such as a burst, stay on one side of the validation.
        A positive `sample_weight` says how much an image counts in the words and in validation.
        """
        y = column_or_1d(y)
        check_consistent_length(range(len(X)), y, groups)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"two classes or more are needed; got {len(self.classes_)}")
        weights = check_weights(sample_weight, len(y))
        if not weights.all():
            raise ValueError("sample_weight must be above zero; leave the other images out")
        X = _by_position(X)
        seed = check_random_state(self.random_state).randint(2**31)
        rng = np.random.default_rng(seed)
        progress("Reading words", 0, 1)
        self.reader_ = SiteReader.fit(X, self.vocabulary_size, rng)
        units = np.arange(len(X)) if groups is None else np.asarray(groups)
        summaries = summarise_patches(X)

        def fit_discriminants(rows: np.ndarray | slice) -> None:
            known = {cue: values[rows] for cue, values in summaries.items()}
            self.reader_ = self.reader_.with_discriminants(
                known, labels[rows], weights[rows], units[rows], seed
            )

        def read(index: int) -> Sites:
            return self._read(X, index)._replace(weight=weights[index])

        chosen = balanced_sample(labels, max(_SEARCH_IMAGES, 3 * len(self.classes_)), rng)
        held = stratified_folds(labels[chosen], 3, np.random.default_rng(seed), units[chosen]) == 0
        held &= np.isin(labels[chosen], labels[chosen[~held]])
        fit_discriminants(chosen[~held])
        self.setting_ = self._first_setting()
        sample = list(map(read, chosen))
        progress("Reading words", 1, 1)
        self.validation_: Validation | None = None
        self.trials_: dict[Setting, float] = {}
        if held.any() and self._coordinates():
            scores = self._search(sample, labels[chosen], held, seed, progress)
            self.validation_ = Validation(chosen[~held], chosen[held], scores)

        progress("Learning words", 0, 1)
        if summaries:
            fit_discriminants(slice(None))
            summaries.clear()
            sample.clear()  # so that two copies are not held
            sample.extend(map(read, chosen))
        images = sample if len(sample) == len(X) else map(read, range(len(X)))
        self._learn(images, labels, sample, seed)
        self._n_features_out = len(self._encode(sample[0]))
        progress("Learning words", 1, 1)
        return self

    def transform(self, X: Sequence[Any]) -> np.ndarray:
        """(n, features) float32 histograms."""
        check_is_fitted(self)
        X = _by_position(X)
        histograms = np.empty((len(X), self._n_features_out), dtype=np.float32)
        for index, row in enumerate(self._map(lambda i: self._encode(self._read(X, i)), len(X))):
            histograms[index] = row
        return histograms

    def site_words(self, image: Any) -> np.ndarray:
        """(m, sites): the output columns that each site adds most to, pyramid aside."""
        check_is_fitted(self)
        return self._columns(self.reader_.read(image))

    def site_values(self, image: Any, slopes: np.ndarray) -> np.ndarray:
        """(m, sites): what each site adds to the histogram's product with these slopes."""
        check_is_fitted(self)
        return self._values(self.reader_.read(image), slopes)

    @property
    def alpha_(self) -> tuple[float, ...]:
        return self.setting_.alpha

    @property
    def beta_(self) -> float:
        return self.setting_.beta

    @property
    def softness_(self) -> float:
        return self.setting_.softness

    @property
    def pyramid_(self) -> str:
        return self.setting_.pyramid

    def to_arrays(self) -> dict[str, np.ndarray]:
        """What `transform` needs, for an encoder that was fitted on words."""
        if self.reader_.vocabularies:
            raise ValueError("only an encoder fitted on words, not descriptors, can be saved so")
        state = {name: getattr(self, f"{name}_") for name in self._state}
        state |= self.setting_._asdict()
        state |= {name: getattr(self.reader_, name) for name in ("cues", "sizes", "positioned")}
        for cue, discriminant in self.reader_.discriminants.items():
            state |= {f"{cue}.{name}": array for name, array in discriminant.to_arrays().items()}
        return {name: np.asarray(value) for name, value in state.items()} | {
            "features": np.array(self._n_features_out)
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        encoder = cls()
        cues, sizes, alpha = (tuple(arrays[name].tolist()) for name in ("cues", "sizes", "alpha"))
        discriminants = {
            cue: Discriminant(arrays[f"{cue}.image_weights"], arrays[f"{cue}.patch_weights"])
            for cue in cues
            if f"{cue}.image_weights" in arrays
        }
        encoder.reader_ = SiteReader(cues, sizes, {}, bool(arrays["positioned"]), discriminants)
        beta, softness = float(arrays["beta"]), float(arrays["softness"])
        encoder.setting_ = Setting(str(arrays["pyramid"]), alpha, beta, softness)
        encoder._n_features_out = int(arrays["features"])
        for name in cls._state:
            setattr(encoder, f"{name}_", arrays[name])
        return encoder

    def _read(self, X: Sequence[Any], index: int) -> Sites:
        return self.reader_.read(X[index], index)

    def _map(self, function: Callable[[int], np.ndarray], count: int) -> Iterator[np.ndarray]:
        def run(start: int) -> list[np.ndarray]:
            return [function(index) for index in range(start, min(start + _BATCH, count))]

        threads = Parallel(self.n_jobs, require="sharedmem", return_as="generator")
        for batch in threads(delayed(run)(start) for start in range(0, count, _BATCH)):
            yield from batch

    def _first_setting(self) -> Setting:
        """The parameters, checked, with a starting value for each that is "auto"."""
        cues = len(self.reader_.cues)
        if self.pyramid not in ("auto", *PYRAMIDS):
            raise ValueError(f"pyramid must be one of {['auto', *PYRAMIDS]}; got {self.pyramid!r}")
        if self.pyramid not in ("auto", "none") and not self.reader_.positioned:
            raise ValueError(f"pyramid={self.pyramid!r} needs a 'position' array in every image")
        # A deep cue starts with as much weight as all the others.
        first = [
            max(cues - 1, 1) if c in self.reader_.discriminants else 1 for c in self.reader_.cues
        ]
        alpha = np.asarray(first if _is_auto(self.alpha) else self.alpha, dtype=float)
        if alpha.ndim == 0 and cues == 2:
            alpha = np.array([alpha, 1 - alpha])
        if alpha.shape != (cues,) or not (alpha.min() >= 0 and 0 < alpha.sum() < np.inf):
            raise ValueError(
                f"alpha must be 'auto', {cues} weights that are not negative or, for two cues, the"
                f" first one's weight from 0 to 1; got {self.alpha!r}"
            )
        beta = self._first_beta if _is_auto(self.beta) else self.beta
        check_scalar(beta, "beta", Real, min_val=0, include_boundaries="neither")
        softness = self._first_softness() if _is_auto(self.softness) else self.softness
        check_scalar(softness, "softness", Real, min_val=0)
        pyramid = "none" if _is_auto(self.pyramid) else self.pyramid
        return Setting(pyramid, normalised(alpha), float(beta), float(softness))

    def _first_softness(self) -> float:
        return 0.0

    def _coordinates(self) -> list[Coordinate]:
        """The settings that are left to the search."""
        cues = len(self.reader_.cues)
        weights = range(cues if cues > 2 else cues - 1) if _is_auto(self.alpha) else ()
        names = ["beta", "softness", "pyramid"] if self.reader_.positioned else ["beta", "softness"]
        return [*weights, *(name for name in names if _is_auto(getattr(self, name)))]

    def _search(
        self,
        images: list[Sites],
        labels: np.ndarray,
        held: np.ndarray,
        seed: int,
        progress: Progress,
    ) -> np.ndarray:
        """Set `setting_` to the one that does best on the ``held`` images. Returns their scores."""
        fitted = [images[index] for index in np.flatnonzero(~held)]
        thinned = [image.thinned(self._trial_sites) for image in images]
        weights = np.array([image.weight for image in images])

        @cache
        def scores(setting: Setting) -> np.ndarray:
            trial = copy.copy(self)
            trial.setting_ = setting
            trial._learn(fitted, labels[~held], fitted, seed)
            encoded = np.array(list(self._map(lambda i: trial._encode(thinned[i]), len(images))))
            svm = histogram_svm(seed).fit(encoded[~held], labels[~held], None, weights[~held])
            return svm.class_scores(encoded[held])

        def merit(setting: Setting) -> float:
            if max(self.trials_.values(), default=0) == 1 and setting not in self.trials_:
                return 0  # Nothing can do better.
            self.trials_[setting] = mean_reciprocal_rank(
                labels[held], scores(setting), weights[held]
            )
            return self.trials_[setting]

        self.setting_ = best_setting(self.setting_, self._coordinates(), merit, progress)
        return scores(self.setting_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _by_position(X: Any) -> Sequence[Any]:
    """A pandas column is indexed by its labels, which a split has shuffled."""
    return X.tolist() if hasattr(X, "iloc") else X
