"""Whole answers, kept in the cache under everything that decides them."""

import hashlib
import io
import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import sidelight
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.extraction import unchanged
from sidelight.results.masks import Masks
from sidelight.results.result import Result
from sidelight.store.cache import Cache
from sidelight.store.results import pack_result, unpack_result
from sidelight.vision.cues import get_cue


@dataclass(frozen=True)
class Answer:
    """The cache's place for the result of one question about a dataset."""

    dataset: Dataset
    cache: Cache
    key: str

    @classmethod
    def to(cls, question: Sequence[Any], dataset: Dataset, runtime: Runtime) -> "Answer":
        """`question` is all but the dataset that the result is computed from, and is picklable."""
        decisive = [_installation(), runtime.device, _identity(dataset), question]
        pickler = pickle.Pickler(content := io.BytesIO(), protocol=4)
        pickler.fast = True  # or the bytes would tell which equal strings are one object
        pickler.dump(decisive)
        key = f"answer {hashlib.sha256(content.getbuffer()).hexdigest()}"
        return cls(dataset, Cache(runtime.cache), key)

    def recall(self) -> Result | None:
        if not (stored := self.cache.get(self.key)):
            return None
        comparison, masks = unpack_result(stored)
        return Result(comparison, Masks(lambda: masks), self.dataset.features.items)

    def keep(self, result: Result) -> None:
        """Unless an image has changed during the run, and so was left out of some steps."""
        if unchanged(self.dataset.features.items, self.cache):
            self.cache.put(self.key, pack_result(result.comparison, result.mask_of.table))


def _identity(dataset: Dataset) -> list[Any]:
    """Every field of a dataset. The features go by their place in the cache, not their values."""
    features, cues = dataset.features, map(get_cue, dataset.settings.cues)
    return [
        vars(dataset) | {"features": None, "views": replace(dataset.views, arrays={}, _made={})},
        [features.store_name, features.digests, features.conversions],
        [(item.path, item.time) for item in features.items],
        [(cue.key, cue.carrier, cue.measures) for cue in cues],
    ]


@cache
def _installation() -> list[Any]:
    """Python's version, the content of Sidelight's own files, and the other packages' versions."""
    root, digest = Path(sidelight.__file__).parent, hashlib.sha256()
    for path in sorted(root.rglob("*.*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    packages = {found.name for folder in sys.path for found in Path(folder).glob("*.dist-info")}
    return [sys.version, sidelight.__version__, digest.hexdigest(), sorted(packages)]
