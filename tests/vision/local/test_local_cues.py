import numpy as np
import pytest

from sidelight.picture import Picture
from sidelight.vision.cues import PAPER, get_site_cue
from sidelight.vision.local.colour_names import NAMES, colour_names
from sidelight.vision.local.cues import LOCAL_CUES
from sidelight.vision.local.describe import describe
from sidelight.vision.local.grid import Grid, site_boxes, site_positions

TYPICAL = {
    "black": (5, 5, 5),
    "blue": (20, 60, 220),
    "brown": (110, 65, 20),
    "grey": (128, 128, 128),
    "green": (30, 150, 40),
    "orange": (255, 140, 0),
    "pink": (255, 150, 200),
    "purple": (120, 30, 160),
    "red": (220, 10, 20),
    "white": (255, 255, 255),
    "yellow": (255, 240, 20),
}


def described(grid, name):
    return describe(grid, Picture(grid.pixels, *grid.pixels.shape[1::-1]), get_site_cue(name))


def test_typical_colours_get_their_names():
    chances = colour_names(np.array(list(TYPICAL.values()), dtype=np.uint8))
    assert [NAMES[best] for best in chances.argmax(axis=1)] == list(TYPICAL)
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("shape", [(240, 320), (1, 320), (320, 2), (16, 16)])
def test_every_cue_describes_every_site_of_any_image(shape):
    grid = Grid(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8))
    for name in (*LOCAL_CUES, *PAPER):
        descriptors = described(grid, name)
        assert len(descriptors) == len(site_boxes(grid.shape))
        assert np.isfinite(descriptors).all()


@pytest.mark.parametrize("name", [*LOCAL_CUES, "histogram"])
def test_a_mark_changes_the_sites_around_it_and_no_others(name):
    plain = np.full((240, 320, 3), 120, dtype=np.uint8)
    marked = plain.copy()
    marked[50:70, 230:250] = (230, 20, 20)
    grid = Grid(marked)
    change = np.linalg.norm(described(grid, name) - described(Grid(plain), name), axis=1)
    distance = np.abs(site_positions(grid.shape) * (320, 240) - (240, 60)).max(axis=1)
    assert change[distance < 10].min() > 0.2
    assert change[distance > 45].max() < 0.05
