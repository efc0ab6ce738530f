"""Classifiers on local cues: Portmanteau, and the fusions that it is compared with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import gen_batches

from sidelight.collection import Item
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.learn.fusion import ColourAttention, LateFusion
from sidelight.learn.portmanteau.estimator import Portmanteau
from sidelight.learn.portmanteau.vocabulary import Vocabulary
from sidelight.learn.portmanteau.word_encoder import WordEncoder, histogram_svm
from sidelight.learn.svm import KernelSVM
from sidelight.store.models import Parts
from sidelight.vision.backbone import ModelFiles
from sidelight.vision.cues import get_site_cue
from sidelight.vision.local.cues import CLASSIC, DEEP, LOCAL_CUES, PAPER, VERSION
from sidelight.vision.local.describe import region_cue_keys
from sidelight.workflows.classify.classifier import (
    Occurrences,
    check_backbone,
    other_cue_version,
)
from sidelight.workflows.classify.local_words import LocalImages, find_words
from sidelight.workflows.classify.vocabularies import parts_of

ENCODERS: dict[str, type[WordEncoder]] = {
    "portmanteau": Portmanteau,
    "late-fusion": LateFusion,
    "early-fusion": LateFusion,
    "attention": ColourAttention,
}
_SETS = {"default": (DEEP,), "classic": CLASSIC, "paper": PAPER}
_BALANCES = (1, 3, 1 / 3)
_HARD_WORDS = {"softness": np.array(0.0), "temperature": np.array(0.0)}  # as in format 1
_ENCODED_AT_ONCE = 1024


def parse_cues(typed: str | Iterable[str] | None, method: str) -> tuple[str, ...]:
    """The vocabularies for the cues that a user named. Early fusion has several to choose from.

    The two older methods default to the paper's cues.
    """
    if typed is None:
        typed = "paper" if method in ("early-fusion", "attention") else "default"
    names: list[str] = []
    for word in typed.split(",") if isinstance(typed, str) else typed:
        if name := str(word).strip().lower():
            british = name.replace("color", "colour")
            names += _SETS.get(name, [british if british in LOCAL_CUES else name])
    cues = tuple(dict.fromkeys(names))
    for cue in cues:
        get_site_cue(cue)
    if not cues:
        raise InputError("no cues were named; give 'classic', 'deep' or a list of cue names")
    if method == "attention" and len(cues) < 2:
        raise InputError("attention needs two cues or more, shape first, as in sift,colour-names")
    if method == "early-fusion" and DEEP in cues:
        raise InputError("early fusion joins hand-made cues only; leave out 'deep'")
    if method == "early-fusion" and len(cues) > 1:
        return tuple(f"{'+'.join(cues)}@{balance:.2g}" for balance in _BALANCES)
    return cues


@dataclass(frozen=True)
class LocalClassifier:
    """A `Classifier`: vocabularies for the hand-made cues, the cues' fusion, and an SVM.

    A model of format 1 may also have a linear probe on the backbone's embedding. Its scores are
    ``share`` × the SVM's + (1 − ``share``) × the probe's.
    """

    vocabularies: dict[str, Vocabulary]
    backbone: str
    encoder: WordEncoder
    svm: KernelSVM
    probe: KernelSVM | None = None
    share: float = 1.0

    @classmethod
    def fit(
        cls,
        images: LocalImages,
        labels: np.ndarray,
        units: np.ndarray,
        weights: np.ndarray,
        encoder: WordEncoder,
        backbone: str,
        runtime: Runtime,
    ) -> "LocalClassifier":
        """Of vocabularies that differ only in their balance, the best in validation is kept."""
        rivals = [[cue] for cue in images.cues if "@" in cue] or [list(images.cues)]
        encoder = clone(encoder).set_params(n_jobs=runtime.threads)
        encoder = max(
            (
                clone(encoder).fit(
                    images.only(cues), labels, units, weights, progress=runtime.progress
                )
                for cues in rivals
            ),
            key=lambda fitted: max(fitted.trials_.values(), default=0),
        )
        images = images.only(encoder.reader_.cues)

        svm = histogram_svm(encoder.random_state)
        encoded, due = 0, len(images) + (len(images) > svm.max_exact) * (svm.max_exact // 2)

        def histograms(rows: np.ndarray) -> np.ndarray:
            nonlocal encoded
            found = np.empty((len(rows), len(encoder.get_feature_names_out())), np.float32)
            for batch in gen_batches(len(rows), _ENCODED_AT_ONCE):
                found[batch] = encoder.transform(images.take(rows[batch]))
                encoded += len(rows[batch])
                runtime.progress("Encoding images", encoded, due)
            if encoded == due:
                runtime.progress("Training the SVM", 0, 1)
            return found

        svm.fit_rows(histograms, labels, None, weights)
        runtime.progress("Training the SVM", 1, 1)
        encoder.set_params(n_jobs=None)
        return cls(images.vocabularies, backbone, encoder, svm)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.svm.classes_), self.svm.n_features_in_

    @property
    def cues(self) -> tuple[str, ...]:
        return self.encoder.reader_.cues

    def read(self, items: Sequence[Item], runtime: Runtime, words: bool = True) -> LocalImages:
        cues = self.cues if words or self.share else (DEEP,)
        return find_words(items, cues, self.vocabularies, self.backbone, runtime)

    def encode(self, images: LocalImages) -> np.ndarray:
        return self.encoder.transform(images)

    def class_scores(self, images: LocalImages) -> np.ndarray:
        parts = [self.share * self.svm.class_scores(self.encode(images))] if self.share else []
        if self.probe is not None:
            parts.append((1 - self.share) * self.probe.class_scores(images.embeddings()))
        return np.sum(parts, axis=0)

    def occurrences(self, images: LocalImages, index: int, label: int) -> Occurrences:
        image = images[index]
        slopes = self.svm.slopes(self.encoder.transform([image])[0], label)
        # Histograms all have the same sum, so this measures each site against an average one.
        slopes -= np.average(slopes, weights=self.svm.mean_)
        words, values = self.encoder.site_words(image), self.encoder.site_values(image, slopes)
        boxes = np.tile(images.boxes(index), (len(words), 1))
        return Occurrences(words.ravel(), boxes, values.ravel())

    def describe(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "cues": list(self.cues),
            "cue_version": VERSION,
            "cue_keys": _cue_keys(self.cues),
            "alpha": list(self.encoder.alpha_),
            "beta": self.encoder.beta_,
            "softness": self.encoder.softness_,
            "pyramid": self.encoder.pyramid_,
            "share_of_words": self.share,
        }
        if DEEP in self.cues:
            settings |= {"backbone": self.backbone, "revision": ModelFiles(self.backbone).revision}
        return settings

    def to_parts(self) -> Parts:
        parts = {f"vocabulary.{name}": v.to_arrays() for name, v in self.vocabularies.items()}
        parts |= {"encoder": self.encoder.to_arrays(), "svm": self.svm.to_arrays()}
        return parts | ({} if self.probe is None else {"probe": self.probe.to_arrays()})

    @classmethod
    def from_parts(cls, method: str, settings: dict[str, Any], parts: Parts) -> "LocalClassifier":
        cues = settings["cues"]
        if settings["cue_version"] != VERSION:
            raise other_cue_version(cues[0])
        if changed := _cue_keys(cues).items() ^ settings.get("cue_keys", {}).items():
            raise other_cue_version(min(changed)[0])
        if DEEP in cues:
            check_backbone(settings["backbone"], settings["revision"])
        encoder = ENCODERS[method].from_arrays(_HARD_WORDS | parts["encoder"])
        counted = [cue for cue in cues if cue not in encoder.reader_.discriminants]
        return cls(
            {cue: Vocabulary.from_arrays(parts[f"vocabulary.{cue}"]) for cue in counted},
            settings.get("backbone", ""),
            encoder,
            KernelSVM.from_arrays(parts["svm"]),
            KernelSVM.from_arrays(parts["probe"]) if "probe" in parts else None,
            settings["share_of_words"],
        )


def make_encoder(method: str, words: int, seed: int) -> WordEncoder:
    encoder = ENCODERS[method]().set_params(random_state=seed)
    return encoder.set_params(n_words=words) if "n_words" in encoder.get_params() else encoder


def _cue_keys(names: Sequence[str]) -> dict[str, str]:
    return region_cue_keys([cue for name in names if name != DEEP for cue in parts_of(name)])
