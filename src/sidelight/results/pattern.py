"""The public pattern: its figures, and the means to find it in any images."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from sidelight.comparison import PatternSummary
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions
from sidelight.store import results

if TYPE_CHECKING:
    from sidelight.collection import Globs
    from sidelight.learn.scan.detectors import Detector
    from sidelight.vision.settings import VisionSettings


@dataclass(frozen=True, eq=False)
class Recipe:
    """What it takes to look for stored patterns in other images.

    Attributes
    ----------
    settings : those of the run that made the patterns, as JSON values.
    arrays : their detectors (see `to_arrays`), and in "cues" the version of each cue.
    """

    settings: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]

    def detectors(self) -> "list[Detector]":
        from sidelight.results.detector_arrays import from_arrays

        return from_arrays(self.arrays)

    def vision(self, backbone: str | os.PathLike[str] | None = None) -> "VisionSettings":
        """How images must be described. `backbone` is where the model is now, if it has moved."""
        from sidelight.vision.cues import get_cue
        from sidelight.vision.settings import VisionSettings

        vision = VisionSettings.from_json(self.settings)
        for name, key in zip(vision.cues, self.arrays["cues"], strict=True):
            if get_cue(name).key != key:
                raise InputError(
                    f"the cue {name!r} has changed since the result was made, so its patterns would"
                    " not mean the same; register the earlier cue, or run the diff again"
                )
        return vision if backbone is None else replace(vision, backbone=os.fspath(backbone))

    def only(self, index: int) -> "Recipe":
        """The recipe of one of the patterns."""
        from sidelight.results.detector_arrays import to_arrays

        arrays = to_arrays([self.detectors()[index]])
        return Recipe(self.settings, arrays | {"cues": self.arrays["cues"]})


@dataclass(frozen=True, eq=False)
class Pattern(PatternSummary):
    """Something that images can have. It scores any collection, and saves to one small file.

    Its fields are those of `PatternSummary`, which are the keys in ``summary.json``.
    """

    _origin: InitVar[tuple[Recipe, int] | None] = None

    def __post_init__(self, _origin: tuple[Recipe, int] | None) -> None:
        object.__setattr__(self, "_origin", _origin)  # not a field, so `asdict` stays plain

    @classmethod
    def of(cls, summary: PatternSummary, recipe: Recipe, index: int) -> "Pattern":
        """The pattern that the recipe's detector number `index` finds."""
        values = {field.name: getattr(summary, field.name) for field in fields(summary)}
        return cls(**values, _origin=(recipe, index))

    @property
    def recipe(self) -> Recipe:
        recipe, index = vars(self)["_origin"]
        return recipe.only(index)

    @property
    def threshold(self) -> float:
        """An image has the pattern if its score is above this."""
        return self.recipe.detectors()[0].threshold

    def score(
        self,
        source: Any,
        *,
        backbone: str | os.PathLike[str] | None = None,
        exclude: "Globs" = None,
        path: str | None = None,
        **runtime: Unpack[RuntimeOptions],
    ) -> pl.DataFrame:
        """Look for the pattern in every image of a source.

        The arguments are those of `match`.

        Returns
        -------
        A row for each image, in the source's order: `path`, `time`, `score`, `present`, the box
        `x0`, `y0`, `x1`, `y1` of its best region in pixels, `width` and `height`. A file that
        cannot be read has nulls.
        """
        from sidelight.results.scoring import score_source

        return score_source(self.recipe, source, backbone, exclude, path, Runtime(**runtime))

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the pattern to one ``.npz`` file, for `load_pattern` and `match`.

        It holds the figures and the detector, but no path of an image. A file that Sidelight did
        not write is replaced only with `force`.
        """
        recipe = self.recipe
        results.write_pattern(self, recipe.settings, recipe.arrays, path, force=force)


def load_pattern(path: str | os.PathLike[str]) -> Pattern:
    """Open the file that `Pattern.save` wrote."""
    summary, settings, arrays = results.read_pattern(path)
    return Pattern.of(summary, Recipe(settings, arrays), 0)


def patterns_of(summaries: Sequence[PatternSummary], recipe: Recipe) -> tuple[Pattern, ...]:
    return tuple(Pattern.of(summary, recipe, index) for index, summary in enumerate(summaries))
