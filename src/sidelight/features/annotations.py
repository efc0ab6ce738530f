"""Each annotated class as a view of measures: its presence, count, size and position."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, NoReturn

import numpy as np

from sidelight.collection.annotations.shapes import OBJECT, Annotations, class_label
from sidelight.learn.scan.view import View
from sidelight.vision.cues import Cue
from sidelight.vision.cues.cue import Measure

PREFIX = "annotation."

MOST_CLASSES = 200
"""The commonest classes are tested. Each takes a few numbers for every image."""

UNDEFINED = -1.0
"""Below every value of every measure, so that an image without one is in no tail."""

PRESENT, COUNT, SHARE = range(3)
"""The columns that every annotated image has. The rest are defined only where the class is."""


class _Column(NamedTuple):
    """Only high values count. `words` and `above` take the class, and `above` a threshold too."""

    words: str
    above: str
    resolution: float
    mirrored: bool = False


_COLUMNS = (
    _Column("annotated with {}", "annotated with {}", 0.5),
    _Column("many of {}", "{} annotated {count} times or more", 0.5),
    _Column("much of {}", "{} covering over {share} of the frame", 0.001),
    _Column("large {}", "large {}, on average over {share} of the frame", 0.0005),
    _Column("small {}", "small {}, on average under {share} of the frame", 0.0005, True),
    _Column("{} to the right", "{} centred over {share} of the way from the left", 0.02),
    _Column("{} to the left", "{} centred under {share} of the way from the left", 0.02, True),
    _Column("{} low in the frame", "{} centred over {share} of the way from the top", 0.02),
    _Column("{} high in the frame", "{} centred under {share} of the way from the top", 0.02, True),
)
_CLASSES_LISTED = 20
_LONGEST_TAIL = 0.6
"""Of the images with the class. A longer tail of size or position says only that it is there."""


def annotation_cue(view: str) -> Cue:
    label = f"“{view.removeprefix(PREFIX)}”"
    measures = tuple(Measure(None, one.words.format(label), one.resolution) for one in _COLUMNS)
    return Cue("annotation", "annotations", "image", _not_in_pixels, measures)


def describe_tail(view: str, column: int, threshold: float) -> str:
    """What the images above a threshold have, in words."""
    share = 1 - threshold if _COLUMNS[column].mirrored else threshold
    return _COLUMNS[column].above.format(
        f"“{view.removeprefix(PREFIX)}”", count=int(threshold) + 1, share=f"{100 * share:.3g}%"
    )


def _not_in_pixels(scene: object) -> NoReturn:
    raise TypeError("annotations are read from a source, not computed from its pixels")


@dataclass(frozen=True)
class Annotated:
    """The annotations of n images.

    Attributes
    ----------
    known : (n,) whether each image has been annotated, if only as holding nothing.
    mapped : (n,) whether that is by a label map, which tells nothing of counts and sizes.
    shapes : for each class, commonest first, (m, 4): the image, the share of its frame, and the
        x and y of the centre of each shape. What is not known is NaN.
    tested : the classes to search.
    """

    known: np.ndarray
    mapped: np.ndarray
    shapes: dict[str, np.ndarray]
    tested: tuple[str, ...] = ()

    @classmethod
    def of(cls, annotations: Sequence[Annotations | None], sizes: np.ndarray) -> "Annotated":
        """`sizes` (n, 2) are the widths and heights of the images."""
        listed = defaultdict(list)
        for row, (own, size) in enumerate(zip(annotations, sizes.tolist(), strict=True)):
            width, height = own.frame if own and own.frame else size
            for label, x0, y0, x1, y1, area in own.shapes if own else ():
                centre = (x0 + x1) / 2 / width, (y0 + y1) / 2 / height
                listed[label].append((row, area / width / height, *centre))
        shapes = {label: np.array(rows) for label, rows in listed.items()}
        order = sorted(shapes, key=lambda label: (-len(np.unique(shapes[label][:, 0])), label))
        return cls(
            np.array([own is not None for own in annotations]),
            np.array([bool(own and own.label_map) for own in annotations]),
            {label: shapes[label] for label in order},
        )

    def take(self, rows: np.ndarray) -> "Annotated":
        """The annotations of the images at these sorted places."""
        shapes = {label: own[np.isin(own[:, 0], rows)] for label, own in self.shapes.items()}
        for own in shapes.values():
            own[:, 0] = rows.searchsorted(own[:, 0])
        return Annotated(self.known[rows], self.mapped[rows], shapes, self.tested)

    def describe(self) -> str:
        """A sentence on which classes there are."""
        listed = islice(self.shapes.items(), _CLASSES_LISTED)
        named = [f"{label} ({len(np.unique(rows[:, 0])):,})" for label, rows in listed]
        more = len(self.shapes) - len(named)
        return (
            f"{self.known.sum():,} of the {len(self.known):,} images are annotated. Classes, with"
            f" their images: {', '.join(named) or 'none'}{f' and {more:,} more' * (more > 0)}."
        )

    def worth_testing(self, groups: np.ndarray, names: Sequence[str]) -> tuple[str, ...]:
        """The classes to compare between (n,) groups.

        There are none if a group is mostly not annotated, since every class would only say that.
        If the groups are the classes themselves, the objects are compared whatever their class.
        """
        if not self.shapes or self.unannotated(groups).any():
            return ()
        owners = [np.unique(groups[rows[:, 0].astype(int)]) for rows in self.shapes.values()]
        pairs = zip(self.shapes, owners, strict=True)
        if all([class_label(names[code]) for code in codes] == [label] for label, codes in pairs):
            return (OBJECT,)
        return tuple(label for label, rows in self.shapes.items() if len(rows) > 1)[:MOST_CLASSES]

    def unannotated(self, groups: np.ndarray) -> np.ndarray:
        """For each group, whether most of its images are not annotated."""
        return 2 * np.bincount(groups, self.known) < np.bincount(groups)

    def measures(self, label: str) -> np.ndarray:
        """(n, columns) for one class. `OBJECT` stands for all, unless it is one of them."""
        pooled = [np.empty((0, 4)), *(self.shapes.values() if label == OBJECT else ())]
        shapes = self.shapes[label] if label in self.shapes else np.vstack(pooled)
        placed = shapes[np.isfinite(shapes).all(axis=1)]
        count, rows = len(self.known), placed[:, 0].astype(int)
        counts = np.bincount(shapes[:, 0].astype(int), minlength=count)
        sums = np.column_stack([np.bincount(rows, column, count) for column in placed[:, 1:].T])
        with np.errstate(invalid="ignore"):
            size, x, y = (sums / np.bincount(rows, minlength=count)[:, None]).clip(0, 1).T
        size[self.mapped] = np.nan
        columns = counts > 0, counts, sums[:, 0].clip(0, 1), size, 1 - size, x, 1 - x, y, 1 - y
        return np.nan_to_num(
            np.where(self.known[:, None], np.column_stack(columns), np.nan), nan=UNDEFINED
        )

    def view(self, name: str) -> View:
        values = self.measures(name.removeprefix(PREFIX))
        return View.of_images(name, "annotation", values.astype(np.float32))


def for_search(view: View) -> View:
    """A class's view with a floor under each measure, so that only presence can cut at absence.

    No ranking is cut between equal values, and a threshold above a floor picks the same images
    from the view itself.
    """
    values = np.array(view.vectors)[:, 0]
    there = values[values[:, PRESENT] > 0]
    for column, own in enumerate(there.T):
        if column == PRESENT:
            floor = 0.0
        elif (defined := own[own != UNDEFINED]).size:
            share = 1 - _LONGEST_TAIL if column > SHARE else 0
            floor = np.quantile(defined, share, method="lower")
        else:
            continue
        values[:, column] = np.maximum(values[:, column], floor)
    return replace(view, vectors=values[:, None])
