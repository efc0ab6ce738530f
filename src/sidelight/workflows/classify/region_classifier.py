"""Classifiers on the regions that ``diff`` uses: D2C2's codebooks and the k-means baselines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import Features, extract
from sidelight.learn.d2c2.presets import Codebook, fit_codebook
from sidelight.learn.svm import KernelSVM
from sidelight.store.models import Parts
from sidelight.vision.backbone import ModelFiles
from sidelight.vision.cues import get_cue
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.classify.classifier import (
    Occurrences,
    check_backbone,
    class_means,
    log_ratios,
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
    """A `Classifier`: histograms go to a χ² SVM, and standardised similarities to an RBF one."""

    vision: VisionSettings
    codebook: Codebook
    mean: np.ndarray
    spread: np.ndarray
    svm: KernelSVM
    affinities: np.ndarray

    @classmethod
    def fit(
        cls,
        images: RegionImages,
        labels: np.ndarray,
        units: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        method: str,
        words: int,
        vision: VisionSettings,
        seed: int,
        runtime: Runtime,
    ) -> "RegionClassifier":
        """Images whose group is unknown, −1, train the SVM but not the codebook."""
        runtime.progress("Learning the codebook", 0, 1)
        known = np.flatnonzero(groups >= 0)
        grouped = images if len(known) == len(groups) else images.take(known)
        codebook = fit_codebook(
            method,
            grouped.cues(vision),
            groups[known],
            words=words,
            seed=seed,
            jobs=runtime.threads,
        )
        runtime.progress("Learning the codebook", 1, 1)

        runtime.progress("Training the SVM", 0, 1)
        encoded = codebook.encode(images.cues(vision))
        if codebook.histogram:
            mean, spread = np.zeros_like(encoded[0]), np.ones_like(encoded[0])
            affinities = log_ratios(encoded, labels)
        else:
            mean, spread = encoded.mean(axis=0), encoded.std(axis=0) + 1e-6
            encoded = (encoded - mean) / spread
            affinities = class_means(encoded, labels)
        svm = KernelSVM("chi2" if codebook.histogram else "rbf", random_state=seed)
        svm.fit(encoded, labels, units, weights)
        runtime.progress("Training the SVM", 1, 1)
        return cls(vision, codebook, mean, spread, svm, affinities)

    def read(self, items: Sequence[Item], runtime: Runtime, words: bool = True) -> RegionImages:
        return describe_regions(items, self.vision, runtime)

    def encode(self, images: RegionImages) -> np.ndarray:
        return self.codebook.encode(images.cues(self.vision))

    def class_scores(self, images: RegionImages) -> np.ndarray:
        return self.svm.class_scores((self.encode(images) - self.mean) / self.spread)

    def occurrences(self, images: RegionImages, index: int) -> Occurrences:
        """Each region's word or, for similarities, each word's region if closer than usual."""
        responses = self.codebook.responses(images.take(np.array([index])).cues(self.vision))[0]
        boxes = images.features.record(index)["boxes"]
        if self.codebook.histogram:
            return Occurrences(responses.argmax(axis=1), boxes, np.ones(len(boxes)))
        strengths = (responses.max(axis=0) - self.mean) / self.spread
        words = np.flatnonzero(strengths > 0)
        return Occurrences(words, boxes[responses.argmax(axis=0)[words]], strengths[words])

    def describe(self) -> dict[str, Any]:
        settings = self.vision.to_json() | {
            "cue_keys": {name: get_cue(name).key for name in _region_cues(self.vision)}
        }
        if "deep" in self.vision.cues:
            settings["revision"] = ModelFiles(self.vision.backbone).revision
        return settings

    def to_parts(self) -> Parts:
        words = {"mean": self.mean, "spread": self.spread, "affinities": self.affinities}
        return {"codebook": self.codebook.to_arrays(), "svm": self.svm.to_arrays(), "words": words}

    @classmethod
    def from_parts(cls, settings: dict[str, Any], parts: Parts) -> "RegionClassifier":
        vision = VisionSettings.from_json(settings)
        for name, key in settings["cue_keys"].items():
            if get_cue(name).key != key:
                raise other_cue_version(name)
        if "deep" in vision.cues:
            check_backbone(vision.backbone, settings["revision"])
        codebook, svm = Codebook.from_arrays(parts["codebook"]), KernelSVM.from_arrays(parts["svm"])
        return cls(vision, codebook, svm=svm, **parts["words"])


def _region_cues(vision: VisionSettings) -> list[str]:
    return [name for name in vision.cues if get_cue(name).scope == "region"]
