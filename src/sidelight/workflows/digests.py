"""Content digests, without reading again a large file that has not changed."""

import hashlib
import os
import time

from sidelight.collection import Item, content_key
from sidelight.store.cache import Cache
from sidelight.store.storage import open_url

_SMALL = 256 * 1024  # bytes; hashing this much costs about as much as looking up a note
_SAMPLE = 4096
_SETTLED = 3.0  # seconds; more than the coarsest file system's clock step


def digest_of(item: Item, cache: Cache) -> str:
    """`content_key`, remembered for as long as the file's signature stays the same."""
    signature = _signature(item.path) if item == Item(item.path) else None
    if signature is None:
        return content_key(item)
    if known := cache.get(signature):
        return known.decode()
    digest = content_key(item)
    if _signature(item.path) == signature:
        cache.put(signature, digest.encode())
    return digest


def _signature(path: str) -> str | None:
    """What any change to a file alters, or None if the file has to be read.

    A program can put back a file's modification time, but not its change time. For file systems
    that keep none, the signature has the first and last bytes too. A file written just now has no
    signature, since it could be written again within the same tick of the clock.
    """
    if "://" in path:
        return _remote_signature(path)
    try:
        status = os.stat(path)  # noqa: PTH116 (Path doubles the time)
        if status.st_size < _SMALL or time.time() - status.st_ctime < _SETTLED:
            return None
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            ends = hashlib.sha256(file.read(_SAMPLE))
            file.seek(-_SAMPLE, os.SEEK_END)
            ends.update(file.read(_SAMPLE))
    except OSError:
        return None
    times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    return f"digest {path} {status.st_ino} {status.st_size} {times} {ends.hexdigest()}"


def _remote_signature(url: str) -> str | None:
    """An object store's own tag for the content, which saves downloading the file."""
    files, path = open_url(url)
    files.invalidate_cache(path)
    try:
        info = files.info(path)
    except FileNotFoundError:
        return None
    tag = info.get("ETag") or info.get("etag")
    return f"digest {url} {info['size']} {tag}" if tag else None
