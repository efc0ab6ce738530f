import json

import numpy as np
import pytest

from sidelight.exceptions import InputError
from sidelight.vision.cues import CLASSIC
from sidelight.vision.settings import VisionSettings


def test_cues_are_read_as_people_type_them():
    assert VisionSettings.parse() == VisionSettings()
    assert VisionSettings.parse("classic").cues == CLASSIC
    assert VisionSettings.parse(" Deep, edges,,edges ").cues == ("deep", "edges")
    assert VisionSettings.parse(["deep", "classic"]) == VisionSettings()


@pytest.mark.parametrize(
    "ignore",
    ["0, 0.9, 1, 1", ["0,.9,1,1"], (0, 0.9, 1, 1), [(0, 0.9, 1, 1)], np.array([0, 0.9, 1, 1])],
)
def test_one_box_or_several(ignore):
    assert VisionSettings.parse(ignore=ignore).ignore == ((0, 0.9, 1, 1),)


def test_json_round_trip():
    settings = VisionSettings.parse("deep,cast", "fine", "a/model", ["0,0,1,.1", "0,.9,1,1"])
    assert VisionSettings.from_json(json.loads(json.dumps(settings.to_json()))) == settings


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"cues": "colour"}, "no cue 'colour'.*histogram"),
        ({"cues": ""}, "no cues"),
        ({"detail": "high"}, "'normal' or 'fine'"),
        ({"cues": "classic", "backbone": "a/model"}, "only by the deep cue"),
        ({"ignore": "0,400,640,480"}, "fractions"),
        ({"ignore": "0,1,1,0.9"}, "y0 < y1"),
        ({"ignore": "0,0.9,1"}, "x0,y0,x1,y1"),
        ({"ignore": "0,nan,1,1"}, "x0,y0,x1,y1"),
        ({"ignore": ["0,0,1,.5", "0,.5,1,1"]}, "whole frame"),
    ],
)
def test_mistakes_are_named(typed, message):
    with pytest.raises(InputError, match=message):
        VisionSettings.parse(**typed)
