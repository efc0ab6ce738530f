"""From images to visual words at every site.

Hand-made descriptors take megabytes an image and milliseconds to compute, so only their words
are cached, under a key made from the vocabularies. A backbone's patches are small and slow to
compute, so they are cached as they are and serve any vocabulary.
"""

import hashlib
import json
from collections.abc import Sequence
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
from sidelight.learn.portmanteau.sites import POSITION
from sidelight.learn.portmanteau.vocabulary import Vocabulary
from sidelight.picture import Picture
from sidelight.store import records
from sidelight.store.cache import Cache
from sidelight.vision.backbone import load_backbone
from sidelight.vision.local.cues import DEEP, VERSION, describe, parts_of
from sidelight.vision.local.grid import DECODE_SIZE, Grid, site_boxes, site_positions
from sidelight.vision.local.patches import PatchExtractor, image_descriptor, patch_descriptors

_SAMPLE_IMAGES, _SAMPLE_SITES = 400, 600
_DEEP_IMAGES, _DEEP_SITES = 3000, 80
_DEEP_WORDS, _DEEP_DIMENSIONS = 5000, 126
_LEAST_SITES_A_WORD = 10


class WordFinder:
    """Gives each hand-made cue's (sites,) words, and the grid's "shape"."""

    size = DECODE_SIZE

    def __init__(self, vocabularies: dict[str, Vocabulary]) -> None:
        self.vocabularies = vocabularies
        digest = hashlib.sha256()
        for name in sorted(vocabularies):
            digest.update(name.encode() + records.pack(vocabularies[name].to_arrays()))
        self.key = f"words-{VERSION} {digest.hexdigest()}"

    def __call__(self, picture: Picture) -> dict[str, np.ndarray]:
        grid = Grid(picture.pixels)
        return {"shape": np.array(grid.shape)} | {
            name: vocabulary.assign(describe(grid, name)).astype(np.uint16)
            for name, vocabulary in self.vocabularies.items()
        }


@dataclass(frozen=True)
class LocalImages(Sequence[dict[str, np.ndarray]]):
    """Images as `Portmanteau` takes them, each read from the cache when it is asked for.

    With both kinds of cue, a hand-made site takes the word of the deep patch that it lies in.
    """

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
        words = {} if self.words is None else self.words.record(index)
        positions = site_positions(self._shape(index, words))
        if self.patches is not None:
            record = self.patches.record(index)
            rows, columns = record["patches"].shape[:2]
            x, y = (positions * (columns, rows)).astype(np.intp).T
            words[DEEP] = self.vocabularies[DEEP].assign(patch_descriptors(record))[y * columns + x]
        return {name: words[name] for name in self.vocabularies} | {POSITION: positions}

    def boxes(self, index: int) -> np.ndarray:
        """(sites, 4) fractions of the image."""
        words = {} if self.words is None else self.words.record(index)
        return site_boxes(self._shape(index, words))

    def embeddings(self) -> np.ndarray:
        """(n, d): the backbone's description of each whole image."""
        assert self.patches is not None
        return np.array([image_descriptor(record) for record in self.patches.records()])

    def take(self, indices: np.ndarray) -> "LocalImages":
        words, patches = (
            None if f is None else f.take(indices) for f in (self.words, self.patches)
        )
        return LocalImages(self.vocabularies, words, patches)

    def only(self, cues: Sequence[str]) -> "LocalImages":
        """The same images with fewer cues."""
        return LocalImages(
            {name: self.vocabularies[name] for name in cues},
            self.words if set(cues) != {DEEP} else None,
            self.patches if DEEP in cues else None,
        )

    def _shape(self, index: int, words: dict[str, np.ndarray]) -> tuple[int, ...]:
        if words:
            return tuple(words["shape"].tolist())
        return (1, *self.features.record(index)["patches"].shape[:2])


def find_words(
    items: Sequence[Item], vocabularies: dict[str, Vocabulary], backbone: str, runtime: Runtime
) -> LocalImages:
    hand_made = {name: found for name, found in vocabularies.items() if name != DEEP}
    words = extract(items, WordFinder(hand_made), runtime) if hand_made else None
    patches = _patches(items, backbone, runtime) if DEEP in vocabularies else None
    if words is not None and patches is not None:  # A file may have gone between the two.
        lost = ~np.isin(words.skipped_at, patches.skipped_at)
        patches = replace(
            patches.take(np.isin(patches.kept, words.kept)),
            skipped=patches.skipped + [words.skipped[i] for i in np.flatnonzero(lost)],
            skipped_at=np.concatenate([patches.skipped_at, words.skipped_at[lost]]),
        )
        words = words.take(np.isin(words.kept, patches.kept))
    return LocalImages(vocabularies, words, patches)


def learn_vocabularies(
    items: Sequence[Item],
    labels: np.ndarray,
    cues: Sequence[str],
    backbone: str,
    seed: int,
    runtime: Runtime,
) -> dict[str, Vocabulary]:
    """A k-means vocabulary for each cue, from sites sampled evenly over the classes.

    A cue's vocabulary does not depend on which other cues are asked for. It is remembered in the
    cache, so that training again finds the same vocabulary and hence the cached words.
    """
    cache = Cache(runtime.cache)
    vocabularies = {}
    for kind in ([name for name in cues if name == DEEP], [name for name in cues if name != DEEP]):
        if not kind:
            continue
        deep = kind == [DEEP]
        rng = np.random.default_rng(seed)
        sample = [
            items[i] for i in balanced_sample(labels, _DEEP_IMAGES if deep else _SAMPLE_IMAGES, rng)
        ]
        source = load_backbone(backbone, runtime.device).key if deep else None
        identity = json.dumps(
            [VERSION, DECODER, source, seed, [_digest(item, cache) for item in sample]]
        )
        notes = {name: f"vocabulary {name} {identity}" for name in kind}
        for name, note in notes.items():
            if stored := cache.get(note):
                vocabularies[name] = Vocabulary.from_arrays(records.unpack(stored))
        if not (missing := [name for name in kind if name not in vocabularies]):
            continue

        if deep:
            descriptors = {DEEP: _sample_patches(_patches(sample, backbone, runtime), rng)}
        else:
            descriptors = _sample_sites(sample, missing, seed, runtime)
        fit = partial(_fit_vocabulary, descriptors, seed)
        for name, vocabulary in zip(
            missing, parallel_map(fit, missing, replace(runtime, cluster=None)), strict=True
        ):
            cache.put(notes[name], records.pack(vocabulary.to_arrays()))
            vocabularies[name] = vocabulary
            runtime.progress("Learning vocabularies", len(vocabularies), len(cues))
    return {name: vocabularies[name] for name in cues}


def _patches(items: Sequence[Item], backbone: str, runtime: Runtime) -> Features:
    extractor = PatchExtractor(load_backbone(backbone, runtime.device, runtime.progress))
    return extract(items, extractor, runtime)


def _digest(item: Item, cache: Cache) -> str | None:
    try:
        return content_key(item, cache)
    except UnreadableError:
        return None


def _sample_patches(features: Features, rng: np.random.Generator) -> list[np.ndarray]:
    if not len(features):
        raise _nothing_readable(features.skipped[0]["path"], features.skipped[0]["reason"])
    each = _DEEP_IMAGES * _DEEP_SITES // len(features)
    parts = (patch_descriptors(record) for record in features.records())
    return [part[rng.permutation(len(part))[:each]].astype(np.float16) for part in parts]


def _sample_sites(
    items: Sequence[Item], cues: Sequence[str], seed: int, runtime: Runtime
) -> dict[str, list[np.ndarray]]:
    samples: dict[str, list[np.ndarray]] = {name: [] for name in cues}
    results = parallel_map(partial(_sample_image, cues, seed), enumerate(items), runtime)
    for done, result in enumerate(results, start=1):
        runtime.progress("Sampling descriptors", done, len(items))
        if not isinstance(result, str):
            for name in cues:
                samples[name].append(result[name])
    if isinstance(result, str) and not samples[cues[0]]:
        raise _nothing_readable(items[-1].path, result)
    return samples


def _sample_image(
    cues: Sequence[str], seed: int, task: tuple[int, Item]
) -> dict[str, np.ndarray] | str:
    """Each cue's descriptors at the same few sites, or why the image cannot be read."""
    number, item = task
    try:
        grid = Grid(read_picture(item, DECODE_SIZE).pixels)
    except UnreadableError as error:
        return str(error)
    sites = np.random.default_rng([seed, number]).permutation(np.prod(grid.shape))[:_SAMPLE_SITES]
    return {name: describe(grid, name)[sites].astype(np.float16) for name in cues}


def _fit_vocabulary(samples: dict[str, list[np.ndarray]], seed: int, name: str) -> Vocabulary:
    descriptors = np.concatenate(samples.pop(name))
    most = max(1, len(descriptors) // _LEAST_SITES_A_WORD)
    if name == DEEP:
        return Vocabulary.fit(
            descriptors, min(most, _DEEP_WORDS), seed, dimensions=_DEEP_DIMENSIONS
        )
    parts = parts_of(name)
    words = min(most, max(part.words for part in parts))
    return Vocabulary.fit(descriptors, words, seed, blocks=[part.length for part in parts])


def _nothing_readable(path: str, reason: str) -> InputError:
    return InputError(f"no image could be read; for example, {path}: {reason}")
