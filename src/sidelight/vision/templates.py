"""A mark that recurs pixel for pixel, such as a logo or a watermark: learn it, and find it again.

Pictures are reduced to their fine detail, with its local contrast evened out, so that a faint mark
on a calm background counts as much as a strong one. Windows round the mark are aligned by
cross-correlation and averaged, which cancels their backgrounds. The average is then correlated
with whole pictures. Clutter correlates a little with anything, so a match is scored against the
correlations round it, as a radar's constant-false-alarm-rate detector does.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

SIDE = 256
"""The shorter side at which pictures are compared."""

_WINDOW = 119
"""The side of the largest mark. Of a larger one, a part is learnt."""

_SIZES = 1.05 ** np.arange(-6, 7)
"""The factors by which a mark may differ in size. Coarser steps misalign the letters of a word."""

_AROUND, _QUIET = 65, 0.5
"""The side of the square that a match is judged against, and the least variance granted to it."""

_OPPONENTS = np.array([[0.3, 0.59, 0.11], [0.5, -0.5, 0], [0.25, 0.25, -0.5]], np.float32)


class Learnt(NamedTuple):
    """A mark's (h, w, 3) fine detail, the (k,) sizes at which it was seen, and its mean picture."""

    detail: np.ndarray
    sizes: np.ndarray
    average: np.ndarray


class _Match(NamedTuple):
    score: float
    x: int
    y: int
    size: float


class Matcher:
    """Finds the best place and size of one (h, w, 3) template. Thread-safe and picklable."""

    def __init__(self, detail: np.ndarray, sizes: np.ndarray) -> None:
        self.detail, self.sizes = detail, sizes
        # A mark has about one colour, so one channel does: the principal axis of its detail.
        flat = detail.reshape(-1, 3)
        self.colour = np.linalg.eigh(flat.T @ flat)[1][:, -1].astype(np.float32)
        self._spectra = lru_cache(maxsize=32)(self._transform)

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, np.ndarray]]:
        return Matcher, (self.detail, self.sizes)

    def find(self, pixels: np.ndarray) -> tuple[float, np.ndarray]:
        """The score of a picture's best match, and its box in fractions of the frame."""
        detail = _detail(_standard(pixels))
        maps = self.correlations(detail)
        clutter = cv2.blur(np.square(maps[len(maps) // 2]), (_AROUND, _AROUND))
        score, x, y, size = self.peak(maps * (clutter + _QUIET) ** np.float32(-0.5))
        half = size * np.array(self.detail.shape[1::-1]) / 2
        box = np.r_[-half, half] + np.array([x, y, x, y])
        box /= np.tile(detail.shape[1::-1], 2)
        return score, box.clip(0, 1)

    def correlations(self, detail: np.ndarray) -> np.ndarray:
        """(sizes, h, w) the template's correlation with a picture's (h, w, 3) detail."""
        height, width = detail.shape[:2]
        shape = tuple(cv2.getOptimalDFTSize(32 * (side // 32 + 1)) for side in (height, width))
        padded = np.zeros(shape, np.float32)
        padded[:height, :width] = cv2.transform(detail, self.colour[None])
        spectrum, flags = cv2.dft(padded), cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE
        products = (cv2.mulSpectrums(spectrum, one, 0, conjB=True) for one in self._spectra(shape))
        return np.stack([cv2.idft(product, flags=flags)[:height, :width] for product in products])

    def peak(self, maps: np.ndarray) -> _Match:
        size, y, x = map(int, np.unravel_index(maps.argmax(), maps.shape))
        return _Match(float(maps[size, y, x]), x, y, self.sizes[size])

    def _transform(self, shape: tuple[int, int]) -> list[np.ndarray]:
        """The template's spectrum at each size, with unit norm and its centre at the origin."""
        plane, spectra = self.detail @ self.colour, []
        for size in self.sizes:
            centre = (np.array(plane.shape[::-1]) - 1) / 2
            sized = _window(plane, centre, 1 / size, shape[::-1])
            spectra.append(cv2.dft(np.fft.ifftshift(sized / (np.linalg.norm(sized) + 1e-9))))
        return spectra


def learn_mark(
    pictures: Sequence[np.ndarray], boxes: np.ndarray, others: Sequence[np.ndarray]
) -> Learnt | None:
    """The mark that (h, w, 3) pictures share near their (m, 4) boxes; None if they share none.

    What the `others`, which lack the mark, have in common is no part of it: a form's lines, say.
    """
    pictures = [_standard(pixels) for pixels in pictures]
    common = _shared(np.stack([cv2.resize(_detail(_standard(o)), (SIDE, SIDE)) for o in others]))
    details = [_detail(pixels) - cv2.resize(common, pixels.shape[1::-1]) for pixels in pictures]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 * [detail.shape[1::-1] for detail in details]
    # The mark is near its box, and an edge of the frame further off must not win.
    near = _bell(_WINDOW / 4)
    nearby = [near * _window(one, centre, 1) for one, centre in zip(details, centres, strict=True)]

    def align(template: np.ndarray, sizes: np.ndarray = _SIZES) -> np.ndarray:
        matcher = Matcher(template, sizes)
        return np.array([matcher.peak(matcher.correlations(window)) for window in nearby])

    def stack(planes: Sequence[np.ndarray], matches: np.ndarray) -> np.ndarray:
        places = centres + matches[:, 1:3] - _WINDOW // 2
        parts = zip(planes, places, matches[:, 3] / np.median(matches[:, 3]), strict=True)
        windows = np.stack([_window(plane, place, size) for plane, place, size in parts])
        # The worst matches may be look-alikes, or the mark where it cannot be seen.
        return windows[np.argsort(-matches[:, 0])[: max(3 * len(windows) // 4, 2)]]

    # Start from the middle of whichever of the first pictures brings the rest into most agreement.
    starts = [align(window * _bell(_WINDOW / 10), _SIZES[::2]) for window in nearby[:6]]
    matches = max(starts, key=lambda one: np.square(near * _shared(stack(details, one))).sum())
    for _ in range(3):
        matches = align(_shared(stack(details, matches)))
    detail = _shared(stack(details, matches))
    # Specks that agree by chance are weak beside the mark, and would only widen its box.
    density = cv2.GaussianBlur(np.square(detail).sum(axis=2), (0, 0), 4)
    detail *= (density > density.max() / 20)[..., None]
    energy = np.square(detail).sum(axis=2)
    if energy.sum() < 1:  # less than a single pixel at full contrast
        return None
    extent = _extent(energy.sum(axis=1)), _extent(energy.sum(axis=0))
    seen = matches[:, 3] / np.median(matches[:, 3])
    sizes = _SIZES[(seen.min() / 1.06 < _SIZES) & (seen.max() * 1.06 > _SIZES)]
    margin = tuple(slice(max(side.start - 8, 0), side.stop + 8) for side in extent)
    average = stack(pictures, matches).mean(axis=0)[margin]
    return Learnt(detail[extent], sizes, average.round().astype(np.uint8))


def _bell(sigma: float) -> np.ndarray:
    """(h, w, 1) weights over a window, of 1 at its centre."""
    bell = cv2.getGaussianKernel(_WINDOW, sigma, cv2.CV_32F)
    return (bell @ bell.T / bell.max() ** 2)[..., None]


def _standard(pixels: np.ndarray) -> np.ndarray:
    factor = SIDE / max(min(pixels.shape[:2]), max(pixels.shape[:2]) / 4)
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    size = [max(round(side * factor), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=method)


def _detail(pixels: np.ndarray) -> np.ndarray:
    """Band-passed luma and opponent colours, each over its local contrast plus 8 grey levels."""
    planes = cv2.transform(pixels.astype(np.float32), _OPPONENTS)
    band = cv2.GaussianBlur(planes, (3, 3), 0.6) - cv2.GaussianBlur(planes, (9, 9), 1.5)
    return band / cv2.sqrt(cv2.blur(band * band, (11, 11)) + 64)


def _window(
    image: np.ndarray, at: np.ndarray, step: float, size: Sequence[int] = (_WINDOW, _WINDOW)
) -> np.ndarray:
    """The (width, height) `size` samples round `at`, an x and y, that are `step` pixels apart."""
    warp = np.column_stack([step * np.eye(2), at - step * (np.array(size) // 2)])
    border = cv2.BORDER_REPLICATE if image.dtype == np.uint8 else cv2.BORDER_CONSTANT
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, warp, tuple(size), flags=flags, borderMode=border)


def _shared(windows: np.ndarray) -> np.ndarray:
    """The mean of (m, h, w, 3) windows, shrunk to 0 where it is under twice its own variance."""
    mean = windows.mean(axis=0)
    signal, noise = (
        cv2.GaussianBlur(power.sum(axis=2), (0, 0), 3)
        for power in (mean * mean, windows.var(axis=0, ddof=1) / len(windows))
    )
    return mean * np.clip(1 - 2 * noise / (signal + 1e-9), 0, 1)[..., None]


def _extent(energy: np.ndarray) -> slice:
    """The run that holds all but a hundredth of the energy at each end."""
    start, stop = np.searchsorted(energy.cumsum(), energy.sum() * np.array([0.01, 0.99]))
    return slice(max(start - 1, 0), stop + 2)
