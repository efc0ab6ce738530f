"""Files on this machine, behind fsspec URLs and in archives, handled alike.

An archive is a folder: `photos.zip/a/1.jpg` is the path of one of its files.
"""

import inspect
import io
import math
import os
import posixpath
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from sidelight import remote
from sidelight.collection.archives import Archive, open_archive
from sidelight.exceptions import InputError, UnreadableError

RAW_SUFFIXES = [
    "arw",
    "cr2",
    "cr3",
    "crw",
    "dng",
    "erf",
    "mrw",
    "nef",
    "nrw",
    "orf",
    "pef",
    "raf",
    "rw2",
    "rwl",
    "sr2",
    "srw",
    "x3f",
    "3fr",
    "iiq",
]
DICOM_SUFFIXES = ("dcm", "dicom", "ima")
SHEET_SUFFIXES = ("xlsx", "xlsm", "xls", "ods")
TABLE_SUFFIXES = ("csv", "tsv", "tab", "parquet", "pq", "jsonl", "ndjson", *SHEET_SUFFIXES)
_KINDS = {
    "image": "jpg jpeg jpe jfif mpo png apng webp tif tiff bmp gif avif heic heif hif jp2 ppm pgm"
    f" pbm pnm pfm btf {' '.join(DICOM_SUFFIXES)}",
    "video": "mp4 m4v mov mkv webm avi mpg mpeg mts m2ts ts wmv asf flv 3gp ogv mxf dv vob",
    "table": " ".join(TABLE_SUFFIXES),
    "foreign": " ".join([*RAW_SUFFIXES, "exr jxl psd svg"]),
}
_KIND_OF = {suffix: kind for kind, suffixes in _KINDS.items() for suffix in suffixes.split()}
_URL = re.compile(r"[a-zA-Z][\w+.-]+(://|::[\w:]+://)")
_ARCHIVE = r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)"
_ARCHIVE_NAME = re.compile(_ARCHIVE + r"(\?.*)?$", re.IGNORECASE)
_IN_ARCHIVE = re.compile(rf"({_ARCHIVE}|\.parquet|\.pq)(?=[/\\])", re.IGNORECASE)
_OPEN_ARCHIVES = 64
_FETCHED_WHOLE = 16_000_000  # bytes
_opening = threading.Lock()

_run = [secrets.token_hex(8)]
"""Stands in a stamp for the version of a remote file whose server gives none."""

_listed: dict[str, "Stamp"] = {}
"""What this run's listings said of remote images, until it is taken."""

_downloads: ContextVar[dict[str, bytes]] = ContextVar("downloads")


class Stamp(NamedTuple):
    """Text that changes when a file does, its size, and the time of its last change.

    The time is 0 if the text is a server's own tag, and infinite if it holds for this run only.
    """

    text: str
    size: int
    changed: float


def suffix_of(path: str) -> str:
    """The extension, in lower case and without its dot."""
    path = path.partition("?")[0] if remote.is_http(path) else path
    return posixpath.splitext(path)[1][1:].lower()


def kind_of(path: str) -> str | None:
    """By extension: "image", "video", "table", "foreign" (a picture we do not read) or None."""
    return _KIND_OF.get(suffix_of(path))


def without_suffix(name: str) -> str:
    """The name of an archive or of another file of a known kind, less its extension."""
    return posixpath.splitext(name)[0] if kind_of(name) else _ARCHIVE_NAME.sub("", name)


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def absolute(path: str, folder: str | None = None) -> str:
    """A path as items hold it, taking a relative one from `folder` or else the current folder."""
    if path.startswith("file://"):
        path = path.removeprefix("file://")
    if is_url(path):
        return path.rstrip("/")
    if folder is not None and is_url(folder) and not path.startswith("/"):
        protocol, _, rest = folder.partition("://")
        return f"{protocol}://{posixpath.normpath(posixpath.join(rest, path))}"
    # Strings, since Path takes ten times as long and a table can have millions of rows.
    joined = os.path.join(folder or "", os.path.expanduser(path))  # noqa: PTH111, PTH118
    if ".." in joined and ".." in Path(joined).parent.parts:  # it may lead out of a linked folder
        return str(Path(joined).parent.resolve() / Path(joined).name)
    return os.path.abspath(joined)  # noqa: PTH100


def split(path: str) -> tuple[str, str]:
    """The folder and the name."""
    path = remote.without_secrets(path)
    return posixpath.split(path) if is_url(path) else os.path.split(path)


def parts_of(path: str) -> list[str]:
    return path.replace(os.sep, "/").split("/")


def is_within(path: str, folder: str) -> bool:
    """Whether a path is a folder's own or lies under it."""
    folder = folder.rstrip("/\\")
    return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/", "\\")


def is_archive(path: str) -> bool:
    """Whether a file is named as a zip or tar archive is."""
    return _ARCHIVE_NAME.search(path) is not None and not is_folder(path)


def is_packed(path: str) -> bool:
    """Whether a path leads into an archive or a Parquet shard."""
    return packed_in(path) is not None


def can_read_in_place(path: str) -> bool:
    """Whether the members of an archive can be named by paths that go on from its own."""
    return not is_packed(path) and not (is_url(path) and ("?" in path or printable(path) != path))


def is_folder(path: str) -> bool:
    if packed := packed_in(path):
        return packed[1] in _folders(packed[0])
    if not is_url(path):
        return Path(path).is_dir()
    if remote.is_http(path) and (kind_of(path) or _ARCHIVE_NAME.search(path)):
        return False  # the driver takes any page for a folder
    return bool(remote.call(path, lambda system, inner: system.isdir(inner)))


def exists(path: str) -> bool:
    if packed := packed_in(path):
        return packed[1] in packed[0].sizes or is_folder(path)
    if not is_url(path):
        return os.path.exists(path)  # noqa: PTH110 (Path.exists raises for a name too long)
    try:
        remote.call(path, _info)  # exists() would take a refusal or a timeout for a no
    except FileNotFoundError:
        return False
    return True


def open_file(path: str, large: bool = False) -> IO[bytes]:
    """Open a file for reading, or raise `UnreadableError`.

    A remote file is fetched whole, so that a decoder cannot take a network fault for damage,
    unless it is a video, or may be `large` and is.
    """
    if packed := packed_in(path):
        return io.BytesIO(packed[0].read(packed[1]))
    try:
        if not is_url(path):
            return open(path, "rb")  # noqa: PTH123 (Path doubles the time)
        if kind_of(path) == "video" or (large and stamp_of(path).size > _FETCHED_WHOLE):
            return io.BufferedReader(remote.RemoteFile(path))
        return io.BytesIO(_download(path))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise UnreadableError(reason_for(error)) from error


def read_text(path: str) -> str:
    """A UTF-8 file's text, or `UnreadableError`."""
    with open_file(path) as file:
        try:
            return file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UnreadableError("it is not UTF-8 text; save it as UTF-8") from error


def reason_for(error: OSError) -> str:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "the file does not exist"
    return f"it cannot be opened ({error.strerror or error})"


def start_run() -> None:
    """Stop trusting what was learnt of remote files that have no version tag."""
    _run[0] = secrets.token_hex(8)
    _listed.clear()


def note_listed(url: str, info: dict[str, Any]) -> None:
    """Keep the stamp in a listing's entry for a remote image, if it has the server's own tag."""
    if (stamp := _stamp_from(url, info)).changed == 0:
        _listed[url] = stamp


def take_listed_stamps() -> dict[str, Stamp]:
    """The stamps of the remote images listed since `start_run`, each of which saves a request."""
    return {path: stamp for path in list(_listed) if (stamp := _listed.pop(path, None))}


@contextmanager
def downloading_once() -> Iterator[None]:
    """In the block, this thread keeps the remote files that it opens, and reads those again."""
    token = _downloads.set({})
    try:
        yield
    finally:
        _downloads.reset(token)


def stamp_of(path: str) -> Stamp:
    if packed := packed_in(path):
        archive, name, whole = packed
        return Stamp(f"{whole.text} {name}", archive.sizes.get(name, 0), whole.changed)
    try:
        if is_url(path):
            return _stamp_from(path, remote.call(path, _info))
        status = os.stat(path)  # noqa: PTH116 (Path doubles the time)
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise UnreadableError(reason_for(error)) from error
    # A program can put back a file's modification time, but not its change time.
    stamp = f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return Stamp(stamp, status.st_size, max(status.st_ctime, status.st_mtime))


def names_in(folder: str) -> set[str]:
    """The names of the files directly in a folder; none if there is no such folder."""
    if packed := packed_in(f"{folder}/"):
        return _folders(packed[0]).get(packed[1], set())
    try:
        if is_url(folder):
            entries = remote.call(folder, _list)
            return {posixpath.basename(e["name"]) for e in entries if e["type"] != "directory"}
        with os.scandir(folder) as found:
            return {entry.name for entry in found if is_file_entry(entry)}
    except InputError:
        raise
    except (OSError, ValueError):  # ValueError: a name that no file can have
        return set()


def folders_in(folder: str) -> list[str]:
    """The names of the folders directly in a local folder."""
    return sorted(next(os.walk(folder), ("", [], []))[1])


def skip(path: str, reason: str) -> dict[str, str]:
    return {"path": printable(path), "reason": reason}


def printable(name: str) -> str:
    """A name that can be saved: a URL loses its secrets, and bytes not in UTF-8 are escaped."""
    name = remote.without_secrets(name)
    if name.isascii():
        return name
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def packed_in(path: str) -> tuple[Archive, str, Stamp] | None:
    """The archive that a path leads into, the rest of the path, and the archive's stamp."""
    for found in _IN_ARCHIVE.finditer(path):
        outer, rest = path[: found.end()], path[found.end() + 1 :]
        remotely = is_url(outer)
        stamp = _remote_stamp(outer, _run[0], time.time() // 60) if remotely else _file_stamp(outer)
        if stamp:
            with _opening:
                return _archive(outer, stamp), rest.replace("\\", "/").strip("/"), stamp
    return None


def _download(url: str) -> bytes:
    downloads = _downloads.get({})
    if url not in downloads:
        downloads[url] = remote.call(url, _fetch)
    return downloads[url]


def _fetch(system: Any, inner: str) -> bytes:
    """Unless told not to, s3fs first asks for the size, to see whether to fetch in parts."""
    in_parts = "max_concurrency" in inspect.signature(system.cat_file).parameters
    return system.cat_file(inner, **({"max_concurrency": 1} if in_parts else {}))


def _stamp_from(url: str, info: dict[str, Any]) -> Stamp:
    tag, size = info.get("ETag") or info.get("etag"), info.get("size") or 0
    text = f"{remote.without_secrets(url)} {size} {tag or _run[0]}"
    return Stamp(text, size, 0.0 if tag else math.inf)


def _file_stamp(path: str) -> Stamp | None:
    return stamp_of(path) if os.path.isfile(path) else None  # noqa: PTH113


@lru_cache(_OPEN_ARCHIVES)
def _remote_stamp(url: str, run: str, minute: float) -> Stamp | None:
    """The last two arguments make it be asked for again."""
    return stamp_of(url) if not is_folder(url) and exists(url) else None


@lru_cache(_OPEN_ARCHIVES)
def _archive(path: str, stamp: Stamp) -> Archive:
    return open_archive(open_file(path, large=True), printable(path), stamp.size)


@lru_cache(4)
def _folders(archive: Archive) -> dict[str, set[str]]:
    """The names of the files in each folder of an archive."""
    folders: dict[str, set[str]] = {}
    for member in archive.sizes:
        folder, _, name = member.rpartition("/")
        folders.setdefault(folder, set()).add(name)
        while folder and (folder := folder.rpartition("/")[0]) not in folders:
            folders[folder] = set()
    return folders


def _info(system: Any, inner: str) -> dict[str, Any]:
    system.invalidate_cache(inner)
    return system.info(inner)


def _list(system: Any, inner: str) -> list[dict[str, Any]]:
    system.invalidate_cache(inner)
    return system.ls(inner, detail=True)


def is_file_entry(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()
    except OSError:  # a link that leads to itself
        return False
