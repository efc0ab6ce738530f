"""Test every candidate at once against the best that chance achieves (Westfall and Young's max-T).

A hypothesis is a set of images and a group. Its *evidence* is the log likelihood ratio of the
2 x 2 table of set against group, and its statistic is that less the candidate's penalty. Its
p-value is the share of relabellings in which any hypothesis at all does as well, which corrects
for all candidates, cuts, cues and groups together. A `Statistic` may put a graded value, such as a
model's loss, in the place of the group; the table then holds sums, and the ratio is a
quasi-likelihood's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sidelight.execution.runtime import Mapper
from sidelight.jit import compiled
from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.design import Design, Statistic

PERMUTATIONS = 999
ALPHA = 0.05

_FLOOR = -np.log(ALPHA)
"""No smaller statistic passes, even where paired images leave chance almost no room."""

_ENTRIES_PER_TASK = 50_000


class Observed(NamedTuple):
    """For each cut of each ranking (C, J), the group that it says most about.

    Attributes
    ----------
    excess : its members in that group, less the number expected. With more than two groups it may
        be negative: the group lacks what the others have.
    purity : the excess as a share of the most that it could be; 1 if no other group has a member.
    """

    evidence: np.ndarray
    group: np.ndarray
    excess: np.ndarray
    purity: np.ndarray


@dataclass(frozen=True)
class Scan:
    """The outcome of the test.

    Attributes
    ----------
    observed, penalties : for each `Candidates`; no penalty is below 0.
    labels : (n, 1 + permutations) the labellings, the true one first.
    maxima : (1 + permutations,) the largest statistic of each.
    """

    observed: list[Observed]
    penalties: list[np.ndarray]
    labels: np.ndarray
    maxima: np.ndarray

    def joined(self, maxima: np.ndarray) -> "Scan":
        """The outcome once other hypotheses, with these largest statistics, are in the family."""
        return replace(self, maxima=np.maximum(self.maxima, maxima))

    def p_values(self, statistics: np.ndarray) -> np.ndarray:
        chance = np.sort(self.maxima[1:])
        as_good = len(chance) - np.searchsorted(chance, statistics - 1e-9)
        return np.maximum((1 + as_good) / len(self.maxima), np.exp(-np.maximum(statistics, 0)))

    @property
    def bar(self) -> float:
        """The statistic above which a hypothesis passes."""
        return float(np.sort(self.maxima[1:])[-int(ALPHA * len(self.maxima))])


def scan(
    families: Sequence[Candidates],
    design: Design,
    rng: np.random.Generator,
    mapper: Mapper,
    permutations: int = PERMUTATIONS,
) -> Scan:
    """Test the candidates, whose members are positions in `design`, for its testable groups."""
    return scan_by(design.statistic(permutations, rng), families, penalties_of(families), mapper)


def penalties_of(families: Sequence[Candidates]) -> list[np.ndarray]:
    """Each family's penalties, shifted so that the least of all is 0."""
    least = min((family.penalties.min() for family in families), default=0)
    return [family.penalties - least for family in families]


def scan_by(
    shared: Statistic, families: Sequence[Candidates], penalties: list[np.ndarray], mapper: Mapper
) -> Scan:
    """Test the candidates by any statistic, with (C,) penalties for each family."""
    tasks, owners = [], []
    for index, family in enumerate(families):
        step = max(1, _ENTRIES_PER_TASK // family.members.shape[1])
        for rows in (slice(start, start + step) for start in range(0, len(family.cuts), step)):
            tasks.append((family.members[rows], family.cuts[rows], penalties[index][rows]))
            owners.append(index)
    maxima = np.full(shared.labels.shape[1], _FLOOR)
    parts: list[list[Observed]] = [[] for _ in families]
    for owner, (part, best) in zip(owners, mapper(_scan_block, tasks, shared=shared), strict=True):
        parts[owner].append(part)
        np.maximum(maxima, best, out=maxima)
    joined = [Observed(*map(np.concatenate, zip(*part, strict=True))) for part in parts]
    return Scan(joined, penalties, shared.labels, maxima)


@compiled()
def evidence(inside: float, expected: float, members: float, group: float, total: float) -> float:
    """Log likelihood ratio of `inside` of a set's `members` being in a group, against `expected`.

    `group` and `total` count the images of that group and of all groups.
    """
    ratio = 0.0
    for seen, due in (
        (inside, expected),
        (members - inside, members - expected),
        (group - inside, group - expected),
        (total - members - group + inside, total - members - group + expected),
    ):
        if seen > 0 and due > 0:
            ratio += seen * np.log(seen / due)
    return ratio


def _scan_block(shared: Statistic, task: tuple[np.ndarray, ...]) -> tuple[Observed, np.ndarray]:
    members, cuts, penalties = task
    found = Observed(*(np.zeros(cuts.shape, kind) for kind in (float, np.int16, float, float)))
    maxima = np.zeros(shared.labels.shape[1])
    _accumulate(members, cuts, penalties, *shared, *found, maxima)
    return found, maxima


@compiled()
def _accumulate(
    members: np.ndarray,
    cuts: np.ndarray,
    penalties: np.ndarray,
    labels: np.ndarray,
    steps: int,
    tested: np.ndarray,
    sums: np.ndarray,
    total: float,
    precision: float,
    lacking_from: float,
    clustered: bool,
    best: np.ndarray,
    best_group: np.ndarray,
    best_excess: np.ndarray,
    best_purity: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Walk down each ranking, adding up a group's members under every labelling at once.

    The expected count and its variance are taken over the labellings, the true one among them,
    which respects the strata and treats all labellings alike. Where images come in cells, the
    evidence is scaled down by the variance that this adds.
    """
    step = 1 / max(steps, 1)
    counts = np.empty(labels.shape[1], np.int32)
    table = np.empty(members.shape[1] * max(steps, 1) + 1)
    for ranking in range(len(members)):
        for group in tested:
            counts[:] = 0
            position, size = 0, 0.0
            for column, cut in enumerate(cuts[ranking]):
                if cut == 0:
                    continue
                for image in members[ranking, position:cut]:
                    if labels[image, 0] >= 0:
                        size += 1
                        _add(counts, labels[image], -1 if steps else group)
                position = cut
                low, high, summed = _range_and_sum(counts)
                if low == high:
                    continue
                mean, scale = step * summed / len(counts), precision
                if clustered:
                    plain = mean * (1 - mean / size) * (1 - size / total)
                    scale = min(scale, plain / (step**2 * counts.var()))
                margins, two_sided = (mean, size, sums[group], total), size >= lacking_from

                excess = step * counts[0] - mean
                seen = (
                    scale * evidence(step * counts[0], *margins) if excess > 0 or two_sided else 0
                )
                if seen > best[ranking, column]:
                    best[ranking, column], best_group[ranking, column] = seen, group
                    best_excess[ranking, column] = excess
                    best_purity[ranking, column] = excess / (size * (excess > 0) - mean)
                terms = step, scale, penalties[ranking]
                _raise_maxima(maxima, counts, high, -1, margins, terms, table)
                if two_sided:
                    _raise_maxima(maxima, counts, low, 1, margins, terms, table)


@compiled()
def _add(counts: np.ndarray, labels: np.ndarray, group: int) -> None:
    """Add one image under each labelling: whether it is in the group or, with none, its value."""
    if group < 0:
        for labelling in range(len(counts)):
            counts[labelling] += labels[labelling]
    else:
        for labelling in range(len(counts)):
            counts[labelling] += labels[labelling] == np.int16(group)


@compiled()
def _raise_maxima(
    maxima: np.ndarray,
    counts: np.ndarray,
    extreme: int,
    inwards: int,
    margins: tuple[float, float, float, float],
    terms: tuple[float, float, float],
    table: np.ndarray,
) -> None:
    """Record the statistics of the labellings in one tail of `counts`.

    Evidence grows away from the mean, so it is tabulated from the `extreme` count `inwards`, only
    as far as it could matter. `terms` are the worth of one count, the scale and the penalty.
    """
    count, (step, scale, penalty) = extreme, terms
    while (step * count - margins[0]) * inwards < 0:
        table[count] = scale * evidence(step * count, *margins) - penalty
        if table[count] <= _FLOOR:
            break
        count += inwards
    if count != extreme:
        for labelling in range(len(counts)):
            if (counts[labelling] - count) * inwards < 0:
                maxima[labelling] = max(maxima[labelling], table[counts[labelling]])


@compiled()
def _range_and_sum(counts: np.ndarray) -> tuple[int, int, int]:
    low, high, summed = counts[0], counts[0], 0
    for index in range(len(counts)):
        low, high, summed = (
            min(low, counts[index]),
            max(high, counts[index]),
            summed + counts[index],
        )
    return int(low), int(high), summed
