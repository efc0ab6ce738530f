import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sidelight import InputError, Result, load
from sidelight.results.result import check_destination
from sidelight.store import atomic, models, outputs
from tests.report import made_up

RESULT = Result(made_up.comparison())


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def edit(path):
    path.write_bytes(content := path.read_bytes() + b"checked\n")
    return content


@pytest.fixture
def out(tmp_path):
    return RESULT.save(tmp_path / "out", csv=True).parent


@pytest.mark.parametrize("force", [False, True])
def test_an_edited_export_outlives_runs_that_do_not_write_it(out, force):
    edited = edit(out / "matches.csv")
    RESULT.save(out, force=force)
    RESULT.save(out, force=force)
    assert (out / "matches.csv").read_bytes() == edited


@pytest.mark.parametrize("name", ["report.html", "matches.csv", "summary.json"])
def test_an_edited_file_is_replaced_only_by_force(out, name):
    original, edited = (out / name).read_bytes(), edit(out / name)
    with pytest.raises(InputError, match=rf"{name} has changed.*--force"):
        check_destination(out, csv=True)
    with pytest.raises(InputError, match="has changed"):
        RESULT.save(out, csv=True)
    assert (out / name).read_bytes() == edited
    RESULT.save(out, csv=True, force=True)
    assert (out / name).read_bytes() == original


@pytest.mark.parametrize("receipt", [True, False])
def test_the_advice_for_a_damaged_summary_works(out, receipt):
    (out / "summary.json").write_text("{")
    if not receipt:
        (out / outputs.RECEIPT).unlink()
    with pytest.raises(InputError, match=r"damaged.*--force"):
        load(out)
    RESULT.save(out, force=True)
    assert load(out).verdict == "different"


def test_force_keeps_a_strangers_other_files(tmp_path):
    (tmp_path / "thesis").write_text("mine")
    RESULT.save(tmp_path, force=True)
    assert (tmp_path / "thesis").read_text() == "mine"


@pytest.mark.parametrize("csv_edited", [True, False])
def test_a_result_without_checksums_is_replaced_and_kept_once(out, tmp_path, csv_edited):
    (out / outputs.RECEIPT).unlink()
    edit(out / "report.html")
    if csv_edited:
        edit(out / "matches.csv")
    before = contents(out)
    RESULT.save(out)
    RESULT.save(out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "out.backup"]
    assert contents(tmp_path / "out.backup") == before
    assert (out / "matches.csv").exists() == csv_edited


def test_models_follow_the_same_rule_and_kinds_do_not_mix(out, tmp_path):
    model = tmp_path / "model"
    models.write_model(model, {}, {})
    models.write_model(model, {"again": True}, {})
    with pytest.raises(InputError, match="other files"):
        models.check_destination(out)
    with pytest.raises(InputError, match="other files"):
        RESULT.save(model)
    edit(model / "model.json")
    with pytest.raises(InputError, match="has changed"):
        models.write_model(model, {}, {})


def test_a_single_file_is_replaced_only_while_it_is_ours(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("mine")
    with pytest.raises(InputError, match="not known to be"):
        RESULT.write_csv(path)
    assert path.read_text() == "mine"
    RESULT.write_csv(path, force=True)
    outputs.write_file(path, b"again")
    assert edit(path) == b"againchecked\n"
    with pytest.raises(InputError, match="has changed"):
        outputs.check_file(path)


def test_an_export_can_be_written_either_way_in_turn(out):
    Result(made_up.comparison(unique=1)).write_csv(out / "matches.csv")
    RESULT.save(out, csv=True)
    assert b"summer-1" in (out / "matches.csv").read_bytes()


def test_a_cache_inside_the_output_is_refused_early(tmp_path, monkeypatch):
    check_destination(tmp_path / "r", cache=tmp_path / "r-cache")
    with pytest.raises(InputError, match="inside the output"):
        check_destination(tmp_path / "r", cache=tmp_path / "r/cache", force=True)
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path / "r"))
    with pytest.raises(InputError, match="inside the output"):
        models.check_destination(tmp_path / "r")


def test_a_full_disk_is_explained_and_loses_nothing(out, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"cannot write .*out: No space"):
        RESULT.save(out)
    with pytest.raises(InputError, match="No space"):
        RESULT.write_csv(out / "matches.csv")
    assert contents(tmp_path) == before


KILLED = """
import os, pathlib, sys
from sidelight.store import atomic

rename, left = pathlib.Path.rename, iter(range(int(sys.argv[2])))
pathlib.Path.rename = lambda *paths: os._exit(9) if next(left, None) is None else rename(*paths)
with atomic.replace_folder(sys.argv[1], lambda folder: True) as draft:
    (draft / "half").touch()
"""


@pytest.mark.parametrize("renames", [0, 1])
def test_the_next_run_recovers_from_a_kill(out, tmp_path, renames):
    (out / "notes").write_text("mine")
    assert subprocess.run([sys.executable, "-c", KILLED, out, str(renames)]).returncode == 9
    assert list(tmp_path.glob("*.partial"))
    RESULT.save(out)
    assert list(tmp_path.iterdir()) == [out]
    assert (out / "notes").read_text() == "mine"


def test_the_draft_of_a_live_run_is_left_alone(out):
    with atomic.replace_folder(out, Path.is_dir) as draft:
        RESULT.save(out)
        assert draft.is_dir()
