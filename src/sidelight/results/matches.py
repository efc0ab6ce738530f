"""Where patterns occur in a dataset, as the tables of a result."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from sidelight.comparison import MATCH_SCHEMA
from sidelight.features.cached import Features
from sidelight.features.dataset import Dataset
from sidelight.learn.scan.detectors import Detection
from sidelight.results.masks import mask_table
from sidelight.vision.regions.masks import MASK_ARRAYS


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
    """The masks of the rows of `match_table` that are regions, and not spots or whole images."""
    wanted: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    start = 0
    for detection in detections:
        images = detection.ranked(detection.present).tolist()
        if detection.view.scale == "region":
            for row, image in enumerate(images, start):
                wanted[image].append((row, int(detection.regions[image])))
        start += len(images)
    images = sorted(wanted)
    records = features.take(images).records(MASK_ARRAYS)
    return mask_table(zip(records, map(wanted.get, images), strict=True))
