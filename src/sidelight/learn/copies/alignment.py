"""Lay one thumbnail over another, and measure how well their detail agrees.

A warp is a (2, 3) affine map from the first thumbnail's coordinates to the second's. Both run
from -1 to 1 across the frame, so that one warp serves at every resolution.
"""

from functools import cache

import numpy as np
from scipy.fft import irfft2, rfft2

from sidelight.jit import compiled

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MAX_SHIFT = 0.25  # of the frame's side
_STEPS = 32.0  # int8 steps in one unit of normalised detail
_VISIBLE = 1.5  # grey levels; rounding and mild compression stay below it
_OUTLIER = 25  # times the usual square error, so five standard deviations


def grey(thumbnails: np.ndarray) -> np.ndarray:
    """(n, s, s, 3) RGB or (n, s, s, 6) fingerprints to (n, s, s) float32 luma."""
    weights = np.pad(LUMA, (0, thumbnails.shape[3] - 3))
    return (thumbnails.reshape(-1, len(weights)).astype(np.float32) @ weights).reshape(
        thumbnails.shape[:3]
    )


def finest_grey(fingerprints: np.ndarray) -> np.ndarray:
    """The luma of (n, s, s, 6) fingerprints at twice their side, or of RGB as it is."""
    planes = grey(fingerprints)
    if fingerprints.shape[3] == 3:
        return planes
    n, side = planes.shape[:2]
    signs = np.array([[1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], np.float32)
    quarters = planes[..., None] + (fingerprints[..., 3:].astype(np.float32) - 128) @ signs
    return quarters.reshape(n, side, side, 2, 2).swapaxes(2, 3).reshape(n, 2 * side, 2 * side)


@cache
def _gaussian(source: int, side: int, sigma: float) -> np.ndarray:
    centres = (np.arange(side) + 0.5) * source / side - 0.5
    weights = np.exp(-0.5 * ((centres[:, None] - np.arange(source)) * side / source / sigma) ** 2)
    weights[weights < 1e-6] = 0  # denormal numbers slow the products down
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def smooth(planes: np.ndarray, side: int, sigma: float) -> np.ndarray:
    """Resample (..., s, s) to (..., side, side) under a Gaussian `sigma` new pixels wide."""
    matrix = _gaussian(planes.shape[-1], side, sigma)
    return matrix @ planes @ matrix.T


def detail(planes: np.ndarray, side: int) -> np.ndarray:
    """Band-pass (n, s, s) luma at `side` pixels and even out its contrast; (n, side, side) int8.

    Evening out makes every textured part count alike, so that one strong edge that two pictures
    share, such as a horizon, a border or a logo, cannot make them agree.
    """
    fine = smooth(planes, side, 0.6)
    band = fine - smooth(fine, side, 1.5)
    energy = band * band
    floor = 0.5 + 0.05 * energy.mean(axis=(1, 2), keepdims=True)
    even = band / np.sqrt(smooth(energy, side, 2.0) + floor)
    return np.rint(np.clip(even * _STEPS, -127, 127)).astype(np.int8)


def best_shifts(maps: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Try every whole-pixel shift of each pair of (n, s, s) detail maps, mirrored and not.

    Returns the best (p, 2, 3) warps.
    """
    side = maps.shape[1]
    reach = round(_MAX_SHIFT * side)
    size = (side + reach, side + reach)
    first, second = (maps[index].astype(np.float32) for index in pairs.T)
    spectra = rfft2(np.stack([first, first[:, :, ::-1]], axis=1), size).conj()
    products = irfft2(spectra * rfft2(second, size)[:, None], size)
    shifts = np.arange(-reach, reach + 1)
    share = np.sqrt(1 - np.abs(shifts) / side)
    products = products[:, :, shifts[:, None], shifts] / np.outer(share, share)
    mirrored, down, across = np.unravel_index(
        products.reshape(len(pairs), -1).argmax(axis=1), products.shape[1:]
    )
    warps = np.zeros((len(pairs), 2, 3))
    warps[:, 0, 0], warps[:, 1, 1] = 1 - 2 * mirrored, 1
    warps[:, 0, 2], warps[:, 1, 2] = 2 * shifts[across] / side, 2 * shifts[down] / side
    return warps


def refine(maps: np.ndarray, pairs: np.ndarray, warps: np.ndarray, steps: int) -> np.ndarray:
    """Improve the warps by inverse compositional Gauss-Newton steps (Lucas-Kanade)."""
    for _ in range(steps):
        hessians, gradients = _normal_equations(maps, pairs, warps)
        damping = 1e-3 * np.trace(hessians, axis1=1, axis2=2) + 1
        change = np.linalg.solve(hessians + damping[:, None, None] * np.eye(6), gradients)
        update = np.tile(np.eye(3), (len(pairs), 1, 1))
        update[:, :2] -= np.clip(change.reshape(-1, 2, 3), -0.2, 0.2)
        warps = warps @ update
    return warps


def correlation(maps: np.ndarray, pairs: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Correlation of each pair's detail where they overlap; (p,)."""
    return _cosine(*_overlay(maps, pairs, warps)[:2])


def correlation_in_place(maps: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """`correlation` with no warp, and faster."""
    first, second = (maps[index].astype(np.float32) for index in pairs.T)
    return _cosine(first, second)


def _cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    energies = [np.einsum("pij,pij->p", plane, plane) for plane in (first, second)]
    return np.einsum("pij,pij->p", first, second) / (np.sqrt(energies[0] * energies[1]) + 1)


def worst_difference(maps: np.ndarray, pairs: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """The largest mean square difference over a few pixels: 0 if equal, about 2 if unrelated."""
    first, second, _ = _overlay(maps, pairs, warps)
    return smooth((first - second) ** 2, maps.shape[1] // 2, 0.75).max(axis=(1, 2)) / _STEPS**2


def support(planes: np.ndarray, pairs: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Share of the overlap in which both (n, s, s) luma planes slope, and the same way; (p,).

    Any two circles on a blank ground correlate perfectly, but only their outlines support it.
    """
    side = planes.shape[1]
    centred = (np.rint(smooth(planes, side, 0.5)) - 128).astype(np.int8)
    first, second, inside = _overlay(centred, pairs, warps)

    def slopes(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return plane[:, 1:-1, 2:] - plane[:, 1:-1, :-2], plane[:, 2:, 1:-1] - plane[:, :-2, 1:-1]

    (ax, ay), (bx, by) = slopes(first), slopes(second)
    core = inside[:, 1:-1, 2:] & inside[:, 1:-1, :-2] & inside[:, 2:, 1:-1] & inside[:, :-2, 1:-1]
    dot = ax * bx + ay * by
    agree = core & (dot > 4) & (dot * dot > 0.8 * (ax * ax + ay * ay) * (bx * bx + by * by))
    return agree.sum(axis=(1, 2)) / np.maximum(core.sum(axis=(1, 2)), side * side / 2)


def shared_in_place(
    maps: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Three (p,) shares of the frame, with no warp: where the detail agrees almost exactly (a
    correlation of 0.99), where it agrees (0.9), and where it differs. Blank parts count for none.
    """
    first, second = (maps[index] / np.float32(_STEPS) for index in pairs.T)
    side = maps.shape[1] // 2
    energy = smooth(first * first + second * second, side, 1.0)
    error = np.where(energy > 0.2, smooth((first - second) ** 2, side, 1.0), np.nan)
    exact, agrees = ((error < share * energy).mean(axis=(1, 2)) for share in (0.01, 0.1))
    return exact, agrees, (error >= 0.1 * energy).mean(axis=(1, 2))


def residuals(
    planes: np.ndarray, pairs: np.ndarray, warps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What is left between aligned (n, s, s) luma planes once their tones are matched.

    Encoding and resampling leave errors all over a picture, in proportion to its local contrast.
    A change of content leaves them in one place. Returns two (p,) arrays: whether some place
    differs far more than the rest explain, and the mean square residual of the quieter half.
    """
    side = planes.shape[1]
    bands = np.rint(np.clip(planes - smooth(planes, side, 2.0), -127, 127)).astype(np.int8)
    whole = np.rint(warps)  # a fitted warp is never exact, and interpolation would add its error
    exact = np.abs(warps - whole).max(axis=(1, 2), keepdims=True) < 0.3 / side
    first, second, _ = _overlay(bands, pairs, np.where(exact, whole, warps))
    powers = [np.einsum("pij,pij->p", plane, plane) + 1 for plane in (first, second)]
    gain = np.sqrt(powers[0] / powers[1])[:, None, None]
    first, second = first / np.sqrt(gain), second * np.sqrt(gain)
    error = smooth((first - second) ** 2, side // 2, 0.75).reshape(len(pairs), -1)
    contrast = smooth(first * first + second * second, side // 2, 1.0).reshape(len(pairs), -1)

    grain = np.sort(error, axis=1)[:, : error.shape[1] // 2].mean(axis=1)
    edges = contrast >= 0.1 * np.quantile(contrast, 0.995, axis=1, keepdims=True)
    relative = np.sort(np.where(edges, error / (contrast + 1), np.inf), axis=1)
    typical = relative[np.arange(len(pairs)), edges.sum(axis=1) // 2]
    tones = np.diff(planes.mean(axis=(1, 2))[pairs], axis=1)  # brightening clips the highlights
    usual = grain[:, None] + typical[:, None] * contrast
    allowed = _VISIBLE**2 + (tones / 2) ** 2 + _OUTLIER * usual
    return (error > allowed).any(axis=1), grain


def _overlay(
    maps: np.ndarray, pairs: np.ndarray, warps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    second, inside = resample(maps, pairs[:, 1].copy(), warps)
    return maps[pairs[:, 0]] * inside.astype(np.float32), second, inside


@compiled(fastmath=True, inline="always")
def _bilinear(plane: np.ndarray, x: float, y: float) -> float:
    column, row = int(x), int(y)
    right, below = x - column, y - row
    upper = plane[row, column] * (1 - right) + plane[row, column + 1] * right
    lower = plane[row + 1, column] * (1 - right) + plane[row + 1, column + 1] * right
    return upper * (1 - below) + lower * below


@compiled(fastmath=True)
def resample(
    maps: np.ndarray, index: np.ndarray, warps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Read `maps[index]` through the warps. Returns the values, and where both frames hold them."""
    side = maps.shape[1]
    half, middle = side / 2, (side - 1) / 2
    values = np.zeros((len(index), side, side), np.float32)
    inside = np.zeros((len(index), side, side), np.bool_)
    for p in range(len(index)):
        plane, warp = maps[index[p]], warps[p]
        for row in range(1, side - 1):
            for column in range(1, side - 1):
                u, v = column - middle, row - middle
                x = warp[0, 0] * u + warp[0, 1] * v + warp[0, 2] * half + middle
                y = warp[1, 0] * u + warp[1, 1] * v + warp[1, 2] * half + middle
                if 0.5 < x < side - 1.5 and 0.5 < y < side - 1.5:
                    values[p, row, column] = _bilinear(plane, x, y)
                    inside[p, row, column] = True
    return values, inside


@compiled(fastmath=True)
def _normal_equations(
    maps: np.ndarray, pairs: np.ndarray, warps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    side = maps.shape[1]
    half, middle = side / 2, (side - 1) / 2
    hessians = np.zeros((len(pairs), 6, 6))
    gradients = np.zeros((len(pairs), 6, 1))
    terms = np.zeros((7, side * side), np.float32)
    for p in range(len(pairs)):
        first, second, warp = maps[pairs[p, 0]], maps[pairs[p, 1]], warps[p]
        count = 0
        for row in range(1, side - 1):
            for column in range(1, side - 1):
                u, v = column - middle, row - middle
                x = warp[0, 0] * u + warp[0, 1] * v + warp[0, 2] * half + middle
                y = warp[1, 0] * u + warp[1, 1] * v + warp[1, 2] * half + middle
                if 0.5 < x < side - 1.5 and 0.5 < y < side - 1.5:
                    dx = 0.5 * (first[row, column + 1] - first[row, column - 1])
                    dy = 0.5 * (first[row + 1, column] - first[row - 1, column])
                    terms[0, count], terms[1, count], terms[2, count] = dx * u, dx * v, dx * half
                    terms[3, count], terms[4, count], terms[5, count] = dy * u, dy * v, dy * half
                    terms[6, count] = _bilinear(second, x, y) - first[row, column]
                    count += 1
        for i in range(6):
            for j in range(i, 7):
                total = np.float32(0)
                for k in range(count):
                    total += terms[i, k] * terms[j, k]
                if j == 6:
                    gradients[p, i, 0] = total
                else:
                    hessians[p, i, j] = hessians[p, j, i] = total
    return hessians, gradients
