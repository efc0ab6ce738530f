"""Styles to give a whole photo. Each takes and returns (h, w, 3) uint8 pixels."""

import cv2
import numpy as np


def _grey(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _colour(plane):
    return np.dstack([plane.astype(np.uint8)] * 3)


def sketch(pixels):
    grey = _grey(pixels).astype(float)
    return _colour(255 * np.clip(grey / (cv2.GaussianBlur(grey, (0, 0), 4) + 1), 0, 1) ** 2)


def negative(pixels):
    return 255 - pixels


def sepia(pixels):
    return np.clip(_colour(_grey(pixels)) * np.array([1.15, 0.95, 0.7]), 0, 255).astype(np.uint8)


def poster(pixels):
    return cv2.medianBlur(pixels, 7) // 86 * 127


def pixelated(pixels):
    small = cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def fog(pixels):
    return (0.35 * pixels + 0.65 * 215).astype(np.uint8)


def night(pixels):
    return (pixels * np.array([0.18, 0.2, 0.3])).astype(np.uint8)


def thermal(pixels):
    return cv2.applyColorMap(_grey(pixels), cv2.COLORMAP_JET)[..., ::-1].copy()


def blurred(pixels):
    return cv2.GaussianBlur(pixels, (0, 0), 3)


def grainy(pixels):
    noise = np.random.default_rng(int(pixels.sum())).normal(0, 25, pixels.shape)
    return np.clip(pixels + noise, 0, 255).astype(np.uint8)


def halftone(pixels):
    y, x = np.indices(pixels.shape[:2]) * 2 * np.pi / max(min(pixels.shape[:2]) / 48, 4)
    return _colour(255 * (_grey(pixels) > 127 + 63 * (np.cos(x) + np.cos(y))))


def embossed(pixels):
    slope = cv2.Sobel(cv2.GaussianBlur(_grey(pixels), (0, 0), 1), cv2.CV_32F, 1, 0)
    return _colour(np.clip(128 + 0.7 * slope, 0, 255))


def solarised(pixels):
    return np.where(pixels < 128, 2 * pixels, 2 * (255 - pixels))


def oversaturated(pixels):
    grey = _grey(pixels)[..., None].astype(float)
    return np.clip(grey + 4 * (pixels - grey), 0, 255).astype(np.uint8)


def outlined(pixels):
    return _colour(cv2.Canny(cv2.GaussianBlur(_grey(pixels), (0, 0), 1.2), 40, 100))


def night_vision(pixels):
    return np.clip(_colour(_grey(pixels)) * np.array([0.2, 1.2, 0.2]), 0, 255).astype(np.uint8)


def cyanotype(pixels):
    grey = _grey(pixels)[..., None] / 255
    return ((1 - grey) * np.array([5, 30, 100]) + grey * np.array([215, 240, 255])).astype(np.uint8)


def kaleidoscope(pixels):
    quarter = pixels[: len(pixels) // 2, : pixels.shape[1] // 2]
    half = np.hstack([quarter, quarter[:, ::-1]])
    return np.vstack([half, half[::-1]])


def swirled(pixels):
    height, width = pixels.shape[:2]
    y, x = np.indices((height, width))
    centre = (width + 1j * height) / 2
    z = x + 1j * y - centre
    z = z * np.exp(5j * np.exp(-4 * abs(z) / min(height, width))) + centre
    maps = z.real.astype("f4"), z.imag.astype("f4")
    return cv2.remap(pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def shaken(pixels):
    return cv2.blur(pixels, (pixels.shape[1] // 16, 1))


def scan_lines(pixels):
    lit = np.arange(len(pixels)) * 80 // len(pixels) % 2
    return (pixels * (0.45 + 0.55 * lit)[:, None, None]).astype(np.uint8)


def stained_glass(pixels):
    seeds = np.random.default_rng(int(pixels.sum())).random(pixels.shape[:2]) * pixels.size < 900
    _, cells = cv2.distanceTransformWithLabels(
        (~seeds).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    leading = cv2.morphologyEx(cells.astype("f4"), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    return pixels[seeds][cells - 1] * ~leading[..., None]


def rain(pixels):
    drops = np.random.default_rng(int(pixels.sum())).random(pixels.shape[:2]) < 0.004
    streaks = cv2.filter2D(drops.astype("f4"), -1, cv2.resize(np.eye(7, dtype="f4"), (7, 25)))
    share = 0.7 * streaks.clip(0, 1)[..., None]
    return (0.85 * pixels * (1 - share) + 235 * share).astype(np.uint8)


def glitch(pixels):
    rng, step = np.random.default_rng(int(pixels.sum())), pixels.shape[1] // 40
    split = np.dstack([np.roll(pixels[..., c], (c - 1) * step, axis=1) for c in range(3)])
    bands = np.array_split(split, 20)
    return np.vstack([np.roll(band, step * rng.integers(-2, 3), axis=1) for band in bands])


STYLES = {
    style.__name__: style
    for style in (
        *(sketch, negative, sepia, poster, pixelated, fog, night, thermal, blurred, grainy),
        *(halftone, embossed, solarised, oversaturated, outlined, night_vision),
        *(cyanotype, kaleidoscope, swirled, shaken, scan_lines, stained_glass, rain, glitch),
    )
}
