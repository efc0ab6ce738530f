"""The confusion plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

_MOST_NAMED, _MOST_COUNTED = 200, 20
_LONGEST_NAME = 28


def plot_confusion(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """Draw (classes, classes) counts, with each true class's row shaded by its shares."""
    size = len(classes)
    side = float(np.clip(3.5 + 0.3 * size if size <= _MOST_COUNTED else 7 + 0.09 * size, 5, 24))
    figure = Figure(figsize=(side + 1, side), dpi=110, layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shading = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    figure.colorbar(shading, shrink=0.6, label="Share of the true class")
    axes.set(xlabel="Predicted class", ylabel="True class")

    if size <= _MOST_NAMED:
        names = [n if len(n) <= _LONGEST_NAME else n[: _LONGEST_NAME - 1] + "…" for n in classes]
        font = 9 if size <= _MOST_COUNTED else 6
        axes.set_xticks(range(size), names, rotation=90, size=font, parse_math=False, usetex=False)
        axes.set_yticks(range(size), names, size=font, parse_math=False, usetex=False)
    if size <= _MOST_COUNTED:
        for row, column in np.argwhere(counts):
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(
                column, row, str(counts[row, column]), ha="center", va="center", c=ink, size=8
            )
    return figure
