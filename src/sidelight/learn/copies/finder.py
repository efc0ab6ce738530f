"""Find the images that are not independent observations: copies, near-copies and bursts.

Each thumbnail is laid over the few that most resemble it, and a pair is linked when their fine
detail agrees. Groups are never looked at, so the tests of chance stay valid.

Linking is transitive, which suits a burst and would melt a set of look-alikes (X-rays, digits, the
frames of a fixed camera) into one unit. What tells the two apart is number: a burst is a few
pictures that resemble nothing else. So the weaker the evidence, the smaller the set that it may
join; see `_split_crowds` and `_add_weak_links`.
"""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from sidelight.learn.codes import components
from sidelight.learn.copies import alignment
from sidelight.learn.copies.shortlist import near_pairs, sketches

_NEIGHBOURS = 6
_BATCH = 512
# The correlation of a weak link, and that of the look-alikes from which it must stand apart.
_WEAK_LEVELS = ((0.96, 0.9), (0.9, 0.8), (0.8, 0.68), (0.0, 0.5))
_FEW = 8  # units that weak links may join


@dataclass(frozen=True)
class Copies:
    """Two (n,) codes for each image, numbered from 0 in order of first appearance.

    Attributes
    ----------
    units : shared by copies, near-copies and the shots of a burst.
    copies : shared only by versions of one picture: re-encoded, resized, cropped, mirrored or
        brightened, with nothing in it changed. Copies are always in one unit.
    """

    units: np.ndarray
    copies: np.ndarray


def find_copies(
    fingerprints: np.ndarray, embeddings: np.ndarray | None = None, seed: int = 0
) -> Copies:
    """Sort images into units and into sets of copies, whatever order they come in.

    Parameters
    ----------
    fingerprints : (n, 48, 48, 3) uint8 thumbnails. They are read in batches, so may be on disk.
    embeddings : (n, d) whole-image deep vectors. They help to link the shots of a burst in which
        much has moved.
    """
    digests = np.array([blake2b(f.tobytes(), digest_size=16).digest() for f in fingerprints])
    _, rows, picture = np.unique(digests, return_index=True, return_inverse=True)
    m = len(rows)
    if m < 2:
        return Copies(picture, picture)

    rng = np.random.default_rng(seed)
    pairs = near_pairs(sketches(fingerprints, rows, rng), _NEIGHBOURS, rng)
    correlation, support, unchanged, in_place = _compare(fingerprints, rows, pairs)

    needed = np.interp(support, [0.5, 0.7, 0.85], [0.95, 0.92, 0.8], left=np.inf)
    strong = (correlation >= needed) | (unchanged & in_place)
    units = _split_crowds(m, pairs[strong], 1 - correlation[strong])

    weak = correlation >= np.interp(support, [0.2, 0.45, 0.7], [0.9, 0.8, 0.55], left=np.inf)
    for link, alike in _WEAK_LEVELS:
        links = pairs[weak & (correlation >= link)]
        units = _add_weak_links(units, links, pairs[correlation >= alike])
    if embeddings is not None:
        likeness = _cosines(embeddings, rows[pairs])
        links = pairs[(likeness >= 0.9) & (correlation >= 0.3)]
        units = _add_weak_links(units, links, pairs[likeness >= 0.87])

    together = units[pairs[:, 0]] == units[pairs[:, 1]]
    copies = components(m, pairs[unchanged & together])
    return Copies(_renumber(units[picture]), _renumber(copies[picture]))


def _compare(
    fingerprints: np.ndarray, rows: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Align pairs of `fingerprints[rows]` from coarse to fine, dropping the hopeless on the way.

    Returns four (p,) arrays: the correlation and its support (0 for a dropped pair); whether no
    part of the picture differs once aligned; and whether even the raw pixels are nearly equal.
    """
    coarse, middle = np.empty((len(rows), 16, 16), np.int8), np.empty((len(rows), 24, 24), np.int8)
    for start in range(0, len(rows), _BATCH):
        batch = slice(start, start + _BATCH)
        planes = alignment.grey(fingerprints[rows[batch]])
        coarse[batch], middle[batch] = alignment.detail(planes, 16), alignment.detail(planes, 24)

    correlation, support = np.zeros((2, len(pairs)))
    unchanged, in_place = np.zeros((2, len(pairs)), bool)
    for start in range(0, len(pairs), _BATCH):
        live = np.arange(start, min(start + _BATCH, len(pairs)))
        warps = alignment.best_shifts(coarse, pairs[live])
        for maps in (coarse, middle):
            warps = alignment.refine(maps, pairs[live], warps, steps=3)
            hopeful = alignment.correlation(maps, pairs[live], warps) >= 0.6
            live, warps = live[hopeful], warps[hopeful]
        if not len(live):
            continue

        needed, local = np.unique(pairs[live], return_inverse=True)
        thumbnails = fingerprints[rows[needed]][..., :3]
        planes = alignment.grey(thumbnails)
        maps = alignment.detail(planes, planes.shape[1])
        warps = alignment.refine(maps, local, warps, steps=2)
        correlation[live] = alignment.correlation(maps, local, warps)
        support[live] = alignment.support(planes, local, warps)

        close = correlation[live] >= 0.9
        live, local, warps = live[close], local[close], warps[close]
        unchanged[live] = alignment.worst_difference(maps, local, warps) < 0.5
        gaps = np.abs(thumbnails[local[:, 0]].astype(np.int16) - thumbnails[local[:, 1]])
        in_place[live] = (gaps > 24).mean(axis=(1, 2, 3)) < 0.003
    return correlation, support, unchanged, in_place


def _cosines(vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    cosines = []
    for batch in np.split(pairs, range(_BATCH, len(pairs), _BATCH)):
        ends = vectors[batch].astype(np.float32)
        ends /= np.linalg.norm(ends, axis=2, keepdims=True) + 1e-12
        cosines.append((ends[:, 0] * ends[:, 1]).sum(axis=1))
    return np.concatenate(cosines)


def _split_crowds(m: int, links: np.ndarray, mismatch: np.ndarray) -> np.ndarray:
    """Join linked pictures into units, but not a crowd that merely shares a background.

    A crowd is more than 40 pictures and a tenth of the collection, or most of a small collection.
    Inside one, a set is still a unit if it stands apart: it holds together at some mismatch, and
    nothing else joins it at twice that.
    """
    largest = min(max(40, m // 10), max(12, m // 2))
    whole = components(m, links)
    crowded = np.bincount(whole)[whole] > largest
    if not crowded.any():
        return whole

    units = np.where(crowded, m + np.arange(m), whole)
    inside = crowded[links[:, 0]]
    links, mismatch = links[inside], mismatch[inside]
    ladder = [components(m, links[mismatch <= 0.002 * 2 ** (step / 2)]) for step in range(15)]
    sizes = [np.bincount(codes)[codes] for codes in ladder]
    for step, codes in enumerate(ladder[:-2]):
        apart = crowded & (sizes[step] == sizes[step + 2]) & (sizes[step] <= largest)
        units[apart] = (2 + step) * m + codes[apart]
    return _renumber(units)


def _add_weak_links(units: np.ndarray, links: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """Follow weak links too, except where chains of look-alikes reach more than a few units."""
    count = units.max() + 1
    families = components(count, units[alike])
    few = np.bincount(families)[families] <= _FEW
    links = units[links]
    return components(count, links[few[links].all(axis=1)])[units]


def _renumber(codes: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
