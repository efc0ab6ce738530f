"""A test of the images' content as a whole, for a difference that no single pattern carries.

The statistic is the scatter of the groups' mean vectors, ``sum_g n_g |mean_g|^2``: the maximum mean
discrepancy under a linear kernel. It joins the scan's max-T as one more hypothesis.
"""

import numpy as np
from scipy.special import chdtrc

from sidelight.jit import compiled
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.permutation import ALPHA, Scan

_SHARE = 0.2
"""About how much of the test's 5% it gets. The patterns get the rest, since they say more."""


def add_overall(outcome: Scan, vectors: np.ndarray, design: Design) -> tuple[Scan, float]:
    """Add the overall test to a scan. Returns the joint outcome, and this test's statistic.

    `vectors` (n, d) go with the design's images, and are centred within the control's levels.
    Every labelling is treated alike, the true one included, so the joint test stays exact.
    """
    cells = design.cell_means(vectors)
    heads = np.unique(design.cells, return_index=True)[1][-len(cells) :]
    labels = np.ascontiguousarray(outcome.labels[heads].T)
    sizes = np.bincount(design.groups, minlength=len(design.testable))
    weights = design.testable / np.maximum(sizes, 1)
    scatter = _scatter(design.centred(vectors).astype(np.float32), labels, weights)

    # The yardstick is the scatter that unrelated images would show, a scaled chi-squared. Pairs
    # of copies scatter far less, and by their own spread any trace of saving again would pass.
    covariance = np.cov(cells.T).reshape(cells.shape[1], -1)
    free = max(int(design.testable.sum()) - 1, 1)
    squares = np.square(covariance).sum() + 1e-30
    degrees = max(float(free * np.trace(covariance) ** 2 / squares), 1.0)
    z = (scatter - scatter.mean()) / np.sqrt(2 * free * squares)
    p_values = chdtrc(degrees, np.maximum(degrees + z * np.sqrt(2 * degrees), 0))
    bar = np.quantile(outcome.maxima, 1 - ALPHA)
    statistics = bar - np.log(p_values / (_SHARE * ALPHA) + 1e-300)
    return outcome.joined(statistics), float(statistics[0])


@compiled()
def _scatter(vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``sum_g weights[g] |sum of the group's (m, d) vectors|^2`` for each of (k, m) labellings."""
    scatter = np.empty(len(labels))
    sums = np.empty((len(weights), vectors.shape[1]), np.float32)
    for labelling in range(len(labels)):
        sums[:] = 0
        for cell in range(len(vectors)):
            total, vector = sums[labels[labelling, cell]], vectors[cell]
            for axis in range(len(vector)):
                total[axis] += vector[axis]
        scatter[labelling] = ((sums * sums).sum(axis=1) * weights).sum()
    return scatter
