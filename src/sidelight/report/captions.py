"""What a thumbnail cannot show: its place in the pattern's list, its time and its size."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from sidelight.comparison import Example, PatternSummary
from sidelight.report import outline, wording

_SIZE_CARRIERS = ("resolution", "aspect ratio")


class Picture(NamedTuple):
    """An example as the page shows it.

    Attributes
    ----------
    role : the example's, but a look-alike from one of the pattern's own groups is a "miss".
    rank : a member's place in the pattern's list of files, counted from 1.
    badge : its time in a video, and its size if that is the point.
    """

    example: Example
    role: str
    rank: int | None
    badge: str


def captioned(
    pattern: PatternSummary, matches: pl.DataFrame, examples: Sequence[Example]
) -> list[Picture]:
    """`matches` and `examples` are those of the pattern."""
    paths = pl.Series([example.path for example in examples], dtype=pl.String)
    shown = matches.with_row_index("rank", 1).filter(pl.col("path").is_in(paths.implode()))
    rows = {(row["path"], row["time"], row["group"]): row for row in shown.to_dicts()}
    pictures = []
    for example in examples:
        key = example.path, example.time, example.group
        row = rows.get(key) if example.role == "member" else None
        badges = [] if example.time is None else [wording.timestamp(example.time)]
        if row and pattern.carrier in _SIZE_CARRIERS:
            badges.append(f"{row['width']} × {row['height']}")
        missed = example.role == "lookalike" and outline.is_own(pattern, example.group)
        role = "miss" if missed else example.role
        pictures.append(Picture(example, role, row["rank"] if row else None, " · ".join(badges)))
    return pictures
