"""Deep features: what a region shows, according to the backbone."""

import numpy as np

from sidelight.vision.cues.cue import Cue
from sidelight.vision.scene import Scene

LENGTH = 127
"""The length of every vector, which makes it fit in int8."""


def deep_features(scene: Scene) -> np.ndarray:
    """The mean of the patch features, weighted by the region's area in each, (n, d) int8."""
    assert scene.layers is not None
    rows, columns, dimensions = scene.layers.last.shape
    parts, members = scene.regions.parts, scene.regions.members
    height, width = parts.shape
    row = ((np.arange(height) + 0.5) * rows / height).astype(int)
    column = ((np.arange(width) + 0.5) * columns / width).astype(int)
    cells = (parts * rows + row[:, None]) * columns + column
    overlap = np.bincount(cells.ravel(), minlength=members.shape[1] * rows * columns)
    weights = members.astype(np.float32) @ overlap.reshape(-1, rows * columns).astype(np.float32)
    pooled = weights @ scene.layers.last.reshape(-1, dimensions)
    pooled /= np.linalg.norm(pooled, axis=1, keepdims=True) + 1e-12
    return np.rint(LENGTH * pooled).astype(np.int8)


CUE = Cue("deep", "content", "region", deep_features)
