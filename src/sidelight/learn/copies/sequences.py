"""Find the runs of files that are consecutive frames of something that moves.

Files sorted by class or subject resemble their neighbours too, so likeness proves nothing. What
marks a sequence is that each frame lies *between* its neighbours: of three in a row, the outer two
differ most. In any order that ignores the content that holds for one triple in three, and where
one class ends and the next begins, for one in two. In a sequence it nearly always holds.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_dilation, median_filter

from sidelight.learn.codes import components

_BETWEEN = 0.8  # how often a frame of a sequence lies between its neighbours; sorted files, 0.5
_EVIDENCE = np.log(1000)  # the likelihood ratio that a run of files must reach
_STRIDES = (1, 2, 4)  # slow change shows above the noise only over several frames
_REACH = 3  # a sequence survives two odd frames in a row, such as a flash
_OTHERS = 15  # images that stand for the whole collection
_BATCH = 4096


def find_sequences(views: np.ndarray, paths: Sequence[str | None]) -> np.ndarray:
    """(n,) codes that the frames of one sequence share. An image whose path is None is in none.

    The `coarse_views` are read in the natural order of their paths, and again in that of their
    names alone, which restores a sequence that was dealt out into several folders.
    """
    paths = [path and path.replace("\\", "/") for path in paths]
    codes: dict[str, int] = {}
    folders = np.array([codes.setdefault((p or "").rpartition("/")[0], len(codes)) for p in paths])
    links = [order[_links(views[order], folders[order])] for order in _orders(paths)]
    return components(len(paths), np.concatenate([np.empty((0, 2), int), *links]))


def _orders(paths: Sequence[str | None]) -> list[np.ndarray]:
    def natural(text: str) -> str:
        return re.sub(r"\d+", lambda number: number[0].zfill(20), text)

    folder_key = cache(lambda folder: natural(folder).split("/"))
    names = {row: natural(p.rpartition("/")[2]) for row, p in enumerate(paths) if p is not None}
    by_path = sorted(
        names, key=lambda r: (folder_key(str(paths[r]).rpartition("/")[0]), names[r], paths[r])
    )
    uses = Counter(names.values())
    by_name = sorted((row for row in names if uses[names[row]] == 1), key=names.__getitem__)
    orders = [by_path] if by_name == by_path else [by_path, by_name]
    return [np.array(order) for order in orders if len(order) > 2 * max(_STRIDES)]


def coarse_views(fingerprints: np.ndarray) -> np.ndarray:
    """(n, 432) uint8 pictures, so coarse that their distance keeps growing as the view moves."""
    count = len(fingerprints)
    bands = fingerprints.reshape(count, 12, 4, -1).sum(axis=2, dtype=np.uint16)
    cells = np.einsum("ncik->nck", bands.reshape(count, 144, 4, -1))
    return (cells[..., :3] // 16).reshape(count, -1).astype(np.uint8)


def _distances(views: np.ndarray, lag: int) -> np.ndarray:
    """(m - lag,) from each of m views to the one `lag` places on."""
    return _distance(views[:-lag], views[lag:])


def _distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    ends = range(_BATCH, len(one), _BATCH)
    batches = zip(*(np.split(v, ends) for v in np.broadcast_arrays(one, other)), strict=True)
    return np.concatenate(
        [(np.maximum(a, b) - np.minimum(a, b)).sum(axis=1, dtype=np.int32) for a, b in batches]
    )


def _links(views: np.ndarray, folders: np.ndarray) -> np.ndarray:
    """(p, 2) places of the views that follow one another in a sequence, with no cut between."""
    moving = _moving(views)
    if not moving.any():
        return np.empty((0, 2), int)
    others = views[np.linspace(0, len(views) - 1, _OTHERS).astype(int)]
    close = np.median([_distance(views, other) for other in others], axis=0) / 2
    usual, links = np.maximum(close, _usual_steps(views)), []
    for lag in range(1, _REACH + 1):
        # A false link between folders costs most, since it pairs two groups' units.
        limit = np.where(
            folders[:-lag] == folders[lag:],
            np.minimum(usual[:-lag], usual[lag:]),
            np.minimum(close[:-lag], close[lag:]),
        )
        first = np.flatnonzero(moving[:-lag] & moving[lag:] & (_distances(views, lag) <= limit))
        links.append(np.column_stack([first, first + lag]))
    return np.concatenate(links)


def _moving(views: np.ndarray) -> np.ndarray:
    """(m,) whether each view is in a stretch where most lie between their neighbours."""
    moving = np.zeros(len(views), bool)
    for stride in _STRIDES:
        step, span = _distances(views, stride), _distances(views, 2 * stride)
        lead = span - np.maximum(step[:-stride], step[stride:])
        ratios = np.where(lead > 0, _BETWEEN, 1 - _BETWEEN) / 0.5
        # Overlapping triples share their frames, so a stride of s has 1/s of the evidence.
        evidence = np.where(lead == 0, 0, np.log(ratios)) / stride
        moving[stride:-stride] |= _runs(evidence)
    return binary_dilation(moving)


def _usual_steps(views: np.ndarray) -> np.ndarray:
    """(m,) how far the next frame may lie from each view without being a cut.

    That is as far as the frames around it move in several steps. A cut is a lone jump, so in a
    sudden turn it is also somewhat more than the second largest of the steps nearby.
    """
    lag = _REACH + 1
    drift = median_filter(_distances(views, lag), 4 * lag - 1, mode="mirror")
    steps = np.pad(_distances(views, 1), 2)
    second = np.sort(sliding_window_view(steps, 4), axis=1)[:, -2]
    return np.maximum(np.pad(drift, lag // 2, mode="edge"), 1.5 * second)


def _runs(evidence: np.ndarray) -> np.ndarray:
    """Which entries lie in the stretches that best explain the log likelihood ratios (Viterbi).

    Each stretch costs `_EVIDENCE`.
    """
    lead, leads = -np.inf, []  # of the best path that ends inside a stretch over the best outside
    for value in evidence.tolist():
        lead = min(max(lead, -_EVIDENCE), 0.0) + value
        leads.append(lead)
    inside, state = np.zeros(len(leads), bool), False
    for index in reversed(range(len(leads))):
        inside[index] = state = leads[index] > (-_EVIDENCE if state else 0.0)
    return inside
