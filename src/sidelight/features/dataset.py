"""From a source to what is compared: features, and each image's group, unit and control."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection import Collection, Grouping
from sidelight.comparison import Group
from sidelight.errors import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import Features, extract
from sidelight.features.units import Units, count_units, find_likeness
from sidelight.features.views import Views
from sidelight.learn.codes import combine, partition
from sidelight.learn.copies.finder import Copies
from sidelight.learn.scan.prevalence import Census
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

EVERY_IMAGE = "path"
"""As the unit, this key counts near-copies apart."""

Key = str | Sequence[Any] | None
"""A key, several keys to cross, or a value for each image."""


@dataclass(frozen=True)
class Dataset:
    """The n images that could be read and whose side information is known.

    Attributes
    ----------
    kept : (n,) their places in the collection.
    groups, controls : (n,) codes; `names` are the groups that have an image.
    control : the key behind `controls`, if any.
    unknown : how many images were left out for a missing value.
    """

    settings: VisionSettings
    kept: np.ndarray
    features: Features
    views: Views
    grouping: Grouping
    names: list[str]
    groups: np.ndarray
    control: str | None
    controls: np.ndarray
    likeness: Copies
    units: Units
    unknown: int
    skipped: list[dict[str, str]]
    skipped_in: Counter[str]

    def census(self, among: np.ndarray | None = None) -> Census:
        """For counting patterns in the images of an (n,) mask, by default all of them."""
        among = np.ones(len(self.groups), bool) if among is None else among
        return Census.of(self.groups, self.units.units, len(self.names), among)

    def describe_groups(self) -> tuple[Group, ...]:
        described = []
        for code, name in enumerate(self.names):
            rows = np.flatnonzero(self.groups == code)
            conversions = Counter(kind for row in rows for kind in self.features.conversions[row])
            units = len(np.unique(self.units.units[rows]))
            described.append(
                Group(name, len(rows), units, self.skipped_in[name], dict(conversions))
            )
        return tuple(described)

    def leaks(self) -> list[np.ndarray]:
        """The images of each picture that has copies in more than one group."""
        copies = self.units.copies
        heads = np.unique(combine(copies, self.groups), return_index=True)[1]
        rows = np.flatnonzero(np.bincount(copies[heads])[copies] > 1)
        return [rows[some] for some in partition(copies[rows])]


def prepare(
    collection: Collection,
    grouping: Grouping,
    settings: VisionSettings,
    runtime: Runtime,
    *,
    control: Key = None,
    unit: Key = None,
    seed: int = 0,
) -> Dataset:
    """Describe the images and work out their units. Keys are checked before any image is read."""
    apart = isinstance(unit, str) and unit == EVERY_IMAGE
    if apart:
        named, noun = np.arange(len(collection.items)), "image"
    elif unit is None:
        named, noun = collection.natural_units(grouping)
    else:
        by_unit = collection.grouping(unit)
        named, noun = by_unit.codes, by_unit.key
    by_control = None if control is None else collection.grouping(control)
    controls = by_control.codes if by_control else np.zeros_like(named)

    known = np.flatnonzero((grouping.codes >= 0) & (named >= 0) & (controls >= 0))
    if not len(known):
        raise InputError("no image has a value for every key asked for; choose other keys")
    describer = Describer(settings, runtime.device, runtime.progress)
    features = extract([collection.items[index] for index in known], describer, runtime)
    skipped = [*collection.skipped, *features.skipped]
    if not len(features):
        path, reason = skipped[0]["path"], skipped[0]["reason"]
        raise InputError(f"none of the {len(skipped)} images could be read; {path}: {reason}")

    kept = known[features.kept]
    present, groups = np.unique(grouping.codes[kept], return_inverse=True)
    wanted = [name for name in features.record(0) if not name.startswith("mask.")]
    arrays = features.stacks(wanted)
    runtime.progress("Looking for copies", 0, 1)
    likeness = find_likeness(features.items, arrays, seed)
    runtime.progress("Looking for copies", 1, 1)
    own_regions = any(item.regions is not None for item in features.items)
    return Dataset(
        settings,
        kept,
        features,
        Views(arrays, settings.cues, spots="deep" in settings.cues and not own_regions),
        grouping,
        [grouping.names[code] for code in present],
        groups,
        by_control.key if by_control else None,
        controls[kept],
        likeness,
        count_units(likeness, groups, named[kept], noun, apart),
        len(collection.items) - len(known),
        skipped,
        Counter(grouping.names[code] for code in grouping.codes[known[features.skipped_at]]),
    )
