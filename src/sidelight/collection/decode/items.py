"""An item's pixels, and the key that they are cached under."""

import hashlib
from dataclasses import replace

from sidelight.collection.decode.images import read_image
from sidelight.collection.digests import file_digest, video_digest
from sidelight.collection.files import open_file
from sidelight.collection.item import Item
from sidelight.collection.sources.limits import MIN_SIDE
from sidelight.errors import UnreadableError
from sidelight.picture import Picture


def content_key(item: Item) -> str:
    """A hex digest of everything that decides the item's picture.

    For a plain image file it is the SHA-256 of its bytes. Raises `UnreadableError`.
    """
    if item.fault:
        raise UnreadableError(item.fault)
    if item.image is not None:
        parts = [item.image.digest()]
    elif item.time is not None:
        parts = [video_digest(item.path), f"{item.time:.6f}"]
    else:
        parts = [file_digest(item.path)]
    if item.regions is not None:
        parts.append(item.regions.digest())
    return parts[0] if len(parts) == 1 else hashlib.sha256(" ".join(parts).encode()).hexdigest()


def read_picture(item: Item, size: int) -> Picture:
    """The item as an upright sRGB picture whose longer side is at most `size`.

    Thread-safe. Raises `UnreadableError`, whose message says why the item cannot be used.
    """
    if item.fault:
        raise UnreadableError(item.fault)
    if item.image is not None:
        picture = item.image.picture(size)
    elif item.time is not None:
        from sidelight.collection.video.frames import read_frame

        picture = read_frame(item.path, item.time, size, item.seekable)
    else:
        with open_file(item.path) as file:
            picture = read_image(file, size)
    if min(picture.width, picture.height) < MIN_SIDE:
        raise UnreadableError(
            f"it is too small: {picture.width} x {picture.height} pixels,"
            f" and each side needs {MIN_SIDE}"
        )
    if item.regions is None:
        return picture
    return replace(picture, regions=item.regions.masks(picture))
