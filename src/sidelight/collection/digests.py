"""Digests of files, without reading a video again for each of its frames or in each run."""

import hashlib
import threading
import time
from typing import Protocol

from sidelight.collection.files import open_file, stamp_of

_SETTLED = 3.0  # seconds; more than the coarsest file system's clock step
_BLOCK = 1 << 20

_known: dict[str, tuple[str, str]] = {}
_locks = [threading.Lock() for _ in range(64)]


class Memo(Protocol):
    """Keeps bytes by key between runs. It may forget."""

    def get(self, key: str, /) -> bytes | None: ...

    def put(self, key: str, value: bytes, /) -> None: ...


def file_digest(path: str) -> str:
    """SHA-256 of the file's bytes."""
    digest = hashlib.sha256()
    with open_file(path) as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()


def video_digest(path: str, memo: Memo | None = None) -> str:
    """`file_digest`, remembered for as long as the file stays unchanged."""
    stamp, changed = stamp_of(path)
    with _locks[hash(path) % len(_locks)]:  # so that threads with frames of one video hash it once
        known_stamp, digest = _known.get(path, ("", ""))
        # A file written just now could be written again within the same tick of the clock.
        if time.time() - changed < _SETTLED:
            memo = None
        key = hashlib.sha256(f"video digest {stamp}".encode()).hexdigest()
        noted = memo.get(key) if memo is not None else None
        if known_stamp != stamp:
            digest = noted.decode() if noted else file_digest(path)
            _known[path] = stamp, digest
        if memo is not None and not noted:
            memo.put(key, digest.encode())
        return digest
