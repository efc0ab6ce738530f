"""Running a classifier over a collection, and setting out the answers as tables."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from sidelight.collection import Collection, Grouping
from sidelight.collection.files import printable
from sidelight.exceptions import InputError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import Features
from sidelight.workflows.classify.classifier import Images

_BATCH = 64
_NAMES_SHOWN = 5


def some_names(names: list[str]) -> str:
    """A few of the names, for a message."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more


def labelled_only(
    collection: Collection, classes: Grouping, groups: Grouping | None = None
) -> tuple[np.ndarray, list[Any]]:
    """The indices of the items that have a label or a group, and all that is skipped so far."""
    used = (classes.codes >= 0) | (groups is not None and groups.codes >= 0)
    reason = f"it has no value for {classes.key!r}"
    unlabelled = [
        {"path": collection.items[row].path, "reason": reason} for row in np.flatnonzero(~used)
    ]
    return np.flatnonzero(used), collection.skipped + unlabelled


def require_readable(images: Images) -> Features:
    features = images.features
    if not len(features):
        example = "; for example, {path}: {reason}"
        raise InputError(
            "no image could be read" + "".join(example.format(**s) for s in features.skipped[:1])
        )
    return features


def in_batches(
    function: Callable[[Any], np.ndarray], images: Images, stage: str, runtime: Runtime
) -> np.ndarray:
    """Apply a function to a few images at a time, on threads, and stack the rows that it gives."""
    count = len(require_readable(images))
    batches = (np.arange(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH))
    local = replace(runtime, cluster=None)
    parts = []
    for part in parallel_map(lambda rows: function(images.take(rows)), batches, local):
        parts.append(part)
        runtime.progress(stage, min(len(parts) * _BATCH, count), count)
    return np.concatenate(parts)


def image_table(collection: Collection, features: Features, values: pl.DataFrame) -> pl.DataFrame:
    """A row for every item, in order: path, time, the kept items' ``values``, and "skipped".

    An unreadable item keeps its row, with nulls and the reason, so rows line up with the input.
    """
    reasons = dict(zip(features.skipped_at.tolist(), features.skipped, strict=True))
    skips = [reasons.get(row) for row in range(len(collection))] + collection.skipped
    extra = [None] * len(collection.skipped)
    paths = [item.path for item in collection.items] + [skip["path"] for skip in collection.skipped]
    row_of = dict(zip(features.kept.tolist(), range(len(features)), strict=True))
    rows = pl.Series([row_of.get(row) for row in range(len(paths))], dtype=pl.UInt32)
    return values.select(
        pl.Series("path", [printable(path) for path in paths], pl.String),
        pl.Series("time", [item.time for item in collection.items] + extra, pl.Float64),
        pl.all().gather(rows),
        pl.Series("skipped", [skip and printable(skip["reason"]) for skip in skips], pl.String),
    )
