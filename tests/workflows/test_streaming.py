"""A collection too large to search whole is searched in part, and counted and listed in full."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import sidelight
from tests.workflows.scenes import places, saved, scenes

N = 150
INDEX = np.arange(N)
LOGO, NEW = INDEX < 45, INDEX < 60


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    images = scenes(6, N, {"logo": np.flatnonzero(LOGO)})
    paths = saved(images, [tmp_path_factory.mktemp("photos")] * N)
    return pl.DataFrame({"path": paths, "age": np.where(NEW, "new", "old")})


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr("sidelight.features.dataset.MOST_SEARCHED", 80)
    monkeypatch.setattr("sidelight.features.streaming._IMAGES_A_TASK", 64)
    return monkeypatch


@pytest.mark.model
def test_the_lists_are_those_of_a_pass_over_all_the_images_in_memory(table, small_limits):
    result = sidelight.diff(table, "age", name=False)
    assert "in up to 80 of the 150 images" in result.comparison.notes[0]
    assert [group.images for group in result.groups] == [60, 90]
    assert len(places(result, result.leading[0]) ^ set(INDEX[LOGO])) <= 2

    small_limits.undo()
    held = sidelight.match(result, table, "age")
    assert_frame_equal(held.scores, result.scores, abs_tol=1e-4)
    one, other = (r.matches.sort("pattern", "path") for r in (held, result))
    assert_frame_equal(one, other, abs_tol=1e-4)


def test_errors_and_survey_search_a_part_too(table, small_limits):
    result = sidelight.errors(table.with_columns(loss=LOGO * 1.0), loss="loss", cues="classic")
    assert len(places(result, result.leading[0]) & set(INDEX[LOGO])) > 40
    survey = sidelight.survey(table, "age", cues="classic")
    assert survey.images == N and survey.keys[0].significant
    assert all(
        "up to 80 of" in " ".join(notes) for notes in (result.comparison.notes, survey.notes)
    )


def test_a_few_missing_files_are_found_whatever_the_search_would_draw(table, small_limits):
    lost = pl.DataFrame({"path": [f"{table['path'][0]}.{i}.png" for i in range(12)], "age": "new"})
    result = sidelight.diff(pl.concat([table, lost]), "age", cues="saturation")
    assert result.leading[0].cue == "unreadable" and result.leading[0].counts["new"] == 12


def test_only_the_first_images_of_long_lists_keep_their_masks(table, monkeypatch):
    whole = sidelight.diff(table, "age", cues="histogram").mask_of
    assert len(whole.table) > 100
    monkeypatch.setattr("sidelight.results.matches.MOST_MASKED", 50)
    result = sidelight.diff(table, "age", cues="histogram")
    assert len(result.mask_of.table) == 50
    firsts = result.matches["pattern"].is_first_distinct().arg_true()
    masked = [row for row in firsts if whole(row) is not None]
    assert len(masked) > 2
    assert all(np.array_equal(result.mask_of(row), whole(row)) for row in masked)
