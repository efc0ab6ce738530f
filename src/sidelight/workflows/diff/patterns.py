"""What a diff found, as the patterns and the overall figures of its result."""

from collections import Counter
from dataclasses import replace

import numpy as np

from sidelight.comparison import Overall, PatternSummary
from sidelight.execution.runtime import Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.locating import locate, relocate
from sidelight.learn.codes import combine, turns
from sidelight.learn.d2c2.common import Order, common_patterns
from sidelight.learn.findings.accuracy import held_out_accuracy
from sidelight.learn.findings.finding import Finding
from sidelight.learn.findings.shares import expected_shares
from sidelight.learn.scan.detectors import Ball, Detection
from sidelight.learn.scan.permutation import ALPHA
from sidelight.results.illustration import Located
from sidelight.results.summaries import attributed, by_name, count, summarise
from sidelight.workflows.diff.discovery import Discovery

_COMMON_PATTERNS = 6


def list_patterns(
    dataset: Dataset, discovery: Discovery, common_order: Order, seed: int, runtime: Runtime
) -> list[Located]:
    """Flawed files, the leading findings, those folded under them, and the common patterns."""
    tested = bool(discovery.testable.any())
    leaders = [finding for finding in discovery.findings if finding.parent is None]
    if not tested:
        # With a unit or two a group, nearly everything separates them: show each group in turn.
        late = np.array([not f.detection.local or f.sign < 0 for f in leaders], bool)
        owners = np.array([finding.group for finding in leaders], int)
        leaders = [leaders[i] for i in np.lexsort((turns(combine(owners, late)), late))]
    flaws, findings = discovery.flaws, [*leaders, *(f for f in discovery.findings if f.parent)]
    balls = _common(discovery, common_order, seed, runtime)
    seen = relocate([f.detection for f in findings], discovery.searched, dataset, runtime, balls)
    findings, detections = [*flaws, *findings], [*(f.detection for f in flaws), *seen]
    common, trend = detections[len(findings) :], "persistent" if dataset.grouping.ordered else None
    summaries = [
        _unique(dataset, discovery, finding, detection, tested or finding in flaws)
        for finding, detection in zip(findings, detections, strict=False)
    ]
    summaries += [replace(summarise(dataset, detection), trend=trend) for detection in common]

    numbers: Counter[str] = Counter()
    for index, summary in enumerate(summaries):
        numbers[prefix := summary.group or "common"] += 1
        summaries[index] = replace(summary, id=f"{prefix}-{numbers[prefix]}")
    ids = {finding: summary.id for finding, summary in zip(findings, summaries, strict=False)}
    return [
        Located(replace(summary, parent=ids[f.parent] if f.parent else None), one, f.average)
        for f, summary, one in zip(findings, summaries, detections, strict=False)
    ] + list(map(Located, summaries[len(findings) :], common))


def overall(discovery: Discovery) -> Overall | None:
    """How well the groups' pictures can be told apart; None if they could not be tested."""
    if not discovery.testable.any():
        return None
    leaders = [finding for finding in discovery.findings if finding.parent is None]
    found = held_out_accuracy(discovery.content, leaders, discovery.design, discovery.folds)
    p_value = None if discovery.overall is None else discovery.p_value(discovery.overall)
    gain = found.accuracy - found.chance
    return Overall(
        significant=p_value is not None and p_value <= ALPHA,
        p_value=p_value,
        accuracy=round(found.accuracy, 6),
        interval=(round(found.low, 6), round(found.high, 6)),
        chance=round(found.chance, 6),
        explained=round((found.findings - found.chance) / gain, 6) if gain > 0 else 0.0,
    )


def _unique(
    dataset: Dataset, discovery: Discovery, finding: Finding, detection: Detection, tested: bool
) -> PatternSummary:
    """The summary of a finding, given its `detection` in the whole dataset."""
    names = dataset.names
    summary, shares = summarise(dataset, detection), count(dataset, detection)
    expected = None
    if finding.held_out is not None:
        fresh = detection.present.copy()
        fresh[discovery.places] = finding.held_out
        expected = count(dataset, detection, fresh).values
    elif tested and discovery.outcome:
        expected = expected_shares(finding, shares, discovery.outcome.bar)
    # Hand-made cues cannot tell that a small thing is a mark, but another view of it may.
    views = [one for one in discovery.findings if one.parent is finding and finding.small]
    return replace(
        attributed(dataset, summary, detection, finding.group, finding.sign, expected),
        significant=tested,
        p_value=discovery.p_value(finding.statistic) if tested else None,
        expected=by_name(names, expected) if tested and expected is not None else None,
        nature="overlay" if any(one.overlaid for one in (finding, *views)) else summary.nature,
    )


def _common(discovery: Discovery, order: Order, seed: int, runtime: Runtime) -> list[Ball]:
    """Clusters of the regions that no finding took, in the first cue of regions."""
    dataset = discovery.searched
    view = next((one for one in dataset.views.searched() if one.scale == "region"), None)
    if view is None:
        return []
    taken = np.zeros(view.areas.shape, bool)
    regions = [f.detection for f in discovery.findings if f.detection.view.scale == "region"]
    locate([detection.detector for detection in regions], dataset, runtime, taken)
    common = common_patterns(
        view.vectors,
        dataset.groups,
        ~taken,
        view.areas,
        count=_COMMON_PATTERNS,
        order=order,
        seed=seed,
    )
    pairs = zip(common.centres, common.radii, strict=True)
    return [Ball.around(view.name, centre, 1 / radius) for centre, radius in pairs]
