"""Each kind of source as a part: folders, loose files, tables, and samples in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sidelight.collection.files import kind_of, printable, skip, split, walk
from sidelight.collection.item import Item
from sidelight.collection.keys.values import Column, is_missing, merge_rows, texts
from sidelight.collection.sources.locating import Locator
from sidelight.collection.sources.masks import OwnRegions, take_regions
from sidelight.collection.sources.memory import IMAGE_FIELDS, hold, is_image, split_sample
from sidelight.collection.sources.part import (
    Levels,
    Part,
    check_count,
    file_item,
    levels_below_shared_folder,
)
from sidelight.collection.sources.tables import PATH_COLUMNS, Cells, from_records
from sidelight.errors import InputError
from sidelight.execution.runtime import Progress

_MISSING = "the file does not exist"
_LONGEST_VALUE = 64
_EVALUATION, _PLOT = "evaluation.json", "confusion.png"
"""The one picture that Sidelight writes as a file, and what it is known by. It is no photo."""


def read_folder(root: str) -> Part:
    """Every image and video under a folder. No file is opened."""
    skipped: list[dict[str, str]] = []
    lost: list[tuple[str, Levels, str]] = []
    found = []
    evaluations = set()
    for path, levels in walk(root, skipped, lost):
        if path.endswith(_EVALUATION):
            evaluations.add(path.removesuffix(_EVALUATION) + _PLOT)
        if kind_of(path) in ("image", "video", "foreign"):
            found.append((levels, file_item(path)))
            check_count(len(found), root)
    found = [(levels, item) for levels, item in found if item.path not in evaluations]
    if not found and not any(kind_of(path) for path, *_ in lost):
        reason = f" ({lost[0][0]}: {lost[0][2]})" if lost else ""
        raise InputError(f"{printable(root)} holds no images or videos{reason}")
    found += [(levels, Item(printable(path), fault=reason)) for path, levels, reason in lost]
    found.sort(key=lambda pair: (pair[0], pair[1].path))
    nested = any(levels for levels, _ in found)
    own = (split(root)[1],)
    items = [item for _, item in found]
    return Part(items, [levels if nested else own for levels, _ in found], skipped=skipped)


def read_files(paths: Sequence[str]) -> Part:
    """Images or videos named one by one."""
    items = [file_item(path) for path in paths]
    return Part(items, levels_below_shared_folder(items))


def read_cells(cells: Cells, name: str, folder: str | None) -> Part:
    """A table whose rows name files, relative to `folder`, or hold the images themselves."""
    locator = Locator(folder, name)
    regions = take_regions(cells, lambda typed: locator.find(typed)[0], name)
    for key in IMAGE_FIELDS:
        first = next((cell for cell in cells.get(key, ()) if not is_missing(cell)), None)
        if isinstance(first, Mapping) and not first.get("bytes") and "path" in first:
            cells[key] = [cell and cell["path"] for cell in cells[key]]
        elif is_image(first) or isinstance(first, list):
            images = cells.pop(key)
            return _held_part(images, _as_text(cells), regions, name)
    present = [key for key in PATH_COLUMNS if key in cells]
    if not present:
        found = f"it has {', '.join(cells)}" if cells else "it is empty"
        raise InputError(f"{name} needs a 'path' column; {found}")
    paths = cells.pop(present[0])
    return _file_part(paths, _as_text(cells), regions, locator, name)


def read_samples(samples: Any, name: str, progress: Progress) -> Part:
    """A stack of arrays, or a sequence or map-style dataset of images, tuples or dicts."""
    check_count(len(samples), name)
    first, side = split_sample(samples[0])
    records: list[dict[str, Any]] = []
    paths = []
    if side or isinstance(first, str | os.PathLike):
        for index in range(len(samples)):
            try:
                image, side = split_sample(samples[index])
            except OSError:  # listed with its reason when it is decoded
                image, side = None, {}
            records.append(side)
            paths.append(image if isinstance(image, str | os.PathLike) else None)
            progress("Reading labels", index + 1, len(samples))
    cells = from_records(records, name)
    if "label" in cells:
        cells["label"] = _class_names(samples, texts(cells["label"]))
    if isinstance(first, str | os.PathLike):
        return read_cells({**cells, "path": paths}, name, None)
    locator = Locator(None, name)
    regions = take_regions(cells, lambda typed: locator.find(typed)[0], name)
    return _held_part(samples, _as_text(cells), regions, name)


def _class_names(dataset: Any, labels: Column) -> Column:
    """Numbered labels by the names that torchvision and Hugging Face datasets keep for them."""
    features = getattr(dataset, "features", None)
    described = features.get("label") if isinstance(features, Mapping) else None
    classes = getattr(dataset, "classes", None) or getattr(described, "names", None) or ()
    names: dict[str | None, str | None] = {str(i): name for i, name in enumerate(texts(classes))}
    known = {None, "-1", *names}
    return [names.get(label) for label in labels] if names and known.issuperset(labels) else labels


def _as_text(cells: Cells) -> dict[str, Column]:
    """The columns that can be keys, which leaves out pictures, embeddings and the like."""
    return {key: texts(column) for key, column in cells.items() if not _is_bulky(column)}


def _is_bulky(column: list[Any]) -> bool:
    first = next((cell for cell in column if not is_missing(cell)), None)
    is_vector = isinstance(first, list | tuple | bytes) or getattr(first, "ndim", 0) == 1
    return len(first) > _LONGEST_VALUE if is_vector and first is not None else is_image(first)


def _held_part(
    samples: Any, columns: dict[str, Column], regions: list[OwnRegions] | None, name: str
) -> Part:
    items = [Item(f"{name}[{held.index}]", image=held) for held in hold(samples, name)]
    if regions is not None:
        items = [_with_regions(item, own) for item, own in zip(items, regions, strict=True)]
    return Part(items, [()] * len(items), columns)


def _file_part(
    paths: list[Any],
    columns: dict[str, Column],
    regions: list[OwnRegions] | None,
    locator: Locator,
    name: str,
) -> Part:
    """One item a file. Its rows pool their regions, and a value they disagree on is unknown."""
    items: list[Item] = []
    own: list[OwnRegions] = []
    skipped = []
    index_of: dict[str, int] = {}
    rows = []
    spelt = [None if is_missing(typed) else _spelling(typed) for typed in paths]
    located = [None if typed is None else locator.find(typed) for typed in spelt]
    bare_names = any(
        place and place[1] and not kind_of(typed or "")
        for typed, place in zip(spelt, located, strict=True)
    )
    for row, place in enumerate(located):
        if place is None:
            if any(column[row] for column in columns.values()):
                skipped.append(skip(name, f"row {row + 1} has no path"))
            rows.append(-1)
            continue
        path, found = place
        if not found and not bare_names and kind_of(path) is None:  # a total or a footnote
            skipped.append(skip(path, _MISSING))
            rows.append(-1)
            continue
        item = file_item(path) if found else Item(printable(path), fault=_MISSING)
        index = index_of.setdefault(item.path, len(items))
        rows.append(index)
        if index == len(items):
            items.append(item)
            own += [regions[row]] if regions else []
        elif regions:
            own[index] |= regions[row]
    if all(item.fault == _MISSING for item in items):
        missing = [item.path for item in items] or [
            s["path"] for s in skipped if s["reason"] == _MISSING
        ]
        if not missing:
            raise InputError(f"{name} has no rows with a path")
        raise InputError(
            f"none of the files in {name} exists, such as {missing[0]}; paths are taken from a"
            " table's own folder, or for a data frame from the current folder"
        )
    levels = levels_below_shared_folder(items)
    if regions:
        items = [_with_regions(item, mine) for item, mine in zip(items, own, strict=True)]
    if len(items) < len(rows):
        columns = {key: merge_rows(column, rows, len(items)) for key, column in columns.items()}
    return Part(items, levels, columns, skipped, rows)


def _spelling(cell: Any) -> str:
    return os.fspath(cell) if isinstance(cell, str | os.PathLike) else str(texts([cell])[0])


def _with_regions(item: Item, regions: OwnRegions) -> Item:
    """Segmenting the images that have none would treat them differently, so they are skipped."""
    if regions.layers or regions.boxes:
        return replace(item, regions=regions)
    return replace(item, fault=item.fault or "it has no mask or box, as the other images do")
