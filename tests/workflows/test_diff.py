"""`diff` and `match` from end to end, on drawn landscapes with known marks."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import sidelight
from benchmarks.jitter import burst
from sidelight import InputError
from sidelight.workflows.demo.landscapes import draw_scene
from sidelight.workflows.demo.planting import draw_collection


def diff(*arguments, **options):
    return sidelight.diff(*arguments, cues="classic", **options)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A folder in which half of "a" has a logo, and the truth about each path."""
    folder = tmp_path_factory.mktemp("photos")
    truth = draw_collection(folder, {"a": {"logo": 0.5}, "b": {}}, images=60)
    return folder, {str(folder / name): marks for name, marks in truth.items()}


@pytest.fixture(scope="module")
def result(photos):
    return diff(photos[0], jobs=2)


@pytest.fixture(scope="module")
def marked(photos):
    return [path for path, marks in photos[1].items() if marks]


@pytest.fixture(scope="module")
def clean(photos):
    return [path for path, marks in photos[1].items() if not marks]


def table(**groups):
    rows = [(str(path), name) for name, paths in groups.items() for path in paths]
    return pl.DataFrame(rows, ["path", "group"], orient="row")


def members(result, pattern):
    return result.matches.filter(pl.col("pattern") == pattern.id)


def test_the_logo_is_the_only_leading_finding_with_its_members_and_place(result, photos, marked):
    (logo,) = result.leading
    assert (result.verdict, logo.id, logo.position) == ("different", "a-1", "bottom right")
    assert logo.p_value == 0.001
    assert logo.prevalence == pytest.approx({"a": 0.5, "b": 0}, abs=0.03)
    assert logo.intervals["a"][0] < 0.4 and logo.intervals["a"][1] > 0.6
    assert sorted(members(result, logo)["path"]) == marked
    for row in members(result, logo).iter_rows(named=True):
        x0, y0, x1, y1 = photos[1][row["path"]]["logo"]
        assert x0 < (row["x0"] + row["x1"]) / 2 / row["width"] < x1
        assert y0 < (row["y0"] + row["y1"]) / 2 / row["height"] < y1


def test_common_patterns_are_in_both_groups_and_no_row_repeats_a_photo(result):
    common = [pattern for pattern in result.patterns if pattern.kind == "common"]
    assert common and all(min(pattern.prevalence.values()) > 0.1 for pattern in common)
    shown = [(example.pattern, example.path) for example in result.comparison.examples]
    assert len(shown) == len(set(shown)) > 12


@pytest.mark.parametrize("options", [{"jobs": 1}, {"jobs": 3}])
def test_the_result_does_not_depend_on_jobs_or_the_cache(result, photos, options, tmp_path):
    again = diff(photos[0], cache=tmp_path if options["jobs"] == 1 else None, **options)
    assert list(map(asdict, again.patterns)) == list(map(asdict, result.patterns))
    assert again.matches.equals(result.matches)


def test_the_search_runs_on_a_torch_device(result, photos, tmp_path):
    pytest.importorskip("torch")
    again = diff(photos[0], device="cpu:0", cache=tmp_path)
    assert set(members(again, again.findings[0])["path"]) == set(
        members(result, result.findings[0])["path"]
    )


def test_d2c2_finds_the_logo_on_its_held_out_half(photos, marked):
    result = diff(photos[0], method="d2c2")
    assert result.pattern("a-1").significant
    found = set(members(result, result.pattern("a-1"))["path"])
    assert len(found & set(marked)) >= 0.8 * max(len(found), len(marked))


def test_random_splits_seldom_differ(clean):
    orders = (np.random.default_rng(seed).permutation(clean) for seed in range(4))
    results = [diff(table(a=order[::2], b=order[1::2])) for order in orders]
    result, *others = (one for one in results if one.verdict == "no difference")
    assert len(others) >= 2  # one split in twenty differs by chance
    assert {pattern.kind for pattern in result.patterns} == {"common"}
    assert "must be in about" in result.comparison.notes[0]


def test_bursts_count_once(clean, marked, tmp_path):
    """Four marked photos are no evidence, however often each is shot."""
    rng, shots = np.random.default_rng(0), []
    for number, path in enumerate(marked[:4] * 6):
        shots.append(tmp_path / f"{number}.png")
        with Image.open(path) as photo:
            Image.fromarray(np.roll(photo, -rng.integers(1, 9, 2), (0, 1))).save(shots[-1])
    result = diff(table(a=[*shots, *clean[:40]], b=clean[40:]))
    assert (result.groups[0].images, result.groups[0].units) == (64, 44)
    assert result.verdict == "no difference"


def test_a_named_unit_counts_once(marked, clean):
    images = table(a=marked, b=clean[:30]).with_columns(site=pl.int_range(60) // 10)
    assert diff(images, "group").verdict == "different"
    result = diff(images, "group", unit="site")
    assert (result.verdict, [group.units for group in result.groups]) == ("untested", [3, 3])
    unique = [pattern for pattern in result.patterns if pattern.kind == "unique"]
    assert unique and not any(p.significant or p.p_value for p in unique)
    assert "6 units, by site" in result.comparison.notes[0]


def test_a_control_explains_a_confounder_away(marked, clean):
    images = table(a=marked[:27] + clean[:5], b=marked[27:] + clean[5:50])
    images = images.with_columns(kind=pl.col("path").is_in(marked))
    assert diff(images, "group").verdict == "different"
    assert diff(images, "group", control="kind").verdict == "no difference"


def test_leaks_are_listed(clean, tmp_path):
    with Image.open(clean[0]) as photo:
        photo.resize((240, 180)).save(tmp_path / "copy.png")
        burst(photo, np.random.default_rng(0)).save(tmp_path / "own.png")
    result = diff(
        table(
            train=[*clean[:20], tmp_path / "own.png"], test=[*clean[20:40], tmp_path / "copy.png"]
        )
    )
    (leak,) = result.comparison.leaks
    assert {"path": clean[0], "group": "train"} in leak
    assert {"path": str(tmp_path / "copy.png"), "group": "test"} in leak


def test_one_size_among_many_is_found(clean):
    sizes = 8 * np.random.default_rng(0).integers(19, 40, 80)
    sizes[:25] = 240
    images = [Image.open(p).resize((s, s * 3 // 4)) for p, s in zip(clean, sizes, strict=False)]
    result = diff(images, ["a"] * 40 + ["b"] * 40)
    assert result.findings[0].description == "sized 240 × 180 pixels"


def test_a_drifting_mark_is_new_and_a_vanishing_one_is_found(marked, clean):
    years = {"2021": clean[:30], "2022": clean[30:60], "2023": marked[:10] + clean[60:80]}
    top = diff(table(**years, **{"2024": marked[10:] + clean[80:]})).findings[0]
    assert (top.group, top.shared_with, top.trend) == ("2024", ("2023",), "new")

    groups = {
        name: marked[6 * i : 6 * i + 6] + clean[2 * i : 2 * i + 2] for i, name in enumerate("abcde")
    }
    top = diff(table(**groups, f=clean[10:40])).findings[0]
    assert (top.lacking_in, len(top.shared_with)) == ("f", 4)


def test_match_needs_only_the_saved_result(result, tmp_path):
    result.save(tmp_path / "saved")
    truth = draw_collection(tmp_path / "all", {"new": {"logo": 0.25}}, images=24, seed=5)
    matched = sidelight.match(tmp_path / "saved", tmp_path / "all" / "new")
    logo = matched.pattern("a-1")
    expected = {str(tmp_path / "all" / name) for name, marks in truth.items() if marks}
    assert set(members(matched, logo)["path"]) == expected
    assert (logo.prevalence, logo.before) == ({"new": 0.25}, result.pattern("a-1").prevalence)
    assert not logo.significant


def test_match_on_the_same_images_gives_the_same_matches(result, photos):
    columns = ["pattern", "path", "x0", "y0", "x1", "y1"]
    assert sidelight.match(result, photos[0]).matches[columns].equals(result.matches[columns])


def test_an_unreadable_image_is_skipped_and_counted(clean, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"not a picture")
    result = diff(table(a=[*clean[:9], tmp_path / "broken.jpg"], b=clean[9:18]))
    assert [skip["path"] for skip in result.comparison.skipped] == [str(tmp_path / "broken.jpg")]
    assert [(group.images, group.skipped) for group in result.groups] == [(9, 1), (9, 0)]


def test_a_tiny_group_is_named_and_the_rest_are_tested(marked, clean):
    result = diff(table(a=marked, b=clean[:40], tiny=clean[40:42]))
    assert result.verdict == "different"
    assert "Too small to test: “tiny”" in result.comparison.notes[0]


def test_bad_groups_and_settings_say_what_to_do(clean):
    with pytest.raises(InputError, match=r"only one group, 'a'.*--by"):
        diff(table(a=clean[:5]), "group")
    with pytest.raises(InputError, match="'b' has only one image"):
        diff(table(a=clean[:5], b=clean[5:6]))
    with pytest.raises(InputError, match="'scan' or 'd2c2'; got 'magic'"):
        diff(table(a=clean[:5], b=clean[5:9]), method="magic")
    with pytest.raises(InputError, match="limit is 1,000"):
        diff([np.zeros((20, 20, 3), np.uint8)] * 1001, list(range(1001)))


@pytest.mark.parametrize("count", [2, 30])
def test_flat_and_identical_images_do_not_crash(count):
    images = [np.full((40, 40, 3), 255 * (i % 2), np.uint8) for i in range(2 * count)]
    assert diff(images, ["black", "white"] * count).verdict == "untested"


def test_the_gate_and_the_contract(run, photos, tmp_path):
    command = ["diff", photos[0], "--cues", "classic", "--out", tmp_path / "out"]
    status, printed, _ = run(*command, "--json", "--fail-on-difference")
    summary = json.loads(printed)
    assert status == 1
    saved = json.loads((tmp_path / "out" / "summary.json").read_text("utf-8"))
    assert summary | {"files": saved["files"]} == saved
    assert (summary["format"], summary["patterns"][0]["significant"]) == (2, True)
    status, printed, _ = run(*command, "--fail-on-difference", "--min-effect", "0.7")
    assert status == 0 and printed.startswith("The groups differ.")

    status, _, _ = run("match", tmp_path / "out", photos[0], "--out", tmp_path / "new", "--coco")
    masks = json.loads((tmp_path / "new" / "matches.coco.json").read_text("utf-8"))["annotations"]
    assert status == 0 and len(masks) == len(pl.read_parquet(tmp_path / "new" / "matches.parquet"))


def test_bad_input_exits_with_2_and_loses_nothing(run, photos, tmp_path):
    (tmp_path / "empty").mkdir()
    status, _, message = run("diff", tmp_path / "empty", "--out", tmp_path / "out")
    assert status == 2 and "Traceback" not in message and not (tmp_path / "out").exists()
    mine = shutil.copytree(photos[0] / "b", tmp_path / "mine")
    status, _, _ = run("diff", photos[0], "--cues", "classic", "--out", mine)
    assert status == 2 and len(list(mine.iterdir())) == 60


@pytest.mark.model
def test_deep_cues_find_a_scratch_that_no_region_holds(tmp_path):
    from benchmarks.marks import plant
    from benchmarks.planting import Trial

    names = draw_collection(tmp_path, {"marked": {}, "clean": {}}, images=50, seed=1)
    paths, boxes = [str(tmp_path / name) for name in names], {}
    for index in range(20):
        with Image.open(paths[index]) as photo:
            scratched, box = plant("scratch", photo, 1, np.random.default_rng(index))
        paths[index] = str(tmp_path / f"{index}.png")
        scratched.save(paths[index])
        boxes[paths[index]] = box
    trial = Trial("scratch", table(marked=paths[:50], clean=paths[50:]), boxes)
    assert trial.top_f1(sidelight.diff(trial.table, cues="deep", name=False)) >= 0.8


def test_a_result_saved_in_format_1_opens_whole_and_still_matches():
    """The folder stands for users' stored results: migrate the reader, never the folder."""
    saved = sidelight.load(Path(__file__).parent / "result-format-1")
    assert saved.pattern("a-1").prevalence == pytest.approx({"a": 0.7, "b": 0}, abs=0.05)
    assert len(members(saved, saved.pattern("a-1"))) == 14
    assert "data:image/webp" in saved._repr_html_()
    rng = np.random.default_rng(1)
    matched = sidelight.match(saved, [draw_scene(rng, ["logo"] * (i < 5))[0] for i in range(10)])
    found = members(matched, matched.pattern("a-1"))["path"]
    assert sorted(found) == [f"images[{index}]" for index in range(5)]
