"""The cache: features in shards, found by each image's content, and notes found by a key.

    <root>/features-2/<extractor>/<name>.shard
    <root>/file-notes-1/<name>.shard
    <root>/notes-1/<first two digits>/<key>.note

There is no lock. Every file is written whole and carries checksums, so any number of runs can
share a cache, and what is damaged reads as absent.
"""

import atexit
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from sidelight.exceptions import InputError
from sidelight.store import records
from sidelight.store.record_store import RecordStore
from sidelight.store.storage import Folder, open_storage

FEATURES = "features-2"
FILE_NOTES = "file-notes-1"
NOTES = "notes-1"


class Cache:
    """A cache at a folder or fsspec URL. Picklable and thread-safe.

    `get` and `put` keep what is costly to work out, such as a search's points, each in a file.

    Parameters
    ----------
    location : None for ``SIDELIGHT_CACHE``, or else the user's cache folder. If that cannot be
        written, it is a temporary folder that lasts as long as the process.
    """

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        location = location or os.environ.get("SIDELIGHT_CACHE")
        self.storage = open_storage(os.fspath(location or _default_folder()))
        self.location = self.storage.root

    @property
    def local_folder(self) -> str | None:
        return self.location if isinstance(self.storage, Folder) else None

    def store(self, extractor_key: str) -> RecordStore:
        return RecordStore(self.storage, f"{FEATURES}/{_digest(extractor_key)[:24]}")

    @contextmanager
    def file_notes(self) -> Iterator["FileNotes"]:
        """Notes on files, which are saved by the end of the block."""
        store = RecordStore(self.storage, FILE_NOTES)
        try:
            yield FileNotes(store)
        finally:
            with suppress(InputError):
                store.flush()
        store.merge_small()

    def get(self, key: str) -> bytes | None:
        return records.unseal(self.storage.read(note_name(key)) or b"")

    def put(self, key: str, value: bytes) -> None:
        with suppress(OSError, InputError):  # a read-only cache is still of use
            self.storage.write(note_name(key), records.seal(value))

    def remember(
        self,
        name: str,
        inputs: Sequence[np.ndarray],
        compute: Callable[[], records.Record],
        valid: Callable[[], bool] = lambda: True,
    ) -> records.Record:
        """``compute()``, kept under its name and the arrays that decide it, if still `valid`."""
        key = hashlib.sha256()
        for array in inputs:
            key.update(repr(array.shape).encode())
            key.update(np.ascontiguousarray(array).data)
        if stored := self.get(note := f"{name} {key.hexdigest()}"):
            return records.unpack(stored)
        record = compute()
        if valid():
            self.put(note, records.pack(record))
        return record


class FileNotes:
    """Small notes of which there is one for each file, such as its digest. Thread-safe.

    They are kept in shards, so that they cost no file and no request each. Get one from
    `Cache.file_notes`. A copy that was sent to another machine must be told when to `hand_in`.
    """

    def __init__(self, store: RecordStore) -> None:
        self._store = store
        self._read: dict[str, dict[int, bytes]] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return FileNotes, (self._store,)

    def get(self, key: str) -> bytes | None:
        for shard, _, (row,) in self._store.find([_digest(key)]):
            with self._lock:
                if shard.path not in self._read:
                    found = shard.read(self._store.storage, range(len(shard))).records()
                    self._read[shard.path] = {row: one["note"].tobytes() for row, one in found}
            return self._read[shard.path].get(row)
        return None

    def put(self, key: str, value: bytes) -> None:
        with suppress(InputError):  # a read-only cache is still of use
            self._store.write(_digest(key), {"note": np.frombuffer(value, np.uint8)})

    def hand_in(self) -> None:
        """End a task. On a cluster's worker, which cannot know if it is the last, that saves."""
        if self._store.is_copy:
            with suppress(InputError):
                self._store.flush()


def _default_folder() -> str:
    folder = user_cache_path("sidelight", appauthor=False)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return str(folder)
    return _temporary_folder()


@cache
def _temporary_folder() -> str:
    folder = tempfile.mkdtemp(prefix="sidelight-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def note_name(key: str) -> str:
    digest = _digest(key)
    return f"{NOTES}/{digest[:2]}/{digest}.note"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
