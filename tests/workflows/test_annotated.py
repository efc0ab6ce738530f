"""Annotations as evidence, from a source to a result."""

import json

import numpy as np
import polars as pl
import pytest
from PIL import Image
from pycocotools.coco import COCO

import sidelight
from sidelight.collection import read_collection
from sidelight.exceptions import InputError

COUNT = 160
SIDES = ["ab"[number % 2] for number in range(COUNT)]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Unrelated pictures. In "b" the top left is redder, and in all the top right is bluer."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for number, side in enumerate(SIDES):
        coarse = Image.fromarray(rng.integers(0, 128, (6, 6, 3), np.uint8))
        pixels = np.array(coarse.resize((50, 50), Image.Resampling.BICUBIC))
        pixels[:16, :16, 0] += 100 * (side == "b")
        pixels[:16, 34:, 2] += 100
        Image.fromarray(pixels).save(folder / f"{rng.integers(1e9)}x{number}.png")
    return sorted(folder.iterdir(), key=lambda path: int(path.stem.partition("x")[2]))


def table(photos, objects):
    """`objects(side, rng)` gives an image's classes, each with its left, top and side."""
    rng, rows = np.random.default_rng(1), []
    for photo, side in zip(photos, SIDES, strict=True):
        boxes = [(name, x, y, x + size, y + size) for name, x, y, size in objects(side, rng)]
        rows += [(str(photo), side, *box) for box in boxes or [(None,) * 5]]
    columns = ["path", "side", "class", "xmin", "ymin", "xmax", "ymax"]
    return pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)


def anywhere(rng, name, size=None):
    return name, *rng.uniform(0, 20, 2), size or rng.uniform(8, 20)


def about_classes(source, by="side"):
    result = sidelight.diff(source, by, cues="aspect", unit="path")
    return result, [p for p in result.patterns if p.nature == "annotation"]


def test_presence_is_one_finding_with_no_echo_in_size_or_position(photos):
    def objects(side, rng):
        people = [anywhere(rng, "person")] * (rng.random() < (0.1, 0.9)[side == "b"])
        return people + [anywhere(rng, "car")] * (rng.random() < 0.5)

    source = table(photos, objects)
    result, (found,) = about_classes(source)
    assert (found.description, found.group, found.significant) == (
        "annotated with “person”",
        "b",
        True,
    )
    counts = dict(source.filter(pl.col("class") == "person").group_by("side").len().rows())
    assert found.counts == counts and sum(group.images for group in result.groups) == COUNT
    shares = f"“person” {counts['a'] / 80:.1%} in “a” and {counts['b'] / 80:.1%} in “b”"
    assert any(shares in note for note in result.comparison.notes)


@pytest.mark.parametrize(
    ("in_b", "words"),
    [
        (lambda rng: [anywhere(rng, "car", rng.uniform(2, 5))], "“car”"),
        (lambda rng: [("car", 30, *anywhere(rng, "")[2:])], "of the way from the left"),
        (lambda rng: [anywhere(rng, "car", rng.uniform(4.6, 11.5))] * 3, "“car” annotated 3 times"),
    ],
)
def test_size_position_and_count_where_presence_is_the_same(photos, in_b, words):
    def objects(side, rng):
        return (in_b(rng) if side == "b" else [anywhere(rng, "car")]) * (rng.random() < 0.6)

    (leader,) = [p for p in about_classes(table(photos, objects))[1] if not p.parent]
    assert words in leader.description and "with" not in leader.description and leader.significant


def test_a_group_without_annotations_is_no_finding(photos):
    boxes = table(photos, lambda side, rng: [anywhere(rng, "car")]).filter(side="a")
    result, found = about_classes({"a": boxes, "b": photos[1::2]}, None)
    assert not found and "most images of “b” have none" in str(result.comparison.notes)


def test_groups_that_are_the_classes_differ_only_in_their_objects(photos):
    source = table(photos, lambda side, rng: [anywhere(rng, side, 5 if side == "a" else None)])
    found = about_classes(source, "class")[1]
    assert found and all("“object”" in pattern.description for pattern in found)


def test_the_pixels_are_searched_as_without_annotations(photos):
    source = table(photos, lambda side, rng: [("car", 20, 20, 9)])
    results = (sidelight.diff(one, "side", cues="histogram") for one in (source, source[:, :2]))
    boxed, plain = (result.matches for result in results)
    assert len(plain) and boxed.equals(plain)


def test_how_a_class_looks(photos, tmp_path):
    source = table(photos, lambda *_: [("car", 0, 0, 16), ("bus", 34, 0, 16)])
    cars, buses = (
        sidelight.diff(source, "side", objects=name, cues="histogram") for name in ("car", "bus")
    )
    assert (cars.verdict, buses.verdict) == ("different", "no difference")
    assert cars.matches["x1"].max() == 16
    assert sidelight.match(cars, source).matches["x1"].max() == 16
    both = sidelight.diff(source, "class", cues="histogram")
    assert [(group.name, group.images) for group in both.groups] == [("bus", 160), ("car", 160)]
    assert both.verdict == "different" and not both.comparison.leaks
    assert {pattern.cue for pattern in both.patterns} == {"histogram"}


def test_match_finds_a_class_again_or_says_that_it_cannot(photos, tmp_path):
    source = table(photos, lambda side, rng: [anywhere(rng, "person")] * (side == "b"))
    result, (found,) = about_classes(source)
    assert sidelight.match(result, source).pattern(found.id).counts == {"a": 0, "b": 80}
    bare = sidelight.match(result, photos[:20])
    assert not bare.patterns and f"{found.id} could not" in bare.save(tmp_path).read_text("utf-8")
    assert not found.score(photos[:3])["present"].any()


@pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
def test_an_export_keeps_its_masks_after_loading_and_is_a_source(photos, tmp_path):
    result = sidelight.diff(photos[:60], SIDES[:60], cues="histogram")
    result.save(tmp_path / "out")
    sidelight.load(tmp_path / "out").write_coco(tmp_path / "matches.json")
    coco = COCO(tmp_path / "matches.json")
    masked = [row for row in range(len(result.matches)) if result.mask_of(row) is not None]
    assert not all(result.mask_of(row).all() for row in masked)
    for row in masked[::5]:
        assert np.array_equal(coco.annToMask(coco.anns[row + 1]), result.mask_of(row))
    items = read_collection(tmp_path / "matches.json").items
    listed = [(item.path, shape.label) for item in items for shape in item.annotations.shapes]
    assert sorted(listed) == sorted(result.matches.select("path", "pattern").rows())


def test_survey_lists_the_classes_and_carries_the_path(photos, tmp_path):
    source = table(photos, lambda side, rng: [anywhere(rng, "person")] * (side == "b"))
    source.rename({"path": "where"}).write_csv(tmp_path / "t.csv")
    survey = sidelight.survey(tmp_path / "t.csv", path="where", cues="aspect")
    assert "person (80)" in json.dumps(survey.notes) and "--path where" in survey.command


def test_a_continuous_key_is_refused_with_its_bins(photos):
    source = {"path": photos, "loss": np.linspace(0, 3, COUNT).round(1)}
    with pytest.raises(InputError, match=r"'loss' is a number with 31 values.* 'loss:4'"):
        sidelight.diff(source, "loss", cues="aspect")
