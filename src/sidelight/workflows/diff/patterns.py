"""Describe what was found as the patterns of a result: sized, ranked and given ids."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sidelight.comparison import Pattern
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.views import cue_of
from sidelight.learn.codes import combine, turns
from sidelight.learn.d2c2.common import Order, common_patterns
from sidelight.learn.scan import trends
from sidelight.learn.scan.detector import Detector, ball
from sidelight.learn.scan.prevalence import Census, wilson
from sidelight.learn.scan.selection import prominence
from sidelight.results.matches import Sighting, look_for
from sidelight.workflows.diff.discovery import Discovery, Found

_COMMON_PATTERNS = 6


def describe_patterns(
    dataset: Dataset, discovery: Discovery, common_order: Order, seed: int, runtime: Runtime
) -> tuple[list[Pattern], list[Sighting]]:
    """The unique patterns by the size that they surely have, then the common ones."""
    seen, taken = look_for([found.detector for found in discovery.found], dataset.views, runtime)
    unique = [_unique(dataset, *pair) for pair in zip(discovery.found, seen, strict=True)]
    order = np.argsort(
        [-_importance(*parts) for parts in zip(discovery.found, unique, seen, strict=True)],
        kind="stable",
    )
    if not discovery.testable.any():
        # With a unit or two a group, nearly everything separates them: show each group in turn.
        late = np.array([unique[i].scope == "image" or bool(unique[i].lacking_in) for i in order])
        owners = np.array([discovery.found[i].group for i in order], int)
        order = order[np.lexsort((turns(combine(owners, late)), late))]
    patterns, sightings = [unique[i] for i in order], [seen[i] for i in order]

    common, _ = look_for(_common(dataset, ~taken, common_order, seed), dataset.views, runtime)
    census = dataset.census()
    trend = "persistent" if dataset.grouping.ordered else None
    patterns += [replace(plain_pattern(dataset, census, one), trend=trend) for one in common]
    counts: Counter[str] = Counter()
    for index, pattern in enumerate(patterns):
        counts[prefix := pattern.group or "common"] += 1
        patterns[index] = replace(pattern, id=f"{prefix}-{counts[prefix]}")
    return patterns, sightings + common


def plain_pattern(dataset: Dataset, census: Census, sighting: Sighting) -> Pattern:
    """A pattern as it is counted in the dataset, belonging to no group and without an id."""
    cue = cue_of(sighting.detector.source)
    shares = census.shares(sighting.present)
    return Pattern(
        id="",
        kind="common",
        group=None,
        cue=cue.name,
        carrier=cue.carrier,
        scope=cue.scope,
        significant=False,
        p_value=None,
        prevalence=_by_name(dataset.names, shares),
        intervals=_intervals(dataset.names, *wilson(shares, census.units)),
        position=trends.position(sighting.boxes[sighting.present]),
        description=_description(dataset, sighting) if cue.scope == "image" else None,
    )


def _description(dataset: Dataset, sighting: Sighting) -> str | None:
    """What a whole-image pattern measures, in words."""
    detector, cue = sighting.detector, cue_of(sighting.detector.source)
    if not detector.point.size:
        signs = detector.space.projection[:, 0]
        measure = cue.measures[np.flatnonzero(signs)[0]]
        return measure.high if signs.sum() > 0 else measure.low
    sizes = np.asarray(dataset.views.arrays["size"])[sighting.present]
    if not len(sizes):
        return f"of one particular {cue.carrier}"
    distinct, counts = np.unique(sizes, axis=0, return_counts=True)
    width, height = distinct[counts.argmax()]
    if cue.name == "aspect":
        return f"{width / height:.2f} times as wide as high"
    return f"sized {'about ' * (len(distinct) > 1)}{width} × {height} pixels"


def _unique(dataset: Dataset, found: Found, sighting: Sighting) -> Pattern:
    """Take the optimism off the counted prevalence. The interval spans both figures' own."""
    census = dataset.census(found.counted)
    counted = census.shares(sighting.present)
    here, elsewhere = found.optimism
    tested = np.arange(len(counted)) == found.group
    # Among the other groups, luck went to those whose share could vary.
    variances = counted * (1 - counted) + 0.01
    portions = variances / np.average(variances, weights=~tested * (census.units + 1))
    shares = np.clip(counted - np.where(tested, here, elsewhere * portions), 0, 1)
    lows = wilson(np.minimum(shares, counted), census.units)[0]
    highs = wilson(np.maximum(shares, counted), census.units)[1]

    owner = int(np.where(tested, -1, shares).argmax()) if found.lacking else found.group
    cyclic = dataset.grouping.cyclic
    return replace(
        plain_pattern(dataset, census, sighting),
        kind="unique",
        group=dataset.names[owner],
        significant=found.p_value is not None,
        p_value=found.p_value,
        prevalence=_by_name(dataset.names, shares),
        intervals=_intervals(dataset.names, lows, highs),
        effect=round(found.effect, 6),
        shared_with=tuple(dataset.names[g] for g in trends.sharing(shares, lows, highs, owner)),
        lacking_in=dataset.names[found.group] if found.lacking else None,
        position=trends.position(sighting.boxes[sighting.present & (dataset.groups == owner)]),
        trend=trends.trend(shares, cyclic) if dataset.grouping.ordered else None,
    )


def _importance(found: Found, pattern: Pattern, sighting: Sighting) -> float:
    """The effect less its margin of error, discounted if the other groups have much of it too."""
    margins = np.array([(high - low) / 2 for low, high in pattern.intervals.values()])
    others = np.delete(margins, found.group)
    margin = np.hypot(margins[found.group], np.linalg.norm(others) / len(others))
    sure = max(pattern.effect - float(margin if pattern.significant else 0), pattern.effect / 10)
    sure *= np.sqrt(pattern.effect / max(*pattern.prevalence.values(), pattern.effect, 1e-9))
    rows = sighting.ranked(sighting.present)
    return sure * (
        prominence(sighting.areas[rows], sighting.boxes[rows]) if pattern.scope == "region" else 1
    )


def _common(dataset: Dataset, free: np.ndarray, order: Order, seed: int) -> list[Detector]:
    """Common patterns in the first region cue, which is the deep one by default."""
    source = next((one for one in dataset.views.searched() if one.scale == "region"), None)
    if source is None:
        return []
    common = common_patterns(
        source.vectors,
        dataset.groups,
        free,
        source.areas,
        count=_COMMON_PATTERNS,
        order=order,
        seed=seed,
    )
    return [ball(source.name, c, 1 / r) for c, r in zip(common.centres, common.radii, strict=True)]


def _by_name(names: Sequence[str], values: np.ndarray) -> dict[str, float]:
    return dict(zip(names, values.round(6).tolist(), strict=True))


def _intervals(
    names: Sequence[str], lows: np.ndarray, highs: np.ndarray
) -> dict[str, tuple[float, float]]:
    pairs = zip(lows.round(6).tolist(), highs.round(6).tolist(), strict=True)
    return dict(zip(names, pairs, strict=True))
