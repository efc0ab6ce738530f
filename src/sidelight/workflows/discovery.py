"""From features and side information to tested unique patterns: propose, test, select, size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidelight.learn.codes import combine, representatives
from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.detector import Detector
from sidelight.learn.scan.permutation import evidence, scan
from sidelight.learn.scan.prevalence import Optimism
from sidelight.learn.scan.selection import distinct, passing
from sidelight.runtime import Runtime
from sidelight.workflows.proposals import Arrays, boxes_of, mapper_of, propose, propose_by_d2c2
from sidelight.workflows.study import Units

METHODS = ("scan", "d2c2")


@dataclass(frozen=True)
class Found:
    """A unique pattern.

    Attributes
    ----------
    group : the group that has more of it than the rest or, if `effect` is negative, less.
    p_value : None if it was not tested.
    effect : that difference in prevalence, like compared with like, less the optimism.
    optimism : by how much selection has raised its prevalence in the group, and in the rest.
    """

    detector: Detector
    group: int
    p_value: float | None
    effect: float
    optimism: tuple[float, float]


@dataclass(frozen=True)
class Discovery:
    """What the search found.

    Attributes
    ----------
    testable : (groups,) whether each was tested. If none was, the patterns are descriptive.
    counted : (n,) the images on which prevalence may be measured.
    floors : (groups,) about the fewest units that must have a pattern, which no other group has,
        for it to pass; 0 where not even all would do.
    """

    found: list[Found]
    testable: np.ndarray
    counted: np.ndarray
    floors: np.ndarray


def discover(
    arrays: Arrays,
    sources: Sequence[str],
    groups: np.ndarray,
    controls: np.ndarray,
    units: Units,
    method: str,
    seed: int,
    runtime: Runtime,
) -> Discovery:
    """Find the unique patterns of n images. `groups` and `controls` are (n,) codes from 0."""
    rng, count = np.random.default_rng(seed), groups.max() + 1
    rows = representatives(combine(units.bursts, groups, controls), rng)
    counted = np.ones(len(groups), bool)
    if method == "d2c2":
        counted = _half(units.units, groups, rng)
    held_out = np.where(counted, groups, -1)
    design = Design.plan(held_out[rows], units.units[rows], controls[rows], count)
    tested, codes = bool(design.testable.any()), units.units
    if not tested:
        rows, codes = representatives(combine(units.copies, groups), rng), np.arange(len(groups))
        counted = np.ones(len(groups), bool)
        design = Design.descriptive(groups[rows], count)

    if method == "d2c2":
        fitted = ~counted[rows] if tested else counted[rows]
        families = propose_by_d2c2(arrays, sources, rows, groups[rows], fitted, seed, runtime)
    else:
        families = propose(arrays, sources, rows, codes, seed, runtime)
    found, floors = judge(families, design, arrays, rows, rng, runtime, tested=tested)
    return Discovery(found, design.testable & tested, counted, floors)


def judge(
    families: Sequence[Candidates],
    design: Design,
    arrays: Arrays,
    rows: np.ndarray,
    rng: np.random.Generator,
    runtime: Runtime,
    *,
    tested: bool = True,
) -> tuple[list[Found], np.ndarray]:
    """Test candidates among the images `rows`; return the distinct survivors, and the floors."""
    runtime.progress("Testing against chance", 0, 1)
    outcome = scan(families, design, rng, mapper_of(runtime))
    bar = outcome.bar if tested else 0.0
    choices = passing(families, outcome, bar)
    names = {c.candidates.source: boxes_of(c.candidates.source) for c in choices}
    stacks = {name: np.asarray(arrays[name])[rows] for name in set(names.values())}
    chosen = distinct(choices, design.observed, {s: stacks[name] for s, name in names.items()})

    found = []
    bootstrap = Optimism(design, bar, rng)
    for choice in chosen:
        here, elsewhere = optimism = bootstrap.of(choice, choices) if tested else (0.0, 0.0)
        found.append(
            Found(
                choice.candidates.detector(choice.ranking, choice.length),
                choice.group,
                float(outcome.p_values(np.array(choice.statistic))) if tested else None,
                bootstrap.effect(choice) - (here - elsewhere),
                optimism,
            )
        )
    runtime.progress("Testing against chance", 1, 1)
    return found, _floors(np.bincount(design.groups, minlength=len(design.testable)), bar)


def _half(units: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mask the images of every other unit, going through the groups in turn."""
    heads = representatives(units, rng)
    heads = heads[np.argsort(groups[heads], kind="stable")]
    return np.isin(units, units[heads[::2]])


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
