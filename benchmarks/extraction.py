"""Time decoding, regions and cues beside scikit-image, and large JPEGs beside their decoding.

    python -m benchmarks.extraction DATA [--photos 200]

Times are CPU milliseconds an image on one thread, from the file. The last line is the wall-clock
throughput on every core.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, stats
from skimage import color, feature, filters, graph, measure, segmentation

from sidelight.collection import Item, read_collection, read_picture
from sidelight.execution.runtime import Runtime
from sidelight.execution.threads import single_threaded_libraries
from sidelight.vision.cues import PAPER
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings


def sidelight(cues):
    describer = Describer(VisionSettings.parse(cues))
    return lambda path: describer(read_picture(Item(path), describer.size))


def slic(path):
    """scikit-image's SLIC with its defaults, which give about 100 superpixels."""
    image = np.asarray(Image.open(path).convert("RGB"))
    return image, segmentation.slic(image)


def pool_colours(rag, source, target):
    source, target = rag.nodes[source], rag.nodes[target]
    target["total color"] += source["total color"]
    target["pixel count"] += source["pixel count"]
    target["mean color"] = target["total color"] / target["pixel count"]


def colour_distance(rag, _, node, neighbour):
    difference = rag.nodes[node]["mean color"] - rag.nodes[neighbour]["mean color"]
    return {"weight": np.linalg.norm(difference)}


def scikit_image(path):
    """SLIC, merging by colour into one partition, and the six cues for each of its regions."""
    image, labels = slic(path)
    rag = graph.rag_mean_color(image, labels)
    labels = graph.merge_hierarchical(labels, rag, 30, False, True, pool_colours, colour_distance)

    grey, lab = color.rgb2gray(image), color.rgb2lab(image)
    hue, saturation, value = np.moveaxis(color.rgb2hsv(image) * (17.99, 2.99, 2.99), 2, 0)
    bins = 9 * hue.astype(int) + 3 * saturation.astype(int) + value.astype(int)
    bins = np.where(saturation < 0.3, 162 + (grey * 3.99).astype(int), bins)
    alike = sum(bins == np.roll(bins, d, axis) for d in (1, 3, 5, 7) for axis in (0, 1))
    haar = []
    for side in (1, 2, 4, 8):
        a = ndimage.uniform_filter(grey, side)
        b, c, d = (np.roll(a, shift, (0, 1)) for shift in ((0, side), (side, 0), (side, side)))
        haar += [a - b + c - d, a + b - c - d, a - b - c + d]
    haar = np.abs(np.dstack(haar))
    coarseness, edges = haar.argmax(axis=2) // 3, feature.canny(grey)
    angle = np.arctan2(filters.sobel_h(grey), filters.sobel_v(grey))
    direction = (np.degrees(angle) // 5).astype(int) % 72

    vectors = []
    for region in measure.regionprops(labels + 1):
        at = tuple(region.coords.T)
        cell = (region.coords - region.bbox[:2]) * 3 // region.image.shape @ (3, 1)
        colours = lab[at]
        cells = [colours[cell == k] if (cell == k).any() else colours for k in range(9)]
        centred = [c - c.mean(axis=0) for c in cells]
        parts = [
            np.bincount(bins[at], minlength=166),
            np.bincount(bins[at], alike[at], 166),
            *(c.mean(axis=0) for c in cells),
            *(c.std(axis=0) for c in cells),
            *(np.cbrt((c * c * c).mean(axis=0)) for c in centred),
            haar[at].mean(axis=0),
            [coarseness[at].mean(), grey[at].std(), stats.circvar(2 * angle[at])],
            np.bincount(np.where(edges[at], direction[at], 72), minlength=73),
        ]
        vectors.append(np.concatenate(parts))
    return vectors


def reduced_decode(path):
    """The cheapest decode that Pillow offers of at least 640 pixels on the longer side."""
    image = Image.open(path)
    image.draft("RGB", (640, 480))
    return np.asarray(image)


def write_large_photos(paths, folder):
    """4032 x 3024 mosaics, whose fine detail makes files as large as a phone's."""
    tiles = [np.asarray(Image.open(path).convert("RGB").resize((336, 336))) for path in paths]
    rng = np.random.default_rng(0)
    files = [str(folder / f"{number}.jpg") for number in range(6)]
    for file in files:
        rows = [np.hstack([tiles[i] for i in row]) for row in rng.choice(len(tiles), (9, 12))]
        Image.fromarray(np.vstack(rows)).save(file, quality=90)
    return files


def milliseconds(function, paths):
    function(paths[0])
    start = time.process_time()
    for path in paths:
        function(path)
    return 1000 * (time.process_time() - start) / len(paths)


def throughput(function, paths):
    start = time.perf_counter()
    with ThreadPoolExecutor(Runtime().threads) as pool:
        for _ in pool.map(function, paths):
            pass
    return len(paths) / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=200)
    arguments = parser.parse_args()
    six, classic = sidelight(PAPER), sidelight("classic")

    print("| Photos | Regions and six cues | With whole-image cues | SLIC alone | scikit-image |")
    print("|---|---|---|---|---|")
    for name in ("tennis", "corel1000", "yosemite"):
        paths = [item.path for item in read_collection(arguments.data / name).items]
        paths = np.random.default_rng(0).permutation(paths)[: arguments.photos].tolist()
        ours = milliseconds(six, paths)
        peers = milliseconds(slic, paths[::5]), milliseconds(scikit_image, paths[::20])
        cells = " | ".join(f"{peer:.0f} ({peer / ours:.1f}×)" for peer in peers)
        print(f"| {name} | {ours:.1f} | {milliseconds(classic, paths):.1f} | {cells} |")

    with tempfile.TemporaryDirectory() as folder:
        large = write_large_photos(paths[:40], Path(folder))
        megabytes = Path(large[0]).stat().st_size / 1e6
        ours, floor = milliseconds(classic, large), milliseconds(reduced_decode, large)
    print(
        f"\n12-megapixel JPEGs of {megabytes:.1f} MB, all classic cues: {ours:.0f} ms;"
        f" reduced-size decode alone: {floor:.0f} ms ({ours / floor:.2f}×)."
    )
    print(
        f"\nyosemite on {Runtime().threads} threads, images a second: regions and six cues"
        f" {throughput(six, paths):.0f}; SLIC alone {throughput(slic, paths[::2]):.0f}."
    )


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
