"""From images to visual words at every site.

Hand-made descriptors take megabytes an image and milliseconds to compute, so only their words
are cached, under a key made from the vocabularies. A backbone's patches are small and slow to
compute, so they are cached as they are and serve any vocabulary.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sidelight.collection import Item, content_key, read_picture
from sidelight.collection.decode.items import DECODER
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import Features, extract
from sidelight.learn.folds import balanced_sample
from sidelight.learn.portmanteau.discriminant import Patches, unit
from sidelight.learn.portmanteau.sites import POSITION
from sidelight.learn.portmanteau.vocabulary import Vocabulary
from sidelight.picture import Picture
from sidelight.store import records
from sidelight.store.cache import Cache, FileNotes
from sidelight.store.records import Record
from sidelight.vision.backbone import load_backbone
from sidelight.vision.cues import Cue, get_site_cue
from sidelight.vision.local.cues import DEEP, VERSION, LocalCue
from sidelight.vision.local.describe import describe, region_cue_keys, vocabulary_size
from sidelight.vision.local.grid import DECODE_SIZE, Grid, site_boxes, site_positions, site_tiles
from sidelight.vision.local.patches import PatchExtractor

_SAMPLE_IMAGES, _SAMPLE_SITES = 400, 600
_LEAST_SITES_A_WORD = 10

Cues = dict[str, Cue | LocalCue]


def parts_of(name: str) -> list[str]:
    """The cues in a vocabulary's name. In early fusion, "sift+colour-names" joins two descriptors,
    and "sift+colour-names@4" gives the first four times the variance of the second."""
    return name.partition("@")[0].split("+")


class WordFinder:
    """Gives each hand-made cue's (sites,) words, and the grid's "shape"."""

    size = DECODE_SIZE

    def __init__(self, vocabularies: dict[str, Vocabulary]) -> None:
        self.vocabularies, self.cues = vocabularies, _cues_in(vocabularies)
        digest = hashlib.sha256()
        for name in sorted(vocabularies):
            digest.update(_identity(name).encode() + records.pack(vocabularies[name].to_arrays()))
        self.key = f"site-words-{VERSION} {digest.hexdigest()}"

    def __call__(self, picture: Picture) -> dict[str, np.ndarray]:
        shape, descriptors = _describe(picture, self.cues)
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


def learn_vocabularies(
    items: Sequence[Item], labels: np.ndarray, cues: Sequence[str], seed: int, runtime: Runtime
) -> dict[str, Vocabulary]:
    """A k-means vocabulary for each hand-made cue, from sites sampled evenly over the classes.

    A cue's vocabulary does not depend on which other cues are asked for. It is remembered in the
    cache, so that training again finds the same vocabulary and hence the cached words.
    """
    if not (cues := [name for name in cues if name != DEEP]):
        return {}
    cache = Cache(runtime.cache)
    sample = [
        items[i] for i in balanced_sample(labels, _SAMPLE_IMAGES, np.random.default_rng(seed))
    ]
    threads = replace(runtime, cluster=None)
    with cache.file_notes() as known:  # where `extract` will look for the same digests
        digests = list(parallel_map(partial(_digest, known), sample, threads))
    source = json.dumps([VERSION, DECODER, seed, digests])
    notes = {name: f"vocabulary {_identity(name)} {source}" for name in cues}
    vocabularies = {
        name: Vocabulary.from_arrays(records.unpack(stored))
        for name, note in notes.items()
        if (stored := cache.get(note))
    }
    if missing := [name for name in cues if name not in vocabularies]:
        fit = partial(_fit_vocabulary, _sample_sites(sample, missing, seed, runtime), seed)
        fitted = parallel_map(fit, missing, threads)
        for name, vocabulary in zip(missing, fitted, strict=True):
            cache.put(notes[name], records.pack(vocabulary.to_arrays()))
            vocabularies[name] = vocabulary
            runtime.progress("Learning vocabularies", len(vocabularies), len(cues))
    return {name: vocabularies[name] for name in cues}


def _identity(name: str) -> str:
    """A vocabulary's name, and the keys of any region cues in it, which a user may edit."""
    return " ".join([name, *region_cue_keys(parts_of(name)).values()])


def _cues_in(names: Iterable[str]) -> Cues:
    return {cue: get_site_cue(cue) for name in names for cue in parts_of(name)}


def _describe(picture: Picture, cues: Cues) -> tuple[tuple[int, ...], dict[str, np.ndarray]]:
    """The grid's shape, and each cue's descriptors."""
    grid = Grid(picture.pixels)
    return grid.shape, {name: describe(grid, picture, cue) for name, cue in cues.items()}


def _digest(known: FileNotes, item: Item) -> str | None:
    try:
        return content_key(item, known)
    except UnreadableError:
        return None


def _sample_sites(
    items: Sequence[Item], names: Sequence[str], seed: int, runtime: Runtime
) -> list[dict[str, np.ndarray]]:
    samples = []
    results = parallel_map(partial(_sample_image, _cues_in(names), seed), enumerate(items), runtime)
    for done, result in enumerate(results, start=1):
        runtime.progress("Sampling descriptors", done, len(items))
        if not isinstance(result, str):
            samples.append(result)
    if not samples:
        raise InputError(f"no image could be read; for example, {items[-1].path}: {result}")
    return samples


def _sample_image(cues: Cues, seed: int, task: tuple[int, Item]) -> dict[str, np.ndarray] | str:
    """Each cue's descriptors at the same few sites, or why the image cannot be read."""
    number, item = task
    try:
        shape, descriptors = _describe(read_picture(item, DECODE_SIZE), cues)
    except UnreadableError as error:
        return str(error)
    sites = np.random.default_rng([seed, number]).permutation(np.prod(shape))[:_SAMPLE_SITES]
    return {cue: values[sites].astype(np.float16) for cue, values in descriptors.items()}


def _fit_vocabulary(samples: list[dict[str, np.ndarray]], seed: int, name: str) -> Vocabulary:
    cues = parts_of(name)
    descriptors = np.block([[sample[cue] for cue in cues] for sample in samples])
    words = min(max(1, len(descriptors) // _LEAST_SITES_A_WORD), max(map(vocabulary_size, cues)))
    blocks = [samples[0][cue].shape[1] for cue in cues]
    balance = float(name.partition("@")[2] or 1)
    return Vocabulary.fit(descriptors, words, seed, blocks=blocks, balance=balance)
