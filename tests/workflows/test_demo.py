import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import sidelight
from sidelight.cli.app import app
from sidelight.workflows.demo import planting as demo


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "out"
    run = CliRunner().invoke(app, ["demo", "--out", str(out)], catch_exceptions=False)
    return out, run.stdout


def test_it_says_what_was_planted_and_writes_a_result(finished):
    out, printed = finished
    assert "28 of the 80 training images (35%) have a logo" in printed
    assert str(out / "report.html") in printed
    result = sidelight.load(out)
    assert [(group.images, group.units) for group in result.groups] == [(80, 80), (80, 80)]
    assert any(pattern.kind == "common" for pattern in result.patterns)


@pytest.mark.parametrize("mark", ["logo", "balloon", "blur"])
def test_each_planted_mark_is_a_finding(finished, mark):
    out = finished[0]
    marks = json.loads((out / "planted.json").read_text())["marks"]
    truth = {(out / name).resolve() for name, boxes in marks.items() if mark in boxes}
    result = sidelight.load(out)

    def f1(pattern):
        found = {Path(path).resolve() for path in result.matches.filter(pattern=pattern.id)["path"]}
        return 2 * len(found & truth) / (len(found) + len(truth))

    assert len(result.leading) == 3 and max(map(f1, result.leading)) >= 0.9


@pytest.mark.parametrize("name", ["notes.txt", "images/training/mine.jpg"])
def test_a_demo_to_which_something_was_added_is_left_alone(finished, name):
    added = finished[0] / name
    added.write_text("mine")
    with pytest.raises(sidelight.InputError, match="will not be overwritten"):
        demo.demo(finished[0])
    assert added.read_text() == "mine"
    added.unlink()


def test_an_earlier_demo_is_replaced(finished):
    picture = finished[0] / "images/training/000.jpg"
    drawn = picture.read_bytes()
    picture.unlink()
    assert demo.demo(finished[0]).verdict == "different"
    assert picture.read_bytes() == drawn


@pytest.mark.parametrize("content", ["", "[]", '{"marks": {}}'])
def test_another_folder_is_left_alone(tmp_path, content):
    (tmp_path / "planted.json").write_text(content)
    with pytest.raises(sidelight.InputError, match="will not be overwritten"):
        demo.demo(tmp_path)
