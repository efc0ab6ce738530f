"""Resolution: the size of the full image, and whether its pixels were merely repeated."""

import numpy as np

from sidelight.vision.cues.cue import Cue, Measure
from sidelight.vision.cues.planes import step_profiles
from sidelight.vision.scene import Scene

MEASURES = (
    Measure("small (longer side)", "large (longer side)", 0.05),
    Measure("small (shorter side)", "large (shorter side)", 0.05),
    Measure(None, "pixelated", 0.1),
)

SMOOTH = 0.15
"""The unevenness that ordinary photos stay under."""


def resolution(scene: Scene) -> np.ndarray:
    """log2 of each side over 512 pixels, the longer first; and pixelation, from 0 to 1.

    Enlarging by repeating pixels leaves steps between some rows and none between the next.
    """
    sides = sorted((scene.picture.width, scene.picture.height), reverse=True)
    unevenness = min(
        np.abs(np.diff(profile)).sum() / (2 * profile.sum() + 0.1 * len(profile))
        for profile in scene.shared(step_profiles)
    )
    return np.append(np.log2(np.divide(sides, 512)), max(unevenness - SMOOTH, 0))


CUE = Cue("resolution", "resolution", "image", resolution, MEASURES)
