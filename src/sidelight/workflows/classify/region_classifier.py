"""Classifiers on the regions that ``diff`` uses: D2C2's codebooks and the k-means baselines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import Features, extract
from sidelight.learn.d2c2.classifier import CodebookClassifier, Examples, best_cues
from sidelight.store.models import Parts
from sidelight.vision.backbone import ModelFiles
from sidelight.vision.cues import get_cue
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.classify.classifier import (
    Occurrences,
    check_backbone,
    other_cue_version,
)


def parse_vision(cues: str | Iterable[str] | None, backbone: str) -> VisionSettings:
    """The settings of a ``diff`` with these cues, so that the two share cached features."""
    vision = VisionSettings.parse(cues, backbone=backbone)
    if not _region_cues(vision):
        raise InputError(
            f"{', '.join(vision.cues)} describe whole images, and a codebook needs a cue that"
            " describes regions; add one, or give 'classic' or 'deep'"
        )
    return vision


@dataclass(frozen=True)
class RegionImages:
    features: Features

    def take(self, indices: np.ndarray) -> "RegionImages":
        return RegionImages(self.features.take(indices))

    def cues(self, vision: VisionSettings) -> dict[str, Any]:
        names = _region_cues(vision)
        stacks = self.features.stacks([f"cue.{name}" for name in names])
        return dict(zip(names, stacks.values(), strict=True))


def describe_regions(
    items: Sequence[Item], vision: VisionSettings, runtime: Runtime
) -> RegionImages:
    return RegionImages(
        extract(items, Describer(vision, runtime.device, runtime.progress), runtime)
    )


@dataclass(frozen=True)
class RegionClassifier:
    """A `Classifier` that gives a `CodebookClassifier` the cached cues of images."""

    vision: VisionSettings
    fitted: CodebookClassifier

    @classmethod
    def fit(
        cls,
        examples: Examples,
        method: str,
        words: int,
        vision: VisionSettings,
        seed: int,
        runtime: Runtime,
    ) -> "RegionClassifier":
        """With both kinds of cue, validation decides between both and either kind alone."""
        runtime.progress("Learning the codebook", 0, 1)
        names = list(examples.cues)
        if "deep" in names and len(names) > 1:
            names = best_cues(examples, [names, ["deep"], [n for n in names if n != "deep"]], seed)
        examples = examples._replace(cues={name: examples.cues[name] for name in names})
        fitted = CodebookClassifier.fit(method, examples, words, seed, runtime.threads)
        runtime.progress("Learning the codebook", 1, 1)
        return cls(vision, fitted)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.fitted.svm.classes_), len(self.fitted.codebook)

    def read(self, items: Sequence[Item], runtime: Runtime, words: bool = True) -> RegionImages:
        return describe_regions(items, self.vision, runtime)

    def encode(self, images: RegionImages) -> np.ndarray:
        return self.fitted.codebook.encode(images.cues(self.vision))

    def class_scores(self, images: RegionImages) -> np.ndarray:
        return self.fitted.class_scores(images.cues(self.vision))

    def occurrences(self, images: RegionImages, index: int, label: int) -> Occurrences:
        cues = images.take(np.array([index])).cues(self.vision)
        values, unplaced = self.fitted.contributions(cues, label)
        regions, words = np.nonzero(values)
        boxes = images.features.record(index, ["boxes"])["boxes"]
        return Occurrences(words, boxes[regions], values[regions, words], unplaced)

    def describe(self) -> dict[str, Any]:
        settings = self.vision.to_json() | {
            "cue_keys": {name: get_cue(name).key for name in _region_cues(self.vision)},
            "cues_used": list(self.fitted.codebook.space.sizes),
            "removed_directions": self.fitted.metric.removed.shape[1],
            "added_directions": self.fitted.metric.added.shape[1],
        }
        if "deep" in self.vision.cues:
            settings["revision"] = ModelFiles(self.vision.backbone).revision
        return settings

    def to_parts(self) -> Parts:
        return self.fitted.to_parts()

    @classmethod
    def from_parts(cls, settings: dict[str, Any], parts: Parts) -> "RegionClassifier":
        vision = VisionSettings.from_json(settings)
        for name, key in settings["cue_keys"].items():
            if get_cue(name).key != key:
                raise other_cue_version(name)
        if "deep" in vision.cues:
            check_backbone(vision.backbone, settings["revision"])
        return cls(vision, CodebookClassifier.from_parts(parts))


def _region_cues(vision: VisionSettings) -> list[str]:
    return [name for name in vision.cues if get_cue(name).scope == "region"]
