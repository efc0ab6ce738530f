from dataclasses import replace

import polars as pl

from sidelight import Result, load
from sidelight.report.privacy import without_locations
from sidelight.results.original import with_original
from tests.report import made_up


def matched_with(earlier):
    now = made_up.comparison(("new",), command="match", verdict="matched", examples=())
    return with_original(Result(now), earlier).comparison


def test_a_match_keeps_the_groups_source_and_first_pictures(tmp_path):
    earlier = made_up.comparison(unique=1, common=0)
    Result(matched_with(earlier)).save(tmp_path)
    matched = load(tmp_path).comparison
    assert (matched.original.source, matched.original.groups) == ("/data/", earlier.groups)
    assert [(one.role, one.path, one.crop) for one in matched.examples] == [
        ("original", f"winter/{6 - number}.jpg", earlier.examples[number].crop)
        for number in range(6)
    ]


def test_a_match_of_a_match_keeps_the_first_original():
    first = matched_with(made_up.comparison())
    second = matched_with(first)
    assert (second.original, second.examples) == (first.original, first.examples)


def test_the_page_gets_only_the_name_of_the_original_folder():
    earlier = made_up.comparison()
    moved = earlier.matches.with_columns(path="/home/alice/my work/trip" + pl.col("path"))
    public = without_locations(matched_with(replace(earlier, matches=moved)))
    assert public.original.source == "data"
    assert public.matches["path"][0] == "6.jpg"
