"""Forward selection of one leading finding for each fact."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from sidelight.learn.findings.cuts import best_cut
from sidelight.learn.findings.finding import MOST, Finding
from sidelight.learn.findings.folding import Experiment, caused_share, predicted_by, same_place
from sidelight.learn.findings.refit import refit
from sidelight.learn.scan.detectors import Detection, Prototype

_CAUSES_FIRST = 2.0
"""A side effect can be as strong as the artefact that causes it, which must still come first."""


class Pixels(Protocol):
    """The two steps that go back to the images."""

    def template(self, finding: Finding) -> tuple[Detection, np.ndarray] | None:
        """The mark that the members repeat, if any: where it is, and its mean picture."""

    def experiment(self, leader: Finding, finding: Finding) -> Experiment | None:
        """What imitating the leader does to the finding's scores; None if no edit can."""


def select(
    passed: Sequence[Finding], folds: np.ndarray, pixels: Pixels | None, rng: np.random.Generator
) -> list[Finding]:
    """The leading findings, strongest first, each followed by those folded under it.

    Going down the hypotheses that passed, one that the leaders so far do not account for becomes
    a leader, with its list completed. Of the rest, a leader keeps the best from each view.
    """
    queue = sorted(passed, key=_priority)
    # A mark can tip a measure as a measure can make spots, so the best mark goes first.
    mark = next((finding for finding in queue if finding.kind == "overlay"), None)
    queue.sort(key=lambda finding: finding is not mark)

    leaders: list[Finding] = []
    parents: dict[Finding, Finding] = {}
    for finding in queue:
        if parent := _parent(finding, leaders, pixels):
            parents[finding] = parent
            continue
        whole = _complete(finding, folds, pixels, rng)
        if parent := same_place(whole, leaders):
            parents[finding] = parent
        else:  # a longer list can drift into a stronger fact, and the tested one then stands
            leaders.append(finding if _parent(whole, leaders, pixels) else whole)
    for index, leader in reversed(list(enumerate(leaders))):
        if cause := _cause(leader, leaders[index + 1 :], pixels):
            leaders.remove(leader)
            parents = {leader: cause} | {f: cause if p is leader else p for f, p in parents.items()}

    folded: dict[tuple[Finding, str, int], Finding] = {}
    for finding, parent in parents.items():
        key = parent, finding.detection.view.name, finding.group
        folded.setdefault(key, replace(finding, parent=parent))
    leaders.sort(key=_priority)
    return leaders + sorted(
        folded.values(), key=lambda one: [lead is one.parent for lead in leaders], reverse=True
    )


def _priority(finding: Finding) -> float:
    if not finding.design.tested:  # so much separates a few units that the plainest must win
        areas = finding.detection.areas[finding.members]
        return -finding.merit * float(np.where(areas > 0.98, 0.01, areas).mean()) ** 0.3
    first = finding.kind == "annotation" or (finding.kind == "processing" and finding.distinct)
    return -finding.merit * (_CAUSES_FIRST if first else 1)


def _parent(finding: Finding, leaders: Sequence[Finding], pixels: Pixels | None) -> Finding | None:
    """The leader that accounts for a finding; see `folding`."""
    if finding.kind == "annotation":  # the user's classes are facts apart: one finding for each
        return next((one for one in leaders if one.detection.view is finding.detection.view), None)
    # A mark or a distinct measure is a fact even if it always comes with another.
    evident = finding.kind != "content" and finding.distinct
    return (
        same_place(finding, leaders)
        or (None if evident else predicted_by(finding, leaders))
        or _cause(finding, leaders, pixels)
    )


def _cause(finding: Finding, leaders: Sequence[Finding], pixels: Pixels | None) -> Finding | None:
    """The chief cause, if the leaders' edits together reproduce most of a finding."""
    difference = finding.difference(finding.detection.present)
    shares = {
        leader: caused_share(finding, experiment)
        for leader in leaders
        if pixels
        and abs(finding.difference(leader.detection.present)) > MOST * difference
        and (experiment := pixels.experiment(leader, finding))
    }
    # Only a distinct pattern is believed when what is left of it would not have passed the test.
    enough = MOST if finding.distinct else min(MOST, finding.slack)
    return max(shares, key=shares.__getitem__) if sum(shares.values()) > enough else None


def _complete(
    finding: Finding, folds: np.ndarray, pixels: Pixels | None, rng: np.random.Generator
) -> Finding:
    """The finding with the detector and the threshold that best hold the thing itself."""
    if not isinstance(finding.detection.detector, Prototype):
        return finding
    options = [_recut(finding, finding.detection)]
    if pixels and options[0].small and (mark := pixels.template(options[0])):
        options = [replace(one, average=mark[1]) for one in (*options, _recut(finding, mark[0]))]
    best = max(options, key=lambda option: option.merit)
    return best if best.distinct or best.kind == "overlay" else refit(best, folds, rng)


def _recut(finding: Finding, detection: Detection) -> Finding:
    threshold, merit = best_cut(detection.scores, finding.design, finding.group, finding.sign)
    return replace(finding, detection=detection.cut_at(threshold), merit=merit)
