import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.sequences import expose, pan, watch
from sidelight import diff
from sidelight.collection import Item
from sidelight.execution.runtime import Runtime
from sidelight.features.units import count_units, find_likeness
from sidelight.learn.codes import combine
from sidelight.vision.fingerprint import fingerprint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def photo(rng):
    """Coloured noise with detail at every scale, as a photo has."""
    layers = [
        Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)).resize((256, 256), 3)
        for side in (3, 6, 12, 24, 48)
    ]
    mean = np.mean([np.asarray(layer, float) for layer in layers], axis=0)
    return Image.fromarray(np.clip(2 * mean - 128, 0, 255).astype(np.uint8))


def form(rng, stamped=False):
    page = Image.new("RGB", (480, 640), "white")
    draw = ImageDraw.Draw(page)
    draw.rectangle((20, 20, 460, 80), fill="darkgreen")
    for y in range(120, 560, 50):
        draw.line((20, y, 460, y), fill="black", width=2)
        draw.text((40, y + 15), f"No. {rng.integers(1e5, 1e6)}", fill="black")
    if stamped:
        draw.ellipse((410, 580, 430, 600), fill="red")
    return page


def count(images, groups, paths=None, apart=False):
    groups = np.asarray(groups)
    paths = paths or [f"/{group}/{index}.png" for index, group in enumerate(groups)]
    arrays = {"fingerprint": np.stack([fingerprint(np.asarray(image)) for image in images])}
    likeness = find_likeness([Item(path) for path in paths], arrays, 0, Runtime())
    return count_units(likeness, groups, np.arange(len(groups)), "image", apart)


@pytest.mark.parametrize(("frames", "size"), [(10, 0.06), (45, 0.06), (45, 0.3), (150, 0.06)])
def test_a_camera_within_one_group_is_a_unit(frames, size, rng):
    images = [frame for _ in range(4) for frame in watch(photo(rng), frames, rng, size)]
    cameras = np.repeat(range(4), frames)
    units = count(images, cameras // 2)
    assert units.units.tolist() == cameras.tolist()
    assert not units.backgrounds.any()
    assert units.noun == "scene"
    assert "4 scenes" in units.notes[0]


def test_a_camera_is_one_unit_though_its_frames_come_in_long_bursts(rng):
    visits = [visit for _ in range(2) for visit in watch(photo(rng), 6, rng, 0.25)]
    images = [expose(visit, 1, rng) for visit in visits for _ in range(12)]
    groups = np.repeat([0, 1], 72)
    assert count(images, groups).units.tolist() == groups.tolist()


def test_a_camera_that_spans_the_groups_is_a_background_for_its_bursts(rng):
    visits = watch(photo(rng), 24, rng, 0.2)
    images = [expose(visit, 1, rng) for visit in visits for _ in range(3)]
    units = count([*images, photo(rng), photo(rng)], [*np.repeat([0, 1], 36), 0, 1])
    assert units.units.tolist() == [*np.repeat(range(24), 3), 24, 25]
    assert units.backgrounds.tolist() == [1] * 72 + [0, 0]
    assert "compared only with others of its scene" in units.notes[0]


def test_two_misfiled_frames_are_set_aside_and_leave_their_camera_a_unit(rng):
    images = [frame for _ in range(2) for frame in watch(photo(rng), 20, rng)]
    units = count(images, [1, 1] + [0] * 18 + [1] * 20)
    assert units.units.tolist() == [0] * 20 + [1] * 20
    assert np.flatnonzero(units.backgrounds).tolist() == [0, 1]


def test_apart_only_copies_count_once(rng):
    frames = watch(photo(rng), 12, rng, 0.1)
    units = count([*frames, frames[0]], [0] * 12 + [1], apart=True)
    assert units.units.tolist() == [*range(12), 0]


@pytest.mark.parametrize("each", [7, 20])
def test_forms_of_one_template_are_not_copies(each, rng):
    groups = np.repeat([0, 1], each)
    units = count([form(rng, stamped) for stamped in groups], groups)
    assert units.copies.tolist() == units.units.tolist() == list(range(2 * each))


@pytest.mark.parametrize("unit", [None, "path"])
def test_a_stamp_on_one_groups_forms_is_a_finding(unit, rng):
    forms = {name: [form(rng, name == "b") for _ in range(15)] for name in "ab"}
    comparison = diff(forms, unit=unit, cues="classic").comparison
    assert comparison.verdict == "different"
    assert [group.units for group in comparison.groups] == [15, 15]


@pytest.mark.parametrize("speed", [0.02, 0.1])
def test_consecutive_frames_are_one_unit_up_to_a_cut(speed, rng):
    images = [frame for _ in range(6) for frame in pan(photo(rng), 15, rng, speed)]
    shots = np.repeat(range(6), 15)
    units = count(images, shots // 3)
    assert units.units.tolist() == shots.tolist()
    assert units.copies.tolist() == list(range(90))
    assert "consecutive frames" in units.notes[0]


@pytest.mark.parametrize("dealt", [False, True])
def test_a_sequence_that_is_split_into_groups_stays_one_unit(dealt, rng):
    groups = rng.integers(0, 2, 60) if dealt else np.repeat([0, 1], 30)
    assert not count(pan(photo(rng), 60, rng, 0.1), groups).units.any()


def test_files_sorted_by_subject_are_no_sequence(rng):
    subjects = [photo(rng).filter(ImageFilter.GaussianBlur(20)) for _ in range(20)]
    images = [Image.blend(subject, photo(rng), 0.35) for subject in subjects for _ in range(5)]
    assert count(images, np.repeat([0, 1], 50)).units.tolist() == list(range(100))


@pytest.mark.parametrize(
    "alter", [ImageOps.grayscale, lambda one: one.filter(ImageFilter.BoxBlur(2))]
)
def test_the_same_photos_in_two_groups_are_pairs(alter, rng):
    photos = [photo(rng) for _ in range(20)]
    paths = [f"/{folder}/{number}.png" for folder in "ab" for number in range(20)]
    images = photos + [alter(one).convert("RGB") for one in photos]
    units = count(images, np.repeat([0, 1], 20), paths)
    assert units.units.tolist() == 2 * list(range(20))
    assert not units.backgrounds.any()


def test_the_order_of_the_images_does_not_matter(rng):
    images = [*pan(photo(rng), 30, rng, 0.1), *watch(photo(rng), 30, rng, 0.2), photo(rng)]
    groups, order = np.arange(61) % 2, rng.permutation(61)
    paths = [f"/frames/{number}.png" for number in range(61)]
    one = count(images, groups, paths)
    other = count([images[i] for i in order], groups[order], [paths[i] for i in order])
    for name in ("copies", "bursts", "units", "backgrounds"):
        first, second = combine(getattr(one, name)[order]), combine(getattr(other, name))
        assert first.max() == second.max() == combine(first, second).max()
