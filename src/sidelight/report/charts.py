"""The numbers behind a page's bars, timelines and maps of where a pattern sits."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sidelight.comparison import Example, PatternSummary
from sidelight.report.wording import percent

_MAP_CELLS = 24
_MAP_SAMPLE = 2000


class Bar(NamedTuple):
    """One group's prevalence. `value`, `low` and `high` are in percent of the axis."""

    group: str
    marked: bool
    value: float
    low: float
    high: float
    text: str
    interval: str


def axis_end(patterns: Iterable[PatternSummary]) -> float:
    """Where an axis shared by the patterns ends: at 100%, unless all would be too short to read."""
    highest = 0.0
    for pattern in patterns:
        highs = [high for _, high in pattern.intervals.values()]
        highest = max([highest, *highs, *(pattern.before or {}).values()])
    return next(end for end in (0.02, 0.1, 0.25, 1.0) if highest <= end or end == 1)


def is_marked(pattern: PatternSummary, group: str) -> bool:
    """Whether the pattern is said to belong to the group."""
    return group == pattern.group or group in pattern.shared_with


def leading(pattern: PatternSummary, shares: dict[str, float], limit: int) -> list[str]:
    """All groups in order if they fit; else those the pattern is about, then the largest shares."""
    if len(shares) <= limit:
        return list(shares)
    named = (pattern.group, pattern.lacking_in)
    chosen = sorted(shares, key=lambda group: (group not in named, -shares[group]))[:limit]
    return sorted(chosen, key=lambda group: -shares[group])


def bars(pattern: PatternSummary, end: float, limit: int, *, before: bool = False) -> list[Bar]:
    """Bars for at most `limit` groups, now or in the comparison that found the pattern."""
    shares = (pattern.before or {}) if before else pattern.prevalence
    intervals = {} if before else pattern.intervals
    scale = 100 / end
    rows = []
    for group in leading(pattern, shares, limit):
        share = shares[group]
        low, high = intervals.get(group, (share, share))
        rows.append(
            Bar(
                group,
                not before and (is_marked(pattern, group) or pattern.before is not None),
                round(share * scale, 1),
                round(low * scale, 1),
                round(high * scale, 1),
                percent(share),
                f"{percent(low)[:-1]}–{percent(high)}" if group in intervals else "",
            )
        )
    return rows


def timeline(pattern: PatternSummary, groups: list[str]) -> dict[str, str]:
    """SVG points, in a frame 1000 by 100, of the prevalence and of the band of its intervals."""
    scale = 100 / axis_end([pattern])

    def points(shares: Iterable[float]) -> list[str]:
        step = 1000 / (len(groups) - 1)
        return [f"{i * step:.0f},{100 - share * scale:.0f}" for i, share in enumerate(shares)]

    lows, highs = zip(*(pattern.intervals[group] for group in groups), strict=True)
    return {
        "line": " ".join(points(pattern.prevalence[group] for group in groups)),
        "band": " ".join(points(highs) + points(lows)[::-1]),
    }


def frame_map(matches: pl.DataFrame) -> dict[str, Any] | None:
    """How often the matches' boxes cover each cell of the frame, as a digit for each cell."""
    if matches.is_empty():
        return None
    sample = matches.gather_every(-(-len(matches) // _MAP_SAMPLE))
    x0, x1, width, y0, y1, height = sample["x0", "x1", "width", "y0", "y1", "height"].to_numpy().T
    cells = np.arange(_MAP_CELLS)

    def coverage(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        ends = np.stack([start, stop])[..., None] * _MAP_CELLS
        return np.clip(np.minimum(ends[1], cells + 1) - np.maximum(ends[0], cells), 0, 1)

    heat = coverage(y0 / height, y1 / height).T @ coverage(x0 / width, x1 / width)
    digits = np.rint(9 * heat / (heat.max() or 1)).astype(int)
    return {
        "rows": ["".join(map(str, row)) for row in digits.tolist()],
        "aspect": round(float(np.clip(np.median(width / height), 0.5, 2)), 2),
    }


def spans_crop(example: Example) -> bool:
    """Whether a region crosses its whole crop, so that an outline leaves its inside in doubt."""
    box, window = (np.diff(np.reshape(b, (2, 2)), axis=0) for b in (example.box, example.window))
    return bool((box > 0.9 * window).any())


def view_box(window: tuple[float, float, float, float]) -> str:
    """A part of an image as an SVG ``viewBox`` in the thousandths that outlines use."""
    x0, y0, x1, y1 = window
    return " ".join(f"{round(1000 * value, 1):g}" for value in (x0, y0, x1 - x0, y1 - y0))
