"""Sharpness: blur, enlargement from a smaller picture, and sharpening."""

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import full_grey
from sidelight.vision.ignoring import MARGIN, outside
from sidelight.vision.scene import Scene

MEASURES = (
    Measure("blurred", "unusually sharp", 0.25, fragile=True),
    Measure("blurred in one direction", None, 0.25, fragile=True),
    Measure("blurred in most parts", None, 0.25),
    Measure("blurred at a coarse scale", None, 0.25),
)

_SCALES = (1, 3, 2, 5)
"""Two pairs of a fine and a coarse scale, in pixels. Compression leaves the second pair alone."""

_REACH = 3 * max(_SCALES) // 2
_TILES, _BUSIEST = 12, 40


def sharpness(scene: Scene) -> np.ndarray:
    """log2 ratios of fine detail to coarse detail, which cancel the scene's contrast.

    In the first, detail is the L4 norm of the second difference. The fourth power lets the
    strongest edges decide, so a sharp subject on a soft background is sharp. The second is the gap
    between that ratio along x and along y. The last two are medians over the busiest tiles, which a
    sharp mark on a blurred photo does not move.
    """
    luma = scene.shared(full_grey)
    # Painting over an ignored area leaves a crease, which would pass for a sharp edge.
    valid = outside(scene.ignored, luma.shape, MARGIN + 2)
    across, by_x = _detail(luma, valid)
    down, by_y = _detail(cv2.transpose(luma), valid.T)
    tiles = (by_x + by_y.transpose(0, 2, 1)).reshape(2, 2, -1) + 1
    typical = [np.sort((fine / coarse)[coarse.argsort()[-_BUSIEST:]]) for fine, coarse in tiles]
    medians = np.log2(typical)[:, _BUSIEST // 2] / 2
    return np.array([(across + down) / 2, -abs(across - down), *medians])


def _detail(luma: np.ndarray, valid: np.ndarray) -> tuple[float, np.ndarray]:
    """Along the rows: the ratio of L4 norms, and (scales, tiles, tiles) the mean squares."""
    padded = cv2.copyMakeBorder(luma, 0, 0, _REACH, _REACH, cv2.BORDER_REFLECT_101)
    squares = np.zeros((len(_SCALES), _TILES, luma.shape[1]), np.float32)
    fourths = np.zeros((len(_SCALES), luma.shape[1]), np.float32)
    kept = np.ascontiguousarray(valid[1::3][: len(luma) // 3])
    _accumulate(padded, kept, np.zeros(padded.shape[1] + 1, np.int32), squares, fourths)
    fine, coarse = np.sqrt(fourths[:2].sum(axis=1)) + 1
    flat = squares.reshape(-1, luma.shape[1])
    tiles = cv2.resize(flat, (_TILES, len(flat)), interpolation=cv2.INTER_AREA)
    return np.log2(fine / coarse) / 2, tiles.reshape(-1, _TILES, _TILES)


@compiled()
def _accumulate(
    luma: np.ndarray, kept: np.ndarray, line: np.ndarray, squares: np.ndarray, fourths: np.ndarray
) -> None:
    """Add up the powers of the second differences down each column, the squares in bands.

    Three rows are summed first, which removes most noise. A second difference of box sums is a
    third difference of the running sum, which `line` holds.
    """
    for y in range(len(kept)):
        top, middle, bottom, inside = luma[3 * y], luma[3 * y + 1], luma[3 * y + 2], kept[y]
        total = np.int32(0)
        for x in range(len(top)):
            total = np.int32(total + top[x] + middle[x] + bottom[x])
            line[x + 1] = total
        for k, scale in enumerate(_SCALES):
            a = line[_REACH - 3 * scale // 2 :]
            b, c, d, weight = a[scale:], a[2 * scale :], a[3 * scale :], np.float32(1 / scale)
            band, fourth = squares[k, y * _TILES // len(kept)], fourths[k]
            for x in range(len(inside)):
                step = np.float32(np.int32(d[x] - a[x] + 3 * (b[x] - c[x]))) * weight * inside[x]
                band[x] += step * step
                fourth[x] += step * step * (step * step)


CUE = Cue("sharpness", "sharpness", "image", sharpness, MEASURES)
