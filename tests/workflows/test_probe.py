"""`probe` tells a model that leans on a pattern from one that only goes with it."""

import json
import shutil
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import sidelight
from sidelight import InputError
from tests.workflows.scenes import saved, scenes

GROUP = 40
MARKED = [*range(34), *range(GROUP, GROUP + 2)]
GREY = range(GROUP + 22, 2 * GROUP)
MODEL = """
import numpy as np

def blue(images):
    print("chatter")
    near = [abs(np.asarray(one, int) - (20, 90, 220)).max(axis=2) < 40 for one in images]
    marked = np.array([one.sum() > 30 for one in near]) * 0.8 + 0.1
    return np.column_stack([marked, 1 - marked])

def broken(images):
    return images[0].predict()
"""
namespace = {}
exec(MODEL, namespace)
blue = namespace["blue"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("probe")
    images = scenes(5, 2 * GROUP, {"grey": GREY, "logo": MARKED})
    saved(images, [root / "photos" / group for group in "ab" for _ in range(GROUP)])
    sidelight.diff(root / "photos", cues="classic").save(root / "result")
    (root / "model.py").write_text(MODEL)
    return root


@pytest.fixture(scope="module")
def result(folder):
    return sidelight.load(folder / "result")


def reliances(result, model):
    probed = sidelight.probe(result, model)
    return {one.nature: one.reliance for one in probed.leading}


def colourless(images):
    grey = np.array([np.median(np.ptp(np.asarray(one), axis=2)) < 6 for one in images])
    return {"b": 5.0 * grey + 100, "a": 100 - 5.0 * grey}


def test_the_command_finds_the_one_pattern_that_a_model_reads(folder, run, tmp_path):
    model = f"{folder / 'model.py'}:blue"
    status, out, _ = run("probe", folder / "result", "--model", model, "--out", tmp_path, "--json")
    found = {
        one["nature"]: one["reliance"] for one in json.loads(out)["patterns"] if one["reliance"]
    }
    assert status == 0 and not found["processing"]["relies"]
    mark = found["overlay"]
    assert (
        mark["relies"] and mark["low"] <= mark["effect"] <= mark["high"] and mark["target"] == "a"
    )
    assert mark["effect"] > 0.6 and mark["flips"] > 0.8 and mark["placebo_flips"] < 0.15

    probed, page = sidelight.load(tmp_path), (tmp_path / "report.html").read_text()
    assert "The model leans on 1 of the 2 patterns" in page and page.count(">Placebo <") == 3
    assert str(folder) not in page
    assert probed.matches.equals(sidelight.load(folder / "result").matches)


def test_a_whole_image_pattern_is_applied_and_logits_by_name_are_read(result):
    found = reliances(result, colourless)
    assert found["processing"]["relies"] and found["processing"]["effect"] > 3
    assert not found["overlay"]["relies"]


def test_the_placebo_catches_a_model_that_reacts_to_any_edit(folder, result):
    known = {zlib.crc32(Image.open(path).tobytes()) for path in (folder / "photos").rglob("*.png")}

    def jumpy(images):
        edited = np.array([zlib.crc32(one.tobytes()) not in known for one in images])
        return np.column_stack([~edited, edited])

    found = reliances(result, jumpy)
    assert found["processing"]["placebo"] == 1 and found["processing"]["flips"] == 1
    assert not any(one["relies"] for one in found.values())


def test_a_pattern_that_no_edit_can_make_is_not_probed():
    images = scenes(6, 40, {})
    images[:12] = [Image.new("RGB", images[0].size, (level,) * 3) for level in range(0, 240, 20)]
    result = sidelight.diff(images, ["a"] * 20 + ["b"] * 20, cues="classic")
    probed = sidelight.probe(result, blue, result.leading[0])
    assert probed.leading[0].reliance is None and "no edit" in probed.leading[0].not_probed
    assert "No pattern could be probed" in repr(probed)


def test_a_region_that_fills_the_picture_is_not_probed(result):
    mark = next(one for one in result.leading if one.nature == "overlay")
    whole = result.matches.with_columns(x0=0, y0=0, x1="width", y1="height")
    filled = sidelight.Result(replace(result.comparison, matches=whole))
    assert "fills the picture" in sidelight.probe(filled, blue, mark).pattern(mark.id).not_probed


def test_images_in_memory_are_probed_and_must_be_given_again_once_saved(tmp_path):
    images = scenes(5, 2 * GROUP, {"grey": GREY, "logo": MARKED})
    result = sidelight.diff(images, ["a"] * GROUP + ["b"] * GROUP, cues="classic")
    expected = reliances(result, blue)
    assert expected["overlay"]["relies"]
    result.save(tmp_path)
    with pytest.raises(InputError, match="--source"):
        sidelight.probe(tmp_path, blue)
    again = sidelight.probe(tmp_path, blue, source=images)
    assert {one.nature: one.reliance for one in again.leading} == expected


def test_a_sidelight_model_is_probed_by_its_folder(folder, result, tmp_path):
    sidelight.train(folder / "photos", cues="colour-moments", words=20).save(tmp_path / "model")
    logo = next(one for one in result.leading if one.nature == "overlay")
    probed = sidelight.probe(result, tmp_path / "model", logo)
    assert probed.comparison.model == "model" and probed.pattern(logo.id).reliance["relies"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda images: np.zeros(len(images)), r"shape \(30,\) for 30 images.*“a” and “b”"),
        (lambda images: np.zeros((1, 2)), r"shape \(1, 2\)"),
        (lambda images: ["a"] * len(images), "no table of numbers"),
        (lambda images: {"cat": np.zeros(len(images))}, "scores of “cat”, but none of"),
        (lambda images: np.full((len(images), 2), np.nan), "NaN"),
        ("{}/model.py:broken", "raised AttributeError at model.py, line 11"),
        ("{}/model.py:absent", "has no function 'absent'"),
        ("{}/absent.py:blue", "does not exist"),
        ("{}/model.py", "FILE.py:FUNCTION"),
        (3, "give a function"),
    ],
)
def test_a_bad_model_gets_an_error_that_names_the_cause(folder, result, model, message):
    with pytest.raises(InputError, match=message):
        sidelight.probe(result, model.format(folder) if isinstance(model, str) else model)


def test_images_that_have_moved_are_an_error_and_the_result_is_never_replaced(
    folder, run, tmp_path
):
    shutil.copytree(folder / "photos", tmp_path / "photos")
    sidelight.diff(tmp_path / "photos", cues="classic").save(tmp_path / "result")
    shutil.rmtree(tmp_path / "photos")
    command = "probe", tmp_path / "result", "--model", f"{folder / 'model.py'}:blue", "--out"
    status, _, error = run(*command, tmp_path / "out")
    assert status == 2 and "run `match`" in error
    status, _, error = run(*command, tmp_path / "result")
    assert status == 2 and "would replace the result" in error
