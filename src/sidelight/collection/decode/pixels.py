"""Decoded pixels of any mode and orientation to an upright 8-bit sRGB picture."""

import numpy as np
from PIL import Image

from sidelight.collection.decode.colour import Space, apply_profile, to_srgb
from sidelight.collection.decode.shrinking import fitted, shrink
from sidelight.collection.decode.tags import declared_space
from sidelight.picture import Picture

_TURN = Image.Transpose
TURNS = {
    2: _TURN.FLIP_LEFT_RIGHT,
    3: _TURN.ROTATE_180,
    4: _TURN.FLIP_TOP_BOTTOM,
    5: _TURN.TRANSPOSE,
    6: _TURN.ROTATE_270,
    7: _TURN.TRANSVERSE,
    8: _TURN.ROTATE_90,
}
"""What makes an image upright, by EXIF orientation."""

MIRRORS = {turn: (turn in (2, 3, 6, 7), turn in (3, 4, 7, 8)) for turn in range(1, 9)}
"""Whether that reverses x and y, once orientations above 4 have swapped the two."""

_MODE_NOTES = {"1": "grey", "L": "grey", "LA": "grey", "P": "palette", "PA": "palette"}
_NEARLY_WHITE = 240


def to_picture(
    image: Image.Image,
    size: int,
    orientation: int,
    notes: list[str],
    full: tuple[int, int] | None = None,
    reduced: int = 1,
    space: Space | None = None,
) -> Picture:
    """Turn, flatten, shrink and colour-correct an 8-bit image, adding each step to `notes`.

    If the decoder has averaged blocks of side `reduced`, `full` is the size before it did.
    `space` overrides what the image says of its colours.
    """
    full = full or image.size
    profile = None if space else image.info.get("icc_profile")
    space = space or declared_space(image)
    if image.mode not in ("RGB", "RGBA", "RGBX"):
        notes.append(_MODE_NOTES.get(image.mode, image.mode))
    if image.has_transparency_data:
        image = _flatten(image, notes)
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if orientation != 1:
        notes.append("rotated")
        image = image.transpose(TURNS[orientation])
        full = full[::-1] if orientation > 4 else full
    if image.mode == "CMYK":
        # Inks do not mix as light does, so this cannot wait until the image is small.
        image, profile = apply_profile(image, profile, notes), None
    if image.size != fitted(full, size):
        image = shrink(image, full, size, reduced, MIRRORS[orientation])
    pixels = np.array(apply_profile(image, profile, notes))
    if space:
        notes.append(space.name)
        pixels = to_srgb(pixels, space)
    return Picture(pixels, *full, tuple(notes))


def _flatten(image: Image.Image, notes: list[str]) -> Image.Image:
    """Lay the image on white, or on black if all that it draws is white."""
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.mode != mode + "A":
        image = image.convert(mode + "A")
    least, most = image.getchannel("A").getextrema()
    if least == 255 or most == 0:  # some programs write a fourth channel of zeros and mean nothing
        return image.convert(mode)
    notes.append("transparency")
    flat = Image.new(mode, image.size, "white")
    flat.paste(image, mask=image)
    if np.min(flat.getextrema()) >= _NEARLY_WHITE:
        flat.paste("black", (0, 0, *flat.size))
        flat.paste(image, mask=image)
    return flat
