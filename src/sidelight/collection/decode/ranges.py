"""Which sample is black and which is white, in images of more than 8 bits.

A 16-bit or floating-point file does not say. Judging each image alone would hide or reverse a
difference in brightness, so a run measures all its images and settles one range for them.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

Span = tuple[float, float]
"""The samples shown as black and as white."""

INTEGER, FLOAT = "integer", "float"

_DEPTHS = (10, 12, 14, 16)
_STRAY_PIXELS = 0.0005  # the share of an image that may lie beyond either end of its extent
_STRAY_IMAGES = 0.05  # the share of the images that may reach beyond either end of the range
_RINGING = 0.25  # how far a filter may take floats beyond 0 to 1
_SAMPLES_AT_ONCE = 1 << 22


class Extent(NamedTuple):
    """What one image's samples cover.

    Attributes
    ----------
    kind : `INTEGER` or `FLOAT`.
    low, high : its darkest and brightest, leaving out hot pixels and missing values.
    depths : the bit depths that its levels fit, if it may have been widened from 8 bits.
    """

    kind: str
    low: float
    high: float
    depths: Sequence[int] = ()


def kind_of_samples(samples: np.ndarray) -> str | None:
    """None for 8 bits or fewer, which need no range."""
    if samples.dtype in (np.uint8, bool):
        return None
    return FLOAT if samples.dtype.kind == "f" else INTEGER


def measure(samples: np.ndarray, missing: np.ndarray) -> Extent | None:
    """The extent of (h, w, c) samples outside the mask `missing`; None if there are none.

    A value counts only if a whole block of 2 x 2 pixels reaches it, which no hot pixel does.
    """
    kind = kind_of_samples(samples)
    height, width = (side // 2 * 2 for side in missing.shape[:2])
    corners = [np.s_[y:height:2, x:width:2] for y in (0, 1) for x in (0, 1)]
    whole = ~np.logical_or.reduce([missing[corner] for corner in corners])
    if kind is None or not whole.any():
        return None
    blocks = [samples[corner][whole] for corner in corners]
    lows, highs = np.maximum.reduce(blocks), np.minimum.reduce(blocks)
    # A negative value far below all the others, such as -9999, is an undeclared "no data".
    least = lows.min()
    rest = lows[lows > least]
    if least < 0 and rest.size and _is_far_below(float(least), rest):
        lows = rest
    low = float(np.quantile(lows, _STRAY_PIXELS, method="lower"))
    high = float(np.quantile(highs, 1 - _STRAY_PIXELS, method="higher"))
    depths = _depths(samples[~missing]) if kind == INTEGER else ()
    return Extent(kind, min(low, high), max(low, high), depths)


def settle(
    extents: Iterable[Extent], known: Mapping[str, Span], beside_8_bits: bool
) -> dict[str, Span]:
    """`known`, with a range for each other kind of sample among the images.

    Integers and floats share a range, unless the floats are fractions of full scale.
    `beside_8_bits` says that the run also has ordinary images, whose scale these must keep.
    """
    extents = list(extents)
    spans = dict(known)
    floats = [extent for extent in extents if extent.kind == FLOAT]
    if floats and FLOAT not in spans and _are_fractions(_ends(floats)):
        spans[FLOAT] = _range(floats, beside_8_bits or len(floats) < len(extents))
    if rest := [extent for extent in extents if extent.kind not in spans]:
        counts = [span for span in spans.values() if not _are_fractions(span)]
        shared = counts[0] if counts else _range(rest, beside_8_bits)
        spans |= dict.fromkeys((extent.kind for extent in rest), shared)
    return dict(sorted(spans.items()))


def rescale(samples: np.ndarray, span: Span) -> np.ndarray:
    """Samples as uint8. Those beyond the range are clipped, and NaN is black."""
    black, white = span
    # Each 8-bit level takes an equal share of a wide range. Whether 8 bits were widened by
    # shifting or by scaling, that gives them back.
    wide = white - black > 255
    gain, rounding = (256 / (white - black + 1), 0) if wide else (255 / (white - black), 0.5)
    shallow = np.empty(samples.shape, np.uint8)
    for rows in row_slices(samples):
        scaled = (samples[rows].astype(np.float64).clip(black, white) - black) * gain + rounding
        shallow[rows] = np.nan_to_num(scaled, copy=False)
    return shallow


def mend_hot_pixels(
    shallow: np.ndarray, samples: np.ndarray, missing: np.ndarray, white: float
) -> bool:
    """Give a few lone samples above `white` the median of their neighbours, in `shallow`.

    Clipping would leave them as white dots, sharper than anything in a dark image. The arrays
    are (h, w, c). Returns whether there were any.
    """
    above = (samples > np.float64(white)) & ~missing
    if not 0 < np.count_nonzero(above) <= _STRAY_PIXELS * above.size:
        return False
    y, x, band = np.nonzero(above)
    down, across = np.delete(np.indices((3, 3)).reshape(2, 9, 1) - 1, 4, axis=1)
    around = (y + down).clip(0, len(above) - 1), (x + across).clip(0, above.shape[1] - 1)
    usual = np.median(shallow[(*around, band)], axis=0)
    # The tip of a highlight has bright neighbours, and is not far above them.
    lone = above[(*around, band)].sum(axis=0) <= 3
    lone &= (usual < 128) | (samples[y, x, band] > white + abs(white))
    shallow[y[lone], x[lone], band[lone]] = usual[lone]
    return bool(lone.any())


def row_slices(samples: np.ndarray) -> list[slice]:
    """A few rows at a time, so that working in floats does not multiply a large image."""
    step = max(_SAMPLES_AT_ONCE // samples[0].size, 1)
    return [slice(start, start + step) for start in range(0, len(samples), step)]


def _range(extents: Sequence[Extent], full_scale: bool) -> Span:
    """A round range that holds the images. Being round, it seldom moves when some are added.

    With `full_scale` it is one that files are commonly written in, however dark the images are.
    """
    if depths := set(_DEPTHS).intersection(*(extent.depths for extent in extents)):
        return 0, 2 ** max(depths) - 1
    low, high = _ends(extents)
    floats = all(extent.kind == FLOAT for extent in extents)
    bright = full_scale or (max(high, -low) > 0.25 and low < 0.75 * high)
    if floats and bright and _are_fractions((low, high)):
        return (0, 1) if low >= -_RINGING else (-1, 1)
    if high <= 0 or low < -high / 8 or (low > 0.75 * high and high > low and not full_scale):
        return _window(low, high, floats)
    if floats and high <= 64 and not full_scale:
        return 0, 2.0 ** math.ceil(math.log2(high))
    bits = 8 if floats and high <= 287 else max(math.ceil(math.log2(high + 1)), 8)
    return 0, 2 ** (bits + bits % 2 * full_scale) - 1


def _window(low: float, high: float, floats: bool) -> Span:
    """For samples that do not start near 0: a power of two wide, from a multiple of its quarter."""
    width = 2.0 ** math.ceil(math.log2((high - low or 1) if floats else max(high - low, 256)))
    while (black := math.floor(4 * low / width) * width / 4) + width < high:
        width *= 2
    return black, black + width - (width >= 256)


def _ends(extents: Sequence[Extent]) -> Span:
    """The darkest and the brightest of all but the stray images. Blank ones say nothing."""
    telling = [extent for extent in extents if extent.high > extent.low] or extents
    stray = int(_STRAY_IMAGES * len(telling))
    lows, highs = sorted(e.low for e in telling), sorted(e.high for e in telling)
    return lows[stray], highs[-1 - stray]


def _are_fractions(span: Span) -> bool:
    return max(map(abs, span)) <= 1 + _RINGING


def _is_far_below(value: float, others: np.ndarray) -> bool:
    low, high = float(others.min()), float(others.max())
    return low - value > high - low > 0


def _depths(values: np.ndarray) -> tuple[int, ...]:
    """The depths to which 8 bits could have been shifted or scaled to give these values."""
    if values.min() < 0 or values.max() >= 1 << 16:
        return ()
    present = np.zeros(1 << 16, bool)
    for rows in row_slices(values):
        present[values[rows]] = True
    levels = np.flatnonzero(present)

    def fits(bits: int) -> bool:
        step = ((1 << bits) - 1) / 255
        scaled = np.abs(levels - np.rint(levels / step) * step).max() < 1
        return levels[-1] < 1 << bits and (scaled or not (levels % (1 << (bits - 8))).any())

    return tuple(filter(fits, _DEPTHS))
