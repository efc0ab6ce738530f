"""Rows as a part: files named one by one, the cells of a table, and samples in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sidelight.collection.annotations.label_maps import LabelMap
from sidelight.collection.files import kind_of, printable, skip
from sidelight.collection.item import Item
from sidelight.collection.keys.values import Column, is_missing, merge_rows, texts
from sidelight.collection.sources.boxes import take_annotations
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.limits import check_count
from sidelight.collection.sources.locating import Locator
from sidelight.collection.sources.masks import OwnRegions, take_regions
from sidelight.collection.sources.memory import IMAGE_FIELDS, hold, is_image, split_sample
from sidelight.collection.sources.part import Part, file_item, levels_below_shared_folder
from sidelight.collection.sources.path_columns import Cells, Find, NoPathsError, take_paths
from sidelight.collection.sources.tables import from_records
from sidelight.execution.runtime import Progress

_MISSING = "the file does not exist"
_LONGEST_VALUE = 64


def read_files(paths: Sequence[str]) -> Part:
    """Images or videos named one by one."""
    items = [file_item(path) for path in paths]
    return Part(items, levels_below_shared_folder(items))


def read_cells(
    cells: Cells, name: str, context: Context, locator: Locator | None, lines: Sequence[int] = ()
) -> Part:
    """A table whose rows name files, or hold the images themselves.

    Without a `locator`, the column `path` holds absolute paths, which are taken as they are.
    `lines` gives each row's line in its file.
    """
    find: Find = locator.find if locator else lambda path: (path, True)
    for key in IMAGE_FIELDS if locator else ():
        first = next((cell for cell in cells.get(key, ()) if not is_missing(cell)), None)
        if isinstance(first, Mapping) and not first.get("bytes") and "path" in first:
            cells[key] = [cell and cell["path"] for cell in cells[key]]
        elif is_image(first) or isinstance(first, list):
            return _describe(_held_part(cells.pop(key), name), cells, name, context, find, lines)
    paths = take_paths(cells, context.template, find, name) if locator else cells.pop("path")
    part = _file_part(paths, cells, find, name)
    if locator and part.rows and len(part.items) < len(paths):
        named = [(typed, row) for typed, row in zip(paths, part.rows, strict=True) if row >= 0]
        locator.check_distinct((str(t) for t, _ in named), (part.items[r].path for _, r in named))
    return _describe(part, cells, name, context, find, lines)


def read_samples(samples: Any, name: str, context: Context, progress: Progress) -> Part:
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
    locator = Locator(None, name)
    if isinstance(first, str | os.PathLike):
        return read_cells({**cells, "path": paths}, name, context, locator)
    return _describe(_held_part(samples, name), cells, name, context, locator.find)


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


def _held_part(samples: Any, name: str) -> Part:
    items = [Item(f"{name}[{held.index}]", image=held) for held in hold(samples, name)]
    return Part(items, [()] * len(items))


def _file_part(paths: Sequence[str | None], cells: Cells, find: Find, name: str) -> Part:
    """One item for each file, however many rows name it."""
    places = {typed: find(typed) for typed in dict.fromkeys(paths) if typed}
    bare_names = any(found and not kind_of(typed) for typed, (_, found) in places.items())
    items: list[Item] = []
    skipped, rows = [], []
    index_of: dict[str, int] = {}
    for row, typed in enumerate(paths):
        rows.append(-1)
        if not typed:
            if not all(is_missing(column[row]) for column in cells.values()):
                skipped.append(skip(name, f"row {row + 1} has no path"))
            continue
        path, found = places[typed]
        if not found and not bare_names and kind_of(path) is None:  # a total or a footnote
            skipped.append(skip(path, _MISSING))
            continue
        item = file_item(path) if found else Item(printable(path), fault=_MISSING)
        rows[-1] = index_of.setdefault(item.path, len(items))
        if rows[-1] == len(items):
            items.append(item)
    if not places:
        raise NoPathsError(f"{name} has no rows with a path")
    if not any(found for _, found in places.values()):
        example = printable(next(iter(places.values()))[0])
        raise NoPathsError(
            f"none of the files in {name} exists, such as {example};"
            " paths are taken from a table's own folder, or for a data frame from the current"
            " folder. If the files are elsewhere, say where, as in --path '../images/{path}'"
        )
    return Part(items, levels_below_shared_folder(items), skipped=skipped, rows=rows)


def _describe(
    part: Part, cells: Cells, name: str, context: Context, find: Find, lines: Sequence[int] = ()
) -> Part:
    """Give the items what their rows say. A value on which an item's rows disagree is unknown.

    A table that was only found in a folder gives no regions, since they would narrow the search.
    """
    count = len(part.items)
    rows = range(count) if part.rows is None else part.rows

    def label_map(typed: str) -> LabelMap:
        return LabelMap(path := find(typed)[0], context.class_names(path))

    def report(row: int, problem: str) -> None:
        context.note(name, f"{f'line {lines[row]}' if lines else f'row {row + 1}'}: {problem}")

    annotations = take_annotations(cells, rows, label_map, report, not context.searched)
    for index, own in (annotations or {}).items():
        part.annotate(index, own)
    regions = take_regions(cells, lambda typed: find(typed)[0], name)
    if regions and not context.searched:
        pooled: dict[int, OwnRegions] = {}
        for index, some in zip(rows, regions, strict=True):
            pooled[index] = pooled[index] | some if index in pooled else some
        part.items = [_with_regions(item, pooled[i]) for i, item in enumerate(part.items)]
    part.columns = _as_text(cells)
    if count < len(rows):
        part.columns = {key: merge_rows(cells, rows, count) for key, cells in part.columns.items()}
    return part


def _with_regions(item: Item, regions: OwnRegions) -> Item:
    """Segmenting the images that have none would treat them differently, so they are skipped."""
    if regions.layers or regions.boxes:
        return replace(item, regions=regions)
    return replace(item, fault=item.fault or "it has no mask or box, as the other images do")
