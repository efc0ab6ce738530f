"""The mean of values that come in units, with its interval."""

import numpy as np
from scipy.special import stdtrit

from sidelight.learn.codes import combine


def clustered_mean(values: np.ndarray, units: np.ndarray) -> tuple[float, float, float]:
    """The mean of (m,) values, and the ends of its 95% interval, in which a unit counts once.

    It is Student's interval with the cluster-robust variance. One unit gives no width.
    """
    mean = float(values.mean())
    residuals = np.bincount(combine(units), values - mean)
    free = max(len(residuals) - 1, 1)
    error = np.sqrt(residuals @ residuals * len(residuals) / free) / len(values)
    half = float(stdtrit(free, 0.975) * error)
    return mean, mean - half, mean + half


def rounded(value: float) -> float:
    """To six significant figures, since a loss or a score can be of any size."""
    return float(f"{value:.6g}") + 0.0
