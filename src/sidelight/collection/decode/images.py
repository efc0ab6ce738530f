"""Image files to pictures.

Pillow's settings and registry belong to the program that imports Sidelight, so nothing here
changes them or relies on them: decoders are called by class, and limits are checked here.
"""

import io
import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, Any

import numpy as np
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    Jpeg2KImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from sidelight.collection.decode.colour import to_srgb
from sidelight.collection.decode.dicom import PREAMBLE, dicom_samples, is_dicom_start
from sidelight.collection.decode.jpeg import JpegFile
from sidelight.collection.decode.pixels import to_picture
from sidelight.collection.decode.ranges import rescale
from sidelight.collection.decode.samples import Display, Samples
from sidelight.collection.decode.shrinking import reduction
from sidelight.collection.decode.tags import Coded, coded_space
from sidelight.collection.sources.limits import check_size
from sidelight.exceptions import InputError, UnreadableError
from sidelight.picture import Picture

_TIFF = (b"II", b"MM")
_JPEG_2000 = (b"\0\0\0\x0cjP", b"\xff\x4f\xff\x51")
_DECODERS: list[tuple[Any, type[ImageFile.ImageFile]]] = [
    (b"\xff\xd8\xff", JpegFile),
    (b"\x89PNG", PngImagePlugin.PngImageFile),
    (b"RIFF", WebPImagePlugin.WebPImageFile),
    (_TIFF, TiffImagePlugin.TiffImageFile),
    (b"BM", BmpImagePlugin.BmpImageFile),
    (b"GIF8", GifImagePlugin.GifImageFile),
    (_JPEG_2000, Jpeg2KImagePlugin.Jpeg2KImageFile),
    ((b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf"), PpmImagePlugin.PpmImageFile),
]
_LARGE = 50_000_000
_one_large_image = threading.Lock()
"""Held while an image of over `_LARGE` pixels is in memory, so that threads do not multiply it."""

# What matters in a decoder's warnings reaches the user as the reason for skipping a file.
logging.getLogger("tifffile").addHandler(logging.NullHandler())
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read_image(file: IO[bytes], size: int, display: Display) -> Picture:
    """Decode the first frame of an image file. Its content decides its format, not its name."""
    with _samples(file, display.bands) as samples:
        if samples is not None:
            return samples.picture(size, display.span)
    with open_image(file) as image:
        full, reduced = image.size, 1
        if image.format == "JPEG":
            factor = min(reduction(full, size), 8)
            if drafted := image.draft(None, (full[0] // factor, full[1] // factor)):
                reduced = round(full[0] / drafted[1][2])
        with _in_turn(*(full if image.info.get("progressive") else image.size)):
            notes = ["first frame"] if getattr(image, "is_animated", False) else []
            if image.format == "TIFF" and orientation_of(image) != 1:
                notes.append("rotated")  # by the decoder itself
            coded = coded_space(image, file)
            if coded and coded.bits > 8:
                notes.append(coded.space.name)
                converted = _convert_deep(image, file, coded)
                return to_picture(converted, size, orientation_of(image), notes)
            _load_whole(image, file)
            orientation = 1 if image.format == "TIFF" else orientation_of(image)
            full = full if reduced > 1 else image.size
            space = coded.space if coded else None
            return to_picture(image, size, orientation, notes, full, reduced, space)


def read_samples(file: IO[bytes], bands: tuple[int, ...] | None) -> Samples | None:
    """The samples of a file whose picture a range or bands may decide; None for any other."""
    with _samples(file, bands) as samples:
        return samples


def holds_samples(start: bytes) -> bool:
    """Whether `read_samples` may have any, by a file's first `PREAMBLE` bytes."""
    if is_dicom_start(start):
        return True
    if start.startswith(b"\x89PNG"):
        return start[24:25] == b"\x10"
    return start.startswith((*_TIFF, *_JPEG_2000, b"P2", b"P5", b"Pf"))


def is_image_file(start: bytes) -> bool:
    """Whether some bytes begin as a file of a format that is read."""
    try:
        return is_dicom_start(start) or bool(_decoder_for(start))
    except UnreadableError:
        return False


@contextmanager
def open_image(file: IO[bytes]) -> Iterator[ImageFile.ImageFile]:
    """Read an image's header. Whatever a decoder raises in the block becomes `UnreadableError`."""
    file.seek(0)
    decoder = _decoder_for(file.read(64))
    file.seek(0)
    with _decoding():
        image = decoder(file)
        check_size(*image.size, image.format == "JPEG" and not image.info.get("progressive"))
        yield image


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, ConnectionError, TimeoutError):
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"it is too large for Pillow's limit ({error})") from error
    except Exception as error:  # decoders meet damage with errors of a dozen types
        detail = str(error).strip()
        if "truncated" in detail.lower():
            raise UnreadableError("the file is truncated") from error
        raise UnreadableError(
            f"the file is damaged, truncated, or of a kind that is not read ({detail})"
        ) from error


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8. Damaged EXIF leaves the picture as it is stored."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, TypeError, OSError):
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def _decoder_for(start: bytes) -> type[ImageFile.ImageFile]:
    if not start:
        raise UnreadableError("the file is empty")
    for signatures, decoder in _DECODERS:
        if start.startswith(signatures):
            return decoder
    if start[4:8] == b"ftyp":
        brands = start[8 : int.from_bytes(start[:4])]
        if b"avif" in brands or b"avis" in brands:
            return AvifImagePlugin.AvifImageFile
        from pi_heif import HeifImageFile

        return HeifImageFile
    if start.startswith(b"version https://git-lfs"):
        raise UnreadableError("it is a Git LFS pointer; run 'git lfs pull'")
    raise UnreadableError("it is not an image in a format that Sidelight reads")


def _in_turn(width: int, height: int) -> AbstractContextManager[Any]:
    return _one_large_image if width * height > _LARGE else nullcontext()


@contextmanager
def _samples(file: IO[bytes], bands: tuple[int, ...] | None) -> Iterator[Samples | None]:
    file.seek(0)
    start = file.read(PREAMBLE)
    file.seek(0)
    if not holds_samples(start):
        yield None
    elif is_dicom_start(start):
        with _decoding():
            yield dicom_samples(file)
    elif start.startswith(_TIFF):
        from sidelight.collection.decode.tiff import open_tiff, tiff_samples

        with _decoding(), open_tiff(file) as tiff:
            page = tiff.series[0].keyframe
            with _in_turn(page.imagewidth, page.imagelength):
                yield tiff_samples(tiff, bands)
    else:
        with open_image(file) as image, _in_turn(*image.size):
            yield None if coded_space(image, file) else _deep_samples(image, file)


def _deep_samples(image: ImageFile.ImageFile, file: IO[bytes]) -> Samples | None:
    if image.mode[0] in "IF":
        _load_whole(image, file)
        samples = Samples.of(np.asarray(image))
        if "transparency" in image.info:
            samples.alpha = samples.values[..., 0] != image.info["transparency"]
            samples.alpha = samples.alpha * np.uint16(65535)
    elif image.format in ("PNG", "JPEG2000") and image.mode in ("LA", "RGB", "RGBA"):
        if (values := _all_bits(image, file)).dtype == np.uint8:
            return None
        samples = Samples.of(values)
    else:
        return None
    samples.profile, samples.orientation = image.info.get("icc_profile"), orientation_of(image)
    return samples


def _all_bits(image: Image.Image, file: IO[bytes]) -> np.ndarray:
    """(h, w, c) samples. Of a colour image Pillow keeps the top 8 bits, which blackens 12."""
    import imagecodecs

    file.seek(0)
    data = file.read()
    if image.format == "AVIF":
        return np.atleast_3d(imagecodecs.avif_decode(data, index=0, numthreads=1))
    decode = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.jpeg2k_decode
    return np.atleast_3d(decode(data))


def _convert_deep(image: Image.Image, file: IO[bytes], coded: Coded) -> Image.Image:
    """To sRGB from all the bits, since 8 bits of HDR leave visible steps."""
    values = _all_bits(image, file)
    colours = values[..., :3] if values.shape[2] > 2 else values[..., [0, 0, 0]]
    converted = Image.fromarray(to_srgb(colours, coded.space, coded.bits))
    if values.shape[2] in (2, 4):
        converted.putalpha(Image.fromarray(rescale(values[..., -1], (0, 2**coded.bits - 1))))
    return converted


def _load_whole(image: ImageFile.ImageFile, file: IO[bytes]) -> None:
    """Load the pixels, refusing a truncated file even if the program has told Pillow to pad it."""
    if ImageFile.LOAD_TRUNCATED_IMAGES and image.tile and image.tile[0].codec_name != "libtiff":
        file.seek(0)
        image.fp = strict = _StrictBytes(file.read())
        image.load()
        if strict.ran_out:
            raise UnreadableError("the file is truncated")
    image.load()


class _StrictBytes(io.BytesIO):
    """Notes whether a decoder asked for more than there is."""

    ran_out = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self.ran_out |= not data and self.tell() >= len(self.getvalue())
        return data
