"""Does `diff --batch` pass ordinary batches, and catch a new mark or blur on 20 of 100 photos?

A stream is cut into batches of 100 that really differ: photos in the order of their dates, frames
in the order of their drives, or draws whose mix of classes changes. Six batches are the reference
and another is new. The gate without --batch is run beside it on the ordinary batches.
"""

import argparse
import tempfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl

import sidelight
from benchmarks.tasks import by_class, marked

SIZE, REFERENCE = 100, 6
DEVELOPMENT = (
    ["camvid", "yosemite", "corel1000", "birds-train"],
    ["logo", "blur", "watermark", "blur"],
)
REPORTED = (
    ["caltech", "amazon", "flowers102"],
    ["caption", "blur", "ruler", "blur", "barcode"],
)


def batches_of(data, name, number, rng):
    """Seven batches, of which the last is the new one."""
    root = Path(data).absolute() / name
    if name == "yosemite":
        paths = [str(root / path) for path in pl.read_csv(root / "photos.csv").sort("date")["path"]]
    elif name == "camvid":
        files = (path for split in ("train", "val", "test") for path in (root / split).iterdir())
        paths = list(map(str, sorted(files, key=lambda path: path.name)))
    else:  # each batch favours classes of its own
        photos = by_class(data, name, most=100)
        kinds = np.array([i for i, kind in enumerate(photos) for _ in photos[kind]])
        left, paths = np.array([path for kind in photos for path in photos[kind]]), []
        for _ in range(REFERENCE + 1):
            odds = rng.dirichlet(np.full(len(photos), 2.0))[kinds]
            drawn = rng.choice(len(left), min(SIZE, len(left)), replace=False, p=odds / odds.sum())
            paths += left[drawn].tolist()
            left, kinds = np.delete(left, drawn), np.delete(kinds, drawn)
    batches = [paths[start : start + SIZE] for start in range(0, len(paths) - SIZE // 2, SIZE)]
    return [batches[(number + step) % len(batches)] for step in range(-REFERENCE, 1)]


def sources(batches):
    rows = [(path, f"week {week}") for week, paths in enumerate(batches, 1) for path in paths]
    table, new = pl.DataFrame(rows, ["path", "week"], orient="row"), len(batches[-1])
    return {"earlier": table[:-new], "new": table[-new:]}


def trial(data, name, number, kind, work):
    """The sources of an ordinary trial, and of the same with a change in 20% of the new batch."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), number])
    *earlier, new = batches_of(data, name, number, rng)
    changed = marked(new, rng.permutation(len(new)) < len(new) / 5, kind, number, rng, work)
    return sources([*earlier, new]), sources([*earlier, changed.tolist()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--trials", type=int, default=14, help="ordinary batches of each stream")
    parser.add_argument("--changed", type=int, default=6, help="how many are also changed")
    parser.add_argument("--streams", nargs="+")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    streams, kinds = DEVELOPMENT if options.development else REPORTED

    def fails(source, batch):
        return sidelight.diff(source, batch=batch, name=False, jobs=options.jobs).differs()

    print(
        "| Stream | Ordinary fail | Without --batch | Marks caught | Blur caught |\n"
        + "|---" * 5
        + "|"
    )
    for index, name in enumerate(options.streams or streams):
        counts = {"ordinary": [], "plain": [], "mark": [], "blur": []}
        for number in range(
            min(options.trials, REFERENCE + 1) if name == "camvid" else options.trials
        ):
            kind = kinds[(number + index) % len(kinds)]
            with tempfile.TemporaryDirectory() as work:
                ordinary, changed = trial(options.data, name, number, kind, Path(work))
                counts["ordinary"].append(fails(ordinary, "week"))
                if number < options.changed:
                    counts["blur" if kind == "blur" else "mark"].append(fails(changed, "week"))
                if number < 3:
                    counts["plain"].append(fails(ordinary, None))
        cells = (f"{sum(some)}/{len(some)}" for some in counts.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
