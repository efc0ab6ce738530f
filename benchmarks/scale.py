"""Time and memory of a diff of very many images, with a mark on one in a thousand.

The features are not described afresh. Each image's are a blend of three real photos', and a
marked image also gets the spots that lie on the mark in one really marked photo. Everything after
the describing is the real pipeline. Run each size in a process of its own, for its peak memory.
"""

import argparse
import hashlib
import resource
import shutil
import tempfile
import time
from dataclasses import replace
from unittest import mock

import numpy as np
import polars as pl

import sidelight
from benchmarks.planting import REPORTED_POOLS, dataset_of, make_trial, on_mark, photos
from sidelight.collection import Item
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import store_of

BLEND = np.array([0.4, 0.3, 0.3], np.float32)


class Blends:
    """Stands in for describing. The first `len(marks)` images are the marked ones."""

    def __init__(self, clean, marked, marks):
        self.clean, self.marked, self.marks = clean.views.arrays, marked.views.arrays, marks
        self.features = clean.features

    def record(self, index):
        rows = np.random.default_rng(index).integers(len(self.features), size=4)
        record = {name: array[rows[0]].copy() for name, array in self.clean.items()}
        for name, array in record.items():
            if name.startswith("cue.") or name in ("spots", "embedding"):
                blend = np.tensordot(BLEND, self.clean[name][rows[:3]].astype(np.float32), 1)
                if array.dtype == np.int8:
                    blend = np.rint(blend * (127 / np.linalg.norm(blend, axis=-1, keepdims=True)))
                array[...] = blend
        for row, corner in zip(rows, [(0, 0), (0, 24), (24, 0), (24, 24)], strict=True):
            quarter = tuple(slice(start, start + 24) for start in corner)
            record["fingerprint"][quarter] = self.clean["fingerprint"][row, ::2, ::2]
        if index < len(self.marks):
            on = [on_mark(box, self.marks[index]) for box in self.marked["spot_boxes"][index]]
            for name in ("spots", "spot_boxes"):
                record[name][on] = self.marked[name][index][on]
        return self.first | record

    def extract(self, items, extractor, runtime):
        runtime.progress("Blending and saving features", 0, 1)
        self.first, count = self.features.record(0), len(items)
        digests = [hashlib.sha256(b"%d" % index).hexdigest() for index in range(count)]
        store = store_of(extractor, runtime)
        with store.saving():
            for index, digest in enumerate(digests):
                store.write(digest, self.record(index))
        runtime.progress("Reading features", 0, 1)
        return replace(
            self.features.take([0]),
            kept=np.arange(count),
            items=[Item(self.features.items[i % 1000].path, float(i)) for i in range(count)],
            digests=digests,
            conversions=[()] * count,
            _source=replace(self.features._source, store=store),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--groups", type=int, default=2)
    parser.add_argument("--marked", type=int, default=100)
    parser.add_argument("--kind", default="logo")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    runtime, count = Runtime(jobs=options.jobs), options.images

    with tempfile.TemporaryDirectory() as work:
        trial = make_trial(options.data, work, "flowers102", options.kind, 0, options.marked)
        clean = [path for pool in REPORTED_POOLS for path in photos(options.data, pool)]
        plain, marked = (dataset_of(paths, None, runtime) for paths in (clean, list(trial.boxes)))
        blends = Blends(plain, marked, [trial.boxes[item.path] for item in marked.features.items])
        groups = np.random.default_rng(0).integers(options.groups, size=count)
        groups[: options.marked] = 0
        paths = [f"{work}/{index:07}.jpg" for index in range(count)]  # in order once sorted
        shutil.copy(clean[0], paths[0])
        table = pl.DataFrame({"path": paths, "group": groups})

        starts = {}

        def note(stage, done, total):
            starts.setdefault(stage, time.process_time())

        with mock.patch("sidelight.features.dataset.extract", blends.extract):
            result = sidelight.diff(
                table, "group", name=False, jobs=options.jobs, progress=note, cache=f"{work}/cache"
            )
        note("Saving", 0, 1)
        result.save(f"{work}/result")

    print(f"{count:,} images in {options.groups} groups, {options.marked} marked")
    for stage, seconds in zip(
        starts, np.diff([*starts.values(), time.process_time()]), strict=True
    ):
        print(f"  {stage}: {seconds:.1f} s of CPU")
    print(f"  peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
    for pattern in result.leading[:3]:
        members = result.matches.filter(pl.col("pattern") == pattern.id)["time"]
        f1 = 2 * (members < options.marked).sum() / (len(members) + options.marked)
        print(f"  {pattern.id}: {len(members)} members, F1 {f1:.2f}")


if __name__ == "__main__":
    main()
