"""One leading finding for each planted fact, with its whole list; and the public pattern."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.ndimage import gaussian_filter

import sidelight
from sidelight import InputError
from tests.workflows.scenes import places, scenes

GROUP = 48


def diff(images, **options):
    return sidelight.diff(images, ["a"] * GROUP + ["b"] * GROUP, name=False, **options)


MARKED = {*range(0, 36), *range(GROUP, GROUP + 8)}


@pytest.fixture(scope="module")
def images():
    return scenes(0, 2 * GROUP, {"grey": range(GROUP), "logo": MARKED})


@pytest.fixture(scope="module")
def result(images):
    return diff(images, cues="classic")


def test_a_mark_leads_beside_a_perfect_difference_with_its_members_in_both_groups(result):
    grey, logo = result.leading
    assert (grey.cue, grey.counts) == ("saturation", {"a": GROUP, "b": 0})
    assert (logo.nature, places(result, logo)) == ("overlay", MARKED)
    assert {pattern.parent for pattern in result.findings[2:]} <= {grey.id, logo.id}
    assert len(result.findings) > 4
    assert [e.pattern for e in result.comparison.examples if e.role == "average"] == [logo.id]
    assert result.overall.accuracy > 0.97 and result.overall.explained > 0.95


@pytest.mark.model
def test_the_default_cues_give_one_finding_for_each_of_three_facts():
    changes = {"resolution": range(0, GROUP, 2), "grey": range(GROUP), "watermark": range(10, 38)}
    found = diff(scenes(1, 2 * GROUP, changes))
    lists = [set(places(found, one)) for one in found.leading]
    assert len(lists) == len(changes)
    for changed in changes.values():
        assert min(len(listed ^ set(changed)) for listed in lists) <= 2


@pytest.mark.model
def test_more_contrast_is_not_a_repeated_mark():
    rng = np.random.default_rng(0)
    textures = [gaussian_filter(rng.normal(size=(128, 128)), 1) for _ in range(2 * GROUP)]
    images = [
        (128 + texture * (12 if index < GROUP else 120)).clip(0, 255).astype(np.uint8)
        for index, texture in enumerate(textures)
    ]
    found = diff(images)
    assert found.findings and "template" not in {one.cue for one in found.findings}


def test_files_that_go_during_a_run_neither_end_it_nor_spoil_the_cache(images, tmp_path):
    paths = [tmp_path / "ab"[index >= GROUP] / f"{index}.png" for index in range(2 * GROUP)]

    def save():
        for path, image in zip(paths, images, strict=True):
            path.parent.mkdir(exist_ok=True)
            image.save(path, compress_level=1)

    def remove(stage, done, total):
        for path in paths[::7] if stage == "Testing against chance" else []:
            path.unlink(missing_ok=True)

    def marked(**options):
        found = sidelight.diff([tmp_path / "a", tmp_path / "b"], cues="classic", **options)
        (logo,) = (one for one in found.leading if one.nature == "overlay")
        return {int(Path(path).stem) for path in found.matches.filter(pattern=logo.id)["path"]}

    save()
    kept = MARKED - set(range(0, 2 * GROUP, 7))
    assert kept <= marked(cache=tmp_path / "cache", progress=remove) <= MARKED
    save()
    assert marked(cache=tmp_path / "cache") == MARKED


def test_shares_are_the_counted_ones_and_match_repeats_them(result, images):
    again = sidelight.match(result, images, ["a"] * GROUP + ["b"] * GROUP)
    for pattern, now in zip(result.patterns, again.patterns, strict=True):
        listed = result.matches.filter(pattern=pattern.id)["group"].to_list()
        assert pattern.counts == {group: listed.count(group) for group in "ab"}
        assert pattern.prevalence == {g: round(n / GROUP, 6) for g, n in pattern.counts.items()}
        assert now.prevalence == now.before == pattern.prevalence


def test_a_saved_result_keeps_every_score_and_its_members_masks(result, tmp_path):
    result.save(tmp_path / "out")
    loaded = sidelight.load(tmp_path / "out")
    assert loaded.scores.equals(result.scores) and len(loaded.scores) == 2 * GROUP
    for pattern in loaded.patterns:
        above = loaded.scores.filter(pl.col(pattern.id).cast(pl.Float64) > pattern.threshold)
        assert set(above["path"]) == set(loaded.matches.filter(pattern=pattern.id)["path"])
    rows = loaded.matches.with_row_index().filter(pattern="common-1").head(5)
    for row in rows.iter_rows(named=True):
        mask = loaded.mask_of(row["index"])
        columns = np.flatnonzero(mask.any(axis=0)) * row["width"] / mask.shape[1]
        assert (columns[0], columns[-1]) == pytest.approx((row["x0"], row["x1"]), abs=3)


def test_a_saved_pattern_scores_any_images_in_their_order(result, tmp_path):
    result.leading[1].save(tmp_path / "logo.npz")
    logo = sidelight.load_pattern(tmp_path / "logo.npz")
    assert asdict(logo) == asdict(result.leading[1])
    fresh = [*scenes(5, 2 * GROUP, {"logo": range(0, 12, 3)})[:12], b"not a picture"]
    scored = logo.score(fresh)
    assert scored["present"].to_list() == [index % 3 == 0 for index in range(12)] + [None]
    assert (scored["x1"] - scored["x0"])[0] < 0.3 * scored["width"][0]
    assert sidelight.match(tmp_path / "logo.npz", fresh).patterns[0].counts == {"images": 4}


def test_a_file_that_is_no_pattern_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", a=np.zeros(2))
    with pytest.raises(InputError, match=r"other.npz is damaged.*Pattern.save"):
        sidelight.load_pattern(tmp_path / "other.npz")
