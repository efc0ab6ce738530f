"""Each pattern's list of files, packed small enough to travel inside the page."""

import base64
import gzip
import json
from collections.abc import Sequence

import polars as pl

from sidelight.comparison import PatternSummary

_MOST_ROWS = 500_000
_COMMON_SHARE = 10  # when lists must be cut, a common pattern's is this many times shorter


def pack_file_lists(
    patterns: Sequence[PatternSummary], matches: Sequence[pl.DataFrame], budget: int
) -> str:
    """Gzipped JSON in base 64, of at most about `budget` characters.

    It holds each file once, in ``names`` (a video frame adds a tab and its
    seconds) and ``groups``, and in ``lists`` each pattern's files by number, typical ones first.
    If all do not fit, the longest lists lose their most borderline files.
    """
    weights = [1 if pattern.kind == "common" else _COMMON_SHARE for pattern in patterns]
    rows = _MOST_ROWS
    while True:
        lengths = _lengths([len(table) for table in matches], weights, rows)
        packed = _pack([t.head(n) for t, n in zip(matches, lengths, strict=True)])
        if len(packed) <= budget or not sum(lengths):
            return packed
        rows = int(0.85 * sum(lengths) * budget / len(packed))


def _lengths(wanted: list[int], weights: list[int], rows: int) -> list[int]:
    """Share `rows` by weight, passing on what short lists do not need."""
    lengths, weight = [0] * len(wanted), sum(weights)
    for i in sorted(range(len(wanted)), key=lambda i: wanted[i] / weights[i]):
        lengths[i] = min(wanted[i], rows * weights[i] // weight)
        rows, weight = rows - lengths[i], weight - weights[i]
    return lengths


def _pack(tables: list[pl.DataFrame]) -> str:
    content: dict[str, list] = {"names": [], "groups": [], "lists": []}
    if tables:
        seconds = pl.col("time").round(3).cast(pl.String)
        name = pl.concat_str("path", seconds, separator="\t", ignore_nulls=True)
        rows = pl.concat(tables).select("group", name=name)
        files = rows.unique().sort("name", "group").with_row_index()
        numbers = rows.join(files, on=["name", "group"], how="left", maintain_order="left")["index"]
        content["names"], content["groups"] = files["name"].to_list(), files["group"].to_list()
        for table in tables:
            content["lists"].append(numbers.head(len(table)).to_list())
            numbers = numbers.slice(len(table))
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()
