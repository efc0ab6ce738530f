"""The names to choose from: the built-in ones, or the user's own."""

import os
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from sidelight.exceptions import InputError
from sidelight.vision.local.colour_names import NAMES as COLOURS

MAX_NAMES = 20_000
MAX_LENGTH = 100

Names = str | os.PathLike[str] | Iterable[str] | None
"""A UTF-8 text file with a name on each line, the names themselves, or None for the built-in."""

Kind = Literal["measure", "overlay", "small", "large"]
"""What is to be named: a whole-image measure, a mark laid over photos, or some of their content."""

_DOUBT = 4.0
"""What a narrow name must win by, in log odds. A general one gets half of that as a start."""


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


@cache
def sections() -> dict[str, list[str]]:
    """The built-in names, by topic."""
    topics = tomllib.loads((files(__package__) / "names.toml").read_text("utf-8"))
    for topic, nouns in (("coloured", "coloured"), ("coloured_shapes", "shapes")):
        topics[topic] = [f"{colour} {noun}" for noun in topics[nouns] for colour in COLOURS]
    topics["plain"] = [f"plain {colour} area" for colour in COLOURS]
    topics["decoys"] += topics["plain"]
    return topics


def log_priors(kind: Kind) -> np.ndarray:
    """How likely each built-in name is of such a thing before it is seen; -inf if it cannot be.

    The model scores how much likelier a caption is for a picture than for any. That favours rare
    names, such as "crow" over "black bird", which are true less often.
    """
    priors = _DOUBT * (_among("general") / 2 - _among("species", "particulars", "coloured_shapes"))
    shapes = _among("shapes", "coloured_shapes", "plain")
    if kind == "measure":
        # It has a true title already, which a style must be plain to replace.
        priors = np.where(_among("styles", "decoys"), -_DOUBT / 2, -np.inf)
    else:
        priors[shapes if kind == "large" else _among("kinds_of_photo")] = -np.inf
    if kind == "overlay":
        priors[~(shapes | _among("artefacts", "particulars"))] -= _DOUBT
    return priors


def uncoloured() -> list[str]:
    """The built-in names, less those that differ from one another only in colour."""
    return np.array(read_vocabulary())[~_among("coloured", "coloured_shapes", "plain")].tolist()


def _among(*topics: str) -> np.ndarray:
    return np.isin(read_vocabulary(), [name for topic in topics for name in sections()[topic]])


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
