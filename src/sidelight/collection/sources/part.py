"""The rows that one source gives, before videos are opened and sources joined."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from sidelight.collection.files import kind_of, parts_of, printable, suffix_of
from sidelight.collection.item import Item
from sidelight.collection.keys.values import Column
from sidelight.collection.sources.limits import MAX_IMAGES
from sidelight.errors import InputError
from sidelight.remote import without_secrets

ABSENT = ""
"""In a column of several sources: the item's source has no such column. A blank cell is None."""

Levels = tuple[str, ...]


@dataclass
class Part:
    """One source's items, with what it says about each.

    Attributes
    ----------
    levels : for each item, the folders between the source and the file.
    rows : for each row that the user gave, its item, or -1. None if each row is one item.
    """

    items: list[Item]
    levels: list[Levels]
    columns: dict[str, Column] = field(default_factory=dict)
    skipped: list[dict[str, str]] = field(default_factory=list)
    rows: list[int] | None = None

    def without(self, left_out: set[int]) -> "Part":
        """The part less these items, whose rows then have none."""
        if not left_out:
            return self
        kept = [index for index in range(len(self.items)) if index not in left_out]
        place = {index: new for new, index in enumerate(kept)}
        rows = range(len(self.items)) if self.rows is None else self.rows
        return Part(
            [self.items[index] for index in kept],
            [self.levels[index] for index in kept],
            {key: [column[index] for index in kept] for key, column in self.columns.items()},
            self.skipped,
            [place.get(row, -1) for row in rows],
        )


def file_item(path: str) -> Item:
    """The item for a file, with the fault that its name alone shows."""
    signed, path = path, without_secrets(path)
    if (shown := printable(path)) != path:
        return Item(shown, fault="its name is not valid UTF-8; rename it")
    if kind_of(path) == "foreign":
        kind = suffix_of(path).upper()
        return Item(path, fault=f"{kind} files are not read; export it as JPEG, PNG or TIFF")
    if signed == path:
        return Item(path)
    if kind_of(path) is None:  # as in download?token=..., the secret may be all that names the file
        path += f"#{hashlib.sha256(signed.encode()).hexdigest()[:12]}"
    return Item(path, signed=signed)


def levels_below_shared_folder(items: Sequence[Item]) -> list[Levels]:
    """Each file's folders, below the deepest that holds all the files found.

    If that leaves none, as when the files are side by side, their own folder is the one level.
    """
    folders = [tuple(parts_of(item.path)[:-1]) for item in items]
    found = {folder for folder, item in zip(folders, items, strict=True) if not item.fault}
    if not found:
        return [()] * len(items)
    first, last = min(found), max(found)
    depth = next(
        (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first)
    )
    depth -= len(found) == 1
    below = {
        folder: folder[depth:] if folder[:depth] == first[:depth] else () for folder in set(folders)
    }
    return [below[folder] for folder in folders]


def check_count(count: int, name: str) -> None:
    if count > MAX_IMAGES:
        raise InputError(
            f"{name} has more than {MAX_IMAGES:,} images or rows, which is the limit;"
            " give a sample of it"
        )
