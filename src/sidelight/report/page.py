"""A comparison as one HTML page, of bounded size whatever the size of the collection."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import polars as pl

from sidelight.comparison import TRIAL_ROLES, Comparison, Example, PatternSummary
from sidelight.report import charts, decisions, outline, shares, verdict, wording
from sidelight.report.captions import Picture, captioned
from sidelight.report.filelists import pack_file_lists
from sidelight.report.html import render
from sidelight.report.privacy import without_locations
from sidelight.report.tags import tags
from sidelight.report.thumbnails import data_url, open_thumbnail

MAX_BYTES = 9_800_000
_FILE_LIST_BYTES = 2_000_000
_MOST_PATTERNS, _MOST_COMMON = 300, 60
_MOST_GROUPS = 60
_OVERVIEW_CELLS = 4000
_LEAK_PAIRS, _UNREADABLE_FILES = 6, 4
_LABEL_LENGTH = 28
_ROWS = {"large": 5, "small": 3, "folded": 1}


@dataclass(frozen=True)
class Card:
    """A pattern's place on the page. `size` is a key of `_ROWS`."""

    number: int
    pattern: PatternSummary
    size: str
    pictures: list[Picture]
    folded: list["Card"] = field(default_factory=list)

    @property
    def row(self) -> list[Picture]:
        """The pictures that show before the pattern is opened: members, between their foils."""
        room, of_role = _ROWS[self.size], defaultdict(list)
        for picture in self.pictures:
            of_role[picture.role].append(picture)
        if not of_role["member"]:
            return (of_role["average"] + of_role["original"])[:room]
        first = (of_role["average"] + of_role["original"])[: room // 2]
        last = of_role["lookalike"][: min(room // 2, 1)]
        return first + of_role["member"][: room - len(first) - len(last)] + last

    @property
    def trials(self) -> list[tuple[Picture, ...]]:
        """The versions of each image that `probe` shows."""
        versions = ([one for one in self.pictures if one.role == role] for role in TRIAL_ROLES)
        return list(zip(*versions, strict=False))


def render_report(comparison: Comparison) -> str:
    """The report, under `MAX_BYTES`. If pictures must go, the last of the last patterns do."""
    comparison = without_locations(comparison)
    patterns = _shown_patterns(comparison)
    tables = comparison.matches.partition_by("pattern", as_dict=True)
    matches = [tables.get((pattern.id,), comparison.matches.clear()) for pattern in patterns]
    ends = {k: charts.axis_end(p for p in patterns if p.kind == k) for k in ("unique", "common")}
    labels = _labels(comparison)
    context = {
        "comparison": comparison,
        "charts": charts,
        "decisions": decisions,
        "outline": outline,
        "shares": shares,
        "tags": tags,
        "verdict": verdict,
        "wording": wording,
        "labels": labels,
        "axis_ends": ends,
        "unreadable": _unreadable_files(comparison, patterns, matches),
        "leak_counts": _leak_counts(comparison),
        "leak_pictures": _leak_pictures(comparison),
        "files": pack_file_lists(patterns, matches, _FILE_LIST_BYTES),
        **_overview(comparison, patterns),
    }
    examples = defaultdict(list)
    for example in comparison.examples:
        examples[example.pattern].append(example)
    details, pictures = [], []
    for pattern, rows in zip(patterns, matches, strict=True):
        details.append(_details(comparison, pattern, rows, ends[pattern.kind]))
        pictures.append(captioned(pattern, rows, examples[pattern.id]))
    ranked = _by_importance(pictures)
    while True:
        cards = _cards(comparison, patterns, pictures, ranked)
        thumbnails = _Thumbnails(list(cards.values()))
        opened = [
            detail | {"examples": [_example(picture, thumbnails) for picture in card.pictures]}
            for card, detail in zip(cards.values(), details, strict=True)
        ]
        shortened = [pair for pair in labels.items() if pair[0] != pair[1]]
        data = {"patterns": opened, "pictures": thumbnails.not_in_rows(), "labels": shortened}
        parts = {
            part: [cards[p.id] for p in some] for part, some in outline.parts(patterns).items()
        }
        page = render(
            "report.html", cards=cards, parts=parts, thumbnails=thumbnails, data=data, **context
        )
        excess = len(page.encode()) - MAX_BYTES
        if excess <= 0 or not ranked:
            return page
        excess += MAX_BYTES // 50
        while ranked and excess > 0:
            dropped = ranked.pop().example
            excess -= sum(map(len, {dropped.crop, dropped.whole})) * 4 // 3


class _Thumbnails:
    """Numbers the thumbnails, so that the script can reuse one that the page already holds."""

    def __init__(self, cards: list[Card]) -> None:
        examples = (picture.example for card in cards for picture in card.pictures)
        every = (one for example in examples for one in (example.crop, example.whole))
        self.numbers = {one: number for number, one in enumerate(dict.fromkeys(every))}
        self._in_rows = {
            picture.example.crop for card in cards for picture in (*card.row, *chain(*card.trials))
        }

    def not_in_rows(self) -> list[str | None]:
        return [None if one in self._in_rows else data_url(one) for one in self.numbers]


def _shown_patterns(comparison: Comparison) -> list[PatternSummary]:
    """The most important patterns first. Some common ones stay, however many findings there are."""
    ranked = outline.by_importance(comparison.patterns)
    reserved = [pattern.id for pattern in ranked if pattern.kind == "common"][:_MOST_COMMON]
    others = [pattern.id for pattern in ranked if pattern.id not in reserved]
    kept = {*reserved, *others[: _MOST_PATTERNS - len(reserved)]}
    return [pattern for pattern in ranked if pattern.id in kept]


def _labels(comparison: Comparison) -> dict[str, str]:
    """Names of groups and patterns, for where there is little room."""
    names = [group.name for group in comparison.groups]
    names += [name for pattern in comparison.patterns for name in pattern.before or ()]
    ids = [pattern.id for pattern in comparison.patterns]
    return wording.shortened(names, _LABEL_LENGTH) | wording.shortened(ids, _LABEL_LENGTH + 3)


def _by_importance(pictures: list[list[Picture]]) -> list[Picture]:
    """From each pattern's pictures: every first row, then the others, best pattern first."""
    keyed = []
    for rank, some in enumerate(pictures):
        seen: Counter[str] = Counter()
        for picture in some:
            seen[picture.role] += 1
            depth = seen[picture.role]
            first = rank < outline.PROMINENT or depth <= (2 if picture.role == "member" else 1)
            keyed.append(((not first, rank, depth), picture))
    return [picture for _, picture in sorted(keyed, key=lambda pair: pair[0])]


def _cards(
    comparison: Comparison,
    patterns: list[PatternSummary],
    pictures: list[list[Picture]],
    kept: list[Picture],
) -> dict[str, Card]:
    """By id, in the order of `patterns`, in which a parent comes before what it folds."""
    identities, parts = set(map(id, kept)), outline.parts(patterns)
    sought = outline.all_sought(comparison)
    cards: dict[str, Card] = {}
    for number, (pattern, some) in enumerate(zip(patterns, pictures, strict=True)):
        notable = pattern.kind == "unique" or sought
        few = len(parts.get(outline.part_of(pattern), ())) <= outline.PROMINENT
        large = pattern.reliance or (notable and (few or number < outline.PROMINENT))
        size = "folded" if pattern.parent else "large" if large else "small"
        card = Card(number, pattern, size, [one for one in some if id(one) in identities])
        cards[pattern.id] = card
        if pattern.parent:
            cards[pattern.parent].folded.append(card)
    return cards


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


def _details(
    comparison: Comparison, pattern: PatternSummary, matches: pl.DataFrame, axis_end: float
) -> dict[str, Any]:
    """What the script needs to open a pattern, apart from its pictures."""
    own = matches.filter(pl.col("group") == pattern.group) if pattern.group else matches.clear()
    now, before = shares.shares_now(comparison, pattern), shares.shares_before(comparison, pattern)
    return {
        "id": pattern.id,
        "group": pattern.group,
        "matches": len(matches),
        "own": len(own),
        "now": charts.bars(pattern, now, axis_end, _MOST_GROUPS),
        "before": charts.bars(pattern, before, axis_end, _MOST_GROUPS),
        "axis": charts.axis_note(axis_end),
        "map": charts.frame_map(own if len(own) else matches)
        if pattern.scope == "region"
        else None,
    }


def _example(picture: Picture, thumbnails: _Thumbnails) -> dict[str, Any]:
    example = picture.example
    width, height = open_thumbnail(example.whole).size
    return {
        "role": picture.role,
        "rank": picture.rank,
        "name": example.path,
        "badge": picture.badge,
        "group": example.group,
        "crop": thumbnails.numbers[example.crop],
        "whole": thumbnails.numbers[example.whole],
        "aspect": round(width / height, 3),
        "window": charts.view_box(example.window),
        "outline": example.outline,
    }


def _unreadable_files(
    comparison: Comparison, patterns: list[PatternSummary], matches: list[pl.DataFrame]
) -> dict[str, list[tuple[str, str]]]:
    """For a pattern of unreadable files, which has no pictures: its first paths, and why."""
    reasons = {entry["path"]: entry["reason"] for entry in comparison.skipped}
    return {
        pattern.id: [(path, reasons.get(path, "")) for path in rows["path"][:_UNREADABLE_FILES]]
        for pattern, rows in zip(patterns, matches, strict=True)
        if pattern.cue == outline.UNREADABLE
    }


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
