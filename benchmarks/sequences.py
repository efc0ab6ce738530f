"""Collections in which many images come from one source, for measuring false alarms.

Each builder writes its frames under `work`, and returns their paths and an (n,) code of each
frame's source. Split at random by source, the groups differ only by chance.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIDE = 192


def fixed_cameras(data, work, count=30):
    """Cameras of 8 to 130 frames, with changing light, sensor noise and things that pass."""
    rng, sources = np.random.default_rng(0), []
    lengths = np.rint(8 * (130 / 8) ** np.linspace(0, 1, count) ** 2).astype(int)
    for photo, length in zip(_photos(data, count, rng), rng.permutation(lengths), strict=True):
        sources.append(watch(photo, length, rng, size=rng.uniform(0.04, 0.3)))
    return _save(sources, Path(work) / "cameras")


def frame_sequences(data, work, count=30):
    """Pans and zooms of 10 to 60 frames over photos, some slow and some fast."""
    rng, sources = np.random.default_rng(1), []
    for photo in _photos(data, count, rng):
        sources.append(pan(photo, rng.integers(10, 61), rng, speed=rng.uniform(0.01, 0.08)))
    return _save(sources, Path(work) / "sequences")


def watch(photo, length, rng, size=0.06):
    """A fixed camera's frames, each with something `size` of the frame wide in a new place."""
    frames = []
    for _ in range(length):
        frame, corner = photo.resize((SIDE, SIDE)), rng.uniform(0, 1 - size, 2) * SIDE
        colour = tuple(rng.integers(0, 256, 3).tolist())
        ImageDraw.Draw(frame).ellipse((*corner, *(corner + size * SIDE)), fill=colour)
        frames.append(expose(frame, rng.uniform(0.75, 1.2), rng))
    return frames


def pan(photo, length, rng, speed=0.04):
    """A window that wanders over the photo by `speed` of its width a frame, as the light drifts."""
    heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.15, length))
    widths = 0.4 + 0.08 * np.sin(rng.uniform(0, 2 * np.pi) + speed * np.arange(length))
    steps = speed * widths[:, None] * np.column_stack([np.cos(heading), np.sin(heading)])
    travel = rng.uniform(0, 1, 2) + np.cumsum(steps, axis=0) / (1 - widths[:, None])
    corners = np.abs((travel + 1) % 2 - 1) * (1 - widths[:, None])  # turns back at the edges
    gains = np.exp(np.cumsum(rng.normal(0, 0.01, length)))
    boxes = np.hstack([corners, corners + widths[:, None]]) * np.tile(photo.size, 2)
    return [
        expose(photo.resize((SIDE, SIDE), box=tuple(box)), gain, rng)
        for box, gain in zip(boxes, gains, strict=True)
    ]


def expose(frame, gain, rng):
    """The frame as a sensor gives it: brighter or darker, with noise."""
    pixels = np.asarray(frame) * gain + rng.normal(0, 3, (frame.height, frame.width, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _photos(data, count, rng):
    paths = sorted((Path(data) / "yosemite").rglob("*.jpg"))
    return [Image.open(paths[i]).convert("RGB") for i in rng.choice(len(paths), count, False)]


def _save(sources, folder):
    """Number the frames straight through, so that no name gives its source away."""
    folder.mkdir(parents=True, exist_ok=True)
    frames = [frame for source in sources for frame in source]
    paths = [str(folder / f"{number:05}.jpg") for number in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        frame.save(path, quality=90)
    return paths, np.repeat(np.arange(len(sources)), [len(source) for source in sources])
