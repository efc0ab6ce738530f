import json

import numpy as np
import polars as pl
import pytest
from PIL import Image

import sidelight
from sidelight import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import prepare
from sidelight.features.extraction import open_collection
from sidelight.learn.scan.detectors import Detection, Tail
from sidelight.results.illustration import Located
from sidelight.results.summaries import summarise
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.demo.landscapes import SIZE, draw_scene
from sidelight.workflows.demo.planting import draw_collection
from sidelight.workflows.find.testing import compare_groups

BLUE, VIOLET = (20, 60, 230), (150, 40, 230)


def listed(result):
    return set(result.matches["path"])


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Green images. In "a" 12 have a blue square and 8 a violet one; "b" has none."""
    folder, rng = tmp_path_factory.mktemp("squares"), np.random.default_rng(0)
    for index, colour in enumerate([BLUE] * 12 + [VIOLET] * 8 + [None] * 28):
        coarse = rng.integers(0, 70, (6, 8, 3)) + np.array([0, 130, 0])
        image = Image.fromarray(coarse.astype(np.uint8)).resize((160, 120))
        if colour:
            x, y = rng.integers(5, 80, 2).tolist()
            image.paste(colour, (x, y, x + 24, y + 24))
        (folder / "ab"[index // 24]).mkdir(exist_ok=True)
        image.save(folder / "ab"[index // 24] / f"{index}.png")
    return folder


def paths(folder, indices):
    return {str(folder / "ab"[index // 24] / f"{index}.png") for index in indices}


@pytest.fixture(scope="module")
def diffed(squares):
    return sidelight.diff(squares, cues="histogram")


def test_naming_a_few_images_corrects_the_rest_and_the_pattern_keeps_it(squares, diffed, tmp_path):
    colour = next(one for one in diffed.findings if one.cue == "histogram")
    both = sidelight.find(squares, pattern=colour, right=["12.png", "0.png", "a/13.png"])
    assert listed(both) == paths(squares, range(20))
    blue = sidelight.find(
        squares, pattern=both.patterns[0], right="0.png", wrong=["12.png", "13.png"]
    )
    assert listed(blue) == paths(squares, range(12))
    blue.patterns[0].save(tmp_path / "blue.npz")
    assert listed(sidelight.match(tmp_path / "blue.npz", squares)) == listed(blue)


def test_a_collection_too_large_to_hold_is_streamed_to_the_same_list(squares, diffed, monkeypatch):
    colour = next(one for one in diffed.findings if one.cue == "histogram")
    held = sidelight.find(squares, pattern=colour, right="12.png")
    monkeypatch.setattr("sidelight.features.dataset.MOST_SEARCHED", 10)
    monkeypatch.setattr("sidelight.features.streaming._IMAGES_A_TASK", 16)
    stages = []
    streamed = sidelight.find(
        squares, pattern=colour, right="12.png", progress=lambda stage, *_: stages.append(stage)
    )
    assert stages.count("Listing patterns in all the images") == 2 * 3  # before and after
    assert listed(streamed) == listed(held)


def test_a_list_is_cut_from_the_command_line_and_not_tested_again(squares, diffed, tmp_path, run):
    diffed.save(tmp_path / "diff")
    asked = ["find", squares, "--from", tmp_path / "diff", "--out", tmp_path / "cut"]
    status, _, message = run(*asked, "--top", 3)
    assert status == 2 and "choose a pattern" in message
    status, printed, _ = run(
        *asked, "--pattern", "a-1", "--right", "a/0.png", "--by", "folder", "--json"
    )
    summary = json.loads(printed)
    assert (status, summary["command"], summary["verdict"]) == (0, "find", "matched")
    assert summary["patterns"][0]["p_value"] is None
    assert "not tested" in summary["notes"][-1]

    scores = diffed.scores.sort("a-1", descending=True)
    rank = int(np.flatnonzero(np.diff(scores["a-1"]) < 0)[0]) + 1
    assert run(*asked, "--pattern", "a-1", "--top", rank)[0] == 0
    assert listed(sidelight.load(tmp_path / "cut")) == set(scores["path"][:rank])


def test_a_measure_moves_its_threshold_and_says_what_it_cannot_do(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(30):
        coarse = rng.integers(0, 40, (6, 8, 3)) + 4 * index + 80 * (index >= 15)
        Image.fromarray(coarse.astype(np.uint8)).resize((64, 48)).save(tmp_path / f"{index:02}.png")
    table = pl.DataFrame({"path": sorted(map(str, tmp_path.glob("*.png")))})
    pattern = sidelight.diff(
        table, ["dark"] * 15 + ["light"] * 15, cues="exposure", unit="path"
    ).leading[0]
    ranked = pattern.score(table).sort("score", descending=True)["path"].to_list()
    longer = sidelight.find(table, pattern=pattern, right=ranked[19])
    assert listed(longer) == set(ranked[:20])
    torn = sidelight.find(table, pattern=pattern, right=ranked[19], wrong=ranked[0])
    assert "disagrees with 1 of the 2" in torn.comparison.notes[-1]


def outcome(squares, lists, unit=None):
    """The summaries of patterns that list the images with these numbers, tested by folder."""
    table = pl.DataFrame({"path": [paths(squares, [index]).pop() for index in range(48)]})
    collection = open_collection(table, Runtime())
    grouping, vision = collection.grouping(list("a" * 24 + "b" * 24)), VisionSettings(("exposure",))
    dataset = prepare(collection, grouping, vision, Runtime(), unit=unit)
    patterns = []
    for numbers in lists:
        scores = np.isin(dataset.kept, numbers).astype(np.float32)
        view = dataset.views["cue.exposure"]
        found = Detection(Tail(view.name, 0.5, 0, 1), view, scores, np.zeros(48, np.uint8))
        patterns.append(Located(summarise(dataset, found), found))
    return [one.summary for one in compare_groups(dataset, patterns, 0, Runtime()).patterns]


def test_the_test_counts_queries_and_units(squares):
    few = range(7)
    alone, even, none, everywhere = outcome(squares, [few, range(20, 28), [], range(48)])
    assert (alone.significant, alone.group, alone.effect) == (True, "a", round(7 / 24, 6))
    assert not (even.significant or none.significant or everywhere.significant)
    others = [np.random.default_rng(seed).choice(48, 20, replace=False) for seed in range(40)]
    assert outcome(squares, [few, *others])[0].p_value > 3 * alone.p_value
    assert not outcome(squares, [few], unit=np.arange(48) // 3)[0].significant


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say what to find"),
        ({"text": "cat", "like": "a.png"}, "in one way"),
        ({"text": " "}, "a phrase is text"),
        ({"text": "cat", "box": "0,0,5,5"}, "part of the example"),
        ({"text": ["cat", "dog"], "top": 3}, "single phrase"),
        ({"text": "cat", "top": 0}, "rank of the last"),
        ({"text": "cat", "cues": "classic"}, "needs the deep cue"),
        ({"like": "a.png", "box": "5,5,1,1"}, "x0 < x1"),
        ({"like": "no-such.png"}, "the example no-such.png cannot be used"),
        ({"like": np.zeros((40, 60, 3), np.uint8), "box": (0, 0, 61, 9)}, "60 × 40"),
        ({"like": np.zeros((40, 60, 3), np.uint8), "box": (0.1, 0.1, 0.9, 0.9)}, "not fractions"),
        ({"like": np.zeros((40, 60, 3), np.uint8), "control": "folder"}, "choose those with --by"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(squares, options, message):
    with pytest.raises(InputError, match=message):
        sidelight.find(squares, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"right": "99.png"}, "not among the images"),
        ({"right": "0.png", "wrong": "a/0.png"}, "both right and wrong"),
        ({"ignore": "0,0,1,0.1"}, "brings its own"),
    ],
)
def test_a_bad_correction_is_refused_with_its_cause(squares, diffed, options, message):
    with pytest.raises(InputError, match=message):
        sidelight.find(squares, pattern=diffed.leading[0], **options)


@pytest.fixture(scope="module")
def landscapes(tmp_path_factory):
    """A folder, and the paths that have each mark."""
    folder = tmp_path_factory.mktemp("landscapes")
    truth = draw_collection(folder, {"a": {"balloon": 0.5}, "b": {"logo": 0.4}}, images=24)
    having = {
        mark: {str(folder / p) for p in truth if mark in truth[p]} for mark in ("balloon", "logo")
    }
    return folder, having


@pytest.mark.model
def test_a_boxed_example_finds_a_small_mark_and_its_place(landscapes):
    folder, having = landscapes
    image, boxes = draw_scene(np.random.default_rng(99), ["logo"])
    result = sidelight.find(
        folder, like=image, box=np.multiply(boxes["logo"], 2 * SIZE), cues="deep"
    )
    assert (result.verdict, listed(result)) == ("matched", having["logo"])
    assert result.patterns[0].position == "bottom right"
    noise = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    assert not listed(sidelight.find(folder, like=noise, cues="deep"))


@pytest.mark.model
def test_phrases_are_found_or_not_and_tested_by_group(landscapes, tmp_path):
    folder, having = landscapes
    result = sidelight.find(folder, ["pizza", "hot-air balloon"], by="folder", cues="deep")
    balloon, pizza = result.patterns
    assert (result.verdict, balloon.id, balloon.group) == ("different", "hot-air-balloon-1", "a")
    assert len(listed(result) ^ having["balloon"]) <= 1
    assert pizza.counts == {"a": 0, "b": 0}
    result.save(tmp_path)
    assert listed(sidelight.match(tmp_path, folder)) == listed(result)
