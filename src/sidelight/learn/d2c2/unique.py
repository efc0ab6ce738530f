"""One group's unique patterns, from its prototypes in every cue (D2C2, section 2.2)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.stats import rankdata

from sidelight.learn.bags import Bags, squared_distances
from sidelight.learn.d2c2.cue_space import CueSpace
from sidelight.learn.d2c2.prototypes import Prototypes
from sidelight.learn.kmeans import kmeans, nearest

_NOMINEES = 5
_CANDIDATES_PER_PATTERN = 8
_MOST_CANDIDATES = 1500
_FALSE_ALARMS = 0.05


@dataclass(frozen=True)
class UniquePattern:
    """A cluster of one group's regions, with the prototypes of the cue that tells it best.

    Attributes
    ----------
    group : the index of its group in ``D2C2.groups_``.
    points, weights : (prototypes, features), in the cue's own units.
    radius : the `distances` within which at most 5% of the other groups' bags have a region.
    auc : how well a bag's least distance tells the group from the others. Like the radius it is
        measured on the bags that the pattern was fitted to, and so is no evidence against chance.
    members : (regions, 2), the bag and the place in it of each clustered region.
    regions : (regions, all features), their vectors in the fitted `CueSpace`.
    """

    group: int
    cue: str
    points: np.ndarray
    weights: np.ndarray
    radius: float
    auc: float
    members: np.ndarray
    regions: np.ndarray

    def distances(self, regions: np.ndarray) -> np.ndarray:
        """The weighted distance, not squared, from (..., features) to the closest prototype."""
        flat = regions.reshape(-1, regions.shape[-1])
        least = squared_distances(flat, self.points, self.weights).min(axis=1)
        return np.sqrt(least).reshape(regions.shape[:-1])


def unique_patterns(
    group: int,
    prototypes: dict[str, Prototypes],
    space: CueSpace,
    bags: Bags,
    indices: np.ndarray,
    positive: np.ndarray,
    count: int,
    shares: np.ndarray | None,
    rng: np.random.Generator,
) -> list[UniquePattern]:
    """Cluster the regions closest to the prototypes into at most ``count`` patterns, best first.

    ``bags`` and ``prototypes`` are in ``space``; ``indices`` are the bags' places in the user's
    data and ``positive`` marks the group's. Without ``shares``, a cue weighs as much as its best
    prototype's AUC exceeds one half.
    """
    cues = np.repeat([*prototypes], [len(found.points) for found in prototypes.values()])
    points = [point for found in prototypes.values() for point in found.points]
    weights = [weight for found in prototypes.values() for weight in found.weights]
    columns = space.columns
    distances = np.hstack(
        [
            squared_distances(bags.regions[:, columns[cue]], found.points, found.weights)
            for cue, found in prototypes.items()
        ]
    )
    least = bags.minimum(distances)
    aucs = _auc(least, positive)
    if shares is None:
        shares = np.array([max(aucs[cues == cue].max() - 0.5, 1e-3) for cue in prototypes])
    shares = shares / shares.sum()

    # Each prototype, the most telling first, nominates its closest region in a few bags.
    nominators = np.argsort(-aucs, kind="stable")[: _MOST_CANDIDATES // _NOMINEES]
    each = max(_NOMINEES, -(-count * _CANDIDATES_PER_PATTERN // len(nominators)))
    own = np.flatnonzero(positive)
    nominees = np.array(
        [
            [
                bags.offsets[bag] + distances[slice(*bags.offsets[bag : bag + 2]), index].argmin()
                for bag in own[np.argsort(least[own, index], kind="stable")[:each]]
            ]
            for index in nominators
        ]
    )
    candidates = np.unique(nominees)
    vectors = bags.regions[candidates]
    labels = spectral_clusters(space.similarity(vectors, vectors, shares), count, rng)
    ballots = labels[np.searchsorted(candidates, nominees)]
    votes = (ballots[:, :, None] == np.arange(labels.max() + 1)).sum(axis=1)

    patterns = []
    for label in np.unique(labels):
        backers = nominators[votes.argmax(axis=1) == label]
        if not len(backers):
            backers = nominators[[votes[:, label].argmax()]]
        cue = str(cues[backers[0]])
        backers = backers[cues[backers] == cue]
        # Further prototypes are kept only as long as they help to tell the group.
        running = np.minimum.accumulate(least[:, backers], axis=1)
        running_aucs = _auc(running, positive)
        best = running_aucs.argmax()
        backers = backers[: best + 1]
        rows = candidates[labels == label]
        owners = np.searchsorted(bags.offsets, rows, side="right") - 1
        scales = space.scales[columns[cue]]
        patterns.append(
            UniquePattern(
                group=group,
                cue=cue,
                points=np.array([points[i] for i in backers]) / np.where(scales > 0, scales, 1),
                weights=np.array([weights[i] for i in backers]) * scales,
                radius=float(np.sqrt(np.quantile(running[~positive, best], _FALSE_ALARMS))),
                auc=float(running_aucs[best]),
                members=np.column_stack([indices[owners], rows - bags.offsets[owners]]),
                regions=bags.regions[rows],
            )
        )
    return sorted(patterns, key=lambda pattern: -pattern.auc)


def spectral_clusters(similarity: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Label the rows of a positive, symmetric matrix by the method of Ng, Jordan and Weiss."""
    size = len(similarity)
    if count >= size:
        return np.arange(size)
    root_degrees = np.sqrt(similarity.sum(axis=1))
    normalised = similarity / np.outer(root_degrees, root_degrees)
    embedding = eigh(normalised, subset_by_index=(size - count, size - 1))[1]
    embedding /= np.maximum(np.linalg.norm(embedding, axis=1, keepdims=True), 1e-12)
    return nearest(embedding, kmeans(embedding, count, rng))[0]


def _auc(distances: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """For each column, the chance that a positive bag is closer than a negative one."""
    ranks = rankdata(-distances, axis=0)
    return (ranks[positive].mean(axis=0) - (positive.sum() + 1) / 2) / np.count_nonzero(~positive)
