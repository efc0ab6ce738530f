"""Choose the images of a large collection that tell most about its groups, without their pixels."""

import numpy as np

from sidelight.learn.codes import combine, turns


def bounded(
    groups: np.ndarray,
    units: np.ndarray,
    controls: np.ndarray,
    rows: np.ndarray,
    limit: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Narrow n images, of which `rows` are to be searched, to `limit` if there are more.

    Returns the sorted places of the images that are kept, and the rows to search among those.
    """
    if len(groups) <= limit:
        return np.arange(len(groups)), rows
    rows = rows[most_telling(groups[rows], units[rows], controls[rows], limit, rng)]
    kept = np.sort(rows)
    return kept, kept.searchsorted(rows)


def most_telling(
    groups: np.ndarray,
    units: np.ndarray,
    controls: np.ndarray,
    limit: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The sorted places of at most `limit` of n images, from their (n,) codes in random order.

    A cell is a unit's images in one group, and a stratum is the cells that can be compared; see
    `Design`. Cells are taken in rounds, with one from each group of a stratum, so that a small
    group is taken whole and pairs stay together. Strata give rounds in proportion to how many they
    have. Cells with nothing left to be compared with come next, and only then a cell's second
    image.
    """
    if len(groups) <= limit:
        return np.arange(len(groups))
    cells = combine(units, controls, groups)
    heads = rng.permutation(np.unique(cells, return_index=True)[1])
    unit = combine(units[heads], controls[heads])
    strata = combine(controls[heads], np.where(np.bincount(unit)[unit] > 1, unit, -1))
    turn = turns(combine(strata, groups[heads]))
    rounds = combine(strata, turn)
    sizes = np.bincount(rounds)[rounds]
    lengths = np.bincount(strata, (sizes > 1) / sizes)
    places = np.empty(len(heads))
    places[cells[heads]] = (turn + rng.random(len(lengths))[strata]) / (lengths[strata] + 1e-9)
    return np.sort(np.lexsort((places[cells], turns(cells)))[:limit])
