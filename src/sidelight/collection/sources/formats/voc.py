"""Pascal VOC: an XML file of boxes for each image."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from sidelight.collection import files
from sidelight.collection.annotations.shapes import Annotations, Shape, class_label, frame_of
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.pairing import pair
from sidelight.collection.sources.part import Part, annotated

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read(paths: Sequence[str], context: Context) -> Iterator[Part]:
    """A file goes by its own name, since the `filename` in it is often out of date."""
    found = {}
    for image, path in pair(paths, context.pictures or ()).items():
        try:
            with files.open_file(path) as file:
                annotations = _parse(file.read())
        except ElementTree.ParseError as error:
            context.note(path, f"line {error.position[0]}: {str(error).partition(': line')[0]}")
        except (ValueError, LookupError) as error:  # LookupError: an unknown encoding
            context.note(path, error)
        else:
            if annotations:
                found[image] = annotations
    if found:
        yield annotated(found)


def _parse(data: bytes) -> Annotations | None:
    root = ElementTree.fromstring(data)
    if root.tag != "annotation":
        return None
    shapes = []
    for number, element in enumerate(root.findall("object")):
        label = class_label(element.findtext("name"))
        try:
            shapes.append(_shape(label, element.find("bndbox")))
        except ValueError as error:
            start = [found.start() for found in re.finditer(rb"<object\b", data)][number]
            line = data.count(b"\n", 0, start) + 1
            raise ValueError(f"line {line}: {error}") from None
    size = root.find("size")
    frame = None if size is None else frame_of(size.findtext("width"), size.findtext("height"))
    return Annotations(tuple(shapes), frame)


def _shape(label: str, box: ElementTree.Element | None) -> Shape:
    """VOC counts pixels from 1, and includes both edges."""
    if box is None:
        return Shape(label)
    try:
        x0, y0, x1, y1 = (float(box.findtext(edge) or "") for edge in _EDGES)
    except ValueError:
        raise ValueError(f"its bndbox needs a number in each of {', '.join(_EDGES)}") from None
    return Shape.of_box(label, (max(x0 - 1, 0), max(y0 - 1, 0), x1, y1))
