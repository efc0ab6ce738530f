"""The short labels on a pattern's card, each with what it means."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sidelight.comparison import Comparison, PatternSummary
from sidelight.report import outline, wording

_TRENDS = {
    "new": "New: rises and stays",
    "fading": "Fading: falls for good",
    "seasonal": "Seasonal: peaks in part of the cycle",
    "persistent": "Persistent: there throughout",
}
_NATURES = {
    "overlay": "Something laid over the picture, such as a watermark, a logo or a date stamp.",
    "processing": "A trace of how the file was made, such as its size, blur or compression.",
}


class Tag(NamedTuple):
    label: str
    meaning: str
    tone: Literal["plain", "notable", "caution"] = "plain"


def tags(comparison: Comparison, pattern: PatternSummary) -> Iterator[Tag]:
    if outline.is_descriptive(pattern):
        meaning = "The groups are too small to test, so this may be chance."
        yield Tag("Not tested: not a finding", meaning, "caution")
    if pattern.nature in _NATURES and outline.part_of(pattern) != "broken":
        yield Tag(wording.capitalised(pattern.nature), _NATURES[pattern.nature], "caution")
    if pattern.trend in _TRENDS:
        meaning = "The course of its share along the groups. This is not tested."
        yield Tag(_TRENDS[pattern.trend], meaning, "notable")
    if pattern.lacking_in:
        meaning = "What passed the test is that this group lacks the pattern."
        yield Tag(f"Rare in “{pattern.lacking_in}”", meaning, "notable")
    elif pattern.shared_with:
        meaning = f"It is frequent in {wording.quoted(pattern.shared_with)} too."
        yield Tag(f"Shared by {len(pattern.shared_with) + 1} groups", meaning)
    if pattern.name and pattern.description:
        yield Tag(wording.capitalised(pattern.description), "What was measured.")
    meaning = f"What its images are alike in, as the cue “{pattern.cue}” measures it."
    yield Tag(f"Found by {pattern.carrier}", meaning)
    if chance := wording.chance(comparison, pattern):
        yield Tag(chance, wording.meaning_of_p(comparison))
