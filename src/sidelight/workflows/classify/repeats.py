"""Copies and bursts: among the training images, and between those and others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.execution.parallel import on_threads
from sidelight.execution.runtime import Runtime
from sidelight.features.cached import Features
from sidelight.features.extraction import extract, store_of
from sidelight.learn.copies.finder import find_copies
from sidelight.picture import Picture
from sidelight.store.records import Record
from sidelight.store.stack import LazyStack, RowFile
from sidelight.vision.describe import VERSION
from sidelight.vision.fingerprint import SIDE, fingerprint

_HASH_BITS = 256
_NEAR_BITS = 16  # at a correlation of 0.995, 8 bits differ on average, give or take 3
_PAIRS_AT_ONCE = 1 << 20
_BATCH = 512
_MEMORY = 256 * 2**20  # bytes of fingerprints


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
        return cls(np.sort(_prefixes(features)), keys.reshape(-1, 32), _hashes(prints))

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
        if cached.any():
            units = _units(prints, list(compress(keys, cached)), 0, runtime)
            seen[prints.kept] |= np.isin(units[: len(prints)], units[len(prints) :])
        seen[prints.kept] |= _is_near(_hashes(prints), self.hashes[~cached])
        return seen


def fingerprints(items: Sequence[Item], runtime: Runtime) -> Features:
    return extract(items, _Fingerprinter(), runtime)


def bursts(prints: Features, count: int, seed: int, runtime: Runtime) -> np.ndarray:
    """(count,) codes shared by copies and near-copies, for the items that `prints` came from."""
    codes = count + np.arange(count)
    codes[prints.kept] = _units(prints, (), seed, runtime)
    return codes


def _units(prints: Features, keys: Sequence[str], seed: int, runtime: Runtime) -> np.ndarray:
    """Codes shared by copies, for these fingerprints and then those cached under the `keys`.

    The search reads them in no order. So if they are too many for memory they go to a temporary
    file, from which a row need not be decompressed.
    """
    runtime.progress("Looking for copies", 0, 1)
    like = prints.record(0)["fingerprint"]
    shape = len(prints) + len(keys), *like.shape
    rows = np.zeros(shape, like.dtype) if shape[0] * like.nbytes <= _MEMORY else RowFile(like)
    for places, batch in _batches(prints):
        rows[places] = batch
    for found in store_of(_Fingerprinter(), runtime).read_many(keys):
        rows[[len(prints) + place for place in found.positions]] = found.arrays["fingerprint"]
    stack: Any = rows if isinstance(rows, np.ndarray) else LazyStack(shape, like.dtype, rows.read)
    units = find_copies(stack, seed=seed, map=on_threads(runtime)).units
    runtime.progress("Looking for copies", 1, 1)
    return units


def _batches(prints: Features) -> Iterator[tuple[list[int], np.ndarray]]:
    """Some places at a time, with their fingerprints."""
    stack = prints.unread(["fingerprint"])["fingerprint"]
    for start in range(0, len(prints), _BATCH):
        places = list(range(start, min(start + _BATCH, len(prints))))
        yield places, stack[places]


def _prefixes(features: Features) -> np.ndarray:
    return np.array([int(digest[:16], 16) for digest in features.digests], dtype=np.uint64)


def _hashes(prints: Features) -> np.ndarray:
    """Signs of fixed random projections of each thumbnail's grey (Charikar's SimHash)."""
    # RandomState's numbers, unlike a Generator's, are the same in every version of NumPy.
    planes = np.random.RandomState(0).standard_normal((SIDE * SIDE, _HASH_BITS))
    hashes = np.empty((len(prints), _HASH_BITS // 8), np.uint8)
    for places, batch in _batches(prints):
        red, green, blue = np.moveaxis(batch[..., :3], 3, 0)
        greys = (red.astype(float) + green + blue).reshape(len(red), -1) / 3
        greys -= greys.mean(axis=1, keepdims=True)
        hashes[places] = np.packbits(greys @ planes > 0, axis=1)
    return hashes


def _is_near(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    near = np.zeros(len(hashes), bool)
    step = _PAIRS_AT_ONCE // len(hashes) + 1
    for start in range(0, len(others), step):
        differing = hashes.view(np.uint64)[:, None] ^ others[start : start + step].view(np.uint64)
        near |= (np.bitwise_count(differing).sum(axis=2) <= _NEAR_BITS).any(axis=1)
    return near
