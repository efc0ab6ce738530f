"""Forward selection of one slice for each way in which a model fails.

A slice leads if it still holds too many errors once the images of the slices before it are set
aside. Unlike a group, the errors are used up by what explains them, so no edit is needed to tell.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sidelight.learn.findings.completion import Pixels, completions
from sidelight.learn.findings.finding import AS_WELL, MOST, Finding
from sidelight.learn.findings.folding import same_place
from sidelight.learn.findings.selection import listed_under
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.losses import WRONG, LossDesign
from sidelight.learn.scan.permutation import evidence


def select_slices(
    passed: Sequence[Finding], folds: np.ndarray, pixels: Pixels, rng: np.random.Generator
) -> list[Finding]:
    """The leading slices, strongest first, and then those that are folded under them."""
    lists: dict[Finding, np.ndarray] = {}
    parents: dict[Finding, Finding] = {}
    rests: dict[int, Design] = {}
    taken = np.zeros(len(folds), bool)
    for finding in sorted(passed, key=_priority):
        design, images = finding.design, _images(finding)
        assert isinstance(design, LossDesign)
        if id(design) not in rests:
            rests[id(design)] = design.among(~taken)
        needed = (1 - finding.slack) ** 2 * _evidence(images, design)
        grades = design.target(WRONG) * images
        shared = {leader: grades @ own for leader, own in lists.items()}
        if any(shared.values()) and (
            grades @ taken > MOST * grades.sum() or _evidence(images, rests[id(design)]) < needed
        ):
            parents[finding] = max(shared, key=shared.__getitem__)
            continue
        whole = completions(finding, folds, pixels, rng)[0]
        lists[whole] = _images(whole)
        taken |= lists[whole]
        rests.clear()
    leaders = list(lists)
    for finding, parent in list(parents.items()):
        if parent in leaders and (lack := _lack_of_a_leader(finding, parent, leaders)):
            leaders[leaders.index(parent)] = parents[parent] = lack
            del parents[finding]
    leaders.sort(key=lambda one: -one.merit)
    return leaders + listed_under(parents, leaders)


def _lack_of_a_leader(finding: Finding, parent: Finding, leaders: list[Finding]) -> Finding | None:
    """The lack of another slice's thing, if that is what the finding is and it does as well.

    A shortcut fails twice: where it is and should not be, and where it is missing. One thing that
    explains both is better than a side effect of its absence.
    """
    others = [one for one in leaders if one is not parent]
    if finding.sign > 0 or parent.sign < 0 or not (thing := same_place(finding, others)):
        return None
    lack = replace(finding.recut(thing.detection), average=thing.average)
    return lack if lack.merit > AS_WELL * parent.merit else None


def _images(finding: Finding) -> np.ndarray:
    """(n,) the tested images in a slice: those with the pattern or, if its sign is -1, without."""
    return (finding.detection.present == (finding.sign > 0)) & (finding.design.cells >= 0)


def _priority(finding: Finding) -> float:
    """Of two that are too close to call, the plainer goes first."""
    doubts = (finding.sign < 0) + finding.vague + (finding.kind == "content")
    return -finding.merit * AS_WELL**doubts


def _evidence(images: np.ndarray, design: Design) -> float:
    """That the tested images in an (n,) mask hold too much of the loss; 0 if they hold less."""
    tested = design.cells >= 0
    if not (images & tested).any():
        return 0.0
    grades = design.target(WRONG)
    inside, expected = grades @ images, design.expected(WRONG) @ images
    margins = float((images & tested).sum()), grades.sum(), float(tested.sum())
    return design.precision * evidence(inside, expected, *margins) * (inside > expected)
