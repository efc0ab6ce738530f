"""Choose a name that is true of a pattern's members, and sets them apart from their look-alikes.

Everything here is in log odds that a name goes with a crop.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_SHORTLIST = 5
_SAME = 2.0
"""Crops of one thing differ by about this much, so a smaller gap tells nothing apart."""

_OTHER = 7.0
"""Names that are all true of a crop lie within this of one another. A false one trails by more."""

_LEAST = -5.5
"""The best name for a crop that shows nothing the model knows has about this merit."""

_NEARLY_ALL = 0.8

_SURE = 0.5
"""The share of the members that a kind must be expected to be true of, given its family."""

Family = tuple[int, list[list[int]]]
"""The index of a broad name, and those of the names of each of its kinds."""


class Seen(NamedTuple):
    """(m,) images, and the (m, names) fits to a crop of each."""

    rows: np.ndarray
    fits: np.ndarray


Sample = tuple[Seen, np.ndarray]
"""Some of a pattern's members, and the (n,) mask of them all."""


class Chosen(NamedTuple):
    """The index of a name, whether other images have it too, and whether some members do not."""

    name: int
    shared: bool = False
    partial: bool = False

    @property
    def hedged(self) -> bool:
        return self.shared or self.partial


def choose_name(
    members: np.ndarray,
    lookalikes: np.ndarray,
    priors: np.ndarray | float = 0,
    families: Sequence[Family] = (),
    least_lead: float = -np.inf,
) -> Chosen | None:
    """The name that makes the truest title, or None.

    A title says that the members have the named thing and the other groups' images do not. A
    name's *merit* on a member is its fit plus a third of its lead over the look-alikes: fit alone
    favours what describes the whole collection, and the lead alone what describes nothing in it.
    It *holds* for the member unless another name has far more merit. Which of several true names
    comes first is chance, so it need not be the best.

    Half of the members draw up a shortlist, and all then check it. A name that holds for nearly
    all beats one that holds for half. Among equals, the winner trails each member's best name
    least, and fits the fewest look-alikes. One that is unsure stands for a broader one.

    Parameters
    ----------
    members, lookalikes : (m, names) and (k, names). There may be no look-alikes.
    priors : (names,) added to the merits; -inf rules a name out. A start wins a contest, but is no
        sign that a thing is there at all.
    least_lead : a name with a smaller mean lead over the look-alikes is ruled out too.
    """
    if len(members) < 2:
        return None
    merits, shared = members, np.zeros(members.shape[1])
    if len(lookalikes):
        leads = members - lookalikes.mean(axis=0)
        merits = members + leads / 3
        priors = np.where(leads.mean(axis=0) < least_lead, -np.inf, priors)
        shared = (lookalikes > np.median(members, axis=0) - _SAME).mean(axis=0)
    plain = np.median(merits, axis=0) + np.minimum(priors, 0) > _LEAST
    if not plain.any():
        return None
    merits = merits + priors
    trailing = np.minimum(merits.max(axis=1, keepdims=True) - merits, _OTHER)
    holding = (holds := trailing < _OTHER).mean(axis=0)
    shortlist = np.argsort(trailing[::2].mean(axis=0), kind="stable")[:_SHORTLIST]
    seen = shortlist[plain[shortlist]]
    fits = np.where(np.isfinite(merits), members, -np.inf)
    for passed in (holding >= _NEARLY_ALL, (holding >= 0.5) & (shared < 0.5)):
        if len(names := seen[passed[seen]]):
            titles = [_broadened(one, fits[holds[:, one]], merits, families) for one in names]
            best = (trailing[:, names].mean(axis=0) + 1.5 * _SAME * shared[titles]).argmin()
            partial = holding[[names[best], titles[best]]].max() < _NEARLY_ALL
            return Chosen(titles[best], bool(shared[titles[best]] >= 0.5), bool(partial))
    return None


def _broadened(name: int, fits: np.ndarray, merits: np.ndarray, families: Sequence[Family]) -> int:
    """The name or, if the model cannot tell it from its relatives, a broader one that is sure.

    A marigold that might be a daisy is a flower, and an orange one if its colour is sure.
    """
    for broad, kinds in families:
        if any(name in kind for kind in kinds) and name not in _sure_kind(fits, kinds):
            sure = (_sure_kind(fits, some) for other, some in families if other == broad)
            fitting = [broad, *(one for kind in sure for one in kind)]
            return max(fitting, key=lambda one: merits[:, one].mean())
    return int(name)


def _sure_kind(fits: np.ndarray, kinds: list[list[int]]) -> list[int]:
    """The names of the kind that most members are, if there is one, from (m, names) fits."""
    each = np.column_stack([fits[:, kind].max(axis=1) for kind in kinds])
    shares = softmax(each, axis=1).mean(axis=0)
    return kinds[shares.argmax()] if shares.max() > _SURE else []


def is_widespread(name: int, own: Sample, samples: Iterable[Sample]) -> bool:
    """Whether images that lack a pattern have the named thing half as often as its members do.

    The members of the other patterns tell, each standing for its share of its pattern's list. A
    single one that fits may be the model's mistake, so it is not counted.
    """
    members, present = own
    least = np.median(members.fits[:, name]) - _SAME
    for seen, listed in samples:
        others = np.count_nonzero((seen.fits[:, name] > least) & ~present[seen.rows]) - 1
        if others > 0 and others / len(seen.rows) * listed.sum() > present.sum() / 2:
            return True
    return False
