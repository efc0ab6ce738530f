"""Edits that make one picture like another in a single respect, such as its size or its blur."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from sidelight.picture import Picture
from sidelight.vision.backbone.base import resize
from sidelight.vision.cues import get_cue
from sidelight.vision.regions.masks import Regions
from sidelight.vision.scene import Scene


class Edit(NamedTuple):
    """How to imitate what one whole-image cue measures.

    Attributes
    ----------
    apply : takes a picture and a model, and returns the picture made like the model.
    direction : -1 or 1 if it can only lower or raise the cue's measures, since lost colour or
        detail cannot be put back; else 0.
    """

    apply: Callable[[Picture, Picture], Picture]
    direction: int


def _size(picture: Picture, model: Picture) -> Picture:
    pixels = _resized(picture.pixels, model.pixels.shape)
    return replace(picture, pixels=pixels, width=model.width, height=model.height)


def _shape(picture: Picture, model: Picture) -> Picture:
    """Crop the middle to the model's proportions."""
    height, width = picture.pixels.shape[:2]
    ratio = model.width / model.height
    wide, high = (
        max(round(min(width, height * ratio)), 1),
        max(round(min(height, width / ratio)), 1),
    )
    pixels = picture.pixels[(height - high) // 2 :, (width - wide) // 2 :][:high, :wide]
    return _size(replace(picture, pixels=pixels), model)


def _saturation(picture: Picture, model: Picture) -> Picture:
    """Give it the model's tint at each brightness, and only as much other colour as that has."""
    own, other = (_float(cv2.cvtColor(p.pixels, cv2.COLOR_RGB2YCrCb)) for p in (picture, model))
    basis, model_basis = (np.vander(planes[:, 0] / 255, 3) for planes in (own, other))
    tint = np.linalg.lstsq(model_basis, other[:, 1:])[0]
    variety, model_variety = own[:, 1:] - own[:, 1:].mean(axis=0), other[:, 1:] - model_basis @ tint
    kept = np.median(abs(model_variety)) / (np.median(abs(variety)) + 1e-6)  # a logo does not count
    own[:, 1:] = basis @ tint + variety * min(kept, 1)
    return replace(picture, pixels=cv2.cvtColor(_like(picture, own).pixels, cv2.COLOR_YCrCb2RGB))


def _exposure(picture: Picture, model: Picture) -> Picture:
    """Map its levels so that their darkest, middle and brightest are the model's."""
    own, other = (np.quantile(p.pixels[::4, ::4], [0.002, 0.5, 0.998]) for p in (picture, model))
    return _like(picture, np.interp(np.arange(256), own, other)[picture.pixels])


def _cast(picture: Picture, model: Picture) -> Picture:
    """Scale each channel so that its highlights have the colour of the model's."""
    own, other = (np.quantile(p.pixels[::4, ::4], 0.9, axis=(0, 1)) + 1 for p in (picture, model))
    return _like(picture, picture.pixels * (other / own / (other / own).mean()))


def _borders(picture: Picture, model: Picture) -> Picture:
    """Copy the model's flat outer rows and columns, or else darken the corners as it does."""
    source, pixels = _resized(model.pixels, picture.pixels.shape), picture.pixels.copy()
    for turns in range(4):
        side = np.rot90(source, turns).astype(int)
        flat = np.median(abs(side - np.median(side[0], axis=0)).max(axis=2), axis=1) < 10
        depth = int(flat.argmin())
        np.rot90(pixels, turns)[:depth] = side[:depth]
    y, x = np.ogrid[-1 : 1 : len(pixels) * 1j, -1 : 1 : pixels.shape[1] * 1j]  # type: ignore[misc]
    falls = (pixels * (1 - k * (x * x + y * y) / 2)[..., None] for k in (0, 0.3, 0.5, 0.7))
    return _closest("borders", picture, model, falls)


def _blur(picture: Picture, model: Picture) -> Picture:
    """Match the model's typical detail. Its sharpest, which the cue reads, may be a later mark."""

    def fineness(pixels: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        kernels = np.array([[0, 0, 0, 3, -6, 3, 0, 0, 0], [1, 1, 1, -2, -2, -2, 1, 1, 1]], "f4")
        fine, coarse = (
            np.array([abs(cv2.filter2D(grey, cv2.CV_16S, k)).mean() + 1 for k in (row[None], row)])
            for row in kernels
        )
        return np.log(fine / coarse)

    goal = fineness(model.pixels)
    sigmas = [(s, s) for s in (0.5, 0.7, 1, 1.4, 2, 3)] + [(2, 0.01), (0.01, 2)]
    blurred = (cv2.GaussianBlur(picture.pixels, (0, 0), x, sigmaY=y) for x, y in sigmas)
    return _like(picture, min(blurred, key=lambda one: float(np.linalg.norm(fineness(one) - goal))))


def _noise(picture: Picture, model: Picture) -> Picture:
    grain = np.random.default_rng(0).standard_normal(picture.pixels.shape, np.float32)
    return _closest("noise", picture, model, (picture.pixels + s * grain for s in (3, 6, 12, 24)))


def _compression(picture: Picture, model: Picture) -> Picture:
    bgr = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2BGR)
    files = (
        cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, q))[1] for q in (5, 10, 15, 22, 33, 50)
    )
    return _closest(
        "compression",
        picture,
        model,
        (np.asarray(cv2.imdecode(f, cv2.IMREAD_COLOR))[..., ::-1].copy() for f in files),
    )


def _closest(cue: str, picture: Picture, model: Picture, options: Iterable[np.ndarray]) -> Picture:
    """The picture with whichever pixels measure most like the model."""
    steps = np.array([measure.resolution for measure in get_cue(cue).measures])
    whole = Regions.from_masks(np.ones((1, 1, 1), bool))

    def measured(one: Picture) -> np.ndarray:
        return get_cue(cue).compute(Scene(one.pixels, whole, one)) / steps

    goal = measured(model)
    edited = (_like(picture, pixels) for pixels in options)
    return min(edited, key=lambda one: float(np.linalg.norm(measured(one) - goal)))


def _resized(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return resize(pixels, *shape[:2])


def _float(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(-1, 3).astype(np.float32)


def _like(picture: Picture, values: np.ndarray) -> Picture:
    """The picture with other values, of any type, for its pixels."""
    pixels = values if values.dtype == np.uint8 else np.rint(values).clip(0, 255).astype(np.uint8)
    return replace(picture, pixels=pixels.reshape(picture.pixels.shape))


EDITS = {
    "aspect": Edit(_shape, 0),
    "borders": Edit(_borders, 1),
    "cast": Edit(_cast, 0),
    "compression": Edit(_compression, 1),
    "exposure": Edit(_exposure, 0),
    "noise": Edit(_noise, 1),
    "resolution": Edit(_size, -1),
    "saturation": Edit(_saturation, -1),
    "sharpness": Edit(_blur, -1),
}
