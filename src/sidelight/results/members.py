"""Which of a result's files have a pattern, and where: its tables, read back as arrays."""

from functools import cached_property

import numpy as np
import polars as pl

from sidelight.results.pattern import Pattern
from sidelight.results.result import Result

_SIDES = ["x0", "y0", "x1", "y1", "width", "height"]


def classes_of(result: Result) -> tuple[list[str], np.ndarray]:
    """What a model predicts, and (n,) each file's code: the groups, or the labels of `errors`."""
    files = result.scores
    if "label" not in files.columns:
        names = [group.name for group in result.groups]
        return names, files["group"].cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
    from sidelight.collection.keys.grouping import group_values

    labels = group_values(files["label"].to_list(), "label")
    return labels.names, labels.codes


class Members:
    """One pattern over the n rows of `Result.scores`.

    Attributes
    ----------
    scores : (n,) NaN for a file that was not scored.
    present, listed : (n,) whether the file has the pattern, and whether it is in its list. A slice
        of one class lists no other.
    units : (n,) codes; -1 for an unreadable file.
    """

    def __init__(self, result: Result, pattern: Pattern) -> None:
        self._result, self._id = result, pattern.id
        self.scores = result.scores[pattern.id].to_numpy()
        self.present = self.scores > np.float64(pattern.threshold)
        within = pattern.slice and pattern.slice["within"]
        self.listed = self.present & (
            (result.scores["label"] == within).to_numpy() if within else True
        )
        self.units = result.scores["unit"].fill_null(-1).to_numpy()

    @property
    def pixels(self) -> int:
        """How many pixels the largest of the result's matched images has."""
        matches = self._result.matches
        return int((matches["width"] * matches["height"]).fill_null(0).to_numpy().max(initial=1))

    def region(self, row: int) -> tuple[np.ndarray, np.ndarray | None]:
        """A member's box in fractions of the frame, and its mask if it has one."""
        match = self._matches[row]
        *box, width, height = self._result.matches[match, _SIDES].row(0)
        return np.divide(box, [width, height] * 2), self._result.mask_of(match)

    @cached_property
    def _matches(self) -> dict[int, int]:
        """Each member's row in the matches, which list them by falling score."""
        rows = np.flatnonzero(self.listed)
        ranked = rows[np.argsort(-self.scores[rows], kind="stable")].tolist()
        places = (self._result.matches["pattern"] == self._id).arg_true()
        return dict(zip(ranked, places, strict=True))
