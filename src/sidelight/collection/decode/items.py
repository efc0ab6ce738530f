"""An item's pixels, and the key that they are cached under."""

import hashlib
from dataclasses import replace
from importlib.metadata import version
from typing import IO

from sidelight.collection.decode.dicom import PREAMBLE
from sidelight.collection.decode.images import holds_samples, read_image, read_samples
from sidelight.collection.decode.samples import Display, Samples
from sidelight.collection.digests import Memo, file_digest, noted_digest, stream_digest
from sidelight.collection.downloads import DOWNLOADS
from sidelight.collection.files import is_packed, is_url, open_file, stamp_of, suffix_of
from sidelight.collection.item import Item
from sidelight.collection.sources.limits import MIN_SIDE
from sidelight.exceptions import UnreadableError
from sidelight.picture import Picture

_VERSION = 4
_LIBRARIES = ("pillow", "pi-heif", "tifffile", "imagecodecs", "av")
DECODER = " ".join(["decoder", str(_VERSION), *map(version, _LIBRARIES)])
"""Part of every cache key, so that features of pixels decoded in two ways are never compared."""

_ALWAYS_8_BITS = ("jpg", "jpeg", "webp", "gif", "bmp", "heic", "heif", "avif")


def content_key(item: Item, memo: Memo | None = None) -> str:
    """A hex digest of everything that decides the item's picture.

    For an ordinary image file it is the SHA-256 of its bytes. Raises `UnreadableError`.
    """
    if item.fault:
        raise UnreadableError(item.fault)
    if item.image:
        return _key(item, item.image.digest())
    return _key(item, file_digest(item.location, memo, item.stamp))


def still_reads(item: Item, memo: Memo) -> bool:
    """Whether this run can still read the content that an item was described from."""
    try:
        return bool(_kept_digest(item)) or content_key(item, memo) == item.digest
    except UnreadableError:
        return False


def is_download(item: Item) -> bool:
    """Whether the item is a whole remote file, which costs as much to hash as to fetch."""
    is_file = not item.fault and item.image is None and item.time is None
    return is_file and is_url(item.location) and not is_packed(item.location)


def noted_key(item: Item, memo: Memo) -> str | None:
    """`content_key` of a file, if the memo has its digest."""
    digest = noted_digest(item.location, memo, item.stamp or stamp_of(item.location))
    return digest and _key(item, digest)


def read_picture(item: Item, size: int) -> Picture:
    """The item as an upright sRGB picture whose longer side is at most `size`.

    Thread-safe. Raises `UnreadableError`, whose message says why the item cannot be used; also if
    the item has a `digest` and its content is no longer that.
    """
    if item.fault:
        raise UnreadableError(item.fault)
    key = None
    if item.image is not None:
        picture = item.image.picture(size, item.display)
    elif item.time is not None:
        from sidelight.collection.video.frames import read_frame

        picture = read_frame(item.location, item.time, size, item.seekable)
    else:
        with _open(item) as file:
            picture = read_image(file, size, item.display)
            if item.digest:
                key = _key(item, content := stream_digest(file))
                if key == item.digest and is_url(item.location):
                    DOWNLOADS.keep(item.location, content, file)
    if item.digest and item.digest != (key or content_key(item)):
        raise UnreadableError("it changed during the run")
    if min(picture.width, picture.height) < MIN_SIDE:
        raise UnreadableError(
            f"it is too small: {picture.width} x {picture.height} pixels,"
            f" and each side needs {MIN_SIDE}"
        )
    if item.regions is None:
        return picture
    return replace(picture, regions=item.regions.masks(picture))


def may_hold_samples(item: Item, bands: bool) -> bool:
    """A quick test of whether a range, or `bands` if some are named, can decide the picture."""
    if item.fault:
        raise UnreadableError(item.fault)
    if item.image is not None:
        return item.image.holds_samples(bands)
    if item.time is not None:
        return False
    if is_url(item.path) or is_packed(item.location):  # where a look costs as much as the file
        return suffix_of(item.path) not in _ALWAYS_8_BITS
    with open_file(item.location) as file:
        return holds_samples(file.read(PREAMBLE))


def item_samples(item: Item, bands: tuple[int, ...] | None) -> Samples | None:
    """A still image's samples, if a range or bands can decide its picture."""
    if item.image is not None:
        return item.image.stored(bands)
    with _open(item) as file:
        return read_samples(file, bands)


def _open(item: Item) -> IO[bytes]:
    digest = _kept_digest(item)
    return (DOWNLOADS.open(item.location, digest) if digest else None) or open_file(item.location)


def _kept_digest(item: Item) -> str | None:
    """The digest of the item's download, if that is kept and has the content that it should."""
    digest = DOWNLOADS.digest(item.location)
    return digest if digest and _key(item, digest) == item.digest else None


def _key(item: Item, content: str) -> str:
    parts = [content]
    if item.time is not None:
        parts.append(f"{item.time:.6f}")
    if item.regions is not None:
        parts.append(item.regions.digest())
    if item.display != Display():
        span, bands = item.display
        parts.append(f"{span and tuple(map(float, span))} {bands}")
    return parts[0] if len(parts) == 1 else hashlib.sha256(" ".join(parts).encode()).hexdigest()
