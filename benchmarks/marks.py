"""Marks and whole-image changes to plant in photos.

A local mark varies from photo to photo in size, place, opacity and content, and from trial to
trial in style (its colour, font or wording), as one source's watermark differs from another's.
"""

import io
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

COLOURS = [(220, 30, 40), (20, 90, 220), (250, 200, 0), (0, 160, 80), (200, 40, 200), (255, 120, 0)]
FONTS = ["DejaVuSans.ttf", "DejaVuSerif.ttf", "DejaVuSans-Bold.ttf", "DejaVuSansMono.ttf"]
SIGNATURES = ["© J. Marsh", "stockpix", "PREVIEW", "photo.example", "© Lindqvist", "SAMPLE"]


@cache
def _font(index, size=64):
    folder = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    return ImageFont.truetype(folder / FONTS[index % len(FONTS)], size)


def _canvas(width, height, fill=(0, 0, 0, 0)):
    image = Image.new("RGBA", (width, height), fill)
    return image, ImageDraw.Draw(image)


def _lettering(text, font, colour):
    left, top, right, bottom = font.getbbox(text)
    image, draw = _canvas(right - left, bottom - top, (*colour, 0))
    draw.text((-left, -top), text, font=font, fill=(*colour, 255))
    return image


# Each of these returns a drawing, its longer side as a share of the photo's shorter side, and its
# opacity. `style` is fixed for a trial; `rng` varies from photo to photo.


def logo(style, rng):
    image, draw = _canvas(128, 128)
    draw.regular_polygon((64, 64, 62), 4 + style % 5, fill=COLOURS[style % 6])
    draw.text((64, 64), "KSTVNR"[style % 6], font=_font(2, 70), fill="white", anchor="mm")
    return image, rng.uniform(0.075, 0.11), rng.uniform(0.85, 1)


def watermark(style, rng):
    image = _lettering(SIGNATURES[style % 6], _font(style), (255, 255, 255))
    return image, rng.uniform(0.24, 0.34), rng.uniform(0.55, 0.8)


def date_stamp(style, rng):
    text = f"{rng.integers(1995, 2020)}.{rng.integers(1, 13):02}.{rng.integers(1, 29):02}"
    colour = [(255, 140, 20), (255, 220, 40), (255, 70, 30)][style % 3]
    return _lettering(text, _font(2 + style % 2), colour), rng.uniform(0.2, 0.28), 1.0


def scratch(style, rng):
    """A thin, slightly bent line that covers about 0.2% of the photo."""
    image, draw = _canvas(400, 400, (255, 255, 255, 0))
    x = np.linspace(0, 1, 30)
    y = 200 + rng.uniform(-25, 25) * np.sin(np.pi * x * rng.uniform(0.7, 1.5))
    draw.line(list(zip(400 * x, y, strict=True)), fill="white", width=7, joint="curve")
    image = image.rotate(37 * style + rng.uniform(-15, 15), Image.Resampling.BICUBIC)
    return image.crop(image.getchannel("A").getbbox()), rng.uniform(0.28, 0.38), 1.0


def ruler(style, rng):
    image, draw = _canvas(400, 64, [(245, 245, 240), (240, 220, 120)][style % 2])
    for tick in range(21):
        draw.line([(10 + 19 * tick, 0), (10 + 19 * tick, 24 if tick % 5 else 44)], "black", 5)
    image = image.rotate(rng.uniform(-20, 20), Image.Resampling.BICUBIC, expand=True)
    return image, rng.uniform(0.22, 0.34), 1.0


def barcode(style, rng):
    cells = 7 + style % 4
    bits = np.pad(rng.integers(0, 2, (cells, cells)), 1, constant_values=1).astype(np.uint8)
    image = Image.fromarray(255 * bits).resize((128, 128), Image.Resampling.NEAREST)
    return image.convert("RGBA"), rng.uniform(0.08, 0.12), 1.0


def arrow(style, rng):
    image, draw = _canvas(160, 160)
    points = [(10, 70), (95, 70), (95, 45), (150, 80), (95, 115), (95, 90), (10, 90)]
    draw.polygon(points, fill=COLOURS[style % 6])
    image = image.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC)
    return image.crop(image.getchannel("A").getbbox()), rng.uniform(0.1, 0.15), 1.0


def pen_ring(style, rng):
    image, draw = _canvas(160, int(rng.uniform(120, 160)))
    draw.ellipse((0, 0, 159, image.height - 1), outline=COLOURS[style % 6], width=10)
    return image, rng.uniform(0.11, 0.17), rng.uniform(0.85, 1)


def caption(style, rng):
    text = _lettering(f"CAM {rng.integers(1, 100):02}", _font(style), (255, 255, 255))
    image, _ = _canvas(text.width + 24, text.height + 24, (0, 0, 0, 255))
    image.alpha_composite(text, (12, 12))
    return image, rng.uniform(0.14, 0.2), rng.uniform(0.8, 1)


def sticker(style, rng):
    """A plain dot that covers about 0.2% of the photo."""
    image, draw = _canvas(64, 64)
    draw.ellipse((0, 0, 63, 63), fill=COLOURS[(style + 1) % 6])
    return image, rng.uniform(0.05, 0.065), 1.0


def colour_cast(photo, style, rng):
    tint = np.array([(1, 0, -1), (-1, 0, 1), (-0.5, 1, -0.5), (0.5, -1, 0.5)][style % 4])
    gains = 1 + rng.uniform(0.1, 0.2) * tint
    return Image.fromarray(np.clip(np.asarray(photo) * gains, 0, 255).astype(np.uint8))


def blur(photo, style, rng):
    return photo.filter(ImageFilter.GaussianBlur(rng.uniform(1.0, 2.0)))


def compression(photo, style, rng):
    buffer = io.BytesIO()
    photo.save(buffer, "JPEG", quality=int(rng.integers(10, 30)))
    return Image.open(buffer)


def border(photo, style, rng):
    width = max(2, round(rng.uniform(0.02, 0.05) * min(photo.size)))
    return ImageOps.expand(ImageOps.crop(photo, width), width, ["black", "white"][style % 2])


def resolution(photo, style, rng):
    scale = rng.uniform(0.4, 0.55)
    return photo.resize([round(side * scale) for side in photo.size], Image.Resampling.LANCZOS)


def aspect(photo, style, rng):
    return ImageOps.fit(photo, (photo.width, round(photo.width / rng.uniform(1.9, 2.1))))


def grey(photo, style, rng):
    return photo.convert("L").convert("RGB")


LOCAL = {
    mark.__name__: mark
    for mark in (
        *(logo, watermark, date_stamp, scratch),
        *(ruler, barcode, arrow, pen_ring, caption, sticker),
    )
}
WHOLE = {
    change.__name__: change
    for change in (colour_cast, blur, compression, border, resolution, aspect, grey)
}


def plant(kind, photo, style, rng, zoom=1):
    """Return the changed photo, and the mark's box as fractions of its width and height."""
    photo = photo.convert("RGB")
    if kind in WHOLE:
        return WHOLE[kind](photo, style, rng), (0.0, 0.0, 1.0, 1.0)
    mark, size, opacity = LOCAL[kind](style, rng)
    scale = zoom * size * min(photo.size) / max(mark.size)
    width, height = (max(2, round(side * scale)) for side in mark.size)
    mark = mark.resize((width, height), Image.Resampling.LANCZOS)
    x, y = int(rng.integers(photo.width - width)), int(rng.integers(photo.height - height))
    photo.paste(mark, (x, y), mark.getchannel("A").point(lambda alpha: alpha * opacity))
    return photo, tuple(np.array([x, y, x + width, y + height]) / (2 * photo.size))
