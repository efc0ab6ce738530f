"""All cues, by name: those of regions, of whole images and of sites, and a user's own."""

import difflib
import re
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import numpy as np

from sidelight.exceptions import InputError
from sidelight.vision.cues import (
    aspect,
    borders,
    cast,
    compression,
    correlogram,
    deep,
    edges,
    exposure,
    histogram,
    moments,
    noise,
    resolution,
    saturation,
    sharpness,
    tamura,
    wavelet,
)
from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.identity import function_digest
from sidelight.vision.local.cues import LOCAL_CUES, LocalCue
from sidelight.vision.scene import Scene

__all__ = [
    "CLASSIC",
    "PAPER",
    "WHOLE_IMAGE",
    "Cue",
    "Measure",
    "get_cue",
    "get_site_cue",
    "register_cue",
]

T = TypeVar("T")

_PAPER = (histogram, correlogram, moments, wavelet, tamura, edges)
_WHOLE_IMAGE = (
    cast,
    exposure,
    saturation,
    sharpness,
    noise,
    compression,
    borders,
    resolution,
    aspect,
)

PAPER: tuple[str, ...] = tuple(module.CUE.name for module in _PAPER)
"""The six region cues of the D2C2 paper."""

WHOLE_IMAGE: tuple[str, ...] = tuple(module.CUE.name for module in _WHOLE_IMAGE)
CLASSIC = PAPER + WHOLE_IMAGE

_cues: dict[str, Cue | LocalCue] = {
    module.CUE.name: module.CUE for module in (deep, *_PAPER, *_WHOLE_IMAGE)
}
_RESERVED = frozenset({*_cues, "classic", "default"})
_cues |= LOCAL_CUES


def get_cue(name: str) -> Cue:
    """A cue of regions or of whole images."""
    return _look_up(name, {key: cue for key, cue in _cues.items() if isinstance(cue, Cue)})


def get_site_cue(name: str) -> Cue | LocalCue:
    """A cue that can describe the sites of a classifier: a local one, or one of regions."""
    local = {
        k: cue for k, cue in _cues.items() if not isinstance(cue, Cue) or cue.scope == "region"
    }
    return _look_up(name, local)


def _look_up(name: str, usable: dict[str, T]) -> T:
    if name in usable:
        return usable[name]
    if name in _cues:
        kind = "whole images" if isinstance(_cues[name], Cue) else "the sites of a local classifier"
        problem = f"the cue {name!r} describes only {kind}"
    else:
        close = difflib.get_close_matches(name, usable, 1)
        problem = f"there is no cue {name!r}" + (f" (did you mean {close[0]!r}?)" if close else "")
    raise InputError(
        f"{problem}; choose from classic, {', '.join(usable)},"
        " or add your own with sidelight.register_cue"
    )


def register_cue(
    name: str,
    compute: Callable[[Scene], np.ndarray],
    *,
    carrier: str | None = None,
    scope: Literal["region", "image"] = "region",
    measures: Sequence[tuple[str | None, str | None, float]] = (),
    version: str | int = 1,
) -> Cue:
    """Add a cue, to be used wherever its name is among the ``cues``.

    Registering a name again replaces the cue. The built-in cues of `diff` cannot be replaced.

    Parameters
    ----------
    name : lower-case letters, digits, "_" and "-".
    compute : takes a `Scene` and returns (regions, d) values, or (d,) if the scope is "image".
        It is called from several threads at once.
    carrier : what the cue sees, in a word for the report. The default is its name.
    measures : for each value of a whole-image cue, the words for its low and high tails, and the
        smallest difference that matters.
    version : the cache notices a change to `compute` and to the constants that it uses. Raise
        this when anything else that it depends on changes, such as a model file.
    """
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise InputError(f"a cue's name is lower-case letters, digits, '_' and '-'; got {name!r}")
    if name in _RESERVED:
        raise InputError(f"the name {name!r} is built in; choose another for your cue")
    if not callable(compute):
        raise InputError(f"compute must be a function of a scene; got {compute!r}")
    if scope not in ("region", "image"):
        raise InputError(f"scope must be 'region' or 'image'; got {scope!r}")
    if bool(measures) != (scope == "image") or not all(len(m) == 3 and m[2] > 0 for m in measures):
        raise InputError(
            "a cue of scope 'image', and no other, needs measures: for each value, its low and"
            " high words and a resolution above 0, such as [('dark', 'bright', 0.05)]"
        )
    columns = tuple(Measure(*measure) for measure in measures)
    identity = f"{version}-{function_digest(compute)}"
    cue = _cues[name] = Cue(name, carrier or name, scope, compute, columns, identity)
    return cue
