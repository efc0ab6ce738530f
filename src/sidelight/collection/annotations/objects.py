"""A collection's annotations as shapes, and the collection of its objects."""

import difflib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sidelight.collection.annotations.label_maps import ClassMask
from sidelight.collection.annotations.shapes import FRACTIONS, OBJECT, Annotations, Shape
from sidelight.collection.collection import Collection
from sidelight.collection.digests import Memo
from sidelight.collection.files import printable
from sidelight.collection.item import Item
from sidelight.collection.sources.masks import OwnRegions
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime

ALL, CLASS_KEY = "all", "class"

_MOST_BOXES = 40  # as many regions as an image has at the normal level of detail
_PROBLEMS_SHOWN = 5


def read_shapes(
    items: Sequence[Item], memo: Memo | None, runtime: Runtime
) -> tuple[list[Annotations | None], list[str]]:
    """Each item's annotations, with its label map measured as shapes; and notes on faults."""
    found = [item.annotations for item in items]
    maps = {row: own.label_map for row, own in enumerate(found) if own and own.label_map}
    problems = []
    local = replace(runtime, cluster=None)
    measured = parallel_map(partial(_measure, memo), (found[row] for row in maps), local)
    for done, (row, shapes) in enumerate(zip(maps, measured, strict=True), 1):
        if isinstance(shapes, str):
            item = items[row]  # what its path leaves out, its label map's would tell
            name = f"the label map of {item.path}" if item.signed else printable(maps[row].path)
            problems.append(f"{name}: {shapes}")
        found[row] = None if isinstance(shapes, str) else Annotations(shapes, FRACTIONS, maps[row])
        runtime.progress("Reading label maps", done, len(maps))
    return _without_background(found), describe_problems(problems)


def describe_problems(problems: Sequence[str]) -> list[str]:
    """A sentence on annotations and side information that could not be read."""
    if not problems:
        return []
    more = len(problems) - _PROBLEMS_SHOWN
    listed = "; ".join(problems[:_PROBLEMS_SHOWN]) + (f"; and {more:,} more" if more > 0 else "")
    return [f"Could not be read, so the images concerned are compared without it: {listed}."]


def objects_of(
    collection: Collection, classes: Sequence[str], memo: Memo | None, runtime: Runtime
) -> Collection:
    """An item for each of these classes in each image, whose regions are that class's objects.

    The key `CLASS_KEY` gives an item's class. `ALL` stands for every class.
    """
    annotations, notes = read_shapes(collection.items, memo, runtime)
    placed = [
        [shape for shape in own.shapes if not math.isnan(shape.area)] if own else []
        for own in annotations
    ]
    wanted = _chosen(classes, Counter(shape.label for shapes in placed for shape in shapes))
    pairs = [
        (row, label)
        for row, shapes in enumerate(placed)
        for label in sorted({shape.label for shape in shapes} & wanted)
    ]
    taken = collection.take([row for row, _ in pairs])
    items = [
        replace(item, annotations=None, regions=_regions(own, placed[row], label))
        for item, (row, label) in zip(taken.items, pairs, strict=True)
        if (own := annotations[row])
    ]
    images = len({row for row, _ in pairs})
    notes.append(
        f"Only annotated objects are compared: {', '.join(classes)}. They are in {images:,} of the"
        f" {len(collection):,} images, each of which is listed once for each class."
    )
    return replace(
        taken,
        items=items,
        columns={**taken.columns, CLASS_KEY: [label for _, label in pairs]},
        notes=(*collection.notes, *notes),
    )


def _measure(memo: Memo | None, annotations: Annotations) -> tuple[Shape, ...] | str:
    assert annotations.label_map
    try:
        return annotations.label_map.shapes(memo)
    except UnreadableError as error:
        return str(error)


def _without_background(found: list[Annotations | None]) -> list[Annotations | None]:
    """Label maps with one class beside that of 0 are masks, and the rest of a mask is no class."""
    maps = [(own, own.label_map.names) for own in found if own and own.label_map]
    labels = {shape.label for own, _ in maps for shape in own.shapes}
    if len(labels - {names.of_colour(0) for _, names in maps}) > 1:
        return found

    def foreground(own: Annotations | None) -> Annotations | None:
        if own is None or own.label_map is None:
            return own
        names = own.label_map.names
        shapes = [shape for shape in own.shapes if shape.label != names.of_colour(0)]
        if not names.numbers:
            shapes = [shape._replace(label=OBJECT) for shape in shapes]
        return replace(own, shapes=tuple(shapes))

    return list(map(foreground, found))


def _chosen(classes: Sequence[str], counts: Counter[str]) -> set[str]:
    if not counts:
        raise InputError("--objects needs boxes, outlines or label maps, and the sources have none")
    if list(classes) == [ALL]:
        return set(counts)
    for label in classes:
        if label not in counts:
            close = difflib.get_close_matches(label, counts, 1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            commonest = ", ".join(name for name, _ in counts.most_common(20))
            raise InputError(f"no image has a {label!r}{hint}; the commonest are {commonest}")
    return set(classes)


def _regions(own: Annotations, shapes: Sequence[Shape], label: str) -> OwnRegions:
    if own.label_map:
        unnamed_mask = label == OBJECT and not own.label_map.names.numbers
        layer = own.label_map.path if unnamed_mask else ClassMask(own.label_map, label)
        return OwnRegions((layer,))
    largest = sorted((s for s in shapes if s.label == label), key=lambda shape: -shape.area)
    width, height = own.frame or (1, 1)
    boxes = [(s.x0 / width, s.y0 / height, s.x1 / width, s.y1 / height) for s in largest]
    return OwnRegions((), tuple(boxes[:_MOST_BOXES]), own.frame is not None)
