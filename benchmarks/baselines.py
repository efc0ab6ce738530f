"""The fewest marked photos, of 500 against 500, at which each method finds a mark.

A method that points at regions has found it if its top finding is significant and at least half
of that finding's members in the marked group are on the mark. MMD only has to reject at 5%. Each
count is found by bisection, on the same photos for every method.
"""

import argparse
import tempfile
from bisect import bisect_left
from functools import cache

import numpy as np
import polars as pl
from scipy.stats import hypergeom

import sidelight
from benchmarks.marks import LOCAL
from benchmarks.planting import GROUP, REPORTED_POOLS, make_trial
from benchmarks.subjects import mmd_rejects
from sidelight.collection import Item, read_picture
from sidelight.learn.kmeans import kmeans, nearest
from sidelight.vision.backbone import load_backbone

COUNTS = [10, 13, 16, 20, 25, 35, 50, 75, 100, 150, 250]
WORDS = 1000


@cache
def backbone():
    return load_backbone(None)


@cache
def embed(path):
    whole, patches = backbone().embed(read_picture(Item(path), 640).pixels, 256)
    unit = patches / np.linalg.norm(patches, axis=2, keepdims=True)
    return whole, unit.astype(np.float16)


def mmd(trial, jobs):
    return mmd_rejects(
        [embed(path)[0] for path in trial.table["path"]], np.arange(2 * GROUP) < GROUP
    )


def patch_words(trial, jobs):
    """K-means words over all patches, Fisher's exact test for each, and Bonferroni."""
    paths = trial.table["path"].to_list()
    grids = [embed(path)[1] for path in paths]
    patches = np.concatenate([grid.reshape(-1, grid.shape[2]) for grid in grids])
    owners = np.repeat(np.arange(len(grids)), [grid[..., 0].size for grid in grids])
    words, distances = nearest(
        patches, kmeans(patches, WORDS, iterations=10, points_per_centre=100)
    )
    present = np.zeros((len(grids), WORDS), bool)
    present[owners, words] = True
    p_values = hypergeom.sf(present[:GROUP].sum(axis=0) - 1, 2 * GROUP, GROUP, present.sum(axis=0))
    best, members, boxes = p_values.argmin(), [], []
    for image in np.flatnonzero(present[:GROUP, best]):
        rows, columns = grids[image].shape[:2]
        own = owners == image
        y, x = divmod(np.where(words[own] == best, distances[own], np.inf).argmin(), columns)
        members.append(paths[image])
        boxes.append(np.array([x, y, x + 1, y + 1]) / [columns, rows, columns, rows])
    return 2 * WORDS * p_values[best] <= 0.05 and 2 * trial.hits(members, boxes) >= len(members)


def by_diff(method):
    def finds(trial, jobs):
        result = sidelight.diff(trial.table, "group", method=method, name=False, jobs=jobs)
        if not result.findings:
            return False
        paths, boxes = trial.members(result, result.findings[0], pl.col("group") == "marked")
        return len(paths) > 0 and 2 * trial.hits(paths, boxes) >= len(paths)

    return finds


METHODS = {
    "Sidelight": by_diff("scan"),
    "Patch words": patch_words,
    "D2C2": by_diff("d2c2"),
    "MMD": mmd,
}


def fewest(finds, data, work, pool, kind, jobs):
    def found(count):
        return bool(finds(make_trial(data, work, pool, kind, 0, count), jobs))

    return [*COUNTS, np.inf][bisect_left(COUNTS, True, key=found)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--kinds", nargs="+", default=list(LOCAL))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    print(f"| Mark | Photos | {' | '.join(METHODS)} |\n" + "|---" * (2 + len(METHODS)) + "|")
    ratios = []
    for kind in options.kinds:
        pool = REPORTED_POOLS[list(LOCAL).index(kind) % len(REPORTED_POOLS)]
        with tempfile.TemporaryDirectory() as work:
            ours, *others = counts = [
                fewest(finds, options.data, work, pool, kind, options.jobs)
                for finds in METHODS.values()
            ]
        embed.cache_clear()
        ratios.append(min(ours, GROUP) / min(*others, GROUP))
        cells = [f"over {COUNTS[-1]}" if count == np.inf else str(count) for count in counts]
        print(f"| {kind.replace('_', ' ')} | `{pool}` | {' | '.join(cells)} |", flush=True)
    print(f"\nSidelight needs {np.mean(ratios):.2f} of the best baseline's count, on average.")


if __name__ == "__main__":
    main()
