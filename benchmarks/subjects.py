"""Is a subject in 20 (or 40) of 100 photos, against none of 100, found and listed? Beside MMD.

The other photos are of the same set's other classes. Settings are chosen with --development, which
uses other sets and classes.
"""

import argparse
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics.pairwise import euclidean_distances

import sidelight
from benchmarks.planting import dataset_of
from sidelight.execution.runtime import Runtime

GROUP = 100
# For each set, the pattern of its files and which of its classes, in order, are used.
DEVELOPMENT = {
    "corel1000": ("corel1000/*/*", slice(None)),
    "actions": ("actions/train/*/*", slice(None)),
    "birds200": ("birds200/*/*/*", slice(0, 100, 4)),
}
REPORTED = {
    "flowers102": ("flowers102/*/*/*", slice(1, None, 4)),
    "caltech": ("office_caltech/caltech/*/*", slice(None)),
    "amazon": ("office_caltech/amazon/*/*", slice(None)),
    "birds200": ("birds200/*/*/*", slice(101, None, 4)),
    "rsscn7": ("rsscn7/*/*", slice(None)),
    "neu": ("neu/*/*", slice(None)),
    "cartoons": ("pacs/cartoon/*/*", slice(None)),
    "paintings": ("pacs/art_painting/*/*", slice(None)),
    "sketches": ("pacs/sketch/*/*", slice(None)),
}


@cache
def classes(data, pattern, start, stop, step):
    """Up to 50 photos of each class."""
    paths = {}
    for path in np.random.default_rng(0).permutation(sorted(Path(data).absolute().glob(pattern))):
        paths.setdefault(path.parent.name, []).append(str(path))
    return {name: paths[name][:50] for name in sorted(paths)[start:stop:step]}


def trials(data, sets, count, subjects):
    """The set, the subject's photos and the table of each trial."""
    for name, (pattern, some) in sets.items():
        photos = classes(data, pattern, some.start, some.stop, some.step)
        for subject in [key for key in photos if len(photos[key]) >= count][:subjects]:
            rng = np.random.default_rng(zlib.crc32(f"{name} {subject} {count}".encode()))
            others = rng.permutation([p for key in photos if key != subject for p in photos[key]])
            paths = [*photos[subject][:count], *map(str, others[: 2 * GROUP - count])]
            groups = ["with"] * GROUP + ["without"] * GROUP
            yield name, set(paths[:count]), pl.DataFrame({"path": paths, "group": groups})


def mmd_rejects(vectors, first):
    """A Gaussian kernel, the median heuristic and 999 permutations, at 5%."""
    distances = euclidean_distances(np.asarray(vectors, float), squared=True)
    kernel = np.exp(-distances / np.median(distances))
    signs = np.tile(np.where(first, 1.0, -1.0), (1000, 1))
    signs[1:] = np.random.default_rng(0).permuted(signs[1:], axis=1)
    statistics = ((signs @ kernel) * signs).sum(axis=1)
    return bool(np.mean(statistics >= statistics[0]) <= 0.05)


def f1(result, pattern, truth):
    found = set(result.matches.filter(pl.col("pattern") == pattern.id)["path"])
    return 2 * len(found & truth) / (len(found) + len(truth))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--counts", type=int, nargs="+", default=[20, 40])
    parser.add_argument("--subjects", type=int, default=10, help="the most from one set")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    sets = DEVELOPMENT if options.development else REPORTED

    print(
        "| In 100 | Set | Subjects | Sidelight | MMD | Mean F1 | One leading |\n" + "|---" * 7 + "|"
    )
    for count in options.counts:
        rows = []
        for name, truth, table in trials(options.data, sets, count, options.subjects):
            result = sidelight.diff(table, "group", name=False, jobs=options.jobs)
            dataset = dataset_of(table["path"].to_list(), None, Runtime(jobs=options.jobs))
            peer = mmd_rejects(dataset.views.arrays["embedding"], dataset.kept < GROUP)
            first = f1(result, result.findings[0], truth) if result.findings else 0.0
            rows.append(
                (name, result.verdict == "different", peer, first, len(result.leading) == 1)
            )
        for name in [*dict.fromkeys(row[0] for row in rows), "all"]:
            ours, peer, scores, single = np.array([r[1:] for r in rows if name in (r[0], "all")]).T
            print(
                f"| {count} | {name} | {len(ours)} | {ours.sum():.0f} | {peer.sum():.0f}"
                f" | {scores.mean():.2f} | {single.sum():.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
