"""Trials with a known answer: 500 photos against 500, with a mark planted in some of the first."""

import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.marks import WHOLE, plant
from sidelight.collection import read_collection
from sidelight.features.dataset import prepare
from sidelight.vision.settings import VisionSettings

POOLS = {
    "yosemite": "yosemite",
    "corel1000": "corel1000",
    "flowers-train": "flowers102/train",
    "birds-train": "birds200/train",
    "flowers102": "flowers102/test",
    "caltech": "office_caltech/caltech",
    "birds200": "birds200/test",
}
DEVELOPMENT_POOLS = ["yosemite", "corel1000", "flowers-train", "birds-train"]
REPORTED_POOLS = ["flowers102", "caltech", "birds200"]
DEVELOPMENT_MARKS = ["logo", "watermark", "date_stamp", "scratch"]
GROUP = 500


@cache
def photos(data, pool):
    """The same 1,000 photos of a pool every time, so that their features are computed once."""
    paths = sorted(map(str, (Path(data).absolute() / POOLS[pool]).glob("*/*.jpg")))
    return [paths[index] for index in np.random.default_rng(0).permutation(len(paths))[: 2 * GROUP]]


@dataclass(frozen=True)
class Trial:
    """`table` has a path and a group for each photo, and `boxes` the mark of each marked path."""

    kind: str
    table: pl.DataFrame
    boxes: dict

    def hits(self, paths, boxes):
        """How many members of a finding are on the mark, given their boxes as fractions."""
        return sum(
            path in self.boxes and (self.kind in WHOLE or on_mark(box, self.boxes[path]))
            for path, box in zip(paths, boxes, strict=True)
        )

    def members(self, result, pattern, *conditions):
        """The paths of a pattern's members, and their boxes as fractions."""
        rows = result.matches.filter(pl.col("pattern") == pattern.id, *conditions)
        sizes = np.tile(rows.select("width", "height").to_numpy(), 2)
        return rows["path"].to_list(), rows.select("x0", "y0", "x1", "y1").to_numpy() / sizes

    def f1(self, result, pattern):
        """The F1 of a pattern, whose members in any group count."""
        paths, boxes = self.members(result, pattern)
        return 2 * self.hits(paths, boxes) / (len(paths) + len(self.boxes))

    def top_f1(self, result):
        return self.f1(result, result.findings[0]) if result.findings else 0.0


def on_mark(box, mark):
    """Whether they share a quarter of the smaller one, and the box is not just a large region."""
    overlap = np.prod(np.clip(np.minimum(box[2:], mark[2:]) - np.maximum(box[:2], mark[:2]), 0, 1))
    area, marked = (np.prod(np.subtract(one[2:], one[:2])) for one in (box, mark))
    return bool(overlap >= 0.25 * min(area, marked) and area <= max(0.08, 3 * marked))


def make_trial(data, work, pool, kind, number, marked, others=0, size=GROUP):
    """Split a pool at random and mark photos of the group "marked", saving them under `work`.

    The first photos marked are the same whatever `marked` is. They are saved without loss, so the
    mark is all that sets them apart. So many `others` of the group "clean" get it too.
    """
    seed = [zlib.crc32(f"{pool} {kind}".encode()), number]
    paths = list(np.random.default_rng(seed).permutation(photos(data, pool)))[: 2 * size]
    folder = Path(work) / f"{pool}-{kind}-{number}"
    folder.mkdir(parents=True, exist_ok=True)
    boxes = {}
    for index in [*range(marked), *range(size, size + others)]:
        with Image.open(paths[index]) as photo:
            changed, box = plant(kind, photo, number, np.random.default_rng([*seed, index + 1]))
        paths[index] = str(folder / f"{index}.png")
        changed.save(paths[index], compress_level=1)
        boxes[paths[index]] = box
    table = pl.DataFrame({"path": map(str, paths), "group": ["marked"] * size + ["clean"] * size})
    return Trial(kind, table, boxes)


def dataset_of(paths, cues, runtime):
    """The features and units of some photos, all in one group."""
    collection = read_collection(pl.DataFrame({"path": paths, "group": "all"}))
    return prepare(collection, collection.grouping("group"), VisionSettings.parse(cues), runtime)
