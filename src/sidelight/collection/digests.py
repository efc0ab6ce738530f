"""Digests of files, without reading again a large file that has not changed."""

import hashlib
import threading
import time
from typing import IO, Protocol

from sidelight.collection.files import is_packed, is_url, kind_of, open_file, stamp_of

_SETTLED = 3.0  # seconds; more than the coarsest file system's clock step
_SMALL = 256 * 1024  # bytes; hashing this much costs about as much as looking up a note
_SAMPLE = 4096
_BLOCK = 1 << 20

_videos: dict[str, tuple[str, str]] = {}
"""Each video's stamp and digest, which all its frames ask for."""
_locks = [threading.Lock() for _ in range(64)]


class Memo(Protocol):
    """Keeps bytes by key between runs. It may forget."""

    def get(self, key: str, /) -> bytes | None: ...

    def put(self, key: str, value: bytes, /) -> None: ...


def stream_digest(file: IO[bytes]) -> str:
    """SHA-256 of all of an open file."""
    file.seek(0)
    digest = hashlib.sha256()
    while block := file.read(_BLOCK):
        digest.update(block)
    return digest.hexdigest()


def file_digest(path: str, memo: Memo | None = None) -> str:
    """SHA-256 of the file's bytes, remembered for as long as the file stays unchanged."""
    if kind_of(path) != "video":
        return _recall(path, memo, None)
    stamp = stamp_of(path).text
    with _locks[hash(path) % len(_locks)]:  # so that threads with frames of one video hash it once
        known_stamp, digest = _videos.get(path, ("", ""))
        _videos[path] = stamp, _recall(path, memo, digest if known_stamp == stamp else None)
        return _videos[path][1]


def _recall(path: str, memo: Memo | None, digest: str | None) -> str:
    """The digest in the memo; failing that `digest` or a new one, which is then noted there."""
    signature = None if memo is None else _signature(path)
    if memo is not None and signature and (noted := memo.get(signature)):
        return noted.decode()
    if digest is None:
        with open_file(path) as file:
            digest = stream_digest(file)
    if memo is not None and signature and _signature(path) == signature:
        memo.put(signature, digest.encode())
    return digest


def _signature(path: str) -> str | None:
    """What any change to a file alters, or None if the file has to be read.

    For file systems that keep no change time, the signature has the first and last bytes too. A
    file written just now has none, since it could be written again within one tick of the clock.
    """
    stamp = stamp_of(path)
    if time.time() - stamp.changed < _SETTLED:
        return None
    if is_url(path):
        return f"digest {stamp.text}"
    if stamp.size < _SMALL and kind_of(path) != "video":
        return None
    if is_packed(path):
        return f"digest {stamp.text}"
    with open_file(path) as file:
        ends = hashlib.sha256(file.read(_SAMPLE))
        file.seek(max(stamp.size - _SAMPLE, 0))
        ends.update(file.read(_SAMPLE))
    return f"digest {stamp.text} {ends.hexdigest()}"
