"""Named blobs in a local folder or behind an fsspec URL."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from sidelight import remote
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.store.atomic import write_file

T = TypeVar("T")

DAY = 86_400.0
_DOING = "use the cache at"
_NEAR_ON_DISK, _NEAR_REMOTELY = 2**13, 2**21  # bytes that take about as long as one more read

Span = Sequence[int]
"""The start and the end of some bytes."""


class Blob(NamedTuple):
    name: str
    size: int
    used: float  # seconds since the epoch


class Folder:
    """A local or mounted folder. A blob's modification time is, to a day, when it was last used."""

    def __init__(self, root: str) -> None:
        self.root = str(Path(root).expanduser().absolute())
        if Path(self.root).is_file():
            raise InputError(f"the cache {root} is a file; --cache needs a folder")

    def read(self, name: str) -> bytes | None:
        """The blob; None if it is absent or cannot be read."""
        try:
            with self._open(name) as file:
                if os.fstat(file.fileno()).st_mtime < time.time() - DAY:
                    self.touch(name)
                return file.read()
        except OSError:
            return None

    def read_spans(self, name: str, spans: Sequence[Span]) -> list[bytes]:
        """Parts of a blob, given in order; empty if it is absent. This does not count as a use."""

        def fetch(start: int, end: int) -> bytes:
            file.seek(start)
            return file.read(end - start)

        try:
            with self._open(name) as file:
                return _in_few_reads(spans, _NEAR_ON_DISK, fetch)
        except OSError:
            return [b""] * len(spans)

    def touch(self, name: str) -> None:
        with suppress(OSError):
            os.utime(f"{self.root}/{name}")

    def map(self, function: Callable[[Any], T], inputs: Sequence[Any], at_once: int) -> Iterator[T]:
        """Apply a function that reads from here to each input. One at a time is fastest."""
        return map(function, inputs)

    def write(self, name: str, data: bytes) -> None:
        # Not flushed to disk: what a power cut damages fails its checksum and is computed again.
        write_file(f"{self.root}/{name}", data, durable=False)

    def walk(self, prefix: str) -> Iterator[Blob]:
        """The regular files under `prefix`. Links inside it are not followed."""
        try:
            entries = list(os.scandir(f"{self.root}/{prefix}"))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        for entry in entries:
            name = f"{prefix}/{entry.name}"
            if entry.is_dir(follow_symlinks=False):
                yield from self.walk(name)
            elif entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    yield Blob(name, status.st_size, status.st_mtime)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            Path(self.root, name).unlink(missing_ok=True)

    def _open(self, name: str) -> IO[bytes]:
        return open(f"{self.root}/{name}", "rb")  # noqa: PTH123 (Path doubles the time)


class Remote:
    """An fsspec URL. Reading leaves no trace there, so a blob's time is when it was written."""

    def __init__(self, url: str) -> None:
        self.root = url.rstrip("/")
        self._base = self._call(lambda _, base: base)

    def read(self, name: str, **span: int) -> bytes | None:
        try:
            return remote.call(
                self.root, lambda files, base: files.cat_file(f"{base}/{name}", **span), _DOING
            )
        except FileNotFoundError:
            return None

    def read_spans(self, name: str, spans: Sequence[Span]) -> list[bytes]:
        return _in_few_reads(
            spans, _NEAR_REMOTELY, lambda start, end: self.read(name, start=start, end=end) or b""
        )

    def touch(self, name: str) -> None:
        """Nothing can be noted."""

    def map(self, function: Callable[[Any], T], inputs: Sequence[Any], at_once: int) -> Iterator[T]:
        """Several at once, since most of the time goes on waiting."""
        if len(inputs) < 2:
            return map(function, inputs)
        from sidelight.execution.parallel import parallel_map

        return parallel_map(function, inputs, Runtime(jobs=at_once))

    def write(self, name: str, data: bytes) -> None:
        def put(files: Any, base: str) -> None:
            path = f"{base}/{name}"
            try:
                files.pipe_file(path, data)
            except FileNotFoundError:  # a file system with real folders
                # The top one must exist, or else a mistyped bucket would be created.
                files.info(path[: path.index("/", 1)])
                files.makedirs(path.rpartition("/")[0], exist_ok=True)
                files.pipe_file(path, data)

        self._call(put)

    def walk(self, prefix: str) -> Iterator[Blob]:
        def find(files: Any, base: str) -> dict[str, Any]:
            files.invalidate_cache()
            return files.find(f"{base}/{prefix}", detail=True)

        for path, info in self._call(find).items():
            yield Blob(path.removeprefix(self._base).lstrip("/"), info["size"], _written(info))

    def delete(self, names: Sequence[str]) -> None:
        self._call(lambda files, base: files.rm([f"{base}/{name}" for name in names]))

    def _call(self, action: Callable[[Any, str], T]) -> T:
        try:
            return remote.call(self.root, action, _DOING)
        except FileNotFoundError as error:
            raise InputError(f"cannot {_DOING} {error}: it does not exist") from error


Storage = Folder | Remote


def open_storage(location: str) -> Storage:
    location = location.removeprefix("file://")
    return Remote(location) if "://" in location else Folder(location)


def _in_few_reads(
    spans: Sequence[Span], near: int, fetch: Callable[[int, int], bytes]
) -> list[bytes]:
    """The spans' bytes, with one ``fetch(start, end)`` for those less than `near` apart."""
    breaks = [i for i in range(len(spans)) if i == 0 or spans[i][0] - spans[i - 1][1] >= near]
    parts = []
    for first, stop in pairwise([*breaks, len(spans)]):
        origin = spans[first][0]
        data = fetch(origin, spans[stop - 1][1])
        parts += [data[start - origin : end - origin] for start, end in spans[first:stop]]
    return parts


def _written(info: dict[str, Any]) -> float:
    for field in ("LastModified", "last_modified", "mtime", "created"):
        if value := info.get(field):
            return value.timestamp() if isinstance(value, datetime) else float(value)
    return time.time()
