"""The two steps of selection that go back to the images: templates, and experiments by editing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.locating import PIXELS, match_templates, picture_of, remembered
from sidelight.features.views import Views, cue_of
from sidelight.learn.findings.cuts import apartness
from sidelight.learn.findings.finding import Finding
from sidelight.learn.findings.folding import Experiment
from sidelight.learn.scan.detectors import Detection, Template, detect
from sidelight.store.records import Record
from sidelight.vision.describe import Describer
from sidelight.vision.editing import EDITS, paste
from sidelight.vision.templates import learn_mark

_SAMPLE = 12
"""Images to learn a mark from, or to edit. Their mean has under a third of one image's noise."""

_KNOWN = 6.0
"""Deviations by which a repeated mark outscores other pictures. Wheels and eyes reach 3 to 5."""


class ImageSteps:
    """`sidelight.learn.findings.selection.Pixels` for a dataset. What it computes is cached.

    Parameters
    ----------
    order : the tested images in random order, from which samples are taken.
    """

    def __init__(self, dataset: Dataset, order: np.ndarray, runtime: Runtime) -> None:
        self.dataset, self.order, self.runtime = dataset, order, runtime
        self._edited: dict[Finding, tuple[np.ndarray, Views]] = {}

    def template(self, finding: Finding) -> tuple[Detection, np.ndarray] | None:
        dataset, detection = self.dataset, finding.detection
        if dataset.views.own_regions:
            return None
        first = finding.members[: _SAMPLE * 3 // 2]
        taught, spare = np.delete(first, slice(2, None, 3)), first[2::3]
        boxes, lacking = detection.boxes[taught], finding.sides[1] & ~detection.present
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
        if apartness(np.median(known, keepdims=True), unknown) < _KNOWN:
            return None
        return match_templates([template], dataset, self.runtime)[0], mark["average"]

    def experiment(self, leader: Finding, finding: Finding) -> Experiment | None:
        if leader.kind not in ("overlay", "processing") or finding.detection.view.name == PIXELS:
            return None
        (rich, poor), present = leader.sides, leader.detection.present
        cue, adds = None, True
        if leader.kind == "processing":
            if (cue := cue_of(leader.detection.view.name).name) not in EDITS:
                return None
            detector = leader.detection.detector
            values = leader.detection.view.vectors[:, 0, getattr(detector, "column", 0)]
            adds = EDITS[cue].direction * (values[present].mean() - values[~present].mean()) >= 0
        like, models = (poor & ~present, rich & present)[:: 1 if adds else -1]
        if like.sum() < 3 or not models.any():
            return None
        if leader not in self._edited:
            self._edited[leader] = self._edit(leader, cue, self._sample(like), self._sample(models))
        rows, views = self._edited[leader]
        (after,) = detect([finding.detection.detector], views[finding.detection.view.name])
        return Experiment(like, finding.detection.scores[rows], after.scores)

    def _edit(
        self, leader: Finding, cue: str | None, rows: np.ndarray, models: np.ndarray
    ) -> tuple[np.ndarray, Views]:
        """Describe the images `rows`, each made like a model in `cue` or given its mark."""
        dataset, runtime = self.dataset, replace(self.runtime, cluster=None)
        describer, models = (
            Describer(dataset.settings, runtime.device),
            np.resize(models, len(rows)),
        )
        boxes, wanted = leader.detection.boxes[models], set(dataset.views.arrays) - {"fingerprint"}

        def describe(index: int) -> Record:
            items = (dataset.features.items[some[index]] for some in (rows, models))
            picture, model = (picture_of(item, dataset.settings) for item in items)
            edited = (
                EDITS[cue].apply(picture, model) if cue else paste(picture, model, boxes[index])
            )
            return describer(edited)

        def compute() -> Record:
            described = list(parallel_map(describe, range(len(rows)), runtime))
            return {name: np.stack([one[name] for one in described]) for name in sorted(wanted)}

        name = f"edit {cue} {describer.key}"
        arrays = remembered(name, dataset, np.r_[rows, models], [boxes], runtime, compute)
        return rows, Views(arrays, dataset.views.cues, dataset.views.own_regions)

    def _sample(self, among: np.ndarray, count: int = _SAMPLE) -> np.ndarray:
        return self.order[among[self.order]][:count]

    def _pixels(self, rows: np.ndarray) -> Sequence[np.ndarray]:
        items, settings = self.dataset.features.items, self.dataset.settings
        local = replace(self.runtime, cluster=None)
        return list(parallel_map(lambda row: picture_of(items[row], settings).pixels, rows, local))
