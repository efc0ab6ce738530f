"""Which images count as one observation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.execution.parallel import on_threads
from sidelight.execution.runtime import Runtime
from sidelight.learn.codes import combine, join
from sidelight.learn.copies.finder import Copies, find_copies


@dataclass(frozen=True)
class Units:
    """Three nested ways to count n images, as (n,) codes.

    Attributes
    ----------
    copies : the same picture.
    bursts : copies and near-copies, of which one tells as much as all.
    units : independent observations; bursts joined by scene or sequence, by the user's key, and
        by video or shot.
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

    def take(self, rows: np.ndarray) -> "Units":
        copies, bursts, units = (combine(c[rows]) for c in (self.copies, self.bursts, self.units))
        return Units(copies, bursts, units, self.backgrounds[rows], self.noun, self.notes)


def find_likeness(
    items: Sequence[Item], arrays: Mapping[str, Any], seed: int, runtime: Runtime
) -> Copies:
    """Which of the images resemble one another, from their stacked records. It sees no group."""
    # A video's frames already count by shot, and the names of images in memory are made up.
    paths = [item.path if item.time is None and item.image is None else None for item in items]
    return find_copies(
        arrays["fingerprint"], arrays.get("embedding"), seed, paths, on_threads(runtime)
    )


def count_units(
    likeness: Copies, groups: np.ndarray, named: np.ndarray, noun: str, apart: bool
) -> Units:
    """The units for a comparison of (n,) `groups`, which are -1 where unknown.

    `named` (n,) are the units that the user or the videos give. If `apart`, the user has said
    that every image is an observation of its own, and only copies count once.
    """
    copies, bursts = likeness.copies, likeness.bursts
    if apart:
        return Units(copies, copies, join(copies, named), np.zeros_like(groups), noun)
    found, backgrounds = likeness.count(groups)
    filmed = _shared(likeness.sequences)
    watched = ~filmed & _shared(found, of=bursts)
    if noun == "image" and np.mean(filmed | watched) > 0.5:
        noun = "sequence" if filmed.sum() > watched.sum() else "scene"
    compared = (backgrounds > 0) & _shared(backgrounds, of=found)
    notes = _notes(found[filmed], found[watched], backgrounds[compared])
    return Units(copies, bursts, join(found, named), backgrounds, noun, tuple(notes))


def _shared(codes: np.ndarray, of: np.ndarray | None = None) -> np.ndarray:
    """(n,) whether each image's code covers several images, or several of the (n,) codes `of`."""
    heads = slice(None) if of is None else np.unique(combine(codes, of), return_index=True)[1]
    return np.bincount(codes[heads])[codes] > 1


def _notes(sequences: np.ndarray, scenes: np.ndarray, backgrounds: np.ndarray) -> Iterator[str]:
    """Each argument has a code for every image that was counted in that way."""

    def count(codes: np.ndarray, noun: str) -> str:
        number = len(np.unique(codes))
        return f"{number:,} {noun}{'s' * (number != 1)}"

    advice = "If they really are separate observations, say so with --unit path."
    if len(sequences):
        yield (
            f"{len(sequences):,} images are consecutive frames, which are not independent. They"
            f" count as {count(sequences, 'sequence')}. {advice}"
        )
    if len(scenes):
        yield (
            f"{len(scenes):,} images repeat a view, as those of a fixed camera or a template do."
            f" They count as {count(scenes, 'scene')}. {advice}"
        )
    if len(backgrounds):
        yield (
            f"{len(backgrounds):,} images show {count(backgrounds, 'scene')} that several groups"
            " share, such as a fixed camera's or a template. Each is compared only with others of"
            " its scene."
        )
