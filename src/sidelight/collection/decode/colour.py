"""Other colour spaces to sRGB: ICC profiles, and the code points that video and HEIF carry."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

from sidelight.collection.decode.ranges import row_slices

_PROFILE_SPACES = {"RGB": "RGB", "L": "GRAY", "CMYK": "CMYK"}

# Code points of ITU-T H.273, and the (x, y) of each set's white, red, green and blue.
_LINEAR, _PQ, _HLG = 8, 16, 18
_SRGB = (0.3127, 0.3290, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060)
_WIDE_PRIMARIES = {
    9: (0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # DCI P3
    12: (0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3
}
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_WHITE_NITS = 203  # the level of white paper in HDR, by ITU-R BT.2408
_KNEE = 0.7


class Space(NamedTuple):
    """An RGB space, with a `gamma` or a code point for its `transfer`; by default sRGB's curve."""

    name: str
    primaries: Sequence[float]
    transfer: int = 13
    gamma: float | None = None


ADOBE_RGB = Space("Adobe RGB", (*_SRGB[:4], 0.210, 0.710, *_SRGB[6:]), gamma=563 / 256)


def apply_profile(image: Image.Image, profile: bytes | None, notes: list[str]) -> Image.Image:
    """An RGB, grey or CMYK image as sRGB. A profile that cannot be used is noted and ignored."""
    if profile:
        try:
            transform = _transform(bytes(profile), image.mode)
        except (OSError, ImageCms.PyCMSError, TypeError):
            notes.append("unusable colour profile")
        else:
            if transform is not None:
                notes.append("colour profile")
                return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform to sRGB, or None if it would change nothing but the rounding."""
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    if source.profile.xcolor_space.strip() != _PROFILE_SPACES[mode]:
        return None  # left behind by a program that changed the mode
    transform = ImageCms.buildTransform(
        source,
        ImageCms.createProfile("sRGB"),
        mode,
        "RGB",
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        # Without its one-pixel cache, a transform can be shared among threads.
        flags=ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOCACHE,
    )
    cube = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).T * 51
    probe = Image.fromarray(cube).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).mean() > 0.5 else None


def space_of(primaries: int, transfer: int) -> Space | None:
    """The space that two code points name; None if it can be taken for sRGB."""
    hdr = transfer in (_PQ, _HLG)
    if not hdr and primaries not in _WIDE_PRIMARIES:
        return None
    return Space("HDR" if hdr else "wide gamut", _WIDE_PRIMARIES.get(primaries, _SRGB), transfer)


def space_with(primaries: Sequence[float], exponent: float | None) -> Space | None:
    """The space of a PNG's cHRM and gAMA chunks; None if it can be taken for sRGB."""
    area = np.linalg.det(np.c_[np.reshape(primaries[2:], (3, 2)), np.ones(3)])
    if np.allclose(primaries, _SRGB, atol=0.02) or area < 0.1 or primaries[1] < 0.1:
        return None
    return Space("wide gamut", primaries, gamma=1 / exponent if exponent else None)


def to_srgb(pixels: np.ndarray, space: Space, bits: int = 8) -> np.ndarray:
    """(h, w, 3) integers of so many bits, as uint8 sRGB.

    HDR looks washed out if taken for sRGB. Light up to `_KNEE` of paper white is kept, and the
    rest is rolled off just enough to hold the image's highlights (Reinhard's extended curve).
    """
    signal = np.arange(1 << bits) / ((1 << bits) - 1)
    table = signal**space.gamma if space.gamma else _linear(signal, space.transfer)
    table = table.astype(np.float32)
    matrix = np.linalg.solve(_to_cones(_SRGB), _to_cones(space.primaries)).T.astype(np.float32)

    def light_of(part: np.ndarray) -> np.ndarray:
        light = table[part]
        if space.transfer == _HLG:  # scene light to that of a 1,000-nit display, by ITU-R BT.2100
            luminance = light @ np.array([0.2627, 0.6780, 0.0593], np.float32)
            light *= luminance[..., None] ** 0.2 * (1000 / _WHITE_NITS)
        return light @ matrix

    peak = 1.0
    if space.transfer in (_PQ, _HLG):
        step = max(pixels.shape) // 512 + 1
        peak = max(float(np.quantile(light_of(pixels[::step, ::step]), 0.999)), 1.0)
    headroom = (peak - _KNEE) / (1 - _KNEE)
    shown = np.empty(pixels.shape, np.uint8)
    for rows in row_slices(pixels):
        light = light_of(pixels[rows])
        if peak > 1:
            excess = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
            rolled = excess * (1 + excess / headroom**2) / (1 + excess)
            light = np.minimum(light, _KNEE) + (1 - _KNEE) * rolled
        light = light.clip(0, 1)
        curved = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        shown[rows] = np.rint(255 * curved)
    return shown


def _linear(signal: np.ndarray, transfer: int) -> np.ndarray:
    if transfer == _LINEAR:
        return signal
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        return 10_000 / _WHITE_NITS * ratio ** (1 / 0.1593017578125)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_cones(primaries: Sequence[float]) -> np.ndarray:
    """From linear RGB to cone responses, relative to those of the space's own white."""
    x, y = np.reshape(primaries, (4, 2)).T
    cones = _BRADFORD @ np.array([x, y, 1 - x - y])
    white, columns = cones[:, 0], cones[:, 1:]
    return columns * np.linalg.solve(columns, white) / white[:, None]
