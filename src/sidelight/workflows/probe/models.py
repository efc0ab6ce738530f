"""The user's model, as a black box whose answers are checked."""

import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sidelight.collection.keys.values import texts
from sidelight.collection.sources.memory import as_array
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.report.wording import quoted

Function = Callable[[list[Image.Image]], Any]

_MODULE = "sidelight_probed_model"


@dataclass(frozen=True)
class BlackBox:
    """A function of a list of images that scores each of `classes`."""

    name: str
    function: Function
    classes: Sequence[str]

    @classmethod
    def open(cls, model: Any, classes: Sequence[str], runtime: Runtime) -> "BlackBox":
        """From a function, "FILE.py:FUNCTION", or a Sidelight model or its folder."""
        from sidelight.workflows.classify.model import Model, load_model

        name = getattr(model, "__name__", type(model).__name__)
        if isinstance(model, str | os.PathLike):
            name, path = Path(model).name, Path(model)
            model = load_model(path) if path.is_dir() else _imported(os.fspath(path))
        if isinstance(model, Model):

            def by_name(images: list[Image.Image]) -> dict[str, np.ndarray]:
                scores = model.scores(images, jobs=runtime.jobs, device=runtime.device)
                return dict(zip(model.classes, scores.T, strict=True))

            return cls(name, by_name, classes)
        if not callable(model):
            raise InputError(
                f"the model is a {type(model).__name__}; give a function of a list of images,"
                " 'FILE.py:FUNCTION', or a Sidelight model"
            )
        return cls(name, model, classes)

    def scores(self, pictures: Sequence[np.ndarray], target: str) -> np.ndarray:
        """(n, k) scores of (h, w, 3) pictures, with the class `target` in the first column."""
        try:
            answer = self.function([Image.fromarray(pixels) for pixels in pictures])
        except (Exception, SystemExit) as error:
            raise InputError(f"the model {self.name} raised {_cause(error)}") from error
        names = list(self.classes)
        try:
            if hasattr(answer, "keys"):
                keys = list(answer.keys())
                names = [name or "" for name in texts(keys)]
                answer = np.stack([as_array(answer[key]) for key in keys], axis=-1)
            scores = as_array(answer).astype(float)
        except (TypeError, ValueError) as error:
            raise self._wrong(f"a {type(answer).__name__} that is no table of numbers") from error
        if scores.shape != (len(pictures), len(names)):
            raise self._wrong(f"the shape {scores.shape} for {len(pictures)} images")
        if target not in names:
            raise self._wrong(f"scores of {quoted(names)}, but none of “{target}”")
        if not np.isfinite(scores).all():
            raise self._wrong("a score that is NaN or infinite")
        return np.roll(scores, -names.index(target), axis=1)

    def _wrong(self, answer: str) -> InputError:
        return InputError(
            f"the model {self.name} returned {answer}. For n images it must return an array of"
            f" the shape (n, {len(self.classes)}) whose columns are {quoted(self.classes)}, or a"
            " dict of such columns by name."
        )


def _imported(typed: str) -> Any:
    file, _, name = typed.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise InputError(
            f"the model is FILE.py:FUNCTION, or the folder of a Sidelight model; got {typed!r}"
        )
    spec = importlib.util.spec_from_file_location(_MODULE, file)
    if not (spec and spec.loader and Path(file).is_file()):
        raise InputError(f"the model's file {file} does not exist")
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(spec)
    # As for a script, so that it can import its neighbours.
    sys.path.insert(0, str(Path(file).resolve().parent))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"loading {file} raised {_cause(error)}") from error
    if not callable(function := getattr(module, name, None)):
        raise InputError(f"{file} has no function {name!r}")
    return function


def _cause(error: BaseException) -> str:
    """The error, and the line of the user's own code that it came through."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if not frame.filename.startswith("<")][:1]
    places = "".join(f" at {Path(one.filename).name}, line {one.lineno}" for one in own)
    return f"{type(error).__name__}{places}: {error}"
