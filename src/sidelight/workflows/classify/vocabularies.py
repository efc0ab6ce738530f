"""Learning a k-means vocabulary for each hand-made cue, from a sample of the training images."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sidelight.collection import Item, content_key, read_picture
from sidelight.collection.decode.items import DECODER
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.learn.folds import balanced_sample
from sidelight.learn.portmanteau.vocabulary import Vocabulary
from sidelight.picture import Picture
from sidelight.store import records
from sidelight.store.cache import Cache, FileNotes
from sidelight.vision.cues import Cue, get_site_cue
from sidelight.vision.local.cues import DEEP, VERSION, LocalCue
from sidelight.vision.local.describe import describe, region_cue_keys, vocabulary_size
from sidelight.vision.local.grid import DECODE_SIZE, Grid

_SAMPLE_IMAGES, _SAMPLE_SITES = 400, 600
_LEAST_SITES_A_WORD = 10

Cues = dict[str, Cue | LocalCue]


def parts_of(name: str) -> list[str]:
    """The cues in a vocabulary's name. In early fusion, "sift+colour-names" joins two descriptors,
    and "sift+colour-names@4" gives the first four times the variance of the second."""
    return name.partition("@")[0].split("+")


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
    notes = {name: f"vocabulary {identity(name)} {source}" for name in cues}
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


def identity(name: str) -> str:
    """A vocabulary's name, and the keys of any region cues in it, which a user may edit."""
    return " ".join([name, *region_cue_keys(parts_of(name)).values()])


def cues_in(names: Iterable[str]) -> Cues:
    return {cue: get_site_cue(cue) for name in names for cue in parts_of(name)}


def describe_sites(picture: Picture, cues: Cues) -> tuple[tuple[int, ...], dict[str, np.ndarray]]:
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
    results = parallel_map(partial(_sample_image, cues_in(names), seed), enumerate(items), runtime)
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
        shape, descriptors = describe_sites(read_picture(item, DECODE_SIZE), cues)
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
