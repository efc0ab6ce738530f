"""A video's shots, and the keyframes that stand for them."""

import hashlib
import json
from collections import deque
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import pairwise
from threading import Event

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from sidelight.collection.digests import Memo, video_digest
from sidelight.collection.frames import Video, video_errors
from sidelight.errors import UnreadableError

KEYFRAME_INTERVAL = 2.0
"""Seconds between keyframes in a long shot."""

_VERSION = 1  # of the scan, for the memo
_GRID = 18, 32  # rows and columns of the thumbnails that are compared
_OVERSAMPLING = 4
_LEAST_CHANGE = 8.0  # mean change of a cut, in 8-bit levels
_LEAST_RATIO = 2.5  # of a cut's change to that of the frames around it
_NEIGHBOURS = 3
_LONGEST_FLASH = 3  # frames


@dataclass(frozen=True)
class Scan:
    """What one pass over a video finds. Times are in seconds.

    Attributes
    ----------
    starts : the time of each shot's first frame.
    keyframes : for each shot, the times of its keyframes.
    seekable : whether frames can be found again by their timestamps.
    damaged : whether part of the video could not be decoded.
    """

    starts: list[float]
    keyframes: list[list[float]]
    seekable: bool
    damaged: bool


def scan_video(
    path: str, memo: Memo | None = None, threads: int = 1, stop: Event | None = None
) -> Scan:
    """Find a video's shots and keyframes, or recall them.

    Raises `UnreadableError`, or `CancelledError` once `stop` is set.
    """
    if memo is None:
        return _scan(path, threads, stop)
    key = hashlib.sha256(f"shots {_VERSION} {video_digest(path, memo)}".encode()).hexdigest()
    if noted := memo.get(key):
        return Scan(**json.loads(noted))
    scan = _scan(path, threads, stop)
    memo.put(key, json.dumps(asdict(scan)).encode())
    return scan


def find_cuts(changes: np.ndarray) -> list[int]:
    """The frames that start a new shot.

    ``changes[i, k]`` is how much frame i differs from frame i - k - 1, or NaN before the start.
    A cut is a change that is large, that stands out from those around it as fast motion does not,
    and that lasts: after a flash, some later frame is again like an earlier one.
    """
    steps = np.nan_to_num(changes[:, 0])
    cuts: list[int] = []
    for i in np.flatnonzero(steps >= _LEAST_CHANGE).tolist():
        before, after = steps[max(i - _NEIGHBOURS, 1) : i], steps[i + 1 : i + 1 + _NEIGHBOURS]
        around = np.concatenate([before, after])
        usual = np.median(around) if around.size else 0.0
        across = [changes[i + k, k:] for k in range(min(_LONGEST_FLASH + 1, len(steps) - i))]
        lasting = np.nanmin(np.concatenate(across))
        stands_out = steps[i] >= _LEAST_RATIO * usual and lasting >= steps[i] / 2
        if stands_out and (not cuts or i - cuts[-1] > _LONGEST_FLASH):
            cuts.append(i)
    return cuts


def choose_keyframes(times: np.ndarray, intra: np.ndarray, end: float) -> list[float]:
    """One frame from the middle of each equal part of a shot, the parts about 2 s long.

    Parts go by time, not by count, for the sake of variable frame rates. An intra frame near the
    middle is preferred, since it is decoded without any other.
    """
    parts = max(round((end - times[0]) / KEYFRAME_INTERVAL), 1)
    length = (end - times[0]) / parts
    chosen = []
    # Only parts in which a frame starts: a time-lapse can hold one frame for hours.
    for part in np.unique(((times - times[0]) / length).astype(int)):
        middle = times[0] + (part + 0.5) * length
        first, last = np.searchsorted(times, [middle - length / 8, middle + length / 8])
        near = first + np.flatnonzero(intra[first:last])
        chosen.append(near[0] if near.size else np.searchsorted(times, middle, "right") - 1)
    return [round(float(times[i]), 6) for i in dict.fromkeys(chosen)]


def _scan(path: str, threads: int, stop: Event | None) -> Scan:
    times, intra, changes = [], [], []
    recent: deque[np.ndarray] = deque(maxlen=_LONGEST_FLASH + 1)
    reformatter = VideoReformatter()
    with video_errors(), closing(Video(path, threads)) as video:
        # Thumbnails do not show what the deblocking filter removes.
        video.stream.codec_context.options["skip_loop_filter"] = "all"
        for time, frame in video.frames():
            if stop is not None and stop.is_set():
                raise CancelledError
            thumbnail = _thumbnail(reformatter, frame)
            row = [np.abs(thumbnail - earlier).mean() for earlier in recent]
            changes.append(row + [np.nan] * (_LONGEST_FLASH + 1 - len(row)))
            recent.appendleft(thumbnail)
            times.append(time)
            intra.append(frame.key_frame)
        damaged = video.damaged or video.ends_early()
    if not times:
        raise UnreadableError("the video has no frame that can be decoded")
    at, is_intra = np.array([*times, times[-1] + video.step]), np.array(intra)
    shots = list(pairwise([0, *find_cuts(np.array(changes)), len(times)]))
    return Scan(
        starts=[round(times[first], 6) for first, _ in shots],
        keyframes=[choose_keyframes(at[a:b], is_intra[a:b], at[b]) for a, b in shots],
        seekable=video.regular,
        damaged=damaged,
    )


def _thumbnail(reformatter: VideoReformatter, frame: av.VideoFrame) -> np.ndarray:
    """Mean colours on a coarse grid, from a few samples a cell, whatever the pixel format."""

    rows, columns = _GRID
    sampled = reformatter.reformat(
        frame,
        columns * _OVERSAMPLING,
        rows * _OVERSAMPLING,
        "rgb24",
        interpolation=Interpolation.POINT,
        threads=1,
    ).to_ndarray()
    return cv2.resize(sampled, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
