import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage import data

from sidelight.exceptions import UnreadableError
from sidelight.picture import Picture
from sidelight.vision import describe
from sidelight.vision.backbone.base import Backbone, Layers, patch_grid
from sidelight.vision.describe import Describer
from sidelight.vision.regions.masks import region_mask
from sidelight.vision.settings import VisionSettings


class ColourBackbone(Backbone):
    """Each patch's features are its colour and, as with attention, something of all the others."""

    key = "colours"

    def layers(self, pixels, tokens=256):
        rows, columns = patch_grid(*pixels.shape[:2], tokens)
        grid = cv2.resize(pixels.astype("f4"), (columns, rows), interpolation=cv2.INTER_AREA)
        grid = np.dstack([grid, np.full((rows, columns), pixels.std(), "f4")])
        return Layers(grid.mean(axis=(0, 1)), grid, (grid, grid))


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    monkeypatch.setattr(describe, "load_backbone", lambda *_: ColourBackbone())


def describer(**settings):
    return Describer(VisionSettings.parse(**settings))


def picture(pixels, regions=None):
    return Picture(pixels, pixels.shape[1], pixels.shape[0], regions=regions)


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def test_record_has_the_usual_sizes_and_is_compact():
    record = describer(cues="classic")(Picture(data.coffee(), 6000, 4000))
    sizes = {
        "histogram": 166,
        "correlogram": 166,
        "moments": 81,
        "wavelet": 12,
        "tamura": 3,
        "edges": 73,
    }
    for name, size in sizes.items():
        assert record[f"cue.{name}"].shape == (40, size)
    assert record["cue.aspect"].shape == (1, 2)
    assert record["size"].tolist() == [6000, 4000]
    assert sum(array.nbytes for array in record.values()) < 60_000


@pytest.mark.parametrize("detail", ["normal", "fine"])
def test_boxes_and_areas_are_those_of_the_masks(detail):
    record = describer(detail=detail)(picture(data.coffee()))
    assert len(np.unique(record["cue.moments"], axis=0)) == {"normal": 40, "fine": 96}[detail]
    for index, (box, area) in enumerate(zip(record["boxes"], record["areas"], strict=True)):
        mask = region_mask(record, index)
        y, x = np.nonzero(mask)
        corners = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])
        assert box == pytest.approx(corners / (mask.shape[::-1] * 2))
        assert area == pytest.approx(mask.mean())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(16, 16), (9, 11), (1, 640), (640, 3), (40, 640), (300, 200)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)], ids=["black", "white", "noise"])
def test_any_image_gives_the_same_shapes(shape, levels):
    pixels = np.random.default_rng(0).integers(*levels, (*shape, 3), np.uint8)
    pixels.flags.writeable = False
    record, usual = describer()(picture(pixels)), describer()(picture(data.coffee()[:64, :64]))
    for name, values in record.items():
        assert np.isfinite(values).all()
        assert name.startswith("mask.") or values.shape == usual[name].shape
    assert record["areas"].min() > 0
    assert record["areas"][0] == 1


@pytest.mark.parametrize("box", [(0, 0.9, 1, 1), (0.31, 0.42, 0.57, 0.66), (0, 0.45, 1, 0.55)])
def test_an_ignored_area_changes_nothing_and_is_in_no_region(box):
    clean, marked = data.coffee(), data.coffee()
    x0, y0, x1, y1 = np.rint(np.multiply(box, (600, 400, 600, 400))).astype(int)
    marked[y0:y1, x0:x1] = np.random.default_rng(0).integers(256, size=(y1 - y0, x1 - x0, 3))
    record = describer(ignore=box)(picture(marked))
    assert_same(record, describer(ignore=box)(picture(clean)))

    covered = np.any([region_mask(record, index) for index in range(40)], axis=0)
    x0, y0, x1, y1 = np.rint(np.multiply(box, covered.shape[::-1] * 2)).astype(int)
    assert not covered[y0:y1, x0:x1].any()
    assert covered.mean() == pytest.approx(1 - (x1 - x0) * (y1 - y0) / covered.size, abs=0.015)


def test_an_ignored_area_does_not_hide_blur_or_look_like_a_bar():
    blurred = picture(cv2.GaussianBlur(data.coffee(), (0, 0), 2))
    whole, part = describer()(blurred), describer(ignore="0,0.9,1,1")(blurred)
    assert part["cue.sharpness"] == pytest.approx(whole["cue.sharpness"], abs=0.1)
    assert not part["cue.borders"][0, :3].any()


def test_own_masks_are_the_regions_even_if_they_overlap():
    masks = np.random.default_rng(0).random((12, 100, 120)) < 0.4
    record = describer()(picture(data.coffee()[:100, :120], masks))
    for index in range(40):
        np.testing.assert_array_equal(region_mask(record, index), masks[index % 12])


def test_a_thin_own_mask_survives_shrinking_and_holds_the_spots():
    masks = np.zeros((1, 400, 600), bool)
    masks[0, 200, 100:300] = True
    record = describer()(picture(data.coffee(), masks))
    assert record["boxes"][0] == pytest.approx([1 / 6, 0.5, 0.5, 0.5], abs=0.01)
    assert np.abs(record["spot_boxes"][:, 1::2] - 0.5).max() < 0.1


def test_own_masks_that_cannot_be_used_are_named():
    pixels = data.coffee()[:50, :50]
    with pytest.raises(UnreadableError, match=r"41 masks or boxes.*fine"):
        describer()(picture(pixels, np.ones((41, 50, 50), bool)))
    with pytest.raises(UnreadableError, match="empty"):
        describer()(picture(pixels, np.zeros((2, 50, 50), bool)))


def test_deep_cue_is_the_area_weighted_mean_of_the_patches():
    pixels = data.astronaut()[::2, ::2]
    record = describer(cues="deep")(picture(pixels))
    per_pixel = ColourBackbone().patches(pixels).repeat(16, axis=0).repeat(16, axis=1)
    for index, vector in enumerate(record["cue.deep"]):
        mean = per_pixel[region_mask(record, index)].mean(axis=0, dtype=float)
        assert vector == pytest.approx(127 * mean / np.linalg.norm(mean), abs=0.51)


def test_threads_and_pickling_change_nothing():
    pictures = [picture(data.coffee()[start:]) for start in range(0, 200, 25)]
    with ThreadPoolExecutor(4) as pool:
        records = list(pool.map(pickle.loads(pickle.dumps(describer(cues="classic"))), pictures))
    for one, record in zip(pictures, records, strict=True):
        assert_same(record, describer(cues="classic")(one))


def test_key_follows_whatever_changes_the_record():
    choices = [
        {},
        {"cues": "classic"},
        {"cues": "deep"},
        {"detail": "fine"},
        {"ignore": "0,0,1,.1"},
    ]
    assert len({describer(**choice).key for choice in choices}) == len(choices)
    assert describer(cues="edges,tamura").key == describer(cues="tamura,edges").key
