"""Files on this machine and behind fsspec URLs, handled alike."""

import io
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from sidelight.errors import InputError, UnreadableError

_KINDS = {
    "image": "jpg jpeg jpe jfif mpo png apng webp tif tiff bmp gif avif heic heif hif jp2 ppm pgm"
    " pbm pnm",
    "video": "mp4 m4v mov mkv webm avi mpg mpeg mts m2ts ts wmv asf flv 3gp ogv mxf dv vob",
    "table": "csv tsv tab parquet pq jsonl ndjson",
    "foreign": "arw cr2 cr3 dng nef orf raf rw2 dcm exr jxl psd svg",
}
_KIND_OF = {suffix: kind for kind, suffixes in _KINDS.items() for suffix in suffixes.split()}
_URL = re.compile(r"[a-zA-Z][\w+.-]+(://|::[\w:]+://)")
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def suffix_of(path: str) -> str:
    """The extension, in lower case and without its dot."""
    return posixpath.splitext(path)[1][1:].lower()


def kind_of(path: str) -> str | None:
    """By extension: "image", "video", "table", "foreign" (a picture we do not read) or None."""
    return _KIND_OF.get(suffix_of(path))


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
    return posixpath.split(path) if is_url(path) else os.path.split(path)


def parts_of(path: str) -> list[str]:
    return path.replace(os.sep, "/").split("/")


def is_folder(path: str) -> bool:
    if not is_url(path):
        return Path(path).is_dir()
    with _remote(path) as (system, inner):
        return bool(system.isdir(inner))


def exists(path: str) -> bool:
    if not is_url(path):
        return os.path.exists(path)  # noqa: PTH110 (Path.exists raises for a name too long)
    with _remote(path) as (system, inner):
        try:
            system.info(inner)  # exists() would take a refusal or a timeout for a no
        except FileNotFoundError:
            return False
    return True


@contextmanager
def open_file(path: str) -> Iterator[IO[bytes]]:
    """Open a file for reading, or raise `UnreadableError`."""
    try:
        if is_url(path):
            with _remote(path) as (system, inner):
                file = system.open(inner, "rb")
                if kind_of(path) != "video":
                    # Fetched whole, so that a decoder cannot take a network fault for damage.
                    with file:
                        file = io.BytesIO(file.read())
        else:
            file = Path(path).open("rb")  # noqa: SIM115
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise UnreadableError(reason_for(error)) from error
    with file:
        yield file


def reason_for(error: OSError) -> str:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "the file does not exist"
    return f"it cannot be opened ({error.strerror or error})"


def stamp_of(path: str) -> tuple[str, float]:
    """Text that changes when the file does, and the time of the last change (0 if unknown)."""
    try:
        if is_url(path):
            with _remote(path) as (system, inner):
                return f"{path} {system.ukey(inner)}", 0.0
        status = Path(path).stat()
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise UnreadableError(reason_for(error)) from error
    # A program can put back a file's modification time, but not its change time.
    stamp = f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return stamp, max(status.st_ctime, status.st_mtime)


def names_in(folder: str) -> set[str]:
    """The names of the files directly in a folder; none if there is no such folder."""
    try:
        if is_url(folder):
            with _remote(folder) as (system, inner):
                entries = system.ls(inner, detail=True)
            return {posixpath.basename(e["name"]) for e in entries if e["type"] != "directory"}
        with os.scandir(folder) as found:
            return {entry.name for entry in found if _is_file(entry)}
    except InputError:
        raise
    except (OSError, ValueError):  # ValueError: a name that no file can have
        return set()


def walk(root: str, skipped: list[dict[str, str]]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each visible file under a folder, with the names of the subfolders that lead to it.

    Links to folders are followed last, and only to folders not yet listed, so a loop ends and no
    folder is listed twice. Folders left out are added to `skipped`.
    """
    if is_url(root):
        yield from _walk_remote(root)
        return
    real = Path(root).resolve()
    seen = {_identity(above) for above in real.parents if os.access(above, os.F_OK)}
    folders: list[tuple[str, tuple[str, ...]]] = [(root, ())]
    links: list[tuple[str, tuple[str, ...]]] = []
    while folders or links:
        folder, levels = folders.pop() if folders else links.pop(0)
        try:
            identity = _identity(Path(folder))
            if identity in seen:
                skipped.append(skip(folder, "it links to a folder that is listed or lies above"))
                continue
            seen.add(identity)
            with os.scandir(folder) as found:
                entries = sorted((e for e in found if _visible(e.name)), key=lambda e: e.name)
        except OSError as error:
            skipped.append(skip(folder, reason_for(error)))
            continue
        for entry in entries:
            if _is_file(entry):
                yield entry.path, levels
            elif entry.is_dir(follow_symlinks=False):
                folders.append((entry.path, (*levels, entry.name)))
            elif entry.is_symlink() and os.path.isdir(entry.path):  # noqa: PTH112
                links.append((entry.path, (*levels, entry.name)))
            elif kind_of(entry.name):
                skipped.append(skip(entry.path, "it is a broken link, or not a regular file"))


def skip(path: str, reason: str) -> dict[str, str]:
    return {"path": printable(path), "reason": reason}


def printable(name: str) -> str:
    """A name with any bytes that are not UTF-8 written as escapes, so that it can be saved."""
    if name.isascii():
        return name
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _walk_remote(root: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    with _remote(root) as (system, inner):
        paths = system.find(inner)
    for found in paths:
        *levels, name = below = found[len(inner.rstrip("/")) :].lstrip("/").split("/")
        if all(map(_visible, below)):
            yield "/".join([root, *levels, name]), tuple(levels)


@contextmanager
def _remote(url: str) -> Iterator[tuple[Any, str]]:
    """The URL's file system and its path there.

    A missing driver, a refusal or a network fault ends the run: skipping files for it could bias
    one group.
    """
    import fsspec

    try:
        yield fsspec.core.url_to_fs(url)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # each driver has errors of its own
        raise InputError(f"cannot read {url}: {error}") from error


def _is_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()
    except OSError:  # a link that leads to itself
        return False


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _identity(folder: Path) -> object:
    status = folder.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()
