"""A trained vocabulary and classifier."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np
import polars as pl
from PIL import Image

from sidelight.collection import Collection, Globs, Reading
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions
from sidelight.features.extraction import open_collection
from sidelight.learn.d2c2 import presets
from sidelight.learn.metrics import score_classes
from sidelight.store import models
from sidelight.workflows.classify import word_maps
from sidelight.workflows.classify.classifier import Classifier
from sidelight.workflows.classify.evaluation import Evaluation, class_indices
from sidelight.workflows.classify.local_classifier import ENCODERS, LocalClassifier
from sidelight.workflows.classify.prediction import (
    image_table,
    in_batches,
    labelled_only,
    require_readable,
    some_names,
)
from sidelight.workflows.classify.region_classifier import RegionClassifier
from sidelight.workflows.classify.repeats import TrainingImages


class Model:
    """What `train` and `load_model` give.

    Its methods take a source as `train` does, and the same exclude, path, jobs, device, cache,
    cluster and progress. Deep and many-band images are shown with the training's range and bands.

    Attributes
    ----------
    classes : the labels, as text.
    skipped : ``{"path", "reason"}`` for each image left out of training. It is not saved.
    notes : sentences on how the training images were read. They are not saved.
    """

    def __init__(
        self,
        classifier: Classifier,
        training: dict[str, Any],
        images: TrainingImages,
        skipped: Sequence[dict[str, str]] = (),
        notes: Sequence[str] = (),
    ) -> None:
        self._classifier = classifier
        self._training = training
        self._images = images
        self.classes: list[str] = training["classes"]
        self.skipped = list(skipped)
        self.notes = list(notes)

    def __repr__(self) -> str:
        return f"<Model: {self._training['method']}, {len(self.classes):,} classes>"

    def summary(self) -> dict[str, Any]:
        """The method, the classes with their numbers of images, and the settings chosen."""
        return self._training | {
            "features": self._classifier.shape[1],
            "settings": self._classifier.describe(),
        }

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Only an earlier, unedited model is replaced, unless `force` is given."""
        parts = self._classifier.to_parts() | {"training": asdict(self._images)}
        models.write_model(folder, self.summary(), parts, force=force)

    def open(
        self,
        source: Any,
        *,
        exclude: Globs = None,
        path: str | None = None,
        **runtime: Unpack[RuntimeOptions],
    ) -> Collection:
        """A source as the model reads it, with its `notes`. It can stand for the source."""
        if isinstance(source, Collection):
            return source
        reading = Reading.from_json(self._training, exclude, path)
        return open_collection(source, Runtime(**runtime), reading)

    def predict(
        self,
        source: Any,
        *,
        scores: bool = False,
        exclude: Globs = None,
        path: str | None = None,
        **runtime: Unpack[RuntimeOptions],
    ) -> pl.DataFrame:
        """A row for each image: path, time, label, score, margin and skipped.

        The score is the SVM's, not a probability: near 1 for a typical member of the class and
        near −1 for others. The margin is its lead over the second class. An unreadable image has
        nulls, and the reason under "skipped". With ``scores``, each class has a column too.
        """
        run = Runtime(**runtime)
        collection = self.open(source, exclude=exclude, path=path, **runtime)
        images = self._classifier.read(collection.items, run, words=False)
        found = in_batches(self._classifier.class_scores, images, "Classifying", run)
        second, first = np.partition(found, -2, axis=1)[:, -2:].T
        columns = {
            "label": pl.Series(self.classes, dtype=pl.String)[found.argmax(axis=1)],
            "score": first,
            "margin": first - second,
        }
        if scores:
            columns |= {f"score_{name}": found[:, i] for i, name in enumerate(self.classes)}
        values = pl.DataFrame(columns).cast({pl.Float64: pl.Float32})
        return image_table(collection, images.features, values)

    def scores(
        self, images: Sequence[Image.Image], *, jobs: int | None = None, device: str = "cpu"
    ) -> np.ndarray:
        """(n, classes) scores of images in memory, with a column for each of `classes` in order.

        They are those of `predict`, but nothing stays in the feature cache.
        """
        if not len(images):
            return np.empty((0, len(self.classes)))
        with tempfile.TemporaryDirectory(prefix="sidelight-") as cache:
            run = Runtime(jobs, device, cache)
            items = self.open(list(images), jobs=jobs, device=device, cache=cache).items
            read = self._classifier.read(items, run, words=False)
            if skipped := read.features.skipped:
                index = read.features.skipped_at[0]
                raise InputError(f"image {index} cannot be scored: {skipped[0]['reason']}")
            return in_batches(self._classifier.class_scores, read, "Classifying", run)

    def encode(
        self,
        source: Any,
        *,
        exclude: Globs = None,
        path: str | None = None,
        **runtime: Unpack[RuntimeOptions],
    ) -> pl.DataFrame:
        """As `predict`, with each image's words in the columns word_0, word_1, ..."""
        run = Runtime(**runtime)
        collection = self.open(source, exclude=exclude, path=path, **runtime)
        images = self._classifier.read(collection.items, run)
        encoded = in_batches(self._classifier.encode, images, "Encoding images", run)
        names = [f"word_{number}" for number in range(encoded.shape[1])]
        return image_table(collection, images.features, pl.DataFrame(encoded, names, orient="row"))

    def evaluate(
        self,
        source: Any,
        label: Any = None,
        *,
        exclude: Globs = None,
        path: str | None = None,
        **runtime: Unpack[RuntimeOptions],
    ) -> Evaluation:
        """Compare predictions with labels, by default from the key that `train` was given."""
        run = Runtime(**runtime)
        collection = self.open(source, exclude=exclude, path=path, **runtime)
        keys = collection.keys()
        if label is None and self._training["label"] in keys:
            label = self._training["label"]
        labels = collection.grouping(label)
        truth = class_indices(labels, self.classes)
        rows, skipped = labelled_only(collection, labels)
        images = self._classifier.read([collection.items[row] for row in rows], run, words=False)
        found = in_batches(self._classifier.class_scores, images, "Classifying", run)
        features = images.features
        truth = truth[rows[features.kept]]
        result = score_classes(truth, found)
        seen = self._images.seen(features, run)
        right = found.argmax(axis=1) == truth
        return Evaluation(
            result.confusion,
            result.average_precision,
            self.classes,
            int(seen.sum()),
            None if seen.all() else float(right[~seen].mean()),
            skipped + features.skipped,
            list(collection.notes),
        )

    def evidence(
        self, image: Any, label: str | None = None, **runtime: Unpack[RuntimeOptions]
    ) -> np.ndarray:
        """Map what each place in an image adds to a class's score, by default the predicted one.

        Returns (64, 64) values that span the whole upright image; above 0 is evidence for the
        class, and below 0 against it. They add up to the score, less that of the mean training
        encoding.
        """
        if label is not None and str(label) not in self.classes:
            known = some_names(self.classes)
            raise InputError(f"the model has no class {label!r}; its classes are {known}")
        run = Runtime(**runtime)
        items = self.open([image], **runtime).items
        if len(items) != 1:
            raise InputError(f"evidence is mapped for one image at a time; got {len(items):,}")
        images = self._classifier.read(items, run)
        require_readable(images)
        if label is None:
            label = self.classes[self._classifier.class_scores(images).argmax()]
        column = self.classes.index(str(label))
        return word_maps.evidence_map(self._classifier.occurrences(images, 0, column))

    def write_words(
        self,
        source: Any,
        path: str | os.PathLike[str],
        *,
        exclude: Globs = None,
        force: bool = False,
        **runtime: Unpack[RuntimeOptions],
    ) -> dict[str, Any]:
        """Write a page of each class's most telling words and of evidence maps, drawn from the
        source's images under their predicted classes. Returns a summary.

        `path` is the page's. For a table that needs a template, pass what `open` gives.
        """
        word_maps.check_page_destination(path, force)
        run = Runtime(**runtime)
        collection = self.open(source, exclude=exclude, **runtime)
        images = self._classifier.read(collection.items, run)
        summary = word_maps.write_page(self._classifier, self.classes, images, path, run, force)
        skipped = collection.skipped + images.features.skipped
        return summary | {"skipped": skipped, "notes": [*summary["notes"], *collection.notes]}


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Open what `Model.save` or ``sidelight train`` wrote."""
    with models.read_model(folder) as (description, parts):
        method, settings = description["method"], description.pop("settings")
        classifier: Classifier
        if method in ENCODERS:
            classifier = LocalClassifier.from_parts(method, settings, parts)
        elif method in presets.METHODS:
            classifier = RegionClassifier.from_parts(settings, parts)
        else:
            raise InputError(f"{folder} uses the unknown method {method!r}. Upgrade Sidelight.")
        if (len(description["classes"]), description["features"]) != classifier.shape:
            raise ValueError("its two files come from different models")
        return Model(classifier, description, TrainingImages.from_arrays(parts["training"]))
