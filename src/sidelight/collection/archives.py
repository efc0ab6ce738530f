"""Zip and tar archives and Parquet shards, whose members are read in place."""

import lzma
import posixpath
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any, ClassVar

from sidelight.collection.sources import limits
from sidelight.exceptions import InputError, UnreadableError

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)
_ROWS_A_BATCH = 32
_BATCHES_KEPT = 16  # threads ask for rows a little out of order
_BLOCK = 1 << 20


class Archive:
    """An open file that holds others. Thread-safe.

    Attributes
    ----------
    sizes : the unpacked size of each member, by its path in the archive.
    damage : why the listing stops short of the archive's end, if it does.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.sizes: dict[str, int] = {}
        self.damage: str | None = None
        self._file, self._lock = file, threading.Lock()

    def __del__(self) -> None:
        self._file.close()

    def read(self, name: str) -> bytes:
        """Raises `UnreadableError`."""
        if self.sizes.get(name, 0) > limits.MAX_MEMBER_BYTES:
            raise UnreadableError(
                f"it unpacks to more than {_gigabytes(limits.MAX_MEMBER_BYTES)}, the limit for a"
                " file in an archive"
            )
        try:
            with self._lock:
                return self._read(name)
        except KeyError:
            raise UnreadableError("the file does not exist") from None
        except (*_DAMAGE, NotImplementedError) as error:
            raise UnreadableError(f"it cannot be unpacked ({error})") from error

    def _read(self, name: str) -> bytes:
        raise NotImplementedError


def open_archive(file: IO[bytes], name: str, size: int) -> Archive:
    """The archive in a seekable file of `size` bytes. The extension in `name` gives its kind."""
    lower = name.lower()
    try:
        if lower.endswith((".parquet", ".pq")):
            return _Parquet(file)
        if lower.endswith(".zip"):
            return _Zip(file, name, size)
        if not lower.endswith(".tar"):
            with file as compressed:
                file = _decompressed(compressed, name, size)
        return _Tar(file, name)
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged, cut short or not an archive ({error}); download it again"
        ) from error


class _Zip(Archive):
    def __init__(self, file: IO[bytes], name: str, size: int) -> None:
        super().__init__(file)
        self._zip = zipfile.ZipFile(file)
        self._members = {_tidy(m.filename): m for m in self._zip.infolist() if not m.is_dir()}
        self.sizes = {path: member.file_size for path, member in self._members.items()}
        limits.check_count(len(self.sizes), name)
        _check_expansion(sum(self.sizes.values()), size, name)
        if any(member.flag_bits & 1 for member in self._members.values()):
            raise InputError(f"{name} needs a password; unpack it, and give the folder")

    def _read(self, name: str) -> bytes:
        with self._zip.open(self._members[name]) as member:
            return member.read(self.sizes[name])  # no more than was declared, whatever it holds


class _Tar(Archive):
    def __init__(self, file: IO[bytes], name: str) -> None:
        super().__init__(file)
        self._starts: dict[str, int] = {}
        with tarfile.open(fileobj=file, mode="r:") as tar:
            try:
                while member := tar.next():
                    tar.members.clear()  # type: ignore[attr-defined]
                    if member.isreg() and not member.issparse():
                        path = _tidy(member.name)
                        self._starts[path], self.sizes[path] = member.offset_data, member.size
                        limits.check_count(len(self.sizes), name)
            except tarfile.ReadError:
                self.damage = f"it is cut short or damaged after {len(self.sizes):,} files"

    def _read(self, name: str) -> bytes:
        self._file.seek(self._starts[name])
        return self._file.read(self.sizes[name])


class _Parquet(Archive):
    """A member is named ``COLUMN/ROW_NAME``. None is listed.

    Rows are streamed, so reading them in order holds one page of the file and a few batches.
    """

    _recent: ClassVar[OrderedDict[tuple[object, ...], Any]] = OrderedDict()
    _cursors: ClassVar[OrderedDict[object, tuple[int, int, Iterator[Any]]]] = OrderedDict()
    _shared_lock = threading.Lock()

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._parquet, self._token = open_parquet(file), object()
        self._lock = self._shared_lock  # what is held is bounded over all shards together
        about = self._parquet.metadata
        self._rows = [about.row_group(group).num_rows for group in range(about.num_row_groups)]

    def _read(self, name: str) -> bytes:
        import pyarrow as pa

        column, _, number = name.rpartition("/")
        row = int(number.partition("_")[0])
        for group, count in enumerate(self._rows):
            if row < count:
                try:
                    batch = self._batch(column, group, row // _ROWS_A_BATCH)
                except pa.ArrowException as error:
                    raise OSError(error) from error
                cell = batch[row % _ROWS_A_BATCH].as_py()
                return (cell["bytes"] if isinstance(cell, dict) else cell) or b""
            row -= count
        raise KeyError(name)

    def _batch(self, column: str, group: int, number: int) -> Any:
        key = self._token, column, group, number
        if key not in self._recent:
            at, done, batches = self._cursors.pop(key[:2], (-1, 0, iter(())))
            if at != group or done > number:
                done = 0
                batches = self._parquet.iter_batches(
                    _ROWS_A_BATCH, [group], [column], use_threads=False
                )
            for index, batch in enumerate(islice(batches, number + 1 - done), done):
                _keep(self._recent, (*key[:3], index), batch.column(0), _BATCHES_KEPT)
            _keep(self._cursors, key[:2], (group, number + 1, batches), 2)
        return self._recent[key]


def open_parquet(file: IO[bytes]) -> Any:
    """A ``pyarrow.parquet.ParquetFile`` that reads pages as it needs them."""
    import pyarrow.parquet as pq

    return pq.ParquetFile(file, buffer_size=_BLOCK, pre_buffer=False)


def _keep(kept: OrderedDict[Any, Any], key: Any, value: Any, most: int) -> None:
    kept[key] = value
    if len(kept) > most:
        kept.popitem(last=False)


def _decompressed(file: IO[bytes], name: str, size: int) -> IO[bytes]:
    """A compressed tar cannot be read out of order, so it is copied to a temporary file."""
    if size > limits.MAX_COMPRESSED_TAR_BYTES:
        raise InputError(
            f"{name} is larger than {_gigabytes(limits.MAX_COMPRESSED_TAR_BYTES)}, the limit for a"
            " compressed tar; unpack it, or decompress it to a plain .tar"
        )
    plain = tempfile.TemporaryFile()  # noqa: SIM115
    with tarfile.open(fileobj=file) as tar:
        stream: Any = tar.fileobj
        stream.seek(0)
        while block := stream.read(_BLOCK):
            try:
                plain.write(block)
            except OSError as error:
                raise InputError(
                    f"there is no room to decompress {name} in {tempfile.gettempdir()}"
                    f" ({error.strerror}); unpack it, or set TMPDIR"
                ) from error
            _check_expansion(plain.tell(), size, name)
    plain.seek(0)
    return plain


def _check_expansion(unpacked: int, size: int, name: str) -> None:
    if unpacked > max(limits.MAX_EXPANSION * size, limits.MAX_MEMBER_BYTES):
        raise InputError(
            f"{name} unpacks to more than {limits.MAX_EXPANSION} times its size, which is the"
            " limit; if you trust it, unpack it and give the folder"
        )


def _tidy(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")


def _gigabytes(count: int) -> str:
    return f"{count / 10**9:g} GB"
