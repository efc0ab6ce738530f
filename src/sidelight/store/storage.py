"""Named blobs in a local folder or behind an fsspec URL."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from sidelight.errors import InputError
from sidelight.store.atomic import write_file

DAY = 86_400.0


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
        self._files, self._base = open_url(self.root)

    def __reduce__(self) -> tuple[Any, ...]:
        return Remote, (self.root,)  # each machine uses its own credentials

    def read(self, name: str, limit: int | None = None) -> bytes | None:
        with self._naming_faults(), suppress(FileNotFoundError):
            span = {} if limit is None else {"start": 0, "end": limit}
            return self._files.cat_file(f"{self._base}/{name}", **span)
        return None

    def write(self, name: str, data: bytes) -> None:
        path = f"{self._base}/{name}"
        with self._naming_faults():
            try:
                self._files.pipe_file(path, data)
            except FileNotFoundError:  # a file system with real folders
                # The top one must exist, or else a mistyped bucket would be created.
                self._files.info(path[: path.index("/", 1)])
                self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
                self._files.pipe_file(path, data)

    def walk(self, prefix: str) -> Iterator[Blob]:
        self._files.invalidate_cache()
        with self._naming_faults():
            found = self._files.find(f"{self._base}/{prefix}", detail=True)
        for path, info in found.items():
            yield Blob(path.removeprefix(self._base).lstrip("/"), info["size"], _written(info))

    def delete(self, names: Sequence[str]) -> None:
        with self._naming_faults():
            self._files.rm([f"{self._base}/{name}" for name in names])

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each driver has errors of its own
            raise InputError(f"cannot use the cache at {self.root}: {error}") from error


def open_storage(location: str) -> Folder | Remote:
    location = location.removeprefix("file://")
    return Remote(location) if "://" in location else Folder(location)


def open_url(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path in it."""
    from fsspec import url_to_fs

    try:
        return url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise InputError(f"cannot open {url}: {error}") from error


def _written(info: dict[str, Any]) -> float:
    for field in ("LastModified", "last_modified", "mtime", "created"):
        if value := info.get(field):
            return value.timestamp() if isinstance(value, datetime) else float(value)
    return time.time()
