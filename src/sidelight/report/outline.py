"""Which patterns a reader meets, and in what order, in the page and the terminal alike."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, get_args

from sidelight.comparison import Comparison, PatternSummary

Part = Literal["broken", "artefacts", "findings", "descriptive", "common"]

PROMINENT = 8
"""So many patterns get a large card, and keep all their pictures however many follow."""

UNREADABLE = "unreadable"
_BROKEN = (UNREADABLE, "blank", "repeated")


def is_descriptive(pattern: PatternSummary) -> bool:
    """Whether a pattern belongs to a group without having passed a test."""
    return pattern.kind == "unique" and not pattern.significant and pattern.before is None


def from_queries(comparison: Comparison) -> bool:
    """Whether the patterns were made by `find`, and so have the user's own names."""
    return (comparison.original or comparison).command == "find"


def all_sought(comparison: Comparison) -> bool:
    """Whether even the patterns of no group were asked for, and are not just a background."""
    only_common = all(pattern.kind == "common" for pattern in comparison.patterns)
    return from_queries(comparison) or (comparison.command == "match" and only_common)


def is_own(pattern: PatternSummary, group: str) -> bool:
    """Whether a group is one that has the pattern. All are, if it is common, matched or a slice."""
    everywhere = pattern.group is None or pattern.before is not None or pattern.slice is not None
    return everywhere or group == pattern.group or group in pattern.shared_with


def occurs(pattern: PatternSummary) -> bool:
    return any((pattern.counts or pattern.prevalence).values())


def relied_on(pattern: PatternSummary) -> bool:
    return bool(pattern.reliance and pattern.reliance["relies"])


def part_of(pattern: PatternSummary) -> Part:
    if pattern.kind == "common":
        return "common"
    if is_descriptive(pattern):
        return "descriptive"
    if pattern.cue in _BROKEN:
        return "broken"
    if pattern.slice:
        return "findings"
    return "artefacts" if pattern.nature in ("overlay", "processing") else "findings"


def parts(patterns: Sequence[PatternSummary]) -> dict[Part, list[PatternSummary]]:
    """The leading patterns of each part that has any, in their order.

    Those that a probed model leans on come first, and absent ones last.
    """
    leaders = [p for p in patterns if p.parent is None]
    leaders.sort(key=lambda p: (not relied_on(p), not occurs(p)))
    every = {part: [p for p in leaders if part_of(p) == part] for part in get_args(Part)}
    return {part: some for part, some in every.items() if some}


def folded(patterns: Sequence[PatternSummary]) -> defaultdict[str, list[PatternSummary]]:
    """The patterns that are folded under each leading one, by its id."""
    children = defaultdict(list)
    for pattern in patterns:
        if pattern.parent is not None:
            children[pattern.parent].append(pattern)
    return children


def by_importance(patterns: Sequence[PatternSummary]) -> list[PatternSummary]:
    """All the patterns, in the order in which they get room.

    The parts of the findings take turns, so that many artefacts do not crowd out the first subject.
    """
    leaders = parts(patterns)
    rest = [*leaders.pop("descriptive", []), *leaders.pop("common", [])]
    findings = [p for turn in zip_longest(*leaders.values()) for p in turn if p is not None]
    return [*findings, *rest, *(p for p in patterns if p.parent is not None)]
