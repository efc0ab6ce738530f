"""Choose the name that sets a pattern's members apart from their look-alikes, and check it.

Everything here is in log odds that a name goes with a crop, as the image-text model gives them.
"""

from typing import NamedTuple

import numpy as np

_SHORTLIST = 3
_SAME = 2.0
"""Crops of one thing differ by about this much, so a smaller gap tells nothing apart."""

_LEAST_FIT = -6.5
"""The model's best name for a crop that shows nothing it knows has about these log odds."""


class Chosen(NamedTuple):
    """The index of a name, and whether it fits the look-alikes too."""

    name: int
    shared: bool


def choose_name(members: np.ndarray, lookalikes: np.ndarray) -> Chosen | None:
    """The best name that passes the check, or None.

    Half of the members choose. A name's *fit* is its mean over them, and its *contrast* is the fit
    less its mean over the look-alikes. The shortlist is by ``fit + contrast / 2``: fit alone
    favours what describes the whole collection, and contrast alone what describes nothing in it.

    The other half check, since among a thousand names some fit a few crops by luck: by the same
    score, the name must be nearly their best too. Of those that pass, the one that fits all the
    members well and evenly wins. It is *shared* if it fits half of the look-alikes about as well.

    Parameters
    ----------
    members, lookalikes : (m, names) and (k, names). There may be no look-alikes.
    """
    if len(members) < 2:
        return None
    baseline = lookalikes.mean(axis=0) if len(lookalikes) else 0
    merits = members - baseline / 3  # fit + contrast / 2, on the scale of the fit
    choosing, checking = merits[::2].mean(axis=0), merits[1::2].mean(axis=0)
    fits = np.median(members, axis=0)

    passed = []
    for name in np.argsort(-choosing, kind="stable")[:_SHORTLIST].tolist():
        shared = len(lookalikes) > 0 and np.mean(lookalikes[:, name] > fits[name] - _SAME) >= 0.5
        needed = _LEAST_FIT + shared * _SAME  # what sets nothing apart must be plainly there
        if checking[name] > checking.max() - _SAME / 2 and fits[name] > needed:
            passed.append(Chosen(name, bool(shared)))
    steady = members.mean(axis=0) - members.std(axis=0)
    return max(passed, key=lambda one: steady[one.name], default=None)
