import json
import shlex

import numpy as np
import polars as pl
import pytest
from PIL import Image
from typer.testing import CliRunner

import sidelight
from sidelight.cli.app import app
from sidelight.workflows.demo.planting import draw_collection

CUES = "histogram,sharpness"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Every image of site b has a logo; the camera mostly follows site, and 'coin' nothing."""
    folder = tmp_path_factory.mktemp("survey") / "it's $HOME"
    paths = list(draw_collection(folder, {"a": {}, "b": {"logo": 1}}, images=40))
    rng, site = np.random.default_rng(0), np.repeat([0, 1], 40)
    columns = {
        "path": paths,
        "coin": rng.choice(["heads", "tails"], 80),
        "maker": np.array(["x", "y"])[site ^ (np.arange(80) % 10 == 0)],
        "site": np.array(["a", "b"])[site],
        "weight": [None if i % 4 == 0 else rng.random() for i in range(80)],
        "id": [f"photo-{i}x" for i in range(80)],
        "licence": ["free"] * 80,
        "plot": [f"plot {i // 4}" for i in range(80)],
        "tray": [f"tray {i // 20}" for i in range(80)],
    }
    pl.DataFrame(columns).write_csv(folder / "photos.csv")
    return folder / "photos.csv"


@pytest.fixture(scope="module")
def result(table):
    return sidelight.survey(table, cues=CUES)


@pytest.fixture(scope="module")
def keys(result):
    return {key.key: key for key in result.keys}


def test_keys_are_ranked_by_the_content_and_a_random_one_is_chance(result, keys):
    assert result.keys[0].key == "site"
    assert (result.keys[0].value, result.keys[0].carrier) == ("b", "colour")
    assert keys["site"].strength > keys["maker"].strength > 0
    assert keys["coin"].verdict == keys["weight:4"].verdict == "chance"


def test_p_values_are_corrected_for_the_number_of_keys(table, result):
    alone = sidelight.survey(table, "site", cues=CUES).keys[0].p_value
    tested = sum(key.p_value is not None for key in result.keys)
    assert result.keys[0].p_value == pytest.approx(tested * alone)


def test_every_key_is_listed_with_its_coverage_and_values(keys):
    assert keys["site"].values == {"a": 40, "b": 40}
    assert keys["site"].same_as == ("folder",)
    assert (keys["weight:4"].coverage, keys["weight:4"].distinct) == (0.75, 60)
    assert keys["id"].reason == "each image has its own value"
    assert keys["licence"].reason == "it has only one value"


def test_tangled_keys_are_pointed_out(result):
    pairs = [set(tangle.keys) for tangle in result.tangles]
    assert {"site", "maker"} in pairs
    assert not any({"coin", "id"} & pair for pair in pairs)
    assert "--control maker" in result.controlled
    assert any("--unit plot" in note for note in result.notes)


def test_the_next_command_runs_as_printed(table, result, tmp_path):
    words = shlex.split(result.command)
    assert words[:5] == ["sidelight", "diff", str(table), "--by", "site"]
    run = CliRunner().invoke(app, [*words[1:], "--out", str(tmp_path / "out"), "--json"])
    assert json.loads(run.stdout)["verdict"] == "different"


def test_a_unit_counts_once(table):
    result = sidelight.survey(table, ["site"], unit="tray", cues=CUES)
    assert (result.units, result.keys[0].verdict) == (4, "untested")
    assert "--unit tray" in result.command


def test_copies_count_once_and_images_in_memory_get_no_command(table):
    groups = {name: [np.asarray(Image.open(table.parent / name / "000.jpg"))] * 20 for name in "ab"}
    result = sidelight.survey(groups, cues=CUES)
    assert (result.images, result.units, result.command) == (40, 2, None)
    assert result.keys[0].verdict == "untested"


def test_a_folder_with_no_side_information_gets_advice(table):
    result = sidelight.survey(table.parent / "a", cues=CUES)
    assert result.command is None
    assert "No key makes groups" in repr(result)


def test_the_command_prints_what_the_library_returns(table, result):
    words = ["survey", str(table), "--cues", CUES]
    printed = CliRunner().invoke(app, [*words, "--json", "--jobs", "1"]).stdout
    assert json.loads(printed) == result.summary()
    assert result.key_table()["key"].to_list() == [key.key for key in result.keys]
    assert CliRunner().invoke(app, words).stdout.splitlines() == result.lines()


def test_an_unknown_key_and_too_many_keys_are_refused(table):
    with pytest.raises(sidelight.InputError, match="no key 'cion'"):
        sidelight.survey(table, "cion", cues=CUES)
    with pytest.raises(sidelight.InputError, match="--key"):
        sidelight.survey(table, ["coin"] * 101, cues=CUES)
