"""The rows that one source gives, before videos are opened and sources joined."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sidelight.collection.annotations.shapes import Annotations
from sidelight.collection.files import kind_of, parts_of, printable, suffix_of
from sidelight.collection.item import Item
from sidelight.collection.keys.values import Column
from sidelight.remote import without_secrets

if TYPE_CHECKING:
    from sidelight.collection.annotations.label_maps import LabelMap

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
    splits : for each item, the split that the data set's own files put it in.
    companions : the kind and the path of each file that was left out as part of another.
    origin, described_by : the file that listed the items; the files that said more of them.
    folders_first : whether the source is a folder, whose subfolders are then its usual groups.
    """

    items: list[Item]
    levels: list[Levels]
    columns: dict[str, Column] = field(default_factory=dict)
    skipped: list[dict[str, str]] = field(default_factory=list)
    rows: list[int] | None = None
    splits: Column | None = None
    companions: list[tuple[str, str]] = field(default_factory=list)
    origin: str | None = None
    described_by: list[str] = field(default_factory=list)
    folders_first: bool = False

    def without(self, left_out: set[int]) -> "Part":
        """The part less these items, whose rows then have none."""
        if not left_out:
            return self
        kept = [index for index in range(len(self.items)) if index not in left_out]
        place = {index: new for new, index in enumerate(kept)}
        rows = range(len(self.items)) if self.rows is None else self.rows
        return replace(
            self,
            items=[self.items[index] for index in kept],
            levels=[self.levels[index] for index in kept],
            columns={key: [cells[index] for index in kept] for key, cells in self.columns.items()},
            rows=[place.get(row, -1) for row in rows],
            splits=self.splits and [self.splits[index] for index in kept],
        )

    def annotate(self, index: int, annotations: Annotations | None) -> None:
        self.items[index] = replace(self.items[index], annotations=annotations)

    def set_label_maps(self, maps: "Mapping[int, LabelMap]") -> None:
        for index, label_map in maps.items():
            self.annotate(index, Annotations(label_map=label_map))


def concatenate(parts: Sequence[Part]) -> Part:
    """Several parts as one. A column that a part lacks is `ABSENT` in it."""
    if len(parts) == 1:
        return parts[0]
    columns: dict[str, Column] = {key: [] for part in parts for key in part.columns}
    whole = Part([], [], columns, folders_first=all(part.folders_first for part in parts))
    rows: list[int] = []
    splits: Column = []
    for part in parts:
        start, count = len(whole.items), len(part.items)
        own = range(count) if part.rows is None else part.rows
        rows += [row + start if row >= 0 else -1 for row in own]
        splits += part.splits or [None] * count
        for key, column in columns.items():
            column += part.columns.get(key) or [ABSENT] * count
        whole.items += part.items
        whole.levels += part.levels
        whole.skipped += part.skipped
        whole.companions += part.companions
        whole.described_by += part.described_by
    return replace(whole, rows=rows, splits=splits if any(splits) else None)


def annotated(annotations: Mapping[str, Annotations]) -> Part:
    """The part that says only this of each of these files."""
    items = [Item(path, annotations=own) for path, own in annotations.items()]
    return Part(items, [()] * len(items))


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
