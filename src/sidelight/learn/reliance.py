"""How far a model's scores follow a pattern that is edited in and out, beyond a placebo edit."""

import numpy as np

from sidelight.comparison import Reliance
from sidelight.learn.findings.means import clustered_mean, rounded

_TRIFLING = 0.05
"""Any visible change moves a score a little. Reliance needs this share of the scores' range."""


def reliance(target: str, scores: np.ndarray, signs: np.ndarray, units: np.ndarray) -> Reliance:
    """Sum up m trials.

    A score is taken less the mean over the classes, which leaves a change in a probability as it
    is, and cancels a shift that logits share. The placebo can only take credit away: the effect is
    the lesser of the edit's own and its lead over the placebo, and so is each end of the interval.

    Parameters
    ----------
    scores : (m, 3, classes) unedited, edited and with the placebo; the class `target` comes first.
    signs : (m,) 1 where the edit adds the pattern, and -1 where it removes it.
    units : (m,) codes.
    """
    values = scores[..., 0] - (scores.mean(axis=2) if scores.shape[2] > 1 else 0)
    edit, placebo = (signs * (values[:, version] - values[:, 0]) for version in (1, 2))
    effect, low, high = np.min([clustered_mean(v, units) for v in (edit, edit - placebo)], axis=0)
    flips = (scores[:, 1:].argmax(axis=2) != scores[:, :1].argmax(axis=2)).mean(axis=0)
    return Reliance(
        target=target,
        effect=rounded(effect),
        low=rounded(low),
        high=rounded(high),
        relies=bool(low > 0 and effect >= _TRIFLING * np.ptp(values)),
        placebo=rounded(placebo.mean()),
        flips=rounded(flips[0]),
        placebo_flips=rounded(flips[1]),
        images=len(scores),
        units=len(np.unique(units)),
    )
