"""Plain marks, as a pen, a viewer or dirt leaves them. Each draws on a square of 100 by 100."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def cross(draw, rng):
    draw.line([(10, 50), (90, 50)], "yellow", 12)
    draw.line([(50, 10), (50, 90)], "yellow", 12)


def triangle(draw, rng):
    draw.regular_polygon((50, 50, 48), 3, rng.uniform(-15, 15), "cyan")


def star(draw, rng):
    angles = np.arange(10) * np.pi / 5 + rng.uniform(0, 1)
    radii = np.tile([48, 20], 5)
    corners = 50 + radii * np.array([np.cos(angles), np.sin(angles)])
    draw.polygon(corners.T.ravel().tolist(), "magenta")


def scale_bar(draw, rng):
    draw.rectangle((2, 58, 98, 66), "white")
    label = f"{rng.choice([10, 20, 50])} mm"
    draw.text((50, 52), label, "white", ImageFont.load_default(28), "mb", stroke_width=1)


def box(draw, rng):
    draw.rectangle((2, 2, 97, rng.uniform(65, 97)), outline="lime", width=5)


def smiley(draw, rng):
    draw.ellipse((5, 5, 95, 95), "gold")
    draw.ellipse((30, 28, 40, 45), "black")
    draw.ellipse((60, 28, 70, 45), "black")
    draw.arc((25, 30, 75, 78), 20, 160, "black", 6)


def hair(draw, rng):
    x = np.linspace(0, 100, 30)
    y = 50 + 25 * np.sin(x / rng.uniform(18, 30) + rng.uniform(0, 6))
    draw.line(np.c_[x, y].ravel().tolist(), "black", 3, "curve")


def black_bar(draw, rng):
    draw.rectangle((0, 38, 100, 62), "black")


def side_marker(draw, rng):
    draw.text((50, 50), "RL"[rng.integers(2)], "white", ImageFont.load_default(95), "mm")


def scribble(draw, rng):
    turns = np.linspace(0, 8 * np.pi, 80)
    x, y = 12 + 3 * turns + 10 * np.cos(turns), 50 + rng.uniform(12, 25) * np.sin(turns)
    draw.line(np.c_[x, y].ravel().tolist(), "blue", 4, "curve")


def speck(draw, rng):
    draw.rectangle((10, 10, 90, 90), "red")


def faint_word(draw, rng):
    draw.text((50, 50), "Kodiak Ltd", (255, 255, 255, 170), ImageFont.load_default(20), "mm")


def streak(draw, rng):
    draw.line([(rng.uniform(30, 70), 0), (rng.uniform(30, 70), 100)], "yellow", 2)


def chequers(draw, rng):
    for x, y in np.ndindex(4, 4):
        draw.rectangle((25 * x, 25 * y, 25 * x + 25, 25 * y + 25), ["black", "white"][(x + y) % 2])


def blot(draw, rng):
    for x, y in rng.uniform(30, 70, (6, 2)):
        draw.ellipse((x - 20, y - 20, x + 20, y + 20), (40, 20, 110))


# Each with its side, as a share of the photo's shorter side.
DOODLES = {
    draw.__name__: (draw, side)
    for draw, side in [
        *[(cross, 0.09), (triangle, 0.09), (star, 0.11), (scale_bar, 0.2), (box, 0.22)],
        *[(smiley, 0.1), (hair, 0.3), (black_bar, 0.22), (side_marker, 0.1), (scribble, 0.22)],
        *[(speck, 0.06), (faint_word, 0.33), (streak, 0.35), (chequers, 0.12), (blot, 0.12)],
    ]
}


def doodle(kind, photo, rng, kinds=DOODLES):
    """Return the photo with a mark at a random place, and the mark's box as fractions."""
    (draw, share), photo = kinds[kind], photo.convert("RGB")
    mark = Image.new("RGBA", (100, 100))
    draw(ImageDraw.Draw(mark), rng)
    side = round(share * rng.uniform(0.85, 1.15) * min(photo.size))
    mark = mark.resize((side, side), Image.Resampling.LANCZOS)
    corner = rng.integers(np.array(photo.size) - side)
    photo.paste(mark, corner.tolist(), mark)
    return photo, tuple((np.tile(corner, 2) + mark.getbbox()) / (2 * photo.size))
