"""The sites at which every local cue is measured, so that cues can be bound site by site."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from sidelight.vision.local.pooling import pool
from sidelight.vision.local.sift import dense_sift, root

DECODE_SIZE = 320
AREA = 320 * 240
STEP = 6
CELL_SIZES = (4, 6, 8, 10)
_MIN_CONTRAST = 0.002


class Grid:
    """An image scaled to a standard area, with about 8,500 sites: 4 sizes every 6 pixels.

    Sites are ordered by size, row and column. What several cues need is computed once.
    """

    def __init__(self, pixels: np.ndarray) -> None:
        zoom = np.sqrt(AREA / (pixels.shape[0] * pixels.shape[1]))
        rows, columns = (max(1, round(side * zoom / STEP)) for side in pixels.shape[:2])
        self.pixels = cv2.resize(
            pixels,
            (columns * STEP, rows * STEP),
            interpolation=cv2.INTER_AREA if zoom < 0.8 else cv2.INTER_CUBIC,
        )
        self.shape = (len(CELL_SIZES), rows, columns)
        self.ys = STEP * np.arange(rows) + STEP // 2
        self.xs = STEP * np.arange(columns) + STEP // 2

    @cached_property
    def opponent(self) -> np.ndarray:
        """(3, h, w): intensity from 0 to 1, red against green, and yellow against blue."""
        red, green, blue = np.moveaxis(self.pixels, 2, 0).astype(np.float32, order="C") / 255
        return np.stack([(red + green + blue) / 3, (red - green) / 2, (red + green - 2 * blue) / 4])

    @cached_property
    def intensity_sift(self) -> np.ndarray:
        return self.sift(self.opponent[0])

    @cached_property
    def opponent_sift(self) -> np.ndarray:
        return np.hstack([self.intensity_sift, *map(self.sift, self.opponent[1:])])

    def sift(self, channel: np.ndarray) -> np.ndarray:
        """(sites, 128) RootSIFT descriptors of an (h, w) channel, smoothed to suit each size."""
        descriptors = np.concatenate(
            [
                dense_sift(
                    cv2.GaussianBlur(channel, (0, 0), cell / 6),
                    self.ys,
                    self.xs,
                    cell,
                    min_contrast=_MIN_CONTRAST,
                )
                for cell in CELL_SIZES
            ]
        )
        return root(descriptors)

    def means(self, channels: np.ndarray, reach: float) -> np.ndarray:
        """(sites, c) means of (h, w, c) channels, out to ``reach`` cells from each site."""
        planes = np.ascontiguousarray(channels.transpose(0, 2, 1), dtype=np.float32)
        pooled = np.stack([pool(planes, self.ys, self.xs, round(reach * c)) for c in CELL_SIZES])
        return pooled.transpose(0, 2, 1, 3).reshape(-1, channels.shape[2])


@lru_cache(maxsize=256)
def site_positions(shape: tuple[int, ...]) -> np.ndarray:
    """(sites, 2): x and y, as fractions of the image, for a (sizes, rows, columns) grid."""
    sizes, rows, columns = shape
    positions = np.empty((sizes, rows, columns, 2), dtype=np.float32)
    positions[..., 0] = (np.arange(columns) + 0.5) / columns
    positions[..., 1] = (np.arange(rows)[:, None] + 0.5) / rows
    positions.flags.writeable = False
    return positions.reshape(-1, 2)


def site_tiles(positions: np.ndarray, tiling: tuple[int, int]) -> np.ndarray:
    """(sites,): the tile that each position lies in, of (rows, columns) that span the image."""
    rows, columns = tiling
    x, y = (positions * (columns, rows)).astype(np.intp).T
    return y * columns + x


def site_boxes(shape: tuple[int, ...]) -> np.ndarray:
    """(sites, 4): x0, y0, x1, y1 of what each site describes, as fractions of the image.

    Boxes near an edge reach beyond it. A grid of one size is a backbone's, whose patches are
    shown with their neighbours.
    """
    sizes, rows, columns = shape
    steps = 2 * np.array(CELL_SIZES) / STEP if sizes > 1 else np.array([1.5])
    reach = np.repeat(steps, rows * columns)[:, None] / (columns, rows)
    positions = site_positions(shape)
    return np.hstack([positions - reach, positions + reach])
