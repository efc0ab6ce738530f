"""Outputs that never replace or delete a user's work, unless forced.

Each output leaves a hidden receipt with the checksums of what was written: ``.sidelight.json``
inside a folder, or ``.NAME.sidelight.json`` beside a single file. A file is Sidelight's to replace
only while it matches its receipt. The ``check_`` functions refuse, before any work, what the
``write_`` functions would refuse afterwards.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sidelight.exceptions import InputError
from sidelight.store import atomic
from sidelight.store.atomic import StrPath
from sidelight.store.cache import Cache

RECEIPT = ".sidelight.json"

Checksums = Mapping[str, str | None]
"""The SHA-256 of each file, by name, as it was written; None where that was not recorded."""


class FolderKind(NamedTuple):
    """What a folder holds. A folder of one kind is not replaced by one of another.

    Attributes
    ----------
    name : such as "result" or "model".
    recognise : Sidelight's files in a folder that has no receipt, as 0.1.0 wrote them. It is
        empty for a folder that is not of this kind.
    exclusive : whether a folder to which files were added is refused too.
    """

    name: str
    recognise: Callable[[Path], Checksums] = lambda folder: {}
    exclusive: bool = False


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def check_file(path: StrPath, *, force: bool = False) -> None:
    """Raise InputError if `path` cannot be written, or holds anything but unedited output."""
    atomic.check_file(path)
    target = Path(path).resolve()
    if not force and target.is_file() and target.stat().st_size:
        _check_unedited(Path(path), _read_receipt(target.with_name(RECEIPT)))


def write_file(path: StrPath, data: bytes, *, force: bool = False) -> None:
    """Write one file, all at once or not at all."""
    check_file(path, force=force)
    is_stream = Path(path).exists() and not Path(path).is_file()
    with _explaining(path):
        atomic.write_file(path, data)
    if not is_stream:
        target = Path(path).resolve()
        with suppress(OSError):  # the file is whole; without a receipt, replacing it takes force
            atomic.write_file(_receipt_of(target), _receipt("file", {target.name: data}))


def check_folder(
    path: StrPath, kind: FolderKind, names: Collection[str], *, force: bool = False
) -> None:
    """Raise InputError if the files `names` cannot be written to the folder without a loss."""
    folder = Path(path)
    atomic.check_replaceable(folder, lambda folder: force or _is_of_kind(folder, kind))
    written = _written(folder, kind)
    for name in names:
        file = folder / name
        if file.is_dir() and not file.is_symlink():
            raise InputError(f"{file} is a folder, and a file of that name is needed; move it")
        if not force and (file.exists() or file.is_symlink()) and written.get(name, "") is not None:
            _check_unedited(file, written)


def check_cache_outside(folder: StrPath, cache: StrPath | None) -> None:
    """Raise InputError if the cache (None for the default one) lies in an output folder."""
    local = Cache(cache).local_folder
    if local and Path(local).resolve().is_relative_to(Path(folder).resolve()):
        raise InputError(
            f"the cache {local} is inside the output folder {folder};"
            " choose another --cache or another --out"
        )


def write_folder(
    path: StrPath, kind: FolderKind, files: Mapping[str, bytes], *, force: bool = False
) -> None:
    """Write a folder of `files`, by name, all at once or not at all.

    Unedited files of the earlier output go. Whatever else is there stays, and `force` replaces
    only what has the name of one of `files`. Earlier files without a checksum may have been
    edited, so the folder as it was is then kept as a backup.
    """
    folder = Path(path)
    check_folder(folder, kind, files, force=force)
    written = _written(folder, kind)
    unsure = not force and any(written.get(name, "") is None for name in files)
    backup = _backup_name(folder.resolve()) if unsure else None
    with _explaining(path), atomic.replace_folder(folder, lambda _: True, backup) as draft:
        for name, content in {**files, RECEIPT: _receipt(kind.name, files)}.items():
            (draft / name).write_bytes(content)
        check_folder(folder, kind, files, force=force)  # it may have been edited meanwhile
        for entry in folder.iterdir() if folder.exists() else ():
            if not ((draft / entry.name).exists() or _matches(entry, written)):
                _carry_over(entry, draft / entry.name)
    if backup:
        logging.getLogger(__name__).warning(
            "The earlier %s has no checksums to show whether it was edited, so it is kept in %s.",
            kind.name,
            backup,
        )


def _check_unedited(file: Path, of_folder: Checksums) -> None:
    target = file.resolve()
    receipts = [of_folder, _read_receipt(_receipt_of(target))]
    if not any(_matches(target, receipt) for receipt in receipts):
        known = any(target.name in receipt for receipt in receipts)
        why = "has changed since Sidelight wrote it" if known else "is not known to be Sidelight's"
        raise InputError(
            f"{file} {why}, and will not be overwritten."
            " Move it, choose another name, or replace it with --force (in Python, force=True)."
        )


def _matches(file: Path, written: Checksums) -> bool:
    if not written.get(file.name) or file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == written[file.name]


def _is_of_kind(folder: Path, kind: FolderKind) -> bool:
    written = _written(folder, kind)
    added = {entry.name for entry in folder.iterdir()} - {*written, RECEIPT, ".DS_Store"}
    return bool(written) and not (kind.exclusive and added)


def _written(folder: Path, kind: FolderKind) -> Checksums:
    if not folder.is_dir():
        return {}
    return _read_receipt(folder / RECEIPT, kind.name) or kind.recognise(folder)


def _receipt_of(file: Path) -> Path:
    return file.with_name(f".{file.name}{RECEIPT}")


def _receipt(kind: str, files: Mapping[str, bytes]) -> bytes:
    checksums = {name: checksum(content) for name, content in files.items()}
    return (json.dumps({"kind": kind, "sha256": checksums}, indent=1) + "\n").encode()


def _read_receipt(path: Path, kind: str | None = None) -> Checksums:
    """Empty if the receipt is absent, damaged, or of another kind than the one given."""
    try:
        receipt = json.loads(path.read_bytes())
        return dict(receipt["sha256"]) if kind in (None, receipt["kind"]) else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _backup_name(folder: Path) -> Path:
    backup, number = folder.with_name(f"{folder.name}.backup"), 1
    while backup.exists():
        number += 1
        backup = folder.with_name(f"{folder.name}.backup-{number}")
    return backup


def _carry_over(source: Path, target: Path) -> None:
    """Link or copy, never move: the earlier folder stays whole until the new one replaces it."""
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_dir():
        target.mkdir()
        for entry in source.iterdir():
            _carry_over(entry, target / entry.name)
        shutil.copystat(source, target)
    else:
        try:
            target.hardlink_to(source)
        except OSError:
            shutil.copy2(source, target)


@contextmanager
def _explaining(path: StrPath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror or error}. What was there is unchanged."
            " Make room or choose another place, and repeat the command."
        ) from error
