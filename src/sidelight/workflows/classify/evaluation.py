"""``evaluate``: a model's results on labelled images."""

import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from sidelight.collection import Grouping
from sidelight.exceptions import InputError
from sidelight.learn.metrics import ClassScores
from sidelight.report.wording import counted
from sidelight.store import outputs
from sidelight.store.exports import csv_bytes
from sidelight.workflows.classify.prediction import some_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FILES = {"evaluation.json", "classes.csv", "confusion.csv", "confusion.png"}


@dataclass(frozen=True, repr=False)
class Evaluation(ClassScores):
    """How well a model did: `accuracy`, `mean_class_accuracy` and `map`, all from 0 to 1.

    Attributes
    ----------
    classes : the model's classes, in the order of `confusion` and `average_precision`.
    seen_in_training : how many of the images are copies or near-copies of training images.
    unseen_accuracy : the accuracy on the others; None if there are none.
    skipped : ``{"path", "reason"}`` for each image that was left out.
    notes : sentences on how the sources were read.
    """

    classes: list[str]
    seen_in_training: int
    unseen_accuracy: float | None
    skipped: list[dict[str, str]]
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Evaluation of {counted(self.images.sum(), 'image')}: {self.accuracy:.1%} right>"

    def class_table(self) -> pl.DataFrame:
        """A row for each class that has images, with the class it is most often taken for."""
        mistakes = self.confusion * (1 - np.eye(len(self.classes), dtype=int))
        mistaken_for = [self.classes[row.argmax()] if row.any() else None for row in mistakes]
        return pl.DataFrame(
            {
                "class": self.classes,
                "images": self.images,
                "accuracy": self.class_accuracy,
                "ap": self.average_precision,
                "mistaken_for": pl.Series(mistaken_for, dtype=pl.String),
            }
        ).filter(pl.col("images") > 0)

    def summary(self) -> dict[str, Any]:
        table = self.class_table()
        return {
            "format": 1,
            "images": int(self.images.sum()),
            "accuracy": self.accuracy,
            "mean_class_accuracy": self.mean_class_accuracy,
            "map": self.map,
            "ap": dict(zip(table["class"], table["ap"], strict=True)),
            "classes": table.to_dicts(),
            "seen_in_training": self.seen_in_training,
            "unseen_accuracy": self.unseen_accuracy,
            "skipped": self.skipped,
            "notes": self.notes,
        }

    def plot_confusion(self) -> "Figure":
        from sidelight.report.confusion import plot_confusion

        return plot_confusion(self.confusion, self.classes)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write evaluation.json, classes.csv, confusion.csv and confusion.png.

        Only an earlier evaluation's unedited files are replaced, unless `force` is given.
        """
        true, predicted = np.nonzero(self.confusion)
        names = pl.Series(self.classes, dtype=pl.String)
        pairs = {
            "class": names[true],
            "predicted": names[predicted],
            "images": self.confusion[true, predicted],
        }
        self.plot_confusion().savefig(picture := io.BytesIO(), format="png")
        files = {
            "evaluation.json": (json.dumps(self.summary(), indent=1) + "\n").encode(),
            "classes.csv": csv_bytes(self.class_table()),
            "confusion.csv": csv_bytes(pl.DataFrame(pairs)),
            "confusion.png": picture.getvalue(),
        }
        outputs.write_folder(folder, _KIND, files, force=force)


def check_destination(
    folder: str | os.PathLike[str], *, force: bool = False, cache: str | None = None
) -> None:
    """Refuse, before any work, a folder that `save` would refuse or that holds `cache`."""
    outputs.check_cache_outside(folder, cache)
    outputs.check_folder(folder, _KIND, _FILES, force=force)


def class_indices(labels: Grouping, classes: list[str]) -> np.ndarray:
    """Each item's index among the model's classes, or −1 if it has no label."""
    index = {name: number for number, name in enumerate(classes)}
    if not labels.names:
        raise InputError("the images have no labels; put them in subfolders, or give --label")
    if unknown := [name for name in labels.names if name not in index]:
        raise InputError(
            f"{labels.key!r} gives {counted(len(unknown), 'unknown label')}: {some_names(unknown)}."
            f" The model's classes are {some_names(classes)}. Name the right key with"
            " --label, or leave those images out."
        )
    return np.array([*map(index.get, labels.names), -1])[labels.codes]


def _recognise(folder: Path) -> outputs.Checksums:
    return dict.fromkeys(_FILES) if all((folder / name).is_file() for name in _FILES) else {}


_KIND = outputs.FolderKind("evaluation", _recognise, exclusive=True)
