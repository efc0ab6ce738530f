"""Which images show each pattern of a result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidelight.comparison import Example, PatternSummary
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.flaws import FLAWS
from sidelight.learn.codes import turns
from sidelight.learn.scan.detectors import Detection
from sidelight.results.examples import (
    ExampleRequest,
    average_example,
    example_budget,
    make_examples,
)
from sidelight.vision.regions.masks import region_mask

_LEAKS_SHOWN = 6


class Located(NamedTuple):
    """A pattern's figures, where it is in a dataset's images, and a mark's mean picture."""

    summary: PatternSummary
    detection: Detection
    average: np.ndarray | None = None


def illustrate(
    dataset: Dataset, patterns: Sequence[Located], runtime: Runtime
) -> tuple[Example, ...]:
    """Cut pictures of each pattern's members and look-alikes, and of the first leaks."""
    items, names = dataset.features.items, dataset.names
    requests = []
    for rank, located in enumerate(patterns):
        summary, detection, boxes = located.summary, located.detection, located.detection.boxes
        members, lookalikes = example_budget(len(patterns), rank, folded=bool(summary.parent))
        inside = _typical_to_borderline(dataset, located, members)
        others = ~detection.present[: len(items)] & ~_own_groups(dataset, summary)
        outside = _distinct(dataset, detection.ranked(others & (summary.cue not in FLAWS)))
        requests += [
            ExampleRequest(
                summary.id,
                "member" if row in inside else "lookalike",
                items[row],
                names[dataset.groups[row]],
                float(detection.scores[row]),
                tuple(boxes[row].tolist()),
                _mask(dataset, detection, row),
                summary.carrier,
            )
            for row in (*inside, *outside[:lookalikes])
        ]
    for rows in dataset.leaks()[:_LEAKS_SHOWN]:
        shown = rows[turns(dataset.groups[rows]) == 0][:3]
        requests += [
            ExampleRequest("", "copy", items[r], names[dataset.groups[r]], 0) for r in shown
        ]
    averages = (average_example(p.summary.id, p.average) for p in patterns if p.average is not None)
    return (*make_examples(requests, runtime, dataset.settings.ignore), *averages)


def typical_members(dataset: Dataset, located: Located) -> np.ndarray:
    """The images of the pattern's own groups that have it, best first and no photo twice."""
    summary, detection, _ = located
    own = detection.present[: len(dataset.groups)] & _own_groups(dataset, summary)
    rows = detection.ranked(own)
    return rows if summary.cue in FLAWS else _distinct(dataset, rows)


def _mask(dataset: Dataset, detection: Detection, row: int) -> np.ndarray | None:
    """The region's mask; None for a spot or a whole image, which their boxes describe."""
    if detection.view.scale != "region":
        return None
    return region_mask(dataset.features.record(row), int(detection.regions[row]))


def _own_groups(dataset: Dataset, pattern: PatternSummary) -> np.ndarray:
    """Mask the images of the groups that have the pattern: all, if it is common or matched."""
    if pattern.group is None or pattern.before is not None:
        return np.ones(len(dataset.groups), bool)
    return np.isin(dataset.names, [pattern.group, *pattern.shared_with])[dataset.groups]


def _distinct(dataset: Dataset, rows: np.ndarray, enough: int = 6) -> np.ndarray:
    """One of the rows for each burst or, if that leaves too few, for each picture."""
    single = rows[turns(dataset.units.bursts[rows]) == 0]
    return single if len(single) >= enough else rows[turns(dataset.units.copies[rows]) == 0]


def _typical_to_borderline(dataset: Dataset, located: Located, count: int) -> np.ndarray:
    """Half of `count` from the best members, and the rest spread down to the last one."""
    rows = typical_members(dataset, located)
    if located.summary.group is None:
        rows = rows[np.argsort(turns(dataset.groups[rows]), kind="stable")]
    if len(rows) <= count:
        return rows
    rest = np.linspace(count // 2, len(rows) - 1, count - count // 2).astype(int)
    return rows[[*range(count // 2), *rest]]
