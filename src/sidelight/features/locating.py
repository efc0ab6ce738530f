"""Running any detectors over a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sidelight.collection import Item, read_picture
from sidelight.collection.decode.items import DECODER
from sidelight.exceptions import UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.extraction import unchanged
from sidelight.features.flaws import FLAWS, flaw_view
from sidelight.features.streaming import stream
from sidelight.learn.scan.detectors import Absence, Detection, Detector, Template, detect
from sidelight.learn.scan.view import View
from sidelight.picture import Picture
from sidelight.store import records
from sidelight.store.cache import Cache
from sidelight.vision.ignoring import paint_over
from sidelight.vision.settings import DETAILS, VisionSettings
from sidelight.vision.templates import Matcher

PIXELS = "pixels"
"""The view that a `Template` reads."""

_VERSION = 3
"""Part of the key of what is remembered. Raise it when templates or edits change."""

_IMAGES_A_TASK = 16


def locate(
    detectors: Sequence[Detector],
    dataset: Dataset,
    runtime: Runtime,
    taken: np.ndarray | None = None,
) -> list[Detection]:
    """What each detector sees. In `taken`, an (n, R) mask, the regions that they take are set.

    A dataset that is streamed has no such mask.
    """
    by_view: dict[str, list[Detector]] = {}
    for detector in detectors:
        sought = detector.of if isinstance(detector, Absence) else detector
        by_view.setdefault(detector.view, []).append(sought)
    templates = [one for one in by_view.pop(PIXELS, []) if isinstance(one, Template)]

    def run(view: View) -> tuple[list[Detection], np.ndarray | None]:
        wanted = taken is not None and view.scale == "region"
        own = np.zeros(view.areas.shape, bool) if wanted else None
        return detect(by_view[view.name], view, own), own

    views = [flaw_view(name, dataset) if name in FLAWS else dataset.views[name] for name in by_view]
    found = match_templates(templates, dataset, runtime) if templates else []
    if dataset.streamed:
        unread = {v.name: by_view[v.name] for v in views if v.scale in ("scene", "region", "spot")}
        found += stream(unread, dataset, runtime) if unread else []
        views = [view for view in views if view.name not in unread]
    for detections, own in parallel_map(run, views, replace(runtime, cluster=None)):
        found += detections
        if taken is not None and own is not None:
            taken |= own
    by_detector = {detection.detector: detection for detection in found}
    return [
        by_detector[one.of].absence().cut_at(one.threshold)
        if isinstance(one, Absence)
        else by_detector[one]
        for one in detectors
    ]


def relocate(
    detections: Sequence[Detection],
    part: Dataset,
    whole: Dataset,
    runtime: Runtime,
    more: Sequence[Detector] = (),
) -> list[Detection]:
    """Detections in a part of a dataset, and then `more` detectors, over the whole of it."""
    if part is whole:
        return [*detections, *locate(more, whole, runtime)]
    return locate([*(one.detector for one in detections), *more], whole, runtime)


def match_templates(
    templates: Sequence[Template],
    dataset: Dataset,
    runtime: Runtime,
    rows: np.ndarray | None = None,
) -> list[Detection]:
    """Seek the templates in the images `rows`, by default all, each of which is decoded once."""
    rows = np.arange(len(dataset.groups)) if rows is None else rows

    def compute() -> records.Record:
        items = [dataset.features.items[row] for row in rows]
        tasks = [items[i : i + _IMAGES_A_TASK] for i in range(0, len(items), _IMAGES_A_TASK)]
        shared = dataset.settings, [Matcher(one.detail, one.sizes) for one in templates]
        matches, done = np.empty((len(items), len(templates), 5), np.float32), 0
        for some in parallel_map(_match, tasks, runtime, shared=shared):
            matches[done : (done := done + len(some))] = some
            runtime.progress("Looking for a repeated mark", done, len(items))
        return {"matches": matches}

    parts = [array for one in templates for array in (one.detail, one.sizes)]
    matches = remembered("matches", dataset, rows, parts, runtime, compute)["matches"]
    detections = []
    for template, own in zip(templates, matches.swapaxes(0, 1), strict=True):
        scores, boxes = own[:, 0], own[:, None, 1:]
        areas = (boxes[..., 2:] - boxes[..., :2]).prod(axis=2)
        view = View(PIXELS, "spot", scores[:, None, None], boxes, areas)
        detections.append(Detection(template, view, scores, np.zeros(len(rows), np.uint8)))
    return detections


def remembered(
    name: str,
    dataset: Dataset,
    rows: np.ndarray,
    arrays: Sequence[np.ndarray],
    runtime: Runtime,
    compute: Callable[[], records.Record],
) -> records.Record:
    """``compute()``, cached under the content of the images `rows`, the settings and `arrays`.

    It is not cached if one of those has changed since it was described.
    """
    settings, digests = dataset.settings, dataset.features.digests
    name += f" {_VERSION} {DECODER} {settings.detail} {settings.ignore}"
    images = np.frombuffer(" ".join(digests[row] for row in rows).encode(), np.uint8)
    cache, items = Cache(runtime.cache), (dataset.features.items[row] for row in rows)
    return cache.remember(name, [images, *arrays], compute, lambda: unchanged(items, cache))


def picture_of(item: Item, settings: VisionSettings) -> Picture:
    """An image that has been described, as its cues saw it: with ignored areas painted over.

    One that has since changed or gone is flat grey, so that it matches nothing and the run goes on.
    """
    try:
        picture = read_picture(item, DETAILS[settings.detail].decoded)
    except UnreadableError:
        return Picture(np.full((64, 64, 3), 128, np.uint8), 64, 64)
    if settings.ignore:
        return replace(picture, pixels=paint_over(picture.pixels, settings.ignore))
    return picture


def _match(
    shared: tuple[VisionSettings, Sequence[Matcher]], items: Sequence[Item]
) -> list[list[np.ndarray]]:
    settings, matchers = shared
    pictures = (picture_of(item, settings).pixels for item in items)
    return [[np.hstack(matcher.find(pixels)) for matcher in matchers] for pixels in pictures]
