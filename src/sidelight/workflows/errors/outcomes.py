"""How a model did on each image, from the keys that the user names."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sidelight.collection import Collection, Grouping
from sidelight.collection.keys.numbers import format_number, parse_numbers
from sidelight.exceptions import InputError
from sidelight.features.dataset import Key
from sidelight.learn.scan.losses import RIGHT, WRONG

GROUPS = ["wrong", "right"]

_CLIPPED = 0.95
"""Losses are clipped at this quantile before the line between the groups is set."""


@dataclass(frozen=True)
class Outcomes:
    """For each item of a collection.

    Attributes
    ----------
    losses : (n,) 1 for a wrong prediction and 0 for a right one, or the user's; NaN if unknown.
    line : the loss above which an item counts as wrong.
    loss : the key of the user's losses, if any.
    """

    losses: np.ndarray
    line: float
    labels: Grouping | None
    predictions: Grouping | None
    loss: str | None = None

    @classmethod
    def read(cls, collection: Collection, label: Key, prediction: Key, loss: Key) -> "Outcomes":
        labels = None if label is None else collection.grouping(label)
        if labels and labels.continuous:
            raise InputError(
                f"{labels.key!r} is a number with {len(labels.names):,} values, not a class. For"
                " a regression, give each image's error with --loss, and no --label."
            )
        if loss is not None:
            given = collection.grouping(loss)
            losses = np.append(parse_numbers(list(given.names), given.key), np.nan)[given.codes]
            if not len(known := losses[np.isfinite(losses)]):
                raise InputError(f"no image has a number for {given.key!r}")
            mean = np.minimum(known, np.quantile(known, _CLIPPED, method="lower")).mean()
            line = known[known <= mean].max(initial=known.min())  # a loss that an image has
            return cls(losses, float(line), labels, None, given.key)
        assert labels is not None
        predictions = collection.grouping(prediction)
        truths, guesses = (np.array([*map(_plain, one.names), ""]) for one in (labels, predictions))
        if not set(truths[:-1]) & set(guesses[:-1]):
            raise InputError(
                f"no value of {predictions.key!r} (such as {predictions.names[0]!r}) is a value of"
                f" {labels.key!r} (such as {labels.names[0]!r}); write the classes alike in both"
            )
        wrong = truths[labels.codes] != guesses[predictions.codes]
        losses = np.where((labels.codes >= 0) & (predictions.codes >= 0), wrong, np.nan)
        return cls(losses, 0.0, labels, predictions)

    @property
    def grouping(self) -> Grouping:
        codes = np.where(self.losses > self.line, WRONG, RIGHT)
        return Grouping(np.where(np.isnan(self.losses), -1, codes), GROUPS)

    @property
    def keys(self) -> dict[str, str | None]:
        """The keys that were read, by the name of their option."""
        return {
            "label": self.labels.key if self.labels else None,
            "prediction": self.predictions.key if self.predictions else None,
            "loss": self.loss,
        }


def _plain(name: str) -> str:
    """A class's name, as a spreadsheet may have saved it in one column and not in the other."""
    with suppress(ValueError):
        if (number := float(name)).is_integer() and "." in name:
            return format_number(number)
    return name.casefold()
