"""Broken data never passes `--fail-on-difference`."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import sidelight
from sidelight.cli.app import main
from sidelight.workflows.demo.planting import draw_collection


@pytest.fixture
def folder(tmp_path):
    draw_collection(tmp_path / "in", {"a": {}, "b": {}}, images=30, seed=1)
    return tmp_path / "in"


@pytest.fixture
def gate(monkeypatch, tmp_path):
    def gate(*sources):
        options = ["--cues", "exposure,tamura", "--fail-on-difference", "--out", tmp_path / "out"]
        monkeypatch.setattr("sys.argv", list(map(str, ["sidelight", "diff", *sources, *options])))
        with pytest.raises(SystemExit) as stop:
            main()
        saved = tmp_path / "out" / "summary.json"
        return stop.value.code, saved.exists() and json.loads(saved.read_text("utf-8"))

    return gate


def blank(path, rng):
    Image.fromarray(rng.integers(0, 9, (120, 160, 3), np.uint8)).save(path)


def placeholder(path, rng):
    image = Image.new("RGB", (256, 192), "lightgrey")
    ImageDraw.Draw(image).text((30, 80), "image not found", "red", font_size=24)
    image.save(path, compress_level=int(rng.integers(9)), quality=int(rng.integers(80, 96)))


def truncated(path, rng):
    path.write_bytes(path.read_bytes()[:600])


def spoil(folder, how, count):
    for path in sorted(folder.iterdir())[:count]:
        how(path, np.random.default_rng(list(path.name.encode())))


def test_sound_data_with_a_stray_bad_file_passes(gate, folder):
    spoil(folder / "b", truncated, 2)
    assert gate(folder)[0] == 0


@pytest.mark.parametrize("count", [16, 30])
@pytest.mark.parametrize(
    ("how", "cue"), [(blank, "blank"), (placeholder, "repeated"), (truncated, "unreadable")]
)
def test_an_excess_of_broken_files_is_the_one_finding(gate, folder, tmp_path, how, cue, count):
    spoil(folder / "b", how, count)
    status, summary = gate(folder)
    (finding,) = (pattern for pattern in summary["patterns"] if pattern["significant"])
    assert (status, summary["verdict"]) == (1, "different")
    assert [group["name"] for group in summary["groups"]] == ["a", "b"]
    assert finding is summary["patterns"][0]
    assert (finding["cue"], finding["counts"]) == (cue, {"a": 0, "b": count})
    assert finding["prevalence"]["b"] == pytest.approx(count / 30, abs=1e-6)
    again = sidelight.match(tmp_path / "out", folder)
    assert again.patterns[0].counts == finding["counts"]


@pytest.mark.parametrize(("how", "count"), [(truncated, 20), (blank, 30), (truncated, 30)])
def test_data_that_could_not_be_checked_exits_with_4(gate, folder, how, count):
    for group in "ab":
        spoil(folder / group, how, count)
    assert gate(folder)[0] == 4


def test_a_group_that_is_too_small_to_test_exits_with_4(gate, folder):
    draw_collection(folder.parent / "more", {"c": {}}, images=3, seed=9)
    status, summary = gate(folder / "a", folder / "b", folder.parent / "more" / "c")
    assert (status, summary["verdict"], summary["unchecked"]) == (4, "no difference", ["c"])


def test_copies_across_groups_are_leaks_and_not_repeats(folder):
    paths = sorted(map(str, folder.glob("*/*")))
    images = [Image.open(path) for path in [*paths, *paths[:20]]]
    result = sidelight.diff(images, ["train"] * 60 + ["test"] * 20, cues="exposure")
    assert (result.verdict, len(result.comparison.leaks)) == ("no difference", 20)
