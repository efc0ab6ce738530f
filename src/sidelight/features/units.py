"""Which images count as one observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.learn.codes import join
from sidelight.learn.copies.finder import Copies, find_copies


@dataclass(frozen=True)
class Units:
    """Three nested ways to count n images, as (n,) codes.

    Attributes
    ----------
    copies : the same picture.
    bursts : copies and near-copies, of which one tells as much as all.
    units : independent observations; bursts joined by the user's key, or by video or shot.
    backgrounds : images are compared only with those that share this code, as with a control.
    noun : what a unit is.
    notes : sentences for the reader on how the images were counted.
    """

    copies: np.ndarray
    bursts: np.ndarray
    units: np.ndarray
    backgrounds: np.ndarray
    noun: str = "image"
    notes: tuple[str, ...] = ()


def find_likeness(items: Sequence[Item], arrays: Mapping[str, Any], seed: int) -> Copies:
    """Which of the images resemble one another, from their stacked records. It sees no group."""
    return find_copies(arrays["fingerprint"], arrays.get("embedding"), seed)


def count_units(
    likeness: Copies, groups: np.ndarray, named: np.ndarray, noun: str, apart: bool
) -> Units:
    """The units for a comparison of (n,) `groups`, which are -1 where unknown.

    `named` (n,) are the units that the user or the videos give. If `apart`, the user has said
    that every image is an observation of its own.
    """
    bursts = likeness.copies if apart else likeness.units
    return Units(likeness.copies, bursts, join(bursts, named), np.zeros_like(groups), noun)
