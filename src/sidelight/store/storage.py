"""Named blobs in a local folder or behind an fsspec URL."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sidelight import remote
from sidelight.exceptions import InputError
from sidelight.store.atomic import write_file

T = TypeVar("T")

DAY = 86_400.0
_DOING = "use the cache at"


class Blob(NamedTuple):
    name: str
    size: int
    used: float  # seconds since the epoch


class Folder:
    """A local or mounted folder. A blob's modification time is, to a day, when it was last read."""

    def __init__(self, root: str) -> None:
        self.root = str(Path(root).expanduser().absolute())
        if Path(self.root).is_file():
            raise InputError(f"the cache {root} is a file; --cache needs a folder")

    def read(self, name: str, limit: int | None = None) -> bytes | None:
        """The blob, or its first `limit` bytes; None if it is absent or cannot be read."""
        path = f"{self.root}/{name}"
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (Path doubles the time)
                if os.fstat(file.fileno()).st_mtime < time.time() - DAY:
                    with suppress(OSError):
                        os.utime(path)
                return file.read(-1 if limit is None else limit)
        except OSError:
            return None

    def write(self, name: str, data: bytes) -> None:
        # Not flushed to disk: what a power cut damages fails its checksum and is computed again.
        write_file(f"{self.root}/{name}", data, durable=False)

    def walk(self, prefix: str) -> Iterator[Blob]:
        """The regular files under `prefix`. Links inside it are not followed."""
        try:
            entries = list(os.scandir(f"{self.root}/{prefix}"))
        except (FileNotFoundError, NotADirectoryError):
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


class Remote:
    """An fsspec URL. Reading leaves no trace there, so a blob's time is when it was written."""

    def __init__(self, url: str) -> None:
        self.root = url.rstrip("/")
        self._base = self._call(lambda _, base: base)

    def read(self, name: str, limit: int | None = None) -> bytes | None:
        span = {} if limit is None else {"start": 0, "end": limit}
        try:
            return remote.call(
                self.root, lambda files, base: files.cat_file(f"{base}/{name}", **span), _DOING
            )
        except FileNotFoundError:
            return None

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


def open_storage(location: str) -> Folder | Remote:
    location = location.removeprefix("file://")
    return Remote(location) if "://" in location else Folder(location)


def _written(info: dict[str, Any]) -> float:
    for field in ("LastModified", "last_modified", "mtime", "created"):
        if value := info.get(field):
            return value.timestamp() if isinstance(value, datetime) else float(value)
    return time.time()
