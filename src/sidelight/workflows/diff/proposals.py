"""Candidate patterns from every cue, by the scan or by the D2C2 paper's method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Mapper, Runtime
from sidelight.features.views import DEEP, SPOTS, Views, cue_of
from sidelight.learn.scan.candidates import Candidates, modes, single_ranking, tail
from sidelight.learn.scan.detector import Detector, Source, ball, detect
from sidelight.learn.scan.neighbourhoods import Effort, search

_EFFORTS = {
    SPOTS: Effort(seeds=1600, dimensions=256, damping=0.05, unit=True, penalty=0.0),
    DEEP: Effort(seeds=768, dimensions=128, damping=2.0, unit=True, penalty=2.0),
}
_OTHER_EFFORT = Effort(seeds=448, dimensions=96, damping=1.0, unit=False, penalty=3.5)
_SMALLEST_DEEP = 0.015
"""Spots look after small things; a deep region below this size only echoes its surroundings."""

_MEASURE_PENALTY = 3.0
_EXACT_COLUMNS = {"cue.resolution": 2, "cue.aspect": 1}
_D2C2_PATTERNS = 10


def mapper_of(runtime: Runtime) -> Mapper:
    return partial(parallel_map, runtime=runtime)


def propose(
    views: Views,
    rows: np.ndarray,
    units: np.ndarray,
    seed: int,
    runtime: Runtime,
) -> list[Candidates]:
    """The scan's candidates among the images `rows`, which are in random order.

    No group is looked at, so the same candidates can be tested against any side information.
    """
    scenes, sources = views.scenes(rows), views.searched()
    families: list[Candidates] = []
    for done, source in enumerate(sources):
        runtime.progress("Searching", done, len(sources))
        if source.scale == "image":
            families += _measured(source, rows)
            continue
        effort = _EFFORTS.get(source.name, _OTHER_EFFORT)
        if source.name == DEEP and views.spots:
            effort = replace(effort, smallest=_SMALLEST_DEEP)
        rng, mapper = np.random.default_rng([seed, *source.name.encode()]), mapper_of(runtime)
        families += search(source, rows, units[rows], scenes, effort, rng, mapper, runtime.device)
    runtime.progress("Searching", len(sources), len(sources))
    return families


def propose_by_d2c2(
    views: Views,
    rows: np.ndarray,
    groups: np.ndarray,
    fitted: np.ndarray,
    seed: int,
    runtime: Runtime,
) -> list[Candidates]:
    """D2C2's unique patterns, learnt from the groups of the `fitted` rows and ranking the others.

    `groups` and the mask `fitted` go with `rows`. If every row is fitted, all of them are ranked.
    """
    from sidelight.learn.d2c2.estimator import D2C2

    runtime.progress("Fitting D2C2", 0, 1)
    order = np.argsort(rows[fitted])
    bags = {s.name: s.vectors[rows[fitted][order]] for s in views.searched() if s.scale == "region"}
    model = D2C2(n_unique=_D2C2_PATTERNS, n_common=0, n_jobs=runtime.threads, random_state=seed)
    model.fit(bags, groups=groups[fitted][order])
    runtime.progress("Fitting D2C2", 1, 1)
    detectors = [
        ball(pattern.cue, pattern.points[0], pattern.weights[0] / (pattern.radius or 1))
        for pattern in model.unique_patterns_
    ]
    return rank_by(detectors, views, rows, fitted if fitted.all() else ~fitted)


def rank_by(
    detectors: Sequence[Detector], views: Views, rows: np.ndarray, among: np.ndarray
) -> list[Candidates]:
    """For each region detector in turn, its ranking of the `rows` in the mask `among`."""
    families = {}
    for source in {detector.source for detector in detectors}:
        some = [detector for detector in detectors if detector.source == source]
        seen = detect(some, views.source(source))
        for detector, scores, regions in zip(some, seen.scores, seen.regions, strict=True):
            families[detector] = single_ranking(
                detector, scores[rows], regions[rows], np.flatnonzero(among), 0.0
            )
    return [families[detector] for detector in detectors]


def _measured(source: Source, rows: np.ndarray) -> Iterator[Candidates]:
    """Candidates from a whole-image cue's measures."""
    measures, values = cue_of(source.name).measures, np.asarray(source.vectors)[rows, 0]
    for column, (low, high, resolution) in enumerate(measures):
        most = 0.6 if low and high else 1.0  # most of the images are the other tail's mirror
        for sign in [-1] * bool(low) + [1] * bool(high):
            yield tail(source.name, values, column, sign, resolution, most, _MEASURE_PENALTY)
    if exact := _EXACT_COLUMNS.get(source.name):
        resolutions = np.array([measure.resolution for measure in measures])
        resolutions[exact:] = np.inf
        yield from modes(source, rows, resolutions, _MEASURE_PENALTY + 1)
