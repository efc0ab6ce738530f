from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from sidelight.collection import Item, content_key, digests, read_collection, read_picture
from sidelight.collection.video import frames, shots
from sidelight.collection.video.shots import scan_video
from sidelight.exceptions import UnreadableError


class Memo(dict):
    put = dict.__setitem__


def gap(a, b):
    return np.abs(a.astype(int) - b).mean()


def test_cuts_are_found_and_each_shot_has_a_keyframe(film, pan):
    scan = scan_video(film("a.mp4", pan(12, 0) + pan(5, 1) + pan(20, 2)))
    assert scan.starts == [0, 1.2, 1.7]
    assert [len(times) for times in scan.keyframes] == [1, 1, 1]
    assert np.searchsorted(scan.starts, np.ravel(scan.keyframes), "right").tolist() == [1, 2, 3]


def test_flashes_and_fast_motion_are_not_cuts(film, pan):
    flashed = pan(24)
    for index in (6, 15, 16):
        flashed[index] = flashed[index] // 3 + 170
    assert scan_video(film("flash.mp4", flashed)).starts == [0]
    assert scan_video(film("fast.mp4", pan(400)[::20])).starts == [0]
    held = [frame for frame in pan(400)[::30] for _ in range(4)]
    assert scan_video(film("held.mp4", held)).starts == [0]


def test_a_fade_from_black_is_not_the_keyframe(film, paint):
    fading = [(paint() * min(index / 6, 1)).astype(np.uint8) for index in range(11)]
    (item,) = read_collection(film("a.mp4", fading)).items
    assert read_picture(item, 96).pixels.mean() > 0.7 * paint().mean()


def test_a_long_shot_is_sampled_by_time_not_by_count(film, pan):
    ticks = [*range(60), *range(60, 120, 4)]
    (times,) = scan_video(film("a.mkv", pan(len(ticks)), ticks=ticks)).keyframes
    assert [int(time / 1.96) for time in times] == [0, 1, 2, 3, 4, 5]
    assert {round(time * 10) for time in times} <= set(ticks)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.mov", "mpeg4"),
        ("a.mov", "libx265"),
        ("a.mpg", "mpeg2video"),
        ("a.webm", "libvpx-vp9"),
    ],
)
def test_any_frame_is_exact_in_any_order(film, pan, name, codec):
    path = film(name, pan(80), codec)
    video = frames.Video(path)
    expected = {round(t, 6): frames._to_picture(f, 1, 96).pixels for t, f in video.frames()}
    video.close()
    assert len(expected) == 80
    times = [*np.random.default_rng(0).permutation(list(expected))[:40], *list(expected)[::3]]
    items = [Item(path, float(time), seekable=video.regular) for time in times]
    with ThreadPoolExecutor(2) as pool:
        for time, picture in zip(
            times, pool.map(lambda i: read_picture(i, 96), items), strict=True
        ):
            assert np.array_equal(picture.pixels, expected[time])
    with pytest.raises(UnreadableError, match="no frame at 99 s"):
        read_picture(Item(path, 99.0), 96)


def test_a_late_frame_is_reached_without_decoding_the_start(film, pan, monkeypatch):
    path, seen, original = film("a.mp4", pan(100)), [], frames.Video._decode
    spy = lambda self: (seen.append(frame) or frame for frame in original(self))  # noqa: E731
    monkeypatch.setattr(frames.Video, "_decode", spy)
    read_picture(Item(path, 9.0), 96)
    assert 0 < len(seen) <= 12


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation(film, paint, degrees, mirrored):
    stored = np.rot90(np.fliplr(paint()) if mirrored else paint(), -degrees // 90).copy()
    path = film(
        "a.mp4", [stored] * 3, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored)
    )
    picture = read_picture(read_collection(path).items[0], 96)
    assert (picture.width, picture.height) == (96, 64)
    assert gap(picture.pixels, paint()) < 4
    assert "rotated" in picture.conversions


@pytest.mark.parametrize("matrix", [1, 6])
@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("pix_fmt", ["yuv444p", "yuv444p10le"])
def test_colour_matrix_and_range(film, paint, matrix, full_range, pix_fmt):
    def tag(stream):
        stream.codec_context.colorspace = matrix
        stream.codec_context.color_range = 1 + full_range

    path = film("a.mp4", [paint()] * 2, pix_fmt=pix_fmt, prepare=tag)
    assert gap(read_picture(Item(path, 0.0), 96).pixels, paint()) < 2


def test_non_square_pixels(film, paint):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    picture = read_picture(Item(film("a.mp4", [paint()] * 2, prepare=stretch), 0.0), 200)
    assert picture.pixels.shape == (64, 144, 3)


def test_joined_recordings_that_change_format_size_and_clock(film, paint, tmp_path):
    first = film("1.ts", [paint()] * 20)
    second = film("2.ts", [paint(144, 96)] * 20, pix_fmt="yuv444p10le")
    third = film("3.ts", [paint(seed=1)] * 20)
    joined = tmp_path / "joined.ts"
    joined.write_bytes(b"".join(Path(path).read_bytes() for path in (first, second, third)))
    collection = read_collection(joined)
    assert collection.shots.tolist() == [0, 0, 1]
    pictures = [read_picture(item, 96) for item in collection.items[::-1]][::-1]
    assert [picture.width for picture in pictures] == [96, 144, 96]
    for picture, seed in zip(pictures, (0, 0, 1), strict=True):
        assert gap(picture.pixels, paint(seed=seed)) < 4


def test_frames_inherit_side_information(film, pan, tmp_path):
    tags = {"creation_time": "2021-01-15T09:00:00Z", "location": "-33.8700+151.2100/"}
    film("a.mp4", pan(8, 0) + pan(8, 1), tags=tags)
    film("b.mp4", pan(8))
    (tmp_path / "t.csv").write_text("path,channel\na.mp4,one\nb.mp4,two\n")
    collection = read_collection(tmp_path / "t.csv")
    assert collection.grouping("channel").codes.tolist() == [0, 0, 1]
    assert collection.grouping(["x", "y"]).codes.tolist() == [0, 0, 1]
    assert collection.grouping("video").names == ["a.mp4", "b.mp4"]
    when = collection.grouping(["season", "hour", "place"])
    assert (when.names, when.codes.tolist()) == (["summer × 19 × place 1"], [0, 0, -1])


def test_units_are_videos_when_there_are_enough(film, pan, save, tmp_path):
    clip = Path(film("clip.mp4", pan(6, 0) + pan(6, 1))).read_bytes()
    for group in "ab":
        (tmp_path / "all" / group).mkdir(parents=True)
        for number in range(7):
            (tmp_path / "all" / group / f"{number}.MP4").write_bytes(clip)

    def units():
        collection = read_collection(tmp_path / "all", memo=Memo(), threads=2)
        codes, word = collection.natural_units(collection.grouping())
        return len(codes), len(set(codes)), word

    assert units() == (28, 14, "video")
    (tmp_path / "all/b/4.MP4").write_bytes(b"")
    assert units() == (27, 27, "shot")
    save("all/b/still.png")
    assert units() == (28, 15, "video or image")


def test_a_second_run_neither_scans_nor_hashes(film, pan, monkeypatch):
    path, memo = film("a.mp4", pan(40)), Memo()
    monkeypatch.setattr(digests, "_SETTLED", -1)
    first = read_collection(path, memo=memo).items
    keys = [content_key(item) for item in first]
    assert len(set(keys)) == 2
    with monkeypatch.context() as patch:
        patch.setattr(digests, "_videos", {})
        patch.setattr(digests, "stream_digest", None)
        patch.setattr(shots, "_scan", None)
        assert read_collection(path, memo=memo).items == first
        assert [content_key(item) for item in first] == keys
    film("a.mp4", pan(10, 1))
    assert len(read_collection(path, memo=memo)) == 1
    assert content_key(first[0]) != keys[0]


def test_broken_videos_are_faults(film, pan, tmp_path):
    whole = Path(film("whole.mp4", pan(20))).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.mp4").touch()
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        stream = container.add_stream("aac", rate=8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux(stream.encode(silence) + stream.encode())
    faults = [item.fault for item in read_collection(tmp_path).items]
    for fault, reason in zip(faults, ["truncated", "empty", "no video"], strict=False):
        assert reason in fault
    assert faults[3:] == [None]


def test_the_readable_part_of_a_truncated_video_is_used(film, pan):
    path = Path(film("a.mkv", pan(80)))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    collection = read_collection(path)
    assert 0 < len(collection) < 4
    assert all(read_picture(item, 96).width == 96 for item in collection.items)
    assert "the rest is used" in collection.skipped[0]["reason"]


@pytest.mark.parametrize(("size", "matrix"), [((1280, 720), "itu709"), ((640, 480), "itu601")])
def test_untagged_video_has_the_matrix_of_its_size(tmp_path, size, matrix):
    colour = np.full((*size[::-1], 3), (40, 200, 60), np.uint8)
    planes = av.VideoFrame.from_ndarray(colour, "rgb24").reformat(
        format="yuv420p", dst_colorspace=matrix, dst_color_range="MPEG"
    )
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=size[0], height=size[1])
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes.to_ndarray(), "yuv420p")))
        container.mux(stream.encode())
    picture = read_picture(read_collection(tmp_path / "a.mp4").items[0], 32)
    assert np.abs(picture.pixels.astype(int) - colour[0, 0]).max() <= 3


def test_interlaced_video_shows_no_combs(film, paint):
    woven = paint()
    woven[1::2] = paint(seed=1)[1::2]

    def interlace(stream):
        stream.codec_context.options |= {"flags": "+ildct+ilme", "x264-params": "tff=1"}

    path = film("a.mp4", [woven] * 4, pix_fmt="yuv444p", prepare=interlace)
    picture = read_picture(read_collection(path).items[0], 96)
    assert "deinterlaced" in picture.conversions
    assert min(np.abs(picture.pixels - paint(seed=s).astype(int)).mean() for s in (0, 1)) < 4


def test_a_tag_that_is_not_utf8_does_not_cost_the_video(film, pan):
    path = Path(film("a.mkv", pan(10), tags={"title": "cafe", "make": "Acme"}))
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9").replace(b"Acme", b"Acm\xe9"))
    collection = read_collection(path)
    assert read_picture(collection.items[0], 96).width == 96
    assert collection.grouping("camera").names == ["Acm\ufffd"]
