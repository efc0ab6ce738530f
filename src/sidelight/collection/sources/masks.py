"""The user's own regions, from the columns of a table or the fields of a dataset."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from sidelight.collection.decode.images import open_image, orientation_of
from sidelight.collection.decode.pixels import TURNS
from sidelight.collection.digests import file_digest
from sidelight.collection.files import kind_of, open_file, printable
from sidelight.collection.keys.numbers import parse_numbers
from sidelight.collection.keys.values import is_missing, texts
from sidelight.collection.sources.limits import MAX_REGIONS
from sidelight.collection.sources.memory import as_array
from sidelight.exceptions import InputError, UnreadableError
from sidelight.picture import Picture

_MASK_COLUMNS = ("mask", "masks", "mask_path")
_BOX_COLUMNS = ("boxes", "box")
CORNERS = ("x0", "y0", "x1", "y1")
FRACTIONS_UP_TO = 1.05
"""If no edge of any box is beyond this, the boxes are in fractions of the frame."""
_SOFT_LEVELS = 16

Box = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class OwnRegions:
    """The masks and boxes of one image, which refer to it upright.

    Attributes
    ----------
    layers : paths of mask files, PIL images, (h, w) arrays of labels or (n, h, w) arrays of masks.
    boxes : x0, y0, x1, y1 of each, in pixels of the full-size image, or else in `fractions`.
    """

    layers: tuple[Any, ...] = ()
    boxes: tuple[Box, ...] = ()
    fractions: bool = False

    def __or__(self, other: "OwnRegions") -> "OwnRegions":
        layers = {x if isinstance(x, str) else id(x): x for x in self.layers + other.layers}
        boxes = dict.fromkeys(self.boxes + other.boxes)
        return OwnRegions(tuple(layers.values()), tuple(boxes), self.fractions)

    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.boxes, self.fractions)).encode())
        for layer in self.layers:
            if isinstance(layer, str):
                try:
                    digest.update(file_digest(layer).encode())
                except UnreadableError as error:
                    raise UnreadableError(f"its mask {printable(layer)}: {error}") from error
            else:
                array = as_array(layer)
                digest.update(f"{array.shape} {array.dtype.str}".encode() + array.tobytes())
        return digest.hexdigest()

    def masks(self, picture: Picture) -> np.ndarray:
        """(n, h, w) bool, at the size of the picture's pixels."""
        _check_count(len(self.boxes))
        masks = [mask for box in self.boxes if (mask := self._fill(box, picture)).any()]
        for layer in self.layers:
            masks += _masks_in(layer, picture)
            _check_count(len(masks))
        if not masks:
            raise UnreadableError("its masks are empty, or its boxes lie outside it")
        return np.array(masks)

    def _fill(self, box: Box, picture: Picture) -> np.ndarray:
        mask = np.zeros(picture.pixels.shape[:2], bool)
        size = np.array(mask.shape[::-1] * 2)
        whole = (1, 1) if self.fractions else (picture.width, picture.height)
        corners = np.array(box) * size / np.tile(whole, 2)
        corners = corners.round(6).clip(0, size)
        (x0, y0), (x1, y1) = np.floor(corners[:2]).astype(int), np.ceil(corners[2:]).astype(int)
        mask[y0:y1, x0:x1] = True
        return mask


def take_regions(
    columns: dict[str, list[Any]], locate: Callable[[str], str], name: str
) -> list[OwnRegions] | None:
    """Remove the columns that hold regions and give each row's; None if there are none.

    A column counts by its name and its content, so `mask` with "yes" and "no" stays a key.
    """
    mask_columns = [columns.pop(key) for key in _MASK_COLUMNS if _holds(columns, key, _is_mask)]
    box_columns = [columns.pop(key) for key in _BOX_COLUMNS if _holds(columns, key, _is_boxes)]
    if all(corner in columns for corner in CORNERS):
        corners = [parse_numbers(texts(columns.pop(corner)), corner) for corner in CORNERS]
        box_columns.append([None if np.isnan(row).any() else row for row in np.array(corners).T])
    if not mask_columns and not box_columns:
        return None
    rows = range(len((mask_columns + box_columns)[0]))
    boxes = [[box for column in box_columns for box in _boxes(column[i], name)] for i in rows]
    fractions = all(max(box) <= FRACTIONS_UP_TO for row in boxes for box in row)

    def layers(row: int) -> tuple[Any, ...]:
        cells = [column[row] for column in mask_columns if not is_missing(column[row])]
        return tuple(locate(os.fspath(c)) if isinstance(c, str | os.PathLike) else c for c in cells)

    return [OwnRegions(layers(i), tuple(boxes[i]), fractions) for i in rows]


def _holds(columns: dict[str, list[Any]], key: str, test: Callable[[Any], bool]) -> bool:
    return any(test(cell) for cell in columns.get(key, ()))


def _is_mask(cell: Any) -> bool:
    if isinstance(cell, str | os.PathLike):
        return kind_of(os.fspath(cell).strip()) == "image"
    return isinstance(cell, Image.Image | list) or getattr(cell, "ndim", 0) >= 2


def _is_boxes(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.lstrip().startswith(("[", "("))
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) >= 1


def _boxes(cell: Any, name: str) -> list[Box]:
    if is_missing(cell):
        return []
    try:
        value = cell
        if isinstance(cell, str):
            value = json.loads(cell.replace("(", "[").replace(")", "]"))
        array = as_array(value)
        array = np.array(list(array) if array.dtype == object else array, float, ndmin=2)
        if not array.size:
            return []
        if array.shape[1:] == (4,) and (array[:, 2:] >= array[:, :2]).all():
            return [tuple(box) for box in array.tolist()]
    except (ValueError, TypeError):
        pass
    raise InputError(
        f"{name} has the box {cell}; give boxes as [[x0, y0, x1, y1], ...]: the left, top, right"
        " and bottom edges, not a width and a height"
    )


def _masks_in(layer: Any, picture: Picture) -> list[np.ndarray]:
    """One mask for each plane of a stack, or for each label or colour other than zero."""
    if isinstance(layer, str | Image.Image):
        try:
            labels = labels_of(layer)
        except UnreadableError as error:
            raise UnreadableError(f"its mask {printable(str(layer))}: {error}") from error
    else:
        labels = as_array(layer)
        labels = labels > 0.5 if labels.dtype.kind == "f" and labels.max(initial=0) <= 1 else labels
    if labels.ndim == 3 and labels.shape[2] <= 4:
        labels = pack_colours(labels)
    if labels.ndim not in (2, 3):
        raise UnreadableError(f"its mask has shape {labels.shape}, not (h, w) or (n, h, w)")
    height, width = labels.shape[-2:]
    if abs(width * picture.height - height * picture.width) > 0.02 * width * picture.height:
        raise UnreadableError(
            f"its mask is {width} x {height}, which is not the shape of the upright image,"
            f" {picture.width} x {picture.height}"
        )
    values = np.unique(labels[labels != 0]) if labels.ndim == 2 else labels
    _check_count(len(values))
    masks = (labels == value for value in values) if labels.ndim == 2 else (m != 0 for m in labels)
    return [_resize(mask, picture) for mask in masks if mask.any()]


def labels_of(layer: str | Image.Image, palette_colours: bool = False) -> np.ndarray:
    """A mask's upright values or colours. A palette gives its indices, unless colours are asked."""
    if isinstance(layer, str):
        with open_file(layer) as file, open_image(file) as opened:
            opened.load()
            return labels_of(opened, palette_colours)
    orientation = orientation_of(layer)
    image = layer.transpose(TURNS[orientation]) if orientation != 1 else layer
    if image.mode == "P" and palette_colours:
        return np.asarray(image.convert("RGB"))
    if image.mode in ("LA", "RGBA"):
        alpha = image.getchannel("A")
        image = image.convert("RGB") if alpha.getextrema()[0] == 255 else alpha
    if image.mode in ("L", "RGB"):
        # Antialiasing or JPEG turns a black and white mask into many greys, which are not labels.
        grey = image.convert("L")
        counts = np.array(grey.histogram())
        soft = np.count_nonzero(counts) > _SOFT_LEVELS and counts[240:].sum() > counts[16:240].sum()
        if soft or layer.format == "JPEG":
            return np.asarray(grey) > 127
    return np.asarray(image)


def pack_colours(colours: np.ndarray) -> np.ndarray:
    channels = colours[..., :3].astype(np.int32)
    return channels @ 256 ** np.arange(channels.shape[2], dtype=np.int32)


def _resize(mask: np.ndarray, picture: Picture) -> np.ndarray:
    size = picture.pixels.shape[1], picture.pixels.shape[0]
    image = Image.fromarray(mask.astype(np.float32))
    cover = np.asarray(image.resize(size, Image.Resampling.BOX))
    return cover >= cover.max() / 2  # relative to the peak, so that a thin mask survives


def _check_count(count: int) -> None:
    if count > MAX_REGIONS:
        raise UnreadableError(f"it has {count:,} masks or boxes, too many to be its regions")
