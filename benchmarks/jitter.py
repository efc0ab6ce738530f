"""Ways in which a photo is repeated in a collection."""

import io

import numpy as np
from PIL import Image, ImageEnhance, ImageOps


def reencode(image, rng):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=int(rng.integers(30, 90)))
    return Image.open(buffer).convert("RGB")


def resize(image, rng):
    scale = rng.uniform(0.4, 0.9)
    return image.resize([round(side * scale) for side in image.size], Image.Resampling.BICUBIC)


def crop(image, rng):
    """Lose 5 to 15% of each side, anywhere; two such crops are shifted against each other."""
    lost = rng.uniform(0.05, 0.15, 2) * image.size
    corner = rng.uniform(0, 1, 2) * lost
    return image.crop((*corner, *(corner + image.size - lost)))


def shift(image, rng):
    """Move by up to a tenth, leaving black behind."""
    return image.rotate(0, translate=tuple(rng.uniform(-0.1, 0.1, 2) * image.size))


def rotate(image, rng):
    return image.rotate(rng.uniform(-6, 6), Image.Resampling.BILINEAR)


def mirror(image, rng):
    return ImageOps.mirror(image)


def relight(image, rng):
    image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.7, 1.3))
    return ImageEnhance.Contrast(image).enhance(rng.uniform(0.8, 1.2))


def move(image, rng):
    """Move a piece a fifth of the image wide."""
    size = np.array(image.size)
    corner = rng.uniform(0.1, 0.7, 2) * size
    moved = image.copy()
    piece = image.crop((*corner, *(corner + size / 5)))
    moved.paste(piece, tuple(int(x) for x in corner + rng.uniform(-0.1, 0.1, 2) * size))
    return moved


def burst(image, rng):
    """Everything at once."""
    image = image.rotate(rng.uniform(-3, 3), Image.Resampling.BILINEAR)
    for change in (move, crop, relight, resize, reencode):
        image = change(image, rng)
    return mirror(image, rng) if rng.random() < 0.25 else image


CHANGES = (reencode, resize, crop, shift, rotate, mirror, relight, move, burst)
