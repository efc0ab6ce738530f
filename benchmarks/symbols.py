"""The marks of the held-out sets, such as a viewer or a shop adds. Drawn as `doodles` are."""

import numpy as np
from PIL import ImageFont

from benchmarks.doodles import DOODLES


def _write(draw, text, colour, size):
    draw.text((50, 50), text, colour, ImageFont.load_default(size), "mm", stroke_width=size / 40)


def heart(draw, rng):
    t = np.linspace(0, 2 * np.pi, 60)
    y = 13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)
    draw.polygon(np.c_[50 + 48 * np.sin(t) ** 3, 42 - 3 * y].ravel().tolist(), "red")


def tick(draw, rng):
    draw.line([(8, 55), (38, 85), (92, rng.uniform(8, 25))], (0, 220, 60), 15, "curve")


def play_button(draw, rng):
    draw.ellipse((2, 2, 98, 98), (0, 0, 0, 190), "white", 5)
    draw.polygon([(38, 27), (38, 73), (77, 50)], "white")


def crosshair(draw, rng):
    draw.ellipse((18, 18, 82, 82), outline="red", width=4)
    draw.line([(0, 50), (100, 50)], "red", 4)
    draw.line([(50, 0), (50, 100)], "red", 4)


def price_tag(draw, rng):
    draw.polygon([(0, 50), (18, 28), (99, 28), (99, 72), (18, 72)], "yellow")
    _write(draw, f"  ${rng.integers(10, 100)}", "black", 34)


def web_address(draw, rng):
    _write(draw, "www.fotos.example", (255, 255, 255, 220), 11)


def colour_chart(draw, rng):
    colours = ["red", "lime", "blue", "cyan", "magenta", "yellow"]
    colours += ["orange", "purple", "brown", "white", "grey", "black"]
    for (y, x), colour in zip(np.ndindex(3, 4), colours, strict=True):
        draw.rectangle((25 * x, 12 + 25 * y, 25 * x + 24, 37 + 25 * y), colour, "black", 2)


def bars(draw, rng):
    draw.rectangle((0, 22, 100, 78), "white")
    for x in range(8, 92, 7):
        draw.rectangle((x, 28, x + rng.integers(1, 5), 72), "black")


def pointer(draw, rng):
    outline = [(25, 3), (25, 82), (44, 65), (57, 96), (70, 90), (57, 60), (81, 60)]
    draw.polygon(outline, "white", "black", 5)


def question_mark(draw, rng):
    _write(draw, "?", "orange", 110)


def map_pin(draw, rng):
    draw.ellipse((20, 2, 80, 62), (30, 90, 255))
    draw.polygon([(24, 47), (76, 47), (50, 98)], (30, 90, 255))
    draw.ellipse((38, 20, 62, 44), "white")


def clock_time(draw, rng):
    _write(draw, ":".join(f"{rng.integers(top):02}" for top in (24, 60, 60)), "yellow", 23)


MARKS = DOODLES | {
    draw.__name__: (draw, side)
    for draw, side in [
        *[(heart, 0.1), (tick, 0.11), (play_button, 0.14), (crosshair, 0.16), (price_tag, 0.18)],
        *[(web_address, 0.4), (colour_chart, 0.16), (bars, 0.18), (pointer, 0.11)],
        *[(question_mark, 0.13), (map_pin, 0.12), (clock_time, 0.27)],
    ]
}
