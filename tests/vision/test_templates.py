import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.marks import plant
from benchmarks.planting import on_mark
from sidelight.vision.templates import Matcher, learn_mark


def clutter(seed):
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(40, 190, (24, 32, 3), np.uint8))
    return coarse.resize((320, 240), Image.Resampling.BICUBIC)


def marked(kind, seeds):
    photos, boxes = zip(
        *(plant(kind, clutter(s), 1, np.random.default_rng(s)) for s in seeds), strict=True
    )
    return list(map(np.asarray, photos)), np.array(boxes)


@pytest.mark.parametrize("kind", ["watermark", "date_stamp", "logo"])
def test_a_mark_is_learnt_from_rough_boxes_and_found_in_other_pictures(kind):
    pictures, boxes = marked(kind, range(12))
    rough = boxes + np.tile(np.random.default_rng(0).uniform(-0.04, 0.04, (12, 2)), 2)
    plain = [np.asarray(clutter(seed)) for seed in range(100, 124)]
    mark = learn_mark(pictures, rough, plain[:12])
    matcher = Matcher(mark.detail, mark.sizes)
    fresh, places = marked(kind, range(20, 30))
    scores, found = zip(*map(matcher.find, fresh), strict=True)
    assert min(scores) > max(matcher.find(picture)[0] for picture in plain[12:])
    assert all(map(on_mark, found, places))


def test_a_faint_mark_on_calm_ground_outscores_busy_pictures_without_it():
    pictures, boxes = marked("watermark", range(12))
    mark = learn_mark(pictures, boxes, [np.asarray(clutter(seed)) for seed in range(100, 112)])
    matcher, rng = Matcher(mark.detail, mark.sizes), np.random.default_rng(0)
    faint = plant("watermark", Image.new("RGB", (320, 240), (242,) * 3), 1, rng)[0]
    busy = rng.integers(0, 256, (5, 120, 160, 1), np.uint8).repeat(3, axis=3)
    assert matcher.find(np.asarray(faint))[0] > max(matcher.find(one)[0] for one in busy)


def test_what_every_picture_has_is_no_part_of_the_mark():
    def form(dot):
        page = Image.new("RGB", (256, 256), "white")
        draw = ImageDraw.Draw(page)
        for y in range(10, 256, 30):
            draw.line((0, y, 256, y), "black", 2)
        if dot:
            draw.ellipse((120, 110, 130, 120), "red")
        return np.asarray(page)

    boxes = np.tile([0.45, 0.4, 0.53, 0.5], (6, 1))
    mark = learn_mark([form(True)] * 6, boxes, [form(False)] * 6)
    assert max(mark.detail.shape[:2]) < 30
    assert learn_mark([form(False)] * 6, boxes, [form(False)] * 6) is None
