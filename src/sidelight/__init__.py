"""Sidelight: ``diff`` for image collections.

Names are imported on first use, so that ``sidelight --help`` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sidelight.exceptions import InputError

if TYPE_CHECKING:
    from sidelight.collection import register_reader
    from sidelight.learn.d2c2.diverse_density import DiverseDensity
    from sidelight.learn.d2c2.estimator import D2C2
    from sidelight.learn.fusion import ColourAttention, LateFusion
    from sidelight.learn.portmanteau.ditc import DITC
    from sidelight.learn.portmanteau.estimator import Portmanteau
    from sidelight.learn.svm import KernelSVM
    from sidelight.results.pattern import Pattern, load_pattern
    from sidelight.results.result import Result, load
    from sidelight.vision.cues import register_cue
    from sidelight.workflows.balance import balance
    from sidelight.workflows.classify.model import Model, load_model
    from sidelight.workflows.classify.training import train
    from sidelight.workflows.diff.compare import diff
    from sidelight.workflows.errors.slicing import errors
    from sidelight.workflows.find.search import find
    from sidelight.workflows.indexing import index
    from sidelight.workflows.match import match
    from sidelight.workflows.probe.probing import probe
    from sidelight.workflows.survey.ranking import survey

__version__ = "0.2.0"

_MODULES = {
    "ColourAttention": "learn.fusion",
    "D2C2": "learn.d2c2.estimator",
    "DITC": "learn.portmanteau.ditc",
    "DiverseDensity": "learn.d2c2.diverse_density",
    "KernelSVM": "learn.svm",
    "LateFusion": "learn.fusion",
    "Model": "workflows.classify.model",
    "Pattern": "results.pattern",
    "Portmanteau": "learn.portmanteau.estimator",
    "Result": "results.result",
    "balance": "workflows.balance",
    "diff": "workflows.diff.compare",
    "errors": "workflows.errors.slicing",
    "find": "workflows.find.search",
    "index": "workflows.indexing",
    "load": "results.result",
    "load_model": "workflows.classify.model",
    "load_pattern": "results.pattern",
    "match": "workflows.match",
    "probe": "workflows.probe.probing",
    "register_cue": "vision.cues",
    "register_reader": "collection",
    "survey": "workflows.survey.ranking",
    "train": "workflows.classify.training",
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
    "Pattern",
    "Portmanteau",
    "Result",
    "balance",
    "diff",
    "errors",
    "find",
    "index",
    "load",
    "load_model",
    "load_pattern",
    "match",
    "probe",
    "register_cue",
    "register_reader",
    "survey",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sidelight' has no attribute {name!r}")
    return getattr(import_module(f"sidelight.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
