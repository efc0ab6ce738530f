"""From a path as a table gives it to the file that it means."""

import posixpath
import re
import unicodedata
from functools import cached_property

from sidelight.collection.files import absolute, is_url, kind_of, names_in, parts_of, split, walk
from sidelight.errors import InputError

_ROOTED = re.compile(r"/|[a-zA-Z]:/")


class Locator:
    """Finds the files of one table.

    A path is tried as typed, then with Windows separators, then without regard to letter case and
    the encoding of accents. Failing that it is sought under the table's folder: a bare name or the
    end of a path must match one file there, and an absolute path from another machine must end in
    the file's path from the table. A data frame has no folder, so nothing is sought for it.
    """

    def __init__(self, folder: str | None, table: str) -> None:
        self._folder, self._table = folder, table
        self._listings: dict[str, set[str]] = {}
        self._folded: dict[str, dict[str, list[str]]] = {}
        self._claims: dict[str, str] = {}

    def find(self, typed: str) -> tuple[str, bool]:
        """The absolute path, and whether there is a file there."""
        if typed.startswith(("http://", "https://")):  # which cannot be listed
            return typed, True
        cleaned = typed.strip().replace("\\", "/")
        for spelling in dict.fromkeys([typed, cleaned]):
            path = absolute(spelling, self._folder)
            folder, name = split(path)
            if name in self._listing(folder):
                return path, True
        matches = [absolute(other, folder) for other in self._similar(folder, name)]
        names_its_folder = "/" in cleaned and self._listing(folder)
        if not matches and not names_its_folder and self._folder and not is_url(cleaned):
            matches = self._seek(cleaned)
        if len(matches) > 1:
            first, second, *_ = sorted(matches)
            raise InputError(
                f"{typed!r} in {self._table} is ambiguous: it matches {len(matches)} files, such as"
                f" {first} and {second}; give each file's path from the table"
            )
        return (matches[0], True) if matches else (path, False)

    def _listing(self, folder: str) -> set[str]:
        if folder not in self._listings:
            self._listings[folder] = names_in(folder)
        return self._listings[folder]

    def _similar(self, folder: str, name: str) -> list[str]:
        if folder not in self._folded:
            self._folded[folder] = {}
            for other in self._listing(folder):
                for alias in _aliases(other):
                    self._folded[folder].setdefault(alias, []).append(other)
        return self._folded[folder].get(_fold(name), [])

    def _seek(self, typed: str) -> list[str]:
        *folders, name = parts_of(_fold(posixpath.normpath(typed)))
        candidates = self._below.get(name, [])
        if not _ROOTED.match(typed):
            return [path for path, levels in candidates if _ends_with(levels, folders)]
        fitting = [
            (len(levels), path) for path, levels in candidates if _ends_with(folders, levels)
        ]
        if not fitting:
            return []
        path = max(fitting)[1]
        if (other := self._claims.setdefault(path, typed)) != typed:
            raise InputError(
                f"{other!r} and {typed!r} in {self._table} do not exist, and both could mean"
                f" {path}; give each file's path from the table"
            )
        return [path]

    @cached_property
    def _below(self) -> dict[str, list[tuple[str, list[str]]]]:
        below: dict[str, list[tuple[str, list[str]]]] = {}
        for path, levels in walk(self._folder or "", []):
            for alias in _aliases(split(path)[1]):
                below.setdefault(alias, []).append((path, [_fold(level) for level in levels]))
        return below


def _aliases(name: str) -> tuple[str, ...]:
    """What a table may call an image or video: its name, or its name without the extension."""
    if kind_of(name) not in ("image", "video"):
        return ()
    return _fold(name), _fold(posixpath.splitext(name)[0])


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _ends_with(whole: list[str], end: list[str]) -> bool:
    return len(end) <= len(whole) and whole[len(whole) - len(end) :] == end
