"""Frames, letterbox bars, banners and vignettes."""

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import grey
from sidelight.vision.scene import Scene

MEASURES = (
    Measure(None, "framed by a border", 0.008),
    Measure(None, "letterboxed", 0.008),
    Measure(None, "with a bar along one side", 0.008),
    Measure("bright at the corners", "dark at the corners", 0.1),
)

TOLERANCE = 10
"""Grey levels by which a pixel of a bar may differ from the bar's colour."""

GRID = 24
_RADIUS = np.linspace(-1, 1, GRID + 1)[1:-1, None]
_OUTER = np.abs(_RADIUS[:, 0]) > 0.3


def borders(scene: Scene) -> np.ndarray:
    """Width of a frame, of a pair of bars and of a lone bar, at most one above 0; and vignetting.

    Widths are shares of the shorter side. Three bars make a frame, since the fourth may merge with
    a dark or pale part of the picture.
    """
    pixels = scene.pixels
    turned = pixels.swapaxes(0, 1)
    widths = [_bar(side) for side in (pixels, pixels[::-1], turned, turned[::-1])]
    frame = sorted(widths)[1]
    pair = 0 if frame else max(min(widths[:2]), min(widths[2:]))
    lone = 0 if frame or pair else max(widths)
    shorter = min(pixels.shape[:2])
    return np.array([frame / shorter, pair / shorter, lone / shorter, _vignette(scene)])


def _bar(pixels: np.ndarray) -> int:
    """How many of the top rows have one colour and end in a straight edge.

    A plain backdrop or a clear sky has one colour too, but ends bit by bit.
    """
    rows = pixels[: len(pixels) * 9 // 20, :: 1 + pixels.shape[1] // 64]
    colour = np.sort(rows[0], axis=0)[rows.shape[1] // 2].astype(np.int64)
    end = _first_unlike(rows, colour)
    if end == 0:
        return 0
    # JPEG rings, and smears colour, for a few pixels before the edge.
    near = range(len(rows))[end - 1 : end + 4]
    clear = [_share_unlike(rows, row, colour, 2 * TOLERANCE) for row in near]
    return end + int(np.diff(clear).argmax()) if max(clear) - clear[0] > 0.45 else 0


@compiled()
def _first_unlike(rows: np.ndarray, colour: np.ndarray) -> int:
    """The first row that does not have the colour, or 0 if they all do."""
    for row in range(len(rows)):
        if _share_unlike(rows, row, colour, np.int64(TOLERANCE)) > 0.3:
            return row
    return 0


@compiled()
def _share_unlike(rows: np.ndarray, row: int, colour: np.ndarray, tolerance: int) -> float:
    alike = 0
    for x in range(rows.shape[1]):
        furthest = 0
        for c in range(3):
            furthest = max(furthest, abs(rows[row, x, c] - colour[c]))
        alike += furthest <= tolerance
    return 1 - 255 * alike / rows.shape[1] / 255


def _vignette(scene: Scene) -> float:
    """The fall in log luma from centre to corner, if it follows the square of the radius.

    The median over the cells of the outward slope leaves out the edges of objects. Each slope is
    averaged with its mirror images, which cancels light that comes from one side.
    """
    cells = cv2.resize(scene.shared(grey), (GRID, GRID), interpolation=cv2.INTER_AREA)
    logs = np.log(np.array([cells, cells.T]) + 8.0)
    steps = logs[:, 1:] - logs[:, :-1]
    slopes = np.sort(((steps - steps[:, ::-1])[:, _OUTER] / _RADIUS[_OUTER]).reshape(2, -1))
    middle = slopes.shape[1] // 2
    return -float((slopes[:, middle - 1 : middle + 1] * GRID / 4).sum(axis=1).max()) / 2


CUE = Cue("borders", "borders", "image", borders, MEASURES)
