"""TIFF files that hold samples: grey, RGB, channels as pages, and any number of bands."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from sidelight.collection.decode.samples import Samples, choose_bands
from sidelight.collection.sources.limits import MAX_BANDS, MAX_PIXELS, MIN_SIDE, check_size
from sidelight.exceptions import UnreadableError

_ORIENTATION, _ICC_PROFILE, _NO_DATA = 274, 34675, 42113
_GEOGRAPHIC = (33550, 33922, 34264, 34735, 42112, _NO_DATA)
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)


@contextmanager
def open_tiff(file: IO[bytes]) -> Iterator[Any]:
    with tifffile.TiffFile(file, name="image.tif") as tiff:
        if not tiff.pages:
            raise UnreadableError("the file is truncated")
        yield tiff


def tiff_samples(tiff: Any, bands: tuple[int, ...] | None) -> Samples | None:
    """The first image's samples; None if it is one of inks, a palette, YCbCr or under 8 bits."""
    series = tiff.series[0]
    page: Any = series.keyframe
    indexed = page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample > 8
    if (page.photometric not in _PLAIN and not indexed) or np.max(page.bitspersample) < 8:
        return None
    check_size(page.imagewidth, page.imagelength)
    if page.size > 4 * MAX_PIXELS:
        raise UnreadableError(f"it is too large: {page.size:,} samples in all its bands")
    channels = _channel_pages(series, bands is not None)
    if page.imagewidth < MIN_SIDE and series.ndim == 3 and series.axes[0] == "Q":
        # An (h, w, bands) array that was saved without saying so has a page for each row.
        check_size(series.shape[1], series.shape[0])
        samples = _from_bands(series.asarray(maxworkers=1), None, bands)
    elif len(channels) > 1:
        notes = ["first frame"] * (len(channels) * page.size < series.size)
        shown = choose_bands(len(channels), bands, notes)
        planes = [_read_page(series[channels[index]])[..., 0] for index in shown]
        samples = Samples(np.dstack(planes), len(channels), notes=notes)
    else:
        samples = _from_bands(_read_page(page), _alpha_of(page), bands)
        if series.size > page.size or len(tiff.series) > 1:
            samples.notes.append("first frame")
    if page.photometric == PHOTOMETRIC.MINISWHITE and page.dtype.kind == "u":
        samples.values = (2**page.bitspersample - 1) - samples.values
    if (no_data := page.tags.valueof(_NO_DATA)) is not None:
        samples.no_data = float(str(no_data).replace(",", "."))
    if (orientation := page.tags.valueof(_ORIENTATION)) in range(1, 9):
        samples.orientation = int(orientation)
    samples.profile = None if bands else page.tags.valueof(_ICC_PROFILE)
    return samples


def _channel_pages(series: Any, asked: bool) -> list[int]:
    """The pages that are the channels of the first plane, if channels are pages.

    Pages that the file does not explain are channels if there are few, unless they are 8-bit
    pages, as a scanned document's are.
    """
    page = series.keyframe
    if page.samplesperpixel > 1:
        return [0]
    axes, shape = series.axes[: -page.ndim], series.shape[: -page.ndim]
    if "C" in axes:
        axis = axes.index("C")
    elif axes in ("Q", "I"):
        axis = 0
        if not asked and (shape[0] > MAX_BANDS or (axes == "I" and page.bitspersample == 8)):
            return [0]
    else:
        return [0]
    return [channel * math.prod(shape[axis + 1 :]) for channel in range(shape[axis])]


def _read_page(page: Any) -> np.ndarray:
    """(h, w, samples)."""
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    if max(ends) > page.parent.filehandle.size:
        raise UnreadableError("the file is truncated")
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (planes, h, w, interleaved)
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    return np.abs(values) if values.dtype.kind == "c" else values


def _alpha_of(page: Any) -> int | None:
    """The kind of alpha in the last band. GDAL tags any fourth band so, most often infrared."""
    colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
    if page.samplesperpixel != colours + 1 or any(code in page.tags for code in _GEOGRAPHIC):
        return None
    return next((kind for kind in page.extrasamples if kind != EXTRASAMPLE.UNSPECIFIED), None)


def _from_bands(values: np.ndarray, alpha: int | None, bands: tuple[int, ...] | None) -> Samples:
    if alpha is None:
        first = tuple(range(1, min(values.shape[2], 3) + 1))
        return Samples.of(values, bands or first)
    samples = Samples.of(values, bands)
    samples.premultiplied = alpha == EXTRASAMPLE.ASSOCALPHA
    return samples
