"""Put a dataset and its patterns together as a result."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from sidelight.comparison import Comparison
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.results.detector_arrays import to_arrays
from sidelight.results.illustration import Located, illustrate
from sidelight.results.masks import Masks
from sidelight.results.matches import file_table, masks_of, match_table, score_table
from sidelight.results.result import Result
from sidelight.vision.cues import get_cue


def assemble(
    dataset: Dataset,
    patterns: Sequence[Located],
    runtime: Runtime,
    *,
    settings: dict[str, Any],
    notes: Sequence[str] = (),
    labels: Sequence[str] | None = None,
    **fields: Any,
) -> Result:
    """`fields` are those of `Comparison` that the dataset does not give, such as the verdict.

    `labels` are the files' classes, where those are not the groups.
    """
    items, vision, files = dataset.features.items, dataset.settings, file_table(dataset)
    if labels:
        files = files.with_columns(label=pl.Series(labels))
    detections = {pattern.summary.id: pattern.detection for pattern in patterns}
    comparison = Comparison(
        groups=dataset.describe_groups(),
        patterns=tuple(pattern.summary for pattern in patterns),
        matches=match_table(files, detections),
        scores=score_table(files, detections),
        examples=illustrate(dataset, patterns, runtime),
        detectors={
            **to_arrays([detection.detector for detection in detections.values()]),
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
    masks = Masks(partial(masks_of, dataset.features, list(detections.values())))
    return Result(comparison, masks, items)
