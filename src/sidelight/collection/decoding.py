"""An item's pixels, and the key that they are cached under."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from sidelight.collection.item import Item
from sidelight.collection.shrinking import reduction, shrink
from sidelight.errors import UnreadableError
from sidelight.picture import Picture


def content_key(item: Item) -> str:
    """A hex digest of everything that decides the item's picture."""
    try:
        with Path(item.path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UnreadableError(str(error.strerror)) from error


def decode(item: Item, size: int) -> Picture:
    """The item as an upright sRGB picture whose longer side is at most `size`."""
    try:
        with Image.open(item.path) as image:
            width, height = image.size
            factor = min(reduction(image.size, size), 8)
            drafted = image.draft(None, (max(width // factor, 1), max(height // factor, 1)))
            done = round(width / drafted[1][2]) if drafted else 1
            orientation = image.getexif().get(0x0112, 1)
            upright = ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise UnreadableError(str(error)) from error
    if orientation in (5, 6, 7, 8):
        width, height = height, width
    return Picture(np.array(shrink(upright, (width, height), size, done)), width, height)
