"""Copies and bursts: among the training images, and between those and others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.cached import STACK_MEMORY, Features, Stack
from sidelight.features.extraction import extract, store_of
from sidelight.learn.copies.finder import find_copies
from sidelight.picture import Picture
from sidelight.store.record_store import RecordStore
from sidelight.store.records import Record
from sidelight.store.stack import LazyStack, RowFile
from sidelight.vision.describe import VERSION
from sidelight.vision.fingerprint import fingerprint

_HASH_BITS = 256
_NEAR_BITS = 8  # the bits that differ between pictures with a correlation of 0.995
_PAIRS_AT_ONCE = 1 << 20
_BATCH = 512


class _Fingerprinter:
    key = f"fingerprint {VERSION}"
    size = 256

    def __call__(self, picture: Picture) -> Record:
        return {"fingerprint": fingerprint(picture.pixels)}


@dataclass(frozen=True)
class TrainingImages:
    """What a model keeps to recognise its training images. None of it is a picture.

    Attributes
    ----------
    digests : (n,) uint64, the start of each image's digest, which an exact copy shares.
    keys : (m, 32) uint8, the digests under which the cache keeps their fingerprints.
    hashes : (m, 32) uint8, which find a re-saved copy where the cache does not have them.
    """

    digests: np.ndarray
    keys: np.ndarray
    hashes: np.ndarray

    @classmethod
    def of(cls, features: Features, prints: Features) -> "TrainingImages":
        keys = np.frombuffer(bytes.fromhex("".join(prints.digests)), np.uint8)
        hashes = _hashes(prints.unread(["fingerprint"])["fingerprint"])
        return cls(np.sort(_prefixes(features)), keys.reshape(-1, 32), hashes)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "TrainingImages":
        """A model from 0.1.0 has only the digests."""
        none = np.empty((0, 32), np.uint8)
        return cls(arrays["digests"], arrays.get("keys", none), arrays.get("hashes", none))

    def seen(self, features: Features, runtime: Runtime) -> np.ndarray:
        """(n,) bool: which images are copies or near-copies of a training image."""
        seen = np.isin(_prefixes(features), self.digests)
        if not len(self.keys) or seen.all():
            return seen
        prints = fingerprints(features.items, runtime)
        store = store_of(_Fingerprinter(), runtime)
        keys = [key.tobytes().hex() for key in self.keys]
        cached = np.zeros(len(keys), bool)
        for batch in store.read_many(keys):
            cached[batch.positions] = True
        new = prints.unread(["fingerprint"])["fingerprint"]
        if cached.any():
            units = _units(_joined(new, store, list(compress(keys, cached))), 0, runtime)
            seen[prints.kept] |= np.isin(units[: len(new)], units[len(new) :])
        seen[prints.kept] |= _is_near(_hashes(new), self.hashes[~cached])
        return seen


def fingerprints(items: Sequence[Item], runtime: Runtime) -> Features:
    return extract(items, _Fingerprinter(), runtime)


def bursts(prints: Features, count: int, seed: int, runtime: Runtime) -> np.ndarray:
    """(count,) codes shared by copies and near-copies, for the items that `prints` came from."""
    stack = prints.take(np.arange(len(prints))).stack("fingerprint")  # `prints` would keep it
    codes = count + np.arange(count)
    codes[prints.kept] = _units(stack, seed, runtime)
    return codes


def _units(prints: Any, seed: int, runtime: Runtime) -> np.ndarray:
    threads = partial(parallel_map, runtime=replace(runtime, cluster=None))
    runtime.progress("Finding copies", 0, 1)
    units = find_copies(prints, seed=seed, map=threads).units
    runtime.progress("Finding copies", 1, 1)
    return units


def _joined(new: LazyStack, store: RecordStore, keys: Sequence[str]) -> Stack:
    """The new fingerprints and then the stored ones, in a temporary file if they are many."""
    shape, like = (len(new) + len(keys), *new.shape[1:]), new[0]
    rows = np.zeros(shape, like.dtype) if shape[0] * like.nbytes <= STACK_MEMORY else RowFile(like)
    for start in range(0, len(new), _BATCH):
        some = list(range(start, min(start + _BATCH, len(new))))
        rows[some] = new[some]
    for batch in store.read_many(keys):
        rows[[len(new) + position for position in batch.positions]] = batch.arrays["fingerprint"]
    return rows if isinstance(rows, np.ndarray) else LazyStack(shape, like.dtype, rows.read)


def _prefixes(features: Features) -> np.ndarray:
    return np.array([int(digest[:16], 16) for digest in features.digests], dtype=np.uint64)


def _hashes(prints: Stack) -> np.ndarray:
    """Signs of fixed random projections of each thumbnail's grey (Charikar's SimHash)."""
    side = prints.shape[1]
    # RandomState's numbers, unlike a Generator's, are the same in every version of NumPy.
    planes = np.random.RandomState(0).standard_normal((side * side, _HASH_BITS))
    hashes = np.empty((len(prints), _HASH_BITS // 8), np.uint8)
    for start in range(0, len(prints), _BATCH):
        rows = slice(start, start + _BATCH)
        red, green, blue = np.moveaxis(prints[rows][..., :3], 3, 0)
        greys = (red.astype(float) + green + blue).reshape(len(red), -1) / 3
        greys -= greys.mean(axis=1, keepdims=True)
        hashes[rows] = np.packbits(greys @ planes > 0, axis=1)
    return hashes


def _is_near(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    near = np.zeros(len(hashes), bool)
    step = _PAIRS_AT_ONCE // len(hashes) + 1
    for start in range(0, len(others), step):
        differing = hashes.view(np.uint64)[:, None] ^ others[start : start + step].view(np.uint64)
        near |= (np.bitwise_count(differing).sum(axis=2) <= _NEAR_BITS).any(axis=1)
    return near
