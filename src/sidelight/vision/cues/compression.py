"""JPEG compression, measured from the pixels, so that it survives saving in another format."""

from functools import cache

import cv2
import numpy as np

from sidelight.jit import compiled
from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import full_grey, step_profiles
from sidelight.vision.scene import Scene

MEASURES = (
    Measure(None, "heavily compressed", 0.5),
    Measure(None, "blocky", 0.1),
)

BLOCK = 8
FREQUENCIES = ((0, 1), (1, 0), (1, 1), (0, 2), (2, 0))
MOST_BLOCKS = 2048
LARGEST_COEFFICIENT = 400

STEPS = np.arange(8, 161)
"""Quantisation steps to look for. Finer ones, above quality 70 or so, count as no compression."""

MEAN_STEPS = np.arange(17, 129)
"""Steps of a block's DC coefficient, 8 times its mean, that 8-bit grey levels can show."""

DETAIL_PER_MEAN = 12 / 16
"""In the standard table, the median step of `FREQUENCIES` over that of the DC coefficient."""

UNSEEN_SEAMS = 0.35
"""Blockiness up to this is chance, or is left by a JPEG of high quality."""

_DIGITS = (LARGEST_COEFFICIENT + 1) ** np.arange(len(FREQUENCIES))
_SCORE_NEEDED = np.interp(MEAN_STEPS, (40, 64), (4.3, 5.6))


def compression(scene: Scene) -> np.ndarray:
    """log2 of the quantisation step over 8, and how much the seams between blocks stand out.

    Both are 0 for a photo of good quality, whatever it shows. The step is read from the blocks'
    DCT coefficients if the picture was not shrunk, and from its banding at any size.
    """
    luma, picture = scene.shared(full_grey), scene.picture
    shrinking = picture.height / luma.shape[0], picture.width / luma.shape[1]
    (down, top), (across, left) = (
        _seams(profile, BLOCK / factor)
        for profile, factor in zip(scene.shared(step_profiles), shrinking, strict=True)
    )
    step = _quantisation_step(luma[top:, left:]) if shrinking == (1, 1) else STEPS[0]
    if step == STEPS[0]:
        step = _banding_step(luma)
    return np.array([np.log2(step / STEPS[0]), max((down + across) / 2 - UNSEEN_SEAMS, 0)])


def _seams(profile: np.ndarray, period: float) -> tuple[float, int]:
    """The log ratio of the steps at the seams to those in mid-block, and the first seam's place.

    WebP's blocks are half as wide, so they raise both alike and do not count.
    """
    phases = round(period)
    if period < 2.5 or len(profile) < 8 * period:
        return 0.0, 0
    phase = np.rint(np.arange(1, len(profile) + 1) * phases / period).astype(int) % phases
    totals = np.bincount(phase, np.log(profile + 0.1), phases)
    means = totals / np.maximum(np.bincount(phase, None, phases), 1)
    seam = int(means.argmax())
    return means[seam] - means[(seam + phases // 2) % phases], seam


def _quantisation_step(luma: np.ndarray) -> float:
    """The median, over five low frequencies, of the step that their DCT coefficients lie on.

    Coefficients c lie on a step q when cos(2πc/q) is near 1 for those that are not rounded to 0.
    """
    rows, columns = (side // BLOCK for side in luma.shape)
    blocks = luma[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
    row, column = np.divmod(
        np.arange(0, rows * columns, 1 + rows * columns // MOST_BLOCKS), columns
    )
    basis, cosines, counted = _tables()
    coefficients = blocks[row, :, column].reshape(-1, BLOCK * BLOCK).astype(np.float32) @ basis
    coefficients = np.minimum(np.abs(np.rint(coefficients)), LARGEST_COEFFICIENT).astype(np.int64)
    counts = np.zeros((len(FREQUENCIES), LARGEST_COEFFICIENT + 1), np.float32)
    agreement, votes = np.zeros((2, len(FREQUENCIES), len(STEPS)), np.float32)
    _vote(np.sort(coefficients @ _DIGITS), cosines, counted, counts, agreement, votes)
    fits = agreement > np.maximum(0.6 * votes, 3 * np.sqrt(votes))
    best = sorted((agreement * fits).argmax(axis=1).tolist())
    return float(STEPS[best[len(best) // 2]])


@compiled()
def _vote(
    codes: np.ndarray,
    cosines: np.ndarray,
    counted: np.ndarray,
    counts: np.ndarray,
    agreement: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Sum the tables' rows for each frequency, over blocks whose coefficients are `_DIGITS`.

    Equal blocks count once: a drawing repeats a few many times, and those fit some step by chance.
    """
    for block in range(len(codes)):
        if block == 0 or codes[block] != codes[block - 1]:
            code = codes[block]
            for frequency in range(len(counts)):
                counts[frequency, code % (LARGEST_COEFFICIENT + 1)] += 1
                code //= LARGEST_COEFFICIENT + 1
    for frequency in range(len(counts)):
        for value in range(LARGEST_COEFFICIENT):
            count = counts[frequency, value]
            if count > 0:
                for step in range(cosines.shape[1]):
                    agreement[frequency, step] += count * cosines[value, step]
                    votes[frequency, step] += count * counted[value, step]


def _banding_step(luma: np.ndarray) -> float:
    """The step that explains a comb in the histogram of the flat pixels, if there is one.

    Heavy compression makes smooth blocks flat, at evenly spaced grey levels about 128, and no
    resizing moves those levels. The score is a z-value; a comb with few teeth needs a higher one.
    """
    spread = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    counts = cv2.calcHist([luma], [0], (spread <= 2).view(np.uint8), [256], [0, 256])
    heights = np.log(counts.reshape(1, 256) + 5)
    teeth = np.clip(heights - cv2.GaussianBlur(heights, (0, 0), 5), -0.5, 0.5)[0, 6:-6]
    combs, squares = _combs()
    scores = teeth @ combs[6:-6] / np.sqrt(teeth**2 @ squares[6:-6] + 0.05)
    scores /= _SCORE_NEEDED
    return MEAN_STEPS[scores.argmax()] * DETAIL_PER_MEAN if scores.max() > 1 else STEPS[0]


@cache
def _combs() -> tuple[np.ndarray, np.ndarray]:
    """By grey level and step, a cosine that peaks at the levels that it allows; and its square."""
    combs = np.cos(2 * np.pi * BLOCK * (np.arange(256)[:, None] - 128) / MEAN_STEPS).astype("f4")
    return combs, combs**2


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The DCT basis (64, 5); and by value and step, the cosine and whether the value counts."""
    waves = np.cos(np.outer(range(3), np.arange(BLOCK) + 0.5) * np.pi / BLOCK)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    basis = np.array([np.outer(waves[v], waves[u]).ravel() for v, u in FREQUENCIES]).T
    multiples = np.arange(LARGEST_COEFFICIENT)[:, None] / STEPS
    counted = multiples >= 0.5
    cosines = np.cos(2 * np.pi * multiples) * counted
    return basis.astype(np.float32), cosines.astype(np.float32), counted.astype(np.float32)


CUE = Cue("compression", "compression", "image", compression, MEASURES)
