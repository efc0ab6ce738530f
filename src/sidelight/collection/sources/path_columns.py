"""Which cells of a table name its files."""

import os
import re
from collections.abc import Callable
from typing import Any

from sidelight.collection.keys.values import is_missing, key_name, texts
from sidelight.collection.sources.locating import AmbiguousPathError
from sidelight.exceptions import InputError

PATH_COLUMNS = (
    *("path", "filepath", "file_path", "image_path", "img_path", "video_path"),
    *("file", "filename", "file_name", "image"),
)
_FOLDER_COLUMNS = ("folder", "dir", "directory", "subfolder", "subdir", "dirname", "folder_name")
_FIELD = re.compile(r"\{([^{}]*)\}")
_ROWS_TRIED = 32

Cells = dict[str, list[Any]]
Find = Callable[[str], tuple[str, bool]]


class NoPathsError(InputError):
    """A table names no file that exists."""


def path_fields(template: str | None) -> tuple[str, ...]:
    """The columns that `--path` reads, or else those that usually hold paths."""
    if template is None:
        return PATH_COLUMNS
    return tuple(map(key_name, _FIELD.findall(template) or [template]))


def take_paths(cells: Cells, template: str | None, find: Find, name: str) -> list[str | None]:
    """Each row's path as typed. A column that holds nothing but paths is removed from `cells`.

    `template` is a column, or text with columns in braces. Without it, the usual column is taken
    if it names any file, and else the one that names the most; with a column of folders before
    it, if that does as well.
    """
    if template is None:
        template = _choose(cells, find, name)
    elif missing := [field for field in path_fields(template) if field not in cells]:
        raise NoPathsError(
            f"--path needs a column {missing[0]!r}, and {name} has {', '.join(cells) or 'none'}"
        )
    paths = _fill(template, cells, range(len(next(iter(cells.values())))))
    if (last := path_fields(template)[-1]) in PATH_COLUMNS or len(path_fields(template)) == 1:
        del cells[last]
    return paths


def _choose(cells: Cells, find: Find, name: str) -> str:
    count = len(next(iter(cells.values()), ()))
    rows = range(0, count, count // _ROWS_TRIED + 1)

    def files_named(template: str) -> frozenset[str]:
        found = set()
        for typed in filter(None, _fill(template, cells, rows)):
            try:
                path, exists = find(typed)
            except AmbiguousPathError:
                path, exists = typed, True
            found |= {path} if exists else set()
        return frozenset(found)

    def best_form(key: str) -> tuple[str, frozenset[str]]:
        forms = [f"{{{other}}}/{{{key}}}" for other in _FOLDER_COLUMNS if other in cells]
        named = {form: files_named(form) for form in [*forms, key]}
        return max(named.items(), key=lambda pair: len(pair[1]))

    usual = next((key for key in PATH_COLUMNS if key in cells), None)
    if usual and (tried := best_form(usual))[1]:
        return tried[0]
    others = dict(best_form(key) for key in cells if key != usual and not _FIELD.search(key))
    most = max(map(len, others.values()), default=0)
    if 2 * most <= len(rows):
        if usual:
            return usual
        found = f"it has {', '.join(cells)}" if cells else "it is empty"
        raise NoPathsError(
            f"{name} needs a 'path' column, or another that names files under its folder; {found}."
            " Build the paths with --path, as in --path 'images/{id}.jpg'"
        )
    first, *rivals = (form for form, named in others.items() if len(named) == most)
    if rival := next((form for form in rivals if others[form] != others[first]), None):
        raise AmbiguousPathError(
            f"the columns {first!r} and {rival!r} of {name} both name files; choose with --path"
        )
    return first


def _fill(template: str, cells: Cells, rows: range) -> list[str | None]:
    """A row has no path if its last field is blank."""
    fields = path_fields(template)
    columns = [[_spelling(cells[field][row]) for row in rows] for field in fields]
    if not _FIELD.search(template):
        return columns[0]
    form = "{}".join(t.replace("{", "{{").replace("}", "}}") for t in _FIELD.split(template)[::2])
    return [
        form.format(*((cell or ".").strip() for cell in row)) if row[-1] else None
        for row in zip(*columns, strict=True)
    ]


def _spelling(cell: Any) -> str | None:
    if is_missing(cell):
        return None
    if isinstance(cell, str | os.PathLike):
        return os.fspath(cell)
    return (
        texts([cell])[0] if isinstance(cell, int | float) or hasattr(cell, "is_integer") else None
    )
