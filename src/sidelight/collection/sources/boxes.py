"""Annotations in the columns of a table: a row a box, lists of objects, or label maps."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from sidelight.collection.annotations.label_maps import LabelMap
from sidelight.collection.annotations.names import ClassNames
from sidelight.collection.annotations.shapes import FRACTIONS, Annotations, Shape, class_label
from sidelight.collection.files import kind_of
from sidelight.collection.keys.numbers import parse_numbers
from sidelight.collection.keys.values import is_missing, means_nothing, texts
from sidelight.collection.sources.masks import CORNERS, FRACTIONS_UP_TO
from sidelight.collection.sources.path_columns import Cells
from sidelight.exceptions import InputError

_EDGES = [
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("x1", "y1", "x2", "y2"),
    ("bbox_x1", "bbox_y1", "bbox_x2", "bbox_y2"),
    ("left", "top", "right", "bottom"),
]
_CORNER_AND_SIZE = [
    ("bbox_x", "bbox_y", "bbox_width", "bbox_height"),
    ("bbox_x", "bbox_y", "bbox_w", "bbox_h"),
    ("x", "y", "w", "h"),
    ("x", "y", "width", "height"),
]
CLASS_COLUMNS = (
    *("class_name", "category_name", "label_name", "labelname", "class", "category"),
    *("categories", "label", "labels", "class_id", "category_id"),
)
MAP_COLUMNS = ("label_map", "annotation", "segmentation", "seg_map")
OBJECTS = "objects"


def take_annotations(
    cells: Cells,
    images: Sequence[int],
    label_map: Callable[[str], LabelMap],
    report: Callable[[int, str], None],
    own_regions: bool,
) -> dict[int, Annotations] | None:
    """Remove the columns that hold annotations, and give each image's; None if there are none.

    Parameters
    ----------
    images : for each row, its image, or -1.
    report : takes a row and what is wrong in it. Its image then has no annotations.
    own_regions : whether x0, y0, x1, y1 may be the user's own regions, and are to be left alone.
        They are annotations all the same if the rows of an image differ in class.
    """
    for key in MAP_COLUMNS:
        if any(isinstance(cell, str) and _is_picture(cell) for cell in cells.get(key, ())):
            pairs = zip(images, texts(cells.pop(key)), strict=True)
            return {i: Annotations(label_map=label_map(t)) for i, t in pairs if t and i >= 0}
    if any(isinstance(cell, Mapping | list) for cell in cells.get(OBJECTS, ())):
        column = cells.pop(OBJECTS)
        return _gather(images, lambda row: list(_listed_shapes(column[row])), report)

    classes = next((key for key in CLASS_COLUMNS if key in cells), None)
    labels = texts(cells[classes]) if classes else [None] * len(images)
    kinds: dict[int, set[str | None]] = defaultdict(set)
    for image, label in zip(images, labels, strict=True):
        kinds[image].add(label)
    kinds.pop(-1, None)
    one_class_each = all(len(some) == 1 and None not in some for some in kinds.values())
    several_rows = len(kinds) < sum(image >= 0 for image in images)
    # With a row for each image, x, y, w and h are as likely a tile's place or the image's size.
    layouts = [*_EDGES, *(k for k in _CORNER_AND_SIZE if several_rows or k[0] != "x")]
    if not own_regions or (classes and _differ_in_class(cells, kinds, labels)):
        layouts.insert(0, CORNERS)
    layout = next((keys for keys in layouts if all(key in cells for key in keys)), None)
    if layout is None or (layout is not CORNERS and all(key in cells for key in CORNERS)):
        return None
    keep = not several_rows and layout is not CORNERS  # as keys
    typed = [texts(cells[key] if keep else cells.pop(key)) for key in layout]
    numbers = [_numbers(column, key) for column, key in zip(typed, layout, strict=True)]
    if classes and not one_class_each:  # it says what a box is, and cannot group the images
        del cells[classes]

    def shapes(row: int) -> list[Shape]:
        x, y, u, v = box = [column[row] for column in numbers]
        if all(column[row] is None or means_nothing(column[row] or "") for column in typed):
            return []
        corners = (x, y, x + u, y + v) if layout in _CORNER_AND_SIZE else box
        return [Shape.of_box(class_label(labels[row]), corners)]

    return _gather(images, shapes, report)


def name_objects(cell: Any, names: ClassNames) -> Any:
    """A cell of `OBJECTS` with names in place of its class numbers."""
    if isinstance(cell, list):
        return [name_objects(one, names) for one in cell]
    if isinstance(cell, Mapping):
        return {k: name_objects(v, names) if k in CLASS_COLUMNS else v for k, v in cell.items()}
    return names.of_number(cell) if isinstance(cell, int) else cell


def _is_picture(cell: str) -> bool:
    return kind_of(cell.strip()) == "image"


def _differ_in_class(
    cells: Cells, kinds: Mapping[int, set[str | None]], labels: Sequence[str | None]
) -> bool:
    """Whether an image has boxes of two classes, or a row has neither a box nor a class."""
    rows = zip(cells.get(CORNERS[0], ()), labels, strict=False)
    empty = any(is_missing(corner) and label is None for corner, label in rows)
    return empty or any(len(some - {None}) > 1 for some in kinds.values())


def _numbers(column: list[str | None], key: str) -> list[float]:
    """NaN for each cell that is not a number, so that one bad row does not lose the others."""
    numeric = [t if t and not set(t.lower()) - set("0123456789+-.,e ") else None for t in column]
    try:
        return parse_numbers(numeric, key).tolist()
    except InputError as error:
        if "comma" in str(error):
            raise
    return [_number(text) for text in numeric]


def _number(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        return math.nan


def _listed_shapes(cell: Any) -> Iterator[Shape]:
    """Hugging Face's `objects`: lists by field, or a list of objects. Boxes are as in COCO."""
    if is_missing(cell):
        return
    if isinstance(cell, Mapping):
        lists = {key: value for key, value in cell.items() if key in ("bbox", *CLASS_COLUMNS)}
        cell = [dict(zip(lists, one, strict=True)) for one in zip(*lists.values(), strict=True)]
    for one in cell:
        if not isinstance(one, Mapping):
            yield Shape(class_label(one))
            continue
        label = class_label(next((one[k] for k in CLASS_COLUMNS if one.get(k) is not None), None))
        if (box := one.get("bbox")) is None:
            yield Shape(label)
        else:
            x, y, width, height = map(float, json.loads(box) if isinstance(box, str) else box)
            yield Shape.of_box(label, (x, y, x + width, y + height))


def _gather(
    images: Sequence[int], shapes: Callable[[int], list[Shape]], report: Callable[[int, str], None]
) -> dict[int, Annotations]:
    found: dict[int, list[Shape]] = defaultdict(list)
    faulty = {-1}
    for row, image in enumerate(images):
        try:
            found[image] += shapes(row) if image >= 0 else []
        except (ValueError, TypeError) as error:
            report(row, str(error))
            faulty.add(image)
    large = any(max(s.x1, s.y1) > FRACTIONS_UP_TO for some in found.values() for s in some)
    return {
        image: Annotations(tuple(some), None if large else FRACTIONS)
        for image, some in found.items()
        if image not in faulty
    }
