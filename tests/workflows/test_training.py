import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import sidelight
from sidelight import InputError
from sidelight.vision import cues
from sidelight.workflows.classify import repeats, vocabularies

CLASSES = {"007": (220, 30, 30), "=1+1": (30, 60, 220), "$x_{ & 'y": (240, 220, 20)}


def photo(colour, rng, corner=None):
    """A square of a class's colour and pattern, somewhere on grey noise."""
    pixels = rng.integers(90, 160, (96, 128, 1), dtype=np.uint8).repeat(3, axis=2)
    y, x = corner or (rng.integers(60), rng.integers(92))
    rows, columns = np.indices((36, 36))
    patterns = [rows // 4, rows // 9 + columns // 9, np.hypot(rows - 18, columns - 18) // 5]
    pattern = patterns[list(CLASSES.values()).index(colour)] % 2
    pixels[y : y + 36, x : x + 36] = np.where(pattern[..., None], colour, np.array(colour) // 2)
    return pixels


def close_up(colour, rng):
    return Image.fromarray(photo(colour, rng, (4, 4))[:44, :44])


@pytest.fixture(scope="module", autouse=True)
def small_samples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vocabularies, "_SAMPLE_SITES", 300)
        yield


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for split, count in (("train", 4), ("test", 2)):
        for name, colour in CLASSES.items():
            (root / split / name).mkdir(parents=True)
            for number in range(count):
                Image.fromarray(photo(colour, rng)).save(root / split / name / f"{number}.png")
        (root / split / "007" / "broken.png").write_bytes(b"not an image")
    return root


@pytest.fixture(scope="module")
def model(data):
    return sidelight.train(data / "train", cues="classic", words=20, jobs=1)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_predictions_line_up_with_the_input(model, data):
    table = model.predict(data / "test", scores=True)
    read = table.filter(pl.col("skipped").is_null())
    assert [path.split("/")[-2] for path in read["path"]] == read["label"].to_list()
    assert (read["margin"] > 0).all()
    assert (read.select(pl.max_horizontal("^score_.*$")).to_series() == read["score"]).all()
    assert table.filter(pl.col("label").is_null())["path"].item().endswith("broken.png")
    assert [skip["path"][-10:] for skip in model.skipped] == ["broken.png"]


@pytest.mark.parametrize(
    ("method", "cues"),
    [
        ("portmanteau", "paper"),
        ("late-fusion", "paper"),
        ("early-fusion", None),
        ("attention", None),
        ("d2c2", "histogram,moments"),
        ("bow", "histogram,moments"),
        pytest.param("portmanteau", "deep,colour-names", marks=pytest.mark.model),
        pytest.param("portmanteau", None, marks=pytest.mark.model),
    ],
)
def test_every_method_learns_saves_and_finds_its_evidence(data, tmp_path, method, cues):
    words = None if method.endswith("fusion") else 30
    trained = sidelight.train(data / "train", method=method, cues=cues, words=words, jobs=1)
    trained.save(tmp_path / "model")
    loaded = sidelight.load_model(tmp_path / "model")
    assert loaded.summary() == trained.summary()
    assert loaded.evaluate(data / "test").accuracy == 1
    assert loaded.encode(data / "test").equals(trained.encode(data / "test"))
    images = [photo(colour, np.random.default_rng(1), (6, 86)) for colour in CLASSES.values()]
    maps = np.array([loaded.evidence(image, "007") for image in images])
    y, x = np.unravel_index(maps[0].argmax(), maps[0].shape)
    assert y < 32 and x > 38
    assert np.ptp(loaded.scores(images)[:, 0] - maps.sum(axis=(1, 2))) < 0.01
    assert all(loaded.write_words(data / "test", tmp_path / "words.html")["words"].values())


def test_jobs_and_the_cache_change_nothing(model, data, tmp_path):
    again = sidelight.train(data / "train", cues="classic", words=20, jobs=2, cache=tmp_path)
    assert again.predict(data / "test", cache=tmp_path).equals(model.predict(data / "test"))


def test_training_again_decodes_no_readable_image(model, data, monkeypatch):
    monkeypatch.setattr(vocabularies, "Grid", None)
    assert sidelight.train(data / "train", cues="classic", words=8).classes == model.classes


def test_side_information_and_labels_come_from_a_table(data):
    paths = sorted(str(path) for path in (data / "train").glob("*/?.png"))
    kinds = [path.split("/")[-2] for path in paths]
    kinds[0] = kinds[2] = None
    table = pl.DataFrame({"path": paths, "kind": kinds, "site": ["a", "b", None] * 4})
    model = sidelight.train(table, "kind", by="site", method="d2c2", cues="histogram,moments")
    assert model.summary()["by"] == "site"
    assert (sum(model.summary()["images"]), model.summary()["unlabelled"]) == (10, 1)
    assert model.skipped == [{"path": paths[2], "reason": "it has no value for 'kind'"}]
    assert model.evaluate(table).seen_in_training == 10


def test_a_registered_cue_makes_words_and_is_checked_on_loading(data, tmp_path, monkeypatch):
    monkeypatch.setattr(cues, "_cues", dict(cues._cues))
    sidelight.register_cue("tint", lambda scene: scene.regions.mean(scene.pixels / 255))
    sidelight.train(data / "train", cues="tint", words=12, jobs=1).save(tmp_path / "model")
    assert sidelight.load_model(tmp_path / "model").evaluate(data / "test").accuracy == 1
    sidelight.register_cue("tint", lambda scene: scene.regions.mean(scene.pixels / 99))
    with pytest.raises(InputError, match="another version of the cue 'tint'"):
        sidelight.load_model(tmp_path / "model")


def test_images_in_memory_are_scored_without_the_cache(model, data, tmp_path, monkeypatch):
    paths = sorted((data / "test").glob("*/0.png"))[::-1]
    expected = [model.predict(path, scores=True).select("^score_.*$").row(0) for path in paths]
    monkeypatch.setenv("SIDELIGHT_CACHE", str(tmp_path))
    images = [Image.open(path).convert("RGB") for path in paths]
    np.testing.assert_allclose(model.scores(images), expected, atol=1e-4)
    assert not list(tmp_path.iterdir())
    assert model.scores([]).shape == (0, 3)
    with pytest.raises(InputError, match=r"image 1 cannot be scored.*too small"):
        model.scores([images[0], Image.new("RGB", (2, 2))])


@pytest.mark.parametrize(
    ("method", "cues"), [("portmanteau", "colour-names"), ("bow", "histogram")]
)
def test_weights_decide_between_labels_that_disagree(tmp_path, method, cues):
    rng = np.random.default_rng(0)
    red, blue, _ = CLASSES.values()
    paths = [str(tmp_path / f"{number:02}.png") for number in range(16)]
    for number, path in enumerate(paths):
        close_up((red, blue)[number % 2], rng).save(path)
    table = pl.DataFrame({"path": paths, "label": list("ab" * 4 + "ba" * 4)})
    new = [close_up(colour, rng) for colour in (red, blue)]
    for weights, expected in (([50, 1], [0, 1]), ([1, 50], [1, 0])):
        weighted = table.with_columns(weight=np.repeat(weights, 8))
        model = sidelight.train(table, weights=weighted, method=method, cues=cues, words=8)
        assert model.scores(new).argmax(axis=1).tolist() == expected


def test_a_file_of_weights_may_leave_images_out(run, data, tmp_path):
    paths = sorted(map(str, (data / "train").glob("*/?.png")))
    pl.DataFrame({"path": paths, "weight": [0.0] + [2.0] * 11}).write_csv(tmp_path / "w.csv")
    options = "--cues", "colour-names", "--weights", tmp_path / "w.csv", "--json"
    summary = json.loads(run("train", data / "train", "--out", tmp_path / "model", *options)[1])
    assert sum(summary["images"]) == 11
    assert summary["skipped"][0] == {"path": paths[0], "reason": "its weight is 0"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[1:], "has no row for .*0.png"),
        (lambda table: table.drop("weight"), "no column 'weight'"),
        (lambda table: table.with_columns(weight=-1), "0 or more.* gives -1 for"),
        (lambda table: table.with_columns(weight=None), "0 or more.* gives None for"),
        (lambda table: table.with_columns(weight=0), "image with a weight above 0"),
        (lambda table: table.vstack(table.with_columns(weight=2.0)), "different weights"),
        (lambda table: table["weight"].to_list(), "a table file or a data frame"),
    ],
)
def test_bad_weights_are_named(data, change, message):
    paths = sorted(map(str, (data / "train").glob("*/?.png")))
    with pytest.raises(InputError, match=message):
        sidelight.train(
            data / "train", weights=change(pl.DataFrame({"path": paths, "weight": 1.0}))
        )


def test_the_commands(run, data, tmp_path):
    model, test = tmp_path / "model", data / "test"
    code, out, _ = run("train", data / "train", "--cues", "paper", "--out", model, "--json")
    assert (code, json.loads(out)["images"]) == (0, [4, 4, 4])

    code, out, _ = run("evaluate", model, test, "--out", tmp_path / "results", "--json")
    summary = json.loads(out)
    assert (summary["accuracy"], summary["mean_class_accuracy"], summary["map"]) == (1, 1, 1)
    assert summary["ap"] == dict.fromkeys(CLASSES, 1)
    assert summary["seen_in_training"] == 0
    assert Image.open(tmp_path / "results" / "confusion.png").width > 300
    assert "12 of these images were used in training" in run("evaluate", model, data / "train")[1]

    assert "broken.png" in run("predict", model, test, "--out", tmp_path / "p.csv")[1]
    assert '"007"' in (tmp_path / "p.csv").read_text()
    assert '"\'=1+1"' in (tmp_path / "p.csv").read_text()
    run("encode", model, test, "--out", tmp_path / "e.parquet")
    assert pl.read_parquet(tmp_path / "e.parquet").select("^word_.*$").shape[0] == 6

    run("words", model, test, "--out", tmp_path / "words.html")
    assert "$x_{ &amp; &#39;y" in (tmp_path / "words.html").read_text()


def test_outputs_never_replace_the_users_files(run, saved, data, tmp_path):
    table = tmp_path / "photos.csv"
    table.write_text(text := f"path\n{data}/test/007/0.png\n")
    (saved / "notes.txt").write_text("mine")
    for arguments, message in [
        (("predict", saved, table, "--out", table), "is a source"),
        (("encode", saved, table, "--out", tmp_path / "x.png"), ".csv, .tsv or .parquet"),
        (("words", saved, table, "--out", table), ".html"),
        (("evaluate", saved, data / "test", "--out", saved), "holds other files"),
        (("train", data / "train", "--out", saved), "holds other files"),
    ]:
        code, _, error = run(*arguments)
        assert code == 2 and message in error
    assert table.read_text() == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "svm"}, "method must be one of"),
        ({"cues": "colour-name"}, "did you mean 'colour-names'"),
        ({"cues": "blur,sift"}, "there is no cue 'blur'"),
        ({"cues": "noise"}, "'noise' describes only whole images"),
        ({"cues": "sift", "method": "bow"}, "'sift' describes only the sites"),
        ({"words": 0}, "words must be"),
        ({"method": "late-fusion", "words": 9}, "leave out --words"),
        ({"method": "attention", "cues": "sift"}, "two cues"),
        ({"method": "early-fusion", "cues": "deep,sift"}, "hand-made cues only"),
        ({"by": "folder"}, "--method d2c2"),
        ({"by": "source", "method": "d2c2"}, "two groups or more"),
        ({"label": "source"}, "two classes or more"),
        ({"label": ["a"] * 12 + ["rare"]}, "only one image: 'rare'"),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises(InputError, match=message):
        sidelight.train(data / "train", **options)


def test_unreadable_classes_and_unknown_labels_are_named(model, data, tmp_path):
    shutil.copytree(data / "test", tmp_path / "photos")
    (tmp_path / "photos" / "007" / "0.png").write_bytes(b"")
    with pytest.raises(InputError, match="only one readable image: '007'"):
        sidelight.train(tmp_path / "photos", cues="colour-names")
    (tmp_path / "photos" / "007").rename(tmp_path / "photos" / "7")
    with pytest.raises(InputError, match="1 unknown label: '7'"):
        model.evaluate(tmp_path / "photos")
    with pytest.raises(InputError, match="no image could be read"):
        model.predict([data / "test" / "007" / "broken.png"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 3', "Upgrade Sidelight"),
        ('"cue_version": 1', '"cue_version": 0', "another version of the cue"),
        ('"007",', "", "damaged"),
        ('"settings"', "", "damaged"),
        ('"sidelight"', '"other"', "not a model"),
    ],
)
def test_models_from_other_settings_are_refused(saved, old, new, message):
    text = (saved / "model.json").read_text()
    (saved / "model.json").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=message):
        sidelight.load_model(saved)


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("model-format-1", 0.986),
        ("model-format-1-d2c2", 0.797),
        pytest.param("model-format-1-deep", 0.654, marks=pytest.mark.model),
    ],
)
def test_a_model_saved_in_format_1_still_gives_its_answers(tmp_path, name, score):
    """It was trained on `photo`'s images, so a change to its cues or to the grid shows here too."""
    model = sidelight.load_model(Path(__file__).parent / name)
    model.save(tmp_path / "again")
    images = [photo(CLASSES["007"], np.random.default_rng(1))]
    for one in (model, sidelight.load_model(tmp_path / "again")):
        assert one.predict(images)["label", "score"].row(0) == (
            "007",
            pytest.approx(score, abs=0.03),
        )
    notes = model.write_words(images, tmp_path / "words.html")["notes"]
    assert any("linear probe" in note for note in notes) == name.endswith("deep")


def test_pickled_or_cut_arrays_are_refused(saved):
    whole = (saved / "arrays.npz").read_bytes()
    np.savez(saved / "arrays.npz", **{"svm/basis": np.array([{}], dtype=object)})
    with pytest.raises(InputError, match=r"damaged.*allow_pickle"):
        sidelight.load_model(saved)
    (saved / "arrays.npz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="damaged"):
        sidelight.load_model(saved)


@pytest.mark.parametrize(("same_cache", "memory"), [(True, 2**20), (True, 0), (False, 2**20)])
def test_resaved_training_images_count_as_seen(
    saved, data, tmp_path, monkeypatch, same_cache, memory
):
    monkeypatch.setattr(repeats, "_MEMORY", memory)
    mixed = Path(shutil.copytree(data / "test", tmp_path / "mixed"))
    for path in (data / "train").glob("*/[01].png"):
        with Image.open(path) as image:
            image.save(mixed / path.parent.name / f"again{path.stem}.jpg", quality=90)
    cache = None if same_cache else tmp_path / "elsewhere"
    result = sidelight.load_model(saved).evaluate(mixed, cache=cache)
    assert (result.images.sum(), result.seen_in_training, result.unseen_accuracy) == (12, 6, 1)


def test_copies_stay_on_one_side_of_the_validation(data, tmp_path):
    root = Path(shutil.copytree(data / "train", tmp_path / "train"))
    (root / "007" / "broken.png").unlink()
    for path in root.glob("*/*.png"):
        with Image.open(path) as image:
            image.save(path.with_suffix(".jpg"), quality=90)
    model = sidelight.train(root, cues="paper", words=20, jobs=1)
    fitted, held_out, _ = model._classifier.encoder.validation_
    assert len(held_out) and not set(fitted // 2) & set(held_out // 2)


@pytest.mark.parametrize(
    ("command", "name"), [("predict", "a.csv"), ("encode", "a.parquet"), ("words", "index.html")]
)
def test_only_unedited_output_is_replaced(run, saved, data, tmp_path, command, name):
    arguments = command, saved, data / "test", "--out", tmp_path / name
    assert run(*arguments)[0] == run(*arguments)[0] == 0
    (tmp_path / name).write_text("mine")
    status, _, error = run(*arguments)
    assert (status, (tmp_path / name).read_text()) == (2, "mine") and "--force" in error
    assert run(*arguments, "--force")[0] == 0
    assert (tmp_path / name).read_bytes() != b"mine"


def test_an_evaluation_may_lie_in_its_source(run, saved, data, tmp_path):
    source = shutil.copytree(data / "test", tmp_path / "test")
    arguments = "evaluate", saved, source, "--out", source / "scores", "--exclude", "broken.*"
    first = run(*arguments)
    assert first[0] == 0 and "broken" not in first[1]
    assert run(*arguments)[:2] == first[:2]
    (source / "scores" / "classes.csv").write_text("mine")
    assert run(*arguments)[0] == 2


def test_a_model_keeps_the_range_of_its_training(tmp_path):
    rng = np.random.default_rng(0)
    colour = CLASSES["007"]
    images = [photo(colour, rng).astype(np.uint16) * gain + 1 for gain in (3, 15) * 4]
    model = sidelight.train(images, ["dim", "bright"] * 4, method="bow", cues="histogram", words=8)
    model.save(tmp_path / "model")
    alone = sidelight.load_model(tmp_path / "model").predict(images[::2])
    assert alone["label"].to_list() == ["dim"] * 4
