"""What decides an image's features."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sidelight.exceptions import InputError
from sidelight.vision.backbone import DEFAULT_BACKBONE
from sidelight.vision.cues import CLASSIC, get_cue
from sidelight.vision.ignoring import Box, outside

DEFAULT_CUES = ("deep", *CLASSIC)


class Detail(NamedTuple):
    """Longer sides to decode and to segment at, and how many regions and patches an image has."""

    decoded: int
    working: int
    regions: int
    patches: int


DETAILS = {
    "normal": Detail(decoded=640, working=256, regions=40, patches=256),
    "fine": Detail(decoded=1280, working=512, regions=96, patches=1024),
}


@dataclass(frozen=True)
class VisionSettings:
    """The cues, level of detail, backbone and ignored areas. Build it with `parse`."""

    cues: tuple[str, ...] = DEFAULT_CUES
    detail: str = "normal"
    backbone: str = DEFAULT_BACKBONE
    ignore: tuple[Box, ...] = ()

    @classmethod
    def parse(
        cls,
        cues: str | Iterable[str] | None = None,
        detail: str = "normal",
        backbone: str | os.PathLike[str] | None = None,
        ignore: str | Sequence[Any] | None = None,
    ) -> "VisionSettings":
        """Validate what a user typed.

        Parameters
        ----------
        cues : names, as a list or with commas between. "classic" stands for all the hand-made
            cues, and "default", like None, for those and "deep".
        detail : "normal" or "fine".
        backbone : name or folder of the model behind the deep cue.
        ignore : a box or several, each "x0,y0,x1,y1" or four numbers, in fractions of the frame.
        """
        names = _parse_cues("default" if cues is None else cues)
        if detail not in DETAILS:
            raise InputError(f"detail must be 'normal' or 'fine'; got {detail!r}")
        backbone = DEFAULT_BACKBONE if backbone is None else os.fspath(backbone)
        if backbone != DEFAULT_BACKBONE and "deep" not in names:
            raise InputError(
                f"the backbone {backbone!r} is used only by the deep cue; add 'deep' to the cues"
            )
        return cls(names, detail, backbone, _parse_boxes(() if ignore is None else ignore))

    def to_json(self) -> dict[str, Any]:
        return {
            "cues": list(self.cues),
            "detail": self.detail,
            "backbone": self.backbone,
            "ignore": [list(box) for box in self.ignore],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "VisionSettings":
        return cls.parse(data["cues"], data["detail"], data["backbone"], data["ignore"])


def _parse_cues(cues: str | Iterable[str]) -> tuple[str, ...]:
    sets = {"classic": CLASSIC, "default": DEFAULT_CUES}
    names: list[str] = []
    for typed in cues.split(",") if isinstance(cues, str) else cues:
        if name := str(typed).strip().lower():
            names += sets.get(name) or [get_cue(name).name]
    if not names:
        raise InputError("no cues were named; give 'classic', 'deep' or a list of cue names")
    return tuple(dict.fromkeys(names))


def _parse_boxes(ignore: str | Sequence[Any]) -> tuple[Box, ...]:
    one_box = isinstance(ignore, str) or not all(hasattr(box, "__len__") for box in ignore)
    boxes = tuple(_parse_box(box) for box in ([ignore] if one_box else ignore))
    if not outside(boxes, (256, 256)).any():
        raise InputError("the ignored areas cover the whole frame; leave something to compare")
    return boxes


def _parse_box(box: Any) -> Box:
    problem = InputError(
        "an area to ignore is x0,y0,x1,y1 in fractions of the frame, with 0 <= x0 < x1 <= 1 and"
        f" 0 <= y0 < y1 <= 1, such as 0,0.9,1,1 for a bar along the bottom; got {box!r}"
    )
    try:
        x0, y0, x1, y1 = map(float, box.split(",") if isinstance(box, str) else box)
    except (TypeError, ValueError):
        raise problem from None
    if not (0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1):
        raise problem
    return x0, y0, x1, y1
