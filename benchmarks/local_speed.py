"""Dense SIFT beside VLFeat and OpenCV, and DITC beside its own matrix products, on one thread.

VLFeat comes from Debian's libvlfeat-dev.
"""

import argparse
import ctypes
import ctypes.util
import time
import tracemalloc
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from scipy import sparse

from sidelight.collection import Item, read_picture
from sidelight.execution.threads import single_threaded_libraries
from sidelight.learn.portmanteau.ditc import DITC
from sidelight.vision.local.grid import CELL_SIZES, DECODE_SIZE, STEP
from sidelight.vision.local.sift import LENGTH, dense_sift


class _Filter(ctypes.Structure):
    """The start of VlDsiftFilter. Its accessors are inline, so the library does not export them."""

    _fields_ = (
        ("geometry", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("count", ctypes.c_int),
        ("length", ctypes.c_int),
        ("frames", ctypes.c_void_p),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


class VLFeat:
    """VLFeat's fast dsift for images of one shape. ``ys`` and ``xs`` are its sites."""

    def __init__(self, shape: tuple[int, ...], step: int, cell: int) -> None:
        self._library = ctypes.CDLL(ctypes.util.find_library("vl") or "libvl.so")
        self._library.vl_dsift_new_basic.restype = ctypes.POINTER(_Filter)
        self._filter = self._library.vl_dsift_new_basic(shape[1], shape[0], step, cell)
        self._filter.contents.flat_window = 1
        margin = 3 * cell // 2
        self.ys, self.xs = (np.arange(margin, side - margin, step) for side in shape)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """A view of the library's buffer, which the next call overwrites."""
        self._library.vl_dsift_process(self._filter, image.ctypes.data_as(ctypes.c_void_p))
        found = self._filter.contents
        return np.ctypeslib.as_array(found.descriptors, (found.count, LENGTH))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._library.vl_dsift_delete(self._filter)


def least_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def measure_sift(path: Path) -> list[float]:
    """Descriptors, the seconds of Sidelight, VLFeat and OpenCV, and the mean and least cosine."""
    grey = cv2.cvtColor(read_picture(Item(str(path)), DECODE_SIZE).pixels, cv2.COLOR_RGB2GRAY)
    image = grey.astype(np.float32) / 255
    with ExitStack() as stack:
        peers = {c: stack.enter_context(VLFeat(image.shape, STEP, c)) for c in CELL_SIZES}

        def ours() -> list[np.ndarray]:
            return [dense_sift(image, peer.ys, peer.xs, cell) for cell, peer in peers.items()]

        def vlfeat() -> list[np.ndarray]:
            return [peer(image) for peer in peers.values()]

        # OpenCV's cells are 1.5 times a keypoint's size.
        points = [
            cv2.KeyPoint(float(x), float(y), cell / 1.5, 0)
            for cell, peer in peers.items()
            for y in peer.ys
            for x in peer.xs
        ]
        opencv = cv2.SIFT.create()
        seconds = map(least_seconds, (ours, vlfeat, lambda: opencv.compute(grey, points)))
        mine, theirs = np.concatenate(ours()), np.concatenate(vlfeat())
        cosines = np.einsum("nd,nd->n", mine, theirs)[np.linalg.norm(theirs, axis=1) > 0.99]
        return [len(points), *seconds, cosines.mean(), np.quantile(cosines, 0.001)]


def report_sift(data: Path) -> None:
    paths = sorted((data / "flowers102" / "train").glob("*/*"))[::34]
    count, ours, vlfeat, opencv, mean, low = np.mean([measure_sift(path) for path in paths], axis=0)
    print(f"Dense SIFT: {len(paths)} photos, {count:,.0f} descriptors each\n")
    print("| | ms a photo | times Sidelight's |\n|---|---|---|")
    for name, seconds in (("Sidelight", ours), ("VLFeat fast dsift", vlfeat), ("OpenCV", opencv)):
        print(f"| {name} | {1000 * seconds:.1f} | {seconds / ours:.1f} |")
    print(f"\nCosine with VLFeat: mean {mean:.5f}, lowest thousandth {low:.5f}\n", flush=True)


def report_ditc(words: int = 500_000, classes: int = 102, clusters: int = 500) -> None:
    rng = np.random.default_rng(0)
    labels = np.arange(20 * classes) % classes
    # Every word occurs; half of each image's words come from a stretch that its class favours.
    favoured = rng.normal(labels[:, None] / classes, 0.03, (len(labels), 2000)) % 1 * words
    columns = np.hstack([favoured.astype(int), rng.permutation(favoured.size).reshape(-1, 2000)])
    rows = np.arange(len(labels) + 1, dtype=np.int32) * columns.shape[1]
    counts = sparse.csr_array(
        (np.ones(columns.size, np.float32), (columns.ravel() % words).astype(np.int32), rows)
    )
    DITC(2).fit(counts[:, :100], labels)

    ditc = DITC(clusters)
    seconds = least_seconds(lambda: ditc.fit(counts, labels), repeats=1)
    tracemalloc.start()
    DITC(clusters, max_iter=1).fit(counts, labels)
    peak = tracemalloc.get_traced_memory()[1] + counts.data.nbytes + counts.indices.nbytes
    tracemalloc.stop()

    left = rng.random((words, classes), dtype=np.float32)
    right = rng.random((classes, clusters), dtype=np.float32)
    out = np.empty((1000, clusters), dtype=np.float32)
    blocks = np.split(left, words // len(out))
    products = ditc.n_iter_ * least_seconds(lambda: [np.dot(b, right, out=out) for b in blocks])
    print(
        f"DITC, {words:,} words x {classes} classes into {clusters}: {ditc.n_iter_} iterations in"
        f" {seconds:.1f} s, {seconds / products:.2f} times their matrix products"
        f" ({products:.1f} s); {peak / 1e6:.0f} MB of arrays at the peak, with the input"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with single_threaded_libraries():
        report_sift(parser.parse_args().data)
        report_ditc()


if __name__ == "__main__":
    main()
