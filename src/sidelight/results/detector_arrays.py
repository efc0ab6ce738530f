"""Detectors as named arrays, the form in which results and patterns store them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from sidelight.learn.scan.detectors import Absence, Ball, Detector, Prototype, Tail, Template
from sidelight.learn.scan.view import Space

_KINDS: dict[str, type[Detector]] = {
    kind.__name__.lower(): kind for kind in (Prototype, Ball, Tail, Template, Absence)
}


def to_arrays(detectors: Sequence[Detector]) -> dict[str, np.ndarray]:
    """``kinds``, and each field as ``<index>.<name>``. A space is stored once, as ``space<k>``."""
    names = {kind: name for name, kind in _KINDS.items()}
    arrays = {"kinds": np.array([names[type(detector)] for detector in detectors], str)}
    spaces: dict[Space, str] = {}

    def add(prefix: str, record: Any) -> None:
        for field in fields(record):
            value = getattr(record, field.name)
            if isinstance(value, Space):
                if value not in spaces:
                    add(spaces.setdefault(value, f"space{len(spaces)}"), value)
                value = spaces[value]
            elif isinstance(value, Detector):
                add(f"{prefix}.{field.name}", value)
                value = names[type(value)]
            arrays[f"{prefix}.{field.name}"] = np.asarray(value)

    for index, detector in enumerate(detectors):
        add(str(index), detector)
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> list[Detector]:
    """The inverse of `to_arrays`. It reads the arrays of format 1 too."""
    if "kinds" not in arrays:
        return list(_from_format_1(arrays))
    spaces: dict[str, Space] = {}

    def build(kind: Any, prefix: str) -> Any:
        stored = {field.name: arrays[f"{prefix}.{field.name}"] for field in fields(kind)}
        values: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in stored.items()
        }
        if name := values.get("space"):
            values["space"] = spaces.get(name) or spaces.setdefault(name, build(Space, name))
        if name := values.get("of"):
            values["of"] = build(_KINDS[name], f"{prefix}.of")
        return kind(**values)

    return [build(_KINDS[kind], str(index)) for index, kind in enumerate(arrays["kinds"])]


def _from_format_1(arrays: Mapping[str, np.ndarray]) -> Iterator[Detector]:
    """Format 1 gave every detector a space and a point, whose shapes showed its kind."""
    spaces = [
        Space(arrays[f"mean.{index}"], arrays[f"projection.{index}"], bool(unit), float(smallest))
        for index, (unit, smallest) in enumerate(
            zip(arrays["unit"], arrays["smallest"], strict=True)
        )
    ]
    for index, view in enumerate(arrays["sources"].tolist()):
        space, point = spaces[arrays["spaces"][index]], arrays[f"point.{index}"]
        threshold = float(arrays["thresholds"][index])
        if space.projection.ndim == 1:
            yield Ball(view, threshold, space.mean, space.projection)
        elif point.size:
            yield Prototype(view, threshold, space, point)
        else:
            (column,) = np.flatnonzero(space.projection)
            yield Tail(view, threshold, int(column), int(space.projection[column, 0]))
