import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from sidelight.exceptions import InputError
from sidelight.picture import Picture
from sidelight.vision import cues
from sidelight.vision.cues import register_cue
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

MANUAL = (Path(__file__).parents[2] / "docs" / "cues.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def private_registry(monkeypatch):
    monkeypatch.setattr(cues, "_cues", dict(cues._cues))


def describe(names):
    pixels = np.full((64, 64, 3), 255, np.uint8)
    pixels[:, 16:] = (0, 255, 0)
    return Describer(VisionSettings.parse(names))(Picture(pixels, 64, 64))


def key_of(source, **options):
    module = {"__name__": "script", "partial": partial}
    exec(source, module)
    register_cue("mine", module["cue"], **options)
    return Describer(VisionSettings.parse("mine")).key


def test_the_documented_examples():
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), {})
    record = describe("edges,greenness,glare")
    assert record["cue.greenness"].shape == (40, 1)
    assert record["cue.greenness"][0, 0] == 1.5
    assert np.ptp(record["cue.greenness"]) == 2
    assert record["cue.glare"].tolist() == [[0.25]]


def test_the_manual_lists_every_cue():
    assert [name for name in VisionSettings().cues if f"| `{name}` |" not in MANUAL] == []


@pytest.mark.parametrize(
    "source",
    [
        "def cue(scene): return scene.pixels > {}",
        "LIMIT = {}\ndef cue(scene): return [pixel > LIMIT for pixel in scene.pixels]",
        "def helper(x): return x > {}\ndef cue(scene): return helper(scene.pixels)",
        "import numba\n@numba.njit\ndef over(x): return x > {}\ncue = lambda s: over(s.pixels)",
        "def cue(scene, limit={}): return scene.pixels > limit",
        "cue = (lambda limit: lambda scene: scene.pixels > limit)({})",
        "cue = partial(lambda scene, limit: scene.pixels > limit, limit={})",
        "class Cue:\n def __call__(self, scene): return self.limit\ncue = Cue()\ncue.limit = {}",
    ],
)
def test_an_edit_changes_the_cache_key_and_nothing_else_does(source):
    key = key_of(source.format(1))
    assert key_of("# A comment.\n" + source.format(1)) == key
    assert key_of(source.format(2)) != key
    assert key_of(source.format(1), version=2) != key


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda scene: np.zeros((3, 2)), "a row for each region"),
        (lambda scene: None, "a row for each region"),
        (lambda scene: np.full(len(scene.regions), np.nan), "NaN"),
        (lambda scene: np.full(len(scene.regions), 1e6), "scale it"),
    ],
)
def test_bad_values_name_the_cue(compute, message):
    register_cue("mine", compute)
    with pytest.raises(InputError, match=f"'mine'.*{message}"):
        describe("mine")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("deep", {}, "built in"),
        ("classic", {}, "built in"),
        ("a,b", {}, "lower-case"),
        ("mine", {"scope": "frame"}, "'region' or 'image'"),
        ("mine", {"scope": "image"}, "needs measures"),
    ],
)
def test_bad_registrations_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        register_cue(name, len, **options)
