"""Shots and keyframes, beside PySceneDetect (``pip install scenedetect``).

    python -m benchmarks.video DATA

Sidelight's time covers finding the shots, hashing the file and decoding every keyframe to a
picture. PySceneDetect's covers finding the cuts alone. Both may use every core.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import scenedetect

from sidelight.collection import content_key, read_collection, read_picture
from sidelight.collection.video.shots import scan_video
from sidelight.execution.runtime import Runtime
from sidelight.vision.settings import DETAILS

BIKES_SHOTS = 6
SIZE = DETAILS["normal"].decoded


def keyframes(path: str, threads: int) -> None:
    items = read_collection(path, threads=threads).items
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda item: (content_key(item), read_picture(item, SIZE)), items))


def peer_starts(path: str, detector: Callable[[], object]) -> list[float]:
    scenes = scenedetect.detect(path, detector(), start_in_scene=True)
    return [round(start.seconds, 2) for start, _ in scenes]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    threads = Runtime().threads
    tools = {
        "Sidelight, with keyframes": (
            lambda path: keyframes(path, threads),
            lambda path: [round(start, 2) for start in scan_video(path).starts],
        )
    }
    for detector in (scenedetect.ContentDetector, scenedetect.AdaptiveDetector):
        find = lambda path, detector=detector: peer_starts(path, detector)  # noqa: E731
        tools[f"PySceneDetect {detector.__name__}"] = find, find

    print(f"PySceneDetect {scenedetect.__version__}, {threads} threads, {arguments.repeats} runs\n")
    print("| Video | Tool | Shots start at (s) | Wall (ms) | CPU (ms) |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for video in sorted((arguments.data / "videos").glob("*.mp4")):
            starts = {name: find(str(video)) for name, (_, find) in tools.items()}
            timings = {name: [] for name in tools}
            for repeat in range(arguments.repeats):
                # A new file each time, so that nothing is remembered from the last.
                path = os.fspath(shutil.copy(video, Path(folder) / f"{repeat}-{video.name}"))
                for name, (run, _) in tools.items():
                    wall, cpu = time.perf_counter(), time.process_time()
                    run(path)
                    timings[name].append((time.perf_counter() - wall, time.process_time() - cpu))
            for name, pairs in timings.items():
                wall, cpu = (
                    1000 * statistics.median(column) for column in zip(*pairs, strict=True)
                )
                listed = ", ".join(f"{start:g}" for start in starts[name])
                print(f"| {video.name} | {name} | {listed} | {wall:.0f} | {cpu:.0f} |")
    return int(len(scan_video(str(arguments.data / "videos/bikes.mp4")).starts) != BIKES_SHOTS)


if __name__ == "__main__":
    sys.exit(main())
