"""What the image-text model sees in parts of a collection's images. Each part is embedded once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sidelight.collection import Item, read_picture
from sidelight.collection.decode.items import DECODER
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.store.cache import Cache
from sidelight.vision.ignoring import Box, cover
from sidelight.vision.language.siglip import Siglip

_GRID = 10
"""Patches across a crop. That takes half the time of the 14 that the default model learnt from."""

_SIDE = 16 * _GRID
_LARGEST_DECODE = 2048
_SMALLEST_CROP = 36


class Crop(NamedTuple):
    """A box in an image of a dataset, in fractions of the frame, enlarged by `margin`."""

    row: int
    box: Box
    margin: float = 1.1


def embed_crops(
    model: Siglip, dataset: Dataset, crops: Sequence[Crop], runtime: Runtime, stage: str
) -> np.ndarray:
    """(crops, d) unit vectors. The model is loaded only if the cache lacks one of them."""
    cache, ignore, features = Cache(runtime.cache), dataset.settings.ignore, dataset.features

    def key(crop: Crop) -> str:
        where = np.round(np.array([*crop.box, crop.margin], float), 4).tolist()
        return f"crop {model.key} {_GRID} {DECODER} {ignore} {features.digests[crop.row]} {where}"

    def embed(crop: Crop) -> bytes:
        pixels = crop_pixels(features.items[crop.row], crop.box, crop.margin, ignore)
        return model.embed_image(pixels, _GRID).astype("<f2").tobytes()

    keys = list(map(key, crops))
    stored = {one: cache.get(one) or b"" for one in keys}
    missing = {one: crop for one, crop in zip(keys, crops, strict=True) if not stored[one]}
    if missing:
        runtime.progress(stage, 0, len(missing))
    vectors = parallel_map(embed, missing.values(), replace(runtime, cluster=None))
    for done, (one, vector) in enumerate(zip(missing, vectors, strict=True), 1):
        stored[one] = vector
        cache.put(one, vector)
        runtime.progress(stage, done, len(missing))
    return np.array([np.frombuffer(stored[one], "<f2") for one in keys], np.float32)


def crop_pixels(item: Item, box: Box, margin: float, ignore: tuple[Box, ...]) -> np.ndarray:
    """The box enlarged by `margin`, and widened where it is a sliver or a few pixels across."""
    shortest = max(margin * min(box[2] - box[0], box[3] - box[1]), 0.01)
    try:
        picture = read_picture(item, min(round(1.5 * _SIDE / min(shortest, 1)), _LARGEST_DECODE))
    except UnreadableError as error:
        raise InputError(f"{item.path} can no longer be read ({error}); run again") from error
    pixels = cover(picture, ignore)
    frame = np.array(pixels.shape[1::-1])
    start, end = np.reshape(box, (2, 2)) * frame
    size = end - start
    size = np.minimum(margin * np.maximum(size, max(size.max() / 3, _SMALLEST_CROP)), frame)
    left, top = np.clip((start + end - size) / 2, 0, frame - size).astype(int)
    width, height = np.ceil(size).astype(int)
    return pixels[top : top + height, left : left + width]
