"""Run detectors over a collection that is too large to hold, a block of images at a time."""

from collections.abc import Sequence

import numpy as np

from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.cached import Features
from sidelight.features.dataset import Dataset
from sidelight.features.views import Views, arrays_of
from sidelight.learn.scan.detectors import Detection, Detector, detect

_IMAGES_A_TASK = 1024  # 50 MB of the default cues


def stream(
    by_view: dict[str, list[Detector]], dataset: Dataset, runtime: Runtime
) -> list[Detection]:
    """What the detectors of each view see. Workers read their own blocks from the cache."""
    detectors, count = [one for some in by_view.values() for one in some], len(dataset.groups)
    scores = np.empty((len(detectors), count), np.float32)
    regions = np.empty(scores.shape, np.uint8)
    places = np.empty((*scores.shape, 5), np.float32)
    blocks = np.split(np.arange(count), range(_IMAGES_A_TASK, count, _IMAGES_A_TASK))
    tasks = map(dataset.features.take, blocks)
    for rows, found in zip(blocks, parallel_map(_detect, tasks, runtime, by_view), strict=True):
        scores[:, rows], regions[:, rows], places[:, rows] = found
        runtime.progress("Listing patterns in all the images", int(rows[-1]) + 1, count)
    return [
        Detection(one, dataset.views[one.view], scores[i], regions[i], places=places[i])
        for i, one in enumerate(detectors)
    ]


def _detect(by_view: dict[str, list[Detector]], features: Features) -> Sequence[np.ndarray]:
    """The scores, regions and places of each detector, stacked."""
    views = Views(features.stacks(sorted({one for name in by_view for one in arrays_of(name)})), ())
    found = [one for name, some in by_view.items() for one in detect(some, views[name])]
    parts = ((one.scores, one.regions, np.column_stack([one.boxes, one.areas])) for one in found)
    return [np.stack(part) for part in zip(*parts, strict=True)]
