"""What each key of a collection offers, for choosing the keys worth testing."""

import re
from dataclasses import dataclass

import numpy as np

from sidelight.collection.collection import Collection, NoValuesError
from sidelight.collection.keys.derived import DERIVED, LATITUDE_COLUMNS, LONGITUDE_COLUMNS
from sidelight.collection.keys.grouping import Grouping
from sidelight.exceptions import InputError

_COORDINATE_WORDS = {*LATITUDE_COLUMNS, *LONGITUDE_COLUMNS, "gps", "coordinates", "coords"}
_COORDINATE_PAIR = re.compile(r"\d\.\d{3,}°? ?[NS]?[,; ]+[+-]?\d+\.\d{3,}")


@dataclass(frozen=True)
class KeySummary:
    """One key, and the groups that it makes.

    Attributes
    ----------
    key : the key's name.
    coverage : the share of the items that have a value.
    values : how many distinct values there are.
    grouping : the groups to compare, binned if the values are many numbers or dates; its `key`
        is what to type for them. None if there is a `problem`.
    problem : why the key gives no groups.
    """

    key: str
    coverage: float
    values: int
    grouping: Grouping | None
    problem: str | None = None


def summarise_keys(collection: Collection, most: int = 12, bins: int = 4) -> list[KeySummary]:
    """Every key that some item has a value for, and every column that cannot be read.

    Numbers and dates with more than `most` values are cut into `bins` of about equal counts.
    Coordinates are left out, since the names of their bins would give away where photos were
    taken; `place` stands for them.
    """
    summaries: list[KeySummary] = []
    for key in collection.keys():  # noqa: SIM118
        if _COORDINATE_WORDS.intersection([key, *key.split("_")]):
            continue
        try:
            grouping = collection.grouping(key)
        except InputError as error:
            if key not in DERIVED or not isinstance(error, NoValuesError):
                summaries.append(KeySummary(key, 0.0, 0, None, str(error)))
            continue
        if any(map(_COORDINATE_PAIR.search, grouping.names)):
            continue
        coverage, values = float(np.mean(grouping.codes >= 0)), len(grouping.names)
        if values > most:
            grouping = _binned(collection, key, bins) or grouping
        earlier = (summary.grouping for summary in summaries if summary.grouping)
        if key == "parent" and any(np.array_equal(g.codes, grouping.codes) for g in earlier):
            continue
        if len(grouping.names) < 2:
            summaries.append(KeySummary(key, coverage, values, None, "it has only one value"))
        else:
            summaries.append(KeySummary(key, coverage, values, grouping))
    return summaries


def _binned(collection: Collection, key: str, bins: int) -> Grouping | None:
    """None for names, and for numbered folders, which are classes more often than amounts."""
    if key not in collection.columns and key not in ("date", "year", "hour"):
        return None
    try:
        return collection.grouping(f"{key}/{24 // bins}" if key == "hour" else f"{key}:{bins}")
    except InputError:
        return None
