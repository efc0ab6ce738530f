"""p(class | patch) for a deep cue, estimated directly rather than by counting k-means words.

k-means spends its words on pose and background, and loses the fine differences between classes.
Here patch i of an image gives the class R the logit

    a_R(patch i) + g_i z_R(image)

where a and z are linear discriminants, of a patch and of the whole image. A backbone's embedding
knows more than its patches do, and the shares g, whose mean is 1, hand that knowledge to the
fifth of the patches that most resemble the embedding and speak for the same class themselves.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import gen_batches

from sidelight.learn.folds import balanced_sample, stratified_folds
from sidelight.learn.metrics import mean_reciprocal_rank

_SHRINKAGES = (0.5, 0.1, 2.0, 0.02)  # A tie goes to the first.
_FOLDS = 3
_BATCH = 4096
_JUDGED_IMAGES = 10_000
_IMAGE_LEAD, _PATCH_LEAD = 1.0, 0.05  # the first class's mean lead over the second, in z and a
_SHARING = 0.2  # The other patches get none, or a high β would light the whole map.
_FOCUS = 1.5  # With less, a small mark gets too little of the share to show in a map.


class Patches(NamedTuple):
    """A deep cue of one image. Only the vectors' directions matter.

    Attributes
    ----------
    descriptors : (patches, d), of any real type.
    embedding : (d,) for the whole image.
    sites : (sites,) the patch that each site lies in.
    """

    descriptors: np.ndarray
    embedding: np.ndarray
    sites: np.ndarray

    def summary(self) -> np.ndarray:
        """(2d,): the embedding and the mean patch, the usual input of a linear probe."""
        return np.concatenate([unit(self.embedding), unit(self.descriptors).mean(axis=0)])


class Evidence(NamedTuple):
    """What a `Discriminant` finds in an image: g (patches,) and z (classes,).

    The (patches, classes) logits are worked out when needed, as they would fill the memory.
    """

    patches: Patches
    shares: np.ndarray
    whole: np.ndarray
    patch_weights: np.ndarray

    def logits(self) -> tuple[np.ndarray, np.ndarray]:
        """The (m, classes) logits of the patches that have sites, and each site's row."""
        used, rows = np.unique(self.patches.sites, return_inverse=True)
        own = _apply(self.patch_weights, unit(self.patches.descriptors[used]))
        return own + np.outer(self.shares[used], self.whole), rows

    def words(self) -> np.ndarray:
        """(sites,) plain words: the likeliest class or, for a patch of less than the mean share,
        a word that follows the classes."""
        logits, rows = self.logits()
        telling = self.shares[self.patches.sites] >= 1
        return np.where(telling, logits.argmax(axis=1)[rows], len(self.whole))

    def take(self, sites: np.ndarray) -> "Evidence":
        return self._replace(patches=self.patches._replace(sites=self.patches.sites[sites]))


@dataclass(frozen=True)
class Discriminant:
    """z and a, as (2d + 1, classes) and (d + 1, classes) weights whose last row is the bias."""

    image_weights: np.ndarray
    patch_weights: np.ndarray

    @classmethod
    def fit(
        cls,
        summaries: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        units: np.ndarray | None,
        seed: int,
    ) -> "Discriminant":
        """Learn from each image's `Patches.summary`. Every class from 0 must have an image."""
        rng = np.random.default_rng(seed)
        folds = stratified_folds(labels, _FOLDS, rng, units)
        judged = balanced_sample(labels, _JUDGED_IMAGES, rng)
        mean_patches = np.hsplit(summaries, 2)[1]
        return cls(
            _IMAGE_LEAD * _fit_linear(summaries, labels, weights, folds, judged),
            _PATCH_LEAD * _fit_linear(mean_patches, labels, weights, folds, judged),
        )

    def evidence(self, patches: Patches) -> Evidence:
        vectors = unit(patches.descriptors)
        whole = _apply(self.image_weights, patches.summary())
        support = _apply(self.patch_weights @ softmax(whole), vectors)
        likeness = vectors @ unit(patches.embedding)
        shares = softmax(_FOCUS * (_standardised(support) + _standardised(likeness)))
        shares = np.maximum(shares - np.quantile(shares, 1 - _SHARING), 0) + 1e-12
        return Evidence(patches, shares / shares.mean(), whole, self.patch_weights)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return asdict(self)


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors along the last axis, at unit length and in single precision."""
    scaled = vectors.astype(np.float32)
    scaled /= np.sqrt(np.einsum("...d,...d->...", scaled, scaled))[..., None] + 1e-12
    return scaled


def _apply(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors @ weights[:-1] + weights[-1]


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-12)


def _fit_linear(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray, folds: np.ndarray, judged: np.ndarray
) -> np.ndarray:
    """Linear discriminant analysis, with the shrinkage that does best on the ``judged`` rows while
    their folds are held out.

    Its logits are overconfident, so they are scaled to put the first class a mean of 1 ahead of
    the second.
    """
    scores = np.zeros((len(_SHRINKAGES), len(judged), labels.max() + 1), dtype=np.float32)
    for fold in np.unique(folds):
        held = (folds == fold) & np.isin(labels, labels[folds != fold])
        fits = _discriminants(X, labels, weights * ~held, _SHRINKAGES)
        scores[:, held[judged]] = [_apply(fit, X[judged[held[judged]]]) for fit in fits]
    merits = [mean_reciprocal_rank(labels[judged], part, weights[judged]) for part in scores]
    (fit,) = _discriminants(X, labels, weights, [_SHRINKAGES[np.argmax(merits)]])
    second, first = np.partition(_apply(fit, X[judged]), -2, axis=1)[:, -2:].T
    return (fit / (np.mean(first - second) or 1)).astype(np.float32)


def _discriminants(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray, shrinkages: Sequence[float]
) -> list[np.ndarray]:
    """For each shrinkage s, the logits of equally likely Gaussian classes whose shared covariance
    has s times its mean variance added. A row whose weight is 0 is left out."""
    rows = np.flatnonzero(weights)
    batches = [rows[batch] for batch in gen_batches(len(rows), _BATCH)]
    means = np.zeros((labels.max() + 1, X.shape[1]))
    shares = weights / np.bincount(labels, weights)[labels]
    for batch in batches:
        members = (shares[batch], (labels[batch], np.arange(len(batch))))
        means += sparse.csr_array(members, (len(means), len(batch))) @ X[batch]
    covariance, roots = np.zeros((X.shape[1],) * 2), np.sqrt(weights / weights.sum())
    for batch in batches:
        residuals = ((X[batch] - means[labels[batch]]) * roots[batch, None]).astype(np.float32)
        covariance += residuals.T @ residuals
    variances, axes = np.linalg.eigh(covariance)
    centre = means.mean(axis=0)
    turned = (means - centre) @ axes
    fits = []
    for shrinkage in shrinkages:
        slopes = axes @ (turned / (variances + shrinkage * variances.mean() + 1e-9)).T
        fits.append(np.vstack([slopes, -np.einsum("rd,dr->r", (means + centre) / 2, slopes)]))
    return fits
