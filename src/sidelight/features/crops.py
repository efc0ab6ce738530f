"""What the image-text model sees in parts of a collection's images. Each part is embedded once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from sidelight.collection import Item, read_picture
from sidelight.collection.decode.items import DECODER
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.learn.scan.view import View
from sidelight.store.cache import Cache
from sidelight.vision.ignoring import Box, cover, outside
from sidelight.vision.language.siglip import Siglip

_GRID = 10
"""Patches across a crop. That takes half the time of the 14 that the default model learnt from."""

_SIDE = 16 * _GRID
_LARGEST_DECODE = 2048
_SMALLEST_CROP = 36
_MARGIN = 1.6
"""Alone, a small region is a blur that suggests odd names; wide surroundings drown a small mark."""


class Crop(NamedTuple):
    """A box in an image of a dataset, in fractions of the frame, shown with a margin round it.

    `region` is the index of the image's region that it is the box of, if there is one. The model
    cannot read a `mirrored` crop.
    """

    row: int
    box: Box
    region: int | None = None
    mirrored: bool = False


def crops_of(view: View, rows: np.ndarray, regions: np.ndarray) -> list[Crop]:
    """The crops of one region of a view in each of some images."""
    parts = zip(rows.tolist(), view.boxes[rows, regions].tolist(), regions.tolist(), strict=True)
    return [Crop(row, tuple(box), at if view.scale == "region" else None) for row, box, at in parts]


def embed_crops(
    model: Siglip, dataset: Dataset, crops: Sequence[Crop], runtime: Runtime, stage: str
) -> np.ndarray:
    """(crops, d) vectors; zeros for an image that has changed or gone since it was described.

    The model is loaded only if the cache lacks one of them.
    """
    cache, ignore, features = Cache(runtime.cache), dataset.settings.ignore, dataset.features

    def key(crop: Crop) -> str:
        where = np.round(np.array([*crop.box, _MARGIN], float), 4).tolist()
        image = features.digests[crop.row]
        part = f"{where} {crop.region}{' mirrored' * crop.mirrored}"
        return f"crop {model.key} {_GRID} {DECODER} {ignore} {image} {part}"

    def embed(crop: Crop) -> bytes:
        mask = None if crop.region is None else features.mask(crop.row, crop.region)
        try:
            pixels, focus = cut_out(features.items[crop.row], crop.box, mask, ignore)
        except UnreadableError:
            return b""
        if crop.mirrored:
            pixels, focus = pixels[:, ::-1], focus[:, ::-1]
        return model.embed_image(pixels, _GRID, focus).astype("<f2").tobytes()

    keys = list(map(key, crops))
    stored = {one: cache.get(one) or b"" for one in keys}
    missing = {one: crop for one, crop in zip(keys, crops, strict=True) if not stored[one]}
    if missing:
        runtime.progress(stage, 0, len(missing))
    vectors = parallel_map(embed, missing.values(), replace(runtime, cluster=None))
    for done, (one, vector) in enumerate(zip(missing, vectors, strict=True), 1):
        if vector:
            stored[one] = vector
            cache.put(one, vector)
        runtime.progress(stage, done, len(missing))
    if not (zeros := bytes(max(map(len, stored.values())))):
        raise InputError(f"{features.items[crops[0].row].path} can no longer be read; run again")
    return np.array([np.frombuffer(stored[one] or zeros, "<f2") for one in keys], np.float32)


def cut_out(
    item: Item, box: Box, mask: np.ndarray | None, ignore: tuple[Box, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The (h, w, 3) pixels round a box, and the (h, w) mask of its region in them.

    `mask` spans the frame at any size; without one, the region is the box. A box that is a sliver,
    or a few pixels across, is widened.
    """
    shortest = max(_MARGIN * min(box[2] - box[0], box[3] - box[1]), 0.01)
    picture = read_picture(item, min(round(1.5 * _SIDE / min(shortest, 1)), _LARGEST_DECODE))
    pixels = cover(picture, ignore)
    frame = np.array(pixels.shape[1::-1])
    start, end = np.reshape(box, (2, 2)) * frame
    size = end - start
    size = np.minimum(_MARGIN * np.maximum(size, max(size.max() / 3, _SMALLEST_CROP)), frame)
    left, top = np.clip((start + end - size) / 2, 0, frame - size).astype(int)
    width, height = np.ceil(size).astype(int)
    if mask is None:
        region = ~outside((box,), pixels.shape)
    else:
        region = cv2.resize(mask.astype(np.uint8), frame.tolist()).astype(bool)
    window = np.s_[top : top + height, left : left + width]
    return pixels[window], region[window]
