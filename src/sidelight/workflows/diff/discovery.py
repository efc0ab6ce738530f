"""From features and side information to tested unique patterns: propose, test, select, size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sidelight.execution.runtime import Runtime
from sidelight.features.units import Units
from sidelight.features.views import DEEP, Views
from sidelight.learn.bags import sample_evenly
from sidelight.learn.codes import combine, representatives
from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.choice import Choice
from sidelight.learn.scan.design import FEWEST_UNITS, Design
from sidelight.learn.scan.detector import Detector
from sidelight.learn.scan.permutation import Scan, evidence, scan
from sidelight.learn.scan.prevalence import Optimism
from sidelight.learn.scan.selection import distinct, passing
from sidelight.learn.scan.sharpening import sharpen
from sidelight.workflows.diff.proposals import (
    mapper_of,
    propose,
    propose_by_d2c2,
    rank_by,
)

METHODS = ("scan", "d2c2")

_SHARPENED_MEMBERS = 60
_SHARPENING_IMAGES = 1000


@dataclass(frozen=True)
class Found:
    """A unique pattern.

    Attributes
    ----------
    group, lacking : the group that has more of it than the rest or, if `lacking`, less.
    p_value : None if it was not tested.
    effect : the size of that difference in prevalence, like compared with like, less the optimism.
    optimism : by how much selection has raised its prevalence in the group, and in the rest.
    counted : (n,) the images on which to measure its prevalence: those it was not fitted to.
    """

    detector: Detector
    group: int
    lacking: bool
    p_value: float | None
    effect: float
    optimism: tuple[float, float]
    counted: np.ndarray


@dataclass(frozen=True)
class Discovery:
    """What the search found.

    Attributes
    ----------
    testable : (groups,) whether each was tested. If none was, the patterns are descriptive.
    floors : (groups,) about the fewest units that must have a pattern, which no other group has,
        for it to pass; 0 where not even all would do.
    """

    found: list[Found]
    testable: np.ndarray
    floors: np.ndarray


@dataclass(frozen=True)
class Question:
    """What is asked of n images.

    Attributes
    ----------
    groups, controls, units : (n,) codes from 0.
    rows : the images that are searched, in random order.
    counted : (n,) the images whose groups are tested; the others' may be learnt from.
    tested : whether there are enough units for a test.
    """

    views: Views
    groups: np.ndarray
    controls: np.ndarray
    units: np.ndarray
    rows: np.ndarray
    counted: np.ndarray
    tested: bool = True

    def design(self) -> Design:
        rows, count = self.rows, self.groups.max() + 1
        if not self.tested:
            return Design.descriptive(self.groups[rows], count)
        groups = np.where(self.counted, self.groups, -1)
        return Design.plan(groups[rows], self.units[rows], self.controls[rows], count)

    def halved(self, rng: np.random.Generator) -> "Question":
        """Count every other unit, going through the groups in turn."""
        heads = representatives(self.units, rng)
        heads = heads[np.argsort(self.groups[heads], kind="stable")]
        return replace(self, counted=np.isin(self.units, self.units[heads[::2]]))


def discover(
    views: Views,
    groups: np.ndarray,
    controls: np.ndarray,
    units: Units,
    method: str,
    seed: int,
    runtime: Runtime,
) -> Discovery:
    """Find the unique patterns of n images. `groups` and `controls` are (n,) codes from 0."""
    rng, everything = np.random.default_rng(seed), np.ones(len(groups), bool)
    controls = combine(controls, units.backgrounds)
    rows = representatives(combine(units.bursts, groups, controls), rng)
    question = Question(views, groups, controls, units.units, rows, everything)
    if method == "d2c2":
        question = question.halved(rng)
    if not question.design().testable.any():
        rows, apart = representatives(combine(units.copies, groups), rng), np.arange(len(groups))
        question = Question(views, groups, controls, apart, rows, everything, tested=False)

    if method == "d2c2":
        fitted = ~question.counted[rows] if question.tested else everything[rows]
        families = propose_by_d2c2(views, rows, groups[rows], fitted, seed, runtime)
    else:
        families = propose(views, rows, question.units, seed, runtime)
    return judge(families, question, rng, runtime)


def judge(
    families: Sequence[Candidates], question: Question, rng: np.random.Generator, runtime: Runtime
) -> Discovery:
    """Test the candidates, and keep the distinct ones that pass."""
    runtime.progress("Testing against chance", 0, 1)
    design = question.design()
    outcome = scan(families, design, rng, mapper_of(runtime))
    bar = outcome.bar if question.tested else 0.0
    choices = passing(families, outcome, bar, FEWEST_UNITS if question.tested else 2)
    emphasis = 1 if question.tested else 10  # among a few units, nearly everything separates
    chosen = distinct(choices, design.observed, question.views.source, question.rows, emphasis)

    found = _measure(chosen, choices, outcome, design, question, rng)
    if question.tested and question.counted.all():
        parents = _worth_sharpening(chosen, bar)
        sharper = _sharpened([found[index] for index in parents], question, rng, runtime)
        for index, better in zip(parents, sharper, strict=True):
            found[index] = better
    runtime.progress("Testing against chance", 1, 1)
    floors = _floors(np.bincount(design.groups, minlength=len(design.testable)), bar)
    return Discovery(found, design.testable & question.tested, floors)


def _measure(
    chosen: Sequence[Choice],
    rivals: Sequence[Choice],
    outcome: Scan,
    design: Design,
    question: Question,
    rng: np.random.Generator,
) -> list[Found]:
    if not chosen:
        return []
    bootstrap, found = Optimism(design, outcome.bar, rng), []
    for choice in chosen:
        here, elsewhere = bootstrap.of(choice, rivals) if question.tested else (0.0, 0.0)
        effect = np.sign(choice.excess) * (bootstrap.effect(choice) - here + elsewhere)
        found.append(
            Found(
                choice.candidates.detector(choice.ranking, choice.length),
                choice.group,
                choice.excess < 0,
                float(outcome.p_values(np.array(choice.statistic))) if question.tested else None,
                max(0.0, float(effect)),
                (here, elsewhere),
                question.counted,
            )
        )
    return found


def _worth_sharpening(chosen: Sequence[Choice], bar: float) -> list[int]:
    """Each group's best broad deep pattern, if it is far enough past the bar to spare half."""
    best: dict[int, int] = {}
    for index, choice in enumerate(chosen):
        broad = choice.length >= _SHARPENED_MEMBERS and choice.statistic > 2 * bar
        if broad and choice.candidates.source == DEEP and choice.excess > 0:
            best.setdefault(choice.group, index)
    return list(best.values())


def _sharpened(
    parents: list[Found], question: Question, rng: np.random.Generator, runtime: Runtime
) -> list[Found]:
    """Sharpen findings on half of the units. Keep each that beats its parent on the other half.

    Its p-value is that of the test on the other half, and never less than its parent's.
    """
    if not parents:
        return []
    question = question.halved(rng)
    rows, design = question.rows, question.design()
    spare = rows[~question.counted[rows]]
    deep, detectors = question.views.source(DEEP), []
    for parent in parents:
        own = question.groups == parent.group
        if min(own[spare].sum(), (~own[spare]).sum()) < 2:
            return parents
        sample = np.sort(spare[sample_evenly(own[spare].astype(int), _SHARPENING_IMAGES, rng)])
        sharper = sharpen(parent.detector, deep, sample, own[sample], question.controls[sample])
        detectors += [parent.detector, sharper]

    families = rank_by(detectors, question.views, rows, question.counted[rows])
    outcome = scan(families, design, rng, mapper_of(runtime))
    passed = {c.candidates: c for c in passing(families, outcome, outcome.bar, FEWEST_UNITS)}
    kept = []
    for parent, old, new in zip(parents, families[::2], families[1::2], strict=True):
        choice, to_beat = passed.get(new), passed[old].evidence if old in passed else 0
        if (
            choice
            and choice.group == parent.group
            and choice.excess > 0
            and choice.evidence > to_beat
        ):
            (found,) = _measure([choice], [], outcome, design, question, rng)
            parent = replace(found, p_value=max(found.p_value or 1, parent.p_value or 1))
        kept.append(parent)
    return kept


def _floors(sizes: np.ndarray, bar: float) -> np.ndarray:
    """See `Discovery.floors`, for a candidate that ranks tenth on looks alone."""
    total, needed = float(sizes.sum()), bar + np.log(10)

    def floor(size: int) -> int:
        counts = map(float, range(1, size + 1))
        enough = (
            k for k in counts if evidence(k, k * size / total, k, float(size), total) > needed
        )
        return int(next(enough, 0))

    return np.array([floor(size) for size in sizes])
