"""What a cache holds, and removing what has not been used."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from sidelight.store import shard
from sidelight.store.cache import FEATURES, FILE_NOTES, NOTES, Cache
from sidelight.store.storage import DAY, Blob

_FILE_AN_IMAGE = "features-1"  # what earlier releases wrote, which is never read

# A file is the cache's own only if its whole path is one that the cache would have made.
_DRAFT = r"\.[0-9a-f]{28}[-.0-9a-z]+\.[0-9a-f]{12}\.partial"
_SHARD = rf"/({shard.NAME.pattern}|{_DRAFT})"
_BY_DIGEST = (
    rf"/(?P<start>[0-9a-f]{{2}})/(?=\.?(?P=start))([0-9a-f]{{32,}}\.(record|note)|{_DRAFT})"
)
_OWN = {
    FEATURES: re.compile(r"/(?P<store>[0-9a-f]{24})" + _SHARD),
    FILE_NOTES: re.compile(_SHARD),
    NOTES: re.compile(_BY_DIGEST),
    _FILE_AN_IMAGE: re.compile(r"/[0-9a-f]{24}" + _BY_DIGEST),
}
_ABANDONED = 3600  # seconds after which an unfinished file's writer must be dead
_DELETE_AT_ONCE = 1000


@dataclass
class Usage:
    """Some of a cache's files: the images that they hold, their bytes, and their last use."""

    images: int = 0
    size: int = 0
    used: float = 0.0

    def add(self, blob: Blob) -> None:
        named = shard.NAME.search(blob.name) if blob.name.startswith(FEATURES) else None
        self.images += int(named["rows"]) if named else blob.name.endswith(".record")
        self.size += blob.size
        self.used = max(self.used, blob.used)


def measure(cache: Cache) -> dict[str | None, Usage]:
    """The usage of each extractor's store, and under None that of all the other files."""
    usage: dict[str | None, Usage] = {}
    for blob, store in _own_files(cache):
        usage.setdefault(store, Usage()).add(blob)
    return usage


def prune(cache: Cache, *, days: float | None = None, size: float | None = None) -> Usage:
    """Remove what was last used over `days` ago, then the least recently used beyond `size` bytes.

    A shard goes or stays whole. What killed runs left unfinished always goes.
    It is safe while other runs use the cache.
    """
    now = time.time()
    doomed, spared = [], []
    for blob, _ in _own_files(cache):
        if blob.name.endswith(".partial"):
            if blob.used < now - _ABANDONED:
                doomed.append(blob)
        elif days is not None and blob.used < now - days * DAY:
            doomed.append(blob)
        elif size is not None:
            spared.append(blob)
    total = 0
    for blob in sorted(spared, key=lambda blob: blob.used, reverse=True):
        total += blob.size
        if size is not None and (total > size or size == 0):
            doomed.append(blob)

    removed = Usage()
    for start in range(0, len(doomed), _DELETE_AT_ONCE):
        cache.storage.delete([blob.name for blob in doomed[start : start + _DELETE_AT_ONCE]])
    for blob in doomed:
        removed.add(blob)
    return removed


def _own_files(cache: Cache) -> Iterator[tuple[Blob, str | None]]:
    """Each with the extractor's store that it is in, if any."""
    for prefix, pattern in _OWN.items():
        for blob in cache.storage.walk(prefix):
            if match := pattern.fullmatch(blob.name, len(prefix)):
                yield blob, match.groupdict().get("store")
