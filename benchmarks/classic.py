"""What the classic cues cost: on photos, beside cleanvision, and on tiny images.

    python -m benchmarks.classic DATA [--jobs N] [--small N] [--large N] [--cleanvision PYTHON]

Each `index` is a first run, and the row after it is what a first `diff` adds, saving included.
Processor time includes that of any other processes, and leaves out the imports. The small images
are 32-pixel crops of the photos, saved as PNG. PYTHON is an interpreter that has cleanvision.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import cv2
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


def write_groups_of_crops(data, count, folder):
    """Two random groups, from 12,000 photos so that few are near-copies. 5% of one has a mark."""
    patterns = [
        "birds200/*/*",
        "corel1000/*",
        "yosemite/*",
        "actions/*/*",
        "office_caltech/caltech/*",
    ]
    photos = sorted(path for pattern in patterns for path in data.glob(f"{pattern}/*.jpg"))
    rng, each = np.random.default_rng(0), max(1, round(count / len(photos)))
    order = rng.permutation(len(photos))
    for number in range(count):
        if number % each == 0:
            path = photos[order[number // each % len(photos)]]
            photo = cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2)
        side = max(int(min(photo.shape[:2]) * rng.uniform(0.3, 0.6)), 8)
        y, x = (rng.integers(length - side + 1) for length in photo.shape[:2])
        crop = cv2.resize(photo[y : y + side, x : x + side], (32, 32), interpolation=cv2.INTER_AREA)
        group = "ab"[rng.integers(2)]
        if group == "a" and rng.random() < 0.05:
            crop[3:8, 3:8] = 255, 0, 255
        (folder / group).mkdir(exist_ok=True)
        cv2.imwrite(str(folder / group / f"{number}.png"), crop)


def write_flowers(data, folder):
    """The first 3,670 test photos of `flowers102`, by species, as five groups."""
    for number, path in enumerate(sorted(data.glob("flowers102/test/*/*.jpg"))[:3670]):
        (group := folder / f"g{number * 5 // 3670}").mkdir(exist_ok=True)
        shutil.copy(path, group / f"{number}.jpg")


def row(name, count, times, kilobytes=""):
    user, system, others_user, others_system, wall = np.diff(times, axis=0)[0] * 1000 / count
    costs = f"{user + others_user:.2f} | {system + others_system:.2f} | {wall:.2f}"
    print(f"| {name} | {count:,} | {costs} | {kilobytes} |", flush=True)


def measure(name, source, jobs, diff=True, cleanvision=None):
    with tempfile.TemporaryDirectory() as work:
        cache, start = Path(work, "cache"), os.times()
        count = sidelight.index(source, cues="classic", cache=cache, jobs=jobs)["images"]
        times, size = [start, os.times()], cache_usage(cache)["bytes"] / count / 1000
        row(f"`index` of {name}", count, times, f"{size:.1f}")
        if diff:
            start = os.times()
            sidelight.diff(source, cues="classic", cache=cache, jobs=jobs).save(Path(work, "out"))
            row("The rest of their `diff`", count, [start, os.times()])
    if cleanvision:
        command = [cleanvision, "-c", CLEANVISION, source, str(jobs)]
        output = subprocess.run(command, capture_output=True, check=True).stdout
        row("cleanvision's `find_issues`", count, json.loads(output.splitlines()[-1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--small", type=int, default=2000)
    parser.add_argument("--large", type=int, default=0, help="small images for a whole `diff`")
    parser.add_argument("--cleanvision", metavar="PYTHON")
    options = parser.parse_args()
    folder = options.data / "corel1000"
    photos = sorted(folder.glob("*/*.jpg"))
    with tempfile.TemporaryDirectory() as cache:
        sidelight.diff(photos[::25], by=[0, 1] * 20, cues="classic", cache=cache)

    print("| Run | Images | User, ms | Kernel, ms | Wall, ms | Cache, kB |")
    print("|---|---|---|---|---|---|")
    measure("`corel1000`", folder, options.jobs, cleanvision=options.cleanvision)
    with tempfile.TemporaryDirectory() as small:
        write_crops(photos, options.small, Path(small))
        measure("32-pixel crops", small, options.jobs, diff=False)
    with tempfile.TemporaryDirectory() as flowers:
        write_flowers(options.data, Path(flowers))
        measure("flowers", flowers, options.jobs, cleanvision=options.cleanvision)
    if options.large:
        with tempfile.TemporaryDirectory() as large:
            write_groups_of_crops(options.data, options.large, Path(large))
            measure("32-pixel files", large, options.jobs)


if __name__ == "__main__":
    main()
