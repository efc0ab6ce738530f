"""From features and side information to findings: propose, test, select."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.flaws import BLANK
from sidelight.features.locating import locate
from sidelight.features.views import DEEP, cue_of
from sidelight.learn.codes import averager, combine, deal, representatives
from sidelight.learn.findings.finding import MOST, Finding
from sidelight.learn.findings.passing import passing
from sidelight.learn.findings.selection import select
from sidelight.learn.scan.bounding import bounded
from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.design import FEWEST_UNITS, Design
from sidelight.learn.scan.detectors import Tail
from sidelight.learn.scan.overall import add_overall
from sidelight.learn.scan.permutation import Scan, evidence, scan
from sidelight.learn.scan.view import View
from sidelight.workflows.diff.batching import Batching
from sidelight.workflows.diff.breakage import scan_flaws
from sidelight.workflows.diff.pixels import ImageSteps
from sidelight.workflows.diff.proposals import mapper_of, propose, propose_by_d2c2

METHODS = ("scan", "d2c2")

FOLDS = 5
"""What is fitted to the groups is judged on a fifth of the units at a time."""


@dataclass(frozen=True)
class Question:
    """What is asked of the n images of a dataset.

    Attributes
    ----------
    groups, controls, units : (n,) codes from 0.
    rows : the images that are searched, in random order.
    counted : (n,) the images whose groups are tested; the others' may be learnt from.
    count : the number of groups.
    tested : whether there are enough units for a test.
    """

    groups: np.ndarray
    controls: np.ndarray
    units: np.ndarray
    rows: np.ndarray
    counted: np.ndarray
    count: int
    tested: bool = True

    def design(self) -> Design:
        """The design over `rows`."""
        rows = self.rows
        if not self.tested:
            return Design.descriptive(self.groups[rows], self.count)
        groups = np.where(self.counted, self.groups, -1)
        return Design.plan(groups[rows], self.units[rows], self.controls[rows], self.count)

    def bounded(self, limit: int, rng: np.random.Generator) -> tuple["Question", np.ndarray]:
        """The question of a sample, if there are over `limit` images, and their sorted places."""
        kept, rows = bounded(self.groups, self.units, self.controls, self.rows, limit, rng)
        groups, controls, units = (one[kept] for one in (self.groups, self.controls, self.units))
        counted = self.counted[kept]
        return Question(groups, controls, units, rows, counted, self.count, self.tested), kept


@dataclass(frozen=True)
class Discovery:
    """What the search found.

    Attributes
    ----------
    searched, places : the n images that all but the flaws are over, and their places among the
        dataset's. They are all of those, unless it is large.
    flaws : the findings about unreadable, blank and repeated files.
    findings : those about the pictures. If no group is `testable`, they only describe them.
    outcome : the test of all of them together; None if nothing could be tested.
    overall : the statistic of the test of the content as a whole, if there was one.
    design, content, folds : see `Views.content` and `deal`.
    testable : (groups,) whether each group's pictures were tested.
    """

    searched: Dataset
    places: np.ndarray
    flaws: list[Finding]
    findings: list[Finding]
    outcome: Scan | None
    overall: float | None
    design: Design
    content: np.ndarray
    folds: np.ndarray
    testable: np.ndarray

    def p_value(self, statistic: float) -> float:
        assert self.outcome is not None
        return float(self.outcome.p_values(np.array(statistic)))

    def floors(self) -> np.ndarray:
        """About the fewest units of each tested group that must have a pattern for it to pass.

        No other group has the pattern, and it ranks tenth on looks alone. 0 if not even all do.
        """
        assert self.outcome is not None
        sizes = np.bincount(self.design.groups, minlength=len(self.testable)).astype(float)
        total, needed = sizes.sum(), self.outcome.bar + np.log(10)

        def floor(size: float) -> int:
            counts = np.arange(1, size + 1)
            enough = (k for k in counts if evidence(k, k * size / total, k, size, total) > needed)
            return int(next(enough, 0))

        return np.array([floor(size) for size in sizes[self.testable]])


def discover(
    dataset: Dataset, method: str, seed: int, runtime: Runtime, batching: Batching | None = None
) -> Discovery:
    """Find and test the unique patterns of a dataset."""
    rng = np.random.default_rng(seed)
    flaws = scan_flaws(dataset, batching, rng, runtime)
    question = pose(dataset, [finding for finding, _ in flaws if finding], method, rng)
    question, places = question.bounded(dataset.most_searched, rng)
    dataset = dataset.take(places)
    rows, views = question.rows, dataset.views
    if np.count_nonzero(np.bincount(question.groups[rows]) > 1) < 2:
        families = []
    elif method == "d2c2":
        fitted = ~question.counted[rows] if question.tested else question.counted[rows]
        families = propose_by_d2c2(dataset, rows, fitted, seed, runtime)
    else:
        families = propose(views, rows, question.units, seed, runtime)
    return judge(dataset, places, question, families, flaws, rng, runtime, batching)


def pose(
    dataset: Dataset, flaws: Sequence[Finding], method: str, rng: np.random.Generator
) -> Question:
    """The question to test or, if there are too few units for that, to describe.

    Blank images that are a finding already are left out, or they would be found again as "dark".
    """
    groups, units, count = dataset.groups, dataset.units, len(dataset.names)
    controls, usable = combine(dataset.controls, units.backgrounds), np.ones(len(groups), bool)
    for finding in flaws:
        if finding.detection.view.name == BLANK and not finding.detection.present.all():
            usable = ~finding.detection.present
    rows = representatives(combine(units.bursts, groups, controls), rng)
    question = Question(groups, controls, units.units, rows[usable[rows]], usable, count)
    if method == "d2c2":
        question = replace(question, counted=deal(units.units, groups, 2, rng) == 0)
    if question.design().testable.any():
        return question
    rows, apart = representatives(combine(units.copies, groups), rng), np.arange(len(groups))
    return Question(groups, controls, apart, rows[usable[rows]], usable, count, tested=False)


def judge(
    dataset: Dataset,
    places: np.ndarray,
    question: Question,
    families: Sequence[Candidates],
    flaws: Sequence[tuple[Finding | None, Scan]],
    rng: np.random.Generator,
    runtime: Runtime,
    batching: Batching | None = None,
) -> Discovery:
    """Test the candidates, the content as a whole and the flaws together, and select findings."""
    runtime.progress("Testing against chance", 0, 1)
    rows, design, tested = question.rows, question.design(), question.tested
    pictures, content = scan(families, design, rng, mapper_of(runtime)), dataset.views.content(rows)
    controls = combine(question.controls)
    content -= (averager(controls) @ content)[controls]
    outcome, overall = pictures if tested else None, None
    if tested and batching:  # real batches always differ as a whole, so that is not tested
        pictures = batching.narrowed(pictures, families, dataset, rows)
    elif tested and content.size:
        outcome, overall = add_overall(pictures, content[rows], design)
    for _, other in flaws:
        outcome = outcome.joined(other.maxima) if outcome else other
    runtime.progress("Testing against chance", 1, 1)

    bar = outcome.bar if outcome else np.inf
    broken = [finding for finding, _ in flaws if finding and finding.statistic > bar]
    design = design.placed(rows, len(question.groups))
    folds = deal(question.units, question.groups, FOLDS, rng)
    find = partial(locate, dataset=dataset, runtime=runtime)
    if tested:
        passed = passing(families, pictures, bar, FEWEST_UNITS, design, find)
    else:  # with no bar to pass, describe the strongest differences
        pairs = list(zip(pictures.observed, pictures.penalties, strict=True))
        best = max((np.max(s.evidence - p[:, None]) for s, p in pairs), default=0)
        most = max((s.evidence.max() for s, _ in pairs), default=0)
        passed = passing(families, pictures, best - MOST * most, 2, design, find)
    steps = ImageSteps(dataset, rows, runtime) if tested else None
    findings = select(with_appearance(passed), folds, steps, rng)
    testable = design.testable & tested
    return Discovery(
        dataset, places, broken, findings, outcome, overall, design, content, folds, testable
    )


def with_appearance(findings: Sequence[Finding]) -> list[Finding]:
    """The findings, each told what its cue sees; see `Finding.appearance` and `fragile`."""
    return [
        replace(one, appearance=_sees_appearance(one.detection.view), fragile=_is_fragile(one))
        for one in findings
    ]


def _sees_appearance(view: View) -> bool:
    if view.scale == "measure":
        return cue_of(view.name).name in ("cast", "exposure", "saturation")
    return view.scale == "region" and view.name != DEEP


def _is_fragile(finding: Finding) -> bool:
    detector = finding.detection.detector
    return isinstance(detector, Tail) and cue_of(detector.view).measures[detector.column].fragile
