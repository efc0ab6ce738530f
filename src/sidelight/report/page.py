"""A comparison as one HTML page, of bounded size whatever the size of the collection."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from sidelight.comparison import Comparison, Example, PatternSummary
from sidelight.report import charts, wording
from sidelight.report.filelists import pack_file_lists
from sidelight.report.html import render
from sidelight.report.privacy import without_locations
from sidelight.report.thumbnails import data_url, open_thumbnail

MAX_BYTES = 9_800_000
_FILE_LIST_BYTES = 2_000_000
_MOST_PATTERNS, _MOST_COMMON = 300, 60
_MOST_GROUPS = 60
_OVERVIEW_CELLS = 4000
_LEAK_PAIRS = 6
_SIZE_CARRIERS = ("resolution", "aspect ratio")
_LARGE_CARDS = 8
_LARGE_ROW, _SMALL_ROW = 5, 3


@dataclass(frozen=True)
class Card:
    """A pattern's place on the page."""

    number: int
    pattern: PatternSummary
    large: bool
    examples: list[Example]

    @property
    def row(self) -> list[Example]:
        """The members that show before the pattern is opened."""
        members = [example for example in self.examples if example.role == "member"]
        return members[: _LARGE_ROW if self.large else _SMALL_ROW]


def render_report(comparison: Comparison) -> str:
    """The report, under `MAX_BYTES`. If pictures must go, the last of the last patterns do."""
    comparison = without_locations(comparison)
    patterns = _shown_patterns(comparison)
    tables = comparison.matches.partition_by("pattern", as_dict=True)
    matches = [tables.get((pattern.id,), comparison.matches.clear()) for pattern in patterns]
    ends = {k: charts.axis_end(p for p in patterns if p.kind == k) for k in ("unique", "common")}
    badge = partial(_badge, _image_sizes(comparison))
    context = {
        "comparison": comparison,
        "wording": wording,
        "charts": charts,
        "badge": badge,
        "axis_ends": ends,
        "leak_counts": _leak_counts(comparison),
        "leak_pictures": _leak_pictures(comparison),
        "files": pack_file_lists(patterns, matches, _FILE_LIST_BYTES),
        **_overview(comparison, patterns),
    }
    details = [_details(p, rows, ends[p.kind]) for p, rows in zip(patterns, matches, strict=True)]
    ranked = _by_importance(comparison.examples, patterns)
    while True:
        cards = _cards(patterns, comparison.examples, ranked)
        pictures = _Pictures(cards)
        opened = [
            detail | {"examples": [_example(one, pictures, badge(one)) for one in card.examples]}
            for card, detail in zip(cards, details, strict=True)
        ]
        data = {"patterns": opened, "pictures": pictures.not_in_rows()}
        page = render("report.html", cards=cards, pictures=pictures, data=data, **context)
        excess = len(page.encode()) - MAX_BYTES
        if excess <= 0 or not ranked:
            return page
        excess += MAX_BYTES // 50
        while ranked and excess > 0:
            dropped = ranked.pop()
            excess -= sum(map(len, {dropped.crop, dropped.whole})) * 4 // 3


class _Pictures:
    """Numbers the thumbnails, so that the script can reuse one that the page already holds."""

    def __init__(self, cards: list[Card]) -> None:
        every = (one for card in cards for e in card.examples for one in (e.crop, e.whole))
        self.numbers = {one: number for number, one in enumerate(dict.fromkeys(every))}
        self._in_rows = {example.crop for card in cards for example in card.row}

    def not_in_rows(self) -> list[str | None]:
        return [None if one in self._in_rows else data_url(one) for one in self.numbers]


def _shown_patterns(comparison: Comparison) -> list[PatternSummary]:
    unique = [pattern for pattern in comparison.patterns if pattern.kind == "unique"]
    common = [pattern for pattern in comparison.patterns if pattern.kind == "common"]
    common = common[: max(_MOST_PATTERNS - len(unique), _MOST_COMMON)]
    unique.sort(key=lambda pattern: (wording.is_descriptive(pattern), not _occurs(pattern)))
    return unique[: _MOST_PATTERNS - len(common)] + common


def _occurs(pattern: PatternSummary) -> bool:
    return any(pattern.prevalence.values())


def _by_importance(examples: tuple[Example, ...], patterns: list[PatternSummary]) -> list[Example]:
    """Every pattern's first row, then the other examples, best pattern first."""
    ranks = {pattern.id: rank for rank, pattern in enumerate(patterns)}
    seen: Counter[tuple[str, str]] = Counter()
    keyed = []
    for example in examples:
        if example.pattern in ranks:
            seen[example.pattern, example.role] += 1
            depth, rank = seen[example.pattern, example.role], ranks[example.pattern]
            first = rank < _LARGE_CARDS or (example.role == "member" and depth <= _SMALL_ROW)
            keyed.append(((not first, rank, depth), example))
    return [example for _, example in sorted(keyed, key=lambda pair: pair[0])]


def _cards(
    patterns: list[PatternSummary], examples: tuple[Example, ...], kept: list[Example]
) -> list[Card]:
    identities = set(map(id, kept))
    of_pattern = defaultdict(list)
    for example in examples:
        if id(example) in identities:
            of_pattern[example.pattern].append(example)
    return [
        Card(
            number,
            pattern,
            pattern.kind == "unique" and number < _LARGE_CARDS and _occurs(pattern),
            of_pattern[pattern.id],
        )
        for number, pattern in enumerate(patterns)
    ]


def _overview(comparison: Comparison, patterns: list[PatternSummary]) -> dict[str, Any]:
    """The overview's columns, which favour the groups with the best patterns, and its height."""
    names = [group.name for group in comparison.groups]
    owners = [pattern.group for pattern in patterns if pattern.group in names]
    chosen = set(list(dict.fromkeys(owners + names))[:_MOST_GROUPS])
    return {
        "names": names,
        "columns": [name for name in names if name in chosen],
        "overview_rows": _OVERVIEW_CELLS // max(len(chosen), 1),
    }


def _details(pattern: PatternSummary, matches: pl.DataFrame, axis_end: float) -> dict[str, Any]:
    """What the script needs to open a pattern, apart from its pictures."""
    own = matches.filter(pl.col("group") == pattern.group) if pattern.group else matches.clear()
    shown = own if len(own) else matches
    return {
        "id": pattern.id,
        "group": pattern.group,
        "matches": len(matches),
        "own": len(own),
        "bars": charts.bars(pattern, axis_end, _MOST_GROUPS),
        "map": charts.frame_map(shown) if pattern.scope == "region" else None,
    }


def _example(example: Example, pictures: _Pictures, badge: str) -> dict[str, Any]:
    width, height = open_thumbnail(example.whole).size
    return {
        "role": example.role,
        "name": example.path,
        "badge": badge,
        "group": example.group,
        "crop": pictures.numbers[example.crop],
        "whole": pictures.numbers[example.whole],
        "aspect": round(width / height, 3),
        "window": charts.view_box(example.window),
        "spanning": charts.spans_crop(example),
        "outline": example.outline,
    }


def _image_sizes(comparison: Comparison) -> dict[tuple[str, str], str]:
    """By pattern and path, the sizes of the examples whose size is the point."""
    ids = [pattern.id for pattern in comparison.patterns if pattern.carrier in _SIZE_CARRIERS]
    paths = [example.path for example in comparison.examples if example.pattern in ids]
    rows = comparison.matches.filter(pl.col("pattern").is_in(ids), pl.col("path").is_in(paths))
    return {(r["pattern"], r["path"]): f"{r['width']} × {r['height']}" for r in rows.to_dicts()}


def _badge(sizes: dict[tuple[str, str], str], example: Example) -> str:
    """What a thumbnail cannot show: its time in a video, and its size."""
    time = "" if example.time is None else wording.timestamp(example.time)
    return " · ".join(filter(None, [time, sizes.get((example.pattern, example.path))]))


def _leak_pictures(comparison: Comparison) -> list[list[Example]]:
    """The first few sets of copies that have pictures, each by two of its groups."""
    pictures = {(one.path, one.group): one for one in comparison.examples if one.role == "copy"}
    pairs = []
    for copies in comparison.leaks:
        keys = [(copy["path"], copy["group"]) for copy in copies]
        of_group = {
            group: pictures[path, group] for path, group in keys if (path, group) in pictures
        }
        if len(of_group) > 1:
            pairs.append(list(of_group.values())[:2])
    return pairs[:_LEAK_PAIRS]


def _leak_counts(comparison: Comparison) -> list[tuple[tuple[str, ...], int]]:
    """How many sets of copies span each combination of groups, most first."""
    spans = (tuple(sorted({copy["group"] for copy in copies})) for copies in comparison.leaks)
    return Counter(spans).most_common()
