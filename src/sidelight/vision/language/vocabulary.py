"""The names to choose from: the built-in ones, or the user's own."""

import os
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from itertools import chain
from pathlib import Path

from sidelight.exceptions import InputError
from sidelight.vision.local.colour_names import NAMES as COLOURS

MAX_NAMES = 20_000
MAX_LENGTH = 100

Names = str | os.PathLike[str] | Iterable[str] | None
"""A UTF-8 text file with a name on each line, the names themselves, or None for the built-in."""


def read_vocabulary(vocabulary: Names = None) -> list[str]:
    """The distinct names, in order, without blank ones."""
    if vocabulary is None:
        return list(dict.fromkeys(chain(*sections().values())))
    lines = _read_lines(vocabulary) if isinstance(vocabulary, str | os.PathLike) else vocabulary
    names = list(dict.fromkeys(filter(None, (" ".join(str(line).split()) for line in lines))))
    if not 0 < len(names) <= MAX_NAMES:
        raise InputError(f"a vocabulary needs 1 to {MAX_NAMES:,} names; got {len(names):,}")
    for name in names:
        if len(name) > MAX_LENGTH or "\0" in name:
            raise InputError(
                f"{name[:40]!r} in the vocabulary is not a name. Give UTF-8 text with one name,"
                f" of at most {MAX_LENGTH} characters, on each line."
            )
    return names


def sections() -> dict[str, list[str]]:
    """The built-in names, by topic."""
    topics = tomllib.loads((files(__package__) / "names.toml").read_text("utf-8"))
    topics["coloured"] = [f"{colour} {noun}" for noun in topics["coloured"] for colour in COLOURS]
    return topics


def _read_lines(path: str | os.PathLike[str]) -> list[str]:
    try:
        return Path(path).expanduser().read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(
            f"cannot read the vocabulary {path}: {error.strerror}."
            " Give a text file with one name on each line."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"the vocabulary {path} is not UTF-8 text; save it as UTF-8") from error
