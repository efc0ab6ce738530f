"""COCO JSON: instances, panoptic segments, and classes without boxes."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from sidelight.collection import files
from sidelight.collection.annotations.shapes import Annotations, Shape, class_label, frame_of
from sidelight.collection.sources import limits
from sidelight.collection.sources.context import Context
from sidelight.collection.sources.formats.table_files import each, with_split
from sidelight.collection.sources.pairing import pair
from sidelight.collection.sources.part import Part
from sidelight.collection.sources.rows import read_cells
from sidelight.collection.sources.tables import from_records, scalars
from sidelight.exceptions import InputError, UnreadableError

_SECTION = re.compile(rb'"(images|annotations|categories|licenses|info)"\s*:\s*[\[{]')
_START = 4096  # bytes
_MOST_FILES = 64
_NO_KEYS = {"id", "width", "height", "path", "time", "coco_url", "flickr_url"}


def read(paths: Sequence[str], context: Context) -> Iterator[Part]:
    if context.searched:
        own = set(pair(paths, context.pictures or ()).values())
        shallow = sorted((p for p in paths if p not in own), key=lambda p: (p.count("/"), len(p)))
        paths = list(filter(_may_be_coco, shallow[:_MOST_FILES]))
        # COCO itself describes the same images again for captions and for keypoints.
        paths = [path for path in paths if "instances" in files.split(path)[1]] or paths
    return each(partial(_read_one, context), paths, context)


def _may_be_coco(path: str) -> bool:
    try:
        with files.open_file(path) as file:
            return _SECTION.search(file.read(_START)) is not None
    except UnreadableError:
        return False


def _read_one(context: Context, path: str) -> Part | None:
    name, content = files.printable(path), _load(path)
    if isinstance(content, list) and not context.searched and _are_records(content):
        return read_cells(from_records(content, name), name, context, context.locator(path))
    images = content.get("images") if isinstance(content, dict) else None
    if not _are_records(images) or not any("file_name" in image for image in images or ()):
        if context.searched:
            return None
        raise InputError(f"{name} is not COCO JSON: it has no 'images' with a 'file_name' each")
    assert images is not None
    info = content.get("info")
    root = info.get("root") if isinstance(info, dict) else None  # as Sidelight's exports have it
    records = (
        {key: value for key, value in scalars(image).items() if key not in _NO_KEYS}
        | {"file_name": f"{root or ''}{image.get('file_name') or ''}"}
        for image in images
    )
    own = Context(context.root, None, context.pictures, context.problems)  # --path is for tables
    part = read_cells(from_records(records, name), name, own, context.locator(path))
    shapes = _shapes(content, partial(context.note, path))
    for image, index in zip(images, part.rows or (), strict=True):
        if index >= 0 and (found := shapes.get(str(image.get("id")))) is not None:
            frame = frame_of(image.get("width"), image.get("height"))
            part.annotate(index, Annotations(tuple(found), frame))
    return with_split(part, path)


def _load(path: str) -> Any:
    name = files.printable(path)
    try:
        if files.stamp_of(path).size > limits.MAX_JSON_BYTES:
            raise InputError(
                f"{name} is larger than {limits.MAX_JSON_BYTES // 10**6:,} MB, the limit for JSON;"
                " split it, or give its boxes as a table"
            )
        return json.loads(files.read_text(path), object_hook=_lighten)
    except UnreadableError as error:
        raise InputError(f"cannot read {name}: {error}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} of {name} is not JSON ({error.msg})") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply to be COCO JSON") from error


def _lighten(record: dict[str, Any]) -> dict[str, Any]:
    """Outlines are most of a file, and `area` says all that is used of them."""
    if "category_id" in record:
        record["segmentation"] = bool(record.get("segmentation"))
        record.pop("keypoints", None)
    return record


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _shapes(content: dict[str, Any], note: Any) -> dict[str, list[Shape]]:
    """Each image's, by its id. An image is left out if one of its annotations is malformed."""
    annotations, categories = content.get("annotations"), content.get("categories")
    if not _are_records(annotations) or not _are_records(categories):
        return {}
    names = {
        str(c.get("id")): class_label(str(c.get("name") or c.get("id"))) for c in categories or ()
    }
    shapes: dict[str, list[Shape]] = {str(image.get("id")): [] for image in content["images"]}
    faulty = set()
    for number, annotation in enumerate(annotations or (), 1):
        image = str(annotation.get("image_id"))
        try:
            if image not in shapes:
                raise ValueError(f"no image has the id {image}")
            segments = annotation.get("segments_info")
            shapes[image] += [
                _shape(one, names, outlined=segments is not None or one.get("segmentation"))
                for one in ([annotation] if segments is None else segments)
            ]
        except (ValueError, TypeError, AttributeError) as error:
            note(f"annotation {number:,} (id {annotation.get('id')}): {error}")
            faulty.add(image)
    return {image: some for image, some in shapes.items() if image not in faulty}


def _shape(annotation: dict[str, Any], names: dict[str, str], outlined: bool) -> Shape:
    category, box = str(annotation.get("category_id")), annotation.get("bbox")
    if category not in names:
        raise ValueError(f"no category has the id {category}")
    if not box:
        return Shape(names[category])
    if not isinstance(box, list) or len(box) != 4:
        raise ValueError("its bbox is not [x, y, width, height]")
    x, y, width, height = map(float, box)
    shape = Shape.of_box(names[category], (x, y, x + width, y + height))
    area = float(annotation.get("area") or 0) if outlined else 0
    return shape._replace(area=area) if 0 < area < math.inf else shape
