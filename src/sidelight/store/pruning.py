"""What a cache holds, and removing what has not been used."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from sidelight.store.cache import FEATURES, NOTES, Cache
from sidelight.store.storage import DAY, Blob

# A file is the cache's own only if its whole path is one that the cache would have made.
_OWN = re.compile(
    rf"({FEATURES}/(?P<store>[0-9a-f]{{24}})|{NOTES})/(?P<start>[0-9a-f]{{2}})/"
    r"((?P=start)[0-9a-f]{30,}\.(record|note)"
    r"|(?P<partial>\.(?P=start)[0-9a-z.]+\.[0-9a-f]{12}\.partial))"
)
_ABANDONED = 3600  # seconds after which an unfinished file's writer must be dead
_DELETE_AT_ONCE = 1000


@dataclass
class Usage:
    """Some of a cache's files: how many are images' records, their bytes, and their last use."""

    images: int = 0
    size: int = 0
    used: float = 0.0

    def add(self, blob: Blob) -> None:
        self.images += blob.name.endswith(".record")
        self.size += blob.size
        self.used = max(self.used, blob.used)


def measure(cache: Cache) -> dict[str | None, Usage]:
    """The usage of each extractor's store, and under None that of the notes."""
    usage: dict[str | None, Usage] = {}
    for blob, match in _own_files(cache):
        usage.setdefault(match["store"], Usage()).add(blob)
    return usage


def prune(cache: Cache, *, days: float | None = None, size: float | None = None) -> Usage:
    """Remove what was last used over `days` ago, then the least recently used beyond `size` bytes.

    What killed runs left unfinished always goes. It is safe while other runs use the cache.
    """
    now = time.time()
    doomed, spared = [], []
    for blob, match in _own_files(cache):
        if match["partial"]:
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


def _own_files(cache: Cache) -> Iterator[tuple[Blob, re.Match[str]]]:
    for prefix in (FEATURES, NOTES):
        for blob in cache.storage.walk(prefix):
            if match := _OWN.fullmatch(blob.name):
                yield blob, match
