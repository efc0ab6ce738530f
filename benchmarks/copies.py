"""How well and how fast copies and bursts are found, beside a perceptual hash.

python -m benchmarks.copies DATA [--scale 100000]

Each of 900 photos gets one altered version. The thresholds were set on yosemite, corel1000 and
office_caltech; flowers102 and birds200 played no part in that. The peer needs `imagehash`.
"""

import argparse
import time
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from benchmarks.jitter import CHANGES
from sidelight.collection import read_collection, read_picture
from sidelight.learn.copies.finder import find_copies
from sidelight.vision.fingerprint import fingerprint

SETS = ("flowers102/val", "birds200/train", "office_caltech/amazon")
PHOTOS = 100 * len(CHANGES)
HASH_BITS = 10  # of 64 that may differ


def load(folder, rng):
    items = read_collection(folder).items
    chosen = rng.choice(len(items), PHOTOS, replace=False)
    return [Image.fromarray(read_picture(items[index], 256).pixels) for index in chosen]


def thumbnails(images):
    return np.stack([fingerprint(np.asarray(image)) for image in images])


def sidelight_units(images):
    return find_copies(thumbnails(images)).units


def hash_units(images):
    bits = np.stack([imagehash.phash(image).hash.ravel() for image in images]) * 2.0 - 1
    return connected_components(bits @ bits.T >= 64 - 2 * HASH_BITS)[1]


def accuracy(data):
    names = [change.__name__ for change in CHANGES]
    print("| Photos | Method |", " | ".join(names), "| originals merged | largest | seconds |")
    print("|---" * (len(names) + 5) + "|")
    for name in SETS:
        rng = np.random.default_rng(0)
        photos = load(data / name, rng)
        images = photos + [CHANGES[i % len(CHANGES)](one, rng) for i, one in enumerate(photos)]
        sidelight_units(images[:20])  # loads the compiled kernels
        for method, find in (("Sidelight", sidelight_units), ("pHash", hash_units)):
            start = time.process_time()
            units = find(images)
            seconds = time.process_time() - start
            recall = (units[:PHOTOS] == units[PHOTOS:]).reshape(-1, len(CHANGES)).mean(axis=0)
            sizes = np.unique(units[:PHOTOS], return_counts=True)[1]
            cells = [*(f"{r:.2f}" for r in recall), PHOTOS - len(sizes), sizes.max()]
            print(f"| {name} | {method} |", *(f"{cell} |" for cell in cells), f"{seconds:.2f} |")


def scale(data, count):
    """Hide 900 bursts of two among distinct mosaics, each of four pieces of other photos."""
    rng = np.random.default_rng(0)
    photos = load(data / SETS[0], rng)
    pieces = thumbnails(load(data / SETS[1], rng))
    windows = np.lib.stride_tricks.sliding_window_view(
        pieces, (24, 24, pieces.shape[3]), axis=(1, 2, 3)
    )
    stack = np.empty((count, *pieces.shape[1:]), np.uint8)
    for top, left in ((0, 0), (0, 24), (24, 0), (24, 24)):
        which, y, x = rng.integers(0, (PHOTOS, 25, 25), (count, 3)).T
        stack[:, top : top + 24, left : left + 24] = windows[which, y, x, 0]
    stack[: 2 * PHOTOS] = thumbnails(photos + [CHANGES[-1](one, rng) for one in photos])
    start = time.process_time()
    units = find_copies(stack).units
    seconds = time.process_time() - start
    recall = np.mean(units[:PHOTOS] == units[PHOTOS : 2 * PHOTOS])
    print(
        f"\n{count:,} images: {seconds:.1f} s on one core, {recall:.1%} of the bursts found,"
        f" {units.max() + 1:,} units of a true {count - PHOTOS:,}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--scale", type=int, default=100_000, help="images in the timing run")
    options = parser.parse_args()
    with threadpool_limits(1):
        accuracy(options.data)
        scale(options.data, max(options.scale, 2 * PHOTOS))


if __name__ == "__main__":
    main()
