"""What a pattern's regions look like, in measured words: "a small blue shape"."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.locating import picture_of, remembered
from sidelight.learn.findings.boxes import SMALL, box_area
from sidelight.learn.sampling import spaced
from sidelight.learn.scan.detectors import Detection, Template
from sidelight.results.illustration import Located, typical_members
from sidelight.store.records import Record
from sidelight.vision.ignoring import outside
from sidelight.vision.local.colour_names import NAMES, colour_names

_MEMBERS = 5
_SIDE = 256

_LARGE = 0.3
"""A share of the frame that a region's box covers."""

_SMOOTH, _ROUGH = 3.0, 12.0
"""Root mean square change in grey levels from a pixel to the next."""


def described(dataset: Dataset, patterns: Sequence[Located], runtime: Runtime) -> list[Located]:
    """The patterns, with a description for each that has neither that nor a name."""

    def describe(pattern: Located) -> Located:
        summary = pattern.summary
        if summary.name or summary.description:
            return pattern
        rows = spaced(typical_members(dataset, pattern), _MEMBERS, 0.6)
        words = _describe(dataset, pattern.detection, rows, runtime)
        return pattern._replace(summary=replace(summary, description=words))

    return list(parallel_map(describe, patterns, replace(runtime, cluster=None)))


def _describe(dataset: Dataset, detection: Detection, rows: np.ndarray, runtime: Runtime) -> str:
    if not len(rows):
        return "something that none of these images has"
    boxes = detection.boxes[rows]
    measure = partial(_measure, dataset, detection, rows)
    looks = remembered("looks", dataset, rows, [boxes, detection.areas[rows]], runtime, measure)
    inside, around, slopes = looks["inside"], looks["around"], looks["slopes"]
    area = box_area(boxes)
    # The box of a small thing holds some background, whose colours are taken off.
    if area < SMALL and (colour := _colours(np.clip(inside - around, 0, None), 0.08)):
        marked = isinstance(detection.detector, Template)
        return f"a small {colour} {'repeated mark' if marked else 'shape'}"
    if isinstance(detection.detector, Template):
        return "a small repeated mark" if area < SMALL else "a repeated mark"
    colour = _colours(inside, 0.25)
    if not detection.local:
        return f"a kind of scene, largely {colour}" if colour else "a kind of scene of many colours"
    across, down = np.median(slopes, axis=0)
    change = np.hypot(across, down)
    texture = "smooth" if change < _SMOOTH else "textured" if change > _ROUGH else ""
    lined = change >= _SMOOTH and max(across, down) > 1.6 * min(across, down)
    words = [
        "large" if area > _LARGE else "small" * (area < SMALL),
        texture,
        colour or "many-coloured",
        "area",
        f"with {'vertical' if across > down else 'horizontal'} lines" * bool(lined),
    ]
    phrase = " ".join(filter(None, words))
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def _colours(shares: np.ndarray, least: float) -> str:
    """The one or two colours of which most members have the share `least`, from (m, 11) shares."""
    typical = np.median(shares, axis=0)
    chief = np.argsort(-typical, kind="stable")[:2]
    return " and ".join(NAMES[c] for c in chief if typical[c] >= max(least, typical.max() / 2))


def _measure(dataset: Dataset, detection: Detection, rows: np.ndarray) -> Record:
    """Each member's shares of the colours in its region and around it, and its (x, y) slopes."""
    measures = []
    for row, box in zip(rows, detection.boxes[rows], strict=True):
        pixels = picture_of(dataset.features.items[row], dataset.settings).pixels
        factor = min(_SIDE / max(pixels.shape[:2]), 1)
        size = [max(round(side * factor), 2) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        inside = ~outside((tuple(box),), pixels.shape)
        if detection.view.scale == "region":
            mask = dataset.features.mask(row, int(detection.regions[row]))
            inside = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.3
        around = ~outside((tuple(box),), pixels.shape, margin=8) & ~inside
        colours = colour_names(pixels).argmax(axis=2)
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        across, down = (np.asarray(np.gradient(grey, axis=axis)) for axis in (1, 0))
        count = max(inside.sum(), 1)
        measures.append(
            (
                np.bincount(colours[inside], minlength=len(NAMES)) / count,
                np.bincount(colours[around], minlength=len(NAMES)) / max(around.sum(), 1),
                [np.sqrt(np.square(slope[inside]).sum() / count) for slope in (across, down)],
            )
        )
    columns = map(np.array, zip(*measures, strict=True))
    return dict(zip(("inside", "around", "slopes"), columns, strict=True))
