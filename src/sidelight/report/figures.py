"""Matplotlib figures of a comparison, sized for the width of a paper's page."""

import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from PIL import Image, ImageDraw

from sidelight.comparison import Comparison, Example, PatternSummary
from sidelight.exceptions import InputError
from sidelight.report import charts, outline, wording
from sidelight.report.shares import shares_now
from sidelight.report.thumbnails import open_thumbnail

_WIDTH = 7.0  # inches
_PANELS = 3  # in a row
_MOST_BARS, _MOST_TICKS = 20, 6
_ACCENT, _BAR, _NEUTRAL, _INK, _OUTLINE = "#2160c4", "#6b9eea", "#c3c8cf", "#1b1f24", "#ffcf3f"
_VEIL = 40  # the grey level of black outside a region
_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": 8}
"""Users' names are drawn as they are, never as mathematics or TeX."""


class PaperFigure(Figure):
    """A figure that shows in a notebook without pyplot, whose global state it leaves alone."""

    @classmethod
    def sized(cls, width: float, height: float) -> "PaperFigure":
        return cls(figsize=(width, height), dpi=200, layout="constrained")

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=130)
        return file.getvalue()


def pattern_rows(
    comparison: Comparison, patterns: Sequence[PatternSummary], columns: int
) -> Figure:
    """A row of each pattern's most typical members, outlined in their veiled surroundings."""
    if columns < 1:
        raise InputError(f"columns must be 1 or more; got {columns}")
    side = _WIDTH / max(columns, 5)
    figure = PaperFigure.sized(_WIDTH, len(patterns) * (side + 0.3))
    for panel, pattern in zip(
        figure.subfigures(len(patterns), squeeze=False).flat, patterns, strict=True
    ):
        caption = f"{pattern.id}. {wording.sentence(comparison, pattern)}"
        panel.suptitle(textwrap.fill(caption, 115, max_lines=2), x=0.006, ha="left", **_TEXT)
        members = [e for e in comparison.examples if (e.pattern, e.role) == (pattern.id, "member")]
        row = panel.subplots(1, columns, squeeze=False)[0]
        for axes in row:
            axes.set_axis_off()
        for axes, example in zip(row, members, strict=False):
            _draw_example(axes, example)
    return figure


def prevalence(comparison: Comparison, patterns: Sequence[PatternSummary]) -> Figure:
    """A panel for each pattern: a bar for each group, with its 95% interval."""
    figure, panels = _panels(
        comparison, patterns, 0.75 + 0.17 * min(len(comparison.groups), _MOST_BARS)
    )
    for axes, pattern in zip(panels, patterns, strict=True):
        shares = shares_now(comparison, pattern)
        groups = charts.leading(pattern, shares, _MOST_BARS)
        places = np.arange(len(groups))
        colours = [_BAR if charts.is_marked(pattern, group) else _NEUTRAL for group in groups]
        axes.barh(places, [shares[group].value for group in groups], 0.7, color=colours)
        lows, highs = np.array([shares[group].interval for group in groups]).T
        axes.hlines(places, lows, highs, _INK, lw=0.9)
        if before := pattern.before:
            earlier = [before.get(group, np.nan) for group in groups]
            if not np.isnan(earlier).all():
                axes.plot(earlier, places, "D", ms=3.5, mfc="white", mec=_INK, label="before")
                axes.legend(fontsize=7, frameon=False, handletextpad=0)
        axes.set_yticks(places, list(wording.shortened(groups, 18).values()), **_TEXT)
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(0, charts.axis_end(patterns)), ylim=(len(groups) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(_percent)
    figure.supxlabel("Prevalence, with 95% interval", **_TEXT)
    return figure


def timelines(comparison: Comparison, patterns: Sequence[PatternSummary]) -> Figure:
    """A panel for each pattern: its prevalence along the groups, in a band of 95% intervals."""
    names = [group.name for group in comparison.groups]
    ticks = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
    labels = list(wording.shortened((names[tick] for tick in ticks), 14).values())
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    figure, panels = _panels(comparison, patterns, 1.8)
    for axes, pattern in zip(panels, patterns, strict=True):
        shares = shares_now(comparison, pattern).values()
        lows, highs = np.array([share.interval for share in shares]).T
        axes.fill_between(range(len(names)), lows, highs, color=_BAR, alpha=0.3, lw=0)
        axes.plot([share.value for share in shares], ".-", color=_ACCENT, lw=1.2, ms=4)
        axes.set_xticks(ticks, labels, **_TEXT, **(slant if len("".join(labels)) > 20 else {}))
        axes.set_ylim(0, charts.axis_end([pattern]))
        axes.yaxis.set_major_formatter(_percent)
    figure.supylabel("Prevalence", **_TEXT)
    return figure


def _panels(
    comparison: Comparison, patterns: Sequence[PatternSummary], height: float
) -> tuple[Figure, list[Axes]]:
    columns = min(len(patterns), _PANELS)
    rows = math.ceil(len(patterns) / columns)
    figure = PaperFigure.sized(_WIDTH if columns > 1 else _WIDTH / 2, rows * height + 0.2)
    panels = [figure.add_subplot(rows, columns, i + 1) for i in range(len(patterns))]
    ids = wording.shortened((pattern.id for pattern in patterns), 30)
    for axes, pattern in zip(panels, patterns, strict=True):
        suggested = " (suggested)" * wording.is_suggested(comparison, pattern)
        remarks = [
            f"“{pattern.name}”{suggested}" if pattern.name else pattern.description,
            pattern.trend,
            "not tested" if outline.is_descriptive(pattern) else None,
        ]
        remark = textwrap.fill(", ".join(filter(None, remarks)), 30)
        axes.set_title(f"{ids[pattern.id]}\n{remark}".strip(), loc="left", **_TEXT)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
    return figure, panels


def _draw_example(axes: Axes, example: Example) -> None:
    """Draw in the outline's units, thousandths of the image, keeping the pixels square."""
    crop = open_thumbnail(example.crop)
    x0, y0, x1, y1 = (1000 * edge for edge in example.window)
    aspect = (crop.height / (y1 - y0)) / (crop.width / (x1 - x0))
    inside = np.full((crop.height, crop.width), not example.outline)
    for polygon in example.outline.split("Z")[:-1]:
        corners = np.array(polygon.removeprefix("M").split(), float).reshape(-1, 2)
        path = Path(np.vstack([corners, corners[:1]]), closed=True)
        axes.add_artist(PathPatch(path, fill=False, edgecolor=_OUTLINE, lw=0.8))
        drawn, points = (
            Image.new("1", crop.size),
            (path.vertices - np.array([x0, y0])) / (x1 - x0, y1 - y0),
        )
        ImageDraw.Draw(drawn).polygon((points * crop.size).ravel().tolist(), fill=1)
        inside ^= np.asarray(drawn)
    pixels = np.asarray(crop.convert("RGB"))
    veiled = np.where(inside[..., None], pixels, pixels // 3 + _VEIL)
    axes.imshow(veiled, extent=(x0, x1, y1, y0), aspect=aspect)


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:g}%"
