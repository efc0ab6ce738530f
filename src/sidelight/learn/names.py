"""Choose the name that sets a pattern's regions apart from other regions, or none."""

import numpy as np

# Alone, a small region is a blur that suggests odd names; its surroundings drown a small mark.
_VIEW_WEIGHTS = np.array([0.6, 0.4])
_LEAST_FIT, _LEAST_CONTRAST, _LEAST_SUM = -6.0, 2.0, -2.0


def choose_name(members: np.ndarray, others: np.ndarray) -> int | None:
    """The index of the best name, given the log odds that each name goes with each region.

    A name's *fit* is its mean over the members, and its *contrast* is the fit less its mean over
    the other regions. The best name has the largest ``fit + contrast / 2``: fit alone favours what
    describes the whole collection, and contrast alone what describes nothing in it. If that name is
    weak in either there is none, since a runner-up is seldom better.

    Parameters
    ----------
    members : (n, 2, names) for the pattern's regions, each alone and in its surroundings.
    others : (m, 2, names) likewise, for regions drawn at random from the collection.
    """
    if not len(members) or not len(others):
        return None
    fit = _VIEW_WEIGHTS @ members.mean(axis=0)
    contrast = fit - _VIEW_WEIGHTS @ others.mean(axis=0)
    best = int(np.argmax(fit + contrast / 2))
    needed = max(_LEAST_CONTRAST, _LEAST_SUM - fit[best])
    return best if fit[best] >= _LEAST_FIT and contrast[best] >= needed else None
