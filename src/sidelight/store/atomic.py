"""Writing files and folders so that an interruption leaves the old one or the new one, whole."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sidelight.errors import InputError

StrPath = str | os.PathLike[str]


def write_file(path: StrPath, data: bytes, *, durable: bool = True) -> None:
    """Write `data` beside `path`, then rename it into place. Missing folders are made.

    With `durable`, the bytes reach the disk before the rename, so a power cut is survived too.
    A symbolic link is written through, and so is a device or pipe such as /dev/stdout.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
    if target.exists() and not target.is_file():
        target.write_bytes(data)
        return
    if target.is_symlink():
        target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = _beside(target, "partial")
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


def check_replaceable(path: StrPath, is_ours: Callable[[Path], bool]) -> None:
    """Raise InputError unless `path` is new, an empty folder, or a folder that `is_ours`."""
    target = Path(path).resolve()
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
    parent = next(folder for folder in target.parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"{path} cannot be written, since {parent} is not a writable folder")


@contextmanager
def replace_folder(path: StrPath, is_ours: Callable[[Path], bool]) -> Iterator[Path]:
    """Give a temporary folder to fill, which takes the place of `path` if the block succeeds.

    The swap is two renames. A kill between them leaves the earlier folder, whole, beside `path`
    under a hidden name that ends in ``.previous``.
    """
    check_replaceable(path, is_ours)
    target = Path(path).resolve()
    partial, previous = _beside(target, "partial"), _beside(target, "previous")
    partial.mkdir(parents=True)
    try:
        _keep_permissions(target, partial)
        yield partial
        _flush(partial)
        check_replaceable(path, is_ours)  # files may have been put there meanwhile
        if target.exists():
            target.rename(previous)
        partial.rename(target)
    except BaseException:
        if previous.exists() and not target.exists():
            previous.rename(target)
        shutil.rmtree(partial, ignore_errors=True)
        raise
    shutil.rmtree(previous, ignore_errors=True)


def _beside(target: Path, state: str) -> Path:
    return target.with_name(f".{target.name[:48]}.{secrets.token_hex(6)}.{state}")


def _keep_permissions(old: Path, new: Path) -> None:
    """What was private stays private."""
    if old.exists():
        shutil.copymode(old, new)


def _flush(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink() and os.access(path, os.W_OK):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
