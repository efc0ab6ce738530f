"""Compare pairs of fingerprints, and say what each pair has in common."""

from dataclasses import dataclass, fields

import numpy as np

from sidelight.learn.copies import alignment
from sidelight.learn.copies.reading import Thumbnails

_BATCH = 512
_SHARED = 0.3  # of the frame, which is more than a common logo or outline takes up
_IDENTITY = np.eye(2, 3)


@dataclass(frozen=True)
class Evidence:
    """What is known of p pairs of pictures. All but `pairs` are (p,).

    Attributes
    ----------
    pairs : (p, 2) the pictures.
    correlation, support : how well their detail agrees once aligned, and over what share of the
        frame; 0 if the pair was hopeless.
    fixed : whether, with no warp, most of what they show is alike.
    exact : whether, with no warp, much of what they show is the very same.
    unchanged : whether no part differs once aligned.
    unmoved : whether a pair that is nearly unchanged agrees about as well with no warp.
    grain : for a pair that is nearly unchanged, the mean square difference in its quieter half.
    """

    pairs: np.ndarray
    correlation: np.ndarray
    support: np.ndarray
    fixed: np.ndarray
    exact: np.ndarray
    unchanged: np.ndarray
    unmoved: np.ndarray
    grain: np.ndarray

    @property
    def strong(self) -> np.ndarray:
        """Whether a pair surely shows one scene. Less support needs a higher correlation."""
        needed = np.interp(self.support, [0.5, 0.7, 0.85], [0.95, 0.92, 0.8], left=np.inf)
        return (self.correlation >= needed) | self.exact

    @property
    def weak(self) -> np.ndarray:
        """Whether a pair may show one scene, or two that look alike."""
        needed = np.interp(self.support, [0.2, 0.45, 0.7], [0.9, 0.8, 0.55], left=np.inf)
        return (self.correlation >= needed) | self.fixed | self.exact

    def __add__(self, other: "Evidence") -> "Evidence":
        names = [field.name for field in fields(self)]
        return Evidence(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


class Comparer:
    """Aligns pairs of pictures from coarse to fine, dropping the hopeless early."""

    def __init__(self, pictures: Thumbnails) -> None:
        def details(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            planes = alignment.grey(batch)
            return alignment.detail(planes, 16), alignment.detail(planes, 24)

        self._pictures = pictures
        self._coarse, self._middle = pictures.each(details)

    def __call__(self, pairs: np.ndarray) -> Evidence:
        correlation, support, grain = np.zeros((3, len(pairs)))
        fixed, exact, unchanged, unmoved = np.zeros((4, len(pairs)), bool)
        found = Evidence(pairs, correlation, support, fixed, exact, unchanged, unmoved, grain)

        def fill(start: int) -> None:
            live, warps = self._roughly(pairs, np.arange(start, min(start + _BATCH, len(pairs))))
            if len(live):
                self._finely(found, live, warps)

        list(self._pictures.map(fill, range(0, len(pairs), _BATCH)))
        return found

    def _roughly(self, pairs: np.ndarray, live: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the pairs numbered `live` that may match, and their warps."""
        warps = alignment.best_shifts(self._coarse, pairs[live])
        batch, unmoved = live, np.tile(_IDENTITY, (len(live), 1, 1))
        for maps in (self._coarse, self._middle):
            warps = alignment.refine(maps, pairs[live], warps, steps=3)
            fit = alignment.correlation(maps, pairs[live], warps)
            live, warps = live[fit >= 0.6], warps[fit >= 0.6]

        # Something large that moves can drag the warp along, or spoil the correlation.
        still = batch[alignment.correlation_in_place(self._middle, pairs[batch]) >= 0.4]
        still = np.setdiff1d(still, live)
        _, agrees, differs = alignment.shared_in_place(self._middle, pairs[still])
        still = still[agrees > differs / 3]
        return np.concatenate([live, still]), np.concatenate([warps, unmoved[: len(still)]])

    def _finely(self, found: Evidence, live: np.ndarray, warps: np.ndarray) -> None:
        """Fill in the pairs numbered `live`."""
        needed, local = np.unique(found.pairs[live], return_inverse=True)
        prints = self._pictures[needed]
        planes = alignment.grey(prints)
        maps = alignment.detail(planes, planes.shape[1])
        warps = alignment.refine(maps, local, warps, steps=2)
        found.correlation[live] = alignment.correlation(maps, local, warps)
        found.support[live] = alignment.support(planes, local, warps)
        exact, agrees, differs = alignment.shared_in_place(maps, local)
        found.fixed[live] = (agrees > differs) & (agrees >= _SHARED)
        found.exact[live] = found.fixed[live] & (exact >= _SHARED)

        close = found.correlation[live] >= 0.9
        close[close] = alignment.worst_difference(maps, local[close], warps[close]) < 0.5
        if not close.any():
            return
        live, warps = live[close], warps[close]
        mismatch = 1 - alignment.correlation_in_place(maps, local[close])
        found.unmoved[live] = mismatch <= 2 * (1 - found.correlation[live]) + 0.002
        warps[found.unmoved[live]] = _IDENTITY
        needed, local = np.unique(local[close], return_inverse=True)
        prints = prints[needed]
        changed, found.grain[live] = alignment.residuals(
            alignment.finest_grey(prints), local, warps
        )
        found.unchanged[live] = ~changed
        # With little detail, it takes equal pixels to show that nothing has moved.
        gaps = np.abs(prints[local[:, 0], ..., :3].astype(np.int16) - prints[local[:, 1], ..., :3])
        found.exact[live] |= (gaps > 24).mean(axis=(1, 2, 3)) < 0.003
