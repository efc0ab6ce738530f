"""JPEG compression, measured from the pixels, so that it survives saving in another format."""

from functools import cache

import numpy as np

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

UNSEEN_SEAMS = 0.15
"""Blockiness up to this is chance, or is left by a JPEG of high quality."""


def compression(scene: Scene) -> np.ndarray:
    """log2 of the quantisation step over 8, and how much the seams between blocks stand out.

    Both are 0 for a photo of good quality. The step does not depend on what the photo shows, but
    can be read only if the picture was not shrunk. The seams show until it is shrunk threefold.
    """
    luma, picture = scene.shared(full_grey), scene.picture
    shrinking = picture.height / luma.shape[0], picture.width / luma.shape[1]
    (down, top), (across, left) = (
        _seams(profile, BLOCK / factor)
        for profile, factor in zip(scene.shared(step_profiles), shrinking, strict=True)
    )
    step = _quantisation_step(luma[top:, left:]) if shrinking == (1, 1) else STEPS[0]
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
    coefficients = np.abs(np.rint(blocks[row, :, column].reshape(-1, BLOCK * BLOCK) @ basis))
    coefficients = np.minimum(coefficients, LARGEST_COEFFICIENT).astype(np.int64)
    # A drawing repeats a few blocks many times, and a few values fit some step by chance.
    codes = coefficients @ (LARGEST_COEFFICIENT + 1) ** np.arange(len(FREQUENCIES))
    coefficients = coefficients[np.unique(codes, return_index=True)[1]]
    counts = np.array([np.bincount(c, minlength=len(cosines) + 1)[:-1] for c in coefficients.T])
    agreement, votes = counts.astype(np.float32) @ cosines, counts.astype(np.float32) @ counted
    fits = agreement > np.maximum(0.6 * votes, 3 * np.sqrt(votes))
    best = np.where(fits, agreement, 0).argmax(axis=1)
    return float(np.median(STEPS[best]))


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
