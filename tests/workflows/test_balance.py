"""`balance` evens a pattern out, or says that it cannot."""

import numpy as np
import polars as pl
import pytest

import sidelight
from sidelight import InputError
from tests.workflows.scenes import saved, scenes

INDEX = np.arange(100)
GREY = INDEX < 45


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    images = scenes(8, len(INDEX), {"grey": np.flatnonzero(GREY)})
    return saved(images, [tmp_path_factory.mktemp("photos")] * len(INDEX))


def diff(paths, first):
    table = pl.DataFrame({"path": paths, "label": np.where(first[: len(paths)], "=a", "b")})
    result = sidelight.diff(table, cues="classic")
    return result, next(one.id for one in result.leading if one.cue == "saturation")


def test_the_table_has_a_row_for_every_file_and_evens_the_pattern_out(paths, run, tmp_path):
    (tmp_path / "torn.png").write_bytes(b"no picture")
    first = np.r_[(INDEX < 38) | (INDEX >= 88), True]
    result, id = diff([*paths, str(tmp_path / "torn.png")], first)
    result.save(tmp_path / "result")
    command = "balance", tmp_path / "result", "--pattern", id, "--out"
    status, out, _ = run(*command, tmp_path / "weights.parquet")
    table = pl.read_parquet(tmp_path / "weights.parquet")
    assert status == 0 and table.columns == ["path", "group", id, "weight", "keep"]
    assert table.row(-1) == (str(tmp_path / "torn.png"), "=a", False, 0, False)
    assert set(table.filter(id)["path"]) == set(paths[:45])

    weight, keep = pl.col("weight"), pl.col("keep")
    groups = table.group_by("group").agg(
        total=weight.sum(),
        weighted=weight.filter(id).sum() / weight.sum(),
        kept=keep.filter(id).sum() / keep.sum(),
        effective=weight.sum() ** 2 / (weight**2).sum(),
    )
    assert groups["total"].to_list() == pytest.approx([50, 50])
    assert (
        np.ptp(groups["weighted"].to_numpy()) < 0.002 and np.ptp(groups["kept"].to_numpy()) < 0.05
    )
    assert f"effective sample size is {groups['effective'].sum():.0f} of 100" in out
    assert "cannot help" not in out

    assert run(*command, tmp_path / "weights.csv")[0] == 0
    assert '"\'=a"' in (tmp_path / "weights.csv").read_text()
    (tmp_path / "mine.csv").write_text("path\n")
    assert run(*command, tmp_path / "mine.csv")[0] == 2
    assert (tmp_path / "mine.csv").read_text() == "path\n"


def test_without_counter_examples_it_says_what_to_collect(paths):
    result, id = diff(paths, GREY)
    balanced = sidelight.balance(result, id)
    assert balanced.unbalanced == (id,) and balanced.table["weight"].to_list() == [1] * 100
    assert "Weights cannot help" in repr(balanced)
    assert "Collect images of “b” with it, and images of “=a” without it." in repr(balanced)


def test_a_pattern_of_one_group_alone_is_left_out_and_the_group_keeps_its_weight(paths):
    result, id = diff(paths, INDEX < 65)
    balanced = sidelight.balance(result, [id])
    assert balanced.table.filter(id)["weight"].max() == 0
    assert balanced.table.filter(group="=a")["weight"].sum() == pytest.approx(65)
    assert balanced.groups["effective"].to_list() == [20, 35]
    assert "cannot help" in balanced.notes[0] and "images of “b” with it" in balanced.notes[0]


def test_a_matter_of_degree_is_balanced_by_its_list():
    rng, first = np.random.default_rng(0), np.arange(160) < 80
    gains = np.where(first, 0.55, 0.75) + 0.1 * rng.normal(size=160).clip(-2.4, 2.4)
    pairs = zip(scenes(9, 160, {}), gains, strict=True)
    images = [(np.asarray(image) * gain).astype(np.uint8) for image, gain in pairs]
    result = sidelight.diff(images, first, cues="exposure")
    balanced = sidelight.balance(result, result.leading[0])
    assert np.ptp(balanced.shares["before"].to_numpy()) > 0.4
    assert np.ptp(balanced.shares["weighted"].to_numpy()) < 0.01
    assert "close to the end of its list" in balanced.notes[-1]


def test_bad_patterns_are_refused(paths):
    result, _ = diff(paths, GREY)
    with pytest.raises(InputError, match="no pattern 'logo'"):
        sidelight.balance(result, "logo")
    with pytest.raises(InputError, match="name the patterns"):
        sidelight.balance(result, [])
