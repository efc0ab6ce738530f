import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sidelight.vision.retouching import elsewhere, erase, region, scrambled, shifted, transplant

BOX = np.array([0.7, 0.1, 0.9, 0.3])


def with_dot(height, width):
    pixels = np.full((height, width, 3), 40, np.uint8)
    centre = round(0.8 * width), round(0.2 * height)
    return cv2.circle(pixels, centre, min(height, width) // 16, (255, 0, 0), -1)


def test_a_transplanted_mark_keeps_its_shape_and_its_place_in_another_frame():
    pixels = transplant(np.zeros((120, 240, 3), np.uint8), with_dot(400, 300), region(BOX, None))
    x, y, width, height = cv2.boundingRect((pixels[..., 0] > 200).view(np.uint8))
    assert abs(width - height) <= 1 and width > 15
    assert abs(x + width / 2 - 192) < 3 and abs(y + height / 2 - 24) < 3
    assert not pixels[60:].any()


def test_erasing_leaves_nothing_of_a_mark_at_any_size():
    for side in (40, 1500):
        assert abs(erase(with_dot(side, side), region(BOX, None)).astype(int) - 40).max() < 12


@given(st.floats(0, 0.8), st.floats(0, 0.8), st.floats(0.01, 0.12))
def test_the_placebo_is_as_large_as_the_region_and_clear_of_it(x, y, side):
    mask = region(np.array([x, y, x + side, y + side]), None)
    other = shifted(mask, elsewhere(mask))
    assert other.sum() == mask.sum() and not (other & mask).any()


def test_a_backdrop_leaves_no_room_for_a_placebo():
    assert elsewhere(region(np.array([0, 0, 1, 0.6]), None)) is None


def test_a_scrambled_change_is_as_large_and_goes_no_way():
    pixels = np.full((64, 96, 3), 100, np.uint8)
    change = scrambled(pixels, pixels + 30, np.random.default_rng(0)).astype(int) - 100
    assert (abs(change) == 30).all() and abs(change.mean()) < 6
