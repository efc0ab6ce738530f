"""Arrays of any numeric type and any number of bands, and how they are shown."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from sidelight.collection.decode import ranges
from sidelight.collection.decode.pixels import to_picture
from sidelight.exceptions import UnreadableError
from sidelight.picture import Picture


class Display(NamedTuple):
    """How an image's samples become colours.

    Attributes
    ----------
    span : black and white, for more than 8 bits. None leaves it to the image alone.
    bands : those shown as grey, or as red, green and blue, counted from 1. None for the first.
    """

    span: ranges.Span | None = None
    bands: tuple[int, ...] | None = None


@dataclass
class Samples:
    """The bands of an image that are to be shown, as they are stored.

    Attributes
    ----------
    values : (h, w, 1 to 3).
    bands : how many the image has, not counting `alpha`.
    alpha : (h, w) opacity, by which `values` have been multiplied if `premultiplied`.
    no_data : the value that stands for a missing sample.
    """

    values: np.ndarray
    bands: int
    alpha: np.ndarray | None = None
    premultiplied: bool = False
    no_data: float | None = None
    profile: bytes | None = None
    orientation: int = 1
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, array: np.ndarray, bands: tuple[int, ...] | None = None) -> "Samples":
        """From (h, w) or (h, w, c). The last of 2 or 4 channels is alpha, unless bands are set."""
        array = np.atleast_3d(array)
        alpha = array[..., -1] if array.shape[2] in (2, 4) and not bands else None
        count = array.shape[2] - (alpha is not None)
        notes: list[str] = []
        return cls(array[..., choose_bands(count, bands, notes)], count, alpha, notes=notes)

    def missing(self) -> np.ndarray:
        """A mask of the shape of `values`."""
        missing = ~np.isfinite(self.values)
        if self.no_data is not None:
            with np.errstate(over="ignore"):
                declared = self.values == self.no_data
            # In 8 bits, one band of a real pixel often has that value too.
            missing |= declared.all(2, keepdims=True) if self.values.itemsize == 1 else declared
        return missing

    def extent(self) -> ranges.Extent | None:
        return ranges.measure(self.values, self.missing())

    def picture(self, size: int, span: ranges.Span | None) -> Picture:
        """Missing samples are black."""
        notes, missing = list(self.notes), self.missing()
        if self.no_data is None and missing.all():
            raise UnreadableError("none of its pixels is a number")
        if kind := ranges.kind_of_samples(self.values):
            floats = kind == ranges.FLOAT
            notes.append("floating-point" if floats else f"{8 * self.values.itemsize}-bit")
            if span is None:
                span = ranges.settle(filter(None, [self.extent()]), {}, True).get(kind, (0, 1))
            shallow = ranges.rescale(self.values, span)
            if ranges.mend_hot_pixels(shallow, self.values, missing, span[1]):
                notes.append("hot pixels")
        else:
            span = 0, 255
            shallow = self.values * np.uint8(255 if self.values.dtype == bool else 1)
        if missing.any():
            notes.append("missing values")
            shallow[missing] = 0
        if shallow.shape[2] == 2:
            shallow = np.pad(shallow, ((0, 0), (0, 0), (0, 1)))
        image = Image.fromarray(shallow[..., 0] if shallow.shape[2] == 1 else shallow)
        if self.alpha is not None:  # an opaque 12-bit image can have an alpha of 4,095 or 65,535
            most = float(np.nan_to_num(self.alpha).max())
            opaque = most if self.alpha.min() == most and most > 0 else max(span[1], most)
            image.putalpha(Image.fromarray(ranges.rescale(self.alpha, (0, max(opaque, 1)))))
            if self.premultiplied:
                mode = image.mode[:-1] + "a"
                image = Image.frombytes(mode, image.size, image.tobytes()).convert(image.mode)
        image.info["icc_profile"] = self.profile
        return to_picture(image, size, self.orientation, notes)


def choose_bands(count: int, asked: tuple[int, ...] | None, notes: list[str]) -> list[int]:
    """The indices of the bands to show. A grey image has no choice to make."""
    if count == 1:
        return [0]
    shown = asked or tuple(range(1, min(count, 3) + 1))
    if max(shown) > count:
        raise UnreadableError(f"it has {count} bands, and band {max(shown)} was asked for")
    if (count, shown) != (3, (1, 2, 3)):
        notes.append(name_bands(shown, count))
    return [band - 1 for band in shown]


def name_bands(shown: tuple[int, ...], count: int) -> str:
    return f"band{'s' * (len(shown) > 1)} {','.join(map(str, shown))} of {count}"
