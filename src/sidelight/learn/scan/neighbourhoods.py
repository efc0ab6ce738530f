"""Search one cue for kinds of region that many images share, without looking at the groups.

A seed region moves to the mean of its nearest regions, one from each unit, which averages away
the scenes around a mark. The images are then ranked by their closest region to that point. This
is repeated up to three more times, with a wider support and a quarter of the points, until a
neighbourhood can hold every image. So the cost is linear in the number of images.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sidelight.execution.runtime import Mapper
from sidelight.learn.bags import squared_distances
from sidelight.learn.scan.candidates import Candidates, cut_points
from sidelight.learn.scan.detectors import Prototype
from sidelight.learn.scan.products import top_bags
from sidelight.learn.scan.seeds import dense_seeds, random_seeds, rarity
from sidelight.learn.scan.view import Space, View

Memo = Callable[[Sequence[np.ndarray], Callable[[], np.ndarray]], np.ndarray]
"""``memo(inputs, compute)`` gives ``compute()``, which depends on nothing but those arrays."""

_SUPPORT = 10
_SHIFTS = 2
_REACH = 8
_WIDENINGS = 3
_ALIKE = 0.2
"""A list that reaches below this cosine holds "everything else", and would match any new image."""

_STEPS = 8192
"""Vectors are held as int16 in these steps: half the memory of float32, and quick to widen."""

_FEWEST_POINTS = 48
_POINTS_PER_TASK = 256
_REGIONS_PER_BLOCK = 2048


@dataclass(frozen=True)
class Effort:
    """How a cue is searched.

    Attributes
    ----------
    seeds : how many regions the search starts from.
    dimensions, damping, unit : see `Space.whiten`.
    penalty : minus the log of the cue's prior weight in the test.
    smallest : see `Space`.
    """

    seeds: int
    dimensions: int
    damping: float
    unit: bool
    penalty: float
    smallest: float = 0.0


class _Images(NamedTuple):
    vectors: np.ndarray
    half_norms: np.ndarray
    units: np.ndarray
    device: str


class _Ranked(NamedTuple):
    points: np.ndarray
    members: np.ndarray
    regions: np.ndarray
    scores: np.ndarray

    def take(self, indices: np.ndarray) -> "_Ranked":
        return _Ranked(*(part[indices] for part in self))


def search(
    view: View,
    rows: np.ndarray,
    units: np.ndarray,
    embeddings: np.ndarray | None,
    effort: Effort,
    rng: np.random.Generator,
    mapper: Mapper,
    device: str = "cpu",
    memo: Memo = lambda inputs, compute: compute(),
) -> Iterator[Candidates]:
    """Yield the candidates of each breadth, narrowest first.

    Parameters
    ----------
    rows : (n,) the images to search, in random order so that ties favour no group.
    units : (n,) their unit codes.
    embeddings : (n, e) centred unit vectors of the whole images. With them, a ranking whose first
        images are otherwise unrelated, as those with a mark are, gets more prior weight.
    memo : may keep the moved points, which take two thirds of the time, for a later search.
    """
    space = Space.whiten(view.vectors, rows, effort.dimensions, effort.damping, effort.unit)
    space = replace(space, smallest=effort.smallest)
    vectors, half_norms = _embed(space, view, rows)
    handicaps = space.handicap(view.areas[rows])
    images, usable = _Images(vectors, half_norms + handicaps, units, device), handicaps == 0
    count = min(effort.seeds, int(usable.sum()))
    if view.scale == "spot":
        clumped = dense_seeds(vectors, units, count // 2, rng, mapper)
        points = np.vstack([random_seeds(vectors, usable, count // 2, rng), clumped])
    else:
        points = random_seeds(vectors, usable if space.unit else rarity(half_norms), count, rng)
    points /= _STEPS
    support = int(np.clip(len(np.unique(units)) // 6, 2, _SUPPORT))
    growth = max(4.0, (len(rows) / (_REACH * support)) ** (1 / _WIDENINGS))
    narrowest, shortest = True, max(2, support // 2)
    while True:
        length = min(len(rows), _REACH * support)
        shift = partial(_shifted, images, points, support, length, mapper)
        points = memo([*images[:3], points, np.array([support, length])], shift).astype(np.float32)
        blocks = mapper(partial(_rank, length=length), _tasks(points), shared=images)
        ranked = _Ranked(*map(np.concatenate, zip(*blocks, strict=True)))
        unlike = novelty(ranked.members[:, : 3 * support // 2], embeddings)
        if view.scale == "spot":  # an image's spots come oddest first
            unlike *= np.exp(-1.3 * ranked.regions[:, :support].mean(axis=1) / vectors.shape[1])
        order = np.argsort(-_isolation(ranked.scores, support) * unlike, kind="stable")
        order = order[_apart(ranked.take(order), support, 0.1)]
        ranked, unlike = ranked.take(order), unlike[order]
        cuts = cut_points(ranked.scores, shortest)
        if space.unit:
            cuts[_cosines(ranked, cuts) < _ALIKE] = 0
        penalties = np.log1p(np.arange(len(order))) + effort.penalty + (0 if narrowest else 1)
        detectors = [Prototype(view.name, 0.0, space, point) for point in ranked.points]
        yield Candidates(detectors, *ranked[1:], cuts, penalties)
        if length == len(rows):
            return
        count = max(_FEWEST_POINTS, count // 4)
        tight = ranked.take(np.argsort(-ranked.scores[:, -1] * unlike, kind="stable"))
        carried = tight.points[_apart(tight, length, 0.5)[: count // 2]]
        points = np.vstack(
            [carried, random_seeds(vectors, usable, count - len(carried), rng) / _STEPS]
        )
        support = math.ceil(growth * support)
        narrowest, shortest = False, min(length, support // 2)


def _embed(space: Space, view: View, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    vectors = np.empty((len(rows), view.areas.shape[1], space.projection.shape[1]), np.int16)
    half_norms = np.empty(vectors.shape[:2], np.float32)
    order, step = np.argsort(rows), _REGIONS_PER_BLOCK // view.areas.shape[1]
    for start in range(0, len(rows), step):
        places = order[start : start + step]
        block = view.embedded(space, rows[places])
        vectors[places] = np.rint(block * _STEPS).clip(-32767, 32767)
        half_norms[places] = np.einsum("nrd,nrd->nr", block, block) / 2
    return vectors, half_norms


def _tasks(points: np.ndarray) -> list[np.ndarray]:
    return np.array_split(points, max(2, -(-len(points) // _POINTS_PER_TASK)))


def _shifted(
    images: _Images, points: np.ndarray, support: int, length: int, mapper: Mapper
) -> np.ndarray:
    """The points after `_shift`, in half precision."""
    blocks = mapper(partial(_shift, support=support, length=length), _tasks(points), shared=images)
    return np.concatenate(list(blocks), dtype=np.float16)


def _shift(images: _Images, points: np.ndarray, support: int, length: int) -> np.ndarray:
    """Move each point to the mean of its neighbours a few times."""
    for _ in range(_SHIFTS):
        ranked = _rank(images, points, length)
        chosen = _first_of_each_unit(images.units[ranked.members], support)
        points = (
            np.stack(
                [
                    images.vectors[members[first], regions[first]].mean(axis=0, dtype=np.float32)
                    for members, regions, first in zip(
                        ranked.members, ranked.regions, chosen, strict=True
                    )
                ]
            )
            / _STEPS
        )
    return points


def _rank(images: _Images, points: np.ndarray, length: int) -> _Ranked:
    """The `length` images with the closest regions to each point, closest first."""
    members, regions, scores = top_bags(
        points / _STEPS, images.vectors, images.half_norms, length, images.device
    )
    scores += 1 - np.einsum("cd,cd->c", points, points)[:, None] / 2
    return _Ranked(points, members, regions, scores)


def _first_of_each_unit(units: np.ndarray, count: int) -> np.ndarray:
    """Mask the first `count` entries of each row of unit codes that do not repeat a unit."""
    order = np.argsort(units, axis=1, kind="stable")
    first = np.empty(units.shape, bool)
    fresh = np.diff(np.take_along_axis(units, order, axis=1), axis=1, prepend=-1) != 0
    np.put_along_axis(first, order, fresh, axis=1)
    return first & (first.cumsum(axis=1) <= count)


def _cosines(ranked: _Ranked, cuts: np.ndarray) -> np.ndarray:
    """(C, J) the cosine between each point and the last unit vector before each cut."""
    lengths = np.linalg.norm(ranked.points, axis=1, keepdims=True) + 1e-9
    last = np.take_along_axis(ranked.scores, np.maximum(cuts - 1, 0), axis=1)
    return (last - 0.5 + lengths**2 / 2) / lengths


def _isolation(scores: np.ndarray, support: int) -> np.ndarray:
    """From 0 to 1, how much closer a ranking's first images are than those that follow them."""
    distances = 1.01 - scores
    last = scores.shape[1] - 1
    inner = np.minimum(np.geomspace(0.8 * support, 3 * support, 6).astype(int) - 1, last)
    outer = np.minimum(2 * inner + support, last)
    return (1 - distances[:, inner] / distances[:, outer]).max(axis=1)


def novelty(members: np.ndarray, embeddings: np.ndarray | None) -> np.ndarray:
    """Near 1 where the members are unrelated scenes, as with a mark; near 0 for one subject."""
    if embeddings is None:
        return np.ones(len(members))
    size = members.shape[1]
    lengths = np.array([np.square(embeddings[row].sum(axis=0)).sum() for row in members])
    return (1 - np.clip((lengths - size) / (size * (size - 1)), 0, 1)) ** 4


def _apart(ranked: _Ranked, neighbour: int, share: float) -> np.ndarray:
    """Indices of the points that are not close to an earlier one that is kept.

    Close is a `share` of the squared distance from that point to its `neighbour`-th image.
    """
    reach = 2 * share * (1 - ranked.scores[:, min(neighbour, ranked.scores.shape[1]) - 1]) + 1e-5
    close = squared_distances(ranked.points, ranked.points) < reach[:, None]
    keep = np.ones(len(close), bool)
    for index in range(len(close)):
        if keep[index]:
            keep[index + 1 :] &= ~close[index, index + 1 :]
    return np.flatnonzero(keep)
