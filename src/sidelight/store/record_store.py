"""Records by digest, in a folder of shards.

There is no lock and no index on disk. A run writes only shards of its own, and learns of others by
listing the folder and reading their headers. Of two rows with one digest the newer counts, so a row
that replaces a damaged one hides it.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sidelight.exceptions import InputError
from sidelight.store import records
from sidelight.store.records import Record
from sidelight.store.shard import Batch, Entry, Shard, keys_of
from sidelight.store.storage import DAY, Storage

# A shard is written when any of these is reached. The last bounds the work that a kill can lose.
SHARD_ROWS = 4096
SHARD_BYTES = 16 * 2**20
SHARD_SECONDS = 15.0

_SMALL_ROWS, _SMALL_BYTES = 256, 2**20
_MOST_SMALL = 32  # small shards, beyond which they are merged
_HEADERS_AT_ONCE, _SHARDS_AT_ONCE = 16, 4  # read from a remote cache


@dataclass(frozen=True)
class _Index:
    """Which shard and row hold each digest, sorted by its first word, the newest first."""

    shards: tuple[Shard, ...] = ()
    words: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    places: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int32))

    def plus(self, newer: Sequence[Shard]) -> "_Index":
        if not newer:
            return self
        numbers = len(self.shards) + np.repeat(np.arange(len(newer)), list(map(len, newer)))
        rows = np.concatenate([np.arange(len(shard)) for shard in newer])
        words = np.concatenate([shard.keys[:, 0] for shard in newer])
        order = len(words) - 1 - np.argsort(words[::-1], kind="stable")
        at = np.searchsorted(self.words, words[order])
        return _Index(
            (*self.shards, *newer),
            np.insert(self.words, at, words[order]),
            np.insert(self.places, at, np.column_stack([numbers, rows])[order], axis=0),
        )

    def find(self, digests: Sequence[str]) -> Iterator[tuple[Shard, list[int], list[int]]]:
        """Each shard that holds some of the digests, their positions, and its rows for them."""
        if not self.shards or not digests:
            return
        keys = keys_of(digests)
        at = np.minimum(self.words.searchsorted(keys[:, 0]), len(self.words) - 1)
        numbers, rows = self.places[at].T
        groups = defaultdict(list)
        for position, number in enumerate(numbers.tolist()):
            groups[number].append(position)
        for number in sorted(groups):
            shard, some = self.shards[number], np.array(groups[number])
            if len(held := some[(shard.keys[rows[some]] == keys[some]).all(axis=1)]):
                yield shard, held.tolist(), rows[held].tolist()


class RecordStore:
    """The records in one folder of a cache. Thread-safe.

    What is written waits in memory until there is enough for a shard, or until `saving` ends. A
    pickled copy knows the shards that this one knew.
    """

    def __init__(self, storage: Storage, folder: str) -> None:
        self.storage, self.folder = storage, folder
        self.is_copy = False
        self._index: _Index | None = None
        self._listed_at = self._flushed_at = time.monotonic()
        self._stale: set[str] = set()  # shards whose last use is to be noted if they are used
        self._waiting: dict[str, Entry] = {}
        self._waiting_bytes = 0
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy, (self.storage, self.folder, self.index.shards)

    def only(self, digests: Sequence[str]) -> "RecordStore":
        """A copy that is small to send, since it knows only the shards with these digests."""
        shards = [shard for shard, *_ in self.index.find(digests)]
        return _copy(self.storage, self.folder, shards)

    @property
    def index(self) -> _Index:
        with self._lock:
            return self._index or self.refresh()

    def refresh(self) -> _Index:
        """Learn of the shards that other runs have written or removed."""
        with self._lock:
            blobs = {blob.name: blob for blob in self.storage.walk(self.folder)}
            index = self._index or _Index()
            kept = [shard for shard in index.shards if shard.path in blobs]
            if len(kept) < len(index.shards):
                index = _Index().plus(kept)
            new = [blobs[name] for name in sorted(blobs.keys() - {shard.path for shard in kept})]
            opened = self.storage.map(partial(Shard.open, self.storage), new, _HEADERS_AT_ONCE)
            self._index = index.plus([shard for shard in opened if shard])
            self._listed_at = time.monotonic()
            self._stale = {name for name, blob in blobs.items() if blob.used < time.time() - DAY}
            return self._index

    def conversions(self, digests: Sequence[str]) -> list[tuple[str, ...] | None]:
        """The conversions noted with each record, or None if it is absent. No array is read."""
        waiting = map(self._waiting.get, digests)
        found = [entry.conversions if entry else None for entry in waiting]
        for shard, positions, rows in self.find(digests):
            for position, row in zip(positions, rows, strict=True):
                found[position] = shard.conversions(row)
        return found

    def find(self, digests: Sequence[str]) -> Iterator[tuple[Shard, list[int], list[int]]]:
        """`_Index.find`, which also notes for pruning that the shards are in use."""
        for found in self.index.find(digests):
            if found[0].path in self._stale:
                self._stale.discard(found[0].path)
                self.storage.touch(found[0].path)
            yield found

    def read(self, digest: str) -> Record | None:
        batches = self._read_many([digest], None)
        return next((record for batch in batches for _, record in batch.records()), None)

    def read_many(
        self, digests: Sequence[str], names: Collection[str] | None = None
    ) -> Iterator[Batch]:
        """The records that are here and whole, or only the arrays named, a shard at a time.

        What is not where it was, as after another run has merged shards, is looked for once more.
        """
        known, found = self.index, np.zeros(len(digests), bool)
        for batch in self._read_many(digests, names):
            found[batch.positions] = True
            yield batch
        if not found.all() and self.refresh() is not known:
            missed = np.flatnonzero(~found).tolist()
            for batch in self._read_many([digests[i] for i in missed], names):
                yield batch.at(missed)

    def _read_many(self, digests: Sequence[str], names: Collection[str] | None) -> Iterator[Batch]:
        def read(found: tuple[Shard, list[int], list[int]]) -> Batch:
            shard, positions, rows = found
            return shard.read(self.storage, rows, names).at(positions)

        batches = self.storage.map(read, list(self.find(digests)), _SHARDS_AT_ONCE)
        return (batch for batch in batches if batch.positions)

    def write(
        self, digest: str, record: Mapping[str, np.ndarray], conversions: Sequence[str] = ()
    ) -> None:
        entry = Entry(digest, records.numeric(record), tuple(conversions))
        with self._lock:
            self._waiting[digest] = entry
            self._waiting_bytes += sum(array.nbytes for array in entry.record.values())
            full = len(self._waiting) >= SHARD_ROWS or self._waiting_bytes >= SHARD_BYTES
        if full or time.monotonic() >= self._flushed_at + SHARD_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Write what is waiting. Now and then, also see what other runs have finished."""
        with self._lock:
            entries, self._waiting, self._waiting_bytes = list(self._waiting.values()), {}, 0
            self._flushed_at = time.monotonic()
        if not entries:
            return
        try:
            shard = Shard.write(self.storage, self.folder, entries)
        except OSError as error:
            raise InputError(
                f"cannot write to the cache at {self.storage.root}: {error.strerror or error}."
                " Make room with `sidelight cache prune`, or choose another place with --cache."
                " What is cached so far is kept."
            ) from error
        with self._lock:
            index = self.index
            if all(known.path != shard.path for known in index.shards):
                self._index = index.plus([shard])
            # If each of a cluster's workers did, the requests would grow as their number squared.
            if not self.is_copy and time.monotonic() > self._listed_at + SHARD_SECONDS:
                self.refresh()

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Flush when the block ends, even in an error or an interruption."""
        try:
            yield
        except BaseException:
            with suppress(InputError):  # the first error is the one to report
                self.flush()
            raise
        self.flush()

    def merge_small(self) -> None:
        """Join the small shards if there are many, as after many runs on a few images each.

        The new shard is written before the old ones go, so other runs find it when they miss them.
        """
        small = [
            shard
            for shard in self.index.shards
            if len(shard) < _SMALL_ROWS and shard.offsets[-1] < _SMALL_BYTES
        ]
        if len(small) <= _MOST_SMALL:
            return
        with suppress(OSError, InputError):  # such as a full disk, or another user's files
            read = partial(Shard.entries, storage=self.storage)
            for entries in self.storage.map(read, small, _SHARDS_AT_ONCE):
                for entry in entries:
                    self.write(*entry)
            self.flush()
            self.storage.delete([shard.path for shard in small])
        self.refresh()


def _copy(storage: Storage, folder: str, shards: Sequence[Shard]) -> RecordStore:
    store = RecordStore(storage, folder)
    store._index, store.is_copy = _Index().plus(shards), True
    return store
