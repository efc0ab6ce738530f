"""Sidelight: ``diff`` for image collections.

Names are imported on first use, so that ``sidelight --help`` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sidelight.errors import InputError

if TYPE_CHECKING:
    from sidelight.learn.d2c2 import D2C2
    from sidelight.learn.ditc import DITC
    from sidelight.learn.diverse_density import DiverseDensity
    from sidelight.learn.fusion import ColourAttention, LateFusion
    from sidelight.learn.portmanteau import Portmanteau
    from sidelight.learn.svm import KernelSVM
    from sidelight.vision.cues import register_cue
    from sidelight.workflows.compare import diff
    from sidelight.workflows.indexing import index
    from sidelight.workflows.matching import match
    from sidelight.workflows.result import Result, load
    from sidelight.workflows.surveying import survey
    from sidelight.workflows.training import Model, load_model, train

__version__ = "0.1.0"

_MODULES = {
    "ColourAttention": "learn.fusion",
    "D2C2": "learn.d2c2",
    "DITC": "learn.ditc",
    "DiverseDensity": "learn.diverse_density",
    "KernelSVM": "learn.svm",
    "LateFusion": "learn.fusion",
    "Model": "workflows.training",
    "Portmanteau": "learn.portmanteau",
    "Result": "workflows.result",
    "diff": "workflows.compare",
    "index": "workflows.indexing",
    "load": "workflows.result",
    "load_model": "workflows.training",
    "match": "workflows.matching",
    "register_cue": "vision.cues",
    "survey": "workflows.surveying",
    "train": "workflows.training",
}

__all__ = [
    "D2C2",
    "DITC",
    "ColourAttention",
    "DiverseDensity",
    "InputError",
    "KernelSVM",
    "LateFusion",
    "Model",
    "Portmanteau",
    "Result",
    "diff",
    "index",
    "load",
    "load_model",
    "match",
    "register_cue",
    "survey",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sidelight' has no attribute {name!r}")
    return getattr(import_module(f"sidelight.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
