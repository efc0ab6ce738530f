"""Small drawn landscapes with marks planted in them."""

import numpy as np
from PIL import Image

from benchmarks.marks import plant
from sidelight.workflows.demo.landscapes import draw_scene


def scenes(seed, count, changes):
    """`changes` gives, for each kind, the places of the images that get it."""
    rng, images = np.random.default_rng(seed), []
    for index in range(count):
        image = Image.fromarray(np.asarray(draw_scene(rng, [])[0]))
        for kind in (kind for kind, places in changes.items() if index in places):
            image = plant(kind, image, 1, rng)[0]
        images.append(image)
    return images


def saved(images, folders):
    """Write each image as NUMBER.png in its folder, and return the paths."""
    paths = []
    for index, (image, folder) in enumerate(zip(images, folders, strict=True)):
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(str(folder / f"{index}.png"))
        image.save(paths[-1], compress_level=1)
    return paths


def places(result, pattern):
    """The numbers of a pattern's images, whether they are files or in memory."""
    paths = result.matches.filter(pattern=pattern.id)["path"]
    return set(paths.str.extract(r"(\d+)(?:\]|\.png)$").cast(int))
