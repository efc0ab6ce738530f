"""The cues, by name. Each is one module; `register_cue` adds a user's own."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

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
from sidelight.vision.scene import Scene

__all__ = ["CLASSIC", "PAPER", "WHOLE_IMAGE", "Cue", "Measure", "get_cue", "register_cue"]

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

_cues: dict[str, Cue] = {module.CUE.name: module.CUE for module in (deep, *_PAPER, *_WHOLE_IMAGE)}
_RESERVED = frozenset({*_cues, "classic", "default"})


def get_cue(name: str) -> Cue:
    if name not in _cues:
        raise InputError(
            f"there is no cue {name!r}; choose from classic, {', '.join(_cues)},"
            " or add your own with sidelight.register_cue"
        )
    return _cues[name]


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

    Registering a name again replaces the cue. Built-in cues cannot be replaced.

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
    _cues[name] = Cue(name, carrier or name, scope, compute, columns, identity)
    return _cues[name]
