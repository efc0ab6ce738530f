"""Images whose pixels are classes."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection.annotations.names import ClassNames
from sidelight.collection.annotations.shapes import Shape
from sidelight.collection.digests import Memo, file_digest
from sidelight.collection.sources.limits import MAX_MAP_CLASSES
from sidelight.collection.sources.masks import labels_of, pack_colours
from sidelight.exceptions import UnreadableError

_WHITE = 255


@dataclass(frozen=True, slots=True)
class LabelMap:
    """A label map's file, and the names of its values."""

    path: str
    names: ClassNames

    def shapes(self, memo: Memo | None) -> tuple[Shape, ...]:
        """For each class, its share of the pixels, and a point at its centre of mass.

        Raises `UnreadableError`.
        """
        key = f"label map 1 {bool(self.names.colours)} {file_digest(self.path, memo)}"
        if memo is not None and (noted := memo.get(key)):
            coloured, rows = json.loads(noted)
        else:
            labels, coloured = self._labels()
            rows = _measure(labels)
            if memo is not None:
                memo.put(key, json.dumps([coloured, rows]).encode())
        return tuple(Shape(self._name(v, coloured), x, y, x, y, area) for v, area, x, y in rows)

    def mask(self, label: str) -> np.ndarray:
        """(h, w) bool, the pixels of one class."""
        labels, coloured = self._labels()
        values = [row[0] for row in _measure(labels) if self._name(row[0], coloured) == label]
        return np.isin(labels, values)

    def _name(self, value: int, coloured: bool) -> str:
        return self.names.of_colour(value) if coloured else self.names.of_number(value)

    def _labels(self) -> tuple[np.ndarray, bool]:
        """(h, w) values, and whether they are colours."""
        labels = labels_of(self.path, palette_colours=bool(self.names.colours))
        if labels.ndim == 3:
            return pack_colours(labels), True
        return labels * np.uint8(_WHITE) if labels.dtype == bool else labels, False


@dataclass(frozen=True, slots=True)
class ClassMask:
    """One class of a label map, as an array that is made when it is needed."""

    label_map: LabelMap
    label: str

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        return self.label_map.mask(self.label)


def _measure(labels: np.ndarray) -> list[tuple[int, float, float, float]]:
    """Each value, its share of the pixels, and their mean x and y in fractions of the frame.

    The sums are over runs along the rows, of which there are far fewer than pixels.
    """
    height, width = labels.shape
    begins = np.ones(labels.shape, bool)
    begins[:, 1:] = labels[:, 1:] != labels[:, :-1]
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=labels.size)
    values, codes = np.unique(labels.ravel()[starts], return_inverse=True)
    if len(values) > MAX_MAP_CLASSES or not np.isfinite(values).all():
        raise UnreadableError(
            f"it has {len(values):,} values, and a label map has at most {MAX_MAP_CLASSES}"
            " whole numbers or colours"
        )
    areas = np.bincount(codes, lengths)
    x = np.bincount(codes, lengths * (starts % width + lengths / 2)) / areas / width
    y = np.bincount(codes, lengths * (starts // width + 0.5)) / areas / height
    columns = values.astype(int), areas / labels.size, x, y
    return list(zip(*(column.tolist() for column in columns), strict=True))
