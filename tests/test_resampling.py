import cv2
import numpy as np
import pytest
from PIL import Image

from sidelight.resampling import bicubic, by_area

SIZES = [(157, 101), (40, 33), (159, 7), (1, 1)]


@pytest.fixture(params=[(), (3,)], ids=["grey", "colour"])
def pixels(request):
    return np.random.default_rng(0).integers(0, 256, (107, 159, *request.param), np.uint8)


def assert_equal_but_for_rounding(found, expected):
    assert found.shape == expected.shape and found.dtype == np.uint8
    errors = np.abs(found.astype(int) - expected)
    assert errors.max() <= 1 and errors.mean() < 0.01


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("box", [(0, 0, 159, 107), (0.25, 0.5, 158.75, 107)])
def test_bicubic_is_pillows(pixels, size, box):
    cubic, (x0, y0, x1, y1) = Image.Resampling.BICUBIC, box
    narrow = Image.fromarray(pixels).resize((size[0], 107), cubic, (x0, 0, x1, 107))
    expected = narrow.resize(size, cubic, (0, y0, size[0], y1))
    assert_equal_but_for_rounding(bicubic(pixels, size, box), np.asarray(expected))


@pytest.mark.parametrize("size", [*SIZES, (200, 50)])
def test_by_area_is_opencvs(pixels, size):
    expected = cv2.resize(pixels[:, ::-1], size, interpolation=cv2.INTER_AREA)
    assert_equal_but_for_rounding(by_area(pixels[:, ::-1], size), expected)
    assert pixels.flags.writeable
