"""`balance`: weights and a subset under which a result's patterns do not go with its groups."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sidelight.exceptions import InputError
from sidelight.execution.runtime import check_seed
from sidelight.learn import balancing
from sidelight.learn.balancing import TOLERANCE, Evidence, gap
from sidelight.learn.scan.design import FEWEST_UNITS
from sidelight.report.wording import counted, percent, quoted, title
from sidelight.results.members import Members, classes_of
from sidelight.results.pattern import Pattern
from sidelight.results.result import Patterns, Result, load
from sidelight.store.tables import write_table

_GROUPS_SHOWN = 12

_LEAST_LEFT = 0.1
"""Weights that leave less of a group than this would cost it more than the shortcut does."""

_GAP_LEFT = 0.5
"""Weights must shrink the groups' gap in `Evidence.chance` to this share of what it was."""


@dataclass(frozen=True, repr=False)
class Balance:
    """What `balance` returns.

    Attributes
    ----------
    table : a row for each file: `path`, `group`, whether it has each pattern, `weight` and `keep`.
        The weights of a group average 1. Frames of videos have a `time` too.
    groups : a row for each group: its `images`, their `effective` number under the weights, and
        how many are `kept`.
    shares : a row for each pattern and group: the share `before`, `weighted`, and among the `kept`.
    unbalanced : the ids of the patterns that no weights can balance, which were left alone.
    notes : where counter-examples are lacking, and what to collect.
    """

    table: pl.DataFrame
    groups: pl.DataFrame
    shares: pl.DataFrame
    unbalanced: tuple[str, ...]
    notes: tuple[str, ...]

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write `table` as CSV, TSV or Parquet. `force` replaces a file that is not Sidelight's."""
        write_table(self.table, path, force)

    def summary(self) -> dict[str, Any]:
        """Everything but `table`, as JSON values."""
        return {
            "groups": self.groups.to_dicts(),
            "shares": self.shares.to_dicts(),
            "unbalanced": list(self.unbalanced),
            "notes": list(self.notes),
        }

    def lines(self) -> Iterator[str]:
        """What was done and what it costs, in words."""
        for (id,), rows in self.shares.group_by("pattern", maintain_order=True):
            before, weighted, kept = (_range(rows[name]) for name in ("before", "weighted", "kept"))
            done = f"{weighted} under the weights, and {kept} in the subset"
            done = "not balanced" if id in self.unbalanced else done
            yield f"{id}: in {before} of each group; {done}."
        images, effective, kept = self.groups.select("images", "effective", "kept").sum().row(0)
        yield (
            f"The effective sample size is {effective:,.0f} of {counted(images, 'image')} under the"
            f" weights. The subset keeps {kept:,}."
        )
        worst = self.groups.sort(pl.col("effective") / pl.col("images"))[:_GROUPS_SHOWN]
        for group, images, effective, kept in worst.rows():
            yield f"  {group}: {effective:,.0f} effective and {kept:,} kept, of {images:,}"
        yield from self.notes

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def balance(
    result: Result | str | os.PathLike[str], patterns: Patterns, *, seed: int = 0
) -> Balance:
    """Weight a result's images so that every group has the same share of each pattern.

    No image is read or changed. After `errors`, the groups are the labels.

    Parameters
    ----------
    result : what `diff`, `match`, `find` or `errors` returned, or where it was saved.
    patterns : patterns or their ids. One that cannot be balanced with those before it is left.
    seed : decides which of equally good images the subset keeps.
    """
    rng = np.random.default_rng(check_seed(seed))
    result = result if isinstance(result, Result) else load(result)
    chosen, (names, codes) = result.select(patterns or ()), classes_of(result)
    if not chosen:
        raise InputError("name the patterns to balance, with --pattern")
    usable = result.scores["unit"].is_not_null().to_numpy()
    present, groups = np.unique(codes[usable], return_inverse=True)
    if len(names := [names[code] for code in present]) < 2:
        raise InputError("the result has only one group, so there is nothing to balance; use --by")

    members = {pattern.id: Members(result, pattern) for pattern in chosen}
    found = {
        id: balancing.evidence(one.scores[usable], one.present[usable], groups)
        for id, one in members.items()
    }
    balanced, weights, notes = _weigh(chosen, found, groups, names)
    keep = balancing.largest_subset(list(balanced.values()), weights, groups, rng)

    def for_every_file(values: np.ndarray) -> np.ndarray:
        every = np.zeros(len(usable), values.dtype)
        every[usable] = values
        return every

    files = result.scores
    table = files.select(
        *(("path", "time") if files["time"].is_not_null().any() else ("path",)),
        pl.col("label" if "label" in files.columns else "group").alias("group"),
        *(pl.Series(id, one.present) for id, one in members.items()),
        weight=for_every_file(weights.round(6)),
        keep=for_every_file(keep),
    )
    ways = {"before": np.ones(len(groups)), "weighted": weights, "kept": keep * 1.0}
    shares = pl.concat(
        pl.DataFrame(
            {"pattern": id, "group": names}
            | {
                way: balancing.group_means(one.present, w, groups).round(6)
                for way, w in ways.items()
            }
        )
        for id, one in found.items()
    )
    sizes = {
        "group": names,
        "images": np.bincount(groups),
        "effective": balancing.effective_sizes(weights, groups).round(1),
        "kept": np.bincount(groups, keep).astype(int),
    }
    unbalanced = tuple(id for id in found if id not in balanced)
    return Balance(table, pl.DataFrame(sizes), shares, unbalanced, tuple(notes))


def _weigh(
    patterns: Sequence[Pattern], found: dict[str, Evidence], groups: np.ndarray, names: list[str]
) -> tuple[dict[str, Evidence], np.ndarray, list[str]]:
    """Take in each pattern that can be balanced too. Returns those, the weights, and notes.

    If a pattern's scores are not bimodal, its `Evidence.chance` merely follows the group and cannot
    be balanced. Then only its list of members is.
    """
    balanced, weights, notes = dict[str, Evidence](), np.ones(len(groups)), []
    for pattern in patterns:
        whole, subject = found[pattern.id], f"{pattern.id} ({title(pattern)})"
        for one in (whole, whole._replace(chance=whole.present * 1.0)):
            tried = balancing.stable_weights(some := [*balanced.values(), one], groups)
            if _works(some, tried, groups):
                balanced[pattern.id], weights = one, tried
                break
        notes += _shortage(subject, one, groups, names, pattern.id in balanced)
        if balanced.get(pattern.id, whole) is not whole:
            notes.append(
                f"The counter-examples of {subject} score close to the end of its list. Look at"
                " them: if they are only the list's mistakes, the weights will not help."
            )
    return balanced, weights, notes


def _works(patterns: Sequence[Evidence], weights: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the weights balance the patterns, and leave each group enough effective images."""
    plain, sizes = np.ones(len(groups)), np.bincount(groups)
    needed = np.clip(FEWEST_UNITS, _LEAST_LEFT * sizes, sizes / 2)
    return bool((balancing.effective_sizes(weights, groups) >= needed).all()) and all(
        gap(present, weights, groups) <= TOLERANCE
        and gap(chance, weights, groups) <= _GAP_LEFT * gap(chance, plain, groups) + TOLERANCE
        for present, chance in patterns
    )


def _shortage(
    subject: str, found: Evidence, groups: np.ndarray, names: Sequence[str], works: bool
) -> list[str]:
    """A note if a group lacks images with the pattern, or without it."""
    agreed = found.present == (found.chance > 0.5)
    wanted = []
    for word, kind in (("with", found.present), ("without", ~found.present)):
        counts = np.bincount(groups, kind & agreed)
        fewest = 1 if works else FEWEST_UNITS
        if short := [name for name, count in zip(names, counts, strict=True) if count < fewest]:
            wanted.append(f"images of {quoted(short)} {word} it")
    collect = f"Collect {', and '.join(wanted)}."
    if works and wanted:
        return [
            f"{subject} has no counter-examples in some group, so weights cannot help a model to"
            f" ignore it; they can only leave images out, which these do. {collect}"
        ]
    if works:
        return []
    advice = collect if wanted else "Collect images that vary in it and the other patterns apart."
    return [f"Weights cannot help with {subject}: it has too few counter-examples. {advice}"]


def _range(shares: pl.Series) -> str:
    values = shares.to_numpy()
    return " to ".join(dict.fromkeys(map(percent, (values.min(), values.max()))))
