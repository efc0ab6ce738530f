"""Images that the user holds in memory: arrays, tensors, PIL images, encoded bytes, datasets."""

import hashlib
import io
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from sidelight.collection.decode.dicom import PREAMBLE
from sidelight.collection.decode.images import (
    holds_samples,
    orientation_of,
    read_image,
    read_samples,
)
from sidelight.collection.decode.pixels import to_picture
from sidelight.collection.decode.samples import Display, Samples
from sidelight.collection.files import absolute, open_file
from sidelight.collection.sources.limits import MIN_SIDE, check_size
from sidelight.exceptions import InputError, UnreadableError
from sidelight.picture import Picture

IMAGE_FIELDS = ("image", "img", "images", "pixel_values", "pixels", "photo")
_SAMPLED = 64

_fetching = threading.RLock()
"""Users' datasets, and PIL images that are still to be loaded, are not thread-safe."""


@dataclass(frozen=True, eq=False)
class HeldImage:
    """The image in ``samples[index]``, fetched when it is needed."""

    samples: Any
    index: int

    def __reduce__(self) -> tuple[Any, ...]:
        """Send another machine this one image, not the whole dataset."""
        try:
            return HeldImage, ([self.fetch()], 0)
        except UnreadableError as error:
            return HeldImage, ([error], 0)

    def fetch(self) -> np.ndarray | Image.Image | bytes:
        """An (h, w) or (h, w, c) array, a loaded PIL image, or the bytes of a file."""
        try:
            with _fetching:
                return _as_image(split_sample(self.samples[self.index])[0])
        except OSError as error:
            raise UnreadableError(f"it cannot be loaded ({error})") from error

    def digest(self) -> str:
        image = self.fetch()
        if isinstance(image, bytes):
            return hashlib.sha256(image).hexdigest()
        if isinstance(image, np.ndarray):
            digest = hashlib.sha256(f"{image.shape} {image.dtype.str}".encode())
            digest.update(np.ascontiguousarray(image).data)
            return digest.hexdigest()
        extras = [image.info.get(key) for key in ("icc_profile", "nclx_profile", "transparency")]
        header = image.mode, image.size, orientation_of(image), image.getpalette(None), extras
        return hashlib.sha256(repr(header).encode() + image.tobytes()).hexdigest()

    def holds_samples(self, bands: bool) -> bool:
        """Whether `stored` may give any that a range, or `bands` if some are named, applies to."""
        image = self.fetch()
        if isinstance(image, np.ndarray):
            return bands or image.dtype != np.uint8 or np.atleast_3d(image).shape[2] > 4
        return (
            holds_samples(image[:PREAMBLE]) if isinstance(image, bytes) else image.mode[0] in "IF"
        )

    def stored(self, bands: tuple[int, ...] | None) -> Samples | None:
        image = self.fetch()
        if isinstance(image, bytes):
            return read_samples(io.BytesIO(image), bands)
        return _samples_of(image, bands)

    def picture(self, size: int, display: Display) -> Picture:
        image = self.fetch()
        if isinstance(image, bytes):
            return read_image(io.BytesIO(image), size, display)
        if isinstance(image, Image.Image) and image.mode[0] not in "IF":
            return to_picture(image, size, orientation_of(image), [])
        return _samples_of(image, display.bands).picture(size, display.span)


def hold(samples: Any, name: str) -> list[HeldImage]:
    """Refer to each image of a sequence or map-style dataset, having checked that one is usable."""
    count = len(samples)
    fault = None
    for index in np.unique(np.linspace(0, count - 1, min(count, _SAMPLED), dtype=int)).tolist():
        held = HeldImage(samples, index)
        try:
            if held.digest() != held.digest():
                raise InputError(
                    f"{name} gives a different image each time it is read;"
                    " turn off its random augmentation"
                )
        except UnreadableError as error:
            fault = error
        else:
            return [HeldImage(samples, index) for index in range(count)]
    raise InputError(f"{name} holds no usable image: {fault}")


def _samples_of(image: np.ndarray | Image.Image, bands: tuple[int, ...] | None) -> Samples:
    samples = Samples.of(np.asarray(image), bands)
    if isinstance(image, Image.Image):
        samples.orientation = orientation_of(image)
    return samples


def split_sample(sample: Any) -> tuple[Any, dict[str, Any]]:
    """The image and the side information in ``image``, ``(image, label, ...)`` or a dict."""
    if isinstance(sample, tuple) and sample:
        side: dict[str, Any] = {}
        for position, value in enumerate(sample[1:], 1):
            label = "label" if position == 1 else f"label{position}"
            side.update(value if isinstance(value, Mapping) else {label: value})
        return sample[0], side
    if isinstance(sample, Mapping) and "bytes" not in sample:
        field = next((key for key in sample if str(key).lower() in IMAGE_FIELDS), None)
        if field is None:
            raise InputError(f"a sample has no 'image'; it has {', '.join(map(str, sample))}")
        return sample[field], {key: value for key, value in sample.items() if key != field}
    return sample, {}


def is_image(value: Any) -> bool:
    """Whether a value could be one image, as opposed to a name, a number or many images."""
    if isinstance(value, Mapping):
        return "bytes" in value
    return isinstance(value, Image.Image | bytes) or getattr(value, "ndim", 0) in (2, 3)


def as_array(value: Any) -> np.ndarray:
    """An array, nested list or tensor as an array."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value
        return value.numpy()
    return np.asarray(value)


def _as_image(value: Any) -> np.ndarray | Image.Image | bytes:
    if isinstance(value, UnreadableError):
        raise value
    if isinstance(value, Mapping):  # as Hugging Face datasets store images
        value = value["bytes"] or value.get("path")
    if isinstance(value, str | os.PathLike):
        with open_file(absolute(os.fspath(value))) as file:
            return file.read()
    if isinstance(value, bytes):
        return value
    if isinstance(value, Image.Image):
        check_size(*value.size)
        value.load()
        return value
    try:
        array = as_array(value)
    except ValueError as error:
        raise UnreadableError("its rows of pixels differ in length") from error
    if array.ndim == 3 and array.shape[0] < min(array.shape[2], MIN_SIDE) and array.shape[2] > 4:
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    fits = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= max(min(array.shape[:2]), 4))
    if not fits or not array.size or array.dtype.kind not in "biuf":
        raise UnreadableError(
            f"it is a {type(value).__name__} of shape {array.shape}, not a PIL image or an array"
            " of shape (h, w), (h, w, channels) or (channels, h, w)"
        )
    check_size(array.shape[1], array.shape[0])
    return array
