"""`errors` finds the slices on which a model fails, and no others."""

import json

import numpy as np
import polars as pl
import pytest
from PIL import Image

import sidelight
from sidelight import InputError
from tests.workflows.scenes import places, saved, scenes

N = 200
INDEX = np.arange(N)
LABELS = np.where(INDEX % 2, "dog", "cat")
GREY, LOGO = INDEX % 10 < 2, (INDEX % 10 >= 2) & (INDEX // 10 % 5 > 0)
NOISE = np.random.default_rng(0).random(N)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    images = scenes(3, N, {"grey": np.flatnonzero(GREY), "logo": np.flatnonzero(LOGO)})
    paths = saved(images, [tmp_path_factory.mktemp("photos")] * N)
    camera = np.where(GREY | (NOISE > 0.9), "webcam", "phone")
    return pl.DataFrame({"path": paths, "label": LABELS, "camera": camera, "shelf": INDEX // 7 % 3})


def predicted(table, wrong):
    return table.with_columns(guess=np.where(wrong, np.roll(LABELS, 1), LABELS))


def errors(table, wrong=None, **keys):
    if wrong is not None:
        table, keys = predicted(table, wrong), {"label": "label", "prediction": "guess"} | keys
    return sidelight.errors(table, cues="classic", **keys)


def test_a_slice_lists_right_and_wrong_images_with_figures_that_can_be_recounted(
    table, run, tmp_path
):
    wrong = np.where(GREY, NOISE < 0.7, NOISE < 0.05)
    predicted(table, wrong).write_csv(tmp_path / "test.csv")
    arguments = ["--label", "label", "--prediction", "guess", "--cues", "classic"]
    status, out, _ = run("errors", tmp_path / "test.csv", *arguments, "--out", tmp_path / "out")
    assert status == 0 and "The model fails on 1 slice" in out
    assert "40 of its 40 images have the camera “webcam”" in out

    result = sidelight.load(tmp_path / "out")
    (found,) = result.leading
    assert [group.name for group in result.groups] == ["wrong", "right"]
    assert (found.cue, places(result, found)) == ("saturation", set(np.flatnonzero(GREY)))
    stored = json.loads((tmp_path / "out" / "summary.json").read_text())["patterns"][0]
    assert stored["error_rate"] == pytest.approx(
        {"with": wrong[GREY].mean(), "without": wrong[~GREY].mean()}, abs=1e-5
    )
    figures = found.slice
    assert (figures["within"], figures["size"]) == (None, 40)
    assert figures["share_of_errors"] == pytest.approx(wrong[GREY].sum() / wrong.sum(), abs=1e-5)
    assert figures["intervals"]["with"][0] > figures["intervals"]["without"][1]
    assert figures["confusion"]["count"] == max((wrong & GREY)[side::2].sum() for side in (0, 1))
    assert [one["key"] for one in figures["goes_with"]] == ["camera"]
    assert "Error rate" in (tmp_path / "out" / "report.html").read_text()


def test_copies_that_differ_in_outcome_are_no_leak(table):
    paths = [*table["path"][:12], table["path"][0]]
    images = [Image.open(path).convert("RGB") for path in paths]
    comparison = sidelight.errors(images, loss=[0] * 12 + [1], cues="classic").comparison
    assert comparison.copies == 1 and not comparison.leaks
    assert all(example.role != "copy" for example in comparison.examples)


def test_a_slice_of_one_class_holds_only_that_class(table):
    wrong = (GREY & (LABELS == "dog")) | (NOISE < 0.04)
    result = errors(table, wrong)
    (found,) = result.leading
    assert found.slice["within"] == "dog"
    assert places(result, found) == set(np.flatnonzero(GREY & (LABELS == "dog")))
    assert found.slice["rest_of_class"] < 0.1 and found.error_rate["with"] == 1


def test_the_lack_of_a_mark_is_a_slice_that_can_be_saved_and_matched(table, tmp_path):
    keep = ~GREY
    result = sidelight.errors(
        predicted(table, ~LOGO | (NOISE < 0.03)).filter(keep), "label", "guess", cues="classic"
    )
    (found,) = result.leading
    assert found.description.startswith("without ")
    assert places(result, found) == set(np.flatnonzero(keep & ~LOGO))
    found.save(tmp_path / "slice.npz")
    scored = sidelight.load_pattern(tmp_path / "slice.npz").score(table.filter(keep))
    assert scored["present"].to_list() == (~LOGO[keep]).tolist()


def test_a_shortcut_fails_where_it_is_and_where_it_is_missing_and_can_be_balanced(table):
    stamped = np.where(LOGO, "cat", "dog")
    labels = np.where(np.where(LOGO, 0.3, 0.5) > NOISE, np.where(LOGO, "dog", "cat"), stamped)
    table = table.with_columns(label=labels, guess=stamped).filter(~GREY)
    result = sidelight.errors(table, "label", "guess", cues="classic")
    found = {one.slice["within"]: one for one in result.leading}
    assert found["cat"].description == f"without {found['dog'].description}"
    assert places(result, found["dog"]) == set(np.flatnonzero(LOGO & (labels == "dog")))
    balanced = sidelight.balance(result, found["dog"])
    assert balanced.table[found["dog"].id].sum() == LOGO.sum() and not balanced.notes


def test_a_graded_loss_is_tested_as_it_is_and_one_outlier_changes_nothing(table):
    loss = NOISE + 0.8 * GREY
    loss[7] = 1e9
    result = errors(table.with_columns(loss=loss), loss="loss")
    found = result.leading[0]
    assert places(result, found) == set(np.flatnonzero(GREY))
    assert found.error_rate["with"] == pytest.approx(loss[GREY].mean(), rel=1e-4)
    assert found.slice["confusion"] is None


def test_errors_that_follow_only_the_class_give_no_slice(table):
    table = table.with_columns(label=np.where(GREY, "night", "day"))
    guess = np.where(np.where(GREY, 0.6, 0.1) > NOISE, "dusk", table["label"])
    result = sidelight.errors(table.with_columns(guess=guess), "label", "guess", cues="classic")
    assert (result.verdict, result.patterns) == ("no difference", ())
    assert "“night”" in " ".join(result.comparison.notes)


def test_the_errors_of_one_unit_count_once(table):
    table = table.with_columns(patient=np.where(GREY, -1, INDEX // 2), label=pl.lit("cat"))
    table = table.with_columns(loss=1.0 * (GREY | (NOISE < 0.1)))
    assert errors(table, loss="loss").verdict == "different"
    assert errors(table, loss="loss", unit="patient").verdict == "no difference"


def test_a_model_without_errors_is_untested(table):
    result = errors(
        table[:30].with_columns(guess=pl.col("label").str.to_uppercase()),
        label="label",
        prediction="guess",
    )
    assert result.verdict == "untested" and "too few errors" in repr(result)
    assert result._repr_html_()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"label": "label"}, "give either"),
        ({"prediction": "label"}, "give either"),
        ({"label": "label", "prediction": "label", "loss": "shelf"}, "give either"),
        ({"label": "label", "prediction": "shelf"}, "write the classes alike"),
        ({"loss": "camera"}, "'phone', which is not a number"),
        ({"label": NOISE, "prediction": NOISE}, "For a regression"),
    ],
)
def test_bad_keys_are_refused_with_their_cause(table, keys, message):
    with pytest.raises(InputError, match=message):
        errors(table, **keys)
