"""What the classic cues cost from file to cache: on photos, beside cleanvision, and on tiny images.

    python -m benchmarks.classic DATA [--jobs N] [--small N] [--cleanvision PYTHON]

Each row is a first run. Processor time includes that of any other processes, and leaves out the
imports. The small images are 32-pixel crops of the photos, saved as PNG. PYTHON is an interpreter
that has cleanvision.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import sidelight
from sidelight.workflows.indexing import cache_usage

CLEANVISION = """
import json, os, sys
from cleanvision import Imagelab
start = os.times()
Imagelab(data_path=sys.argv[1]).find_issues(n_jobs=int(sys.argv[2]), verbose=False)
print(json.dumps([start, os.times()]))
"""


def write_crops(photos, count, folder):
    rng = np.random.default_rng(0)
    for number in range(count):
        image = Image.open(photos[number % len(photos)]).convert("RGB")
        side = min(image.size) * 2 // 3
        x, y = (int(rng.integers(length - side)) for length in image.size)
        image.crop((x, y, x + side, y + side)).resize((32, 32)).save(folder / f"{number}.png")


def row(name, count, times, kilobytes=""):
    user, system, others_user, others_system, wall = np.diff(times, axis=0)[0] * 1000 / count
    costs = f"{user + others_user:.2f} | {system + others_system:.2f} | {wall:.2f}"
    print(f"| {name} | {count:,} | {costs} | {kilobytes} |", flush=True)


def index(name, source, jobs):
    with tempfile.TemporaryDirectory() as cache:
        start = os.times()
        count = sidelight.index(source, cues="classic", cache=cache, jobs=jobs)["images"]
        row(name, count, [start, os.times()], f"{cache_usage(cache)['bytes'] / count / 1000:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--small", type=int, default=2000)
    parser.add_argument("--cleanvision", metavar="PYTHON")
    options = parser.parse_args()
    folder = options.data / "corel1000"
    photos = sorted(folder.glob("*/*.jpg"))
    with tempfile.TemporaryDirectory() as cache:
        sidelight.index(photos[:10], cues="classic", cache=cache)

    print("| Run | Images | User, ms | Kernel, ms | Wall, ms | Cache, kB |")
    print("|---|---|---|---|---|---|")
    index("`index` of photos", folder, options.jobs)
    if options.cleanvision:
        command = [options.cleanvision, "-c", CLEANVISION, folder, str(options.jobs)]
        output = subprocess.run(command, capture_output=True, check=True).stdout
        row("cleanvision's `find_issues`", len(photos), json.loads(output.splitlines()[-1]))
    with tempfile.TemporaryDirectory() as small:
        write_crops(photos, options.small, Path(small))
        index("`index` of 32-pixel images", small, options.jobs)


if __name__ == "__main__":
    main()
