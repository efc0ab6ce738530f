import json

import numpy as np
import polars as pl
import pytest

from sidelight import InputError, Result, load
from sidelight.results.masks import Masks, mask_table
from sidelight.results.result import check_destination
from sidelight.vision.regions.masks import Regions
from tests.report import made_up


def test_a_loaded_result_saves_the_same_report(tmp_path):
    result = Result(made_up.hostile())
    report = result.save(tmp_path / "a")
    loaded = load(tmp_path / "a")
    assert loaded.summary() == result.summary()
    assert loaded.save(str(tmp_path / "b")).read_bytes() == report.read_bytes()


def test_exports_are_saved_with_the_result(tmp_path):
    whole = Regions.from_masks(np.ones((1, 2, 2), bool)).to_record(np.zeros(1, int))
    result = Result(
        made_up.comparison(), Masks(lambda: mask_table([(whole, np.zeros((1, 2), int))]))
    )
    result.save(tmp_path / "out", csv=True, coco=True)
    result.write_csv(tmp_path / "matches.csv")
    result.write_coco(tmp_path / "matches.coco.json")
    for name in ("matches.csv", "matches.coco.json"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "out" / name).read_bytes()
    assert pl.read_csv(tmp_path / "matches.csv")["path"].equals(result.matches["path"])
    coco = json.loads((tmp_path / "matches.coco.json").read_text())
    assert coco["annotations"][0]["segmentation"] == [[0, 0, 0, 40, 80, 40, 80, 0]]


def test_the_early_check_knows_which_exports_will_be_written(tmp_path):
    result = Result(made_up.comparison())
    result.save(tmp_path)
    (tmp_path / "matches.csv").write_text("mine")
    check_destination(tmp_path, coco=True)
    with pytest.raises(InputError, match="will not be overwritten"):
        check_destination(tmp_path, csv=True)


def test_tables_hold_the_patterns():
    result = Result(made_up.comparison())
    assert [pattern.id for pattern in result.findings] == ["winter-1", "summer-1"]
    assert result.pattern_table()["id", "group", "p_value"].rows()[1:] == [
        ("summer-1", "summer", 0.001),
        ("common-1", None, None),
    ]
    row = result.prevalence_table().row(0)
    assert row == ("winter-1", "winter", 0.4, pytest.approx(0.32), 0.48, None, None, None)
    empty = Result(made_up.comparison(unique=0, common=0))
    assert empty.pattern_table().schema == result.pattern_table().schema
    assert empty.prevalence_table().schema == result.prevalence_table().schema


def test_only_findings_large_enough_make_a_difference():
    comparison = made_up.with_patterns(made_up.comparison(), effect=0.3)
    assert [Result(comparison).differs(least) for least in (0, 0.3, 0.31)] == [True, True, False]
    assert not Result(made_up.with_patterns(comparison, significant=False)).differs()


def test_the_text_form_is_short():
    lines = repr(Result(made_up.comparison(unique=30))).splitlines()
    assert lines[0].startswith("The groups differ")
    assert lines[7:] == ["  ... and 25 more in the report."]
