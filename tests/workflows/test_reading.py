"""What `diff` and `match` make of the way that images are stored and listed."""

import numpy as np
import polars as pl
import pytest
from PIL import Image

import sidelight
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import prepare
from sidelight.features.extraction import open_collection
from sidelight.vision.settings import VisionSettings

CUES = "exposure,histogram"


def scene(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6), np.uint8)
    return np.array(Image.fromarray(coarse).resize((64, 64), Image.Resampling.BICUBIC))


def write(root, **groups):
    """For each group, 12 images made from scenes of its own by a function; None for empty files."""
    for number, (name, make) in enumerate(groups.items()):
        (root / name).mkdir(parents=True)
        for index in range(12):
            path = root / name / f"{index}.tif"
            if make is None:
                path.touch()
            else:
                Image.fromarray(make(scene(100 * number + index))).save(path)
    return root


def test_a_brighter_float_group_is_found_and_match_keeps_the_range(tmp_path):
    old = write(tmp_path / "old", a=lambda s: s * np.float32(3), b=lambda s: s * np.float32(30))
    result = sidelight.diff(old, cues=CUES)
    assert result.comparison.verdict == "different"
    assert result.summary()["settings"]["pixel_range"] == {"float": [0, 8191]}
    assert "0 to 8191" in result.comparison.notes[0]
    result.save(tmp_path / "result")
    new = write(tmp_path / "new", c=lambda s: s * np.float32(3))
    matched = sidelight.match(tmp_path / "result", new)
    assert matched.summary()["settings"]["pixel_range"] == {"float": [0, 8191]}


def test_groups_that_were_converted_differently_are_noted_first(tmp_path):
    root = write(tmp_path / "data", a=lambda s: s, b=lambda s: s * np.uint16(257))
    comparison = sidelight.diff(root, cues=CUES).comparison
    assert comparison.verdict == "no difference"
    assert "16-bit in 100% of “b” and 0% of “a”" in comparison.notes[0]


@pytest.mark.parametrize("others", [{}, {"c": lambda s: s // 4}])
def test_a_group_with_no_readable_image_stays(tmp_path, others):
    root = write(tmp_path / "data", a=None, b=lambda s: s, **others)
    result = sidelight.diff(root, cues=CUES)
    groups = [(group.name, group.images, group.skipped) for group in result.comparison.groups]
    assert groups[:2] == [("a", 0, 12), ("b", 12, 0)]
    result.save(tmp_path / "result", csv=True)
    assert sidelight.load(tmp_path / "result").comparison.groups == result.comparison.groups
    sidelight.match(result, root).save(tmp_path / "matched")


def test_unreadable_files_have_the_codes_of_the_readable(tmp_path):
    write(tmp_path, a=lambda s: s, b=None)
    table = pl.DataFrame(
        {
            "path": [
                str(tmp_path / name) for name in ("b/0.tif", "a/0.tif", "a/1.tif", "gone.png")
            ],
            "label": ["y", "x", "x", "x"],
            "patient": ["p", "q", "p", "q"],
            "site": ["s", "s", "t", "t"],
        }
    )
    collection = open_collection(table, Runtime())
    settings = VisionSettings.parse(CUES)
    dataset = prepare(
        collection, collection.grouping(), settings, Runtime(), unit="patient", control="site"
    )
    lost = dataset.unreadable
    assert lost.reasons == ["the file does not exist", "the file is empty"]
    assert [dataset.names[code] for code in lost.groups] == ["x", "y"]
    assert lost.unit_keys.tolist() == dataset.unit_keys.tolist()
    assert lost.controls.tolist() == dataset.controls.tolist()[::-1]


@pytest.mark.parametrize("column", ["path", "image"])
def test_the_order_of_rows_changes_nothing(tmp_path, column):
    root = write(tmp_path / "data", a=lambda s: s, b=lambda s: s // 2 + 20)
    paths = sorted(root.rglob("*.tif"))

    def outcome(order):
        cells = [paths[i] if column == "path" else paths[i].read_bytes() for i in order]
        result = sidelight.diff({column: cells}, [paths[i].parent.name for i in order], cues=CUES)
        return result.patterns

    assert outcome(range(24)) == outcome(np.random.default_rng(0).permutation(24)) != ()


def test_values_that_differ_in_case_get_a_hint():
    images = [scene(seed) for seed in range(6)]
    result = sidelight.diff(images, ["meadow", "MEADOW", "wood"] * 2, cues=CUES, progress=None)
    assert "“MEADOW” and “meadow”" in result.comparison.notes[0]


@pytest.mark.parametrize("seed", [-1, None, 0.5])
@pytest.mark.parametrize("function", ["diff", "train", "survey"])
def test_a_bad_seed_is_refused(function, seed):
    with pytest.raises(InputError, match="seed must be"):
        getattr(sidelight, function)("anywhere", seed=seed)
