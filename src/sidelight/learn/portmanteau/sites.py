"""Images as sets of sites, with one word of each cue at every site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sidelight.learn.portmanteau.discriminant import Discriminant, Evidence, Patches
from sidelight.learn.portmanteau.vocabulary import Vocabulary

POSITION = "position"
_SAMPLE_IMAGES = 1000
_SAMPLE_SITES = 200_000
_MOST_WORDS = 1 << 24


class Sites(NamedTuple):
    """One image.

    Attributes
    ----------
    words : (cues, sites) int32.
    positions : (sites, 2) x and y, as fractions of the image.
    weight : how much the image counts in training.
    evidence : by row of ``words``, what a cue given as `Patches` says of the classes.
    """

    words: np.ndarray
    positions: np.ndarray
    weight: float = 1.0
    evidence: Mapping[int, Evidence] = {}

    def take(self, kept: np.ndarray) -> "Sites":
        evidence = {row: found.take(kept) for row, found in self.evidence.items()}
        return Sites(self.words[:, kept], self.positions[kept], self.weight, evidence)

    def thinned(self, most: int) -> "Sites":
        """At most ``most`` sites, spread by the golden ratio so that they follow no grid lines."""
        if len(self.positions) <= most:
            return self
        kept = (np.arange(most) * (np.sqrt(5) - 1) / 2 % 1 * len(self.positions)).astype(np.intp)
        return self.take(kept)


@dataclass(frozen=True)
class SiteReader:
    """Checks the images that a user gives an estimator, and turns them into `Sites`.

    Attributes
    ----------
    cues : names, in order.
    sizes : words of each cue. The last word stands for all that were not seen in fitting.
    vocabularies : for the cues that are given as descriptors rather than as words.
    positioned : whether the images come with positions.
    discriminants : for the cues that are given as `Patches`, set by `with_discriminants`.
    """

    cues: tuple[str, ...]
    sizes: tuple[int, ...]
    vocabularies: dict[str, Vocabulary]
    positioned: bool
    discriminants: dict[str, Discriminant]

    @classmethod
    def fit(
        cls, images: Sequence[Any], words: int | Sequence[int], rng: np.random.Generator
    ) -> "SiteReader":
        first = _as_arrays(images[0], 0)
        cues = tuple(name for name in first if name != POSITION)
        wanted = np.atleast_1d(words)
        if wanted.dtype.kind not in "iu" or len(wanted) not in (1, len(cues)) or wanted.min() < 1:
            raise ValueError(
                f"vocabulary_size must be a positive integer, or one for each of the {len(cues)}"
                f" cues; got {words!r}"
            )
        sizes = {cue: 0 for cue in cues if first[cue].ndim == 1}
        for index in range(len(images)):
            image = _as_arrays(images[index], index, _forms(first))
            for cue, size in sizes.items():
                sizes[cue] = max(size, int(image[cue].max()) + 1)

        vocabularies = {}
        for cue, size in zip(cues, np.broadcast_to(wanted, len(cues)), strict=True):
            if cue not in sizes:
                vocabularies[cue] = Vocabulary.fit(_sample(images, cue, rng), int(size), rng)
                sizes[cue] = len(vocabularies[cue])
        return cls(cues, tuple(sizes[cue] + 1 for cue in cues), vocabularies, POSITION in first, {})

    def with_discriminants(
        self,
        summaries: dict[str, np.ndarray],
        labels: np.ndarray,
        weights: np.ndarray,
        units: np.ndarray | None,
        seed: int,
    ) -> "SiteReader":
        """The reader with a discriminant for each cue in `summarise_patches`."""
        found = {
            cue: Discriminant.fit(rows, labels, weights, units, seed)
            for cue, rows in summaries.items()
        }
        sizes = dict(zip(self.cues, self.sizes, strict=True))
        sizes |= dict.fromkeys(found, int(labels.max()) + 2)
        return replace(self, sizes=tuple(sizes.values()), discriminants=found)

    def read(self, image: Any, index: int = 0) -> Sites:
        forms: dict[str, tuple[int, ...]] = dict.fromkeys(self.cues, ())
        forms |= {cue: vocabulary.mean.shape for cue, vocabulary in self.vocabularies.items()}
        arrays = _as_arrays(image, index, forms | ({POSITION: (2,)} if self.positioned else {}))
        evidence = {}
        for cue, discriminant in self.discriminants.items():
            found = evidence[self.cues.index(cue)] = discriminant.evidence(image[cue])
            arrays[cue] = found.words()
        words = np.empty((len(self.cues), len(arrays[self.cues[0]])), dtype=np.int32)
        for row, cue, size in zip(words, self.cues, self.sizes, strict=True):
            vocabulary = self.vocabularies.get(cue)
            row[:] = vocabulary.assign(arrays[cue]) if vocabulary else arrays[cue]
            np.minimum(row, size - 1, out=row)
        centre = np.broadcast_to(np.float32(0.5), (words.shape[1], 2))
        positions = np.asarray(arrays.get(POSITION, centre), dtype=np.float32)
        return Sites(words, positions, evidence=evidence)


def summarise_patches(images: Sequence[Any]) -> dict[str, np.ndarray]:
    """For each cue that is given as `Patches`, the (n, 2d) summaries of the images."""
    first = images[0] if isinstance(images[0], Mapping) else {}
    return {
        cue: np.fromiter(
            (images[index][cue].summary() for index in range(len(images))),
            np.dtype((np.float32, values.summary().shape)),
            len(images),
        )
        for cue, values in first.items()
        if isinstance(values, Patches)
    }


def _as_arrays(
    image: Any, index: int, forms: dict[str, tuple[int, ...]] | None = None
) -> dict[str, np.ndarray]:
    if isinstance(image, Mapping):
        arrays = {
            str(name): values.sites if isinstance(values, Patches) else np.asarray(values)
            for name, values in image.items()
        }
    elif isinstance(image, list | tuple):
        arrays = {f"cue{number}": np.asarray(values) for number, values in enumerate(image)}
    else:
        raise ValueError(
            "each image must be a dict or a tuple with one array for each cue; image"
            f" {index} is of type {type(image).__name__}"
        )
    for name, values in arrays.items():
        if problem := _problem(name, values):
            raise ValueError(f"{name!r} of image {index} {problem}")
    lengths = {name: len(values) for name, values in arrays.items()}
    if len(set(lengths.values())) != 1 or set(arrays) == {POSITION}:
        raise ValueError(f"every cue needs one row for each site; image {index} has {lengths}")
    if forms is not None and _forms(arrays) != forms:
        raise ValueError(
            f"every image needs the same cues, with rows of the shapes {forms}; image {index} has"
            f" {_forms(arrays)}"
        )
    return arrays


def _problem(name: str, values: np.ndarray) -> str | None:
    are_words = values.ndim == 1 and values.dtype.kind in "iu"
    if not (are_words or (values.ndim == 2 and values.dtype.kind in "iuf")) or not values.size:
        return (
            "must be (sites, d) descriptors or (sites,) integer words, with one site or more;"
            f" got shape {values.shape} of {values.dtype}"
        )
    low, high = values.min(), values.max()
    if name == POSITION and not (values.shape[1:] == (2,) and low >= 0 and high <= 1):
        return "must be (sites, 2): x and y as fractions of the image, from 0 to 1"
    if are_words and not (low >= 0 and high < _MOST_WORDS):
        return f"must hold words from 0 to {_MOST_WORDS - 1:,}"
    return None if np.isfinite(low) and np.isfinite(high) else "holds NaN or infinity"


def _forms(arrays: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: values.shape[1:] for name, values in arrays.items()}


def _sample(images: Sequence[Any], cue: str, rng: np.random.Generator) -> np.ndarray:
    chosen = rng.permutation(len(images))[:_SAMPLE_IMAGES]
    parts = []
    for index in chosen:
        descriptors = _as_arrays(images[index], index)[cue]
        parts.append(descriptors[rng.permutation(len(descriptors))[: _SAMPLE_SITES // len(chosen)]])
    return np.concatenate(parts, dtype=np.float32)
