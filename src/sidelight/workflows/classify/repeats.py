"""Copies and bursts: among the training images, and between those and others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidelight.collection import Item
from sidelight.execution.runtime import Runtime
from sidelight.features.cached import Features
from sidelight.features.extraction import extract, store_of
from sidelight.learn.copies.finder import find_copies
from sidelight.picture import Picture
from sidelight.store.records import Record
from sidelight.vision.describe import VERSION
from sidelight.vision.fingerprint import fingerprint

_HASH_BITS = 256
_NEAR_BITS = 8  # the bits that differ between pictures with a correlation of 0.995
_PAIRS_AT_ONCE = 1 << 20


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
        keys = np.array([list(bytes.fromhex(digest)) for digest in prints.digests], np.uint8)
        return cls(np.sort(_prefixes(features)), keys, _hashes(prints.stack("fingerprint")))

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
        new = np.asarray(prints.stack("fingerprint"))
        store = store_of(_Fingerprinter(), runtime)
        records = [store.read(key.tobytes().hex()) for key in self.keys]
        if old := [record["fingerprint"] for record in records if record]:
            units = find_copies(np.concatenate([new, old])).units
            seen[prints.kept] |= np.isin(units[: len(new)], units[len(new) :])
        lost = self.hashes[[record is None for record in records]]
        seen[prints.kept] |= _is_near(_hashes(new), lost)
        return seen


def fingerprints(items: Sequence[Item], runtime: Runtime) -> Features:
    return extract(items, _Fingerprinter(), runtime)


def bursts(prints: Features, count: int, seed: int) -> np.ndarray:
    """(count,) codes shared by copies and near-copies, for the items that `prints` came from."""
    codes = count + np.arange(count)
    codes[prints.kept] = find_copies(prints.stack("fingerprint"), None, seed).units
    return codes


def _prefixes(features: Features) -> np.ndarray:
    return np.array([int(digest[:16], 16) for digest in features.digests], dtype=np.uint64)


def _hashes(prints: np.ndarray) -> np.ndarray:
    """Signs of fixed random projections of each thumbnail's grey (Charikar's SimHash)."""
    side = prints.shape[1]
    # RandomState's numbers, unlike a Generator's, are the same in every version of NumPy.
    planes = np.random.RandomState(0).standard_normal((side * side, _HASH_BITS))
    greys = (one[..., :3].mean(axis=2).ravel() for one in prints)
    return np.array([np.packbits((grey - grey.mean()) @ planes > 0) for grey in greys])


def _is_near(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    near = np.zeros(len(hashes), bool)
    step = _PAIRS_AT_ONCE // len(hashes) + 1
    for start in range(0, len(others), step):
        differing = hashes.view(np.uint64)[:, None] ^ others[start : start + step].view(np.uint64)
        near |= (np.bitwise_count(differing).sum(axis=2) <= _NEAR_BITS).any(axis=1)
    return near
