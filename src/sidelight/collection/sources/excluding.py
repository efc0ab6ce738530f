"""Leaving out the files that the user's globs match."""

import fnmatch
import os
import re
from collections.abc import Sequence

from sidelight.collection.files import absolute
from sidelight.collection.sources.part import Part


class Exclusion:
    """A glob matches a file by its name, by a folder's, or by a run of them under its source.

    A path from the root or from the current folder matches too. Letter case is ignored.
    """

    def __init__(self, globs: Sequence[str]) -> None:
        self._counts = dict.fromkeys(globs, 0)
        self._below = {glob: _compile(glob.removeprefix("./"), "(.*/)?") for glob in globs}
        self._whole = {
            glob: _compile(absolute(glob), "") for glob in globs if "/" in _slashed(glob)
        }

    def apply(self, part: Part, root: str | None) -> Part:
        """`root` is the folder of the source, whose own path no name is matched against."""
        if not self._counts:
            return part
        part.skipped = [entry for entry in part.skipped if not self.matches(entry["path"], root)]
        return part.without({i for i, e in enumerate(part.items) if self.matches(e.path, root)})

    def notes(self) -> list[str]:
        return [f"--exclude {glob} matched no file." for glob, n in self._counts.items() if not n]

    def matches(self, path: str, root: str | None) -> bool:
        if not self._counts:
            return False
        whole = _slashed(path)
        below = whole.removeprefix(_slashed(root).rstrip("/") + "/") if root else whole
        matching = [
            glob
            for glob in self._counts
            if self._below[glob].match(below + "/")
            or (glob in self._whole and glob[0] != "*" and self._whole[glob].match(whole + "/"))
        ]
        for glob in matching:
            self._counts[glob] += 1
        return bool(matching)


def _slashed(path: str) -> str:
    return path.replace(os.sep, "/")


def _compile(glob: str, start: str) -> re.Pattern[str]:
    """For a path with a slash added. `*` also matches slashes, and `**/` may be no folder."""
    glob = _slashed(glob).rstrip("/").removeprefix("**/")
    spellings = (fnmatch.translate(f"{one}/*") for one in {glob, glob.replace("/**/", "/")})
    return re.compile(f"{start}(?:{'|'.join(spellings)})", re.IGNORECASE)
