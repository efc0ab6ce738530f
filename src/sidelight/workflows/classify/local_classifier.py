"""Classifiers on local cues: Portmanteau, and the fusions that it is compared with."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sidelight.collection import Item
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.learn.fusion import ColourAttention, LateFusion
from sidelight.learn.portmanteau.estimator import Portmanteau
from sidelight.learn.portmanteau.vocabulary import Vocabulary
from sidelight.learn.portmanteau.word_classifier import WordClassifier
from sidelight.learn.portmanteau.word_encoder import WordEncoder
from sidelight.learn.svm import KernelSVM
from sidelight.store.models import Parts
from sidelight.vision.backbone import ModelFiles
from sidelight.vision.local.cues import CLASSIC, DEEP, LOCAL_CUES, PAPER, VERSION, parts_of
from sidelight.workflows.classify.classifier import (
    Occurrences,
    check_backbone,
    log_ratios,
    other_cue_version,
)
from sidelight.workflows.classify.local_words import LocalImages, find_words

ENCODERS: dict[str, type[WordEncoder]] = {
    "portmanteau": Portmanteau,
    "late-fusion": LateFusion,
    "early-fusion": LateFusion,
    "attention": ColourAttention,
}
_SETS = {"default": (DEEP, *CLASSIC), "classic": CLASSIC, "paper": PAPER}
_ENCODED_AT_ONCE = 1024


def parse_cues(typed: str | Iterable[str] | None, method: str) -> tuple[str, ...]:
    """The local cues that a user named. The two older methods default to the paper's cues."""
    if typed is None:
        typed = "paper" if method in ("early-fusion", "attention") else "default"
    known = [*_SETS, DEEP, *LOCAL_CUES]
    names: list[str] = []
    for word in typed.split(",") if isinstance(typed, str) else typed:
        name = str(word).strip().lower().replace("color", "colour")
        if name and name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise InputError(
                f"the method {method!r} has no cue {name!r}{hint}; choose from {', '.join(known)}"
            )
        names += _SETS.get(name, [name] if name else [])
    cues = tuple(dict.fromkeys(names))
    if not cues:
        raise InputError("no cues were named; give 'classic', 'deep' or a list of cue names")
    if method == "attention" and len(cues) < 2:
        raise InputError("attention needs two cues or more, shape first, as in sift,colour-names")
    if method == "early-fusion" and DEEP in cues:
        raise InputError("early fusion joins hand-made cues only; leave out 'deep'")
    return ("+".join(cues),) if method == "early-fusion" else cues


@dataclass(frozen=True)
class LocalClassifier:
    """A `Classifier`: vocabularies for each cue, their fusion, and the SVMs."""

    vocabularies: dict[str, Vocabulary]
    backbone: str
    encoder: WordEncoder
    svms: WordClassifier
    affinities: np.ndarray

    @classmethod
    def fit(
        cls,
        images: LocalImages,
        labels: np.ndarray,
        units: np.ndarray,
        weights: np.ndarray,
        method: str,
        words: int,
        backbone: str,
        seed: int,
        runtime: Runtime,
    ) -> "LocalClassifier":
        encoder = ENCODERS[method]().set_params(n_jobs=runtime.threads, random_state=seed)
        if "n_words" in encoder.get_params():
            encoder.set_params(n_words=words)
        encoder.fit(images, labels, runtime.progress, units, weights)

        histograms = np.empty((len(images), len(encoder.get_feature_names_out())), np.float32)
        for start in range(0, len(images), _ENCODED_AT_ONCE):
            rows = np.arange(start, min(start + _ENCODED_AT_ONCE, len(images)))
            histograms[rows] = encoder.transform(images.take(rows))
            runtime.progress("Encoding images", int(rows[-1]) + 1, len(images))
        encoder.set_params(n_jobs=None)

        runtime.progress("Training the SVM", 0, 1)
        embeddings = images.embeddings() if DEEP in images.vocabularies else None
        svms = WordClassifier.fit(
            histograms, labels, embeddings, encoder.validation_, seed, units, weights
        )
        runtime.progress("Training the SVM", 1, 1)
        return cls(images.vocabularies, backbone, encoder, svms, log_ratios(histograms, labels))

    def read(self, items: Sequence[Item], runtime: Runtime, words: bool = True) -> LocalImages:
        needed = self.vocabularies if words or self.svms.share else {DEEP: self.vocabularies[DEEP]}
        return find_words(items, needed, self.backbone, runtime)

    def encode(self, images: LocalImages) -> np.ndarray:
        return self.encoder.transform(images)

    def class_scores(self, images: LocalImages) -> np.ndarray:
        embeddings = None if self.svms.probe is None else images.embeddings()
        return self.svms.class_scores(self.encode(images) if self.svms.share else None, embeddings)

    def occurrences(self, images: LocalImages, index: int) -> Occurrences:
        words = self.encoder.site_words(images[index])
        boxes = np.tile(images.boxes(index), (len(words), 1))
        return Occurrences(words.ravel(), boxes, np.ones(words.size))

    def describe(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "cues": list(self.vocabularies),
            "cue_version": VERSION,
            "alpha": list(self.encoder.alpha_),
            "beta": self.encoder.beta_,
            "pyramid": self.encoder.pyramid_,
            "share_of_words": self.svms.share,
        }
        if DEEP in self.vocabularies:
            settings |= {"backbone": self.backbone, "revision": ModelFiles(self.backbone).revision}
        return settings

    def to_parts(self) -> Parts:
        parts = {f"vocabulary.{name}": v.to_arrays() for name, v in self.vocabularies.items()}
        parts |= {"encoder": self.encoder.to_arrays(), "svm": self.svms.svm.to_arrays()}
        if self.svms.probe is not None:
            parts["probe"] = self.svms.probe.to_arrays()
        return parts | {"words": {"affinities": self.affinities}}

    @classmethod
    def from_parts(cls, method: str, settings: dict[str, Any], parts: Parts) -> "LocalClassifier":
        for cue in settings["cues"]:
            if settings["cue_version"] != VERSION:
                raise other_cue_version(cue)
            if cue == DEEP:
                check_backbone(settings["backbone"], settings["revision"])
            else:
                parts_of(cue)
        probe = KernelSVM.from_arrays(parts["probe"]) if "probe" in parts else None
        return cls(
            {cue: Vocabulary.from_arrays(parts[f"vocabulary.{cue}"]) for cue in settings["cues"]},
            settings.get("backbone", ""),
            ENCODERS[method].from_arrays(parts["encoder"]),
            WordClassifier(KernelSVM.from_arrays(parts["svm"]), probe, settings["share_of_words"]),
            parts["words"]["affinities"],
        )
