"""Cells and column names as text, the same whichever kind of table they came from."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time
from enum import Enum
from typing import Any

import numpy as np

Column = list[str | None]
"""A value for each item, as typed; None where it is unknown."""

_INVISIBLE = str.maketrans("\u00a0\u202f", "  ", "\0\u200b\ufeff")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_NO_VALUE = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown", "-", "--", "?", "\\n"}


def key_name(name: Any) -> str:
    """A column's name without regard to letter case, or to spaces against underscores."""
    words = re.split(r"[\s_-]+", unicodedata.normalize("NFC", str(name)).casefold())
    return "_".join(filter(None, words))


def is_missing(value: Any) -> bool:
    """Whether a cell is blank, None, or one of the libraries' missing values."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def means_nothing(text: str) -> bool:
    """Whether text stands for "no value" among numbers or dates. As a label it is a name."""
    return text.casefold() in _NO_VALUE or bool(_SPREADSHEET_ERROR.fullmatch(text))


def texts(values: Iterable[Any]) -> Column:
    """Cells as text. Whole floats lose their ".0", as do dates a time that is always midnight."""
    cells = [value if type(value) is str else _plain(value) for value in values]
    if all(cell.time() == time() for cell in cells if isinstance(cell, datetime)):
        cells = [cell.date() if isinstance(cell, datetime) else cell for cell in cells]
    known: dict[str, str | None] = {}  # so that equal cells share one string
    column: Column = []
    for cell in cells:
        text = "" if cell is None else str(cell)
        if text not in known:
            known[text] = unicodedata.normalize("NFC", text).translate(_INVISIBLE).strip() or None
        column.append(known[text])
    return column


def merge_rows(column: Column, rows: Iterable[int], count: int) -> Column:
    """A value for each of `count` items, given each row's item (-1 for none).

    Where an item's rows disagree, its value is unknown.
    """
    merged: Column = [None] * count
    disputed = set()
    for index, value in zip(rows, column, strict=True):
        if index >= 0 and value is not None:
            if merged[index] not in (None, value):
                disputed.add(index)
            merged[index] = value
    for index in disputed:
        merged[index] = None
    return merged


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    elif isinstance(value, np.floating):
        value = float(str(value))  # the shortest digits at its own precision
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if is_missing(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return int(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.name if isinstance(value, Enum) else value
