"""How often each class uses each word, and what a site's words together say of its class."""

from collections.abc import Iterable, Sequence

import numpy as np

from sidelight.jit import compiled
from sidelight.learn.portmanteau.pyramid import site_weights
from sidelight.learn.portmanteau.sites import Sites

_DAMPING = 0.6
_SHRINKAGE = 0.5
_PSEUDO_FREQUENCY = 0.1
_LEAST_PRODUCT = 1e-32


def class_frequencies(
    images: Iterable[Sites], labels: np.ndarray, sizes: Sequence[int], pyramid: str
) -> list[np.ndarray]:
    """For each cue, a (words, classes) smoothed estimate of p(w|R), up to a constant.

    The paper pools raw counts. Here each image's counts are first raised to the power 0.6, since
    words come in bursts and one large flat area would otherwise speak for its whole class. Each
    estimate is then drawn towards the mean over the classes.
    """
    class_sizes = np.zeros(labels.max() + 1)
    totals = [np.zeros((len(class_sizes), size), dtype=np.float32) for size in sizes]
    scratch = np.zeros(max(sizes), dtype=np.float32)
    for image, label in zip(images, labels, strict=True):
        weights = site_weights(image.positions, pyramid)
        class_sizes[label] += image.weight
        for words, total in zip(image.words, totals, strict=True):
            _add_damped(words, weights, image.weight, scratch, total[label])
    for total in totals:
        total /= class_sizes[:, None]
        total += _SHRINKAGE * total.mean(axis=0) + _PSEUDO_FREQUENCY / total.shape[1]
    return [total.T for total in totals]


def burst_weights(image: Sites) -> np.ndarray:
    """(sites,): the damping of `class_frequencies`, as a geometric mean over the counted cues."""
    weights = np.ones(len(image.positions))
    for row, words in enumerate(image.words):
        if row not in image.evidence:
            counts = np.maximum(np.bincount(words), 1)
            weights *= (counts ** ((_DAMPING - 1) / len(image.words)))[words]
    return weights


def tempered(frequencies: Sequence[np.ndarray], exponents: Iterable[float]) -> list[np.ndarray]:
    """Each cue's p(w|R) to its exponent, with rows scaled so that products cannot underflow."""
    factors = []
    for table, exponent in zip(frequencies, exponents, strict=True):
        factor = np.divide(table, table.max(axis=1, keepdims=True), order="C")
        factor **= np.float32(exponent)
        factors.append(np.maximum(factor, _LEAST_PRODUCT ** (1 / len(frequencies)), out=factor))
    return factors


def tempered_logits(logits: np.ndarray, exponent: float, cues: int) -> np.ndarray:
    """As `tempered`, for one of several cues that gives log p(w|R) itself."""
    scaled = (logits - logits.max(axis=1, keepdims=True)) * np.float32(exponent)
    return np.exp(np.maximum(scaled, np.float32(np.log(_LEAST_PRODUCT) / cues)))


def posteriors(factors: Sequence[np.ndarray], words: np.ndarray) -> np.ndarray:
    """(sites, classes) p(R|s, c, ...) for (cues, sites) words, with all classes equally likely.

    The cues are taken as independent given the class, so the table over every combination of
    words is a product of small ones and never has to exist.
    """
    product = factors[0].take(words[0], axis=0)
    for factor, row in zip(factors[1:], words[1:], strict=True):
        product *= factor.take(row, axis=0)
    product /= np.einsum("sr->s", product)[:, None]
    return product


@compiled(fastmath=True)
def _add_damped(
    words: np.ndarray, weights: np.ndarray, mass: float, scratch: np.ndarray, total: np.ndarray
) -> None:
    """Add one image's damped histogram, scaled to sum to ``mass``. ``scratch`` is left zero."""
    used, count = np.empty_like(words), 0
    for site, word in enumerate(words):
        used[count] = word
        count += scratch[word] == 0
        scratch[word] += weights[site]
    damped = scratch[used[:count]] ** np.float32(_DAMPING)
    damped *= np.float32(mass) / damped.sum()
    for i in range(count):
        total[used[i]] += damped[i]
        scratch[used[i]] = 0
