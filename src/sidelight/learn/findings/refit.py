"""Turn a broad pattern towards what separates its group.

The scan's points never see the groups, which is what makes its test cheap, but it leaves a broad
pattern such as snow mixed with whatever it tends to lie on.
"""

from dataclasses import replace

import numpy as np

from sidelight.learn.bags import sample_evenly
from sidelight.learn.codes import averager, combine
from sidelight.learn.findings.cuts import best_cut
from sidelight.learn.findings.finding import Finding
from sidelight.learn.scan.detectors import Prototype, detect

_IMAGES = 1000
"""Enough to fit a direction in a few hundred dimensions; it bounds the memory."""

_ROUNDS = 3
"""The regions that are picked hardly change after this many."""

_GROWTH = 1.6
"""The first list misses some images that have the thing, so a longer one is learnt from."""


def refit(finding: Finding, folds: np.ndarray, rng: np.random.Generator) -> Finding:
    """The finding with a discriminant for its point, if that does better on held-out units.

    A discriminant is fitted without each of the (n,) `folds`, and scores that fold. Those scores
    set the threshold and are compared with the first point's. The new point is their mean.
    """
    detector, view, design = finding.detection.detector, finding.detection.view, finding.design
    if not (isinstance(detector, Prototype) and detector.space.unit):
        return finding
    rich, poor = finding.sides
    kinds = np.select([rich & finding.detection.present, rich, poor], [0, 1, 2], -1)
    rows = sample_evenly(kinds, _IMAGES, rng)
    regions = detector.space.embed(view.vectors[rows])
    handicaps = detector.space.handicap(view.areas[rows])
    strata = design.strata[design.cells[rows]]
    points = []
    for fold in range(folds.max() + 1):
        seen = folds[rows] != fold
        if min(np.bincount(kinds[rows[seen]], minlength=3)[::2]) < 2:
            return finding
        points.append(
            _discriminant(
                detector.point,
                regions[seen],
                handicaps[seen],
                kinds[rows[seen]],
                combine(strata[seen]),
            )
        )

    points.append(_unit(np.sum(points, axis=0)))
    *fitted, final = detect([replace(detector, point=point) for point in points], view)
    held_out = np.choose(folds, [detection.scores for detection in fitted])
    threshold, merit = best_cut(held_out, design, finding.group, finding.sign)
    if merit <= finding.merit:
        return finding
    (final,) = detect([replace(final.detector, threshold=threshold)], view)
    return replace(finding, detection=final, merit=merit, held_out=held_out > threshold)


def _discriminant(
    start: np.ndarray,
    regions: np.ndarray,
    handicaps: np.ndarray,
    kinds: np.ndarray,
    strata: np.ndarray,
) -> np.ndarray:
    """Alternate between picking each image's best region and Fisher's discriminant on those.

    As in Diverse Density, only some images of the rich side need have the pattern.

    Parameters
    ----------
    regions, handicaps : (m, R, d) unit vectors, and (m, R) what to take off their scores.
    kinds : (m,) 0 for a member, 1 for the rest of the rich side, and 2 for the other side.
    strata : (m,) codes. Each one's mean is taken off, so that the control is not learnt.
    """
    point, rich, means = start, kinds < 2, averager(strata)
    wanted = int(_GROWTH * np.count_nonzero(kinds == 0))
    for _ in range(_ROUNDS):
        scores = (regions.reshape(-1, len(point)) @ point).reshape(handicaps.shape) - handicaps
        best = regions[np.arange(len(regions)), scores.argmax(axis=1)]
        best -= (means @ best)[strata]
        sides = (
            best[rich][np.argsort(-scores[rich].max(axis=1), kind="stable")[:wanted]],
            best[~rich],
        )
        centred = np.vstack([side - side.mean(axis=0) for side in sides])
        scatter = centred.T @ centred
        scatter += (np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
        point = _unit(np.linalg.solve(scatter, sides[0].mean(axis=0) - sides[1].mean(axis=0)))
    return point


def _unit(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) + 1e-12)).astype(np.float32)
