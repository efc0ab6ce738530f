"""One way of shrinking, whichever way the picture was saved.

JPEG can be decoded at 1/2, 1/4 or 1/8 of its size, which averages square blocks of pixels.
Every other format is put through the same block average, so that a JPEG and a PNG of the same
pixels end up equally sharp. A bicubic filter does the rest.
"""

import numpy as np
from PIL import Image

_HEADROOM = 1.5
"""Block averages stop this far above the final size, so that the filter removes their aliasing."""


def fitted(full: tuple[int, int], size: int) -> tuple[int, int]:
    """The width and height of an image once its longer side is at most `size`."""
    scale = min(size / max(full), 1.0)
    return max(round(full[0] * scale), 1), max(round(full[1] * scale), 1)


def reduction(full: tuple[int, int], size: int) -> int:
    """The side of the blocks to average, a power of two."""
    factor = 1
    while max(full) >= 2 * factor * _HEADROOM * size and min(full) >= 2 * factor:
        factor *= 2
    return factor


def shrink(
    image: Image.Image,
    full: tuple[int, int],
    size: int,
    reduced: int = 1,
    mirrored: tuple[bool, bool] = (False, False),
) -> Image.Image:
    """Shrink an upright RGB or grey image whose full size is `full`.

    `reduced` is the block side that the decoder has already averaged over. Its last row and
    column of blocks may be partial; `mirrored` says, for x and y, that turning the image upright
    has brought them to the front.
    """
    left = -full[0] % reduced if mirrored[0] else 0
    top = -full[1] % reduced if mirrored[1] else 0
    factor = max(reduction(full, size), reduced)
    if factor > reduced:
        image = image.reduce(factor // reduced)
    box = (left / factor, top / factor, (left + full[0]) / factor, (top + full[1]) / factor)
    from sidelight.resampling import bicubic  # with Numba, which listing a collection does without

    return Image.fromarray(bicubic(np.asarray(image), fitted(full, size), box))
