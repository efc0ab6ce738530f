"""Decoded pixels of any depth, mode and orientation to an upright 8-bit sRGB picture."""

import numpy as np
from PIL import Image

from sidelight.collection.decode.colour import apply_profile, from_broadcast
from sidelight.collection.decode.shrinking import fitted, shrink
from sidelight.errors import UnreadableError
from sidelight.picture import Picture

_TURN = Image.Transpose
TURNS = {
    2: _TURN.FLIP_LEFT_RIGHT,
    3: _TURN.ROTATE_180,
    4: _TURN.FLIP_TOP_BOTTOM,
    5: _TURN.TRANSPOSE,
    6: _TURN.ROTATE_270,
    7: _TURN.TRANSVERSE,
    8: _TURN.ROTATE_90,
}
"""What makes an image upright, by EXIF orientation."""

MIRRORS = {turn: (turn in (2, 3, 6, 7), turn in (3, 4, 7, 8)) for turn in range(1, 9)}
"""Whether that reverses x and y, once orientations above 4 have swapped the two."""

_MODE_NOTES = {"1": "grey", "L": "grey", "LA": "grey", "P": "palette", "PA": "palette"}
_NEARLY_WHITE = 240
_SAMPLES_AT_ONCE = 1 << 22


def to_picture(
    image: Image.Image,
    size: int,
    orientation: int,
    notes: list[str],
    full: tuple[int, int] | None = None,
    reduced: int = 1,
) -> Picture:
    """Turn, flatten, shrink and colour-correct an 8-bit image, adding each step to `notes`.

    If the decoder has averaged blocks of side `reduced`, `full` is the size before it did.
    """
    full = full or image.size
    profile, code_points = image.info.get("icc_profile"), image.info.get("nclx_profile")
    if image.mode not in ("RGB", "RGBA", "RGBX"):
        notes.append(_MODE_NOTES.get(image.mode, image.mode))
    if image.has_transparency_data:
        image = _flatten(image, notes)
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if orientation != 1:
        notes.append("rotated")
        image = image.transpose(TURNS[orientation])
        full = full[::-1] if orientation > 4 else full
    if image.mode == "CMYK":
        # Inks do not mix as light does, so this cannot wait until the image is small.
        image, profile = apply_profile(image, profile, notes), None
    if image.size != fitted(full, size):
        image = shrink(image, full, size, reduced, MIRRORS[orientation])
    pixels = np.array(apply_profile(image, profile, notes))
    if code_points and not profile:
        primaries, transfer = (
            code_points[key] for key in ("color_primaries", "transfer_characteristics")
        )
        pixels = from_broadcast(pixels, primaries, transfer, notes)
    return Picture(pixels, *full, tuple(notes))


def from_samples(
    samples: np.ndarray,
    notes: list[str],
    bits: int | None = None,
    span: tuple[float, float] | None = None,
) -> Image.Image:
    """An (h, w) or (h, w, 2 to 4) array of any numeric type as an 8-bit image.

    `bits` is the depth of integers and `span` the black and white of floats. Where they are not
    known they are inferred from the samples. Samples are rescaled, never clipped.
    """
    if samples.dtype == np.uint8:
        return Image.fromarray(samples)
    if samples.dtype == bool:
        return Image.fromarray(samples.astype(np.uint8) * 255)
    has_alpha = samples.ndim == 3 and samples.shape[2] in (2, 4)
    colour = samples[..., :-1] if has_alpha else samples
    if samples.dtype.kind == "f":
        span = span or float_span(*finite_range(colour)) or finite_range(colour)
        notes.append("floating-point")
    elif colour.min() < 0 or colour.max() >= 1 << 16:
        span = finite_range(colour)
        notes.append("stretched")
    else:
        bits = bits or _bits_in_use(colour)
        # Each 8-bit level takes an equal share of the range. Whether 8 bits were widened by
        # shifting or by scaling, that gives them back.
        share = 1 << (bits - 8)
        span = (share - 1) / 2, (share - 1) / 2 + 255 * share
        if bits > 8:
            notes.append(f"{bits}-bit")
    shallow = _rescale(samples, *span)
    if has_alpha:  # an opaque 12-bit image can have an alpha of 4,095 or of 65,535
        alpha = samples[..., -1]
        shallow[..., -1] = _rescale(alpha, 0, max(span[1], finite_range(alpha)[1]))
    return Image.fromarray(shallow)


def finite_range(samples: np.ndarray) -> tuple[float, float]:
    low, high = float(samples.min()), float(samples.max())
    if np.isfinite(low) and np.isfinite(high):
        return low, high
    finite = samples[np.isfinite(samples)]
    if not finite.size:
        raise UnreadableError("none of its pixels is a number")
    return finite_range(finite)


def float_span(low: float, high: float) -> tuple[float, float] | None:
    """The usual range that floats from `low` to `high` lie in, allowing for a filter's ringing."""
    if high <= 1.25 and low >= -1.25:
        return (0.0, 1.0) if low >= -0.25 else (-1.0, 1.0)
    standardised = low < 0 and high < 16
    return (0.0, 255.0) if low >= -32 and high <= 287 and not standardised else None


def _bits_in_use(samples: np.ndarray) -> int:
    """The depth of the data in a 16-bit container.

    A picture widened from 8 bits gives its depth away by the spacing of its levels, however dark
    it is. Otherwise the depth is the least of 8, 12 and 16 that holds the brightest sample; with
    finer steps, a dim photo would pass for a shallower one and be brightened.
    """
    present = np.zeros(1 << 16, bool)
    for rows in _slices(samples):
        present[samples[rows]] = True
    levels = np.flatnonzero(present)
    for bits in (16, 14, 12, 10):
        step = ((1 << bits) - 1) / 255
        scaled = np.abs(levels - np.rint(levels / step) * step).max() < 1
        shifted = not (levels % (1 << (bits - 8))).any()
        if 0 < levels[-1] < 1 << bits and (scaled or shifted):
            return bits
    return next(bits for bits in (8, 12, 16) if levels[-1] < 1 << bits)


def _rescale(samples: np.ndarray, black: float, white: float) -> np.ndarray:
    """Map black to 0 and white to 255, a few rows at a time."""
    shallow = np.empty(samples.shape, np.uint8)
    gain = 255 / (white - black) if white > black else 0.0
    for rows in _slices(samples):
        scaled = (samples[rows].astype(np.float64) - black) * gain
        shallow[rows] = np.rint(np.nan_to_num(scaled, copy=False)).clip(0, 255)
    return shallow


def _slices(samples: np.ndarray) -> list[slice]:
    step = max(_SAMPLES_AT_ONCE // samples[0].size, 1)
    return [slice(start, start + step) for start in range(0, len(samples), step)]


def _flatten(image: Image.Image, notes: list[str]) -> Image.Image:
    """Lay the image on white, or on black if all that it draws is white."""
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.mode != mode + "A":
        image = image.convert(mode + "A")
    least, most = image.getchannel("A").getextrema()
    if least == 255 or most == 0:  # some programs write a fourth channel of zeros and mean nothing
        return image.convert(mode)
    notes.append("transparency")
    flat = Image.new(mode, image.size, "white")
    flat.paste(image, mask=image)
    if np.min(flat.getextrema()) >= _NEARLY_WHITE:
        flat.paste("black", (0, 0, *flat.size))
        flat.paste(image, mask=image)
    return flat
