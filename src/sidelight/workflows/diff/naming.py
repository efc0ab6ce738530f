"""Give each pattern a title: a name from an image-text model, or else a measured description."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from sidelight.comparison import Nature, PatternSummary
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features.crops import Crop, crops_of, embed_crops
from sidelight.features.dataset import Dataset
from sidelight.features.flaws import FLAWS
from sidelight.features.phrases import embed_phrases
from sidelight.learn.findings.boxes import SMALL, box_area
from sidelight.learn.names import Chosen, Seen, choose_name, is_widespread
from sidelight.learn.sampling import spaced
from sidelight.learn.scan.detectors import Tail
from sidelight.report.outline import is_own
from sidelight.results.appearance import described
from sidelight.results.illustration import Located, typical_members
from sidelight.vision.backbone.files import DEFAULT_SIGLIP
from sidelight.vision.ignoring import Box
from sidelight.vision.language.siglip import Siglip
from sidelight.vision.language.vocabulary import (
    Kind,
    Names,
    families,
    is_overlay,
    log_priors,
    read_vocabulary,
    sections,
)
from sidelight.vision.settings import VisionSettings

_CROPS, _SECOND_LOOKS = 160, 2
"""With second looks at so many findings and a mark, two cores embed them in about five seconds."""

_THOROUGH, _BRIEF = 20, 8
"""Crops for a pattern. Three in five are of members, and the rest of look-alikes, if it has any."""

_STYLE_LEAD = 5.0
"""A measure has a true title already. To replace it, a style must fit its members better than their
look-alikes by this much, in log odds."""

_FRAME = (0.0, 0.0, 1.0, 1.0)

_NEAREST = 2000
"""Images of the members' kind of scene are sought among so many that score highest."""


class _Shown(NamedTuple):
    """What the model is shown of a pattern, and the (names,) log priors of what it is."""

    pattern: Located
    members: list[Crop]
    lookalikes: list[Crop]
    priors: np.ndarray


class _Title(NamedTuple):
    """A pattern as it was shown, its name, and how far that is true."""

    pattern: Located
    name: str
    chosen: Chosen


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
                model = Siglip(self.model, runtime.progress)
                names = self._choose(model, dataset, shown, runtime)
                for plan in (self._plan_mirrored, self._plan_wholes):
                    unnamed = [one for id, one in shown.items() if id not in names]
                    if again := plan(dataset, unnamed):
                        second = self._choose(model, dataset, again, runtime)
                        names |= {id: one for id, one in second.items() if not one.chosen.hedged}
        except Exception as error:  # a download, the tokenizer or the runtime: no common base class
            cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
            notes.append(f"The patterns have no names, since naming failed: {cause}.")
            logging.getLogger(__name__).warning(notes[-1])
        named = [
            self._with_name(*names[p.summary.id]) if p.summary.id in names else p for p in patterns
        ]
        return described(dataset, named, runtime), notes

    def _with_name(self, pattern: Located, name: str, chosen: Chosen) -> Located:
        summary = _named(pattern.summary, name, chosen)
        if self.built_in and pattern.detection.local and not chosen.partial:
            summary = replace(summary, nature=_nature(pattern, is_overlay(name)))
        return pattern._replace(summary=summary)

    def _plan(self, dataset: Dataset, patterns: Sequence[Located]) -> dict[str, _Shown]:
        """Share the crops out among the common patterns and the leading ones, by id."""
        wanted = [
            (pattern, kind)
            for pattern in sorted(patterns, key=lambda one: one.summary.group is not None)
            if (kind := _kind(pattern)) and (self.built_in or kind != "measure")
        ][: _CROPS // _BRIEF]
        priors = {kind: self._priors(kind) for kind in {kind for _, kind in wanted}}
        plan, spare = {}, _CROPS - _BRIEF * len(wanted)
        for pattern, kind in wanted:
            thorough = pattern.summary.group is not None and spare >= _THOROUGH - _BRIEF
            count = _THOROUGH if thorough else _BRIEF
            spare -= count - _BRIEF
            plan[pattern.summary.id] = _Shown(
                pattern, *_crops(dataset, pattern, kind, count), priors[kind]
            )
        return plan

    def _plan_mirrored(self, dataset: Dataset, unnamed: Sequence[_Shown]) -> dict[str, _Shown]:
        """A second look at the first small finding that got no name, as a mark that is mirrored.

        Where the model can read a brand's name, it sees the brand and no watermark.
        """
        for pattern, members, lookalikes, _ in unnamed if self.built_in else ():
            if lookalikes and _kind(pattern) in ("small", "overlay"):
                own, others = (
                    [one._replace(mirrored=True) for one in crops]
                    for crops in (members, lookalikes)
                )
                mark = pattern._replace(summary=replace(pattern.summary, nature="overlay"))
                return {pattern.summary.id: _Shown(mark, own, others, self._priors("overlay"))}
        return {}

    def _plan_wholes(self, dataset: Dataset, unnamed: Sequence[_Shown]) -> dict[str, _Shown]:
        """A second look at the first findings whose regions got no name, at their whole images.

        The middle of a daisy may have no name, but that its images show daisies is true too.
        """
        parts = [
            one.pattern
            for one in unnamed
            if one.lookalikes and one.pattern.detection.local and _kind(one.pattern) != "overlay"
        ]
        return {
            part.summary.id: _Shown(
                part, *_crops(dataset, part, "large", _THOROUGH, _FRAME), self._priors("large")
            )
            for part in parts[:_SECOND_LOOKS]
        }

    def _priors(self, kind: Kind) -> np.ndarray:
        return log_priors(kind) if self.built_in else np.zeros(len(self.names))

    def _choose(
        self, model: Siglip, dataset: Dataset, plan: dict[str, _Shown], runtime: Runtime
    ) -> dict[str, _Title]:
        """The title of each pattern that gets one."""
        texts = embed_phrases(model, self.names, runtime)
        sets = [crops for shown in plan.values() for crops in (shown.members, shown.lookalikes)]
        vectors = embed_crops(model, dataset, [*chain(*sets)], runtime, "Naming patterns")
        seen, ends = [], np.cumsum([len(crops) for crops in sets])
        for crops, some in zip(sets, np.split(vectors, ends[:-1]), strict=True):
            rows, readable = np.array([crop.row for crop in crops], int), some.any(axis=1)
            seen.append(Seen(rows[readable], model.logits(some[readable], texts)))
        lists = [shown.pattern.detection.present for shown in plan.values()]
        samples = list(zip(seen[::2], lists, strict=True))
        decoys, tree = (sections()["decoys"], families()) if self.built_in else ([], [])
        names = {}
        for (id, shown), own, lookalikes in zip(plan.items(), samples, seen[1::2], strict=True):
            lead = _STYLE_LEAD if _kind(shown.pattern) == "measure" else -np.inf
            chosen = choose_name(own[0].fits, lookalikes.fits, shown.priors, tree, lead)
            if not chosen or self.names[chosen.name] in decoys:
                continue
            if shown.pattern.summary.group is not None and not chosen.hedged:
                chosen = Chosen(chosen.name, shared=is_widespread(chosen.name, own, samples))
            names[id] = _Title(shown.pattern, self.names[chosen.name], chosen)
        return names


def _kind(pattern: Located) -> Kind | None:
    """What sort of name a pattern can have, if any."""
    summary, detection = pattern.summary, pattern.detection
    if summary.parent or summary.cue in FLAWS or not detection.present.any():
        return None
    if summary.description:  # a measure, of which a style can be the cause
        measured = detection.view.scale == "measure" and isinstance(detection.detector, Tail)
        return "measure" if measured and summary.group is not None else None
    if summary.nature == "overlay":
        return "overlay"
    return "small" if box_area(detection.boxes[detection.present]) < SMALL else "large"


def _named(summary: PatternSummary, name: str, chosen: Chosen) -> PatternSummary:
    """A measure has a true title already, which a hedged name would not better."""
    if not chosen.hedged:
        return replace(summary, name=name)
    hedged = f"one look of {name}" if chosen.shared else f"{name}, among other things"
    return summary if summary.description else replace(summary, name=hedged)


def _nature(pattern: Located, overlay: bool | None) -> Nature | None:
    """The nature of a region, given whether its name is that of an overlay.

    The search takes any distinct, odd spot for an overlay, and so a fishing rod or a balloon. But
    a thing that repeats pixel for pixel in one place is a logo, whatever it depicts.
    """
    summary = pattern.summary
    stamped = pattern.average is not None and summary.position
    if overlay is False and summary.nature == "overlay" and not stamped:
        return "subject"
    return "overlay" if overlay else summary.nature


def _crops(
    dataset: Dataset, pattern: Located, kind: Kind, count: int, box: Box | None = None
) -> tuple[list[Crop], list[Crop]]:
    """Crops of members from along the list, and of their look-alikes in the other groups.

    With a `box`, that part of each is shown and not its region.

    Where a pattern keeps to one place, that is where the look-alikes are looked at. A large thing
    may be anywhere in a like scene, whose best region is often a sliver, so all of that is shown.
    """
    summary, detection = pattern.summary, pattern.detection
    members, shown = typical_members(dataset, pattern), round(0.6 * count)

    def crops(rows: np.ndarray, box: Box | None) -> list[Crop]:
        if box:
            return [Crop(row, box) for row in rows.tolist()]
        return crops_of(detection.view, rows, detection.regions[rows])

    own = crops(spaced(members, shown, 0.9), box)
    if summary.group is None or not own:
        return own, []
    misses, scenes = _lookalikes(dataset, pattern, members, count - shown)
    typical = tuple(np.median(detection.boxes[members], axis=0).tolist())
    place = box or (typical if summary.position else None)
    return own, crops(misses, place) + crops(scenes, _FRAME if kind == "large" else place)


def _lookalikes(
    dataset: Dataset, pattern: Located, members: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The other groups' images that lack the pattern, but most likely have what it is named for.

    They are the nearest misses and the nearest scenes, each from the first half as many as there
    are members. If a name fits those, the pattern's counts are not true of the named thing.
    """
    summary, detection = pattern.summary, pattern.detection
    others = np.array([not is_own(summary, name) for name in dataset.names])[dataset.groups]
    ranked = detection.ranked(others & ~detection.present)[:_NEAREST]

    def nearest(rows: np.ndarray, count: int) -> np.ndarray:
        return spaced(rows[: max(len(members) // 2, count)], count)

    scenes = dataset.views.embeddings(np.r_[ranked, members[:_NEAREST]])
    if scenes is None:
        return nearest(ranked, count), ranked[:0]
    misses = nearest(ranked, count // 2)
    ranked = ranked[np.argsort(-scenes[: len(ranked)] @ scenes[len(ranked) :].mean(axis=0))]
    return misses, nearest(ranked[~np.isin(ranked, misses)], count - len(misses))
