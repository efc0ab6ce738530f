"""Give each pattern a title: a name from an image-text model, or else a measured description."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sidelight.comparison import PatternSummary
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.crops import Crop, embed_crops
from sidelight.features.dataset import Dataset
from sidelight.features.flaws import FLAWS
from sidelight.features.phrases import embed_phrases
from sidelight.learn.findings.boxes import SMALL, box_area
from sidelight.learn.names import choose_name
from sidelight.learn.sampling import spaced
from sidelight.learn.scan.detectors import Tail
from sidelight.report.outline import is_own
from sidelight.results.appearance import described
from sidelight.results.illustration import Located, typical_members
from sidelight.vision.backbone.files import DEFAULT_SIGLIP
from sidelight.vision.language.siglip import Siglip
from sidelight.vision.language.vocabulary import Names, read_vocabulary, sections
from sidelight.vision.settings import VisionSettings

_CROPS = 200
"""As many as two cores embed in about five seconds."""


class _Effort(NamedTuple):
    """How many members and look-alikes are shown to the model, and with which margins each."""

    members: int
    lookalikes: int
    margins: tuple[float, ...]

    @property
    def crops(self) -> int:
        return (self.members + self.lookalikes) * len(self.margins)


# Alone, a small region is a blur that suggests odd names; its surroundings drown a small mark.
_THOROUGH = _Effort(8, 4, (1.1, 3.0))
_BRIEF = _Effort(4, 2, (1.8,))


class _Shown(NamedTuple):
    """What the model is shown of a pattern, and the (names,) mask of those that it may get."""

    members: list[Crop]
    lookalikes: list[Crop]
    views: int
    allowed: np.ndarray


@dataclass(frozen=True)
class Naming:
    """How patterns get their titles. `parse` it before the long work, so that it fails at once.

    Attributes
    ----------
    model : Hugging Face name or folder of a SigLIP model; None if nothing is to be named.
    names : those to choose from.
    built_in : whether they are the built-in ones, whose topics are known.
    """

    model: str | None
    names: list[str]
    built_in: bool

    @classmethod
    def parse(
        cls,
        name: bool | None,
        vocabulary: Names,
        model: str | os.PathLike[str] | None,
        vision: VisionSettings,
    ) -> "Naming":
        """Validate the arguments of `diff`."""
        if name is False and vocabulary is not None:
            raise InputError("a vocabulary is for naming, which is turned off; drop one of the two")
        if not (("deep" in vision.cues or vocabulary is not None) if name is None else name):
            return cls(None, [], False)
        if model is not None:
            Siglip(os.fspath(model))
        names = read_vocabulary(vocabulary)
        return cls(os.fspath(model or DEFAULT_SIGLIP), names, vocabulary is None)

    def titled(
        self, dataset: Dataset, patterns: Sequence[Located], seed: int, runtime: Runtime
    ) -> tuple[list[Located], list[str]]:
        """The patterns with their names or descriptions, and notes for the result.

        Names are not worth a search, so a failure gives no names and a note, and never raises.
        """
        names, notes = {}, []
        try:
            if self.model and (shown := self._plan(dataset, patterns)):
                names = self._choose(Siglip(self.model, runtime.progress), dataset, shown, runtime)
        except Exception as error:  # a download, the tokenizer or the runtime: no common base class
            cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
            notes.append(f"The patterns have no names, since naming failed: {cause}.")
            logging.getLogger(__name__).warning(notes[-1])
        named = [
            p._replace(summary=_named(p.summary, *names[p.summary.id]))
            if p.summary.id in names
            else p
            for p in patterns
        ]
        return described(dataset, named, runtime), notes

    def _plan(self, dataset: Dataset, patterns: Sequence[Located]) -> dict[str, _Shown]:
        """Share the crops out among the common patterns and the leading ones, by id."""
        topics = sections() if self.built_in else {"styles": [], "kinds_of_photo": []}
        styles = np.isin(self.names, topics["styles"])
        whole = styles | np.isin(self.names, topics["kinds_of_photo"])

        def allowed(pattern: Located) -> np.ndarray:
            detection = pattern.detection
            if pattern.summary.description:  # a measure, of which a style can be the cause
                measured = detection.view.scale == "measure" and pattern.summary.group is not None
                return styles & measured & isinstance(detection.detector, Tail)
            small = box_area(detection.boxes[detection.present]) < SMALL
            return ~(whole & small)

        wanted = [
            (pattern, mask)
            for pattern in sorted(patterns, key=lambda one: one.summary.group is not None)
            if pattern.summary.parent is None
            and pattern.summary.cue not in FLAWS
            and pattern.detection.present.any()
            and (mask := allowed(pattern)).any()
        ][: _CROPS // _BRIEF.crops]
        plan, spare = {}, _CROPS - _BRIEF.crops * len(wanted)
        for pattern, mask in wanted:
            effort = _THOROUGH if pattern.detection.local else _THOROUGH._replace(margins=(1,))
            if pattern.summary.group is None or effort.crops - _BRIEF.crops > spare:
                effort = _BRIEF
            spare -= effort.crops - _BRIEF.crops
            plan[pattern.summary.id] = _Shown(
                *_crops(dataset, pattern, effort), len(effort.margins), mask
            )
        return plan

    def _choose(
        self, model: Siglip, dataset: Dataset, plan: dict[str, _Shown], runtime: Runtime
    ) -> dict[str, tuple[str, bool]]:
        """The name of each pattern that gets one, and whether the other groups share it."""
        texts = embed_phrases(model, self.names, runtime)
        crops = [crop for shown in plan.values() for crop in (*shown.members, *shown.lookalikes)]
        vectors = embed_crops(model, dataset, crops, runtime, "Naming patterns")
        logits, names = model.logits(vectors, texts), {}
        for id, shown in plan.items():
            sizes = np.cumsum([len(shown.members), len(shown.lookalikes)])
            *parts, logits = np.split(logits, sizes)
            members, lookalikes = (
                part.reshape(-1, shown.views, len(texts)).mean(axis=1)[:, shown.allowed]
                for part in parts
            )
            if chosen := choose_name(members, lookalikes):
                names[id] = self.names[np.flatnonzero(shown.allowed)[chosen.name]], chosen.shared
        return names


def _named(summary: PatternSummary, name: str, shared: bool) -> PatternSummary:
    """A measure has a true title already, which a hedged name would not better."""
    if not shared:
        return replace(summary, name=name)
    return summary if summary.description else replace(summary, name=f"one look of {name}")


def _crops(dataset: Dataset, pattern: Located, effort: _Effort) -> tuple[list[Crop], list[Crop]]:
    """Crops of members from along the list, and of the nearest misses in the other groups.

    The misses are from the first half as many as there are members. If a name fits those, then the
    other groups have too much of the named thing for the pattern's counts to be true of it.
    Where a pattern keeps to one place, that is where the misses are looked at.
    """
    summary, detection = pattern.summary, pattern.detection
    members = typical_members(dataset, pattern)
    misses = members[:0]
    if summary.group is not None:
        others = np.array([not is_own(summary, name) for name in dataset.names])[dataset.groups]
        misses = detection.ranked(others & ~detection.present)[: max(len(members) // 2, 2)]
    boxes = detection.boxes.copy()
    if summary.position:
        boxes[misses] = np.median(boxes[members], axis=0)

    def crops(rows: np.ndarray) -> list[Crop]:
        return [Crop(r, tuple(boxes[r].tolist()), m) for r in rows.tolist() for m in effort.margins]

    return crops(spaced(members, effort.members, 0.8)), crops(spaced(misses, effort.lookalikes))
