"""Frames of a video, by time."""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, cast

import av
import av.filter
import numpy as np
from av.video.reformatter import Interpolation
from PIL import Image

from sidelight.collection.decode.colour import space_of
from sidelight.collection.decode.pixels import to_picture
from sidelight.collection.files import is_url, open_file, stamp_of
from sidelight.collection.sources.limits import MAX_PIXELS, check_size
from sidelight.exceptions import UnreadableError
from sidelight.picture import Picture

_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_ORIENTATIONS = {  # the signs of a display matrix's first four terms, as an EXIF orientation
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
_LENIENT_TAGS: dict[str, Any] = (  # from version 19, PyAV never fails on a tag that is not UTF-8
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_UNTAGGED = 2  # the code point of an unspecified matrix
_TOLERANCE = 1e-5  # seconds
_NEAR = 0.5  # seconds that are quicker to decode than to seek over
_MAX_IDLE = 4

_idle: list["Video"] = []
"""Videos left open after a frame was read, since the next frame wanted is often just ahead."""
_idle_lock = threading.Lock()
_run_locks = [threading.Lock() for _ in range(256)]


class Video:
    """An open video and the position reached in it. Not to be shared among threads.

    Attributes
    ----------
    regular : whether the timestamps have been present and rising so far.
    damaged : whether a packet could not be decoded.
    sought : whether it has been asked to seek.
    """

    def __init__(self, path: str, threads: int = 1) -> None:
        self.path, self.stamp = path, stamp_of(path).text
        with ExitStack() as stack:
            file = stack.enter_context(open_file(path))
            if not file.read(1):
                raise UnreadableError("the file is empty")
            file.seek(0)
            self.container: Any = stack.enter_context(
                av.open(
                    file if is_url(path) else path,
                    # A playlist with a video's extension must not reach the network.
                    container_options={"protocol_whitelist": "file"},
                    **_LENIENT_TAGS,
                )
            )
            stream: Any = self.container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise UnreadableError("it holds no video that can be decoded")
            self.stream: Any = stream
            self._codec = cast("av.VideoCodecContext", stream.codec_context)
            check_size(self._codec.width, self._codec.height)
            if self.stream.disposition & av.stream.Disposition.attached_pic:
                raise UnreadableError("it holds no video, only sound and a cover picture")
            self._codec.options = {"max_pixels": str(MAX_PIXELS)}
            self._codec.thread_count, self._codec.thread_type = threads, "AUTO"
            self.close = stack.pop_all().close
        self.step = 1 / float(self.stream.guessed_rate or self.stream.average_rate or 25)
        self.regular, self.damaged, self.sought = True, False, False
        self.position = -math.inf
        self._start = self.stream.start_time or 0
        self._offset = 0.0  # what has been added to a clock that went back
        self._wanted = -math.inf
        name = self.container.format.name
        # Whether a packet's timestamp is that of its frame. Other containers leave it to a guess.
        self._timed = name.startswith(("mov", "matroska"))
        self._misordered = (
            name == "avi" and self._codec.name in ("h264", "hevc") and self._codec.has_b_frames
        )
        self._frames = self._decode()

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """The frames from here on, with their times, which always rise."""
        for frame in self._frames:
            following = max(self.position + self.step, 0.0)
            if frame.pts is None or self._misordered:
                self.regular, time = False, following
            elif (time := self._seconds(frame.pts) + self._offset) <= self.position + _TOLERANCE:
                self._offset += following - time
                self.regular, time = False, following
            self.position = time
            yield time, frame

    def frame_at(self, time: float, seekable: bool) -> av.VideoFrame | None:
        """The first frame at or after `time`, which must lie ahead unless the video is seekable."""
        if seekable:
            self.sought, self._wanted = True, time - _TOLERANCE
            ahead = time - self.position
            near = ahead <= _NEAR or (
                ahead < math.inf and self.run_at(self.position) == self.run_at(time)
            )
            if ahead <= _TOLERANCE or not near:
                return self._seek(time)
        return next((frame for at, frame in self.frames() if at >= time - _TOLERANCE), None)

    def run_at(self, time: float) -> float:
        """A number that frames share if they depend on one intra frame, by the file's index."""
        if not self._timed:
            return time
        entry = self.stream.index_entries.search_timestamp(self._timestamp(time))
        return entry if entry >= 0 else time

    def _seek(self, time: float) -> av.VideoFrame | None:
        """Formats without an index land late, so step back until decoding starts early enough."""
        # An MPEG program stream stamps only some frames, and the first after a seek are misplaced.
        for margin in (4, 16, 64) if self.container.format.name == "mpeg" else (0, 1, 4, 16, 64):
            if margin > time + 4:
                break
            try:
                self.container.seek(self._timestamp(time - margin), stream=self.stream)
            except av.FFmpegError:
                continue
            self.position, self._frames = -math.inf, self._decode()
            anchored = False
            for at, frame in self.frames():
                anchored |= frame.key_frame and at <= time + _TOLERANCE
                if not self.regular:
                    return None
                if at >= time - _TOLERANCE:
                    if anchored:
                        return frame
                    break
        return None

    def _decode(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self.container.demux(self.stream):
                # A frame that no other refers to can be passed over on the way to a later one.
                # Only H.264 marks those reliably: HEVC's may serve a higher temporal layer.
                early = packet.pts is not None and self._seconds(packet.pts) < self._wanted
                skip = early and self._timed and self._codec.name == "h264"
                self._codec.skip_frame = "NONREF" if skip else "DEFAULT"
                self.damaged |= packet.is_corrupt
                try:
                    yield from packet.decode()
                except av.InvalidDataError:
                    self.damaged = True
        except (av.InvalidDataError, av.EOFError):
            self.damaged = True

    def ends_early(self) -> bool:
        """Whether the position reached is well short of the length that the file declares."""
        if self.stream.duration:
            declared = float(self.stream.duration * self.stream.time_base)
        else:
            declared = (self.container.duration or 0) / av.time_base - float(
                self._start * self.stream.time_base
            )
        return self.position + self.step < 0.9 * declared - 1

    def _timestamp(self, time: float) -> int:
        return self._start + math.ceil(time / self.stream.time_base)

    def _seconds(self, timestamp: int) -> float:
        base = self.stream.time_base
        return (timestamp - self._start) * base.numerator / base.denominator


@contextmanager
def video_errors() -> Iterator[None]:
    """Turn FFmpeg's complaints about a file into `UnreadableError`."""
    try:
        yield
    except MemoryError:
        raise
    except av.FFmpegError as error:
        raise UnreadableError(f"the video is damaged or truncated ({error.strerror})") from error


def read_frame(path: str, time: float, size: int, seekable: bool = True) -> Picture:
    """The frame shown from `time` on, exactly as decoding from the start would give it."""
    with video_errors():
        with _reader(path, time, seekable) as video:
            run = video.run_at(time) if seekable else 0
        # Threads that want frames of one run take turns, rather than each decode it from its start.
        with _run_locks[hash((path, run)) % len(_run_locks)]:
            with _reader(path, time, seekable) as video:
                frame = video.frame_at(time, seekable)
                pixel_aspect = float(video.stream.sample_aspect_ratio or 1)
            if frame is None and seekable:
                with closing(Video(path)) as video:
                    frame = video.frame_at(time, seekable=False)
        if frame is None:
            raise UnreadableError(f"the video has no frame at {time:g} s")
        return _to_picture(frame, pixel_aspect, size)


@contextmanager
def _reader(path: str, time: float, seekable: bool) -> Iterator[Video]:
    """Borrow a reader, and leave it open afterwards unless it failed."""
    video = _borrow(path, time, seekable)
    try:
        yield video
    except BaseException:
        video.close()
        raise
    with _idle_lock:
        _idle.append(video)
        if len(_idle) > _MAX_IDLE:
            _idle.pop(0).close()


def _borrow(path: str, time: float, seekable: bool) -> Video:
    """The idle reader that is nearest before `time`, or a new one."""
    stamp = stamp_of(path).text
    with _idle_lock:
        # One that has sought or skipped frames cannot count them for a video without a clock.
        same = [
            video
            for video in _idle
            if video.stamp == stamp and (video.regular if seekable else not video.sought)
        ]
        behind = [video for video in same if video.position < time - _TOLERANCE]
        if choices := behind or (same if seekable else []):
            video = max(choices, key=lambda video: video.position)
            _idle.remove(video)
            return video
    return Video(path)


def _to_picture(frame: av.VideoFrame, pixel_aspect: float, size: int) -> Picture:
    """Convert by the frame's own matrix and range, which can change within a video."""
    notes = ["video frame"]
    width = round(frame.width * pixel_aspect)
    check_size(width, frame.height)
    if width != frame.width:
        notes.append("non-square pixels")
    orientation, space = _orientation_of(frame), space_of(frame.color_primaries, frame.color_trc)
    # As players do. Left to itself, FFmpeg takes any untagged frame for standard definition.
    hd = frame.width >= 1280 or frame.height > 576
    matrix = "itu709" if hd and frame.colorspace == _UNTAGGED else None
    if frame.interlaced_frame:
        notes.append("deinterlaced")
        frame = _deinterlace(frame)
    rgb = frame.to_ndarray(
        width=width, format="rgb24", src_colorspace=matrix, interpolation=_EXACT, threads=1
    )
    return to_picture(Image.fromarray(rgb), size, orientation, notes, space=space)


def _deinterlace(frame: av.VideoFrame) -> av.VideoFrame:
    """The first field, with the other's lines filled in. It needs no other frame."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base="1/1000",
        colorspace=str(int(frame.colorspace)),
        range=str(int(frame.color_range)),
    )
    graph.link_nodes(source, graph.add("estdif", mode="frame"), graph.add("buffersink")).configure()
    graph.push(frame)
    graph.push(None)
    return cast("av.VideoFrame", graph.pull())


def _orientation_of(frame: av.VideoFrame) -> int:
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return 1
    terms = np.frombuffer(bytes(data), np.int32)[[0, 1, 3, 4]].astype(float)
    signs = np.rint(terms / max(np.abs(terms).max(), 1)).astype(int)
    return _ORIENTATIONS.get(tuple(signs.tolist()), 1)
