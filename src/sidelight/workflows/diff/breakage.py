"""Test whether a group has more than its share of unreadable, blank or repeated files."""

import numpy as np

from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.flaws import FLAWS, REPEATED, flaw_detector
from sidelight.features.locating import locate
from sidelight.learn.codes import combine, turns
from sidelight.learn.findings.finding import MOST, Finding
from sidelight.learn.scan.bounding import most_telling
from sidelight.learn.scan.candidates import single_ranking
from sidelight.learn.scan.design import FEWEST_UNITS, Design
from sidelight.learn.scan.detectors import Detection
from sidelight.learn.scan.permutation import Scan, scan
from sidelight.workflows.diff.batching import Batching
from sidelight.workflows.diff.proposals import mapper_of


def scan_flaws(
    dataset: Dataset, batching: Batching | None, rng: np.random.Generator, runtime: Runtime
) -> list[tuple[Finding | None, Scan]]:
    """For each flaw that can be tested: the group with the clearest excess, if any, and the scan.

    Every file counts here, copy or not, unless the user or a video has put it in a unit.
    """
    tested = []
    for detection in locate([flaw_detector(name) for name in FLAWS], dataset, runtime):
        groups, units, controls = dataset.files(len(detection.scores))
        rows = rng.permutation(len(groups))
        counted, own = detection.present, detection.present
        if detection.view.name == REPEATED:
            # A picture's first file is no repeat. Which is first must not depend on the groups.
            copies = dataset.units.copies[rows]
            counted, own = (
                detection.present & (turns(codes)[np.argsort(rows)] > 0)
                for codes in (copies, combine(copies, groups[rows]))
            )
        if counted.sum() < FEWEST_UNITS or counted.all():
            continue
        # Of very many files, the flawed ones are set against as many others, whatever their groups.
        sides, limit = counted[rows] * 1, dataset.most_searched
        rows = rows[most_telling(sides, units[rows], controls[rows], limit, rng)]
        design = Design.plan(groups[rows], units[rows], controls[rows], len(dataset.names))
        if not design.testable.any():
            continue
        flags = Detection(detection.detector, detection.view, counted * 1.0, detection.regions)
        family = single_ranking(flags, rows, 0.0)
        outcome = scan([family], design, rng, mapper_of(runtime))
        if batching:
            outcome = batching.narrowed(outcome, [family], dataset, rows)
        seen = outcome.observed[0]
        evidence, at = float(seen.evidence.max()), (0, int(seen.evidence.argmax()))
        group, sign = int(seen.group[at]), int(np.sign(seen.excess[at]))
        placed = design.placed(rows, len(groups))
        finding = Finding(detection, placed, group, sign, evidence, evidence)
        # Copies in different groups are leaks, and are reported as such.
        within = finding.difference(own) > MOST * finding.difference(counted)
        tested.append((finding if within and evidence > outcome.bar else None, outcome))
    return tested
