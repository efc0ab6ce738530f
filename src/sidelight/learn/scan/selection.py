"""From the many hypotheses that pass, keep the few that say different things."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from sidelight.learn.scan.candidates import Candidates
from sidelight.learn.scan.choice import Choice, Kind
from sidelight.learn.scan.detector import Source, showable
from sidelight.learn.scan.permutation import Scan
from sidelight.learn.scan.repeats import Laid, follows, same_regions, vague

_QUOTAS: dict[Kind, int] = {"image": 3, "region": 4, "spot": 2, "rare": 3, "lack": 1}
"""Patterns for each group. Each kind has its own places, or broad differences would hide marks."""

_CLARITY = 0.5
"""The bonus for a clean cut, which beats one that chance has padded with a few more members."""

_PURITY = 0.5
"""The power of the purity in a cut's merit: a longer list is no better if it is half chance."""

_EXAMINED = 300


def prominence(areas: np.ndarray, boxes: np.ndarray) -> float:
    """A factor below 1, by which the larger and more solid of two equal patterns goes first."""
    areas, sides = areas[:50], boxes[:50, 2:] - boxes[:50, :2]
    solid = showable(areas) * areas / (sides.prod(axis=1) + 1e-9)
    return float((solid.mean() + 1e-6) ** 0.03)


def passing(families: Sequence[Candidates], scan: Scan, bar: float, fewest: int) -> list[Choice]:
    """The best cut of each ranking among those whose statistic is above `bar`, best first.

    A cut must have `fewest` members.
    """
    choices = []
    for family, seen, penalties in zip(families, scan.observed, scan.penalties, strict=True):
        statistics, clarity = seen.evidence - penalties[:, None], family.clarity()
        passes = (statistics > bar + 1e-8) & (seen.evidence > 0) & (family.cuts >= fewest)
        merits = np.maximum((seen.overall + seen.evidence) / 2, seen.evidence) - penalties[:, None]
        merits *= passes * (1 + _CLARITY * clarity) * seen.purity**_PURITY
        columns = merits.argmax(axis=1)
        for ranking in np.flatnonzero(passes.any(axis=1)):
            at = ranking, columns[ranking]
            choices.append(
                Choice(
                    family,
                    int(ranking),
                    int(family.cuts[at]),
                    int(seen.group[at]),
                    float(seen.excess[at]),
                    float(seen.evidence[at]),
                    float(statistics[at]),
                    float(clarity[at]),
                    float(seen.purity[at]),
                    float(merits[at]),
                )
            )
    return sorted(choices, key=lambda choice: -choice.statistic)


def distinct(
    choices: Sequence[Choice],
    groups: np.ndarray,
    source_of: Callable[[str], Source],
    rows: np.ndarray,
    emphasis: float,
) -> list[Choice]:
    """Go down the choices and keep each that those already kept do not account for.

    `rows` (n,) are the images that were searched, and `groups` (n,) is -1 outside the test.
    `emphasis` is the power to which `prominence` is raised.
    """
    tested = np.count_nonzero(groups >= 0)

    def priority(choice: Choice) -> float:
        """A measure such as blur explains more than a region; a minority, than its mirror."""
        source, at = source_of(choice.candidates.source), (rows[choice.members], choice.regions)
        weight = 2.0 if choice.clean else 1.2
        if choice.local:
            weight = prominence(source.areas[at], source.boxes[at]) ** emphasis
        weight *= 0.6 if choice.length > 0.6 * tested or choice.excess < 0 else 1
        return -choice.merit * weight

    rare = [choice for choice in choices if choice.kind == "spot" and choice.candidates.narrow]
    offers: list[tuple[Choice, Kind]] = [(c, c.kind) for c in sorted(choices, key=priority)]
    offers += [(choice, "rare") for choice in sorted(rare, key=lambda choice: choice.ranking)]
    kept: list[Laid] = []
    used: Counter[tuple[int, Kind]] = Counter()
    examined: Counter[tuple[int, Kind]] = Counter()
    for choice, kind in offers:
        place = choice.group, kind
        if used[place] >= _QUOTAS[kind] or examined[place] >= _EXAMINED:
            continue
        examined[place] += 1
        entry = Laid.out(choice, groups, source_of(choice.candidates.source), rows)
        if not (same_regions(entry, kept) or follows(entry, kept, groups)):
            kept.append(entry)
            used[place] += 1
    for entry in reversed(kept[1:]):  # a side effect may have come before one of its causes
        if vague(entry.choice) and follows(entry, [k for k in kept if k is not entry], groups):
            kept.remove(entry)
    return [entry.choice for entry in kept]
