"""A whole answer is reused while nothing that decides it has changed, and only then."""

import shutil

import pytest
from PIL import Image

import sidelight
from sidelight.workflows.demo.planting import draw_collection
from sidelight.workflows.diff import answers, compare


class Computed(Exception):
    """The search was started."""


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A folder of photos, and the result that has been kept for it."""
    folder = tmp_path_factory.mktemp("answers") / "photos"
    draw_collection(folder, {"a": {"logo": 0.8}, "b": {}}, images=16)
    return folder, ask(folder)


def ask(folder, **options):
    return sidelight.diff(folder, **{"cues": "histogram", "reuse": True} | options)


@pytest.fixture
def photos(first, monkeypatch, tmp_path):
    def discover(*arguments):
        raise Computed

    monkeypatch.setattr(compare, "discover", discover)
    shutil.copytree(first[0], tmp_path / "saved")
    yield first[0]
    shutil.rmtree(first[0])
    shutil.copytree(tmp_path / "saved", first[0])


def test_a_reused_answer_saves_the_same_files(first, photos, tmp_path):
    def files(result, name):
        result.save(tmp_path / name, csv=True, coco=True)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    again = ask(photos, jobs=1)
    assert files(again, "again") == files(first[1], "first")
    assert again.items == first[1].items and len(again.matches)


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 1},
        {"sample": 24},
        {"unit": "path"},
        {"method": "d2c2"},
        {"common_order": "kmeans"},
        {"by": [0, 1] * 16},
        {"control": [0, 1] * 16},
        {"ignore": "0,0,0.1,0.1"},
        {"reuse": False},
    ],
    ids=lambda options: next(iter(options)),
)
def test_another_question_is_computed(photos, options):
    with pytest.raises(Computed):
        ask(photos, **options)


@pytest.mark.parametrize(
    "change",
    [
        lambda path: Image.open(path).rotate(180).save(path),
        lambda path: path.rename(path.with_stem(f"{path.stem}x")),
        lambda path: path.with_stem("broken").write_bytes(b""),
    ],
    ids=["edited", "renamed", "unreadable"],
)
def test_other_files_are_computed(photos, change):
    change(min(photos.glob("a/*")))
    with pytest.raises(Computed):
        ask(photos)


def test_other_code_computes_afresh(photos, monkeypatch):
    monkeypatch.setattr(answers, "_installation", lambda: ["another"])
    with pytest.raises(Computed):
        ask(photos)


def test_an_answer_is_not_kept_if_a_file_changed_meanwhile(first, tmp_path):
    folder, stages = shutil.copytree(first[0], tmp_path / "photos"), []
    content = (path := min(folder.glob("a/*"))).read_bytes()

    def damage(stage, done, total):
        if stage == "Searching":
            path.write_bytes(b"")

    ask(folder, progress=damage)
    path.write_bytes(content)
    ask(folder, progress=lambda stage, *_: stages.append(stage))
    assert "Searching" in stages
