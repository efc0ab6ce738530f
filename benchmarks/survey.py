"""Does `survey` rank the keys that matter first, notice a small mark, and call chance chance?

python -m benchmarks.survey DATA [--trials 100]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import sidelight
from benchmarks.marks import plant

MARKED = 30


def photos(data):
    table = pl.read_csv(data / "yosemite" / "photos.csv")
    return table.with_columns(path=f"{(data / 'yosemite').resolve()}/" + pl.col("path"))


def ranking(table, jobs):
    """Add a random column, and a random one in whose first half a few photos get a logo."""
    rng = np.random.default_rng(0)
    random, batch = rng.choice(["a", "b"], (2, len(table)))
    paths = table["path"].to_list()
    with tempfile.TemporaryDirectory() as folder:
        for row in np.flatnonzero(batch == "a")[:MARKED]:
            marked = plant("logo", Image.open(paths[row]), 0, rng)[0]
            paths[row] = str(Path(folder, f"{row}.png"))
            marked.save(paths[row])
        for title, frame, keys in (
            ("As it is, with a random column", table.with_columns(random=random), None),
            (
                f"With a logo on {MARKED} photos of batch a",
                table.with_columns(path=pl.Series(paths), random=random, batch=batch),
                ["season", "random", "batch"],
            ),
        ):
            start = time.perf_counter()
            result = sidelight.survey(frame, keys, jobs=jobs)
            print(f"\n{title} ({time.perf_counter() - start:.1f} s):\n\n{result}")


def false_alarms(table, trials, jobs):
    """Survey 120 photos by five random keys, of two to five values and unequal sizes."""
    related = tangled = 0
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        shares = [[1, 1], [4, 1], [1, 1, 1], [4, 2, 1, 1], [1] * 5]
        columns = {
            f"key{number}": rng.choice(len(share), 120, p=np.divide(share, sum(share)))
            for number, share in enumerate(shares)
        }
        frame = table.sample(120, seed=trial).with_columns(**columns)
        result = sidelight.survey(frame, list(columns), seed=trial, jobs=jobs)
        related += any(key.significant for key in result.keys)
        tangled += bool(result.tangles)
    print(f"\nOf {trials} surveys by random keys, {related} call one related, {tangled} a tangle.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    table = photos(options.data)
    ranking(table, options.jobs)
    false_alarms(table, options.trials, options.jobs)


if __name__ == "__main__":
    main()
