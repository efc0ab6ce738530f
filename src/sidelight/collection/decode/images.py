"""Image files to pictures.

Pillow's settings and registry belong to the program that imports Sidelight, so nothing here
changes them or relies on them: decoders are called by class, and limits are checked here.
"""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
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
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from sidelight.collection.decode.pixels import MIRRORS, from_samples, to_picture
from sidelight.collection.decode.shrinking import reduction
from sidelight.collection.sources.limits import MAX_JPEG_PIXELS, MAX_PIXELS
from sidelight.errors import InputError, UnreadableError
from sidelight.picture import Picture

_DECODERS: list[tuple[Any, type[ImageFile.ImageFile]]] = [
    (b"\xff\xd8\xff", JpegImagePlugin.JpegImageFile),
    (b"\x89PNG", PngImagePlugin.PngImageFile),
    (b"RIFF", WebPImagePlugin.WebPImageFile),
    ((b"II", b"MM"), TiffImagePlugin.TiffImageFile),
    (b"BM", BmpImagePlugin.BmpImageFile),
    (b"GIF8", GifImagePlugin.GifImageFile),
    ((b"\0\0\0\x0cjP", b"\xff\x4f\xff\x51"), Jpeg2KImagePlugin.Jpeg2KImageFile),
    ((b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"), PpmImagePlugin.PpmImageFile),
]
_LARGE = 50_000_000
_one_large_image = threading.Lock()
"""Held while an image of over `_LARGE` pixels is in memory, so that threads do not multiply it."""


def read_image(file: IO[bytes], size: int) -> Picture:
    """Decode the first frame of an image file. Its content decides its format, not its name."""
    with open_image(file) as image:
        full, reduced = image.size, 1
        if image.format == "JPEG":
            factor = min(reduction(full, size), 8)
            if drafted := image.draft(None, (full[0] // factor, full[1] // factor)):
                reduced = round(full[0] / drafted[1][2])
        held = full if image.info.get("progressive") else image.size
        with _one_large_image if held[0] * held[1] > _LARGE else nullcontext():
            notes = ["first frame"] if getattr(image, "is_animated", False) else []
            if image.format == "TIFF" and orientation_of(image) != 1:
                notes.append("rotated")  # by the decoder itself
            loaded = _load(image, file, notes)
            orientation = 1 if image.format == "TIFF" else orientation_of(image)
            full = full if reduced > 1 else loaded.size
            return to_picture(loaded, size, orientation, notes, full, reduced)


@contextmanager
def open_image(file: IO[bytes]) -> Iterator[ImageFile.ImageFile]:
    """Read an image's header. Whatever a decoder raises in the block becomes `UnreadableError`."""
    decoder = _decoder_for(file.read(64))
    file.seek(0)
    try:
        image = decoder(file)
        check_size(*image.size, image.format == "JPEG" and not image.info.get("progressive"))
        yield image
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


def check_size(width: int, height: int, baseline_jpeg: bool = False) -> None:
    limit = MAX_JPEG_PIXELS if baseline_jpeg else MAX_PIXELS
    if width * height > limit:
        raise UnreadableError(
            f"it is too large: {width:,} x {height:,} pixels, and the limit is"
            f" {limit // 10**6:,} megapixels"
        )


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
        from pillow_heif import HeifImageFile

        return HeifImageFile
    if start.startswith(b"version https://git-lfs"):
        raise UnreadableError("it is a Git LFS pointer; run 'git lfs pull'")
    raise UnreadableError("it is not an image in a format that Sidelight reads")


def _load(image: ImageFile.ImageFile, file: IO[bytes], notes: list[str]) -> Image.Image:
    """The pixels, at 8 bits a sample."""
    tags = getattr(image, "tag_v2", {})
    tiff_bits = max(tags.get(TiffImagePlugin.BITSPERSAMPLE, (0,)))
    deep_png = image.format == "PNG" and ";16" in str(image.tile[0].args)
    if image.mode in ("RGB", "RGBA") and (deep_png or tiff_bits == 16):
        planar = tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
        samples = _deep_planes(file, image) if planar else _deep_colour(file)
    else:
        _load_whole(image, file)
        if image.mode[0] not in "IF":
            return image
        samples = np.asarray(image)
        if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0 and tiff_bits == 16:
            samples = ~samples  # white is zero, which Pillow undoes only up to 8 bits
    shallow = from_samples(samples, notes, bits=tiff_bits if 8 < tiff_bits < 16 else None)
    if samples.ndim == 2 and "transparency" in image.info:
        shallow.putalpha(Image.fromarray(samples != image.info["transparency"]).convert("L"))
    shallow.info["icc_profile"] = image.info.get("icc_profile")
    return shallow


def _deep_colour(file: IO[bytes]) -> np.ndarray:
    """All 16 bits of each colour sample. Pillow keeps the top 8, which blackens 12-bit data."""
    import cv2

    file.seek(0)
    samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise UnreadableError("the file is damaged or truncated")
    swap = cv2.COLOR_BGR2RGB if samples.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
    return cv2.cvtColor(samples, swap, dst=samples)


def _deep_planes(file: IO[bytes], image: Image.Image) -> np.ndarray:
    """A 16-bit TIFF with one plane for each colour, which Pillow and OpenCV both scramble."""
    import av

    file.seek(0)
    frame: Any = av.CodecContext.create("tiff", "r").decode(av.Packet(file.read()))[0]
    samples = frame.to_ndarray(format="rgb48le" if image.mode == "RGB" else "rgba64le", threads=1)
    orientation = orientation_of(image)
    samples = samples.swapaxes(0, 1) if orientation > 4 else samples
    across, down = MIRRORS[orientation]
    return np.ascontiguousarray(samples[:: -1 if down else 1, :: -1 if across else 1])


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
        self.ran_out |= bool(size) and not data
        return data
