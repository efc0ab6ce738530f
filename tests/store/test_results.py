import json
from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest

from sidelight import InputError
from sidelight.store.outputs import RECEIPT
from sidelight.store.results import check_destination, read_result, summarise, write_result
from tests.report import made_up

FILES = ["summary.json", "matches.parquet", "examples.parquet", "detectors.npz"]


@pytest.fixture
def folder(tmp_path):
    write_result(made_up.comparison(), tmp_path / "out[1]", {"report.html": b"first"})
    return tmp_path / "out[1]"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_summary(folder, **changes):
    path = folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "saved",
    [
        made_up.with_patterns(made_up.hostile(), shared_with=("a",), before={"a": 0.5}),
        made_up.comparison(unique=0, common=0, detectors={}),
    ],
)
def test_a_result_opens_whole(saved, tmp_path):
    write_result(saved, tmp_path, {})
    opened = read_result(tmp_path)
    assert opened.matches.equals(saved.matches)
    assert opened.matches.schema == saved.matches.schema
    np.testing.assert_equal(opened.detectors, saved.detectors)
    for name in {field.name for field in fields(saved)} - {"matches", "detectors"}:
        assert getattr(opened, name) == getattr(saved, name), name


def test_the_folder_keeps_the_contract(folder):
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["format"], summary["skipped"]) == (2, [])
    assert summary["groups"][0].items() >= {"name": "winter", "images": 100, "units": 90}.items()
    first = {"id": "winter-1", "kind": "unique", "group": "winter", "significant": True}
    first |= {"p_value": 0.001, "prevalence": {"winter": 0.4, "summer": 0.02}}
    assert summary["patterns"][0].items() >= first.items()
    columns = pl.read_parquet((folder / "matches.parquet").read_bytes()).columns
    assert set(columns) >= {"pattern", "path", "time", "score", "x0", "y0", "x1", "y1"}


def test_numpy_numbers_become_json():
    comparison = made_up.with_patterns(made_up.comparison(), significant=np.True_)
    assert summarise(comparison)["patterns"][0]["significant"] is True


def test_equal_results_give_equal_bytes(folder, tmp_path):
    write_result(made_up.comparison(), tmp_path / "again", {"report.html": b"first"})
    assert contents(tmp_path / "again") == contents(folder)


def test_saving_again_drops_our_old_files_and_keeps_the_users(folder):
    (folder / "mine").mkdir()
    (folder / "mine" / "plot.png").write_text("plot")
    (folder / "notes.txt").write_text("notes")
    (folder / "link").symlink_to("nowhere")
    write_result(made_up.comparison(unique=0), folder, {})
    assert {path.name for path in folder.iterdir()} == {
        *FILES,
        RECEIPT,
        "mine",
        "notes.txt",
        "link",
    }
    assert (folder / "mine" / "plot.png").read_text() == "plot"
    assert (folder / "notes.txt").read_text() == "notes"
    assert read_result(folder).verdict == "no difference"


def test_a_users_file_is_not_overwritten_by_an_export(folder):
    (folder / "matches.csv").write_text("mine")
    with pytest.raises(InputError, match=r"matches\.csv is not known"):
        write_result(made_up.comparison(), folder, {"matches.csv": b""})
    assert (folder / "matches.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "summary", ["", "[]", '{"format": 1}', json.dumps(summarise(made_up.comparison()))]
)
def test_other_folders_are_refused(summary, tmp_path):
    (tmp_path / "summary.json").write_text(summary)
    with pytest.raises(InputError, match="will not be overwritten"):
        check_destination(tmp_path)
    with pytest.raises(InputError, match="will not be overwritten"):
        write_result(made_up.comparison(), tmp_path, {})
    assert contents(tmp_path) == {"summary.json": summary.encode()}


def test_a_failed_save_leaves_the_earlier_result(folder):
    before = contents(folder)
    unsafe = replace(made_up.comparison(unique=0), detectors={"a": np.array([{}])})
    with pytest.raises(ValueError, match="pickle"):
        write_result(unsafe, folder, {})
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_named(folder, name, kept):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_result(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        read_result(folder)


def test_pickled_arrays_are_not_opened(folder):
    np.savez(folder / "detectors.npz", a=np.array([{}]))
    with pytest.raises(InputError, match="damaged"):
        read_result(folder)


def test_a_newer_format_asks_for_an_upgrade_but_new_fields_do_not(folder):
    edit_summary(folder, added_later=1)
    assert read_result(folder).verdict == "different"
    edit_summary(folder, format=3)
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        read_result(folder)


def test_format_1_stays_readable(tmp_path):
    """Spelled out, so that renaming a field or adding one without a default fails here."""
    (tmp_path / "summary.json").write_text(
        """{"format": 1, "sidelight": "0.1.0", "command": "diff", "verdict": "different",
        "groups": [{"name": "a", "images": 9, "units": 8}],
        "patterns": [{"id": "a-1", "kind": "unique", "group": "a", "cue": "deep",
            "carrier": "content", "scope": "region", "significant": true, "p_value": 0.01,
            "prevalence": {"a": 0.5}, "intervals": {"a": [0.2, 0.8]}}]}"""
    )
    row = {"pattern": "a-1", "path": "/a.jpg", "time": 1.5, "group": "a", "score": 0.5}
    box = {"x0": 0, "y0": 0, "x1": 2, "y1": 3, "width": 4, "height": 6}
    shown = {"role": "member", "box": [0.5] * 4, "window": [1.0] * 4, "outline": ""}
    pl.DataFrame([row | box]).write_parquet(tmp_path / "matches.parquet")
    pl.DataFrame([row | shown | {"crop": b"c", "whole": b"w"}]).write_parquet(
        tmp_path / "examples.parquet"
    )
    np.savez(tmp_path / "detectors.npz")
    opened = read_result(tmp_path)
    assert opened.patterns[0].intervals == {"a": (0.2, 0.8)}
    assert (opened.examples[0].box, opened.matches["y1"][0]) == ((0.5,) * 4, 3)
