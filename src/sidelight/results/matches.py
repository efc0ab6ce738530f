"""Where patterns occur in a dataset's images, as the matches and pictures of a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sidelight.comparison import MATCH_SCHEMA, Example, Pattern
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.cached import Features
from sidelight.features.dataset import Dataset
from sidelight.features.views import Views
from sidelight.learn.codes import turns
from sidelight.learn.scan.detector import Detector, Scale, detect
from sidelight.results.examples import ExampleRequest, example_budget, make_examples
from sidelight.store.exports import MaskOf
from sidelight.vision.regions.masks import region_mask

_LEAKS_SHOWN = 6


@dataclass(frozen=True)
class Sighting:
    """One pattern's region in each of n images.

    Attributes
    ----------
    scores, regions : (n,) its score and index.
    boxes, areas : (n, 4) and (n,) its box and area, in fractions of the frame.
    """

    detector: Detector
    scale: Scale
    scores: np.ndarray
    regions: np.ndarray
    boxes: np.ndarray
    areas: np.ndarray

    @property
    def present(self) -> np.ndarray:
        return self.scores.astype(float) > self.detector.threshold

    def ranked(self, among: np.ndarray) -> np.ndarray:
        """The images in a mask, best first."""
        rows = np.flatnonzero(among)
        return rows[np.argsort(-self.scores[rows], kind="stable")]

    def mask(self, features: Features, row: int) -> np.ndarray | None:
        """The region's mask; None for a spot or a whole image, which their boxes describe."""
        if self.scale != "region":
            return None
        return region_mask(features.record(row), int(self.regions[row]))


def look_for(
    detectors: Sequence[Detector], views: Views, runtime: Runtime
) -> tuple[list[Sighting], np.ndarray]:
    """Run the detectors; also return the (n, R) mask of the regions that any of them took."""
    sources = list(map(views.source, dict.fromkeys(detector.source for detector in detectors)))
    tasks = [([d for d in detectors if d.source == source.name], source) for source in sources]
    results = parallel_map(lambda task: detect(*task), tasks, Runtime(jobs=runtime.jobs))
    sightings = {}
    taken = np.zeros(views.arrays["areas"].shape, bool)
    for (some, source), seen in zip(tasks, results, strict=True):
        if source.scale == "region":
            taken |= seen.taken
        for detector, scores, regions in zip(some, seen.scores, seen.regions, strict=True):
            shown = np.arange(len(regions)), regions
            sightings[detector] = Sighting(
                detector, source.scale, scores, regions, source.boxes[shown], source.areas[shown]
            )
    return [sightings[detector] for detector in detectors], taken


def list_matches(
    dataset: Dataset, patterns: Sequence[Pattern], sightings: Sequence[Sighting]
) -> tuple[pl.DataFrame, MaskOf]:
    """The table of matches, and a function that gives the mask of each of its rows."""
    features, sizes = dataset.features, np.asarray(dataset.views.arrays["size"])
    images = pl.DataFrame(
        {
            "path": [item.path for item in features.items],
            "time": pl.Series([item.time for item in features.items], dtype=pl.Float64),
            "group": pl.Series(dataset.names).gather(dataset.groups),
            "width": sizes[:, 0],
            "height": sizes[:, 1],
        }
    )
    members = [sighting.ranked(sighting.present) for sighting in sightings]
    tables = [pl.DataFrame(schema=MATCH_SCHEMA)]
    for pattern, sighting, rows in zip(patterns, sightings, members, strict=True):
        x0, y0, x1, y1 = np.rint(sighting.boxes[rows] * np.tile(sizes[rows], 2)).T
        table = images[rows].with_columns(
            pattern=pl.lit(pattern.id), score=sighting.scores[rows], x0=x0, y0=y0, x1=x1, y1=y1
        )
        tables.append(table.select(MATCH_SCHEMA.names()).cast(MATCH_SCHEMA))
    starts = np.cumsum([0, *map(len, members)])

    def mask_of(row: int) -> np.ndarray | None:
        index = int(np.searchsorted(starts, row, side="right")) - 1
        return sightings[index].mask(features, members[index][row - starts[index]])

    return pl.concat(tables), mask_of


def illustrate(
    dataset: Dataset, patterns: Sequence[Pattern], sightings: Sequence[Sighting], runtime: Runtime
) -> tuple[Example, ...]:
    """Cut pictures of each pattern's members and look-alikes, and of the first leaks."""
    items, names = dataset.features.items, dataset.names
    requests = []
    for rank, (pattern, sighting) in enumerate(zip(patterns, sightings, strict=True)):
        members, lookalikes = example_budget(len(patterns), rank)
        own = _own_groups(dataset, pattern)
        inside = _typical_to_borderline(dataset, sighting, sighting.present & own, members, pattern)
        outside = _distinct(dataset, sighting.ranked(~sighting.present & ~own))[:lookalikes]
        requests += [
            ExampleRequest(
                pattern.id,
                "member" if row in inside else "lookalike",
                items[row],
                names[dataset.groups[row]],
                float(sighting.scores[row]),
                tuple(sighting.boxes[row].tolist()),
                sighting.mask(dataset.features, row),
                pattern.carrier,
            )
            for row in (*inside, *outside)
        ]
    for rows in dataset.leaks()[:_LEAKS_SHOWN]:
        shown = rows[turns(dataset.groups[rows]) == 0][:3]
        requests += [
            ExampleRequest("", "copy", items[r], names[dataset.groups[r]], 0) for r in shown
        ]
    return make_examples(requests, runtime, dataset.settings.ignore)


def typical_members(dataset: Dataset, pattern: Pattern, sighting: Sighting) -> np.ndarray:
    """The images of the pattern's own groups that have it, best first and no photo twice."""
    return _distinct(dataset, sighting.ranked(sighting.present & _own_groups(dataset, pattern)))


def _own_groups(dataset: Dataset, pattern: Pattern) -> np.ndarray:
    """Mask the images of the groups that have the pattern: all, if it is common or matched."""
    if pattern.group is None or pattern.before is not None:
        return np.ones(len(dataset.groups), bool)
    return np.isin(dataset.names, [pattern.group, *pattern.shared_with])[dataset.groups]


def _distinct(dataset: Dataset, rows: np.ndarray, enough: int = 6) -> np.ndarray:
    """One of the rows for each burst or, if that leaves too few, for each picture."""
    single = rows[turns(dataset.units.bursts[rows]) == 0]
    return single if len(single) >= enough else rows[turns(dataset.units.copies[rows]) == 0]


def _typical_to_borderline(
    dataset: Dataset, sighting: Sighting, among: np.ndarray, count: int, pattern: Pattern
) -> np.ndarray:
    """Half of `count` from the best members, and the rest spread down to the last one."""
    rows = _distinct(dataset, sighting.ranked(among))
    if pattern.group is None:
        rows = rows[np.argsort(turns(dataset.groups[rows]), kind="stable")]
    if len(rows) <= count:
        return rows
    rest = np.linspace(count // 2, len(rows) - 1, count - count // 2).astype(int)
    return rows[[*range(count // 2), *rest]]
