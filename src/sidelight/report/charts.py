"""The numbers behind a page's bars, timelines and maps of where a pattern sits."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sidelight.comparison import PatternSummary
from sidelight.report.shares import Share
from sidelight.report.wording import count, percent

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
    members: str
    interval: str


def axis_end(patterns: Iterable[PatternSummary]) -> float:
    """Where an axis shared by the patterns ends: at 100%, unless all would be too short to read."""
    highest = 0.0
    for pattern in patterns:
        highs = [high for _, high in pattern.intervals.values()]
        highest = max(
            [highest, *highs, *pattern.prevalence.values(), *(pattern.before or {}).values()]
        )
    return next(end for end in (0.02, 0.1, 0.25, 1.0) if highest <= end or end == 1)


def axis_note(end: float) -> str:
    return f"a full bar is {percent(end)}" if end < 1 else ""


def is_marked(pattern: PatternSummary, group: str) -> bool:
    """Whether the pattern is said to belong to the group."""
    return (
        (group == "slice" and bool(pattern.slice))
        or group == pattern.group
        or group in pattern.shared_with
    )


def leading(pattern: PatternSummary, shares: dict[str, Share], limit: int) -> list[str]:
    """All groups in order if they fit; else those the pattern is about, then the largest shares."""
    if len(shares) <= limit:
        return list(shares)
    named = (pattern.group, pattern.lacking_in)
    chosen = sorted(shares, key=lambda group: (group not in named, -shares[group].value))[:limit]
    return sorted(chosen, key=lambda group: -shares[group].value)


def bars(pattern: PatternSummary, shares: dict[str, Share], end: float, limit: int) -> list[Bar]:
    """Bars for at most `limit` groups. After `match` the new ones, with intervals, are marked."""
    rows = []
    for group in leading(pattern, shares, limit):
        share = shares[group]
        low, high = share.interval or (share.value, share.value)
        rows.append(
            Bar(
                group,
                bool(share.interval) if pattern.before else is_marked(pattern, group),
                round(min(100 * share.value / end, 100), 1),
                round(min(100 * low / end, 100), 1),
                round(min(100 * high / end, 100), 1),
                percent(share.value),
                count(share),
                f"{percent(low)[:-1]}–{percent(high)}" if share.interval else "",
            )
        )
    return rows


def timeline(shares: dict[str, Share], end: float) -> dict[str, str]:
    """SVG points, in a frame 1000 by 100, of the shares and of the band of their intervals."""

    def points(values: Iterable[float]) -> list[str]:
        step = 1000 / (len(shares) - 1)
        return [f"{i * step:.0f},{100 - 100 * value / end:.0f}" for i, value in enumerate(values)]

    ends = (share.interval or (share.value, share.value) for share in shares.values())
    lows, highs = zip(*ends, strict=True)
    return {
        "line": " ".join(points(share.value for share in shares.values())),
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


def view_box(window: tuple[float, float, float, float]) -> str:
    """A part of an image as an SVG ``viewBox`` in the thousandths that outlines use."""
    x0, y0, x1, y1 = window
    return " ".join(f"{round(1000 * value, 1):g}" for value in (x0, y0, x1 - x0, y1 - y0))
