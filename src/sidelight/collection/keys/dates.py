"""Dates as people write them. Nothing that a date leaves out is filled in."""

import re
from datetime import UTC, datetime, time, timedelta
from enum import IntEnum
from typing import NamedTuple

from sidelight.collection.keys.values import Column, means_nothing
from sidelight.exceptions import InputError

_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})([/.:-])(\d{1,2})\2(\d{1,2})(?!\d)(.*)")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ADVICE = "write dates as YYYY-MM-DD, or YYYY-MM-DD HH:MM:SS"


class Precision(IntEnum):
    YEAR = 0
    MONTH = 1
    DAY = 2
    TIME = 3


class Moment(NamedTuple):
    """A time on the local clock, with its offset from UTC if known, and how much of it is known."""

    when: datetime
    precision: Precision = Precision.TIME


def parse_dates(column: Column, key: str) -> list[Moment | None]:
    """A column as moments. The whole column settles whether the day or the month comes first."""
    typed = [text for text in dict.fromkeys(column) if text and not _is_blank(text)]
    day_first = _day_comes_first(typed, key)
    moments = {}
    for text in typed:
        try:
            moments[text] = _parse(text, day_first)
        except (ValueError, OverflowError) as error:
            serial = re.fullmatch(r"\d{5}([.,]\d+)?", text)
            what = "a spreadsheet's count of days" if serial else "not a date"
            raise InputError(f"{key!r} holds {text!r}, which is {what}; {_ADVICE}") from error
    if all(moment.when.time() == time() for moment in moments.values()):
        # Spreadsheets and databases write midnight after dates that have no time.
        moments = {
            text: Moment(m.when, min(m.precision, Precision.DAY)) for text, m in moments.items()
        }
    return [moments.get(text or "") for text in column]


def parse_time_of_day(text: str | None) -> time | None:
    """A time such as "14:05" or "2:05:30 PM"; None for anything else."""
    found = re.fullmatch(
        r"(\d{1,2}):(\d\d)(?::(\d\d)[.,\d]*)?\s*(?:([ap])\.?m\.?)?", text or "", re.I
    )
    if not found or int(found[1]) > 23 or int(found[2]) > 59:
        return None
    hour = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
    return time(hour, int(found[2]), min(int(found[3] or 0), 59))


def _is_blank(text: str) -> bool:
    return means_nothing(text) or not text.strip("0:-/. ")


def _day_comes_first(typed: list[str], key: str) -> bool:
    dates = [found for text in typed if (found := _YEAR_LAST.match(text))]
    day_first = next((date[0] for date in dates if int(date[1]) > 12), None)
    month_first = next((date[0] for date in dates if int(date[3]) > 12), None)
    if day_first and month_first:
        raise InputError(
            f"{key!r} holds {day_first!r}, with the day first, and {month_first!r}, with the"
            f" month first; {_ADVICE}"
        )
    # Nobody who puts the month first writes dots.
    unclear = next((d[0] for d in dates if d[2] != "." and int(d[1]) != int(d[3])), None)
    if unclear and not day_first and not month_first:
        raise InputError(
            f"{key!r} holds ambiguous dates: {unclear!r} could have the day or the month first;"
            f" {_ADVICE}"
        )
    return not month_first


def _parse(text: str, day_first: bool) -> Moment:
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    if found := _YEAR_LAST.match(text):
        day, month = (found[1], found[3]) if day_first else (found[3], found[1])
        year = found[4] if len(found[4]) == 4 else datetime.strptime(found[4], "%y").year
        text = f"{year}-{month:0>2}-{day:0>2}{found[5]}"
    elif found := _YEAR_FIRST.match(text):
        text = f"{found[1]}-{found[3]:0>2}-{found[4]:0>2}{found[5]}"
    if found:
        try:
            return Moment(datetime.fromisoformat(text), Precision(2 + (len(text) > 10)))
        except ValueError:
            datetime.fromisoformat(text[:10])  # or dateutil would swap a month of 13 with the day
    return _parse_freely(text)


def _from_number(text: str) -> Moment:
    """2024, 20240131, 20240131140500, or Unix time in seconds or milliseconds."""
    digits = len(re.split("[.,]", text)[0])
    layouts = {4: ("%Y", 0), 8: ("%Y%m%d", 2), 14: ("%Y%m%d%H%M%S", 3)}
    if digits in layouts:
        layout, precision = layouts[digits]
        return Moment(datetime.strptime(text, layout), Precision(precision))
    if digits not in (9, 10, 13):
        raise ValueError(text)
    seconds = float(text.replace(",", ".")) / (1000 if digits == 13 else 1)
    return Moment(_EPOCH + timedelta(seconds=seconds))


def _parse_freely(text: str) -> Moment:
    """Parse with two different defaults: what differs between the two was not in the text."""
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        return offset  # a name such as CST means different zones in different countries

    first, second = (
        parser.parse(text, default=default, tzinfos=zone)
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
    )
    known = [
        getattr(first, part) == getattr(second, part) for part in ("year", "month", "day", "hour")
    ]
    if not known[0]:
        raise ValueError(text)
    return Moment(first, Precision([*known, False].index(False) - 1))
