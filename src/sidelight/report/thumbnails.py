"""Small pictures to put inside a page."""

import base64
import io

import numpy as np
from PIL import Image


def encode_thumbnail(pixels: np.ndarray, size: int = 192, quality: int = 70) -> bytes:
    """Shrink (h, w, 3) uint8 pixels to a longer side of at most `size`, and encode them as WebP."""
    image = Image.fromarray(pixels)
    scale = min(size / max(image.size), 1)
    width, height = (max(round(side * scale), 1) for side in image.size)
    image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    file = io.BytesIO()
    # Method 0 takes under a third of the default's time, for files a fifth larger.
    image.save(file, "WEBP", quality=quality, method=0)
    return file.getvalue()


def open_thumbnail(thumbnail: bytes) -> Image.Image:
    """Read a thumbnail's size; its pixels are decoded on first use."""
    return Image.open(io.BytesIO(thumbnail), formats=["WEBP"])


def data_url(thumbnail: bytes) -> str:
    """A thumbnail as the ``src`` of an ``img``."""
    return "data:image/webp;base64," + base64.b64encode(thumbnail).decode()
