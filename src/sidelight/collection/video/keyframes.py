"""The videos of a collection, replaced by their keyframes."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from sidelight.collection.digests import Memo
from sidelight.collection.files import kind_of, skip
from sidelight.collection.item import Item
from sidelight.exceptions import UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Progress, Runtime

if TYPE_CHECKING:
    from sidelight.collection.video.shots import Shots


def open_videos(
    entries: list[Item],
    skipped: list[dict[str, str]],
    progress: Progress,
    memo: Memo | None,
    threads: int,
) -> tuple[list[Item], list[int], list[int]]:
    """Put each video's keyframes in its place.

    Returns the items, the entry that each came from, and its shot in its video (-1 for a still).
    """
    is_video = [not e.fault and not e.image and kind_of(e.path) == "video" for e in entries]
    paths = list({e.location: None for e, video in zip(entries, is_video, strict=True) if video})
    scans = _scan_all(paths, progress, memo, threads) if paths else {}
    items, origins, shots = [], [], []
    for origin, entry in enumerate(entries):
        scan = scans[entry.location] if is_video[origin] else None
        if scan is None or isinstance(scan, str):
            found = [(-1, replace(entry, fault=scan) if scan else entry)]
        else:
            found = [
                (shot, replace(entry, time=time, seekable=scan.seekable))
                for shot, times in enumerate(scan.keyframes)
                for time in times
            ]
            if scan.damaged:
                reason = "part of the video is damaged or missing; the rest is used"
                skipped.append(skip(entry.path, reason))
        for shot, item in found:
            items.append(item)
            origins.append(origin)
            shots.append(shot)
    return items, origins, shots


def _scan_all(
    paths: list[str], progress: Progress, memo: Memo | None, threads: int
) -> "dict[str, Shots | str]":
    """Each video's scan, or the reason that it has none."""
    from sidelight.collection.video.shots import scan_video

    stop = threading.Event()

    def scan(path: str) -> "Shots | str":
        try:
            return scan_video(path, memo, max(threads // len(paths), 1), stop)
        except UnreadableError as error:
            return str(error)

    scans: dict[str, Shots | str] = {}
    progress("Finding shots", 0, len(paths))
    # On Ctrl-C, `stop` saves waiting for the end of a long video.
    results = parallel_map(scan, paths, Runtime(threads), stop=stop)
    for path, found in zip(paths, results, strict=True):
        scans[path] = found
        progress("Finding shots", len(scans), len(paths))
    return scans
