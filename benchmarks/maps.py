"""Do a model's maps show what its score rests on?

    python -m benchmarks.maps MODEL FOLDER...

For a sample of the folders' photos, the part of a 16 x 16 grid that the map ranks highest is
painted grey, and the predicted class is scored again. So is as much chosen at random, either as
scattered cells or as the map's own shape at another place.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import sidelight

SIDE = 16


def hidden(image: Image.Image, cells: np.ndarray) -> Image.Image:
    mask = Image.fromarray(cells).resize(image.size, Image.Resampling.NEAREST)
    return Image.composite(Image.new("RGB", image.size, "grey"), image, mask)


def top_part(values: np.ndarray, share: float) -> np.ndarray:
    ranks = values.ravel().argsort().argsort().reshape(values.shape)
    return ranks >= (1 - share) * values.size


def drops(model: sidelight.Model, paths: list[Path], share: float, jobs: int | None) -> np.ndarray:
    """(photos, 3): the score lost by hiding the top part, scattered cells, and a moved shape."""
    rng, rows = np.random.default_rng(0), []
    for path in paths:
        image = Image.open(path).convert("RGB")
        evidence = model.evidence(path, jobs=jobs)
        cells = evidence.reshape(SIDE, -1, SIDE, len(evidence) // SIDE).sum(axis=(1, 3))
        top = top_part(cells, share)
        moved = np.roll(top, rng.integers(SIDE, size=2), axis=(0, 1))
        masks = top, top_part(rng.random(top.shape), share), moved
        scores = model.scores([image, *(hidden(image, mask) for mask in masks)], jobs=jobs)
        whole, *others = scores[:, scores[0].argmax()]
        rows.append(whole - np.array(others))
    return np.array(rows)


def report(lost: np.ndarray) -> None:
    means, errors = lost.mean(axis=0), lost.std(axis=0) / np.sqrt(len(lost))
    print("| Hidden | Score lost | The top part's loss, over this |\n|---|---|---|")
    names = "The map's top part", "Random cells", "The same shape, moved at random"
    for name, mean, error in zip(names, means, errors, strict=True):
        print(f"| {name} | {mean:.3f} ± {error:.3f} | {means[0] / mean:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--share", type=float, default=0.1, help="of the picture to hide")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    photos = sorted(path for folder in options.folders for path in folder.rglob("*.jpg"))
    paths = np.random.default_rng(0).permutation(photos)
    model = sidelight.load_model(options.model)
    report(drops(model, paths[: options.photos], options.share, options.jobs))


if __name__ == "__main__":
    main()
