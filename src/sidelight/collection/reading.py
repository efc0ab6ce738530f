"""What a user can say about how sources are read."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sidelight.collection.decode.ranges import FLOAT, INTEGER, Span
from sidelight.exceptions import InputError

Globs = str | Iterable[str] | None
Numbers = str | Sequence[float] | None

_TEMPLATE = re.compile(r"([^{}]|\{[^{}]+\})+")


@dataclass(frozen=True)
class Reading:
    """Which files to read, and how to show deep and many-band images. Build it with `parse`.

    Attributes
    ----------
    spans : black and white, for "integer" and for "float" samples. A run settles those it lacks.
    full_scale : settle them as beside 8-bit images, which is what an earlier run without any saw.
    path, objects : see `parse`.
    """

    exclude: tuple[str, ...] = ()
    spans: Mapping[str, Span] = field(default_factory=dict)
    bands: tuple[int, ...] | None = None
    full_scale: bool = False
    path: str | None = None
    objects: tuple[str, ...] = ()

    @classmethod
    def parse(
        cls,
        exclude: Globs = None,
        pixel_range: Numbers = None,
        bands: Numbers | int = None,
        path: str | None = None,
        objects: Globs = None,
    ) -> "Reading":
        """Validate what a user typed.

        Parameters
        ----------
        exclude : a glob or several. Files and folders that match are left out.
        pixel_range : "low,high" or two numbers: black and white in images of more than 8 bits.
        bands : one to three of a TIFF's or an array's bands, counted from 1, to show as grey or as
            red, green and blue.
        path : the column of a table that names its files, or a template such as "{dir}/{id}.jpg".
        objects : annotated classes, or "all". Only their objects are looked at.
        """
        spans = {} if pixel_range is None else dict.fromkeys((FLOAT, INTEGER), _span(pixel_range))
        shown = None if bands is None else _bands(bands)
        classes = (objects,) if isinstance(objects, str) else tuple(map(str, objects or ()))
        return cls(_globs(exclude), spans, shown, path=_template(path), objects=classes)

    def to_json(self) -> dict[str, Any]:
        return {
            "exclude": list(self.exclude),
            "pixel_range": {kind: list(span) for kind, span in self.spans.items()} or None,
            "bands": list(self.bands) if self.bands else None,
        } | ({"objects": list(self.objects)} if self.objects else {})

    @classmethod
    def from_json(
        cls, settings: Mapping[str, Any], exclude: Globs = None, path: str | None = None
    ) -> "Reading":
        """The range, bands and objects of an earlier run, for reading other files."""
        spans = {kind: _span(span) for kind, span in (settings.get("pixel_range") or {}).items()}
        given = cls.parse(exclude, None, settings.get("bands"), path, settings.get("objects"))
        return replace(given, spans=spans, full_scale=True)


def _template(typed: Any) -> str | None:
    if typed is not None and not (isinstance(typed, str) and _TEMPLATE.fullmatch(typed)):
        raise InputError(
            f"path is a column, or a template such as '{{folder}}/{{name}}.jpg'; got {typed!r}"
        )
    return typed


def _globs(typed: Any) -> tuple[str, ...]:
    if typed is None:
        return ()
    globs = [typed] if isinstance(typed, str) or not isinstance(typed, Iterable) else list(typed)
    if not all(isinstance(glob, str | os.PathLike) and glob for glob in globs):
        raise InputError(f"exclude is a glob or a list of them, such as '*_old.jpg'; got {typed!r}")
    return tuple(map(os.fspath, globs))


def _span(typed: Any) -> Span:
    numbers = _numbers(typed)
    if len(numbers) != 2 or numbers[0] >= numbers[1]:
        raise InputError(
            f"the pixel range is low,high with low < high, such as 0,4095; got {typed!r}"
        )
    return numbers[0], numbers[1]


def _bands(typed: Any) -> tuple[int, ...]:
    numbers = _numbers(typed)
    if not 1 <= len(numbers) <= 3 or not all(n >= 1 and n.is_integer() for n in numbers):
        raise InputError(
            f"bands are one to three whole numbers counted from 1, such as 4,3,2; got {typed!r}"
        )
    return tuple(map(int, numbers))


def _numbers(typed: Any) -> list[float]:
    """Empty unless all are finite numbers."""
    parts = typed.split(",") if isinstance(typed, str) else typed
    try:
        numbers = list(map(float, parts if isinstance(parts, Iterable) else [parts]))
    except (TypeError, ValueError):
        return []
    return numbers if all(map(math.isfinite, numbers)) else []
