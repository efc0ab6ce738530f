"""Each whole-image measure moves when it should, and not when a photo is merely saved again."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter
from skimage import data

from benchmarks.alterations import ALTERATIONS, COLUMNS, measures, saved
from sidelight.vision.cues import WHOLE_IMAGE, cast, saturation
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

DESCRIBER = Describer(VisionSettings.parse(WHOLE_IMAGE))
PHOTOS = [Image.fromarray(photo) for photo in (data.astronaut(), data.coffee())]
STEPS = np.array([measure.resolution for _, measure in COLUMNS])


def towards(words, image):
    """How far, in steps, the image lies towards the tail that has these words."""
    values = measures(DESCRIBER, image) / STEPS
    (value,) = [
        value if words == measure.high else -value
        for value, (_, measure) in zip(values, COLUMNS, strict=True)
        if words in (measure.low, measure.high)
    ]
    return value


@pytest.mark.parametrize(
    ("alteration", "words"),
    [
        ("blur, σ 1 to 2.5", "blurred"),
        ("motion blur, 5 to 11 px", "blurred in one direction"),
        ("shrunk 2 to 4 times and enlarged", "blurred"),
        ("the same, by repeating pixels", "pixelated"),
        ("JPEG quality 10 to 35", "heavily compressed"),
        ("noise, σ 6 to 15", "noisy"),
        ("border, 2 to 5%", "framed by a border"),
        ("letterbox, 5 to 15%", "letterboxed"),
        ("vignette, 50 to 80%", "dark at the corners"),
        ("warm cast, 10 to 25%", "with a warm cast"),
        ("cool cast", "with a cool cast"),
        ("magenta cast", "with a magenta cast"),
        ("darkened to 50 to 70%", "dim, with no true white"),
        ("contrast at 50 to 70%", "washed out, with no true black"),
        ("greyscale", "grey or faded in colour"),
        ("greyscale", "monochrome or tinted"),
        ("half the size", "small (longer side)"),
        ("stretched by a quarter", "wide"),
    ],
)
def test_an_alteration_moves_its_measure(alteration, words):
    for photo in PHOTOS:
        altered = saved(ALTERATIONS[alteration](photo, np.random.default_rng(0)), "JPEG", 90)
        assert towards(words, altered) - towards(words, photo) > 1.5


@pytest.mark.parametrize(
    ("words", "quality"), [("blurred in most parts", 95), ("blurred at a coarse scale", 12)]
)
def test_blur_shows_under_a_sharp_mark(words, quality):
    for photo in PHOTOS:
        both = [photo.copy(), photo.filter(ImageFilter.GaussianBlur(2))]
        for image in both:
            image.paste(Image.fromarray(data.checkerboard()[:50, :50]), (40, 40))
        sharp, blurred = (towards(words, saved(image, "JPEG", quality)) for image in both)
        assert blurred - sharp > 2


@pytest.mark.parametrize("how", [("JPEG", 90), ("JPEG", 98), ("WEBP", 90)])
def test_saving_at_a_good_quality_moves_nothing_by_a_step(how):
    for photo in PHOTOS:
        shift = measures(DESCRIBER, saved(photo, *how)) - measures(DESCRIBER, photo)
        assert np.abs(shift / STEPS).max() < 1


@pytest.mark.parametrize("quality", [10, 20, 35, 50])
def test_quantisation_step_is_read_after_a_crop_and_a_turn(quality):
    file = io.BytesIO()
    PHOTOS[1].save(file, "JPEG", quality=quality)
    jpeg = Image.open(file)
    step = np.median(np.take(jpeg.quantization[0], [1, 8, 9, 2, 16]))
    turned = jpeg.crop((3, 5, 590, 397)).transpose(Image.Transpose.ROTATE_90)
    assert 8 * 2 ** (towards("heavily compressed", turned) / 2) == pytest.approx(step, rel=0.08)


def test_seams_show_in_a_poor_jpeg_only():
    assert towards("blocky", saved(PHOTOS[1], "JPEG", 10)) > 2
    assert towards("blocky", saved(PHOTOS[1], "JPEG", 85)) == 0


def test_compression_shows_in_a_photo_too_large_to_be_read_whole():
    large = PHOTOS[1].resize((1800, 1200))
    assert towards("heavily compressed", saved(large, "JPEG", 25)) > 2
    assert towards("heavily compressed", saved(large, "JPEG", 85)) == 0


def test_a_drawing_on_a_plain_backdrop_is_neither_compressed_nor_framed():
    pixels = np.full((240, 320, 3), 255, np.uint8)
    cv2.circle(pixels, (160, 120), 90, (200, 40, 40), -1)
    cv2.rectangle(pixels, (130, 90), (190, 150), (20, 20, 90), -1)
    for words in ("heavily compressed", "framed by a border", "letterboxed", "noisy"):
        assert towards(words, Image.fromarray(pixels)) == 0


def test_a_lone_bar_is_measured_and_is_no_frame():
    pixels = data.coffee()
    pixels[-40:] = (20, 60, 160)
    image = Image.fromarray(pixels)
    assert towards("with a bar along one side", image) * 0.008 == pytest.approx(0.1, abs=0.01)
    assert towards("framed by a border", image) == towards("letterboxed", image) == 0


def test_sepia_is_as_monochrome_as_grey():
    sepia = np.asarray(PHOTOS[0].convert("L"))[..., None] * np.array([1, 0.85, 0.6])
    assert towards("monochrome or tinted", Image.fromarray(sepia.astype(np.uint8))) == 0


@pytest.mark.parametrize("greys", [[7], [0, 255], [0, 254, 255], range(256)])
def test_the_variety_of_hues_is_a_least_squares_residual(greys):
    rng = np.random.default_rng(0)
    planes = np.column_stack([rng.choice(greys, 3000), rng.integers(0, 256, (3000, 2))])
    basis = np.vander(planes[:, 0] / 128 - 1, 3)
    residual = planes[:, 1:] - basis @ np.linalg.lstsq(basis, planes[:, 1:])[0]
    found = saturation._unexplained(planes.astype(np.uint8), np.zeros((5, 5)))
    assert found == pytest.approx(np.sqrt(np.mean(residual**2)))


def test_the_commonest_hue_is_that_of_most_of_the_weight():
    gains = np.array([[0.25, -0.125, 3], [0, 0, 0], [-0.125, 0.25, 0]])  # the last is out of reach
    colours, weights = np.exp(gains, dtype="f4"), np.array([10, 1, 100], "f4")
    found = cast._commonest_hue(colours, weights, blur=0.02, spread=100)
    assert found == pytest.approx(gains[:, 0], abs=1e-3)
