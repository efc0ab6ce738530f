"""What `diff`, `match`, `find`, `errors` and `probe` return."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from sidelight.comparison import Comparison, Group, Overall
from sidelight.exceptions import InputError
from sidelight.report import text
from sidelight.report.page import render_report
from sidelight.results.masks import Masks
from sidelight.results.pattern import Pattern, Recipe, patterns_of
from sidelight.store import exports, outputs, results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sidelight.collection import Item

_REPORT, _CSV, _COCO = "report.html", results.CSV, "matches.coco.json"
_FIGURE_PATTERNS, _PATTERNS_IN_REPR = 6, 5

Patterns = str | Pattern | Sequence[str | Pattern] | None
"""Patterns or their ids; None for the first six that are not folded."""


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The patterns that a comparison found. It shows itself in a notebook, saves and exports.

    Attributes
    ----------
    comparison : all of the data, as plain dataclasses.
    mask_of : gives the mask of a row of `matches`, or None where its box says it all.
    items : the images of the rows of `scores`; None once the result has been saved and loaded.
    """

    comparison: Comparison
    mask_of: Masks = field(default_factory=Masks)
    items: "Sequence[Item] | None" = None

    @property
    def verdict(self) -> str:
        """Either "different", "no difference", "untested", or "matched" if nothing was compared."""
        return self.comparison.verdict

    @property
    def groups(self) -> tuple[Group, ...]:
        return self.comparison.groups

    @property
    def overall(self) -> Overall | None:
        """How well the groups can be told apart, and how much of that the findings account for."""
        return self.comparison.overall

    @property
    def unchecked(self) -> tuple[str, ...]:
        """The groups whose pictures could not be tested, or are mostly unreadable."""
        return self.comparison.unchecked

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.comparison.settings, self.comparison.detectors)

    @cached_property
    def patterns(self) -> tuple[Pattern, ...]:
        """The leading patterns, best first; then those folded under them; then the common ones."""
        return patterns_of(self.comparison.patterns, self.recipe)

    @property
    def findings(self) -> tuple[Pattern, ...]:
        """The patterns that passed the test against chance."""
        return tuple(pattern for pattern in self.patterns if pattern.significant)

    @property
    def leading(self) -> tuple[Pattern, ...]:
        """One finding for each fact: those that are not folded under another."""
        return tuple(pattern for pattern in self.findings if pattern.parent is None)

    @property
    def scores(self) -> pl.DataFrame:
        """A row for each file: `path`, `time`, `group`, `unit`, and each pattern's score by id."""
        if self.comparison.scores is None:
            raise InputError(
                "this result was made by Sidelight 0.1, which kept only its members' scores;"
                " `match` it on its own images to get them all"
            )
        return self.comparison.scores

    @property
    def matches(self) -> pl.DataFrame:
        """A row for each image in which a pattern occurs, with its box in pixels."""
        return self.comparison.matches

    def differs(self, min_effect: float = 0.0) -> bool:
        """Whether some finding's effect, a difference in prevalence, is at least `min_effect`.

        If only the overall test passed, its effect is the gain in accuracy over chance.
        """
        effects = [pattern.effect for pattern in self.findings]
        if not effects and self.overall and self.overall.significant:
            effects = [self.overall.effect]
        return any(effect >= min_effect for effect in effects)

    def pattern(self, id: str) -> Pattern:
        """The pattern with this id."""
        for pattern in self.patterns:
            if pattern.id == id:
                return pattern
        known = ", ".join(pattern.id for pattern in self.patterns[:10]) or "none"
        raise InputError(f"There is no pattern {id!r}. The first ones are: {known}.")

    def select(self, patterns: str | Pattern | Sequence[str | Pattern]) -> list[Pattern]:
        """The result's own patterns with these ids, or with the ids of these; each once."""
        given = [patterns] if isinstance(patterns, str | Pattern) else patterns
        ids = dict.fromkeys(one if isinstance(one, str) else one.id for one in given)
        return list(map(self.pattern, ids))

    def summary(self) -> dict[str, Any]:
        """What ``summary.json`` holds."""
        return results.summarise(self.comparison)

    def pattern_table(self) -> pl.DataFrame:
        """A row for each pattern."""
        words = ["id", "kind", "group", "name", "description", "cue", "carrier", "scope"]
        words += ["position", "trend", "lacking_in", "parent", "nature"]
        schema: dict[str, Any] = dict.fromkeys(words, pl.String)
        schema |= {"significant": pl.Boolean, "p_value": pl.Float64, "effect": pl.Float64}
        columns = {name: [getattr(pattern, name) for pattern in self.patterns] for name in schema}
        return pl.DataFrame(columns, schema)

    def prevalence_table(self) -> pl.DataFrame:
        """A row for each pattern and group: the fields of the pattern that go by group."""
        rows = [
            (
                p.id,
                group,
                share,
                *p.intervals[group],
                (p.before or {}).get(group),
                (p.expected or {}).get(group),
                p.counts.get(group),
            )
            for p in self.patterns
            for group, share in p.prevalence.items()
        ]
        schema: dict[str, Any] = {"pattern": pl.String, "group": pl.String}
        schema |= dict.fromkeys(("prevalence", "low", "high", "before", "expected"), pl.Float64)
        schema["count"] = pl.Int64
        return pl.DataFrame(rows, schema, orient="row")

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        csv: bool = False,
        coco: bool = False,
        force: bool = False,
    ) -> Path:
        """Write the result's folder, with the matches as CSV or COCO too if asked for.

        Only an earlier result's unedited files are replaced, and files added to it are kept.
        With `force`, any file that has the name of a new one is. Returns the report's path.
        """
        extra = {_REPORT: render_report(self.comparison).encode()}
        if csv:
            extra[_CSV] = exports.csv_bytes(self.matches)
        if coco:
            extra[_COCO] = self._coco()
        results.write_result(self.comparison, folder, extra, masks=self.mask_of.table, force=force)
        return Path(folder, _REPORT)

    def write_csv(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the matches as CSV that is safe in a spreadsheet. `force` is as in `save`."""
        outputs.write_file(path, exports.csv_bytes(self.matches), force=force)

    def write_coco(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the matches as COCO JSON, a category a pattern. `force` is as in `save`."""
        outputs.write_file(path, self._coco(), force=force)

    def plot_patterns(self, patterns: Patterns = None, columns: int = 6) -> "Figure":
        """A row of typical members for each pattern."""
        from sidelight.report import figures

        return figures.pattern_rows(self.comparison, self._chosen(patterns), columns)

    def plot_prevalence(self, patterns: Patterns = None) -> "Figure":
        """Each pattern's prevalence in each group, with 95% intervals."""
        from sidelight.report import figures

        return figures.prevalence(self.comparison, self._chosen(patterns))

    def plot_timelines(self, patterns: Patterns = None) -> "Figure":
        """Each pattern's prevalence along the groups, in their order, with a 95% band."""
        from sidelight.report import figures

        return figures.timelines(self.comparison, self._chosen(patterns))

    def __repr__(self) -> str:
        return "\n".join(text.lines(self.comparison, _PATTERNS_IN_REPR, brief=True))

    def _repr_html_(self) -> str:
        """The report, in a frame that keeps its styles and script from the notebook's."""
        return (
            '<iframe title="Sidelight report" sandbox="allow-scripts allow-downloads"'
            ' style="width:100%;height:760px;border:0"'
            f' srcdoc="{html.escape(render_report(self.comparison))}"></iframe>'
        )

    def _coco(self) -> bytes:
        ids = [pattern.id for pattern in self.patterns]
        return exports.coco_bytes(self.matches, ids, self.mask_of)

    def _chosen(self, patterns: Patterns) -> Sequence[Pattern]:
        if patterns is None:
            patterns = [one for one in self.patterns if one.parent is None][:_FIGURE_PATTERNS]
        if not (chosen := self.select(patterns)):
            raise InputError("There are no patterns to plot.")
        return chosen


def load(folder: str | os.PathLike[str]) -> Result:
    """Open the folder that `diff`, `match` or `Result.save` wrote. It needs none of the images."""
    comparison, masks = results.read_result(folder), results.read_masks(folder)
    return Result(comparison, Masks(lambda: masks))


def check_destination(
    folder: str | os.PathLike[str],
    *,
    csv: bool = False,
    coco: bool = False,
    force: bool = False,
    cache: str | os.PathLike[str] | None = None,
) -> None:
    """Refuse, before the work, a folder that `Result.save` would refuse or that holds `cache`."""
    extra = [_REPORT, *[_CSV] * csv, *[_COCO] * coco]
    results.check_destination(folder, extra, force=force, cache=cache)
