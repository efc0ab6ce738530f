import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageFile

from sidelight.collection import Item, content_key, read_picture
from sidelight.collection.decode.colour import space_of, to_srgb
from sidelight.exceptions import UnreadableError

STORED = {  # how an upright picture is stored under each EXIF orientation
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def pixels(path, size=256):
    return read_picture(Item(str(path)), size).pixels


def gap(a, b):
    return np.abs(a.astype(int) - b).mean()


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def png_header(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0" * 99))


@pytest.mark.parametrize("suffix", ["PNG", "bmp", "Tiff", "webp", "ppm", "jp2"])
def test_lossless_formats_give_the_same_pixels(save, paint, suffix):
    assert np.array_equal(pixels(save(f"a.{suffix}", lossless=True)), paint())


@pytest.mark.parametrize("suffix", ["JPG", "webp", "avif", "gif"])
def test_lossy_formats_give_nearly_the_same_pixels(save, paint, suffix):
    assert gap(pixels(save(f"a.{suffix}", quality=95)), paint()) < (8 if suffix == "gif" else 3)


@pytest.mark.parametrize("orientation", [1, 6])
def test_heic(tmp_path, paint, orientation):
    stored = Image.fromarray(STORED[orientation](paint()))
    heif = pillow_heif.from_pillow(stored)
    heif.save(tmp_path / "a.heic", quality=90, chroma=444, exif=oriented(orientation).tobytes())
    assert gap(pixels(tmp_path / "a.heic"), paint()) < 3


def test_content_decides_the_format(save, paint):
    assert np.array_equal(pixels(save("a.jpg", format="PNG")), paint())


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
def test_orientations_agree(save, paint, orientation, suffix):
    upright = paint(403, 301)  # sides that leave partial blocks when reduced
    options = {"quality": 98, "subsampling": 0} if suffix == "jpg" else {}
    options |= {"lossless": True, "method": 0, "quality": 0} if suffix == "webp" else {}
    path = save(f"a.{suffix}", STORED[orientation](upright), exif=oriented(orientation), **options)
    picture = read_picture(Item(path), 64)
    assert (picture.width, picture.height) == (403, 301)
    assert ("rotated" in picture.conversions) == (orientation != 1)
    assert gap(picture.pixels, pixels(save("b.bmp", upright), 64)) <= (
        0.6 if suffix == "jpg" else 0
    )


@pytest.mark.parametrize("size", [40, 80, 160, 320])
def test_reduced_jpeg_is_as_sharp_as_a_png_of_the_same_pixels(save, paint, size):
    grain = np.random.default_rng(0).normal(0, 25, (480, 640, 1))
    jpeg = save("a.jpg", (paint(640, 480) + grain).clip(0, 255).astype(np.uint8), quality=90)
    with Image.open(jpeg) as image:
        png = save("a.png", image, compress_level=0)
    a, b = pixels(jpeg, size), pixels(png, size)
    assert a.shape == b.shape == (size * 3 // 4, size, 3)
    assert gap(a, b) < 1
    assert gap(a[1:], a[:-1]) == pytest.approx(gap(b[1:], b[:-1]), rel=0.02)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("gain", [257, 256, 4095 / 255, 16, 1023 / 255, 64, 1])
@pytest.mark.parametrize("dimming", [1, 20])
def test_deep_images_are_rescaled(tmp_path, paint, suffix, channels, gain, dimming):
    original = paint() // dimming
    original = original[..., :1].repeat(3, 2) if channels == 1 else original
    deep = np.rint(original[..., ::-1] * float(gain)).astype(np.uint16)
    deep = np.dstack([deep, np.full(deep.shape[:2], 65535, np.uint16)])[..., :channels]
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), deep)
    assert np.array_equal(pixels(tmp_path / f"a.{suffix}"), original)


@pytest.mark.parametrize(
    ("top", "brightest"), [(4095, 255), (65535, 255), (1023, 255), (16383, 255)]
)
def test_depth_of_data_that_uses_every_level(save, top, brightest):
    ramp = np.linspace(0, top, 64 * 96).reshape(64, 96).astype(np.uint16)
    assert pixels(save("a.png", ramp)).max() == brightest


@pytest.mark.parametrize("orientation", [3, 6])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("order", "<>")
def test_deep_colour_tiff_layouts(tmp_path, paint, orientation, planes, order):
    deep = STORED[orientation](paint()).astype(np.uint16) * 257
    deep = np.moveaxis(deep, 2, 0) if planes == "separate" else deep
    tags = [(274, "H", 1, orientation, True)]
    options = {"photometric": "rgb", "planarconfig": planes, "byteorder": order}
    tifffile.imwrite(tmp_path / "a.tif", deep, extratags=tags, **options)
    assert np.array_equal(pixels(tmp_path / "a.tif"), paint())


def test_deep_tiff_where_white_is_zero(tmp_path, paint):
    grey = paint()[..., 0]
    tifffile.imwrite(tmp_path / "a.tif", ~grey * np.uint16(257), photometric="miniswhite")
    assert np.array_equal(pixels(tmp_path / "a.tif")[..., 0], grey)


@pytest.mark.parametrize("white", [1, 255])
def test_floating_point_tiff(save, paint, white):
    grey = paint()[..., 0]
    assert np.array_equal(pixels(save("a.tif", grey * np.float32(white / 255)))[..., 1], grey)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("CMYK", "tif"), ("P", "png"), ("LA", "png"), ("1", "png"), ("RGBA", "png")],
)
def test_modes_shrink_as_their_rgb_copies_do(save, paint, mode, suffix):
    image = Image.fromarray(paint()).convert(mode)
    copy = save("b.png", image.convert("RGB"))
    assert np.array_equal(pixels(save(f"a.{suffix}", image), 24), pixels(copy, 24))


def test_cmyk_jpeg(save, paint):
    path = save("a.jpg", Image.fromarray(paint()).convert("CMYK"), quality=95)
    assert gap(pixels(path), paint()) < 2
    assert read_picture(Item(path), 64).conversions == ("CMYK",)


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_line_art_on_transparency_stays_visible(save, ink, paper, mode):
    drawing = np.full((32, 32, 4), ink, np.uint8)
    drawing[..., 3] = 255 * np.eye(32)
    flat = pixels(save("a.png", Image.fromarray(drawing).convert(mode)))
    assert np.array_equal(flat[..., 0], np.where(np.eye(32), ink, paper))


def test_colour_profile_is_applied(save, paint):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    table = srgb[:400].replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = save("a.png", paint()[..., ::-1], icc_profile=table + srgb[400:])
    picture = read_picture(Item(swapped), 256)
    assert gap(picture.pixels, paint()) < 0.5
    assert picture.conversions == ("colour profile",)
    plain = read_picture(Item(save("b.png", icc_profile=srgb)), 256)
    assert np.array_equal(plain.pixels, paint())
    assert plain.conversions == ()


def test_damaged_profile_and_exif_do_not_cost_the_image(save, paint):
    picture = read_picture(Item(save("a.png", icc_profile=b"junk" * 40, exif=b"Exif\0\0junk")), 256)
    assert np.array_equal(picture.pixels, paint())
    assert picture.conversions == ("unusable colour profile",)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_grey_card_comes_out_mid_grey(transfer):
    signal = np.full((1, 1, 3), round(255 * 0.38), np.uint8)  # 26 nits, by ITU-R BT.2408
    assert np.abs(to_srgb(signal, space_of(9, transfer)).astype(int) - 100).max() <= 2


def test_display_p3_red_is_srgb_red():
    red = to_srgb(np.array([[[234, 51, 35]]], np.uint8), space_of(12, 13))
    assert gap(red, np.array([255, 0, 0])) < 3


def test_animation_gives_its_first_frame(save, paint):
    others = [Image.fromarray(paint(seed=1))]
    picture = read_picture(Item(save("a.png", save_all=True, append_images=others)), 256)
    assert np.array_equal(picture.pixels, paint())
    assert picture.conversions == ("first frame",)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "avif"])
@pytest.mark.parametrize("host_pads", [False, True])
def test_truncated_files_are_refused(save, monkeypatch, suffix, host_pads):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", host_pads)
    path = Path(save(f"a.{suffix}"))
    assert pixels(path).shape == (64, 96, 3)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(UnreadableError, match="truncated"):
        pixels(path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (b"version https://git-lfs.github.com/spec/v1", "LFS"),
        (png_header(16384, 16384), "too large: 16,384 x 16,384"),
    ],
)
def test_unusable_files_name_the_cause(tmp_path, content, reason):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(UnreadableError, match=reason):
        pixels(tmp_path / "a.jpg")


def test_tiny_image_is_refused(save, paint):
    with pytest.raises(UnreadableError, match="too small: 8 x 8"):
        pixels(save("a.png", paint(8, 8)))


def test_jpeg_beyond_pillows_limit_is_read(save, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert pixels(save("a.jpg")).shape == (64, 96, 3)


def test_damaged_files_only_ever_raise_unreadable(tmp_path, paint, recwarn):
    random = np.random.default_rng(0)
    refused = 0
    for kind in ["JPEG", "PNG", "TIFF", "GIF", "WEBP"] * 20:
        buffer = io.BytesIO()
        Image.fromarray(paint(32, 32)).save(buffer, kind)
        data = np.frombuffer(buffer.getvalue(), np.uint8).copy()
        data[random.integers(12, 200, 3)] = random.integers(0, 256, 3)
        (tmp_path / "a.jpg").write_bytes(data.tobytes())
        try:
            pixels(tmp_path / "a.jpg")
        except UnreadableError:
            refused += 1
    assert refused > 20


def test_pillow_is_left_as_it_was(tmp_path, paint):
    pillow_heif.from_pillow(Image.fromarray(paint())).save(tmp_path / "a.heic")
    script = (
        "import sys; from PIL import Image, ImageFile;"
        "state = lambda: (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES,"
        " 'HEIF' in Image.OPEN);"
        "before = state(); from sidelight.collection import Item, read_picture;"
        "read_picture(Item(sys.argv[1]), 32); assert state() == before"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.heic"], check=True)


def test_content_key_follows_the_bytes(save, paint):
    a, b, c = save("a/x.png"), save("b/y.png"), save("c/x.png", paint(seed=1))
    assert content_key(Item(a)) == content_key(Item(b)) != content_key(Item(c))
    with pytest.raises(UnreadableError, match="does not exist"):
        content_key(Item(a + ".gone"))


def linear(picture):
    signal = picture / 255
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def as_pq(picture, bits):
    """By ITU-R BT.2087 and BT.2100, with white at 203 nits."""
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    power = (linear(picture) @ np.transpose(to_2020) * 0.0203) ** 0.1593017578125
    signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    return np.rint(signal * (2**bits - 1)).astype(np.uint16)


def as_adobe(picture):
    to_adobe = [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]
    return np.rint(255 * (linear(picture) @ np.transpose(to_adobe)) ** (256 / 563)).astype(np.uint8)


def with_chunk(png, kind, data):
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    return png[:33] + chunk + png[33:]


@pytest.mark.parametrize(("index", "converted"), [("R03", True), ("R98", False)])
def test_adobe_rgb_without_a_profile(save, paint, index, converted):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA001: 65535, 0xA005: {1: index}})
    path = save("a.jpg", as_adobe(paint()), exif=exif, quality=100, subsampling=0)
    assert (gap(pixels(path), paint()) < 1.5) == converted


def test_png_with_wide_primaries(tmp_path, paint):
    points = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
    png = with_chunk(imagecodecs.png_encode(as_adobe(paint())), b"cHRM", points)
    (tmp_path / "a.png").write_bytes(with_chunk(png, b"gAMA", struct.pack(">I", 45471)))
    assert gap(pixels(tmp_path / "a.png"), paint()) < 1


def test_pq_png(tmp_path, paint):
    png = imagecodecs.png_encode(as_pq(paint(), 16))
    (tmp_path / "a.png").write_bytes(with_chunk(png, b"cICP", bytes([9, 16, 0, 1])))
    assert gap(pixels(tmp_path / "a.png"), paint()) < 0.2


def test_pq_avif(tmp_path, paint):
    options = {"level": 100, "bitspersample": 10, "primaries": 9, "transfer": 16, "speed": 10}
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(as_pq(paint(), 10), **options))
    picture = read_picture(Item(str(tmp_path / "a.avif")), 256)
    assert gap(picture.pixels, paint()) < 1
    assert picture.conversions == ("HDR",)
