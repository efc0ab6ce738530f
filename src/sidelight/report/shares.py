"""How many of each group's images have a pattern: the figures that a reader is shown."""

from typing import NamedTuple

from sidelight.comparison import Comparison, Group, PatternSummary
from sidelight.report.outline import UNREADABLE


class Share(NamedTuple):
    """`members` of `total` images, and the 95% interval, as far as a result has kept them."""

    value: float
    members: int | None = None
    total: int | None = None
    interval: tuple[float, float] | None = None


def shares_now(comparison: Comparison, pattern: PatternSummary) -> dict[str, Share]:
    """By group. They are counted afresh, since the prevalence of format 1 is an estimate."""
    shares = {}
    for group in comparison.groups:
        members, total = pattern.counts.get(group.name), _total(pattern, group)
        value = pattern.prevalence[group.name] if members is None else members / max(total, 1)
        low, high = pattern.intervals[group.name]
        shares[group.name] = Share(value, members, total, (min(low, value), max(high, value)))
    return shares


def shares_before(comparison: Comparison, pattern: PatternSummary) -> dict[str, Share]:
    """By group of the comparison that found a matched pattern; empty for any other pattern."""
    before = pattern.before or {}
    if comparison.original is None:
        return {name: Share(value) for name, value in before.items()}
    totals = {group.name: _total(pattern, group) for group in comparison.original.groups}
    return {name: Share(v, round(v * totals[name]), totals[name]) for name, v in before.items()}


def _total(pattern: PatternSummary, group: Group) -> int:
    return group.images + group.skipped * (pattern.cue == UNREADABLE)
