import numpy as np
import pytest
from PIL import Image

from benchmarks.alterations import ALTERATIONS
from sidelight.picture import Picture
from sidelight.vision.describe import Describer
from sidelight.vision.editing import EDITS
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.demo.landscapes import draw_scene

CHANGES = {
    "aspect": "stretched by a quarter",
    "borders": "letterbox, 5 to 15%",
    "cast": "warm cast, 10 to 25%",
    "compression": "JPEG quality 10 to 35",
    "exposure": "darkened to 50 to 70%",
    "noise": "noise, σ 6 to 15",
    "resolution": "half the size",
    "saturation": "greyscale",
    "sharpness": "blur, σ 1 to 2.5",
}


def scene(seed):
    return Image.fromarray(np.asarray(draw_scene(np.random.default_rng(seed), [])[0]))


def picture(image):
    return Picture(np.asarray(image), *image.size)


@pytest.mark.parametrize("cue", EDITS)
def test_an_edit_brings_its_cue_most_of_the_way_to_the_models(cue):
    describer, rng = Describer(VisionSettings.parse(cue)), np.random.default_rng(0)
    plain = [picture(scene(seed)) for seed in range(6)]
    models = [picture(ALTERATIONS[CHANGES[cue]](scene(seed), rng)) for seed in range(6, 12)]
    before, goal, after = (
        np.mean([describer(one)[f"cue.{cue}"] for one in some], axis=0, dtype=float)
        for some in (plain, models, map(EDITS[cue].apply, plain, models))
    )
    assert np.linalg.norm(after - goal) < 0.5 * np.linalg.norm(before - goal)
