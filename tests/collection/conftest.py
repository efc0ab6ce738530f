import av
import numpy as np
import pytest
from PIL import Image


def paint(width=96, height=64, seed=0):
    """A smooth, colourful picture with no symmetry."""
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 7, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


@pytest.fixture(name="paint")
def paint_fixture():
    return paint


@pytest.fixture
def save(tmp_path):
    """Write an image under the test's folder, and give its path."""

    def save(name, image=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image = paint() if image is None else image
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
        return str(path)

    return save


@pytest.fixture
def film(tmp_path):
    """Encode RGB frames at 10 a second, or at `ticks` tenths of a second."""

    def film(name, frames, codec="libx264", ticks=None, pix_fmt="yuv420p", tags=(), prepare=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w") as container:
            container.metadata.update(dict(tags))
            options = {"crf": "14", "g": "12", "bf": "2", "qmax": "20"}
            stream = container.add_stream(codec, rate=10, options=options)
            context = stream.codec_context
            context.height, context.width = frames[0].shape[:2]
            context.pix_fmt, context.thread_count = pix_fmt, 1
            if prepare:
                prepare(stream)
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                    format=pix_fmt,
                    dst_colorspace="itu709" if context.colorspace == 1 else "itu601",
                    dst_color_range="JPEG" if context.color_range == 2 else "MPEG",
                    threads=1,
                )
                frame.pts = ticks[index] if ticks else index
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return str(path)

    return film


@pytest.fixture
def pan():
    """The frames of a shot that drifts across a picture."""

    def pan(count, seed=0):
        scene = paint(96 + count, 64, seed)
        return [np.ascontiguousarray(scene[:, start : start + 96]) for start in range(count)]

    return pan
