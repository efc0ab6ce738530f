"""Take out of a comparison what a page that is sent on must not tell: where the files are.

Files are named relative to their sources. All other text loses home folders, the folders of
absolute paths, and the credentials and signatures of URLs. Every field is treated, so that a new
one is safe by default.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

import polars as pl

from sidelight.comparison import Comparison
from sidelight.paths import common_folder

_SECRETS = re.compile(
    r"(?<=://)[^\s/]*@"  # a user and password
    r"|(?<![^\s“'\"])[^\s/:@]+:[^\s/@]+@(?=[\w.:-]+/)"  # the same, in a name made from a URL
    r"|\?[\w.%-]+=[^\s'\"”]*"  # a query, which may hold a signature or a token
)
_ANY_HOME = (
    r"(?:(?:/var|/export|/mnt/\w)?/(?:home|Users)/[^/\s'\"”]+|/root|\w:[\\/]Users[\\/][^\\/]+)"
)
_TOP = r"[\w+.:-]+://[^/]*|/[^/]*|\w:|\\\\[^\\]+"
_FOLDERS = re.compile(r"(?<![^\s“'\"(=])(?:~|\w:)?[/\\](?:[^\s/\\'\"”]+[/\\])+(?=[^\s'\"”])")


def without_locations(comparison: Comparison) -> Comparison:
    """The comparison as a page may show it. Groups and patterns keep distinct names."""
    files = set(_files(comparison))
    places = _Places(files, apart=comparison.settings.get("by") == "source")
    names = [group.name for group in comparison.groups]
    names += [name for pattern in comparison.patterns for name in pattern.before or ()]
    renamed = _distinct({name: places.in_text(name) for name in dict.fromkeys(names)})
    for pattern in comparison.patterns:
        owner, dash, number = pattern.id.rpartition("-")
        renamed.setdefault(pattern.id, renamed.get(owner, owner) + dash + number)
    renamed |= {path: places.relative(path) for path, _ in files}

    @cache
    def rename(text: str) -> str:
        return renamed[text] if text in renamed else places.in_text(text)

    settings = _rewritten(comparison.settings, places.in_setting)
    if original := comparison.original:
        original = replace(original, source=places.in_setting(original.source))
    return _rewritten(replace(comparison, settings=settings, original=original), rename)


class _Places:
    """The folders that the files lie in, each with the short label that stands for it.

    A place is the deepest folder that holds all the files of one home folder, host or top-level
    folder. It is never above that, so a name relative to it cannot spell out a home folder.

    Parameters
    ----------
    files : paths, each with its group if that is known.
    apart : whether the groups are sources, and so have places of their own.
    """

    def __init__(self, files: Iterable[tuple[str, str | None]], apart: bool) -> None:
        own = os.path.expanduser("~").rstrip("/\\")  # noqa: PTH111 (Path raises if there is none)
        spellings = {own, os.path.realpath(own)} if own not in ("", "~") else set()
        homes = "|".join([*map(re.escape, sorted(spellings, key=len, reverse=True)), _ANY_HOME])
        self._home = re.compile(rf"(?<![\w.~-])(?:{homes})(?![\w-])")
        self._top = re.compile(rf"(?:(?:file://)?(?:{homes})|{_TOP})[/\\]|/")

        folders = defaultdict(list)
        for folder, group in {(_folder(_SECRETS.sub("", path)), group) for path, group in files}:
            if top := self._top.match(folder):
                folders[top[0], group if apart else None].append(folder)
        roots = {
            (top, common_folder(some))
            for (top, group), some in folders.items()
            if group is not None or not apart
        }
        self._labels = _labels(_outermost(roots))
        self._roots = sorted(self._labels, key=len, reverse=True)

    def relative(self, path: str) -> str:
        path = _SECRETS.sub("", path)
        for root in self._roots:
            if path.startswith(root):
                return self._home.sub("~", self._labels[root] + path.removeprefix(root))
        return self.in_setting(path)

    def in_text(self, text: str) -> str:
        text = _SECRETS.sub("", text)
        for root in self._roots:
            if len(root) > 1 and root in text:
                label = self._labels[root].replace("\\", r"\\")
                text = re.sub(rf"(?<![\w.~-]){re.escape(root)}(?=\S)", label, text)
        return _FOLDERS.sub("", self._home.sub("~", text))

    def in_setting(self, value: str) -> str:
        """A value that is a path as a whole may have spaces in it, which text cannot tell."""
        value = _SECRETS.sub("", value)
        if not self._top.match(value):
            return self.in_text(value)
        value = self._home.sub("~", value.rstrip("/\\"))
        return value.removeprefix(_folder(value))


def _files(comparison: Comparison) -> Iterator[tuple[str, str | None]]:
    yield from comparison.matches.select("path", "group").unique().iter_rows()
    yield from ((example.path, example.group) for example in comparison.examples)
    yield from ((copy["path"], copy["group"]) for copies in comparison.leaks for copy in copies)
    yield from ((entry["path"], None) for entry in comparison.skipped)


def _folder(path: str) -> str:
    return path[: max(path.rfind("/"), path.rfind("\\")) + 1]


def _outermost(roots: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Of (top, root) pairs, the top of each root that lies in no other root of that top."""
    kept: list[tuple[str, str]] = []
    for top, root in sorted(roots):
        if not (kept and kept[-1][0] == top and root.startswith(kept[-1][1])):
            kept.append((top, root))
    return {root: top for top, root in kept}


def _labels(tops: Mapping[str, str]) -> dict[str, str]:
    """Nothing for a single place; else each one's name, after its parent's if two are alike."""
    if len(tops) == 1:
        return dict.fromkeys(tops, "")
    parts = {root: re.split(r"[/\\]", root.removeprefix(top))[:-1] for root, top in tops.items()}
    uses = Counter(tuple(names[-1:]) for names in parts.values())
    names = {
        root: "/".join(names[-1 if uses[tuple(names[-1:])] == 1 else -2 :]) or "source"
        for root, names in parts.items()
    }
    return {root: f"{name}/" for root, name in _distinct(names).items()}


def _distinct(names: Mapping[str, str]) -> dict[str, str]:
    """Number the new names that have become alike."""
    taken = {new for old, new in names.items() if new == old}
    distinct = {}
    for old, new in names.items():
        name, number = new, 1
        while name != old and name in taken:
            number += 1
            name = f"{new} ({number})"
        taken.add(name)
        distinct[old] = name
    return distinct


def _rewritten(value: Any, rename: Callable[[str], str]) -> Any:
    """A copy of nested dataclasses, containers and tables, with every string renamed."""
    if isinstance(value, str):
        return rename(value)
    if isinstance(value, list | tuple):
        return type(value)(_rewritten(part, rename) for part in value)
    if isinstance(value, dict):
        return {_rewritten(key, rename): _rewritten(part, rename) for key, part in value.items()}
    if isinstance(value, pl.DataFrame):
        return value.with_columns(
            column.replace({text: rename(text) for text in column.drop_nulls().unique()})
            for column in value.select(pl.col(pl.String))
            if len(column)
        )
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **{name: _rewritten(part, rename) for name, part in parts.items()})
    return value
