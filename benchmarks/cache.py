"""What the cache and the scheduling cost an image, with the describing taken out.

The images are tiny, and a stand-in returns arrays as large as the default cues', of which
three values in four are zero.

python -m benchmarks.cache [--images N] [--jobs N] [--cluster ADDRESS] [--folder DIR]
"""

import argparse
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import extract, open_collection

NAMES = [f"cue.{number}" for number in range(8)]
VALUES = (np.random.default_rng(0).random((8, 40, 120)) - 0.75).clip(0).astype(np.float16)


class StandIn:
    key, size = "stand-in", 64

    def __call__(self, picture):
        return dict(zip(NAMES, np.roll(VALUES, int(picture.pixels[0, 0, 0])), strict=True))


def main(count, jobs, cluster, folder):
    @contextmanager
    def row(name):
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| {name} | {wall:.2f} | {1000 * cpu / count:.3f} | {peak:.0f} |", flush=True)

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        photos, rng = Path(scratch, "photos"), np.random.default_rng(0)
        photos.mkdir()
        for number in range(count):
            Image.fromarray(rng.integers(0, 256, (16, 16), np.uint8)).save(photos / f"{number}.bmp")
        runtime = Runtime(jobs=jobs, cache=Path(scratch, "cache"), cluster=cluster)

        print(f"| {count:,} images | seconds | this process's CPU ms an image | peak MB |")
        print("|---|---|---|---|")
        with row("list"):
            items = open_collection(photos, runtime).items
        for name in ("cold: hash, decode, write", "warm: hash, look up"):
            with row(name):
                features = extract(items, StandIn(), runtime)
        with row("stack every array"):
            stacks = features.stacks(NAMES)
        with row("read the stacks in blocks"):
            for stack in stacks.values():
                for start in range(0, count, 1000):
                    stack[start : start + 1000].view(np.uint16).max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_000, dest="count")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--cluster")
    parser.add_argument("--folder", help="where to put the images and the cache")
    main(**vars(parser.parse_args()))
