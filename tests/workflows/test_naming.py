from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
from PIL import Image

import sidelight
from sidelight.collection import Item
from sidelight.features.crops import cut_out
from sidelight.results.illustration import Located
from sidelight.vision.language.siglip import Siglip
from sidelight.vision.language.vocabulary import Kind, is_overlay, log_priors, read_vocabulary
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.diff import naming

CUES = "histogram"
SQUARE = ("a small blue shape", "a small blue repeated mark")


class ColourModel:
    """Stands in for SigLIP. It knows "blue" and "green", each by whether a crop has that colour."""

    key, embedded = "colours", 0

    def __init__(self, *_):
        pass

    def embed_image(self, pixels, grid, focus):
        ColourModel.embedded += 1
        red, green, blue = np.moveaxis(pixels[focus].astype(int), -1, 0)
        return np.array([(blue > green + 60).any(), (green > red + 30).mean() > 0.5, 1], float)

    def logits(self, images, texts):
        return 10 * images @ texts.T - 10


@pytest.fixture
def colour_model(monkeypatch):
    def embed(model, phrases, runtime):
        return np.array([["blue" in one, "green" in one, 0] for one in phrases], float)

    monkeypatch.setattr(naming, "Siglip", ColourModel)
    monkeypatch.setattr(naming, "embed_phrases", embed)


def draw(folder, colours):
    """Green images, with a square at the bottom right in each group's colour, if it has one."""
    rng = np.random.default_rng(0)
    for group, colour in colours.items():
        (folder / group).mkdir(parents=True)
        for index in range(20):
            coarse = rng.integers(0, 70, (6, 8, 3)) + np.array([0, 130, 0])
            image = Image.fromarray(coarse.astype(np.uint8)).resize((160, 120))
            if colour:
                x, y = rng.integers(0, 6, 2).tolist()
                image.paste(colour, (128 + x, 90 + y, 148 + x, 110 + y))
            image.save(folder / group / f"{index}.png")
    return folder


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    return draw(tmp_path_factory.mktemp("squares"), {"marked": (20, 60, 230), "plain": None})


def marked(result):
    return next(one for one in result.leading if one.group == "marked")


@pytest.mark.parametrize(
    ("cues", "name", "vocabulary", "named"),
    [
        (None, None, None, True),
        (None, False, None, False),
        ("classic", None, None, False),
        ("classic", True, None, True),
        ("classic", None, ["rust"], True),
    ],
)
def test_names_go_with_the_deep_cue_unless_asked_otherwise(cues, name, vocabulary, named):
    parsed = naming.Naming.parse(name, vocabulary, None, VisionSettings.parse(cues))
    assert (parsed.model is not None) == named


def test_without_names_every_pattern_says_what_was_measured(squares):
    result = sidelight.diff(squares, cues=CUES)
    assert marked(result).description in SQUARE
    assert marked(result).position == "bottom right"
    assert all(pattern.description and not pattern.name for pattern in result.patterns)
    assert any("green" in one.description for one in result.patterns if one.kind == "common")


def test_findings_and_common_patterns_are_named_and_a_repeat_embeds_nothing(squares, colour_model):
    options = {"cues": CUES, "vocabulary": ["green lawn", "blue square", "pizza"]}
    result = sidelight.diff(squares, **options)
    assert marked(result).name == "blue square"
    assert {one.name for one in result.patterns if one.kind == "common"} == {"green lawn"}
    before = ColourModel.embedded
    assert sidelight.diff(squares, **options).summary() == result.summary()
    assert ColourModel.embedded == before > 0


def test_a_name_that_both_groups_deserve_is_hedged(tmp_path, colour_model):
    draw(tmp_path, {"marked": (20, 60, 230), "other": (10, 10, 110)})
    result = sidelight.diff(tmp_path, cues=CUES, vocabulary=["blue square", "pizza"])
    assert result.leading[0].name == "one look of blue square"


def test_a_region_with_no_name_takes_that_of_its_whole_images(squares, colour_model, monkeypatch):
    def only_wholes(self, pixels, grid, focus):
        return embed(self, pixels, grid, focus) * [focus.all(), 0, 1]

    embed = ColourModel.embed_image
    monkeypatch.setattr(naming, "_kind", lambda pattern: "small")  # the square is an overlay
    monkeypatch.setattr(ColourModel, "key", "colours of wholes")
    monkeypatch.setattr(ColourModel, "embed_image", only_wholes)
    result = sidelight.diff(squares, cues=CUES, vocabulary=["blue square", "pizza"])
    assert marked(result).name == "blue square"


def test_a_mark_that_the_model_reads_is_named_in_a_mirror(squares, colour_model, monkeypatch):
    def distracted(self, pixels, grid, focus):
        return embed(self, pixels, grid, focus) * [pixels.strides[1] < 0, 0, 1]

    embed = ColourModel.embed_image
    monkeypatch.setattr(ColourModel, "key", "colours of mirrored crops")
    monkeypatch.setattr(ColourModel, "embed_image", distracted)
    texts = np.outer(np.array(read_vocabulary()) == "blue square", [2, 0, 0])
    monkeypatch.setattr(naming, "embed_phrases", lambda *_: texts)
    found = marked(sidelight.diff(squares, cues=CUES, name=True))
    assert found.name == "blue square" and found.nature == "overlay"


def test_a_file_that_goes_during_naming_costs_no_name(tmp_path, colour_model, monkeypatch):
    def embed_crops(model, dataset, crops, *rest):
        for crop in (crops[0], crops[-1], crops[-12]):
            Path(dataset.features.items[crop.row].path).unlink(missing_ok=True)
        return embed(model, dataset, crops, *rest)

    embed = naming.embed_crops
    monkeypatch.setattr(naming, "embed_crops", embed_crops)
    folder = draw(tmp_path / "images", {"marked": (20, 60, 230), "plain": None})
    options = {"vocabulary": ["blue square", "pizza"], "cache": tmp_path / "cache"}
    assert marked(sidelight.diff(folder, cues=CUES, **options)).name == "blue square"


@pytest.mark.parametrize(
    ("nature", "stamped", "name", "expected"),
    [
        ("subject", False, "copyright notice", "overlay"),
        ("overlay", False, "fishing rod", "subject"),
        ("overlay", True, "elephant", "overlay"),
        ("overlay", False, "red arrow", "overlay"),
        ("subject", False, "red arrow", "subject"),
        ("setting", False, "snow", "setting"),
    ],
)
def test_a_name_settles_whether_a_region_is_an_overlay(nature, stamped, name, expected):
    summary = SimpleNamespace(nature=nature, position="top left")
    pattern = Located(summary, None, np.zeros((4, 4, 3)) if stamped else None)
    assert naming._nature(pattern, is_overlay(name)) == expected


def test_a_name_is_possible_only_for_what_it_can_be_true_of():
    measure, overlay, small, large = (
        dict(zip(read_vocabulary(), log_priors(kind), strict=True)) for kind in get_args(Kind)
    )
    assert measure["sepia photo"] > measure["horse"] == -np.inf
    assert overlay["timestamp"] > overlay["horse"] > overlay["selfie"] == -np.inf
    assert small["arrow"] > large["arrow"] == -np.inf
    assert large["animal"] > large["black bird"] > large["crow"]


@pytest.mark.model
def test_the_real_model_names_a_blue_square(squares):
    assert marked(sidelight.diff(squares, cues=CUES, name=True)).name == "blue square"


def test_a_model_that_cannot_be_had_leaves_a_note_and_descriptions(squares, monkeypatch):
    def refuse(*_):
        raise sidelight.InputError("could not download config.json")

    monkeypatch.setattr(Siglip, "__init__", refuse)
    result = sidelight.diff(squares, cues=CUES, name=True)
    assert marked(result).description in SQUARE
    assert "no names, since naming failed: could not download" in result.comparison.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocabulary": "no-such-names.txt"}, "cannot read the vocabulary"),
        ({"vocabulary": ["rust"], "name": False}, "turned off"),
        ({"name_model": "no such model"}, "neither a folder"),
    ],
)
def test_bad_options_are_refused_before_any_image_is_looked_for(tmp_path, options, message):
    with pytest.raises(sidelight.InputError, match=message):
        sidelight.diff(tmp_path / "nowhere", **options)


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (0.99, 0.99, 1, 1), (0, 0.5, 1, 0.5), (0, 0, 0, 0)])
@pytest.mark.parametrize("shape", [(16, 16), (20, 200), (180, 240)])
def test_a_crop_holds_its_box_wherever_that_is(tmp_path, box, shape):
    pixels = np.zeros((*shape, 3), np.uint8)
    left, top, right, bottom = np.rint(np.multiply(box, 2 * shape[::-1])).astype(int)
    pixels[top:bottom, left:right] = 1
    Image.fromarray(pixels).save(tmp_path / "a.png")
    crop, focus = cut_out(Item(str(tmp_path / "a.png")), box, None, ())
    assert min(crop.shape[:2]) >= 16
    assert crop[focus].sum() == pixels.sum()
