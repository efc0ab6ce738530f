"""What a comparison says about annotated classes, beyond the test itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sidelight.collection import Collection
from sidelight.collection.annotations.objects import ALL, CLASS_KEY, objects_of
from sidelight.execution.runtime import Runtime
from sidelight.features.annotations import (
    MOST_CLASSES,
    PREFIX,
    PRESENT,
    SHARE,
    UNDEFINED,
    describe_tail,
)
from sidelight.features.dataset import Dataset, Key
from sidelight.learn.findings.finding import MOST, Finding
from sidelight.learn.scan.detectors import Tail
from sidelight.results.illustration import Located
from sidelight.store.cache import Cache

_CLASSES_NAMED = 6


def by_class(collection: Collection, keys: Sequence[Key], runtime: Runtime) -> Collection:
    """The collection of all annotated objects, if a key is their class; or else it as it is."""
    typed = [one for key in keys for one in (key if isinstance(key, list | tuple) else [key])]
    asked = any(isinstance(one, str) and one.casefold() == CLASS_KEY for one in typed)
    if not asked or CLASS_KEY in collection.columns:
        return collection
    if not any(item.annotations for item in collection.items):
        return collection
    objects = objects_of(collection, [ALL], Cache(runtime.cache), runtime)
    return replace(objects, reading=replace(collection.reading, objects=(ALL,)))


def without_echoes(findings: Sequence[Finding]) -> list[Finding]:
    """The findings, less those about a class that say only where their measure is defined.

    A group with more cars has more large cars too. Such a finding stays if it would still pass
    once each image with a car is credited with the usual chance of a large one. What was folded
    under a finding that goes is folded under the best of its class that is left, or else leads.
    """
    kept = [finding for finding in findings if not _is_echo(finding)]
    heirs: dict[Finding, Finding] = {}
    orphans = [one for one in kept if one.parent and one.parent not in kept]
    for orphan in sorted(orphans, key=lambda one: one.kind != "annotation"):
        assert orphan.parent
        heir = heirs.get(orphan.parent)
        kept[kept.index(orphan)] = adopted = replace(orphan, parent=heir)
        heirs.setdefault(orphan.parent, adopted)
    return kept


def _is_echo(finding: Finding) -> bool:
    detection = finding.detection
    if finding.kind != "annotation" or not isinstance(detection.detector, Tail):
        return False
    column, values = detection.detector.column, np.asarray(detection.view.vectors)[:, 0]
    # A count or a share that leads is the class's one finding, and is true as it stands.
    stands_alone = column == PRESENT or (column <= SHARE and finding.parent is None)
    defined = (values[:, column] != UNDEFINED) & (stands_alone | (values[:, PRESENT] > 0))
    credited = finding.difference(defined) * detection.present[defined].mean()
    slack = finding.slack if finding.design.tested else MOST
    return bool(credited > slack * finding.difference(detection.present))


def with_thresholds(patterns: Sequence[Located]) -> list[Located]:
    """The patterns, with each class's measure described by where it is cut."""

    def described(pattern: Located) -> Located:
        detector = pattern.detection.detector
        if pattern.detection.view.scale != "annotation" or not isinstance(detector, Tail):
            return pattern
        words = describe_tail(detector.view, detector.column, detector.threshold)
        return pattern._replace(summary=replace(pattern.summary, description=words))

    return list(map(described, patterns))


def class_notes(dataset: Dataset, findings: Sequence[Finding]) -> Iterator[str]:
    """Plain counts for the classes that differ most and for those with a finding."""
    annotated, groups, names = dataset.views.annotated, dataset.groups, dataset.names
    if annotated is None:
        return
    if (lacking := np.flatnonzero(annotated.unannotated(groups))).size and annotated.known.any():
        quoted = ", ".join(f"“{names[code]}”" for code in lacking[:_CLASSES_NAMED].tolist())
        yield (
            f"The annotations are not tested, as most images of {quoted} have none. To test them,"
            " leave those images out with --exclude."
        )
    elif len(annotated.tested) == MOST_CLASSES < len(annotated.shapes):
        yield f"Of {len(annotated.shapes):,} classes, only the {MOST_CLASSES} commonest are tested."
    sizes = np.bincount(groups, annotated.known)
    codes = np.flatnonzero(sizes).tolist()
    labels = annotated.tested or tuple(annotated.shapes)[:MOST_CLASSES]
    if len(codes) < 2 or not labels:
        return
    found = {finding.detection.view.name.removeprefix(PREFIX) for finding in findings}
    means = np.array(
        [
            [np.bincount(groups, values)[codes] / sizes[codes] for values in own.clip(0).T]
            for own in (annotated.measures(label)[:, [PRESENT, SHARE]] for label in labels)
        ]
    )
    area = "pixels" if annotated.mapped.any() else "frame"
    for subject, shares in zip(("annotated images", area), means.swapaxes(0, 1), strict=True):
        gaps = np.ptp(shares, axis=1)
        order = [i for i in np.argsort(-gaps, kind="stable").tolist() if gaps[i] >= 0.0005]
        shown = [i for rank, i in enumerate(order) if rank < _CLASSES_NAMED or labels[i] in found]
        if shown:
            ends = (_ends(labels[i], shares[i], [names[c] for c in codes]) for i in shown)
            yield f"Classes whose share of the {subject} differs most: {'; '.join(ends)}."


def _ends(label: str, shares: np.ndarray, names: Sequence[str]) -> str:
    """The least and the greatest of a class's shares, in the order of their groups."""
    ends = sorted([int(shares.argmin()), int(shares.argmax())])
    return f"“{label}” " + " and ".join(f"{shares[end]:.1%} in “{names[end]}”" for end in ends)
