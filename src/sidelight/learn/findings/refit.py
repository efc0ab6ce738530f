"""Move a finding's point so that it holds the whole thing, and not only the part that passed."""

from dataclasses import replace

import numpy as np

from sidelight.learn.bags import sample_evenly
from sidelight.learn.codes import averager, combine
from sidelight.learn.findings.cuts import best_cut
from sidelight.learn.findings.finding import Finding
from sidelight.learn.scan.detectors import Prototype, detect

_IMAGES = 1000
"""Enough to fit a point in a few hundred dimensions; it bounds the memory."""

_ROUNDS = 3
"""The regions that are picked hardly change after this many."""

_GROWTH = 1.6
"""A list misses some images that have the thing, so a longer one is learnt from."""


class Refit:
    """Two ways to refit a finding whose detector is a `Prototype`, on one sample of its images."""

    def __init__(self, finding: Finding, rng: np.random.Generator) -> None:
        detector, view = finding.detection.detector, finding.detection.view
        assert isinstance(detector, Prototype)
        (rich, poor), present = finding.sides, finding.detection.present
        self.finding, self.detector, self.view = finding, detector, view
        kinds = np.select([(rich | poor) & present, rich, poor], [0, 1, 2], -1)
        self.rows = sample_evenly(kinds, _IMAGES, rng)
        self.regions = view.embedded(detector.space, self.rows)
        self.offsets = detector.space.handicap(view.areas[self.rows])
        self.offsets += np.einsum("mrd,mrd->mr", self.regions, self.regions) / 2

    def centred(self) -> Finding:
        """The finding with its point at the mean of its members' regions, in whichever group.

        The scan's point is the mean of a few images, so it knows one look of the thing. Each
        member is scored without its own share in the mean, so that a wrong one can drop out.
        """
        first, point = self.finding, self.detector.point
        members, among = first.detection.present[self.rows], np.zeros(len(first.sides[0]), bool)
        among[self.rows], scores = True, np.zeros(len(among))
        for _ in range(_ROUNDS):
            own = self._best(point)[1][members]
            point = own.mean(axis=0)
            scores[self.rows] = self._best(point)[0]
            scores[self.rows[members]] -= ((own - point) ** 2).sum(axis=1) / max(len(own) - 1, 1)
            threshold, _ = best_cut(scores, first.design, first.group, first.sign, among)
            members = scores[self.rows] > threshold
            if members.sum() < 2:
                return first
        (detection,) = detect([replace(self.detector, point=point)], self.view)
        return first.recut(detection)

    def discriminant(self, folds: np.ndarray) -> Finding:
        """The finding turned towards what separates its group, as judged on held-out units.

        A point that never saw the groups leaves a broad pattern, such as snow, mixed with whatever
        it tends to lie on. A discriminant is fitted without each of the (n,) `folds`, and scores
        that fold. Those scores give the threshold and the merit. The new point is their mean.
        """
        first, folded = self.finding, folds[self.rows]
        rich, poor = (side[self.rows] for side in first.sides)
        members = rich & first.detection.present[self.rows]
        taught = [folded != fold for fold in range(folds.max() + 1)]
        enough = all(min(members[seen].sum(), poor[seen].sum()) > 1 for seen in taught)
        if not (enough and self.detector.space.unit and first.detection.local):
            return first
        points = [self._fisher(seen, rich[seen], members[seen].sum()) for seen in taught]
        fitted = detect([replace(self.detector, point=point) for point in points], self.view)
        held_out = np.choose(folds, [detection.scores for detection in fitted])
        threshold, merit = best_cut(held_out, first.design, first.group, first.sign)
        if merit <= first.merit:
            return first
        point = _unit(np.sum(points, axis=0))
        (detection,) = detect([replace(self.detector, point=point, threshold=threshold)], self.view)
        # It scores the images that taught it too well, so it may list no more than passed unseen.
        ranked, count = np.sort(detection.scores)[::-1], np.count_nonzero(held_out > threshold)
        detection = detection.cut_at(max(threshold, float(ranked[count - 1 : count + 1].mean())))
        return replace(first, detection=detection, merit=merit, held_out=held_out > threshold)

    def _fisher(self, seen: np.ndarray, rich: np.ndarray, members: int) -> np.ndarray:
        """Alternate between picking each image's best region and Fisher's discriminant on those.

        As in Diverse Density, only some images of the rich side need have the pattern. Each
        stratum's mean is taken off, so that the control is not learnt.
        """
        design, point = self.finding.design, self.detector.point
        strata = combine(design.strata[design.cells[self.rows[seen]]])
        means = averager(strata)
        for _ in range(_ROUNDS):
            scores, best = (part[seen] for part in self._best(point))
            best -= (means @ best)[strata]
            order = np.argsort(-scores[rich], kind="stable")
            sides = best[rich][order[: int(_GROWTH * members)]], best[~rich]
            centred = np.vstack([side - side.mean(axis=0) for side in sides])
            scatter = centred.T @ centred
            scatter += (np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
            point = _unit(np.linalg.solve(scatter, sides[0].mean(axis=0) - sides[1].mean(axis=0)))
        return point

    def _best(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score, but for a constant, and the vector of each sampled image's closest region."""
        flat = self.regions.reshape(-1, len(point))
        scores = (flat @ point).reshape(self.offsets.shape) - self.offsets
        return scores.max(axis=1), self.regions[np.arange(len(scores)), scores.argmax(axis=1)]


def _unit(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) + 1e-12)).astype(np.float32)
