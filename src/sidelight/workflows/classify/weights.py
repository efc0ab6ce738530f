"""How much each training image counts, from a table such as ``sidelight balance`` writes."""

import math
import os
from contextlib import suppress
from typing import Any

import numpy as np

from sidelight.collection import Item, read_picture
from sidelight.collection.files import absolute, printable, split
from sidelight.collection.sources.tables import from_frame, is_frame, read_table
from sidelight.exceptions import InputError, UnreadableError

_SMALL = 32  # pixels: enough to tell whether an image can be read


class WeightTable:
    """The columns "path" and "weight" of a file or a data frame, and "time" for video frames.

    A relative path starts from the file's folder or, for a data frame, from the current one.
    """

    def __init__(self, table: Any) -> None:
        if isinstance(table, str | os.PathLike):
            location = absolute(os.fspath(table))
            self._name, folder = printable(location), split(location)[0]
            cells = read_table(location)[0]
        elif is_frame(table):
            self._name, folder = "the table of weights", None
            cells = from_frame(table, self._name)
        else:
            raise InputError(
                "weights must be a table file or a data frame with the columns 'path' and"
                f" 'weight'; got {type(table).__name__}"
            )
        if missing := [name for name in ("path", "weight") if name not in cells]:
            raise InputError(
                f"{self._name} has no column {missing[0]!r}; weights need 'path' and 'weight'"
            )
        self._cells: dict[tuple[str, float | None], list[Any]] = {}
        times = cells.get("time", [None] * len(cells["path"]))
        for path, time, weight in zip(cells["path"], times, cells["weight"], strict=True):
            for name in {str(path), absolute(str(path), folder)}:
                self._cells.setdefault((name, _seconds(time)), []).append(weight)

    def weights(self, items: list[Item]) -> np.ndarray:
        """(n,) weights. An unreadable image needs none, and gets 1 so that it is listed as such."""
        found = np.ones(len(items))
        for index, item in enumerate(items):
            try:
                found[index] = self._weight(item)
            except InputError:
                if _is_readable(item):
                    raise
        return found

    def _weight(self, item: Item) -> float:
        path = printable(item.path)
        cells = self._cells.get((path, _seconds(item.time))) or self._cells.get((path, None))
        if not cells:
            raise InputError(
                f"{self._name} has no row for {path}; every training image needs a weight, so give"
                " the sources that the table was made from"
            )
        weights = set(map(_number, cells))
        if not all(0 <= weight < math.inf for weight in weights):
            raise InputError(
                f"a weight must be a number, 0 or more; {self._name} gives"
                f" {', '.join(map(repr, cells))} for {path}"
            )
        if len(weights) > 1:
            raise InputError(
                f"{self._name} gives {path} different weights; keep one row for each image, and"
                " tell the frames of a video apart by a column 'time'"
            )
        return weights.pop()


def _number(cell: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(cell)
    return math.nan


def _seconds(cell: Any) -> float | None:
    time = _number(cell)
    return round(time, 3) if math.isfinite(time) else None


def _is_readable(item: Item) -> bool:
    try:
        read_picture(item, _SMALL)
    except UnreadableError:
        return False
    return True
