"""A detection's figures and description, as a `PatternSummary`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sidelight.comparison import Nature, PatternSummary
from sidelight.features.dataset import Dataset
from sidelight.features.flaws import FLAWS
from sidelight.features.locating import PIXELS
from sidelight.features.views import cue_of
from sidelight.learn.findings.shares import Shares
from sidelight.learn.findings.trends import position, sharing, trend
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.detectors import Detection, Tail

_WIDE = 0.9
"""A region that typically spans this much of the frame's width is a backdrop, not a subject."""


def count(dataset: Dataset, detection: Detection, present: np.ndarray | None = None) -> Shares:
    """Count a pattern's members, or the images in the mask `present`, in each group."""
    groups, units, _ = dataset.files(len(detection.scores))
    if detection.view.name not in FLAWS:  # flawed files are copies, yet each is an event
        units = dataset.units.units
    present = detection.present if present is None else present
    return Shares.of(present, groups, units, len(dataset.names))


def summarise(dataset: Dataset, detection: Detection) -> PatternSummary:
    """A pattern as it is counted in the dataset, belonging to no group and without an id."""
    name, shares = detection.view.name, count(dataset, detection)
    if name in FLAWS:
        cue, carrier = name, "file checks"
    elif name == PIXELS:
        cue, carrier = "template", "repeated pixels"
    else:
        cue, carrier = cue_of(name).name, cue_of(name).carrier
    boxes = detection.boxes[detection.present]
    return PatternSummary(
        id="",
        kind="common",
        group=None,
        cue=cue,
        carrier=carrier,
        scope="region" if detection.local else "image",
        significant=False,
        p_value=None,
        counts=by_name(dataset.names, shares.counts),
        prevalence=by_name(dataset.names, shares.values),
        intervals=by_name(dataset.names, *shares.intervals()),
        nature=_nature(detection, boxes),
        position=position(boxes),
        description=_description(dataset, detection),
    )


def attributed(
    dataset: Dataset,
    summary: PatternSummary,
    detection: Detection,
    group: int,
    sign: int,
    expected: np.ndarray | None = None,
) -> PatternSummary:
    """The summary of a pattern that a group has more of than the rest or, if `sign` is -1, less.

    Its intervals are widened to hold any `expected` shares.
    """
    names, shares, grouping = dataset.names, count(dataset, detection), dataset.grouping
    values, (lows, highs) = shares.values, shares.intervals(expected)
    others = np.where(np.arange(len(names)) == group, -1, values)
    owner = group if sign > 0 else int(others.argmax())
    groups, _, controls = dataset.files(len(detection.scores))
    effect = Design.descriptive(groups, len(names), controls).difference(detection.present, group)
    return replace(
        summary,
        kind="unique",
        group=names[owner],
        intervals=by_name(names, lows, highs),
        effect=round(max(sign * effect, 0), 6),
        shared_with=tuple(names[one] for one in sharing(values, lows, highs, owner)),
        lacking_in=names[group] if sign < 0 else None,
        position=position(detection.boxes[detection.present & (groups == owner)]),
        trend=trend(values, lows, highs, grouping.cyclic) if grouping.ordered else None,
    )


def by_name(names: Sequence[str], *columns: np.ndarray) -> dict[str, Any]:
    """Each group's value, or its tuple of values, to six places."""
    rows = zip(*(column.round(6).tolist() for column in columns), strict=True)
    return {name: row if len(row) > 1 else row[0] for name, row in zip(names, rows, strict=True)}


def _nature(detection: Detection, boxes: np.ndarray) -> Nature:
    if detection.view.scale == "measure":
        return "processing"
    if detection.view.scale == "annotation":
        return "annotation"
    wide = detection.local and len(boxes) and np.median(boxes[:, 2] - boxes[:, 0]) > _WIDE
    return "setting" if wide else "subject"


def _description(dataset: Dataset, detection: Detection) -> str | None:
    """What is measured, in words, for a pattern of whole-image measures."""
    detector, view = detection.detector, detection.view
    if view.name in FLAWS:
        return FLAWS[view.name]
    if view.scale not in ("measure", "annotation"):
        return None
    cue = cue_of(view.name)
    if isinstance(detector, Tail):
        measure = cue.measures[detector.column]
        return measure.high if detector.sign > 0 else measure.low
    sizes = np.asarray(dataset.views.arrays["size"])[detection.present]
    if not len(sizes):
        return f"of one particular {cue.carrier}"
    distinct, counts = np.unique(sizes, axis=0, return_counts=True)
    width, height = distinct[counts.argmax()]
    if cue.name == "aspect":
        return f"{width / height:.2f} times as wide as high"
    return f"sized {'about ' * (len(distinct) > 1)}{width} × {height} pixels"
