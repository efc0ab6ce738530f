"""How well `find` lists a thing at its own threshold, by a phrase and by one example.

The example is a further photo of the thing, with a box if it is a planted mark. Absent things are
asked for in both ways too. Settings are chosen with --development, on the sets in this file; those
of `benchmarks.held_out` are the test. DATA holds the sets that `benchmarks.names` needs.
"""

import argparse
import re
import time
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

import sidelight
from benchmarks import held_out, symbols
from benchmarks.doodles import doodle
from benchmarks.marks import plant
from benchmarks.names import files
from benchmarks.planting import photos

MARKED = 30
# A phrase, and the pattern of the classes that have the thing or the kind of mark.
CLASSES = {
    "corel1000": {
        "bus": "buses",
        "elephant": "elephants",
        "horse": "horses",
        "dinosaur": "dinosaurs",
        "flower": "flowers",
        "food": "food",
    },
    "birds-train": {"woodpecker": "woodpecker|flicker", "hummingbird": "hummingbird|violetear"},
    "flowers-train": {"sunflower": "^sunflower", "foxglove": "foxglove"},
    "caltech": {
        "backpack": "backpack",
        "bicycle": "bike",
        "calculator": "calculator",
        "headphones": "headphones",
        "mug": "mug",
        "projector": "projector",
    },
    "birds200": {"gull": "gull|kittiwake", "kingfisher": "kingfisher"},
    "flowers102": {"passion flower": "passion", "frangipani": "frangipani"},
    "rsscn7": {"car park": "Parking", "forest": "Forest", "houses": "Resident", "water": "River"},
    "pacs": {"giraffe": "giraffe", "guitar": "guitar", "dog": "dog", "house": "house"},
}
MARKS = {
    "flowers-train": {
        "logo": "logo",
        "date stamp": "date_stamp",
        "ruler": "ruler",
        "arrow": "arrow",
        "text label": "caption",
    },
    "birds-train": {
        "little square": "speck",
        "lettering": "faint_word",
        "streak": "streak",
        "checkerboard": "chequers",
        "ink blot": "blot",
    },
    "birds200": {
        "watermark": "watermark",
        "scratch": "scratch",
        "QR code": "barcode",
        "drawn circle": "pen_ring",
        "coloured dot": "sticker",
    },
    "rsscn7": {
        "cross": "cross",
        "star": "star",
        "green box": "box",
        "wavy line": "hair",
        "letter": "side_marker",
    },
    "pacs": {
        "triangle": "triangle",
        "scale bar": "scale_bar",
        "smiley face": "smiley",
        "black bar": "black_bar",
        "scribble": "scribble",
    },
}
# Of these sets, 600 images are taken.
FILES = {"rsscn7": "rsscn7/*/*", "pacs": "pacs/*/*/*"}
ABSENT = {
    "corel1000": ["guitar", "zebra", "QR code", "laptop"],
    "birds-train": ["dog", "penguin", "ruler", "bus"],
    "flowers-train": ["elephant", "cactus", "QR code", "bicycle"],
    "caltech": ["horse", "microwave", "pizza", "violin"],
    "birds200": ["cat", "flamingo", "date stamp", "train"],
    "flowers102": ["giraffe", "mushroom", "barcode", "teapot"],
    "rsscn7": ["aeroplane", "snow", "date stamp", "cat"],
    "pacs": ["bus", "ruler", "pizza", "QR code"],
}

# The things of other collections whose examples each one lacks.
FOREIGN = {
    "corel1000": ["calculator", "ruler", "QR code", "headphones"],
    "birds-train": ["bus", "mug", "arrow", "smiley face"],
    "flowers-train": ["elephant", "backpack", "QR code", "car park"],
    "caltech": ["horse", "gull", "sunflower", "ink blot"],
    "birds200": ["bicycle", "dinosaur", "ruler", "logo"],
    "flowers102": ["projector", "bus", "checkerboard", "arrow"],
    "rsscn7": ["woodpecker", "food", "mug", "date stamp"],
    "pacs": ["hummingbird", "calculator", "foxglove", "QR code"],
}
DEVELOPMENT = {
    pool: ((FILES.get(pool), 600), CLASSES[pool], MARKS.get(pool, {}), ABSENT[pool], FOREIGN[pool])
    for pool in CLASSES
}


class Query(NamedTuple):
    """`truth` are the paths that have the thing, and `like` is an example from elsewhere."""

    kind: str
    phrase: str
    truth: set
    like: str
    box: tuple | None = None


def marked(source, kind, number, target):
    """Save the photo with a mark, and give the mark's box in pixels."""
    with Image.open(source) as photo:
        rng = np.random.default_rng([zlib.crc32(kind.encode()), number])
        changed, box = (
            doodle(kind, photo, rng, symbols.MARKS)
            if kind in symbols.MARKS
            else plant(kind, photo, len(kind), rng)
        )
    changed.save(target, compress_level=1)
    return tuple(np.rint(np.multiply(box, 2 * changed.size)).astype(int).tolist())


def collections(data, work, development):
    """The name, paths and queries of each collection."""
    pools = DEVELOPMENT if development else held_out.COLLECTIONS
    work.mkdir(parents=True, exist_ok=True)
    present = {}
    for pool, ((pattern, count), subjects, marks, _, _) in pools.items():
        sources = files(data, pattern, count) if pattern else photos(data, pool)
        queries = []
        paths = list(sources)
        for index, (phrase, kind) in enumerate(marks.items()):
            rows = range(index * (MARKED + 1), (index + 1) * (MARKED + 1))
            for row in rows:
                paths[row] = str(work / f"{pool}-{kind}-{row}.png")
                box = marked(sources[row], kind, row, paths[row])
            *truth, like = (paths[row] for row in rows)
            queries.append(Query("small", phrase, set(truth), like, box))
        for phrase, classes in subjects.items():
            pairs = zip(paths, sources, strict=True)
            *truth, like = (
                p for p, source in pairs if re.search(classes, Path(source).parent.name)
            )
            queries.append(Query("subject", phrase, set(truth), like))
        examples = {query.like for query in queries}
        present[pool] = [path for path in paths if path not in examples], queries
    things = {query.phrase: query for _, queries in present.values() for query in queries}
    for pool, (paths, queries) in present.items():
        absent = [
            Query("absent", phrase, set(), things[thing].like, things[thing].box)
            for phrase, thing in zip(*pools[pool][3:], strict=True)
        ]
        yield pool, paths, [q._replace(truth=q.truth & set(paths)) for q in queries] + absent


def outcome(result, truth):
    """The F1 of a result's list or, if the thing is absent, its length."""
    found = set(result.matches["path"])
    return 2 * len(found & truth) / (len(found) + len(truth)) if truth else len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("work", type=Path, help="a folder for the marked photos")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()

    print(
        "| Set | Kind | Thing | By phrase | By example | s, CPU s | s, CPU s |\n" + "|---" * 7 + "|"
    )
    rows = []
    for pool, paths, queries in collections(options.data, options.work, options.development):
        table = pl.DataFrame({"path": paths})
        for query in queries:
            scores, times = [], []
            for asked in ({"text": query.phrase}, {"like": query.like, "box": query.box}):
                wall, cpu = time.perf_counter(), time.process_time()
                scores.append(
                    outcome(sidelight.find(table, **asked, jobs=options.jobs), query.truth)
                )
                times.append(f"{time.perf_counter() - wall:.1f}, {time.process_time() - cpu:.1f}")
            rows.append((query.kind, *scores))
            cells = [pool, query.kind, query.phrase, *(f"{s:.3g}" for s in scores), *times]
            print(f"| {' | '.join(cells)} |", flush=True)
    for kinds in (["subject"], ["small"], ["subject", "small"], ["absent"]):
        phrase, example = np.mean([row[1:] for row in rows if row[0] in kinds], axis=0)
        print(f"Mean, {' and '.join(kinds)}: {phrase:.2f} by phrase, {example:.2f} by example")


if __name__ == "__main__":
    main()
