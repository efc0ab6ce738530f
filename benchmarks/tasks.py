"""Labelled photos, and small classifiers trained on them, for the benchmarks that need a model."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.marks import plant

SETS = {
    "corel1000": "corel1000/*/*",
    "birds-train": "birds200/*/[a-c]*/*",
    "caltech": "office_caltech/caltech/*/*",
    "amazon": "office_caltech/amazon/*/*",
    "flowers102": "flowers102/*/*/*",
}
SIDE = 160
"""The side at which ResNet-18 sees a photo."""

ZOOM = 2
"""Marks for it to learn are this many times their usual size, or it would hardly see them."""

_features = {}


@cache
def by_class(data, name, classes=12, most=80):
    """Up to `most` photos of each of the largest classes of a set."""
    photos = {}
    for path in np.random.default_rng(0).permutation(
        sorted(Path(data).absolute().glob(SETS[name]))
    ):
        photos.setdefault(path.parent.name, []).append(str(path))
    largest = sorted(photos, key=lambda kind: (-len(photos[kind]), kind))[:classes]
    return {kind: photos[kind][:most] for kind in sorted(largest)}


def two_classes(data, name, rng):
    """Two broad classes, each made of half of a set's kinds: the photos, labels and kinds."""
    photos = by_class(data, name)
    kinds = rng.permutation(sorted(photos))
    rows = [(path, i % 2, kind) for i, kind in enumerate(kinds) for path in photos[kind]]
    paths, labels, kinds = rng.permutation(np.array(rows)).T
    return paths, labels.astype(int), kinds


def noisy(labels, rng):
    """Two classes' labels with a quarter swapped, so that a model can gain by a mark."""
    return labels ^ (rng.random(len(labels)) < 0.25)


def marked(paths, chosen, kind, style, rng, work, zoom=1):
    """The paths, those in the mask `chosen` replaced by marked copies in the folder `work`."""
    paths = list(paths)
    for index in np.flatnonzero(chosen):
        with Image.open(paths[index]) as photo:
            changed = plant(kind, photo, style, rng, zoom)[0]
        paths[index] = str(work / f"{index}.png")
        changed.save(paths[index], compress_level=1)
    return np.array(paths)


@cache
def _resnet():
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True).eval()


def features(images):
    """Frozen ResNet-18 features of PIL images. Each distinct picture is run once.

    They are the mean of the last stage, and the maximum of the second, in which small things show.
    """
    import torch

    small = [
        np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.BILINEAR)) for image in images
    ]
    keys = [hashlib.sha256(pixels).digest() for pixels in small]
    new = list(
        {k: pixels for k, pixels in zip(keys, small, strict=True) if k not in _features}.items()
    )
    for start in range(0, len(new), 16):
        some, pixels = zip(*new[start : start + 16], strict=True)
        batch = (np.stack(pixels) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.inference_mode():
            stages = _resnet()(torch.from_numpy(batch).float().permute(0, 3, 1, 2))
        vectors = torch.hstack([stages[4].mean((2, 3)), stages[2].amax((2, 3))])
        _features.update(zip(some, vectors.numpy(), strict=True))
    return np.array([_features[key] for key in keys])


def features_of_files(paths):
    return features(map(Image.open, paths))


class Model:
    """A logistic regression on `features`, which gives probabilities for a list of images."""

    def __init__(self, head):
        self.head = head

    def __call__(self, images):
        return self.head.predict_proba(features(images))

    def of_files(self, paths):
        return self(map(Image.open, paths))


def fit(vectors, labels, weights=None):
    head = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=1000))
    return head.fit(vectors, labels, logisticregression__sample_weight=weights)


def train_on(paths, labels):
    return Model(fit(features_of_files(paths), labels))
