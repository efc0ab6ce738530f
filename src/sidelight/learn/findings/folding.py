"""Whether the leading findings account for another, which is then folded under one of them.

A pattern is a fact of its own if its difference would remain were the leading findings the same
in all groups. There are four ways to see that it would not, from the most direct to the least:

1. It lies where a leading finding lies, in the same images.
2. Giving a leading finding to images that lack it, by an edit, gives them this pattern too.
3. The leading findings predict it as well as the groups do.
4. With the leading findings held fixed, it would not have passed the test.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidelight.learn.findings.boxes import SMALL
from sidelight.learn.findings.finding import AS_WELL, MOST, Finding
from sidelight.learn.scan.design import FEWEST_UNITS

_SIMILAR_AREAS = 12
"""Boxes whose areas differ by more are a thing and its background, not two views of one thing."""


class Experiment(NamedTuple):
    """What an edit did to one pattern's scores.

    Attributes
    ----------
    like : (n,) mask of the images that are as the sample was: without the leading finding if the
        edit gives it, and with it if the edit takes it away.
    before, after : (m,) the sample's scores.
    """

    like: np.ndarray
    before: np.ndarray
    after: np.ndarray


def same_place(finding: Finding, leaders: Sequence[Finding]) -> Finding | None:
    """The leader whose regions coincide with most of this finding's."""
    if not finding.detection.local:
        return None
    rows = finding.members
    boxes = finding.detection.boxes[rows]
    shares = {
        leader: np.mean(_coincide(boxes, leader.detection.boxes[rows]) & present)
        for leader in leaders
        if leader.detection.local and (present := leader.detection.present[rows]).any()
    }
    return max(shares, key=shares.__getitem__) if max(shares.values(), default=0) >= MOST else None


def _coincide(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether each pair of (m, 4) boxes has about the same size and place."""
    sides = np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])
    areas = [(box[:, 2:] - box[:, :2]).prod(axis=1) for box in (one, other)]
    small, large = np.minimum(*areas), np.maximum(*areas)
    alike = large < np.maximum(_SIMILAR_AREAS * small, SMALL)  # a mark is no background
    return (sides.clip(0).prod(axis=1) > small / _SIMILAR_AREAS) & alike


def may_cause(leader: Finding, finding: Finding) -> bool:
    """Whether an experiment with the leader could tell anything about the finding.

    The leader must differ enough between the finding's sides. If it lies on the other side, its
    edit can only wipe the finding out. That shows a mirror, but blur also wipes out any mark, and
    resizing any trace of compression. So a mark is exempt, and so is any finding but a vague
    one that differs just as much among the images without the leader. A mark can wipe out a
    distinct measure only if that is fragile.
    """
    if finding.exact and leader.kind == "overlay" and not leader.exact:
        return False  # the leader's list may hold some of the mark, which its edit would copy
    present, others = finding.detection.present, ~leader.detection.present
    difference = max(finding.difference(present), 1e-9)
    share = finding.difference(leader.detection.present) / difference
    if share > -MOST or finding.overlaid:
        return share > MOST
    marked_measure = leader.kind == "overlay" and finding.kind == "processing"
    if marked_measure and (finding.fragile or finding.distinct):
        return finding.fragile
    weights = [abs(finding.contrast) * (side & others) for side in finding.sides]
    sharp = finding.distinct or not finding.vague
    if not sharp or min(map(np.count_nonzero, weights)) * difference < FEWEST_UNITS:
        return True
    rich, poor = (np.average(present, weights=side) for side in weights)
    return bool(rich - poor < AS_WELL * difference)


def caused_share(finding: Finding, experiment: Experiment) -> float:
    """The share of a finding's difference that goes when a leader is made equal.

    One side has more images of the kind that was edited. It is given the edit, in thought, until
    it has no more than the other. The sample is too small to count a rare pattern in, so its edited
    scores are regressed on its unedited ones, and that line with each residual stands for the edit.
    """
    like, before, after = experiment
    slope = np.clip(np.cov(before, after)[0, 1] / (before.var(ddof=1) + 1e-12), 0, 1)
    scores, contrast = finding.detection.scores, finding.contrast
    source, target = (contrast.clip(0), (-contrast).clip(0))
    if source @ like < target @ like:
        source, target = target, source
    moved = source * like * (1 - (target @ like) / max(source @ like, 1e-9))
    edited = slope * scores[like, None] + (after - slope * before)
    share = finding.detection.present[finding.sides[0]].mean()

    def top(values: np.ndarray, weights: np.ndarray) -> float:
        """The mean of as many of the highest scores as the pattern has members."""
        order = np.argsort(-values)
        return float(np.diff(np.minimum(weights[order].cumsum(), share), prepend=0) @ values[order])

    weights = np.r_[source - moved, np.repeat(moved[like] / len(before), len(before))]
    start, end = top(scores, source), top(scores, target)
    values, threshold = np.r_[scores, edited.ravel()], finding.detection.detector.threshold
    # Counting misses a shift that stops just short, and the top scores one that ends in a tie.
    was, goal = (side @ finding.detection.present for side in (source, target))
    by_count = (weights @ (values > threshold) - was) / (goal - was or np.inf)
    return float(max(by_count, (top(values, weights) - start) / (end - start or np.inf)))


def predicted_by(finding: Finding, leaders: Sequence[Finding]) -> Finding | None:
    """The closest leader, if the leaders predict this finding as well as its group does.

    If a group causes A and A causes B, then A says more about B than the group does; if the group
    causes both, it says less (the data processing inequality). Once the leaders give the group
    away the two are level, so a tie goes to a leader that could well be the cause, and otherwise
    to the group. A finding is also folded if too little is left of it with the leaders held fixed:
    of its evidence, unless they give most of the group away, or else of its difference.
    Units count once, and each stratum's mean is taken off.
    """
    design, leaders = finding.design, [one for one in leaders if _may_predict(one, finding)]
    if not leaders:
        return None

    both = np.column_stack([finding.centred[:, 0], design.centred(finding.sides[0])])
    free = len(both) - design.strata.max() - 1

    def fit(some: Sequence[Finding]) -> tuple[float, np.ndarray]:
        """The adjusted share of the finding's variance that they explain, and what is left."""
        columns = np.hstack([one.centred for one in some])
        left = both - columns @ np.linalg.lstsq(columns.T @ columns, columns.T @ both)[0]
        unexplained = left[:, 0] @ left[:, 0] / (both[:, 0] @ both[:, 0] + 1e-12)
        return 1 - unexplained * free / max(free - columns.shape[1], 1), left

    alone = {one: fit([one])[0] for one in leaders}
    fellows = [one for one in leaders if one.group == finding.group]
    likely = [one for one in leaders if _could_cause(one, finding)]
    closest = max(leaders, key=alone.__getitem__)
    total, total_variance, by_group = _regress(both, free)
    # For a vague finding it does not matter which of the leaders give the group away.
    cause = max(likely, key=alone.__getitem__, default=None)
    related = cause and alone[cause] > MOST**2 * by_group
    if related and fit(leaders if finding.vague else likely)[0] >= AS_WELL * by_group:
        return cause
    if fit([*fellows, closest])[0] >= by_group / AS_WELL:
        return closest
    left = fit(leaders)[1]
    direct, variance, _ = _regress(left, free)
    told = left[:, 1] @ left[:, 1] < MOST * (both[:, 1] @ both[:, 1])
    needed = (1 - finding.slack) * total / np.sqrt(total_variance)
    if not told and direct / np.sqrt(variance) < needed:
        return closest
    if fellows:
        direct, variance, _ = _regress(fit(fellows)[1], free)
        doubt = 2 * np.sqrt(abs(variance - total_variance))  # Hausman's, for the change in slope
        if total - direct - doubt > finding.enough * total:
            return max(fellows, key=alone.__getitem__)
    return None


def _regress(pairs: np.ndarray, free: int) -> tuple[float, float, float]:
    """The slope of the first of two centred columns on the second, its variance, and R squared."""
    (yy, xy), (_, xx) = pairs.T @ pairs + 1e-9 * np.eye(2)
    return xy / xx, (yy - xy**2 / xx) / (max(free - 1, 1) * xx), xy**2 / (xx * yy)


def _may_predict(leader: Finding, finding: Finding) -> bool:
    """Whether going together is reason enough to fold. If not, only an edit can show a cause."""
    if finding.average is not None:  # a repeated mark is a fact, whatever comes with it
        return False
    if finding.overlaid:  # it may be a part of a subject, but not the effect of a measure
        return leader.kind in ("content", "annotation")
    # A group's own subject can be grey, but another group's makes nothing grey.
    apart = finding.kind == "processing" and finding.gap > MOST and leader.group != finding.group
    if finding.distinct and (finding.technical or apart):
        return _same_view(leader, finding)
    # A subject brings its colours and its small parts with it, and not the other way round.
    # But it cannot have brought a colour to many more images than show it.
    brought = len(finding.members) > MOST * len(leader.members)
    minor = (
        leader.kind == "overlay"
        or leader.vague
        or (leader.kind == "processing" and leader.appearance and brought)
    )
    return (
        not minor or finding.vague or (finding.kind == "processing" and _same_view(leader, finding))
    )


def _could_cause(leader: Finding, finding: Finding) -> bool:
    """Whether it is reasonable to fold a finding under a leader when the data cannot tell."""
    if finding.kind == "processing" and _same_view(leader, finding):
        return True
    if leader.kind == "processing":  # it shifts vague colours and textures on either side
        return finding.vague and (finding.kind == "content" or leader.appearance)
    shown = leader.kind in ("content", "annotation") and leader.group == finding.group
    return shown and (finding.kind == "content" or finding.vague)


def _same_view(one: Finding, other: Finding) -> bool:
    return one.detection.view.name == other.detection.view.name
