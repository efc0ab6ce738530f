"""One range for a run, and TIFF files of every layout."""

import numpy as np
import pytest
import tifffile

from sidelight.collection import Reading, content_key, read_picture
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import open_collection

GEOGRAPHIC = [(33550, "d", 3, (1.0, 1.0, 0.0))]


@pytest.fixture
def read(tmp_path):
    def read(source=tmp_path / "data", **options):
        return open_collection(source, Runtime(1, cache=tmp_path / "c"), Reading.parse(**options))

    return read


@pytest.fixture
def write(tmp_path):
    def write(array, name="a.tif", **options):
        (tmp_path / "data").mkdir(exist_ok=True)
        tifffile.imwrite(tmp_path / "data" / name, array, **options)

    return write


@pytest.fixture
def field(paint):
    """A grey picture from `low` to `high` that uses every level."""

    def field(high, dtype, low=0, seed=0):
        grey = paint(seed=seed)[..., 0] + np.random.default_rng(seed).random((64, 96))
        return (low + (grey - grey.min()) / np.ptp(grey) * (high - low)).astype(dtype)

    return field


def shown(collection):
    return [read_picture(item, 96).pixels for item in collection.items]


@pytest.mark.parametrize(
    ("dtype", "low", "high", "span"),
    [
        ("u2", 100, 400, (0, 511)),
        ("u2", 0, 1023, (0, 1023)),
        ("u2", 0, 4300, (0, 8191)),
        ("u2", 0, 16383, (0, 16383)),
        ("u2", 29000, 30500, (28672, 30719)),
        ("i2", -1000, 3000, (-1024, 3071)),
        ("u4", 0, 900_000, (0, 2**20 - 1)),
        ("f4", 0, 0.9, (0, 1)),
        ("f4", 0, 0.0009, (0, 2**-10)),
        ("f8", -2.1, 2.6, (-4, 4)),
        ("f4", 280, 310, (280, 312)),
    ],
)
def test_the_range_is_round_and_ignores_hot_pixels(read, field, dtype, low, high, span):
    images = [field(high, dtype, low, seed) for seed in range(3)]
    images[0][5, 5] = 1e9 if dtype[0] == "f" else np.iinfo(dtype).max
    collection = read(images)
    assert list(collection.reading.spans.values()) == [span]
    assert all(np.ptp(pixels) > 120 for pixels in shown(collection))


@pytest.mark.parametrize(("dtype", "peaks"), [("u2", (3900, 4300)), ("f4", (0.9, 9))])
def test_the_brighter_image_stays_the_brighter(read, field, dtype, peaks):
    dim, bright = shown(read([field(peak, dtype) for peak in peaks]))
    assert dim.mean() / bright.mean() == pytest.approx(peaks[0] / peaks[1], rel=0.03)


@pytest.mark.parametrize("place", [(0, 0), (30, 40)])
def test_a_hot_pixel_is_mended_and_a_bright_spot_is_not(read, field, place):
    clean, hot, spot = (field(400, "u2") for _ in range(3))
    hot[place] = spot[10:13, 10:13] = 65535
    clean, hot, spot = shown(read([clean, hot, spot], pixel_range=(0, 511)))
    assert np.abs(hot.astype(int) - clean).max() <= 3
    assert spot[10:13, 10:13].min() == 255


@pytest.mark.parametrize("dimming", [1, 20])
def test_copies_at_any_depth_agree(read, paint, dimming):
    original = paint() // dimming
    copies = [original, original * np.uint16(257), original / 255]
    assert all(np.array_equal(pixels, original) for pixels in shown(read(copies)))


def test_integers_and_floats_of_the_same_values_agree(read, field):
    counts = field(3000, "u2")
    assert np.array_equal(*shown(read([counts, counts.astype("f4")])))


def test_added_images_and_settings_leave_other_keys_alone(read, field, paint):
    images = [paint(), field(3000, "u2"), field(3500, "u2", seed=1)]
    keys = [content_key(item) for item in read(images[:2]).items]
    assert [content_key(item) for item in read(images).items[:2]] == keys
    ordinary, deep, _ = map(content_key, read(images, pixel_range="0,3000").items)
    assert ordinary == keys[0] and deep != keys[1]


@pytest.mark.parametrize(
    ("dtype", "value", "declared"),
    [("u2", 65535, True), ("f4", -3.4028235e38, True), ("f4", np.nan, False), ("i2", -9999, False)],
)
def test_missing_values_are_black_and_not_in_the_range(read, write, field, dtype, value, declared):
    image = field(4000, dtype)
    image[:20] = value
    write(image, extratags=[(42113, "s", 0, str(value))] * declared)
    collection = read()
    assert list(collection.reading.spans.values()) == [(0, 4095)]
    assert shown(collection)[0][:20].max() == 0


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "u4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_every_sample_type_and_byte_order(read, write, paint, dtype, order):
    write(paint().astype(dtype), photometric="rgb", byteorder=order, compression="lzw")
    assert np.array_equal(shown(read())[0], paint())


LAYOUTS = {
    "interleaved": lambda s: (s, {"photometric": "minisblack", "planarconfig": "contig"}),
    "planar": lambda s: (np.moveaxis(s, 2, 0), {"photometric": "minisblack", "planarconfig": 2}),
    "pages": lambda s: (np.moveaxis(s, 2, 0), {"metadata": None}),
    "undescribed": lambda s: (s, {}),
    "ImageJ": lambda s: (np.moveaxis(s, 2, 0), {"imagej": True, "metadata": {"axes": "CYX"}}),
    "OME": lambda s: (
        np.moveaxis(np.stack([s, s * 0]), 3, 0),
        {"ome": True, "metadata": {"axes": "CZYX"}},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bands_are_named_and_can_be_chosen(read, write, paint, layout):
    stack = np.dstack([paint(), paint(seed=1)])
    array, options = LAYOUTS[layout](stack * np.uint16(16))
    write(array, **options)
    assert np.array_equal(shown(read())[0], paint())
    assert "up to 6 bands, only bands 1, 2, 3" in read().notes[1]
    assert np.array_equal(shown(read(bands="6,4,1"))[0], stack[..., [5, 3, 0]])
    assert np.array_equal(shown(read(bands=5))[0], stack[..., [4, 4, 4]])
    with pytest.raises(UnreadableError, match="band 7"):
        shown(read(bands=[7]))


def test_bands_of_an_array(read, paint):
    stack = np.dstack([paint(), paint(seed=1)])
    for pixels in shown(read([stack, np.moveaxis(stack, 2, 0)], bands=(4, 5, 6))):
        assert np.array_equal(pixels, paint(seed=1))


@pytest.mark.parametrize("geographic", [True, False])
def test_a_fourth_band_is_alpha_except_in_a_geotiff(read, write, paint, geographic):
    stack = np.dstack([paint(), paint(seed=1)[..., 0]])
    write(stack, photometric="rgb", extrasamples=[2], extratags=GEOGRAPHIC * geographic)
    assert np.array_equal(shown(read())[0], paint()) == geographic


@pytest.mark.parametrize(
    "options", [{"pixel_range": "5,1"}, {"pixel_range": "0,inf"}, {"bands": "0"}, {"exclude": 3}]
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError, match="such as"):
        Reading.parse(**options)
