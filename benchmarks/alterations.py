"""How well each whole-image measure picks out altered photos, and ignores the file format.

    python -m benchmarks.alterations DATA [--sets yosemite corel1000] [--photos 300]

For each alteration it gives the F1 of the best threshold on the best measure, with one photo in ten
altered. The threshold is chosen with the answers in hand, so this is a ceiling for `diff`.
"""

import argparse
import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from sidelight.collection import read_collection
from sidelight.collection.decode.shrinking import shrink
from sidelight.picture import Picture
from sidelight.vision.cues import WHOLE_IMAGE, get_cue
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

COLUMNS = [(name, measure) for name in WHOLE_IMAGE for measure in get_cue(name).measures]
FORMATS = {"JPEG 90": ("JPEG", 90), "JPEG 95": ("JPEG", 95), "WebP 90": ("WEBP", 90)}


def saved(image, kind, quality):
    file = io.BytesIO()
    image.save(file, kind, quality=int(quality), method=0)
    return Image.open(file).convert("RGB")


def to_image(values):
    return Image.fromarray(np.clip(np.rint(values), 0, 255).astype(np.uint8))


def cast(*signs):
    return lambda image, rng: to_image(image * (1 + np.array(signs) * rng.uniform(0.1, 0.25)))


def scaled(image, across, down, method=Image.Resampling.BICUBIC):
    return image.resize((round(image.width * across), round(image.height * down)), method)


def enlarged(method):
    def alter(image, rng):
        scale = 1 / rng.uniform(2, 4)
        return scaled(image, scale, scale).resize(image.size, method)

    return alter


def framed(image, rng):
    width = round(min(image.size) * rng.uniform(0.02, 0.05))
    colour = ["black", "white", tuple(rng.integers(256, size=3))][rng.integers(3)]
    return ImageOps.expand(ImageOps.crop(image, width), width, colour)


def letterboxed(image, rng):
    bars = (0, round(image.height * rng.uniform(0.05, 0.15)))
    return ImageOps.expand(ImageOps.crop(image, bars), bars)


def vignetted(image, rng):
    y, x = np.ogrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
    return to_image(image * (1 - rng.uniform(0.5, 0.8) * (x * x + y * y) / 2)[..., None])


ALTERATIONS = {
    "blur, σ 1 to 2.5": lambda im, rng: im.filter(ImageFilter.GaussianBlur(rng.uniform(1, 2.5))),
    "motion blur, 5 to 11 px": lambda im, rng: to_image(
        cv2.blur(np.asarray(im), (rng.integers(5, 12), 1))
    ),
    "shrunk 2 to 4 times and enlarged": enlarged(Image.Resampling.BICUBIC),
    "the same, by repeating pixels": enlarged(Image.Resampling.NEAREST),
    "JPEG quality 10 to 35": lambda im, rng: saved(im, "JPEG", rng.integers(10, 36)),
    "noise, σ 6 to 15": lambda im, rng: to_image(
        im + rng.normal(0, rng.uniform(6, 15), (im.height, im.width, 3))
    ),
    "border, 2 to 5%": framed,
    "letterbox, 5 to 15%": letterboxed,
    "vignette, 50 to 80%": vignetted,
    "warm cast, 10 to 25%": cast(1, 0, -1),
    "cool cast": cast(-1, 0, 1),
    "magenta cast": cast(1, -1, 1),
    "red gain alone": cast(1, 0, 0),
    "green gain alone": cast(0, 1, 0),
    "blue gain alone": cast(0, 0, 1),
    "darkened to 50 to 70%": lambda im, rng: to_image(np.asarray(im) * rng.uniform(0.5, 0.7)),
    "contrast at 50 to 70%": lambda im, rng: ImageEnhance.Contrast(im).enhance(
        rng.uniform(0.5, 0.7)
    ),
    "greyscale": lambda im, rng: im.convert("L").convert("RGB"),
    "half the size": lambda im, rng: scaled(im, 0.5, 0.5),
    "stretched by a quarter": lambda im, rng: scaled(im, 1.25, 1),
}


def measures(describer, image):
    pixels = np.asarray(shrink(image, image.size, describer.size))
    # One region stands in for the segmentation, which these cues do not use.
    record = describer(Picture(pixels, *image.size, regions=np.ones((1, 1, 1), bool)))
    return np.concatenate([record[f"cue.{name}"][0] for name in WHOLE_IMAGE]).astype(float)


def best_f1(clean, altered):
    """F1 of the best threshold on values in steps of the resolution, and the measure's words."""
    results = []
    for column, (_, measure) in enumerate(COLUMNS):
        for sign, words in ((-1, measure.low), (1, measure.high)):
            no, yes = (np.rint(sign * v[:, column] / measure.resolution) for v in (clean, altered))
            hits, false = (yes >= yes[:, None]).mean(axis=1), 9 * (no >= yes[:, None]).mean(axis=1)
            if words:
                results.append(((2 * hits / (hits + false + 1)).max(), words))
    return max(results)


def run(folder, count, describer):
    rng = np.random.default_rng(0)
    paths = rng.permutation([item.path for item in read_collection(folder).items])[:count]
    photos = [Image.open(path).convert("RGB") for path in paths]

    def resaved(image):
        return measures(describer, saved(image, "JPEG", 90) if rng.random() < 0.5 else image)

    clean = np.array([resaved(photo) for photo in photos])
    print(f"\n{folder.name}, {len(photos)} photos\n\n| Alteration | F1 | Measure |\n|---|---|---|")
    for name, alter in ALTERATIONS.items():
        chosen = rng.permutation(len(photos))[: count // 6]
        f1, words = best_f1(clean, np.array([resaved(alter(photos[i], rng)) for i in chosen]))
        print(f"| {name} | {f1:.2f} | {words} |")

    print("\n| Saved as | Largest mean shift, in steps | Most photos moved a step |\n|---|---|---|")
    photos = photos[: count // 3]
    before = np.array([measures(describer, photo) for photo in photos])
    for name, how in FORMATS.items():
        after = np.array([measures(describer, saved(photo, *how)) for photo in photos])
        steps = (after - before) / [measure.resolution for _, measure in COLUMNS]
        shift, moved = np.abs(steps.mean(axis=0)), (np.abs(steps) >= 1).mean(axis=0)
        print(
            f"| {name} | {shift.max():.2f} ({COLUMNS[shift.argmax()][0]})"
            f" | {moved.max():.0%} ({COLUMNS[moved.argmax()][0]}) |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["yosemite", "corel1000"])
    parser.add_argument("--photos", type=int, default=300)
    arguments = parser.parse_args()
    describer = Describer(VisionSettings.parse(WHOLE_IMAGE))
    for name in arguments.sets:
        run(arguments.data / name, arguments.photos, describer)


if __name__ == "__main__":
    main()
