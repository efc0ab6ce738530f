"""Numbers and dates cut into groups.

==============  =========================================
``age:4``       four bins of about equal counts
``age/10``      bins ten wide
``age@18,65``   cut at 18 and at 65
``date/month``  calendar periods, from decade down to day
==============  =========================================

A bin holds its lower edge and not its upper one.
"""

from collections.abc import Callable
from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sidelight.collection.keys.dates import Moment, Precision, parse_dates
from sidelight.collection.keys.grouping import Grouping, group_codes, group_values
from sidelight.collection.keys.numbers import format_number, parse_numbers
from sidelight.exceptions import InputError

PERIODS: dict[str, tuple[Precision, Callable[[datetime], str]]] = {
    "decade": (Precision.YEAR, lambda when: f"{when.year // 10 * 10}s"),
    "year": (Precision.YEAR, lambda when: str(when.year)),
    "quarter": (Precision.MONTH, lambda when: f"{when.year}-Q{(when.month + 2) // 3}"),
    "month": (Precision.MONTH, lambda when: f"{when.year}-{when.month:02}"),
    "week": (Precision.DAY, lambda when: "{}-W{:02}".format(*when.isocalendar())),
    "day": (Precision.DAY, lambda when: when.date().isoformat()),
}
SYNTAX = (
    "KEY:4 makes four bins of equal counts, KEY/10 bins ten wide, KEY@18,65 cuts at those values,"
    f" and dates take KEY/{', /'.join(PERIODS)}"
)


class _Scale(NamedTuple):
    """How bins are named: an edge, then the first, a middle and the last bin."""

    name: Callable[[float], str]
    first: str
    between: str
    last: str


_NUMBERS = _Scale(format_number, "under {}", "{} to under {}", "{} and over")
_DAYS = _Scale(lambda day: str(date.fromordinal(int(day))), "before {}", "{} until {}", "from {}")


def bin_numbers(numbers: np.ndarray, sign: str, argument: str, key: str) -> Grouping:
    """Bin (n,) floats, NaN for unknown, by the `sign` and `argument` that followed their key."""
    if sign == ":":
        return _equal_counts(numbers, argument, _NUMBERS, key)
    cuts = parse_numbers(list(argument.split(",")), key)
    if np.isnan(cuts).any() or (sign == "/" and (len(cuts) != 1 or cuts[0] <= 0)):
        raise InputError(f"cannot bin by {key!r}; {SYNTAX}")
    if sign == "@":
        return _cut(numbers, cuts, _NUMBERS, key)
    width = cuts[0]
    steps = np.floor(np.round(numbers / width, 9))  # so that 0.3 / 0.1 is 3
    used = np.unique(steps[np.isfinite(steps)])
    names = [
        _NUMBERS.between.format(*map(format_number, (k * width, k * width + width))) for k in used
    ]
    return Grouping(
        np.where(np.isfinite(steps), np.searchsorted(used, steps), -1), names, True, key
    )


def bin_dates(moments: list[Moment | None], sign: str, argument: str, key: str) -> Grouping:
    """Bin dates by calendar period, into equal counts of whole days, or at given days."""
    if sign == "/":
        if argument not in PERIODS:
            raise InputError(f"cannot bin dates by {key!r}; {SYNTAX}")
        needed, name = PERIODS[argument]
        periods = [name(m.when) if m and m.precision >= needed else None for m in moments]
        return group_values(periods, key)
    if sign == ":":
        return _equal_counts(_days(moments), argument, _DAYS, key)
    cuts = _days(parse_dates(list(argument.split(",")), key))
    if np.isnan(cuts).any():
        raise InputError(f"cannot bin by {key!r}; {SYNTAX}")
    return _cut(_days(moments), cuts, _DAYS, key)


def _days(moments: list[Moment | None]) -> np.ndarray:
    return np.array([moment.when.toordinal() if moment else np.nan for moment in moments], float)


def _equal_counts(numbers: np.ndarray, argument: str, scale: _Scale, key: str) -> Grouping:
    """Equal values are never parted, so there can be fewer bins than were asked for."""
    if not argument.isdecimal() or not 2 <= int(argument) <= 1000:
        raise InputError(f"cannot bin by {key!r}: the count must be from 2 to 1,000; {SYNTAX}")
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if len(values) < 2:
        return group_codes(
            np.where(np.isfinite(numbers), 0, -1), list(map(scale.name, values)), True, key
        )
    below = np.cumsum(counts)[:-1]  # the items under each possible cut
    shares = np.arange(1, int(argument)) / int(argument)
    nearest = [np.abs(below - share * counts.sum()).argmin() for share in shares]
    return _cut(numbers, np.array([_short_edge(*values[i : i + 2]) for i in nearest]), scale, key)


def _short_edge(below: float, value: float) -> float:
    """`value` with as few decimals, from two on, as leave it an edge between the two."""
    edges = (np.floor(np.round(value * 10**places, 6)) / 10**places for places in range(2, 10))
    return next((edge for edge in edges if below < edge <= value), value)


def _cut(numbers: np.ndarray, cuts: np.ndarray, scale: _Scale, key: str) -> Grouping:
    cuts = np.unique(cuts)
    edges = [scale.name(cut) for cut in cuts]
    between = [scale.between.format(*pair) for pair in pairwise(edges)]
    names = [scale.first.format(edges[0]), *between, scale.last.format(edges[-1])]
    codes = np.where(np.isfinite(numbers), np.searchsorted(cuts, numbers, "right"), -1)
    return group_codes(codes, names, True, key)
