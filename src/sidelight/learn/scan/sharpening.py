"""Turn a broad pattern towards what separates its group, on images set aside for that.

The scan's points never see the groups, which is what makes its test cheap, but it leaves a broad
pattern such as snow mixed with whatever it tends to lie on.
"""

from dataclasses import replace

import numpy as np

from sidelight.learn.scan.detector import Detector, Source

_ROUNDS = 4
_GROWTH = 1.6
_ANCHOR = 0.2
"""The pull of the first point, which keeps the pattern one thing that a person can name."""


def sharpen(
    detector: Detector, source: Source, rows: np.ndarray, own: np.ndarray, controls: np.ndarray
) -> Detector:
    """Alternate between picking each image's best region and a Fisher discriminant on those.

    As in Diverse Density, only some of the group's images need have the pattern: somewhat more
    than the detector finds. Its space must be a unit one, where a point is a direction.

    Parameters
    ----------
    rows : (m,) the images to learn from, in rising order.
    own : (m,) mask of the group's images.
    controls : (m,) codes. Each level's mean is taken off, so that the control is not learnt.
    """
    regions = detector.space.embed(source.vectors[rows])
    handicaps = detector.space.handicap(source.areas[rows])
    point = detector.point
    found = (regions @ point - handicaps).max(axis=1) + (1 - point @ point) / 2 > detector.threshold
    wanted = max(2, int(_GROWTH * np.count_nonzero(found & own)))
    for _ in range(_ROUNDS):
        scores = regions @ point - handicaps
        best = regions[np.arange(len(regions)), scores.argmax(axis=1)]
        for level in np.unique(controls):
            best[controls == level] -= best[controls == level].mean(axis=0)
        positive = best[own][np.argsort(-scores[own].max(axis=1), kind="stable")[:wanted]]
        sides = positive, best[~own]
        centred = np.vstack([side - side.mean(axis=0) for side in sides])
        scatter = centred.T @ centred
        scatter += (np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
        direction = np.linalg.solve(scatter, sides[0].mean(axis=0) - sides[1].mean(axis=0))
        point = _unit(_unit(direction) + _ANCHOR * _unit(detector.point))
    return replace(detector, point=point)


def _unit(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) + 1e-12)).astype(np.float32)
