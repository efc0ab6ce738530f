"""Remote images, kept in a temporary file while a run may come back to them.

A run can read an image to hash it, to measure its depth, to describe it, to seek a mark in it and
to picture it. A download is found again only by its digest, so a stale one is never used.
"""

import io
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_MOST_BYTES = 4 * 10**9
_SHARE_OF_DISK = 0.25


class Downloads:
    """Thread-safe. It keeps nothing outside `keeping`, and nothing more once it is full."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs = self._room = 0
        self._file: IO[bytes] | None = None
        self._kept: dict[str, tuple[str, int, int]] = {}

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Keep downloads until the last of any overlapping blocks ends."""
        with self._lock:
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if self._file and not self._runs:
                    file, self._file, self._kept = self._file, None, {}
                    with suppress(OSError):
                        file.close()

    def keep(self, url: str, digest: str, file: IO[bytes]) -> None:
        """Keep a remote file that has been fetched whole, and whose SHA-256 is `digest`."""
        if not self._runs or not isinstance(file, io.BytesIO) or self.digest(url) == digest:
            return
        data = file.getvalue()
        with self._lock, suppress(OSError):  # a full disk costs only another download
            if self._runs and not self._file:
                free = shutil.disk_usage(tempfile.gettempdir()).free
                self._room = min(_MOST_BYTES, int(_SHARE_OF_DISK * free))
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            if not self._file or (start := self._file.seek(0, 2)) + len(data) > self._room:
                return
            if self._file.write(data) == len(data):
                self._kept[url] = digest, start, len(data)

    def digest(self, url: str) -> str | None:
        """That of the version that is kept, if one is."""
        return kept[0] if (kept := self._kept.get(url)) else None

    def open(self, url: str, digest: str) -> IO[bytes] | None:
        with self._lock:
            if not self._file or self.digest(url) != digest:
                return None
            _, start, size = self._kept[url]
            self._file.seek(start)
            return io.BytesIO(self._file.read(size))


DOWNLOADS = Downloads()
