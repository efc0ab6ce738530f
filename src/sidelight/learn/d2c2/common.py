"""Common patterns: clusters of the regions that no unique pattern took (D2C2, section 2.3).

The paper stops at k-means. Its clusters say nothing about the groups, so here each one becomes a
ball, and the balls are ranked by how consistently they occur in every group.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sidelight.learn.bags import BagList, Bags, bag_sizes, sample_evenly, squared_distances
from sidelight.learn.kmeans import kmeans, nearest

Order = Literal["consistency", "kmeans"]

_SAMPLED_REGIONS = 24_000
_CLUSTERED_REGIONS = 8_000
_CANDIDATES = 64
_REGIONS_PER_CANDIDATE = 20
_COHERENCE = 0.6
_EVENNESS = 0.25
_OVERLAP = 0.3


@dataclass(frozen=True)
class CommonPatterns:
    """Balls in a cue's space, best first. A region within a ball's radius belongs to its pattern.

    Attributes
    ----------
    centres : (k, d), in the units of the vectors.
    radii : (k,) Euclidean distances, not squared.
    prevalence : (k, groups), the share of each group's sampled images that has the pattern.
    consistency : (k,) from 0 to 1; see `consistency`.
    """

    centres: np.ndarray
    radii: np.ndarray
    prevalence: np.ndarray
    consistency: np.ndarray

    def take(self, indices: np.ndarray) -> "CommonPatterns":
        return CommonPatterns(*(values[indices] for values in vars(self).values()))


def consistency(prevalence: np.ndarray) -> np.ndarray:
    """Score (k, groups) prevalences: the least of them, times its ratio to the greatest."""
    least, greatest = prevalence.min(axis=1), prevalence.max(axis=1)
    return least * least / np.maximum(greatest, np.finfo(float).tiny)


def common_patterns(
    vectors: BagList,
    groups: np.ndarray,
    free: BagList | None = None,
    areas: BagList | None = None,
    *,
    count: int = 8,
    order: Order = "consistency",
    seed: int | np.random.Generator = 0,
) -> CommonPatterns:
    """Find up to ``count`` kinds of region that the groups share.

    Parameters
    ----------
    vectors : (n, R, d), possibly on disk; only a bounded sample of the images is read.
    groups : (n,) codes from 0; images with a negative code are left out.
    free : (n, R) mask of the regions that belong to no unique pattern; None for all.
    areas : (n, R) sizes of the regions. Larger regions count for more in the clustering.
    order : "consistency" clusters finely, ranks by `consistency`, and drops the clusters that
        repeat a better one or are four times as frequent in one group as in another. "kmeans" is
        the paper: ``count`` clusters, all kept, the largest first.
    """
    rng = np.random.default_rng(seed)
    groups = np.asarray(groups)
    images = sample_evenly(groups, int(_SAMPLED_REGIONS / bag_sizes(vectors).mean()), rng)
    bags = Bags.pack(vectors, images)
    chances = np.ones(len(bags.regions))
    if free is not None:
        chances *= Bags.pack(free, images).regions
    if areas is not None:
        chances *= np.sqrt(Bags.pack(areas, images).regions)
    if count == 0 or not chances.any():
        nothing = np.empty(0)
        return CommonPatterns(bags.regions[:0], nothing, np.empty((0, groups.max() + 1)), nothing)

    # Ordering by exponential draws over the chances is weighted sampling without replacement.
    rows = np.flatnonzero(chances)
    rows = rows[np.argsort(rng.exponential(size=len(rows)) / chances[rows])]
    clustered = bags.regions[rows[: max(_CLUSTERED_REGIONS, count * _REGIONS_PER_CANDIDATE)]]
    clusters = count
    if order == "consistency":
        clusters = max(count, min(max(_CANDIDATES, 2 * count), len(rows) // _REGIONS_PER_CANDIDATE))
    centres = kmeans(clustered, clusters, rng, iterations=12)
    labels, residuals = nearest(clustered, centres)
    # Identical regions must stay inside their own ball despite rounding.
    rounding = 3e-3 * np.linalg.norm(centres - centres.mean(axis=0), axis=1).max()
    rounding += 1e-4 * np.abs(centres).max() + 1e-12
    radii = np.maximum(_radii(labels, np.sqrt(residuals), len(centres)), rounding)

    inside = squared_distances(bags.regions, centres) <= np.square(radii)
    present = np.logical_or.reduceat(inside, bags.offsets[:-1])
    codes = groups[images]
    seen = np.unique(codes)
    prevalence = np.zeros((len(centres), groups.max() + 1))
    prevalence[:, seen] = np.stack([present[codes == code].mean(axis=0) for code in seen], axis=1)
    found = CommonPatterns(centres, radii, prevalence, consistency(prevalence[:, seen]))

    if order == "kmeans":
        return found.take(np.argsort(-np.bincount(labels, minlength=len(centres)), kind="stable"))
    # A ball that is mostly taken is the fringe of a unique pattern.
    mostly_free = 2 * inside[chances > 0].sum(axis=0) > inside.sum(axis=0)
    everywhere = prevalence[:, seen].min(axis=1) > _EVENNESS * prevalence.max(axis=1)
    ranking = np.argsort(-found.consistency, kind="stable")
    ranking = ranking[(mostly_free & everywhere)[ranking]]
    return found.take(ranking[_distinct(found.take(ranking), inside[:, ranking])][:count])


def _radii(labels: np.ndarray, distances: np.ndarray, clusters: int) -> np.ndarray:
    """Give each ball nearly all of a tight cluster, and only the core of a loose one.

    The cap is the same for all, so a cluster of leftovers gets few members and ranks low.
    """
    reach = [
        np.quantile(distances[labels == cluster], 0.95) if (labels == cluster).any() else 0
        for cluster in range(clusters)
    ]
    return np.minimum(reach, np.quantile(distances, _COHERENCE))


def _distinct(ranked: CommonPatterns, inside: np.ndarray) -> np.ndarray:
    """Indices of the balls that share neither many regions nor a centre with a better one."""
    members = inside.astype(np.float32)
    shared = members.T @ members
    sizes = shared.diagonal()
    repeats = shared > _OVERLAP * np.minimum.outer(sizes, sizes)
    gaps = np.sqrt(squared_distances(ranked.centres, ranked.centres))
    repeats |= gaps < np.maximum.outer(ranked.radii, ranked.radii)
    kept: list[int] = []
    for index in range(len(sizes)):
        if not repeats[index, kept].any():
            kept.append(index)
    return np.array(kept, dtype=np.intp)
