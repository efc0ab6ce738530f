"""Content digests, without reading again a large file that has not changed."""

import hashlib
import os
import time

from sidelight.collection import Item, content_key
from sidelight.collection.files import is_url, stamp_of
from sidelight.errors import UnreadableError
from sidelight.store.cache import Cache
from sidelight.store.storage import open_url

_SMALL = 256 * 1024  # bytes; hashing this much costs about as much as looking up a note
_SAMPLE = 4096
_SETTLED = 3.0  # seconds; more than the coarsest file system's clock step


def digest_of(item: Item, cache: Cache) -> str:
    """`content_key`, remembered for as long as the file's signature stays the same."""
    signature = _signature(item.path) if item.is_plain_file else None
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

    For file systems that keep no change time, the signature has the first and last bytes too. A
    file written just now has none, since it could be written again within one tick of the clock.
    """
    if is_url(path):
        return _remote_signature(path)
    try:
        if os.path.getsize(path) < _SMALL:  # noqa: PTH202 (Path doubles the time)
            return None
        stamp, changed = stamp_of(path)
        if time.time() - changed < _SETTLED:
            return None
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            ends = hashlib.sha256(file.read(_SAMPLE))
            file.seek(-_SAMPLE, os.SEEK_END)
            ends.update(file.read(_SAMPLE))
    except (OSError, UnreadableError):
        return None
    return f"digest {stamp} {ends.hexdigest()}"


def _remote_signature(url: str) -> str | None:
    """An object store's own tag for the content, which saves downloading the file."""
    files, path = open_url(url)
    files.invalidate_cache(path)
    try:
        info = files.info(path)
    except Exception:  # reading the file will meet the same fault, and name it
        return None
    tag = info.get("ETag") or info.get("etag")
    return f"digest {url} {info['size']} {tag}" if tag else None
