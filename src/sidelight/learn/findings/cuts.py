"""Where a list ends."""

import numpy as np
from scipy.special import xlogy

from sidelight.learn.scan.candidates import TIE
from sidelight.learn.scan.design import Design

_GAP = 0.3
"""The bonus for a clean gap. With more, a tight core would be cut from the rest of its list."""


def merit(evidence: np.ndarray, scores: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The one score by which lists are cut and compared: the evidence, and a bonus for a `gap`.

    Evidence peaks where the mix of groups changes, which is where the thing ends. It is flat
    within a few images of that place, so a gap in the scores settles the matter.
    """
    return evidence * (1 + _GAP * gap(scores, cuts))


def gap(scores: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The step at each of (C, J) cuts of (C, K) falling scores, from 0 to 1.

    It is a share of the fall in score from the list's middle member.
    """
    cuts = np.maximum(cuts, 1)
    middle, last, after = (
        np.take_along_axis(scores, np.minimum(at, scores.shape[1] - 1), axis=1)
        for at in ((cuts - 1) // 2, cuts - 1, cuts)
    )
    return (last - after) / (middle - after + TIE)


def best_cut(
    scores: np.ndarray, design: Design, group: int, sign: int, among: np.ndarray | bool = True
) -> tuple[float, float]:
    """The threshold on (n,) scores that has the most `merit`, and that merit.

    It looks at the tested images in the mask `among`. See `Finding` for `group` and `sign`.
    """
    rows = np.flatnonzero((design.cells >= 0) & among)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    ranked, cuts = scores[rows].astype(float), np.arange(1, len(rows))
    seen, due = (
        np.stack([own[:-1], cuts - own[:-1], own[-1] - own[:-1], cuts[::-1] - own[-1] + own[:-1]])
        for own in (
            design.target(group)[rows].cumsum(),
            design.expected(group)[rows].cumsum(),
        )
    )
    seen = seen.clip(0)  # rounding can take an empty cell below 0
    evidence = design.precision * (xlogy(seen, seen) - xlogy(seen, np.maximum(due, TIE))).sum(0)
    evidence *= (sign * (seen[0] - due[0]) > 0) & (-np.diff(ranked) > TIE)
    merits = merit(evidence[None], ranked[None], cuts[None])[0]
    best = int(merits.argmax())
    return float(ranked[best : best + 2].mean()), float(merits[best])


def widest_step(scores: np.ndarray, low: float, high: float) -> float:
    """The middle of the widest step in the scores that reaches between two thresholds."""
    ranked = np.unique(scores).astype(float)
    steps = np.diff(ranked) * (ranked[1:] > min(low, high)) * (ranked[:-1] < high)
    return float(ranked[steps.argmax() :][:2].mean())


def deviation(scores: np.ndarray) -> float:
    """A robust standard deviation of the scores above their median."""
    return float(np.diff(np.quantile(scores, [0.5, 0.75]))[0] / 0.6745)


def apartness(members: np.ndarray, others: np.ndarray) -> float:
    """The distance between two sets of scores, over the sum of their robust deviations."""
    # Only the spread of each set towards the other can blur the line between them.
    spread = deviation(-members) + deviation(others)
    return float((np.median(members) - np.median(others)) / (spread + TIE))
