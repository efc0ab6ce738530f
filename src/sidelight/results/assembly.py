"""Put a dataset and its patterns together as a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sidelight.comparison import Comparison, Pattern
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.learn.scan.detector import to_arrays
from sidelight.results.matches import Sighting, illustrate, list_matches
from sidelight.results.result import Result
from sidelight.vision.cues import get_cue


def assemble(
    dataset: Dataset,
    patterns: Sequence[Pattern],
    sightings: Sequence[Sighting],
    runtime: Runtime,
    *,
    settings: dict[str, Any],
    notes: Sequence[str] = (),
    **fields: Any,
) -> Result:
    """`fields` are those of `Comparison` that the dataset does not give, such as the verdict."""
    matches, mask_of = list_matches(dataset, patterns, sightings)
    items, vision = dataset.features.items, dataset.settings
    comparison = Comparison(
        groups=dataset.describe_groups(),
        patterns=tuple(_for_every_group(pattern, dataset.names) for pattern in patterns),
        matches=matches,
        examples=illustrate(dataset, patterns, sightings, runtime),
        detectors={
            **to_arrays([sighting.detector for sighting in sightings]),
            "cues": np.array([get_cue(name).key for name in vision.cues]),
        },
        ordered=dataset.grouping.ordered,
        unit=dataset.units.noun,
        unknown=dataset.unknown,
        skipped=tuple(dataset.skipped),
        copies=len(items) - int(dataset.units.bursts.max() + 1),
        leaks=tuple(
            tuple(
                {"path": items[row].path, "group": dataset.names[dataset.groups[row]]}
                for row in rows
            )
            for rows in dataset.leaks()
        ),
        notes=(*dataset.notes(), *notes),
        settings={
            "by": dataset.grouping.key,
            "control": dataset.control,
            **vision.to_json(),
            **dataset.reading.to_json(),
            **settings,
        },
        **fields,
    )
    return Result(comparison, mask_of)


def _for_every_group(pattern: Pattern, names: Sequence[str]) -> Pattern:
    """In a group with no readable image, no match is seen and any prevalence is possible."""
    return replace(
        pattern,
        prevalence={name: pattern.prevalence.get(name, 0.0) for name in names},
        intervals={name: pattern.intervals.get(name, (0.0, 1.0)) for name in names},
    )
