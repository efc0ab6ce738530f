"""The two steps of selection that go back to the images: templates, and experiments by editing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.locating import PIXELS, match_templates, picture_of, remembered
from sidelight.features.views import Views, cue_of
from sidelight.learn.findings.completion import Mark
from sidelight.learn.findings.cuts import deviation
from sidelight.learn.findings.finding import AS_WELL, MOST, Finding
from sidelight.learn.findings.folding import Experiment
from sidelight.learn.scan.detectors import Template, detect
from sidelight.picture import Picture
from sidelight.store.records import Record
from sidelight.vision.describe import Describer
from sidelight.vision.editing import EDITS
from sidelight.vision.retouching import region, transplant
from sidelight.vision.templates import Matcher, learn_mark

_SAMPLE = 12
"""Images to edit, or to check a mark on; twice as many teach it. More cost time and gain little."""

_KNOWN = 9.0
"""Deviations by which a repeated mark outscores other pictures. Wheels and petals reach 7."""


class ImageSteps:
    """`sidelight.learn.findings.completion.Pixels` for a dataset. What it computes is cached.

    Parameters
    ----------
    order : the tested images in random order, from which samples are taken.
    """

    def __init__(self, dataset: Dataset, order: np.ndarray, runtime: Runtime) -> None:
        self.dataset, self.order, self.runtime = dataset, order, runtime
        self._edits: dict[Finding, _Edit | None] = {}

    def template(self, finding: Finding) -> Mark | None:
        dataset, detection = self.dataset, finding.detection
        if dataset.views.own_regions:
            return None
        first = finding.members[: 3 * _SAMPLE]
        taught, spare = np.delete(first, slice(2, None, 3)), first[2::3]
        # The list so far is short, so only the lower half of the rest surely lacks the mark.
        boxes, scores = detection.boxes[taught], detection.scores
        rests = (side & ~detection.present for side in finding.sides)
        own, lacking = (r & (scores <= np.median(scores[r])) if r.any() else r for r in rests)
        others = self._sample(lacking, 3 * _SAMPLE)
        others, unseen = others[::3], np.delete(others, slice(None, None, 3))
        if min(len(spare), len(others)) < 2:
            return None

        def learn() -> Record:
            mark = learn_mark(self._pixels(taught), boxes, self._pixels(others))
            return mark._asdict() if mark else {}

        if not (
            mark := remembered("mark", dataset, np.r_[taught, others], [boxes], self.runtime, learn)
        ):
            return None
        # Decoding every image is worth it only if the template knows members that it has not seen.
        template = Template(PIXELS, 0.0, mark["detail"], mark["sizes"])
        trial = np.r_[spare, unseen]
        (tried,) = match_templates([template], dataset, self.runtime, trial)
        known, unknown = np.split(tried.scores, [len(spare)])
        if np.median(known) <= _level(unknown):
            return None
        # More contrast raises the scores of any template, but of its negative just as much.
        negative = replace(template, detail=-template.detail)
        (inverted,) = match_templates([negative], dataset, self.runtime, spare)
        if np.mean((known > inverted.scores)[known > _level(unknown)]) < AS_WELL:
            return None
        (found,) = match_templates([template], dataset, self.runtime)
        # Other facts can raise the scores of the rich side, unless its rest has the mark as well.
        rest, unmarked = found.scores[own], found.scores[lacking]
        if len(rest) >= _SAMPLE and np.median(unmarked) < np.median(rest) < _level(unmarked, MOST):
            unmarked = unmarked + (np.median(rest) - np.median(unmarked))
        return Mark(found, _level(unmarked, MOST), _level(unmarked), mark["average"])

    def experiment(self, leader: Finding, finding: Finding) -> Experiment | None:
        if leader not in self._edits:
            self._edits[leader] = self._plan(leader)
        if (edit := self._edits[leader]) is None or finding.kind == "annotation":
            return None
        detection, detector = finding.detection, finding.detection.detector
        if isinstance(detector, Template):
            after = edit.matches(detector)
        else:
            after = detect([detector], edit.views[detection.view.name])[0].scores
        return Experiment(edit.like, detection.scores[edit.rows], after)

    def _plan(self, leader: Finding) -> "_Edit | None":
        """Make images without the leader like its members or, if no edit can, the reverse."""
        detection, cue, adds = leader.detection, None, True
        (rich, poor), present = leader.sides, detection.present
        if leader.kind == "processing":
            if (cue := cue_of(detection.view.name).name) not in EDITS:
                return None
            values = detection.view.vectors[:, 0, getattr(detection.detector, "column", 0)]
            adds = EDITS[cue].direction * (values[present].mean() - values[~present].mean()) >= 0
        elif leader.kind != "overlay":
            return None
        like, models = (poor & ~present, rich & present)[:: 1 if adds else -1]
        if like.sum() < 3 or not models.any():
            return None
        rows = self._sample(like)
        models = np.resize(self._sample(models), len(rows))
        local = replace(self.runtime, cluster=None)
        return _Edit(self.dataset, local, cue, like, rows, models, detection.boxes[models])

    def _sample(self, among: np.ndarray, count: int = _SAMPLE) -> np.ndarray:
        return self.order[among[self.order]][:count]

    def _pixels(self, rows: np.ndarray) -> Sequence[np.ndarray]:
        items, settings = self.dataset.features.items, self.dataset.settings
        local = replace(self.runtime, cluster=None)
        return list(parallel_map(lambda row: picture_of(items[row], settings).pixels, rows, local))


def _level(scores: np.ndarray, share: float = 1.0) -> float:
    """The score above which a template knows a picture, from those of pictures without the mark."""
    return float(np.median(scores)) + share * _KNOWN * deviation(scores)


@dataclass(frozen=True, eq=False)
class _Edit:
    """The images `rows`, a sample of the mask `like`, each made like one of the images `models`.

    It is like it in what `cue` measures or, with no cue, has the model's pixels round its box.
    """

    dataset: Dataset
    runtime: Runtime
    cue: str | None
    like: np.ndarray
    rows: np.ndarray
    models: np.ndarray
    boxes: np.ndarray

    @cached_property
    def views(self) -> Views:
        describer, views = Describer(self.dataset.settings, self.runtime.device), self.dataset.views
        wanted = sorted(set(views.arrays) - {"fingerprint"})
        arrays = self._each(describer.key, describer, wanted)
        return Views(arrays, views.cues, views.own_regions)

    def matches(self, template: Template) -> np.ndarray:
        matcher = Matcher(template.detail, template.sizes)

        def score(picture: Picture) -> Record:
            return {"score": np.array(matcher.find(picture.pixels)[0])}

        return self._each("template", score, ["score"], template.detail)["score"]

    def _each(
        self, key: str, measure: Callable[[Picture], Record], names: list[str], *arrays: np.ndarray
    ) -> Record:
        """Some arrays of what `measure` gives for each edited image, stacked."""
        dataset, cue = self.dataset, self.cue

        def measured(index: int) -> Record:
            items = (dataset.features.items[some[index]] for some in (self.rows, self.models))
            picture, model = (picture_of(item, dataset.settings) for item in items)
            if cue:
                return measure(EDITS[cue].apply(picture, model))
            pixels = transplant(picture.pixels, model.pixels, region(self.boxes[index], None))
            return measure(replace(picture, pixels=pixels))

        def compute() -> Record:
            records = list(parallel_map(measured, range(len(self.rows)), self.runtime))
            return {name: np.stack([record[name] for record in records]) for name in names}

        images, parts = np.r_[self.rows, self.models], [self.boxes, *arrays]
        return remembered(f"edit {cue} {key}", dataset, images, parts, self.runtime, compute)
