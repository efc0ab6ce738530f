"""Find the images that are not independent observations: copies, bursts and scenes.

Each thumbnail is laid over the few that most resemble it, and a pair is linked when their fine
detail agrees. Linked pictures are a *scene*: a burst, the frames of a fixed camera, or the forms of
one template. No group is looked at until `Copies.count` decides what each scene is to a comparison.

Linking is transitive, which would melt a set of look-alikes (X-rays, digits) into one scene. So
weak evidence may join only a few pictures that resemble nothing else; see `_add_weak_links`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from sidelight.learn.codes import components, join, partition
from sidelight.learn.copies.evidence import Comparer, Evidence
from sidelight.learn.copies.reading import Map, Thumbnails
from sidelight.learn.copies.sequences import coarse_views, find_sequences
from sidelight.learn.copies.shortlist import imprints, near_pairs, sketches

_NEIGHBOURS = 6
_BATCH = 512
# The correlation of a weak link, and that of the look-alikes from which it must stand apart.
_WEAK_LEVELS = ((0.96, 0.9), (0.9, 0.8), (0.8, 0.68), (0.0, 0.5))
_FEW = 8  # pictures that are a burst on no other evidence than that they resemble one another
_PROBES = 24  # random pairs that show whether a set holds together
_STRAYS = 2  # leaked or misfiled frames, which do not make a scene common to the groups
_QUIET = 0.05  # a grain that even rounding would exceed if anything differed
_BLANK = 6  # grey levels that noise may span in the thumbnail of a flat image


@dataclass(frozen=True)
class Copies:
    """(n,) arrays. Codes are numbered from 0 in order of first appearance.

    Attributes
    ----------
    copies : shared only by versions of one picture: re-encoded, resized, cropped, mirrored or
        brightened, with nothing in it changed.
    bursts : shared by copies, near-copies and the shots of a burst.
    scenes : shared by bursts that show one view, as those of a fixed camera or a template do.
    sequences : shared by consecutive frames.
    spans : the grey levels that a thumbnail spans, in its most varied channel.
    """

    copies: np.ndarray
    bursts: np.ndarray
    scenes: np.ndarray
    sequences: np.ndarray
    spans: np.ndarray

    def take(self, rows: np.ndarray) -> "Copies":
        codes = (self.copies, self.bursts, self.scenes, self.sequences)
        return _numbered([one[rows] for one in codes], self.spans[rows])

    @property
    def units(self) -> np.ndarray:
        """The units when no groups are known: scenes, but for one that every halving would cut."""
        most = 2 * np.bincount(self.scenes)[self.scenes] > len(self.scenes)
        scenes = np.where(most, len(most) + self.bursts, self.scenes)
        return _renumber(join(scenes, self.sequences))

    def count(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n,) units and backgrounds for comparing (n,) `groups`, which are -1 where unknown.

        A scene that lies within one group is a unit, since all that is peculiar to it goes with
        that group. One that spans groups is a background: its bursts are the units, and are
        compared with one another. Every other image has background 0, but for the strays of a
        scene that is a unit. They are set aside, or it could be compared only with them.
        """
        if groups.max(initial=0) == 0:
            return self.units, np.zeros_like(groups)
        parts, backgrounds = self.scenes.copy(), np.zeros_like(groups)
        moments = join(self.bursts, self.sequences)
        rows = np.flatnonzero((np.bincount(self.scenes)[self.scenes] > _FEW) & (groups >= 0))
        for number, some in enumerate(partition(self.scenes[rows])):
            scene = rows[some]
            away = scene[groups[scene] != np.bincount(groups[scene]).argmax()]
            if len(np.unique(moments[away])) > _STRAYS:
                parts[scene], backgrounds[scene] = len(parts) + self.bursts[scene], 1 + number
            elif len(away) <= _STRAYS:
                backgrounds[away] = 1 + number
        return _renumber(join(parts, moments)), backgrounds


def find_copies(
    fingerprints: np.ndarray,
    embeddings: np.ndarray | None = None,
    seed: int = 0,
    paths: Sequence[str | None] | None = None,
    map: Map = map,
) -> Copies:
    """Sort images into copies, bursts, scenes and sequences, whatever order they come in.

    Parameters
    ----------
    fingerprints : (n, 48, 48, 6) uint8 fingerprints, or their first three channels, which show
        fewer small changes. They are read in batches, so may be on disk.
    embeddings : (n, d) whole-image deep vectors. They help to link the shots of a burst in which
        much has moved.
    paths : the files' paths, None for an image that is no file. Sequences are found only by them.
    """
    alone = np.arange(len(fingerprints))
    if not len(alone):
        return _numbered([alone] * 4, alone)
    digests, spans, views = Thumbnails(fingerprints, alone, map).each(_first_look)
    _, rows, picture = np.unique(digests, return_index=True, return_inverse=True)
    if (m := len(rows)) < 2:
        return _numbered([picture, picture, picture, alone], spans)
    sequences = alone if paths is None else find_sequences(views, paths)
    del digests, views  # half a gigabyte for a million images

    rng, pictures = np.random.default_rng(seed), Thumbnails(fingerprints, rows, map)
    compare = Comparer(pictures)
    found = _search(compare, pictures, rng)
    scenes = _sure_scenes(compare, found, m, rng)
    for link, alike in _WEAK_LEVELS:
        links = found.pairs[found.weak & (found.correlation >= link)]
        scenes = _add_weak_links(scenes, links, found.pairs[found.correlation >= alike])
    if embeddings is not None:
        likeness = _cosines(np.asarray(embeddings), rows[found.pairs])
        links = found.pairs[(likeness >= 0.9) & (found.correlation >= 0.3)]
        scenes = _add_weak_links(scenes, links, found.pairs[likeness >= 0.87])

    # A chain, such as a pan, has no common view against which its pictures could be compared.
    drifting = _cohesion(compare, scenes, rng) <= 0.5
    # Each frame of a pan is a crop of the last, and yet a picture of its own, unless it is frozen.
    filmed = drifting.copy()
    filmed[picture[np.bincount(sequences)[sequences] > 1]] = True
    moved = filmed[found.pairs].all(axis=1) & ~(found.unmoved & (found.grain < _QUIET))
    # Resampling hides small changes, and those are all that the forms of a template have.
    one, other = scenes[found.pairs].T
    same = found.unchanged & (one == other) & (found.unmoved | (np.bincount(scenes)[one] <= _FEW))
    copies = components(m, found.pairs[same & ~moved & ~_exposures(found, scenes)])
    bursts = join(_bursts(found, scenes, drifting), components(m, found.pairs[same]))
    return _numbered([copies[picture], bursts[picture], scenes[picture], sequences], spans)


def _numbered(codes: Sequence[np.ndarray], spans: np.ndarray) -> Copies:
    copies, bursts, scenes, sequences = (_renumber(one) for one in codes)
    return Copies(copies, bursts, scenes, sequences, spans)


def _first_look(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The digests, spans and `coarse_views` of some thumbnails.

    Digests are equal for equal ones, and for blank ones of about one colour, whatever the noise.
    """
    # Reducing over the rows first is many times faster than over both axes at once.
    spans = (batch.max(axis=1).max(axis=1) - batch.min(axis=1).min(axis=1)).max(axis=1)
    contents = list(batch)
    for index in np.flatnonzero(spans <= _BLANK):
        contents[index] = np.rint(batch[index, ..., :3].mean(axis=(0, 1)) / 5)
    digests = np.array([sha256(content.tobytes()).digest() for content in contents], "S32")
    return digests, spans, coarse_views(batch)


def _search(compare: Comparer, pictures: Thumbnails, rng: np.random.Generator) -> Evidence:
    """Compare each picture with its nearest, and look further where that reveals larger sets."""
    m, vectors = len(pictures), sketches(pictures, rng)
    found = compare(near_pairs(vectors, _NEIGHBOURS, rng, pictures.map))

    def extended(pairs: np.ndarray) -> Evidence:
        return found + compare(pairs[~np.isin(pairs @ [m, 1], found.pairs @ [m, 1])])

    # Among a fixed camera's frames, sketches go by the light or by what passes, not by the view.
    if (
        np.bincount(components(m, found.pairs[found.fixed | found.exact])).max()
        > _NEIGHBOURS // 2 + 1
    ):
        prints = imprints(pictures, rng)
        pairs = near_pairs(prints, _NEIGHBOURS // 2, rng, pictures.map)
        pairs = pairs[_cosines(prints, pairs) >= 0.5]
        del prints
        found = extended(pairs)

    # The shots of a long burst are one another's nearest, and would never meet the next burst.
    before = m
    while True:
        sets = components(m, found.pairs[found.strong | found.fixed])
        heads = np.unique(sets, return_index=True)[1][np.bincount(sets) > _NEIGHBOURS // 2]
        if len(heads) < 2 or sets.max() + 1 == before:
            return found
        before = sets.max() + 1
        found = extended(np.sort(heads[near_pairs(vectors[heads], _NEIGHBOURS, rng)], axis=1))


def _cosines(vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    cosines = []
    for batch in np.split(pairs, range(_BATCH, len(pairs), _BATCH)):
        ends = vectors[batch].astype(np.float32)
        ends /= np.linalg.norm(ends, axis=2, keepdims=True) + 1e-12
        cosines.append((ends[:, 0] * ends[:, 1]).sum(axis=1))
    return np.concatenate(cosines)


def _sure_scenes(
    compare: Comparer, found: Evidence, m: int, rng: np.random.Generator
) -> np.ndarray:
    """(m,) codes from the strong links, and from those of a fixed view where they are transitive.

    Any two frames of a camera share its view. Each digit is as like its nearest, but not the rest.
    """
    views = components(m, found.pairs[found.strong | found.fixed])
    whole = _cohesion(compare, views, rng) > 0.5
    return components(m, found.pairs[found.strong | found.fixed & whole[found.pairs[:, 0]]])


def _add_weak_links(scenes: np.ndarray, links: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """Follow weak links too, except where chains of look-alikes reach more than a few scenes."""
    count = scenes.max() + 1
    families = components(count, scenes[alike])
    few = np.bincount(families)[families] <= _FEW
    links = scenes[links]
    return components(count, links[few[links].all(axis=1)])[scenes]


def _exposures(found: Evidence, scenes: np.ndarray) -> np.ndarray:
    """(p,) whether a pair differs by the noise of a sensor, and so is two pictures.

    For one pair, noise looks like re-encoding. But a sensor puts the same distance between any two
    of its frames, while encodings lose more or less, and leave what is flat as it is.
    """
    noisy = np.zeros(len(found.pairs), bool)
    rows = np.flatnonzero(found.unmoved)
    for some in partition(scenes[found.pairs[rows, 0]]):
        grain = found.grain[rows[some]]
        if len(grain) >= _NEIGHBOURS:
            low, high = np.quantile(grain, [0.25, 0.75])
            noisy[rows[some]] = (high < 1.5 * low) & (low > _QUIET) & (grain > low / 4)
    return noisy


def _cohesion(compare: Comparer, sets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(m,) the share of random pairs in each picture's set that are alike; NaN for a few."""
    cohesion = np.full(sets.max() + 1, np.nan)
    large = np.flatnonzero(np.bincount(sets)[sets] > _FEW)
    if len(large):
        drawn = [
            np.resize(rng.permutation(large[some]), _PROBES + 1) for some in partition(sets[large])
        ]
        pairs = np.stack([np.array(drawn)[:, :-1], np.array(drawn)[:, 1:]], axis=2)
        answers = compare(pairs.reshape(-1, 2)).weak.reshape(len(pairs), -1)
        cohesion[sets[pairs[:, 0, 0]]] = answers.mean(axis=1)
    return cohesion[sets]


def _bursts(found: Evidence, scenes: np.ndarray, drifting: np.ndarray) -> np.ndarray:
    """A scene of a few pictures is one burst. In a larger one, a burst is a set that stands apart.

    Such a set holds together at some mismatch, and nothing else joins it at twice that. It is a
    small part of the scene: half of the forms stand apart if they carry a stamp, and are no burst.
    """
    m, sizes = len(scenes), np.bincount(scenes)[scenes]
    whole = (sizes <= _FEW) | drifting
    bursts = np.where(whole, scenes, m + np.arange(m))
    if whole.all():
        return bursts
    inside = (scenes[found.pairs[:, 0]] == scenes[found.pairs[:, 1]]) & ~whole[found.pairs[:, 0]]
    links, mismatch = found.pairs[inside], 1 - found.correlation[inside]
    ladder = [components(m, links[mismatch <= 0.002 * 2 ** (step / 2)]) for step in range(15)]
    counts = [np.bincount(codes)[codes] for codes in ladder]
    for step, codes in enumerate(ladder[:-2]):
        apart = (
            ~whole
            & (counts[step] == counts[step + 2])
            & (counts[step] <= np.minimum(_FEW, sizes / 4))
        )
        bursts[apart] = (2 + step) * m + codes[apart]
    return bursts


def _renumber(codes: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
