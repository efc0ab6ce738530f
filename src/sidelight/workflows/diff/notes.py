"""What a diff could not check, and what to do about it."""

from collections.abc import Iterator, Sequence

import numpy as np

from sidelight.features.dataset import Dataset
from sidelight.learn.scan.design import FEWEST_UNITS
from sidelight.report.wording import counted, listed
from sidelight.workflows.diff.discovery import Discovery


def unchecked_groups(dataset: Dataset, discovery: Discovery) -> tuple[str, ...]:
    """The groups whose pictures were not tested, or whose files are mostly unreadable."""
    unchecked = ~discovery.testable | _mostly_unreadable(dataset)
    return tuple(dataset.names[code] for code in np.flatnonzero(unchecked))


def limits_of_the_test(dataset: Dataset, discovery: Discovery, floors: bool) -> Iterator[str]:
    """Sentences for the result's notes; with `floors`, the units that a pattern would need."""
    unreadable = _mostly_unreadable(dataset)
    if unreadable.any():
        yield f"Most files of {_some(dataset.names, unreadable)} cannot be read."
    if not discovery.testable.any():
        if discovery.flaws:
            yield "Too few usable images are left to test what they show."
        else:
            advice = _advice(dataset)
            yield f"A test needs about 7 independent units in each group. {advice}".strip()
        return
    if (small := ~discovery.testable & ~unreadable).any():
        yield (
            f"Too small to test: {_some(dataset.names, small)}. A group needs at least"
            f" {FEWEST_UNITS} independent units that can be compared with others; add images, or"
            " choose a coarser key."
        )
    if floors:
        fewest = discovery.floors()
        needed = f"about {fewest.max():,}" if fewest.all() else "nearly all"
        yield f"To be found, a pattern that only one group has must be in {needed} of its units."


def _mostly_unreadable(dataset: Dataset) -> np.ndarray:
    count = len(dataset.names)
    lost = np.bincount(dataset.unreadable.groups, minlength=count)
    return lost > np.bincount(dataset.groups, minlength=count)


def _advice(dataset: Dataset) -> str:
    """Why there are too few units, unless the notes on the units say so already."""
    units = dataset.units
    images, count = len(units.units), units.units.max() + 1
    copies, bursts = units.copies.max() + 1, units.bursts.max() + 1
    if count >= 14 and dataset.control:
        return f"Too few levels of “{dataset.control}” hold more than one group."
    if units.notes:
        return ""
    if copies < images / 2:
        return f"The {images:,} images are copies of {counted(copies, 'picture')}."
    if bursts < images / 2:
        return (
            f"The {images:,} images are {counted(bursts, 'set')} of near-copies. If they really are"
            " separate observations, say so with --unit path."
        )
    if count < bursts:
        return f"The {images:,} images make {counted(count, 'unit')}, by {units.noun}."
    return "Add images, or choose a coarser key."


def _some(names: Sequence[str], which: np.ndarray) -> str:
    quoted = [f"“{names[code]}”" for code in np.flatnonzero(which).tolist()]
    return listed(quoted if len(quoted) <= 5 else [*quoted[:4], f"{len(quoted) - 4} more groups"])
