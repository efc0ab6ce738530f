"""Numbers as spreadsheets write them."""

import re

import numpy as np

from sidelight.collection.keys.values import Column, means_nothing
from sidelight.exceptions import InputError

_DECORATION = str.maketrans("−", "-", " \u00a0\u202f'’%$€£")  # noqa: RUF001
_GROUPED = r"[+-]?(\d+|[1-9]\d{{0,2}}({thousands}\d{{2,3}})*{thousands}\d{{3}})?({point}\d*)?"
_STYLES = {
    (point, thousands): re.compile(
        _GROUPED.format(point=re.escape(point), thousands=re.escape(thousands)) + r"([eE][+-]?\d+)?"
    )
    for point, thousands in (".,", ",.")
}


def parse_numbers(column: Column, key: str) -> np.ndarray:
    """A column as floats, NaN where unknown. The whole column settles what a comma means."""
    typed = [text for text in dict.fromkeys(column) if text and not means_nothing(text)]
    bare = [text.translate(_DECORATION) for text in typed]
    readings = [[_read(text, *style) for text in bare] for style in _STYLES]
    whole = [reading for reading in readings if None not in reading]
    if not whole:
        best = min(readings, key=lambda reading: reading.count(None))
        raise InputError(f"{key!r} holds {typed[best.index(None)]!r}, which is not a number")
    if len(whole) == 2 and (unclear := next((text for text in typed if "," in text), None)):
        raise InputError(
            f"{key!r} holds {unclear!r}, whose comma could mark thousands or decimals;"
            " write the numbers with a decimal point and no thousands separator"
        )
    number = dict(zip(typed, whole[0], strict=True))
    return np.array([number.get(text or "", np.nan) for text in column], float)


def parse_degrees(column: Column, key: str, limit: int) -> np.ndarray:
    """Coordinates such as -33.86, "-33,86", "33.86 S" or 33°51'36"S; NaN where unknown."""
    degrees = {None: np.nan} | {text: _degrees(text) for text in set(column) if text}
    for row, text in enumerate(column):
        if abs(degrees[text]) > limit:
            # The value stays out of the message, which may be saved with a result.
            raise InputError(
                f"{key!r} of image {row + 1} is not a coordinate from -{limit} to {limit} degrees"
            )
    return np.array([degrees[text] for text in column], float)


def format_number(number: float) -> str:
    return f"{number + 0.0:.12g}"


def _read(text: str, point: str, thousands: str) -> float | None:
    if not _STYLES[point, thousands].fullmatch(text):
        return None
    try:
        number = float(text.replace(thousands, "").replace(point, "."))
    except ValueError:
        return None
    return number if np.isfinite(number) else None


def _degrees(text: str) -> float:
    """Signed degrees; infinity for text that is not a coordinate."""
    if means_nothing(text):
        return np.nan
    text = text.upper().replace(",", ".").replace("−", "-").replace("DEG", " ")
    sign = -1 if text.startswith("-") or {text[0], text[-1]} & {"S", "W"} else 1
    try:
        parts = [abs(float(part)) for part in re.split(r"[^\w.+-]+", text.strip("NSEW")) if part]
    except ValueError:
        return np.inf
    if not 1 <= len(parts) <= 3:
        return np.inf
    return sign * sum(part / 60**place for place, part in enumerate(parts))
