"""Choose the name that sets a pattern's regions apart from other regions, or none."""

import numpy as np


def choose_name(members: np.ndarray, others: np.ndarray) -> int | None:
    """The index of the best name, given the log odds that each name goes with each region.

    Parameters
    ----------
    members : (n, names) for regions of the pattern.
    others : (m, names) for regions drawn at random from the collection.
    """
    if not len(members):
        return None
    fit = np.median(members, axis=0)
    contrast = fit - others.mean(axis=0) if len(others) else np.zeros_like(fit)
    best = int(np.argmax(fit + contrast))
    return best if fit[best] > -7 else None
