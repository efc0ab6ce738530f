"""Keys that follow from a date, coordinates and a camera, whether in columns or in the files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

import numpy as np

from sidelight.collection.item import Item
from sidelight.collection.keys.dates import Moment, Precision, parse_dates, parse_time_of_day
from sidelight.collection.keys.earth import cluster_places, sun_elevation
from sidelight.collection.keys.grouping import MONTHS, SEASONS, Grouping, group_codes, group_values
from sidelight.collection.keys.metadata import Metadata, read_metadata
from sidelight.collection.keys.numbers import parse_degrees
from sidelight.collection.keys.values import Column
from sidelight.collection.sources.part import ABSENT
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Progress, Runtime

DATE_PARTS = ("year", "month", "season", "hour", "daylight")
DERIVED = ("date", *DATE_PARTS, "camera", "place")

DATE_COLUMNS = (
    *("datetime", "date_time", "datetimeoriginal", "date_time_original", "timestamp", "taken"),
    *("taken_at", "date_taken", "datetaken", "captured", "captured_at", "date_captured"),
    *("capture_date", "capture_time", "eventdate", "event_date", "observed_on", "date"),
)
LATITUDE_COLUMNS = ("latitude", "lat", "gps_latitude", "gpslatitude", "gps_lat", "decimallatitude")
LONGITUDE_COLUMNS = (
    *("longitude", "lon", "lng", "long", "gps_longitude", "gpslongitude", "gps_lon"),
    "decimallongitude",
)

PLACE_REACH = 1.0  # km
_SUNSET = -0.833  # degrees; the sun's centre when its rim touches the horizon


class Circumstances:
    """When, where and with what each item was taken.

    A source's column is used where it has one, even if a cell is blank. Files are opened only for
    what no column gives, and once.
    """

    def __init__(
        self, items: list[Item], columns: dict[str, Column], progress: Progress, threads: int
    ) -> None:
        self._items, self._columns = items, columns
        self._progress, self._threads = progress, threads
        self._metadata: dict[str, Metadata] = {}

    def grouping(self, key: str) -> Grouping:
        """The groups by one of `DERIVED`."""
        if key in DATE_PARTS:
            return self.date_part(self.moments, key, key)
        if key == "place":
            return self.places(PLACE_REACH, key)
        if key == "date":
            days = [
                m.when.date() if m and m.precision >= Precision.DAY else None for m in self.moments
            ]
            return group_values([day.isoformat() if day else None for day in days], key)
        return group_values([found.camera for found in self._read(range(len(self._items)))], key)

    def places(self, reach: float, key: str) -> Grouping:
        """Places are numbered, never named by where they are."""
        codes = cluster_places(*self.coordinates, reach)
        return Grouping(codes, [f"place {i + 1}" for i in range(codes.max() + 1)], False, key)

    def date_part(
        self, moments: list[Moment | None], part: str, key: str, hemisphere: int = 0
    ) -> Grouping:
        """The groups by one of `DATE_PARTS`. `hemisphere` is 1 or -1 to say it, or 0 to find it."""
        grouping = self._date_part(moments, part, key, hemisphere)
        return replace(grouping, cyclic=grouping.ordered and part != "year")

    def _date_part(
        self, moments: list[Moment | None], part: str, key: str, hemisphere: int
    ) -> Grouping:
        def each(needed: Precision, read: Callable[[datetime], int]) -> np.ndarray:
            return np.array([read(m.when) if m and m.precision >= needed else -1 for m in moments])

        if part == "year":
            return group_values([str(m.when.year) if m else None for m in moments], key)
        if part == "month":
            return group_codes(
                each(Precision.MONTH, lambda when: when.month - 1), MONTHS, True, key
            )
        if part == "season":
            northern = each(Precision.MONTH, lambda when: (when.month - 3) % 12 // 3)
            sides = np.full(len(moments), hemisphere) if hemisphere else self._hemispheres()
            codes = np.where((northern < 0) | (sides == 0), -1, (northern + 2 * (sides < 0)) % 4)
            return group_codes(codes, SEASONS, True, key)
        hours = each(Precision.TIME, lambda when: when.hour)
        if part == "hour":
            return group_codes(hours, [f"{hour:02}" for hour in range(24)], True, key)
        night = np.where(hours < 0, -1, (hours < 6) | (hours >= 18))
        latitudes, longitudes = self.coordinates
        for i in np.flatnonzero((hours >= 0) & np.isfinite(latitudes)):
            if moment := moments[i]:
                night[i] = sun_elevation(moment.when, latitudes[i], longitudes[i]) < _SUNSET
        return group_codes(night, ("day", "night"), False, key)

    @cached_property
    def moments(self) -> list[Moment | None]:
        key, column = self._column(DATE_COLUMNS)
        moments = parse_dates(column, key)
        for i, text in enumerate(self._columns.get("time", ())):
            moment = moments[i]
            if moment and moment.precision == Precision.DAY and (clock := parse_time_of_day(text)):
                moments[i] = Moment(datetime.combine(moment.when, clock))
        absent = [i for i, text in enumerate(column) if text == ABSENT]
        for i, found in zip(absent, self._read(absent), strict=True):
            moments[i] = Moment(found.taken) if found.taken else None
        return moments

    @cached_property
    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """Latitudes and longitudes, NaN where unknown. Devices without a fix write 0, 0."""
        (north_key, north), (east_key, east) = map(
            self._column, (LATITUDE_COLUMNS, LONGITUDE_COLUMNS)
        )
        latitudes = parse_degrees([text or None for text in north], north_key, 90)
        longitudes = parse_degrees([text or None for text in east], east_key, 360)
        absent = [i for i, text in enumerate(north) if text == ABSENT]
        for i, found in zip(absent, self._read(absent), strict=True):
            latitudes[i], longitudes[i] = found.latitude, found.longitude
        unset = (latitudes == 0) & (longitudes == 0)
        latitudes[unset] = longitudes[unset] = np.nan
        return latitudes, longitudes

    def _hemispheres(self) -> np.ndarray:
        """1 for north, -1 for south, 0 for unknown.

        An item with no latitude goes with the others if they are all on one side of the equator.
        """
        latitudes = self.coordinates[0]
        north, south = (latitudes >= 0).any(), (latitudes < 0).any()
        assumed = 0 if north and south else -1 if south else 1
        return np.where(np.isnan(latitudes), assumed, np.where(latitudes < 0, -1, 1))

    def _column(self, names: Sequence[str]) -> tuple[str, Column]:
        """For each item, its value in the first of these columns that its source has."""
        present = [name for name in names if name in self._columns]
        merged: Column = [ABSENT] * len(self._items)
        for name in present:
            pairs = zip(merged, self._columns[name], strict=True)
            merged = [new if old == ABSENT else old for old, new in pairs]
        return (present or names)[0], merged

    def _read(self, indices: Sequence[int]) -> list[Metadata]:
        wanted = [self._items[i] for i in indices]
        unread = list({i.path: i for i in wanted if i.path not in self._metadata}.values())
        read = parallel_map(read_metadata, unread, Runtime(self._threads))
        for done, (item, found) in enumerate(zip(unread, read, strict=True), 1):
            self._metadata[item.path] = found
            self._progress("Reading metadata", done, len(unread))
        return [self._metadata[item.path] for item in wanted]
