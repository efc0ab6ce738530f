"""Wavelet texture: how much detail a region has at each scale and orientation."""

import numpy as np

from sidelight.vision.cues.cue import Cue
from sidelight.vision.cues.planes import haar
from sidelight.vision.scene import Scene


def wavelet_texture(scene: Scene) -> np.ndarray:
    """Square root of the mean Haar magnitude at 4 levels x 3 orientations, (n, 12).

    The transform is undecimated, so a small region's energies do not depend on where it sits.
    """
    return np.sqrt(scene.shared(haar).energies / 128)


CUE = Cue("wavelet", "texture", "region", wavelet_texture)
