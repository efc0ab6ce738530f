"""Listing every file under a folder: on this machine, behind a URL or in an archive."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sidelight import remote
from sidelight.collection.archives import Archive
from sidelight.collection.files import (
    is_file_entry,
    is_url,
    kind_of,
    note_listed,
    packed_in,
    reason_for,
    skip,
)

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def walk(
    root: str,
    skipped: list[dict[str, str]],
    lost: list[tuple[str, tuple[str, ...], str]] | None = None,
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each visible file under a folder, with the names of the subfolders that lead to it.

    Links to folders are followed last, and only to folders not yet listed, so a loop ends and no
    folder is listed twice. Such links are added to `skipped`. Folders and images that cannot be
    opened are added to `lost`, with their subfolders' names and the reason.
    """
    if packed := packed_in(f"{root}/"):
        yield from _walk_archive(root, *packed[:2], skipped)
        return
    if is_url(root):
        yield from _walk_remote(root)
        return
    lost = [] if lost is None else lost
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
            lost.append((folder, levels, reason_for(error)))
            continue
        for entry in entries:
            if is_file_entry(entry):
                yield entry.path, levels
            elif entry.is_dir(follow_symlinks=False):
                folders.append((entry.path, (*levels, entry.name)))
            elif entry.is_symlink() and os.path.isdir(entry.path):  # noqa: PTH112
                links.append((entry.path, (*levels, entry.name)))
            elif kind_of(entry.name) not in (None, "table"):
                lost.append((entry.path, levels, "it is a broken link, or not a regular file"))


def _walk_archive(
    root: str, archive: Archive, inner: str, skipped: list[dict[str, str]]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    if archive.damage:
        skipped.append(skip(root, archive.damage))
    separator, start = "/" if is_url(root) else os.sep, f"{inner}/".lstrip("/")
    for member in archive.sizes:
        below = member.removeprefix(start).split("/")
        if member.startswith(start) and all(map(_visible, below)):
            yield separator.join([root, *below]), tuple(below[:-1])


def _walk_remote(root: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    def find(system: Any, inner: str) -> tuple[str, dict[str, Any]]:
        system.invalidate_cache()
        # Unless told to raise, a driver passes over a subfolder that it is refused.
        options = {"on_error": "raise"} if remote.is_http(root) else {}
        return inner, system.find(inner, detail=True, **options)

    inner, paths = remote.call(root, find)
    for found, info in paths.items():
        *levels, name = below = found[len(inner.rstrip("/")) :].lstrip("/").split("/")
        if all(map(_visible, below)):
            path = "/".join([root, *below])
            if kind_of(name) == "image":
                note_listed(path, info)
            yield path, tuple(levels)


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _identity(folder: Path) -> object:
    status = folder.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()
