"""Forward selection of one leading finding for each fact."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sidelight.learn.findings.completion import Pixels, completions
from sidelight.learn.findings.finding import AS_WELL, MOST, Finding
from sidelight.learn.findings.folding import (
    caused_share,
    may_cause,
    predicted_by,
    same_place,
)


def select(
    passed: Sequence[Finding], folds: np.ndarray, pixels: Pixels | None, rng: np.random.Generator
) -> list[Finding]:
    """The leading findings, strongest first, and then those that are folded under them.

    Going down the hypotheses that passed, one that the leaders so far do not account for has its
    list completed and becomes a leader. If it accounts for an earlier leader, that is folded, and
    what lay under it is looked at again.
    """
    queue, leaders = _in_order(passed), list[Finding]()
    parents: dict[Finding, Finding] = {}
    deposed: dict[Finding, Finding] = {}  # never looked at again, so the loop ends
    turned: set[tuple[int, str]] = set()
    while queue:
        finding = queue.pop(0)
        parent = _parent(finding, leaders, pixels)
        # A view of a leader's own thing is completed too, but only if it is clearly the better one.
        better = parent and finding.group == parent.group and AS_WELL * finding.merit > parent.merit
        if parent and not (better and same_place(finding, [parent])):
            parents[finding] = parent
            continue
        # Any point can be turned until it separates the groups, so only the first of a view is.
        # Of two groups, what is turned towards the second is the mirror of the first.
        key = finding.group * (len(finding.design.testable) > 2), finding.detection.view.name
        options = completions(finding, None if key in turned else folds, pixels, rng)
        turned.add(key)
        whole, parent = _choose(options, leaders, pixels)
        if parent and not _outdoes(whole, parent):
            parents[finding] = parent
            continue
        for old in list(leaders):
            stronger = [whole] if whole.merit > AS_WELL * old.merit else []
            replaced = old is parent or (_parent(old, stronger, None) and whole.exact >= old.exact)
            rest = [whole, *(one for one in leaders if one is not old)]
            if heir := whole if replaced else _cause(old, rest, pixels):
                leaders.remove(old)
                deposed[old] = heir
                queue = [one for one, parent in parents.items() if parent is old] + queue
                parents = {one: parent for one, parent in parents.items() if parent is not old}
        leaders.append(whole)

    leaders.sort(key=_plainness if passed and not passed[0].design.tested else lambda f: -f.merit)
    return leaders + listed_under(deposed | parents, leaders)


def listed_under(parents: dict[Finding, Finding], leaders: list[Finding]) -> list[Finding]:
    """For each leader and group, the first finding from each view, and the first vague region."""
    folded: dict[tuple[int, int, str], Finding] = {}
    for finding, parent in parents.items():
        while parent in parents:
            parent = parents[parent]
        view = "" if finding.vague and finding.detection.local else finding.detection.view.name
        folded.setdefault(
            (leaders.index(parent), finding.group, view), replace(finding, parent=parent)
        )
    return [folded[place] for place in sorted(folded, key=lambda place: place[0])]


def _in_order(findings: Sequence[Finding]) -> list[Finding]:
    """Causes go before their side effects, which can be as strong, and places before wholes."""

    def priority(finding: Finding) -> float:
        if not finding.design.tested and finding.kind != "annotation":
            return _plainness(finding)
        if finding.kind == "content":
            return -finding.merit * (MOST if finding.vague or not finding.detection.local else 1)
        if finding.kind == "overlay":
            # A mark can tip a measure, and a measure can make spots. The best mark has first say.
            return -finding.merit / MOST * (1 / AS_WELL if finding is mark else AS_WELL)
        return -finding.merit / MOST

    marks = (finding for finding in findings if finding.kind == "overlay")
    mark = max(marks, key=lambda finding: finding.merit, default=None)
    return sorted(findings, key=priority)


def _choose(
    options: Sequence[Finding], leaders: Sequence[Finding], pixels: Pixels | None
) -> tuple[Finding, Finding | None]:
    """The first version of a finding that has not drifted into another fact, and its parent."""
    for option in options:
        parent = _parent(option, leaders, pixels)
        if parent is None or _outdoes(option, parent):
            break
        if same_place(option, [parent]) and not parent.exact:
            break
    return option, parent


def _outdoes(finding: Finding, leader: Finding) -> bool:
    """Whether a finding is a better list of the leader's own thing."""
    alike = finding.kind == leader.kind or same_place(finding, [leader])
    better = finding.merit > leader.merit and finding.exact >= leader.exact
    return bool(alike) and finding.group == leader.group and better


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
    shares = {
        leader: max(caused_share(finding, experiment), 0)
        for leader in leaders
        if pixels
        and may_cause(leader, finding)
        and (experiment := pixels.experiment(leader, finding))
    }
    return max(shares, key=shares.__getitem__) if sum(shares.values()) > finding.enough else None
