"""The names to choose from: the built-in ones, or the user's own."""

import os
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any, Literal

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
"""What a narrow name must win by, in log odds. A species needs half, which a general name gets."""

_MARKS = "shapes", "coloured_shapes", "plain", "artefacts", "marks", "overlays", "particulars"
"""The topics of what an overlay may well be."""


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
    topics = _table("names.toml")
    topics["broad"] = list(topics["coloured"])
    for topic, nouns in (("coloured", "coloured"), ("coloured_shapes", "shapes")):
        topics[topic] = [name for noun in topics[nouns] for name in _in_colours(noun)]
    topics["plain"] = [f"plain {colour} area" for colour in COLOURS]
    topics["decoys"] += topics["plain"]
    for topic, some in _table("families.toml").items():
        kinds = [name for kinds in some.values() for kind in kinds for name in _listed(kind)]
        topics[topic] = [*topics.get(topic, []), *kinds]
        topics["broad" if topic == "species" else topic] += some
    return topics


@cache
def families() -> list[tuple[int, list[list[int]]]]:
    """By index, each broad name with the names of its kinds, and each noun with its colours."""
    index = {name: number for number, name in enumerate(read_vocabulary())}
    nouns = _table("names.toml")
    kinds = [pair for some in _table("families.toml").values() for pair in some.items()]
    colours = [(noun, _in_colours(noun)) for noun in nouns["coloured"] + nouns["shapes"]]
    return [
        (index[broad], [[index[name] for name in _listed(kind)] for kind in narrow])
        for broad, narrow in kinds + colours
    ]


def log_priors(kind: Kind) -> np.ndarray:
    """How likely each built-in name is of such a thing before it is seen; -inf if it cannot be.

    The model scores how much likelier a caption is for a picture than for any. That favours rare
    names, such as "crow" over "black bird", which are true less often.
    """
    priors = _DOUBT / 2 * (1.0 * _among("general") - _among("species"))
    priors -= _DOUBT * _among("particulars", "coloured_shapes")
    shapes = _among("shapes", "coloured_shapes", "plain")
    if kind == "measure":
        priors = np.where(_among("styles", "decoys"), 0, -np.inf)
    else:
        priors[shapes if kind == "large" else _among("kinds_of_photo")] = -np.inf
    if kind == "overlay":
        priors[~_among(*_MARKS)] -= _DOUBT
    return priors


def is_overlay(name: str) -> bool | None:
    """Whether what has a built-in name is laid over a picture; None if it may or may not be."""
    if name in sections()["overlays"]:
        return True
    return None if any(name in sections()[topic] for topic in _MARKS) else False


def uncoloured() -> list[str]:
    """The built-in names, less those that differ from one another only in colour."""
    return np.array(read_vocabulary())[~_among("coloured", "coloured_shapes", "plain")].tolist()


def _table(file: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / file).read_text("utf-8"))


def _in_colours(noun: str) -> list[str]:
    return [f"{colour} {noun}" for colour in COLOURS]


def _listed(kind: str | list[str]) -> list[str]:
    return [kind] if isinstance(kind, str) else kind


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
