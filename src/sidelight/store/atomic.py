"""Writing files and folders so that an interruption leaves the old one or the new one, whole."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock

from sidelight.exceptions import InputError

StrPath = str | os.PathLike[str]


def write_file(path: StrPath, data: bytes, *, durable: bool = True) -> None:
    """Write `data` beside `path`, then rename it into place. Missing folders are made.

    With `durable`, the bytes reach the disk before the rename, so a power cut is survived too,
    and what a killed run left beside `path` is cleared away.
    A symbolic link is written through, and so is a device or pipe such as /dev/stdout.
    """
    target = Path(path)
    _check_not_folder(path)
    if target.exists() and not target.is_file():
        target.write_bytes(data)
        return
    if target.is_symlink():
        target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _claim(target) if durable else nullcontext(_new_draft(target)) as partial:
        try:
            with partial.open("xb") as file:
                _keep_permissions(target, partial)
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


def check_file(path: StrPath) -> None:
    """Raise InputError if `write_file` could not put a file at `path`."""
    _check_not_folder(path)
    if Path(path).is_file() or not Path(path).exists():
        _check_parent(path)


def check_replaceable(path: StrPath, is_ours: Callable[[Path], bool]) -> None:
    """Raise InputError unless `path` is new, an empty folder, or a folder that `is_ours`.

    What a killed run left is put in order first, since that may bring the folder back.
    """
    target = Path(path).resolve()
    _recover(target)
    if target.exists():
        if not target.is_dir():
            raise InputError(f"{path} is a file, and a folder is needed; choose another name")
        if any(target.iterdir()) and not is_ours(target):
            raise InputError(
                f"{path} holds other files, which will not be overwritten;"
                " choose a new or empty folder"
            )
        if Path.cwd().is_relative_to(target) or os.path.ismount(target):
            raise InputError(
                f"{path} cannot be replaced, since it is the working folder or a mount point;"
                f" choose a folder inside it, such as {Path(path) / 'out'}"
            )
    _check_parent(path)


@contextmanager
def replace_folder(
    path: StrPath, is_ours: Callable[[Path], bool], backup: Path | None = None
) -> Iterator[Path]:
    """Give a temporary folder to fill, which takes the place of `path` if the block succeeds.

    The earlier folder is deleted, or renamed to `backup`. The swap is two renames. A kill between
    them leaves the earlier folder, whole, under a hidden name that ends in ``.previous``, and the
    next run puts it back.
    """
    check_replaceable(path, is_ours)
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _claim(target) as partial:
        previous = partial.with_suffix(".previous")
        partial.mkdir()
        try:
            _keep_permissions(target, partial)
            yield partial
            _flush(partial)
            check_replaceable(path, is_ours)  # files may have been put there meanwhile
            if target.exists():
                target.rename(previous)
            partial.rename(target)
            if previous.exists():
                previous.rename(backup or partial)
        finally:
            _clear(partial, target)


def _check_not_folder(path: StrPath) -> None:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")


def _check_parent(path: StrPath) -> None:
    parent = next(folder for folder in Path(path).resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"{path} cannot be written, since {parent} is not a writable folder")


@contextmanager
def _claim(target: Path) -> Iterator[Path]:
    """A name for a draft of `target`, under a lock that shows other runs that it is in use."""
    _recover(target)
    partial = _new_draft(target)
    with _lock(partial, timeout=-1):
        yield partial


def _recover(target: Path) -> None:
    """Clear away the drafts of `target` whose runs have died, and so hold no lock."""
    name = re.compile(re.escape(_prefix(target)) + r"[0-9a-f]{12}\.(partial|previous|lock)")
    try:
        left = [entry for entry in target.parent.iterdir() if name.fullmatch(entry.name)]
    except OSError:
        return
    for partial in {entry.with_suffix(".partial") for entry in left}:
        with suppress(OSError), _lock(partial, timeout=0):  # a Timeout is an OSError
            _clear(partial, target)


@contextmanager
def _lock(partial: Path, timeout: float) -> Iterator[None]:
    path = partial.with_suffix(".lock")
    lock = FileLock(path)
    lock.acquire(timeout)
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            path.unlink()


def _clear(partial: Path, target: Path) -> None:
    """Undo a swap that stopped halfway, and delete the draft but never the earlier folder."""
    previous = partial.with_suffix(".previous")
    if previous.exists() and not target.exists():
        previous.rename(target)
    if partial.is_dir():
        shutil.rmtree(partial, ignore_errors=True)
    else:
        partial.unlink(missing_ok=True)


def _new_draft(target: Path) -> Path:
    return target.with_name(f"{_prefix(target)}{secrets.token_hex(6)}.partial")


def _prefix(target: Path) -> str:
    """Short enough for any file system, and different for each target."""
    name = target.name
    if len(name) > 48:
        name = name[:40] + hashlib.sha256(os.fsencode(name)).hexdigest()[:8]
    return f".{name}."


def _keep_permissions(old: Path, new: Path) -> None:
    """What was private stays private."""
    if old.exists():
        shutil.copymode(old, new)


def _flush(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink() and os.access(path, os.W_OK):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
