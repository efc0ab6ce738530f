"""Take a region out of a picture, put one in, and make placebo edits that are as large.

Pictures are (h, w, 3) uint8. A mask is (h, w) bool at any resolution, and spans its picture.
"""

import cv2
import numpy as np

from sidelight.vision.backbone.base import resize
from sidelight.vision.ignoring import Box

_GRID = 128
"""The side of the masks that this module makes."""

_INPAINTED = 96
"""A region is painted over at this size or less, which bounds the time."""

_MARGIN = 0.02
"""Added round a region, as a share of the frame, since a mark's edge often lies just outside."""

_BLOCKS = 16


def region(box: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """The mask to edit, from a match's own or else from its box in fractions of the frame."""
    if mask is None:
        # A spot's box often stops short of the ends of a long mark.
        box = (box + np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1] / 4).clip(0, 1)
        (x0, y0), (x1, y1) = np.floor(box[:2] * _GRID), np.ceil(box[2:] * _GRID)
        mask = np.zeros((_GRID, _GRID), bool)
        mask[int(y0) : int(y1), int(x0) : int(x1)] = True
    margin = np.ones((2 * round(_MARGIN * _GRID) + 1,) * 2, np.uint8)
    return cv2.dilate(_fitted(mask, (_GRID, _GRID)).view(np.uint8), margin) > 0


def bounds(mask: np.ndarray) -> Box:
    x, y, width, height = (side / _GRID for side in cv2.boundingRect(mask.view(np.uint8)))
    return x, y, x + width, y + height


def elsewhere(mask: np.ndarray) -> tuple[int, int] | None:
    """The shift (down, right) that takes a region clear of itself; None if there is no room.

    Of those, it is the one that best keeps the distance from the centre, where the subject is.
    """
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    plane = mask.astype(np.float32)
    overlaps = cv2.matchTemplate(plane, plane[y : y + height, x : x + width], cv2.TM_CCORR)
    places = np.argwhere(overlaps < 0.5)
    if not len(places):
        return None
    centred = (np.array(overlaps.shape) - 1) / 2
    own = np.array([y, x])
    costs = abs(abs(places - centred) - abs(own - centred)).sum(axis=1)
    down, right = places[np.lexsort((-abs(places - own).sum(axis=1), costs))[0]] - own
    return int(down), int(right)


def shifted(planes: np.ndarray, shift: tuple[int, int]) -> np.ndarray:
    """A picture or mask moved by a shift of `elsewhere`."""
    steps = np.rint(np.multiply(shift, planes.shape[:2]) / _GRID).astype(int)
    return np.roll(planes, tuple(steps), axis=(0, 1))


def erase(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Paint over a region with the colours round it (Telea 2004)."""
    hole = _fitted(mask, pixels.shape).view(np.uint8)
    x, y, width, height = cv2.boundingRect(hole)
    rim = max(width, height) // 8 + 2
    window = np.s_[max(y - rim, 0) : y + height + rim, max(x - rim, 0) : x + width + rim]
    shape = np.array(hole[window].shape)
    small = np.maximum(shape * min(_INPAINTED / shape.max(), 1), 1).astype(int).tolist()
    touched = cv2.resize(hole[window] * 255, small[::-1], interpolation=cv2.INTER_AREA)
    painted = cv2.inpaint(resize(pixels[window], *small), touched, 3, cv2.INPAINT_TELEA)
    erased = pixels.copy()
    np.copyto(erased[window], resize(painted, *shape.tolist()), where=hole[window][..., None] > 0)
    return erased


def transplant(pixels: np.ndarray, donor: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Copy a region of the donor to the same place in the picture, unstretched and with no seam."""
    size, own = (np.array(one.shape[1::-1]) for one in (pixels, donor))
    scaled = np.rint(own * np.sqrt(size.prod() / own.prod())).astype(int).clip(1)
    centre = np.reshape(bounds(mask), (2, 2)).mean(axis=0)
    warp = np.column_stack([np.eye(2), np.rint(centre * (size - scaled))])
    donor = resize(donor, *scaled[::-1].tolist())
    donor = cv2.warpAffine(donor, warp, size.tolist(), borderMode=cv2.BORDER_REFLECT)
    share = cv2.resize(cv2.blur(mask.astype(np.float32), (3, 3)), size.tolist())
    return cv2.blendLinear(donor, pixels, share, 1 - share)


def scrambled(pixels: np.ndarray, edited: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The picture changed as much as by an edit of all of it, but to no purpose.

    The edit's change to each pixel is moved half a frame, and is given a random sign in each block.
    """
    height, width = pixels.shape[:2]
    change = resize(edited, height, width).astype(np.int16) - pixels
    signs = np.where(_fitted(rng.random((_BLOCKS, _BLOCKS)) < 0.5, pixels.shape), 1, -1)
    change = np.roll(change, (height // 2, width // 2), axis=(0, 1)) * signs[..., None]
    return (pixels + change).clip(0, 255).astype(np.uint8)


def _fitted(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return (
        cv2.resize(mask.astype(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    )
