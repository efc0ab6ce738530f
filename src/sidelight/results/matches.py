"""Where patterns occur in a dataset, as the tables of a result."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sidelight.comparison import MATCH_SCHEMA
from sidelight.features.cached import Features
from sidelight.features.dataset import Dataset
from sidelight.learn.codes import partition, turns
from sidelight.learn.scan.detectors import Detection
from sidelight.results.masks import mask_table
from sidelight.vision.regions.masks import MASK_ARRAYS

MOST_MASKED = 100_000
"""An image's masks take about 3 kB, so those of a million would dwarf the rest of a result."""


def file_table(dataset: Dataset) -> pl.DataFrame:
    """A row for each image and then each unreadable file: path, time, group, unit and size."""
    items, lost = dataset.features.items, [None] * len(dataset.unreadable)
    width, height = np.asarray(dataset.views.arrays["size"]).T.tolist()
    columns = {
        "path": [item.path for item in items] + dataset.unreadable.paths,
        "time": [item.time for item in items] + lost,
        "group": pl.Series(dataset.names).gather(np.r_[dataset.groups, dataset.unreadable.groups]),
        "unit": dataset.units.units.tolist() + lost,
        "width": width + lost,
        "height": height + lost,
    }
    return pl.DataFrame(columns, schema_overrides={"time": pl.Float64})


def region_table(files: pl.DataFrame, detection: Detection, rows: np.ndarray) -> pl.DataFrame:
    """Some rows of a `file_table`, each with its score and its region's box in pixels."""
    sides = zip(
        ("x0", "y0", "x1", "y1"), detection.boxes[rows].T, ["width", "height"] * 2, strict=True
    )
    return files[rows].with_columns(
        *(
            (pl.col(side) * pl.Series(edge)).round().cast(pl.Int64).alias(name)
            for name, edge, side in sides
        ),
        score=pl.Series(detection.scores[rows], dtype=pl.Float64),
    )


def match_table(files: pl.DataFrame, detections: dict[str, Detection]) -> pl.DataFrame:
    """The members of each pattern, by its id, from typical to borderline; see `MATCH_SCHEMA`."""
    tables = [pl.DataFrame(schema=MATCH_SCHEMA)]
    for id, detection in detections.items():
        table = region_table(files, detection, detection.ranked(detection.present))
        tables.append(table.with_columns(pattern=pl.lit(id)).select(MATCH_SCHEMA.names()))
    return pl.concat(tables)


def score_table(files: pl.DataFrame, detections: dict[str, Detection]) -> pl.DataFrame:
    """Every file's path, time, group and unit, and a column of scores for each pattern."""
    return files.drop("width", "height").with_columns(
        pl.Series(id, one.every_score).extend_constant(None, len(files) - len(one.scores))
        for id, one in detections.items()
    )


def masks_of(features: Features, detections: Sequence[Detection]) -> pl.DataFrame:
    """The masks of the rows of `match_table` that are regions, and not spots or whole images.

    They are kept for at most `MOST_MASKED` images: those that come earliest in any list.
    """
    lists, start = [np.empty((0, 4), int)], 0
    for detection in detections:
        images = detection.ranked(detection.present)
        if detection.view.scale == "region":
            ranks = np.arange(min(len(images), MOST_MASKED))
            lists.append(
                np.c_[images[ranks], start + ranks, detection.regions[images[ranks]], ranks]
            )
        start += len(images)
    table = np.vstack(lists)
    table = table[np.argsort(table[:, 3], kind="stable")]
    masked = table[turns(table[:, 0]) == 0, 0][:MOST_MASKED]
    table = table[np.isin(table[:, 0], masked)]
    table = table[np.argsort(table[:, 1])]
    records = features.take(np.sort(masked)).records(MASK_ARRAYS)
    return mask_table(zip(records, (table[s, 1:3] for s in partition(table[:, 0])), strict=True))
