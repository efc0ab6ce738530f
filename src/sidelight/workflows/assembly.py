"""Put a study and its patterns together as a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sidelight.comparison import Comparison, Pattern
from sidelight.learn.scan.detector import to_arrays
from sidelight.runtime import Runtime
from sidelight.vision.cues import get_cue
from sidelight.workflows.result import Result
from sidelight.workflows.sightings import Sighting, illustrate, list_matches
from sidelight.workflows.study import Study


def assemble(
    study: Study,
    patterns: Sequence[Pattern],
    sightings: Sequence[Sighting],
    runtime: Runtime,
    *,
    settings: dict[str, Any],
    **fields: Any,
) -> Result:
    """`fields` are those of `Comparison` that the study does not give, such as the verdict."""
    matches, mask_of = list_matches(study, patterns, sightings)
    items, vision = study.features.items, study.settings
    comparison = Comparison(
        groups=study.describe_groups(),
        patterns=tuple(patterns),
        matches=matches,
        examples=illustrate(study, patterns, sightings, runtime),
        detectors={
            **to_arrays([sighting.detector for sighting in sightings]),
            "cues": np.array([get_cue(name).key for name in vision.cues]),
        },
        ordered=study.grouping.ordered,
        unit=study.units.noun,
        unknown=study.unknown,
        skipped=tuple(study.skipped),
        copies=len(items) - int(study.units.bursts.max() + 1),
        leaks=tuple(
            tuple(
                {"path": items[row].path, "group": study.names[study.groups[row]]} for row in rows
            )
            for rows in study.leaks()
        ),
        settings={
            "by": study.grouping.key,
            "control": study.control,
            **vision.to_json(),
            **settings,
        },
        **fields,
    )
    return Result(comparison, mask_of)
