"""The hypotheses that pass the test, as findings."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sidelight.learn.findings.cuts import merit
from sidelight.learn.findings.finding import MOST, Finding
from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.detectors import Detection, Detector, Prototype, Tail
from sidelight.learn.scan.permutation import Scan

_PURITY = 0.25
"""A list and its mirror have the same evidence. This power of their purity prefers "ruler" to "no
ruler"."""


class _Cut(NamedTuple):
    merit: float
    family: int
    ranking: int
    column: int


def passing(
    families: Sequence[Candidates],
    outcome: Scan,
    bar: float,
    fewest: int,
    design: Design,
    locate: Callable[[Sequence[Detector]], list[Detection]],
) -> list[Finding]:
    """Each ranking's best cut of `fewest` members or more whose statistic is above `bar`.

    One measure can hold two facts, as when a logo sharpens one group and part of the other is
    blurred. So it also gives its best cut of half that length or less.

    Many seeds end at the same point, so one that mostly has the very regions of a better one is
    dropped. `locate` runs detectors over the images of `design`.
    """
    holders: defaultdict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    sizes: list[int] = []
    detectors, figures = [], []
    for cut in sorted(_best_cuts(families, outcome, bar, fewest), key=lambda cut: -cut.merit):
        family, seen, at = families[cut.family], outcome.observed[cut.family], cut[2:]
        length, group, first = (
            family.cuts[at],
            int(seen.group[at]),
            (cut.ranking, slice(family.cuts[at])),
        )
        if isinstance(family.detectors[cut.ranking], Prototype):
            keys = (256 * family.members[first] + family.regions[first]).tolist()
            held = holders[family.view, group]
            shared = np.bincount([held[key] for key in keys if key in held], minlength=len(sizes))
            if (shared > MOST * np.maximum(sizes, length)).any():
                continue
            held.update({key: len(sizes) for key in keys if key not in held})
            sizes.append(length)
        statistic = float(seen.evidence[at] - outcome.penalties[cut.family][cut.ranking])
        # Evidence grows as the square of a difference.
        slack = 1 - float(np.sqrt(max(1 - (statistic - bar) / seen.evidence[at], 0)))
        detectors.append(family.detector(cut.ranking, length))
        figures.append((group, int(np.sign(seen.excess[at])), statistic, cut.merit, slack))
    pairs = zip(locate(detectors), figures, strict=True)
    found = [Finding(detection, design, *own) for detection, own in pairs]
    return [finding for finding in found if len(finding.members)]


def _best_cuts(
    families: Sequence[Candidates], outcome: Scan, bar: float, fewest: int
) -> Iterator[_Cut]:
    for index, family in enumerate(families):
        seen, penalties = outcome.observed[index], outcome.penalties[index]
        passes = (seen.evidence - penalties[:, None] > bar + 1e-8) & (seen.evidence > 0)
        passes &= family.cuts >= fewest
        rankings = np.flatnonzero(passes.any(axis=1))
        merits = merit(seen.evidence[rankings], family.scores[rankings], family.cuts[rankings])
        for ranking, row in zip(rankings.tolist(), merits * passes[rankings], strict=True):
            measure = isinstance(family.detectors[ranking], Tail)
            for _ in range(1 + measure):
                if row[column := int(row.argmax())] > 0:
                    purity = seen.purity[ranking, column] ** _PURITY
                    yield _Cut(row[column] * purity, index, ranking, column)
                row = row * (family.cuts[ranking] <= MOST * family.cuts[ranking, column])
