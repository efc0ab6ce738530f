"""Complete a leading finding's list, so that it holds the images that have the thing itself."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from sidelight.learn.findings.cuts import widest_step
from sidelight.learn.findings.finding import AS_WELL, MOST, Finding
from sidelight.learn.findings.folding import Experiment
from sidelight.learn.findings.refit import Refit
from sidelight.learn.scan.detectors import Detection, Prototype


class Mark(NamedTuple):
    """A repeated mark: its scores, those from which it is possible and sure, and its picture."""

    detection: Detection
    possible: float
    sure: float
    average: np.ndarray


class Pixels(Protocol):
    """The two steps that go back to the images."""

    def template(self, finding: Finding) -> Mark | None:
        """The mark that the members repeat, if any, sought in every image."""

    def experiment(self, leader: Finding, finding: Finding) -> Experiment | None:
        """What imitating the leader does to the finding's scores; None if no edit can."""


def completions(
    finding: Finding, folds: np.ndarray | None, pixels: Pixels | None, rng: np.random.Generator
) -> list[Finding]:
    """Detectors and thresholds that may hold the whole thing, from the best to the safest.

    Without `folds`, the point is not turned towards the groups.
    """
    if not isinstance(finding.detection.detector, Prototype) or not finding.design.tested:
        return [finding]
    first = safe = finding.recut(finding.detection)
    refit = Refit(first, rng)
    # The first point was the luckiest of thousands, so a more general one may score a little less.
    if not finding.vague and (centred := refit.centred()).merit > AS_WELL * first.merit:
        blurred = first.distinct and not centred.distinct and first.merit > AS_WELL * centred.merit
        safe = first if blurred else centred
    options = [safe]
    if pixels and first.small and (mark := pixels.template(first)):
        template, safe = (
            replace(one, average=mark.average) for one in (_marked(finding, mark), safe)
        )
        # A template is blind to all else that differs. It misses only a mark that turns or bends,
        # and then its scores tail off with no gap.
        whole = template.gap > MOST**2 or template.merit > AS_WELL * safe.merit
        options = [template, safe] if whole else [safe]
    elif folds is not None:
        turned = refit.discriminant(folds)
        better = AS_WELL * turned.merit > max(safe.merit, first.merit)
        options = [turned, safe] if better and (turned.distinct or not safe.distinct) else [safe]
    return options + [finding] * (finding.distinct and not finding.appearance)


def _marked(finding: Finding, mark: Mark) -> Finding:
    """The template's best list among the possible images, with the sure ones of any group."""
    scores = mark.detection.scores
    cut = finding.recut(replace(mark.detection, scores=np.maximum(scores, mark.possible)))
    if cut is finding:
        return finding
    threshold = widest_step(scores, mark.sure, cut.detection.detector.threshold)
    return replace(cut, detection=mark.detection.cut_at(threshold))
