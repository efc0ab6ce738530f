import cv2
import numpy as np
import pytest
from PIL import Image

from sidelight.collection import Item
from sidelight.execution.runtime import Runtime
from sidelight.report.thumbnails import open_thumbnail
from sidelight.results import examples
from sidelight.results.examples import ExampleRequest, example_budget, make_examples


def request(path, pattern="p", **options):
    return ExampleRequest(pattern, "member", Item(str(path)), "g", 1.0, **options)


def saved(path, pixels):
    Image.fromarray(pixels).save(path, compress_level=1)
    return path


def pixels_of(thumbnail):
    return np.asarray(open_thumbnail(thumbnail)).astype(float)


def test_a_tiny_mark_in_a_corner_is_shown_large_and_in_place(tmp_path):
    pixels = np.zeros((1200, 1600, 3), np.uint8)
    pixels[1140:1188, 1520:1584] = 255
    box = (0.95, 0.95, 0.99, 0.99)
    (example,) = make_examples([request(saved(tmp_path / "a.png", pixels), box=box)], Runtime())

    crop = pixels_of(example.crop)[..., 0]
    assert crop.shape[0] == crop.shape[1] >= 128
    rows, columns = np.nonzero(crop > 127)
    found = np.array([[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]]) / len(crop)
    start, end = np.reshape(example.window, (2, 2))
    assert (start + found * (end - start)).ravel() == pytest.approx(box, abs=0.002)
    assert np.ptp(columns) > len(crop) / 3


def test_the_outline_follows_the_mask_and_its_hole(tmp_path):
    mask = np.zeros((60, 90), np.uint8)
    cv2.circle(mask, (55, 30), 20, 1, thickness=12)
    path = saved(tmp_path / "a.png", np.zeros((60, 90, 3), np.uint8))
    (example,) = make_examples([request(path, box=(0.3, 0, 0.9, 1), mask=mask > 0)], Runtime())

    parts = [
        np.array(p[1:].split(), np.int32).reshape(-1, 2) for p in example.outline.split("Z")[:-1]
    ]
    drawn = cv2.fillPoly(np.zeros((1000, 1000), np.uint8), parts, 1)
    wanted = cv2.resize(mask, (1000, 1000), interpolation=cv2.INTER_NEAREST_EXACT)
    assert (drawn & wanted).sum() / (drawn | wanted).sum() > 0.9


def test_blur_survives_in_the_picture(tmp_path):
    sharp = np.full((512, 768, 3), 128, np.uint8)
    sharp[300:, 500:] = np.random.default_rng(0).integers(256, size=(212, 268, 1))
    paths = [
        saved(tmp_path / "sharp.png", sharp),
        saved(tmp_path / "soft.png", cv2.GaussianBlur(sharp, (0, 0), 1)),
    ]
    made = make_examples([request(path, carrier="sharpness") for path in paths], Runtime())
    crisp, soft = (np.abs(np.diff(pixels_of(one.crop), axis=0)).mean() for one in made)
    assert crisp > 6 * soft
    assert made[1].window[0] > 0.6


def test_a_border_is_not_cropped_away(tmp_path):
    pixels = np.pad(np.full((100, 260, 3), 255, np.uint8), [(0, 0), (20, 20), (0, 0)])
    (example,) = make_examples([request(saved(tmp_path / "a.png", pixels))], Runtime())
    assert (example.window, example.outline) == ((0, 0, 1, 1), "")
    assert pixels_of(example.crop)[:, [0, -1]].max() < 20


@pytest.mark.parametrize("shape", [(16, 16), (16, 6000), (6000, 16)])
def test_slivers_of_images_and_regions_have_pictures(tmp_path, shape):
    path = saved(tmp_path / "a.png", np.zeros((*shape, 3), np.uint8))
    requests = [
        request(path, box=(1, 1, 1, 1), mask=np.eye(1, 300, dtype=bool)),
        request(path, carrier="noise"),
    ]
    assert [pixels_of(one.crop).max() for one in make_examples(requests, Runtime())] == [0, 0]


def test_each_image_is_decoded_once_and_order_is_kept(tmp_path, monkeypatch):
    a, b = (saved(tmp_path / f"{name}.png", np.zeros((32, 32, 3), np.uint8)) for name in "ab")
    decoded, read_picture = [], examples.read_picture
    monkeypatch.setattr(
        examples, "read_picture", lambda *call: decoded.append(call) or read_picture(*call)
    )
    paths = [a, b, tmp_path / "gone.png", a]
    made = make_examples([request(p, str(i)) for i, p in enumerate(paths)], Runtime(jobs=2))
    assert [(one.pattern, one.path) for one in made] == [
        ("0", str(a)),
        ("1", str(b)),
        ("3", str(a)),
    ]
    assert len(decoded) == 3


def test_the_best_patterns_keep_their_pictures_among_many():
    assert example_budget(300, rank=0) == example_budget(5) == (12, 6)
    assert example_budget(300) == (3, 1)
