"""Digests of files, without reading again a large file that has not changed."""

import hashlib
import io
import threading
import time
from typing import IO, Protocol

from sidelight.collection.downloads import DOWNLOADS
from sidelight.collection.files import Stamp, is_packed, is_url, kind_of, open_file, stamp_of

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


def file_digest(path: str, memo: Memo | None = None, stamp: Stamp | None = None) -> str:
    """SHA-256 of the file's bytes, remembered for as long as the file stays unchanged.

    `stamp` is the file's, if this run has asked for it already.
    """
    if kind_of(path) != "video":
        return _recall(path, memo, stamp, None)
    stamp = stamp or stamp_of(path)
    with _locks[hash(path) % len(_locks)]:  # so that threads with frames of one video hash it once
        known, digest = _videos.get(path, ("", ""))
        digest = _recall(path, memo, stamp, digest if known == stamp.text else None)
        _videos[path] = stamp.text, digest
        return digest


def noted_digest(path: str, memo: Memo, stamp: Stamp) -> str | None:
    """`file_digest` if the memo has it."""
    return _noted(memo, _signature(path, stamp))


def _noted(memo: Memo, signature: str | None) -> str | None:
    return noted.decode() if signature and (noted := memo.get(signature)) else None


def _recall(path: str, memo: Memo | None, stamp: Stamp | None, digest: str | None) -> str:
    """The digest in the memo; failing that `digest` or a new one, which is then noted there."""
    signature = None if memo is None else _signature(path, stamp or stamp_of(path))
    if memo is not None and (noted := _noted(memo, signature)):
        return noted
    unchanged = False
    if digest is None:
        with open_file(path) as file:
            digest = stream_digest(file)
            unchanged = _has_tag_of(file, signature)
            if is_url(path):
                DOWNLOADS.keep(path, digest, file)
    if memo is None or signature is None:
        return digest
    if unchanged or _signature(path, stamp_of(path)) == signature:
        memo.put(signature, digest.encode())
    return digest


def _has_tag_of(file: IO[bytes], signature: str | None) -> bool:
    """Whether a download is the version that was stamped, known without asking the server again.

    On S3 and its like, the tag of a file that was uploaded whole is its MD5, in quotes.
    """
    if not (isinstance(file, io.BytesIO) and signature and signature.endswith('"')):
        return False
    md5 = hashlib.md5(file.getvalue(), usedforsecurity=False).hexdigest()
    return signature.endswith(f' "{md5}"')


def _signature(path: str, stamp: Stamp) -> str | None:
    """What any change to a file alters, or None if the file has to be read.

    For file systems that keep no change time, the signature has the first and last bytes too. A
    file written just now has none, since it could be written again within one tick of the clock.
    """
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
