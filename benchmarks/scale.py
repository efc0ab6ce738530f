"""Time and memory of a diff of very many images, with a mark on one in a thousand.

The features are not described afresh. Each image's are a blend of three real photos', and a
marked image also gets the spots that lie on the mark in one really marked photo. Another process
writes them to a cache, at about 50 kB an image. Everything after the describing is the real
pipeline, but that there are no pixels to cut pictures from or to seek a template in.
"""

import argparse
import hashlib
import multiprocessing
import resource
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import sidelight
from benchmarks.planting import REPORTED_POOLS, dataset_of, make_trial, on_mark, photos
from sidelight.execution.runtime import Runtime
from sidelight.features.cached import Features, RecordSource
from sidelight.features.extraction import store_of
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

BLEND = np.array([0.4, 0.3, 0.3], np.float32)
EVERY = 1000
REALLY_MARKED = 200


def digest_of(index):
    return hashlib.sha256(b"%d" % index).hexdigest()


class Blends:
    """Stands in for describing."""

    def __init__(self, options, work):
        runtime = Runtime(jobs=options.jobs)
        trial = make_trial(options.data, work, "flowers102", options.kind, 0, REALLY_MARKED)
        clean = [path for pool in REPORTED_POOLS for path in photos(options.data, pool)]
        plain, marked = (dataset_of(paths, None, runtime) for paths in (clean, list(trial.boxes)))
        self.records, self.marked = list(plain.features.records()), marked.views.arrays
        self.marks = [trial.boxes[item.path] for item in marked.features.items]
        self.vectors = {
            name: array.astype(np.float32)
            for name, array in plain.views.arrays.items()
            if name.startswith("cue.") or name in ("spots", "embedding")
        }

    def record(self, index):
        rows = np.random.default_rng(index).integers(len(self.records), size=4)
        record = dict(self.records[rows[0]])
        for name, vectors in self.vectors.items():
            blend = (BLEND @ vectors[rows[:3]].reshape(3, -1)).reshape(vectors.shape[1:])
            if record[name].dtype == np.int8:
                lengths = np.sqrt(np.einsum("rd,rd->r", blend, blend))
                blend = np.rint(blend * (127 / lengths[:, None]))
            record[name] = blend.astype(record[name].dtype)
        quarters = [self.records[row]["fingerprint"][::2, ::2] for row in rows]
        record["fingerprint"] = np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])])
        if index % EVERY == 0:
            own, record["spot_boxes"] = (
                index // EVERY % len(self.marks),
                record["spot_boxes"].copy(),
            )
            on = [on_mark(box, self.marks[own]) for box in self.marked["spot_boxes"][own]]
            for name in ("spots", "spot_boxes"):
                record[name][on] = self.marked[name][own][on]
        return record


def fill(options, work):
    """Write the features that the cache in `work` lacks."""
    store = store_of(Describer(VisionSettings()), Runtime(cache=f"{work}/cache"))
    held = store.conversions(list(map(digest_of, range(options.images))))
    if wanted := [index for index, one in enumerate(held) if one is None]:
        blends = Blends(options, work)
        with store.saving():
            for index in wanted:
                store.write(digest_of(index), blends.record(index))


def extract(items, extractor, runtime):
    runtime.progress("Reading features", 0, 1)
    digests = [digest_of(int(Path(item.path).stem)) for item in items]
    items = [replace(one, digest=d, fault=None) for one, d in zip(items, digests, strict=True)]
    source, rows = RecordSource(extractor, extractor.size, store_of(extractor, runtime)), len(items)
    return Features(np.arange(rows), items, digests, [()] * rows, [], np.arange(0), 0, source)


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def measure(options, work):
    groups = np.random.default_rng(0).integers(options.groups, size=options.images)
    groups[::EVERY] = 0
    names = pl.int_range(options.images, eager=True).cast(pl.String).str.zfill(7)
    table = pl.DataFrame({"path": f"{work}/" + names + ".jpg", "group": groups})
    shutil.copy(photos(options.data, REPORTED_POOLS[0])[0], table["path"][0])
    starts = {}

    def note(stage, done=0, total=1):
        if stage not in starts:
            starts[stage] = time.process_time(), peak()

    note("Listing")
    with mock.patch("sidelight.features.dataset.extract", extract):
        result = sidelight.diff(
            table, "group", name=False, jobs=options.jobs, progress=note, cache=f"{work}/cache"
        )
    note("Saving")
    result.save(f"{work}/result", force=True)
    note("")

    print(f"{options.images:,} images in {options.groups} groups")
    for (stage, (start, _)), (end, held) in zip(
        starts.items(), list(starts.values())[1:], strict=False
    ):
        print(f"  {stage}: {end - start:.1f} s of CPU; peak so far {held:.2f} GB")
    print(f"  in all: {starts[''][0] - starts['Listing'][0]:.0f} s of CPU")
    for pattern in result.leading[:3]:
        paths = result.matches.filter(pattern=pattern.id)["path"]
        hits = (paths.str.extract(r"(\d+)\.jpg$").cast(int) % EVERY == 0).sum()
        f1 = 2 * hits / (len(paths) + len(groups[::EVERY]))
        print(f"  {pattern.id}: {len(paths)} members, F1 {f1:.2f}, p {pattern.p_value}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--groups", type=int, default=2)
    parser.add_argument("--kind", default="logo")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--work", help="a folder that keeps the features for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = options.work or temporary
        filling = multiprocessing.get_context("spawn").Process(target=fill, args=(options, work))
        filling.start()
        filling.join()
        if filling.exitcode:
            raise SystemExit(filling.exitcode)
        measure(options, work)


if __name__ == "__main__":
    main()
