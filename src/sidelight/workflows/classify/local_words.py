"""From images to visual words at every site.

Hand-made descriptors take megabytes an image and milliseconds to compute, so only their words
are cached, under a key made from the vocabularies. A backbone's patches are small and slow to
compute, so they are cached as they are and serve any vocabulary.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import Features, extract
from sidelight.learn.portmanteau.discriminant import Patches, unit
from sidelight.learn.portmanteau.sites import POSITION
from sidelight.learn.portmanteau.vocabulary import Vocabulary
from sidelight.picture import Picture
from sidelight.store import records
from sidelight.store.records import Record
from sidelight.vision.backbone import load_backbone
from sidelight.vision.local.cues import DEEP, VERSION
from sidelight.vision.local.grid import DECODE_SIZE, site_boxes, site_positions, site_tiles
from sidelight.vision.local.patches import PatchExtractor
from sidelight.workflows.classify.vocabularies import cues_in, describe_sites, identity, parts_of


class WordFinder:
    """Gives each hand-made cue's (sites,) words, and the grid's "shape"."""

    size = DECODE_SIZE

    def __init__(self, vocabularies: dict[str, Vocabulary]) -> None:
        self.vocabularies, self.cues = vocabularies, cues_in(vocabularies)
        digest = hashlib.sha256()
        for name in sorted(vocabularies):
            digest.update(identity(name).encode() + records.pack(vocabularies[name].to_arrays()))
        self.key = f"site-words-{VERSION} {digest.hexdigest()}"

    def __call__(self, picture: Picture) -> dict[str, np.ndarray]:
        shape, descriptors = describe_sites(picture, self.cues)
        words = {"shape": np.array(shape)}
        for name, vocabulary in self.vocabularies.items():
            first, *others = (descriptors[cue] for cue in parts_of(name))
            joined = np.hstack([first, *others]) if others else first
            words[f"words.{name}"] = vocabulary.assign(joined).astype(np.uint16)
        return words


@dataclass(frozen=True)
class LocalImages(Sequence[dict[str, Any]]):
    """Images as `Portmanteau` takes them, each read from the cache when it is asked for.

    With both kinds of cue, a hand-made site takes the deep patch that it lies in. The deep cue has
    a vocabulary only in a model of format 1.
    """

    cues: tuple[str, ...]
    vocabularies: dict[str, Vocabulary]
    words: Features | None
    patches: Features | None

    @property
    def features(self) -> Features:
        """Which items were read, and which were skipped."""
        features = self.words if self.patches is None else self.patches
        assert features is not None
        return features

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, index: Any) -> Any:
        words, deep = self._records(index)
        positions = site_positions(_grid_shape(words, deep))
        return {
            name: self._deep(deep, positions) if name == DEEP else words[f"words.{name}"]
            for name in self.cues
        } | {POSITION: positions}

    def boxes(self, index: int) -> np.ndarray:
        """(sites, 4) fractions of the image."""
        return site_boxes(_grid_shape(*self._records(index)))

    def embeddings(self) -> np.ndarray:
        """(n, 2d): the backbone's description of each whole image."""
        assert self.patches is not None
        return np.array([_patches(r, np.empty((0, 2))).summary() for r in self.patches.records()])

    def take(self, indices: np.ndarray) -> "LocalImages":
        words, patches = (
            None if f is None else f.take(indices) for f in (self.words, self.patches)
        )
        return replace(self, words=words, patches=patches)

    def only(self, cues: Sequence[str]) -> "LocalImages":
        """The same images with fewer cues."""
        return LocalImages(
            tuple(cues),
            {name: found for name, found in self.vocabularies.items() if name in cues},
            self.words if set(cues) != {DEEP} else None,
            self.patches if DEEP in cues else None,
        )

    def _records(self, index: int) -> tuple[Record, Record]:
        """An image's hand-made words and its deep patches. Either may be empty."""
        words, deep = ({} if f is None else f.record(index) for f in (self.words, self.patches))
        return words, deep

    def _deep(self, record: Record, positions: np.ndarray) -> Patches | np.ndarray:
        patches = _patches(record, positions)
        if DEEP not in self.vocabularies:
            return patches
        return self.vocabularies[DEEP].assign(unit(patches.descriptors))[patches.sites]


def _patches(record: Record, positions: np.ndarray) -> Patches:
    rows, columns, length = record["patches"].shape
    sites = site_tiles(positions, (rows, columns)).astype(np.int16)
    return Patches(record["patches"].reshape(-1, length), record["embedding"], sites)


def _grid_shape(words: Record, deep: Record) -> tuple[int, ...]:
    return tuple(words["shape"].tolist()) if words else (1, *deep["patches"].shape[:2])


def find_words(
    items: Sequence[Item],
    cues: Sequence[str],
    vocabularies: dict[str, Vocabulary],
    backbone: str,
    runtime: Runtime,
) -> LocalImages:
    hand_made = {
        name: found for name, found in vocabularies.items() if name != DEEP and name in cues
    }
    words = extract(items, WordFinder(hand_made), runtime) if hand_made else None
    patches = None
    if DEEP in cues:
        extractor = PatchExtractor(load_backbone(backbone, runtime.device, runtime.progress))
        patches = extract(items, extractor, runtime)
    if words is not None and patches is not None:  # A file may have gone between the two.
        lost = ~np.isin(words.skipped_at, patches.skipped_at)
        patches = replace(
            patches.take(np.isin(patches.kept, words.kept)),
            skipped=patches.skipped + [words.skipped[i] for i in np.flatnonzero(lost)],
            skipped_at=np.concatenate([patches.skipped_at, words.skipped_at[lost]]),
        )
        words = words.take(np.isin(words.kept, patches.kept))
    return LocalImages(tuple(cues), vocabularies, words, patches)
