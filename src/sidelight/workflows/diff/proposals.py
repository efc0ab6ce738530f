"""Candidate patterns from every cue, by the scan or by the D2C2 paper's method."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sidelight import __version__
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Mapper, Runtime
from sidelight.features.dataset import Dataset
from sidelight.features.locating import locate
from sidelight.features.views import DEEP, SCENES, SPOTS, Views, cue_of
from sidelight.learn.scan.candidates import Candidates, modes, single_ranking, tail
from sidelight.learn.scan.detectors import Ball
from sidelight.learn.scan.neighbourhoods import Effort, search
from sidelight.learn.scan.view import View
from sidelight.store.cache import Cache
from sidelight.vision.editing import EDITS

_EFFORTS = {
    SPOTS: Effort(seeds=1600, dimensions=256, damping=0.05, unit=True, penalty=0.0),
    SCENES: Effort(seeds=512, dimensions=192, damping=10.0, unit=True, penalty=1.5),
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
    embeddings, searched = views.embeddings(rows), views.searched()
    families: list[Candidates] = []
    memo = partial(_remembered, Cache(runtime.cache))
    for done, view in enumerate(searched):
        runtime.progress("Searching", done, len(searched))
        if view.scale in ("measure", "annotation"):
            families += _measured(view, rows)
            continue
        effort = _EFFORTS.get(view.name, _OTHER_EFFORT)
        if view.name == DEEP and views.deep:
            effort = replace(effort, smallest=_SMALLEST_DEEP)
        rng, mapper = np.random.default_rng([seed, *view.name.encode()]), mapper_of(runtime)
        # A subject's images are related by nature, so only the other views favour unrelated ones.
        unrelated = None if view.name == SCENES else embeddings
        families += search(
            view, rows, units[rows], unrelated, effort, rng, mapper, runtime.device, memo
        )
    runtime.progress("Searching", len(searched), len(searched))
    return families


def propose_by_d2c2(
    dataset: Dataset, rows: np.ndarray, fitted: np.ndarray, seed: int, runtime: Runtime
) -> list[Candidates]:
    """D2C2's unique patterns, learnt from the groups of the `fitted` rows and ranking the others.

    The mask `fitted` goes with `rows`. If every row is fitted, all of them are ranked.
    """
    from sidelight.learn.d2c2.estimator import D2C2

    runtime.progress("Fitting D2C2", 0, 1)
    taught = np.sort(rows[fitted])
    bags = {v.name: v.vectors[taught] for v in dataset.views.searched() if v.scale == "region"}
    model = D2C2(n_unique=_D2C2_PATTERNS, n_common=0, n_jobs=runtime.threads, random_state=seed)
    model.fit(bags, groups=dataset.groups[taught])
    runtime.progress("Fitting D2C2", 1, 1)
    balls = [
        Ball.around(pattern.cue, pattern.points[0], pattern.weights[0] / (pattern.radius or 1))
        for pattern in model.unique_patterns_
    ]
    among = None if fitted.all() else ~fitted
    return [single_ranking(one, rows, 0.0, among) for one in locate(balls, dataset, runtime)]


def _measured(view: View, rows: np.ndarray) -> Iterator[Candidates]:
    """Candidates from a whole-image cue's measures."""
    cue = cue_of(view.name)
    measures, made = cue.measures, EDITS[cue.name].direction if cue.name in EDITS else 0
    for column, (low, high, resolution, _) in enumerate(measures):
        for sign in [-1] * bool(low) + [1] * bool(high):
            found = tail(view, rows, column, sign, resolution, _MEASURE_PENALTY)
            # A tail that holds most of the images is the other's mirror. Where each holds about
            # half, the fact is the one that an edit can make: "blurred", not "sharp".
            if low and high:
                found.cuts[found.cuts > (0.4 if sign == -made else 0.6) * len(rows)] = 0
            yield found
    if exact := _EXACT_COLUMNS.get(view.name):
        resolutions = np.array([measure.resolution for measure in measures])
        resolutions[exact:] = np.inf
        yield from modes(view, rows, resolutions, _MEASURE_PENALTY + 1)


def _remembered(
    cache: Cache, inputs: Sequence[np.ndarray], compute: Callable[[], np.ndarray]
) -> np.ndarray:
    return cache.remember(f"points {__version__}", inputs, lambda: {"points": compute()})["points"]
