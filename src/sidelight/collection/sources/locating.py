"""From the paths that a table gives to the files that they mean."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from sidelight.collection.files import absolute, is_url, kind_of, names_in, parts_of, split
from sidelight.collection.keys.splits import split_of
from sidelight.collection.walking import walk
from sidelight.exceptions import InputError

_BESIDE_THE_IMAGES = re.compile(r"annot.*|ann|labels?|meta(data)?|splits?|lists?|csvs?", re.I)
_FEW = 8

_File = tuple[str, tuple[str, ...]]
"""A path, and the folders from the root to it, in folded letters."""


class AmbiguousPathError(InputError):
    """A path in a table could mean several files."""


class Locator:
    """Finds the files of one table.

    A path that is not there as typed means the file under the root with the longest ending in
    common with it, where one of the two must be all of that ending. Separators, letter case, the
    encoding of accents and a missing extension make no difference. Of several such files, the one
    in the split that the table is named after is meant.

    Parameters
    ----------
    folder : the table's, where relative paths start. None for the current folder, under which
        nothing is sought.
    pictures : gives the images under a root, if they have been listed already.
    """

    def __init__(
        self,
        folder: str | None,
        table: str,
        pictures: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        self._folder, self._table = folder, table
        self._pictures = pictures or (lambda root: (path for path, _ in walk(root, [])))
        self._listings: dict[str, set[str]] = {}
        self._beside: dict[str, _Endings] = {}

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
        if folder not in self._beside:
            names = self._listing(folder)
            self._beside[folder] = _Endings((absolute(other, folder), ()) for other in names)
        matches = self._beside[folder].longest([fold(name)])
        # If the folder that it names is there, the file is missing, and its namesakes are others.
        names_its_folder = "/" in cleaned and self._listing(folder)
        if not matches and not names_its_folder and self._folder and not is_url(cleaned):
            matches = self._below.longest(parts_of(fold(posixpath.normpath(cleaned))))
        if len(matches) > 1 and (own := split_of([split(self._table)[1]])):
            matches = [match for match in matches if split_of(match[1]) == own] or matches
        if len(matches) > 1:
            first, second, *_ = sorted(path for path, _ in matches)
            raise AmbiguousPathError(
                f"{typed!r} in {self._table} is ambiguous: it matches {len(matches)} files, such as"
                f" {first} and {second}; give more of each path, with a template such as"
                " --path '{folder}/{name}.jpg' if need be"
            )
        return (matches[0][0], True) if matches else (path, False)

    def check_distinct(self, typed: Iterable[str], paths: Iterable[str]) -> None:
        """Refuse two paths that differ before the ending by which both were taken for one file."""
        claims: dict[str, str] = {}
        for one, path in zip(typed, paths, strict=True):
            other = claims.setdefault(path, one)
            if other != one and "_below" in vars(self):
                ones, others = (
                    parts_of(fold(absolute(some.strip().replace("\\", "/"), "/")))[-2:0:-1]
                    for some in (one, other)
                )
                if any(a != b for a, b in zip(ones, others, strict=False)):
                    raise AmbiguousPathError(
                        f"{other!r} and {one!r} in {self._table} both could mean {path};"
                        " give each file's path from the table"
                    )

    def _listing(self, folder: str) -> set[str]:
        if folder not in self._listings:
            self._listings[folder] = names_in(folder)
        return self._listings[folder]

    @cached_property
    def _below(self) -> "_Endings":
        """The root is the table's folder, or the one above a folder such as `annotations`."""
        assert self._folder
        above, name = split(self._folder)
        root = above if _BESIDE_THE_IMAGES.fullmatch(name) else self._folder
        levels: dict[str, tuple[str, ...]] = {}

        def file(path: str) -> _File:
            folder = split(path)[0]
            if folder not in levels:
                levels[folder] = tuple(filter(None, parts_of(fold(folder[len(root) :]))))
            return path, levels[folder]

        return _Endings(map(file, self._pictures(root)))


class _Endings:
    """Images and videos, by the ends of their paths."""

    def __init__(self, files: Iterable[_File]) -> None:
        self._named: dict[str, list[_File]] = defaultdict(list)
        self._branches: dict[tuple[str, ...], dict[str | None, list[_File]]] = {}
        for file in files:
            name = fold(split(file[0])[1])
            if kind_of(name) in ("image", "video"):
                self._named[name].append(file)
                self._named[posixpath.splitext(name)[0]].append(file)

    def longest(self, parts: list[str]) -> list[_File]:
        """The files that end in these parts; or else the longest with which the parts end."""
        sharing = self._named.get(parts[-1], [])
        ended: list[_File] = []
        for depth in range(1, len(parts)):
            ending = tuple(parts[-depth:])
            if (branches := self._branches.get(ending)) is None:
                branches = defaultdict(list)
                for file in sharing:
                    branches[file[1][-depth] if depth <= len(file[1]) else None].append(file)
                if len(sharing) > _FEW:  # as when every patient has a view1.jpg
                    self._branches[ending] = branches
            sharing, ended = branches.get(parts[-1 - depth], []), branches.get(None) or ended
        return sharing or ended


def fold(name: str) -> str:
    """A name without regard to letter case or the encoding of accents."""
    return unicodedata.normalize("NFC", name).casefold()
