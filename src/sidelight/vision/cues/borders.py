"""Frames, letterbox bars, banners and vignettes."""

import cv2
import numpy as np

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


def borders(scene: Scene) -> np.ndarray:
    """Width of a frame, of a pair of bars and of a lone bar, at most one above 0; and vignetting.

    Widths are shares of the shorter side. Three bars make a frame, since the fourth may merge with
    a dark or pale part of the picture.
    """
    pixels = scene.pixels
    turned = cv2.transpose(pixels)
    widths = np.array([_bar(side) for side in (pixels, pixels[::-1], turned, turned[::-1])])
    frame = np.sort(widths)[1]
    pair = 0 if frame else widths.reshape(2, 2).min(axis=1).max()
    lone = 0 if frame or pair else widths.max()
    return np.append(np.array([frame, pair, lone]) / min(pixels.shape[:2]), _vignette(scene))


def _bar(pixels: np.ndarray) -> int:
    """How many of the top rows have one colour and end in a straight edge.

    A plain backdrop or a clear sky has one colour too, but ends bit by bit.
    """
    rows = np.ascontiguousarray(pixels[: len(pixels) * 9 // 20, :: 1 + pixels.shape[1] // 64])
    colour = np.sort(rows[0], axis=0)[rows.shape[1] // 2].astype(float)

    def share_unlike(tolerance: int) -> np.ndarray:
        return 1 - cv2.inRange(rows, colour - tolerance, colour + tolerance).mean(axis=1) / 255

    unlike = share_unlike(TOLERANCE)
    end = int(np.argmax(unlike > 0.3))
    if end == 0:
        return 0
    # JPEG rings, and smears colour, for a few pixels before the edge.
    clear = share_unlike(2 * TOLERANCE)[end - 1 : end + 4]
    return end + int(np.diff(clear).argmax()) if clear.max() - clear[0] > 0.45 else 0


def _vignette(scene: Scene) -> float:
    """The fall in log luma from centre to corner, if it follows the square of the radius.

    The median over the cells of the outward slope leaves out the edges of objects. Each slope is
    averaged with its mirror images, which cancels light that comes from one side.
    """
    cells = cv2.resize(scene.shared(grey), (GRID, GRID), interpolation=cv2.INTER_AREA)
    steps = [np.diff(np.log(plane + 8.0), axis=0) for plane in (cells, cells.T)]
    radius = np.linspace(-1, 1, GRID + 1)[1:-1, None]
    outer = np.abs(radius[:, 0]) > 0.3
    slopes = [((step - step[::-1])[outer] / radius[outer]) * GRID / 4 for step in steps]
    return -max(float(np.median(slope)) for slope in slopes)


CUE = Cue("borders", "borders", "image", borders, MEASURES)
