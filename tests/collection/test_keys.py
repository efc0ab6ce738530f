import re
import struct
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from sidelight.collection import read_collection, summarise_keys
from sidelight.collection.keys import derived
from sidelight.collection.keys.earth import sun_elevation
from sidelight.collection.keys.grouping import group_values
from sidelight.exceptions import InputError

SYDNEY, OSLO, TROMSO = (-33.87, 151.21), (59.91, 10.75), (69.65, 18.96)


def having(**columns):
    count = len(next(iter(columns.values())))
    return read_collection({"image": np.zeros((count, 16, 16), np.uint8), **columns})


def labels(collection, key):
    grouping = collection.grouping(key)
    return [[*grouping.names, None][code] for code in grouping.codes]


def exif(taken=None, place=None, **tags):
    exif = Image.Exif()
    exif.update({Base[name]: value for name, value in tags.items()})
    if taken:
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = taken
    if place:
        gps = exif.get_ifd(IFD.GPSInfo)
        gps[GPS.GPSLatitude], gps[GPS.GPSLongitude] = ((abs(d), 0.0, 0.0) for d in place)
        gps[GPS.GPSLatitudeRef], gps[GPS.GPSLongitudeRef] = "NS"[place[0] < 0], "EW"[place[1] < 0]
    return exif


@pytest.fixture
def photos(save, tmp_path):
    save("1.jpg", exif=exif("2021:01:15 19:00:00", SYDNEY, Make="NIKON CORP", Model="NIKON D70"))
    save("2.png", exif=exif("2019:01:15 17:30:00", OSLO, Make="Apple", Model="iPhone\0"))
    save("3.webp", exif=exif("2019:07:01 21:00:00", (OSLO[0] + 0.002, OSLO[1])))
    save("4.jpg", exif=exif("0000:00:00 00:00:00", (0, 0)))
    save("5.jpg", exif=exif(DateTime="2024:05:05 12:00:00", Software="An editor"))
    return read_collection(tmp_path)


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("year", ["2021", "2019", "2019"]),
        ("month", ["January", "January", "July"]),
        ("season", ["summer", "winter", "summer"]),
        ("hour", ["19", "17", "21"]),
        ("daylight", ["day", "night", "day"]),
        ("camera", ["NIKON D70", "Apple iPhone", None]),
        ("place", ["place 2", "place 1", "place 1"]),
        ("place/0.05", ["place 1", "place 2", "place 3"]),
        ("date", ["2021-01-15", "2019-01-15", "2019-07-01"]),
        ("date/quarter", ["2021-Q1", "2019-Q1", "2019-Q3"]),
        ("year × place", ["2021 × place 2", "2019 × place 1", "2019 × place 1"]),
    ],
)
def test_keys_from_exif(photos, key, expected):
    assert labels(photos, key) == [*expected, None, None]
    assert photos.grouping(key).key == key


def test_parts_of_a_day_or_year_are_cyclic(photos):
    keys = ["month", "season", "hour", "hour/6", "year", "date/month", "camera"]
    assert [photos.grouping(key).cyclic for key in keys] == [True] * 4 + [False] * 3


def test_files_are_opened_only_for_derived_keys_and_once(photos, monkeypatch):
    opened = []
    read = derived.read_metadata
    monkeypatch.setattr(derived, "read_metadata", lambda item: opened.append(item) or read(item))
    photos.keys(), photos.grouping()
    assert not opened
    photos.grouping(["season", "camera"])
    assert len(opened) == 5


def test_a_column_wins_in_the_sources_that_have_it(photos):
    paths = [item.path for item in photos.items]
    table = {"path": paths[:2], "year": ["1990", ""]}
    assert labels(read_collection({"a": table, "b": paths[2]}), "year") == ["1990", None, "2019"]


def test_camera_trap_keeps_its_date_in_the_maker_note(save):
    tags = Image.Exif()
    note = b"\x01\xf1" + bytes(20) + struct.pack("<6H", 5, 4, 23, 3, 16, 2020)
    tags.get_ifd(IFD.Exif)[Base.MakerNote] = note
    collection = read_collection(save("a.jpg", exif=tags))
    assert labels(collection, ["date", "hour"]) == ["2020-03-16 × 23"]


def test_sun_at_known_moments():
    midsummer_noon = datetime.fromisoformat("2021-06-21T12:00+00:00")
    assert sun_elevation(midsummer_noon, 51.48, 0) == pytest.approx(90 - 51.48 + 23.44, abs=0.2)
    assert sun_elevation(datetime(2021, 6, 21, 0), *TROMSO) > 0
    assert sun_elevation(datetime(2021, 12, 21, 12), *TROMSO) < -1


def test_hemisphere():
    july = ["2020-07-01"] * 3
    assert labels(having(date=july), "season") == ["summer"] * 3
    assert labels(having(date=july), "season:south") == ["winter"] * 3
    southern = having(date=july, lat=["33,9 S", "-33°51'36\"", ""], lon=[1, 1, None])
    assert labels(southern, "season") == ["winter"] * 3
    both = having(date=july, lat=[-30, 30, 0], lon=[1, 1, 0])
    assert labels(both, "season") == ["winter", "summer", None]


def test_places_span_the_date_line():
    collection = having(latitude=[10, 10, 10], longitude=[179.999, -179.999, 0])
    assert labels(collection, "place") == ["place 1", "place 1", "place 2"]


@pytest.mark.parametrize(
    "dates",
    [
        ["2021-03-04", "2021-12-25T08:00:00+09:00"],
        ["04/03/2021", "25/12/2021 8:00"],
        ["3/4/21", "12/25/21 8:00 PM"],
        ["2021/3/4", "2021:12:25 08:00:00"],
        ["4 March 2021", "Dec 25, 2021"],
        ["04.03.2021", "25.12.2021"],
        [20210304, 1640433600],
        np.array(["2021-03-04", "2021-12-25"], "datetime64[ns]"),
    ],
)
def test_spellings_of_dates(dates):
    assert labels(having(shot_on=dates), "shot_on/day") == ["2021-03-04", "2021-12-25"]


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2024", "03/04/2024"], "ambiguous dates: '01/02/2024'"),
        (["13/02/2024", "02/13/2024"], "day first.*month first"),
        (["2024-13-01", "2024-01-01"], "'2024-13-01', which is not a date"),
        (["March 4", "2024-01-01"], "'March 4', which is not a date"),
        (["44259", "44260"], "spreadsheet"),
    ],
)
def test_unclear_dates_are_refused(dates, message):
    with pytest.raises(InputError, match=message):
        having(date=dates).grouping("month")


def test_what_a_date_leaves_out_is_unknown():
    collection = having(date=["1987", "May 1990", "1991-06-07", "1992-07-08 09:10", "n/a"])
    assert labels(collection, "date/decade") == ["1980s", "1990s", "1990s", "1990s", None]
    assert labels(collection, "month") == [None, "May", "June", "July", None]
    assert labels(collection, "hour") == [None, None, None, "09", None]
    with pytest.raises(InputError, match="needs a date with a time of day"):
        having(date=["2020-01-01 00:00:00", "2020-01-02 00:00:00"]).grouping("daylight")


def test_date_and_time_in_two_columns():
    collection = having(date=["2020-01-01"] * 3, time=["12:30 AM", "14:00:01", ""])
    assert labels(collection, "daylight") == ["night", "day", None]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("age:2", ["under 18", "under 18", "18 and over", "18 and over"]),
        ("age/10", ["-10 to under 0", "0 to under 10", "10 to under 20", "70 to under 80"]),
        ("age@0,65", ["under 0", "0 to under 65", "0 to under 65", "65 and over"]),
    ],
)
@pytest.mark.parametrize("ages", [[-1, 9.5, 18, 70, np.nan], ["-1", "9,5", "18", "70", "NA"]])
def test_bins(key, expected, ages):
    collection = having(age=ages)
    assert labels(collection, key) == [*expected, None]
    assert collection.grouping(key).names == list(dict.fromkeys(expected))
    assert collection.grouping(key).ordered


def test_bin_edges_are_exact_and_ties_stay_together():
    assert labels(having(x=[0.3]), "x/0.1") == ["0.3 to under 0.4"]
    assert np.bincount(having(x=[0] * 8 + [1, 2]).grouping("x:4").codes).tolist() == [8, 2]
    assert having(x=[0.1, 0.25104, 0.25371, 0.9]).grouping("x:2").names[0] == "under 0.253"


def test_bins_of_dates():
    collection = having(seen=["2020-01-01", "2020-06-01", "2021-01-01", "2022-01-01"])
    halves = ["before 2021-01-01"] * 2 + ["from 2021-01-01"] * 2
    assert labels(collection, "seen:2") == labels(collection, "seen@2021-01-01") == halves
    assert labels(collection, "seen:year") == ["2020", "2020", "2021", "2022"]


@pytest.mark.parametrize(
    ("values", "key", "message"),
    [
        (["1,234", "5"], "x:2", "thousands or decimals"),
        (["1", "tall"], "x:2", "'tall', which is not a number"),
        (["1", "2"], "x/0", "cannot bin"),
        (["1", "2"], "x:1", "cannot bin"),
        (["1", "2"], "x:many", "cannot bin"),
        (["1", "2"], "yaer", r"did you mean 'year'\?\); the keys are x, source"),
        (["1", "2"], "camera", "no image has a value"),
    ],
)
def test_bad_keys(values, key, message):
    with pytest.raises(InputError, match=message):
        having(x=values).grouping(key)


@pytest.mark.parametrize(
    ("names", "ordered"),
    [
        (["-2", "1.25", "1.5", "10"], True),
        (["1.1", "1.9", "1.10"], True),
        (["v1", "v2", "v10"], True),
        (["Feb", "April", "dec"], True),
        (["2019-12", "2020-01"], True),
        (["cam2", "Cam3", "cam10"], False),
        (["01/02/2021", "02/01/2020"], False),
        (["cat", "dog"], False),
    ],
)
def test_natural_order(names, ordered):
    grouping = having(x=names[::-1]).grouping("x")
    assert (grouping.names, grouping.ordered) == (names, ordered)


def test_values_in_place_of_a_key():
    collection = having(x=["p", "p", "q"])
    for values in (
        [1, None, 2],
        np.array([1, np.nan, 2]),
        pd.Series([1, pd.NA, 2], index=[5, 4, 3]),
    ):
        assert labels(collection, values) == ["1", None, "2"]
    assert labels(collection, ["x", np.array([1, 2, 2])]) == ["p × 1", "p × 2", "q × 2"]
    assert labels(collection.take([2, 0]), "x") == ["q", "p"]
    with pytest.raises(InputError, match="2 values for 3 images"):
        collection.grouping([0, 1])


def test_summaries_bin_many_values_and_hide_coordinates():
    north = np.linspace(47.123, 47.124, 40)
    where = {"lat": north, "lon": north, "spot": ["47.1234, 8.5678", "47.1299, 8.5678"] * 20}
    collection = having(age=range(40), site=["a", "b", "b", None] * 10, **where)
    summaries = {summary.key: summary for summary in summarise_keys(collection)}
    assert set(summaries) == {"age", "site", "source", "place"}
    assert (summaries["site"].coverage, summaries["site"].values) == (0.75, 2)
    assert summaries["age"].grouping.key == "age:4"
    assert np.bincount(summaries["age"].grouping.codes).tolist() == [10] * 4
    assert summaries["source"].problem == "it has only one value"
    assert not re.search(r"47\.1", repr(summaries))


@pytest.mark.parametrize(
    ("key", "names", "ordered"),
    [
        ("label", ["0", "1", "2"], False),
        ("Class ID", ["-1", "7", "10"], False),
        ("patient_id", ["11", "12", "13"], False),
        ("folder2", ["001", "002", "003"], False),
        ("folder", ["1999", "2000", "2001"], True),
        ("folder", ["20240131", "20240201"], True),
        ("label", ["0.5", "1", "1.5"], True),
        ("age", ["1", "2", "3"], True),
        ("age_group", ["10", "20", "30"], True),
        ("epoch", ["1", "2", "10"], True),
    ],
)
def test_class_numbers_have_no_order(key, names, ordered):
    grouping = group_values(names[::-1], key)
    assert (grouping.names, grouping.ordered) == (names, ordered)
