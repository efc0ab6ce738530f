"""Which candidates set a new batch further from the reference than its own batches are.

A candidate's *deviation* in a batch is the distance of its share there from its shares in the
other reference batches, in their standard deviations. Every batch has something of its own, so the
yardstick is the largest deviation of any candidate in each reference batch. Content, marks and
each measure have their own, since subjects come and go while a new logo is rare.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.design import FEWEST_UNITS
from sidelight.learn.scan.permutation import ALPHA

CONTENT, MARK, MEASURE = range(3)
"""The kinds of candidate. Codes from `MEASURE` upwards each belong to one measure."""

FEWEST_BATCHES = 4
"""With three, the prediction interval is so wide that hardly anything could pass."""

_LEAST_SPREAD = 0.4
"""The largest of many deviations varies by about this much between batches that are drawn alike."""


class Batches(NamedTuple):
    """(n,) each image's batch, and (batches,) which of those are the reference."""

    codes: np.ndarray
    reference: np.ndarray

    def of(self, rows: np.ndarray) -> "Batches":
        return self._replace(codes=self.codes[rows])

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.reference))

    @property
    def usual(self) -> np.ndarray:
        """(batches,) the reference batches that are large enough to show what is normal."""
        return self.reference & (self.sizes >= FEWEST_UNITS)


def beyond_usual(
    families: Sequence[Candidates], kinds: Sequence[np.ndarray], batches: Batches
) -> list[np.ndarray]:
    """For each family, a (C, J) mask of the cuts whose deviation in some new batch is unusual.

    `kinds` are (C, J) codes. Unusual is beyond Student's prediction interval for the largest
    deviation of that kind, corrected for the new batches. Content, marks and all the measures
    together each get a third of the 5%.
    """
    usual, new = batches.usual, ~batches.reference & (batches.sizes > 0)
    sorts = np.minimum(np.arange(max([MEASURE, *map(np.max, kinds)]) + 1), MEASURE)
    largest, of_new = np.zeros((len(sorts), usual.sum())), []
    for family, kind in zip(families, kinds, strict=True):
        deviations = _deviations(family, batches)
        np.maximum.at(largest, kind, deviations[..., usual])
        of_new.append(deviations[..., new].max(axis=2, initial=0))
    count, level = usual.sum(), ALPHA / (3 * np.bincount(sorts)[sorts] * max(new.sum(), 1))
    spreads = np.maximum(largest.std(axis=1, ddof=1), _LEAST_SPREAD) * np.sqrt(1 + 1 / count)
    bars = largest.mean(axis=1) + stdtrit(count - 1, 1 - level) * spreads
    return [own > bars[kind] for own, kind in zip(of_new, kinds, strict=True)]


def _deviations(family: Candidates, batches: Batches) -> np.ndarray:
    """(C, J, batches), on the arcsine scale, where chance gives n images a variance of 1 / n.

    A batch counts as no larger than the typical reference batch, by which it is judged.
    """
    sizes, usual, codes = batches.sizes.clip(1), batches.usual, batches.codes[family.members]
    ends = np.maximum(family.cuts - 1, 0)
    counts = [np.take_along_axis((codes == b).cumsum(axis=1), ends, 1) for b in range(len(sizes))]
    typical = np.median(sizes[usual])
    shares = (np.stack(counts, axis=-1) / sizes * typical + 0.25) / (typical + 0.5)
    angles = 2 * np.arcsin(np.sqrt(shares))
    others = usual.sum() - usual
    means, squares = (
        (part[..., usual].sum(axis=2, keepdims=True) - part * usual) / others
        for part in (angles, angles**2)
    )
    between = np.maximum((squares - means**2) * others / (others - 1), 1 / typical)
    variances = between * (1 + 1 / others) + (1 / sizes - 1 / typical).clip(0)
    return abs(angles - means) / np.sqrt(variances) * (family.cuts > 0)[..., None]
