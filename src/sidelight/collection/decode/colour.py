"""Other colour spaces to sRGB: ICC profiles, and the code points that video and HEIF carry."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

_PROFILE_SPACES = {"RGB": "RGB", "L": "GRAY", "CMYK": "CMYK"}

# Code points of ITU-T H.273, and the (x, y) of each set's red, green and blue.
_PQ, _HLG = 16, 18
_SRGB = ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060))
_WIDE_PRIMARIES = {
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
}
_D65 = np.array([0.3127, 0.3290, 0.3583]) / 0.3290
_WHITE_NITS = 203  # the level of white paper in HDR, by ITU-R BT.2408
_KNEE = 0.7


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


def from_broadcast(
    pixels: np.ndarray, primaries: int, transfer: int, notes: list[str]
) -> np.ndarray:
    """Wide-gamut or HDR pixels, (h, w, 3) uint8, as sRGB. Others are returned as they are.

    Phones record HDR by default, and it looks washed out if taken for sRGB. Light up to `_KNEE`
    of paper white is kept, and what is brighter is rolled off.
    """
    hdr = transfer in (_PQ, _HLG)
    if not hdr and primaries not in _WIDE_PRIMARIES:
        return pixels
    notes.append("HDR" if hdr else "wide gamut")
    light = _linear(np.arange(256) / 255, transfer).astype(np.float32)[pixels]
    if transfer == _HLG:  # scene light to the light of a 1,000-nit display, by ITU-R BT.2100
        luminance = light @ np.array([0.2627, 0.6780, 0.0593], np.float32)
        light *= luminance[..., None] ** 0.2 * (1000 / _WHITE_NITS)
    if primaries in _WIDE_PRIMARIES:
        light = light @ np.linalg.solve(_to_xyz(_SRGB), _to_xyz(_WIDE_PRIMARIES[primaries])).T
    if hdr:
        excess = np.maximum(light - _KNEE, 0)
        light = np.minimum(light, _KNEE) + (1 - _KNEE) * np.tanh(excess / (1 - _KNEE))
    light = light.clip(0, 1)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * signal).astype(np.uint8)


def _linear(signal: np.ndarray, transfer: int) -> np.ndarray:
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        return 10_000 / _WHITE_NITS * ratio ** (1 / 0.1593017578125)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> np.ndarray:
    columns = np.array([(x, y, 1 - x - y) for x, y in primaries]).T
    return columns * np.linalg.solve(columns, _D65)
