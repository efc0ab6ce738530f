"""Any cue's descriptors at the sites of a grid."""

import numpy as np

from sidelight.picture import Picture
from sidelight.vision.cues import Cue, get_site_cue
from sidelight.vision.describe import compute_cue
from sidelight.vision.local.cues import LocalCue
from sidelight.vision.local.grid import Grid, site_positions, site_tiles
from sidelight.vision.regions.masks import Regions
from sidelight.vision.scene import Scene

_TILE = 18  # pixels
_REGION_WORDS = 1000


def describe(grid: Grid, picture: Picture, cue: Cue | LocalCue) -> np.ndarray:
    """(sites, d) float32 descriptors of the picture that the grid was made from.

    A region cue sees square tiles as its regions, and a site takes the values of its tile.
    """
    if isinstance(cue, LocalCue):
        return cue.describe(grid)
    height, width = grid.pixels.shape[:2]
    tiling = max(1, height // _TILE), max(1, width // _TILE)
    centres = (np.indices((height, width))[::-1].reshape(2, -1).T + 0.5) / (width, height)
    parts = site_tiles(centres, tiling).astype(np.int32).reshape(height, width)
    tiles = Regions(parts, np.eye(np.prod(tiling), dtype=bool))
    values = compute_cue(cue, Scene(grid.pixels, tiles, picture)).astype(np.float32)
    return values[site_tiles(site_positions(grid.shape), tiling)]


def vocabulary_size(name: str) -> int:
    cue = get_site_cue(name)
    return cue.words if isinstance(cue, LocalCue) else _REGION_WORDS


def region_cue_keys(names: list[str]) -> dict[str, str]:
    """The keys of those cues that are region cues. The others follow `cues.VERSION`."""
    return {name: cue.key for name in names if isinstance(cue := get_site_cue(name), Cue)}
