"""The part of a data set that a folder, a file or a source is named after."""

import re
from collections.abc import Iterable
from functools import lru_cache

SPLITS = ("train", "val", "test")

_WORD = re.compile(r"(?<![a-z])(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)(?![a-z])")


def split_of(names: Iterable[str]) -> str | None:
    """One of `SPLITS`, from the first name that has a word for exactly one."""
    return next(filter(None, map(_named_split, names)), None)


@lru_cache(4096)
def _named_split(name: str) -> str | None:
    found = {"".join(groups) for groups in _WORD.findall(name.casefold())}
    return found.pop() if len(found) == 1 else None
