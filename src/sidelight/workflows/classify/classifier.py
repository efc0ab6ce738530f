"""What a `Model` needs of a method, whether its words are local or belong to regions."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from sidelight.collection import Item
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import Features
from sidelight.store.models import Parts
from sidelight.vision.backbone import ModelFiles


class Occurrences(NamedTuple):
    """Where words occur in an image: (n,) columns of the encoding, (n, 4) boxes as fractions
    of the image, and (n,) contributions to a class's score; and what belongs to no place."""

    words: np.ndarray
    boxes: np.ndarray
    contributions: np.ndarray
    unplaced: float = 0.0


class Images(Protocol):
    """The readable images, with their features in the cache."""

    @property
    def features(self) -> Features: ...

    def take(self, indices: np.ndarray) -> "Images": ...


class Classifier(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of features."""

    def read(self, items: Sequence[Item], runtime: Runtime, words: bool = True) -> Any:
        """The `Images` that the other methods take; without ``words``, for `class_scores` only."""

    def encode(self, images: Any) -> np.ndarray:
        """(n, features) float32."""

    def class_scores(self, images: Any) -> np.ndarray:
        """(n, classes)."""

    def occurrences(self, images: Any, index: int, label: int) -> Occurrences:
        """The contributions add up to the SVM's score, less a constant of the class."""

    def describe(self) -> dict[str, Any]:
        """The settings, as JSON values."""

    def to_parts(self) -> Parts: ...


def check_backbone(name: str, revision: str) -> None:
    """Refuse weights other than those that a model was trained with."""
    if ModelFiles(name).revision != revision:
        raise InputError(
            f"the model was trained with other weights of the backbone {name!r} (revision"
            f" {revision[:12]}). Put those weights back, or train again."
        )


def other_cue_version(cue: str) -> InputError:
    return InputError(
        f"the model was trained with another version of the cue {cue!r}, so its words would not"
        " match. Train again, or use the version of Sidelight named in its model.json."
    )
