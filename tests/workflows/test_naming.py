import numpy as np
import pytest

import sidelight
from sidelight.collection import Item
from sidelight.execution.runtime import Runtime
from sidelight.vision.language.siglip import Siglip
from sidelight.workflows.demo.planting import draw_collection
from sidelight.workflows.diff import naming
from sidelight.workflows.diff.naming import Naming, Region

NAMES = ["giraffe", "hot-air balloon", "logo", "pizza"]


@pytest.mark.model
def test_patterns_are_named_from_a_users_list_which_is_embedded_once(tmp_path, monkeypatch):
    truth = draw_collection(tmp_path, {"a": {"balloon": 1}}, images=2)
    items = [Item(str(tmp_path / name)) for name in truth]
    gone = Region(Item(str(tmp_path / "gone.jpg")), (0, 0, 1, 1))
    balloons = [Region(i, boxes["balloon"]) for i, boxes in zip(items, truth.values(), strict=True)]
    grass = [Region(item, (0.3, 0.9, 0.4, 1)) for item in items]
    monkeypatch.setattr(naming, "graph_folder", lambda: tmp_path / "models" / "graphs")

    members = {"balloon": [gone, *balloons], "grass": grass[:1], "gone": [gone]}
    names = Naming(NAMES).names(members, grass, Runtime())
    assert names == {"balloon": "hot-air balloon", "grass": None, "gone": None}

    monkeypatch.setattr(Siglip, "embed_text", lambda *_: pytest.fail("embedded again"))
    again = Naming(NAMES[::-1]).names({"balloon": balloons[:1]}, grass[:1], Runtime(jobs=1))
    assert again == {"balloon": "hot-air balloon"}


def test_a_bad_vocabulary_is_refused_before_any_image_is_looked_for(tmp_path):
    with pytest.raises(sidelight.InputError, match="cannot read the vocabulary"):
        sidelight.diff(tmp_path / "nowhere", vocabulary=tmp_path / "names.txt")


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (0.99, 0.99, 1, 1), (0, 0.5, 1, 0.5), (0, 0, 0, 0)])
@pytest.mark.parametrize("shape", [(16, 16), (20, 300), (240, 320)])
def test_a_crop_holds_its_box_wherever_that_is(box, shape):
    pixels = np.zeros((*shape, 3), np.uint8)
    left, top, right, bottom = np.rint(np.multiply(box, 2 * shape[::-1])).astype(int)
    pixels[top:bottom, left:right] = 1
    crop = naming._crop(pixels, box, 1.1)
    assert min(crop.shape[:2]) >= 16
    assert crop.sum() == pixels.sum()


def test_a_failure_gives_a_note_and_no_names(tmp_path):
    (tmp_path / "config.json").write_text(
        '{"model_type": "siglip", "architectures": ["SiglipModel"]}'
    )
    regions = [Region(Item("a.jpg"), (0, 0, 1, 1))]
    without_weights = Naming(NAMES, tmp_path)
    assert without_weights.names({"a-1": regions}, regions, Runtime()) == {}
    assert "has no model.safetensors" in without_weights.notes[0]
