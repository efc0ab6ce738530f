import base64
import gzip
import re
from dataclasses import replace

import polars as pl
import pytest

from sidelight.report.page import render_report
from sidelight.report.privacy import without_locations
from tests.report import made_up


@pytest.fixture(autouse=True)
def home(monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, "/srv/people/alice doe")


def moved(winter, summer, query="", **changes):
    made = made_up.comparison(**changes)

    def move(path):
        return path.replace("/data/winter/", winter).replace("/data/summer/", summer) + query

    return replace(
        made,
        matches=made.matches.with_columns(pl.Series("path", map(move, made.matches["path"]))),
        examples=tuple(replace(example, path=move(example.path)) for example in made.examples),
    )


def all_text(comparison):
    page = render_report(comparison)
    packed = re.search(r'id="file-lists">([^<]*)', page)[1]
    plain = re.sub(r"base64,[\w+/=]+", "", page.replace(packed, ""))
    return plain + gzip.decompress(base64.b64decode(packed)).decode()


@pytest.mark.parametrize(
    ("winter", "summer", "by", "shown"),
    [
        ("/home/alice/d/w/", "/home/alice/d/s/x/", "folder", ("w/", "s/x/")),
        ("/home/alice/d/w/", "/mnt/d/s/", "folder", ("w/", "s/")),
        ("/home/alice/", "/home/bob/", "folder", ("source/", "source (2)/")),
        ("/srv/people/alice doe/w/", "/srv/s/", "folder", ("w/", "s/")),
        ("/mnt/alice/w/", "/mnt/other/deep/s/", "source", ("w/", "s/")),
        ("/mnt/alice/1/raw/", "/mnt/alice/2/raw/", "source", ("1/raw/", "2/raw/")),
        ("C:\\Users\\alice\\w\\", "D:\\s\\", "folder", ("w/", "s/")),
        ("https://alice:pw@example.org/d/w/", "s3://bucket/s/", "folder", ("w/", "s/")),
    ],
)
def test_files_are_named_from_their_sources(winter, summer, by, shown):
    comparison = moved(winter, summer, settings={"by": by})
    paths = without_locations(comparison).matches["path"]
    assert (paths[0], paths[6]) == (f"{shown[0]}6.jpg", f"{shown[1]}0.jpg")
    assert "alice" not in all_text(comparison)


def test_a_signature_is_dropped():
    comparison = moved("https://h/d/w/", "https://h/d/s/", "?X-Amz-Credential=alice/2020/s3&b=c")
    assert without_locations(comparison).matches["path"][0] == "w/6.jpg"
    assert "alice" not in all_text(comparison)


@pytest.mark.parametrize(
    "path",
    [
        "/srv/people/alice doe/models/dino",
        "/Users/alice",
        "/scratch/alice/dino",
        "C:\\Users\\alice doe\\dino",
        "file:///home/alice/dino",
        "https://alice:pw@example.org/a.csv?token=alice",
        "alice:pw@example.org/a",
    ],
)
def test_no_text_tells_where_anything_is(path):
    comparison = made_up.comparison(
        (path, "summer"),
        notes=(f"“{path}” is small.",),
        skipped=({"path": f"{path}/a.jpg", "reason": f"cannot open '{path}'"},),
        unit=path,
        settings={"backbone": path, "nested": {"list": [path]}},
    )
    comparison = replace(
        comparison,
        matches=comparison.matches.with_columns(path=pl.lit("/data/a.jpg")),
        examples=tuple(replace(example, path="/data/a.jpg") for example in comparison.examples),
    )
    assert "alice" not in all_text(comparison)


def test_groups_stay_distinct_and_ordinary_text_is_kept():
    note = "Is N/A or 1/2/2020 at 12:30 a value? See a/b/c."
    names = ("/mnt/a/images", "/mnt/b/images", "images")
    shown = without_locations(
        made_up.comparison(names, notes=(note,), settings={"backbone": "facebook/dinov2-small"})
    )
    assert [group.name for group in shown.groups] == ["images (2)", "images (3)", "images"]
    assert list(shown.patterns[0].prevalence) == [group.name for group in shown.groups]
    assert shown.patterns[0].id == shown.matches["pattern"][0] == "images (2)-1"
    assert (shown.notes, shown.settings) == ((note,), {"backbone": "facebook/dinov2-small"})
