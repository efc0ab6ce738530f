"""Is what was asked for more frequent in one group? The queries are the only hypotheses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.learn.scan.candidates import single_ranking
from sidelight.learn.scan.permutation import ALPHA, scan
from sidelight.results.illustration import Located
from sidelight.results.summaries import attributed
from sidelight.workflows.diff.discovery import pose
from sidelight.workflows.diff.proposals import mapper_of


class Tested(NamedTuple):
    """The patterns with their p-values, and (groups,) whether each group could be tested."""

    patterns: list[Located]
    testable: np.ndarray


def compare_groups(
    dataset: Dataset, patterns: Sequence[Located], seed: int, runtime: Runtime
) -> Tested:
    """Test each pattern's list as `diff` tests a candidate. None may have seen the groups."""
    rng = np.random.default_rng(seed)
    question = pose(dataset, [], "scan", rng)
    if not question.tested:
        return Tested(list(patterns), np.zeros(len(dataset.names), bool))
    rows, design = question.rows, question.design()
    families = [
        replace(
            single_ranking(pattern.detection, rows, 0.0),
            cuts=np.array([[np.count_nonzero(pattern.detection.present[rows])]], np.int32),
        )
        for pattern in patterns
    ]
    outcome, tested = scan(families, design, rng, mapper_of(runtime)), []
    for pattern, seen in zip(patterns, outcome.observed, strict=True):
        summary = replace(pattern.summary, p_value=outcome.p_values(seen.evidence).item())
        if outcome.p_values(seen.evidence).item() <= ALPHA:
            side = seen.group.item(), int(np.sign(seen.excess.item()))
            summary = attributed(
                dataset, replace(summary, significant=True), pattern.detection, *side
            )
        tested.append(pattern._replace(summary=summary))
    return Tested(tested, design.testable)
