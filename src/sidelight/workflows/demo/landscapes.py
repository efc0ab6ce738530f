"""Draw landscapes, no two alike, with marks whose places are known."""

from collections.abc import Callable, Collection

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIZE = (320, 240)
_WIDTH, _HEIGHT = 640, 480  # drawn at twice the size, for smooth edges

Box = tuple[float, float, float, float]
_Colour = tuple[int, ...]

# Zenith, horizon, and the light that falls on the land.
_SKIES = np.array(
    [
        [(58, 124, 205), (190, 222, 240), (255, 255, 250)],
        [(88, 160, 214), (226, 238, 232), (255, 252, 235)],
        [(92, 118, 186), (252, 208, 166), (255, 232, 208)],
        [(112, 104, 170), (246, 190, 186), (238, 216, 220)],
        [(122, 146, 172), (216, 224, 228), (226, 232, 238)],
    ]
)
_MEADOWS = np.array([(104, 160, 72), (146, 172, 78), (78, 142, 92), (178, 170, 92)])


def draw_scene(
    rng: np.random.Generator, marks: Collection[str] = ()
) -> tuple[Image.Image, dict[str, Box]]:
    """Draw a landscape of `SIZE` with any of the marks "logo", "balloon" and "blur".

    Returns the image and each mark's box, in fractions of its width and height.
    """
    zenith, haze, light = _blend(_SKIES, rng)
    horizon = rng.uniform(0.5, 0.68) * _HEIGHT
    image = _gradient(zenith, haze, 0, horizon)
    _clouds(image, rng, horizon)
    for depth in (0.55, 0.3):
        _mountains(image, rng, horizon, _mix((62, 78, 110), haze, depth), depth, light)
    if rng.random() < 0.5:
        horizon = _lake(image, rng, horizon, zenith)
    meadow = _blend(_MEADOWS, rng) * light / 255
    for nearness in (0.0, 0.35, 0.7):
        level = horizon + nearness * (_HEIGHT - horizon)
        _hill(image, rng, level, _mix(meadow * (1 - 0.25 * nearness), haze, 0.3 - 0.4 * nearness))
        for _ in range(rng.integers(1, 7)):
            foot = (rng.uniform(0, _WIDTH), level + rng.uniform(18, 45))
            _tree(image, rng, foot, rng.uniform(45, 80) * (1 + 1.2 * nearness), light)
        if nearness == 0.35 and rng.random() < 0.7:
            _cabin(image, rng, (rng.uniform(70, _WIDTH - 70), level + 32), light)

    boxes = {name: draw(image, rng) for name, draw in _OBJECTS.items() if name in marks}
    grain = rng.standard_normal((SIZE[1], SIZE[0], 1), np.float32) * 2.5
    image = Image.fromarray(np.clip(np.asarray(image.reduce(2)) + grain, 0, 255).astype(np.uint8))
    if "blur" in marks:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(1.3, 1.8)))
        boxes["blur"] = (0, 0, 1, 1)
    return image, boxes


def _blend(palettes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.tensordot(rng.dirichlet(np.full(len(palettes), 0.3)), palettes, axes=1)


def _mix(one: np.ndarray | _Colour, other: np.ndarray | _Colour, share: float) -> np.ndarray:
    return (1 - share) * np.asarray(one) + share * np.asarray(other)


def _ink(colour: np.ndarray) -> _Colour:
    return tuple(int(value) for value in np.clip(colour, 0, 255))


def _gradient(upper: np.ndarray, lower: np.ndarray, top: float, bottom: float) -> Image.Image:
    share = np.clip((np.arange(_HEIGHT) - top) / (bottom - top), 0, 1)[:, None, None]
    column = np.clip((1 - share) * upper + share * lower, 0, 255).astype(np.uint8)
    return Image.fromarray(column).resize((_WIDTH, _HEIGHT), Image.Resampling.NEAREST)


def _wave(rng: np.random.Generator, knots: int) -> np.ndarray:
    """A broken line between -1 and 1, with a value for every eighth column."""
    places = np.linspace(0, 1, knots) + rng.uniform(-0.4, 0.4, knots) / knots
    return np.interp(np.linspace(0, 1, _WIDTH // 8 + 1), places, rng.uniform(-1, 1, knots))


def _below(line: np.ndarray) -> Image.Image:
    mask = Image.new("1", (_WIDTH, _HEIGHT))
    points = [(8.0 * x, y) for x, y in enumerate(line)]
    ImageDraw.Draw(mask).polygon([*points, (_WIDTH, _HEIGHT), (0, _HEIGHT)], fill=1)
    return mask


def _clouds(image: Image.Image, rng: np.random.Generator, horizon: float) -> None:
    mask = Image.new("L", image.size)
    pen = ImageDraw.Draw(mask)
    for _ in range(rng.integers(1, 5)):
        x, y, size = rng.uniform(0, _WIDTH), rng.uniform(30, 0.5 * horizon), rng.uniform(14, 30)
        opacity = int(rng.uniform(150, 235))
        for offset in (-1.6, -0.6, 0.5, 1.5):
            centre, radius = x + offset * size, size * rng.uniform(0.9, 1.3) * (1 - offset**2 / 7)
            pen.ellipse((centre - radius, y - 1.6 * radius, centre + radius, y), fill=opacity)
        pen.rectangle((x - 1.6 * size, y - size / 2, x + 1.5 * size, y), fill=opacity)
    image.paste((255, 253, 250), mask=mask)


def _mountains(
    image: Image.Image,
    rng: np.random.Generator,
    horizon: float,
    rock: np.ndarray,
    depth: float,
    light: np.ndarray,
) -> None:
    relief = 1 + 0.6 * _wave(rng, int(rng.integers(5, 10))) + 0.12 * _wave(rng, 30)
    ridge = horizon - depth * 220 * relief
    face = _gradient(rock, _mix(rock, light, 0.25), ridge.min(), horizon)
    snowline = ridge.min() + rng.uniform(20, 55) + 14 * _wave(rng, 45)
    if depth > 0.5:
        snow = Image.new("RGB", image.size, _ink(_mix(light, (255, 255, 255), 0.5) * 0.97))
        face = Image.composite(face, snow, _below(snowline))
    pen = ImageDraw.Draw(face, "RGBA")
    for peak in np.flatnonzero((ridge[1:-1] < ridge[:-2]) & (ridge[1:-1] < ridge[2:])) + 1:
        x, y = 8.0 * peak, ridge[peak]
        bend = (x + rng.uniform(-14, 10), y + 45)
        pen.polygon([(x, y), bend, (x + 25, horizon), (x + 90, horizon)], fill=(20, 30, 70, 30))
    image.paste(face, mask=_below(ridge))


def _lake(
    image: Image.Image, rng: np.random.Generator, horizon: float, zenith: np.ndarray
) -> float:
    """Mirror the mountains in water, and return the level of the near shore."""
    top, depth = int(horizon) - 12, int(rng.uniform(60, 90))
    mirror = image.crop((0, top - 2 * depth, _WIDTH, top)).resize((_WIDTH, depth))
    water = Image.new("RGB", mirror.size, _ink(_mix(zenith, (30, 110, 150), 0.6)))
    water = Image.blend(mirror.transpose(Image.Transpose.FLIP_TOP_BOTTOM), water, 0.55)
    pen = ImageDraw.Draw(water, "RGBA")
    for x, y, length in rng.uniform((0, 4, 15), (_WIDTH, depth, 60), (25, 3)):
        pen.line((x, y, x + length, y), fill=(255, 255, 255, 70), width=2)
    image.paste(water, (0, top))
    return top + depth - 22


def _hill(image: Image.Image, rng: np.random.Generator, level: float, grass: np.ndarray) -> None:
    phases = np.linspace(0, rng.uniform(3, 8), _WIDTH // 8 + 1) + rng.uniform(0, 7)
    slope = _gradient(grass * 1.08, grass * 0.85, level - 20, level + 90)
    pen = ImageDraw.Draw(slope)
    for x, y, shade in rng.uniform((0, level, 0.7), (_WIDTH, _HEIGHT, 1.2), (150, 3)):
        pen.line((x, y, x + 2, y - 7), fill=_ink(grass * shade), width=2)
    image.paste(slope, mask=_below(level + rng.uniform(8, 20) * np.sin(phases)))


def _tree(
    image: Image.Image,
    rng: np.random.Generator,
    foot: tuple[float, float],
    height: float,
    light: np.ndarray,
) -> None:
    pen, (x, y) = ImageDraw.Draw(image), foot
    needles = np.array((30, 88, 64)) * rng.uniform(0.8, 1.2) * light / 255
    pen.rectangle((x - height / 30, y - height / 5, x + height / 30, y), fill=(78, 54, 40))
    for tier in range(4):
        base, half = y - height * (0.14 + 0.18 * tier), height * (0.25 - 0.045 * tier)
        tip = (x, base - 0.34 * height)
        pen.polygon([(x - half, base), tip, (x, base)], fill=_ink(needles * 1.2))
        pen.polygon([(x + half, base), tip, (x, base)], fill=_ink(needles * 0.85))


def _cabin(
    image: Image.Image, rng: np.random.Generator, foot: tuple[float, float], light: np.ndarray
) -> None:
    pen, unit = ImageDraw.Draw(image), rng.uniform(8, 11)

    def part(colour: _Colour, *corners: tuple[float, float]) -> None:
        points = [(foot[0] + x * unit, foot[1] - y * unit) for x, y in corners]
        if len(points) == 2:
            (x0, y0), (x1, y1) = points
            points = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        pen.polygon(points, fill=_ink(light * colour / 255))

    part((240, 228, 204), (-4, 0), (4, 4))
    part((96, 84, 82), (1.8, 5), (2.7, 7.6))
    part((120, 72, 52), (-4.8, 3.8), (-3, 6.8), (3, 6.8), (4.8, 3.8))
    part((104, 68, 48), (-0.7, 0), (0.7, 2.8))
    for left in (-3.1, 1.7):
        part((70, 96, 124), (left, 1.4), (left + 1.4, 2.8))


def _balloon(image: Image.Image, rng: np.random.Generator) -> Box:
    pen, radius = ImageDraw.Draw(image), rng.uniform(30, 44)
    x, y = rng.uniform(60, _WIDTH - 60), rng.uniform(55, 150)
    angles = np.linspace(0, 0.72 * np.pi, 24)
    across = np.append(np.sin(angles), 0.24) * radius
    down = y + np.append(-np.cos(angles), 1.25) * radius
    seams = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 8))
    for gore in range(7):
        left, right = (zip(x + seams[gore + k] * across, down, strict=True) for k in (0, 1))
        pen.polygon([*left, *reversed(list(right))], fill=("#e0312f", "#ffc93c")[gore % 2])
    for side in (-1, 1):
        rope = (x + side * 0.22 * radius, down[-1], x + side * 0.13 * radius, y + 1.5 * radius)
        pen.line(rope, fill="#4a3628", width=2)
    basket = (x - 0.17 * radius, y + 1.5 * radius, x + 0.17 * radius, y + 1.75 * radius)
    pen.rectangle(basket, fill="#7a5230")
    return _fractions(x - radius, y - radius, x + radius, basket[3])


def _logo(image: Image.Image, rng: np.random.Generator) -> Box:
    """A stock agency's badge, always in the bottom right corner."""
    pen, side = ImageDraw.Draw(image), 56
    x, y = _WIDTH - side - rng.uniform(14, 26), _HEIGHT - side - rng.uniform(14, 26)
    pen.rounded_rectangle((x, y, x + side, y + side), radius=12, fill="#b5179e")
    angles, radii = np.arange(10) * np.pi / 5, np.tile([0.38, 0.16], 5) * side
    across, down = x + side / 2 + radii * np.sin(angles), y + 30 - radii * np.cos(angles)
    pen.polygon(list(zip(across, down, strict=True)), fill="white")
    return _fractions(x, y, x + side, y + side)


def _fractions(x0: float, y0: float, x1: float, y1: float) -> Box:
    return x0 / _WIDTH, y0 / _HEIGHT, x1 / _WIDTH, y1 / _HEIGHT


_OBJECTS: dict[str, Callable[[Image.Image, np.random.Generator], Box]] = {
    "balloon": _balloon,
    "logo": _logo,
}
