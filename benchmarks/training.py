"""Time and memory of one whole ``sidelight train`` on many small images, from an empty cache.

    python -m benchmarks.training DATA --images 100000 --cues colour-names --jobs 1

The images are random crops of flowers102's test and val photos, at 64 x 64 pixels, each in its
photo's class. Other options go to ``train``. The model is then scored on a crop of each of the
remaining photos, only to show that it has learnt something.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

import sidelight
from sidelight.cli.app import app

SIDE = 64


def write_crops(photos: list[Path], count: int, folder: Path) -> None:
    """`count` squares, each from 40% to 80% of its photo's shorter side, in a folder a class."""
    rng = np.random.default_rng(0)
    for first, path in enumerate(rng.permutation(photos)[:count]):
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        with Image.open(path) as photo:
            photo.draft("RGB", (2 * SIDE, 2 * SIDE))
            for number in range(first, count, len(photos)):
                side = rng.uniform(0.4, 0.8) * min(photo.size)
                x, y = rng.uniform(0, np.subtract(photo.size, side))
                crop = photo.resize((SIDE, SIDE), Image.Resampling.BOX, (x, y, x + side, y + side))
                crop.save(folder / path.parent.name / f"{number}.jpg", quality=90)


def write_images(data: Path, count: int, work: Path) -> None:
    flowers = data / "flowers102"
    photos = sorted([*flowers.glob("test/*/*.jpg"), *flowers.glob("val/*/*.jpg")])
    write_crops(photos, count, work / "images")
    others = sorted(flowers.glob("train/*/*.jpg"))
    write_crops(others, len(others), work / "held-out")


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def measure(work: Path, options: list[str]) -> None:
    """Run the command in this process, with a stopwatch in place of its progress bars."""
    starts = []

    def note(stage: str, done: int = 0, total: int = 1) -> None:
        if not starts or starts[-1][0] != stage:
            starts.append((stage, time.process_time(), peak()))

    cache, model = work / "cache", work / "model"
    arguments = ["train", work / "images", "--out", model, "--cache", cache, *options]
    note("Starting")
    with mock.patch("sidelight.cli.training.progress_bars", lambda: nullcontext(note)):
        app(list(map(str, arguments)), standalone_mode=False)
    note("")

    print("| Stage | CPU seconds | Peak so far, GB |\n|---|---|---|")
    for (stage, start, _), (_, end, held) in pairwise(starts):
        print(f"| {stage} | {end - start:.1f} | {held:.2f} |")
    print(f"| In all | {starts[-1][1] - starts[0][1]:.0f} | {peak():.2f} |\n")
    for folder in cache, model:
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        print(f"The {folder.name} takes {size / 1e6:,.0f} MB.")
    trained = sidelight.load_model(model)
    rows = trained.predict(work / "held-out", cache=cache, jobs=1)["path", "label"].rows()
    right = np.mean([Path(path).parent.name == label for path, label in rows])
    print(f"{right:.1%} of {len(rows):,} held-out crops are right.", trained.summary()["settings"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=int, default=100_000)
    options, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as work:
        arguments = options.data, options.images, Path(work)
        writing = multiprocessing.get_context("spawn").Process(target=write_images, args=arguments)
        writing.start()
        writing.join()
        if writing.exitcode:
            raise SystemExit(writing.exitcode)
        measure(Path(work), others)


if __name__ == "__main__":
    main()
