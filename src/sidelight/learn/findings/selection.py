"""Forward selection of one leading finding for each fact."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from sidelight.learn.findings.finding import MOST, Finding, Kind
from sidelight.learn.findings.folding import (
    AS_WELL,
    Experiment,
    caused_share,
    predicted_by,
    same_place,
)
from sidelight.learn.findings.refit import Refit
from sidelight.learn.scan.detectors import Detection, Prototype

_CAUSES_FIRST: dict[Kind, float] = {"overlay": 2.5, "processing": 2, "annotation": 2, "content": 1}
"""Weights on the merit, since a side effect can be as strong as its cause. A vague region
gets half."""


class Pixels(Protocol):
    """The two steps that go back to the images."""

    def template(self, finding: Finding) -> tuple[Detection, np.ndarray] | None:
        """The mark that the members repeat, if any: where it is, and its mean picture."""

    def experiment(self, leader: Finding, finding: Finding) -> Experiment | None:
        """What imitating the leader does to the finding's scores; None if no edit can."""


def select(
    passed: Sequence[Finding], folds: np.ndarray, pixels: Pixels | None, rng: np.random.Generator
) -> list[Finding]:
    """The leading findings, strongest first, and then those that are folded under them.

    Going down the hypotheses that passed, one that the leaders so far do not account for has its
    list completed and becomes a leader. Each leader is then checked against those that came after
    it. Of the rest, a leader keeps the first from each view.
    """
    leaders: list[Finding] = []
    parents: dict[Finding, Finding] = {}
    for finding in sorted(passed, key=_priority):
        parent = _parent(finding, leaders, pixels)
        whole = finding if parent else _complete(finding, folds, pixels, rng)
        if not parent and (parent := _parent(whole, leaders, pixels)):
            if same_place(whole, [parent]):
                if whole.merit > parent.merit and whole.kind == parent.kind:
                    leaders[leaders.index(parent)], finding, parent = whole, parent, whole
            elif finding.distinct:  # its longer list drifted into a stronger fact
                whole, parent = finding, None
        if parent:
            parents[finding] = parent
        else:
            leaders.append(whole)
    for index, leader in reversed(list(enumerate(leaders))):
        later = leaders[index + 1 :]
        stronger = [one for one in later if one.merit > AS_WELL * leader.merit]
        if parent := _parent(leader, stronger, None) or _cause(leader, later, pixels):
            parents = {leaders.pop(index): parent} | parents

    leaders.sort(key=_plainness if passed and not passed[0].design.tested else lambda f: -f.merit)
    folded: dict[tuple[int, str, int], Finding] = {}
    for finding, parent in parents.items():
        while parent in parents:
            parent = parents[parent]
        key = leaders.index(parent), finding.detection.view.name, finding.group
        folded.setdefault(key, replace(finding, parent=parent))
    return leaders + [folded[key] for key in sorted(folded, key=lambda key: key[0])]


def _priority(finding: Finding) -> float:
    if finding.design.tested or finding.kind == "annotation":
        return (
            -finding.merit
            * _CAUSES_FIRST[finding.kind]
            * (MOST if finding.vague and finding.detection.local else 1)
        )
    return _plainness(finding)


def _plainness(finding: Finding) -> float:
    """So much separates a few untested units that large regions, which are plain to see, win."""
    areas = finding.detection.areas[finding.members]
    return -finding.merit * float(np.cbrt(np.where(areas > 0.98, 0.01, areas).mean()))


def _parent(finding: Finding, leaders: Sequence[Finding], pixels: Pixels | None) -> Finding | None:
    """The leader that accounts for a finding; see `folding`."""
    if finding.kind == "annotation":  # the user's classes are facts apart: one finding for each
        return next((one for one in leaders if one.detection.view is finding.detection.view), None)
    return (
        same_place(finding, leaders)
        or predicted_by(finding, leaders)
        or _cause(finding, leaders, pixels)
    )


def _cause(finding: Finding, leaders: Sequence[Finding], pixels: Pixels | None) -> Finding | None:
    """The chief cause, if the leaders' edits together reproduce enough of a finding."""
    difference = finding.difference(finding.detection.present)
    shares = {
        leader: max(caused_share(finding, experiment), 0)
        for leader in leaders
        if pixels
        and abs(finding.difference(leader.detection.present)) > MOST * difference
        and (experiment := pixels.experiment(leader, finding))
    }
    return max(shares, key=shares.__getitem__) if sum(shares.values()) > finding.enough else None


def _complete(
    finding: Finding, folds: np.ndarray, pixels: Pixels | None, rng: np.random.Generator
) -> Finding:
    """The finding with the detector and the threshold that best hold the thing itself."""
    if not isinstance(finding.detection.detector, Prototype) or not finding.design.tested:
        return finding
    first = finding.recut(finding.detection)
    refit = Refit(first, rng)
    # The first point was the luckiest of thousands, by about the share of it that the test takes.
    centred, luck = refit.centred(), min((1 - finding.slack) ** 2, MOST)
    options = [centred if centred.merit > (1 - luck) * first.merit else first]
    turned = refit.discriminant(folds)
    if turned is not first and (turned.distinct or not options[0].distinct):
        options.append(turned)
    if pixels and options[0].small and (mark := pixels.template(options[0])):
        options = [replace(one, average=mark[1]) for one in (*options, finding.recut(mark[0]))]
    return max(options, key=lambda option: option.merit)
