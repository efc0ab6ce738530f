"""The page that shows a model's words and where they occur."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from sidelight.report.html import render
from sidelight.report.thumbnails import encode_thumbnail
from sidelight.report.wording import timestamp

_PATCH_SIDE, _MAP_SIDE = 72, 256
_TINT, _MOST_TINT = np.array([255, 140, 0]), 0.75
_GREYS = 30, 150  # what black and white become under the tint
_FAINT_EVIDENCE = 0.5  # in a score, for a map that is as high everywhere


class Word(NamedTuple):
    number: int
    patches: list[bytes]


class EvidenceMap(NamedTuple):
    path: str
    time: float | None
    picture: bytes
    tinted: bytes

    @classmethod
    def of(
        cls, path: str, time: float | None, pixels: np.ndarray, evidence: np.ndarray
    ) -> "EvidenceMap":
        return cls(path, time, encode_thumbnail(pixels, _MAP_SIDE), _tinted(pixels, evidence))

    @property
    def caption(self) -> str:
        name = self.path.replace("\\", "/").rpartition("/")[2]
        return name if self.time is None else f"{name} at {timestamp(self.time)}"


class ClassWords(NamedTuple):
    name: str
    images: int
    words: list[Word]
    maps: list[EvidenceMap]


def render_words(
    sections: Sequence[ClassWords], images: int, classes: int, notes: Sequence[str]
) -> str:
    return render("words.html", sections=sections, images=images, classes=classes, notes=notes)


def patch(pixels: np.ndarray, box: np.ndarray) -> bytes:
    """A thumbnail of a box that is given in fractions of the image."""
    (height, width), box = pixels.shape[:2], box.clip(0, 1)
    x0, y0 = np.floor(box[:2] * (width, height)).astype(int)
    x1, y1 = np.ceil(box[2:] * (width, height)).astype(int)
    return encode_thumbnail(pixels[y0:y1, x0:x1], _PATCH_SIDE)


def _tinted(pixels: np.ndarray, evidence: np.ndarray) -> bytes:
    """A grey thumbnail, orange where the evidence, a map of any size, is above 0.

    Brightness could not carry the evidence, since a white sky would outshine a dark subject.
    """
    strength = np.clip(evidence / max(evidence.max(), _FAINT_EVIDENCE / evidence.size), 0, 1)
    resized = Image.fromarray(strength.astype(np.float32)).resize(
        pixels.shape[1::-1], Image.Resampling.BILINEAR
    )
    tint = _MOST_TINT * np.asarray(resized)[..., None]
    grey = np.interp(pixels.mean(axis=2, keepdims=True), (0, 255), _GREYS)
    return encode_thumbnail((grey + tint * (_TINT - grey)).astype(np.uint8), _MAP_SIDE)
