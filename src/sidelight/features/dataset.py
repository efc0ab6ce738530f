"""From a source to what is compared: features, and each image's group, unit and control."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sidelight.collection import Collection, Grouping, Reading
from sidelight.collection.annotations.objects import CLASS_KEY, read_shapes
from sidelight.comparison import Group
from sidelight.exceptions import InputError, UncheckedError
from sidelight.execution.runtime import Runtime
from sidelight.features.annotations import Annotated
from sidelight.features.extraction import Features, extract
from sidelight.features.units import Units, count_units, find_likeness
from sidelight.features.views import Views
from sidelight.learn.codes import combine, join, partition
from sidelight.learn.copies.finder import Copies
from sidelight.store.cache import Cache
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

EVERY_IMAGE = "path"
"""As the unit, this key counts near-copies apart."""

Key = str | Sequence[Any] | None
"""A key, several keys to cross, or a value for each image."""

MOST_SEARCHED = 25_000
"""Of more images, so many are searched and the rest are streamed. A pattern in one image of a
thousand still occurs often enough to pass the test."""

_UNEVEN = 0.25
"""A gap between two groups' shares of converted images that is worth a note."""


@dataclass(frozen=True)
class Unreadable:
    """The m files that should be images or videos, but cannot be used.

    Attributes
    ----------
    places : (m,) their places in the collection.
    groups, unit_keys, controls : (m,) codes, which mean what the dataset's do.
    """

    paths: list[str]
    reasons: list[str]
    places: np.ndarray
    groups: np.ndarray
    unit_keys: np.ndarray
    controls: np.ndarray

    def __len__(self) -> int:
        return len(self.paths)


@dataclass(frozen=True)
class Dataset:
    """The n images that could be read and whose side information is known.

    They are in the order of `Collection.in_order`, whatever that of a table's rows.

    Attributes
    ----------
    kept : (n,) their places in the collection.
    groups, controls : (n,) codes; `names` are the groups that have an image, readable or not.
    unit_keys : (n,) codes of the units that the user or the videos give, before copies are joined.
    control : the key behind `controls`, if any.
    unknown : how many images were left out for a missing value.
    skipped : the `unreadable` files, and what else could not be used and has no group.
    reading, remarks : how the sources were read, as settings and in sentences.
    most_searched : how many of the images a search may hold.
    can_leak : whether copies in different groups are a fault.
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
    unit_keys: np.ndarray
    unreadable: Unreadable
    reading: Reading
    remarks: tuple[str, ...]
    most_searched: int
    can_leak: bool = True

    @property
    def streamed(self) -> bool:
        """Whether its features are too many to hold, and are read a block at a time."""
        return len(self.groups) > self.most_searched

    def files(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The groups, unit keys and controls of the first `count` files; images come first."""
        lost = self.unreadable
        return (
            np.r_[self.groups, lost.groups][:count],
            np.r_[self.unit_keys, lost.unit_keys][:count],
            np.r_[self.controls, lost.controls][:count],
        )

    def take(self, rows: np.ndarray) -> "Dataset":
        """The images at these sorted places, with their features in memory as far as they fit."""
        if len(rows) == len(self.groups):
            return self
        features, views = self.features.take(rows), self.views
        arrays = features.stacks([name for name in views.arrays if name != "fingerprint"])
        annotated = views.annotated and views.annotated.take(rows)
        return replace(
            self,
            kept=self.kept[rows],
            features=features,
            views=Views(arrays, views.cues, views.own_regions, annotated),
            groups=self.groups[rows],
            controls=self.controls[rows],
            likeness=self.likeness.take(rows),
            units=self.units.take(rows),
            unit_keys=self.unit_keys[rows],
        )

    def unit_setting(self, unit: Key) -> str | None:
        """The `unit` that was asked for, as a result records it: values go by their noun."""
        return unit if isinstance(unit, str | None) else self.units.noun

    def describe_groups(self) -> tuple[Group, ...]:
        described = []
        for code, name in enumerate(self.names):
            rows = np.flatnonzero(self.groups == code)
            conversions = Counter(kind for row in rows for kind in self.features.conversions[row])
            units = len(np.unique(self.units.units[rows]))
            skipped = int(np.count_nonzero(self.unreadable.groups == code))
            described.append(Group(name, len(rows), units, skipped, dict(conversions)))
        return tuple(described)

    def notes(self) -> list[str]:
        """What a reader should know of how the images were read, the weightiest first."""
        return [*_uneven_conversions(self.describe_groups()), *self.units.notes, *self.remarks]

    def leaks(self) -> list[np.ndarray]:
        """The images of each picture that has copies in more than one group."""
        if not self.can_leak:
            return []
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
    batched: bool = False,
    sampled: bool = False,
) -> Dataset:
    """Describe the images and work out their units. Keys are checked before any image is read.

    If the images are `batched`, the batches allow for scenes and sequences, which are not joined.
    If the user has `sampled` them, all may be searched.
    """
    apart, units_named = _is_every_image(unit), named_units(collection, grouping, unit)
    named, noun = units_named.codes, units_named.key
    hints = grouping.hints() + units_named.hints()
    by_control = None if control is None else collection.grouping(control)
    controls = by_control.codes if by_control else np.zeros_like(named)
    hints += by_control.hints() if by_control else []

    known = np.flatnonzero((grouping.codes >= 0) & (named >= 0) & (controls >= 0))
    if not len(known):
        raise InputError("no image has a value for every key asked for; choose other keys")
    known = known[collection.in_order(known)]
    describer = Describer(settings, runtime.device, runtime.progress)
    features = extract([collection.items[index] for index in known], describer, runtime)
    skipped = [*sorted(collection.skipped, key=lambda skip: skip["path"]), *features.skipped]
    if not len(features):
        path, reason = skipped[0]["path"], skipped[0]["reason"]
        raise UncheckedError(f"none of the {len(skipped)} images could be read; {path}: {reason}")

    features = features.take(collection.in_order(known[features.kept], features.digests))
    kept, lost = known[features.kept], known[features.skipped_at]
    rows = np.concatenate([kept, lost])
    present, codes = np.unique(grouping.codes[rows], return_inverse=True)
    groups, lost_groups = np.split(codes, [len(kept)])
    # Numbered as they first appear, since a still image's own code is its row in the table.
    _, first, codes = np.unique(named[rows], return_index=True, return_inverse=True)
    unit_keys, lost_keys = np.split(np.argsort(np.argsort(first))[codes], [len(kept)])
    most_searched = len(known) if sampled else MOST_SEARCHED
    arrays = _stacks(features, streamed=len(features) > most_searched)
    runtime.progress("Looking for copies", 0, 1)
    likeness = find_likeness(features.items, arrays, seed, runtime)
    runtime.progress("Looking for copies", 1, 1)
    own_regions = any(item.regions is not None for item in features.items)
    names = [grouping.names[code] for code in present]
    annotated = None
    if any(item.annotations for item in features.items):
        shapes, problems = read_shapes(features.items, Cache(runtime.cache), runtime)
        hints += problems
        annotated = Annotated.of(shapes, np.asarray(arrays["size"]))
        annotated = replace(annotated, tested=annotated.worth_testing(groups, names))
    if batched and not apart:
        bursts = likeness.bursts
        units = Units(likeness.copies, bursts, join(bursts, unit_keys), 0 * groups, noun)
    else:
        units = count_units(likeness, groups, unit_keys, noun, apart)
    if collection.reading.objects:  # an image's classes share its unit, but are not its copies
        units = replace(
            units, copies=combine(units.copies, collection.grouping(CLASS_KEY).codes[kept])
        )
    return Dataset(
        settings,
        kept,
        features,
        Views(arrays, settings.cues, own_regions, annotated),
        grouping,
        names,
        groups,
        by_control.key if by_control else None,
        controls[kept],
        likeness,
        units,
        len(collection.items) - len(known),
        skipped,
        unit_keys,
        Unreadable(
            [skip["path"] for skip in features.skipped],
            [skip["reason"] for skip in features.skipped],
            lost,
            lost_groups,
            lost_keys,
            controls[lost],
        ),
        collection.reading,
        (*hints, *collection.notes),
        most_searched,
    )


def _stacks(features: Features, streamed: bool) -> dict[str, Any]:
    """The records' arrays. Of streamed ones, only the measures and thumbnails are read now."""
    first = {name: one for name, one in features.record(0).items() if not name.startswith("mask.")}
    if not streamed:
        return features.stacks(list(first))
    measures = [name for name, one in first.items() if name.startswith("cue.") and len(one) == 1]
    return features.unread(list(first)) | features.stacks([*measures, "size", "fingerprint"])


def named_units(collection: Collection, grouping: Grouping, unit: Key) -> Grouping:
    """The units that the user or the files give, before copies are joined; `key` is their noun."""
    if _is_every_image(unit):
        return Grouping(np.arange(len(collection)), [], key="image")
    if unit is None:
        codes, noun = collection.natural_units(grouping)
        return Grouping(codes, [], key=noun)
    return collection.grouping(unit)


def _is_every_image(unit: Key) -> bool:
    return isinstance(unit, str) and unit == EVERY_IMAGE


def _uneven_conversions(groups: Sequence[Group]) -> Iterator[str]:
    """Turning an image upright is left out, since it changes no pixel."""
    groups = [group for group in groups if group.images]
    gaps = []
    for kind in sorted({kind for group in groups for kind in group.conversions} - {"rotated"}):
        shares = [group.conversions.get(kind, 0) / group.images for group in groups]
        most, least = int(np.argmax(shares)), int(np.argmin(shares))
        if shares[most] - shares[least] >= _UNEVEN:
            said = (f"{shares[code]:.0%} of “{groups[code].name}”" for code in (most, least))
            gaps.append((shares[least] - shares[most], f"{kind} in {' and '.join(said)}"))
    if gaps:
        yield (
            "The groups were saved differently, so were converted differently:"
            f" {'; '.join(text for _, text in sorted(gaps)[:3])}. That alone can make a difference,"
            " or hide one."
        )
