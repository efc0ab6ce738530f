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

from sidelight.collection.digests import Memo, file_digest
from sidelight.collection.video.frames import Video, video_errors
from sidelight.exceptions import UnreadableError

KEYFRAME_INTERVAL = 2.0
"""Seconds between keyframes in a long shot."""

_VERSION = 2  # of the scan, for the memo
_GRID = 18, 32  # rows and columns of the thumbnails that are compared
_OVERSAMPLING = 4
_LEAST_CHANGE = 8.0  # mean change of a cut, in 8-bit levels
_LEAST_RATIO = 2.5  # of a cut's change to that of the frames around it
_NEIGHBOURS = 3
_LONGEST_FLASH = 3  # frames
_LONGEST_HOLD = 6  # frames
_CLEAR_OF_CUT = 2  # frames; those at a cut can blend its two sides


@dataclass(frozen=True)
class Shots:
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
) -> Shots:
    """Find a video's shots and keyframes, or recall them.

    Raises `UnreadableError`, or `CancelledError` once `stop` is set.
    """
    if memo is None:
        return _scan(path, threads, stop)
    key = hashlib.sha256(f"shots {_VERSION} {file_digest(path, memo)}".encode()).hexdigest()
    if noted := memo.get(key):
        return Shots(**json.loads(noted))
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
        across = [changes[i + k, k:] for k in range(min(_LONGEST_FLASH + 1, len(steps) - i))]
        lasting = np.nanmin(np.concatenate(across))
        stands_out = steps[i] >= _LEAST_RATIO * _usual_change(steps, i) and lasting >= steps[i] / 2
        if stands_out and (not cuts or i - cuts[-1] > _LONGEST_FLASH):
            cuts.append(i)
    return cuts


def choose_keyframes(
    times: np.ndarray, intra: np.ndarray, looks: np.ndarray, end: float
) -> list[float]:
    """One frame from each equal part of a shot, the parts about 2 s long.

    Parts go by time, not by count, for the sake of variable frame rates. A part gives the intra
    frame nearest its middle, which is decoded without any other, or else its middle frame. `looks`
    is (n, 2), each frame's brightness and contrast, by which an intra frame in a fade is refused.
    """
    parts = max(round((end - times[0]) / KEYFRAME_INTERVAL), 1)
    length = (end - times[0]) / parts
    cheap = intra.copy()
    if cheap[0] and len(cheap) > _CLEAR_OF_CUT:
        cheap[[0, _CLEAR_OF_CUT]] = False, True
    chosen = []
    # Only parts in which a frame starts: a time-lapse can hold one frame for hours.
    for part in np.unique(((times - times[0]) / length).astype(int)):
        first, middle, last = np.searchsorted(
            times, times[0] + (part + np.array([0, 0.5, 1])) * length
        )
        middle = min(middle, last - 1)
        near = first + np.flatnonzero(cheap[first:last])
        near = near[np.isclose(looks[near], looks[middle], rtol=0.3, atol=1).all(axis=1)]
        chosen.append(near[np.abs(near - middle).argmin()] if near.size else middle)
    return [round(float(times[i]), 6) for i in dict.fromkeys(chosen)]


def _usual_change(steps: np.ndarray, i: int) -> float:
    """How much the frames around frame i change.

    The median of its neighbours would do, but for videos that repeat each frame a few times. There
    a change is usual if one as large comes soon both before and after it.
    """
    before, after = steps[max(i - _LONGEST_HOLD, 1) : i], steps[i + 1 : i + 1 + _LONGEST_HOLD]
    around = np.concatenate([before[-_NEIGHBOURS:], after[:_NEIGHBOURS]])
    if not around.size:
        return 0.0
    sides = [side.max() for side in (before, after) if len(side) == _LONGEST_HOLD]
    return max(float(np.median(around)), min(sides, default=0.0))


def _scan(path: str, threads: int, stop: Event | None) -> Shots:
    times, intra, looks, changes = [], [], [], []
    recent: deque[np.ndarray] = deque(maxlen=_LONGEST_FLASH + 1)
    reformatter = VideoReformatter()
    with video_errors(), closing(Video(path, threads)) as video:
        # Thumbnails do not show what the deblocking filter removes.
        video.stream.codec_context.options["skip_loop_filter"] = "all"
        for time, frame in video.frames():
            if stop is not None and stop.is_set():
                raise CancelledError
            thumbnail = _thumbnail(reformatter, frame)
            row = [cv2.norm(thumbnail, earlier, cv2.NORM_L1) / thumbnail.size for earlier in recent]
            changes.append(row + [np.nan] * (_LONGEST_FLASH + 1 - len(row)))
            recent.appendleft(thumbnail)
            times.append(time)
            looks.append([value.item() for value in cv2.meanStdDev(thumbnail.ravel())])
            intra.append(frame.key_frame)
        damaged = video.damaged or video.ends_early()
    if not times:
        raise UnreadableError("the video has no frame that can be decoded")
    at, is_intra = np.array([*times, times[-1] + video.step]), np.array(intra)
    look = np.array(looks)
    shots = list(pairwise([0, *find_cuts(np.array(changes)), len(times)]))
    return Shots(
        starts=[round(times[first], 6) for first, _ in shots],
        keyframes=[choose_keyframes(at[a:b], is_intra[a:b], look[a:b], at[b]) for a, b in shots],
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
    return cv2.resize(sampled, (columns, rows), interpolation=cv2.INTER_AREA)
