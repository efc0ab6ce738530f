"""Forward selection of one leading finding for each fact."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from sidelight.learn.findings.finding import AS_WELL, MOST, Finding
from sidelight.learn.findings.folding import Experiment, caused_share, predicted_by, same_place
from sidelight.learn.findings.refit import Refit
from sidelight.learn.scan.detectors import Detection, Prototype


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
    turned: set[tuple[int, str]] = set()
    for finding in sorted(passed, key=_priority):
        if parent := _parent(finding, leaders, pixels):
            parents[finding] = parent
            continue
        # Any point can be turned until it separates the groups, so only the first of a view is.
        # Of two groups, what is turned towards the second is the mirror of the first.
        key = finding.group * (len(finding.design.testable) > 2), finding.detection.view.name
        options = _completions(finding, None if key in turned else folds, pixels, rng)
        turned.add(key)
        for whole in options:
            parent = _parent(whole, leaders, pixels)
            if parent is None:
                leaders.append(whole)
            elif (whole.group, whole.kind) == (
                parent.group,
                parent.kind,
            ) and whole.merit > parent.merit:
                leaders[leaders.index(parent)] = parents[parent] = whole
            elif whole is options[-1] or same_place(whole, [parent]):
                parents[finding] = parent
            else:  # it has drifted into a stronger fact
                continue
            break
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
        place = leaders.index(parent), finding.detection.view.name, finding.group
        folded.setdefault(place, replace(finding, parent=parent))
    return leaders + [folded[place] for place in sorted(folded, key=lambda place: place[0])]


def _priority(finding: Finding) -> float:
    """Causes go before their side effects, which can be as strong, and places before wholes."""
    if not finding.design.tested and finding.kind != "annotation":
        return _plainness(finding)
    if finding.kind != "content":  # of a mark and the measure that it tips, the mark says more
        return -finding.merit / MOST / (AS_WELL if finding.kind == "overlay" else 1)
    return -finding.merit * (MOST if finding.vague or not finding.detection.local else 1)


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


def _completions(
    finding: Finding, folds: np.ndarray | None, pixels: Pixels | None, rng: np.random.Generator
) -> list[Finding]:
    """Detectors and thresholds that may hold the whole thing, from the best to the safest.

    Without `folds`, the point is not turned towards the groups.
    """
    if not isinstance(finding.detection.detector, Prototype) or not finding.design.tested:
        return [finding]
    first = finding.recut(finding.detection)
    refit = Refit(first, rng)
    # The first point was the luckiest of thousands, by about the share of it that the test takes.
    centred, luck = refit.centred(), min((1 - finding.slack) ** 2, MOST)
    safe = centred if centred.merit > (1 - luck) * first.merit else first
    options = [safe]
    if pixels and safe.small and (mark := pixels.template(safe)):
        detection, average = mark
        options = [replace(one, average=average) for one in (finding.recut(detection), safe)]
    elif folds is not None and (turned := refit.discriminant(folds)) is not first:
        options += [turned] * (turned.distinct or not safe.distinct)
    options.sort(key=lambda option: -option.merit)
    return options + [finding] * finding.distinct
