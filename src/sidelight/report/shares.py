"""How many of each group's images have a pattern: the figures that a reader is shown."""

from typing import NamedTuple

from sidelight.comparison import Batch, Comparison, Group, PatternSummary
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


def shares_by_batch(comparison: Comparison, pattern: PatternSummary) -> dict[Batch, Share]:
    pairs = zip(comparison.batches, pattern.batches, strict=True)
    return {one: Share(min(count / one.images, 1), count, one.images) for one, count in pairs}


def error_shares(comparison: Comparison, pattern: PatternSummary) -> dict[str, Share]:
    """The share of wrong predictions in a slice, and in the rest; empty for a graded loss."""
    if not pattern.slice or comparison.settings.get("loss"):
        return {}
    images = {group.name: group.images for group in comparison.groups}
    wrong, size = pattern.counts["wrong"], pattern.slice["size"]
    counts = (wrong, size), (images["wrong"] - wrong, sum(images.values()) - size)
    parts = zip(("slice", "the rest"), counts, pattern.slice["intervals"].values(), strict=True)
    return {name: Share(k / max(n, 1), k, n, (low, high)) for name, (k, n), (low, high) in parts}


def _total(pattern: PatternSummary, group: Group) -> int:
    return group.images + group.skipped * (pattern.cue == UNREADABLE)
