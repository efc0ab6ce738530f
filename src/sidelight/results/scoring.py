"""Scoring a source with one stored pattern."""

import os
from typing import Any

import numpy as np
import polars as pl

from sidelight.collection import Globs, Grouping, Reading
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import prepare
from sidelight.features.extraction import open_collection
from sidelight.features.locating import locate
from sidelight.results.matches import file_table, region_table
from sidelight.results.pattern import Recipe


def score_source(
    recipe: Recipe,
    source: Any,
    backbone: str | os.PathLike[str] | None,
    exclude: Globs,
    path: str | None,
    runtime: Runtime,
) -> pl.DataFrame:
    """See `Pattern.score`."""
    vision = recipe.vision(backbone)
    collection = open_collection(source, runtime, Reading.from_json(recipe.settings, exclude, path))
    everything = Grouping(np.zeros(len(collection), np.intp), ["all"])
    dataset = prepare(collection, everything, vision, runtime)
    (detection,) = locate(recipe.detectors(), dataset, runtime)
    files = file_table(dataset)
    rows = np.arange(len(detection.scores))
    table = region_table(files, detection, rows).with_columns(present=detection.present)
    table = pl.concat([table, files[len(rows) :]], how="diagonal")
    places = np.r_[dataset.kept, dataset.unreadable.places]
    columns = ["path", "time", "score", "present", "x0", "y0", "x1", "y1", "width", "height"]
    return table[np.argsort(places)].select(columns)
