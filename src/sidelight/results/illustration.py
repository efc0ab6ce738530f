"""Which images show each pattern of a result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidelight.comparison import Example, PatternSummary, Role
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.flaws import FLAWS
from sidelight.learn.codes import turns
from sidelight.learn.scan.detectors import Detection
from sidelight.report.outline import by_importance, is_own
from sidelight.results.examples import (
    ExampleRequest,
    average_example,
    example_budget,
    make_examples,
)

_LEAKS_SHOWN = 6
_ON_A_SMALL_CARD = 3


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
    by_id = {located.summary.id: located for located in patterns}
    leaders = sum(located.summary.parent is None for located in patterns)
    requests = []
    for rank, summary in enumerate(by_importance([located.summary for located in patterns])):
        located, detection = by_id[summary.id], by_id[summary.id].detection
        members, others = example_budget(leaders, rank, folded=bool(summary.parent))
        chosen: dict[Role, np.ndarray] = {"member": _sample_of_members(dataset, located, members)}
        if summary.cue not in FLAWS:
            chosen["lookalike"] = _nearest_outside(dataset, located, others)
        requests += [
            ExampleRequest(
                summary.id,
                role,
                items[row],
                names[dataset.groups[row]],
                float(detection.scores[row]),
                tuple(detection.boxes[row].tolist()),
                _mask(dataset, detection, row),
                summary.carrier,
            )
            for role, rows in chosen.items()
            for row in rows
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
    return dataset.features.mask(row, int(detection.regions[row]))


def _own_groups(dataset: Dataset, pattern: PatternSummary) -> np.ndarray:
    return np.array([is_own(pattern, name) for name in dataset.names])[dataset.groups]


def _distinct(dataset: Dataset, rows: np.ndarray, enough: int = 6) -> np.ndarray:
    """One of the rows for each burst or, if that leaves too few, for each picture."""
    single = rows[turns(dataset.units.bursts[rows]) == 0]
    return single if len(single) >= enough else rows[turns(dataset.units.copies[rows]) == 0]


def _sample_of_members(dataset: Dataset, located: Located, count: int) -> np.ndarray:
    """The best few of the pattern's own groups, then even steps to the end of its whole list."""
    summary, detection, _ = located
    best = typical_members(dataset, located)
    if summary.group is None:
        best = best[np.argsort(turns(dataset.groups[best]), kind="stable")]
    best = best[: max(count // 2, _ON_A_SMALL_CARD)]
    rest = detection.ranked(detection.present[: len(dataset.groups)])
    rest = rest[~np.isin(rest, best)]
    if summary.cue not in FLAWS:
        copies = dataset.units.copies
        rest = rest[(turns(copies[rest]) == 0) & ~np.isin(copies[rest], copies[best])]
    if len(rest) > (room := count - len(best)):
        rest = rest[np.arange(1, room + 1) * len(rest) // max(room, 1) - 1]
    return np.r_[best, rest]


def _nearest_outside(dataset: Dataset, located: Located, count: int) -> np.ndarray:
    """The best images that lack the pattern: half from its own groups, and half from the others."""
    summary, detection, _ = located
    images = len(dataset.groups)
    absent = ~detection.present[:images] & np.isfinite(detection.scores[:images])
    own = _own_groups(dataset, summary)
    near, far = (_distinct(dataset, detection.ranked(absent & side)) for side in (own, ~own))
    near = near[: max(count // 2, count - len(far))]
    return np.r_[far[: count - len(near)], near]
