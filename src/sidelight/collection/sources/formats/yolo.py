"""YOLO: a text file of boxes or polygons for each image, and the YAML file of a data set."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sidelight.collection import files
from sidelight.collection.annotations.names import ClassNames, read_yaml
from sidelight.collection.annotations.shapes import FRACTIONS, Annotations, Shape
from sidelight.collection.keys.splits import SPLITS
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.formats.table_files import each
from sidelight.collection.sources.pairing import pair
from sidelight.collection.sources.part import Part, annotated
from sidelight.collection.sources.rows import read_cells
from sidelight.collection.walking import walk
from sidelight.exceptions import InputError, UnreadableError

_LABEL_LINE = re.compile(r"\s*\d+(\.0*)?([ \t]+[-+\d.,eE]+){4}")
_FILES_TRIED = 32
_OVERHANG = 0.5  # of the frame; further out, the numbers are not fractions


def read_labels(paths: Sequence[str], context: Context) -> Iterator[Part]:
    """Text files named after images, unless most of them hold something else, such as captions."""
    pictures = context.pictures or ()
    labels = pair(paths, pictures)
    tried = list(labels.values())[:: len(labels) // _FILES_TRIED + 1]
    texts = list(filter(None, map(_text, tried)))
    if labels and 2 * sum(bool(_LABEL_LINE.match(text)) for text in texts) >= len(texts):
        yield annotated(_annotations(pictures, labels, context, {}))


def read_yaml_files(paths: Sequence[str], context: Context) -> Iterator[Part]:
    """The images that a data set's YAML file lists, with their splits and their labels."""
    return each(partial(_read_one, context), paths, context)


def _read_one(context: Context, path: str) -> Part | None:
    name = files.printable(path)
    try:
        about = read_yaml(path)
        names = ClassNames.listed(about["names"]) if "names" in about else None
    except ValueError as error:
        if context.searched:  # `find_names` reports it, if it matters
            return None
        raise InputError(f"cannot read {name}: {error}") from error
    listed = {split: about[split] for split in SPLITS if about.get(split) not in (None, "", "null")}
    if names is None or not listed:
        if context.searched:
            return None
        raise InputError(f"{name} is not a YOLO data set: it needs 'names', and 'train' or 'val'")

    images: dict[str, str] = {}
    for split, entries in listed.items():
        for entry in entries if isinstance(entries, list) else [entries]:
            if (found := _resolve(str(entry), str(about.get("path") or ""), path)) is None:
                context.note(path, f"its {split} images, {entry}, do not exist")
            else:  # a small data set may give the same images twice
                images |= {i: split for i in _images(found, path, context) if i not in images}
    if not images:
        raise InputError(f"none of the images that {name} lists exists; correct its 'path'")
    own = replace(context, template=None)
    part = read_cells({"path": list(images), "split": list(images.values())}, name, own, None)

    folders = {files.split(image)[0] for image in images}
    texts = [text for folder in sorted(folders) for text in _label_files(folder)]
    if labels := pair(texts, list(images)):
        found_labels = _annotations(list(images), labels, context, about, names)
        for index, item in enumerate(part.items):
            part.annotate(index, found_labels.get(item.path))
    return part


def _resolve(entry: str, root: str, path: str) -> str | None:
    """Files are often moved without their `path`, and Roboflow's start with a "../" too many."""
    folder, entry = files.split(path)[0], entry.replace("\\", "/")
    parts = entry.strip("/").split("/")
    tried = [files.absolute(entry, files.absolute(root or ".", folder))]
    tried += [files.absolute("/".join(parts[start:]), folder) for start in range(len(parts))]
    return next(filter(files.exists, tried), None)


def _images(entry: str, path: str, context: Context) -> list[str]:
    if files.is_folder(entry):
        return [found for found, _ in walk(entry, []) if files.kind_of(found) == "image"]
    locator = context.locator(entry, files.split(path)[0])
    return [locator.find(line)[0] for line in _text(entry).splitlines() if line.strip()]


def _label_files(folder: str) -> list[str]:
    """Beside the images, or where the last `images` in their path is `labels`."""
    parallel = re.sub(r"(.*[/\\])images(?=$|[/\\])", r"\1labels", folder)
    found = [files.absolute(n, one) for one in {parallel, folder} for n in files.names_in(one)]
    return sorted(path for path in found if path.endswith(".txt"))


def _text(path: str) -> str:
    try:
        return files.read_text(path).strip()
    except UnreadableError:
        return ""


def _annotations(
    pictures: Sequence[str],
    labels: Mapping[str, str],
    context: Context,
    about: Mapping[str, Any],
    names: ClassNames | None = None,
) -> dict[str, Annotations]:
    """An image without a file has no objects, unless no image in its folder has one."""
    folders = {files.split(image)[0] for image in labels}
    nothing = Annotations((), FRACTIONS)
    found = {i: nothing for i in pictures if i not in labels and files.split(i)[0] in folders}
    for image, path in labels.items():
        own = names or context.class_names(path)
        try:
            shapes = tuple(_shapes(files.read_text(path), own, "kpt_shape" in about))
            found[image] = Annotations(shapes, FRACTIONS)
        except ValueError as error:
            context.note(path, error)
    return found


def _shapes(text: str, names: ClassNames, posed: bool) -> Iterator[Shape]:
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.split():
            try:
                yield _shape(words, names, posed)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None


def _shape(words: list[str], names: ClassNames, posed: bool) -> Shape:
    """A class, then a polygon, or a box's centre and size with any score or keypoints."""
    try:
        number, *values = map(float, words)
    except ValueError:
        raise ValueError(f"{' '.join(words)[:60]!r} is not all numbers") from None
    if len(values) < 4 or number < 0 or not number.is_integer():
        raise ValueError("it is not a class number followed by a box or a polygon")
    label = names.of_number(int(number))
    if len(values) < 6 or len(values) % 2 or posed:
        x, y, width, height = values[:4]
        shape = Shape.of_box(label, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    else:
        xs, ys = values[::2], values[1::2]
        twice = sum(xs[i - 1] * ys[i] - xs[i] * ys[i - 1] for i in range(len(xs)))
        shape = Shape.of_box(label, (min(xs), min(ys), max(xs), max(ys)))
        shape = shape._replace(area=abs(twice) / 2)
    if min(shape.x0, shape.y0) < -_OVERHANG or max(shape.x1, shape.y1) > 1 + _OVERHANG:
        raise ValueError("its coordinates are not fractions of the image's width and height")
    return shape
