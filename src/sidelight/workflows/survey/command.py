"""The ``diff`` command that a survey suggests."""

import os
import shlex
from dataclasses import dataclass
from typing import Any

from sidelight.collection import Reading
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Key
from sidelight.remote import without_secrets
from sidelight.vision.settings import VisionSettings


@dataclass(frozen=True)
class DiffCommand:
    """The survey's own arguments, with which `diff` sees the images as it did."""

    source: Any
    unit: Key
    vision: VisionSettings
    reading: Reading
    seed: int
    runtime: Runtime
    default_cues: bool
    default_backbone: bool

    def line(self, by: str, control: str | None = None) -> str | None:
        """Quoted for a POSIX shell. None if the images or their units are only in memory."""
        sources = self.source if isinstance(self.source, list | tuple) else [self.source]
        are_paths = all(isinstance(source, str | os.PathLike) for source in sources)
        if not (are_paths and isinstance(self.unit, str | None)):
            return None
        paths = [f"./{path}" if path.startswith("-") else path for path in map(os.fspath, sources)]
        keys = ["--by", by] if control is None else ["--by", by, "--control", control]
        paths = list(map(without_secrets, paths))
        return shlex.join(["sidelight", "diff", *paths, *keys, *self._options()])

    def _options(self) -> list[str]:
        """Those that differ from the defaults."""
        vision, reading, runtime = self.vision, self.reading, self.runtime
        classic = vision.cues == VisionSettings.parse("classic").cues
        given = [
            ("--unit", self.unit),
            ("--cues", not self.default_cues and ("classic" if classic else ",".join(vision.cues))),
            ("--detail", vision.detail != "normal" and vision.detail),
            ("--backbone", not self.default_backbone and vision.backbone),
            *(("--ignore", ",".join(map(str, box))) for box in vision.ignore),
            *(("--exclude", glob) for glob in reading.exclude),
            ("--path", reading.path),
            ("--pixel-range", ",".join(map(str, next(iter(reading.spans.values()), ())))),
            ("--bands", ",".join(map(str, reading.bands or ()))),
            ("--seed", self.seed),
            ("--device", runtime.device != "cpu" and runtime.device),
            ("--cache", runtime.cache),
        ]
        return [word for option, value in given if value for word in (option, str(value))]
