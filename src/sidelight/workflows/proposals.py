"""Candidate patterns from every cue, by the scan or by the D2C2 paper's method."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sidelight.learn.scan.candidates import Candidates, modes, single_ranking, tail
from sidelight.learn.scan.detector import Detector, ball, detect
from sidelight.learn.scan.neighbourhoods import Effort, Mapper, search
from sidelight.runtime import Runtime
from sidelight.vision.cues import Cue, get_cue
from sidelight.workflows.parallel import parallel_map

Arrays = Mapping[str, Any]
"""The stacked arrays of the images' records, by name."""

SPOTS = "spots"

_EFFORTS = {
    SPOTS: Effort(seeds=1600, dimensions=256, damping=0.05, unit=True, penalty=0.0, scale="spot"),
    "cue.deep": Effort(seeds=768, dimensions=128, damping=2.0, unit=True, penalty=1.5),
}
_OTHER_EFFORT = Effort(seeds=256, dimensions=64, damping=1.0, unit=False, penalty=3.0)
_MEASURE_PENALTY = 2.5
_EXACT_COLUMNS = {"cue.resolution": 2, "cue.aspect": 1}
_D2C2_PATTERNS = 10


def cue_of(source: str) -> Cue:
    return get_cue("deep" if source == SPOTS else source.removeprefix("cue."))


def boxes_of(source: str) -> str:
    """The name of the array that holds the boxes of a source's regions."""
    return "spot_boxes" if source == SPOTS else "boxes"


def sources_of(cues: Sequence[str], spots: bool) -> list[str]:
    return [SPOTS] * (spots and "deep" in cues) + [f"cue.{name}" for name in cues]


def mapper_of(runtime: Runtime) -> Mapper:
    return partial(parallel_map, runtime=runtime)


def propose(
    arrays: Arrays,
    sources: Sequence[str],
    rows: np.ndarray,
    units: np.ndarray,
    seed: int,
    runtime: Runtime,
) -> list[Candidates]:
    """The scan's candidates among the images `rows`, which are in random order.

    No group is looked at, so the same candidates can be tested against any side information.
    """
    scenes = _scenes(arrays, rows)
    families: list[Candidates] = []
    for done, source in enumerate(sources):
        runtime.progress("Searching", done, len(sources))
        if cue_of(source).scope == "image":
            families += _measured(source, np.asarray(arrays[source])[rows, 0])
        else:
            effort = _EFFORTS.get(source, _OTHER_EFFORT)
            rng = np.random.default_rng([seed, *source.encode()])
            families += search(
                source,
                arrays[source],
                rows,
                units[rows],
                scenes,
                effort,
                rng,
                mapper_of(runtime),
                runtime.device,
            )
    runtime.progress("Searching", len(sources), len(sources))
    return families


def propose_by_d2c2(
    arrays: Arrays,
    sources: Sequence[str],
    rows: np.ndarray,
    groups: np.ndarray,
    fitted: np.ndarray,
    seed: int,
    runtime: Runtime,
) -> list[Candidates]:
    """D2C2's unique patterns, learnt from the groups of the `fitted` rows and ranking the others.

    `groups` and the mask `fitted` go with `rows`. If every row is fitted, all of them are ranked.
    """
    from sidelight.learn.d2c2 import D2C2

    runtime.progress("Fitting D2C2", 0, 1)
    order = np.argsort(rows[fitted])
    bags = {s: arrays[s][rows[fitted][order]] for s in sources if s != SPOTS}
    bags = {s: vectors for s, vectors in bags.items() if cue_of(s).scope == "region"}
    model = D2C2(n_unique=_D2C2_PATTERNS, n_common=0, n_jobs=runtime.threads, random_state=seed)
    model.fit(bags, groups=groups[fitted][order])
    runtime.progress("Fitting D2C2", 1, 1)
    detectors = [
        ball(pattern.cue, pattern.points[0], pattern.weights[0] / (pattern.radius or 1))
        for pattern in model.unique_patterns_
    ]
    return rank_by(detectors, arrays, rows, fitted if fitted.all() else ~fitted)


def rank_by(
    detectors: Sequence[Detector], arrays: Arrays, rows: np.ndarray, among: np.ndarray
) -> list[Candidates]:
    """For each region detector in turn, its ranking of the `rows` in the mask `among`."""
    families = {}
    for source in {detector.source for detector in detectors}:
        some = [detector for detector in detectors if detector.source == source]
        seen = detect(some, arrays[source])
        for detector, scores, regions in zip(some, seen.scores, seen.regions, strict=True):
            families[detector] = single_ranking(
                detector, scores[rows], regions[rows], np.flatnonzero(among), 0.0
            )
    return [families[detector] for detector in detectors]


def _measured(source: str, values: np.ndarray) -> Iterator[Candidates]:
    """Candidates from a whole-image cue's (n, d) measures."""
    measures = cue_of(source).measures
    for column, (low, high, resolution) in enumerate(measures):
        most = 0.6 if low and high else 1.0  # most of the images are the other tail's mirror
        for sign in [-1] * bool(low) + [1] * bool(high):
            yield tail(source, values, column, sign, resolution, most, _MEASURE_PENALTY)
    if exact := _EXACT_COLUMNS.get(source):
        resolutions = np.array([measure.resolution for measure in measures])
        resolutions[exact:] = np.inf
        yield from modes(source, values, resolutions, _MEASURE_PENALTY + 1)


def _scenes(arrays: Arrays, rows: np.ndarray) -> np.ndarray | None:
    """What each whole image shows, as a centred unit vector."""
    if "embedding" not in arrays:
        return None
    scenes = np.asarray(arrays["embedding"])[rows].astype(np.float32)
    scenes -= scenes.mean(axis=0)
    return scenes / (np.linalg.norm(scenes, axis=1, keepdims=True) + 1e-12)
