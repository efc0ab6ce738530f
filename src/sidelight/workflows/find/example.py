"""The images that have what one example shows."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sidelight.collection import Item, Reading, read_picture
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import open_collection
from sidelight.features.locating import locate
from sidelight.features.views import DEEP, SCENES, SPOTS
from sidelight.learn.codes import turns
from sidelight.learn.queries.expansion import expand
from sidelight.learn.queries.pool import plain
from sidelight.learn.scan.detectors import Detection
from sidelight.picture import Picture
from sidelight.results.appearance import SMALL
from sidelight.vision.describe import Describer
from sidelight.vision.ignoring import Box, outside
from sidelight.vision.regions.spots import find_spots
from sidelight.vision.settings import DETAILS, VisionSettings
from sidelight.workflows.find.pools import MOST_IMAGES, Pools

_ALIKE = {SCENES: 0.45, DEEP: 0.6, SPOTS: 0.7}
"""DINOv2's cosine between two views of one kind of thing is seldom lower than this."""

_ITSELF = 0.97
_FEWEST_ALIKE, _FEWEST_IMAGES = 2, 20
"""Fewer say too little of the kind, and of what is usual, to move the example or its threshold."""

_PATCHES = 12


def parse_box(typed: str | Sequence[float]) -> Box:
    try:
        x0, y0, x1, y1 = map(float, typed.split(",") if isinstance(typed, str) else typed)
        if 0 <= x0 < x1 and 0 <= y0 < y1:
            return x0, y0, x1, y1
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"a box is x0,y0,x1,y1 in pixels of the upright image, with x0 < x1 and y0 < y1, such as"
        f" 10,20,110,90; got {typed!r}"
    )


def read_example(
    like: Any, box: Box | None, vision: VisionSettings, reading: Reading, runtime: Runtime
) -> tuple[Picture, Box | None]:
    """The example's picture, and its box in fractions of the frame."""
    name = os.fspath(like) if isinstance(like, str | os.PathLike) else "in memory"
    source = {"path": [name]} if isinstance(like, str | os.PathLike) else [like]
    shown = Reading(spans=reading.spans, bands=reading.bands)
    try:
        items: Sequence[Item] = open_collection(source, runtime, shown).items
        if len(items) != 1:
            raise UnreadableError("it is not one image")
        picture = read_picture(items[0], DETAILS[vision.detail].decoded)
    except (InputError, UnreadableError) as error:
        raise InputError(f"the example {name} cannot be used: {error}") from error
    if box is None:
        return picture, None
    width, height = picture.width, picture.height
    if box[2] > width or box[3] > height or min(box[2] - box[0], box[3] - box[1]) <= 1:
        raise InputError(
            f"the box {','.join(f'{edge:g}' for edge in box)} must lie in the example, which is"
            f" {width} × {height} when upright, and be in pixels, not fractions"
        )
    return picture, (box[0] / width, box[1] / height, box[2] / width, box[3] / height)


def by_example(pools: Pools, picture: Picture, box: Box | None) -> Detection:
    """Where the example's kind of thing is. If little is much like it, only that is listed."""
    views, runtime = pools.dataset.views, pools.runtime
    describer = Describer(pools.dataset.settings, runtime.device, runtime.progress)
    try:
        name, vectors = _describe(describer, picture, box, views.own_regions)
    except UnreadableError as error:
        raise InputError(f"the example cannot be used: {error}") from error
    view = views[name]
    tried = locate([plain(view, one, _ALIKE[name]) for one in vectors], pools.dataset, runtime)
    # Of the patches in a box, the thing's own is the one that a few images stand out in having.
    first = max(tried, key=lambda one: _standing_out(one.scores))
    if np.count_nonzero(first.present & (first.scores < _ITSELF)) < _FEWEST_ALIKE:
        return first
    nearest = first.ranked(first.present)
    nearest = nearest[turns(pools.dataset.units.bursts[nearest]) == 0]
    pool = pools.including(name, nearest[: MOST_IMAGES // 3])
    if len(pool.rows) < _FEWEST_IMAGES:
        return first
    found = pools.run(expand(pool, pool.space.embed(vectors[tried.index(first)])))
    return pools.with_regions(found) if name == SCENES else found


def _standing_out(scores: np.ndarray) -> float:
    return float(np.sort(scores[scores < _ITSELF])[-8:].sum() / 8 - np.quantile(scores, 0.75))


def _describe(
    describer: Describer, picture: Picture, box: Box | None, own_regions: bool
) -> tuple[str, np.ndarray]:
    """The view that suits the example's size, and its (k, d) vectors in it."""
    if box is None and not own_regions:
        return SCENES, describer(picture)[SCENES][None]
    x0, y0, x1, y1 = box = box or (0, 0, 1, 1)
    shape, ignore = picture.pixels.shape, describer.settings.ignore
    if own_regions or (x1 - x0) * (y1 - y0) >= SMALL:
        return DEEP, describer(replace(picture, regions=~outside((box,), shape)[None]))[DEEP][:1]
    if not (outside(ignore, shape) & ~outside((box,), shape)).any():
        raise UnreadableError("its box lies in the ignored areas")
    layers = describer.look(picture).layers
    assert layers is not None
    # Widened so that every patch that is mostly in the box is wholly in it.
    dy, dx = 0.6 / np.array(layers.last.shape[:2])
    near = ~outside(((x0 - dx, y0 - dy, x1 + dx, y1 + dy),), shape) & outside(ignore, shape)
    return SPOTS, np.unique(find_spots(layers.middle, near, _PATCHES)[0], axis=0)
