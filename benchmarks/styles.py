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


STYLES = {
    style.__name__: style
    for style in (
        *(sketch, negative, sepia, poster, pixelated, fog, night, thermal, blurred, grainy),
        *(halftone, embossed, solarised, oversaturated, outlined, night_vision),
    )
}
