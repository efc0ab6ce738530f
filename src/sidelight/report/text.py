"""A comparison as lines of text, for the terminal and for `repr`."""

from collections.abc import Iterator

from sidelight.comparison import Comparison
from sidelight.report import decisions, outline, verdict, wording


def lines(comparison: Comparison, most: int, *, brief: bool = False) -> Iterator[str]:
    """The verdict and at most `most` leading patterns; unless `brief`, with all their figures."""
    yield f"{verdict.headline(comparison)}. {verdict.explanation(comparison)}"
    if comparison.model:
        yield from _probed(comparison, brief)
        return
    yield from filter(None, [verdict.separation(comparison)])
    yield from verdict.cautions(comparison)

    sought = outline.all_sought(comparison)
    patterns = [p for p in comparison.patterns if p.kind == "unique" or sought]
    leaders = [p for p in outline.by_importance(patterns) if p.parent is None]
    folded = outline.folded(patterns)
    for part, shown in outline.parts(leaders[:most]).items():
        yield from [""] * (not brief)
        yield f"{verdict.heading(comparison, part)[0]}:"
        for pattern in shown:
            chance = wording.chance(comparison, pattern)
            yield f"  {pattern.id}: {wording.sentence(comparison, pattern)}" + (
                chance and f" ({chance})"
            )
            remarks = decisions.remarks(comparison, pattern)
            if children := folded[pattern.id]:
                remarks.append(f"Folded under it: {wording.counted(len(children), 'pattern')}.")
            if remarks and not brief:
                yield "    " + " ".join(remarks)
    if len(leaders) > most:
        yield f"  ... and {len(leaders) - most} more in the report."


def _probed(comparison: Comparison, brief: bool) -> Iterator[str]:
    yield from [""] * (not brief)
    for pattern in comparison.patterns:
        if said := decisions.reliance(pattern):
            yield f"  {pattern.id}: {wording.title(pattern)}{wording.place(pattern)}. {said[0]}."
            yield from [f"    {said[1]}"] * (not brief)
